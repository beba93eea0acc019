"""Prediction with a formula."""

import numpy as np

from methylhouse.analyses.formulas.formula import Formula
from methylhouse.analyses.framework.arrays import StringArray
from methylhouse.analyses.framework.dependencies import Dependency
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.prediction import ModelFeatures, Prediction, read_features
from methylhouse.warehouse.assays import FeatureType, get_assay


def predict_with_formula(inputs: Inputs, formula: Formula) -> Prediction:
    """Score each sample. Without a cutoff, a risk is labeled "high" above the cohort's median, and others not at all.

    Args:
        inputs: The cohort to score.
        formula: The model to apply.
    """
    sample_ids = inputs.read_samples(formula.assay, fields=()).sample_id.to_numpy()
    features = formula.features
    if get_assay(formula.assay).feature_type is FeatureType.GENE:
        features = _map_to_current_symbols(inputs, features)
    # An estimate belongs to one sample, so it uses all probes of that sample's platform.
    values = read_features(inputs.open_matrix(formula.assay, sample_ids, shared=formula.output == "risk"), features)
    scores = formula.compute_scores(values)
    cutoff, notes = formula.cutoff, []
    if cutoff is None and formula.output == "risk":
        cutoff = float(np.median(scores))
        notes.append("A formula has no stored cut-off: high is above this cohort's median.")
    low_label, high_label = formula.labels.split(",")
    if formula.caveat:
        notes.append(formula.caveat)
    return Prediction(
        samples=sample_ids,
        score=formula.output,
        value=scores,
        label=None if cutoff is None else np.where(scores > cutoff, high_label, low_label),
        model_features=ModelFeatures(features=formula.features, values=values),
        assay=formula.assay,
        endpoint=formula.endpoint,
        is_log_hazard=formula.output == "risk" and formula.scale != "z",
        training_site_codes=formula.training_sites.split(),
        notes=notes,
    )


def _map_to_current_symbols(inputs: Inputs, gene_ids: StringArray) -> StringArray:
    """Replace each gene ID by its current symbol, keeping the IDs that have none."""
    symbol_table = inputs.run_query("SELECT gene_id, gene FROM _store.symbols", reads=[Dependency.GENE_SYMBOLS])
    symbols = symbol_table.set_index("gene_id").gene
    return np.array([symbols.get(gene_id, gene_id) for gene_id in gene_ids], dtype=object)
