"""Prepares one cohort's files and warehouses, and times a process on them."""

import csv
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

from benchmarks import inputs
from benchmarks.jobs import STAGES, Job
from validation.cohorts import REFERENCE_FILES, CohortCache

_PROJECT_ROOT = Path(__file__).resolve().parents[1]
_WAREHOUSE_NAME = "methylhouse.duckdb"


@dataclass(frozen=True)
class BenchmarkRunner:
    """Times jobs on one cohort.

    Attributes:
        cohorts: The cache of generated cohorts.
        size: One of `jobs.SIZES`.
        seed: The seed of the simulated cohort.
    """

    cohorts: CohortCache
    size: str
    seed: int

    @property
    def _cohort_name(self) -> str:
        return self.size if self.size == "prad" else f"{self.size}{self.seed}"

    @property
    def _directory(self) -> Path:
        return self.cohorts.work_directory / "benchmarks"

    def prepare_inputs(self, job: Job) -> None:
        """Create the files and the warehouse that `job` needs, unless they are cached."""
        self._expand_command(job.command)
        if job.input_stage:
            self._build_stage(job.input_stage)

    def time_job(self, job: Job) -> dict[str, Any]:
        """Return the wall seconds, CPU seconds and peak gigabytes of one run of `job`.

        Unless `job.is_cold`, a run that compiled a kernel is discarded and repeated.
        """
        arguments = self._expand_command(job.command)
        input_paths = [Path(path) for path in arguments if path.startswith(str(self.cohorts.work_directory))]
        with self._create_scratch_directory(job.input_stage) as directory:
            kernel_cache = (directory if job.is_cold else self._directory) / "kernels"
            compiled_before = _list_compiled_kernels(kernel_cache)
            _warm_page_cache([directory / _WAREHOUSE_NAME, *input_paths])
            result, stdout = time_process(arguments, directory, _build_environment(kernel_cache))
            if job.is_cold or _list_compiled_kernels(kernel_cache) == compiled_before:
                if job.output_stage:
                    (directory / _WAREHOUSE_NAME).replace(self._get_stage_path(job.output_stage))
                return result | ({"parts": json.loads(stdout)} if job.command.startswith("python") else {})
        return self.time_job(job)

    def time_peer(self, peer_command: str, input_template: str) -> dict[str, Any]:
        """Time an R script, given with its options, on the directory that `input_template` expands to."""
        script, *options = peer_command.split()
        input_directory = self._expand_template(input_template)
        with self._create_scratch_directory(None) as output_directory:
            _warm_page_cache([Path(input_directory)])
            is_in_repository = script.startswith("benchmarks/")
            script_path = (Path(__file__).parents[1] if is_in_repository else self.cohorts.peer_directory) / script
            arguments = ["Rscript", str(script_path), input_directory, str(output_directory), *options]
            result, _ = time_process(arguments, output_directory, os.environ | {"OPENBLAS_NUM_THREADS": "2"})
            with (output_directory / "timings.tsv").open() as file:
                stage_seconds = {row["stage"]: float(row["seconds"]) for row in csv.DictReader(file, delimiter="\t")}
            ended_early = (output_directory / "ended_early.tsv").exists()
            return result | {"load": stage_seconds.get("load"), "ended_early": ended_early}

    def _expand_command(self, command: str) -> list[str]:
        arguments = [self._expand_template(argument) for argument in shlex.split(command)]
        if arguments[0] == "python":
            return [sys.executable, *arguments[1:]]
        return [str(Path(sys.executable).with_name("methylhouse")), *arguments]

    def _expand_template(self, text: str) -> str:
        """Substitute the `$name` placeholders of `text`, creating only the inputs that it names."""
        reference_directory = self.cohorts.data_directory / "reference"
        derived_directory = self._directory / self._cohort_name

        def get_cohort_directory() -> Path:
            return self.cohorts.generate_files(self._cohort_name)

        factories = {
            "reference": lambda: reference_directory,
            "copy_number": lambda: reference_directory.parent / "copy_number",
            "cohort": get_cohort_directory,
            "files": lambda: inputs.write_sample_files(get_cohort_directory(), derived_directory / "files"),
            "inputs": lambda: inputs.write_sync_configs(get_cohort_directory(), derived_directory / "inputs"),
            "server": lambda: inputs.start_server(
                get_cohort_directory() / "betas.tsv", reference_directory / REFERENCE_FILES["genes"]
            ),
        }
        template = Template(text)
        return template.substitute({name: factories[name]() for name in template.get_identifiers()})

    def _get_stage_path(self, stage: str) -> Path:
        directory = self._directory if stage == "references" else self._directory / self._cohort_name
        directory.mkdir(exist_ok=True)
        return directory / f"{stage}.duckdb"

    def _build_stage(self, stage: str) -> Path:
        stage_path = self._get_stage_path(stage)
        if not stage_path.exists():
            parent_stage, commands = STAGES[stage]
            with self._create_scratch_directory(parent_stage) as directory:
                print(f"Building {stage_path}", file=sys.stderr)
                environment = _build_environment(self._directory / "kernels")
                for command in commands:
                    time_process(self._expand_command(command), directory, environment)
                (directory / _WAREHOUSE_NAME).replace(stage_path)
        return stage_path

    @contextmanager
    def _create_scratch_directory(self, stage: str | None) -> Iterator[Path]:
        """Yield a directory with a hard link to the stage's warehouse, so that every commit is by copy."""
        with tempfile.TemporaryDirectory(dir=self._directory) as directory:
            if stage:
                Path(directory, _WAREHOUSE_NAME).hardlink_to(self._build_stage(stage))
            yield Path(directory)


def _build_environment(kernel_cache: Path) -> dict[str, str]:
    """Enable bytecode caching, as for an installed package, and put the mock crontab of bin/ first on the PATH."""
    return os.environ | {
        "METHYLHOUSE_DB": _WAREHOUSE_NAME,
        "NUMBA_CACHE_DIR": str(kernel_cache),
        "PATH": os.pathsep.join([str(_PROJECT_ROOT / "benchmarks" / "bin"), os.environ["PATH"]]),
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPATH": str(_PROJECT_ROOT),
    }


def time_process(arguments: list[str], directory: Path, environment: dict[str, str]) -> tuple[dict[str, Any], str]:
    """Run a command under GNU time, because a direct child would inherit this process's peak resident size."""
    usage_path = directory / "usage.txt"
    command = ["time", "--format", "%U %S %M", "--output", str(usage_path), *arguments]
    start_time = time.perf_counter()
    process = subprocess.run(
        command, cwd=directory, env=environment, check=True, capture_output=True, text=True, input=""
    )
    seconds = time.perf_counter() - start_time
    user_seconds, system_seconds, peak_kibibytes = map(float, usage_path.read_text().split())
    result = {"seconds": seconds, "cpu": user_seconds + system_seconds, "gigabytes": peak_kibibytes * 1024 / 1e9}
    return result, process.stdout


def _list_compiled_kernels(kernel_cache: Path) -> set[tuple[Path, int]]:
    return {(path, path.stat().st_mtime_ns) for path in kernel_cache.rglob("*.nbc")}


def _warm_page_cache(paths: Iterable[Path]) -> None:
    """Read every file under `paths`, since an earlier job may have evicted it from the page cache."""
    files = [file for path in paths for file in [path, *path.rglob("*")] if file.is_file()]
    subprocess.run(["cat", *files], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
