"""Real copy number files."""

import pytest

from methylhouse.warehouse.errors import InputError
from tests.ingest.reading import parse_file
from validation.cohorts import REFERENCE_FILES
from validation.copy_number import compare_with_marker_paper


def test_prad_agrees_with_marker_paper(db, data_directory):
    db.load_reference("gene-spans", data_directory / "reference" / REFERENCE_FILES["gene-spans"])
    db.ingest("copy-number", data_directory / "copy_number/TCGA-PRAD.snp6.seg.gz", cohort="prad")
    comparison = compare_with_marker_paper(db, data_directory)
    assert comparison["tumors"] == 333
    assert comparison["agreement"] >= 0.96
    assert comparison["spearman"] >= 0.9


@pytest.mark.parametrize(
    ("name", "sample_count", "unit", "genome"),
    [
        ("EXCERPT.TCGA-BLCA.ascat3.allelic_specific.seg.txt", 1, "copies", "hg38"),
        ("TCGA-LAML.CBS_segments.tsv.gz", 191, "log2", "hg19"),
        ("TCGA-GBM.EXCERPT.all_data_by_genes.txt.gz", 577, "gistic", None),
        ("TCGA-GBM.EXCERPT.all_thresholded.by_genes.txt.gz", 577, "call", None),
        ("cbioportal_study_es_0.data_cna.txt.gz", 788, "call", None),
    ],
)
def test_format_is_detected(data_directory, name, sample_count, unit, genome):
    result = parse_file("copy_number", data_directory / "copy_number" / name).result
    assert (len(result.aliquots), result.aliquots[0].unit, result.genome) == (sample_count, unit, genome)


@pytest.mark.parametrize("name", ["all_lesions.conf_99.txt.gz", "amp_genes.conf_99.txt", "scores.gistic.gz"])
def test_gistic_peaks_are_rejected(data_directory, name):
    with pytest.raises(InputError, match="GISTIC's peaks"):
        parse_file("copy_number", data_directory / f"copy_number/TCGA-LAML.{name}")
