"""Files that runs read directly, such as the list of an enrichment. They are outside the warehouse.

A view cannot read them, so each connection compares them with the stored digests and sets a SQL variable that the view
`runs` reads.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

from methylhouse.warehouse.connection import Connection

FILE_KEY_PREFIX = "file:"


def compute_file_digest(path: Path) -> str | None:
    """Return the SHA-256 of a regular file, or None if `path` is not one or cannot be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def flag_changed_files(snapshot: Connection) -> None:
    """Set `methylhouse_changed_runs` to the runs whose file has changed. A file that is gone counts as unchanged."""
    rows = snapshot.fetch_rows(
        f"SELECT run_id, input, digest FROM _store.run_inputs WHERE starts_with(input, '{FILE_KEY_PREFIX}')"
    )
    snapshot.has_input_files = bool(rows)
    if not rows:
        return
    digests = {key: compute_file_digest(Path(key.removeprefix(FILE_KEY_PREFIX))) for key in {row[1] for row in rows}}
    run_ids = [run_id for run_id, key, digest in rows if digests[key] not in (None, digest)]
    snapshot.execute(f"SET VARIABLE methylhouse_changed_runs = {run_ids}::INTEGER[]")
