"""What outputs may overwrite, who may read them, and what they disclose."""

import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from methylhouse import UsageError
from methylhouse.operations.journal import record_sync
from methylhouse.operations.results import SyncReport
from methylhouse.operations.schedule import SyncJob
from methylhouse.warehouse.file_types import check_output_target
from tests.support import lab


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_no_output_overwrites_protected_file(loaded_db, lab_directory, write_file):
    config_path = lab_directory / "methylhouse.toml"
    [(source_path,)] = lab.fetch_rows(loaded_db.path, "SELECT path FROM loads WHERE kind = 'clinical'")
    other_warehouse = Path(shutil.copy(loaded_db.path, lab_directory / "other.tsv"))
    targets = [config_path, Path(source_path), loaded_db.path, write_file("analysis.py", "print(1, 2)\n")]
    writers = [
        lambda path: loaded_db.save("SELECT 1", path, "tsv"),
        lambda path: loaded_db.export("patients", path),
        lambda path: loaded_db.schedule(config_path, log=path, systemd=True),
        lambda path: loaded_db.backup(path, replace=True),
    ]
    cases = [(write, target) for write in writers for target in targets]
    cases += [(write, other_warehouse) for write in writers[:3]]
    cases.append((lambda path: loaded_db.report(output=path), config_path))
    for write_output, target in cases:
        before = lab.get_file_identity(target)
        with pytest.raises(UsageError):
            write_output(target)
        assert lab.get_file_identity(target) == before


@pytest.mark.parametrize(
    ("name", "content", "expected_types"),
    [
        ("page", "<!DOCTYPE html>", ["html"]),
        ("table.txt", "a\tb\n1\t2\n", ["tsv"]),
        ("table.csv", "a\n1\n", ["csv"]),
        ("table.csv", b"PAR1\x15\x00", ["parquet"]),
        ("rows", '[\n\t{"a":1}\n]', ["json"]),
        ("notes.txt", "Call Ann, then Bo\nabout consent\n", []),
        ("settings.csv", lab.SOURCES, []),
        ("empty", "", ["csv", "tsv", "json", "parquet", "html", "duckdb"]),
    ],
)
def test_existing_file_is_replaced_only_by_its_own_type(write_file, tmp_path, name, content, expected_types):
    target = write_file(name, content)
    for file_type in expected_types:
        check_output_target(target, file_type, tmp_path / "w.duckdb")
    for file_type in {"csv", "tsv", "json", "parquet", "html", "duckdb"}.difference(expected_types):
        with pytest.raises(UsageError, match="overwrit"):
            check_output_target(target, file_type, tmp_path / "w.duckdb")


def test_outputs_of_private_warehouse_are_private(loaded_db, write_file, tmp_path):
    loaded_db.path.chmod(0o600)
    existing_path = write_file("existing.csv", "a\n1\n")
    existing_path.chmod(0o644)
    loaded_db.save("FROM patients", existing_path)
    loaded_db.export("patients", tmp_path / "new.parquet")
    page_path = loaded_db.report(output=tmp_path / "overview.html")
    command = SyncJob(tmp_path / "absent.toml", loaded_db.path, tmp_path / "sync.log").build_command()
    subprocess.run(["sh", "-c", command.partition("); ")[0] + ")"], check=True, umask=0o022)
    paths = [existing_path, tmp_path / "new.parquet", page_path, tmp_path / "sync.log"]
    with record_sync(loaded_db.path, SyncReport("Sync")), loaded_db._store.begin_commit() as writer:
        assert {get_mode(path) for path in [*paths, Path(f"{loaded_db.path}.sync.jsonl")]} == {0o600}
        assert get_mode(writer.path.parent) == 0o700
    page = page_path.read_text()
    assert ("Excluded" in page, "withdrew" in page, lab.format_patient_id(29) in page) == (True, False, False)
