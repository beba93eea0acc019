"""Compiled kernels that grow and evaluate classification trees.

Array indexes are cast to unsigned integers, which removes numba's check for negative indexes.
"""

from typing import Any

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray, compile_kernel

# The nodes of a tree are contiguous, in breadth-first order. `left` is the left child's offset from the root, or 0 for
# a leaf; the right child follows the left. `vote` is the fraction of cases among the node's in-bag samples, and `gain`
# is the decrease in Gini impurity.
NODE_DTYPE = np.dtype(
    [("threshold", "f8"), ("gain", "f8"), ("feature", "u4"), ("left", "u4"), ("vote", "f4")], align=True
)
type NodeArray = NDArray[np.void]
u64: Any = np.uint64


def _define_popcount(_typing_context: Any, word_type: Any) -> Any:
    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return word_type(word_type), generate_code


_popcount: Any = intrinsic(_define_popcount)


@compile_kernel
def _draw_integer(state: Any, upper_bound: int) -> tuple[Any, Any]:
    """Advance Knuth's 64-bit linear congruential generator, and return its state and an integer below `upper_bound`."""
    state = state * u64(6364136223846793005) + u64(1442695040888963407)
    return state, ((state >> u64(32)) * u64(upper_bound)) >> u64(32)


@compile_kernel
def grow_trees(
    values: FloatArray, ranks: IntArray, is_case: BoolArray, mtry: int, seeds: IntArray
) -> tuple[NodeArray, IntArray, BoolArray]:
    """Grow one tree per seed on a bootstrap sample, until its leaves are pure.

    No node runs a comparison sort. Its samples set the bits of their precomputed ranks in a bitset, and the number of
    set bits below a sample's bit is its sorted position within the node.

    Args:
        values: Shape (features, samples).
        ranks: The 0-based, distinct rank of each sample within each row of `values`.
        is_case: The class of each sample.
        mtry: The number of candidate features per node.
        seeds: One 64-bit seed per tree.

    Returns:
        The nodes of all trees, the index of each root, and the out-of-bag mask of shape (trees, samples).
    """
    feature_count, sample_count = ranks.shape
    word_count = (sample_count + 63) // 64
    nodes = np.empty(len(seeds) * 2 * sample_count, NODE_DTYPE)
    roots = np.empty(len(seeds), np.int64)
    is_out_of_bag = np.empty((len(seeds), sample_count), np.bool_)
    feature_order = np.arange(feature_count)
    bitset, prefix_counts = np.empty(word_count, np.uint64), np.empty(word_count, np.uint64)
    node_ranks, sorted_samples = np.empty(sample_count, np.uint32), np.empty(sample_count, np.uint32)
    samples = np.empty(sample_count, np.uint32)  # partitioned in place, so that each node owns one slice
    weight, residual = np.empty(sample_count, np.int64), np.empty(sample_count, np.int64)
    node_starts, node_stops = np.empty(2 * sample_count, np.int64), np.empty(2 * sample_count, np.int64)
    root = 0
    for tree in range(len(seeds)):
        state = u64(seeds[tree])
        weight[:] = 0
        for _ in range(sample_count):
            state, draw = _draw_integer(state, sample_count)
            weight[draw] += 1
        in_bag_count = 0
        for i in range(sample_count):
            is_out_of_bag[tree, i] = weight[i] == 0
            samples[u64(in_bag_count)] = i
            in_bag_count += weight[i] > 0
        roots[tree], node_starts[0], node_stops[0] = root, 0, in_bag_count

        node_index, node_count = 0, 1
        while node_index < node_count:
            node, start, stop = nodes[root + node_index], node_starts[node_index], node_stops[node_index]
            node_index += 1
            total_weight, case_weight = 0, 0
            for i in range(start, stop):
                total_weight += weight[samples[u64(i)]]
                case_weight += weight[samples[u64(i)]] * is_case[samples[u64(i)]]
            node.threshold, node.gain, node.feature, node.left, node.vote = 0.0, 0.0, 0, 0, case_weight / total_weight
            if case_weight == 0 or case_weight == total_weight:
                continue

            # A split decreases the impurity by 2 * score / total_weight, where
            # score = left_residual^2 / (left_weight * (total_weight - left_weight)).
            for i in range(start, stop):
                sample = samples[u64(i)]
                residual[sample] = weight[sample] * (total_weight * is_case[sample] - case_weight)
            best_score, best_feature, last_left, first_right = -1.0, u64(0), u64(0), u64(0)
            for k in range(mtry):
                # One step of a Fisher-Yates shuffle, which samples the features without replacement.
                state, draw = _draw_integer(state, feature_count - k)
                feature = u64(feature_order[draw + u64(k)])
                feature_order[draw + u64(k)], feature_order[k] = feature_order[k], feature

                bitset[:] = 0
                for i in range(u64(start), u64(stop)):
                    rank = u64(ranks[feature, samples[i]])
                    node_ranks[i] = rank
                    bitset[rank >> u64(6)] |= u64(1) << (rank & u64(63))
                node_size = u64(0)
                for word in range(u64(word_count)):
                    prefix_counts[word] = node_size
                    node_size += _popcount(bitset[word])
                for i in range(u64(start), u64(stop)):
                    word = u64(node_ranks[i]) >> u64(6)
                    lower_bits = (u64(1) << (u64(node_ranks[i]) & u64(63))) - u64(1)
                    sorted_samples[prefix_counts[word] + _popcount(bitset[word] & lower_bits)] = samples[i]

                left_residual, left_weight, previous = 0, 0, u64(0)
                for i in range(node_size):
                    current = u64(sorted_samples[i])
                    numerator = float(left_residual * left_residual)
                    denominator = float(left_weight * (total_weight - left_weight))
                    if numerator > best_score * denominator and values[feature, previous] < values[feature, current]:
                        best_score, best_feature = numerator / denominator, feature
                        last_left, first_right = previous, current
                    left_residual += residual[current]
                    left_weight += weight[current]
                    previous = current
                if best_score >= case_weight * (total_weight - case_weight):  # the maximum: both children are pure
                    break
            if best_score < 0:  # all candidate features are constant in this node
                continue

            threshold = (
                np.float64(values[best_feature, last_left]) + np.float64(values[best_feature, first_right])
            ) / 2
            node.threshold, node.gain = threshold, 2 * best_score / total_weight
            node.feature, node.left = best_feature, node_count
            boundary = start
            for i in range(start, stop):
                sample = samples[u64(i)]
                samples[u64(i)] = samples[u64(boundary)]
                samples[u64(boundary)] = sample
                boundary += values[best_feature, sample] <= threshold
            node_starts[node_count], node_stops[node_count] = start, boundary
            node_starts[node_count + 1], node_stops[node_count + 1] = boundary, stop
            node_count += 2
        root += node_count
    return nodes[:root], roots, is_out_of_bag


