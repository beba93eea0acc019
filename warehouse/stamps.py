"""The stamp of a file: which format and definitions it has. It is stored as the comment of `_store.migrations`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from methylhouse.warehouse import migrations
from methylhouse.warehouse.connection import CATALOG_ALIAS, Connection
from methylhouse.warehouse.definitions import Definitions
from methylhouse.warehouse.errors import StoreError
from methylhouse.warehouse.quoting import quote_literal, summarize_error

_PREFIX = "methylhouse definitions "

# Release 0.1.0 stored one opaque digest. These are the `Definitions.table_digests` of statements equivalent to those
# that built its derived tables. They describe existing files, so they must not be updated when a definition changes.
_FIRST_RELEASE_DIGEST = "15d462c441b9694d79f0d1431ac99c6077c1abb731c928881710b80ae022c563"
_FIRST_RELEASE_TABLE_DIGESTS = frozendict(
    {
        "_store.all_aliquots": "572a902f9bf90524",
        "_store.all_patients": "dc1efdc7904fe478",
        "_store.all_purities": "42354a228f64a855",
        "_store.all_samples": "615471937ce7fd17",
        "_store.edges": "84adf9e2dadfa15f",
        "_store.gene_keys": "4f0213930549f360",
        "_store.gene_rows": "7f8377b44a43010e",
        "_store.gene_starts": "ea9ea4ccc66e4f7e",
        "_store.mentions": "28136ccfb3f6cc7f",
        "_store.probe_links": "20cd41ea75d03a34",
        "_store.probe_sites": "f02d5492fa0584a4",
        "_store.promoter_links": "7b372a0998e0ed8d",
        "_store.promoter_rows": "79b3d1546a78f32b",
        "_store.ranked_facts": "de71322a12a6a163",
        "_store.ranked_outcomes": "02f8317c582cee9e",
        "_store.ranked_records": "a2f36c5e22687d45",
        "_store.symbols": "04e7b3a196cbca10",
    }
)


@dataclass(frozen=True)
class Stamp:
    """The format and definitions of a file.

    Attributes:
        format_version: The number of its last migration, or 0 for an empty file.
        digest: The `Definitions.digest` that it was written with, if known.
        comments_digest: Likewise, `Definitions.comments_digest`.
        table_digests: Likewise, `Definitions.table_digests`.
    """

    format_version: int
    digest: str | None = None
    comments_digest: str | None = None
    table_digests: Mapping[str, str] = field(default_factory=dict)

    def is_current(self, definitions: Definitions) -> bool:
        """Return whether the file can be queried with `definitions` without an upgrade."""
        return self.format_version == max(migrations.list_migrations()) and self.digest == definitions.digest


def read_stamp(connection: Connection, path: Path) -> Stamp:
    """Read the stamp of an open file.

    Args:
        connection: The warehouse, or a commit's copy of it.
        path: The warehouse's path, for error messages.

    Raises:
        StoreError: The file is not a warehouse, is damaged, or has a later format than this release reads.
    """
    comments_query = "SELECT schema_name || '.' || table_name, comment FROM duckdb_tables() WHERE database_name = ?"
    try:
        table_comments = dict(connection.fetch_rows(comments_query, [CATALOG_ALIAS]))
        if not table_comments:
            return Stamp(format_version=0)
        comment = table_comments.get("_store.migrations") or ""
        if not comment.startswith(_PREFIX):
            raise StoreError(f"{path} is a DuckDB file but not a methylhouse warehouse. Choose another path.")
        version = connection.fetch_value("SELECT coalesce(max(version), 0) FROM _store.migrations")
    except duckdb.Error as error:
        raise StoreError(f"{path} is damaged. Restore a backup. {summarize_error(error)}") from None
    latest_version = max(migrations.list_migrations())
    if version > latest_version:
        raise StoreError(f"{path} has format {version}, and this methylhouse reads up to {latest_version}. Upgrade it.")
    return _parse_stamp(version, comment.removeprefix(_PREFIX))


def write_stamp(connection: Connection, definitions: Definitions) -> None:
    """Record that the file of `connection` has `definitions`."""
    digests = {
        "definitions": definitions.digest,
        "comments": definitions.comments_digest,
        "tables": definitions.table_digests,
    }
    connection.execute(f"COMMENT ON TABLE _store.migrations IS {quote_literal(_PREFIX + json.dumps(digests))}")


def _parse_stamp(format_version: int, text: str) -> Stamp:
    if text == _FIRST_RELEASE_DIGEST:
        return Stamp(format_version, table_digests=_FIRST_RELEASE_TABLE_DIGESTS)
    try:
        digests = json.loads(text)
        return Stamp(format_version, digests["definitions"], digests["comments"], digests["tables"])
    except ValueError, LookupError, TypeError:  # an unrecognized stamp makes every definition outdated
        return Stamp(format_version)
