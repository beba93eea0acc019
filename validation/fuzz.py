"""Feeds mutated files to every reader, in this process. Linux only.

    python -m validation.fuzz --seconds 600 --kinds mutations gene-sets

A reader must return a result or raise a `MethylhouseError`. Any other exception, a timeout or an exhausted memory
limit is a failure: its first input and traceback are saved, and the exit status is 1. Input N of a kind depends only on
`--seed`. If native code crashes or hangs, the process ends with a stack dump, and its input remains in `current/`.
"""

import argparse
import faulthandler
import gzip
import io
import json
import random
import re
import resource
import shutil
import signal
import sys
import tarfile
import tempfile
import time
import traceback
from collections import Counter
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from methylhouse.ingest.formats.idat.catalog import DesignCatalog
from methylhouse.ingest.options import ADDRESSES_KIND, COHORT_KINDS, IDAT_KIND, REFERENCE_KINDS, Options
from methylhouse.ingest.reader import ReadRequest
from methylhouse.ingest.registry import get_reader
from methylhouse.ingest.spool import Spool
from methylhouse.warehouse.errors import MethylhouseError
from tests.ingest.reading import parse_designs
from tests.support.arrays import encode_idat
from validation.fuzz_seeds import IDAT_DESIGN, SEED_TABLES

KINDS = (*COHORT_KINDS, *REFERENCE_KINDS)
CELL_VALUES = (
    *(
        "",
        " ",
        "NA",
        "-",
        ".",
        "0",
        "-1",
        "1.0",
        "1,5",
        "1.234",
        "1e400",
        "-inf",
        "nan",
        "9" * 30,
        "2.0999E+11",
        "TRUE",
    ),
    *(
        '"',
        '"a',
        'a"b',
        "#",
        "!",
        "\0",
        "\t",
        "\r",
        "\n",
        "a,b",
        "a;b",
        "[]",
        "['a', '']",
        "{}",
        "%s",
        "\\",
        "(",
        "x" * 5000,
    ),
    *("\N{SUPERSCRIPT TWO}", "\N{FULLWIDTH DIGIT ONE}", "\N{ZERO WIDTH NO-BREAK SPACE}", "\N{LINE SEPARATOR}", "é"),
    *("cg00000029", "chr1", "TCGA-AA-0001-01A", "Total", "31/02/2020", "0001-01-01", "9999-12-31"),
)
CONTAINER_WEIGHTS = frozendict({"tsv": 10, "csv": 4, "tsv.gz": 2, "xlsx": 2, "parquet": 2})
BYTE_MUTATION_PROBABILITY = 0.3

type Rows = list[list[str]]


class InputTimeoutError(BaseException):
    """A reader exceeded the timeout. It is not an `Exception`, so that no reader's handler catches it."""


def mutate_rows(rows: Rows, rng: random.Random) -> Rows:
    """Return a copy of `rows` with one random change to a cell, a row or a column."""
    rows = [list(row) or [""] for row in rows] or [[""]]
    row_index = rng.randrange(len(rows))
    row = rows[row_index]
    column = rng.randrange(len(row))
    value = rng.choice(rng.choice((CELL_VALUES, rng.choice(rows))))
    match rng.randrange(12):
        case 0 | 1 | 2:
            row[column] = value
        case 3:
            del row[column:]
        case 4:
            row.insert(column, value)
        case 5:
            del rows[row_index]
        case 6:
            del rows[row_index + 1 :]
        case 7:
            rows[row_index:row_index] = [rng.choice(rows)] * rng.choice((1, 2, 100))
        case 8:
            rows = [cells[:column] + cells[column + 1 :] for cells in rows]
        case 9:
            rows = [cells + cells[column : column + 1] for cells in rows]
        case 10:
            rows[1:] = [[*cells[:column], value, *cells[column + 1 :]] for cells in rows[1:]]
        case _:
            transposed = [list(cells) for cells in zip(*rows, strict=False)]
            rows = rng.choice((transposed, rows[::-1], [cells[::-1] for cells in rows]))
    return rows


