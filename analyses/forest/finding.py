"""The stored finding of a forest run."""

from collections.abc import Mapping

import pandas as pd

from methylhouse.analyses.forest.groups import Groups
from methylhouse.analyses.forest.inputs import ForestInputs
from methylhouse.analyses.forest.params import ForestParams
from methylhouse.analyses.framework.result import Claim
from methylhouse.analyses.stats.verdicts import Estimate

type Estimates = Mapping[tuple[str, str, str], Estimate]


def describe_empty_selection(groups: Groups, differential: pd.DataFrame, params: ForestParams) -> str:
    """Describe a run that selected no CpG.

    Args:
        groups: The compared groups.
        differential: The `differential` table.
        params: Supplies the selection thresholds.
    """
    if differential.empty:
        return "No forest was grown: no probe is left to test after the filters."
    if differential.follows_t_stage.any():
        return (
            f"{differential.follows_t_stage.sum():,} CpGs differ between {groups.control} and {groups.case}, but none "
            "by more than T stage explains, so no forest was grown."
        )
    scope = " in any training set" if params.keep == "best" and params.select_on == "train" else ""
    return (
        f"None of {len(differential):,} probes differs between {groups.control} and {groups.case}{scope} "
        f"with q below {params.fdr:g} and mean betas more than {params.min_delta:g} apart, so no forest was grown."
    )


def describe_forest(inputs: ForestInputs, estimates: Estimates, cpg_count: int, params: ForestParams) -> str:
    """Describe a fitted forest.

    Args:
        inputs: Supplies the group labels and the clinical columns.
        estimates: Keyed by (model, part, metric).
        cpg_count: The number of differential CpGs in the whole discovery set.
        params: Supplies the validation protocol.
    """
    contrast = f"{inputs.groups.case} from {inputs.groups.control}"
    if params.by:
        contrast += f" ({params.by})"
    auc = estimates.get(("molecular", "cv", "auc"))
    if auc is None:
        return f"{cpg_count:,} CpGs are differential, but no test set held both groups, so the forest was not judged."

    if bias_sources := _list_bias_sources(params):
        best_auc = estimates.get(("molecular", "test", "auc"))
        best_clause = f", and {best_auc.value:.3f} in the best" if best_auc else ""
        return (
            f"{cpg_count:,} CpGs are differential. The forest tells {contrast} with a mean test AUC of {auc.value:.3f} "
            f"over {params.splits} splits{best_clause}. This is optimistic and no evidence of signal: "
            f"{' and '.join(bias_sources)}."
        )
    design = "cross-validated" if inputs.cohorts is None else "leave-one-cohort-out"
    summary = f"The {design} AUC for telling {contrast} is {_format_estimate(auc)}"
    if within_batch_auc := estimates.get(("molecular", "cv", "auc_within_batch")):
        summary += f", and {within_batch_auc} within batch"
    if _is_better_than_chance(inputs, estimates):
        summary = f"{cpg_count:,} CpGs are differential. {summary}."
    else:
        summary += (
            f", which chance can give. The forest on the {cpg_count:,} CpGs that pass the thresholds should not be "
            "relied on."
        )
    return f"{summary} {_describe_clinical_comparison(inputs, estimates)}"


def build_claim(inputs: ForestInputs, estimates: Estimates, params: ForestParams) -> Claim | None:
    """Claim a signal if the AUC is above chance, within batch where batches go with the groups.

    Args:
        inputs: Supplies the group labels and the batches.
        estimates: Keyed by (model, part, metric).
        params: Supplies the validation protocol.

    Returns:
        The claim, or None if no test set held both groups.
    """
    if ("molecular", "cv", "auc") not in estimates:
        return None
    if params.protocol == "sound" and (bias_sources := _list_bias_sources(params)):
        return Claim(False, f"the AUC is no evidence, because {' and '.join(bias_sources)}.")
    has_signal = _is_better_than_chance(inputs, estimates)
    relation = "tells" if has_signal else "is not shown to tell"
    scope = " of the same batch" if inputs.batch else ""
    if inputs.cohorts is not None:
        scope = " of a held-out cohort"
    return Claim(
        has_signal, f"the forest {relation} {inputs.groups.case} from {inputs.groups.control} in test samples{scope}."
    )


def _is_better_than_chance(inputs: ForestInputs, estimates: Estimates) -> bool:
    if inputs.batch:
        auc = estimates.get(("molecular", "cv", "auc_within_batch"))
        return auc is not None and bool(auc.lower > 0.5)
    auc = estimates["molecular", "cv", "auc"]
    return bool(auc.lower > 0.5 or auc.value == 1)  # an AUC of 1 in every split has no interval


def _list_bias_sources(params: ForestParams) -> list[str]:
    sources = []
    if params.select_on == "all":
        sources.append("the test samples helped to choose the CpGs")
    if params.keep == "best":
        sources.append("the best split was kept")
    return sources


def _describe_clinical_comparison(inputs: ForestInputs, estimates: Estimates) -> str:
    clinical_auc = estimates.get(("clinical", "cv", "auc"))
    if clinical_auc is None:
        return "There is no clinical factor to compare it with."
    opening = f"The clinical model ({', '.join(inputs.clinical_columns)}) reaches {clinical_auc.value:.3f}, and"
    if inputs.batch:
        opening += " within batch"
    if not inputs.is_complete.all():
        opening += f" among the {inputs.is_complete.sum():,} samples with complete clinical data"
    gain = estimates.get(("combined", "cv", inputs.gain_metric))
    if gain is None:
        return f"{opening} no test set had both groups to compare the forest with it."
    verdict = "adds" if gain.lower > 0 else "is not shown to add to it: the gain is"
    return f"{opening} the forest {verdict} {_format_estimate(gain)}."


def _format_estimate(estimate: Estimate) -> str:
    return str(estimate) if estimate.lower < estimate.upper else f"{estimate.value:.3f} in every split"
