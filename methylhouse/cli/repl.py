"""Query results on the terminal, and the interactive SQL prompt."""

import atexit
import sys
from contextlib import suppress
from pathlib import Path
lazy import readline
lazy import shutil
lazy import tempfile

import typer

from methylhouse.api import Warehouse
from methylhouse.cli.terminal import print_message
from methylhouse.warehouse.errors import MethylhouseError, UnknownNameError

_MAX_TABLE_ROWS = 1000
_MAX_HISTORY_LINES = 1000
_EMPTY_CHECK_BYTES = 10_000
_QUIT_COMMANDS = (".quit", ".exit", "exit", "quit")
_NUMERIC_TYPE_SUFFIXES = ("int", "integer", "float", "double", "decimal")
_HELP = """End a query with a semicolon. Tab completes names.
  .views          list the views
  .views NAME     show a view's columns
  .quit           leave (or Ctrl-D)"""
_VIEWS_SQL = """SELECT if(schema_name = 'main', '', schema_name || '.') || view_name AS view,
                       split_part(comment, '. ', 1) AS holds
                FROM duckdb_views() WHERE NOT internal AND schema_name <> '_store' ORDER BY schema_name <> 'main', 1"""
_COLUMNS_SQL = """SELECT column_name AS "column", data_type AS type, comment FROM duckdb_columns()
                  WHERE ? IN (schema_name || '.' || table_name, if(schema_name = 'main', table_name, NULL))"""
_COMPLETIONS_SQL = """
    SELECT DISTINCT unnest([column_name, if(schema_name = 'main', '', schema_name || '.') || table_name])
    FROM duckdb_columns() WHERE NOT internal AND schema_name <> '_store' """


def print_query(db: Warehouse, query: str, format: str, *, raw: bool = False) -> None:
    """Print the result of `query` and, if it has no rows, suggestions for its unknown names.

    Args:
        db: The warehouse.
        query: A read-only query.
        format: `table`, or a format of `Warehouse.save`.
        raw: As in `Warehouse.save`.
    """
    has_rows = _print_table(db, query) if format == "table" else _print_file(db, query, format, raw=raw)
    if not has_rows:
        for suggestion in db.suggest(query):
            print_message(suggestion, to_stderr=True)


def _print_file(db: Warehouse, query: str, format: str, *, raw: bool) -> bool:
    """Write the whole result to standard output in a file format, and return whether it has rows."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "result")
        db.save(query, path, format, raw=raw)
        with path.open("rb") as stream:
            shutil.copyfileobj(stream, sys.stdout.buffer)
            stream.seek(0)
            first_lines = stream.read(_EMPTY_CHECK_BYTES).strip(b"[]\t\n").splitlines()
    header_line_count = 0 if format == "json" else 1
    return len(first_lines) > header_line_count


def _print_table(db: Warehouse, query: str, *parameters: str) -> bool:
    """Print up to `_MAX_TABLE_ROWS` rows in aligned columns, and return whether there were any."""
    with db.relation(query, parameters) as relation:
        header = relation.columns
        aligners = [
            str.rjust if column_type.id.endswith(_NUMERIC_TYPE_SUFFIXES) else str.ljust
            for column_type in relation.types
        ]
        casts = ", ".join(f"#{number}::VARCHAR" for number in range(1, len(header) + 1))
        rows = relation.limit(_MAX_TABLE_ROWS + 1).project(casts).fetchall()
    body = [[_format_cell(cell) for cell in row] for row in rows[:_MAX_TABLE_ROWS]]
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    for line in (header, ["-" * width for width in widths], *body):
        cells = (align(cell, width) for align, cell, width in zip(aligners, line, widths, strict=True))
        typer.echo("  ".join(cells).rstrip())
    if len(rows) > _MAX_TABLE_ROWS:
        typer.echo(f"These are the first {_MAX_TABLE_ROWS:,} rows. --format csv gives them all.", err=True)
    return bool(rows)


def _format_cell(cell: str | None) -> str:
    """Escape control characters, which the terminal would otherwise interpret."""
    if cell is None:
        return "NULL"
    return cell if cell.isprintable() else repr(cell)[1:-1]


def run_repl(db: Warehouse, format: str) -> None:
    """Read and run queries until standard input ends. If that is not a terminal, the first error is raised.

    Args:
        db: The warehouse.
        format: As in `print_query`.
    """
    db.status()  # fails before the first prompt if the warehouse cannot be opened
    is_interactive = sys.stdin.isatty()
    if is_interactive:
        _configure_readline(db)
        typer.echo(f"{db.path}, read-only. {_HELP}", err=True)
    pending_query = ""
    while True:
        try:
            prompt = "...> " if pending_query else "sql> "
            line = input(prompt if is_interactive else "")
            if not pending_query and line.strip() in _QUIT_COMMANDS:
                return
            if not pending_query and line.startswith("."):
                _run_dot_command(db, *line.rstrip("; ").split()[:2])
                continue
            pending_query = f"{pending_query}\n{line}".strip()
            if _is_complete_query(pending_query):
                query, pending_query = pending_query, ""
                print_query(db, query, format)
        except EOFError:
            if pending_query and not is_interactive:
                print_query(db, pending_query, format)
            return
        except (MethylhouseError, KeyboardInterrupt) as error:
            if not is_interactive:
                raise
            pending_query = ""
            print_message(t"Error: {error}" if isinstance(error, MethylhouseError) else "", to_stderr=True)


def _is_complete_query(text: str) -> bool:
    """Test whether `text` ends with a semicolon outside a string literal."""
    return text.endswith(";") and text.count("'") % 2 == 0


def _run_dot_command(db: Warehouse, command: str, view: str | None = None) -> None:
    if command not in (".views", ".tables"):
        typer.echo(_HELP)
    elif view is None:
        _print_table(db, _VIEWS_SQL)
    else:
        with db.relation(_VIEWS_SQL) as relation:
            views = [row[0] for row in relation.fetchall()]
        if view not in views:
            raise UnknownNameError("view", view, views)
        _print_table(db, _COLUMNS_SQL, view)


def _configure_readline(db: Warehouse) -> None:
    """Enable persistent history, and Tab completion of view and column names."""
    with db.relation(_COMPLETIONS_SQL) as relation:
        names: list[str] = sorted(name for (name,) in relation.fetchall())

    def complete_name(prefix: str, index: int) -> str | None:
        matches = [name for name in names if name.startswith(prefix)]
        return matches[index] if index < len(matches) else None

    readline.set_completer(complete_name)
    readline.parse_and_bind("bind ^I rl_complete" if readline.backend == "editline" else "tab: complete")
    history_path = Path.home() / ".methylhouse_history"
    readline.set_history_length(_MAX_HISTORY_LINES)
    with suppress(OSError):
        history_path.touch(0o600)
        atexit.register(readline.write_history_file, history_path)
        readline.read_history_file(history_path)  # last, since editline raises OSError for an empty file
