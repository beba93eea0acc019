"""How often `silencing` attributes a simulated gene to the right cause, over 200 seeds.

python -m validation.deletions
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from methylhouse.analyses.silencing.deletions import MECHANISMS, assess_gene
from methylhouse.analyses.silencing.params import SilencingParams

_TUMOR_COUNT = 150
_LOSS_RATE = 0.3
_SEED_COUNT = 200


class Scenario(NamedTuple):
    """A simulated gene. A loss lowers its log2 expression by 1.5.

    Attributes:
        loss_ratio: The log2 copy ratio of a tumor with the loss.
        rate_if_lost: The share of those tumors that are called methylated.
        rate_if_retained: The same for the others.
        methylation_effect: The change in log2 expression that methylation causes.
    """

    loss_ratio: float
    rate_if_lost: float
    rate_if_retained: float
    methylation_effect: float


SCENARIOS = frozendict(
    {
        "deep deletion that looks methylated": Scenario(-2, 1, 0, 0),
        "loss that always goes with methylation": Scenario(-0.6, 1, 0, 0),
        "loss that often goes with methylation": Scenario(-0.6, 0.8, 0.1, 0),
        "silencing independent of loss": Scenario(-0.6, 0.3, 0.3, -1.5),
        "silencing with a second hit": Scenario(-0.6, 0.8, 0.1, -1.5),
    }
)


def simulate_gene(rng: np.random.Generator, scenario: Scenario) -> pd.DataFrame:
    """Return one row per tumor, with the columns that `assess_gene` takes."""
    is_lost = rng.random(_TUMOR_COUNT) < _LOSS_RATE
    is_methylated = rng.random(_TUMOR_COUNT) < np.where(is_lost, scenario.rate_if_lost, scenario.rate_if_retained)
    ratios = scenario.loss_ratio * is_lost + rng.normal(0, 0.06, _TUMOR_COUNT)
    calls = np.sign(ratios) * np.digitize(np.abs(ratios), [0.2, 1])
    expression = 8 - 1.5 * is_lost + scenario.methylation_effect * is_methylated + rng.normal(0, 0.6, _TUMOR_COUNT)
    return pd.DataFrame(
        {
            "sample_id": [f"S{index}" for index in range(_TUMOR_COUNT)],
            "methylated": is_methylated.astype(float),
            "expression": expression,
            "log2_ratio": ratios,
            "call": calls,
            "basis": "gene_span",
            "mechanism": np.array(MECHANISMS)[is_methylated + 2 * (calls < 0)],
        }
    )


def main() -> None:
    for name, scenario in SCENARIOS.items():
        genes = (simulate_gene(np.random.default_rng(seed), scenario) for seed in range(_SEED_COUNT))
        causes = [assess_gene(rows, pd.DataFrame(index=rows.sample_id), SilencingParams())["cause"] for rows in genes]
        print(f"{name}: silenced in {causes.count('methylation')} of {_SEED_COUNT}")


if __name__ == "__main__":
    main()
