"""Builds the demo directory: loads the simulated cohort, runs every analysis, and renders the pages."""

from collections.abc import Callable, Generator
from concurrent.futures import Future, ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import pandas as pd

from methylhouse.api import Warehouse
from methylhouse.demo.dataset import (
    COHORT_NAME,
    DATA_DIRECTORY,
    GROUND_TRUTH_DIRECTORY,
    PLANTED_FEATURES_PATH,
    load_demo_cohort,
)
from methylhouse.demo.events import (
    CohortLoaded,
    DemoEvent,
    DemoFinished,
    GeneralAnalysesFinished,
    PaperAnalysisFinished,
)
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.resources import Resources

type _PageWriter = Callable[[Warehouse], Path]

PAPER_ANALYSES = ("silencing", "signature", "forest", "instability", "subtypes")
_GENERAL_ANALYSIS_PARAMS: dict[str, dict[str, Any]] = {
    "scan": {"clinical": "age,stage"},
    "diff": {"by": "tissue", "paired": True},
    "enrich": {"run": 1},
    "composition": {},
    "marker": {"marker": "gleason", "cut": 7},
    "mask": {"by": "plate"},
    "score": {"model": "prolaris"},
}


def build_demo(
    directory: Path, *, threads: int | None = None, memory: str | None = None, scheduler: str | None = None
) -> Generator[DemoEvent]:
    """Build the demo, and yield an event after each step.

    Args:
        directory: The output directory. An earlier demo in it is replaced.
        threads: The maximum thread count, or None for every core.
        memory: The memory budget, such as `4GB`.
        scheduler: The address of a Dask scheduler for the analyses.

    Raises:
        UsageError: `directory` is not writable, or the demo would overwrite a file or data that it did not create.
    """
    warehouse_path, overview_path = directory / "methylhouse.duckdb", directory / "index.html"
    page_paths = {name: directory / f"{name}.html" for name in (*PAPER_ANALYSES, "gene")}
    # Kernel compilation and page rendering are both single-threaded, so with a second thread they overlap.
    renders_in_parallel = Resources.from_options(threads, memory, scheduler).threads > 1
    page_futures: list[Future[Path]] = []
    with (
        Warehouse(warehouse_path, threads, memory, scheduler) as db,
        ProcessPoolExecutor(1, get_context("spawn")) as executor,  # Its worker starts at the first `submit`.
    ):

        def schedule_page(write_page: _PageWriter) -> None:
            if renders_in_parallel:
                page_futures.append(executor.submit(_write_page_in_worker, write_page, warehouse_path, memory))
            else:
                write_page(db)

        _prepare_directory(db, directory, [overview_path, *page_paths.values()])
        load_demo_cohort(db, directory)
        yield CohortLoaded(COHORT_NAME, warehouse_path, directory / GROUND_TRUTH_DIRECTORY)

        silenced_gene = pd.read_csv(directory / PLANTED_FEATURES_PATH, sep="\t").feature[0]
        schedule_page(partial(Warehouse.gene, symbol=silenced_gene, output=page_paths["gene"], cohort=COHORT_NAME))
        for analysis in PAPER_ANALYSES:
            run = db.run(analysis, cohort=COHORT_NAME)
            schedule_page(partial(Warehouse.report, run=run.run_id, output=page_paths[analysis]))
            yield PaperAnalysisFinished(analysis, run.finding)

        run_ids = {
            analysis: db.run(analysis, cohort=COHORT_NAME, **params).run_id
            for analysis, params in _GENERAL_ANALYSIS_PARAMS.items()
        }
        yield GeneralAnalysesFinished(run_ids)

        overview_path = db.report(None, overview_path, links=list(page_paths.values()))
        for future in page_futures:
            future.result()
    yield DemoFinished(overview_path, warehouse_path)


def _write_page_in_worker(write_page: _PageWriter, warehouse_path: Path, memory: str | None) -> Path:
    with Warehouse(warehouse_path, threads=1, memory=memory) as db:
        return write_page(db)


def _prepare_directory(db: Warehouse, directory: Path, page_paths: list[Path]) -> None:
    """Create `directory` and delete an earlier demo's warehouse, after checking that no user data would be lost."""
    data_directory, ground_truth_directory = directory / DATA_DIRECTORY, directory / GROUND_TRUTH_DIRECTORY
    existing_paths = [path for path in (db.path, data_directory, *page_paths) if path.exists()]
    if existing_paths and not ground_truth_directory.is_dir():
        raise UsageError(f"The demo would overwrite {existing_paths[0]}. Choose another directory.")
    if db.path.exists() and len(db.sql("FROM loads WHERE NOT starts_with(path, ?)", [f"{data_directory.resolve()}/"])):
        raise UsageError(f"{db.path} contains data that the demo did not load. Choose another directory.")
    try:
        ground_truth_directory.mkdir(parents=True, exist_ok=True)
        db.path.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot create the demo in {directory}: {error.strerror}.") from None
