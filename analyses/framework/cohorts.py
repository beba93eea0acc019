"""The cohorts of a run that has several: each is fitted alone, as one task, or listed as skipped."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.analyses.framework.params import Params
from methylhouse.analyses.framework.result import Result, Step
from methylhouse.analyses.framework.shared_patients import read_shared_patients
from methylhouse.analyses.framework.tasks import map_reading_tasks
from methylhouse.analyses.framework.verdicts import Diagnostic, Verdict, apply_verdict
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.definitions import Definitions
from methylhouse.warehouse.errors import MethylhouseError, SchedulerError, UsageError
from methylhouse.warehouse.messages import format_command_option, render_message


@dataclass(frozen=True)
class CohortFit:
    """What happened to one cohort.

    Attributes:
        inputs: What it read, with its steps and diagnostics.
        result: Its result without the tables; for a skipped cohort, a finding that says why.
        verdict: Its verdict alone.
        is_used: False if it was skipped.
        value: What was extracted from its tables.
        error: The error for which it was skipped, if any.
    """

    inputs: Inputs
    result: Result
    verdict: Verdict | None = None
    is_used: bool = False
    value: Any = None
    error: MethylhouseError | None = None


class CohortSet:
    """The cohorts of one run, each with a cursor of its own on the run's snapshot. Use it in a `with` block.

    Attributes:
        names: The cohorts, sorted.
        fits: The outcome of each, once `fit_each` has run.
    """

    def __init__(
        self,
        snapshot: Connection,
        definitions: Definitions,
        names: Sequence[str],
        params: Params,
        claim_columns: Mapping[str, Sequence[str]],
    ) -> None:
        self._snapshot, self._definitions = snapshot, definitions
        self._params, self._claim_columns = params, claim_columns
        self._shared_patients = read_shared_patients(snapshot, names)
        self._cursors = ExitStack()
        self.names = names
        self.fits: dict[str, CohortFit] = {}

    def __enter__(self) -> CohortSet:
        return self

    def __exit__(self, *_: object) -> None:
        self._cursors.close()

    def fit_each[V](
        self,
        fit: Callable[[Inputs], Result],
        extract: Callable[[Result], V],
        *,
        uses_confounded: bool = False,
        runs_quality_control: bool = True,
    ) -> dict[str, V]:
        """Fit each cohort alone. One that raises `UsageError`, stops early or is confounded is skipped.

        Args:
            fit: Runs the analysis on a cohort that has passed quality control.
            extract: Selects what is needed from a result, whose tables are then released. It may raise `UsageError`.
            uses_confounded: Whether a confounded cohort is used too.
            runs_quality_control: If false, `fit` gets the cohort before quality control.

        Returns:
            The extracted value of each cohort that was used.

        Raises:
            UsageError: Every cohort was skipped, and none because it is confounded.
        """

        def fit_cohort(inputs: Inputs) -> CohortFit:
            try:
                if runs_quality_control:
                    self._params.run_quality_control(inputs)
                verdict, result = apply_verdict(
                    fit(inputs), inputs.diagnostics, self._claim_columns, self._params.protocol
                )
                is_used = not result.stopped_at and (uses_confounded or not inputs.is_confounded)
                return CohortFit(
                    inputs, replace(result, tables={}), verdict, is_used, extract(result) if is_used else None
                )
            except SchedulerError:
                raise
            except UsageError as error:
                finding = render_message(error, format_command_option)
                return CohortFit(inputs, Result(finding=finding), error=error.with_traceback(None))

        candidates = set(self.names)
        # A patient who counted in a cohort that is then skipped must count in another, which is fitted again.
        while pending_names := [name for name in sorted(candidates) if self._is_outdated(name, candidates)]:
            fits = map_reading_tasks(fit_cohort, [self._open_inputs(name, candidates) for name in pending_names])
            self.fits.update(zip(pending_names, fits, strict=True))
            # A cohort that failed without its shared patients may succeed with them.
            candidates -= {
                name
                for name, cohort_fit in self.fits.items()
                if not cohort_fit.is_used and not self._may_regain_patients(name, candidates)
            }
        values = {name: self.fits[name].value for name in self.names if self.fits[name].is_used}
        if not values and not any(cohort_fit.inputs.is_confounded for cohort_fit in self.fits.values()):
            first = self.fits[self.names[0]]
            raise UsageError(t"No cohort can be used. In {self.names[0]}: {first.error or first.result.finding}")
        return values

    def choose_endpoint(self, *endpoints: str) -> str:
        """Return the one of `endpoints` that most cohorts have, the earliest on a tie, so that all use the same."""
        sql = "SELECT endpoint, count(DISTINCT cohort) FROM main.survival WHERE list_contains(?, cohort) GROUP BY 1"
        cohort_counts = dict(self._snapshot.fetch_rows(sql, [list(self.names)]))
        return max(endpoints, key=lambda endpoint: cohort_counts.get(endpoint, 0))

    def list_steps(self) -> list[Step]:
        """Return a step for each cohort, and one for its patients who count in another."""
        steps = []
        for name in self.names:
            cohort_fit = self.fits[name]
            summary = cohort_fit.result.finding.partition("\n")[0].rstrip(".")
            steps.append(Step(f"{'Cohort' if cohort_fit.is_used else 'Skipped cohort'} {name}", None, summary))
            if omitted_count := len(cohort_fit.inputs.omitted_patients):
                steps.append(Step(f"Patients of {name} who count in another cohort", omitted_count))
        return steps

    def list_diagnostics(self) -> list[Diagnostic]:
        """Return the checks of the whole run. It is confounded if all of its cohorts that could be fitted are."""
        if any(cohort_fit.is_used for cohort_fit in self.fits.values()):
            return []
        return [
            Diagnostic(name="cohorts", outcome="failed", message="every cohort that could be fitted is confounded.")
        ]

    def collect_rows(self, read_rows: Callable[[CohortFit], pd.DataFrame | None], column: str) -> pd.DataFrame:
        """Concatenate `read_rows` of each cohort, with the cohort's name as `column`."""
        frames = {name: read_rows(self.fits[name]) for name in self.names}
        labeled = [rows.assign(**{column: name}) for name, rows in frames.items() if rows is not None and len(rows)]
        return pd.concat(labeled, ignore_index=True) if labeled else pd.DataFrame()

    def _list_omitted_patients(self, name: str, candidates: Collection[str]) -> set[str]:
        shared = self._shared_patients
        return set(shared.patient_id[(shared.cohort == name) & shared.preferred_cohort.isin(candidates)])

    def _is_outdated(self, name: str, candidates: Collection[str]) -> bool:
        return name not in self.fits or self.fits[name].inputs.omitted_patients != self._list_omitted_patients(
            name, candidates
        )

    def _may_regain_patients(self, name: str, candidates: set[str]) -> bool:
        """Test whether an earlier cohort that holds patients of `name` was skipped in this round."""
        skipped_names = {other for other in candidates if other < name and not self.fits[other].is_used}
        return self._is_outdated(name, candidates - skipped_names)

    def _open_inputs(self, name: str, candidates: Collection[str]) -> Inputs:
        cursor = self._cursors.enter_context(self._snapshot.open_cursor())
        inputs = self._params.open_inputs(cursor, self._definitions, name)
        inputs.omitted_patients = self._list_omitted_patients(name, candidates)
        return inputs
