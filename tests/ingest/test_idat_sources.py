"""IDAT files in a warehouse: sources, reloads, syncs, masks, variables and analyses."""

import pytest

from methylhouse import InputError
from methylhouse.ingest.directories import get_file_group
from methylhouse.ingest.idat_sources import plan_arrays
from methylhouse.ingest.options import Options
from methylhouse.ingest.study import plan_study
from tests.ingest.reading import fetch_sorted_rows
from tests.support.arrays import SimulatedDesign

DESIGN = SimulatedDesign()


def list_array_names(sources):
    return sorted(
        {get_file_group(path)[0].name for source in sources if source.kind == "idat" for path in source.files}
    )


def test_mate_is_found_in_another_compression_case_or_gdc_directory(write_file):
    pair = write_file("S_Grn.idat.gz", ""), write_file("S_red.idat", "")
    gdc_pair = write_file(f"{'a' * 36}/x_noid_Grn.idat", ""), write_file(f"{'b' * 36}/x_noid_Red.idat", "")
    assert [get_file_group(path) for path in (*pair, *gdc_pair)] == [pair, pair, gdc_pair, gdc_pair]


def test_sheet_selects_arrays_by_chip_or_path(tmp_path, write_file):
    for name in ("run/chip/209990000001_R01C01", "run/GSM2_209990000001_R02C01", "run/unlisted", "elsewhere/c"):
        write_file(f"{name}_Grn.idat", "")
    rows = "[Data]\nSample_Name,Sentrix_ID,Sentrix_Position,Basename\nA,209990000001,R01C01,\nB,209990000001,R02C01,\n"
    sheet = write_file("run/targets.csv", f"{rows}C,,,{tmp_path}/elsewhere/c\n")
    expected_names = ["209990000001_R01C01_Grn.idat", "GSM2_209990000001_R02C01_Grn.idat", "c_Grn.idat"]
    assert list_array_names(plan_arrays([sheet], "c", Options())) == expected_names
    sheet.write_text(f"{rows}D,209990000001,R03C01,\n")
    with pytest.raises(InputError, match="line 5: no IDAT files of 209990000001_R03C01"):
        plan_arrays([sheet], "c", Options())


def test_study_uses_arrays_only_without_betas(tmp_path, write_file):
    DESIGN.write_pair(tmp_path / "S")
    assert list_array_names(plan_study(tmp_path, "c", Options())[0]) == ["S_Grn.idat"]
    write_file("betas.csv", "probe,S\ncg01,0.5\n")
    assert [source.kind for source in plan_study(tmp_path, "c", Options())[0]] == ["methylation"]


def test_arrays_from_sync_to_analysis(db, tmp_path, write_file):
    DESIGN.write_tables(tmp_path / "design", "HM450")
    sheet_rows = ["Sample_Name,Sentrix_ID,Sentrix_Position,tissue,arm"]
    for index in range(10):
        chip, position = f"20999000000{index % 2}", f"R{index:02}C01"
        conversion = 0.5 if index in (0, 8) else 0.98
        prefix = tmp_path / f"arrays/{chip}_{position}"
        DESIGN.write_pair(prefix, seed=index, conversion=conversion, chip=chip, position=position)
        sheet_rows.append(f"S{min(index, 8)},{chip},{position},tumor,{'a' if index < 4 else 'b'}")  # S8 was repeated
    write_file("arrays/SampleSheet.csv", "\n".join(sheet_rows))
    config = write_file(
        "methylhouse.toml",
        '[[references]]\nkind = "addresses"\npath = "design"\n[[cohorts.c.sources]]\nkind = "idat"\npath = "arrays"\n',
    )
    assert not db.sync(config).failures
    assert fetch_sorted_rows(db, "SELECT sample_id, used FROM array_qc WHERE NOT passed") == [
        ("S0", True),
        ("S8", False),
    ]
    assert fetch_sorted_rows(db, "SELECT count(DISTINCT sample_id), count(beta) FROM methylation") == [(9, 9 * 800)]
    assert not db.sync(config).changes

    # A new part of the design makes the arrays be read again.
    mask_path = DESIGN.write_tables(tmp_path / "design", "HM450", DESIGN.probe_ids[:3])[-1]
    other_mask_path = write_file("HM27.mask.txt", DESIGN.probe_ids[5])
    db.load_reference("addresses", [mask_path, other_mask_path])
    assert db.ingest("idat", tmp_path / "arrays", cohort="c").files_read == 10

    run = db.run("diff", cohort="c", by="arm", where="chip LIKE '2099%' AND position <> 'R05C01'")
    steps = dict(fetch_sorted_rows(db, f"SELECT step, n FROM run_steps WHERE run_id = {run.run_id}"))
    assert (steps["Arrays that failed QC, left out"], steps["Probes in mask design_450k left out"]) == (1, 3)
    assert "Probes in mask design_27k left out" not in steps
    assert (steps["Controls: a"], steps["Cases: b"]) == (3, 4)

    # A sync that changes the design processes the arrays with it, unless the design is rejected.
    ordering_path = tmp_path / "design/HM450.ordering.tsv"
    ordering_text, mask_text = ordering_path.read_text(), mask_path.read_text()
    mask_path.write_text(mask_text + "".join(f"cg8{index:07}\tTRUE\n" for index in range(1000)))
    ordering_path.write_text(ordering_text.replace(DESIGN.probe_ids[9], "cg12345678"))
    assert not db.sync(config).failures
    renamed_query = "SELECT count(beta) FROM methylation WHERE probe_id = 'cg12345678'"
    assert fetch_sorted_rows(db, renamed_query) == [(9,)]
    ordering_path.write_text(ordering_text)
    mask_path.write_text(mask_text)  # the source shrinks by over a quarter
    assert len(db.sync(config).failures) == 2
    assert fetch_sorted_rows(db, renamed_query) == [(9,)]

    array_paths = sorted((tmp_path / "arrays").glob("*_Red.idat"))
    array_paths[0].unlink()
    array_paths[1].write_bytes(array_paths[1].read_bytes()[:500])
    with pytest.raises(
        InputError, match=rf"(?s)2 inputs.*{array_paths[0].name} is missing.*{array_paths[1].name}: .*truncated"
    ):
        db.ingest("idat", tmp_path / "arrays", cohort="c")
    assert fetch_sorted_rows(db, "SELECT count(*) FROM array_qc") == [(10,)]
