"""Two-component Gaussian mixtures of the methylation index, and their comparison with a single Gaussian."""

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray
from methylhouse.analyses.preprocessing.values import compute_row_medians
from methylhouse.analyses.silencing.kernels import fit_mixture
from methylhouse.analyses.silencing.params import SilencingParams

# A mixture also fits a skewed unimodal distribution better than one Gaussian, but its density then has no deep minimum.
MAX_VALLEY_RATIO = 0.5
_EXTRA_PARAMETER_COUNT = 3  # the second component's mean, standard deviation and weight


def fit_mixtures(methylation_index: FloatArray, params: SilencingParams) -> pd.DataFrame:
    """Fit a mixture to each gene, starting from a split at its median.

    Args:
        methylation_index: Of shape (genes, tumors), with NaN for missing values.
        params: `min_sd` and `em_iterations` control the fit.

    Returns:
        One row per gene, with the columns of the result table `mixtures` other than `gene` and `classifier`. The fitted
        values are NaN if no value is above the median.
    """
    fitted_values = np.full((len(methylation_index), 6), np.nan)
    for row, median in enumerate(compute_row_medians(methylation_index)):
        values = methylation_index[row][~np.isnan(methylation_index[row])]
        if (values > median).any():
            min_sd = max(params.min_sd, 1e-7 * np.ptp(values) / 2)
            *components, log_likelihood = fit_mixture(values, median, min_sd, params.em_iterations)
            null_log_likelihood = -len(values) / 2 * (np.log(2 * np.pi * values.var()) + 1)
            fitted_values[row] = *components, 2 * (log_likelihood - null_log_likelihood)
    mixtures = pd.DataFrame(fitted_values, columns=["mean1", "sd1", "mean2", "sd2", "weight2", "likelihood_ratio"])
    return mixtures.assign(
        n=(~np.isnan(methylation_index)).sum(axis=1),
        valley=_compute_valley_ratio(mixtures),
        # The index at which the upper tail probability of one component equals the lower one of the other.
        cutoff=(mixtures.mean1 * mixtures.sd2 + mixtures.mean2 * mixtures.sd1) / (mixtures.sd1 + mixtures.sd2),
    )


def is_mixture_preferred(mixtures: pd.DataFrame, params: SilencingParams) -> BoolArray:
    """Decide for each gene whether the mixture is preferred to a single Gaussian.

    Args:
        mixtures: The result of `fit_mixtures`.
        params: `two_groups` selects the criterion: a lower AIC, or a lower BIC together with a bimodal density.
    """
    if params.two_groups == "aic":
        return np.asarray(mixtures.likelihood_ratio > 2 * _EXTRA_PARAMETER_COUNT)
    has_lower_bic = mixtures.likelihood_ratio > _EXTRA_PARAMETER_COUNT * np.log(mixtures.n)
    return np.asarray(has_lower_bic & (mixtures.valley < MAX_VALLEY_RATIO))


def compute_component_densities(mixtures: pd.DataFrame, points: FloatArray) -> FloatArray:
    """Evaluate the weighted density of each component.

    Args:
        mixtures: One row per gene, with the means, the standard deviations and `weight2`.
        points: The evaluation points, of shape (genes, points).

    Returns:
        An array of shape (2, genes, points).
    """
    means = mixtures[["mean1", "mean2"]].to_numpy().T[..., None]
    sds = mixtures[["sd1", "sd2"]].to_numpy().T[..., None]
    weights = np.stack([1 - mixtures.weight2, mixtures.weight2])[..., None]
    return np.asarray(weights / (sds * np.sqrt(2 * np.pi)) * np.exp(-0.5 * ((points - means) / sds) ** 2))


def _compute_valley_ratio(mixtures: pd.DataFrame) -> FloatArray:
    """Return the minimum density between the two modes divided by the lower mode's density; 1 if unimodal."""
    grid = np.linspace(mixtures.mean1, mixtures.mean2, 100, axis=1)  # every mode lies between the two means
    density = compute_component_densities(mixtures, grid).sum(axis=0)
    left_maximum = np.maximum.accumulate(density, axis=1)
    right_maximum = np.maximum.accumulate(density[:, ::-1], axis=1)[:, ::-1]
    return np.asarray((density / np.minimum(left_maximum, right_maximum)).min(axis=1))
