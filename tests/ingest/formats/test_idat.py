"""Address tables and IDAT files, on simulated arrays. tests/real compares real arrays with SeSAMe."""

import gzip
import struct
import tarfile

import numpy as np
import pytest
from scipy import stats

from methylhouse import InputError
from methylhouse.ingest.formats.idat.histogram import Histogram, count_intensities
from tests.ingest.reading import parse_designs, parse_file
from tests.support.arrays import SimulatedDesign, encode_idat

DESIGN = SimulatedDesign()
REPLICATES = ("cg01_TC21", "cg01_TC22", "cg02_BC21", "cg02_BC22", "cg03_TC21", "cg03_TC22")
V2_DESIGN = SimulatedDesign((*(f"cg8{index:07}_TC11" for index in range(500)), *REPLICATES), 50_000)


@pytest.fixture(scope="module")
def designs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("designs")
    masked_ids = ("cg02_BC22", "cg03_TC21", "cg03_TC22")
    return parse_designs(
        [*DESIGN.write_tables(directory, "EPIC"), *V2_DESIGN.write_tables(directory, "EPICv2", masked_ids)]
    )


@pytest.fixture
def parse_pair(tmp_path, designs):
    """parse_pair(betas, design=, **simulation) writes the array S and parses it."""

    def write_and_parse(betas=None, design=DESIGN, **simulation):
        return parse_file("idat", design.write_pair(tmp_path / "S", betas, **simulation)[0], designs=designs)

    return write_and_parse


def test_histogram_statistics_equal_those_of_the_values():
    values = np.random.default_rng(1).gamma(2, 100, 1001).astype(np.uint16)
    histogram = Histogram.from_counts(count_intensities(values))
    probabilities = [0, 0.123, 0.5, 0.95, 1]
    np.testing.assert_allclose(histogram.compute_quantiles(probabilities), np.quantile(values, probabilities))
    location, scale = histogram.estimate_huber()
    assert scale == pytest.approx(1.4826 * stats.median_abs_deviation(values))
    assert np.clip(values, location - 1.5 * scale, location + 1.5 * scale).mean() == pytest.approx(location, abs=1e-3)


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_betas_are_recovered_despite_dye_bias_and_background(parse_pair, suffix):
    expected_betas = DESIGN.simulate_betas()
    expected_betas[500] = np.nan
    bead_counts = np.where(np.arange(len(DESIGN.addresses)) == 3, 0, 9)
    parsed = parse_pair(expected_betas, suffix=suffix, bead_counts=bead_counts, brightness=30_000)
    betas = np.array(list(map(parsed.values["S"].get, DESIGN.probe_ids)), float)
    assert np.flatnonzero(np.isnan(betas)).tolist() == [3, 500]
    assert np.nanmax(np.abs(betas - expected_betas)) < 0.04
    assert parsed.first_aliquot.platform == "EPIC"
    assert parsed.get_rows("arrays", "chip", "position", "failed_share", "predicted_sex", "reason") == [
        ("209990000001", "R01C01", 2 / 790, "male", None)
    ]
    assert parsed.get_rows("array_controls", "name") == [
        ("NEGATIVE",),
        ("BS Conversion I-C1",),
        ("BS Conversion I-U1",),
    ]


def test_undetected_y_probes_are_female_and_do_not_count_as_failed(parse_pair):
    betas = DESIGN.simulate_betas()
    betas[-10:] = np.nan
    assert parse_pair(betas).get_rows("arrays", "predicted_sex", "failed_share") == [("female", 0)]


@pytest.mark.parametrize(
    ("simulation", "reason"), [({"conversion": 0.6}, "bisulfite"), ({"brightness": 20}, "detection")]
)
def test_poor_array_fails(parse_pair, simulation, reason):
    assert reason in parse_pair(**simulation).get_rows("arrays", "reason")[0][0]


def test_blank_array_fails_without_an_error(write_file, designs):
    for channel in ("Grn", "Red"):
        path = write_file(f"S_{channel}.idat", encode_idat(DESIGN.addresses, np.zeros(len(DESIGN.addresses))))
    assert parse_file("idat", path, designs=designs).get_rows("arrays", "failed_share", "predicted_sex") == [(1, None)]


