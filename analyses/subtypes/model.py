"""The classifier as weights on mutations, which assigns a new tumor without the network or the training cohort."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import StringArray
from methylhouse.analyses.subtypes.classifier import TunedClassifier
from methylhouse.analyses.subtypes.network import RandomWalk
from methylhouse.analyses.subtypes.profiles import SmoothedProfiles


@dataclass(frozen=True)
class SubtypeModel:
    """A subtype's log odds are intercept + n^power * sum(weight) / sum(mass), over a tumor's n mutated network genes.

    Attributes:
        classes: The columns `subtype`, `intercept` and `power`.
        weights: The columns `subtype`, `gene`, `weight` and `mass`.
    """

    classes: pd.DataFrame
    weights: pd.DataFrame

    @classmethod
    def from_classifier(
        cls, classifier: TunedClassifier, profiles: SmoothedProfiles, walk: RandomWalk, network_genes: StringArray
    ) -> Self:
        """Convert coefficients on smoothed values to weights on mutations, which is exact as smoothing is linear.

        Args:
            classifier: The elastic net, fitted to the leading genes of `profiles`.
            profiles: Supplies the gene indexes and the burden correction.
            walk: The random walk that produced `profiles`.
            network_genes: The symbols of all network genes.
        """
        coefficients, intercepts = classifier.model.coefficients[0, :, :-1].T, classifier.model.coefficients[0, :, -1]
        feature_count = len(coefficients)
        network_coefficients = np.zeros((len(network_genes), len(intercepts)))
        network_coefficients[profiles.gene_indexes[:feature_count]] = coefficients
        mutation_weights = walk.apply_adjoint(np.column_stack([network_coefficients, np.ones(len(network_genes))]))
        mass = mutation_weights[:, -1]
        weights = mutation_weights[:, :-1] - np.outer(mass, profiles.baseline[:feature_count] @ coefficients)

        subtypes = classifier.subtypes + 1
        weight_tables = (
            pd.DataFrame({"subtype": subtype, "gene": network_genes, "weight": subtype_weights, "mass": mass})
            for subtype, subtype_weights in zip(subtypes, weights.T, strict=True)
        )
        classes = pd.DataFrame({"subtype": subtypes, "intercept": intercepts, "power": profiles.burden_exponent})
        return cls(classes, pd.concat(weight_tables))

    def predict_subtypes(self, calls: pd.DataFrame) -> pd.DataFrame:
        """Return `sample_id` and `subtype` for each sample of `calls` (`sample_id`, `gene`) with a network mutation."""
        weighted_calls = calls[["sample_id", "gene"]].drop_duplicates().merge(self.weights)
        totals = weighted_calls.groupby(["sample_id", "subtype"]).agg(
            weight=("weight", "sum"), mass=("mass", "sum"), burden=("gene", "size")
        )
        terms = totals.reset_index().merge(self.classes).sort_values(["sample_id", "subtype"])
        log_odds = (terms.intercept + terms.burden**terms.power * terms.weight / terms.mass).to_numpy(float)
        class_indexes = log_odds.reshape(-1, len(self.classes)).argmax(axis=1)
        subtypes = np.sort(self.classes.subtype)[class_indexes]
        return pd.DataFrame({"sample_id": terms.sample_id.unique(), "subtype": subtypes})


def format_subtype_labels(subtypes: pd.Series) -> list[str]:
    """Format 1-based subtype numbers as the values of `scores.label`."""
    return [f"subtype {subtype:.0f}" for subtype in subtypes]
