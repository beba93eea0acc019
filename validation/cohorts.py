"""Cohorts for the validation scripts, generated once by the R peer's scripts and cached on disk."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import methylhouse
from methylhouse.api import Warehouse

REAL_COHORTS = ("stad", "lihc", "lusc", "glioma", "brca", "prad")
NULL_SEEDS = range(1, 21)

# The path of each hg19 reference, relative to reference/ in the data directory.
ANNOTATION_FILES = {
    "genes": "genes/hgnc.tsv.gz",
    "probes": "probes/hm450.hg19.annotation.tsv.gz",
    "tss": "genes/tss.hg19.tsv.gz",
    "cytobands": "genome/cytoBand.hg19.txt.gz",
    "network": "network/string_v11.5_min700.symbols.tsv.gz",
}
REFERENCE_FILES = ANNOTATION_FILES | {
    "gene-spans": "genes/refseq_union.hg19.bed12.gz",
    "islands": "genome/cpg_islands.hg19.bed.gz",
    "gene-sets": "genesets/reactome.2024-04.symbols.gmt.gz",
    "mask": "masks/zhou2017_mask_general.tsv.gz",
    "cell-types": "deconvolution/epidish_centEpiFibIC.tsv",
}

_FLOAT32_ROUNDING_R = """
read_text <- read_matrix
read_matrix <- function(...) {
  x <- read_text(...)
  for (j in seq_len(ncol(x))) {
    measured <- !is.na(x[, j])
    x[measured, j] <- readBin(writeBin(x[measured, j], raw(), size = 4), "numeric", sum(measured), size = 4)
  }
  x
}
"""


@dataclass(frozen=True)
class CohortCache:
    """Generates cohorts, warehouses and R results on first use.

    A cohort name is `smallSEED` (a tenth of the probes), `fullSEED`, `tenfoldSEED` (ten times the samples), `nullSEED`
    or one of `REAL_COHORTS`.

    Attributes:
        peer_directory: The R scripts and their generators, with data/ beside them.
        work_directory: The cache.
    """

    peer_directory: Path
    work_directory: Path

    @classmethod
    def from_command_line(cls, description: str | None) -> CohortCache:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("peer_directory", type=Path, help="the directory of the R scripts, with data/ beside it")
        parser.add_argument("work_directory", type=Path, help="the cache directory for cohorts and warehouses")
        arguments = parser.parse_args()
        return cls(arguments.peer_directory.resolve(), arguments.work_directory.resolve())

    @property
    def data_directory(self) -> Path:
        return self.peer_directory.parent / "data"

    def generate_files(self, name: str) -> Path:
        """Return the directory of cohort `name` as plain files, with truth_*.tsv if it is simulated."""
        kind = name.rstrip("0123456789")
        seed = name.removeprefix(kind)
        directory = self.work_directory / (
            f"real/{name}" if name in REAL_COHORTS else f"null/{seed}" if kind == "null" else name
        )
        # The simulator writes truth_drivers.tsv last, so an interrupted run is repeated.
        if not (directory if name in REAL_COHORTS else directory / "truth_drivers.tsv").exists():
            options = {
                "full": [],
                "tenfold": ["--tumours", "5000", "--normals", "500"],
                "small": ["--share", "0.1"],
                "null": ["--share", "0.1", "--null"],
            }
            if name in REAL_COHORTS:
                self._run_in_peer_directory(sys.executable, "prepare.py", name, directory)
            else:
                self._run_in_peer_directory(sys.executable, "simulate.py", directory, "--seed", seed, *options[kind])
        return directory

    @contextmanager
    def open_warehouse(self, name: str) -> Iterator[Warehouse]:
        """Yield a writable copy that holds the references and `name` as cohort `sim`, or all of `REAL_COHORTS`."""
        sources_by_cohort = {cohort: cohort for cohort in REAL_COHORTS} if name in REAL_COHORTS else {"sim": name}
        cached_path = self.work_directory / "db" / f"{'real' if name in REAL_COHORTS else name}.duckdb"
        cached_path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.work_directory) as scratch_directory:
            path = Path(scratch_directory) / "copy.duckdb"
            if not cached_path.exists():
                shutil.copy(self._build_reference_warehouse(), path)
                with methylhouse.connect(path) as db:
                    for cohort, source in sources_by_cohort.items():
                        db.ingest("study", self.generate_files(source), cohort=cohort)
                path.rename(cached_path)
            with methylhouse.connect(shutil.copy(cached_path, path)) as db:
                yield db

    def run_peer(self, script: str, name: str, *options: str) -> Path:
        """Run an R script on cohort `name` with matrices rounded to float32, and return its output directory."""
        peer_output = self.work_directory / "r" / "-".join([script, name, *options])
        if not (peer_output / "timings.tsv").exists():
            with tempfile.TemporaryDirectory() as scratch_directory:
                script_copy = shutil.copy(self.peer_directory / f"{script}.R", scratch_directory)
                Path(scratch_directory, "common.R").write_text(
                    f"source('{self.peer_directory / 'common.R'}'){_FLOAT32_ROUNDING_R}"
                )
                self._run_in_peer_directory("Rscript", script_copy, self.generate_files(name), peer_output, *options)
        return peer_output

    def _build_reference_warehouse(self) -> Path:
        path = self.work_directory / "db" / "reference.duckdb"
        if not path.exists():
            with methylhouse.connect(path) as db:
                for kind, relative_path in ANNOTATION_FILES.items():
                    db.load_reference(kind, self.data_directory / "reference" / relative_path)
        return path

    def _run_in_peer_directory(self, *arguments: str | Path) -> None:
        subprocess.run(
            arguments, cwd=self.peer_directory, check=True, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        )
