"""Runs a scenario on seeded cohorts, without and with a planted signal."""

import importlib
import pkgutil
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import methylhouse
from methylhouse.api import Run
from methylhouse.ingest.options import Source
from validation.confounded import scenarios
from validation.confounded.simulation import SimulatedCohort

SAMPLE_COUNTS = (200, 300, 400)
STRENGTHS = (1.0, 0.5, 1.5, 2.0)


class Setting(NamedTuple):
    """One trial.

    Attributes:
        rng: The generator of its cohort.
        sample_count: The number of patients.
        strength: The factor on the confounder's effects.
        is_planted: Whether a true signal stands beside the confounder.
        directory: A directory of its own for further files, such as a list to test.
    """

    rng: np.random.Generator
    sample_count: int
    strength: float
    is_planted: bool
    directory: Path


def has_signal_verdict(run: Run) -> bool:
    """Return whether the verdict of `run` is `signal`."""
    return run.verdict == "signal"


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """A confounder, and the analysis that it could mislead.

    Attributes:
        name: `analysis/confounder`.
        simulate_cohort: Creates the cohort of a trial.
        list_selected: The features that a run lists, or None where it lists none.
        makes_claim: Whether a run makes the claim under test.
        options: The options of every run.
        build_references: Returns the reference tables by kind. They are the same for all cohorts.
    """

    name: str
    simulate_cohort: Callable[[Setting], SimulatedCohort]
    list_selected: Callable[[Run], Collection[str]] | None = None
    makes_claim: Callable[[Run], bool] = has_signal_verdict
    options: Mapping[str, object] = field(default_factory=dict)
    build_references: Callable[[], Mapping[str, pd.DataFrame]] = dict


class TrialCounts(NamedTuple):
    """Of the seeds: the null cohorts with a claim, and the planted ones with a signal and most planted features."""

    false_claim_count: int
    detection_count: int


def list_scenarios() -> list[Scenario]:
    """Return the scenarios of every module in `scenarios`."""
    modules = pkgutil.iter_modules(scenarios.__path__, f"{scenarios.__name__}.")
    return [scenario for module in modules for scenario in importlib.import_module(module.name).SCENARIOS]


def run_trials(scenario: Scenario, seeds: Sequence[int], directory: Path, threads: int = 1) -> TrialCounts:
    """Run `scenario` on a null and a planted cohort per seed. The seed also selects the size and the strength.

    Args:
        scenario: The scenario.
        seeds: The seeds of the cohorts.
        directory: An empty directory for the files and the warehouse.
        threads: The thread count of each run.
    """
    sources = [
        Source(kind, _write_table(table, directory / f"{kind}.tsv"))
        for kind, table in scenario.build_references().items()
    ]
    cohorts = {}
    for seed in seeds:
        for is_planted in (False, True):
            name = f"{'planted' if is_planted else 'null'}{seed}"
            (directory / name).mkdir()
            sample_count, strength = SAMPLE_COUNTS[seed % len(SAMPLE_COUNTS)], STRENGTHS[seed % len(STRENGTHS)]
            setting = Setting(
                np.random.default_rng([seed, is_planted]), sample_count, strength, is_planted, directory / name
            )
            cohorts[name] = scenario.simulate_cohort(setting)
            for kind, table in cohorts[name].tables.items():
                sources.append(Source(kind, _write_table(table, directory / name / f"{kind}.tsv"), name))
    false_claim_count = detection_count = 0
    with methylhouse.connect(directory / "trials.duckdb", threads=threads) as db:
        db.load(sources)
        for name, cohort in cohorts.items():
            run = db.run(scenario.name.partition("/")[0], cohort=name, **{**scenario.options, **cohort.options})
            if name.startswith("null"):
                false_claim_count += scenario.makes_claim(run)
            else:
                detection_count += _is_detected(scenario, cohort, run)
    return TrialCounts(false_claim_count, detection_count)


def _is_detected(scenario: Scenario, cohort: SimulatedCohort, run: Run) -> bool:
    if not (has_signal_verdict(run) and scenario.makes_claim(run)):
        return False
    if scenario.list_selected is None:
        return True
    return 2 * len(set(scenario.list_selected(run)) & set(cohort.planted_features)) > len(cohort.planted_features)


def _write_table(table: pd.DataFrame, path: Path) -> Path:
    table.to_csv(path, sep="\t", index=False, na_rep="NA")
    return path
