"""The shrink guard of `ingest`."""

import pytest

from methylhouse.ingest.options import Options, Source
from methylhouse.ingest.shrinkage import SourceShrankError
from tests.support import lab


def test_changed_source_that_loses_data_requires_allow_shrink(empty_db, lab_directory, run_cli):
    january, february = lab_directory / "drops" / "january.tsv", lab_directory / "drops" / "february.tsv"
    patients = lab_directory / "patients.tsv"
    february.write_text(lab.format_betas(range(10, 12)))
    sources = [Source("methylation", january.parent, "lab"), Source("clinical", patients, "lab")]
    empty_db.load(sources)
    before = lab.get_file_identity(empty_db.path)
    for path, content, expected_message in [
        (january, lab.format_betas(range(10), probes=9), "40 to 9 rows"),
        (february, lab.format_betas(range(20, 22)), "4 to 0 of the previous samples of"),
        (patients, lab.format_patients([*range(12), *range(40, 58)]), "30 to 12 of its previous clinical patients"),
    ]:
        original_content = path.read_text()
        path.write_text(content)
        with pytest.raises(SourceShrankError, match=expected_message):
            empty_db.load(sources)
        path.write_text(original_content)
    january.unlink()
    arguments = ["ingest", "methylation", january.parent, "--cohort", "lab"]
    assert "from 24 to 4 methylation samples" in run_cli(empty_db, *arguments).stderr
    assert lab.get_file_identity(empty_db.path) == before
    assert run_cli(empty_db, *arguments, "--allow-shrink").exit_code == 0
    empty_db.load([Source("clinical", patients, "lab", Options(where="site = 'A'"))])
    assert (lab.count_rows(empty_db, "profiles"), lab.count_rows(empty_db, "survival")) == (4, 15)
