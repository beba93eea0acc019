"""The marker genes of each subtype, and their network neighborhoods."""

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import FloatArray, StringArray
from methylhouse.analyses.subtypes.classifier import TunedClassifier
from methylhouse.analyses.subtypes.network import Network

# Per subtype. A larger neighborhood is illegible in a figure.
_MAX_NEIGHBORHOOD_MARKERS = 20
_MAX_LINKER_GENES = 12


def build_marker_table(classifier: TunedClassifier, features: FloatArray, genes: StringArray) -> pd.DataFrame:
    """Build the table `markers` from the non-zero coefficients, sorted by subtype and descending effect.

    Args:
        classifier: The fitted elastic net.
        features: Its training features, of shape (core tumors, genes).
        genes: The symbols of those columns, in order.
    """
    coefficients = classifier.model.coefficients[0, :, :-1]
    class_indexes, gene_indexes = np.nonzero(coefficients)
    markers = pd.DataFrame(
        {
            "subtype": classifier.subtypes[class_indexes] + 1,
            "gene": genes[gene_indexes],
            "coefficient": coefficients[class_indexes, gene_indexes],
        }
    )
    markers["effect"] = markers.coefficient * features.std(axis=0)[gene_indexes]
    return markers.sort_values(["subtype", "effect"], ascending=[True, False], ignore_index=True)


def build_neighborhood_table(markers: pd.DataFrame, network: Network) -> pd.DataFrame:
    """Build the table `neighborhoods`: the edges from each subtype's positive `markers` to each other and to linkers.

    Linker genes are ranked by their number of adjacent markers divided by sqrt(degree), which penalizes hubs. Those
    adjacent to at least two markers come first.
    """
    edges = []
    degrees = network.adjacency.sum(axis=0)
    for subtype, subtype_markers in markers[markers.effect > 0].groupby("subtype"):
        is_marker = np.isin(network.genes, subtype_markers.gene.head(_MAX_NEIGHBORHOOD_MARKERS))
        adjacent_marker_counts = network.adjacency @ is_marker * ~is_marker
        linker_scores = adjacent_marker_counts / np.sqrt(degrees)
        linkers = np.lexsort((-linker_scores, adjacent_marker_counts < 2))[:_MAX_LINKER_GENES]
        nodes = np.union1d(np.flatnonzero(is_marker), linkers[adjacent_marker_counts[linkers] > 0])
        sources, targets = (nodes[indexes] for indexes in network.adjacency[nodes][:, nodes].nonzero())
        is_kept = (sources < targets) & (is_marker[sources] | is_marker[targets])
        gene_pairs = zip(network.genes[sources[is_kept]], network.genes[targets[is_kept]], strict=True)
        edges += [(subtype, *gene_pair) for gene_pair in gene_pairs]
    return pd.DataFrame(edges, columns=["subtype", "gene_a", "gene_b"])
