"""A small simulated cohort, `lab`, as files on disk, and functions that inspect a warehouse."""

import random

import duckdb

SOURCES = """
[[cohorts.lab.sources]]
kind = "methylation"
path = "drops"

[[cohorts.lab.sources]]
kind = "clinical"
path = "patients.tsv"
"""
ANALYSIS = """
[[cohorts.lab.analyses]]
analysis = "mask"
by = "site"
"""
PUBLIC_VIEWS_QUERY = """
    SELECT schema_name || '.' || view_name FROM duckdb_views() WHERE NOT internal AND schema_name <> '_store'"""


def format_patient_id(number):
    """Return the TCGA barcode of patient `number`."""
    return f"TCGA-AA-{number:04}"


def format_betas(patients, probes=40, seed=0):
    """Return a TSV of betas with a tumor and a normal per patient. The first five probes are methylated in tumors.

    Args:
        patients: Patient numbers.
        probes: The number of rows.
        seed: Seeds the noise, together with `patients`.
    """
    generator = random.Random(f"{seed} {patients}")
    sample_ids = [f"{format_patient_id(number)}-{code}" for number in patients for code in ("01", "11")]
    lines = ["\t".join(["probe", *sample_ids])]
    for probe_index in range(probes):
        means = [0.7 if probe_index < 5 else 0.2, 0.2] * len(patients)
        betas = [f"{mean + generator.uniform(-0.1, 0.1):.4f}" for mean in means]
        lines.append("\t".join([f"cg{probe_index:08}", *betas]))
    return "\n".join(lines) + "\n"


def format_patients(numbers):
    """Return a clinical TSV for the patients `numbers`, with age, overall survival and site."""
    lines = ["patient_id\tage\tos_days\tos_event\tsite"]
    for number in numbers:
        age, days, event, site = 50 + number % 30, 100 + 37 * number % 900, int(number % 3 > 0), "AB"[number % 2]
        lines.append(f"{format_patient_id(number)}\t{age}\t{days}\t{event}\t{site}")
    return "\n".join(lines) + "\n"


def create_project(directory):
    """Write the cohort's files and a methylhouse.toml that declares them into `directory`, and return it."""
    (directory / "drops").mkdir(parents=True)
    (directory / "drops" / "january.tsv").write_text(format_betas(range(10)))
    (directory / "patients.tsv").write_text(format_patients(range(30)))
    (directory / "methylhouse.toml").write_text(SOURCES)
    return directory


def write_config(directory, text):
    """Append `text` to the methylhouse.toml in `directory`."""
    with (directory / "methylhouse.toml").open("a") as config_file:
        config_file.write(text)


def connect_plain_client(path, mode="READ_ONLY"):
    """Attach `path` as the catalog `w` in a DuckDB connection that does not use methylhouse."""
    client = duckdb.connect(config={"threads": 1})
    client.execute(f"ATTACH '{path}' AS w ({mode}); USE w; SET enable_progress_bar = false")
    return client


def fetch_rows(path, query):
    """Run `query` on the file at `path` in a plain client, and return its rows."""
    with connect_plain_client(path) as client:
        return client.execute(query).fetchall()


def build_digest_query(view):
    """Return a query for the row count and an order-independent hash of `view`, without its timestamps."""
    return f"""SELECT count(*), sum(hash(t))::VARCHAR FROM (
               SELECT COLUMNS(lambda name: name NOT IN ('loaded_at', 'created_at')) FROM {view}) t"""


def digest_views(path, views=None):
    """Return the row count and hash of each of `views` (default: every public view), as a plain client reads them."""
    with connect_plain_client(path) as client:
        views = views or [view for (view,) in client.execute(PUBLIC_VIEWS_QUERY).fetchall()]
        return {view: client.execute(build_digest_query(view)).fetchone() for view in views}


def list_temporary_files(directory):
    """Return the names of the commit copies and write-ahead logs in `directory`."""
    return sorted(path.name for path in directory.iterdir() if ".copy-" in path.name or path.suffix == ".wal")


def create_empty_warehouse(db, _directory):
    """Commit a schema without data to `db`. Copying the file is faster than creating the schema in each test."""
    with db._store.begin_commit() as writer, writer.begin_transaction():
        pass


def load_cohort(db, directory):
    """Write the cohort's files under `directory`, load them into `db`, and exclude one of the 30 patients."""
    project_directory = create_project(directory / "files")
    db.ingest("methylation", project_directory / "drops", cohort="lab")
    db.ingest("clinical", project_directory / "patients.tsv", cohort="lab")
    db.exclude(format_patient_id(29), cohort="lab", reason="withdrew")
    db.compact()  # removes free blocks, so that every byte is in use and any write grows the file


def count_rows(db, from_clause):
    """Return the number of rows of `from_clause`: a view, optionally followed by joins or a WHERE clause."""
    return db.arrow(f"SELECT count(*) FROM {from_clause}")[0][0].as_py()


def get_file_identity(path):
    """Return the inode, modification time and size of `path`, which change with every commit."""
    stat = path.stat()
    return stat.st_ino, stat.st_mtime_ns, stat.st_size
