"""Inspection of a SELECT statement through DuckDB's parse tree."""

import json
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import duckdb


@cache
def list_nodes(sql: str) -> tuple[Mapping[str, Any], ...]:
    """Parse the SELECT statement `sql`, and return every node of its `json_serialize_sql` tree in preorder."""

    def walk_tree(node: object) -> Iterator[Mapping[str, Any]]:
        if isinstance(node, dict):
            yield node
            node = list(node.values())
        if isinstance(node, list):
            for child in node:
                yield from walk_tree(child)

    with duckdb.connect() as engine:
        [(tree,)] = engine.execute("SELECT json_serialize_sql(?::VARCHAR)", [sql]).fetchall()
    return tuple(walk_tree(json.loads(tree)))


def list_relations(sql: str) -> set[str]:
    """Return the tables, views, CTEs and table functions in the FROM clauses of `sql`.

    Names are lowercase, and qualified by their schema unless that is `main`.
    """
    names = set()
    for node in list_nodes(sql):
        if node.get("type") == "BASE_TABLE":
            names.add((node["schema_name"], node["table_name"]))
        elif node.get("type") == "TABLE_FUNCTION":
            names.add((node["function"]["schema"], node["function"]["function_name"]))
    return {f"{schema or 'main'}.{name}".lower().removeprefix("main.") for schema, name in names}


def has_unnamed_columns(sql: str) -> bool:
    """Return whether `sql` selects columns without naming them: by `*`, `COLUMNS(...)` or position."""
    return any(node.get("class") in ("STAR", "POSITIONAL_REFERENCE") for node in list_nodes(sql))
