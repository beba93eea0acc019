"""The sources and options of a load. Imports no numerical library."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from methylhouse.warehouse.assays import ASSAYS, METHYLATION
from methylhouse.warehouse.empty_values import reject_empty_options
from methylhouse.warehouse.errors import UnknownNameError, UsageError
from methylhouse.warehouse.messages import Option
from methylhouse.warehouse.validation import validate_dataclass

CLINICAL_KIND = "clinical"
SAMPLE_SHEET_KIND = "samples"
IDAT_KIND = "idat"
IDAT_FORMAT = "IDAT"  # in `_store.loads`, whose `kind` is the assay
COHORT_KINDS = (*ASSAYS, IDAT_KIND, CLINICAL_KIND, SAMPLE_SHEET_KIND)
FRAME_PREFIX = "dataframe:"  # starts the stored source and path of a load from memory, which has no file
ADDRESSES_KIND = "addresses"
REFERENCE_KINDS = (
    *("probes", "tss", "gene-spans", "genes", "islands", "cytobands", "network"),
    *("gene-sets", "mask", "regions", "cell-types", "model", ADDRESSES_KIND),
)
TISSUES = ("tumor", "normal", "metastasis", "recurrence", "blood", "other")
DATE_ORDERS = ("dmy", "mdy")
PLATFORMS = ("27K", "450K", "EPIC", "EPICv2")
GENOMES = frozendict({"hg19": "hg19", "grch37": "hg19", "37": "hg19", "hg38": "hg38", "grch38": "hg38", "38": "hg38"})

_CLINICAL_OPTIONS = frozenset({"where", "sheet", "map", "priority", "tissue", "date_order"})
_OPTIONS_BY_KIND = frozendict(
    {
        IDAT_KIND: frozenset(
            {"where", "sheet", "map", "tissue", "poobah_p"}
        ),  # the first three are of its sample sheet
        ADDRESSES_KIND: frozenset({"sheet", "platform"}),
    }
)
_REFERENCE_OPTIONS = frozenset({"where", "sheet", "genome", "name"})


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options for parsing a file. They are part of a load's fingerprint: changing one reloads the file.

    Attributes:
        where: A SQL condition on the file's own columns that selects rows.
        sheet: The worksheet of a workbook.
        encoding: The encoding of text files, by any name that Python knows. By default, UTF-8.
        tissue: The tissue of samples for which neither a barcode nor a sample sheet gives one.
        unit: The unit of the values, one of the assay's `units`.
        platform: The methylation array, one of `PLATFORMS`.
        detection_p: The detection p-value above which a beta is stored as NULL.
        poobah_p: The pOOBAH p-value above which a beta from IDAT files is stored as NULL.
        samples_in_rows: Whether each row of a matrix is a sample.
        gene_table: The path of a table that maps expression array probes to genes.
        sequenced: Samples that were sequenced, including those without a mutation.
        map: Column mappings, each `FIELD=COLUMN[:CODE=VALUE,...]`.
        date_order: Whether the day or the month comes first in a date such as 01/02/2015, one of `DATE_ORDERS`.
        priority: The precedence among conflicting clinical sources. The highest is used.
        genome: The genome build of a reference or of segments, a key of `GENOMES` in any case.
        name: The name of a mask, collection, panel or model.
    """

    where: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    tissue: str | None = None
    unit: str | None = None
    platform: str | None = None
    detection_p: float = 0.01
    poobah_p: float = 0.05
    samples_in_rows: bool = False
    gene_table: str | None = None
    sequenced: tuple[str, ...] = ()
    map: tuple[str, ...] = ()
    date_order: str | None = None
    priority: int = 0
    genome: str | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except LookupError, ValueError:
                raise UsageError(
                    t"{Option('encoding', self.encoding)} is not a text encoding. Use a name such as cp1252 or utf-16."
                ) from None

    @classmethod
    def from_mapping(cls, keywords: Mapping[str, Any]) -> Self:
        """Convert Python keyword arguments to options.

        Args:
            keywords: Values by option name. None selects the default. `map` may be one string, several, or a mapping
                from field to column. `unit`, `tissue` and `platform` are case-insensitive.

        Raises:
            UnknownNameError: A key is not an option.
            UsageError: A value cannot be converted to the option's type.
        """
        defaults = {option.name: option.default for option in dataclasses.fields(cls)}
        values = {name: value for name, value in keywords.items() if value is not None}
        if unknown_names := values.keys() - defaults.keys():
            raise UnknownNameError("option", min(unknown_names), defaults)
        values = _normalize_spellings(values)
        # A value of the declared type is kept verbatim. Conversion would read a sheet named "none" as None and change
        # the stored `detection_p` of 1 to 1.0, and importing pydantic would slow a load that has nothing to do.
        unconverted = {name: value for name, value in values.items() if not _has_declared_type(value, defaults[name])}
        if unconverted:
            converted = validate_dataclass(cls, unconverted)
            values |= {name: getattr(converted, name) for name in unconverted}
        return cls(**values)

    @property
    def input_paths(self) -> tuple[Path, ...]:
        """The files that these options name, which a reader opens in addition to the data files."""
        return (Path(self.gene_table),) if self.gene_table else ()

    def get_non_defaults(self) -> dict[str, Any]:
        """Return the options that differ from their defaults, by name."""
        return {
            option.name: getattr(self, option.name)
            for option in dataclasses.fields(self)
            if getattr(self, option.name) != option.default
        }

    def for_kind(self, kind: str, **defaults: Any) -> Options:
        """Select the options that apply to one kind of data in a study.

        Args:
            kind: One of `COHORT_KINDS` or `REFERENCE_KINDS`.
            **defaults: Values for the options that are not set.
        """
        values = {name: value for name, value in self.get_non_defaults().items() if is_option_applicable(name, kind)}
        if self.unit not in _get_units(kind):
            values.pop("unit", None)
        return Options(**defaults | values)


