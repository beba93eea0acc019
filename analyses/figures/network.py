"""Force-directed drawings of gene networks."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from methylhouse.analyses.figures.basic import select_nonoverlapping_labels
from methylhouse.analyses.figures.style import GRAY, LIGHT_GRAY, assign_group_colors
from methylhouse.analyses.framework.arrays import FloatArray, IntArray

_MAX_NODE_LABELS = 45
_LABEL_SIZE_INCHES = (0.55, 0.16)
_LAYOUT_ITERATIONS = 200


def draw_network(axes: Axes, edges: pd.DataFrame, groups: Mapping[str, str], bold: Collection[str] = ()) -> None:
    """Draw a network. Node size shows degree, and the nodes of highest degree are labeled.

    Args:
        axes: The target axes.
        edges: One row per edge, with the columns gene_a and gene_b.
        groups: The group of each gene, which sets its color. Genes without a group are gray.
        bold: The genes whose labels are bold.
    """
    axes.set_axis_off()
    if edges.empty:
        return
    genes, node_indexes = np.unique(edges[["gene_a", "gene_b"]].to_numpy(dtype=str).ravel(), return_inverse=True)
    edge_nodes, degrees = node_indexes.reshape(-1, 2), np.bincount(node_indexes)
    positions = _compute_layout(edge_nodes, len(genes))
    axes.add_collection(LineCollection(list(positions[edge_nodes]), colors=LIGHT_GRAY, linewidths=0.6, zorder=1))

    node_groups = np.array([groups.get(gene, "") for gene in genes])
    node_sizes = 16 + 110 * degrees / max(int(degrees.max()), 10)
    x, y = positions.T
    is_ungrouped = node_groups == ""
    axes.scatter(x[is_ungrouped], y[is_ungrouped], s=node_sizes[is_ungrouped], color=GRAY, linewidths=0)
    for group, color in assign_group_colors(sorted(set(node_groups) - {""})).items():
        in_group = node_groups == group
        axes.scatter(x[in_group], y[in_group], s=node_sizes[in_group], color=color, linewidths=0, label=group)

    label_size = np.ptp(positions, axis=0) * _LABEL_SIZE_INCHES / axes.bbox.size * axes.figure.dpi
    nodes_by_degree = np.argsort(-degrees, kind="stable").tolist()
    for node in select_nonoverlapping_labels(positions, nodes_by_degree, label_size, _MAX_NODE_LABELS):
        annotation = axes.annotate(genes[node], positions[node], xytext=(0, 5), textcoords="offset points")
        annotation.set(size=7, ha="center", weight="bold" if genes[node] in bold else "normal")
    axes.margins(0.08)
    if not is_ungrouped.all():
        axes.legend(fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))


def _compute_layout(edge_nodes: IntArray, node_count: int) -> FloatArray:
    """Return node coordinates of shape (nodes, 2), by Fruchterman and Reingold's algorithm from a spiral start.

    An additional force toward the origin keeps small components in view. Coordinates are complex numbers internally.
    """
    positions = np.sqrt(np.arange(node_count) + 0.5) * np.exp(2.4j * np.arange(node_count))
    stiffness = 1 / np.sqrt(np.bincount(edge_nodes.ravel())[edge_nodes].min(axis=1))
    for max_displacement in np.geomspace(np.sqrt(node_count) / 2, 0.02, _LAYOUT_ITERATIONS):
        offsets = positions[:, None] - positions
        repulsion = (offsets / np.maximum(offsets.real**2 + offsets.imag**2, 1e-4)).sum(axis=1)
        forces = repulsion - 0.5 * positions
        edge_vectors = positions[edge_nodes[:, 0]] - positions[edge_nodes[:, 1]]
        attraction = edge_vectors * np.abs(edge_vectors) * stiffness / 2
        np.add.at(forces, edge_nodes, np.c_[-attraction, attraction])
        positions += forces * max_displacement / np.maximum(np.abs(forces), max_displacement)
    return np.column_stack([positions.real, positions.imag])
