"""The survival screen of gene scores on the training set, and the validation of its markers on the test set."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.linalg import orth

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, StringArray
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.verdicts import Diagnostic
from methylhouse.analyses.instability.inputs import InstabilityInputs
from methylhouse.analyses.instability.params import InstabilityParams
from methylhouse.analyses.preprocessing.values import compute_row_medians
from methylhouse.analyses.stats.clinical import predict_clinical_risk
from methylhouse.analyses.stats.concordance import (
    DEFAULT_HORIZON_DAYS,
    compute_c_index,
    compute_survival_metrics,
    compute_time_dependent_auc,
)
from methylhouse.analyses.stats.cox import build_wald_table
from methylhouse.analyses.stats.cox_screen import CoxScreenResult, fit_cox_screen
from methylhouse.analyses.stats.design import build_design_matrix
from methylhouse.analyses.stats.multiple_testing import compute_q_values
from methylhouse.analyses.stats.proportional_hazards import check_proportional_hazards
from methylhouse.analyses.stats.ranks import compute_kruskal_p
from methylhouse.analyses.stats.survival import Outcome, run_log_rank_by_row

_BOOTSTRAP_RESAMPLES = 500
_MAX_SUBGROUP_LEVELS = 20
_MAX_CHECKED_MARKERS = 5
_RANK_TOLERANCE = 1e-9


@dataclass(frozen=True)
class SurvivalData:
    """Tumors with follow-up, and their predictors.

    Attributes:
        tumors: One row per tumor, with `days`, `event` and the covariates.
        values: Gene scores or risks, of shape (genes, tumors).
        inputs: Supplies the tumors' purity and batch terms.
    """

    tumors: pd.DataFrame
    values: FloatArray
    inputs: InstabilityInputs

    @classmethod
    def from_part(cls, tumors: pd.DataFrame, values: FloatArray, inputs: InstabilityInputs, part: str) -> SurvivalData:
        """Select the `tumors` in `part` ("train" or "test") that have an outcome, and their columns of `values`."""
        is_selected = (tumors.part == part) & tumors.days.notna() & tumors.event.notna()
        return cls(tumors, values, inputs).select_tumors(is_selected)

    @cached_property
    def outcome(self) -> Outcome:
        """The tumors' survival times and events."""
        return Outcome.from_arrays(self.tumors.days, self.tumors.event)

    def select_tumors(self, mask: pd.Series) -> SurvivalData:
        """Return the tumors for which `mask` is true."""
        return SurvivalData(self.tumors[mask], self.values.compress(mask.to_numpy(bool), axis=1), self.inputs)

    def remove_confounders(self) -> FloatArray:
        """Return `values` with purity and batch regressed out."""
        terms = np.c_[self.inputs.purity_terms.loc[self.tumors.index], self.inputs.batch_terms.loc[self.tumors.index]]
        if not terms.size:
            return self.values
        basis = orth(terms - terms.mean(axis=0), rcond=_RANK_TOLERANCE)
        return np.asarray(self.values - self.values @ basis @ basis.T)

    def build_cox_terms(self, covariate_columns: tuple[str, ...]) -> tuple[FloatArray, FloatArray]:
        """Return `values` without their batch effects, and `covariate_columns` and purity as shape (tumors, terms).

        Batch is not a Cox covariate, because a level without events would keep every model from converging.
        """
        covariates = np.c_[
            build_design_matrix(self.tumors[list(dict.fromkeys(covariate_columns))]),
            self.inputs.purity_terms.loc[self.tumors.index].to_numpy(float),
        ]
        batch_terms = self.inputs.batch_terms.loc[self.tumors.index].to_numpy(float)
        if not batch_terms.size:
            return self.values, covariates
        basis = orth(batch_terms - batch_terms.mean(axis=0), rcond=_RANK_TOLERANCE)
        # The covariates lose their batch effects too: otherwise a model could rebuild batch from the difference.
        return self.values - self.values @ basis @ basis.T, covariates - basis @ (basis.T @ covariates)

    def fit_cox_models(self, covariate_columns: tuple[str, ...]) -> CoxScreenResult:
        """Fit one Cox model per row of `values`, adjusted for `covariate_columns`, purity and batch."""
        values, covariates = self.build_cox_terms(covariate_columns)
        return replace(fit_cox_screen(values, self.outcome, covariates), sd=self.values.std(axis=1, ddof=1))


