import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def load_arrays(db, tmp_path):
    """A function that loads arrays of shape (genes, patients) as a cohort and returns the warehouse.

    Row i is the gene Gi, with one promoter probe. `betas` may be None, and `normal_betas` belong to the first patients.
    """

    def write_table(file_name, table):
        table.to_csv(tmp_path / file_name, sep="\t", index=False, na_rep="NA")
        return tmp_path / file_name

    def load_references(genes, probe_ids, island_relation):
        positions = 10_000 * np.arange(1, len(genes) + 1)
        probes = pd.DataFrame(
            {"probe": probe_ids, "chrom": "chr1", "pos": positions, "island_relation": island_relation}
        )
        db.load_reference("probes", write_table("probes.tsv", probes), genome="hg19")
        start_sites = pd.DataFrame({"gene": genes, "chrom": "chr1", "tss": positions, "strand": "+"})
        db.load_reference("tss", write_table("tss.tsv", start_sites), genome="hg19")

    def load_cohort(
        betas, expression, *, normal_betas=None, purity=np.nan, clinical=None, cohort="c", island_relation="Island"
    ):
        gene_count, tumor_count = expression.shape
        genes = [f"G{index}" for index in range(gene_count)]
        probe_ids = [f"cg{index + 10**7}" for index in range(gene_count)]
        load_references(genes, probe_ids, island_relation)

        patient_ids = [f"P{index:03d}" for index in range(tumor_count)]
        normal_count = 0 if normal_betas is None else normal_betas.shape[1]
        tumors = pd.DataFrame({"patient": patient_ids, "tissue": "tumor", "purity": purity})
        samples = pd.concat([tumors, pd.DataFrame({"patient": patient_ids[:normal_count], "tissue": "normal"})])
        samples["sample"] = samples.patient + "-" + samples.tissue
        db.ingest("samples", write_table(f"{cohort}_samples.tsv", samples), cohort=cohort)

        table = pd.DataFrame(expression, pd.Index(genes, name="gene"), samples["sample"][:tumor_count]).reset_index()
        db.ingest("expression", write_table(f"{cohort}_expression.tsv", table), cohort=cohort, unit="log2")
        if betas is not None:
            all_betas = betas if normal_betas is None else np.c_[betas, normal_betas]
            table = pd.DataFrame(all_betas, pd.Index(probe_ids, name="probe"), samples["sample"]).reset_index()
            db.ingest("methylation", write_table(f"{cohort}_betas.tsv", table), cohort=cohort)
        if clinical:
            table = pd.DataFrame({"patient": patient_ids, **clinical})
            db.ingest("clinical", write_table(f"{cohort}_patients.tsv", table), cohort=cohort)
        return db

    return load_cohort
