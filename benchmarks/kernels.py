"""Benchmark the random forest, the elastic net and the SVM against scikit-learn, on the calls of real analyses.

The default `forest`, `subtypes` and `silencing` analyses run on a temporary copy of a warehouse while the arguments of
their kernel calls are recorded. An evenly spread sample of those calls is then replayed through both implementations.
"""

import argparse
import shutil
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import numpy as np
import sklearn
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import methylhouse
from methylhouse.analyses.forest import splits
from methylhouse.analyses.framework.arrays import BoolArray, FloatArray, IntArray
from methylhouse.analyses.framework.tasks import map_tasks
from methylhouse.analyses.stats import elastic_net, svm
from methylhouse.analyses.stats.elastic_net import ElasticNetPath
from methylhouse.api import Warehouse
from methylhouse.warehouse.errors import MethylhouseError
from methylhouse.warehouse.resources import Resources

type ClassArray = IntArray | BoolArray
type Predictor = Callable[[], ClassArray]
type RecordedCall = tuple[tuple[Any, ...], Mapping[str, Any]]

_GOLDEN_RATIO_CONJUGATE = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Job:
    """One kernel call in both implementations.

    Attributes:
        size: A proxy for the cost, by which the sample is stratified.
        predict_ours: Fits with methylhouse, and returns the predicted classes.
        predict_sklearn: Fits with scikit-learn, and returns the corresponding predictions.
    """

    size: int
    predict_ours: Predictor
    predict_sklearn: Predictor


@dataclass(frozen=True)
class Kernel:
    """A kernel to benchmark.

    Attributes:
        title: Its name in the output table.
        analysis: The analysis that calls it.
        module: The module in which its calls are intercepted.
        function_name: The intercepted function.
        build_jobs: Converts the recorded calls to jobs.
    """

    title: str
    analysis: str
    module: ModuleType
    function_name: str
    build_jobs: Callable[[Sequence[RecordedCall]], list[Job]]


@dataclass
class Comparison:
    """Totals over the replayed jobs of one kernel. Times are wall-clock seconds."""

    job_count: int = 0
    our_seconds: float = 0.0
    sklearn_seconds: float = 0.0
    prediction_count: int = 0
    agreement_count: int = 0


def _build_forest_job(
    values: FloatArray, is_case: BoolArray, is_training: BoolArray, *, mtry: int, seeds: IntArray
) -> Job:
    """Grow one split's forest, and classify its training samples out of bag and its test samples."""

    def predict_ours() -> ClassArray:
        return splits.predict_split_votes(values, is_case, is_training, mtry=mtry, seeds=seeds) > 0.5

    def predict_sklearn() -> ClassArray:
        model = RandomForestClassifier(len(seeds), max_features=min(mtry, len(values)), oob_score=True, random_state=0)
        model.fit(values.T[is_training], is_case[is_training])
        votes = np.empty(len(is_case))
        votes[is_training] = model.oob_decision_function_[:, 1]
        votes[~is_training] = model.predict_proba(values.T[~is_training])[:, 1]
        return votes > 0.5

    return Job(values.size, predict_ours, predict_sklearn)


def _build_forest_jobs(calls: Sequence[RecordedCall]) -> list[Job]:
    return [_build_forest_job(*args, **kwargs) for args, kwargs in calls]


def _predict_sklearn_path(x: FloatArray, y: IntArray, test_x: FloatArray, path: ElasticNetPath) -> ClassArray:
    """Fit the penalties of `path` with warm-started SAGA in float32, at scikit-learn's default stopping rule."""
    scaler = StandardScaler()
    x, test_x = scaler.fit_transform(x).astype(np.float32), scaler.transform(test_x).astype(np.float32)
    # For two classes, scikit-learn fits the difference of glmnet's two coefficient vectors, which halves the L2 term.
    l2_weight = (1 - path.alpha) / (2 if path.coefficients.shape[1] == 2 else 1)
    total_weight = path.alpha + l2_weight
    model = LogisticRegression(solver="saga", l1_ratio=path.alpha / total_weight, warm_start=True, random_state=0)
    predictions = []
    for penalty in path.penalties:
        model.alpha = len(y) * penalty * total_weight
        predictions.append(model.fit(x, y).predict(test_x))
    return np.array(predictions)


def _build_full_path_job(x: FloatArray, y: IntArray, path: ElasticNetPath) -> Job:
    """Fit one alpha's path to all samples, and classify them at every penalty."""

    def predict_ours() -> ClassArray:
        return elastic_net.fit_elastic_net_path(x, y, path.alpha).predict_classes(x)

    return Job(x.size, predict_ours, partial(_predict_sklearn_path, x, y, x, path))


