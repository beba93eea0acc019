"""The purity estimate against TCGA's ABSOLUTE calls, for docs/purity.md."""

import numpy as np
import pandas as pd
from cohorts import REAL_COHORTS, CohortCache

from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.preprocessing.feature_sample import load_feature_sample
from methylhouse.analyses.preprocessing.purity_axis import estimate_from_cohort

cohorts = CohortCache.from_command_line(__doc__)
reference_directory = cohorts.peer_directory.parent / "data" / "cohorts" / "tcga_reference"
absolute_path = reference_directory / "TCGA_mastercalls.abs_tables_JSedit.fixed.txt.gz"
absolute_purity = pd.read_csv(absolute_path, sep="\t", index_col="array").purity

print("| Cohort | Probes | Normals | Tumors with a call | Pearson's r | Mean difference |\n|---|---|---|---|---|---|")
for name in REAL_COHORTS:
    table = pd.read_csv(cohorts.generate_files(name) / "betas.tsv", sep="\t", index_col=0).sort_index()
    betas = load_feature_sample(Matrix.from_block(Block(table.index.to_numpy(), table.to_numpy()), table.columns))
    is_normal = table.columns.str[13:15] == "11"
    expected = absolute_purity.reindex(table.columns[~is_normal].str[:15])
    for normal_count in sorted({int(is_normal.sum()), 0}):
        estimate = estimate_from_cohort(betas[:, ~is_normal], betas[:, is_normal][:, :normal_count])
        actual = pd.Series(estimate.values.clip(0, 1) if estimate else np.nan, expected.index)
        print(
            f"| {name.upper()} | {len(betas):,} | {normal_count} | {expected.count()} | {actual.corr(expected):.2f} | "
            f"{(actual - expected).mean():+.2f} |"
        )
