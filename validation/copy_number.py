"""Copy number on real TCGA cohorts: agreement with the PRAD marker paper, and MFA against the fraction altered.

python -m validation.copy_number DATA_DIRECTORY
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

import methylhouse
from methylhouse.api import Warehouse
from validation.cohorts import REFERENCE_FILES

_BIN_BP = 500_000


def compare_with_marker_paper(db: Warehouse, data_directory: Path) -> dict[str, float]:
    """Compare the loaded cohort `prad` with the PTEN calls and the fraction altered of its marker paper."""
    paper = pd.read_csv(data_directory / "cohorts/tcga_prad/marker_paper_table.tsv.gz", sep="\t", dtype=str)
    values = db.sql("FROM copy_number JOIN copy_number_burden USING (cohort, sample_id) WHERE gene = 'PTEN'")
    tumors = paper.assign(sample_id=paper["sample"].str[:15]).merge(values[values.cohort == "prad"], how="left")
    published_fractions = tumors.Fraction_genome_altered.str.replace(",", ".").astype(float)
    is_lost, is_published_loss = tumors.call < 0, tumors.PTEN_CNA != "diploid"
    return {
        "tumors": len(tumors),
        "agreement": (is_lost == is_published_loss).mean(),
        "losses_found": (is_lost & is_published_loss).sum(),
        "deep_deletions_found": ((tumors.call == -2) & (tumors.PTEN_CNA == "homdel")).sum(),
        "spearman": tumors.fraction_altered.corr(published_fractions, method="spearman"),
    }


def _load_cohorts(db: Warehouse, data_directory: Path, scratch_directory: Path) -> None:
    cohorts = data_directory / "cohorts"
    for cohort, project in (("prad", "PRAD"), ("stad", "STAD"), ("glioma", "GBMLGG")):
        db.ingest("copy-number", data_directory / f"copy_number/TCGA-{project}.snp6.seg.gz", cohort=cohort)
    db.ingest("methylation", cohorts / "tcga_stad/methylation_chr3.tsv.gz", cohort="stad")
    db.ingest("expression", cohorts / "tcga_stad/expression_chr3.tsv.gz", cohort="stad", unit="log2")
    db.ingest("methylation", cohorts / "tcga_glioma/methylation_idh.tsv.gz", cohort="glioma")
    # The columns are GDC file IDs. The sample type is unknown, so patients with two files are left out.
    files = pd.read_csv(cohorts / "tcga_glioma/gbm_file_to_patient.csv").drop_duplicates("case_id", keep=False)
    counts = pd.read_csv(cohorts / "tcga_glioma/gbm_expression_counts.tsv.gz", sep="\t", index_col=0)
    counts[files.file_id].set_axis(files.case_id, axis=1).to_csv(scratch_directory / "counts.tsv", sep="\t")
    db.ingest("expression", scratch_directory / "counts.tsv", cohort="glioma", unit="counts")


def _print_mfa_correlation(db: Warehouse, cohort: str) -> None:
    run = db.run("instability", cohort=cohort, min_band=2)  # no band of these probe subsets has the default of 5 genes
    print(f"{cohort}: {len(run.table('genes'))} genes, {run.table('bands').cytoband.nunique()} bands")
    print(run.table("copy_number_correlation"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    data_directory = parser.parse_args().data_directory
    with tempfile.TemporaryDirectory() as directory, methylhouse.connect(Path(directory) / "real.duckdb") as db:
        for kind in ("genes", "probes", "tss", "cytobands"):
            db.load_reference(kind, data_directory / "reference" / REFERENCE_FILES[kind])
        _load_cohorts(db, data_directory, Path(directory))
        print("TSS:", compare_with_marker_paper(db, data_directory))
        db.load_reference("gene-spans", data_directory / "reference" / REFERENCE_FILES["gene-spans"])
        print("Spans:", compare_with_marker_paper(db, data_directory))
        _print_mfa_correlation(db, "glioma")
        _print_mfa_correlation(db, "stad")
        # All STAD genes but one lie in 3p22.2, which leaves MFA undefined. Bins of chr3 stand in for cytobands.
        bins_path = Path(directory) / "bins.tsv"
        bins_path.write_text("".join(f"chr3\t{i * _BIN_BP}\t{(i + 1) * _BIN_BP}\tp{i}\n" for i in range(100)))
        db.drop(reference="cytobands")
        db.load_reference("cytobands", bins_path)
        _print_mfa_correlation(db, "stad")


if __name__ == "__main__":
    main()
