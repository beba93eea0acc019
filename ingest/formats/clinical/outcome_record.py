"""One outcome of one row of a clinical table."""

from typing import NamedTuple

import pyarrow as pa


class Outcome(NamedTuple):
    """A row of `_store.outcomes`.

    Attributes:
        record: The 0-based row of the table.
        endpoint: The name of the endpoint.
        days: The time to the event or to censoring. It is NaN, until validated, if the cell is not a number.
        event: 1 for an event and 0 for censoring.
        problem: The reason that the outcome is unusable.
        contact_only: Whether the table has follow-up dates only, and so cannot report a death.
    """

    record: int
    endpoint: str
    days: float | None
    event: int | None
    problem: str | None = None
    contact_only: bool = False


OUTCOME_SCHEMA = pa.schema(
    zip(Outcome._fields, [pa.int32(), pa.string(), pa.float64(), pa.int32(), pa.string(), pa.bool_()], strict=True)
)
