"""The stored nomogram of a signature in the scored cohort, as a section of the report."""

import pandas as pd

from methylhouse.analyses.figures.performance import plot_calibration
from methylhouse.analyses.figures.style import create_axes
from methylhouse.analyses.figures.survival import draw_time_dependent_roc, format_duration
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.stats.calibration import compute_calibration
from methylhouse.analyses.stats.survival import Outcome


def build_nomogram_section(predictions: pd.DataFrame, patients: pd.DataFrame) -> Section:
    """Build the section from the result tables `nomogram` and `patients`. The latter is empty without an evaluation."""
    survival = predictions.pivot(index="sample_id", columns="horizon", values="survival")
    tumors = predictions.drop_duplicates("sample_id").set_index("sample_id")[["imputed", "log_hazard"]]
    items: list[Chart | DataTable] = []
    if len(patients):
        outcome, horizons = Outcome.from_arrays(patients.days, patients.event), list(survival.columns)
        figure, axes = create_axes()
        draw_time_dependent_roc(axes, tumors.log_hazard[patients.sample_id].to_numpy(), outcome, horizons)
        items.append(Chart("ROC over time of the nomogram", figure))
        if patients.endpoint.iloc[0] == predictions.endpoint.iloc[0]:
            calibration = compute_calibration(survival.loc[patients.sample_id].to_numpy(), outcome, horizons)
            items.append(Chart("Calibration of the nomogram, in thirds by risk", plot_calibration(calibration)))
    rows = tumors.join(survival.rename(columns=lambda days: f"survival at {format_duration(days)}"))
    items.append(DataTable("The nomogram's prediction for each tumor", rows.reset_index()))
    text = "The stored nomogram, without refitting. A missing factor takes its training mean, and counts as imputed."
    return Section("Nomogram", text, items)
