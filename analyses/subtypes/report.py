"""The report of a subtypes run."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from methylhouse.analyses.baseline.fit import DEFAULT_FIELDS
from methylhouse.analyses.baseline.sections import build_baseline_section
from methylhouse.analyses.figures.clusters import plot_clinical_factors, plot_consensus, plot_silhouettes
from methylhouse.analyses.figures.network import draw_network
from methylhouse.analyses.figures.style import create_axes
from methylhouse.analyses.figures.survival import plot_survival_curves, plot_survival_panels
from methylhouse.analyses.framework.params import format_value
from methylhouse.analyses.framework.sections import Chart, DataTable, Section
from methylhouse.analyses.stats.consensus import NOT_SAMPLED, compute_consensus_matrix
from methylhouse.analyses.stats.survival import Outcome
from methylhouse.analyses.subtypes import figures
from methylhouse.analyses.subtypes.exclusivity import describe_exclusive_genes
from methylhouse.analyses.subtypes.model import format_subtype_labels
from methylhouse.analyses.subtypes.params import SubtypesParams
from methylhouse.warehouse.runs import StoredRun


def build_sections(run: StoredRun) -> list[Section]:
    """Build one section per step that `run` completed."""
    params = SubtypesParams.from_mapping(run.params)
    tumors, stability = run.read_table("tumors"), run.read_table("stability")
    sections = [
        _build_patient_section(run, tumors),
        _build_mutation_section(run, tumors, has_subtypes=bool(stability.chosen.any())),
    ]
    if len(gene_pairs := run.read_table("gene_pairs")):
        sections.append(_build_exclusivity_section(gene_pairs))
    if len(stability):
        sections.append(_build_clustering_section(run, stability, params))
        sections.append(_build_clinical_section(run, tumors, stability, params))
    if len(run.read_table("accuracy")):
        sections += [_build_classifier_section(run, params), _build_marker_section(run)]
    return sections


def _build_patient_section(run: StoredRun, tumors: pd.DataFrame) -> Section:
    """Describe all sequenced tumors and each subtype's clustered tumors. The clinical section has the tests."""
    factors = run.read_table("factors")
    variables = {
        name: rows.set_index("sample_id")["value" if rows.value.count() else "label"]
        for name, rows in factors[~factors.variable.isin(DEFAULT_FIELDS)].groupby("variable", sort=False)
    }
    variables["mutations"] = tumors.set_index("sample_id").mutations
    subtypes = tumors.subtype.where(tumors.clustered).map("subtype {:.0f}".format, na_action="ignore")
    return build_baseline_section(run, tumors, subtypes, variables=pd.DataFrame(variables), compare=False)


def _build_exclusivity_section(gene_pairs: pd.DataFrame) -> Section:
    text = describe_exclusive_genes(gene_pairs) or "No pair of the most often mutated genes is mutually exclusive."
    text += " This does not affect the verdict. Compare the tumors of such genes with `methylhouse run baseline`."
    return Section("Exclusive genes", text, [DataTable("Pairs of genes, given mutation burden", gene_pairs)])


def _build_mutation_section(run: StoredRun, tumors: pd.DataFrame, *, has_subtypes: bool) -> Section:
    calls, frequencies = run.read_table("oncoplot"), run.read_table("frequency")
    top_genes = frequencies[frequencies.gene.isin(calls.gene)]
    oncoplot = figures.plot_oncoplot(calls, list(top_genes.gene), tumors if has_subtypes else tumors.assign(subtype=0))
    charts = [
        Chart("Mutation burden of each tumor", figures.plot_burden(tumors)),
        Chart("The genes most often mutated", figures.plot_gene_frequencies(top_genes)),
        Chart("Mutation frequency of all genes", figures.plot_frequency_distribution(frequencies)),
        Chart("Oncoplot of those genes", oncoplot),
    ]
    return Section("Mutations", f"The median tumor has {tumors.mutations.median():,.0f} mutations.", charts)


