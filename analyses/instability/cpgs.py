"""Selection of candidate CpGs for the gene models: by paired SAM or, with too few normals, by standard deviation."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import FloatArray, StringArray
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Step
from methylhouse.analyses.instability.inputs import InstabilityInputs, find_well_measured_rows
from methylhouse.analyses.instability.params import InstabilityParams
from methylhouse.analyses.instability.sam import run_paired_sam
from methylhouse.analyses.preprocessing.values import fill_with_medians
from methylhouse.analyses.stats.multiple_testing import compute_q_values
from methylhouse.warehouse.resources import get_resources

# Candidate rows are cached during the scan if the matrix has at most this many values and fits the memory budget.
# Otherwise later steps read them again.
_MAX_CACHED_BETAS = 300_000_000
_BYTES_PER_BETA = 4


class CandidateCpgs(NamedTuple):
    """The CpGs that may enter a gene model.

    Attributes:
        cpgs: `probe_id`, `delta`, and `strength` (|d| or the standard deviation), which ranks a gene's CpGs.
        betas: A matrix that includes their rows.
        sam: The table `sam`, empty if SAM was skipped.
        steps: The counts to record.
    """

    cpgs: pd.DataFrame
    betas: Matrix
    sam: pd.DataFrame
    steps: list[Step]


def select_candidate_cpgs(
    inputs: InstabilityInputs, params: InstabilityParams, random_streams: RandomStreams
) -> CandidateCpgs:
    """Select CpGs from the training samples, in one scan of the betas.

    Args:
        inputs: The betas and the tumor-normal pairs.
        params: With at least `min_pairs` pairs, `fdr` and `min_delta` apply. Otherwise `min_sd` does.
        random_streams: Supplies SAM's sign flips.
    """
    pair_count = len(inputs.paired_tumor_indexes)
    uses_sam = pair_count >= params.min_pairs
    probe_ids, summaries, betas = _scan_betas(inputs, params, uses_sam=uses_sam)
    steps = [Step("Probes with too many gaps left out", len(inputs.betas) - len(probe_ids))]

    if not uses_sam or not len(probe_ids):
        cpgs = pd.DataFrame({"probe_id": probe_ids, "delta": np.nan, "strength": summaries.ravel()})
        cpgs = cpgs[cpgs.strength > params.min_sd]
        note = None if uses_sam else f"SAM was skipped: the training set has {pair_count} tumor-normal pairs"
        steps.append(Step("CpGs that vary between tumors", len(cpgs), note))
        return CandidateCpgs(cpgs, betas, pd.DataFrame(), steps)

    result = run_paired_sam(summaries, random_streams.draw_signs("sam_signs", pair_count, params.sam_permutations))
    sam = pd.DataFrame(
        {"probe_id": probe_ids, "delta": result.delta, "d": result.d, "p": result.p, "q": compute_q_values(result.p)}
    )
    sam["selected"] = (sam.q < params.fdr) & (sam.delta.abs() > params.min_delta)
    selected = sam[sam.selected]
    steps.append(Step("Differential CpGs", len(selected), f"SAM on {pair_count:,} pairs, s0 = {result.s0:.6g}"))
    return CandidateCpgs(selected[["probe_id", "delta"]].assign(strength=selected.d.abs()), betas, sam, steps)


def _scan_betas(
    inputs: InstabilityInputs, params: InstabilityParams, *, uses_sam: bool
) -> tuple[StringArray, FloatArray, Matrix]:
    """Summarize each probe with at most `max_missing` missing training values.

    Returns:
        The probe IDs; their tumor-minus-normal differences of shape (probes, pairs) if `uses_sam`, or else their
        standard deviations in the training tumors; and a matrix that includes every probe that can be selected.
    """
    paired_tumor_indexes = inputs.paired_tumor_indexes
    tumor_count, sample_count = inputs.training_tumor_count, inputs.training_sample_count
    beta_count = len(inputs.betas) * len(inputs.samples)
    should_cache = beta_count <= _MAX_CACHED_BETAS and get_resources().fits_memory_budget(_BYTES_PER_BETA * beta_count)

    def summarize_block(block: Block) -> tuple[StringArray, FloatArray, StringArray, FloatArray]:
        rows = np.flatnonzero(find_well_measured_rows(block.values[:, :sample_count], params.max_missing))
        values = fill_with_medians(block.values[rows, :sample_count])
        if uses_sam:
            summary = np.subtract(values.take(paired_tumor_indexes, axis=1), values[:, tumor_count:], dtype=float)
            is_candidate = np.abs(summary.mean(axis=1)) > params.min_delta
        else:
            summary = values[:, :tumor_count].std(axis=1, ddof=1, dtype=float)
            is_candidate = summary > params.min_sd
        cached_rows = rows[is_candidate & should_cache]
        return block.features[rows], summary, block.features[cached_rows], block.values[cached_rows]

    block_results = inputs.betas.map_blocks(summarize_block)
    probe_ids, summaries, cached_probe_ids, cached_betas = map(np.concatenate, zip(*block_results, strict=True))
    if should_cache:
        return probe_ids, summaries, Matrix.from_block(Block(cached_probe_ids, cached_betas), inputs.betas.samples)
    return probe_ids, summaries, inputs.betas
