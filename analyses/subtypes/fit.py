"""The steps of the subtypes analysis."""

from dataclasses import dataclass, field
from typing import Any, SupportsFloat

import numpy as np
import pandas as pd

from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.result import Claim, Result, Step
from methylhouse.analyses.stats.consensus import ConsensusSolution
from methylhouse.analyses.subtypes import finding
from methylhouse.analyses.subtypes.classifier import CrossValidator, TunedClassifier, select_core_tumors
from methylhouse.analyses.subtypes.clustering import ClusteringResult, cluster_tumors
from methylhouse.analyses.subtypes.exclusivity import build_gene_pair_table, describe_exclusive_genes
from methylhouse.analyses.subtypes.inputs import SubtypesInputs
from methylhouse.analyses.subtypes.markers import build_marker_table, build_neighborhood_table
from methylhouse.analyses.subtypes.model import SubtypeModel, format_subtype_labels
from methylhouse.analyses.subtypes.network import RandomWalk
from methylhouse.analyses.subtypes.params import SubtypesParams
from methylhouse.analyses.subtypes.profiles import SmoothedProfiles, compute_profiles
lazy from methylhouse.analyses.subtypes.comparisons import score_baseline_classifiers  # scikit-learn is slow to import

_NO_SUBTYPES = Claim(False, "the tumors do not fall into stable subtypes.")


@dataclass
class _ResultBuilder:
    """Accumulates the outputs of the steps, so that the analysis can stop after any of them."""

    tumors: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    steps: list[Step]
    sentences: list[str] = field(default_factory=list)
    metrics: list[dict[str, Any]] = field(default_factory=list)
    claim: Claim = _NO_SUBTYPES

    def add_metric(self, metric: str, value: SupportsFloat, part: str = "all", **limits: float) -> None:
        self.metrics.append({"model": "molecular", "part": part, "metric": metric, "value": float(value), **limits})

    def build_result(self, stopped_at: str | None = None) -> Result:
        labeled_tumors = self.tumors[self.tumors.subtype.notna()]
        scores = labeled_tumors[["sample_id"]].assign(
            score="subtype",
            value=labeled_tumors.subtype,
            label=format_subtype_labels(labeled_tumors.subtype),
            part=np.where(labeled_tumors.clustered, "all", "assigned"),
        )
        return Result(
            finding=" ".join([*self.sentences, describe_exclusive_genes(self.tables["gene_pairs"])]).strip(),
            claim=self.claim,
            tables=self.tables | {"tumors": self.tumors.astype({"subtype": "Int64", "event": "Int64"})},
            scores=scores,
            metrics=self.metrics,
            steps=self.steps,
            stopped_at=stopped_at,
        )

    def build_single_group_result(self, sentence: str, stopped_at: str) -> Result:
        self.tumors["subtype"] = 1.0
        self.add_metric("k", 1)
        self.sentences.append(sentence)
        return self.build_result(stopped_at)


def fit_subtypes(inputs: SubtypesInputs, params: SubtypesParams, random_streams: RandomStreams) -> Result:
    """Smooth mutations over the network, cluster the tumors, test the subtypes, and fit a classifier for them.

    Args:
        inputs: The mutation matrix, the network and the clinical data.
        params: The settings of each step.
        random_streams: Supplies all initializations, subsamples, shuffles and folds.

    Returns:
        The result, whose `stopped_at` is set if there are no variable genes, no subtypes or too few core tumors.
    """
    tumors = inputs.tumors.assign(subtype=np.nan, silhouette=np.nan, core=False)
    builder = _ResultBuilder(tumors, inputs.build_tables(), inputs.build_steps())
    sample_ids = inputs.clustered_tumors.sample_id.to_numpy()
    builder.tables["gene_pairs"] = build_gene_pair_table(
        inputs.calls, builder.tables["oncoplot"].gene, tumors.sample_id, params.significance
    )

    # Smooth the mutations and select the most variable genes.
    walk = inputs.network.create_random_walk(params.restart, params.normalize, params.tolerance)
    profiles = compute_profiles(walk, inputs.mutation_matrix, params)
    builder.tables |= profiles.build_tables(inputs.network.genes, sample_ids, params.top)
    builder.steps.append(Step("Most variable genes", len(builder.tables["genes"])))
    if not len(profiles.gene_indexes):
        sentence = "No subtypes (k = 1): every tumor has the same mutated genes."
        return builder.build_single_group_result(sentence, "variable genes")

    # Cluster at every k, and select one.
    values = profiles.build_clustering_matrix(params)
    clustering = cluster_tumors(values, walk, inputs.mutation_matrix, params, random_streams)
    builder.tables |= clustering.build_tables(sample_ids)
    if params.shuffles:
        shuffle_count = len(clustering.null_stability)
        note = "ended early: no k could still pass" if shuffle_count < params.shuffles else None
        builder.steps.append(Step("Shuffled cohorts", shuffle_count, note))

    # Test the clusters against clinical factors and survival.
    covariates = inputs.build_covariates(params)
    builder.tables["associations"] = covariates.run_global_tests(clustering.solutions)
    solution = clustering.selected
    if solution is None:
        return builder.build_single_group_result(finding.describe_no_subtypes(clustering, params), "choice of k")
    builder.tables["pairs"] = covariates.run_pairwise_tests(solution.labels)
    evidence = "are more stable than in shuffled mutations" if params.shuffles else "were not tested against chance"
    builder.claim = Claim(True, f"{solution.k} subtypes were found, which {evidence}.")
    _record_subtypes(builder, clustering, solution, params)
    if not params.classify:
        return builder.build_result()

    # Fit the classifier on the core tumors.
    is_core = select_core_tumors(solution, params)
    builder.steps.append(Step("Core tumors", int(is_core.sum())))
    if len(np.unique(solution.labels[is_core])) < 2:
        builder.sentences.append(f"Fewer than two have {params.min_size} core tumors, so there is no classifier.")
        return builder.build_result("core tumors")
    tumors.loc[tumors.clustered, "core"] = is_core
    _fit_classifier(builder, inputs, walk, profiles, CrossValidator(solution.labels, is_core, params, random_streams))
    return builder.build_result()


