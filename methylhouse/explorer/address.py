"""The address of a page, which is all of its state."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import urlencode

from starlette.requests import Request

from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.quoting import parse_condition

FILTER_PARAMETERS = ("cohort", "where")
_TRANSPORT_PARAMETERS = ("token", "item", "format")  # they select a representation of a page, and not the page

type ParameterValue = str | int | list[str] | None


@dataclass(frozen=True)
class Address:
    """A path and its non-empty query parameters, in order."""

    path: str
    parameters: tuple[tuple[str, str], ...] = ()

    @classmethod
    def from_request(cls, request: Request) -> Self:
        """Return the address of the page that `request` asks for, or that it downloads a part of."""
        pairs = request.query_params.multi_items()
        kept_pairs = (pair for pair in pairs if pair[1].strip() and pair[0] not in _TRANSPORT_PARAMETERS)
        return cls(request.scope["path"], tuple(dict.fromkeys(kept_pairs)))

    def __str__(self) -> str:
        return f"{self.path}?{urlencode(self.parameters, safe=':,')}".removesuffix("?")

    def get_values(self, name: str) -> list[str]:
        """Return every value of the parameter `name`."""
        return [value for key, value in self.parameters if key == name]

    def get_value(self, name: str) -> str | None:
        """Return the last value of the parameter `name`, if any."""
        return next(reversed(self.get_values(name)), None)

    def require_value(self, name: str) -> str:
        """Return the value of the parameter `name`, or raise `UsageError`."""
        if (value := self.get_value(name)) is None:
            raise UsageError(f"This address lacks the parameter {name}. Use the search, or a link of another page.")
        return value

    @property
    def cohort(self) -> str | None:
        """The selected cohort, or None for all."""
        return self.get_value("cohort")

    @property
    def where(self) -> str | None:
        """The conjunction of the filters. Reading it raises `UsageError` if one of several is not a SQL condition."""
        conditions = self.get_values("where")
        return " AND ".join(map(parse_condition, conditions) if len(conditions) > 1 else conditions) or None

    def replace(self, **values: ParameterValue) -> Address:
        """Return this address with the parameters in `values` replaced. None removes one, and a list repeats it."""
        pairs = [pair for pair in self.parameters if pair[0] not in values]
        for name, value in values.items():
            pairs += [
                (name, str(entry)) for entry in (value if isinstance(value, list) else [value]) if entry is not None
            ]
        return Address(self.path, tuple(pairs))

    def link_to(self, path: str, **values: ParameterValue) -> Address:
        """Return the address of another page, with this page's cohort and filters unless `values` replaces them."""
        return Address(path, tuple(pair for pair in self.parameters if pair[0] in FILTER_PARAMETERS)).replace(**values)
