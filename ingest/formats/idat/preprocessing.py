"""SeSAMe's default preprocessing (Zhou et al. 2018): channel inference, dye bias correction, pOOBAH and noob.

Each step after the first is a function of a channel's raw 16-bit intensity. It is computed once per intensity, as a
lookup table, and not once per probe.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import erfcx

from methylhouse.ingest.formats.idat.histogram import (
    INTENSITY_COUNT,
    CountArray,
    FloatArray,
    Histogram,
    count_intensities,
)

type BoolArray = NDArray[np.bool_]
type IntensityArray = NDArray[np.uint16]

MAX_DYE_DISTORTION = 10

_INTENSITIES = np.arange(INTENSITY_COUNT, dtype=float)
_BRIGHTEST_PROBE_COUNT = 20
_MIN_BACKGROUND_COUNT = 100
_FALLBACK_BACKGROUND_MAX = 1000  # with too few background values, pOOBAH compares with 1 to 1,000
_BACKGROUND_CUTOFF_IQRS = 10
_MIN_SIGNAL_MEAN = 10
_NOOB_OFFSET = 15
_MAX_TRUNCATED_Z = 10  # above it, truncating a normal distribution at 0 changes its mean by under 1e-22 SDs


class ChannelSignals(NamedTuple):
    """The raw intensities of an array in one channel.

    Attributes:
        type_1: The M and U beads of the type I probes, of shape (2, probes).
        type_2: The type II probes and the controls, of shape (probes,). Green is M and red is U.
        negative: The negative controls.
    """

    type_1: IntensityArray
    type_2: IntensityArray
    negative: IntensityArray


class ProbeDesign(NamedTuple):
    """What preprocessing needs to know about the probes of `ChannelSignals`.

    Attributes:
        is_red: The manifest's channel of each type I probe.
        is_unique_type_1: Whether each type I probe maps to one locus.
        nonunique_type_2: The indexes of the type II probes that do not.
    """

    is_red: BoolArray
    is_unique_type_1: BoolArray
    nonunique_type_2: NDArray[np.intp]


class ChannelTables(NamedTuple):
    """The result of each step for one channel, by raw intensity. Each has shape (`INTENSITY_COUNT`,).

    Attributes:
        dye_corrected: The intensity after dye bias correction.
        detection_p: The pOOBAH p-value, which is non-increasing.
        background_corrected: The intensity after dye bias correction and noob.
    """

    dye_corrected: FloatArray
    detection_p: FloatArray
    background_corrected: FloatArray


@dataclass(frozen=True)
class PreprocessedArray:
    """One array after all steps. Per-probe arrays list the type I probes, then the type II probes.

    Attributes:
        is_red: The inferred channel of each type I probe.
        dye_distortion: The red to green ratio of the brightest type I probes over that of the median ones.
        green: The tables of the green channel.
        red: The tables of the red channel.
        mean_intensity: The mean raw intensity in the channels of the design.
        total_intensities: The corrected M + U of each probe.
        betas: The beta of each probe, detected or not.
        is_detected: Whether each probe passes pOOBAH, and is in a usable channel.
    """

    is_red: BoolArray
    dye_distortion: float
    green: ChannelTables
    red: ChannelTables
    mean_intensity: float
    total_intensities: NDArray[np.float32]
    betas: NDArray[np.float32]
    is_detected: BoolArray


def preprocess_array(
    green: ChannelSignals, red: ChannelSignals, design: ProbeDesign, max_p: float
) -> PreprocessedArray:
    """Run SeSAMe's steps CDPB on one array. A probe whose pOOBAH p-value exceeds `max_p` is not detected."""
    is_red = infer_channels(green.type_1, red.type_1, design.is_red)
    green_in_band, red_in_band = green.type_1.compress(~is_red, axis=1), red.type_1.compress(is_red, axis=1)
    dye_distortion = compute_dye_distortion(green_in_band, red_in_band)
    has_green_channel = dye_distortion <= MAX_DYE_DISTORTION
    green_dye, red_dye = correct_dye_bias(green_in_band, red_in_band) if has_green_channel else (_INTENSITIES,) * 2
    green_tables = _fit_channel(green, ~is_red, design, green_dye)
    red_tables = _fit_channel(red, is_red, design, red_dye)

    # The smaller of the two channels' p-values is at most `max_p` if either intensity reaches its channel's threshold.
    # The threshold is at least 1, because no background is brighter than the zeros of a blank channel either.
    green_min, red_min = (max(int((tables.detection_p > max_p).sum()), 1) for tables in (green_tables, red_tables))
    is_detected_type_1 = (green.type_1.max(axis=0) >= green_min) | (red.type_1.max(axis=0) >= red_min)
    is_detected_type_2 = (green.type_2 >= green_min) | (red.type_2 >= red_min)

    table = np.concatenate([green_tables.background_corrected, red_tables.background_corrected], dtype=np.float32)
    type_1 = table.take(np.where(is_red, red.type_1, green.type_1) + INTENSITY_COUNT * is_red)
    methylated = np.concatenate([type_1[0], table.take(green.type_2)])
    totals = methylated + np.concatenate([type_1[1], table[INTENSITY_COUNT:].take(red.type_2)])
    in_band = np.where(design.is_red, red.type_1, green.type_1), green.type_2, red.type_2
    return PreprocessedArray(
        is_red=is_red,
        dye_distortion=dye_distortion,
        green=green_tables,
        red=red_tables,
        mean_intensity=sum(int(values.sum()) for values in in_band) / (2 * len(totals)),
        total_intensities=totals,
        betas=np.maximum(methylated, 1) / np.maximum(totals, 2),
        is_detected=np.concatenate([is_detected_type_1 & (is_red | has_green_channel), is_detected_type_2]),
    )


