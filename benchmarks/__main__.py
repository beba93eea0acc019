"""Time whole processes and the R peers, append each result to a file, and print the tables of docs/benchmarks.md."""

import argparse
import json
import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from importlib.metadata import version
from pathlib import Path
from typing import Any

from benchmarks import tables
from benchmarks.jobs import JOBS, SIZES, Job
from benchmarks.runner import BenchmarkRunner
from validation.cohorts import CohortCache


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("peers", type=Path, help="the directory of the R scripts, with data/ beside it")
    parser.add_argument("work", type=Path, help="the cache directory for cohorts, warehouses and results")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--jobs", nargs="+", default=["*"], metavar="PATTERN", help="such as 'peers/*' or '*scan*'")
    parser.add_argument("--skip", nargs="+", default=[], metavar="PATTERN", help="jobs to skip")
    parser.add_argument("--no-r", action="store_true", help="skip the R peers")
    parser.add_argument("--seed", type=int, default=101, help="of the simulated cohorts (default: %(default)s)")
    parser.add_argument("--repeats", type=int, default=1, help="runs per job; the median is reported")
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--list", action="store_true", help="only list the selected jobs")
    modes.add_argument("--prepare", action="store_true", help="only create the files and warehouses that they need")
    modes.add_argument("--tables", action="store_true", help="only print the saved results")
    return parser.parse_args()


def _select_jobs(arguments: argparse.Namespace) -> list[tuple[str, Job]]:
    for pattern in [*arguments.jobs, *arguments.skip]:
        if not any(fnmatchcase(job.name, pattern) for job in JOBS):
            sys.exit(f"No job matches {pattern!r}. --list names them.")
    return [
        (size, job)
        for size in arguments.sizes
        for job in JOBS
        if size in job.sizes
        and any(fnmatchcase(job.name, pattern) for pattern in arguments.jobs)
        and not any(fnmatchcase(job.name, pattern) for pattern in arguments.skip)
    ]


def _time_job_and_peers(runner: BenchmarkRunner, job: Job, arguments: argparse.Namespace) -> Iterator[dict[str, Any]]:
    runs = sorted((runner.time_job(job) for _ in range(arguments.repeats)), key=lambda run: run["seconds"])
    yield {"name": job.name} | runs[len(runs) // 2]
    if not arguments.no_r and runner.size != "tenfold":  # R would hold several copies of the matrix
        for peer in job.peers:
            yield {"name": peer} | runner.time_peer(peer, job.peer_input)


def _describe_machine() -> str:
    memory_gigabytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
    software = f"Python {platform.python_version()}, DuckDB {version('duckdb')}"
    return f"{os.cpu_count()} cores ({platform.machine()}), {memory_gigabytes:.0f} GB, {platform.system()}, {software}"


def main() -> None:
    arguments = _parse_arguments()
    selected_jobs = _select_jobs(arguments)
    if arguments.list:
        print("\n".join(f"{size}\t{job.name}" for size, job in selected_jobs))
        return
    results_path = arguments.work / "benchmarks" / "results.jsonl"
    results_path.parent.mkdir(parents=True, exist_ok=True)
    results_path.touch()
    setup = {
        "began": datetime.now(UTC).isoformat(timespec="seconds"),
        "seed": arguments.seed,
        "machine": _describe_machine(),
    }
    failed_jobs = []
    for size, job in [] if arguments.tables else selected_jobs:
        runner = BenchmarkRunner(CohortCache(arguments.peers.resolve(), arguments.work.resolve()), size, arguments.seed)
        try:
            runner.prepare_inputs(job)
            for result in [] if arguments.prepare else _time_job_and_peers(runner, job, arguments):
                with results_path.open("a") as file:
                    print(json.dumps(setup | {"size": size} | result), file=file)
                summary = "{seconds:.2f} s, {cpu:.1f} CPU s, {gigabytes:.2f} GB".format(**result)
                print(f"{size} {result['name']}: {summary}", file=sys.stderr)
        except subprocess.CalledProcessError as error:
            failed_jobs.append(f"{size} {job.name}")
            print(f"{failed_jobs[-1]} FAILED with status {error.returncode}: {error.stderr}", file=sys.stderr)
    if not arguments.prepare:
        print(tables.render_tables([json.loads(line) for line in results_path.read_text().splitlines()]))
    if failed_jobs:
        sys.exit(f"Failed: {'; '.join(failed_jobs)}")


main()
