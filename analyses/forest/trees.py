"""Breiman's random forest for two classes: bootstrap samples, Gini splits, and trees grown to purity.

Feature arrays have shape (features, samples) and no missing values. A forest's vote is the fraction of its trees that
predict the case class.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from methylhouse.analyses.forest.kernels import (
    NODE_DTYPE,
    NodeArray,
    grow_trees,
    predict_tree_votes,
    sum_accuracy_decreases,
)
from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray, StringArray
from methylhouse.analyses.framework.tasks import map_tasks

_TREES_PER_BATCH = 500  # fixed, so that a forest does not depend on the thread count
_MAX_CURVE_POINTS = 200
_FEATURES_PER_SORT = 4096  # bounds the memory of argsort's int64 output, which is twice the size of its input


@dataclass(frozen=True)
class TreeBatch:
    """The trees that one task processes.

    Attributes:
        nodes: An array of `NODE_DTYPE`.
        roots: The index of each tree's root in `nodes`.
    """

    nodes: NodeArray
    roots: IntArray

    def predict_tree_votes(self, values: FloatArray) -> FloatArray:
        """Predict each tree's vote for each sample of `values`, with shape (trees, samples)."""
        return predict_tree_votes(self.nodes, self.roots, values)


@dataclass(frozen=True)
class Forest:
    """The trees of a forest, without its training data."""

    batches: Sequence[TreeBatch]

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, feature_names: StringArray) -> Forest:
        """Restore a forest from the output of `to_frame`.

        Args:
            frame: One row per node, in any order.
            feature_names: The row names of the arrays that the forest will score.
        """
        frame = frame.sort_values(["tree", "node"])
        nodes = np.zeros(len(frame), NODE_DTYPE)
        nodes["feature"] = np.maximum(pd.Index(feature_names).get_indexer(frame["feature"]), 0)
        nodes["threshold"] = frame["threshold"]
        nodes["left"] = frame["left_node"].fillna(0)
        nodes["vote"] = frame["vote"]
        return cls([TreeBatch(nodes, roots) for roots in _split_into_batches(np.flatnonzero(frame["node"] == 0))])

    @property
    def tree_count(self) -> int:
        """The number of trees in all batches."""
        return sum(len(batch.roots) for batch in self.batches)

    def predict_votes(self, values: FloatArray) -> FloatArray:
        """Predict the forest's vote for each sample of `values`."""
        values = np.ascontiguousarray(values, dtype=np.float32)
        vote_sums = map_tasks(lambda batch: batch.predict_tree_votes(values).sum(axis=0, dtype=float), self.batches)
        return np.asarray(np.sum(vote_sums, axis=0) / self.tree_count)

    def to_frame(self, feature_names: StringArray) -> pd.DataFrame:
        """Build the `trees` table, with one row per node and the features labeled by `feature_names`."""
        fields = {
            name: np.concatenate([batch.nodes[name] for batch in self.batches])
            for name in ("feature", "threshold", "left", "vote")
        }
        tree_sizes = np.concatenate([np.diff(batch.roots, append=len(batch.nodes)) for batch in self.batches])
        is_leaf = fields["left"] == 0
        feature_codes = np.where(is_leaf, -1, fields["feature"].astype(int))
        return pd.DataFrame(
            {
                "tree": np.repeat(np.arange(len(tree_sizes)), tree_sizes),
                "node": np.arange(len(is_leaf)) - np.repeat(np.cumsum(tree_sizes) - tree_sizes, tree_sizes),
                "feature": pd.Categorical.from_codes(feature_codes, feature_names),
                "threshold": np.where(is_leaf, np.nan, fields["threshold"]),
                "left_node": pd.arrays.IntegerArray(fields["left"].astype(np.int32), is_leaf),
                "vote": fields["vote"],
            }
        )


