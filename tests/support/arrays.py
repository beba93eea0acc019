"""Simulated array designs and IDAT files."""

import gzip
import struct
from dataclasses import dataclass

import numpy as np

from methylhouse.ingest.formats.idat.y_probes import Y_PROBES

_NEGATIVE_COUNT = 40
_BACKGROUND_MEAN = 200


def encode_idat(addresses, means, *, bead_counts=12, chip="209990000001", position="R01C01"):
    """Return the bytes of an IDAT file of version 3, with the fields in the scanner's order."""

    def encode_string(text):
        return bytes([len(text)]) + text.encode()

    fields = {
        1000: struct.pack("<i", len(addresses)),
        102: np.asarray(addresses, "<i4").tobytes(),
        103: bytes(2 * len(addresses)),
        104: np.asarray(means, "<u2").tobytes(),
        107: np.broadcast_to(bead_counts, len(addresses)).astype("u1").tobytes(),
        402: encode_string(chip),
        404: encode_string(position),
        300: struct.pack("<i", 1) + b"".join(map(encode_string, ["1/1/2020", "Scan", "", "iScan", "1.0"])),
    }
    offsets = 16 + 10 * len(fields) + np.cumsum([0, *map(len, fields.values())])[:-1]
    directory = b"".join(struct.pack("<Hq", code, offset) for code, offset in zip(fields, offsets, strict=True))
    return b"IDAT" + struct.pack("<qi", 3, len(fields)) + directory + b"".join(fields.values())


@dataclass(frozen=True)
class SimulatedDesign:
    """An array whose first half of `probe_ids` is type I, alternately red and green, and whose second is type II."""

    probe_ids: tuple[str, ...] = (*(f"cg9{index:07}" for index in range(790)), *Y_PROBES[:10])
    first_address: int = 10_000

    @property
    def type_1_count(self):
        return len(self.probe_ids) // 2

    @property
    def addresses(self):
        """The U address of each probe, then the M address of each type I probe, then the controls."""
        return self.first_address + np.arange(len(self.probe_ids) + self.type_1_count + _NEGATIVE_COUNT + 2)

    @property
    def probe_rows(self):
        """The probe ID, M address, U address and channel of each probe."""
        m_addresses = self.addresses[len(self.probe_ids) :]
        return [
            (probe_id, m_addresses[index], address, "RG"[index % 2])
            if index < self.type_1_count
            else (probe_id, "", address, "2")
            for index, (probe_id, address) in enumerate(zip(self.probe_ids, self.addresses, strict=False))
        ]

    @property
    def control_rows(self):
        """The address, type, color and name of each control."""
        controls = [("NEGATIVE", f"Negative {number}") for number in range(_NEGATIVE_COUNT)]
        controls += [("BISULFITE CONVERSION I", f"BS Conversion I-{allele}1") for allele in "CU"]
        addresses = self.addresses[-len(controls) :]
        return [(address, kind, "Red", name) for address, (kind, name) in zip(addresses, controls, strict=True)]

    def write_tables(self, directory, prefix, masked_ids=()):
        """Write the ordering and controls tables, and a mask if `masked_ids` has any, and return their paths."""
        tables = {
            "ordering": [("Probe_ID", "M", "U", "col"), *self.probe_rows],
            "controls": [("Address", "Type", "Color_Channel", "Name"), *self.control_rows],
        }
        if masked_ids:
            tables["mask"] = [("Probe_ID", "M_general"), *((probe_id, "TRUE") for probe_id in masked_ids)]
        directory.mkdir(parents=True, exist_ok=True)
        paths = [directory / f"{prefix}.{name}.tsv" for name in tables]
        for path, rows in zip(paths, tables.values(), strict=True):
            path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
        return paths

    def simulate_means(self, betas, *, seed=0, brightness=8000, conversion=0.98):
        """Return the green and the red mean of each address. Red is 1.5 times brighter. A NaN beta has no signal."""
        rng, probe_count = np.random.default_rng(seed), len(self.probe_ids)
        totals = brightness * rng.uniform(0.7, 1.3, probe_count)
        methylated, unmethylated = np.nan_to_num(totals * betas), np.nan_to_num(totals * (1 - betas))
        signals = np.zeros((2, len(self.addresses)))
        type_1, type_2 = np.arange(self.type_1_count), np.arange(self.type_1_count, probe_count)
        signals[1 - type_1 % 2, type_1] = unmethylated[type_1]
        signals[1 - type_1 % 2, probe_count + type_1] = methylated[type_1]
        signals[:, type_2] = methylated[type_2], unmethylated[type_2]
        signals[0, -2:] = brightness * conversion, brightness * (1 - conversion)
        is_failed = np.isin(np.arange(len(self.addresses)), np.flatnonzero(np.isnan(betas)))
        background = np.where(is_failed, _BACKGROUND_MEAN / 2, rng.normal(_BACKGROUND_MEAN, 30, signals.shape))
        return (signals + background) * [[1], [1.5]]

    def write_pair(self, prefix, betas=None, *, suffix="", seed=0, brightness=8000, conversion=0.98, **header):
        """Write `{prefix}_Grn.idat{suffix}` and its mate, and return both paths. `header` goes to `encode_idat`."""
        betas = self.simulate_betas(seed) if betas is None else betas
        means = self.simulate_means(betas, seed=seed, brightness=brightness, conversion=conversion)
        prefix.parent.mkdir(parents=True, exist_ok=True)
        paths = [prefix.with_name(f"{prefix.name}_{channel}.idat{suffix}") for channel in ("Grn", "Red")]
        for path, channel_means in zip(paths, means, strict=True):
            data = encode_idat(self.addresses, channel_means, **header)
            path.write_bytes(gzip.compress(data) if suffix else data)
        return paths

    def simulate_betas(self, seed=0):
        return np.random.default_rng([seed, 1]).beta(0.6, 0.6, len(self.probe_ids))
