"""The declaration of an analysis, and the registry of analyses. Imports no numerical library."""

import importlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import methylhouse.analyses
from methylhouse.analyses.framework.params import Params
from methylhouse.warehouse.errors import UnknownNameError
from methylhouse.warehouse.tables import Table
lazy from methylhouse.analyses.framework.cohorts import CohortSet
lazy from methylhouse.analyses.framework.inputs import Inputs
lazy from methylhouse.analyses.framework.prediction import Prediction
lazy from methylhouse.analyses.framework.random_streams import RandomStreams
lazy from methylhouse.analyses.framework.result import Hits, Result
lazy from methylhouse.analyses.framework.sections import Section
lazy from methylhouse.warehouse.runs import StoredRun


class Runner[P: Params](Protocol):
    """Reads a cohort and fits the analysis."""

    def run_analysis(self, inputs: Inputs, params: P, random_streams: RandomStreams, /) -> Result:
        """Return the tables, scores and metrics to store."""


class Reporter(Protocol):
    """Builds the report of a stored run, from that run alone."""

    def build_sections(self, run: StoredRun, /) -> Iterable[Section]:
        """Return the analysis's own sections."""

    def describe_methods(self, run: StoredRun, /) -> str:
        """Return the methods paragraph."""


class Combiner[P: Params](Protocol):
    """Fits several cohorts, each alone, and combines them."""

    def combine_cohorts(self, cohorts: CohortSet, params: P, random_streams: RandomStreams, /) -> Result:
        """Call `cohorts.fit_each` once, and return the combined tables. The cohorts' scores and metrics are added."""

    def build_sections(self, run: StoredRun, /) -> Iterable[Section]:
        """Return the sections of such a run's report."""


class Pooler[P: Params](Protocol):
    """Selects the cohorts that the runner gets as one `PooledInputs`."""

    def list_assays(self, params: P, /) -> list[str]:
        """Return the assays that each pooled sample must have."""

    def check_cohort(self, inputs: Inputs, params: P, /) -> None:
        """Raise `UsageError` if the cohort of `inputs` lacks what the analysis requires, so that it is skipped."""


class Predictor(Protocol):
    """Applies a stored model to a cohort."""

    def predict_cohort(self, run: StoredRun, inputs: Inputs, /) -> Prediction:
        """Return one score per tumor of `inputs`, without fitting anything to them."""


class HitProvider(Protocol):
    """Lists the features that a stored run selected, for enrichment."""

    def list_hits(self, run: StoredRun, /) -> list[Hits]:
        """Return each non-empty selection, with the features that were tested."""


@dataclass(frozen=True, kw_only=True)
class Analysis[P: Params]:
    """The `ANALYSIS` constant of an analysis package's `spec.py`.

    Each `load_*` field returns a lazily imported module, so that the command line starts without the numerical
    libraries, and mypy checks the module against its protocol.

    Attributes:
        name: The package's name, which is also that of its command and its schema.
        title: The heading of its reports.
        summary: The help text of its command.
        example: The options of an example run, as Python keywords.
        params: The dataclass of its parameters.
        tables: Its result tables.
        claim_columns: By table, the Boolean columns that mark a row as significant. A confounded run has none set.
        model_feature_columns: The (table, column) pairs that list the probes of its model, whose batch correction is
            stored with it.
        summary_query: Selects the rows that the command prints for the run `{run_id}`. A MAP gives a column per key.
        default_endpoint: The survival endpoint of a run that stores none, in `params` or in a column `endpoint`.
        load_combiner: None if it does not combine cohorts that were fitted alone.
        load_pooler: None if it does not pool cohorts.
        load_predictor: None if it stores no model.
        load_hit_provider: None if it selects no features.
    """

    name: str
    title: str
    summary: str
    example: frozendict[str, object]
    params: type[P]
    tables: tuple[Table, ...]
    load_runner: Callable[[], Runner[P]]
    load_reporter: Callable[[], Reporter]
    claim_columns: frozendict[str, tuple[str, ...]] = frozendict()
    model_feature_columns: tuple[tuple[str, str], ...] = ()
    default_endpoint: str | None = None
    summary_query: str | None = None
    load_combiner: Callable[[], Combiner[P]] | None = None
    load_pooler: Callable[[], Pooler[P]] | None = None
    load_predictor: Callable[[], Predictor] | None = None
    load_hit_provider: Callable[[], HitProvider] | None = None

    def is_combination(self, run: StoredRun) -> bool:
        """Return whether `run` combines cohorts that were fitted alone, and so has none of the usual tables."""
        return bool(run.requested_cohorts and self.load_combiner)


@cache
def list_analyses() -> dict[str, Analysis[Any]]:
    """Return every analysis by name: one per package of `methylhouse.analyses` whose `spec.py` declares one."""
    spec_files = sorted(Path(methylhouse.analyses.__file__).parent.glob("*/spec.py"))
    modules = (f"methylhouse.analyses.{spec_file.parent.name}.spec" for spec_file in spec_files)
    analyses = (importlib.import_module(module).ANALYSIS for module in modules if module != __name__)
    return {analysis.name: analysis for analysis in analyses}


def get_analysis(name: str) -> Analysis[Any]:
    """Return the analysis called `name`.

    Raises:
        UnknownNameError: No analysis has that name.
    """
    if name not in list_analyses():
        raise UnknownNameError("analysis", name, list_analyses())
    return list_analyses()[name]
