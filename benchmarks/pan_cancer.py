"""Time writes, lookups and a scan on 33 simulated cohorts in one file, against files of one cohort.

    python -m benchmarks.pan_cancer WORK_DIRECTORY [--scale 0.1]

The files are built on first use and kept. At scale 1 the large one has 10,000 samples of 485,577 probes. Betas are
written straight to the matrix, without text files; they are noise around a mean per probe.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import datetime
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

import methylhouse
from benchmarks.runner import time_process
from methylhouse.ingest.options import Source
from methylhouse.warehouse import matrices
from methylhouse.warehouse.assays import METHYLATION
from methylhouse.warehouse.connection import ROW_GROUP_SIZE
from methylhouse.warehouse.writer import Writer

COHORT_COUNT = 33
SAMPLE_COUNT = 10_000
FULL_COHORT_SAMPLE_COUNT = 550
PROBE_COUNT = 485_577
PROBES_PER_GENE = 24
PROBE_SPACING_BP = 500
REPEAT_COUNT = 5
GENE_QUERY = "SELECT cohort, sample_id, beta FROM promoter_methylation WHERE gene = ?"


def build_warehouse(path: Path, cohort_sizes: list[int], probe_count: int) -> Path:
    """Create the warehouse `path`, unless it exists, with a cohort of each size in `cohort_sizes` (tumors)."""
    if path.exists():
        return path
    print(f"Building {path}", file=sys.stderr)
    rng = np.random.default_rng(1)
    probe_ids = [f"cg{index:08}" for index in range(probe_count)]
    probe_means = rng.uniform(0.15, 0.85, (probe_count, 1)).astype(np.float32)
    patients_by_cohort = {
        f"c{number:02}": [f"P{number:02}-{index:04}" for index in range(size)]
        for number, size in enumerate(cohort_sizes)
    }
    with tempfile.TemporaryDirectory(dir=path.parent) as directory:
        with methylhouse.connect(Path(directory, path.name)) as db:
            _load_references(db, Path(directory), probe_ids)
            db.load([_write_patients(Path(directory), *item, rng) for item in patients_by_cohort.items()])
            with db._store.begin_commit() as writer, writer.begin_transaction():
                for cohort, patient_ids in patients_by_cohort.items():
                    _write_betas(writer, cohort, patient_ids, pa.table({"feature": probe_ids}), probe_means, rng)
        return db.path.replace(path)


def _load_references(db: methylhouse.Warehouse, directory: Path, probe_ids: list[str]) -> None:
    indexes = np.arange(len(probe_ids))
    probes = pd.DataFrame({"probe": probe_ids, "chrom": [f"chr{number}" for number in indexes % 22 + 1]})
    probes = probes.assign(pos=(indexes // 22 + 1) * PROBE_SPACING_BP, island_relation="Island")
    tss = probes[indexes // 22 % PROBES_PER_GENE == 3][["chrom", "pos"]].rename(columns={"pos": "tss"})
    tss = tss.assign(gene=[f"GENE{number}" for number in range(len(tss))], strand="+")
    for kind, rows in {"probes": probes, "tss": tss}.items():
        rows.to_csv(directory / f"{kind}.tsv", sep="\t", index=False)
        db.load_reference(kind, directory / f"{kind}.tsv", genome="hg19")


def _write_patients(directory: Path, cohort: str, patient_ids: list[str], rng: np.random.Generator) -> Source:
    size, path = len(patient_ids), directory / f"{cohort}.tsv"
    columns = {"age": rng.integers(30, 90, size), "os_days": rng.integers(1, 3000, size)}
    columns["os_event"] = rng.integers(0, 2, size)
    pd.DataFrame({"patient": patient_ids, **columns}).to_csv(path, sep="\t", index=False)
    return Source("clinical", path, cohort)


def _write_betas(
    writer: Writer,
    cohort: str,
    patient_ids: list[str],
    features: pa.Table,
    probe_means: matrices.Float32Array,
    rng: np.random.Generator,
) -> None:
    """Store one tumor per patient as one load. `probe_means` has the shape (probes, 1)."""
    noise = rng.uniform(-0.14, 0.14, (ROW_GROUP_SIZE, len(patient_ids))).astype(np.float32)

    def read_values(start: int, stop: int) -> matrices.Float32Array:
        return (probe_means[start:stop] + noise[: stop - start, rng.permutation(len(patient_ids))]).round(4)

    batch = matrices.NewBatch(features, len(patient_ids), read_values)
    batch_id, load_id = matrices.write_batch(writer, cohort, METHYLATION.name, batch), writer.allocate_ids("load")
    load = {"load_id": load_id, "cohort": cohort, "kind": METHYLATION.name, "options": "{}", "n_rows": len(features)}
    load |= dict.fromkeys(("source", "path", "format", "sha256", "stat"), f"simulated {cohort}")
    load |= dict.fromkeys(("bytes", "priority", "curation"), 0) | {"adds_subjects": True, "loaded_at": datetime.now()}
    writer.insert_rows("_store.loads", [load])
    aliquot = {"load_id": load_id, "batch_id": batch_id, "file_keys": [], "platform": "450K", "unit": "beta"}
    writer.insert_rows(
        "_store.aliquots",
        [
            aliquot | {"item": index, "position": index + 1, "aliquot": patient_id, "tissue": "tumor"}
            for index, patient_id in enumerate(patient_ids)
        ],
    )


def time_command(path: Path, *arguments: str) -> dict[str, float]:
    """Run methylhouse on the warehouse `path`, and return its seconds, CPU seconds and peak gigabytes."""
    command = [sys.executable, "-m", "methylhouse", "--db", str(path), *arguments]
    return time_process(command, path.parent, dict(os.environ))[0]


def measure_median(measure_seconds: Callable[[], float]) -> float:
    """Return the median of `REPEAT_COUNT` measurements, after one that warms the caches."""
    return statistics.median([measure_seconds() for _ in range(REPEAT_COUNT + 1)][1:])


def time_exclusion(path: Path) -> float:
    """Return the seconds of the command `exclude`. Each exclusion is undone."""

    def exclude_patient() -> float:
        seconds = time_command(path, "exclude", "P00-0000", "--cohort", "c00", "--reason", "benchmark")["seconds"]
        with methylhouse.connect(path) as db:
            db.include("P00-0000", cohort="c00")
        return seconds

    return measure_median(exclude_patient)


def time_gene_lookup(path: Path, sample_count: int) -> float:
    """Return the seconds to read one gene's promoter in all `sample_count` samples. Each query reads another gene."""
    gene_numbers = count(0, 23)
    with methylhouse.connect(path) as db:

        def read_gene() -> float:
            start_time = time.perf_counter()
            rows = db.sql(GENE_QUERY, [f"GENE{next(gene_numbers)}"])
            assert len(rows) == sample_count
            return time.perf_counter() - start_time

        return measure_median(read_gene)