def _record_subtypes(
    builder: _ResultBuilder, clustering: ClusteringResult, solution: ConsensusSolution, params: SubtypesParams
) -> None:
    """Record the labels, metrics and finding of the selected `solution`."""
    tumors, associations = builder.tumors, builder.tables["associations"]
    tumors.loc[tumors.clustered, ["subtype", "silhouette"]] = np.column_stack(
        [solution.labels + 1, solution.silhouettes]
    )
    builder.steps.append(Step("Subtypes", solution.k))
    builder.add_metric("k", solution.k)
    builder.add_metric("stability", clustering.stability[clustering.best_index])
    builder.add_metric("cophenetic", solution.cophenetic)
    builder.add_metric("silhouette", solution.silhouettes.mean())
    builder.sentences += [
        finding.describe_subtypes(clustering, solution, params),
        finding.describe_associations(associations[associations.k == solution.k], params),
    ]


def _fit_classifier(
    builder: _ResultBuilder,
    inputs: SubtypesInputs,
    walk: RandomWalk,
    profiles: SmoothedProfiles,
    validator: CrossValidator,
) -> None:
    """Tune the elastic net, extract its markers, measure its accuracy, and assign the unclustered tumors."""
    params, tumors, network = validator.params, builder.tumors, inputs.network
    features = profiles.build_feature_matrix(params.top)
    classifier = validator.tune_on_core_tumors(features)
    markers = build_marker_table(classifier, features[validator.is_core], network.genes[profiles.gene_indexes])
    accuracy = _score_classifiers(profiles, validator, classifier)

    model = SubtypeModel.from_classifier(classifier, profiles, walk, network.genes)
    unclustered_calls = inputs.calls[~inputs.calls.sample_id.isin(inputs.clustered_tumors.sample_id)]
    subtype_by_sample = model.predict_subtypes(unclustered_calls).set_index("sample_id").subtype
    tumors["subtype"] = tumors.subtype.fillna(tumors.sample_id.map(subtype_by_sample))

    builder.tables |= {
        "elastic_net": classifier.cv_errors,
        "accuracy": accuracy,
        "markers": markers,
        "neighborhoods": build_neighborhood_table(markers, network),
        "classes": model.classes,
        "weights": model.weights,
    }
    model_row = accuracy.iloc[0]
    builder.steps.append(Step("Marker genes", markers.gene.nunique()))
    builder.add_metric("accuracy", model_row.accuracy, "cv", lower=model_row.lower, upper=model_row.upper)
    builder.add_metric("majority_rate", model_row.majority, "cv")
    builder.sentences.append(finding.describe_classifier(model_row, markers, params))


def _score_classifiers(
    profiles: SmoothedProfiles, validator: CrossValidator, classifier: TunedClassifier
) -> pd.DataFrame:
    """Build the table `accuracy`: the stored model's row first, then those for `gene_counts` and `compare`."""
    params = validator.params
    features = profiles.build_feature_matrix(params.top)
    model_gene_count = features.shape[1]
    accuracies = {("elastic net", model_gene_count): validator.score_elastic_net(features, classifier)}
    gene_counts = {min(gene_count, len(profiles.gene_indexes)) for gene_count in params.gene_counts}
    for gene_count in sorted(gene_counts - {model_gene_count}):
        accuracies["elastic net", gene_count] = validator.score_elastic_net(profiles.build_feature_matrix(gene_count))
    if params.compare:
        for name, accuracy in score_baseline_classifiers(features, validator).items():
            accuracies[name, model_gene_count] = accuracy
    return validator.build_accuracy_table(accuracies)
