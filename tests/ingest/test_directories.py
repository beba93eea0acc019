"""Classification of files by name."""

from pathlib import Path

import pytest

from methylhouse.ingest.directories import detect_kind


@pytest.mark.parametrize(
    ("name", "expected_kind"),
    [
        ("methylation.tar.gz", None),
        ("mutations_sample_sheet.tsv", "samples"),
        ("clinical_mutations.maf.gz", "mutations"),
        ("methylation_purity.tsv", "clinical"),
        ("methylation_counts.tsv", "methylation"),
        ("HiSeqV2.gz", "expression"),
        ("notes.txt", None),
    ],
)
def test_kind_patterns_apply_in_order_of_precedence(name, expected_kind):
    assert detect_kind(Path(name)) == expected_kind
