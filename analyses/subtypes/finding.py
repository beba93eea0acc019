"""The sentences of a subtypes run's finding."""

import numpy as np
import pandas as pd

from methylhouse.analyses.stats.consensus import ConsensusSolution
from methylhouse.analyses.subtypes.clustering import ClusteringResult
from methylhouse.analyses.subtypes.params import SubtypesParams


def describe_no_subtypes(clustering: ClusteringResult, params: SubtypesParams) -> str:
    """Explain why `clustering` selected no k."""
    prefix = f"No subtypes (k = 1) among {len(clustering.solutions[0].labels):,} tumors"
    if not params.shuffles:
        return f"{prefix}: no factorization told any of them apart."
    if (clustering.p_values <= params.significance).any():
        return (
            f"{prefix}. Some partitions are more stable than in shuffled mutations, but each has a group too small "
            "to be a subtype. subtypes.members lists them."
        )
    index = clustering.best_index
    return (
        f"{prefix}: no k is more stable than in mutations shuffled to keep each tumor's and gene's count. The most "
        f"stable, k = {clustering.solutions[index].k}, has an agreement between runs of "
        f"{clustering.stability[index]:.2f}, against {clustering.null_stability[:, index].mean():.2f} when shuffled "
        f"(p = {clustering.p_values[index]:.2g})."
    )


def describe_subtypes(clustering: ClusteringResult, solution: ConsensusSolution, params: SubtypesParams) -> str:
    """State the subtype sizes of the selected `solution`, and the evidence for it."""
    *leading_sizes, last_size = (f"{size:,}" for size in solution.subtype_sizes)
    prefix = f"{solution.k} subtypes, of {', '.join(leading_sizes)} and {last_size} tumors,"
    if not params.shuffles:
        return (
            f"{prefix} have the highest cophenetic correlation ({solution.cophenetic:.3f}); they were not tested "
            "against chance, and random mutations score as high."
        )
    index = clustering.best_index
    return (
        f"{prefix} are more stable than in shuffled mutations (agreement between runs "
        f"{clustering.stability[index]:.2f} against {clustering.null_stability[:, index].mean():.2f}, "
        f"p = {clustering.p_values[index]:.2g})."
    )


def describe_associations(tests: pd.DataFrame, params: SubtypesParams) -> str:
    """Summarize `tests`, the rows of the table `associations` for the selected k."""
    burden_p = tests.p[tests.variable == "burden"].iloc[0]
    prefix = f"Mutation burden {'differs' if burden_p < params.significance else 'does not differ'} between them"
    if not np.isnan(burden_p):
        prefix += f" (p = {burden_p:.2g})"
    factor_tests = tests[(tests.variable != "burden") & tests.p.notna()]
    if factor_tests.empty:
        return f"{prefix}; no clinical factor could be tested."
    statistic = "q" if params.adjust else "p"
    significant = factor_tests[factor_tests[statistic] < params.significance]
    factor_list = ", ".join(
        f"{variable} ({statistic} = {value:.2g})"
        for variable, value in zip(significant.variable, significant[statistic], strict=True)
    )
    adjustment = "adjusted for burden and corrected" if params.adjust else "unadjusted and uncorrected"
    return f"{prefix}; {adjustment}, they go with {factor_list or 'no clinical factor'}."


def describe_classifier(accuracy_row: pd.Series, markers: pd.DataFrame, params: SubtypesParams) -> str:
    """State the stored classifier's accuracy, from its row of the table `accuracy` and the table `markers`."""
    scope = (
        "of all clustered tumors in nested cross-validation" if params.outer_folds else "of core tumors (optimistic)"
    )
    return (
        f"An elastic net on {markers.gene.nunique():,} marker genes recovers the subtype of "
        f"{accuracy_row.accuracy:.1%} {scope}, against {accuracy_row.majority:.1%} for always naming the largest."
    )
