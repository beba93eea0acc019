"""The schema of methylhouse.toml. The fields of these classes are its keys."""

import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from methylhouse.ingest.options import COHORT_KINDS, REFERENCE_KINDS, Options, Source
from methylhouse.ingest.services.addresses import is_address, merge_default_addresses
from methylhouse.operations.config_options import format_config_option
from methylhouse.operations.defaults import DEFAULT_RETRY_COUNT
from methylhouse.warehouse.assays import normalize_kind
from methylhouse.warehouse.empty_values import EmptyValueError, find_empty_values
from methylhouse.warehouse.errors import InputError, UnknownNameError, UsageError
from methylhouse.warehouse.messages import Option, render_message
from methylhouse.warehouse.quoting import parse_condition
from methylhouse.warehouse.validation import validate_dataclass


@dataclass(frozen=True, kw_only=True)
class _LocationConfig:
    """The keys that references and cohort sources share.

    Attributes:
        kind: The kind of data. Required with `path` or `url`; otherwise it selects one part of a project.
        path: A file, directory or glob, relative to the configuration file.
        url: An HTTP or HTTPS address.
        md5: The expected checksum of `url`.
        options: The remaining keys, which are ingest options.
    """

    kind: str | None = None
    path: str | None = None
    url: str | None = None
    md5: str | None = None
    options: Options = field(default_factory=Options, metadata={"rest": True})

    def _validate_keys(self, location_keys: tuple[str, ...], valid_kinds: tuple[str, ...], cohort: str | None) -> None:
        if sum(bool(getattr(self, key)) for key in location_keys) != 1:
            raise UsageError(f"Set exactly one of the keys {', '.join(location_keys)}.")
        if self.url and not is_address(self.url):
            raise UsageError(f"url must begin with http:// or https://, not {self.url!r}.")
        if self.md5 and not self.url:
            raise UsageError("The key md5 requires the key url.")
        if self.kind is None:
            if self.path or self.url:
                raise UsageError(f"The key kind is missing: one of {', '.join(valid_kinds)}.")
        elif self.kind not in valid_kinds:
            raise UnknownNameError("kind", self.kind, valid_kinds)
        elif self.kind != "study":
            Source(self.kind, Path(), cohort, self.options)  # validates the options against the kind


@dataclass(frozen=True, kw_only=True)
class ReferenceConfig(_LocationConfig):
    """A `[[references]]` table. `fetch` names a genome whose references are downloaded from their publishers."""

    fetch: str | None = None

    def __post_init__(self) -> None:
        self._validate_keys(("path", "url", "fetch"), REFERENCE_KINDS, cohort=None)


@dataclass(frozen=True, kw_only=True)
class SourceConfig(_LocationConfig):
    """A `[[cohorts.NAME.sources]]` table. `xena`, `gdc` and `geo` name a project, dataset or series on that service."""

    xena: str | None = None
    gdc: str | None = None
    geo: str | None = None
    allow_unmatched: bool = False
    replace: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", self.kind and normalize_kind(self.kind))
        self._validate_keys(("path", "url", "xena", "gdc", "geo"), (*COHORT_KINDS, "study"), cohort="any")


@dataclass(frozen=True, kw_only=True)
class ExclusionConfig:
    """A `[[cohorts.NAME.exclusions]]` table, with the arguments of `Warehouse.exclude`."""

    reason: str
    ids: tuple[str, ...] = ()
    where: str | None = None

    def __post_init__(self) -> None:
        if not self.ids and not self.where:
            raise UsageError("Set the key ids or where.")
        if self.where:
            parse_condition(self.where)


@dataclass(frozen=True, kw_only=True)
class SplitConfig:
    """A `[[cohorts.NAME.splits]]` table, with the arguments of `Warehouse.create_split`."""

    name: str
    fraction: float | None = None
    stratify: tuple[str, ...] = ()
    seed: int = 1
    query: str | None = None


@dataclass(frozen=True, kw_only=True)
class AnalysisConfig:
    """A `[[cohorts.NAME.analyses]]` table. `name` pins the model, and the remaining keys are `params`."""

    analysis: str
    name: str | None = None
    params: Mapping[str, Any] = field(default_factory=dict, metadata={"rest": True})


