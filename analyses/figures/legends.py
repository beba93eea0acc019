"""The placement of legends where they cover no data."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import Collection, LineCollection, PathCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox

_INSIDE_LOCATIONS: tuple[Any, ...] = (
    *("upper right", "lower left", "lower right", "upper left"),
    *("lower center", "upper center", "center right", "center left"),
)
_MARGIN_POINTS = 2  # covers the differences in text metrics between output formats


def place_legends(figure: Figure) -> None:
    """Move each legend that covers data to a free location in its axes or, if there is none, to the right of them.

    The figure is widened by the legends that move outside, so that the plots keep their size.
    """
    legends = [(axes, legend) for axes in figure.axes if (legend := axes.get_legend()) and legend.get_in_layout()]
    # A legend with an anchor of its own was put outside on purpose.
    legends = [(axes, legend) for axes, legend in legends if legend.get_bbox_to_anchor().bounds == axes.bbox.bounds]
    if not legends:
        return
    for _, legend in legends:
        legend.set_in_layout(False)  # one that is larger than its axes would otherwise shrink them
    if layout_engine := figure.get_layout_engine():
        layout_engine.execute(figure)
    added_widths: dict[float, float] = {}  # in inches, by the left edge of a column of axes
    for axes, legend in legends:
        axes.apply_aspect()
        legend.set_in_layout(True)
        if not _move_to_free_location(axes, legend):
            legend.set_loc("upper left")
            legend.set_bbox_to_anchor((1, 1))
            column, width = round(axes.get_position().x0, 2), legend.get_window_extent().width / figure.dpi
            added_widths[column] = max(added_widths.get(column, 0), width)
    figure.set_figwidth(figure.get_figwidth() + sum(added_widths.values()))


def covers_data(axes: Axes, box: Bbox) -> bool:
    """Test whether `box`, in display coordinates, overlaps anything that is drawn in `axes` or in a twin of them."""
    twins = [other for other in axes.figure.axes if other.bbox.bounds == axes.bbox.bounds]
    return any(
        artist.get_visible() and _overlaps_artist(artist, box)
        for twin in twins
        for artist in (*twin.lines, *twin.collections, *twin.patches, *twin.texts, *twin.images)
    )


def _move_to_free_location(axes: Axes, legend: Legend) -> bool:
    """Try the legend's current location, then `_INSIDE_LOCATIONS`. Return whether one is free."""
    margin = _MARGIN_POINTS * axes.figure.dpi / 72
    for location in (None, *_INSIDE_LOCATIONS):
        if location:
            legend.set_loc(location)
        box = legend.get_window_extent()
        if axes.bbox.count_contains(box.corners()) == 4 and not covers_data(axes, box.padded(margin)):
            # "best" would be searched again at each draw, and could give another result.
            anchor_x, anchor_y = axes.transAxes.inverted().transform(box.p0)
            legend.set_loc(location or (float(anchor_x), float(anchor_y)))
            return True
    return False


def _overlaps_artist(artist: Artist, box: Bbox) -> bool:
    match artist:
        case Line2D():
            path = artist.get_transform().transform_path(artist.get_path())
            if artist.get_linestyle() != "None":
                return len(path) > 1 and path.intersects_bbox(box, filled=False)
            return _contains_points(box.padded(artist.get_markersize() / 2), path.vertices)
        case PathCollection():
            return _contains_points(box, artist.get_offset_transform().transform(artist.get_offsets()))
        case LineCollection() | PolyCollection():
            paths = map(artist.get_transform().transform_path, artist.get_paths())
            return any(path.intersects_bbox(box, filled=isinstance(artist, PolyCollection)) for path in paths)
        case Collection():  # a mesh, which fills its axes
            return True
        case Patch():
            path = artist.get_transform().transform_path(artist.get_path())
            return path.intersects_bbox(box, filled=artist.get_fill())
        case _:
            return artist.get_window_extent().overlaps(box)


def _contains_points(box: Bbox, points: object) -> bool:
    return bool(box.count_contains(np.asarray(points)))
