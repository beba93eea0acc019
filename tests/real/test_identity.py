"""Identity from the SNP probes of three people's normal and cancer tissue."""

import pandas as pd

from tests.methylhouse.report.page_text import read_page_text
from tests.support.arrays import encode_idat


def test_three_people_are_paired(db, data_directory, tmp_path, write_file):
    directory = data_directory / "idat"
    tables = ("ordering.tsv.gz", "controls.tsv", "sesame_masks.tsv.gz")
    db.load_reference("addresses", [directory / f"manifest/HM450.{name}" for name in tables], platform="450K")
    means = pd.read_csv(directory / "hm450_subset/intensities.tsv.gz", sep="\t", index_col=0)
    (tmp_path / "idat").mkdir()
    for name in means:
        chip, position, _ = name.split("_")
        (tmp_path / f"idat/{name}.idat").write_bytes(
            encode_idat(means.index, means[name], chip=chip, position=position)
        )
    sheet = pd.read_csv(directory / "hm450_subset/samples.csv", dtype=str)
    sheet.index = sheet.Slide + "_" + sheet.Array

    db.ingest("idat", tmp_path / "idat", cohort="lab")
    pairs = db.sql("FROM identity_checks")
    assert list(pairs.status) == ["duplicate"] * 3
    assert sorted(sheet.person[pairs.sample_id]) == ["id1", "id2", "id3"]
    assert list(sheet.person[pairs.sample_id]) == list(sheet.person[pairs.other_sample_id])

    patients = sheet[["person", "sex", "status"]].set_axis(["patient", "sex", "tissue"], axis=1)
    db.ingest("samples", write_file("sheet.csv", patients.to_csv(index_label="sample")), cohort="lab")
    assert list(db.sql("FROM identity_checks").status) == ["confirmed"] * 3
    assert "match (confirmed): 3." in read_page_text(db.report(output=tmp_path / "page.html"))
