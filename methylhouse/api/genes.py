"""Resolution of the gene names that a user types."""

from collections.abc import Iterable

from methylhouse.warehouse.connection import Connection
from methylhouse.warehouse.errors import UnknownNameError

ALL_GENES_SQL = """SELECT DISTINCT gene FROM (
    SELECT gene FROM _store.gene_starts UNION ALL SELECT symbol FROM _store.gene_keys
    UNION ALL SELECT gene FROM _store.gene_rows UNION ALL SELECT gene FROM _store.symbols
    UNION ALL SELECT gene FROM _store.gene_loci UNION ALL SELECT gene FROM _store.copy_number_rows
)"""


def resolve_gene_symbols(connection: Connection, names: Iterable[str]) -> list[str]:
    """Map each name to the gene's symbol in the warehouse.

    Args:
        connection: A snapshot.
        names: Current or previous symbols in any case, or Entrez or Ensembl IDs.

    Raises:
        UnknownNameError: A name matches no gene.
    """
    requested_names = [str(name) for name in names]
    keys = [[name.upper() for name in requested_names]]
    stored_symbols = connection.fetch_column(
        f"FROM ({ALL_GENES_SQL}) WHERE upper(gene) IN (SELECT unnest(?::VARCHAR[]))", keys
    )
    symbols_by_key = dict(
        connection.fetch_rows(
            "SELECT key, symbol FROM _store.gene_keys WHERE key IN (SELECT unnest(?::VARCHAR[]))", keys
        )
    )
    symbols_by_key |= {symbol.upper(): symbol for symbol in stored_symbols}

    def resolve_symbol(name: str) -> str:
        if name in stored_symbols:
            return name
        if name.upper() not in symbols_by_key:
            raise UnknownNameError("gene", name, filter(None, connection.fetch_column(ALL_GENES_SQL)))
        return str(symbols_by_key[name.upper()])

    return list(map(resolve_symbol, requested_names))