def _build_clustering_section(run: StoredRun, stability: pd.DataFrame, params: SubtypesParams) -> Section:
    assignments, members = run.read_table("assignments"), run.read_table("members")
    k = assignments.k.iloc[0]
    members = members[members.k == k]
    run_labels = assignments.pivot(index="factorization", columns="sample_id", values="cluster")
    consensus = compute_consensus_matrix(
        run_labels.reindex(columns=members.sample_id).fillna(NOT_SAMPLED).to_numpy(int)
    )

    if params.shuffles:
        text = "A k is accepted only if its runs agree more than they do on shuffled mutations."
    else:
        text = "The runs were not compared with shuffled mutations, which can be as stable."
    has_subtypes = stability.chosen.any()
    if not has_subtypes:
        text += f" None was chosen; the consensus and silhouettes show the most stable, k = {k}."
    group_noun = "Subtype" if has_subtypes else "Cluster"
    items: list[Chart | DataTable] = [
        Chart("Stability by k", figures.plot_stability(stability, run.read_table("shuffles"))),
        Chart("Cophenetic correlation and silhouette by k", figures.plot_cophenetic_correlation(stability)),
        Chart(f"Consensus at k = {k}", plot_consensus(consensus, members.subtype.to_numpy(int), group_noun)),
        Chart(f"Silhouettes at k = {k}", plot_silhouettes(members, params.min_silhouette, group_noun)),
        DataTable("Each k", stability.dropna(axis=1, how="all")),
    ]
    return Section("How many subtypes", text, items)


def _build_clinical_section(
    run: StoredRun, tumors: pd.DataFrame, stability: pd.DataFrame, params: SubtypesParams
) -> Section:
    tests = run.read_table("associations")
    uses_q = (tests.variable != "burden") & params.adjust
    tests = tests.assign(statistic=np.where(uses_q, "q", "p"), value=tests.q.where(uses_q, tests.p))
    values_by_k = tests.pivot(index="k", columns="variable", values="value")[tests.variable.unique()].reset_index()
    if params.adjust:
        caption = "Each k: p for burden, and q for the rest"
        text = "Tests are adjusted for mutation burden, and q corrects for every factor at every k."
    else:
        caption = "Each k: p for burden and the rest"
        text = "Tests are neither adjusted for mutation burden nor corrected for multiple testing."
    test_table = DataTable(caption, values_by_k.dropna(axis=1, how="all"))
    each_k_items: list[Chart | DataTable] = [*_build_survival_panel_charts(run, tumors), test_table]
    if not stability.chosen.any():
        return Section("Clinical factors", f"{text} These clusters were not accepted as subtypes.", each_k_items)

    clustered_tumors = tumors[tumors.clustered].astype({"subtype": int})
    selected_k_tests = tests[tests.k == stability.k[stability.chosen].item()].dropna(subset="value")
    subtitles = {test.variable: f"{test.statistic} = {test.value:.2g}" for test in selected_k_tests.itertuples()}
    factor_figure = plot_clinical_factors(_read_factors_with_burden(run, clustered_tumors), subtitles)
    items: list[Chart | DataTable] = [Chart("Burden and clinical factors by subtype", factor_figure)]
    if len(tumors_with_outcome := clustered_tumors.dropna(subset=["days", "event"])):
        items.append(_build_survival_chart(tumors_with_outcome, params.endpoint or "os"))
    pairs = run.read_table("pairs").sort_values("p").dropna(axis=1, how="all")
    return Section("Clinical factors", text, [*items, *each_k_items, DataTable("Between pairs of subtypes", pairs)])


def _read_factors_with_burden(run: StoredRun, tumors: pd.DataFrame) -> pd.DataFrame:
    """Read the table `factors`, between burden and follow-up, with each tumor's subtype joined."""
    burden = pd.DataFrame({"sample_id": tumors.sample_id, "variable": "burden", "value": tumors.burden.astype(float)})
    follow_up = burden.assign(variable="follow-up (days)", value=tumors.days).dropna()
    tables = burden, run.read_table("factors"), follow_up
    factors = pd.DataFrame([record for table in tables for record in table.to_dict("records")])
    factors = factors.reindex(columns=["sample_id", "variable", "value", "label"])
    return factors.merge(tumors[["sample_id", "subtype"]])


def _build_survival_panel_charts(run: StoredRun, tumors: pd.DataFrame) -> Iterator[Chart]:
    members = run.read_table("members").merge(tumors[["sample_id", "days", "event"]].dropna())
    panels = {
        f"k = {k}": (rows.subtype, Outcome.from_arrays(rows.days, rows.event)) for k, rows in members.groupby("k")
    }
    if panels:
        yield Chart("Kaplan-Meier curves at every k, unadjusted and uncorrected", plot_survival_panels(panels))


def _build_survival_chart(tumors: pd.DataFrame, endpoint: str) -> Chart:
    outcome = Outcome.from_arrays(tumors.days, tumors.event == 1)
    caption = f"Kaplan-Meier curves for {endpoint} ({tumors.event.sum():.0f} events), unadjusted"
    return Chart(caption, plot_survival_curves(format_subtype_labels(tumors.subtype), outcome))


