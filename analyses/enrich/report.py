"""The report of `enrich`."""

from collections.abc import Iterator

from methylhouse.analyses.enrich.sections import build_table_sections
from methylhouse.analyses.enrich.tables import TABLES
from methylhouse.analyses.framework.sections import DataTable, Section
from methylhouse.warehouse.runs import StoredRun


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield the sections on the lists of `run`, their region sets and their gene sets."""
    tables = {table.name: run.read_table(table.name) for table in TABLES}
    yield Section("Lists", items=[DataTable("What was tested", tables["lists"])])
    yield from build_table_sections(tables, run.params["fdr"])


def describe_methods(run: StoredRun) -> str:
    """Return the methods paragraph of `run`."""
    params = run.params
    if params["run"]:
        background = f"all that run {params['run']} tested"
    else:
        background = params["background"] or "all that the cohort measures"
    gene_set_test = "Fisher's exact test"
    if run.read_table("lists").corrected.any():
        gene_set_test = (
            "Fisher's noncentral hypergeometric distribution, at odds from each gene's probability of selection given "
            "its number of probes (a complementary log-log fit to the list)"
        )
    return (
        f"The background was {background}. Each CpG was assigned to the gene with the nearest TSS. Gene sets with "
        f"{params['min_size']} to {params['max_size']} background genes were tested for over-representation with "
        f"{gene_set_test}. Lists of CpGs were tested against island relation and region sets with Fisher's exact test, "
        "doubling the smaller tail. Within each list, p values were corrected by Benjamini-Hochberg at "
        f"{params['fdr']:g}."
    )
