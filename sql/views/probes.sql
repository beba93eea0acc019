-- One row per probe of the loaded manifests.
-- pos: Position of the CpG, 1-based.
-- island_relation: Island, N_Shore, S_Shore, N_Shelf, S_Shelf or OpenSea.
CREATE VIEW main.probes AS
FROM _store.probe_sites;
