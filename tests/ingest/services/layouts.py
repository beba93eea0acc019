"""Simulated files in the layouts of the services. Each docstring names the source of its layout."""

import gzip
import re


def encode_tsv(*rows):
    """Encode `rows`, each a list of cells or a string of cells separated by spaces."""
    return "".join("\t".join(map(str, row.split() if isinstance(row, str) else row)) + "\n" for row in rows).encode()


def publish_xena_project(server, project_id, datasets):
    """Serve `datasets` by type. The file names follow `XenaDataset.matrix` in ucscXena/xena-GDC-ETL."""
    server.files |= {f"/xena_gdc/{project_id}.{name}.tsv.gz": gzip.compress(body) for name, body in datasets.items()}


def encode_xena_betas(sample_ids, betas_by_probe):
    """Follow `merge_sample_cols` in xena_gdc_etl/xena_dataset.py, which writes a missing beta as an empty cell."""
    return encode_tsv(["Composite Element REF", *sample_ids], *([probe, *row] for probe, row in betas_by_probe.items()))


def encode_xena_mutations(mutated_sample, unmutated_sample):
    """Follow `snv_maf_matrix` in xena_gdc_etl/xena_dataset.py, whose row for an empty MAF has no aliquot barcode."""
    return encode_tsv(
        "sample gene chrom start end ref alt Tumor_Sample_Barcode Amino_Acid_Change effect callers dna_vaf",
        f"{mutated_sample} TP53 chr17 7675088 7675088 C T {mutated_sample}-11D-A000-08 p.R175H missense_variant "
        "muse;mutect2 0.4",
        [unmutated_sample, "", "", -1, -1, *[""] * 7],
    )


def encode_xena_clinical(patients_by_sample):
    """Follow `GDCPhenoset.transform` in xena_gdc_etl/xena_dataset.py, which reverses each field's dotted path.

    The first patient has three diagnoses, so its diagnosis cells are Python lists.
    """
    header = (
        "sample id case_id submitter_id gender.demographic age_at_index.demographic ajcc_pathologic_stage.diagnoses "
        "diagnosis_is_primary_disease.diagnoses sample_type.samples tissue_type.samples"
    )
    rows = []
    for index, (sample, patient) in enumerate(patients_by_sample.items()):
        case_id = f"{index:08}-0000-4000-8000-000000000000"
        diagnosis = ["Stage IIB", True] if index else [["Stage IIB", "", ""], [True, False, False]]
        rows.append([sample, case_id, case_id, patient, "male", 60 + index, *diagnosis, "Primary Tumor", "Tumor"])
    return encode_tsv(header, *rows)


def encode_series_matrix(platform, sample_ids, metadata=(), values=()):
    """Follow GEO's series matrix of GSE41169: quoted cells, and a table with only its header if there are no values.

    Args:
        platform: The GPL accession.
        sample_ids: The GSM accessions.
        metadata: Pairs of a `!Sample_` attribute and its cells.
        values: Rows of a feature ID and its values.
    """
    attributes = [("geo_accession", sample_ids), *metadata, ("platform_id", [platform] * len(sample_ids))]
    return encode_tsv(
        ["!Series_title", '"A simulated series"'],
        *([f"!Sample_{name}", *(f'"{cell}"' for cell in cells)] for name, cells in attributes),
        "!series_matrix_table_begin",
        [f'"{cell}"' for cell in ("ID_REF", *sample_ids)],
        *([f'"{feature}"', *row] for feature, *row in values),
        "!series_matrix_table_end",
    )


def publish_geo_directory(server, accession, directory, files):
    """Serve gzipped `files` with an index page, at the paths of mepylome 0.13.2, utils/downloader.py."""
    directory_path = f"/geo/series/{re.sub(r'\d{3}$', 'nnn', accession)}/{accession}/{directory}/"
    links = "".join(f'<a href="{name}">{name[:20]}..&gt;</a>\n' for name in files)
    server.files[directory_path] = f"<html><title>Index of {directory_path}</title><pre>{links}</pre></html>".encode()
    server.files |= {directory_path + name: gzip.compress(body) for name, body in files.items()}
