"""Resolution of a model name to a stored run, a loaded formula or a published formula, in that order."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import pandas as pd

from methylhouse.analyses.formulas.formula import Formula, list_published_formulas, load_published_formula
from methylhouse.analyses.formulas.loaded import RESTRICTED_MODELS, build_loaded_formula
from methylhouse.analyses.formulas.scoring import predict_with_formula
from methylhouse.analyses.framework.dependencies import Dependency
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.prediction import Prediction
from methylhouse.analyses.framework.spec import get_analysis, list_analyses
from methylhouse.analyses.framework.verdicts import Diagnostic
from methylhouse.analyses.score.harmonization import predict_on_training_scale
from methylhouse.analyses.score.training import TrainingComparison
from methylhouse.warehouse.errors import UnknownNameError, UsageError


class AppliedModel(NamedTuple):
    """A model and its prediction for a cohort.

    Attributes:
        name: The model's display name.
        source: A description of where it comes from.
        prediction: Its scores.
        training: The training samples of a stored run, by cohort; empty for a formula.
    """

    name: str
    source: str
    prediction: Prediction
    training: Sequence[TrainingComparison] = ()


def find_formula(inputs: Inputs, name: str) -> Formula | None:
    """Return the loaded or published formula called `name`, or None if that is the ID or name of a run.

    Case and punctuation are ignored in the name of a published model, whether it is shipped or was loaded.

    Raises:
        UnknownNameError: No model has that name.
        UsageError: The loaded formula is invalid, or the published one must be loaded first.
    """
    if inputs.has_run(name):
        return None
    terms = inputs.run_query("FROM model_terms ORDER BY model, feature", reads=[Dependency.MODEL_TERMS])
    loaded_names = list(terms.model.unique())
    if name in loaded_names:
        return _read_loaded_formula(inputs, name, terms)
    key = _normalize_name(name)
    for published_name in list_published_formulas():
        if _normalize_name(published_name) == key:
            return load_published_formula(published_name)
    if restricted := next((model for model in RESTRICTED_MODELS if key in model.aliases), None):
        for loaded_name in terms.model[terms.feature.str.startswith("cg")].unique():
            formula = _read_loaded_formula(inputs, loaded_name, terms)
            if formula.source == restricted.fields["source"]:
                return formula
        raise UsageError(
            f"{restricted.fields['source']} is not included, because of its license. Get its table of coefficients "
            "from its authors, and load it with `methylhouse reference load model FILE`."
        )
    raise UnknownNameError("run or model", name, [*inputs.list_run_names(), *loaded_names, *list_published_formulas()])


def apply_model(inputs: Inputs, name: str, formula: Formula | None, *, adjusts_shift: bool) -> AppliedModel:
    """Score a cohort's samples with a model.

    Args:
        inputs: The cohort to score.
        name: A run's ID or name, or the name of a loaded or published formula.
        formula: The result of `find_formula` for `name`.
        adjusts_shift: Whether a stored model is applied after removing a shift between laboratories.

    Raises:
        UsageError: The run stores no model.
    """
    if formula is None:
        return _apply_stored_run(inputs, name, adjusts_shift=adjusts_shift)
    return AppliedModel(name, formula.source, predict_with_formula(inputs, formula))


def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _read_loaded_formula(inputs: Inputs, name: str, terms: pd.DataFrame) -> Formula:
    sql = "SELECT setting, value FROM model_settings WHERE model = $name ORDER BY ALL"
    settings = inputs.run_query(sql, reads=[Dependency.MODEL_TERMS], name=name)
    if (is_duplicate := settings.setting.duplicated()).any():
        setting = settings.setting[is_duplicate].iloc[0]
        raise UsageError(f"Two files give model {name} different values of {setting}. Drop one of these sources.")
    return build_loaded_formula(name, terms[terms.model == name], dict(settings.to_numpy()))


def _apply_stored_run(inputs: Inputs, run_key: str, *, adjusts_shift: bool) -> AppliedModel:
    run = inputs.read_run(run_key)
    load_predictor = get_analysis(run.analysis).load_predictor
    if load_predictor is None:
        supported_names = ", ".join(name for name, analysis in list_analyses().items() if analysis.load_predictor)
        raise UsageError(
            f"Run {run.run_id} is a {run.analysis} run, which stores no model. Analyses that do: {supported_names}."
        )
    if get_analysis(run.analysis).is_combination(run):
        raise UsageError(f"Run {run.run_id} summarizes several cohorts, and stores no model. Name a run of one cohort.")
    if str(run.params.get("by")).lower() == "tissue":
        inputs.select_all_tissues()
    predict_cohort = partial(load_predictor().predict_cohort, run)
    prediction, training = predict_on_training_scale(run, inputs, predict_cohort, adjusts_shift=adjusts_shift)
    if run.verdict == "confounded":
        prediction = replace(prediction, notes=[*prediction.notes, f"The verdict of run {run.run_id} is confounded."])
    if run.stale:
        note = f"The model is stale: data that run {run.run_id} was trained on has changed since."
        inputs.record_diagnostic(Diagnostic(name="model_current", outcome="failed", message=note, is_confounder=False))
        prediction = replace(prediction, notes=[*prediction.notes, note])
    source = f"run {run.run_id}, {run.analysis} on {', '.join(run.used_cohorts)}, {run.protocol} protocol"
    return AppliedModel(run.name or f"run-{run.run_id}", source, prediction, training)
