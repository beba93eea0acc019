"""PCA of the most variable probes, and selection of the probes that load on the batch's component."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.linalg import eigh
from scipy.special import fdtrc

from methylhouse.analyses.framework.arrays import FloatArray, IntArray, StringArray
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.framework.result import Result, Step
from methylhouse.analyses.mask.params import MaskParams
from methylhouse.analyses.preprocessing.batches import compute_between_batch_fraction
from methylhouse.analyses.preprocessing.values import fill_with_medians
from methylhouse.analyses.stats.multiple_testing import compute_q_values
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option, format_command_option, render_message

_SEARCHED_COMPONENT_COUNT = 10


def fit_mask(matrices: Sequence[Matrix], samples: pd.DataFrame, params: MaskParams) -> Result:
    """Find the principal component that is associated with the batch, and mask the probes that load on it most.

    Args:
        matrices: The betas of each cohort, of shape (probes, samples).
        samples: `cohort`, `sample_id` and `batch` of each column of the concatenated matrices.
        params: The probe counts and thresholds.

    Raises:
        UsageError: There are too few variable probes or principal components.
    """
    batch_codes = pd.factorize(samples.batch)[0]
    probes = _select_variable_probes(matrices, params)
    centered = _load_centered_betas(matrices, probes)
    variances, scores = _compute_components(centered, params.component)

    components = _run_anova(scores, batch_codes).assign(component=range(1, len(variances) + 1), variance=variances)
    index = params.component - 1 if params.component else int(components.batch_share.argmax())
    is_significant = components.q[index] <= params.fdr
    tables = {
        "components": components.assign(chosen=is_significant & (components.index == index)),
        "samples": samples.assign(position=scores[:, index], other=scores[:, 0 if index else 1]),
    }
    steps = [Step("Most variable probes decomposed", len(probes))]
    description = (
        f"component {index + 1}, with {components.batch_share[index]:.0%} of its variance between batches "
        f"(q = {components.q[index]:.2g})"
    )
    if not is_significant:
        finding = f"No probe is masked: the batch does not show in {description}."
        return Result(finding=finding, tables=tables, steps=steps, stopped_at="component")

    ranked_probes = _rank_probes(probes, centered, scores[:, index], batch_codes, params)
    masked_count = int(ranked_probes.masked.sum())
    finding = render_message(
        t"The batch shows in {description}. The {masked_count:,} probes that load on it most were found. A run with "
        t"{Option('name')} saves them as a mask, which sound runs then apply to every cohort; {Option('masks')} "
        t"chooses otherwise.",
        format_command_option,
    )
    return Result(
        finding=finding,
        tables=tables | {"probes": ranked_probes},
        steps=[*steps, Step("Probes masked", masked_count)],
        stopped_at=None if masked_count else "probes",
    )


def _select_variable_probes(matrices: Sequence[Matrix], params: MaskParams) -> StringArray:
    """Return, sorted by name, the probes with the highest pooled variance among those that every cohort measures."""

    def compute_moments(block: Block) -> pd.DataFrame:
        is_measured = ~np.isnan(block.values)
        values, counts = np.where(is_measured, block.values, np.float64(0)), np.count_nonzero(is_measured, axis=1)
        sums = {"n": counts, "total": values.sum(axis=1), "squares": np.vecdot(values, values)}
        return pd.DataFrame(sums, block.features)[1 - counts / values.shape[1] <= params.max_missing]

    moments = pd.concat(matrices[0].map_blocks(compute_moments))
    for matrix in matrices[1:]:
        moments += pd.concat(matrix.map_blocks(compute_moments))
    variances = (moments.squares - moments.total**2 / moments.n) / (moments.n - 1)
    variances = variances[variances > 1e-12]
    if len(variances) < 2:
        raise UsageError(
            t"The batches share no measured probes that vary. Check their platforms and {Option('max_missing')}."
        )
    return np.asarray(np.sort(variances.nlargest(params.variable).index.to_numpy(object)))


def _load_centered_betas(matrices: Sequence[Matrix], probes: StringArray) -> FloatArray:
    """Concatenate the cohorts' betas, impute each cohort's missing values with its medians, and center each probe."""
    values = np.hstack(
        [fill_with_medians(matrix.select_subset(features=probes).load_values().values) for matrix in matrices],
        dtype=float,
    )
    values -= values.mean(axis=1, keepdims=True)
    return values


def _compute_components(centered: FloatArray, required_component: int | None) -> tuple[FloatArray, FloatArray]:
    """Return each leading component's fraction of the variance, and the scores of shape (samples, components)."""
    gram_matrix = centered.T @ centered
    sample_count, component_count = len(gram_matrix), max(_SEARCHED_COMPONENT_COUNT, required_component or 0)
    eigenvalues, eigenvectors = eigh(
        gram_matrix, subset_by_index=(max(0, sample_count - component_count), sample_count - 1)
    )
    nonzero = np.flatnonzero(eigenvalues > 1e-9 * eigenvalues[-1])[::-1]
    if len(nonzero) < max(2, required_component or 0):
        raise UsageError(f"These samples have only {len(nonzero)} principal components. Use more samples or probes.")
    return eigenvalues[nonzero] / np.trace(gram_matrix), eigenvectors[:, nonzero] * np.sqrt(eigenvalues[nonzero])


def _rank_probes(
    probes: StringArray, centered: FloatArray, scores: FloatArray, batch_codes: IntArray, params: MaskParams
) -> pd.DataFrame:
    """Build the result table `probes`, by descending absolute loading on the component with these `scores`."""
    loadings = centered @ scores
    table = _run_anova(centered.T, batch_codes).assign(probe_id=probes, loading=loadings / np.linalg.norm(loadings))
    table = table.sort_values("loading", key=np.abs, ascending=False, kind="stable", ignore_index=True)
    return table.assign(masked=(table.index < params.probes) & (table.q <= params.fdr))


def _run_anova(values: FloatArray, batch_codes: IntArray) -> pd.DataFrame:
    """Run a one-way ANOVA by batch on each column of `values`, of shape (samples, columns)."""
    fractions = np.minimum(compute_between_batch_fraction(values, batch_codes), 1 - 1e-15)
    between_df, within_df = batch_codes.max(), len(batch_codes) - batch_codes.max() - 1
    p = fdtrc(between_df, within_df, fractions / (1 - fractions) * within_df / between_df)
    return pd.DataFrame({"batch_share": fractions, "q": compute_q_values(p)})
