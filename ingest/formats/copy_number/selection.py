"""The choice among a study's copy number files, which often give the same samples by several workflows."""

import re
from collections.abc import Sequence
from pathlib import Path

_GENE_LEVEL_PATTERN = r"gene.level"
# In order of preference: without germline variants, then ASCAT from the newest version, then any other GDC workflow.
_WORKFLOW_PATTERNS = (r"nocnv|minus_germline|masked_cnv", "ascat3", "ascat", r"grch38\.seg|wgs|absolute|gene.level")


def list_redundant_files(paths: Sequence[Path]) -> list[Path]:
    """List those of `paths` whose names show another workflow than the preferred one.

    Segments are preferred to the GDC's gene-level files, which are computed from them. A file whose name shows no
    workflow is never redundant.
    """
    ranks = {path: rank for path in paths if (rank := _rank_workflow(path.name.lower()))}
    best_rank = min(ranks.values(), default=None)
    return [path for path, rank in ranks.items() if rank != best_rank]


def _rank_workflow(name: str) -> tuple[bool, int] | None:
    for index, pattern in enumerate(_WORKFLOW_PATTERNS):
        if re.search(pattern, name):
            return bool(re.search(_GENE_LEVEL_PATTERN, name)), index
    return None
