"""Performance of fitted signatures: risk groups, metrics against the clinical model, nomogram and calibration."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray, StringArray
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import HELD_OUT_COHORT_PART
from methylhouse.analyses.preprocessing.confounding import BatchAdjustment
from methylhouse.analyses.signature.nomogram import RISK_COLUMN, build_nomogram
from methylhouse.analyses.signature.params import SignatureParams
from methylhouse.analyses.signature.training import Signature
from methylhouse.analyses.stats.calibration import compute_calibration
from methylhouse.analyses.stats.clinical import predict_clinical_risk
from methylhouse.analyses.stats.concordance import METRIC_COLUMNS, compute_complete_case_gain, compute_survival_metrics
from methylhouse.analyses.stats.design import Design
from methylhouse.analyses.stats.survival import Outcome, run_log_rank_test


@dataclass(frozen=True)
class Assessment:
    """The evaluation of one or several signatures on a cohort.

    Attributes:
        models: One model per outer fold, whose held-out sets partition the cohort, or the model of a single split.
        outcome: The survival outcome of all patients.
        clinical: The clinical covariates, one row per patient.
        batch: The batches of all patients.
        params: The run's parameters.
        cohorts: The cohort of each patient, if the models hold out one each. Every risk is then relative to the
            patient's cohort, since a model can separate cohorts that differ in outcome without predicting anything.
    """

    models: Sequence[Signature]
    outcome: Outcome
    clinical: pd.DataFrame
    batch: BatchAdjustment
    params: SignatureParams
    cohorts: StringArray | None = None

    @property
    def is_cross_validated(self) -> bool:
        """Whether there is one model per outer fold."""
        return len(self.models) > 1

    @cached_property
    def risk(self) -> FloatArray:
        """The risk score of each patient, from the model that held the patient out, if any."""
        return self._pool_risks([model.risk + self.compute_intercept(model) for model in self.models])

    @cached_property
    def is_high_risk(self) -> BoolArray:
        """Whether each patient's risk is above the cutoff of the model that scored it, or its cohort's median."""
        if self.cohorts is not None:
            return self.risk > 0
        return self._pool_held_out([model.risk - model.cutoff for model in self.models]) > 0

    @cached_property
    def part_masks(self) -> dict[str, BoolArray]:
        """The patient mask of each evaluated part, starting with the held-out part."""
        train_mask = self.models[0].train_mask
        all_patients = np.ones_like(train_mask)
        if self.is_cross_validated:
            return {"cv": all_patients}
        return {"test": ~train_mask, "train": train_mask, "all": all_patients}

    @property
    def assessed_mask(self) -> BoolArray:
        """The patients of the subgroup analysis, the Cox tables and the nomogram."""
        if self.is_cross_validated:
            return self.part_masks["cv"]
        return self.part_masks["all" if self.params.assess_on == "all" else "test"]

    def compute_intercept(self, model: Signature) -> float:
        """Return the offset that centers the training risks of `model`, or 0 for a single split.

        The risks of different folds' models are comparable only after centering.
        """
        return -float(model.risk[model.train_mask].mean()) if self.is_cross_validated else 0.0

    def compute_metrics(self, random_streams: RandomStreams) -> pd.DataFrame:
        """Evaluate the molecular, clinical and combined models on each part.

        Args:
            random_streams: The source of the bootstrap resamples.

        Returns:
            Rows of the `metrics` table. Without usable clinical covariates, only those of the molecular model.
        """
        risks = {"molecular": self.risk}
        if has_clinical_model := bool(Design.from_frame(self.clinical).terms):
            risks |= self._predict_with_covariates(np.ones(len(self.outcome), dtype=bool))
        tables = []
        for part, patient_mask in self.part_masks.items():
            tables.append(self._compute_part_metrics(risks, patient_mask, part, random_streams))
            compared_mask = patient_mask & self._has_risk_groups
            log_rank_p = run_log_rank_test(self.is_high_risk[compared_mask], self.outcome[compared_mask]).p
            row = ("molecular", np.nan, part, "logrank_p", log_rank_p, np.nan, np.nan)
            tables.append(pd.DataFrame([row], columns=METRIC_COLUMNS))
        if has_clinical_model:
            tables.append(self._compute_complete_case_gain(risks, random_streams))
        for name in () if self.cohorts is None else np.unique(self.cohorts):
            metrics = self._compute_part_metrics(risks, self.cohorts == name, HELD_OUT_COHORT_PART, random_streams)
            tables.append(metrics.assign(run_cohort=name))
        return pd.concat([table for table in tables if len(table)], ignore_index=True).dropna(subset="value")

    def evaluate_nomogram(
        self, random_streams: RandomStreams
    ) -> tuple[dict[str, pd.DataFrame], pd.DataFrame, FloatArray]:
        """Fit the nomogram and measure its calibration and discrimination.

        Under cross-validation, it is evaluated by refitting it without each fold.

        Args:
            random_streams: The source of the bootstrap resamples.

        Returns:
            The result tables `clinical`, `nomogram`, `baseline` and `calibration`; rows of `metrics`; and each
            patient's linear predictor, which is NaN for a patient outside those metrics.
        """
        factors = self._join_with_clinical(self.risk)
        assessed_mask = self.assessed_mask
        nomogram = build_nomogram(factors[assessed_mask], self.outcome[assessed_mask], self.params)
        fitted_mask = assessed_mask.copy()
        fitted_mask[assessed_mask] = nomogram.model.fitted_mask
        if self.is_cross_validated:
            part = "cv"
            survival, linear_predictor = self._cross_validate_nomogram()
        else:
            # Without cross-validation the nomogram is evaluated on the patients that it was fitted to.
            part = "all" if self.params.assess_on == "all" else "train"
            survival, linear_predictor = nomogram.predict_survival(factors), nomogram.model.predict_risk(factors)
        baseline = pd.DataFrame({"horizon": self.params.horizons, "survival": nomogram.baseline_survival})
        tables = {
            "clinical": nomogram.cox_table,
            "nomogram": nomogram.build_term_table(factors[assessed_mask]),
            "baseline": baseline[self.outcome[fitted_mask].count_at_risk(baseline.horizon) > 0],
            "calibration": compute_calibration(survival[fitted_mask], self.outcome[fitted_mask], self.params.horizons),
        }
        metrics = self._compute_part_metrics({"nomogram": linear_predictor}, fitted_mask, part, random_streams)
        return tables, metrics, np.where(fitted_mask, linear_predictor, np.nan)

    @property
    def _has_risk_groups(self) -> BoolArray:
        """False for the patients of a cohort whose model has no CpG, who would all count as low risk."""
        if self.cohorts is None:
            return np.ones(len(self.outcome), dtype=bool)
        return np.isin(self.cohorts, np.unique(self.cohorts[self.is_high_risk]))

    @cached_property
    def _combined_covariates(self) -> list[pd.DataFrame]:
        """For each model, its centered risk joined with the clinical covariates.

        An in-sample risk would get too large a coefficient, so training patients have their out-of-fold risk from the
        inner cross-validation. The inner folds do not run stepwise AIC, so with `stepwise` the in-sample risk is used.
        """
        covariate_tables = []
        for model in self.models:
            risk = model.risk - model.risk[model.train_mask].mean()
            if not self.params.stepwise:
                risk = np.where(model.train_mask, model.out_of_fold_risk, risk)
            covariate_tables.append(self._join_with_clinical(risk))
        return covariate_tables

    def _join_with_clinical(self, risk: FloatArray) -> pd.DataFrame:
        return pd.concat([pd.DataFrame({RISK_COLUMN: risk}), self.clinical], axis=1)

    def _predict_with_covariates(self, eligible_mask: BoolArray) -> dict[str, FloatArray]:
        """Fit the clinical and the combined model to each signature's eligible training patients; pool the risks."""
        tables_by_model = {"clinical": [self.clinical] * len(self.models), "combined": self._combined_covariates}
        cohort_terms = pd.DataFrame() if self.cohorts is None else pd.get_dummies(self.cohorts, "cohort", dtype=float)
        return {
            name: self._pool_risks(
                [
                    predict_clinical_risk(covariates.join(cohort_terms), self.outcome, model.train_mask & eligible_mask)
                    for covariates, model in zip(covariate_tables, self.models, strict=True)
                ]
            )
            for name, covariate_tables in tables_by_model.items()
        }

    def _compute_complete_case_gain(self, risks: dict[str, FloatArray], random_streams: RandomStreams) -> pd.DataFrame:
        """Compute the held-out gain among the complete cases, from models refitted to them if they have the events."""
        is_complete = self.clinical.notna().all(axis=1).to_numpy()
        event_count = min(self.outcome[model.train_mask & is_complete].event_count for model in self.models)
        if not is_complete.all() and event_count >= self.params.min_events:
            risks = self._predict_with_covariates(is_complete)
        part, patient_mask = next(iter(self.part_masks.items()))
        return compute_complete_case_gain(
            {model_name: risk[patient_mask] for model_name, risk in risks.items()},
            self.outcome[patient_mask],
            is_complete[patient_mask],
            part=part,
            resamples=self._draw_resamples(patient_mask, part, random_streams),
            strata=self.batch.strata[patient_mask],
        )

    def _draw_resamples(self, patient_mask: BoolArray, part: str, random_streams: RandomStreams) -> IntArray:
        return random_streams.draw_resamples(f"bootstrap {part}", int(patient_mask.sum()), self.params.resamples)

    def _cross_validate_nomogram(self) -> tuple[FloatArray, FloatArray]:
        """Return the held-out survival, of shape (patients, horizons), and the held-out linear predictor."""
        survivals, linear_predictors = [], []
        for factors, model in zip(self._combined_covariates, self.models, strict=True):
            nomogram = build_nomogram(factors[model.train_mask], self.outcome[model.train_mask], self.params)
            survivals.append(nomogram.predict_survival(factors))
            linear_predictors.append(nomogram.model.predict_risk(factors))
        return self._pool_held_out(survivals), self._pool_held_out(linear_predictors)

    def _compute_part_metrics(
        self, risks: dict[str, FloatArray], patient_mask: BoolArray, part: str, random_streams: RandomStreams
    ) -> pd.DataFrame:
        return compute_survival_metrics(
            {model_name: risk[patient_mask] for model_name, risk in risks.items()},
            self.outcome[patient_mask],
            part=part,
            resamples=self._draw_resamples(patient_mask, part, random_streams),
            horizons=self.params.horizons,
            strata=self.batch.strata[patient_mask],
        )

    def _pool_risks(self, risks: Sequence[FloatArray]) -> FloatArray:
        """Return `_pool_held_out` of `risks`, minus the median of each patient's cohort if there are several."""
        pooled = self._pool_held_out(risks)
        if self.cohorts is None:
            return pooled
        return np.asarray(pooled - pd.Series(pooled).groupby(self.cohorts).transform("median"))

    def _pool_held_out(self, predictions: Sequence[FloatArray]) -> FloatArray:
        """Select for each patient the prediction of the model that held the patient out, or else of the first model."""
        pooled = predictions[0].copy()
        for prediction, model in zip(predictions, self.models, strict=True):
            pooled[~model.train_mask] = prediction[~model.train_mask]
        return pooled
