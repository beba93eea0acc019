-- One row per array that was read from IDAT files, replicates included. Analyses leave out those that did not pass.
-- chip: The barcode of the BeadChip, from the IDAT header.
-- position: The array's position on the chip, such as R02C01.
-- mean_intensity: The mean raw in-band intensity.
-- failed_share: The share of probes outside chrY that are NULL: not detected by pOOBAH, or without beads.
-- bisulfite_score: The converted share of the signal of the bisulfite controls, 0 to 1.
-- predicted_sex: female or male, from the detection of marker probes on chrY. NULL if that is ambiguous or the array has too little signal.
-- passed: Whether the array meets every quality limit.
-- reason: The limits that it misses. NULL if it passed.
-- array_id: The name of its IDAT files, without the channel and suffixes.
-- platform: 27K, 450K, EPIC or EPICv2.
-- dye_distortion: The red to green ratio of the brightest type I probes over that of the median ones.
-- y_intensity_ratio: The median corrected intensity of marker probes on chrY over the upper quartile of all probes.
-- used: Whether it is the sample's profile, and not a replicate.
CREATE VIEW main.array_qc AS
SELECT a.cohort, a.sample_id, q.chip, q.position, q.mean_intensity, q.failed_share, q.bisulfite_score, q.predicted_sex,
       q.reason IS NULL AS passed, q.reason, a.file_keys[1] AS array_id, a.platform, q.dye_distortion, q.y_intensity_ratio,
       a.used, a.path AS source
FROM _store.all_aliquots a
JOIN _store.arrays q ON q.load_id = a.load_id AND q.item = a.item
WHERE _store.is_kept(a.cohort, a.patient_id, a.sample_id);