def test_replicates_outside_the_mask_are_averaged(parse_pair):
    betas = V2_DESIGN.simulate_betas()
    betas[-6:] = 0.2, 0.6, 0.3, 0.9, 0.7, np.nan
    parsed = parse_pair(betas, V2_DESIGN, brightness=30_000)
    assert parsed.first_aliquot.platform == "EPICv2"
    assert [parsed.values["S"][f"cg0{number}"] for number in (1, 2, 3)] == pytest.approx([0.4, 0.3, 0.7], abs=0.04)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "empty"),
        (lambda data: data[:10], "truncated"),
        (lambda data: data[:5000], "truncated"),
        (lambda data: data[:-1], "truncated"),
        (lambda data: gzip.compress(data)[:-9], "truncated"),
        (lambda data: gzip.compress(data)[:-8] + bytes(8), "corrupt"),
        (lambda data: gzip.compress(data + bytes(33_000_000), 1), "exceeds"),
        (lambda data: b"<html>Not found", "HTML"),
        (lambda data: data[:4] + struct.pack("<q", 1) + data[12:], "version 1"),
        (lambda data: data[:12] + struct.pack("<i", -1) + data[16:], "negative"),
        (lambda data: data[:96] + struct.pack("<i", 2**31 - 1) + data[100:], "truncated or corrupt"),
        (lambda data: data[:96] + struct.pack("<i", 1300) + data[100:], "overlap"),
        (lambda data: data.replace(b"R01C01", b"R02C01"), "different arrays"),
    ],
)
def test_damaged_file_is_named(tmp_path, designs, damage, cause):
    green_path, red_path = DESIGN.write_pair(tmp_path / "S")
    red_path.write_bytes(damage(red_path.read_bytes()))
    with pytest.raises(InputError, match=rf"S_Red\.idat.*{cause}"):
        parse_file("idat", green_path, designs=designs)


@pytest.mark.parametrize(
    ("address_count", "cause"),
    [(41_005, "a Mammal40 array"), (55_300, "27K, are not loaded"), (9_000, "match no loaded array design")],
)
def test_unknown_array_is_named(write_file, designs, address_count, cause):
    for mean, channel in enumerate(("Grn", "Red")):
        path = write_file(f"S_{channel}.idat", encode_idat(np.arange(address_count), np.full(address_count, mean)))
    with pytest.raises(InputError, match=cause):
        parse_file("idat", path, designs=designs)


@pytest.mark.parametrize("suffix", ["tar", "tar.gz"])
def test_archive_is_read_by_accession(tmp_path, designs, suffix):
    paths = [*DESIGN.write_pair(tmp_path / "GSM1_a", suffix=".gz"), *V2_DESIGN.write_pair(tmp_path / "GSM2_b")]
    with tarfile.open(archive_path := tmp_path / f"GSE1_RAW.{suffix}", f"w:{suffix[4:]}") as archive:
        for path in [paths[0], paths[2], paths[1], paths[3], *DESIGN.write_tables(tmp_path, "GPL1")]:
            archive.add(path, path.name)
    aliquots = parse_file("idat", archive_path, threads=2, designs=designs).result.aliquots
    assert [(aliquot.name, aliquot.platform) for aliquot in aliquots] == [("GSM1", "EPIC"), ("GSM2", "EPICv2")]


def test_archive_that_ends_between_arrays_is_rejected(tmp_path, designs):
    with tarfile.open(archive_path := tmp_path / "GSE1_RAW.tar", "w") as archive:
        for path in DESIGN.write_pair(tmp_path / "GSM1"):
            archive.add(path, path.name)
        size = archive.offset
    archive_path.write_bytes(archive_path.read_bytes()[:size])
    with pytest.raises(InputError, match="truncated or corrupt after 2 files"):
        parse_file("idat", archive_path, designs=designs)


def test_illumina_manifest_equals_the_separate_tables(tmp_path, write_file, parse_pair):
    channels = {"R": "Red", "G": "Grn", "2": ""}
    lines = ["Illumina, Inc.", "[Assay]", "IlmnID,AddressA_ID,AddressB_ID,Color_Channel"]
    lines += [f"{probe_id},{u:010},{m},{channels[channel]}" for probe_id, m, u, channel in DESIGN.probe_rows]
    lines += ["[Controls],,,", *(",".join(map(str, row)) for row in DESIGN.control_rows)]
    manifest_designs = parse_designs([write_file("MethylationEPIC_v-1-0_B5.csv", "\r\n".join(lines))])
    expected = parse_pair()
    parsed = parse_file("idat", tmp_path / "S_Grn.idat", designs=manifest_designs)
    assert (parsed.values, parsed.get_rows("array_controls")) == (expected.values, expected.get_rows("array_controls"))


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("Probe_ID,M,U,col\ncg01,,5,2\n", {}, "does not say its array"),
        ("Probe_ID,M,U,col\ncg01_TC21,,5,2\n", {"platform": "450K"}, "those of EPICv2"),
        ("Probe_ID,M,U,col\ncg01,4,5,\n", {"platform": "450K"}, "line 2.*not the channel"),
        ("Probe_ID,M,U,col\ncg01,,-5,2\n", {"platform": "450K"}, "line 2.*not an address"),
        ("Probe_ID,chrom,pos\ncg01,chr1,5\n", {"platform": "450K"}, "no table of addresses"),
    ],
)
def test_invalid_address_table_is_rejected(write_file, text, options, cause):
    with pytest.raises(InputError, match=cause):
        parse_file("addresses", write_file("design.csv", text), **options)
