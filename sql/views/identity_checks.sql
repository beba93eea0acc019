-- One row per pair of a cohort's methylation arrays that have one patient ID, or that match at their SNP (rs) probes.
-- other_sample_id: The sample of the second array. It equals sample_id for replicates.
-- status: Within a patient: confirmed, mismatch or uncertain. Across patients: swap if either array has a mismatch, else duplicate.
-- other_patient_id: The patient of the second array.
-- n_snps: The number of SNPs with a genotype on both arrays.
-- agreement: The share of those with the same genotype. It is about 0.4 between strangers.
-- n_opposite: The number of those at which the arrays are opposite homozygotes.
-- aliquot: The first array's ID in the source file or its sample sheet.
-- other_aliquot: That of the second array.
CREATE VIEW main.identity_checks AS
FROM _store.match_genotypes(NULL);
