import pytest

from methylhouse.analyses.preprocessing import prepare
from methylhouse.warehouse.errors import UsageError


def apply_filters(start, cohort="lab", **options):
    with start(cohort, **options) as (inputs, params):
        matrix = prepare.prepare_betas(inputs, inputs.read_samples("methylation"), params)
        return matrix, {step.step: step.n for step in inputs.steps}


def test_each_filter_counts_only_remaining_probes(start_analysis):
    matrix, steps = apply_filters(start_analysis)
    assert list(matrix.features) == [f"cg{index:08d}" for index in range(180)]
    assert steps == {
        "Probes on the samples' platforms": 203,
        "Non-CpG probes left out": 3,
        "Probes on X and Y left out": 10,
        "Probes in mask reactive left out": 7,
        "Probes in mask snps left out": 3,
    }


@pytest.mark.parametrize(
    ("options", "expected_count"),
    [
        ({"protocol": "paper"}, 203),
        ({"masks": "none"}, 190),
        ({"masks": "snps"}, 185),
        ({"masks": "none", "non_cpg": "keep"}, 193),
        ({"masks": "none", "where": "sex = 'female'"}, 200),
        ({"masks": "none", "where": "sex = 'female'", "sex_chromosomes": "drop"}, 190),
    ],
)
def test_options_select_filters(start_analysis, options, expected_count):
    assert len(apply_filters(start_analysis, **options)[0]) == expected_count


def test_unknown_mask_is_rejected(start_analysis):
    with pytest.raises(UsageError, match="Did you mean snps"):
        apply_filters(start_analysis, masks="snp")


def test_greedycut_removes_failed_array_and_probes(start_analysis):
    matrix, steps = apply_filters(start_analysis, "failing", greedycut=True)
    assert steps["Samples that Greedycut left out"] == 1
    assert len(matrix.samples) == 29
    assert "TCGA-AA-0003-01" not in matrix.samples
    assert {f"cg{index:08d}" for index in range(180)} - set(matrix.features) == {"cg00000170", "cg00000171"}


def test_greedycut_keeps_complete_arrays(start_analysis):
    matrix, _ = apply_filters(start_analysis, greedycut=True)
    assert (len(matrix), len(matrix.samples)) == (180, 30)
