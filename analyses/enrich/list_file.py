"""Reads a user's list of genes or CpGs, and its background."""

import re
from pathlib import Path

import numpy as np
from xopen import xopen

from methylhouse.analyses.enrich.annotation import Annotation
from methylhouse.analyses.enrich.params import EnrichParams
from methylhouse.analyses.framework.dependencies import Dependency
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.result import Hits
from methylhouse.warehouse.assays import EXPRESSION, METHYLATION
from methylhouse.warehouse.errors import InputError, UsageError
from methylhouse.warehouse.messages import Option

# Group 1 is the probe ID without its EPIC v2 suffix.
_PROBE_PATTERN = re.compile(r"(cg\d+|ch\.\w+\.\w+?|rs\d+)(?:_[TB][CO]\d+)?")
_HEADER_NAMES = frozenset({"gene", "genes", "gene_id", "symbol", "probe", "probes", "probe_id", "cpg", "feature", "id"})
_EXPECTED_FORMAT = "Expected a text file with one gene or probe per line."


def read_hit_list(inputs: Inputs, path: str, params: EnrichParams) -> Hits:
    """Read a list from a file. It is a list of CpGs if more than half of its names are probe IDs.

    Args:
        inputs: The cohort, whose measured features are the background unless `params.background` is set.
        path: A text file, optionally compressed, with the names in its first column.
        params: The background file, and whether the genes were selected through their CpGs.

    Raises:
        InputError: A file is unreadable or empty.
        UsageError: No name of the list is in the background.
    """
    for input_path in filter(None, (path, params.background)):
        inputs.record_file(Path(input_path).expanduser())
    names = _read_first_column(path)
    is_probe_list = 2 * sum(_PROBE_PATTERN.fullmatch(name) is not None for name in names) > len(names)
    selected = _normalize_names(inputs, names, is_probe_list)
    if params.background:
        background = _normalize_names(inputs, _read_first_column(params.background), is_probe_list)
    else:
        background = _list_measured_features(inputs, is_probe_list, params.from_probes)
    if unmatched := sorted(selected - background):
        if len(unmatched) == len(selected):
            background_name = params.background or f"cohort {inputs.cohort}"
            raise UsageError(
                t"No name in {path} (such as {unmatched[0]}) is in {background_name}. Check that the first column "
                t"holds genes or probes, and that {Option('background')} has the same feature type."
            )
        examples = ", ".join(unmatched[:5])
        inputs.record_step("Names outside the background left out", len(unmatched), f"such as {examples}")
    list_name = Path(path).name.split(".")[0]
    return Hits(
        list_name, "probe" if is_probe_list else "gene", sorted(selected), sorted(background), params.from_probes
    )


def _read_first_column(path: str) -> list[str]:
    """Return the first field of each line, without blank lines, comments and headers."""
    try:
        with xopen(Path(path).expanduser(), encoding="utf-8-sig", threads=0) as lines:
            fields = [re.split(r"[\s,;]", line.strip(), maxsplit=1)[0].strip('"') for line in lines]
    except (OSError, UnicodeError, EOFError) as error:
        reason = getattr(error, "strerror", None) or "it is not UTF-8 text"
        raise InputError(f"Cannot read the list: {reason}. {_EXPECTED_FORMAT}", path=Path(path)) from None
    names = [field for field in fields if field and not field.startswith("#") and field.lower() not in _HEADER_NAMES]
    if not names:
        raise InputError(f"The list is empty. {_EXPECTED_FORMAT}", path=Path(path))
    return names


def _normalize_names(inputs: Inputs, names: list[str], is_probe_list: bool) -> set[str]:
    """Strip the EPIC v2 suffix from probe IDs, or map gene IDs to current symbols."""
    if is_probe_list:
        return {match[1] if (match := _PROBE_PATTERN.fullmatch(name)) else name for name in names}
    sql = """WITH requested AS (SELECT unnest($names) AS gene_id, NULL::VARCHAR AS alias)
             SELECT gene FROM _store.match_genes('requested')"""
    return set(inputs.run_query(sql, reads=[Dependency.GENE_SYMBOLS], names=names).gene)


def _list_measured_features(inputs: Inputs, is_probe_list: bool, from_probes: bool) -> set[str]:
    """Return the probes or genes that have a value in the cohort.

    With `from_probes`, or in a cohort without expression, a gene is measured if one of its probes is.
    """
    has_expression = not inputs.read_samples(EXPRESSION.name, tissue=None, required=False).empty
    uses_expression = has_expression and not is_probe_list and not from_probes
    assay = EXPRESSION if uses_expression else METHYLATION
    matrix = inputs.open_matrix(assay.name, inputs.read_samples(assay.name, tissue=None).sample_id)
    features = np.concatenate(matrix.map_blocks(lambda block: block.features[~np.isnan(block.values).all(axis=1)]))
    if is_probe_list or uses_expression:
        return set(features)
    inputs.require_reference("probes", "tss")
    return set(Annotation(inputs.run_query).nearest_gene.reindex(features).dropna())
