"""Python API calls, each run in its own process. A function that returns timings has them printed as JSON."""

import html
import json
import re
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

lazy import httpx
lazy import pandas as pd

import methylhouse
from methylhouse.api import Warehouse
from methylhouse.warehouse.commit import acquire_writer_lock, replace_atomically

type Timings = dict[str, dict[str, float]]

_KEY_COUNT = 21
_LOOKUP_QUERIES = {
    "one CpG": ("methylation", "probe_id", "beta"),
    "one gene's promoter": ("promoter_methylation", "gene", "beta"),
    "one gene's expression": ("expression", "gene", "log2_value"),
    "one gene's mutation status": ("mutation_status", "gene", "status"),
}


def query_patients(db: Warehouse) -> None:
    db.sql("FROM patients")


def query_through_engine(db: Warehouse) -> None:
    pd.read_sql("SELECT * FROM patients", db.engine())


def read_beta_matrix(db: Warehouse) -> None:
    db.matrix(cohort="sim")


def read_promoter_matrix(db: Warehouse) -> None:
    db.matrix("promoter_methylation", cohort="sim")


def run_diff_with_figures(db: Warehouse) -> None:
    run = db.run("diff", cohort="sim", by="tissue")
    run.table("features")
    run.figures()


def time_lookups(db: Warehouse) -> Timings:
    return _time_lookups(db, _LOOKUP_QUERIES, "sim", "P00000-T")


def time_copy_number_lookup(db: Warehouse) -> Timings:
    queries = {"one gene's copy number": ("copy_number", "gene", "log2_ratio")}
    return _time_lookups(db, queries, "glioma", "TCGA-02-0001-01")


def _time_lookups(db: Warehouse, queries: dict[str, tuple[str, str, str]], cohort: str, sample_id: str) -> Timings:
    """Take the median over distinct keys, so that no query reuses rows that an earlier one decompressed."""
    timings = {}
    for name, (view, key_column, value_column) in queries.items():
        key_query = f"SELECT {key_column} FROM {view} WHERE cohort = '{cohort}' AND sample_id = '{sample_id}'"
        keys = db.sql(f"{key_query} ORDER BY hash({key_column}) LIMIT {_KEY_COUNT}")[key_column]
        db.close()  # discard the buffers that `key_query` filled
        db.sql("FROM cohorts")
        query = f"SELECT sample_id, {value_column} FROM {view} WHERE cohort = '{cohort}' AND {key_column} = ?"
        measurements = [_time_call(partial(db.sql, query, [key_value])) for key_value in keys]
        timings[name] = {
            "seconds": statistics.median(seconds for seconds, _ in measurements),
            "rows": len(measurements[0][1]),
        }
    return timings


def time_explorer_pages(db: Warehouse) -> Timings:
    """Time HTTP requests to `methylhouse serve`. Each median is over distinct addresses, so none is a cached page."""
    genes = db.sql(f"SELECT gene FROM promoter_probes GROUP BY gene ORDER BY hash(gene) LIMIT {_KEY_COUNT}").gene
    db.close()
    samples: dict[str, list[float]] = defaultdict(list)
    command = [sys.executable, "-m", "methylhouse", "serve", "--no-browser", "--db", str(db.path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, ExitStack() as cleanup:
        cleanup.callback(server.terminate)
        url = httpx.URL(server.stdout.readline().strip())
        client = cleanup.enter_context(httpx.Client(base_url=url.copy_with(query=None), timeout=None, trust_env=False))
        client.get(url)

        def time_request(path: str, **parameters: Any) -> tuple[float, str]:
            return _time_call(lambda: client.get(path, params=parameters or None).raise_for_status().text)

        for index, gene in enumerate(genes):
            seconds, page = time_request("/gene", name=gene)
            figure_seconds = [time_request(html.unescape(path))[0] for path in re.findall(r'<img .*src="(.*?)"', page)]
            samples["a gene page"].append(seconds)
            samples["a gene page and its first figure"].append(seconds + sum(figure_seconds[:1]))
            samples["a gene page and all its figures"].append(seconds + sum(figure_seconds))
            table_requests = {
                "a table page": {"page": 1 + index * 7},
                "a table page, sorted": {"sort": "effect", "page": 1 + index * 7},
                "a table page, sorted and filtered by text": {"sort": "effect", "text": gene},
            }
            for name, parameters in table_requests.items():
                samples[name].append(time_request("/table", run="explored", name="features", **parameters)[0])
    # The first request of each kind warms the server up.
    return {name: {"seconds": statistics.median(seconds[1:])} for name, seconds in samples.items()}


def time_commit(db: Warehouse) -> Timings:
    def commit_unchanged_copy() -> None:
        with acquire_writer_lock(db.path), replace_atomically(db.path) as replacement:
            replacement.should_commit = True

    return {"copy": {"seconds": _time_call(commit_unchanged_copy)[0], "gigabytes": db.path.stat().st_size / 1e9}}


def time_data_views(db: Warehouse) -> Timings:
    return _time_views(db, has_run_id=False)


def time_result_views(db: Warehouse) -> Timings:
    return _time_views(db, has_run_id=True)


def _time_views(db: Warehouse, *, has_run_id: bool) -> Timings:
    """Compute every column of every row of each view, without fetching any."""
    views = db.sql(
        """SELECT schema_name || '.' || view_name AS name FROM duckdb_views() v
           JOIN duckdb_columns() c USING (database_name, schema_name)
           WHERE NOT v.internal AND schema_name <> '_store' AND table_name = view_name
           GROUP BY name HAVING bool_or(column_name = 'run_id') = ? ORDER BY name""",
        [has_run_id],
    )
    timings = {}
    for view in views.name:
        seconds, counts = _time_call(partial(db.sql, f"SELECT count(*), max(hash(*COLUMNS(*))) FROM {view}"))
        timings[view.removeprefix("main.")] = {"seconds": seconds, "rows": int(counts.iloc[0, 0])}
    return timings


def _time_call(function: Callable[[], Any]) -> tuple[float, Any]:
    start_time = time.perf_counter()
    result = function()
    return time.perf_counter() - start_time, result


if __name__ == "__main__":
    with methylhouse.connect() as warehouse:
        print(json.dumps(globals()[sys.argv[1]](warehouse) or {}))
