"""Reads the samples, classes and features of a classifier."""

from typing import NamedTuple

import pandas as pd

from methylhouse.analyses.classify.params import ClassifyParams
from methylhouse.analyses.framework.blocks import Matrix
from methylhouse.analyses.framework.categories import format_level
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.prediction import NO_CALL
from methylhouse.analyses.preprocessing.levels import ASSAY_BY_LEVEL, list_level_fields, prepare_level_matrix
from methylhouse.analyses.preprocessing.outcomes import list_clinical_fields, select_clinical_columns
from methylhouse.analyses.preprocessing.purity import PURITY_COLUMNS
from methylhouse.analyses.stats.grouping import is_continuous
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.variable_names import list_source_names

# Integers with more distinct values, such as ages, are a quantity and not class codes.
_MAX_INTEGER_CLASSES = 15
_MAX_LISTED_CLASSES = 10


class ClassifyInputs(NamedTuple):
    """The labeled samples of one cohort.

    Attributes:
        samples: Rows of `Inputs.read_samples`.
        classes: The class of each row, as text.
        persons: The person of each row. Duplicated patients share one.
        clinical: The covariates of the clinical model.
        matrix: Shape (features, samples).
    """

    samples: pd.DataFrame
    classes: pd.Series
    persons: pd.Series
    clinical: pd.DataFrame
    matrix: Matrix


def read_classify_inputs(inputs: Inputs, params: ClassifyParams) -> ClassifyInputs:
    """Read the samples whose class has at least `params.min_class` patients.

    Raises:
        UsageError: The target is continuous or has fewer than two such classes, or a clinical variable is invalid.
    """
    target_sources = {name.lower() for name in list_source_names(params.target)}
    if "tissue" in target_sources:
        inputs.select_all_tissues()
    samples = inputs.read_samples(
        ASSAY_BY_LEVEL[params.level],
        columns=[params.target, *(params.clinical or ()), *(PURITY_COLUMNS if params.purity != "ignore" else ())],
        fields=[*list_level_fields(params.level, params), *list_clinical_fields(params.clinical)],
    )
    classes = _select_classes(inputs, samples, params)
    samples, classes = samples.loc[classes.index].reset_index(drop=True), classes.reset_index(drop=True)
    clinical = select_clinical_columns(samples, params.clinical, inputs.endpoints)
    clinical = clinical[[name for name in clinical if name.lower() not in {*target_sources, params.target.lower()}]]
    matrix = prepare_level_matrix(inputs, params.level, samples, params, outcome=classes)
    persons = samples.patient_id.map(lambda patient_id: inputs.person_by_patient.get(patient_id, patient_id))
    return ClassifyInputs(samples, classes, persons, clinical, _keep_shared_features(inputs, matrix, params))


def list_assays(params: ClassifyParams) -> list[str]:
    """Return the assay of `params.level`."""
    return [ASSAY_BY_LEVEL[params.level]]


def check_cohort(inputs: Inputs, params: ClassifyParams) -> None:
    """Require a sample with the assay and a value of the target."""
    if "tissue" in map(str.lower, list_source_names(params.target)):
        inputs.select_all_tissues()
    samples = inputs.read_samples(*list_assays(params), columns=[params.target], fields=())
    if not samples[params.target].count():
        raise UsageError(f"No sample of cohort {inputs.cohort} has a value of {params.target}.")


def _select_classes(inputs: Inputs, samples: pd.DataFrame, params: ClassifyParams) -> pd.Series:
    """Return the class of each usable row of `samples`, and record the counts as steps."""
    values = samples[params.target].dropna()
    if is_continuous(values) and (values.nunique() > _MAX_INTEGER_CLASSES or (values % 1).any()):
        raise UsageError(
            t"{params.target} is a number with {values.nunique():,} different values. Give {Option('target')} a "
            t"condition in parentheses, such as ({params.target} > {values.median():g}), or factor:{params.target} "
            t"if each value is a class."
        )
    classes = values.astype(object).map(format_level)
    if (classes == NO_CALL).any():
        raise UsageError(t"The class name {NO_CALL!r} is reserved. Exclude those samples with {Option('where')}.")
    if len(classes) < len(samples):
        inputs.record_step(f"Left out for a missing {params.target}", len(samples) - len(classes))
    sizes = samples.patient_id[classes.index].groupby(classes).nunique().sort_values(ascending=False, kind="stable")
    large, small = sizes[sizes >= params.min_class], sizes[sizes < params.min_class]
    if len(large) < 2:
        raise UsageError(
            t"A classifier needs two classes with {params.min_class} or more patients ({Option('min_class')}), and "
            t"{params.target} has {_format_sizes(sizes) or 'no values'}. Choose another {Option('target')}."
        )
    is_kept = classes.isin(large.index)
    if len(small):
        step = f"Left out in classes of under {params.min_class} patients"
        inputs.record_step(step, int((~is_kept).sum()), _format_sizes(small))
    inputs.record_step(f"Samples in {len(large):,} classes", int(is_kept.sum()), _format_sizes(large))
    return classes[is_kept]


def _format_sizes(sizes: pd.Series) -> str:
    text = ", ".join(f"{label} ({size:,})" for label, size in sizes.head(_MAX_LISTED_CLASSES).items())
    return f"{text} and {len(sizes) - _MAX_LISTED_CLASSES:,} more" if len(sizes) > _MAX_LISTED_CLASSES else text


def _keep_shared_features(inputs: Inputs, matrix: Matrix, params: ClassifyParams) -> Matrix:
    for cohort in params.shared_with:
        other_inputs = inputs.open_cohort(cohort)
        assay = ASSAY_BY_LEVEL[params.level]
        samples = other_inputs.read_samples(assay, tissue=None, fields=list_level_fields(params.level, params))
        if params.level == "promoter":
            other_matrix = prepare_level_matrix(other_inputs, params.level, samples, params)
        else:
            other_matrix = other_inputs.open_matrix(assay, samples.sample_id)
        matrix = matrix.select_subset(features=other_matrix.features)
        inputs.record_step(f"Features shared with {cohort}", len(matrix))
        if not len(matrix):
            raise UsageError(t"Cohort {cohort} has none of the features. Omit it from {Option('shared_with')}.")
    return matrix
