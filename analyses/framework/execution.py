"""Execution of an analysis on a snapshot, and storage of its result. No lock is held during the fit."""

import dataclasses
import json
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
from threadpoolctl import threadpool_limits

from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.params import Params
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Result, Step
from methylhouse.analyses.framework.spec import Analysis
from methylhouse.analyses.framework.verdicts import Verdict, apply_verdict
from methylhouse.warehouse import run_history, runs
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.definitions import Definitions, get_result_table_name
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.qualified_ids import split_id_columns
from methylhouse.warehouse.store import Store
from methylhouse.warehouse.tables import COHORT_COLUMN
lazy from methylhouse.analyses.framework.cohorts import CohortSet
lazy from methylhouse.analyses.framework.pooling import pool_cohorts


class Execution(NamedTuple):
    """The run that answers a request. `is_reused` tells that it was stored before, and that nothing was fitted."""

    run_id: int
    is_reused: bool


class _FittedRun(NamedTuple):
    """A run before it is stored.

    Attributes:
        cohort: The first cohort that it used.
        verdict: Its verdict.
        result: Its result, with all steps.
        inputs: What it read.
        frames: Its diagnostics and other rows, by stored table name.
    """

    cohort: str
    verdict: Verdict | None
    result: Result
    inputs: Sequence[Inputs]
    frames: Mapping[str, pd.DataFrame]


def execute_analysis(
    store: Store,
    analysis: Analysis[Any],
    cohorts: Sequence[str],
    params: Params,
    name: str | None,
    draws: Mapping[str, Any],
    *,
    rerun: bool,
) -> Execution:
    """Run an analysis and store its result in one commit, unless an identical run is stored.

    Args:
        store: The warehouse.
        analysis: The analysis to run.
        cohorts: One or more distinct cohorts, sorted. An analysis may read others with `Inputs.open_cohort`.
        params: An instance of `analysis.params`.
        name: The name to pin the run under, if any.
        draws: Arrays that replace the random streams of the same names.
        rerun: Fit and store a new run even if an identical one is stored.

    Raises:
        UsageError: `name` is invalid or in use, or the cohort lacks data that the analysis requires.
    """
    if name is not None and not re.fullmatch(r"[^\W\d][\w.-]*", name):
        raise UsageError(t"{Option('name')} must start with a letter and have no spaces or colons, unlike {name!r}.")
    store.check_writable()
    request: dict[str, object] = {
        "analysis": analysis.name,
        "cohort": cohorts[0],
        "cohorts": json.dumps(cohorts) if len(cohorts) > 1 else None,
        "params": json.dumps(dataclasses.asdict(params)),
        "version": version("methylhouse"),
        "name": name,
    }
    with store.open_snapshot(streaming=True) as snapshot:
        if not (rerun or draws) and (run_id := run_history.find_identical_run(snapshot, request)):
            return Execution(run_id, is_reused=True)
        runs.require_unused_name(snapshot, name)
        for cohort in cohorts:
            snapshot.require_cohort(cohort)
        fit_several = _fit_pooled_cohorts if analysis.load_pooler else _fit_several_cohorts
        fit_run = _fit_one_cohort if len(cohorts) == 1 else fit_several
        fitted = fit_run(snapshot, store.definitions, analysis, cohorts, params, draws)
        result = fitted.result
        input_keys = {key for inputs in fitted.inputs for key in inputs.list_input_keys()}
        own_results_keys = {(cohort, f"results:{analysis.name}") for cohort in cohorts}
        row = request | {
            "cohort": fitted.cohort,
            "protocol": params.protocol,
            "seed": params.seed,
            "is_repeatable": not draws and input_keys.isdisjoint(own_results_keys),
            "model": result.model,
            "finding": result.finding,
            "stopped_at": result.stopped_at,
            "verdict": fitted.verdict,
        }
        file_digests = {key: digest for inputs in fitted.inputs for key, digest in inputs.file_digests.items()}
        # Storing the run adds to its analysis's results, which must not make it stale.
        provenance = runs.fetch_provenance(snapshot, input_keys - own_results_keys, file_digests)
        tables = _build_result_tables(snapshot, analysis, fitted) | provenance
    with store.begin_commit() as writer, writer.begin_transaction():
        return Execution(runs.save_run(writer, runs.NewRun(row, tables)), is_reused=False)


