"""SQL text: quoting, parsing of user-supplied conditions, and normalization."""

import re

import duckdb

from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.syntax_tree import list_nodes

# Comments match without a capture. The group captures a literal, a possibly dotted name, or one other character.
_TOKEN_PATTERN = re.compile(r"""--[^\n]*|/\*.*?\*/|((?:'[^']*')+|(?:[\w.]+|"[^"]*")+|\S)""", re.DOTALL)


def quote_identifier(identifier: str) -> str:
    """Return `identifier` in double quotes, escaped."""
    return '"' + identifier.replace('"', '""') + '"'


def quote_qualified_name(qualified_name: str) -> str:
    """Quote each dot-separated part of `qualified_name`."""
    return ".".join(map(quote_identifier, qualified_name.split(".")))


def quote_literal(value: str) -> str:
    """Return `value` as a SQL string literal."""
    return "'" + value.replace("'", "''") + "'"


def normalize_sql(sql: str) -> str:
    """Return the tokens of `sql` separated by single spaces, without comments. For comparison, not for execution."""
    return " ".join(filter(None, _TOKEN_PATTERN.findall(sql)))


def parse_condition(expression: str) -> str:
    """Parse `expression` and return it in parentheses, so that it cannot alter the query that embeds it.

    Raises:
        UsageError: `expression` is not exactly one SQL expression.
    """
    try:
        return f"({duckdb.SQLExpression(expression)})"
    except duckdb.Error as error:
        raise UsageError(f"{expression!r} is not one SQL condition: {summarize_error(error)}") from None


def list_column_references(condition: str, *, dotted: bool = False) -> tuple[str, ...]:
    """Return the names of the columns that a condition refers to.

    Args:
        condition: A result of `parse_condition`.
        dotted: Keep qualifiers as part of each name.
    """
    references = (node for node in list_nodes(f"SELECT {condition}") if node.get("class") == "COLUMN_REF")
    return tuple(".".join(node["column_names"] if dotted else node["column_names"][-1:]) for node in references)


def summarize_error(error: Exception) -> str:
    """Return the message of a DuckDB `error` on one line, with its suggestions but without the query excerpt."""
    return " ".join(str(error).split("\n\nLINE ")[0].split())
