"""Determination of the genome build of a table of positions."""

import re
from collections import Counter
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from methylhouse.ingest.options import GENOMES
from methylhouse.ingest.reader import ReadRequest
from methylhouse.ingest.table import Table
from methylhouse.warehouse.chromosomes import CHROMOSOME_LENGTHS, CHROMOSOMES
from methylhouse.warehouse.messages import Option

_SUPPORTED_BUILD_PATTERN = r"(?i)hg19|hg38|grch3[78]"
_UNSUPPORTED_BUILD_PATTERN = r"(?i)(?<![a-z0-9])(hg1[678]|(grch|ncbi)3[456]|mm(9|10|39)|grcm3[89]|chm13)(?![0-9])"
# A caller that works in bins may round the last position of a chromosome up.
_END_TOLERANCES_BP = (100_000, 1_000_000)


def detect_genome(
    names: pa.Array, positions: pa.Array, landmarks: Mapping[str, tuple[int, int]], *, tolerance_bp: int = 0
) -> str | None:
    """Detect the genome build from the positions of known features.

    Args:
        names: The name of each row of the file.
        positions: The 1-based position of each row.
        landmarks: The position on hg19 and on hg38 of some features, by name.
        tolerance_bp: The largest distance from a landmark's position that counts as a match.

    Returns:
        The build with the most matches, or None if no row matches a landmark.
    """
    is_landmark = pc.is_in(names, pa.array(list(landmarks)))
    rows = zip(names.filter(is_landmark).to_pylist(), positions.filter(is_landmark).to_pylist(), strict=True)
    match_counts = Counter(
        build
        for name, position in rows
        for build, expected_position in zip(("hg19", "hg38"), landmarks[name], strict=True)
        if position is not None and abs(position - expected_position) <= tolerance_bp
    )
    return match_counts.most_common(1)[0][0] if match_counts else None


def list_compatible_genomes(last_positions: Mapping[str, int]) -> list[str]:
    """List the builds whose chromosomes contain `last_positions`, the highest position by chromosome name."""
    excess_by_build = {
        build: max(last_positions.get(chrom, 0) - length for chrom, length in zip(CHROMOSOMES, lengths, strict=True))
        for build, lengths in CHROMOSOME_LENGTHS.items()
    }
    for tolerance_bp in _END_TOLERANCES_BP:
        if builds := [build for build, excess in excess_by_build.items() if excess <= tolerance_bp]:
            return builds
    return []


def resolve_genome(request: ReadRequest, table: Table, detected_build: str | None = None) -> str | None:
    """Return `detected_build`, or else the `genome` option of `request`, or else the build that labels `table`.

    A label is in the file name, the first comments or a genome build column.

    Raises:
        InputError: The label is an unsupported build, or the positions contradict the option or the label.
    """
    label_text = _collect_label_text(table)
    label = re.search(_SUPPORTED_BUILD_PATTERN, label_text)
    labeled_build = GENOMES[label[0].lower()] if label else None
    unsupported_label = re.search(_UNSUPPORTED_BUILD_PATTERN, label_text)
    if unsupported_label and not (labeled_build or detected_build):
        raise table.create_error(f"its positions are on {unsupported_label[0]}. Only hg19 and hg38 are supported")
    requested_build = GENOMES[request.options.genome.lower()] if request.options.genome else None
    if not detected_build:
        return requested_build or labeled_build
    if requested_build and requested_build != detected_build:
        raise table.create_error(
            f"its positions are those of {detected_build}, not {requested_build}. Check the origin of the file"
        )
    if not requested_build and labeled_build and labeled_build != detected_build:
        raise table.create_error(
            t"it is labeled {labeled_build}, but its positions are those of {detected_build}. "
            t"To load it, pass {Option('genome', detected_build)}"
        )
    return detected_build


def _collect_label_text(table: Table) -> str:
    labels = [table.path.name, *table.preamble[:5]]
    if build_column := table.find_column("genome_build", "genomebuild"):
        labels += [f"GRCh{cell}" if cell.isdigit() else cell for cell in table.sample_column(build_column)[:1]]
    return " ".join(labels)
