"""Real IDAT files against the output of SeSAMe 1.25.2 after each step."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from methylhouse import InputError
from methylhouse.ingest.formats.idat.binary import read_channel
from methylhouse.ingest.formats.idat.preprocessing import preprocess_array
from tests.ingest.reading import parse_designs, parse_file
from tests.support.arrays import encode_idat

TOLERANCE = 1e-4
ORACLE_ROUNDING = 5e-4  # its intensities have 3 decimals
ARRAYS = ["hm450/GSM2905400", *(f"hm27/{chip}_{position}" for chip in (4207113116, 5318317007) for position in "AB")]


@cache
def read_designs(directory):
    patterns = ("HM*.ordering.*", "HM*.controls.*", "HM*.sesame_mask*")
    return parse_designs([path for pattern in patterns for path in directory.glob(f"manifest/{pattern}")])


@pytest.fixture
def idat_directory(data_directory):
    return data_directory / "idat"


@pytest.mark.parametrize("array_path", ARRAYS)
def test_every_step_equals_sesame(idat_directory, array_path):
    name = array_path.partition("/")[2]
    with (
        (idat_directory / f"{array_path}_Grn.idat.gz").open("rb") as green_file,
        (idat_directory / f"{array_path}_Red.idat.gz").open("rb") as red_file,
    ):
        channels = read_channel(green_file), read_channel(red_file)
    layout = read_designs(idat_directory).find_layout(channels[0].addresses)
    array = preprocess_array(*map(layout.select_signals, channels), layout.design, 0.05)
    oracle = pd.read_csv(
        idat_directory / f"oracle/sesame.{name}.steps.tsv.gz", sep="\t", index_col=0, dtype={"col_C": str}
    )
    oracle = oracle[~oracle.index.str.startswith("ctl")]
    features = layout.features["feature"].to_numpy()
    rows = pd.Index(np.append(features, "")[layout.feature_indexes]).get_indexer_for(oracle.index)

    channel_names = np.concatenate([np.where(array.is_red, "R", "G"), ["2"] * (len(array.betas) - len(array.is_red))])
    assert (channel_names[rows] == oracle.col_C).all()
    p_values = []
    for color, tables in (("G", array.green), ("R", array.red)):
        for column in (f"M{color}", f"U{color}"):
            measured = oracle.dropna(subset=column)
            for step, table in (("D", tables.dye_corrected), ("B", tables.background_corrected)):
                values = table[measured[column].astype(int)]
                np.testing.assert_allclose(values, measured[f"{column}_{step}"], rtol=1e-6, atol=ORACLE_ROUNDING)
        p_values.append(tables.detection_p[oracle[[f"M{color}", f"U{color}"]].max(axis=1).astype(int)])
    np.testing.assert_allclose(np.min(p_values, axis=0), oracle.poobah_p, atol=1e-6)
    np.testing.assert_allclose(array.betas[rows], oracle.beta_QCDPB, atol=1e-6)
    is_valid = array.is_detected & layout.find_rows_with_beads(*channels)
    assert ((~is_valid[rows] | oracle.quality_mask.astype(bool)) == oracle.mask_QCDPB).all()
    expected = pd.read_csv(idat_directory / "oracle/sesame.sample_qc.tsv", sep="\t", index_col=0).loc[name]
    assert np.count_nonzero(~array.is_detected & (layout.feature_indexes >= 0)) == expected.n_p_gt_05
    assert (array.dye_distortion, array.mean_intensity) == pytest.approx((expected.RGdistort, expected.mean_intensity))


def test_weak_array_has_sesame_betas_and_fails(idat_directory):
    parsed = parse_file("idat", idat_directory / f"{ARRAYS[0]}_Grn.idat.gz", designs=read_designs(idat_directory))
    features, betas = parsed.arrays["GSM2905400"]
    oracle = pd.read_csv(idat_directory / "oracle/sesame.GSM2905400.all_probes.tsv.gz", sep="\t", index_col=0)
    oracle = oracle.loc[features]
    assert np.nanmax(np.abs(betas - oracle.beta_QCDPB)) < TOLERANCE
    design_mask = pd.read_csv(idat_directory / "manifest/HM450.sesame_masks.tsv.gz", sep="\t").query("quality == 1")
    assert ((np.isnan(betas) | oracle.index.isin(design_mask.Probe_ID)) == oracle.mask_QCDPB).all()
    assert parsed.get_rows("arrays", "chip", "position", "predicted_sex", "reason") == [
        ("200397860098", "R02C01", "female", "23.0% of probes failed detection (limit 10%)")
    ]


def test_subset_arrays_pass_and_have_their_stated_sex(idat_directory, write_file):
    means = pd.read_csv(idat_directory / "hm450_subset/intensities.tsv.gz", sep="\t", index_col=0)
    designs = read_designs(idat_directory)
    for sample in pd.read_csv(idat_directory / "hm450_subset/samples.csv").itertuples():
        for name in (f"{sample.Slide}_{sample.Array}_{channel}" for channel in ("Grn", "Red")):
            path = write_file(f"{name}.idat", encode_idat(means.index, means[name]))
        [(sex, score, reason)] = parse_file("idat", path, designs=designs).get_rows(
            "arrays", "predicted_sex", "bisulfite_score", "reason"
        )
        assert (sex, score > 0.9, reason) == ({"F": "female", "M": "male"}[sample.sex], True, None)


def test_mammal_array_is_rejected_by_name(idat_directory):
    with pytest.raises(InputError, match=r"GSM4411953_Grn\.idat\.gz: this is a Mammal40 array"):
        parse_file("idat", next(idat_directory.glob("unsupported*/*")), designs=read_designs(idat_directory))
