"""GEO series matrices and platform tables."""

import pytest

from methylhouse import MethylhouseError
from tests.ingest.reading import expand_table, parse_file

SERIES_HEADER = """!Series_title|"A study"
!Sample_title|"first"|"second"
!Sample_geo_accession|"GSM1"|"GSM2"
!Sample_characteristics_ch1|"tissue: prostate cancer"|"age (y): 70"
!Sample_characteristics_ch1|"age (y): 61"|"tissue: adjacent benign"
!Sample_characteristics_ch1|"follow-up (months, max: 99): 12"|""
!Sample_characteristics_ch1|"outcome: B"|"outcome: "
!Sample_platform_id|"GPL21145"|"GPL21145"
!series_matrix_table_begin
"ID_REF"|"GSM1"|"GSM2"
"""


def test_geo_characteristics_are_mapped(write_file):
    text = SERIES_HEADER.replace(", max: 99", ", rounded") + '"cg01"|0.25|null\n!series_matrix_table_end'
    mappings = ("recurrence_months=follow-up (months, rounded)", "recurrence_event=outcome:B=1,A=0")
    parsed = parse_file("methylation", write_file("GSE1_series_matrix.txt", expand_table(text)), map=mappings)
    assert (parsed.values, parsed.first_aliquot.platform) == ({"GSM1": {"cg01": 0.25}, "GSM2": {"cg01": None}}, "EPIC")
    assert parsed.get_rows("records", "sample", "tissue") == [("GSM1", "tumor"), ("GSM2", "normal")]
    assert parsed.get_subject_rows("facts", "field", "value") == [("GSM1", "age", "61"), ("GSM2", "age", "70")]
    assert parsed.get_subject_rows("outcomes", "endpoint", "days", "event") == [("GSM1", "recurrence", 365.25, 1)]


@pytest.mark.parametrize("probe_id", ["1007_s_at", "ILMN_1343291", "7892501", "A_23_P100001"])
def test_geo_array_series_requires_gene_table(write_file, probe_id):
    rows = f'"{probe_id}"|7.5|8.5\n"2_at"|5.5|6.5\n"3_at"|4.5|4.5\n!series_matrix_table_end'
    series = write_file("GSE1_series_matrix.txt", expand_table(SERIES_HEADER + rows))
    with pytest.raises(MethylhouseError, match="`gene_table`"):
        parse_file("expression", series)
    platform = f"#ID = probe\n#Gene Symbol = gene\nID|Gene Symbol\n{probe_id}|DDR1\n2_at|A /// B\n3_at|"
    parsed = parse_file("expression", series, gene_table=str(write_file("GPL1.txt", expand_table(platform))))
    assert (parsed.values["GSM2"], parsed.first_aliquot.unit) == ({probe_id: 8.5}, "log2")
    assert "2 rows that name no single gene" in parsed.diagnostics