@dataclass(frozen=True, kw_only=True)
class ScoreConfig:
    """A `[[cohorts.NAME.scores]]` table. The keys other than `model` are `params`."""

    model: str
    params: Mapping[str, Any] = field(default_factory=dict, metadata={"rest": True})


@dataclass(frozen=True, kw_only=True)
class _CohortSelection:
    """The keys that select the cohorts of a top-level table: `cohorts`, a list of names, or `all_cohorts`."""

    cohorts: tuple[str, ...] = ()
    all_cohorts: bool = False

    def __post_init__(self) -> None:
        if bool(self.cohorts) == self.all_cohorts:
            raise UsageError("Set exactly one of the keys cohorts and all_cohorts.")


@dataclass(frozen=True, kw_only=True)
class SharedAnalysisConfig(_CohortSelection, AnalysisConfig):
    """An `[[analyses]]` table: one run of several cohorts."""


@dataclass(frozen=True, kw_only=True)
class SharedScoreConfig(_CohortSelection, ScoreConfig):
    """A `[[scores]]` table: one scoring of several cohorts."""


@dataclass(frozen=True, kw_only=True)
class CohortConfig:
    """A `[cohorts.NAME]` table."""

    sources: tuple[SourceConfig, ...] = ()
    exclusions: tuple[ExclusionConfig, ...] = ()
    splits: tuple[SplitConfig, ...] = ()
    analyses: tuple[AnalysisConfig, ...] = ()
    scores: tuple[ScoreConfig, ...] = ()

    def __post_init__(self) -> None:
        _require_unique_names("splits", [split.name for split in self.splits])


@dataclass(frozen=True, kw_only=True)
class DownloadsConfig:
    """The `[downloads]` table, with the download arguments of `Warehouse.fetch`."""

    cache: str | None = None
    retries: int = DEFAULT_RETRY_COUNT
    addresses: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.retries < 0:
            raise UsageError(t"{Option('retries')} must be 0 or more, not {self.retries}.")
        merge_default_addresses(self.addresses)  # validates the service names and URLs


@dataclass(frozen=True, kw_only=True)
class ReportsConfig:
    """The `[reports]` table. `directory` receives the page of each run that a sync makes."""

    directory: str


@dataclass(frozen=True, kw_only=True)
class Config:
    """A whole configuration file."""

    downloads: DownloadsConfig = field(default_factory=DownloadsConfig)
    reports: ReportsConfig | None = None
    references: tuple[ReferenceConfig, ...] = ()
    cohorts: Mapping[str, CohortConfig] = field(default_factory=dict)
    analyses: tuple[SharedAnalysisConfig, ...] = ()
    scores: tuple[SharedScoreConfig, ...] = ()

    def __post_init__(self) -> None:
        if not (self.references or self.cohorts or self.analyses or self.scores):
            raise UsageError("Nothing is declared. Add [[cohorts.NAME.sources]] or [[references]].")
        analyses = [*self.analyses, *(analysis for cohort in self.cohorts.values() for analysis in cohort.analyses)]
        _require_unique_names("analyses", [analysis.name for analysis in analyses if analysis.name])


def read_config(path: Path) -> Config:
    """Parse and validate the configuration file at `path`.

    Raises:
        InputError: The file is unreadable or is not TOML.
        UsageError: A key is unknown, missing or invalid. The message gives its location.
    """
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if location := next(find_empty_values(document), None):
            raise EmptyValueError(location)
        return validate_dataclass(Config, document, strict=True)
    except OSError as error:
        raise InputError(f"{error.strerror}. sync reads its cohorts and sources from this file.", path=path) from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"this is not valid TOML: {error}.", path=path) from None
    except UsageError as error:
        raise UsageError(render_message(t"{path}: {error}", format_config_option)) from None


def _require_unique_names(table: str, names: list[str]) -> None:
    if duplicates := [(name, count) for name, count in Counter(names).items() if count > 1]:
        name, count = duplicates[0]
        raise UsageError(f"{count} {table} are named {name!r}. Names must be unique.")
