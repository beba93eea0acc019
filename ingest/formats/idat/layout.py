"""The location of each probe and control of an array design among the addresses of an IDAT file."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from methylhouse.ingest.formats.idat.binary import Channel
from methylhouse.ingest.formats.idat.preprocessing import BoolArray, ChannelSignals, ProbeDesign
from methylhouse.ingest.formats.identifiers import parse_reference_probe_ids
from methylhouse.warehouse.matrices import Float32Array, compute_features_digest

type IndexArray = NDArray[np.intp]

NEGATIVE_CONTROL = "NEGATIVE"


class ArrayLayout:
    """An array design, matched to one list of addresses.

    A row is a probe or control whose addresses are all in the list. The type I rows come first.

    Args:
        platform: The array type.
        design_digest: Identifies the files of the design.
        tables: The `probes` and `controls` of `DesignCatalog`.
        addresses: The addresses of an IDAT file, in its order.

    Attributes:
        address_share: The share of `addresses` that belong to a row.
        design_share: The share of the design's probes and controls that are rows.
        design: The channels and uniqueness of the rows.
        features: The column `feature`: the sorted IDs of all probes of the design, without replicate suffixes.
        features_digest: Identifies `features`.
        feature_indexes: The index in `features` of each row, or -1 for a control.
        controls: The `type`, `name` and `index` in `addresses` of each control that is present.
    """

    def __init__(
        self, platform: str, design_digest: str, tables: Mapping[str, pa.Table], addresses: NDArray[np.int32]
    ) -> None:
        self.platform, self.design_digest, self.addresses = platform, design_digest, addresses
        probes, controls = tables["probes"], tables["controls"]
        m_indexes, u_indexes, control_indexes = self._locate_addresses(
            probes["m_address"], probes["u_address"], controls["address"]
        )
        is_type_1 = _convert_to_numpy(probes["m_address"].is_valid())
        type_1_rows = np.flatnonzero(is_type_1 & (m_indexes >= 0) & (u_indexes >= 0))
        type_2_rows = np.flatnonzero(~is_type_1 & (u_indexes >= 0))
        # Grouping by channel and sorting by address makes the selections of preprocessing several times faster.
        is_red = _convert_to_numpy(probes["is_red"].fill_null(False))
        type_1_rows = type_1_rows[np.argsort(m_indexes[type_1_rows] + len(addresses) * is_red[type_1_rows])]
        type_2_rows = type_2_rows[np.argsort(u_indexes[type_2_rows])]
        rows = np.concatenate([type_1_rows, type_2_rows])
        self._type_1_indexes = np.stack([m_indexes[type_1_rows], u_indexes[type_1_rows]])
        self._type_2_indexes = u_indexes[type_2_rows]
        self.address_share = (len(rows) + len(type_1_rows)) / len(addresses)
        self.design_share = len(rows) / len(probes)

        is_nonunique = _convert_to_numpy(probes["is_nonunique"])
        self.design = ProbeDesign(
            is_red[type_1_rows], ~is_nonunique[type_1_rows], np.flatnonzero(is_nonunique[type_2_rows])
        )
        self.controls = controls.append_column("index", pa.array(control_indexes)).filter(control_indexes >= 0)
        negative_controls = self.controls.filter(pc.field("type") == NEGATIVE_CONTROL)
        self._negative_indexes = _convert_to_numpy(negative_controls["index"])

        encoded_ids = _parse_probe_ids(probes["probe_id"].combine_chunks()).dictionary_encode()
        order = _convert_to_numpy(pc.sort_indices(encoded_ids.dictionary))
        features = encoded_ids.dictionary.take(order)
        ranks = np.full(len(order) + 1, -1)
        ranks[order] = np.arange(len(order))
        self.features, self.features_digest = pa.table({"feature": features}), compute_features_digest(features)
        self.feature_indexes = ranks[_convert_to_numpy(encoded_ids.indices.fill_null(-1))[rows]]
        self._select_replicates(_convert_to_numpy(probes["is_masked"])[rows])

    def select_signals(self, channel: Channel) -> ChannelSignals:
        """Arrange the intensities of `channel` by row."""
        indexes = self._type_1_indexes, self._type_2_indexes, self._negative_indexes
        return ChannelSignals(*(channel.means.take(index, mode="clip") for index in indexes))

    def find_rows_with_beads(self, green: Channel, red: Channel) -> BoolArray:
        """Return whether each row has a bead at all of its addresses, in both channels."""
        has_beads = np.minimum(green.bead_counts, red.bead_counts) > 0
        type_1, type_2 = (
            has_beads.take(indexes, mode="clip") for indexes in (self._type_1_indexes, self._type_2_indexes)
        )
        return np.concatenate([type_1.all(axis=0), type_2])

    def merge_replicates(self, betas: Float32Array) -> Float32Array:
        """Convert `betas` of shape (rows,) to shape (features,). A probe has the mean of its replicates' values."""
        merged = betas.take(self._feature_rows, mode="clip")
        merged[self._absent_features] = np.nan
        replicates = betas[self._replicate_rows]
        sums = np.bincount(self._replicate_groups, np.nan_to_num(replicates))
        with np.errstate(invalid="ignore"):
            merged[self._replicated_features] = sums / np.bincount(self._replicate_groups, ~np.isnan(replicates))
        return merged

    def _locate_addresses(self, *columns: pa.ChunkedArray) -> list[IndexArray]:
        """Return for each of `columns` the index of its addresses in the IDAT file, or -1."""
        addresses = pa.chunked_array([chunk for column in columns for chunk in column.chunks], pa.int32())
        indexes = _convert_to_numpy(pc.index_in(addresses, pa.array(self.addresses)).fill_null(-1)).astype(np.intp)
        return np.split(indexes, np.cumsum([len(column) for column in columns])[:-1])

    def _select_replicates(self, is_masked: BoolArray) -> None:
        """Select the rows of each feature: its replicates outside the design mask, or all if there are none."""
        feature_count, is_probe = len(self.features), self.feature_indexes >= 0
        has_unmasked_row = np.bincount(self.feature_indexes[is_probe & ~is_masked], minlength=feature_count) > 0
        rows = np.flatnonzero(is_probe & ~(is_masked & has_unmasked_row[self.feature_indexes]))
        features = self.feature_indexes[rows]
        row_counts = np.bincount(features, minlength=feature_count)
        self._feature_rows = np.zeros(feature_count, np.intp)
        self._feature_rows[features] = rows
        self._absent_features = np.flatnonzero(row_counts == 0)
        is_replicate = row_counts[features] > 1
        self._replicate_rows = rows[is_replicate]
        self._replicated_features, self._replicate_groups = np.unique(features[is_replicate], return_inverse=True)


def _parse_probe_ids(raw_ids: pa.Array) -> pa.Array:
    """Apply `parse_reference_probe_ids`, but not to IDs such as cg00000029, which it would return unchanged."""
    is_irregular = pc.or_(pc.invert(pc.starts_with(raw_ids, "cg")), pc.not_equal(pc.binary_length(raw_ids), 10))
    return pc.replace_with_mask(raw_ids, is_irregular, parse_reference_probe_ids(raw_ids.filter(is_irregular)))


def _convert_to_numpy(array: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    return np.asarray(array.to_numpy(zero_copy_only=False))
