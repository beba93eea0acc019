"""The report section on the two groups that a stored forest was trained to discriminate."""

from methylhouse.analyses.figures.basic import draw_operating_point, draw_roc_curves
from methylhouse.analyses.figures.heatmap import plot_heatmap
from methylhouse.analyses.figures.style import create_axes
from methylhouse.analyses.framework.loaded_values import read_loaded_betas
from methylhouse.analyses.framework.sections import Chart, Section
from methylhouse.warehouse.runs import StoredRun

_MAX_HEATMAP_PROBES = 400
_MAX_HEATMAP_TUMORS = 1000


def build_group_section(run: StoredRun) -> Section:
    """Build the ROC curves and the heatmap of a `run` whose table `groups` has rows."""
    tumors = run.read_table("groups")
    grouped, followed = tumors.dropna(subset="is_case"), run.read_table("patients")
    is_case = grouped.is_case.to_numpy(bool)
    curves = {
        f"The two groups (n = {len(grouped):,})": (grouped.value.to_numpy(), is_case),
        f"Any event (n = {len(followed):,})": (followed.value.to_numpy(), followed.event.to_numpy(bool)),
    }
    charts = []
    if any(is_positive.any() and not is_positive.all() for _, is_positive in curves.values()):
        figure, axes = create_axes()
        draw_roc_curves(axes, curves)
        draw_operating_point(axes, grouped.called_case.to_numpy(bool), is_case)
        charts.append(Chart("ROC curves in this cohort; the dot is the stored cut-off", figure))

    labels = run.scores.set_index("sample_id").label[tumors.sample_id[:_MAX_HEATMAP_TUMORS]]
    betas = read_loaded_betas(run, run.read_table("features").feature[:_MAX_HEATMAP_PROBES])
    if not (betas := betas[betas.index.isin(labels.index)]).empty:
        heatmap = plot_heatmap(betas.to_numpy().T, "Beta", rows=list(betas), groups=labels[betas.index])
        charts.append(Chart(f"{betas.shape[1]} CpGs of the model as loaded, under the predicted group", heatmap))
    text = "The groups are defined as in training. The curve for any event ignores the length of follow-up."
    return Section("The model's groups here", text, charts)
