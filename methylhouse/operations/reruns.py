"""The analyses that a configuration declares: which are due, and running them."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from methylhouse.analyses.framework.params import Params
from methylhouse.analyses.framework.spec import Analysis, get_analysis
from methylhouse.operations.config_file import AnalysisConfig, Config, ScoreConfig
from methylhouse.operations.config_options import format_config_option
from methylhouse.operations.results import RunOutcome, StepState, SyncStep
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import render_message
from methylhouse.warehouse.store import Store
lazy from methylhouse.analyses.framework.execution import execute_analysis

type RunRecord = dict[str, Any]


@dataclass(frozen=True)
class RunTask:
    """A declared run with validated parameters. With a `name` it is pinned: fitted once and never refitted.

    `cohorts` is sorted. If `is_for_all_cohorts`, it is empty until the sources are loaded.
    """

    cohorts: tuple[str, ...]
    analysis: Analysis[Any]
    params: Params
    name: str | None = None
    is_for_all_cohorts: bool = False

    def matches_run(self, run: RunRecord) -> bool:
        """Test whether a row of `runs` is a run of this task. Parameters that only one side has are ignored."""
        if (run["analysis"], run["name"]) != (self.analysis.name, self.name):
            return False
        # A model that is pinned on every cohort stays valid when one is added.
        cohorts = set(json.loads(run["cohorts"] or "[]") or [run["cohort"]])
        if cohorts != set(self.cohorts) and not (self.name and self.is_for_all_cohorts):
            return False
        stored_params = json.loads(run["params"])
        declared_params = json.loads(json.dumps(dataclasses.asdict(self.params)))  # tuples become lists, as stored
        return all(stored_params[key] == declared_params[key] for key in stored_params.keys() & declared_params.keys())

    def create_step(self, state: StepState, outcome: object) -> SyncStep:
        """Return this task's step for a sync report."""
        model = self.name or getattr(self.params, "model", None)
        subject = f"{'all cohorts' if self.is_for_all_cohorts else ' + '.join(self.cohorts)} {self.analysis.name}" + (
            f", {model}" if model else ""
        )
        config_keys = frozenset({"name", *(field.name for field in dataclasses.fields(self.params))})
        return SyncStep(subject, state, outcome, config_keys)


class DueRun(NamedTuple):
    """A task to run. `stale_run_id` is its last run, or None if it has none."""

    task: RunTask
    stale_run_id: int | None


def list_run_tasks(config: Config) -> list[RunTask]:
    """Return the analyses in declaration order, then the scorings, which may use the models that those pin.

    Raises:
        UsageError: An analysis or parameter is invalid. The message gives its location in the file.
    """
    analysis_tasks, score_tasks = [], []
    for cohort, cohort_config in config.cohorts.items():
        for number, analysis in enumerate(cohort_config.analyses, 1):
            analysis_tasks.append(_create_task([cohort], analysis, f"cohorts.{cohort}.analyses[{number}]"))
        for number, score in enumerate(cohort_config.scores, 1):
            score_tasks.append(_create_task([cohort], _convert_score(score), f"cohorts.{cohort}.scores[{number}]"))
    for number, shared_analysis in enumerate(config.analyses, 1):
        analysis_tasks.append(_create_task(shared_analysis.cohorts, shared_analysis, f"analyses[{number}]"))
    for number, shared_score in enumerate(config.scores, 1):
        score_tasks.append(_create_task(shared_score.cohorts, _convert_score(shared_score), f"scores[{number}]"))
    return analysis_tasks + score_tasks


def _convert_score(config: ScoreConfig) -> AnalysisConfig:
    return AnalysisConfig(analysis="score", params={"model": config.model, **config.params})


def _create_task(cohorts: Sequence[str], config: AnalysisConfig, location: str) -> RunTask:
    try:
        analysis = get_analysis(config.analysis)
        params = analysis.params.from_mapping(config.params)
        return RunTask(tuple(sorted(set(cohorts))), analysis, params, config.name, is_for_all_cohorts=not cohorts)
    except UsageError as error:
        raise UsageError(render_message(t"{location}: {error}", format_config_option)) from None


def read_runs(connection: Connection | None) -> list[RunRecord]:
    """Return the rows of `runs`, newest first. `connection` is None if the warehouse does not exist yet."""
    return connection.fetch_records("FROM main.runs ORDER BY run_id DESC") if connection else []


def find_due_run(task: RunTask, runs: list[RunRecord]) -> DueRun | None:
    """Return what must run for `task`, if anything. For a pinned model whose data changed, that is a scoring.

    Args:
        task: A declared run.
        runs: The result of `read_runs`.

    Raises:
        UsageError: `task.name` pins a run with other settings.
    """
    last_run = next(filter(task.matches_run, runs), None)
    if last_run is None:
        pinned_run = next((run for run in runs if task.name and run["name"] == task.name), None)
        if pinned_run:
            raise UsageError(
                f"The name {task.name} pins run {pinned_run['run_id']}, which has other settings, and a pinned model "
                "is never refitted. Choose another name."
            )
        return DueRun(task, None)
    if not last_run["stale"]:
        return None
    if not task.name:
        return DueRun(task, last_run["run_id"])
    if (
        task.analysis.load_predictor
        and not last_run["stopped_at"]
        and not (last_run["cohorts"] and task.analysis.load_combiner)
    ):
        score_config = AnalysisConfig(analysis="score", params={"model": task.name})
        return find_due_run(_create_task(task.cohorts, score_config, "analyses"), runs)
    return None


def execute_due_run(store: Store, due_run: DueRun) -> SyncStep:
    """Run the task, commit its results, and return its step."""
    task = due_run.task
    if not task.cohorts:
        raise UsageError("The warehouse has no cohort to analyze.")
    # A task is due until its latest run is current, so an earlier identical run would not settle it.
    run_id = execute_analysis(store, task.analysis, list(task.cohorts), task.params, task.name, {}, rerun=True).run_id
    with store.open_snapshot() as connection:
        finding = connection.fetch_value("SELECT finding FROM _store.runs WHERE run_id = ?", [run_id])
    return task.create_step("changed", RunOutcome(due_run.stale_run_id, run_id, finding))