@dataclass(frozen=True)
class FittedForest:
    """A forest with the training data that its out-of-bag statistics require.

    Attributes:
        forest: The trees.
        values: The training values.
        is_case: The class of each training sample.
        mtry: The number of candidate features per node.
        threshold: The vote above which a sample is called a case.
        seed_batches: For each batch of trees, their seeds.
        oob_masks: For each batch of trees, the out-of-bag mask of shape (trees, samples).
    """

    forest: Forest
    values: FloatArray
    is_case: BoolArray
    mtry: int
    threshold: float
    seed_batches: Sequence[IntArray]
    oob_masks: Sequence[BoolArray]

    def predict_oob_votes(self) -> FloatArray:
        """Predict each training sample's vote from the trees for which it is out of bag; NaN if there are none."""
        vote_sums, tree_counts = np.zeros((2, len(self.is_case)))
        for batch, is_out_of_bag in zip(self.forest.batches, self.oob_masks, strict=True):
            vote_sums += (batch.predict_tree_votes(self.values) * is_out_of_bag).sum(axis=0)
            tree_counts += is_out_of_bag.sum(axis=0)
        return _divide_or_nan(vote_sums, tree_counts)

    def compute_oob_error(self) -> float:
        """Compute the out-of-bag misclassification rate."""
        return float(compute_error_rate(self.predict_oob_votes(), self.is_case, self.threshold))

    def compute_oob_curve(self) -> pd.DataFrame:
        """Build the `oob_curve` table: the overall and per-class error at log-spaced numbers of trees."""
        is_out_of_bag = np.concatenate(self.oob_masks)
        tree_votes = np.concatenate([batch.predict_tree_votes(self.values) for batch in self.forest.batches])
        tree_counts = np.unique(np.geomspace(1, len(tree_votes), _MAX_CURVE_POINTS).round().astype(int))
        segment_starts = np.r_[0, tree_counts[:-1]]
        vote_sums = np.add.reduceat(tree_votes * is_out_of_bag, segment_starts, dtype=float).cumsum(axis=0)
        oob_counts = np.add.reduceat(is_out_of_bag, segment_starts, dtype=float).cumsum(axis=0)
        votes, is_case = _divide_or_nan(vote_sums, oob_counts), self.is_case
        return pd.DataFrame(
            {
                "trees": tree_counts,
                "error": compute_error_rate(votes, is_case, self.threshold),
                "error_control": compute_error_rate(votes[:, ~is_case], is_case[~is_case], self.threshold),
                "error_case": compute_error_rate(votes[:, is_case], is_case[is_case], self.threshold),
            }
        )

    def compute_gini_importance(self) -> FloatArray:
        """Compute each feature's decrease in Gini impurity, weighted by node size and averaged over trees."""
        gain_sums = [
            np.bincount(batch.nodes["feature"], batch.nodes["gain"], len(self.values)) for batch in self.forest.batches
        ]
        return np.asarray(np.sum(gain_sums, axis=0) / self.forest.tree_count)

    def compute_permutation_importance(self) -> FloatArray:
        """Compute the unscaled decrease in out-of-bag accuracy when each feature is permuted, averaged over trees."""

        def sum_batch_decreases(index: int) -> FloatArray:
            batch, is_out_of_bag = self.forest.batches[index], self.oob_masks[index]
            # Bitwise-complemented seeds give random streams other than those of the bootstrap samples.
            seeds = ~self.seed_batches[index]
            return sum_accuracy_decreases(batch.nodes, batch.roots, is_out_of_bag, self.values, self.is_case, seeds)

        decrease_sums = map_tasks(sum_batch_decreases, range(len(self.seed_batches)))
        return np.asarray(np.sum(decrease_sums, axis=0) / self.forest.tree_count)


def grow_forest(
    values: FloatArray, is_case: BoolArray, *, mtry: int, seeds: IntArray, threshold: float = 0.5
) -> FittedForest:
    """Grow a random forest.

    Args:
        values: Shape (features, samples), without missing values.
        is_case: The class of each sample.
        mtry: The number of candidate features per node. It is capped at the number of features.
        seeds: One 64-bit seed per tree.
        threshold: The vote above which the out-of-bag errors call a case. It does not affect the trees.
    """
    values, is_case = np.ascontiguousarray(values, dtype=np.float32), np.array(is_case, dtype=bool)
    mtry = min(mtry, len(values))
    ranks = np.empty(values.shape, np.uint16 if len(is_case) <= 2**16 else np.uint32)
    for start in range(0, len(values), _FEATURES_PER_SORT):
        rows = slice(start, start + _FEATURES_PER_SORT)
        np.put_along_axis(ranks[rows], np.argsort(values[rows], axis=1), np.arange(len(is_case)), axis=1)
    seed_batches = _split_into_batches(seeds)
    results = map_tasks(lambda batch_seeds: grow_trees(values, ranks, is_case, mtry, batch_seeds), seed_batches)
    forest = Forest([TreeBatch(nodes, roots) for nodes, roots, _ in results])
    return FittedForest(
        forest, values, is_case, mtry, threshold, seed_batches, [oob_mask for _, _, oob_mask in results]
    )


def compute_error_rate(votes: FloatArray, is_case: BoolArray, threshold: float) -> FloatArray:
    """Compute the misclassification rate along the last axis.

    Args:
        votes: Shape (..., samples). NaN is ignored.
        is_case: The true class of each sample.
        threshold: The vote above which a sample is called a case.
    """
    has_vote = ~np.isnan(votes)
    is_misclassified = ((votes > threshold) != is_case) & has_vote
    return _divide_or_nan(is_misclassified.sum(axis=-1), has_vote.sum(axis=-1))


def _split_into_batches(tree_values: IntArray) -> list[IntArray]:
    return [tree_values[start : start + _TREES_PER_BATCH] for start in range(0, len(tree_values), _TREES_PER_BATCH)]


def _divide_or_nan(numerator: FloatArray, denominator: FloatArray) -> FloatArray:
    quotient = np.full(np.shape(numerator), np.nan)
    return np.asarray(np.divide(numerator, denominator, out=quotient, where=denominator > 0))
