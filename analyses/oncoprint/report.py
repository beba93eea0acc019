"""The report of `oncoprint`."""

from collections.abc import Iterator

from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.oncoprint.figures import plot_gene_pairs, plot_oncoprint
from methylhouse.warehouse.runs import StoredRun


def build_sections(run: StoredRun) -> Iterator[Section]:
    """Yield the oncoprint, the gene pairs, and the differences between groups."""
    genes = run.read_table("genes").sort_values("rank")
    if genes.empty:
        return
    oncoprint = plot_oncoprint(genes, *map(run.read_table, ("samples", "calls", "annotations", "copy_number_calls")))
    yield Section("Mutated genes", items=[Chart("Oncoprint", oncoprint), DataTable("Frequencies", genes)])
    if len(copy_number := run.read_table("copy_number")):
        text = "Deep deletions and amplifications are drawn above. Frequencies and tests count only mutations."
        yield Section("Copy number", text, [DataTable("Deep deletions and amplifications", copy_number)])
    if len(pairs := run.read_table("pairs")):
        chart = Chart(
            "Gene pairs, given the burden; an asterisk is significant", plot_gene_pairs(pairs, list(genes.gene))
        )
        text = (
            "Fisher's test calls most genes co-occurring where some tumors have many mutations. Report p, not fisher_p."
        )
        yield Section("Co-occurrence and exclusivity", text, [chart, DataTable("Gene pairs", pairs)])
    if len(differences := run.read_table("differences")):
        yield Section(f"Differences by {run.params['by']}", items=[DataTable("Genes by group", differences)])


def describe_methods(run: StoredRun) -> str:
    """Return the methods paragraph of `run`."""
    return (
        "A gene counted as mutated if it had a non-synonymous call that passed the filters, in one sequenced tumor per "
        f"patient. Genes mutated in at least {run.params['min_mutated']} patients were tested by exact conditional "
        "tests within strata of the number of mutated genes, taking the larger p of the stratifications with and "
        "without the tested genes. p values were corrected by Benjamini and Hochberg's method."
    )