@compile_kernel
def predict_tree_votes(nodes: NodeArray, roots: IntArray, values: FloatArray) -> FloatArray:
    """Predict each tree's vote for each sample. All samples are partitioned at each node by a branchless loop.

    Args:
        nodes: The nodes of the trees.
        roots: The index of each root in `nodes`.
        values: Shape (features, samples).

    Returns:
        Shape (trees, samples).
    """
    sample_count = values.shape[1]
    votes = np.empty((len(roots), sample_count), np.float32)
    samples = np.arange(sample_count).astype(np.uint32)
    stack = np.empty((sample_count + 1, 3), np.int64)  # (node offset, start, stop) of each non-empty slice of `samples`
    for tree in range(len(roots)):
        stack[0, 0], stack[0, 1], stack[0, 2] = 0, 0, sample_count
        depth = 1
        while depth:
            depth -= 1
            node, start, stop = nodes[roots[tree] + stack[depth, 0]], stack[depth, 1], stack[depth, 2]
            feature, threshold, left, vote = node.feature, node.threshold, node.left, node.vote
            if left == 0:
                for i in range(start, stop):
                    votes[tree, samples[u64(i)]] = vote
                continue
            boundary = start
            for i in range(start, stop):
                sample = samples[u64(i)]
                samples[u64(i)] = samples[u64(boundary)]
                samples[u64(boundary)] = sample
                boundary += values[feature, sample] <= threshold
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = left, start, boundary
            depth += boundary > start
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = left + 1, boundary, stop
            depth += stop > boundary
    return votes


@compile_kernel
def sum_accuracy_decreases(
    nodes: NodeArray, roots: IntArray, is_out_of_bag: BoolArray, values: FloatArray, is_case: BoolArray, seeds: IntArray
) -> FloatArray:
    """Sum over trees the decrease in out-of-bag accuracy when each feature is permuted.

    Only a feature on a sample's decision path can change its vote, so the path is re-evaluated from that feature's
    first node. The permutation is a random cyclic shift of the out-of-bag samples, under which each sample is equally
    likely to receive any sample's value.

    Args:
        nodes: The nodes of the trees.
        roots: The index of each root in `nodes`.
        is_out_of_bag: Shape (trees, samples).
        values: The training values, of shape (features, samples).
        is_case: The class of each sample.
        seeds: One 64-bit seed per tree, for the permutations.

    Returns:
        Shape (features,).
    """
    feature_count, sample_count = values.shape
    decreases = np.zeros(feature_count)
    shifts, last_shifted_tree = np.zeros(feature_count, np.int64), np.full(feature_count, -1)
    last_visit_id = np.full(feature_count, -1)
    oob_samples = np.empty(sample_count, np.int64)
    for tree in range(len(roots)):
        state, root, oob_count = u64(seeds[tree]), roots[tree], 0
        for i in range(sample_count):
            oob_samples[oob_count] = i
            oob_count += is_out_of_bag[tree, i]
        for i in range(oob_count):
            sample, index = oob_samples[i], root
            while nodes[index].left:
                index = root + nodes[index].left + (values[nodes[index].feature, sample] > nodes[index].threshold)
            vote, index = nodes[index].vote, root
            while nodes[index].left:
                feature = nodes[index].feature
                if last_shifted_tree[feature] != tree:
                    state, draw = _draw_integer(state, oob_count)
                    shifts[feature], last_shifted_tree[feature] = draw, tree
                if last_visit_id[feature] != tree * sample_count + i:
                    last_visit_id[feature] = tree * sample_count + i
                    donor, permuted_index = oob_samples[(i + shifts[feature]) % oob_count], index
                    while nodes[permuted_index].left:
                        node = nodes[permuted_index]
                        value = values[node.feature, donor if node.feature == feature else sample]
                        permuted_index = root + node.left + (value > node.threshold)
                    decreases[feature] += (
                        (vote - nodes[permuted_index].vote) * (1 if is_case[sample] else -1) / oob_count
                    )
                index = root + nodes[index].left + (values[feature, sample] > nodes[index].threshold)
    return decreases
