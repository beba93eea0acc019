"""The return types of an analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import pandas as pd

HELD_OUT_COHORT_PART = "external"  # the `part` of the metrics of one pooled cohort, by a model of the others


class Step(NamedTuple):
    """A row of the view `run_steps`, which commands print.

    Attributes:
        step: What was counted, such as the probes that a filter removed.
        n: The count.
        note: Further detail.
    """

    step: str
    n: int | None = None
    note: str | None = None


class Claim(NamedTuple):
    """What an analysis concludes, before the framework takes confounders into account.

    Attributes:
        has_signal: Whether the evidence supports the effect that the analysis looks for.
        reason: One sentence, ending in a period, that continues `Signal:` or `No signal:`.
    """

    has_signal: bool
    reason: str


@dataclass(frozen=True, kw_only=True)
class Result:
    """Everything that a run stores.

    Attributes:
        finding: A summary in two or three plain sentences, which follows the line with the verdict.
        claim: The basis of the verdict. None for a run that claims nothing.
        tables: Result tables by name, with exactly the declared columns. Any table may be omitted.
        scores: The columns `sample_id` and `score`, and any of `value`, `label` and `part`.
        metrics: The columns `model`, `part`, `metric` and `value`, and any of `horizon`, `lower`, `upper` and
            `run_cohort`.
        steps: Steps that follow those recorded through `Inputs.record_step`.
        stopped_at: The step after which no sample or feature remained.
        model: The name of the stored or published model that was applied.
    """

    finding: str
    claim: Claim | None = None
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    scores: pd.DataFrame | None = None
    metrics: pd.DataFrame | Sequence[Mapping[str, Any]] = ()
    steps: Sequence[Step] = ()
    stopped_at: str | None = None
    model: str | None = None


@dataclass(frozen=True)
class Hits:
    """A list of features that a run selected.

    Attributes:
        name: The list's label.
        kind: The type of its features.
        selected: The selected features.
        tested: All tested features, which are the background of an enrichment test.
        from_probes: Whether genes were selected through their CpGs.
    """

    name: str
    kind: Literal["gene", "probe"]
    selected: Sequence[str]
    tested: Sequence[str]
    from_probes: bool = False
