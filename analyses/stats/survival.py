"""Right-censored outcomes, Kaplan-Meier curves and log-rank tests."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, ndtri
lazy from lifelines import KaplanMeierFitter
lazy from lifelines.statistics import multivariate_logrank_test

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray

Z95 = float(ndtri(0.975))


@dataclass(frozen=True)
class Outcome:
    """A right-censored outcome. Indexing with a mask or an index array selects patients.

    Attributes:
        days: The follow-up time of each patient.
        event: Whether that follow-up ended in the event.
    """

    days: FloatArray
    event: BoolArray

    @classmethod
    def from_arrays(cls, days: ArrayLike, event: ArrayLike) -> Outcome:
        """Create an outcome, converting `days` to float and `event` to bool."""
        return cls(np.asarray(days, dtype=float), np.asarray(event, dtype=bool))

    def __len__(self) -> int:
        return len(self.days)

    def __getitem__(self, index: BoolArray | IntArray) -> Outcome:
        return Outcome(self.days[index], self.event[index])

    @property
    def event_count(self) -> int:
        """The number of patients with an event."""
        return int(self.event.sum())

    @cached_property
    def event_times(self) -> FloatArray:
        """The distinct days with an event, in ascending order."""
        return np.unique(self.days[self.event])

    def count_at_risk(self, days: ArrayLike) -> IntArray:
        """Count the patients whose follow-up is at least each of `days`."""
        return len(self) - np.searchsorted(np.sort(self.days), np.asarray(days))

    def count_events(self, days: FloatArray) -> IntArray:
        """Count the events that occur exactly at each of `days`."""
        event_days = np.sort(self.days[self.event])
        return np.searchsorted(event_days, days, side="right") - np.searchsorted(event_days, days)

    def estimate_survival(self, day: float) -> float:
        """Return the Kaplan-Meier estimate at `day` without fitting a curve, for use in loops. NaN without patients."""
        times = self.event_times[self.event_times <= day]
        return float(np.prod(1 - self.count_events(times) / self.count_at_risk(times))) if len(self) else np.nan

    def compute_martingale_residuals(self) -> FloatArray:
        """Compute each patient's observed minus expected events under the Nelson-Aalen hazard."""
        hazard_increments = self.count_events(self.event_times) / self.count_at_risk(self.event_times)
        cumulative_hazard = np.append(0.0, np.cumsum(hazard_increments))
        return np.asarray(self.event - cumulative_hazard[np.searchsorted(self.event_times, self.days, side="right")])


class SurvivalCurve(NamedTuple):
    """A survival step function.

    Attributes:
        days: The time of each step. A fitted curve starts at day 0.
        survival: The survival probability from that time.
        lower: Its pointwise lower 95% limit.
        upper: Its pointwise upper 95% limit.
    """

    days: FloatArray
    survival: FloatArray
    lower: FloatArray
    upper: FloatArray

    def evaluate_at(self, days: ArrayLike) -> SurvivalCurve:
        """Evaluate the curve at `days`. It is constant after the last event."""
        query_days = np.asarray(days, dtype=float)
        step_index = np.searchsorted(self.days, query_days, side="right") - 1
        return SurvivalCurve(query_days, self.survival[step_index], self.lower[step_index], self.upper[step_index])

    def find_median(self) -> tuple[float, float, float]:
        """Return the median days and their 95% limits, as R's survfit. Each is NaN if its curve stays above 0.5."""

        def find_crossing(values: FloatArray) -> float:
            reached_days, passed_days = self.days[values <= 0.5 + 1e-8], self.days[values < 0.5 - 1e-8]
            # Where a curve is exactly 0.5, the median is the middle of that step.
            return float(np.mean([*reached_days[:1], *passed_days[:1]])) if len(reached_days) else np.nan

        lower, upper = (np.where(self.survival > 0, limit, np.nan) for limit in (self.lower, self.upper))
        return find_crossing(self.survival), find_crossing(lower), find_crossing(upper)


def fit_kaplan_meier(outcome: Outcome) -> SurvivalCurve:
    """Fit the product-limit estimate of `outcome`, with Greenwood's limits on the log scale, as R's survfit."""
    if not outcome.event_count:
        return SurvivalCurve(np.zeros(1), np.ones(1), np.ones(1), np.ones(1))
    fitter = KaplanMeierFitter().fit(outcome.days, outcome.event)
    steps = fitter.event_table.query("observed > 0")
    survival = np.r_[1.0, fitter.survival_function_.loc[steps.index].iloc[:, 0]]
    # The limits of lifelines are on the log-log scale.
    log_variance = (steps.observed / (steps.at_risk * (steps.at_risk - steps.observed).clip(lower=1))).cumsum()
    limit_factor = np.exp(Z95 * np.sqrt(np.r_[0.0, log_variance]))
    lower, upper = survival / limit_factor, np.minimum(survival * limit_factor, 1)
    return SurvivalCurve(np.r_[0.0, outcome.event_times], survival, lower, upper)


class LogRankResult(NamedTuple):
    """The chi-square statistic of a log-rank test, with its degrees of freedom and p value."""

    statistic: float
    df: int
    p: float


def run_log_rank_test(groups: ArrayLike, outcome: Outcome) -> LogRankResult:
    """Test whether two or more groups have the same survival curve.

    Args:
        groups: The group label of each patient.
        outcome: Follow-up of the same patients.

    Returns:
        The test result. The statistic and p are NaN unless two groups are at risk at some event time.
    """
    # A patient who is censored before the first event is in no risk set, and must not add a group.
    is_informative = outcome.days >= outcome.event_times.min(initial=np.inf)
    labels, outcome = np.asarray(groups)[is_informative], outcome[is_informative]
    levels, codes = np.unique(labels, return_inverse=True)
    if len(levels) < 2 or not _compute_variance_factors(outcome).any():
        return LogRankResult(np.nan, 0, np.nan)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # lifelines calls pandas in an old form
        result = multivariate_logrank_test(outcome.days, codes, outcome.event)
    return LogRankResult(float(result.test_statistic), len(levels) - 1, float(result.p_value))


def run_log_rank_by_row(in_group: BoolArray, outcome: Outcome) -> tuple[FloatArray, FloatArray]:
    """Run one two-group log-rank test per row of `in_group`.

    Args:
        in_group: Shape (tests, patients). Each row compares its True patients with the others.
        outcome: Follow-up of the same patients.

    Returns:
        The z statistics and two-sided p values. z > 0 means that the True group has the higher hazard.
    """
    at_risk = outcome.count_at_risk(outcome.event_times)
    descending_order = np.argsort(-outcome.days, kind="stable")
    fractions = np.cumsum(in_group[:, descending_order], axis=1, dtype=np.int32)[:, at_risk - 1] / at_risk
    variance = (fractions * (1 - fractions)) @ _compute_variance_factors(outcome)
    z = in_group @ outcome.compute_martingale_residuals() / np.sqrt(np.where(variance > 0, variance, np.nan))
    return z, chdtrc(1, z**2)


def _compute_variance_factors(outcome: Outcome) -> FloatArray:
    """Return the factor of the hypergeometric variance at each event time that does not depend on the groups."""
    at_risk, events = outcome.count_at_risk(outcome.event_times), outcome.count_events(outcome.event_times)
    return np.asarray(events * (at_risk - events) / np.maximum(at_risk - 1, 1))
