"""The screened CpGs and the network modules of a signature run, for enrichment."""

from methylhouse.analyses.framework.result import Hits
from methylhouse.warehouse.runs import StoredRun


def list_hits(run: StoredRun) -> list[Hits]:
    """List the screened CpGs of `run`, then the genes of each selected network module.

    The CpGs are those that differ by stage, as in the paper, or without that filter those that passed the Cox screen.
    """
    screen = run.read_table("screen")
    if screen.stage_p.notna().any():
        name, selected_cpgs = "CpGs that differ by stage", list(screen.feature)
    else:
        name, selected_cpgs = "CpGs that passed the Cox screen", list(screen.feature[screen.passed])
    hit_lists = [Hits(name, "probe", selected_cpgs, list(run.read_table("tested").feature))] if selected_cpgs else []
    nodes, modules = run.read_table("hubs"), run.read_table("modules")
    # Genes with interactions are better annotated than others, so the background of a module is its network.
    return hit_lists + [
        Hits(f"module {module}", "gene", list(nodes.gene[nodes.module.isin([module])]), list(nodes.gene))
        for module in modules.module[modules.selected]
    ]
