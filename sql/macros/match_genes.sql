-- One row per gene_id and alias of the table id_table, with its symbol and the rank of the match (1 is best).
-- An Entrez or Ensembl ID outranks the symbol listed with it. An unmatched ID falls back to its alias or first component.
CREATE MACRO _store.match_genes(id_table) AS TABLE
WITH id_parts AS (
    SELECT gene_id, alias, list_filter(string_split(gene_id, '|') || [alias], lambda part: part NOT IN ('', '?')) AS parts
    FROM (SELECT DISTINCT gene_id, alias FROM query_table(id_table) WHERE gene_id IS NOT NULL)
),
lookup_keys AS (
    SELECT gene_id, alias, regexp_replace(upper(trim(part)), '^(?:(ENSG\d+)(?:\.\d+)?(?:_\d+)?(?:_PAR_Y)?|ID(\d\d+|[5-9]))$', '\1\2') AS key,
           upper(trim(part)) AS full_key
    FROM (SELECT gene_id, alias, unnest(parts) AS part FROM id_parts)
),
matches AS (
    SELECT k.gene_id, k.alias, arg_min(g.symbol, (g.rank, g.symbol)) AS symbol, min(g.rank) AS rank
    FROM (SELECT gene_id, alias, unnest([key, full_key]) AS key FROM lookup_keys) k
    JOIN _store.gene_keys g USING (key)
    GROUP BY k.gene_id, k.alias
)
SELECT p.gene_id, p.alias,
       coalesce(m.symbol, p.alias, regexp_replace(p.parts[1], '^(ENSG\d+)\.\d+.*$', '\1'), p.gene_id) AS gene,
       coalesce(m.rank, 6) + CASE WHEN p.gene_id LIKE '%\_PAR\_Y' ESCAPE '\' THEN 10 ELSE 0 END AS rank
FROM id_parts p
LEFT JOIN matches m ON m.gene_id = p.gene_id AND m.alias IS NOT DISTINCT FROM p.alias;
