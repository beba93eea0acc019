"""The report sections on enrichment, for a run of `enrich` and for any run that selects genes or CpGs."""

from collections.abc import Iterator, Mapping

import pandas as pd

from methylhouse.analyses.enrich import figures
from methylhouse.analyses.enrich.annotation import ISLAND_COLLECTION, Annotation
from methylhouse.analyses.enrich.fit import GENE_LISTING_P_THRESHOLD, fit_enrichment
from methylhouse.analyses.enrich.params import EnrichParams
from methylhouse.analyses.framework.result import Hits
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.warehouse.messages import Option, format_command_option, render_message
from methylhouse.warehouse.runs import StoredRun

_MAX_TERM_CHARTS = 6
_MAX_LINKAGE_CHARTS = 2
_MAX_TERM_ROWS = 100
_MAX_GENE_LIST_LENGTH = 60
_DISTAL_THRESHOLD_BP = 10_000


def build_enrichment_sections(run: StoredRun, hit_lists: list[Hits]) -> list[Section]:
    """Test the `hit_lists` of `run` with the default parameters against the current references. Nothing is stored."""
    params = EnrichParams()
    tables = fit_enrichment(hit_lists, Annotation.from_untracked_query(run.connection.fetch_frame), params).tables
    options = render_message(t"{Option('cohort', run.cohort)} {Option('run', run.run_id)}", format_command_option)
    return list(build_table_sections(tables, params.fdr, f" To store these tables: `methylhouse run enrich {options}`"))


def build_table_sections(tables: Mapping[str, pd.DataFrame], fdr: float, note: str = "") -> Iterator[Section]:
    """Yield a section on region sets and one on gene sets, each only if its table has rows.

    Args:
        tables: The result tables of `fit_enrichment`, by name.
        fdr: The false discovery rate at which they were tested.
        note: Text to append to the introduction of each section.
    """
    terms, regions, distances = (tables.get(name, pd.DataFrame()) for name in ("terms", "regions", "distances"))
    if len(regions):
        text = (
            f"Each list is compared with all CpGs tested. {regions.significant.sum():,} of {len(regions):,} tests are "
            f"significant at a false discovery rate of {fdr:g}; neighboring CpGs count as independent."
        )
        yield Section("Where the CpGs lie", text + note, list(_build_region_items(regions, distances)))
    if len(terms):
        correction = ", allowing for the number of probes per gene" if tables["lists"].corrected.any() else ""
        text = (
            f"Each list is compared with all genes tested{correction}. {terms.enriched.sum():,} of {len(terms):,} "
            f"tests are significant at a false discovery rate of {fdr:g}."
        )
        yield Section("Gene sets", text + note, list(_build_term_items(terms)))


def _build_term_items(terms: pd.DataFrame) -> Iterator[Chart | DataTable]:
    sorted_terms = terms.sort_values("p", kind="stable")
    for list_name, list_terms in list(sorted_terms.groupby("list", sort=False))[:_MAX_TERM_CHARTS]:
        caption = f"Best gene sets of the list {list_name}, with hits/size; gray is not significant"
        yield Chart(caption, figures.plot_top_terms(list_terms))
    linked_terms = sorted_terms[sorted_terms.genes.notna()].groupby(["list", "collection"], sort=False)
    for (list_name, collection), collection_terms in list(linked_terms)[:_MAX_LINKAGE_CHARTS]:
        caption = f"Best sets of {collection} for the list {list_name}, linked to their genes"
        yield Chart(caption, figures.plot_term_genes(collection_terms))
    columns = ["list", "set_id", "description", "size", "hits", "fold", "p", "q", "genes"]
    top_terms = sorted_terms[sorted_terms.genes.notna()][columns].head(_MAX_TERM_ROWS)
    if len(top_terms):
        caption = f"The best gene sets with p below {GENE_LISTING_P_THRESHOLD:g}"
        yield DataTable(caption, top_terms.assign(genes=top_terms.genes.map(_truncate_gene_list)))


def _truncate_gene_list(genes: str) -> str:
    if len(genes) < _MAX_GENE_LIST_LENGTH:
        return genes
    return genes[:_MAX_GENE_LIST_LENGTH].rpartition(",")[0] + " …"


def _build_region_items(regions: pd.DataFrame, distances: pd.DataFrame) -> Iterator[Chart | DataTable]:
    islands = regions[regions.collection == ISLAND_COLLECTION]
    if len(islands):
        yield Chart("Relation to CpG islands", figures.plot_island_proportions(islands))
    caption = "Enrichment (red) and depletion (blue) in region sets; larger is surer, and a black ring is significant"
    yield Chart(caption, figures.plot_region_enrichment(regions))
    yield DataTable("Region sets", regions[["list", "collection", "region_set", "size", "hits", "fold", "p", "q"]])
    if len(distances):
        yield Chart("Distance from each CpG to the nearest region", figures.plot_distance_distributions(distances))
        yield DataTable("Distances of the CpGs, and of their genes' TSSs", _summarize_distances(distances))


def _summarize_distances(distances: pd.DataFrame) -> pd.DataFrame:
    keys = ["list", "collection", "region_set"]
    cpg_groups = distances.assign(inside=distances.distance == 0).groupby(keys)
    summary = cpg_groups.agg(cpgs=("probe_id", "size"), inside=("inside", "sum"), median_bp=("distance", "median"))
    gene_distances = distances.dropna(subset="gene").groupby([*keys, "gene"]).tss_distance.min()
    is_distal = ~(gene_distances <= _DISTAL_THRESHOLD_BP)  # True for NaN: a chromosome without intervals
    summary["share_of_genes_over_10kb"] = is_distal.groupby(keys).mean()
    return summary.reset_index()
