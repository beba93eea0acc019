"""The types that every service client returns."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

lazy from methylhouse.ingest.services.download import Downloader


class Offer(NamedTuple):
    """The aliquots that a service publishes for one assay and platform.

    Attributes:
        assay: The assay, or None if it is not supported.
        platform: The array, GPL accession or sequencing strategy, if the service states one.
        aliquot_count: The number of files, matrix columns or samples that the service lists.
        paths: The downloaded files that contain only these aliquots.
        sample_ids: The IDs of the samples, for aliquots that `paths` cannot identify.
    """

    assay: str | None
    platform: str | None
    aliquot_count: int
    paths: Collection[Path] = ()
    sample_ids: Collection[str] = ()


@dataclass(frozen=True)
class Download:
    """An up-to-date copy of a source in the cache.

    Attributes:
        path: The file or directory to load.
        list_offers: Returns what the service publishes. It may read the files, so it is called only on demand.
        platforms_by_path: The methylation array of each file for which the service states one.
    """

    path: Path
    list_offers: Callable[[], Sequence[Offer]] = tuple
    platforms_by_path: Mapping[Path, str] = frozendict()


@dataclass(frozen=True)
class RemoteSource:
    """A source on a service. No request is sent until `download` is called.

    Attributes:
        kind: The kind of data or reference, or `study` for a directory of several kinds.
        label: The name under which its loads are recorded.
        download: Updates the cache.
        options: The ingest options that its files require.
        bundle: The project that it is an optional part of, if any: not every project has every part.
        is_optional: Whether a fetch succeeds although this source fails.
        is_default: Whether it is fetched with its project. If not, it is fetched only when its kind is requested.
    """

    kind: str
    label: str
    download: Callable[[Downloader], Download]
    options: Mapping[str, Any] = frozendict()
    bundle: str | None = None
    is_optional: bool = False
    is_default: bool = True
