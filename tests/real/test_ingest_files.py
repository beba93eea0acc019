"""Loads of real files, compared with an independent parser."""

import csv
import gzip
import io
import re
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pytest

from methylhouse import MethylhouseError
from methylhouse.ingest.options import Options, Source
from tests.ingest.reading import parse_file


def read_text(path):
    return (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()


def read_frame(path, comment="#", **options):
    lines = [line for line in read_text(path).splitlines() if line.strip() and not line.startswith(comment)]
    return pd.read_csv(io.StringIO("\n".join(lines)), sep="\t", low_memory=False, **options)


def find_files(data, *patterns):
    matches = [sorted(data.glob(pattern)) for pattern in patterns]
    assert all(matches)
    return [path for paths in matches for path in paths]


def load_separate_cohorts(db, kind, paths, **options):
    """Load each of `paths` into a cohort named after it, in one commit."""
    db.load([Source(kind, path, str(path), Options(**options)) for path in paths])


def assert_values_stored(db, assay, path, expected):
    """Compare the stored values with `expected` (features x aliquots), and return the features that are not stored."""
    feature, value = ("probe_id", "beta") if assay == "methylation" else ("gene_id", "value")
    profiles = db.sql("SELECT aliquot, used FROM aliquots WHERE cohort = ?", [str(path)])
    assert sorted(profiles.aliquot) == sorted(expected.columns), path
    used = sorted(profiles.aliquot[profiles.used])
    actual = db.arrow(
        f"""SELECT {feature} AS feature, list({value} ORDER BY aliquot) AS row
            FROM {assay} JOIN profiles USING (cohort, sample_id) WHERE cohort = ? GROUP BY 1""",
        [str(path)],
    )
    values = actual["row"].combine_chunks().flatten().to_numpy(zero_copy_only=False).reshape(len(actual), -1)
    names = actual["feature"].to_pylist()
    np.testing.assert_allclose(values, expected.loc[names, used].to_numpy(float), rtol=2e-7, err_msg=str(path))
    return set(expected.index) - set(names)


def test_betas_match_independent_parser(data_directory, db):
    matrix_paths = find_files(data_directory, "cohorts/*/methylation*.tsv.gz", "formats/geo_supplementary/*processed*")
    expected = {path: read_frame(path, index_col=0) for path in matrix_paths if "samples" not in path.name}
    for path in find_files(data_directory, "formats/tcga_legacy_methylation/**/*.txt", "formats/firehose/*"):
        table = read_frame(path, index_col=0, header=[0, 1])
        expected[path] = table.loc[:, [name.lower() == "beta_value" for _, name in table]].droplevel(1, axis=1)
    [series] = find_files(data_directory, "formats/geo_series_matrix/*")
    expected[series] = read_frame(series, "!", index_col=0)
    [sesame], [liftover] = (
        find_files(data_directory, "formats/gdc_sesame*/*"),
        find_files(data_directory, "formats/gdc_liftover*/*"),
    )
    expected[sesame] = read_frame(sesame, index_col=0, names=["probe", "EXCERPT"])
    expected[liftover] = read_frame(liftover, index_col=0).Beta_value.to_frame("EXCERPT.gdc_hg38")
    [signals] = find_files(data_directory, "formats/geo_supplementary/*signal*")
    table = read_frame(signals, index_col=0)
    methylated, unmethylated, p_values = (
        table.filter(regex=f"(?i){role}").rename(columns=lambda name: " ".join(name.split()[:2]))
        for role in (" methylated", " unmethylated", "detection")
    )
    expected[signals] = (methylated / (methylated + unmethylated + 100)).where(p_values <= 0.01)
    load_separate_cohorts(db, "methylation", expected)
    for path, betas in expected.items():
        assert not assert_values_stored(db, "methylation", path, betas)


def test_expression_matches_independent_parser(data_directory, db):
    expected = {path: read_frame(path, index_col=0) for path in find_files(data_directory, "cohorts/*/expression*")}
    for path in find_files(data_directory, "formats/wide_matrix/*", "formats/cbioportal/*/data_expression*"):
        table = read_frame(path, dtype={"Entrez_Gene_Id": str})
        entrez = "|" + table.pop("Entrez_Gene_Id").str.strip()
        expected[path] = table.set_index(table.pop("Hugo_Symbol") + entrez.fillna("").replace("|0", ""))
    for path in find_files(data_directory, "cohorts/gdc_formats/*star*", "formats/gdc_star_counts/*"):
        expected[path] = read_frame(path, index_col=0).unstranded[4:].to_frame(path.name.split(".")[0])
    for path in find_files(data_directory, "cohorts/gdc_formats/*htseq*", "formats/htseq_counts/*"):
        expected[path] = read_frame(path, index_col=0, names=["gene", re.split(r"\.|_all", path.name)[0]])[:-5]
    for path, table in expected.items():
        table.index = table.index.astype(str)
        table = table.iloc[np.argsort(-table.mean(axis=1).to_numpy(), kind="stable")]
        expected[path] = table[~table.index.duplicated()]
    load_separate_cohorts(db, "expression", expected)
    for path, values in expected.items():
        unused = assert_values_stored(db, "expression", path, values)
        if "star" in path.name:  # the IDs of one symbol collapse
            symbols = read_frame(path, index_col=0).gene_name.dropna()
            assert len(unused) == symbols.duplicated().sum()
        else:
            assert len(unused) == values.index.str.split("|").str[0].drop("?", errors="ignore").duplicated().sum()
    units = dict(db.sql("SELECT DISTINCT cohort, unit FROM profiles").to_numpy())
    log2_cohorts = {path.parent.name for path in expected if units[str(path)] == "log2"}
    assert log2_cohorts == {"tcga_lihc", "tcga_lusc", "tcga_stad", "study_es_0"}


def test_genome_wide_counts_match_sample_sheet(data_directory):
    path = data_directory / "cohorts/tcga_glioma/gbm_expression_counts.tsv.gz"
    counts, actual = (
        read_frame(path, index_col=0).filter(regex="^ENSG", axis=0).sort_index(),
        parse_file("expression", path),
    )
    for aliquot in actual.result.aliquots:
        genes, values = actual.arrays[aliquot.name]
        assert np.array_equal(values, counts[aliquot.name].to_numpy(np.float32))
        assert aliquot.library_size == pytest.approx(counts[aliquot.name].sum())
    assert genes == list(counts.index)
    sheet = parse_file("samples", path.with_name("gbm_file_to_patient.csv")).get_rows("records", "sample", "aliases")
    assert {alias for _, [alias] in sheet} == set(counts.columns)
    assert len({sample for sample, _ in sheet}) == 162


def test_mutations_match_independent_parser(data_directory, db):
    paths = find_files(data_directory, "**/*.maf*")
    load_separate_cohorts(db, "mutations", paths)
    for path in paths:
        calls = read_frame(
            path, keep_default_na=False, quoting=csv.QUOTE_NONE, usecols=lambda name: name in MAF_COLUMNS
        )
        barcodes = calls.pop("Tumor_Sample_Barcode")
        start = calls.filter(regex="Start_[Pp]osition").iloc[:, 0]
        expected = zip(barcodes, start, calls.Variant_Classification, calls.Reference_Allele, strict=True)
        used = db.sql("SELECT aliquot, used FROM aliquots WHERE cohort = ?", [str(path)]).set_index("aliquot").used
        actual = db.sql(
            """SELECT aliquot, pos, variant_class, coalesce(ref, '') FROM mutations
               JOIN profiles USING (cohort, sample_id) WHERE cohort = ?""",
            [str(path)],
        )
        assert len(used) == max(barcodes.nunique(), 1), path
        used_aliquots = set(used.index[used])
        assert Counter(actual.itertuples(False, None)) == Counter(row for row in expected if row[0] in used_aliquots), (
            path
        )


MAF_COLUMNS = {"Tumor_Sample_Barcode", "Start_Position", "Start_position", "Variant_Classification", "Reference_Allele"}
MISSING_PATTERN = re.compile(
    r"(?i)|na|n/a|nan|'?--|-|\.|\?|unknown|not (reported|available|applicable)|null|\[[a-z ]+\]"
)


def test_clinical_cells_match_independent_parser(data_directory):
    paths = find_files(
        data_directory,
        *("cohorts/*/*clinical*", "cohorts/*/*phenotype*", "cohorts/*/marker*", "cohorts/*/gdc_slide*"),
        *("cohorts/tcga_reference/*.gz", "formats/bcr_biotab/*", "formats/gdc_clinical/*/*"),
        *("formats/gdc_biospecimen/*/*", "formats/cbioportal/*/data_*clinical*", "formats/xena/*[xz]"),
    )
    for path in paths:
        lines = [line for line in read_text(path).splitlines() if line and not line.startswith("#")]
        header, *rows = csv.reader(lines, delimiter="\t")
        rows = rows[next((i + 1 for i in (0, 1) if "CDE_ID:" in lines[i + 1]), 0) :]
        actual = parse_file("clinical", path)
        stored = defaultdict(dict)
        for record, attribute, value in actual.get_rows("cells"):
            stored[attribute][record] = value
        assert actual.result.row_count == len(rows), path
        for name, column in zip(header, zip(*rows, strict=True), strict=True):
            raw_cells = {i: re.sub(r"^(-?\d+),(\d+)$", r"\1.\2", cell.strip()) for i, cell in enumerate(column)}
            filled = {i for i, cell in raw_cells.items() if not MISSING_PATTERN.fullmatch(cell)}
            assert filled <= stored[name].keys(), (path, name)
            assert stored[name].items() <= raw_cells.items(), (path, name)
        subjects = {patient or sample for patient, sample in actual.get_rows("records", "patient", "sample")}
        if "case_submitter_id" in header:
            assert subjects == set(stored["case_submitter_id"].values()), path
        else:
            assert all(subject.startswith(("TCGA", "TEST")) for subject in subjects), path


def test_cdr_workbook_equals_cdr_table(data_directory):
    workbook, table = (
        parse_file("clinical", data_directory / "cohorts/tcga_reference" / name)
        for name in ("TCGA-CDR-SupplementalTableS1.xlsx", "tcga_cdr.tsv.gz")
    )
    assert workbook.result.tables == table.result.tables
    cdr = read_frame(data_directory / "cohorts/tcga_reference/tcga_cdr.tsv.gz", index_col=0)
    outcomes = pd.DataFrame(workbook.get_subject_rows("outcomes", "endpoint", "days", "event")).set_index(0)
    for endpoint in ("OS", "DSS", "DFI", "PFI"):
        expected = cdr[[f"{endpoint}.time", endpoint]].dropna(how="all")
        np.testing.assert_array_equal(outcomes.loc[outcomes[1] == endpoint.lower(), [2, 3]], expected)
    facts = pd.DataFrame(workbook.get_subject_rows("facts", "field", "value")).pivot(index=0, columns=1, values=2)
    stage = cdr.ajcc_pathologic_tumor_stage.str.extract(r"^Stage (IV|I+)")[0].dropna()
    assert facts.stage[stage.index].equals(stage.map({"I": "1", "II": "2", "III": "3", "IV": "4"}))
    assert facts.sex[cdr.index].equals(cdr.gender.str.lower())


def test_purity_matches_independent_parser(data_directory, db):
    slides = find_files(data_directory, "cohorts/*/gdc_slide*", "formats/gdc_biospecimen/*/slide.tsv")
    [absolute, aran] = find_files(
        data_directory, "cohorts/tcga_reference/*abs_tables*", "cohorts/tcga_reference/purity_aran*"
    )
    load_separate_cohorts(db, "clinical", [*slides, absolute, aran])
    expected = {}
    for path in slides:
        table = read_frame(path).rename(columns=lambda name: name.replace("samples.", "sample_").split(".")[-1])
        percent = table[["percent_tumor_cells", "percent_tumor_nuclei"]].apply(pd.to_numeric, errors="coerce")
        expected[path] = "slide", percent.groupby(table.sample_submitter_id.str[:15]).mean().mean(axis=1) / 100
    table = read_frame(absolute)
    expected[absolute] = "absolute", table.purity.groupby(table["array"].str[:15]).mean()
    table = read_frame(aran)
    expected[aran] = "cpe", table.CPE.groupby(table["Sample ID"].str[:15]).mean()
    for path, (method, purity) in expected.items():
        actual = db.sql("FROM samples WHERE cohort = ? AND purity IS NOT NULL", [str(path)]).set_index("sample_id")
        assert set(actual.purity_method) == {method}
        assert actual.purity.to_dict() == pytest.approx(purity.dropna().to_dict()), path


def test_gdc_survival_matches_in_each_export_format(data_directory, db):
    directories = find_files(data_directory, "formats/gdc_clinical/*")
    load_separate_cohorts(db, "clinical", directories)
    for directory in directories:
        tables = [read_frame(path, na_values="'--") for path in sorted(directory.glob("[cf]*.tsv"))]
        rows = pd.concat(tables).rename(columns={"cases.submitter_id": "case_submitter_id"})
        cases = rows.groupby("case_submitter_id")
        status = cases[rows.filter(like="vital_status").columns[0]].first()
        death = cases[rows.filter(like="days_to_death").columns[0]].max()
        contact = cases[list(rows.filter(regex="days_to_(last_)?follow_up").columns)].max().max(axis=1)
        days = death.where(status == "Dead", contact)[status.isin(["Dead", "Alive"])].dropna()
        actual = db.sql("FROM survival WHERE cohort = ? AND endpoint = 'os'", [str(directory)]).set_index("patient_id")
        assert len(actual) > 20
        assert actual.days.to_dict() == days.to_dict()
        assert actual.event.to_dict() == (status[days.index] == "Dead").to_dict()


def test_sample_sheets_give_samples_and_aliases(data_directory):
    for path in find_files(data_directory, "formats/gdc_sample_sheet/*"):
        sheet, rows = read_frame(path), parse_file("samples", path).get_rows("records", "sample", "aliases")
        tumors = [min(cell.split(", "), key=lambda barcode: barcode[13:15]) for cell in sheet["Sample ID"]]
        assert [(sample, aliases[0]) for sample, aliases in rows] == list(zip(tumors, sheet["File ID"], strict=True))
    chips = parse_file("samples", data_directory / "formats/illumina_sample_sheet/lung_test_set.csv")
    assert chips.get_rows("records", "sample", "aliases")[0] == ("C1", ["7990895118_R03C02"])
    assert (
        parse_file("samples", data_directory / "formats/gdc_api/metadata.cart.2018-05-15.json").result.row_count == 44
    )


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("cohorts/tcga_stad/methylation_27k_7samples.csv.gz", r"line \d+: -0.0\d+ .* outside 0 to 1"),
        ("formats/genomestudio/exampledata.samples.txt", "GoldenGate"),
        ("formats/cbioportal/study_es_0/data_methylation_hm27.txt", "anti-correlated"),
        ("formats/cbioportal/prad_pancan_meta_only/data_methylation_hm450.txt", "Git LFS pointer"),
    ],
)
def test_unsupported_methylation_file_is_rejected(data_directory, name, cause):
    with pytest.raises(MethylhouseError, match=cause):
        parse_file("methylation", data_directory / name)


