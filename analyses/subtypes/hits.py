"""Each subtype's marker genes, for enrichment analysis."""

from methylhouse.analyses.framework.result import Hits
from methylhouse.warehouse.runs import StoredRun


def list_hits(run: StoredRun) -> list[Hits]:
    """List the markers of each subtype. The default background is the variable genes, as only those can be markers."""
    background_table = "genes" if run.params["background"] == "variable" else "weights"
    background_genes = list(run.read_table(background_table).gene.unique())
    markers_by_subtype = run.read_table("markers").groupby("subtype").gene
    return [Hits(f"subtype {subtype}", "gene", list(genes), background_genes) for subtype, genes in markers_by_subtype]