def _build_fold_path_job(x: FloatArray, y: IntArray, is_held_out: BoolArray, path: ElasticNetPath) -> Job:
    """Fit one alpha's path without one fold, and classify that fold at every penalty."""

    def predict_ours() -> ClassArray:
        return elastic_net.predict_fold_classes(x, y, is_held_out, [path])[0]

    def predict_sklearn() -> ClassArray:
        return _predict_sklearn_path(x[~is_held_out], y[~is_held_out], x[is_held_out], path)

    return Job(int((~is_held_out).sum()) * x.shape[1], predict_ours, predict_sklearn)


def _build_elastic_net_jobs(calls: Sequence[RecordedCall]) -> list[Job]:
    # All folds of a cross-validation receive the same path objects, each of which was fitted once to all samples.
    full_path_jobs, fold_jobs = {}, []
    for (x, y, is_held_out, paths), _ in calls:
        for path in paths:
            full_path_jobs[id(path)] = _build_full_path_job(x, y, path)
            fold_jobs.append(_build_fold_path_job(x, y, is_held_out, path))
    return [*full_path_jobs.values(), *fold_jobs]


def _build_svm_job(x: FloatArray, labels: BoolArray, is_held_out: BoolArray) -> Job:
    """Fit every outcome or permutation of `labels` without one fold, and classify that fold."""

    def predict_ours() -> ClassArray:
        return svm.predict_fold_decisions(x, labels, is_held_out) > 0

    def predict_sklearn() -> ClassArray:
        training_kernel, test_kernel = svm.compute_sigmoid_kernels(x[~is_held_out], x[is_held_out])
        training_kernel = training_kernel.astype(float)  # converted once, not by every `fit`
        decisions = np.zeros((len(labels), len(test_kernel)))
        for index, is_positive in enumerate(labels[:, ~is_held_out]):
            y = (is_positive != is_positive[0]).astype(int)  # libsvm codes class 0 as +1, as ours does the first sample
            frequency = y.mean()
            if frequency > 0:
                model = SVC(kernel="precomputed", class_weight={0: 1 / (1 - frequency), 1: 1 / frequency})
                model.fit(training_kernel, y)
                # Equal to `decision_function`, without its per-call overhead.
                decision = test_kernel[:, model.support_] @ model.dual_coef_[0] + model.intercept_[0]
                decisions[index] = -decision if is_positive[0] else decision
        return decisions > 0

    return Job(labels.size, predict_ours, predict_sklearn)


def _build_svm_jobs(calls: Sequence[RecordedCall]) -> list[Job]:
    return [_build_svm_job(*args, **kwargs) for args, kwargs in calls]


KERNELS = (
    Kernel("Random forest", "forest", splits, "predict_split_votes", _build_forest_jobs),
    Kernel("Elastic net", "subtypes", elastic_net, "predict_fold_classes", _build_elastic_net_jobs),
    Kernel("SVM", "silencing", svm, "predict_fold_decisions", _build_svm_jobs),
)


def record_jobs(warehouse: Warehouse, cohort: str, kernel: Kernel) -> list[Job]:
    """Run the analysis of `kernel` on `cohort` with default parameters, and return its kernel calls as jobs."""
    function = getattr(kernel.module, kernel.function_name)
    with mock.patch.object(kernel.module, kernel.function_name, wraps=function) as spy:
        warehouse.run(kernel.analysis, cohort=cohort)
    return kernel.build_jobs([(call.args, call.kwargs) for call in spy.call_args_list])


