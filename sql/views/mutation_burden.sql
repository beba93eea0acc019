-- One row per cohort and sequenced sample, those without a mutation included.
-- mutations: Number of its non-synonymous calls that pass the filters.
-- genes: Number of genes with such a call.
-- per_mb: Calls per megabase, for an exome of 30 Mb. mutation_burden_over takes another size.
-- hypermutated: Whether per_mb is above 10.
CREATE VIEW main.mutation_burden AS
FROM main.mutation_burden_over(30);
