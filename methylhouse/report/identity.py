"""The section on sample identity, from the SNP probes of a cohort's arrays."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from methylhouse.analyses.figures.basic import draw_scatter
from methylhouse.analyses.figures.style import create_axes
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.warehouse.connection import Connection

_STATUS_DESCRIPTIONS = frozendict(
    swap="match across patients, while one of the two contradicts its own patient (swap)",
    mismatch="have one patient ID but come from two people (mismatch)",
    duplicate="come from one person, or identical twins, under two patient IDs (duplicate)",
    uncertain="have one patient ID, but too few SNPs or too much allelic loss to tell (uncertain)",
    confirmed="have one patient ID and match (confirmed)",
)
_MIN_PAIRS_FOR_MASKING = 5
_PAIRS_SQL = """
    SELECT * EXCLUDE (cohort) FROM _store.match_genotypes($cohort)
    ORDER BY list_position($statuses, status), sample_id, other_sample_id, aliquot, other_aliquot"""
_HAS_SNPS_SQL = "SELECT count(*) > 0 FROM methylation WHERE cohort = ? AND probe_id >= 'rs' AND probe_id < 'rt'"


def fetch_identity_checks(connection: Connection, cohort: str) -> pd.DataFrame | None:
    """Return the rows of the view `identity_checks` for `cohort`, problems first, or None if it has no SNP probes."""
    if not connection.fetch_value(_HAS_SNPS_SQL, [cohort]):
        return None
    return connection.fetch_frame(_PAIRS_SQL, {"cohort": cohort, "statuses": list(_STATUS_DESCRIPTIONS)})


def count_identity_problems(pairs: pd.DataFrame) -> int:
    """Return the number of `pairs` whose genotypes contradict their patient IDs."""
    return int(pairs.status.isin(["swap", "mismatch", "duplicate"]).sum())


def build_identity_section(cohort: str, pairs: pd.DataFrame) -> Section:
    """Describe, plot and list the `pairs` of `fetch_identity_checks` for `cohort`."""
    title = f"Identity in {cohort}"
    if pairs.empty:
        return Section(title, "No two arrays match at their SNP probes, and no patient has two with usable genotypes.")
    counts = pairs.status.value_counts().reindex(list(_STATUS_DESCRIPTIONS), fill_value=0)
    sentences = [
        f"Pairs of arrays that {_STATUS_DESCRIPTIONS[status]}: {counts[status]:,}."
        for status in _STATUS_DESCRIPTIONS
        if counts[status]
    ]
    if counts["mismatch"] >= _MIN_PAIRS_FOR_MASKING and not counts["confirmed"] + counts["swap"]:
        sentences.append("No patient's arrays match, so the SNP probes may have been masked by their provider.")
    items: list[Chart | DataTable] = [
        Chart("Agreement of genotypes. Strangers agree at about 0.4.", _plot_agreement(pairs)),
        DataTable("Pairs of arrays, problems first", pairs),
    ]
    return Section(title, " ".join(sentences), items)


def _plot_agreement(pairs: pd.DataFrame) -> Figure:
    figure, axes = create_axes("Share of SNPs with the same genotype", "Opposite homozygotes", height=3)
    draw_scatter(axes, pairs.agreement.to_numpy(float, na_value=np.nan), pairs.n_opposite, pairs.status)
    axes.set(xlim=(0, 1.03), ylim=(-1, max(pairs.n_opposite.max(), 10) + 1))
    return figure