def build_screen_table(genes: StringArray, train: SurvivalData, params: InstabilityParams) -> pd.DataFrame:
    """Build the table `screen`: a log-rank test at the median score, and a Cox model, for each gene.

    The Cox q values are computed over all genes, so the log-rank screen can only remove genes from the selection.

    Args:
        genes: The gene of each row of `train.values`.
        train: The training tumors' gene scores.
        params: Supplies `adjust`, `correct` and `survival_p`.
    """
    medians = compute_row_medians(train.values)
    # Unadjusted, the test would remove a true marker whose effect a confounder cancels.
    adjusted_scores = train.remove_confounders()
    _, logrank_p = run_log_rank_by_row(adjusted_scores > compute_row_medians(adjusted_scores)[:, None], train.outcome)
    cox_fits = train.fit_cox_models(params.adjust)
    screen = _compute_hazard_ratios_per_sd(cox_fits, cox_fits.sd).assign(
        gene=genes,
        coefficient=cox_fits.coefficient,
        se=cox_fits.se,
        q=compute_q_values(cox_fits.p),
        logrank_p=logrank_p,
        logrank_q=compute_q_values(logrank_p),
        cutoff=cox_fits.coefficient * medians,
    )
    passes_cox = screen["q" if "survival" in params.correct else "p"] < params.survival_p
    return screen.assign(selected=passes_cox & (logrank_p < params.survival_p))


def compute_risks(markers: pd.DataFrame, scores: FloatArray) -> FloatArray:
    """Multiply `scores`, of shape (markers, tumors), by the coefficients in `markers`, rows of the table `screen`."""
    return np.asarray(markers.coefficient.to_numpy()[:, None] * scores)


def is_high_risk(markers: pd.DataFrame, risks: FloatArray) -> BoolArray:
    """Return whether each of `risks`, of shape (markers, tumors), exceeds its marker's training median."""
    return np.asarray(risks > markers.cutoff.to_numpy()[:, None])


def build_marker_table(
    markers: pd.DataFrame, train: SurvivalData, test: SurvivalData, params: InstabilityParams
) -> pd.DataFrame:
    """Build the table `markers`. A marker is confirmed if high risk means significantly worse survival in `test`.

    Args:
        markers: The selected rows of the table `screen`, in rank order.
        train: The training tumors' risks, one row per marker.
        test: The test tumors' risks. There may be no test tumors.
        params: Supplies `confirm_by`, `correct`, `survival_p`, `min_test_events`, `adjust` and `horizon`.
    """
    training_sd = train.values.std(axis=1, ddof=1)
    part_tables = [_evaluate_markers(markers, train, training_sd, 1, params).assign(part="train", q=np.nan)]
    is_confirmed = False
    if len(test.tumors):
        test_table = _evaluate_markers(markers, test, training_sd, params.min_test_events, params)
        if params.confirm_by == "cox":
            p, has_same_direction = test_table.p, test_table.hazard_ratio > 1
        else:
            p, has_same_direction = test_table.logrank_p, test_table.z > 0
            if test.inputs.purity_terms.size or test.inputs.batch_terms.size:  # the log-rank test adjusts for neither
                p, has_same_direction = np.maximum(p, test_table.p), has_same_direction & (test_table.hazard_ratio > 1)
        q = compute_q_values(p)
        part_tables.append(test_table.assign(part="test", q=q))
        is_confirmed = has_same_direction & ((q if "survival" in params.correct else p) < params.survival_p)
    table = pd.concat([part_table.assign(confirmed=is_confirmed) for part_table in part_tables], ignore_index=True)
    return table.drop(columns="z").sort_values("rank", kind="stable")


def check_marker_hazards(
    marker_table: pd.DataFrame, train: SurvivalData, params: InstabilityParams
) -> list[Diagnostic]:
    """Test proportional hazards in training for five markers: the confirmed ones first, and then by rank.

    Args:
        marker_table: The table `markers`.
        train: The training tumors' risks, one row per marker.
        params: Supplies `adjust`.
    """
    rows = marker_table[marker_table.part == "train"].sort_values(["confirmed", "rank"], ascending=[False, True])
    risks, covariates = train.build_cox_terms(params.adjust)
    return [
        check_proportional_hazards(risks[rank - 1], train.outcome, gene, covariates)
        for gene, rank in rows[["gene", "rank"]].to_numpy()[:_MAX_CHECKED_MARKERS]
    ]


def build_subgroup_tables(
    markers: pd.DataFrame, test: SurvivalData, params: InstabilityParams
) -> dict[str, pd.DataFrame]:
    """Build the tables `subgroups` and `subgroup_members`, or neither if no test tumor is in a subgroup.

    Args:
        markers: The selected rows of the table `screen`.
        test: The test tumors' risks, one row per marker.
        params: Supplies `subgroups` and `min_test_events`.
    """
    test_tables, member_tables = [], []
    for variable in dict.fromkeys(params.subgroups):
        levels = _convert_to_levels(test.tumors[variable])
        for level in sorted(levels.dropna().unique()):
            subgroup = test.select_tumors(levels == level)
            comparison = _compare_risk_groups(markers, subgroup, params.min_test_events)
            test_tables.append(comparison.assign(variable=variable, level=level))
            member_tables.append(subgroup.tumors[["sample_id"]].assign(variable=variable, level=level))
    if not test_tables:
        return {}
    tests = pd.concat(test_tables, ignore_index=True).drop(columns="z")
    return {
        "subgroups": tests.assign(q=compute_q_values(tests.logrank_p)),
        "subgroup_members": pd.concat(member_tables),
    }


