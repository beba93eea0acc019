"""The compiled kernel of Harrell's C."""

import numpy as np

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray, compile_kernel


@compile_kernel
def count_concordant_pairs(
    risk_ranks: IntArray, days: FloatArray, is_event: BoolArray, weights: FloatArray
) -> FloatArray:
    """Sum the weights of the concordant and of the comparable pairs for each row of `weights`, in O(n log n) per row.

    A Fenwick tree, indexed by risk rank, accumulates the weights of the patients who survived the current event.

    Args:
        risk_ranks: The dense rank of each patient's risk, starting at 1.
        days: Follow-up times in descending order. Within a day, events follow censorings.
        is_event: Whether each follow-up ended in the event.
        weights: Shape (replicates, patients).

    Returns:
        Shape (2, replicates): the numerator and the denominator of Harrell's C.
    """
    pair_weights = np.empty((2, len(weights)))
    fenwick_tree, weight_by_rank = np.empty(len(risk_ranks) + 1), np.empty(len(risk_ranks) + 1)
    for replicate in range(len(weights)):
        fenwick_tree[:] = 0.0
        weight_by_rank[:] = 0.0
        weight = weights[replicate]
        next_patient, survivor_weight, concordant_weight, pair_weight = 0, 0.0, 0.0, 0.0
        for i in range(len(risk_ranks)):
            if not is_event[i] or weight[i] == 0:
                continue
            while days[next_patient] > days[i] or not is_event[next_patient]:
                node = risk_ranks[next_patient]
                weight_by_rank[node] += weight[next_patient]
                survivor_weight += weight[next_patient]
                while node < len(fenwick_tree):
                    fenwick_tree[node] += weight[next_patient]
                    node += node & -node
                next_patient += 1
            lower_risk_weight, node = weight_by_rank[risk_ranks[i]] / 2, risk_ranks[i] - 1
            while node > 0:
                lower_risk_weight += fenwick_tree[node]
                node -= node & -node
            concordant_weight += weight[i] * lower_risk_weight
            pair_weight += weight[i] * survivor_weight
        pair_weights[0, replicate], pair_weights[1, replicate] = concordant_weight, pair_weight
    return pair_weights
