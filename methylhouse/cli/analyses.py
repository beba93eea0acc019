"""The `run` and `score` commands. An analysis's options are generated from its `Params`."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer

from methylhouse.analyses.framework.params import format_value
from methylhouse.analyses.framework.spec import Analysis, list_analyses
from methylhouse.api import Warehouse
from methylhouse.cli.options import AllCohortsOption, CohortsOption
from methylhouse.cli.registration import create_group, create_parameter, register_command, set_signature
from methylhouse.cli.terminal import print_message
from methylhouse.warehouse.messages import Option, format_command_option
from methylhouse.warehouse.validation import strip_optional

commands = typer.Typer()
_run_group = create_group(
    commands, "run", "Run an analysis on a cohort, and store its results.", "methylhouse run silencing --cohort demo"
)

_NameOption = Annotated[
    str | None, typer.Option("--name", metavar="NAME", help="Pin the run under a name, to score other cohorts with.")
]
_RerunOption = Annotated[
    bool | None, typer.Option("--rerun", help="Fit and store a new run even if an identical one is stored.")
]
_ReportOption = Annotated[
    Path | None, typer.Option("--report", metavar="FILE.html", help="Also write the run's report.")
]
_ModelArgument = Annotated[str, typer.Argument(metavar="RUN_OR_MODEL_NAME", help="A run's number, or a model's name.")]


def _format_help(field: dataclasses.Field[Any]) -> str:
    """Append the default, and the paper protocol's preset if it differs, to the field's help."""
    presets = [f"Default: {format_value(field.default)}"]
    paper_value = field.metadata.get("paper", field.default)
    if paper_value != field.default:
        presets.append(f"paper: {format_value(paper_value)}")
    suffix = "" if presets == ["Default: none"] else f" [{'; '.join(presets)}]"
    return f"{field.metadata['help']}{suffix}"


def _create_option_type(field: dataclasses.Field[Any]) -> Any:
    """Return the annotation of a field's option. Values stay strings, which `Params.from_mapping` validates."""
    value_type, help = strip_optional(field.type), _format_help(field)
    flag = format_command_option(Option(field.name))
    if value_type is bool:
        negated_flag = format_command_option(Option(field.name, False))
        return Annotated[bool | None, typer.Option(f"{flag}/{negated_flag}", help=help, show_default=False)]
    choices = get_args(value_type) if get_origin(value_type) is Literal else ()
    if choices:
        metavar = "|".join(choices)
    elif get_origin(value_type) is tuple:
        metavar = "A,B,..."
    else:
        metavar = "TEXT" if value_type is str else "N"
    return Annotated[str | None, typer.Option(flag, metavar=metavar, help=help, autocompletion=lambda: choices)]


def _format_example(analysis: Analysis[Any]) -> str:
    options = dict(analysis.example)
    words = ["score", str(options.pop("model"))] if analysis.name == "score" else ["run", analysis.name]
    return " ".join(["methylhouse", *words, *(format_command_option(Option(*item)) for item in options.items())])


def _register_analysis(analysis: Analysis[Any]) -> None:
    def run_analysis(
        db: Warehouse, *, cohort: list[str] | None, report: Path | None, name: str | None = None, **options: Any
    ) -> None:
        # Options default to None, so that the protocol's presets apply to exactly those that were not passed.
        params = {key: value for key, value in options.items() if value is not None}
        run = db.run(analysis.name, cohort=cohort, name=name, **params)
        print_message(run.summary)
        if report:
            typer.echo(f"Report: {db.report(run, report)}")

    is_score = analysis.name == "score"
    required_types: dict[str, Any] = {"db": Warehouse}
    optional_types: dict[str, Any] = {"cohort": CohortsOption, "all_cohorts": AllCohortsOption}
    optional_types |= {field.name: _create_option_type(field) for field in dataclasses.fields(analysis.params)}
    optional_types["report"] = _ReportOption
    optional_types["rerun"] = _RerunOption
    if is_score:
        del optional_types["model"]
        required_types["model"] = _ModelArgument
    else:
        optional_types["name"] = _NameOption
    parameters = [create_parameter(name, annotation) for name, annotation in required_types.items()]
    parameters += [create_parameter(name, annotation, None) for name, annotation in optional_types.items()]
    set_signature(run_analysis, parameters)
    run_analysis.__doc__ = analysis.summary
    register_command(commands if is_score else _run_group, _format_example(analysis), analysis.name)(run_analysis)


for _analysis in list_analyses().values():
    _register_analysis(_analysis)