def _build_classifier_section(run: StoredRun, params: SubtypesParams) -> Section:
    text = (
        "The subtypes were derived from the same features, so accuracy shows how separable they are, not that they "
        "are real."
    )
    if not params.outer_folds:
        text += " It is the best score of the search, on core tumors only."
    accuracy = run.read_table("accuracy")
    items: list[Chart | DataTable] = [
        Chart("Search for the elastic net's penalty", figures.plot_cv_errors(run.read_table("elastic_net"))),
        DataTable("Accuracy, beside the majority rate", accuracy),
    ]
    if len(accuracy) > 1:
        items.append(Chart("Accuracy of each classifier and number of genes", figures.plot_accuracies(accuracy)))
    return Section("Classifier", text, items)


def _build_marker_section(run: StoredRun) -> Section:
    markers = run.read_table("markers")
    if markers.empty:
        return Section("Marker genes", "No gene improved on predicting the largest subtype.")
    items: list[Chart | DataTable] = [Chart("Overlap of the subtypes' markers", figures.plot_marker_overlap(markers))]
    for subtype, edges in run.read_table("neighborhoods").groupby("subtype"):
        positive_markers = markers[(markers.subtype == subtype) & (markers.effect > 0)].gene
        figure, axes = create_axes(height=4.2)
        draw_network(axes, edges, dict.fromkeys(positive_markers, "marker"), bold=set(positive_markers))
        items.append(Chart(f"The network around the markers of subtype {subtype}", figure))
    sorted_markers = markers.iloc[np.argsort(-markers.effect.abs().to_numpy(), kind="stable")]
    text = "A positive effect favors the subtype. A marker may owe its value to mutations in its neighbors."
    return Section("Marker genes", text, [*items, DataTable("Markers, the strongest first", sorted_markers)])


def describe_methods(run: StoredRun) -> str:
    """Return the methods paragraph for the parameters of `run`."""
    params = SubtypesParams.from_mapping(run.params)
    sentences = [*_describe_smoothing(params), *_describe_clustering(params), _describe_association_tests(params)]
    if len(run.read_table("accuracy")):
        sentences += _describe_classifier(params)
    return " ".join(sentences)


def _describe_smoothing(params: SubtypesParams) -> Iterator[str]:
    calls = "Non-synonymous calls that passed the filters" if params.calls == "counted" else "All calls"
    exclusion = f", without {', '.join(params.drop_classes)}," if params.drop_classes else ""
    yield (
        f"{calls}{exclusion} were smoothed over the protein network (edges with a score above {params.min_score}) by "
        f"a random walk with restart probability {params.restart:g} and {params.normalize} normalization."
    )
    if params.hypermutated == "assign":
        yield "Hypermutated tumors were left out of the clustering."
    if params.remove_burden:
        yield "Each profile was centered on the cohort's and scaled by the square root of its burden."


def _describe_clustering(params: SubtypesParams) -> Iterator[str]:
    dispersion = "variance" if params.rank_by == "variance" else "coefficient of variation"
    assignment = "their largest factor" if params.assign == "argmax" else "k-means"
    yield (
        f"The top {params.top} genes by {dispersion} were factorized by graph-regularized NMF (lambda "
        f"{params.smoothness:g}, {params.neighbors} neighbors, {params.iterations} iterations) for k = "
        f"{_format_list(params.k)}, in {params.runs} runs on {params.resample:.0%} of tumors and genes. Tumors were "
        f"labeled by {assignment}, and the consensus was cut by average linkage."
    )
    if params.shuffles:
        yield (
            f"The mean adjusted Rand index between runs was compared with that of up to {params.shuffles} cohorts "
            f"shuffled to keep each tumor's and gene's count ({params.shuffle_runs} runs each), at level "
            f"{params.significance:g} over all k."
        )
    else:
        yield "The k with the highest cophenetic correlation was kept."


def _describe_association_tests(params: SubtypesParams) -> str:
    if params.adjust:
        return (
            "Clinical factors were compared by score tests, and survival by Cox regression, adjusted for burden and "
            "corrected by the Benjamini-Hochberg method."
        )
    return "Clinical factors were compared by Kruskal-Wallis, Wilcoxon, chi-square and log-rank tests, uncorrected."


def _describe_classifier(params: SubtypesParams) -> Iterator[str]:
    scheme = f"{params.folds}-fold" if params.folds else "leave-one-out"
    yield (
        f"A multinomial elastic net (alpha {_format_list(params.alpha)}) was tuned by {scheme} cross-validation on "
        f"tumors with a silhouette width above {params.min_silhouette:g}."
    )
    if params.outer_folds:
        yield f"Its accuracy was measured on all clustered tumors in {params.outer_folds} outer folds."


def _format_list(values: tuple[float, ...]) -> str:
    return format_value(values).replace(",", ", ")
