"""Tests random and planted CpG lists on the 450K array and real gene sets, for docs/analyses/enrich.md."""

import numpy as np
import pandas as pd
from cohorts import CohortCache

from methylhouse.analyses.enrich.annotation import Annotation
from methylhouse.analyses.enrich.fit import fit_enrichment
from methylhouse.analyses.enrich.params import EnrichParams
from methylhouse.analyses.framework.result import Hits
from methylhouse.analyses.stats.multiple_testing import compute_q_values

DRAW_COUNT = 100
LIST_LENGTHS = (200, 5000)
PLANTED_SET = "HALLMARK_HYPOXIA"

if __name__ == "__main__":
    cohorts, rng = CohortCache.from_command_line(__doc__), np.random.default_rng(1)
    with cohorts.open_warehouse("small1") as db:
        db.load_reference("gene-sets", sorted((cohorts.data_directory / "reference/genesets").iterdir()))
        annotation = Annotation.from_untracked_query(db.sql)
        probes = db.sql("SELECT probe_id FROM probes ORDER BY 1").probe_id.to_numpy()

        def test_probe_list(selected_probes: np.ndarray) -> pd.DataFrame:
            return fit_enrichment([Hits("list", "probe", selected_probes, probes)], annotation, EnrichParams()).tables[
                "terms"
            ]

        for length in LIST_LENGTHS:
            term_tables = (test_probe_list(rng.choice(probes, length, replace=False)) for _ in range(DRAW_COUNT))
            counts = np.array(
                [(rows.enriched.sum(), (compute_q_values(rows.p_uncorrected) < 0.05).sum()) for rows in term_tables]
            )
            print(
                f"{length:,} random CpGs, corrected and not: a term in {(counts > 0).sum(axis=0)} "
                f"of {DRAW_COUNT} draws,"
            )
            print(f"  with a median of {np.median(counts, axis=0)} terms")
        members = db.sql("SELECT gene FROM gene_sets WHERE set_id = ?", [PLANTED_SET]).gene
        member_probes = annotation.nearest_gene.index[annotation.nearest_gene.isin(members)].sort_values()
        rows = test_probe_list(
            np.r_[rng.choice(probes, 950, replace=False), rng.choice(member_probes, 50, replace=False)]
        )
        print(f"50 CpGs of {PLANTED_SET} among 1,000, and {len(rows):,} sets tested:")
        print(rows[["set_id", "size", "hits", "q"]].head(3))