def time_scan(path: Path, *cohort_options: str) -> dict[str, float]:
    """Time a scan that is fitted even if one is stored."""
    return time_command(path, "run", "scan", "--rerun", *cohort_options)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.pan_cancer", description=__doc__)
    parser.add_argument("work", type=Path, help="the directory for the warehouses; about 10 GB at scale 1")
    parser.add_argument("--scale", type=float, default=1, help="the fraction of the probes (default: %(default)s)")
    parser.add_argument("--jobs", nargs="*", choices=("exclude", "gene", "scan"), default=("exclude", "gene", "scan"))
    arguments = parser.parse_args()
    directory, probe_count = arguments.work.resolve(), round(PROBE_COUNT * arguments.scale)
    directory.mkdir(parents=True, exist_ok=True)
    cohort_sizes = [len(part) for part in np.array_split(range(SAMPLE_COUNT), COHORT_COUNT)]
    all_path = build_warehouse(directory / f"all-{probe_count}.duckdb", cohort_sizes, probe_count)
    full_path, small_path = (
        build_warehouse(directory / f"one-{row_count}.duckdb", [FULL_COHORT_SAMPLE_COUNT], row_count)
        for row_count in (probe_count, PROBE_COUNT // 10)
    )
    print(f"{COHORT_COUNT} cohorts, {SAMPLE_COUNT:,} x {probe_count:,}: {all_path.stat().st_size / 1e9:.2f} GB")
    if "exclude" in arguments.jobs:
        large, small = time_exclusion(all_path), time_exclusion(small_path)
        print(f"exclude: {large:.2f} s, {large / small:.2f} times the {small:.2f} s on a small file")
    if "gene" in arguments.jobs:
        print(f"One gene in all cohorts: {time_gene_lookup(all_path, SAMPLE_COUNT) * 1000:.0f} ms")
    if "scan" in arguments.jobs:
        time_scan(small_path, "--cohort", "c00")  # compiles the kernels
        one, pooled = time_scan(full_path, "--cohort", "c00"), time_scan(all_path, "--all-cohorts")
        print(
            f"scan --all-cohorts: {pooled['seconds']:.1f} s in {pooled['gigabytes']:.2f} GB, "
            f"{pooled['seconds'] / one['seconds']:.1f} times the {one['seconds']:.1f} s of one full-size cohort"
        )


if __name__ == "__main__":
    main()
