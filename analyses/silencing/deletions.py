"""Separation of silencing by methylation from loss of expression by deletion.

A deleted promoter gives the array only background and stromal DNA, so its beta can look methylated. Methylation can
also accompany a loss that alone lowers expression. Either makes a deleted gene pass the test for silencing.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from methylhouse.analyses.preprocessing.copy_number import DEEP_DELETION
from methylhouse.analyses.silencing.inputs import SilencingInputs
from methylhouse.analyses.silencing.params import SilencingParams
from methylhouse.analyses.silencing.regression import regress_rows
from methylhouse.analyses.stats.correlation import compute_pearson

METHYLATION_CAUSE, DELETION_CAUSE = "methylation", "deletion"
MECHANISMS = ("neither", METHYLATION_CAUSE, DELETION_CAUSE, "both")

_SIGNIFICANCE_LEVEL = 0.05
_MAX_LISTED_GENES = 3


class DeletionCheck(NamedTuple):
    """The outcome of `check_deletions`.

    Attributes:
        genes: The table `genes`, in which a gene that deletion explains is no longer silenced.
        tables: The result tables `deletions` and `mechanisms`. Empty without copy number.
        sentences: Additions to the finding.
    """

    genes: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    sentences: list[str]


def check_deletions(
    inputs: SilencingInputs,
    genes: pd.DataFrame,
    methylated: pd.DataFrame,
    covariates: pd.DataFrame,
    params: SilencingParams,
) -> DeletionCheck:
    """Test each silenced gene again, given its copy number.

    Args:
        inputs: The expression and the copy number.
        genes: The result table `genes`, indexed by gene.
        methylated: The calls, of shape (genes, discovery tumors): 1, 0 or NaN.
        covariates: The purity and batch terms, indexed by sample.
        params: The thresholds, and whether a gene that deletion explains loses its call.
    """
    candidates = genes.index[genes.silenced]
    if inputs.read_copy_number is None or candidates.empty:
        return DeletionCheck(genes, {}, [])
    measures = {"methylated": methylated.loc[candidates], "expression": inputs.read_expression(candidates)}
    long_measures = pd.DataFrame({name: frame.stack() for name, frame in measures.items()}).dropna()
    tumors = inputs.read_copy_number(candidates).merge(long_measures, left_on=["gene", "sample_id"], right_index=True)
    if tumors.empty:
        return DeletionCheck(genes, {}, ["No tumor has the copy number of these genes, so deletion was not ruled out."])
    tumors["mechanism"] = np.array(MECHANISMS)[(tumors.methylated + 2 * (tumors.call < 0)).astype(int)]
    deletions = pd.DataFrame(
        [{"gene": gene, **assess_gene(rows, covariates, params)} for gene, rows in tumors.groupby("gene")]
    )
    if params.copy_number == "adjust":
        is_deleted = genes.index.isin(deletions.gene[deletions.cause == DELETION_CAUSE])
        genes = genes.assign(silenced=genes.silenced & ~is_deleted)
    tables = {
        "deletions": deletions.sort_values("both_hits", ascending=False, kind="stable"),
        "mechanisms": tumors[["gene", "sample_id", "expression", "log2_ratio", "call", "mechanism"]],
    }
    return DeletionCheck(genes, tables, list(_describe_deletions(deletions, tumors, len(candidates), params)))


def assess_gene(tumors: pd.DataFrame, covariates: pd.DataFrame, params: SilencingParams) -> dict[str, object]:
    """Decide whether deletion explains one gene's lower expression in methylated tumors.

    It does if methylation goes with lost copies, and the difference in expression vanishes given the copy number.
    Without that association, copy number cannot confound, and a test on fewer tumors would only lose power.

    Args:
        tumors: One row per tumor, with sample_id, methylated, expression, log2_ratio, call, basis and mechanism.
        covariates: The purity and batch terms, indexed by sample.
        params: The thresholds of a silenced gene.

    Returns:
        The gene's row of the table `deletions`, without `gene`.
    """
    calls, is_methylated = tumors.call.to_numpy(float), tumors.methylated.to_numpy(float)
    dosage = tumors.log2_ratio.fillna(tumors.call / 2).to_numpy(float)
    is_retained = calls > DEEP_DELETION
    association = compute_pearson(np.array([-dosage, calls < 0, ~is_retained]), is_methylated)
    loss_p = np.where(association.r > 0, association.p / 2, 1).min()

    # The calls are terms too: a noisy ratio alone would leave part of a deletion's effect to methylation.
    terms = np.c_[covariates.loc[tumors.sample_id], dosage, calls < 0, calls > 0][is_retained]
    retained_calls, expression = is_methylated[is_retained], tumors.expression[is_retained]
    fold_change = p_value = np.nan
    if min(retained_calls.sum(), (1 - retained_calls).sum()) >= params.min_group:
        [fold_change], _ = regress_rows(retained_calls[None], expression.to_numpy()[None], terms)
        [p_value] = regress_rows(retained_calls[None], expression.rank().to_numpy()[None], terms)[1].p
    is_independent = p_value < _SIGNIFICANCE_LEVEL and fold_change < params.max_fc
    counts = tumors.mechanism.value_counts().reindex(MECHANISMS, fill_value=0)
    return {
        "n": len(tumors),
        "methylated_only": counts[METHYLATION_CAUSE],
        "deleted_only": counts[DELETION_CAUSE],
        "both_hits": counts["both"],
        "deep_deletions": int((~is_retained).sum()),
        "loss_p": loss_p,
        "fc": fold_change,
        "p": p_value,
        "cause": DELETION_CAUSE if loss_p < _SIGNIFICANCE_LEVEL and not is_independent else METHYLATION_CAUSE,
        "basis": tumors.basis.mode()[0],
    }


def _describe_deletions(
    deletions: pd.DataFrame, tumors: pd.DataFrame, candidate_count: int, params: SilencingParams
) -> Iterator[str]:
    deleted_genes = deletions.gene[deletions.cause == DELETION_CAUSE].tolist()
    sentence = f"Deletion could explain {len(deleted_genes):,} of the {len(deletions):,} candidates with a copy number"
    if deleted_genes:
        names = ", ".join(deleted_genes[:_MAX_LISTED_GENES]) + (", ..." if deleted_genes[_MAX_LISTED_GENES:] else "")
        sentence += f" ({names}), {'not' if params.copy_number == 'adjust' else 'still'} counted as silenced"
    unchecked_count = candidate_count - len(deletions)
    yield f"{sentence}; {unchecked_count:,} more have none." if unchecked_count else f"{sentence}."
    both_count = tumors.sample_id[(tumors.mechanism == "both") & ~tumors.gene.isin(deleted_genes)].nunique()
    if both_count:
        tumor_count = tumors.sample_id.nunique()
        yield f"In {both_count:,} of {tumor_count:,} tumors, a silenced gene is both methylated and lost."
    if (deletions.basis == "tss").all():
        yield "No gene spans are loaded, so copy number was read at the TSS."
