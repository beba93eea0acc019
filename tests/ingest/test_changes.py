"""Fingerprints and change detection."""

import hashlib
import json

import pytest

from methylhouse import InputError
from methylhouse.ingest.formats import geo
from tests.ingest.reading import fetch_sorted_rows


def test_single_file_fingerprint_is_its_own_checksum_and_stat(db, write_file):
    path = write_file("betas.csv", "probe,A\ncg01,0.5\n")
    db.ingest("methylation", path, cohort="c")
    stat = path.stat()
    expected_stamp = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
    assert fetch_sorted_rows(db, "SELECT sha256, bytes, stat FROM _store.loads") == [
        (hashlib.sha256(path.read_bytes()).hexdigest(), stat.st_size, expected_stamp)
    ]


def test_gene_table_is_fingerprinted_in_options_and_checked_for_modification(db, write_file, monkeypatch):
    path = write_file("array.tsv", "ID_REF\tA\tB\n1_at\t7.5\t8.5\n")
    gene_table = write_file("GPL1.txt", "ID\tGene Symbol\n1_at\tAR\n")
    db.ingest("expression", path, cohort="c", gene_table=gene_table)
    expected_options = json.dumps({"gene_table": hashlib.sha256(gene_table.read_bytes()).hexdigest()})
    assert fetch_sorted_rows(db, "SELECT options, sha256, bytes FROM _store.loads") == [
        (expected_options, hashlib.sha256(path.read_bytes()).hexdigest(), path.stat().st_size)
    ]

    read_probe_genes = geo.read_probe_genes

    def read_and_modify_table(table_path, encoding):
        probe_genes = read_probe_genes(table_path, encoding)
        table_path.write_text("ID\tGene Symbol\n1_at\tBRCA1\n")
        return probe_genes

    gene_table.write_text("ID\tGene Symbol\n1_at\tTP53\n")
    monkeypatch.setattr(geo, "read_probe_genes", read_and_modify_table)
    with pytest.raises(InputError, match="changed while it was being read") as error:
        db.ingest("expression", path, cohort="c", gene_table=gene_table)
    assert error.value.path == gene_table
