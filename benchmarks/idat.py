"""Compare `ingest idat` with mepylome, in CPU time per 450K array and in peak memory.

The arrays are noisy, gzipped copies of one real array. The figure for methylhouse is its whole process, from startup to
the commit. That for mepylome is noob and pOOBAH alone, without its imports and its manifest, and stores nothing.
"""

import argparse
import gzip
import os
import shutil
import struct
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.runner import time_process

_DISTINCT_ARRAY_COUNT = 8  # the others are hard links
_NOISE_SD = 0.1  # of the log intensity
_MEANS_FIELD, _ADDRESS_COUNT_FIELD = 104, 1000
_DESIGN_FILES = ("HM450.ordering.tsv.gz", "HM450.controls.tsv", "HM450.sesame_masks.tsv.gz")
_MEPYLOME_PROGRAM = """
import sys, time
from mepylome import Manifest, MethylData, RawData
manifest = Manifest("450k", proc_path=sys.argv[1])
def process_array(prefix):
    data = MethylData(RawData(prefix, manifest=manifest), prep="noob")
    return data.betas, data.poobah()
process_array(sys.argv[2])
start = time.process_time()
for prefix in sys.argv[2:]:
    process_array(prefix)
print((time.process_time() - start) / len(sys.argv[2:]))
"""


def _write_arrays(data_directory: Path, work_directory: Path, array_count: int) -> Path:
    """Create a directory of `array_count` IDAT pairs in `work_directory`, unless it exists, and return it."""
    directory = work_directory / f"arrays{array_count}"
    directory.mkdir(parents=True, exist_ok=True)
    for channel in ("Grn", "Red"):
        for index in range(array_count):
            variant = index % _DISTINCT_ARRAY_COUNT
            original = work_directory / f"variant{variant}_{channel}.idat.gz"
            if not original.exists():
                source = data_directory / f"hm450/GSM2905400_{channel}.idat.gz"
                data = _add_noise(
                    gzip.decompress(source.read_bytes()), np.random.default_rng([variant, ord(channel[0])])
                )
                original.write_bytes(gzip.compress(data, 6))
            if not (path := directory / f"S{index:04}_{channel}.idat.gz").exists():
                path.hardlink_to(original)
    return directory


def _add_noise(idat: bytes, rng: np.random.Generator) -> bytearray:
    data = bytearray(idat)
    offsets = dict(struct.iter_unpack("<Hq", data[16 : 16 + 10 * struct.unpack_from("<i", data, 12)[0]]))
    (address_count,) = struct.unpack_from("<i", data, offsets[_ADDRESS_COUNT_FIELD])
    means = np.frombuffer(data, "<u2", address_count, offsets[_MEANS_FIELD])
    means[:] = np.minimum(means * rng.lognormal(0, _NOISE_SD, address_count), 2**16 - 1)
    return data


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.idat", description=__doc__)
    parser.add_argument("data", type=Path, help="the directory with hm450/, manifest/ and mepylome/")
    parser.add_argument("work", type=Path, help="the cache directory for the arrays")
    parser.add_argument("--arrays", type=int, default=200, help="default: %(default)s")
    parser.add_argument(
        "--mepylome", metavar="PYTHON", help="an interpreter that has mepylome; omit it to skip the peer"
    )
    arguments = parser.parse_args()
    data_directory, work_directory = arguments.data.resolve(), arguments.work.resolve()
    arrays = _write_arrays(data_directory, work_directory, arguments.arrays)
    with tempfile.TemporaryDirectory(dir=work_directory) as name:
        directory = Path(name)
        environment = os.environ | {"XDG_CACHE_HOME": name, "OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
        command = [sys.executable, "-m", "methylhouse", "--db", "arrays.duckdb"]
        tables = [str(data_directory / "manifest" / file_name) for file_name in _DESIGN_FILES]
        time_process([*command, "reference", "load", "addresses", *tables], directory, environment)
        usage, _ = time_process([*command, "ingest", "idat", str(arrays), "--cohort", "sim"], directory, environment)
        cpu_seconds = usage["cpu"] / arguments.arrays
        file_megabytes = (directory / "arrays.duckdb").stat().st_size / 1e6
        print(
            f"methylhouse: {cpu_seconds:.3f} CPU s per array, {usage['gigabytes']:.2f} GB, file {file_megabytes:.0f} MB"
        )
        if arguments.mepylome:
            manifests = shutil.copytree(data_directory / "mepylome", directory / "manifests")
            prefixes = [str(path).removesuffix("_Grn.idat.gz") for path in sorted(arrays.glob("*_Grn.idat.gz"))]
            command = [arguments.mepylome, "-c", _MEPYLOME_PROGRAM, str(manifests / "manifest-450k.csv.gz"), *prefixes]
            usage, output = time_process(command, directory, environment)
            peer_seconds = float(output.split()[-1])
            print(f"mepylome: {peer_seconds:.3f} CPU s per array, {usage['gigabytes']:.2f} GB")
            print(f"ratio: {cpu_seconds / peer_seconds:.2f}")


if __name__ == "__main__":
    main()