@dataclass(frozen=True)
class Source:
    """A file or directory to load as one kind of data.

    Attributes:
        kind: One of `COHORT_KINDS`, or of `REFERENCE_KINDS` if `cohort` is None.
        path: The file or directory.
        cohort: The cohort to load into, or None for a reference.
        options: The options for parsing each file.
        files: The files of the directory to load, or None for all of this kind.
        md5: The published MD5 checksum of each file that has one.
        address: The address that the files were downloaded from, or `FRAME_PREFIX` and the name of a DataFrame.
    """

    kind: str
    path: Path
    cohort: str | None = None
    options: Options = field(default_factory=Options)
    files: tuple[Path, ...] | None = None
    md5: Mapping[Path, str] = field(default_factory=dict)
    address: str | None = None

    def __post_init__(self) -> None:
        kinds = REFERENCE_KINDS if self.cohort is None else COHORT_KINDS
        if self.kind not in kinds:
            raise UnknownNameError("kind of reference" if self.cohort is None else "kind of data", self.kind, kinds)
        if self.cohort is not None and not self.cohort.strip():
            raise UsageError("The cohort name must not be empty.")
        _validate_options(self.options, self.kind)

    @property
    def stored_kind(self) -> str:
        """The `kind` of its loads. IDAT files are stored as methylation."""
        return METHYLATION.name if self.kind == IDAT_KIND else self.kind

    @property
    def name(self) -> str:
        """The identifier that is stored with each load: the download address, or else the absolute path."""
        return self.address or str(self.path.expanduser().resolve())


def get_source_kind(load: Mapping[str, Any]) -> str:
    """Return the `kind` of the source that gave `load`, a row of `_store.loads`."""
    return IDAT_KIND if load["format"] == IDAT_FORMAT else str(load["kind"])


def is_option_applicable(option: str, kind: str) -> bool:
    """Test whether the field of `Options` named `option` applies to the `kind` of data."""
    if option == "encoding":
        return kind in (*COHORT_KINDS, *REFERENCE_KINDS)
    if kind in _OPTIONS_BY_KIND:
        return option in _OPTIONS_BY_KIND[kind]
    if kind in ASSAYS:
        return option in ASSAYS[kind].options
    if kind in COHORT_KINDS:
        return option in _CLINICAL_OPTIONS
    return kind in REFERENCE_KINDS and option in _REFERENCE_OPTIONS


def _get_units(kind: str) -> tuple[str, ...]:
    return ASSAYS[kind].units if kind in ASSAYS else ()


def _validate_options(options: Options, kind: str) -> None:
    reject_empty_options(options.get_non_defaults())
    if inapplicable := [name for name in options.get_non_defaults() if not is_option_applicable(name, kind)]:
        raise UsageError(f"The option {inapplicable[0]} does not apply to {kind}.")
    choices = {
        "tissue": TISSUES,
        "date_order": DATE_ORDERS,
        "unit": _get_units(kind),
        "platform": PLATFORMS,
        "genome": tuple(GENOMES),
    }
    for name, valid_values in choices.items():
        value = getattr(options, name)
        if value is not None and (value.lower() if name == "genome" else value) not in valid_values:
            raise UnknownNameError(name, value, valid_values)
    for name in ("detection_p", "poobah_p"):
        if not 0 < getattr(options, name) <= 1:
            raise UsageError(t"{Option(name)} must be above 0 and at most 1, not {getattr(options, name)}.")


def _normalize_spellings(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Convert `map` to a tuple, and `unit`, `tissue` and `platform` to their stored case."""
    values = dict(keywords)
    match values.get("map"):
        case Mapping() as columns:
            values["map"] = tuple(f"{name}={column}" for name, column in columns.items())
        case str() as mapping:  # not split at commas, which separate its codes
            values["map"] = (mapping,)
        case list() as mappings:
            values["map"] = tuple(mappings)
    for name in values.keys() & {"unit", "tissue"}:
        values[name] = str(values[name]).lower()
    if "platform" in values:
        platforms = {platform.lower(): platform for platform in PLATFORMS}
        values["platform"] = platforms.get(str(values["platform"]).lower(), values["platform"])
    return values


def _has_declared_type(value: object, default: object) -> bool:
    """Test whether `value` has the type of the option whose default is `default`."""
    match default:
        case None:
            return isinstance(value, str)
        case tuple():
            return isinstance(value, tuple) and all(isinstance(item, str) for item in value)
        case float():
            return type(value) in (int, float)
        case _:
            return type(value) is type(default)
