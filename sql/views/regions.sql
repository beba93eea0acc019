-- One row per interval of the loaded BED files.
-- collection: The name passed at load, or the file name.
-- region_set: The interval's label where a file has a few labels, else the collection's name.
-- first_pos: First position, 1-based.
-- last_pos: Last position.
CREATE VIEW main.regions AS
SELECT DISTINCT collection, region_set, chrom, first_pos, last_pos FROM _store.ref_regions;