def mutate_bytes(data: bytes, rng: random.Random) -> bytes:
    """Return `data` truncated, or with a random range replaced, deleted or repeated."""
    start = rng.randrange(len(data) + 1)
    stop = start + rng.choice((1, 1, 4, 30))
    if rng.random() < 0.2:
        return data[:start]
    replacement = rng.choice((b"", rng.randbytes(stop - start), data[start:stop] * 50, b"\xff" * (stop - start)))
    return data[:start] + replacement + data[stop:]


def serialize_rows(rows: Rows, container: str, rng: random.Random) -> bytes:
    """Serialize `rows` in `container`, a key of `CONTAINER_WEIGHTS`. Delimiters in cells are not escaped."""
    buffer = io.BytesIO()
    if container == "xlsx":
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append([convert_cell(re.sub(r"[\x00-\x08]", "", cell)) for cell in row])
        workbook.save(buffer)
        return buffer.getvalue()
    if container == "parquet":
        header, *body = rows or [[]]
        columns = [[row[index] if index < len(row) else "" for row in body] for index in range(len(header))]
        pq.write_table(pa.table(list(map(convert_column, columns)), names=header), buffer)
        return buffer.getvalue()
    delimiter = rng.choice(",; ") if container == "csv" else "\t"
    line_end = rng.choice(("\n", "\n", "\r\n", "\r"))
    data = "".join(delimiter.join(row) + line_end for row in rows).encode()
    return gzip.compress(data, mtime=0) if container == "tsv.gz" else data


def convert_cell(cell: str) -> str | float | None:
    """Return the number in `cell`, or else its text, or None if it is empty."""
    return float(cell) if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", cell) else cell or None


def convert_column(cells: list[str]) -> pa.Array:
    """Convert `cells` to floats if all are numbers or empty, and otherwise to strings."""
    values = list(map(convert_cell, cells))
    return pa.array(cells if any(isinstance(value, str) for value in values) else values)


def generate_idat_archive(rng: random.Random) -> bytes:
    """Return a tar archive of one array, with mutated intensities, header, content, compression or archive."""
    means = IDAT_DESIGN.simulate_means(IDAT_DESIGN.simulate_betas())
    means = np.clip(means * [[rng.choice((1, 1, 1, 0, 0.001, 0.01, 1000))] for _ in means], 0, 2**16 - 1)
    addresses = IDAT_DESIGN.addresses[rng.choice((slice(None),) * 5 + (slice(1), slice(400, None), slice(400, 800)))]
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for channel, channel_means in zip(("Grn", "Red"), means, strict=True):
            data = encode_idat(addresses, channel_means[: len(addresses)])
            match rng.randrange(8):
                case 0 | 1:
                    index = rng.randrange(100) if rng.random() < 0.8 else len(data) - rng.randrange(1, 60)
                    data = data[:index] + rng.choice((b"\0", b"\xff", rng.randbytes(1))) + data[index + 1 :]
                case 2:
                    data = mutate_bytes(data, rng)
                case 3:
                    data = mutate_bytes(gzip.compress(data, mtime=0), rng)
            member = tarfile.TarInfo(f"S_{channel}.idat")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return mutate_bytes(buffer.getvalue(), rng) if rng.random() < BYTE_MUTATION_PROBABILITY else buffer.getvalue()


@cache
def read_designs() -> DesignCatalog:
    with tempfile.TemporaryDirectory() as directory:
        return parse_designs(IDAT_DESIGN.write_tables(Path(directory), "EPIC"))


def generate_input(kind: str, rng: random.Random) -> tuple[str, bytes]:
    """Return the file name and the content of a mutated seed of `kind`."""
    if kind == IDAT_KIND:
        return "input.tar", generate_idat_archive(rng)
    seed = rng.choice(SEED_TABLES[kind])
    if not isinstance(seed, str):
        return "metadata.json", mutate_bytes(json.dumps(seed).encode(), rng)
    rows = [line.split("|") for line in seed.splitlines()]
    for _ in range(rng.choice((0, 1, 1, 2, 3, 6))):
        rows = mutate_rows(rows, rng)
    [container] = rng.choices(list(CONTAINER_WEIGHTS), list(CONTAINER_WEIGHTS.values()))
    data = serialize_rows(rows, container, rng)
    return f"input.{container}", mutate_bytes(data, rng) if rng.random() < BYTE_MUTATION_PROBABILITY else data


