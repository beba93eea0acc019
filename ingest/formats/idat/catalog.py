"""The array designs of a warehouse, and the identification of an array by its addresses."""

import hashlib
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from methylhouse.ingest.formats.idat.binary import InvalidArrayError
from methylhouse.ingest.formats.idat.layout import ArrayLayout
from methylhouse.ingest.formats.reference.addresses import TABLE_SCHEMAS
from methylhouse.ingest.options import PLATFORMS
from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.messages import Option, format_command_option, render_message

# Bead types are shared between products, so a large array contains most addresses of a smaller one. The count decides.
_ADDRESS_COUNTS = frozendict(
    {
        "27K": range(55_000, 55_500),
        "450K": range(622_000, 623_000),
        "EPIC": range(1_051_000, 1_053_000),
        "EPICv2": range(1_105_000, 1_105_500),
        "Mammal40": range(41_000, 41_100),
    }
)
_MIN_MATCHED_SHARE = 0.9
_MAX_CACHED_LAYOUTS = 8
_LOAD_REMEDY = render_message(
    t"Run `methylhouse reference fetch {Option('kind', 'addresses')}`, or `methylhouse reference load addresses`.",
    format_command_option,
)


class AddressFile(NamedTuple):
    """A load of the kind `addresses`. `read_table` returns its rows for a key of `TABLE_SCHEMAS`, if any."""

    path: str
    platform: str
    sha256: str
    read_table: Callable[[str], pa.Table | None]


def list_stored_files(snapshot: Connection) -> list[AddressFile]:
    """List the address files in `snapshot`, which must stay open while their tables are read."""

    def read_table(load_id: int, name: str) -> pa.Table:
        return snapshot.fetch_arrow(f"SELECT * EXCLUDE (load_id) FROM {name} WHERE load_id = ?", [load_id])

    rows = snapshot.fetch_rows(
        "SELECT load_id, path, platform, sha256 FROM _store.ref_address_files JOIN _store.loads USING (load_id)"
    )
    return [
        AddressFile(path, platform, sha256, partial(read_table, load_id)) for load_id, path, platform, sha256 in rows
    ]


class DesignCatalog:
    """The designs that `files` describe, each read when an array first needs it. Thread-safe."""

    def __init__(self, files: Iterable[AddressFile] = ()) -> None:
        self._files = sorted(files, key=lambda file: file.sha256)  # the order of loads must not matter
        self._layouts: list[ArrayLayout] = []
        self._lock = threading.Lock()

    def compute_digests(self) -> dict[str, str]:
        """Return the digest of each platform's files, as in sql/derived/design_digests.sql."""
        checksums_by_platform = defaultdict(set)
        for file in self._files:
            checksums_by_platform[file.platform].add(file.sha256)
        return {
            platform: hashlib.sha256(",".join(sorted(checksums)).encode()).hexdigest()
            for platform, checksums in checksums_by_platform.items()
        }

    def find_layout(self, addresses: NDArray[np.int32]) -> ArrayLayout:
        """Return the layout of the design that the `addresses` of an IDAT file belong to.

        Raises:
            InvalidArrayError: The array is not supported, or its design is not loaded.
        """
        with self._lock:
            layout = next((cached for cached in self._layouts if np.array_equal(cached.addresses, addresses)), None)
            if not layout:
                layout = self._identify_array(addresses)
                self._layouts = [layout, *self._layouts][:_MAX_CACHED_LAYOUTS]
            return layout

    def _identify_array(self, addresses: NDArray[np.int32]) -> ArrayLayout:
        count = f"{len(addresses):,} addresses"
        supported = f"Only {', '.join(PLATFORMS)} are supported."
        platform = next((name for name, counts in _ADDRESS_COUNTS.items() if len(addresses) in counts), None)
        if platform is None:
            layouts = list(filter(None, (self._build_layout(name, addresses) for name in PLATFORMS)))
            if matches := [layout for layout in layouts if layout.address_share >= _MIN_MATCHED_SHARE]:
                return max(matches, key=lambda layout: layout.address_share * layout.design_share)
            raise InvalidArrayError(f"its {count} match no loaded array design. {supported} {_LOAD_REMEDY}")
        if platform not in PLATFORMS:
            raise InvalidArrayError(f"this is a {platform} array ({count}). {supported} Remove it from the source.")
        if not (layout := self._build_layout(platform, addresses)):
            raise InvalidArrayError(f"the addresses of its array, {platform}, are not loaded. {_LOAD_REMEDY}")
        if layout.design_share < _MIN_MATCHED_SHARE:
            raise InvalidArrayError(
                f"it has the {count} of a {platform} array, but only {layout.design_share:.0%} of the probes that are "
                f"loaded for {platform}. Check the file, and the platform of the loaded address tables."
            )
        return layout

    def _build_layout(self, platform: str, addresses: NDArray[np.int32]) -> ArrayLayout | None:
        """Match the design of `platform` to `addresses`. None if no file gives the addresses of its probes."""
        files = [file for file in self._files if file.platform == platform]
        probes = _merge_tables(files, "_store.ref_addresses", "probe_id")
        if not len(probes):
            return None
        controls = _merge_tables(files, "_store.ref_controls", "address")
        # As in SeSAMe, controls count as type II probes. An ordering table lists them, unlike Illumina's manifest.
        unlisted = pc.filter(controls["address"], pc.invert(pc.is_in(controls["address"], probes["u_address"])))
        probes = pa.concat_tables([probes, pa.table({"u_address": unlisted})], promote_options="default")
        flags = _concatenate_tables(files, "_store.ref_probe_flags")
        for name in ("is_masked", "is_nonunique"):
            probes = probes.append_column(name, pc.is_in(probes["probe_id"], flags["probe_id"].filter(flags[name])))
        digest = self.compute_digests()[platform]
        return ArrayLayout(platform, digest, {"probes": probes, "controls": controls}, addresses)


def _concatenate_tables(files: Sequence[AddressFile], name: str) -> pa.Table:
    schema = TABLE_SCHEMAS[name]
    tables = [rows.cast(schema) for file in files if (rows := file.read_table(name))]
    return pa.concat_tables([schema.empty_table(), *tables])


def _merge_tables(files: Sequence[AddressFile], name: str, key: str) -> pa.Table:
    """Concatenate the table `name` of `files`, keeping the first row for each value of the column `key`."""
    rows = _concatenate_tables(files, name)
    unique_keys = rows[key].unique()
    return rows if len(unique_keys) == len(rows) else rows.take(pc.index_in(unique_keys, rows[key]))