def fit_analysis(
    analysis: Analysis[Any], inputs: Inputs, params: Params, draws: Mapping[str, Any]
) -> tuple[Verdict | None, Result]:
    """Run quality control and `analysis` on `inputs`, and decide its verdict, without storing anything."""
    analysis.load_runner()  # imports the BLAS library, which must be loaded to be limited
    with threadpool_limits(1):
        params.run_quality_control(inputs)
    return _fit_checked_inputs(analysis, inputs, params, draws)


def _fit_checked_inputs(
    analysis: Analysis[Any], inputs: Inputs, params: Params, draws: Mapping[str, Any]
) -> tuple[Verdict | None, Result]:
    # Resolved first, so that the BLAS library which the import loads is limited too.
    run_analysis = analysis.load_runner().run_analysis
    # Only the task map uses threads. A multithreaded BLAS would round differently for each thread count.
    with threadpool_limits(1):
        result = run_analysis(inputs, params, RandomStreams(params.seed, draws))
    return apply_verdict(result, inputs.diagnostics, analysis.claim_columns, params.protocol)


def _fit_one_cohort(
    snapshot: Connection,
    definitions: Definitions,
    analysis: Analysis[Any],
    cohorts: Sequence[str],
    params: Params,
    draws: Mapping[str, Any],
) -> _FittedRun:
    inputs = params.open_inputs(snapshot, definitions, cohorts[0])
    return _build_fitted_run(analysis, inputs, *fit_analysis(analysis, inputs, params, draws))


def _build_fitted_run(analysis: Analysis[Any], inputs: Inputs, verdict: Verdict | None, result: Result) -> _FittedRun:
    frames = {"_store.diagnostics": pd.DataFrame(inputs.diagnostics)}
    if inputs.read_batch_corrections and analysis.model_feature_columns:
        model_tables = {name: rows for name, rows in result.tables.items() if len(rows)}
        columns = [
            model_tables[name][column] for name, column in analysis.model_feature_columns if name in model_tables
        ]
        frames["_store.batch_corrections"] = inputs.read_batch_corrections(set().union(*columns))
    result = dataclasses.replace(result, steps=[*inputs.steps, *result.steps])
    return _FittedRun(inputs.cohort, verdict, result, [inputs], frames)


def _fit_pooled_cohorts(
    snapshot: Connection,
    definitions: Definitions,
    analysis: Analysis[Any],
    names: Sequence[str],
    params: Params,
    draws: Mapping[str, Any],
) -> _FittedRun:
    assert analysis.load_pooler is not None
    pooler = analysis.load_pooler()
    with CohortSet(snapshot, definitions, names, params, {}) as cohorts, threadpool_limits(1):
        inputs = pool_cohorts(cohorts, pooler, params)
        fitted = _build_fitted_run(analysis, inputs, *_fit_checked_inputs(analysis, inputs, params, draws))
    result = dataclasses.replace(
        fitted.result,
        steps=[*cohorts.list_steps(), *fitted.result.steps],
        tables={name: split_id_columns(rows) for name, rows in fitted.result.tables.items()},
        scores=None if fitted.result.scores is None else split_id_columns(fitted.result.scores, "cohort"),
    )
    return _add_cohort_outcomes(cohorts, fitted._replace(result=result))


