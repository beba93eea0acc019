"""The metadata JSON and the manifest of a GDC download."""

import json
from pathlib import Path
from typing import Any

from methylhouse.ingest.table import Table, open_table
from methylhouse.ingest.table.files import read_text, strip_compression_suffix
from methylhouse.ingest.table.opening import create_table_from_rows
from methylhouse.ingest.table.sniff import TableSignature
from methylhouse.warehouse.errors import InputError

_SAMPLE_SHEET_HEADER = ("file_id", "file_name", "md5sum", "sample", "case_id", "sample_type")
_BARCODE_SAMPLE_TYPE = slice(13, 15)  # 01 to 09 are tumors, and 10 to 19 are normals
_MD5_HEX_LENGTH = 32


def is_metadata_file(path: Path) -> bool:
    """Test whether `path` is named as a JSON file, with or without compression."""
    return strip_compression_suffix(path).lower().endswith(".json")


def open_metadata_table(path: Path, signature: TableSignature) -> Table:
    """Open the portal's list of file records, or an API response, as a sample sheet.

    Args:
        path: The JSON file.
        signature: Recognizes the header of the sample sheet.

    Raises:
        InputError: The file does not have either structure.
    """
    try:
        document = json.loads(read_text(path))
        records = document if isinstance(document, list) else document["data"]["hits"]
        rows = [
            [record.get("file_id"), record["file_name"], record.get("md5sum"), *_select_sample(record)]
            for record in records
        ]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"this is not GDC's JSON list of files ({error!r}). Use its sample sheet.", path=path
        ) from None
    return create_table_from_rows(path, [_SAMPLE_SHEET_HEADER, *rows], signature)


def read_checksums(path: Path) -> dict[tuple[str | None, str], str]:
    """Read the MD5 checksums in the manifest or metadata JSON at `path`, keyed by file ID and file name."""
    signature = TableSignature()
    table = open_metadata_table(path, signature) if is_metadata_file(path) else open_table(path, signature)
    id_column = table.find_column("id", "file_id")
    name_column = table.find_column("filename", "file_name")
    md5_column = table.find_column("md5", "md5sum")
    if name_column is None or md5_column is None:
        return {}
    columns = [id_column, name_column, md5_column]
    records = table.read_records(columns)
    rows = zip(*(records.get_text(column).to_pylist() for column in columns), strict=True)
    return {
        (file_id, Path(name).name): md5.lower()
        for file_id, name, md5 in rows
        if name and md5 and len(md5) == _MD5_HEX_LENGTH
    }


def _select_sample(record: dict[str, Any]) -> tuple[str | None, str | None, str | None]:
    """Return the sample, patient and tissue of a file record. Of a tumor and its normal, select the tumor."""
    samples = [
        (sample.get("submitter_id"), case.get("submitter_id"), sample.get("sample_type") or sample.get("tissue_type"))
        for case in record.get("cases", ())
        for sample in case.get("samples", ())
        if sample.get("submitter_id")
    ]
    aliquots = [entity["entity_submitter_id"] for entity in record.get("associated_entities", ())]
    if aliquots and (not samples or aliquots[0].startswith("TCGA-")):
        return min(aliquots, key=lambda barcode: barcode[_BARCODE_SAMPLE_TYPE]), None, None
    return min(samples, key=lambda sample: "normal" in (sample[2] or "").lower(), default=(None, None, None))
