"""The section on the arrays that were read from IDAT files: their quality measures and control probes."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from methylhouse.analyses.figures.basic import draw_boxes, draw_points
from methylhouse.analyses.figures.style import BLACK, BLUE, GREEN, ORANGE, create_axes, create_panels
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.ingest.formats.idat.quality import MAX_FAILED_SHARE, MIN_BISULFITE_SCORE
from methylhouse.warehouse.connection import Connection

_MAX_MARKED_ARRAYS = 20
_MAX_CONTROL_LABEL_LENGTH = 24
_MAX_CONTROLS_PER_PANEL = 20

_ARRAYS_SQL = """
    SELECT q.sample_id, q.passed, q.reason, q.mean_intensity, q.failed_share, q.bisulfite_score, p.sex AS stated_sex,
           q.predicted_sex, q.y_intensity_ratio, q.dye_distortion, q.chip, q.position, q.platform, q.array_id, q.used
    FROM array_qc q LEFT JOIN samples s USING (cohort, sample_id) LEFT JOIN patients p USING (cohort, patient_id)
    WHERE q.cohort = ? ORDER BY q.passed, q.failed_share DESC, q.array_id"""
# One row per control and channel, whatever the number of arrays. The many negative controls share one panel.
_CONTROLS_SQL = """
    SELECT if(type = name, 'MEANS OF CONTROLS', type) AS type, name, channel, min(intensity) AS low,
           median(intensity) AS median, max(intensity) AS high,
           coalesce(list(intensity) FILTER (list_contains($marked::VARCHAR[], array_id)), []) AS marked
    FROM (FROM array_controls WHERE cohort = $cohort AND array_id IN (SELECT unnest($arrays::VARCHAR[])))
    UNPIVOT (intensity FOR channel IN (green, red))
    GROUP BY ALL ORDER BY 1, 2, 3"""


def fetch_raw_arrays(connection: Connection, cohort: str) -> pd.DataFrame:
    """Return the rows of the view `array_qc` for `cohort` with the patient's `stated_sex`, the worst first."""
    return connection.fetch_frame(_ARRAYS_SQL, [cohort])


def build_raw_array_section(connection: Connection, cohort: str, arrays: pd.DataFrame) -> Section:
    """Describe, plot and list `arrays`, which are one or more rows of `fetch_raw_arrays` for `cohort`."""
    failed = arrays[~arrays.passed]
    text = f"{len(arrays) - len(failed):,} of {len(arrays):,} arrays passed QC."
    if len(failed):
        text += " The others stay visible in SQL, and analyses leave them out by default."
    items: list[Chart | DataTable] = [
        Chart("Signal and conversion. Dotted lines are the limits.", _plot_limits(arrays))
    ]
    if arrays.y_intensity_ratio.notna().any():
        items.append(Chart("Signal on Y by stated sex", _plot_sex(arrays)))
    marked_ids = list(failed.array_id[:_MAX_MARKED_ARRAYS])
    parameters = {"cohort": cohort, "arrays": list(arrays.array_id), "marked": marked_ids}
    if len(controls := connection.fetch_frame(_CONTROLS_SQL, parameters)):
        caption = (
            "Raw intensity of the control probes in the green and the red channel: median and range of the arrays."
        )
        if marked_ids:
            caption += f" Crosses mark up to {_MAX_MARKED_ARRAYS} failed arrays."
        items.append(Chart(caption, _plot_controls(controls)))
    if len(failed):
        items.append(DataTable("Failed arrays", failed[["sample_id", "array_id", "reason"]]))
    items.append(DataTable("Each array, the worst first", arrays.drop(columns="reason").dropna(axis=1, how="all")))
    return Section(f"Raw arrays of {cohort}", text, items)


def _plot_limits(arrays: pd.DataFrame) -> Figure:
    measures = [("failed_share", "Share of probes that failed", MAX_FAILED_SHARE)]
    if arrays.bisulfite_score.notna().any():
        measures.append(("bisulfite_score", "Bisulfite conversion score", MIN_BISULFITE_SCORE))
    figure, panels = create_panels(len(measures), columns=2, height=3)
    for axes, (column, label, limit) in zip(panels, measures, strict=True):
        for passed, rows in arrays.groupby("passed"):
            color, name = (BLUE, "passed") if passed else (ORANGE, "failed")
            draw_points(axes, rows.mean_intensity, rows[column], color=color, label=name)
        axes.axhline(limit, color=BLACK, linestyle=":", linewidth=1)
        axes.set(xlabel="Mean intensity", ylabel=label, xlim=(0, None))
    panels[0].legend()
    return figure


def _plot_sex(arrays: pd.DataFrame) -> Figure:
    figure, axes = create_axes(y_label="Relative intensity on Y", height=3)
    draw_boxes(axes, arrays.y_intensity_ratio, arrays.stated_sex.fillna("unknown"))
    mismatches = arrays.dropna(subset=["stated_sex", "predicted_sex"]).query("stated_sex != predicted_sex")
    axes.set(title=f"Arrays with another predicted sex: {len(mismatches):,}", ylim=(0, None))
    return figure


def _plot_controls(controls: pd.DataFrame) -> Figure:
    groups = controls.groupby("type")
    figure, panels = create_panels(len(groups), height=2.3)
    for axes, (control_type, rows) in zip(panels, groups, strict=True):
        _draw_control_ranges(axes, rows)
        axes.set_title(str(control_type).capitalize().replace(" ii", " II").replace(" i", " I"))
    return figure


def _draw_control_ranges(axes: Axes, controls: pd.DataFrame) -> None:
    names = pd.Index(controls.name.unique()[:_MAX_CONTROLS_PER_PANEL])
    for channel, color, offset in (("green", GREEN, -0.17), ("red", ORANGE, 0.17)):
        rows = controls[(controls.channel == channel) & controls.name.isin(names)]
        positions = names.get_indexer(pd.Index(rows.name)) + offset
        axes.hlines(positions, rows.low, rows.high, color=color, linewidth=1)
        draw_points(axes, rows["median"], positions, color=color, alpha=1)
        marked_positions = np.repeat(positions, rows.marked.map(len))
        axes.plot(np.concatenate(list(rows.marked)), marked_positions, "x", color=color, markersize=4)
    axes.set_yticks(range(len(names)), names.str[:_MAX_CONTROL_LABEL_LENGTH], fontsize=7)
    axes.set(ylim=(len(names) - 0.5, -0.5), xlim=(0, None))
    axes.locator_params(axis="x", nbins=4)
    axes.tick_params(axis="x", labelsize=7)
