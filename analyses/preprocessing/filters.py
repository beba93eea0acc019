"""The probe filters, and the quality control of probes and samples."""

from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from methylhouse.analyses.framework.arrays import BoolArray
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.framework.dependencies import Dependency
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.preprocessing.greedycut import run_greedycut
from methylhouse.warehouse.assays import METHYLATION
from methylhouse.warehouse.errors import UnknownNameError

_NON_CPG_PREFIXES = ("ch.", "ctl", "nv-", "rs")


class FilterOptions(Protocol):
    """The members of `FilterParams` that the filters read. That class calls this module, so it is not imported."""

    @property
    def masks(self) -> tuple[str, ...]: ...
    @property
    def non_cpg(self) -> str: ...
    @property
    def sex_chromosomes(self) -> str: ...
    @property
    def filter_fields(self) -> tuple[str, ...]: ...


class ProbeFilter(NamedTuple):
    """One filter applied to a matrix.

    Attributes:
        step: The name under which its count is recorded.
        is_removed: Shape (probes,).
        note: The step's note.
    """

    step: str
    is_removed: BoolArray
    note: str | None = None


def list_annotation_filters(
    inputs: Inputs, matrix: Matrix, samples: pd.DataFrame, options: FilterOptions
) -> list[ProbeFilter]:
    """List the enabled filters that need no beta values, in the order in which they apply.

    Args:
        inputs: The cohort.
        matrix: The stored betas.
        samples: One row per column of `matrix`, with `options.filter_fields`.
        options: The filter parameters.

    Raises:
        UnknownNameError: A mask is not loaded.
    """
    filters = []
    if options.non_cpg == "drop":
        is_non_cpg = np.zeros(len(matrix), dtype=bool)
        for prefix in _NON_CPG_PREFIXES:  # features are sorted
            is_non_cpg[slice(*np.searchsorted(matrix.features, [prefix, prefix + "~"]))] = True
        filters.append(ProbeFilter("Non-CpG probes left out", is_non_cpg))
    if options.sex_chromosomes == "drop" or (options.sex_chromosomes == "auto" and samples.sex.nunique() != 1):
        note = None if inputs.has_reference("probes") else "no probe reference is loaded, so their places are unknown"
        sex_probes = matrix.read_coordinates(["chrX", "chrY"]).index
        filters.append(ProbeFilter("Probes on X and Y left out", matrix.match_features(sex_probes), note))
    for mask, probes in _read_masks(inputs, options.masks).items():
        filters.append(ProbeFilter(f"Probes in mask {mask} left out", matrix.match_features(probes)))
    return filters


def mark_unreliable(inputs: Inputs, options: FilterOptions) -> None:
    """Add the probes and samples that Greedycut removes to `inputs.unreliable_ids`.

    It runs on all tissues, over the probes that pass the other filters and that some sample has a value for.
    """
    samples = inputs.read_samples(METHYLATION.name, tissue=None, fields=options.filter_fields)
    matrix = inputs.open_matrix(METHYLATION.name, samples.sample_id)
    is_kept = np.ones(len(matrix), dtype=bool)
    for probe_filter in list_annotation_filters(inputs, matrix, samples, options):
        is_kept &= ~probe_filter.is_removed
    matrix = matrix.filter_features(is_kept)

    is_measured, failures = map(np.concatenate, zip(*matrix.map_blocks(_pack_failures), strict=True))
    is_probe_kept, is_sample_kept = run_greedycut(failures, len(samples))
    failed_samples = matrix.samples[~is_sample_kept]
    failed_probes = matrix.features[is_measured][~is_probe_kept]
    inputs.unreliable_ids.update(failed_samples, failed_probes, matrix.features[~is_measured])
    inputs.record_step("Samples that Greedycut left out", len(failed_samples), ", ".join(failed_samples) or None)


def _pack_failures(block: Block) -> tuple[BoolArray, NDArray[np.uint8]]:
    """Return which probes have any value, and the bit-packed missingness of those."""
    is_failed = np.isnan(block.values)
    # A probe that the provider masked in all samples carries no information, and would outweigh the real failures.
    is_measured = ~np.asarray(is_failed.all(axis=1))
    return is_measured, np.packbits(is_failed[is_measured], axis=1)


def _read_masks(inputs: Inputs, names: tuple[str, ...]) -> dict[str, pd.Series]:
    """Read the probe IDs of the masks in `names`, which may include `all`: all but the designs of other arrays."""
    if not names:
        return {}
    members = inputs.run_query("FROM masks", reads=[Dependency.MASKS])
    probes_by_mask = {mask: rows.probe_id for mask, rows in members.groupby("mask")}
    if unknown_names := set(names) - {"all", *probes_by_mask}:
        raise UnknownNameError("mask", min(unknown_names), probes_by_mask)
    selected_names = set(names)
    if "all" in names:
        designs = inputs.run_query("SELECT DISTINCT mask, platform FROM _store.design_masks", reads=[Dependency.MASKS])
        is_other_array = ~designs.platform.isin(inputs.read_platforms(METHYLATION.name))
        selected_names |= probes_by_mask.keys() - set(designs["mask"][is_other_array])
    return {mask: probes for mask, probes in probes_by_mask.items() if mask in selected_names}
