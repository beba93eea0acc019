"""Hubs and MCODE modules (Bader and Hogue 2003) of the protein interaction network among the top genes."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray, IntArray

_NODE_SCORE_CUTOFF = 0.2  # Cytoscape's default
# The paper selects the modules whose score and gene count exceed these.
_MODULE_SCORE_THRESHOLD = 3
_MODULE_SIZE_THRESHOLD = 6


class _Module(NamedTuple):
    seed: int
    members: IntArray
    score: float


def find_hubs_and_modules(edges: pd.DataFrame, hub_degree: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Compute each gene's degree and partition the dense regions of the network into modules.

    Args:
        edges: Undirected edges, in the columns `gene_a` and `gene_b`.
        hub_degree: The degree above which a gene is a hub.

    Returns:
        The result tables `hubs` and `modules`. Modules are numbered from 1 by decreasing score.
    """
    genes, endpoints = np.unique(edges[["gene_a", "gene_b"]].to_numpy(dtype=str).ravel(), return_inverse=True)
    adjacency = np.zeros((len(genes), len(genes)), dtype=bool)
    adjacency[endpoints[::2], endpoints[1::2]] = adjacency[endpoints[1::2], endpoints[::2]] = True
    modules = sorted(_grow_modules(adjacency), key=lambda module: (-module.score, genes[module.seed]))
    nodes = pd.DataFrame(
        {"gene": genes, "degree": adjacency.sum(axis=1), "module": pd.array([None] * len(genes), "Int64")}
    )
    rows = []
    for number, (seed, members, score) in enumerate(modules, 1):
        nodes.loc[members, "module"] = number
        is_selected = score > _MODULE_SCORE_THRESHOLD and len(members) > _MODULE_SIZE_THRESHOLD
        rows.append((number, genes[seed], len(members), score, is_selected))
    module_table = pd.DataFrame(rows, columns=["module", "seed", "size", "score", "selected"])
    return nodes.assign(hub=nodes.degree > hub_degree), module_table


def _grow_modules(adjacency: BoolArray) -> list[_Module]:
    """Search breadth-first from each unvisited node, by decreasing weight; the 2-core of a search is a module.

    A search follows unvisited neighbors whose weight is within `_NODE_SCORE_CUTOFF` of the seed's.
    """
    weights = np.array([_compute_node_weight(adjacency, node) for node in range(len(adjacency))])
    is_unvisited = np.ones(len(adjacency), dtype=bool)
    modules = []
    for seed in np.argsort(-weights, kind="stable"):
        was_unvisited = is_unvisited.copy()
        min_weight = (1 - _NODE_SCORE_CUTOFF) * weights[seed]
        frontier = is_unvisited & (np.arange(len(adjacency)) == seed)
        while frontier.any():
            is_unvisited &= ~frontier
            frontier = is_unvisited & adjacency[frontier].any(axis=0) & (weights >= min_weight)
        members = _find_k_core(adjacency, np.flatnonzero(was_unvisited & ~is_unvisited), 2)
        if len(members):
            modules.append(_Module(int(seed), members, len(members) * _compute_density(adjacency, members)))
    return modules


def _compute_node_weight(adjacency: BoolArray, node: int) -> float:
    """Return k times the density of the highest k-core among `node` and its neighbors."""
    core, k = np.r_[node, np.flatnonzero(adjacency[node])], 1
    if len(core) < 3:
        return 0.0
    while len(next_core := _find_k_core(adjacency, core, k + 1)):
        core, k = next_core, k + 1
    return k * _compute_density(adjacency, core)


def _find_k_core(adjacency: BoolArray, nodes: IntArray, k: int) -> IntArray:
    while not (has_min_degree := adjacency[np.ix_(nodes, nodes)].sum(axis=1) >= k).all():
        nodes = nodes[has_min_degree]
    return nodes


def _compute_density(adjacency: BoolArray, nodes: IntArray) -> float:
    return float(adjacency[np.ix_(nodes, nodes)].sum() / (len(nodes) * (len(nodes) - 1)))
