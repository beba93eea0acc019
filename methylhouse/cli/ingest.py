"""The `ingest` and `reference load` commands."""

from pathlib import Path
from typing import Annotated, Any

import typer

from methylhouse.api import Warehouse
from methylhouse.cli.options import AllowShrinkOption, CohortOption, DryRunOption
from methylhouse.cli.registration import create_group, create_parameter, register_command, set_signature
from methylhouse.cli.terminal import print_message, show_progress
from methylhouse.ingest.options import PLATFORMS, REFERENCE_KINDS, TISSUES, is_option_applicable
from methylhouse.warehouse.assays import ASSAYS

commands = typer.Typer()
_ingest_group = create_group(
    commands, "ingest", "Load files into a cohort.", "methylhouse ingest methylation betas.tsv.gz --cohort stad"
)
reference_group = create_group(
    commands, "reference", "Load annotation that all cohorts share.", "methylhouse reference load genes hgnc.tsv"
)

# The help and the example's arguments of each subcommand.
_SUBCOMMANDS = {name: (assay.summary, assay.example_path) for name, assay in ASSAYS.items()} | {
    "idat": ("Load raw methylation arrays: directories of IDAT files, a sample sheet, or GEO's _RAW.tar.", "idats/"),
    "clinical": ("Load clinical, survival, slide or purity tables.", "TCGA-CDR.xlsx --where \"type = 'STAD'\""),
    "samples": (
        "Load a sheet that gives each sample's patient and tissue.",
        "sheet.csv --map tissue=group:0=normal,1=tumor",
    ),
    "study": ("Load a directory: a GDC download, a cBioPortal study, a GEO series, or plain files.", "gdc_download/"),
}


def _create_string_option(metavar: str, help: str) -> Any:
    return Annotated[str | None, typer.Option(metavar=metavar, help=help)]


_EncodingOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The encoding of text files, such as cp1252. Default: UTF-8.")
]
_UNIT_HELP = " ".join(f"For {name}, one of {', '.join(assay.units)}." for name, assay in ASSAYS.items() if assay.units)
_OPTION_TYPES = {
    "where": _create_string_option("SQL", "Load only the rows that match this condition on the file's own columns."),
    "sheet": _create_string_option("NAME", "The sheet of a workbook. Default: the first that contains such a table."),
    "encoding": _EncodingOption,
    "tissue": _create_string_option(
        "NAME", f"The tissue of samples whose barcode or sheet gives none: {', '.join(TISSUES)}."
    ),
    "unit": _create_string_option("UNIT", _UNIT_HELP),
    "platform": _create_string_option("NAME", f"The array, if the file does not identify it: {', '.join(PLATFORMS)}."),
    "genome": _create_string_option("BUILD", "The build of segments: hg19 or hg38. It is checked against them."),
    "detection_p": Annotated[
        float | None, typer.Option(metavar="P", help="Values with a higher detection p become NULL. Default: 0.01.")
    ],
    "poobah_p": Annotated[
        float | None,
        typer.Option(metavar="P", help="Betas from IDAT files with a higher pOOBAH p become NULL. Default: 0.05."),
    ],
    "samples_in_rows": Annotated[
        bool | None, typer.Option("--samples-in-rows", help="Each row is a sample, if the IDs do not show that.")
    ],
    "gene_table": _create_string_option("FILE", "A table that gives the gene of each probe of an expression array."),
    "map": Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD=COLUMN[:CODE=VALUE,...]",
            help="The column for a field, such as os_months=fu or os_event=status:dead=1,alive=0. Repeatable.",
        ),
    ],
    "date_order": _create_string_option(
        "ORDER", "The order of dates such as 01/02/2015, if the table does not show it: dmy or mdy."
    ),
    "priority": Annotated[
        int | None, typer.Option(metavar="N", help="Where clinical sources disagree, the higher wins. Default: 0.")
    ],
}
_ReplaceOption = Annotated[
    bool, typer.Option("--replace", help="Use these files for samples that another source already provides.")
]
_AllowUnmatchedOption = Annotated[
    bool,
    typer.Option("--allow-unmatched", help="Load even if IDs match neither the clinical data nor the probe manifest."),
]
_PathsArgument = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files or directories.", readable=False)]


def _accepts_option(kind: str, option_name: str) -> bool:
    if kind == "study":
        return option_name not in ("where", "sheet")  # these two refer to the columns or sheets of a single file
    return is_option_applicable(option_name, kind)


def _register_ingest(kind: str, summary: str, example_arguments: str) -> None:
    def ingest_files(db: Warehouse, *, paths: list[Path], **options: Any) -> None:
        with show_progress() as progress:
            load_summary = db.ingest(kind, paths, progress=progress, **options)
        print_message(load_summary)

    parameters = [
        create_parameter("db", Warehouse),
        create_parameter("paths", _PathsArgument),
        create_parameter("cohort", CohortOption),
    ]
    for name, annotation in _OPTION_TYPES.items():
        if _accepts_option(kind, name):
            parameters.append(create_parameter(name, annotation, None))
    if kind != "clinical":  # clinical sources are merged by priority, not replaced
        parameters.append(create_parameter("replace", _ReplaceOption, False))
    parameters.append(create_parameter("allow_unmatched", _AllowUnmatchedOption, False))
    parameters.append(create_parameter("allow_shrink", AllowShrinkOption, False))
    parameters.append(create_parameter("dry_run", DryRunOption, False))
    set_signature(ingest_files, parameters)
    ingest_files.__doc__ = summary
    name = ASSAYS[kind].command_name if kind in ASSAYS else kind
    register_command(_ingest_group, f"methylhouse ingest {name} {example_arguments} --cohort stad", name)(ingest_files)


for _kind, (_summary, _example_arguments) in _SUBCOMMANDS.items():
    _register_ingest(_kind, _summary, _example_arguments)


@register_command(reference_group, "methylhouse reference load probes manifest.csv --genome hg19", "load")
def load_reference(
    db: Warehouse,
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help=", ".join(REFERENCE_KINDS), autocompletion=lambda: REFERENCE_KINDS)
    ],
    paths: _PathsArgument,
    genome: Annotated[
        str | None, typer.Option(metavar="BUILD", help="hg19 or hg38. It is checked against the positions.")
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", help="For a mask, gene sets, regions, cell types or a model. Default: the file's."
        ),
    ] = None,
    platform: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"The array of address tables: {', '.join(PLATFORMS)}.")
    ] = None,
    where: Annotated[str | None, typer.Option(metavar="SQL", help="Load only the rows that match.")] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")] = None,
    encoding: _EncodingOption = None,
    allow_shrink: AllowShrinkOption = False,
    dry_run: DryRunOption = False,
) -> None:
    """Load a reference file in its publisher's format."""
    with show_progress() as progress:
        summary = db.load_reference(
            kind,
            paths,
            genome=genome,
            name=name,
            platform=platform,
            where=where,
            sheet=sheet,
            encoding=encoding,
            allow_shrink=allow_shrink,
            dry_run=dry_run,
            progress=progress,
        )
    print_message(summary)