def compute_metrics(
    train: SurvivalData,
    test: SurvivalData,
    clinical_columns: list[str],
    params: InstabilityParams,
    random_streams: RandomStreams,
) -> pd.DataFrame:
    """Compute the rows of `metrics` for the first marker and, on the test set, the clinical and combined models.

    Args:
        train: The training tumors' risks. The clinical and combined models are fitted to these tumors.
        test: The test tumors' risks. They are evaluated only with at least `min_test_events` events.
        clinical_columns: The covariates of the clinical model.
        params: Supplies `horizon` and `min_test_events`.
        random_streams: Supplies the bootstrap resamples.
    """
    tumors = pd.concat([train.tumors, test.tumors])
    outcome, is_train = Outcome.from_arrays(tumors.days, tumors.event), (tumors.part == "train").to_numpy()
    risk_by_model = {"molecular": np.r_[train.values[0], test.values[0]]}
    covariates = tumors[clinical_columns]
    if build_design_matrix(covariates[is_train]).size:
        covariates_with_marker = covariates.assign(**{"score:": risk_by_model["molecular"]})
        risk_by_model["clinical"] = predict_clinical_risk(covariates, outcome, is_train)
        risk_by_model["combined"] = predict_clinical_risk(covariates_with_marker, outcome, is_train)
    horizons = sorted({*(days for days in DEFAULT_HORIZON_DAYS if days < params.horizon), params.horizon})

    def evaluate_part(part: str, mask: BoolArray, model_names: list[str]) -> pd.DataFrame:
        resamples = random_streams.draw_resamples(f"{part} resamples", int(mask.sum()), _BOOTSTRAP_RESAMPLES)
        risks = {name: risk_by_model[name][mask] for name in model_names}
        return compute_survival_metrics(risks, outcome[mask], part=part, resamples=resamples, horizons=horizons)

    part_metrics = []
    if test.outcome.event_count >= params.min_test_events:
        part_metrics.append(evaluate_part("test", ~is_train, list(risk_by_model)))
    part_metrics.append(evaluate_part("train", is_train, ["molecular"]))
    return pd.concat(part_metrics, ignore_index=True)


def _evaluate_markers(
    markers: pd.DataFrame, data: SurvivalData, training_sd: FloatArray, min_events: int, params: InstabilityParams
) -> pd.DataFrame:
    """Evaluate each marker on one part. With fewer than `min_events` events, the survival tests are NaN."""
    outcome = data.outcome
    stages = data.tumors.stage.to_numpy(float, na_value=np.nan)
    has_stage = ~np.isnan(stages)

    performance = [
        {
            "survival_high": outcome[is_high].estimate_survival(params.horizon),
            "survival_low": outcome[~is_high].estimate_survival(params.horizon),
            "auc": compute_time_dependent_auc(risk, outcome, params.horizon),
            "c_index": compute_c_index(risk, outcome),
            "stage_p": compute_kruskal_p(risk[has_stage], stages[has_stage]),
        }
        for risk, is_high in zip(data.values, is_high_risk(markers, data.values), strict=True)
    ]
    if outcome.event_count >= min_events:
        cox_fits = data.fit_cox_models(params.adjust)
    else:
        missing_values = np.full(len(markers), np.nan)
        cox_fits = CoxScreenResult(missing_values, missing_values, missing_values)
    comparison = _compare_risk_groups(markers, data, min_events)
    table = pd.concat(
        [comparison, _compute_hazard_ratios_per_sd(cox_fits, training_sd), pd.DataFrame(performance)], axis=1
    )
    return table.assign(rank=range(1, len(table) + 1))


def _compute_hazard_ratios_per_sd(cox_fits: CoxScreenResult, sd: FloatArray) -> pd.DataFrame:
    return build_wald_table(cox_fits.coefficient * sd, cox_fits.se * sd)[["hazard_ratio", "lower", "upper", "p"]]


def _compare_risk_groups(markers: pd.DataFrame, data: SurvivalData, min_events: int) -> pd.DataFrame:
    """Run each marker's log-rank test of high against low risk. With fewer than `min_events` events it is NaN."""
    is_high, event_count = is_high_risk(markers, data.values), data.outcome.event_count
    z, p = run_log_rank_by_row(is_high, data.outcome) if event_count >= min_events else (np.nan, np.nan)
    counts = {"n": len(data.tumors), "events": event_count, "n_high": is_high.sum(axis=1)}
    return pd.DataFrame({"gene": markers.gene.to_numpy(), **counts, "z": z, "logrank_p": p})


def _convert_to_levels(column: pd.Series) -> pd.Series:
    """Label subgroups. Beyond `_MAX_SUBGROUP_LEVELS`, split numbers at the median, and drop the rarest text values."""
    values = column.dropna()
    if not pd.api.types.is_numeric_dtype(values):
        levels = values[values.isin(values.value_counts().index[:_MAX_SUBGROUP_LEVELS])].astype(str)
    elif values.nunique() > _MAX_SUBGROUP_LEVELS:
        median = values.median()
        levels = (values > median).map({True: f"above {median:g}", False: f"up to {median:g}"})
    else:
        levels = values.map("{:g}".format)
    return levels.reindex(column.index)