@pytest.mark.parametrize(
    ("kind", "name", "row_count", "genome", "first_row"),
    [
        ("mask", "reference/masks/zhou*", 60466, None, None),
        ("mask", "reference/masks/dbsnp*", 17120, None, None),
        ("mask", "reference/masks/chen*", 29233, None, ("cg00001510", "chen2013_cross_reactive")),
        ("islands", "reference/genome/cpg*", 27718, "hg19", ("chr1", 28736, 29810)),
        ("islands", "formats/ucsc/*", 300, None, ("chr1", 3531625, 3531843)),
        ("cytobands", "reference/genome/*hg38*", 862, "hg38", ("chr1", 1, 2300000, "p36.33")),
        ("probes", "reference/probes/*hg38*", 485577, "hg38", ("cg00000029", "chr16", 53434200, None)),
        ("probes", "formats/xena/illumina*", 2000, "hg38", ("cg00000292", "chr16", 28878779, None)),
        ("probes", "formats/illumina_manifest/*", 18, "hg19", ("cg00035864", "chrY", 8553009, None)),
        ("tss", "reference/genes/refseq*", 28489, "hg19", ("AADACL3", "AADACL3", "chr1", 12776118, "+")),
        ("tss", "reference/genes/ens*", 60482, "hg19", ("ENSG00000271782", "RP5-850O15.4", "chr1", 50902978, "-")),
        ("tss", "reference/genes/gencode*", 60660, "hg38", ("ENSG00000223972.5", "DDX11L1", "chr1", 11869, "+")),
        ("tss", "formats/gtf/ensembl*", 235, "hg19", ("ENSG00000223972", "DDX11L1", "chr1", 11869, "+")),
        ("genes", "formats/hgnc/*", 300, None, None),
        ("network", "formats/string/*links.v12*", 7, None, ("9606.ENSP00000000233", "9606.ENSP00000356607", 173)),
        ("network", "formats/string/*info*", 4, None, ("9606.ENSP00000000233", "ARF5")),
        ("cell-types", "reference/deconvolution/*FibIC*", 716 * 3, None, None),
        ("gene-sets", "reference/genesets/hallmark*", 7322, None, None),
    ],
)
def test_references_give_rows_and_genome(data_directory, kind, name, row_count, genome, first_row):
    result = parse_file(kind, *find_files(data_directory, name)).result
    [rows] = result.tables.values()
    assert (len(rows), result.genome) == (row_count, genome)
    assert first_row in (None, tuple(rows.slice(0, 1).to_pylist()[0].values()))
