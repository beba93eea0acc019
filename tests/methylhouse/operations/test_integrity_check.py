"""`check`."""

import pytest

from tests.support import lab


def test_check_lists_changed_and_missing_sources_but_not_touched_ones(synced_db, lab_directory, run_cli):
    (lab_directory / "patients.tsv").touch()
    assert run_cli(synced_db, "check").stdout == "The warehouse is whole.\n"
    (lab_directory / "patients.tsv").write_text(lab.format_patients(range(31)))
    (lab_directory / "drops" / "january.tsv").unlink()
    report = synced_db.check()
    assert report.damage == []
    assert [(source.path.name, source.read_error is None) for source in report.sources] == [
        ("january.tsv", False),
        ("patients.tsv", True),
    ]
    assert [line.split(":")[0] for line in str(report).splitlines()[:2]] == [
        "Loaded, but no longer readable",
        "Changed since it was loaded",
    ]


def test_check_finds_orphans_and_broken_matrices(loaded_db, run_cli):
    with lab.connect_plain_client(loaded_db.path, "READ_WRITE") as client:
        client.execute(
            """DELETE FROM _store.loads WHERE kind = 'clinical'; DELETE FROM _store.matrix WHERE feature = 'cg00000007';
           UPDATE _store.matrix SET vals = vals[2:] WHERE feature = 'cg00000008'; DROP VIEW pairs""",
        )
    result = run_cli(loaded_db, "check")
    assert result.exit_code == 1
    for expected_text in (
        "30 rows of _store.records that belong to no load",
        "misnumbered rows",
        "wrong width",
        "main.pairs",
    ):
        assert expected_text in result.stdout


@pytest.mark.parametrize("file_fraction", [0.0, 0.5, 0.95])
def test_check_finds_flipped_byte(loaded_db, run_cli, file_fraction):
    content, block_bytes = bytearray(loaded_db.path.read_bytes()), 256 * 1024
    content[12288 + int(file_fraction * (len(content) // block_bytes)) * block_bytes + 100] ^= 1
    loaded_db.path.write_bytes(content)
    assert run_cli(loaded_db, "check").exit_code == 1
