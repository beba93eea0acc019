"""The verdict of a run: what the analysis claims, unless a diagnostic shows that a confounder can explain it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from methylhouse.analyses.framework.result import Result

type Verdict = Literal["signal", "no_signal", "confounded"]
type CheckOutcome = Literal["passed", "adjusted", "failed", "not_checked"]


@dataclass(frozen=True, kw_only=True)
class Diagnostic:
    """A row of the view `diagnostics`.

    Attributes:
        name: The check, in snake case: `batch`, `purity`, `duplicates`, `proportional_hazards`, ...
        outcome: `adjusted` if the analysis corrected for what the check found, and `failed` if it could not.
        message: One or two sentences on what was found and done.
        variable: The variable that was checked.
        statistic: The check's statistic, which `message` describes.
        p: The check's p value.
        is_confounder: Whether a failure makes the verdict `confounded`. It is not stored.
    """

    name: str
    outcome: CheckOutcome
    message: str
    variable: str | None = None
    statistic: float | None = None
    p: float | None = None
    is_confounder: bool = True


def find_confounder(diagnostics: Sequence[Diagnostic]) -> Diagnostic | None:
    """Return the first failed check for a confounder."""
    return next((check for check in diagnostics if check.is_confounder and check.outcome == "failed"), None)


def apply_verdict(
    result: Result, diagnostics: Sequence[Diagnostic], claim_columns: Mapping[str, Sequence[str]], protocol: str
) -> tuple[Verdict | None, Result]:
    """Decide the verdict, and put it with its reason on the first line of the finding.

    Args:
        result: What the analysis returned. Without a `claim` it has no verdict.
        diagnostics: The run's checks.
        claim_columns: By table, the Boolean columns that mark a row as significant. They become false if the run is
            confounded.
        protocol: The run's protocol. A signal under `paper` is labeled as optimistic.
    """
    if result.claim is None:
        return None, result
    if confounder := find_confounder(diagnostics):
        tables = {
            name: rows.assign(**dict.fromkeys(claim_columns.get(name, ()), False)) if len(rows) else rows
            for name, rows in result.tables.items()
        }
        finding = (
            f"Confounded: {confounder.message}\n"
            f"Nothing is listed as significant, because the confounder can explain this result: {result.finding}"
        )
        return "confounded", replace(result, finding=finding, tables=tables)
    label = "No signal"
    if result.claim.has_signal:
        label = "Signal under the paper's optimistic protocol" if protocol == "paper" else "Signal"
    finding = f"{label}: {result.claim.reason}\n{result.finding}".rstrip()
    return "signal" if result.claim.has_signal else "no_signal", replace(result, finding=finding)
