"""The classifier on TCGA's gliomas: accuracy, classes left out of training, and shuffled labels."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from methylhouse.analyses.classify.checks import SIGNIFICANCE_LEVEL, compute_signal_p
from methylhouse.analyses.classify.fit import ClassifyFit, draw_patient_folds, fit_classifier
from methylhouse.analyses.classify.params import ClassifyParams
from methylhouse.analyses.framework.blocks import Block, Matrix
from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.stats.classification import estimate_balanced_accuracy
from validation.cohorts import NULL_SEEDS

_TARGET = "Supervised.DNA.Methylation.Cluster"
_SHUFFLED_SAMPLE_COUNT = 200


def fit_cohort(betas: pd.DataFrame, classes: pd.Series, params: ClassifyParams) -> tuple[np.ndarray, ClassifyFit]:
    """Fit the samples in the index of `classes`, and return their class codes with the fit."""
    codes = np.unique(classes, return_inverse=True)[1]
    block = Block(betas.index.to_numpy(object), betas[classes.index].to_numpy(np.float32))
    folds = draw_patient_folds(RandomStreams(params.seed), classes.index.to_series(), codes, params.folds)
    return codes, fit_classifier(Matrix.from_block(block, list(classes.index)), codes, folds, folds, params)


def study_rejection(betas: pd.DataFrame, classes: pd.Series, params: ClassifyParams) -> None:
    """Print the accuracy, and how many tumors of each class get no call from a model of the other classes."""
    codes, fit = fit_cohort(betas, classes, params)
    best, is_called = fit.held_out.best, fit.held_out.novelty <= 1
    print(f"no_call_rate {params.no_call_rate}: {1 - is_called.mean():.1%} of the known classes get no call")
    print(f"  balanced accuracy {estimate_balanced_accuracy(codes, best)}")
    print(f"  with no call as an error {estimate_balanced_accuracy(codes, np.where(is_called, best, -1))}")
    for label, members in classes.groupby(classes):
        classifier = fit_cohort(betas, classes[classes != label], params)[1].classifier
        novelty = classifier.predict_classes(betas.loc[classifier.features, members.index].to_numpy().T).novelty
        print(f"  without {label}: {(novelty > 1).sum()} of {len(members)} get no call", flush=True)


def count_shuffled_signals(betas: pd.DataFrame, classes: pd.Series, params: ClassifyParams) -> int:
    """Count the seeds at which a random subset of the tumors, with shuffled classes, has a signal."""
    signal_count = 0
    for seed in NULL_SEEDS:
        shuffled = pd.Series(np.random.default_rng(seed).permutation(classes), classes.index)
        subset = shuffled.groupby(shuffled).sample(frac=_SHUFFLED_SAMPLE_COUNT / len(classes), random_state=seed)
        codes, fit = fit_cohort(betas, subset, replace(params, seed=seed))
        signal_count += compute_signal_p(codes, fit.held_out.best) < SIGNIFICANCE_LEVEL
    return signal_count


def main() -> None:
    """Print the figures of docs/analyses/classify.md."""
    parser = argparse.ArgumentParser("python -m validation.classify", description=__doc__)
    parser.add_argument("directory", type=Path, help="holds methylation_idh.tsv.gz and marker_paper_table.tsv.gz")
    parser.add_argument("--no-call-rates", type=float, nargs="*", default=[0.05, 0.075])
    arguments = parser.parse_args()
    betas = pd.read_csv(arguments.directory / "methylation_idh.tsv.gz", sep="\t", index_col=0).sort_index()
    patients = pd.read_csv(arguments.directory / "marker_paper_table.tsv.gz", sep="\t", index_col="patient")
    classes = patients[_TARGET].reindex(betas.columns.str[:12]).set_axis(betas.columns).dropna()
    params = ClassifyParams(target=_TARGET)
    with threadpool_limits(1):
        for rate in arguments.no_call_rates:
            study_rejection(betas, classes, replace(params, no_call_rate=rate))
        print(f"Shuffled classes: a signal at {count_shuffled_signals(betas, classes, params)} of 20 seeds")


if __name__ == "__main__":
    main()
