"""The silenced genes, for enrichment."""

from methylhouse.analyses.framework.result import Hits
from methylhouse.warehouse.runs import StoredRun


def list_hits(run: StoredRun) -> list[Hits]:
    """List the silenced genes of `run`. The background is the tested genes: those whose promoter splits the tumors."""
    genes = run.read_table("genes")
    silenced_genes = list(genes.query("silenced").gene)
    if not silenced_genes:
        return []
    return [Hits("silenced genes", "gene", silenced_genes, list(genes.gene), from_probes=True)]
