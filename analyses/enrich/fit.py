"""Over-representation tests of lists of genes or CpGs in gene sets and region sets."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from methylhouse.analyses.enrich.annotation import Annotation
from methylhouse.analyses.enrich.distances import compute_region_distances
from methylhouse.analyses.enrich.finding import summarize_enrichment
from methylhouse.analyses.enrich.params import EnrichParams
from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.framework.result import Hits, Result
from methylhouse.analyses.stats.enrichment import OverlapResult, estimate_hit_probabilities, run_overlap_tests
from methylhouse.analyses.stats.multiple_testing import compute_q_values
from methylhouse.analyses.stats.serial_correlation import compute_clustered_tails, estimate_design_effects

_FLAG_COLUMNS = frozendict(terms="enriched", regions="significant")
GENE_LISTING_P_THRESHOLD = 0.05  # The hit genes of a set are stored only below this p value.


def fit_enrichment(hit_lists: Sequence[Hits], annotation: Annotation, params: EnrichParams) -> Result:
    """Test each list for gene sets, and each list of CpGs also for region sets.

    Args:
        hit_lists: The selected features, each list with its background.
        annotation: The gene sets, region sets and probe positions.
        params: The set sizes, the false discovery rate, and whether to correct for probes per gene.

    Returns:
        A result with the table `lists`, and those of `terms`, `regions` and `distances` that have rows.
    """
    frames_by_table: dict[str, list[pd.DataFrame]] = {}
    list_rows = []
    for hits in hit_lists:
        background = pd.Index(hits.tested, dtype=object).unique()
        is_hit = background.isin(hits.selected)
        is_corrected = params.probe_correction and (hits.kind == "probe" or hits.from_probes)
        list_rows.append((hits.name, hits.kind, int(is_hit.sum()), len(background), is_corrected))
        if not is_hit.any():
            continue
        frames = []
        if len(annotation.gene_sets.labels):
            genes, is_gene_hit, probe_counts = _map_to_genes(hits, background, is_hit, annotation)
            hit_probabilities = estimate_hit_probabilities(is_gene_hit, probe_counts) if is_corrected else None
            frames.append(("terms", _test_gene_sets(genes, is_gene_hit, hit_probabilities, annotation, params)))
        if hits.kind == "probe":
            frames.append(("regions", _test_region_sets(background, is_hit, annotation, params)))
            frames += [("distances", frame) for frame in compute_region_distances(background[is_hit], annotation)]
        for table_name, frame in frames:
            if len(frame):
                frames_by_table.setdefault(table_name, []).append(frame.assign(list=hits.name))
    tables = {table_name: pd.concat(parts, ignore_index=True) for table_name, parts in frames_by_table.items()}
    if params.family_correction:
        _require_family_significance(tables, params.fdr)
    tables["lists"] = pd.DataFrame(list_rows, columns=["list", "kind", "selected", "tested", "corrected"])
    return summarize_enrichment(tables, params)


def _require_family_significance(tables: dict[str, pd.DataFrame], fdr: float) -> None:
    """Clear the flags of a list's gene sets or region sets unless their best q passes a Bonferroni bound.

    Each list and kind of set has its own false discovery rate, so without this the chance of any false claim would grow
    with their number.
    """
    flag_columns = {name: column for name, column in _FLAG_COLUMNS.items() if name in tables}
    family_count = sum(tables[name].list.nunique() for name in flag_columns)
    for name, column in flag_columns.items():
        tables[name][column] &= tables[name].groupby("list").q.transform("min") * family_count < fdr


def _map_to_genes(
    hits: Hits, background: pd.Index, is_hit: BoolArray, annotation: Annotation
) -> tuple[pd.Index, BoolArray, IntArray]:
    """Return the background genes, the mask of those that are hits, and the probe count of each."""
    if hits.kind == "probe":
        probe_genes = annotation.nearest_gene.reindex(background).array
        genes = pd.Series(is_hit).groupby(probe_genes, observed=True).agg(["any", "size"])
        return genes.index.astype(object), genes["any"].to_numpy(bool), genes["size"].to_numpy()
    probe_counts = annotation.nearest_gene.value_counts().rename(str) if hits.from_probes else pd.Series(dtype=int)
    return background, is_hit, probe_counts.reindex(background, fill_value=1).to_numpy()


def _test_gene_sets(
    genes: pd.Index,
    is_hit: BoolArray,
    hit_probabilities: FloatArray | None,
    annotation: Annotation,
    params: EnrichParams,
) -> pd.DataFrame:
    """Return the rows of `terms`: one-sided tests, corrected for `hit_probabilities` unless it is None."""
    sets = annotation.gene_sets.restrict_to_background(genes, params.min_size, params.max_size)
    overlaps = uncorrected_overlaps = run_overlap_tests(sets.set_indexes, sets.feature_indexes, is_hit)
    if hit_probabilities is not None:
        overlaps = run_overlap_tests(sets.set_indexes, sets.feature_indexes, is_hit, hit_probabilities)
    is_listed = is_hit[sets.feature_indexes] & (overlaps.p_enriched < GENE_LISTING_P_THRESHOLD)[sets.set_indexes]
    hit_genes = pd.Series(genes[sets.feature_indexes[is_listed]], sets.set_indexes[is_listed], dtype=object)
    labels = sets.labels.assign(
        p_uncorrected=uncorrected_overlaps.p_enriched, genes=hit_genes.sort_values().groupby(level=0).agg(", ".join)
    )
    tests = _build_test_table(labels, overlaps, overlaps.p_enriched)
    return tests.assign(enriched=tests.q < params.fdr)


def _test_region_sets(
    probes: pd.Index, is_hit: BoolArray, annotation: Annotation, params: EnrichParams
) -> pd.DataFrame:
    """Return the rows of `regions`: two-sided tests that double the smaller tail."""
    if params.neighbor_correction:
        order = np.argsort(annotation.probes_by_position.get_indexer(probes), kind="stable")
        probes, is_hit = probes[order], is_hit[order]
    sets = annotation.region_sets.restrict_to_background(probes, 1, len(probes))
    overlaps = run_overlap_tests(sets.set_indexes, sets.feature_indexes, is_hit)
    if params.neighbor_correction:
        design_effects = estimate_design_effects(sets.set_indexes, sets.feature_indexes, is_hit)
        overlaps = compute_clustered_tails(overlaps, design_effects, int(is_hit.sum()))
    p_values = np.minimum(1, 2 * np.minimum(overlaps.p_enriched, overlaps.p_depleted))
    tests = _build_test_table(sets.labels, overlaps, p_values)
    return tests.assign(significant=tests.q < params.fdr)


def _build_test_table(labels: pd.DataFrame, overlaps: OverlapResult, p_values: FloatArray) -> pd.DataFrame:
    tests = labels.assign(
        size=overlaps.size, hits=overlaps.hits, expected=overlaps.expected, p=p_values, q=compute_q_values(p_values)
    )
    return tests.assign(fold=tests.hits / tests.expected).sort_values(["p", "fold"], ascending=[True, False])
