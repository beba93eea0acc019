-- One row per sample and copy number segment.
-- start: First position, as in the source file.
-- end: Last position.
-- log2_ratio: log2 of the copy number over the normal one. Zero copies give -5.
CREATE VIEW main.copy_number_segments AS
SELECT a.cohort, a.sample_id, s.chrom, s.first_pos AS start, s.last_pos AS "end",
       _store.log2_copy_ratio(s.value, a.unit) AS log2_ratio
FROM _store.segments s
JOIN _store.copy_number_parts a USING (load_id, item)
WHERE _store.is_kept(a.cohort, a.patient_id, a.sample_id);