def _add_cohort_outcomes(cohorts: CohortSet, fitted: _FittedRun) -> _FittedRun:
    """Add the outcome and the inputs of each cohort to `fitted`, and make the first one used its cohort."""
    fits = sorted(cohorts.fits.items())
    rows = [(name, fit.is_used, fit.verdict, fit.result.finding) for name, fit in fits]
    outcomes = pd.DataFrame(rows, columns=["cohort", "is_used", "verdict", "finding"])
    return fitted._replace(
        cohort=next((name for name, fit in fits if fit.is_used), fitted.cohort),
        inputs=[*fitted.inputs, *(fit.inputs for _, fit in fits)],
        frames={**fitted.frames, "_store.cohort_outcomes": outcomes},
    )


def _fit_several_cohorts(
    snapshot: Connection,
    definitions: Definitions,
    analysis: Analysis[Any],
    names: Sequence[str],
    params: Params,
    draws: Mapping[str, Any],
) -> _FittedRun:
    if analysis.load_combiner is None:
        raise UsageError(f"{analysis.name} takes one cohort. Run it for each.")
    combine_cohorts = analysis.load_combiner().combine_cohorts
    with CohortSet(snapshot, definitions, names, params, analysis.claim_columns) as cohorts, threadpool_limits(1):
        result = combine_cohorts(cohorts, params, RandomStreams(params.seed, draws))
    diagnostics = cohorts.list_diagnostics()
    verdict, result = apply_verdict(result, diagnostics, {}, params.protocol)
    metrics = cohorts.collect_rows(lambda fit: pd.DataFrame(fit.result.metrics) if fit.is_used else None, "run_cohort")
    result = dataclasses.replace(
        result,
        steps=[*cohorts.list_steps(), *result.steps],
        scores=cohorts.collect_rows(lambda fit: fit.result.scores if fit.is_used else None, "cohort"),
        metrics=pd.concat([pd.DataFrame(result.metrics), metrics]),
    )
    cohort_diagnostics = cohorts.collect_rows(lambda fit: pd.DataFrame(fit.inputs.diagnostics), "run_cohort")
    frames = {"_store.diagnostics": pd.concat([pd.DataFrame(diagnostics), cohort_diagnostics])}
    return _add_cohort_outcomes(cohorts, _FittedRun(names[0], verdict, result, [], frames))


def _build_result_tables(snapshot: Connection, analysis: Analysis[Any], fitted: _FittedRun) -> dict[str, pa.Table]:
    """Convert the tables, steps, diagnostics, metrics and scores of `fitted` to Arrow, keyed by stored table name."""
    result = fitted.result
    declared_columns = {table.name: {column.name for column in table.columns} for table in analysis.tables}
    frames = dict(fitted.frames)
    for name, rows in result.tables.items():
        if len(rows) and (mismatched_columns := (set(rows.columns) ^ declared_columns[name]) - {COHORT_COLUMN}):
            raise ValueError(f"{analysis.name}.{name} differs from its declaration in {mismatched_columns}")
        frames[get_result_table_name(analysis.name, name)] = rows
    steps = pd.DataFrame(result.steps, columns=Step._fields).astype({"n": "Int64"})
    frames["_store.run_steps"] = steps.assign(position=range(1, len(steps) + 1))
    frames["_store.diagnostics"] = frames["_store.diagnostics"].drop(columns="is_confounder", errors="ignore")
    frames["_store.metrics"] = pd.DataFrame(result.metrics)
    if (scores := result.scores) is not None and len(scores):
        score_cohorts = scores.cohort if "cohort" in scores else pd.Series(fitted.cohort, scores.index)
        samples = snapshot.fetch_rows(
            "SELECT cohort, sample_id, patient_id FROM main.samples WHERE list_contains(?, cohort)",
            [list(score_cohorts.unique())],
        )
        patient_by_sample = {(cohort, sample_id): patient_id for cohort, sample_id, patient_id in samples}
        patient_ids = list(map(patient_by_sample.get, zip(score_cohorts, scores.sample_id, strict=True)))
        frames["_store.scores"] = scores if "patient_id" in scores else scores.assign(patient_id=patient_ids)
    return {name: pa.Table.from_pandas(rows, preserve_index=False, nthreads=1) for name, rows in frames.items()}