def parse_input(kind: str, path: Path, timeout_seconds: float) -> None:
    """Run the reader of `kind` on `path`, raising `InputTimeoutError` after `timeout_seconds` of CPU time."""
    faulthandler.dump_traceback_later(10 * timeout_seconds, exit=True)  # a signal cannot interrupt native code
    signal.setitimer(signal.ITIMER_PROF, timeout_seconds)
    try:
        with closing(Spool(path.parent)) as spool:
            options = Options(platform="EPICv2" if kind == ADDRESSES_KIND else None)
            get_reader(kind)(ReadRequest((path,), kind, options, spool, 1, lambda fraction: None, read_designs()))
            for batch in spool.iterate_batches():
                batch.read_values(0, len(batch.rows))
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        faulthandler.cancel_dump_traceback_later()


def raise_timeout(*_: object) -> None:
    raise InputTimeoutError


def describe_failure(error: BaseException) -> str:
    """Return the type of `error` and its innermost location in methylhouse, which identify a defect."""
    frames = traceback.extract_tb(error.__traceback__)
    frame = next((frame for frame in reversed(frames) if re.search("/(ingest|warehouse)/", frame.filename)), frames[-1])
    return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"


def fuzz_reader(kind: str, arguments: argparse.Namespace, seen_failures: set[str]) -> Counter[str]:
    """Fuzz the reader of `kind` for its share of `arguments.seconds`, and return the input count by outcome."""
    outcome_counts: Counter[str] = Counter()
    deadline = time.monotonic() + arguments.seconds / len(arguments.kinds)
    while time.monotonic() < deadline:
        input_id = f"{kind}-{arguments.seed}-{outcome_counts.total()}"
        name, data = generate_input(kind, random.Random(input_id))
        path = arguments.output / "current" / name
        path.write_bytes(data)
        try:
            parse_input(kind, path, arguments.timeout)
        except MethylhouseError:
            outcome_counts["rejected"] += 1
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # a panic in a Rust extension is not an Exception
            outcome_counts["failed"] += 1
            if (failure := describe_failure(error)) not in seen_failures:
                seen_failures.add(failure)
                saved_path = shutil.copy(path, arguments.output / f"{input_id}-{name}")
                (arguments.output / f"{input_id}.traceback").write_text(traceback.format_exc())
                print(f"{failure}: {saved_path}", flush=True)
        else:
            outcome_counts["parsed"] += 1
        path.unlink()
    return outcome_counts


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=60, help="the total duration, shared equally by the kinds")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS, metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--memory-mb", type=int, default=2000, help="the limit on the data segment (RLIMIT_DATA)")
    parser.add_argument("--timeout", type=float, default=10, help="the CPU seconds allowed per input")
    parser.add_argument("--output", type=Path, help="the directory for failing inputs; by default, a temporary one")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    arguments.output = arguments.output or Path(tempfile.mkdtemp(prefix="methylhouse-fuzz-"))
    (arguments.output / "current").mkdir(parents=True, exist_ok=True)
    print(f"Failing inputs are saved in {arguments.output}.", flush=True)
    resource.setrlimit(resource.RLIMIT_DATA, (arguments.memory_mb * 10**6,) * 2)
    signal.signal(signal.SIGPROF, raise_timeout)
    faulthandler.enable()
    seen_failures: set[str] = set()
    for kind in arguments.kinds:
        counts = fuzz_reader(kind, arguments, seen_failures)
        outcomes = ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in ("parsed", "rejected", "failed"))
        print(f"{kind}: {counts.total():,} inputs ({outcomes})", flush=True)
    return int(bool(seen_failures))


if __name__ == "__main__":
    sys.exit(main())
