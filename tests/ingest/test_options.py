"""Conversion and validation of load options."""

from pathlib import Path

import numpy as np
import pytest

from methylhouse import UsageError
from methylhouse.ingest.changes import find_changes
from methylhouse.ingest.options import Options, Source


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ({"where": None, "map": []}, Options()),
        ({"map": "os_event=state:dead=1,alive=0"}, Options(map=("os_event=state:dead=1,alive=0",))),
        ({"map": {"age": "a", "sex": "s:w=female,m=male"}}, Options(map=("age=a", "sex=s:w=female,m=male"))),
        ({"map": iter(["age=a"])}, Options(map=("age=a",))),
        ({"unit": "TPM", "tissue": "Tumor"}, Options(unit="tpm", tissue="tumor")),
        ({"platform": "epicv2"}, Options(platform="EPICv2")),
        ({"gene_table": Path("GPL1.txt"), "genome": 38}, Options(gene_table="GPL1.txt", genome="38")),
        ({"priority": np.int64(2), "sheet": "none"}, Options(priority=2, sheet="none")),
    ],
)
def test_from_mapping_converts_keywords(keywords, expected):
    assert Options.from_mapping(keywords) == expected


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [({"unti": "tpm"}, "No option named 'unti'. Did you mean unit"), ({"priority": "high"}, "must be an integer")],
)
def test_from_mapping_rejects_invalid_keywords(keywords, cause):
    with pytest.raises(UsageError, match=cause):
        Options.from_mapping(keywords)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"genome": "hg19"}, "genome does not apply to methylation"),
        ({"unit": "tpm"}, "No unit named 'tpm'"),
        ({"detection_p": 0}, "`detection_p` must be above 0"),
    ],
)
def test_source_rejects_options_invalid_for_its_kind(keywords, cause):
    with pytest.raises(UsageError, match=cause):
        Source("methylation", Path("betas.tsv"), "c", Options.from_mapping(keywords))


def test_stored_options_are_sorted_non_defaults(write_file):
    options = Options.from_mapping({"unit": "M", "detection_p": 1, "priority": 0, "map": "age=a"})
    [file] = find_changes(None, [Source("methylation", write_file("betas.tsv", "x"), "c", options)]).to_read
    assert file.options_json == '{"detection_p": 1, "map": ["age=a"], "unit": "m"}'
