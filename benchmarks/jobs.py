"""The benchmark jobs, and the warehouses that they start from.

A command holds the arguments of `methylhouse`, or starts with `python` for a function of api_calls.py. `$cohort` is
the directory of plain files and `$reference` that of the references; `$copy_number` has real SEG
files. inputs.py creates `$files`, `$inputs`, `$server`.
"""

from dataclasses import dataclass

from validation.cohorts import REFERENCE_FILES

SIMULATED_SIZES = ("small", "full", "tenfold")
SIZES = (*SIMULATED_SIZES, "prad")
_SIZES_UP_TO_FULL = ("small", "full")


@dataclass(frozen=True)
class Job:
    """One timed process.

    Attributes:
        name: `group/label`.
        command: The command line, with placeholders.
        input_stage: The warehouse of `STAGES` that it starts from, or None for no warehouse.
        output_stage: The stage under which its resulting warehouse is cached.
        peers: The R scripts to time after it, each with its options.
        peer_input: The placeholder of the directory that those scripts read.
        sizes: The cohort sizes at which it runs.
        is_cold: Whether it starts with an empty kernel cache.
    """

    name: str
    command: str
    input_stage: str | None = "study"
    output_stage: str | None = None
    peers: tuple[str, ...] = ()
    peer_input: str = "$cohort"
    sizes: tuple[str, ...] = SIMULATED_SIZES
    is_cold: bool = False


def _format_run_command(analysis: str, options: str = "") -> str:
    return f"run {analysis} --cohort sim {options}"


def _format_api_command(function: str) -> str:
    return f"python -m benchmarks.api_calls {function}"


def _format_reference_command(kind: str) -> str:
    return f"reference load {kind} $reference/{REFERENCE_FILES[kind]}"


_INGEST_MATRIX = "ingest methylation $cohort/betas.tsv --cohort sim"
_INGEST_SAMPLE_FILES = "ingest methylation $files/samples --cohort sim"
_INGEST_STUDY = "ingest study $cohort --cohort sim"
_INGEST_SEGMENTS = "ingest copy-number $copy_number/TCGA-GBMLGG.snp6.seg.gz --cohort glioma"
_FETCH_MATRIX = "fetch betas.tsv --cohort sim --kind methylation --address xena_gdc=$server"
_UNPINNED_PAPERS = ("silencing", "forest", "instability")
_PAPERS = (*_UNPINNED_PAPERS, "signature")
_RUN_PINNED_SIGNATURE = _format_run_command("signature", "--protocol paper --name model")
_GENERAL_ANALYSIS_OPTIONS = {"scan": "", "diff": "--by tissue", "composition": "", "marker": "--marker gleason --cut 7"}
_RUN_MASK = _format_run_command("mask", "--by sex")

# Stage name -> (parent stage, the commands that build the stage from its parent).
STAGES: dict[str, tuple[str | None, list[str]]] = {
    "references": (None, [_format_reference_command(kind) for kind in REFERENCE_FILES]),
    "matrix": ("references", [_INGEST_MATRIX]),
    "files": ("references", [_INGEST_SAMPLE_FILES]),
    "segments": ("references", [_INGEST_SEGMENTS]),
    "study": ("matrix", [_INGEST_STUDY]),
    "ten_cohorts": ("study", [f"ingest study $cohort --cohort other{number}" for number in range(9)]),
    "diff": ("study", [_format_run_command("diff", "--by tissue --protocol paper --max-missing 0.9 --name explored")]),
    "model": ("study", [_RUN_PINNED_SIGNATURE]),
    "runs": (
        "model",
        [
            *(_format_run_command(name, "--protocol paper") for name in _UNPINNED_PAPERS),
            *(_format_run_command(name, options) for name, options in _GENERAL_ANALYSIS_OPTIONS.items()),
            _format_run_command("subtypes"),
            _format_run_command("enrich", "--run model"),
            "score model --cohort sim",
            _RUN_MASK,
        ],
    ),
}

_PAPER_PROTOCOL = "--protocol paper"
_PEER_JOBS = [
    *(
        Job(f"peers/{name}", _format_run_command(name, _PAPER_PROTOCOL), peers=(f"{name}.R",))
        for name in ("scan", *_UNPINNED_PAPERS)
    ),
    Job("peers/signature", _RUN_PINNED_SIGNATURE, output_stage="model", peers=("signature.R",)),
    Job(
        "peers/forest, CpGs chosen in training",
        _format_run_command("forest", f"{_PAPER_PROTOCOL} --select-on train"),
        peers=("forest.R select_on=train",),
    ),
    *(
        Job(
            f"peers/diff, {design}",
            _format_run_command("diff", f"--by {column}"),
            peers=(f"benchmarks/limma.R by={column}",),
        )
        for design, column in (("continuous", "age"), ("three groups", "t_stage"))
    ),
    Job("peers/cluster", _format_run_command("cluster"), peers=("benchmarks/cluster.R",)),
    Job("peers/subtypes", _format_run_command("subtypes", _PAPER_PROTOCOL), peers=("subtypes.R",), sizes=("prad",)),
]

