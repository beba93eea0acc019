"""The IDAT file format, version 3: a directory of (field code, offset) pairs, then the fields, all little-endian."""

import struct
import threading
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from xopen import xopen

from methylhouse.ingest.limits import MAX_IDAT_BYTES
from methylhouse.ingest.table.files import describe_unsupported_format

_MAGIC = b"IDAT"
_VERSION = 3
_HEADER = struct.Struct("<4sqi")  # magic, version, field count
_DIRECTORY_ENTRY = struct.Struct("<Hq")
_INTEGER = struct.Struct("<i")
_RUN_INFO_STRINGS = 5  # per entry: time, block type, parameters, block code and code version
_MAX_RUN_INFO_ENTRIES = 1000
_REMEDY = "Download or copy it again"

# Each thread decompresses into one buffer, because the page faults of a new one cost a third of the decompression.
_thread_state = threading.local()


class _Field(IntEnum):
    ADDRESSES = 102
    MEANS = 104
    BEAD_COUNTS = 107
    RUN_INFO = 300
    BARCODE = 402
    POSITION = 404
    ADDRESS_COUNT = 1000


class InvalidArrayError(Exception):
    """An IDAT file or pair cannot be used. The argument states the cause and the remedy, without the file's name."""


@dataclass(frozen=True)
class Channel:
    """The content of one IDAT file. Each array has shape (addresses,).

    Attributes:
        addresses: The ID of each bead type.
        means: The mean intensity of its beads.
        bead_counts: The number of its beads.
        chip: The barcode of the BeadChip, if the file states it.
        position: The array's position on the chip, if the file states it.
    """

    addresses: NDArray[np.int32]
    means: NDArray[np.uint16]
    bead_counts: NDArray[np.uint8]
    chip: str | None
    position: str | None


def read_channel(file: BinaryIO) -> Channel:
    """Decompress, if necessary, and parse the IDAT in `file`.

    Raises:
        InvalidArrayError: The content is not a complete IDAT file.
    """
    if not hasattr(_thread_state, "buffer"):
        _thread_state.buffer = np.empty(MAX_IDAT_BYTES + 1, np.uint8).data
    buffer, size = _thread_state.buffer, 0
    try:
        with xopen(file, "rb", threads=0) as stream:
            while size < len(buffer) and (byte_count := stream.readinto(buffer[size:])):  # type: ignore[attr-defined]
                size += byte_count
    except EOFError:
        raise InvalidArrayError(f"the compressed file is truncated. {_REMEDY}.") from None
    except Exception as error:  # each decompressor that xopen may select has its own exception class
        raise InvalidArrayError(f"the file is corrupt or unreadable ({error}). {_REMEDY}.") from None
    if size > MAX_IDAT_BYTES:
        raise InvalidArrayError(f"it exceeds {MAX_IDAT_BYTES:,} bytes, so it is not of a supported methylation array.")
    return parse_channel(buffer[:size])


def parse_channel(data: memoryview) -> Channel:
    """Parse the uncompressed IDAT `data`, checking each count and offset against its size. The result is a copy.

    Raises:
        InvalidArrayError: `data` is not a complete IDAT file.
    """
    offsets = _parse_directory(data)
    address_count = _read_integer(data, offsets[_Field.ADDRESS_COUNT])
    if address_count <= 0:
        raise InvalidArrayError(f"the file is corrupt: its address count is {address_count:,}. {_REMEDY}.")

    def read_array(field: _Field, dtype: str) -> NDArray[Any]:
        start = offsets[field]
        stop = start + address_count * np.dtype(dtype).itemsize
        values = np.frombuffer(_slice_bytes(data, start, stop - start), dtype)
        if any(start <= offset < stop for code, offset in offsets.items() if code != field):
            raise InvalidArrayError(f"the file is corrupt: {address_count:,} values overlap its next field. {_REMEDY}.")
        return values.copy()

    def read_text(field: _Field) -> str | None:
        text = _read_string(data, offsets[field])[0] if field in offsets else ""
        return text.strip() if text.isprintable() and text.strip() else None

    if _Field.RUN_INFO in offsets:  # it is the last field, so only reading it shows that the file is complete
        offset = offsets[_Field.RUN_INFO] + _INTEGER.size
        for _ in range(_RUN_INFO_STRINGS * min(_read_integer(data, offsets[_Field.RUN_INFO]), _MAX_RUN_INFO_ENTRIES)):
            offset = _read_string(data, offset)[1]
    return Channel(
        addresses=read_array(_Field.ADDRESSES, "<i4"),
        means=read_array(_Field.MEANS, "<u2"),
        bead_counts=read_array(_Field.BEAD_COUNTS, "u1"),
        chip=read_text(_Field.BARCODE),
        position=read_text(_Field.POSITION),
    )


def _parse_directory(data: memoryview) -> dict[int, int]:
    """Return the byte offset of each field by its code."""
    if not data:
        raise InvalidArrayError(f"the file is empty. {_REMEDY}.")
    if data[: len(_MAGIC)] != _MAGIC[: len(data)]:
        description = describe_unsupported_format(bytes(data[:1024]))
        raise InvalidArrayError(f"this is {description or 'not an IDAT file: it does not begin with IDAT'}.")
    _, version, field_count = _HEADER.unpack(_slice_bytes(data, 0, _HEADER.size))
    if version != _VERSION:
        raise InvalidArrayError(f"it has IDAT version {version}, but methylation arrays have version {_VERSION}.")
    directory = _slice_bytes(data, _HEADER.size, field_count * _DIRECTORY_ENTRY.size)
    offsets = dict(_DIRECTORY_ENTRY.iter_unpack(directory))
    for offset in offsets.values():
        _slice_bytes(data, offset, 1)
    for field in (_Field.ADDRESS_COUNT, _Field.ADDRESSES, _Field.MEANS, _Field.BEAD_COUNTS):
        if offsets.get(field, 0) < _HEADER.size + len(directory):
            raise InvalidArrayError(f"the file is corrupt: it has no valid field {field.name.lower()}. {_REMEDY}.")
    return offsets


def _slice_bytes(data: memoryview, offset: int, byte_count: int) -> memoryview:
    if offset < 0 or byte_count < 0:
        raise InvalidArrayError(f"the file is corrupt: it has a negative count or offset. {_REMEDY}.")
    if offset + byte_count > len(data):
        raise InvalidArrayError(
            f"the file is truncated or corrupt: it has {len(data):,} bytes, but a field extends to byte "
            f"{offset + byte_count:,}. {_REMEDY}."
        )
    return data[offset : offset + byte_count]


def _read_integer(data: memoryview, offset: int) -> int:
    return int(_INTEGER.unpack(_slice_bytes(data, offset, _INTEGER.size))[0])


def _read_string(data: memoryview, offset: int) -> tuple[str, int]:
    """Return the string at `offset` and the offset after it. Its length prefix has 7 bits in each of up to 5 bytes."""
    length = 0
    for shift in range(0, 35, 7):
        byte = _slice_bytes(data, offset, 1)[0]
        length, offset = length | (byte & 0x7F) << shift, offset + 1
        if byte < 0x80:
            break
    return str(_slice_bytes(data, offset, length), "latin-1"), offset + length