def order_evenly(jobs: Sequence[Job]) -> list[Job]:
    """Order `jobs` by a low-discrepancy sequence, so that every prefix is spread evenly over the job sizes."""
    jobs_by_size = sorted(jobs, key=lambda job: job.size)
    offsets = (np.arange(len(jobs)) - len(jobs) // 2) * _GOLDEN_RATIO_CONJUGATE % 1  # the median job comes first
    return [jobs_by_size[index] for index in np.argsort(offsets)]


def replay_jobs(jobs: Sequence[Job], *, budget_seconds: float, thread_count: int) -> Comparison:
    """Time both implementations on batches of `thread_count` concurrent jobs, with one thread per job.

    Args:
        jobs: At least one job. The first batch is always replayed.
        budget_seconds: The replay stops before a batch that is expected to take scikit-learn's total above this time.
        thread_count: The number of threads of both implementations.
    """
    comparison = Comparison()
    jobs = order_evenly(jobs)
    with (
        Resources(threads=thread_count).set_as_current(),
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        _time_predictors([jobs[0].predict_ours])  # warm-up
        for batch_count, start in enumerate(range(0, len(jobs), thread_count), start=1):
            batch = jobs[start : start + thread_count]
            our_seconds, our_classes = _time_predictors([job.predict_ours for job in batch])
            sklearn_seconds, sklearn_classes = _time_predictors(
                [partial(_call_without_validation, job.predict_sklearn) for job in batch]
            )
            comparison.job_count += len(batch)
            comparison.our_seconds += our_seconds
            comparison.sklearn_seconds += sklearn_seconds
            comparison.prediction_count += len(our_classes)
            comparison.agreement_count += int((our_classes == sklearn_classes).sum())
            if comparison.sklearn_seconds * (1 + 1 / batch_count) > budget_seconds:
                break
    return comparison


def _call_without_validation(predict: Predictor) -> ClassArray:
    # The configuration is thread-local, so it is set inside each task.
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        return predict()


def _time_predictors(predictors: Sequence[Predictor]) -> tuple[float, ClassArray]:
    """Run `predictors` concurrently, and return the elapsed seconds and their flattened predictions."""
    start = time.perf_counter()
    predictions = map_tasks(lambda predict: predict(), predictors)
    return time.perf_counter() - start, np.asarray(np.concatenate(predictions, axis=None), dtype=int)


def _benchmark_kernel(warehouse: Warehouse, kernel: Kernel, arguments: argparse.Namespace) -> str:
    """Record and replay the calls of `kernel`, and return its row of the Markdown table."""
    print(f"Recording {kernel.analysis}", file=sys.stderr)
    jobs = record_jobs(warehouse, arguments.cohort, kernel)
    if not jobs:
        return f"| {kernel.title} | not called by `{kernel.analysis}` on this cohort | | | | |"
    print(f"Replaying a sample of {len(jobs):,} calls", file=sys.stderr)
    result = replay_jobs(jobs, budget_seconds=arguments.seconds, thread_count=arguments.threads)
    cells = [
        kernel.title,
        f"{result.job_count:,} of {len(jobs):,}",
        f"{result.our_seconds:.3f}",
        f"{result.sklearn_seconds:.3f}",
        f"{result.sklearn_seconds / result.our_seconds:.1f}",
        f"{result.agreement_count / result.prediction_count:.2%} of {result.prediction_count:,}",
    ]
    return f"| {' | '.join(cells)} |"


def _parse_arguments() -> argparse.Namespace:
    analyses = [kernel.analysis for kernel in KERNELS]
    parser = argparse.ArgumentParser("python -m benchmarks.kernels", description=__doc__)
    parser.add_argument("warehouse", type=Path, help="the warehouse file; it is not modified")
    parser.add_argument("--cohort", required=True, help="the cohort to analyze")
    parser.add_argument("--analyses", nargs="+", choices=analyses, default=analyses, help="default: all")
    parser.add_argument(
        "--seconds",
        type=float,
        default=30,
        help="scikit-learn's time budget per kernel; at least one call per thread is replayed (default: %(default)s)",
    )
    parser.add_argument("--threads", type=int, default=1, help="threads of both implementations (default: %(default)s)")
    arguments = parser.parse_args()
    if not arguments.warehouse.is_file():
        parser.error(f"warehouse {arguments.warehouse} is not a file")
    if arguments.threads < 1:
        parser.error(f"--threads must be at least 1, not {arguments.threads}")
    return arguments


def main() -> None:
    """Print the comparison of each requested kernel as a Markdown table."""
    arguments = _parse_arguments()
    with tempfile.TemporaryDirectory() as directory:
        path = shutil.copyfile(arguments.warehouse, Path(directory, "methylhouse.duckdb"))
        try:
            with methylhouse.connect(path) as warehouse:
                kernels = [kernel for kernel in KERNELS if kernel.analysis in arguments.analyses]
                rows = [_benchmark_kernel(warehouse, kernel, arguments) for kernel in kernels]
        except MethylhouseError as error:
            sys.exit(str(error))
    print(f"Cohort {arguments.cohort}, scikit-learn {sklearn.__version__}, threads: {arguments.threads}\n")
    print("| Kernel | Calls replayed | methylhouse (s) | scikit-learn (s) | Speedup | Equal predictions |")
    print("|---|--:|--:|--:|--:|--:|")
    print("\n".join(rows))


if __name__ == "__main__":
    main()