JOBS = [
    Job("peers/load a matrix", _INGEST_MATRIX, "references", "matrix", ("load.R", "load.R compress=0")),
    Job(
        "peers/load a file per sample",
        _INGEST_SAMPLE_FILES,
        "references",
        "files",
        ("load.R compress=1",),
        "$files",
        _SIZES_UP_TO_FULL,
    ),
    *_PEER_JOBS,
    *(
        Job(job.name.replace("peers/", "first/"), job.command, sizes=tuple({*job.sizes} - {"tenfold"}), is_cold=True)
        for job in _PEER_JOBS
    ),
    *(Job(f"sound/{name}", _format_run_command(name)) for name in _PAPERS),
    Job("sound/subtypes", _format_run_command("subtypes"), sizes=SIZES),
    *(Job(f"sound/{name}", _format_run_command(name, options)) for name, options in _GENERAL_ANALYSIS_OPTIONS.items()),
    Job("sound/dmr", _format_run_command("dmr", "--by tissue")),
    Job("sound/cox", _format_run_command("cox", "--covariates age,factor:stage,gleason,promoter:MLH1")),
    Job("sound/baseline", _format_run_command("baseline", "--by split:holdout")),
    Job("sound/oncoprint", _format_run_command("oncoprint", "--by sex --annotate age")),
    Job("sound/classify", _format_run_command("classify", "--target stage")),
    Job("sound/classify, tissue", _format_run_command("classify", "--target tissue")),
    Job("sound/mask", _RUN_MASK),
    Job("sound/enrich", _format_run_command("enrich", "--run model"), "model"),
    Job("sound/score", "score model --cohort sim", "model"),
    Job("sound/score, with evaluation", "score prolaris --cohort sim"),
    Job("commands/--help", "--help"),
    Job("commands/sql", "sql 'SELECT count(*) FROM patients'"),
    Job("commands/status", "status"),
    Job("commands/demo", "demo demo", None, sizes=("small",)),
    *(
        Job(f"commands/reference load {kind}", _format_reference_command(kind), None, sizes=("small",))
        for kind in REFERENCE_FILES
    ),
    *(
        Job(f"commands/ingest {kind}", f"ingest {kind} $cohort/{file}.tsv --cohort sim", "matrix")
        for kind, file in {
            "expression": "expression",
            "mutations": "mutations",
            "clinical": "patients",
            "samples": "samples",
        }.items()
    ),
    Job("commands/ingest study", _INGEST_STUDY, "references"),
    Job("commands/split create", "split create half --cohort sim --fraction 0.5"),
    Job("commands/exclude", "exclude --cohort sim --where 'purity < 0.55' --reason impure"),
    Job("commands/gene", "gene MLH1 --cohort sim"),
    Job("commands/report", "report"),
    Job("commands/report RUN", "report model", "model"),
    Job("commands/report RUN --figures", "report model --figures figures", "model"),
    Job("commands/export a run", "export --run model --output tables", "model"),
    Job("commands/export a run as xlsx", "export --run model --output tables.xlsx", "model"),
    Job("commands/export a view", "export mutations --output mutations.tsv"),
    Job("commands/export the matrix", "export methylation --matrix --cohort sim --output betas.parquet"),
    *(Job(f"commands/{name}", name) for name in ("check", "backup", "compact")),
    Job("commands/drop", "drop --cohort sim"),
    Job("commands/fetch", _FETCH_MATRIX, "references", sizes=_SIZES_UP_TO_FULL),
    Job("commands/reference fetch", "reference fetch --kind genes --address hgnc=$server", None, sizes=("small",)),
    Job("commands/schedule install", "schedule install $inputs/study.toml --every daily"),
    Job("commands/schedule show", "schedule show"),
    Job("commands/schedule remove", "schedule remove $inputs/study.toml"),
    Job("sync/the first", "sync $inputs/study.toml", "references"),
    Job("sync/nothing changed", "sync $inputs/study.toml"),
    Job("sync/nothing changed, a file per sample", "sync $files/files.toml", "files", sizes=_SIZES_UP_TO_FULL),
    Job("sync/five new samples", "sync $inputs/more.toml"),
    Job("api/connect and sql", _format_api_command("query_patients")),
    Job("api/engine", _format_api_command("query_through_engine")),
    Job("api/matrix, whole", _format_api_command("read_beta_matrix"), sizes=_SIZES_UP_TO_FULL),
    Job("api/matrix of promoters", _format_api_command("read_promoter_matrix")),
    Job("api/run, table and figures", _format_api_command("run_diff_with_figures")),
    Job("latency/alone", _format_api_command("time_lookups")),
    Job(
        "latency/beside nine other cohorts", _format_api_command("time_lookups"), "ten_cohorts", sizes=_SIZES_UP_TO_FULL
    ),
    Job("latency/the explorer", _format_api_command("time_explorer_pages"), "diff"),
    Job("copy_number/ingest", _INGEST_SEGMENTS, "references", "segments", sizes=("small",)),
    Job("copy_number/one gene", _format_api_command("time_copy_number_lookup"), "segments", sizes=("small",)),
    Job("copy_number/gene page", "gene PTEN --cohort glioma", "segments", sizes=("small",)),
    Job("copy_number/overview", "report", "segments", sizes=("small",)),
    Job("commit/copy", _format_api_command("time_commit")),
    Job("views/data", _format_api_command("time_data_views")),
    Job("views/results", _format_api_command("time_result_views"), "runs"),
]
