-- A hash of id in [0, 1) that is the same in every version of DuckDB.
CREATE MACRO _store.stable_fraction(id) AS ('0x' || left(md5(id), 8))::BIGINT / 4294967296;
