"""The test of whether a CpG differs between the prognosis groups by more than their T stages explain.

The groups share no T stage, so it cannot be a covariate within them. Its effect is estimated from all tumors instead,
which needs no outcome.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from methylhouse.analyses.framework.arrays import BoolArray, FloatArray


@dataclass(frozen=True)
class TStageTest:
    """One-sided t tests of contrasts between tumors, after regressing out T stage.

    Attributes:
        basis: Orthonormal indicators of the T stages, unknown included, of shape (tumors, stages).
        contrasts: The weights of the tumors, of shape (contrasts, tumors).
        critical_t: The t above which a test is significant.
    """

    basis: FloatArray
    contrasts: FloatArray
    critical_t: float

    @classmethod
    def from_stages(cls, t_stages: FloatArray, contrasts: FloatArray, alpha: float) -> TStageTest:
        """Prepare tests at the level `alpha`, from the T stage (or NaN) of each tumor."""
        indicators = pd.get_dummies(np.nan_to_num(t_stages, nan=-1)).to_numpy(dtype=float)
        basis = indicators / np.sqrt(indicators.sum(axis=0))
        return cls(basis, contrasts, float(-stdtrit(len(basis) - basis.shape[1], alpha)))

    def find_significant(self, values: FloatArray) -> BoolArray:
        """Test the contrasts in the direction of their unadjusted values.

        Args:
            values: Shape (probes, tumors), without missing values.

        Returns:
            A mask of shape (contrasts, probes). It is false for a contrast that T stage determines.
        """
        residuals = values - values @ self.basis @ self.basis.T
        residual_sd = np.sqrt(np.square(residuals).sum(axis=1) / (len(self.basis) - self.basis.shape[1]))
        contrast_norms = np.linalg.norm(self.contrasts - self.contrasts @ self.basis @ self.basis.T, axis=1)
        effects = np.sign(self.contrasts @ values.T) * (self.contrasts @ residuals.T)
        return np.asarray(effects > self.critical_t * np.outer(contrast_norms, residual_sd) + 1e-9)
