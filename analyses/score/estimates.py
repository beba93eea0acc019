"""The results of a formula that estimates a property of a sample, such as an age, and not a risk."""

import numpy as np
import pandas as pd
from scipy.stats import pearsonr

from methylhouse.analyses.formulas.formula import Formula
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.prediction import ModelFeatures
from methylhouse.analyses.framework.result import Result
from methylhouse.analyses.framework.verdicts import Diagnostic
from methylhouse.warehouse.assays import METHYLATION

_MIN_REGRESSION_SAMPLES = 5
_ABSENT_RULE_DESCRIPTIONS = frozendict(
    zero="adds nothing", reference="got a reference beta", rescale="was left out of the mean"
)


def compute_age_acceleration(estimated_ages: pd.Series, ages: pd.Series, tissues: pd.Series) -> pd.Series:
    """Return the residuals of the least-squares line of estimated on stated age, fitted within each tissue.

    Args:
        estimated_ages: A clock's ages in years.
        ages: The stated ages in years, with NaN where unknown.
        tissues: The tissue of each sample. The samples without one form a group.

    Returns:
        Years. NaN without a stated age, or in a tissue with fewer than five samples that have one.
    """
    residuals = pd.Series(np.nan, estimated_ages.index)
    for _, group_ages in ages.dropna().groupby(tissues.fillna("")):
        if len(group_ages) >= _MIN_REGRESSION_SAMPLES:
            design = np.column_stack([np.ones(len(group_ages)), group_ages])
            observed = estimated_ages[group_ages.index].to_numpy()
            residuals[group_ages.index] = observed - design @ np.linalg.lstsq(design, observed)[0]
    return residuals


def summarize_estimates(inputs: Inputs, formula: Formula, samples: pd.DataFrame, features: ModelFeatures) -> Result:
    """Build the table `estimates` and the scores, and compare a clock with the stated ages.

    Args:
        inputs: The scored cohort. The check of missing values is recorded in it.
        formula: The model that was applied.
        samples: `sample_id`, `patient_id`, `tissue`, `age`, `value` and `label` of the scored samples.
        features: The model's inputs for the same samples.
    """
    table = samples[["sample_id", "patient_id", "tissue", "value", "label"]].assign(
        missing=np.isnan(features.values).mean(axis=0), lower=np.nan, upper=np.nan, age=np.nan, age_acceleration=np.nan
    )
    if formula.assay == METHYLATION.name:
        table["lower"], table["upper"] = formula.compute_range(features.values)
    sentences = [f"The median {formula.output} is {table.value.median():,.4g}."]
    if formula.cutoff is not None:
        is_undecided = (table.lower <= formula.cutoff) & (table.upper > formula.cutoff)
        table["label"] = table.label.mask(is_undecided)
        counts = table.label.fillna("undecided for missing betas").value_counts()
        groups = ", ".join(f"{count:,} {label}" for label, count in counts.items())
        sentences.append(f"At the cut-off of {formula.cutoff:.3g}: {groups}.")
    scores = [table[["sample_id", "value", "label"]].assign(score=formula.output)]
    metrics = []
    if formula.output == "age":
        table["age"] = samples.age.astype(float)
        table["age_acceleration"] = compute_age_acceleration(table.value, table.age, table.tissue)
        derived_scores = {"age_acceleration": table.age_acceleration, "age_difference": table.value - table.age}
        scores += [table[["sample_id"]].assign(score=name, value=row).dropna() for name, row in derived_scores.items()]
        metrics = _measure_age_agreement(table.dropna(subset="age"))
        sentences.append(_describe_ages(table, metrics))
    sentences.append(_check_missing_values(inputs, formula, table))
    return Result(
        finding=" ".join(filter(None, sentences)),
        tables={"estimates": table},
        scores=pd.concat(scores),
        metrics=pd.DataFrame(metrics).assign(model="molecular") if metrics else (),
    )


def _measure_age_agreement(table: pd.DataFrame) -> list[dict[str, object]]:
    """Return rows of `metrics` whose part is the tissue, since a tumor and a normal of one person differ widely."""
    rows: list[dict[str, object]] = []
    for tissue, group in table.groupby(table.tissue.fillna("all")):
        rows.append(
            {"part": tissue, "metric": "median_absolute_error", "value": (group.value - group.age).abs().median()}
        )
        if len(group) >= _MIN_REGRESSION_SAMPLES and min(group.age.nunique(), group.value.nunique()) > 1:
            correlation = pearsonr(group.value, group.age)
            lower, upper = correlation.confidence_interval()
            limits = {"value": correlation.statistic, "lower": lower, "upper": upper}
            rows.append({"part": tissue, "metric": "age_correlation", **limits})
    return rows


def _describe_ages(table: pd.DataFrame, metrics: list[dict[str, object]]) -> str:
    if not metrics:
        return "No sample has a stated age, so there is no age acceleration."
    sentences = []
    for metric, description, number_format in (
        ("median_absolute_error", "The median distance from the stated age, in years, is", ".1f"),
        ("age_correlation", "The correlation with it is", ".2f"),
    ):
        if values := [
            f"{row['value']:{number_format}} ({row['part']})".removesuffix(" (all)")
            for row in metrics
            if row["metric"] == metric
        ]:
            sentences.append(f"{description} {', '.join(values)}.")
    if missing_count := table.age_acceleration.isna().sum():
        sentences.append(
            f"{missing_count:,} samples have no age acceleration, which needs a stated age in "
            f"{_MIN_REGRESSION_SAMPLES} samples of a tissue."
        )
    return " ".join(sentences)


def _check_missing_values(inputs: Inputs, formula: Formula, table: pd.DataFrame) -> str:
    """Record the diagnostic `missing_values`, and return its message if any value is missing."""
    is_incomplete = table.missing > 0
    if not is_incomplete.any():
        message = "Every sample has all features of the model."
        inputs.record_diagnostic(Diagnostic(name="missing_values", outcome="passed", message=message))
        return ""
    message = (
        f"{is_incomplete.sum():,} samples lack up to {table.missing.max():.1%} of the features. A gap got the median "
        f"of the other samples, and a feature that none has {_ABSENT_RULE_DESCRIPTIONS[formula.absent_rule]}."
    )
    if table.lower.notna().all():
        largest_error = np.maximum(table.upper - table.value, table.value - table.lower).max()
        message += f" At worst, that moves a sample's {formula.output} by {largest_error:,.3g}."
    inputs.record_diagnostic(
        Diagnostic(name="missing_values", outcome="adjusted", statistic=table.missing.max(), message=message)
    )
    return message
