"""Profiles that another file replaces, and their restoration."""

import pytest

from methylhouse.ingest.options import Source
from methylhouse.warehouse import migrations
from methylhouse.warehouse.errors import InputError
from tests.support import lab

BETAS_QUERY = "SELECT sample_id, max(beta) FROM methylation GROUP BY 1 ORDER BY 1"
GENES_QUERY = "SELECT sample_id, gene FROM mutations ORDER BY 1"


@pytest.fixture
def write_profiles(write_file):
    """write_profiles(name, sample_ids, beta, gene) writes a directory of both assays, and returns their sources."""

    def write_sources(name, sample_ids, beta, gene):
        betas = [("probe", *sample_ids), *((f"cg{index:08}", *[beta] * len(sample_ids)) for index in range(3))]
        calls = [("Hugo_Symbol", "Tumor_Sample_Barcode", "Variant_Classification")]
        calls += [(gene, sample_id, "Missense_Mutation") for sample_id in sample_ids]
        return [
            Source("methylation", write_file(f"{name}/betas.tsv", betas), "c"),
            Source("mutations", write_file(f"{name}/calls.maf", calls), "c"),
        ]

    return write_sources


def fetch_profiles(db):
    return [[value for _, value in lab.fetch_rows(db.path, query)] for query in (BETAS_QUERY, GENES_QUERY)]


def test_dropping_replacement_restores_profile_after_compaction(empty_db, write_profiles):
    original = write_profiles("original", ["S1", "S2"], 0.25, "TP53")
    redo = write_profiles("redo", ["S2"], 0.75, "KRAS")
    empty_db.load(original)
    with pytest.raises(InputError, match="already has"):
        empty_db.load(redo)
    empty_db.load(redo, replace=True)
    empty_db.compact()
    assert fetch_profiles(empty_db) == [[0.25, 0.75], ["TP53", "KRAS"]]
    assert "Another file replaces profiles" in str(empty_db.load(original))
    empty_db.drop(source=redo[1].path)
    assert fetch_profiles(empty_db) == [[0.25, 0.75], ["TP53", "TP53"]]
    empty_db.load(original, replace=True)
    assert fetch_profiles(empty_db)[0] == [0.25, 0.25]
    empty_db.drop(source=original[0].path)
    assert fetch_profiles(empty_db)[0] == [0.75]
    assert not empty_db.check().damage


def test_reload_restores_profile_that_format_1_deleted(empty_db, write_profiles):
    original = write_profiles("original", ["S1", "S2"], 0.25, "TP53")
    redo = write_profiles("redo", ["S2"], 0.75, "KRAS")
    empty_db.load([*original, redo[0]], replace=True)
    [find_unverified_loads] = [
        statement.sql
        for statement in migrations.read_pending_statements(1)
        if "INSERT INTO _store.unverified_loads" in statement.sql
    ]
    with lab.connect_plain_client(empty_db.path, "READ_WRITE") as client:
        client.execute("DELETE FROM _store.replacements; DELETE FROM _store.variants WHERE item = 1")
        client.execute(f"DELETE FROM _store.aliquots WHERE item = 1; {find_unverified_loads}")
    assert empty_db.load(original).files_read == 2
    assert fetch_profiles(empty_db) == [[0.25, 0.75], ["TP53", "TP53"]]
    assert not empty_db.load(original).changed
    empty_db.drop(source=redo[0].path)
    assert fetch_profiles(empty_db)[0] == [0.25, 0.25]
