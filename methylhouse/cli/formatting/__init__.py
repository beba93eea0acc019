"""The text of the API's results. Importing this package registers it with `render_message`; it needs no typer."""

from methylhouse.cli.formatting import analyses, curation, loads, notebook, operations, queries, sync

__all__ = ["analyses", "curation", "loads", "notebook", "operations", "queries", "sync"]
