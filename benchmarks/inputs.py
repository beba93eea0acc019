"""Inputs derived from a cohort: a file per sample, configuration files for `sync`, and a server for `fetch`."""

import json
import threading
from collections.abc import Iterable
from functools import cache
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv


def write_sample_files(cohort_directory: Path, output_directory: Path) -> Path:
    """Write samples/ with a headerless file of probes and betas for each sample, as load.R reads them."""
    if not (output_directory / "files.toml").exists():
        (output_directory / "samples").mkdir(parents=True, exist_ok=True)
        betas = _read_betas(cohort_directory, slice(None))
        for sample in betas.column_names[1:]:
            _write_tsv(betas.select(["probe", sample]), output_directory / "samples" / f"{sample}.tsv")
        _write_config(output_directory / "files.toml", [("methylation", output_directory / "samples")])
    return output_directory


def write_sync_configs(cohort_directory: Path, output_directory: Path) -> Path:
    """Write study.toml, which declares the cohort, and more.toml, which adds five samples."""
    if not (output_directory / "more.toml").exists():
        output_directory.mkdir(parents=True, exist_ok=True)
        probes, *betas = _read_betas(cohort_directory, slice(5)).columns
        new_samples = {
            f"new{index}": pc.round(pc.subtract(1, column.cast(pa.float64())), 4) for index, column in enumerate(betas)
        }
        _write_tsv(pa.table({"probe": probes} | new_samples), output_directory / "new.tsv", header=True)
        (output_directory / "sheet.tsv").write_text(
            "sample\tpatient\ttissue\n" + "".join(f"{sample}\t{sample}\ttumor\n" for sample in new_samples)
        )
        _write_config(output_directory / "study.toml", [("study", cohort_directory)])
        more = [("methylation", output_directory / "new.tsv"), ("samples", output_directory / "sheet.tsv")]
        _write_config(output_directory / "more.toml", [("study", cohort_directory), *more])
    return output_directory


@cache
def start_server(betas_path: Path, gene_table_path: Path) -> str:
    """Serve `betas_path` as a Xena hub and `gene_table_path` as HGNC on loopback, and return the base URL."""
    paths_by_url = {"/betas.tsv": str(betas_path), "/hgnc_complete_set.txt": str(gene_table_path)}

    class FileHandler(SimpleHTTPRequestHandler):
        def translate_path(self, path: str) -> str:
            return paths_by_url.get(path, "")

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), FileHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def _read_betas(cohort_directory: Path, sample_slice: slice) -> pa.Table:
    with (cohort_directory / "betas.tsv").open() as file:
        samples = file.readline().split()[1:][sample_slice]
    convert_options = csv.ConvertOptions(
        include_columns=["probe", *samples], column_types=dict.fromkeys(samples, pa.float32())
    )
    options = csv.ReadOptions(block_size=1 << 26), csv.ParseOptions(delimiter="\t"), convert_options
    return csv.open_csv(cohort_directory / "betas.tsv", *options).read_all()


def _write_tsv(table: pa.Table, path: Path, *, header: bool = False) -> None:
    csv.write_csv(table, path, csv.WriteOptions(include_header=header, delimiter="\t", quoting_style="none"))


def _write_config(path: Path, sources: Iterable[tuple[str, Path]]) -> None:
    entries = (
        f'[[cohorts.sim.sources]]\nkind = "{kind}"\npath = {json.dumps(str(source_path))}\n'
        for kind, source_path in sources
    )
    path.write_text("\n".join(entries))
