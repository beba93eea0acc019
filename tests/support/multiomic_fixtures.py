"""A simulated cohort, `multi`, with every kind of variable."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.framework.spec import get_analysis
from methylhouse.analyses.framework.verdicts import apply_verdict

PATIENT_COUNT = 120
SEQUENCED_COUNT = 100
PROBES = [f"cg{index:08d}" for index in range(60)]
GENES = ["MLH1", "TP53", "SPOP", "PTEN", "KRAS", "BRAF"]


def _build_warehouse(db, directory):
    """Probes 0 to 4 are MLH1's promoter and follow TP53. Probe 10 and survival follow the plate."""
    rng = np.random.default_rng(0)
    patient_ids = [f"TCGA-{('AA', 'BB')[index % 2]}-{index:04}" for index in range(PATIENT_COUNT)]
    plates = rng.integers(1, 3, PATIENT_COUNT)
    aliquots = [f"{patient_id}-01A-11D-A00{plate}-05" for patient_id, plate in zip(patient_ids, plates, strict=True)]
    is_mutated = rng.random((len(GENES), PATIENT_COUNT)) < 0.35
    logits = rng.normal(0, 0.5, (len(PROBES), PATIENT_COUNT))
    logits[:5] += is_mutated[1]
    logits[10] += 2 * plates - 3
    days = np.ceil(rng.exponential(3000 / plates**2.5))
    tables = {
        "probes": {"probe_id": PROBES, "chrom": "chr3", "pos": [1000 + 100 * n + 9000 * (n // 5) for n in range(60)]}
        | {"island_relation": "Island"},
        "tss": {"symbol": ["MLH1"], "chrom": "chr3", "tss": 1200, "strand": "+"},
        "methylation": {"probe": PROBES} | dict(zip(aliquots, expit(logits).round(4).T, strict=True)),
        "expression": {"gene": GENES}
        | dict(zip(aliquots, rng.lognormal(6, 1, (PATIENT_COUNT, len(GENES))).round(2), strict=True)),
        "mutations": [
            {"sample_id": aliquots[sample], "gene": gene, "variant_class": "Missense_Mutation"}
            for sample in range(SEQUENCED_COUNT)
            for gene in ["TTN", *np.compress(is_mutated[:, sample], GENES)]
        ],
        "copy-number": {"gene": GENES}
        | dict(
            zip(aliquots, np.random.default_rng(1).normal(0, 0.3, (PATIENT_COUNT, len(GENES))).round(3), strict=True)
        ),
        "clinical": {
            "patient_id": patient_ids,
            "age": rng.integers(40, 85, PATIENT_COUNT),
            "sex": rng.choice(["female", "male"], PATIENT_COUNT),
            "stage": rng.integers(1, 5, PATIENT_COUNT),
            "Smoking Status": rng.choice(["never", "ever"], PATIENT_COUNT),
            "arm": rng.integers(1, 4, PATIENT_COUNT),
            "nodes": rng.integers(0, 25, PATIENT_COUNT),
            "os_days": np.minimum(days, 2500),
            "os_event": (days <= 2500).astype(int),
        },
    }
    for kind, rows in tables.items():
        path = directory / f"{kind}.tsv"
        pd.DataFrame(rows).to_csv(path, sep="\t", index=False)
        if kind in ("probes", "tss"):
            db.load_reference(kind, path, genome="hg19")
        else:
            db.ingest(kind, path, cohort="multi", **({"unit": "tpm"} if kind == "expression" else {}))
    db.run("cluster", cohort="multi", k=2, runs=10, nulls=19)


@pytest.fixture
def multiomic_db(copy_warehouse):
    """A warehouse with the cohort `multi`."""
    return copy_warehouse("multiomic", _build_warehouse)


@pytest.fixture
def fit_multiomic(multiomic_db):
    """fit(analysis, **options) returns the verdict, `Result` and `Inputs` of a run on `multi`, without storing it."""

    def fit_analysis(name, **options):
        analysis, store = get_analysis(name), multiomic_db._store
        params = analysis.params.from_mapping(options)
        inputs = params.open_inputs(snapshot, store.definitions, "multi")
        result = analysis.load_runner().run_analysis(inputs, params, RandomStreams(params.seed, {}))
        return *apply_verdict(result, inputs.diagnostics, analysis.claim_columns, params.protocol), inputs

    with multiomic_db._store.open_snapshot(streaming=True) as snapshot:
        yield fit_analysis
