"""Queries, and suggestions for the names in them."""

import subprocess
import sys


def test_suggestions_have_fields_and_text(demo_db):
    misspelled, lowercase = demo_db.suggest("FROM expression WHERE cohort = 'dmeo' AND gene IN ('SIM0716', 'sim0594')")
    assert (misspelled.error.kind, misspelled.error.suggestions, misspelled.stored_name) == ("cohort", ("demo",), None)
    assert str(misspelled) == "No cohort named 'dmeo'. Did you mean demo?"
    assert str(lowercase) == "sim0594 is stored as SIM0594."


def test_status_and_relation_import_neither_pydantic_nor_numpy(loaded_db):
    program = """
import sys, methylhouse
db = methylhouse.connect(sys.argv[1])
str(db.status())
with db.relation("FROM patients") as relation:
    relation.fetchall()
print(*sys.modules)"""
    process = subprocess.run(
        [sys.executable, "-c", program, loaded_db.path], capture_output=True, text=True, check=True
    )
    assert {"duckdb", "numpy", "pydantic"} & set(process.stdout.split()) == {"duckdb"}
