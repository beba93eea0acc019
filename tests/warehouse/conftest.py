import pytest

from methylhouse.ingest.options import Options, Source
from methylhouse.warehouse import migrations

PROBES = [
    ("probe", "chrom", "pos", "island_relation"),
    ("cg01", "chr1", 8_500, "Island"),  # 1,500 bp upstream of PLUS
    ("cg02", "chr1", 8_499, "Island"),
    ("cg03", "chr1", 10_300, "Island"),  # near both TSSs of PLUS
    ("cg04", "chr1", 10_100, "N_Shore"),
    ("cg05", "chr1", 51_000, "Island"),  # 1,000 bp upstream of MINUS
    ("cg06", "chr1", 49_800, "Island"),
]
TSS = [
    ("gene", "chrom", "tss", "strand"),
    ("PLUS", "chr1", 10_000, "+"),
    ("PLUS", "chr1", 10_500, "+"),
    ("MINUS", "chr1", 50_000, "-"),
]
BETAS = [
    ("probe", "A-T", "A-N", "B-T", "C-T"),
    ("cg01", 0.25, 0.125, None, 0.5),
    ("cg02", 1, 1, 1, 1),
    ("cg03", 0.75, 0.125, 0.5, 0.5),
    ("cg04", 1, 1, 1, 1),
    ("cg05", 0.5, 0.25, None, 0),
    ("cg06", 0, 0.25, None, 0),
]
SAMPLES = [
    ("sample", "patient", "tissue", "purity"),
    ("A-T", "A", "tumor", 0.8),
    ("A-N", "A", "normal", None),
    ("B-T", "B", "tumor", 0.4),
    ("C-T", "C", "tumor", 0.9),
]
PATIENTS = [
    ("patient", "stage", "t_stage", "recurrence_days", "recurrence_event", "site"),
    ("A", 1, 2, 2000, 0, "north"),
    ("B", 3, 3, 500, 1, "south"),
    ("C", 2, 2, 400, 0, "north"),
]


@pytest.fixture
def tiny_warehouse(db, write_file):
    """Cohort c: three patients, six probes and two genes, small enough to verify by hand."""
    references, tables = (
        {"probes": PROBES, "tss": TSS},
        {"samples": SAMPLES, "methylation": BETAS, "clinical": PATIENTS},
    )
    db.load(
        [
            Source(kind, write_file(f"{kind}.tsv", rows), None, Options(genome="hg19"))
            for kind, rows in references.items()
        ]
        + [Source(kind, write_file(f"{kind}.tsv", rows), "c") for kind, rows in tables.items()]
    )
    return db


@pytest.fixture
def fetch_sorted_rows(db):
    """A function that runs a query on `db`, and returns its rows as sorted tuples."""
    return lambda query: [tuple(row.values()) for row in db.arrow(f"FROM ({query}) ORDER BY ALL").to_pylist()]


@pytest.fixture
def add_migrations(monkeypatch, write_file):
    """A function that simulates a later release, whose additional migrations are the given scripts."""

    def add_scripts(*scripts):
        existing = migrations.list_migrations()
        added = {
            version: write_file(f"{version:04}_simulated.sql", script)
            for version, script in enumerate(scripts, max(existing) + 1)
        }
        monkeypatch.setattr(migrations, "list_migrations", lambda: existing | added)

    return add_scripts
