"""What holds for every figure: group colors, legends, fonts and survival labels."""

import io

import numpy as np
import pytest
from matplotlib.colors import to_hex

from methylhouse.analyses.figures.basic import draw_boxes, draw_points
from methylhouse.analyses.figures.style import apply_report_style, assign_group_colors, create_axes, get_numbered_color
from methylhouse.analyses.figures.survival import label_survival_axes, plot_survival_curves
from methylhouse.analyses.stats.survival import Outcome

OUTCOME = Outcome.from_arrays(np.arange(1.0, 13) * 100, np.arange(12) % 3 > 0)


def test_group_keeps_its_color_when_others_are_absent_or_reordered():
    with apply_report_style():
        colors = assign_group_colors(["diffuse", "intestinal", "mixed"])
        assert assign_group_colors(["mixed", "intestinal"]).items() <= colors.items()
    assert assign_group_colors(["mixed", "diffuse", "intestinal"]) == colors


def test_numbered_group_has_one_color_in_every_spelling():
    assert {*assign_group_colors([3]).values(), *assign_group_colors(["subtype 3"]).values()} == {get_numbered_color(3)}


@pytest.mark.parametrize("groups", [["normal", "low", "1", "a"], list("abcdefghijklmnop"), ["A", "a"], [16, 17, 18]])
def test_groups_of_one_figure_have_distinct_colors(groups):
    assert len(set(assign_group_colors(groups).values())) == len(groups)


def test_curves_and_boxes_agree_on_colors():
    groups = np.array(["wild_type", "mutated", "tumor"])[np.arange(12) % 2]
    curve_axes = plot_survival_curves(groups, OUTCOME).axes[0]
    _, box_axes = create_axes()
    draw_boxes(box_axes, OUTCOME.days, groups)
    curve_colors = [to_hex(line.get_color()) for line in curve_axes.get_legend().get_lines()]
    assert curve_colors == [to_hex(line.get_color()) for line in box_axes.lines if line.get_marker() == "o"]


@pytest.mark.parametrize(("has_free_corner", "expected_inside"), [(True, True), (False, False)])
def test_legend_covers_no_point(has_free_corner, expected_inside):
    points = np.random.default_rng(1).random((3000, 2))
    if has_free_corner:
        points = points[(points > 0.4).any(axis=1)]
    figure, axes = create_axes()
    draw_points(axes, *points.T, label="samples")
    legend = axes.legend(loc="upper right")
    figure.savefig(io.BytesIO(), format="png", dpi=figure.dpi)
    box = legend.get_window_extent()
    assert box.count_contains(axes.transData.transform(points)) == 0
    assert figure.bbox.count_contains(box.corners()) == 4
    assert (axes.bbox.count_contains(box.corners()) == 4) == expected_inside


@pytest.mark.parametrize(("endpoint", "expected"), [("os", "Overall survival"), ("ttf", "Survival probability (ttf)")])
def test_survival_axis_names_its_endpoint(endpoint, expected):
    figure = plot_survival_curves(["all"] * 12, OUTCOME)
    label_survival_axes(figure, endpoint)
    assert figure.axes[0].get_ylabel() == expected


def test_report_writes_figures_with_editable_text(trained_db, run_cli, tmp_path):
    run = trained_db.run("cox", cohort="one", covariates=["age"])
    arguments = ("report", run.run_id, "--output", tmp_path / "cox.html", "--figures", tmp_path / "figures")
    assert run_cli(trained_db, *arguments).exit_code == 0
    assert sorted(path.suffix for path in (tmp_path / "figures").iterdir()) == sorted([".pdf", ".png", ".svg"] * 3)
    curves = tmp_path / "figures" / "cox-03-survival-by-age"
    assert ">Overall survival</text>" in curves.with_suffix(".svg").read_text()
    pdf = curves.with_suffix(".pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
