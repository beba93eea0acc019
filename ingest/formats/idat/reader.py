"""IDAT pairs, and tar archives of them, to betas and quality measures."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa

from methylhouse.ingest.directories import ARCHIVE_NAME_PATTERN, IDAT_NAME_PATTERN
from methylhouse.ingest.formats.idat.binary import Channel, InvalidArrayError, read_channel
from methylhouse.ingest.formats.idat.layout import ArrayLayout
from methylhouse.ingest.formats.idat.pairs import IdatFile, IdatPair, create_pair, open_archive
from methylhouse.ingest.formats.idat.preprocessing import preprocess_array
from methylhouse.ingest.formats.idat.quality import QualityAssessor
from methylhouse.ingest.formats.identifiers import infer_array_sample_id
from methylhouse.ingest.options import IDAT_FORMAT
from methylhouse.ingest.reader import Aliquot, ParseResult, ReadRequest
from methylhouse.warehouse.errors import InputError, InvalidFilesError
from methylhouse.warehouse.parallel import map_in_threads

_BATCH_WIDTH = 200  # so that its row groups fit in `Writer.limit_block_cache`
_BETA_DECIMALS = 5  # far below the arrays' noise; decimal values compress to about half
_NAN_OR_ZERO = np.array([np.nan, 0], np.float32)  # adding it has no branch to mispredict, unlike np.where
_CHIP_POSITION_PATTERN = re.compile(r"(?<!\d)(\d{9,12})_(R\d\dC\d\d|[A-L])(?![A-Za-z\d])")

_assessors: WeakKeyDictionary[ArrayLayout, QualityAssessor] = WeakKeyDictionary()


class _SpooledArray(NamedTuple):
    """An array whose betas are in the spool, with its row of `_store.arrays` and its rows of `array_controls`."""

    aliquot: Aliquot
    layout: ArrayLayout
    quality: dict[str, object]
    controls: pa.Table
    failed_count: int


def read_arrays(request: ReadRequest) -> ParseResult:
    """Preprocess the IDAT pair or the tar archive of `request` into its spool.

    Raises:
        InputError: A file is missing, damaged or of an unsupported array. The error names every such file.
    """
    if IDAT_NAME_PATTERN.fullmatch(request.path.name):
        return _build_result(request, [_process_pair(request, create_pair(*request.paths))])
    if not ARCHIVE_NAME_PATTERN.fullmatch(request.path.name):
        raise InputError("its name must end in _Grn.idat, _Red.idat or .tar, with or without .gz.", path=request.path)
    with open_archive(request.path, request.spool.directory) as pairs:
        outcomes = list(map_in_threads(partial(_process_member, request, 1 / len(pairs)), pairs, request.threads))
    if errors := [outcome for outcome in outcomes if isinstance(outcome, InputError)]:
        raise InvalidFilesError.from_errors(errors)
    return _build_result(request, [outcome for outcome in outcomes if not isinstance(outcome, InputError)])


def _process_member(request: ReadRequest, fraction: float, pair: IdatPair) -> _SpooledArray | InputError:
    try:
        return _process_pair(request, pair)
    except InputError as error:
        return error.drop_context()
    finally:
        request.report_progress(fraction)


def _process_pair(request: ReadRequest, pair: IdatPair) -> _SpooledArray:
    green, red, layout = _read_pair(request, pair)
    signals = layout.select_signals(green), layout.select_signals(red)
    array = preprocess_array(*signals, layout.design, request.options.poobah_p)
    is_valid = array.is_detected & layout.find_rows_with_beads(green, red)
    betas = layout.merge_replicates(array.betas + _NAN_OR_ZERO.take(is_valid)).round(_BETA_DECIMALS)
    location = request.spool.add_column(layout.features_digest, layout.features, betas, _BATCH_WIDTH)

    assessor = _assessors.get(layout) or _assessors.setdefault(layout, QualityAssessor(layout))
    name_match = _CHIP_POSITION_PATTERN.search(pair.name)
    name_chip, name_position = name_match.groups() if name_match else (None, None)
    chip, position = green.chip or name_chip, green.position or name_position
    quality = {"chip": chip, "position": position, "design_digest": layout.design_digest}
    file_keys = [pair.name, f"{pair.name}_Grn.idat", f"{pair.name}_Red.idat"]
    if chip and position:
        file_keys.append(name_match[0] if name_match else f"{chip}_{position}")
    name, tissue = infer_array_sample_id(pair.name), request.options.tissue
    return _SpooledArray(
        Aliquot(name, tuple(file_keys), location, layout.platform, "beta", tissue=tissue),
        layout,
        {**quality, **assessor.assess_array(green, red, array, is_valid)},
        assessor.summarize_controls(green, red),
        int(np.count_nonzero(np.isnan(betas))),
    )


def _read_pair(request: ReadRequest, pair: IdatPair) -> tuple[Channel, Channel, ArrayLayout]:
    """Read the green and the red channel, check that they belong together, and identify their array."""
    if not pair.green or not pair.red:
        file, mate_name = pair.green or pair.red, f"{pair.name}_{'Red' if pair.green else 'Grn'}.idat"
        cause = f"its mate {mate_name} is missing. An array needs both channels." if file else "there is no such file."
        raise InputError(cause, path=file.path if file else request.path)
    green, red = _read_file(pair.green), _read_file(pair.red)
    if (green.chip, green.position) != (red.chip, red.position) or not np.array_equal(green.addresses, red.addresses):
        raise InputError(
            f"it and its mate {pair.red.path.name} are from different arrays: {_describe_array(green)}, and "
            f"{_describe_array(red)}. Restore the files' names, or copy them again.",
            path=pair.green.path,
        )
    if green.means.any() and np.array_equal(green.means, red.means):
        cause = f"it and its mate {pair.red.path.name} are copies of one channel. Copy the original files again."
        raise InputError(cause, path=pair.green.path)
    try:
        return green, red, request.designs.find_layout(green.addresses)
    except InvalidArrayError as error:
        raise InputError(str(error), path=pair.green.path) from None


def _read_file(file: IdatFile) -> Channel:
    try:
        with file.open_file() as stream:
            return read_channel(stream)
    except InvalidArrayError as error:
        raise InputError(str(error), path=file.path) from None
    except OSError as error:
        raise InputError(f"{error.strerror}.", path=file.path) from None


def _describe_array(channel: Channel) -> str:
    return f"chip {channel.chip or 'unknown'} at {channel.position or 'unknown'} ({len(channel.addresses):,} addresses)"


def _build_result(request: ReadRequest, arrays: Sequence[_SpooledArray]) -> ParseResult:
    controls = [
        array.controls.append_column("item", pa.repeat(item, len(array.controls))) for item, array in enumerate(arrays)
    ]
    tables = {
        "_store.arrays": pa.Table.from_pylist([{"item": item, **array.quality} for item, array in enumerate(arrays)]),
        "_store.array_controls": pa.concat_tables(controls),
    }
    feature_count = max(len(array.layout.features) for array in arrays)
    result = ParseResult(IDAT_FORMAT, feature_count, tables, [array.aliquot for array in arrays])
    reason = f"values with a pOOBAH p above {request.options.poobah_p} or without beads, stored as NULL"
    result.set_aside[reason] = sum(array.failed_count for array in arrays)
    return result
