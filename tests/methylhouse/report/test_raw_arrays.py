import numpy as np

from tests.methylhouse.report.page_text import read_page_text
from tests.support.arrays import SimulatedDesign


def test_page_lists_failed_array_and_sex_mismatch(db, tmp_path, write_file):
    design = SimulatedDesign()
    db.load_reference("addresses", design.write_tables(tmp_path / "design", "HM450"), platform="450K")
    for index, (name, conversion) in enumerate({"good": 0.98, "unconverted": 0.5, "mislabeled": 0.98}.items()):
        betas = design.simulate_betas(index)
        if name == "mislabeled":
            betas[-10:] = np.nan  # no signal on Y
        design.write_pair(tmp_path / "idat" / name, betas, conversion=conversion, position=f"R0{index + 1}C01")
    db.ingest("idat", tmp_path / "idat", cohort="lab")
    db.ingest("clinical", write_file("sex.csv", "patient,sex\ngood,male\nmislabeled,male\n"), cohort="lab")

    text = read_page_text(db.report(output=tmp_path / "page.html"))
    assert "1 array that failed QC" in text
    assert "1 array at odds with the recorded sex" in text
    assert "2 of 3 arrays passed QC" in text
    assert "bisulfite conversion score 0.5" in text
    assert "Raw intensity of the control probes" in text
    assert "Identity in" not in text
    with db.explore() as exploration:
        sections = exploration.check_quality("lab", where="sample_id = 'good'").sections
    assert "1 of 1 arrays passed QC." in [section.text for section in sections]