def infer_channels(green: IntensityArray, red: IntensityArray, is_red_by_design: BoolArray) -> BoolArray:
    """Return whether each type I probe is red: its brighter channel, or that of the design if both are background.

    Args:
        green: The M and U intensities, of shape (2, probes).
        red: The same in the red channel.
        is_red_by_design: The manifest's channel.
    """
    if not is_red_by_design.size:
        return is_red_by_design
    green_max, red_max = green.max(axis=0), red.max(axis=0)
    is_red = red_max > green_max
    out_of_band = Histogram.from_counts(count_intensities(np.where(is_red, green, red)))
    is_background = np.maximum(green_max, red_max) < out_of_band.compute_quantiles(0.95)
    return np.where(is_background, is_red_by_design, is_red)


def compute_dye_distortion(green: IntensityArray, red: IntensityArray) -> float:
    """Compute SeSAMe's RGdistort from the in-band type I intensities, each of shape (2, probes). NaN if undefined."""
    if not green.size or not red.size:
        return np.nan
    green_totals, red_totals = (np.sort(values.sum(axis=0, dtype=np.int32)) for values in (green, red))
    with np.errstate(divide="ignore", invalid="ignore"):
        top_ratio = np.median(red_totals[-_BRIGHTEST_PROBE_COUNT:]) / np.median(green_totals[-_BRIGHTEST_PROBE_COUNT:])
        return float(top_ratio / (np.median(red_totals) / np.median(green_totals)))


def correct_dye_bias(green: IntensityArray, red: IntensityArray) -> tuple[FloatArray, FloatArray]:
    """Return the green and the red lookup table that move the in-band type I intensities to their mean quantiles."""
    green_sample, red_sample = (Histogram.from_counts(count_intensities(values)) for values in (green, red))
    if not green_sample.values[-1] or not red_sample.values[-1]:
        return _INTENSITIES, _INTENSITIES
    return _map_to_midpoint(green_sample, red_sample), _map_to_midpoint(red_sample, green_sample)


def compute_detection_p(background_counts: CountArray, dye_corrected: FloatArray) -> FloatArray:
    """Return the pOOBAH p-value of each raw intensity: the share of the background that is brighter."""
    if background_counts.sum() <= _MIN_BACKGROUND_COUNT:
        return 1 - np.minimum(np.floor(dye_corrected) / _FALLBACK_BACKGROUND_MAX, 1)
    cumulative_counts = background_counts.cumsum()
    return np.asarray(1 - cumulative_counts / cumulative_counts[-1])


def correct_background(background_counts: CountArray, signal_counts: CountArray, intensities: FloatArray) -> FloatArray:
    """Apply noob (Triche et al. 2013): the expected exponential signal, given its sum with a normal background.

    Args:
        background_counts: The counts of the raw out-of-band and negative control intensities.
        signal_counts: The counts of the raw in-band intensities.
        intensities: The dye-corrected value of each raw intensity.

    Returns:
        The corrected value of each raw intensity, or `intensities` if the background cannot be estimated.
    """
    if background_counts[intensities > 0].sum() < _MIN_BACKGROUND_COUNT or not signal_counts.any():
        return intensities
    nonzero_intensities = np.where(intensities == 0, min(1.0, intensities[intensities > 0][0]), intensities)
    background = Histogram.from_counts(background_counts, nonzero_intensities)
    lower, median, upper = background.compute_quantiles([0.25, 0.5, 0.75])
    if lower == upper:
        return intensities
    stop = background.values.searchsorted(median + _BACKGROUND_CUTOFF_IQRS * (upper - lower))
    mean, sd = Histogram(background.values[:stop], background.counts[:stop]).estimate_huber()
    if not sd:
        return intensities
    signal_mean = Histogram.from_counts(signal_counts, nonzero_intensities).estimate_huber()[0] - mean
    signals = intensities - mean - sd**2 / max(signal_mean, _MIN_SIGNAL_MEAN)
    truncated = signals[: signals.searchsorted(_MAX_TRUNCATED_Z * sd)]
    truncated += sd * np.sqrt(2 / np.pi) / erfcx(-truncated / (sd * np.sqrt(2)))  # the inverse Mills ratio
    return signals + _NOOB_OFFSET


def _map_to_midpoint(sample: Histogram, target: Histogram) -> FloatArray:
    """Interpolate within the range of `sample`, scale below it and shift above it. Ties take their mean rank."""
    mean_ranks = sample.cumulative_counts[:-1] + (sample.counts - 1) / 2
    midpoints = (sample.values + target.compute_quantiles(mean_ranks / (len(sample) - 1))) / 2
    low, high = int(sample.values[0]), int(sample.values[-1])
    return np.concatenate(
        [
            _INTENSITIES[:low] * midpoints[0] / max(low, 1),
            np.interp(_INTENSITIES[low:high], sample.values, midpoints),
            _INTENSITIES[high:] - high + midpoints[-1],
        ]
    )


def _fit_channel(
    signals: ChannelSignals, is_in_band: BoolArray, design: ProbeDesign, dye_corrected: FloatArray
) -> ChannelTables:
    """Run pOOBAH and noob on one channel. Both estimate its background from the probes that map to one locus."""
    out_of_band = signals.type_1.compress(~is_in_band & design.is_unique_type_1, axis=1)
    in_band = signals.type_1.compress(is_in_band & design.is_unique_type_1, axis=1)
    background_counts = count_intensities(out_of_band, signals.negative)
    signal_counts = count_intensities(in_band, signals.type_2)
    np.subtract.at(signal_counts, signals.type_2[design.nonunique_type_2], 1)
    return ChannelTables(
        dye_corrected,
        compute_detection_p(background_counts, dye_corrected),
        correct_background(background_counts, signal_counts, dye_corrected),
    )
