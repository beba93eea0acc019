-- One row per upper-case identifier that maps to exactly one gene, at its best rank: 1 an Entrez or Ensembl ID,
-- 2 the current symbol, 3 a previous symbol, 4 an alias, 5 an ID that occurs only in a non-HGNC table.
CREATE TABLE _store.gene_keys AS
WITH hgnc AS (FROM _store.ref_genes WHERE official),
symbol_changes AS (
    SELECT previous_symbol, min(symbol) AS symbol
    FROM (SELECT unnest(previous) AS previous_symbol, symbol FROM hgnc)
    WHERE previous_symbol NOT IN (SELECT symbol FROM hgnc)
    GROUP BY previous_symbol
    HAVING count(DISTINCT symbol) = 1
),
candidate_keys AS (
    SELECT unnest([entrez_id, ensembl_id]) AS key, symbol, 1 AS rank FROM hgnc
    UNION ALL SELECT symbol, symbol, 2 FROM hgnc
    UNION ALL SELECT unnest(previous), symbol, 3 FROM hgnc
    UNION ALL SELECT unnest(aliases), symbol, 4 FROM hgnc
    UNION ALL
    SELECT unnest([g.entrez_id, g.ensembl_id]), coalesce(r.symbol, g.symbol), 5
    FROM _store.ref_genes g
    LEFT JOIN symbol_changes r ON r.previous_symbol = g.symbol
    WHERE NOT g.official
),
keys_by_rank AS (
    SELECT upper(key) AS key, rank, min(symbol) AS symbol, min(symbol) = max(symbol) AS is_unique
    FROM candidate_keys
    WHERE key <> ''
    GROUP BY ALL
)
SELECT key, arg_min(symbol, rank) AS symbol, min(rank) AS rank
FROM keys_by_rank
GROUP BY key
HAVING arg_min(is_unique, rank);
