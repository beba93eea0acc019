import numpy as np
import pandas as pd
import pytest

from methylhouse.analyses.signature.figures import compute_nomogram_scales


def test_nomogram_points_reproduce_cox_survival(trained_db):
    run = trained_db.get_run("sig")
    terms, baseline = run.table("nomogram"), run.table("baseline")
    factor_scales, survival_scales = compute_nomogram_scales(terms, baseline)
    assert max(scale.tick_positions.max() for scale in factor_scales) == pytest.approx(100)

    # Evaluate a patient who is at the second tick of every factor.
    patient = {scale.name: scale.tick_labels[1] for scale in factor_scales}
    total_points = sum(scale.tick_positions[1] for scale in factor_scales)
    term_values = [
        float(patient[term.factor] == term.level if pd.notna(term.level) else patient[term.factor])
        for term in terms.itertuples()
    ]
    expected_survival = baseline.survival[0] ** np.exp(terms.coefficient @ (np.array(term_values) - terms["mean"]))

    # A survival scale is linear in log(-log(survival)).
    scale = survival_scales[0]
    line = np.polyfit(scale.tick_positions, np.log(-np.log(np.array(scale.tick_labels, dtype=float))), 1)
    assert np.exp(-np.exp(np.polyval(line, total_points))) == pytest.approx(expected_survival)
