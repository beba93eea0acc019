"""The quality measures of one array, and their limits."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from methylhouse.ingest.formats.idat.binary import Channel
from methylhouse.ingest.formats.idat.layout import NEGATIVE_CONTROL, ArrayLayout, IndexArray
from methylhouse.ingest.formats.idat.preprocessing import MAX_DYE_DISTORTION, BoolArray, PreprocessedArray
from methylhouse.ingest.formats.idat.y_probes import SEX_PROBES, Y_PROBES

MAX_FAILED_SHARE = 0.1
MIN_BISULFITE_SCORE = 0.8

# Of the detected share of chrY probes. Without chrY, a probe passes pOOBAH by chance, in up to 5% for each channel.
_MAX_FEMALE_SHARE = 0.3
_MIN_MALE_SHARE = 0.5
_MIN_DETECTED_SHARE_FOR_FEMALE = 0.5  # on an array without signal, chrY is undetected too
_MIN_Y_PROBE_COUNT = 8
_QUARTILE_SAMPLE_SIZE = 10_000

_AVERAGED_TYPE_PATTERN = re.compile(rf"{NEGATIVE_CONTROL}|NORM.*")
_BISULFITE_NAME_PATTERN = re.compile(r"(?i)BS conversion (?:I[- ])?([CU])")  # converted or unconverted


class QualityAssessor:
    """Computes the quality measures of the arrays that share `layout`."""

    def __init__(self, layout: ArrayLayout) -> None:
        controls = layout.controls.to_pylist()
        self._control_indexes = np.array([control["index"] for control in controls], np.intp)
        self._bisulfite_groups: dict[str, list[int]] = {"C": [], "U": [], NEGATIVE_CONTROL: []}
        group_indexes: dict[tuple[str, str], int] = {}
        groups = []
        for control in controls:
            control_type, name = control["type"], control["name"] or control["type"]
            key = control_type, control_type if _AVERAGED_TYPE_PATTERN.fullmatch(control_type) else name
            groups.append(group_indexes.setdefault(key, len(group_indexes)))
            match = _BISULFITE_NAME_PATTERN.match(name)
            self._bisulfite_groups.get(match[1].upper() if match else control_type, []).append(control["index"])
        self._control_groups = np.array(groups, np.intp)
        self._control_labels = pa.table(
            {
                name: pa.array([key[index] for key in group_indexes], pa.string())
                for index, name in enumerate(["type", "name"])
            }
        )
        is_probe = layout.feature_indexes >= 0
        self._sampled_rows = np.flatnonzero(is_probe)[:: max(len(is_probe) // _QUARTILE_SAMPLE_SIZE, 1)]
        self._y_rows: IndexArray = np.flatnonzero(_match_probe_rows(layout, SEX_PROBES))
        # An undetected chrY probe indicates a genome without chrY, not a poor array.
        self._is_counted = is_probe & ~_match_probe_rows(layout, Y_PROBES)

    def summarize_controls(self, green: Channel, red: Channel) -> pa.Table:
        """Return the `type`, `name` and mean raw `green` and `red` intensity of each group of controls."""
        rows = self._control_labels
        for name, channel in (("green", green), ("red", red)):
            sums = np.bincount(self._control_groups, channel.means[self._control_indexes])
            rows = rows.append_column(name, pa.array(sums / np.bincount(self._control_groups), pa.float32()))
        return rows

    def assess_array(
        self, green: Channel, red: Channel, array: PreprocessedArray, is_valid: BoolArray
    ) -> dict[str, float | str | None]:
        """Return the quality columns of `_store.arrays`. `is_valid` is whether each row of the layout has a value."""
        failed_count = int(np.count_nonzero(self._is_counted & ~is_valid))
        failed_share = failed_count / max(int(np.count_nonzero(self._is_counted)), 1)
        bisulfite_score = self._compute_bisulfite_score(green, red)
        reasons = []
        if failed_share > MAX_FAILED_SHARE:
            reasons.append(f"{failed_share:.1%} of probes failed detection (limit {MAX_FAILED_SHARE:.0%})")
        if bisulfite_score is not None and bisulfite_score < MIN_BISULFITE_SCORE:
            reasons.append(f"bisulfite conversion score {bisulfite_score:.2f} (minimum {MIN_BISULFITE_SCORE})")
        if not array.dye_distortion <= MAX_DYE_DISTORTION:
            reasons.append(f"a channel failed (dye distortion undefined or above {MAX_DYE_DISTORTION})")
        return {
            "mean_intensity": array.mean_intensity,
            "failed_share": failed_share,
            "bisulfite_score": bisulfite_score,
            "dye_distortion": array.dye_distortion if np.isfinite(array.dye_distortion) else None,
            "y_intensity_ratio": self._compute_y_ratio(array),
            "predicted_sex": self._predict_sex(array),
            "reason": "; ".join(reasons) or None,
        }

    def _compute_bisulfite_score(self, green: Channel, red: Channel) -> float | None:
        """Return C / (C + U) of the type I conversion controls, each a mean of both channels above background."""
        totals = {
            group: float(green.means[indexes].mean() + red.means[indexes].mean())
            for group, indexes in self._bisulfite_groups.items()
            if indexes
        }
        if not {"C", "U"} <= totals.keys():
            return None
        converted, unconverted = (max(totals[group] - totals.get(NEGATIVE_CONTROL, 0), 0) for group in "CU")
        return converted / (converted + unconverted) if converted else 0.0

    def _compute_y_ratio(self, array: PreprocessedArray) -> float | None:
        totals = array.total_intensities
        if len(self._y_rows) < _MIN_Y_PROBE_COUNT:
            return None
        upper_quartile = np.quantile(totals[self._sampled_rows], 0.75)
        return float(np.median(totals[self._y_rows]) / upper_quartile) if upper_quartile else None

    def _predict_sex(self, array: PreprocessedArray) -> str | None:
        if len(self._y_rows) < _MIN_Y_PROBE_COUNT:
            return None
        y_share = array.is_detected[self._y_rows].mean()
        if y_share >= _MIN_MALE_SHARE:
            return "male"
        has_signal = array.is_detected[self._sampled_rows].mean() >= _MIN_DETECTED_SHARE_FOR_FEMALE
        return "female" if y_share <= _MAX_FEMALE_SHARE and has_signal else None


def _match_probe_rows(layout: ArrayLayout, probe_ids: Sequence[str]) -> BoolArray:
    """Return whether each row of `layout` measures one of `probe_ids`."""
    feature_indexes = pc.index_in(pa.array(probe_ids), layout.features["feature"]).drop_null().to_numpy()
    return np.isin(layout.feature_indexes, feature_indexes)
