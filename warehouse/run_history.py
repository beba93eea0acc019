"""Comparisons between stored runs: which one can stand for a new run, and which are obsolete."""

import json
import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.input_files import FILE_KEY_PREFIX, compute_file_digest, flag_changed_files

_SAME_REQUEST_QUERY = """
    SELECT run_id FROM _store.runs
    WHERE is_repeatable AND (analysis, params, version) = ($analysis, $params, $version)
      AND coalesce(cohorts, cohort) = coalesce($cohorts, $cohort) AND name IS NOT DISTINCT FROM $name
    ORDER BY run_id DESC"""

# `current_scores` and `score:NAME` select the highest run_id.
_HAS_HIDDEN_SCORES_QUERY = """
    WITH score_names AS (SELECT DISTINCT run_id, score FROM _store.scores WHERE run_id >= $run_id)
    SELECT count(*) > 0
    FROM _store.runs r
    JOIN score_names s USING (run_id)
    JOIN _store.studied_cohorts c USING (run_id)
    JOIN _store.studied_cohorts later_cohort ON later_cohort.cohort = c.cohort AND later_cohort.run_id > r.run_id
    JOIN _store.runs later ON later.run_id = later_cohort.run_id
    LEFT JOIN score_names later_score ON later_score.run_id = later.run_id
    WHERE r.run_id = $run_id AND (
        later_score.score = s.score
        OR coalesce(later.model, later.name, later.analysis) = coalesce(r.model, r.name, r.analysis))"""

# The digest of a `run:` or `score:` input is that of the run_id which it resolved to.
_RUN_DEPENDENCIES_QUERY = """
    SELECT DISTINCT i.run_id, r.run_id
    FROM _store.run_inputs i JOIN _store.runs r ON i.digest = md5(r.run_id::VARCHAR)"""

_FILE_INPUTS_QUERY = f"""
    SELECT run_id, substr(input, {len(FILE_KEY_PREFIX) + 1}), digest FROM _store.run_inputs
    WHERE starts_with(input, '{FILE_KEY_PREFIX}') ORDER BY ALL"""


def find_identical_run(snapshot: Connection, request: Mapping[str, Any]) -> int | None:
    """Return the ID of a stored run that a new one would equal, if there is one.

    An unpinned run whose scores a later run hides does not count, because a repeat must make them current again.

    Args:
        snapshot: The latest commit.
        request: The `analysis`, `cohort`, `cohorts`, `params` (JSON), `version` and `name` of the new run.
    """
    run_ids = snapshot.fetch_column(_SAME_REQUEST_QUERY, dict(request))
    if not run_ids:
        return None
    stale_ids = set(snapshot.fetch_column("SELECT run_id FROM main.runs WHERE stale"))
    # A run that read a model reports whether that model is stale, which is none of its own inputs.
    stale_ids |= {
        reader_id for reader_id, run_id in snapshot.fetch_rows(_RUN_DEPENDENCIES_QUERY) if run_id in stale_ids
    }
    files_by_run, params = _read_file_inputs(snapshot), json.loads(request["params"])
    for run_id in run_ids:
        if run_id not in stale_ids and all(_is_same_file(*file, params) for file in files_by_run[run_id].items()):
            is_hidden = not request["name"] and snapshot.fetch_value(_HAS_HIDDEN_SCORES_QUERY, {"run_id": run_id})
            return None if is_hidden else int(run_id)
    return None


def find_obsolete_runs(connection: Connection, cohort: str | None, *, stale: bool, superseded: bool) -> list[int]:
    """Return the IDs of obsolete runs, except those that are pinned or that a remaining run has read.

    Args:
        connection: The warehouse.
        cohort: Select only runs on this cohort.
        stale: Select the stale runs.
        superseded: Select each run that a later one repeats with the same parameters. A stale run supersedes only
            stale ones.
    """
    flag_changed_files(connection)
    runs = connection.fetch_records(
        "SELECT r.*, s.is_repeatable FROM main.runs r JOIN _store.runs s USING (run_id) ORDER BY run_id DESC"
    )
    files_by_run = _read_file_inputs(connection)
    later_stale_flags: defaultdict[tuple[str, ...], set[bool]] = defaultdict(set)
    obsolete_ids = set()
    for run in runs:
        is_superseded = False
        if run["is_repeatable"] is not False:
            flags = later_stale_flags[
                run["analysis"], run["cohorts"] or run["cohort"], run["params"], *files_by_run[run["run_id"]]
            ]
            is_superseded = bool(flags & {False, run["stale"]})
            flags.add(run["stale"])
        is_obsolete = (stale and run["stale"]) or (superseded and is_superseded)
        if is_obsolete and run["name"] is None and cohort in (None, run["cohort"]):
            obsolete_ids.add(run["run_id"])
    # A reader is later than the run that it read, so one pass from the latest follows every chain.
    for reader_id, run_id in sorted(connection.fetch_rows(_RUN_DEPENDENCIES_QUERY), reverse=True):
        if reader_id not in obsolete_ids:
            obsolete_ids.discard(run_id)
    return sorted(obsolete_ids)


def _read_file_inputs(connection: Connection) -> defaultdict[int, dict[str, str | None]]:
    """Return, by run_id, the digest of each file that the run read directly, by absolute path."""
    files_by_run: defaultdict[int, dict[str, str | None]] = defaultdict(dict)
    for run_id, path, digest in connection.fetch_rows(_FILE_INPUTS_QUERY):
        files_by_run[run_id][path] = digest
    return files_by_run


def _is_same_file(path: str, digest: str | None, params: Mapping[str, Any]) -> bool:
    """Test whether `params` name the file `path` from this working directory, and it still has `digest`."""
    values = [item for value in params.values() for item in (value if isinstance(value, list) else [value])]
    named_paths = {os.path.realpath(os.path.expanduser(value)) for value in values if isinstance(value, str)}
    return path in named_paths and digest is not None and compute_file_digest(Path(path)) == digest
