from dataclasses import replace

import pytest

from methylhouse.warehouse.definitions import Definitions
from methylhouse.warehouse.quoting import normalize_sql
from methylhouse.warehouse.tables import INTEGER, NUMBER, define_table


def build_definitions(comment="One row per run.", column=(NUMBER, "A value.")):
    return Definitions({"example": [define_table("results", comment, value=column)]})


def test_result_comments_change_only_comments_digest():
    original, reworded = build_definitions(), build_definitions("Reworded.", (NUMBER, "Reworded."))
    assert original.digest == reworded.digest
    assert original.comments_digest != reworded.comments_digest


def test_result_column_type_changes_digest():
    assert build_definitions().digest != build_definitions(column=(INTEGER, "A value.")).digest


def test_sql_comments_and_layout_do_not_change_digests():
    original, reformatted = build_definitions(), build_definitions()
    for name, definition in reformatted.by_name.items():
        sql = definition.sql.replace("\n", " -- it's from _store.matrix\n\n    ") + "/* end */"
        reformatted.by_name[name] = replace(definition, sql=sql, comment="Reworded.")
    assert (original.digest, original.table_digests) == (reformatted.digest, reformatted.table_digests)


@pytest.mark.parametrize(
    ("first", "second"),
    [("'a  b'", "'a b'"), ("'--a'", "'--b'"), ('"a--b"', '"a--c"'), ("'a''b'", "'a' 'b'"), ("a b", "ab")],
)
def test_normalization_distinguishes_literals_and_identifiers(first, second):
    assert normalize_sql(f"SELECT {first}") != normalize_sql(f"SELECT {second}")


def test_macro_change_alters_digests_of_dependent_tables_only():
    original, changed = build_definitions(), build_definitions()
    macro = changed.by_name["_store.probes_near_tss"]
    changed.by_name[macro.name] = replace(macro, sql=macro.sql.replace("10000", "20000"))
    changed_tables = {name for name, digest in changed.table_digests.items() if digest != original.table_digests[name]}
    assert changed_tables == {"_store.probe_links", "_store.promoter_links", "_store.promoter_rows"}
    assert original.digest != changed.digest
