"""Linear models of betas or expression, and the published ones that are shipped.

A published model is a file `published/NAME.tsv`: lines `# key: value` for the fields of `Formula`, then the columns
`feature`, `coefficient` and optionally `baseline`. NOTICE.md gives their sources and terms.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from methylhouse.analyses.framework.arrays import FloatArray, StringArray
from methylhouse.analyses.preprocessing.values import convert_beta_to_m, fill_with_medians

_PUBLISHED_DIRECTORY = Path(__file__).with_name("published")
_REFERENCE_BETAS_PATH = Path(__file__).with_name("reference_betas.tsv")
_HEADER_FIELD_PATTERN = re.compile(r"^# (\w+): (.*)$", re.MULTILINE)
_NUMERIC_FIELDS = ("intercept", "cutoff")
_ADULT_AGE_YEARS = 20  # Horvath's age scale is logarithmic below it and linear above.
_UNKNOWN_BETA = 0.5  # minimizes the largest possible error


class ScoreRange(NamedTuple):
    """The `lower` and `upper` limit of each sample's score, of shape (samples,)."""

    lower: FloatArray
    upper: FloatArray


@dataclass(frozen=True)
class Formula:
    """A weighted sum of features, optionally transformed.

    Attributes:
        features: Probe IDs or gene identifiers.
        coefficients: The weight of each feature.
        assay: The name of the assay that measures the features.
        baselines: What is subtracted from each feature before it is weighted.
        intercept: The constant term of the sum.
        scale: "raw" for betas or log2 expression, "m" for M values, or "z" for values standardized within the cohort.
        transform: The function of the sum: "none", "logistic", or "horvath" for the inverse of Horvath's age scale.
        output: What the score is: "risk", "age" in years, "probability", or another "value".
        absent: For a feature without any value, "zero" drops its term, "reference" imputes a reference beta, and
            "rescale" takes the mean term of the others. By default "reference" for an age, and otherwise "zero".
        cutoff: The score above which a sample gets the second of `labels`.
        labels: The names of the two groups, separated by a comma.
        endpoint: The survival endpoint that it predicts, if any.
        source: The citation of a published formula.
        caveat: A sentence that is appended to the finding of every run that applies it.
        training_sites: The TCGA tissue source sites that it was fitted to, separated by spaces.
    """

    features: StringArray
    coefficients: FloatArray
    assay: str
    baselines: FloatArray | float = 0.0
    intercept: float = 0.0
    scale: str = "raw"
    transform: str = "none"
    output: str = "risk"
    absent: str | None = None
    cutoff: float | None = None
    labels: str = "low,high"
    endpoint: str | None = None
    source: str = "your own coefficients"
    caveat: str = ""
    training_sites: str = ""

    @property
    def absent_rule(self) -> str:
        """`absent`, or its default."""
        return self.absent or ("reference" if self.output == "age" else "zero")

    def compute_scores(self, values: FloatArray) -> FloatArray:
        """Compute the score of each sample.

        A formula has no training statistics, so a missing value gets the cohort's median. A feature that is missing in
        every sample follows `absent`.

        Args:
            values: Betas or log2 expression of shape (features, samples), with NaN for missing values.
        """
        imputed = fill_with_medians(values).astype(float)
        is_absent = np.isnan(imputed).all(axis=1)
        if self.absent_rule == "reference" and is_absent.any():
            reference = pd.read_csv(_REFERENCE_BETAS_PATH, sep="\t", index_col="feature").beta
            imputed[is_absent] = reference.reindex(self.features[is_absent]).fillna(_UNKNOWN_BETA).to_numpy()[:, None]
        sums = np.nansum(self._compute_terms(imputed), axis=0)
        if self.absent_rule == "rescale":
            sums *= len(is_absent) / max(int((~is_absent).sum()), 1)
        return self._transform_sums(sums)

    def compute_range(self, betas: FloatArray) -> ScoreRange:
        """Compute the lowest and highest score that each sample could have, whatever its missing betas are.

        Args:
            betas: Of shape (features, samples), with NaN for missing values.
        """
        extremes = [self._compute_terms(np.nan_to_num(betas.astype(float), nan=beta)) for beta in (0, 1)]
        return ScoreRange(*(self._transform_sums(select(*extremes).sum(axis=0)) for select in (np.minimum, np.maximum)))

    def _compute_terms(self, values: FloatArray) -> FloatArray:
        if self.scale == "m":
            values = convert_beta_to_m(values)
        elif self.scale == "z" and values.size:
            values = values - values.mean(axis=1, keepdims=True)
            variances = (values**2).sum(axis=1, keepdims=True) / max(values.shape[1] - 1, 1)
            values /= np.maximum(np.sqrt(variances), 1e-6)
        return np.asarray((self.coefficients * (values.T - self.baselines)).T)

    def _transform_sums(self, sums: FloatArray) -> FloatArray:
        sums = sums + self.intercept
        if self.transform == "horvath":
            factors = np.exp(np.minimum(sums, 0)) + np.maximum(sums, 0)
            return np.asarray((_ADULT_AGE_YEARS + 1) * factors - 1)
        return np.asarray(expit(sums)) if self.transform == "logistic" else sums


def parse_fields(fields: Mapping[str, str]) -> dict[str, Any]:
    """Convert the text of `fields`, keyed by attribute of `Formula`, to the attributes' types."""
    return {name: float(text) if name in _NUMERIC_FIELDS else text for name, text in fields.items()}


def list_published_formulas() -> list[str]:
    """List the names of the published formulas in alphabetical order."""
    return sorted(path.stem for path in _PUBLISHED_DIRECTORY.glob("*.tsv"))


def load_published_formula(name: str) -> Formula:
    """Read the formula called `name`, which must be one of `list_published_formulas()`."""
    path = _PUBLISHED_DIRECTORY / f"{name}.tsv"
    fields = parse_fields(dict(_HEADER_FIELD_PATTERN.findall(path.read_text(encoding="utf-8"))))
    terms = pd.read_csv(path, sep="\t", comment="#")
    if "baseline" in terms:
        fields["baselines"] = terms.baseline.to_numpy(dtype=float)
    return Formula(terms.feature.to_numpy(dtype=object), terms.coefficient.to_numpy(dtype=float), **fields)
