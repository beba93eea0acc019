"""The promoter methylation that an analysis uses: that of the view `promoter_methylation`, after its probe filters."""

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.framework.dependencies import Dependency
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.preprocessing.filters import list_annotation_filters
from methylhouse.analyses.preprocessing.params import MatrixParams
from methylhouse.analyses.preprocessing.promoter_means import compute_promoter_means
from methylhouse.warehouse.assays import METHYLATION
from methylhouse.warehouse.errors import UsageError

_DEFAULT_WINDOW_BP = 1500  # on each side of a TSS, as in the view `promoter_methylation`
_MIN_ANNOTATED_FRACTION = 0.3  # a 450K manifest covers over 40% of an EPIC v2 array
_ANNOTATION_SAMPLE_SIZE = 2000


def compute_promoter_levels(
    inputs: Inputs,
    probes: Matrix,
    samples: pd.DataFrame,
    params: MatrixParams,
    *,
    window: int = _DEFAULT_WINDOW_BP,
    min_present: float = 0,
    islands_only: bool = True,
) -> Block:
    """Compute the promoter methylation of every gene that has a measured promoter probe.

    The correction for missing probes uses all samples and platforms of the cohort, so that a sample's value does not
    depend on the run's selection. After ComBat it uses the corrected `probes`. The paper protocol does not correct.

    Args:
        inputs: The cohort, for the probe and TSS references.
        probes: The result of `prepare.prepare_betas`, of shape (probes, samples).
        samples: The rows that it was prepared for.
        params: The parameters that it was prepared with.
        window: The promoter's extent on each side of a TSS, in bp.
        min_present: The fraction of samples in which a probe must be measured to count.
        islands_only: Whether only probes in CpG islands count.

    Returns:
        Mean betas of shape (genes, samples), as float64.

    Raises:
        UsageError: The references are missing, lack CpG islands, or belong to another array.
    """
    links = _read_promoter_links(inputs, probes, window, islands_only)
    source, tissues = probes, None
    if params.protocol != "paper":
        if not params.batch:
            source = _open_cohort_probes(inputs, links, samples, params)
        tissues = (
            inputs.read_sample_columns(METHYLATION.name, source.samples.tolist(), []).set_index("sample_id").tissue
        )
    genes, means = compute_promoter_means(source, links, tissues, probes.samples.tolist(), min_present)
    is_measured = ~np.isnan(means).all(axis=1)
    inputs.record_step("Genes with a measured promoter", int(is_measured.sum()))
    return Block(genes[is_measured], means if is_measured.all() else means[is_measured])


def _open_cohort_probes(inputs: Inputs, links: pd.DataFrame, samples: pd.DataFrame, params: MatrixParams) -> Matrix:
    """Open the probes of `links` that pass the filters of `samples`, for every sample of the cohort."""
    matrix = inputs.open_matrix(METHYLATION.name, inputs.list_profiled_samples(METHYLATION.name), shared=False)
    matrix = matrix.select_subset(features=links.probe_id)
    is_removed = matrix.match_features(inputs.unreliable_ids)
    for probe_filter in list_annotation_filters(inputs, matrix, samples, params):
        is_removed = is_removed | probe_filter.is_removed
    return matrix.filter_features(~is_removed)


def _read_promoter_links(inputs: Inputs, probes: Matrix, window: int, islands_only: bool) -> pd.DataFrame:
    inputs.require_reference("probes", "tss")
    source = f"promoter_probes_within({window}, {window}, islands_only := {islands_only})"
    if islands_only and window == _DEFAULT_WINDOW_BP:
        source = "promoter_probes"
    links = inputs.run_query(f"SELECT gene, probe_id FROM {source}", reads=[Dependency.PROBE_GENES])
    island_query = "FROM probes WHERE island_relation IS NOT NULL LIMIT 1"
    if islands_only and inputs.run_query(island_query, reads=[Dependency.PROBES]).empty:
        raise UsageError(
            "The probe reference does not say which probes lie in CpG islands. Run `reference load islands`."
        )
    sampled_probes = probes.features[:: max(1, len(probes) // _ANNOTATION_SAMPLE_SIZE)].tolist()
    annotated_probes = inputs.run_query(
        "SELECT probe_id FROM probes WHERE probe_id IN (SELECT unnest($probe_ids::VARCHAR[]))",
        reads=[Dependency.PROBES],
        probe_ids=sampled_probes,
    )
    if len(annotated_probes) < _MIN_ANNOTATED_FRACTION * len(sampled_probes):
        raise UsageError(
            f"The probe reference knows only {len(annotated_probes) / len(sampled_probes):.0%} of cohort "
            f"{inputs.cohort}'s probes. Load the manifest of its array with `reference load probes`."
        )
    return links
