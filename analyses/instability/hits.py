"""The genes that correlate with MFA, for enrichment analysis."""

from methylhouse.analyses.framework.result import Hits
from methylhouse.warehouse.runs import StoredRun


def list_hits(run: StoredRun) -> list[Hits]:
    """List the genes that correlate with MFA, with all tested genes as the background."""
    tested = run.read_table("genes").dropna(subset="p")
    related_genes = list(tested.gene[tested.related])
    return [Hits("genes that follow MFA", "gene", related_genes, list(tested.gene), from_probes=True)]
