"""Samples whose calls are in several files, and the mutation files of a cBioPortal study."""

import pytest

from methylhouse.ingest.options import Options
from methylhouse.ingest.study import plan_study
from methylhouse.warehouse.errors import InputError
from tests.ingest.reading import expand_table, fetch_sorted_rows

HEADER = "sample|gene|pos|ref|alt|variant_class|filter"
DIGEST_QUERY = "SELECT digest FROM _store.input_digests WHERE input = 'mutations'"


def test_files_of_one_sample_are_combined_unless_one_may_be_a_revision(db, write_file):
    def write_calls(name, rows):
        return write_file(name, expand_table(f"{HEADER}\n{rows}"))

    first = write_calls("a.tsv", "A|TP53|1|C|T|Missense|oxog\nA|AR|2|C|T|Missense|PASS\nB|AR|2|C|T|Missense|PASS")
    second = write_calls("b.tsv", "A|TP53|1|C|T|Missense|PASS\nA|AR|2|C|T|Missense|PASS\nA|RB1|3|C|T|Missense|PASS")
    summary = str(db.ingest("mutations", [first, second], cohort="c"))
    assert "1 sample with data in several files" in summary
    assert "replicate" not in summary
    digest = fetch_sorted_rows(db, DIGEST_QUERY)

    db.ingest("mutations", write_calls("indels.tsv", "A|APC|4|C|-|Frame_Shift_Del|PASS"), cohort="c")
    assert fetch_sorted_rows(db, "SELECT sample_id, mutations FROM mutation_burden") == [("A", 4), ("B", 1)]
    assert fetch_sorted_rows(db, "SELECT count(*), bool_and(used) FROM aliquots") == [(4, True)]
    assert fetch_sorted_rows(db, DIGEST_QUERY) != digest

    revision = write_calls("revision.tsv", "A|MYC|5|C|T|Missense|PASS")
    with pytest.raises(InputError, match="loaded together are combined"):
        db.ingest("mutations", revision, cohort="c")
    db.ingest("mutations", revision, cohort="c", replace=True)
    assert fetch_sorted_rows(db, "SELECT sample_id, gene FROM mutations") == [("A", "MYC"), ("B", "AR")]


def test_files_on_two_genome_builds_are_not_combined(db, write_file):
    for build in (37, 38):
        path = write_file(f"mafs/{build}.maf", expand_table(f"sample|gene|pos|NCBI_Build\nA|AR|{build}|{build}"))
    with pytest.raises(InputError, match="one genome build"):
        db.ingest("mutations", path.parent, cohort="c")


@pytest.mark.parametrize("meta_name", ["meta_calls.txt", "meta.calls", "calls.meta", "calls_meta.txt"])
def test_cbioportal_meta_names_and_sequenced_case_list(write_file, meta_name):
    """Layout: cBioPortal/cbioportal, docs/Data-Loading.md ("Rules") and docs/File-Formats.md ("Case Lists")."""
    write_file(meta_name, "genetic_alteration_type: MUTATION_EXTENDED\ndata_filename: calls.txt\n")
    write_file("metal_calls.txt", "genetic_alteration_type: MUTATION_EXTENDED\ndata_filename: other.txt\n")
    path = write_file("calls.txt", expand_table("Hugo_Symbol|Tumor_Sample_Barcode|Code\nAR|S1|m"))
    write_file("case_lists/cases_sequenced.txt", "stable_id: study_custom\ncase_list_ids: S9\n")
    write_file("case_lists/exomes.txt", "stable_id: study_sequenced\ncase_list_ids: S1\tS2\n")
    mappings = ("variant_class=Code:m=Missense",)
    [source], notes = plan_study(path.parent, "c", Options(map=mappings))
    assert (source.files, source.options, notes) == ((path,), Options(sequenced=("S1", "S2"), map=mappings), [])
