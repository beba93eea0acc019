"""Promoter methylation calls per gene and tumor: the methylation index and the two classifiers."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray
from methylhouse.analyses.framework.tasks import map_tasks
from methylhouse.analyses.preprocessing.values import compute_row_medians
from methylhouse.analyses.silencing.inputs import SilencingInputs
from methylhouse.analyses.silencing.mixtures import fit_mixtures, is_mixture_preferred
from methylhouse.analyses.silencing.params import SilencingParams

# The stored values of the column `classifier`.
MIXTURE_CLASSIFIER = 1
THRESHOLD_CLASSIFIER = 2

_GENES_PER_TASK = 1000


@dataclass(frozen=True)
class MethylationCalls:
    """The classification of tumors by promoter methylation.

    A gene is split if one classifier finds at least `min_group` methylated and `min_group` unmethylated tumors.

    Attributes:
        mixtures: The result table `mixtures`, indexed by gene.
        methylation_index: The index, of shape (split genes, tumors).
        methylated: 1 for methylated, 0 for unmethylated and NaN for missing, of shape (split genes, tumors).
    """

    mixtures: pd.DataFrame
    methylation_index: pd.DataFrame
    methylated: pd.DataFrame


def call_methylation(inputs: SilencingInputs, tumors: pd.DataFrame, params: SilencingParams) -> MethylationCalls:
    """Classify the tumors for each gene by a Gaussian mixture, or else by fixed thresholds.

    Args:
        inputs: The promoter betas and the normals.
        tumors: The rows of `inputs.tumors` to classify.
        params: The thresholds of the classifiers.
    """
    chunk_starts = range(0, max(len(inputs.promoter_betas), 1), _GENES_PER_TASK)
    chunks = (inputs.promoter_betas.iloc[start : start + _GENES_PER_TASK] for start in chunk_starts)
    chunk_calls = map_tasks(partial(_classify_genes, tumors, inputs.normals.sample_id, params), chunks)
    return MethylationCalls(
        mixtures=pd.concat([calls.mixtures for calls in chunk_calls]),
        methylation_index=pd.concat([calls.methylation_index for calls in chunk_calls]),
        methylated=pd.concat([calls.methylated for calls in chunk_calls]),
    )


def list_baselines(tumors: pd.DataFrame, normals: pd.DataFrame) -> list[str]:
    """Return the label of the baseline with which each tumor is compared.

    Args:
        tumors: One row per tumor, with the column `normal_id`.
        normals: One row per normal sample.
    """
    fallback = "pooled normals" if len(normals) else "lower quartile of tumors"
    return ["own normal" if has_normal else fallback for has_normal in tumors.normal_id.notna()]


def impute_purity(tumors: pd.DataFrame) -> FloatArray:
    """Return `tumors.purity`, replacing missing and zero values by the median of the others, or by 1 without any."""
    purity = tumors.purity.where(tumors.purity > 0).astype(float)
    return np.asarray(purity.fillna(purity.median() if purity.count() else 1))


def compute_methylation_index(
    tumor_betas: FloatArray, normal_betas: FloatArray, purity: FloatArray, params: SilencingParams
) -> FloatArray:
    """Compute the log2 ratio of cancer-cell to normal methylation, assuming that the rest of a sample is normal.

    Args:
        tumor_betas: Promoter betas, of shape (genes, tumors).
        normal_betas: The baseline betas of each tumor, of the same shape.
        purity: The fraction of cancer cells in each tumor, in (0, 1].
        params: `offset` is added to both betas; `floor` bounds the corrected ratio from below.
    """
    ratio = (tumor_betas + params.offset) / (normal_betas + params.offset)
    # Purity correction can make the ratio of a loss negative. A fixed floor gives all such tumors the same index, which
    # the mixture mistakes for a component, so the default lower bound is the uncorrected ratio.
    return np.asarray(np.log2(np.maximum((ratio - 1 + purity) / purity, params.floor or ratio)))


def _classify_genes(
    tumors: pd.DataFrame, normal_ids: pd.Series, params: SilencingParams, promoter_betas: pd.DataFrame
) -> MethylationCalls:
    tumor_betas, purity = promoter_betas[tumors.sample_id].to_numpy(), impute_purity(tumors)
    normal_betas = promoter_betas.reindex(columns=tumors.normal_id).to_numpy(float)
    if params.discovery == "all":
        pooled_betas = _compute_pooled_baseline(tumor_betas, promoter_betas[normal_ids].to_numpy())
        normal_betas = np.where(np.isnan(normal_betas), pooled_betas[:, None], normal_betas)
    min_gain = -np.inf if params.min_gain is None else params.min_gain
    is_elevated = (tumor_betas > params.min_beta) & (tumor_betas - normal_betas > min_gain)
    threshold_calls = (tumor_betas > purity / 2) & (normal_betas < params.normal_max)
    if params.guard == "tumor":
        threshold_calls &= is_elevated

    # Fit mixtures only for genes that could have `min_group` methylated tumors under either classifier.
    is_candidate = np.maximum(is_elevated.sum(axis=1), threshold_calls.sum(axis=1)) >= params.min_group
    genes = promoter_betas.index[is_candidate]
    is_elevated, threshold_calls = is_elevated[is_candidate], threshold_calls[is_candidate]
    methylation_index = compute_methylation_index(tumor_betas[is_candidate], normal_betas[is_candidate], purity, params)
    mixtures = fit_mixtures(methylation_index, params).set_index(genes)

    mixture_calls, uses_mixture = _classify_by_mixture(methylation_index, mixtures, is_elevated, params)
    is_split = uses_mixture | _has_both_groups(threshold_calls, mixtures.n, params.min_group)
    classifier = np.where(uses_mixture, MIXTURE_CLASSIFIER, THRESHOLD_CLASSIFIER)
    calls = np.where(uses_mixture[:, None], mixture_calls, threshold_calls)
    methylated = np.where(np.isnan(methylation_index), np.nan, calls)
    return MethylationCalls(
        mixtures=mixtures.assign(classifier=np.where(is_split, classifier, np.nan)),
        methylation_index=pd.DataFrame(methylation_index[is_split], genes[is_split], tumors.sample_id),
        methylated=pd.DataFrame(methylated[is_split], genes[is_split], tumors.sample_id),
    )


def _classify_by_mixture(
    methylation_index: FloatArray, mixtures: pd.DataFrame, is_elevated: BoolArray, params: SilencingParams
) -> tuple[BoolArray, BoolArray]:
    """Return the mixture's calls, of shape (genes, tumors), and whether they are accepted for each gene."""
    is_upper_component = methylation_index > mixtures.cutoff.to_numpy()[:, None]
    calls = is_upper_component & is_elevated
    # At least half of the upper component must have an elevated beta; under the paper's guard, all of it.
    min_elevated_fraction = 1 if params.guard == "gene" else 0.5
    passes_guard = calls.sum(axis=1) >= is_upper_component.sum(axis=1) * min_elevated_fraction
    has_both_groups = _has_both_groups(calls, mixtures.n, params.min_group)
    return calls, is_mixture_preferred(mixtures, params) & passes_guard & has_both_groups


def _has_both_groups(calls: BoolArray, tumor_counts: pd.Series, min_group: int) -> BoolArray:
    methylated_counts = calls.sum(axis=1)
    return np.asarray(np.minimum(methylated_counts, tumor_counts - methylated_counts) >= min_group)


def _compute_pooled_baseline(tumor_betas: FloatArray, normal_betas: FloatArray) -> FloatArray:
    """Return each gene's median in the normals, or else its lower quartile in the tumors, as the unmethylated level."""
    baseline = compute_row_medians(normal_betas) if normal_betas.shape[1] else np.full(len(tumor_betas), np.nan)
    missing_rows = np.flatnonzero(np.isnan(baseline))
    sorted_betas = np.sort(tumor_betas[missing_rows], axis=1)
    quartile_columns = (~np.isnan(sorted_betas)).sum(axis=1) // 4
    baseline[missing_rows] = sorted_betas[np.arange(len(missing_rows)), quartile_columns]
    return baseline
