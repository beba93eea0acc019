"""The progress events that `build_demo` yields, in order."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

type DemoEvent = CohortLoaded | PaperAnalysisFinished | GeneralAnalysesFinished | DemoFinished


@dataclass(frozen=True)
class CohortLoaded:
    """The simulated cohort is in the warehouse.

    Attributes:
        cohort: The name of the cohort.
        warehouse_path: The warehouse file.
        ground_truth_directory: The directory that lists the planted features and each tumor's latent factors.
    """

    cohort: str
    warehouse_path: Path
    ground_truth_directory: Path


@dataclass(frozen=True)
class PaperAnalysisFinished:
    """One paper's analysis has run.

    Attributes:
        analysis: The name of the analysis.
        finding: The run's stored finding.
    """

    analysis: str
    finding: str


@dataclass(frozen=True)
class GeneralAnalysesFinished:
    """The general analyses have run. The demo writes no reports for them.

    Attributes:
        run_ids: The run ID of each analysis, by name.
    """

    run_ids: Mapping[str, int]


@dataclass(frozen=True)
class DemoFinished:
    """Every page is written.

    Attributes:
        overview_path: The page that links to all others.
        warehouse_path: The warehouse file.
    """

    overview_path: Path
    warehouse_path: Path
