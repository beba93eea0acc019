"""cBioPortal meta files, which describe the data files of a study."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from methylhouse.ingest.table.files import strip_compression_suffix
from methylhouse.warehouse.errors import InputError

# The name starts or ends with the word "meta", as in meta_mutations.txt, meta.mutations or mutations.meta.
_META_FILE_PATTERN = r"(?i)meta([._-].*)?|.*[._-]meta(\.txt)?"
_SEQUENCED_CATEGORY = "all_cases_with_mutation_data"
_MAX_PROPERTY_FILE_BYTES = 10_000_000


def read_meta_files(directory: Path) -> list[dict[str, str]]:
    """Read the properties of each meta file in `directory` that describes a data file."""
    paths = [path for path in directory.glob("*") if re.fullmatch(_META_FILE_PATTERN, path.name)]
    return [meta for meta in _read_property_files(paths).values() if "data_filename" in meta]


def read_sequenced_samples(directory: Path) -> tuple[str, ...]:
    """Read the case list of sequenced samples in the study `directory`, if it has one.

    The list is identified by its `stable_id`, or else by its category, or else by its file name if it has no ID.
    """
    case_lists = _read_property_files(directory.glob("case_lists/*"))
    identified_lists = [(case_list.get("stable_id", path.stem), case_list) for path, case_list in case_lists.items()]
    matches = [case_list for list_id, case_list in identified_lists if list_id.endswith("_sequenced")]
    matches += [
        case_list for case_list in case_lists.values() if case_list.get("case_list_category") == _SEQUENCED_CATEGORY
    ]
    if not matches:
        return ()
    sample_ids = matches[0].get("case_list_ids", "")
    return tuple(filter(None, map(str.strip, sample_ids.split("\t" if "\t" in sample_ids else None))))


def contains_z_scores(file_name: str, meta: Mapping[str, str]) -> bool:
    """Test whether `file_name` or the properties `meta` indicate z scores."""
    return meta.get("datatype") == "Z-SCORE" or bool(re.search(r"z[-_]?scores?", file_name, re.IGNORECASE))


def reject_z_scores(path: Path) -> None:
    """Raise `InputError` if the name or the meta file of `path` indicates z scores."""
    file_name = strip_compression_suffix(path)
    meta_files = read_meta_files(path.parent) if file_name.startswith("data_") else []
    meta = next((meta for meta in meta_files if meta["data_filename"] == file_name), {})
    if contains_z_scores(file_name, meta):
        raise InputError(
            "these are z scores, which do not retain each gene's mean level. Load the expression values.", path=path
        )


def _read_property_files(paths: Iterable[Path]) -> dict[Path, dict[str, str]]:
    """Read each of `paths`, except directories, hidden files, and files too large to be meta files or case lists."""
    return {
        path: _read_properties(path)
        for path in sorted(paths)
        if path.is_file() and not path.name.startswith(".") and path.stat().st_size <= _MAX_PROPERTY_FILE_BYTES
    }


def _read_properties(path: Path) -> dict[str, str]:
    """Read the `key: value` lines of `path`. Keys and IDs are ASCII, and free text may be in any encoding."""
    try:
        text = path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"{error.strerror}.", path=path) from None
    lines = (line.partition(":") for line in text.splitlines())
    return {key.strip(): value.strip() for key, _, value in lines}
