"""Binary stream adapters that enforce the size limits and convert text to UTF-8."""

import io
from collections.abc import Buffer
from pathlib import Path
from typing import override

from methylhouse.ingest import limits
from methylhouse.warehouse.errors import InputError

_MAX_READ_BYTES = 32_000_000  # below `MAX_LINE_BYTES`, so that an overlong line spans several reads
_SEARCH_WINDOW_BYTES = 65536


class LimitedStream(io.RawIOBase):
    """A stream that raises `InputError` as soon as the bytes read exceed a limit.

    Args:
        stream: The decompressed content.
        path: The file, whose size on disk gives the compression ratio.
        max_bytes: The maximum number of bytes to read.
    """

    def __init__(self, stream: io.BufferedIOBase, path: Path, max_bytes: int) -> None:
        self._stream, self._path, self._max_bytes = stream, path, max_bytes
        self._max_expanded_bytes = max(
            limits.COMPRESSION_RATIO_MIN_BYTES, limits.MAX_COMPRESSION_RATIO * path.stat().st_size
        )
        self._total_bytes = self._line_bytes = 0

    @override
    def readable(self) -> bool:
        return True

    @override
    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer)[:_MAX_READ_BYTES]
        try:
            byte_count = self._stream.readinto(view)
        except EOFError, OSError, UnicodeError, MemoryError:
            raise
        except Exception as error:  # each decompressor that xopen may select has its own exception class
            raise OSError(str(error)) from error
        self._total_bytes += byte_count
        line_start = _find_last_line_start(view[:byte_count])
        self._line_bytes = byte_count - line_start if line_start else self._line_bytes + byte_count
        if self._line_bytes > limits.MAX_LINE_BYTES:
            cause = f"a line is longer than the limit of {limits.MAX_LINE_BYTES:,} bytes. Is this a table?"
        elif self._total_bytes > self._max_bytes:
            cause = f"its text exceeds the limit of {self._max_bytes:,} bytes for this kind of data. Split the file."
        elif self._total_bytes > self._max_expanded_bytes:
            cause = (
                f"it expands beyond the limit of {limits.MAX_COMPRESSION_RATIO} times its compressed size. "
                "If its content is valid, decompress it first."
            )
        else:
            return byte_count
        raise InputError(cause, path=self._path)


class Utf8Stream(io.RawIOBase):
    """The UTF-8 encoding of the text stream `text`."""

    def __init__(self, text: io.TextIOBase) -> None:
        self._text = text
        self._pending = memoryview(b"")

    @override
    def readable(self) -> bool:
        return True

    @override
    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer)
        if not self._pending:
            self._pending = memoryview(self._text.read(len(view)).encode())
        byte_count = min(len(view), len(self._pending))
        view[:byte_count], self._pending = self._pending[:byte_count], self._pending[byte_count:]
        return byte_count


def _find_last_line_start(view: memoryview) -> int:
    """Return the index after the last CR or LF in `view`, or 0. Only the windows that are searched are copied."""
    for start in reversed(range(0, len(view), _SEARCH_WINDOW_BYTES)):
        window = bytes(view[start : start + _SEARCH_WINDOW_BYTES])
        if (index := max(window.rfind(b"\n"), window.rfind(b"\r"))) >= 0:
            return start + index + 1
    return 0
