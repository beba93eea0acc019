"""Every `reads=` declaration in the analyses, checked against DuckDB's parse tree of its query."""

import ast
import inspect
from pathlib import Path

import pytest

import methylhouse.analyses
from methylhouse.analyses.framework.dependencies import Dependency, get_relation_keys
from methylhouse.analyses.framework.inputs import Inputs
from methylhouse.warehouse.syntax_tree import list_nodes, list_relations

# Small runs that together reach every call of `run_query`.
RUNS = [
    ("silencing", {"svm": False, "window": 1000}),
    ("signature", {"folds": 3, "resamples": 100}),
    ("forest", {"trees": 20, "splits": 2}),
    ("instability", {"permutations": 99}),
    ("subtypes", {"protocol": "paper", "k": 2, "runs": 2, "iterations": 10, "top": 30, "folds": 0}),
    ("diff", {"sex_chromosomes": "drop"}),
    ("enrich", {"run": 1}),
    ("enrich", {"run": 6}),
    ("composition", {}),
    ("dmr", {}),
    ("oncoprint", {}),
    ("marker", {"marker": "score:risk"}),
    ("score", {"model": "prolaris"}),
]


def list_query_call_sites():
    """Return the path and line range of each `.run_query(...)` call in the analyses."""
    return [
        (path.resolve(), range(node.lineno, node.end_lineno + 1))
        for path in Path(methylhouse.analyses.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and getattr(node.func, "attr", None) == "run_query"
    ]


def list_undeclared_keys(sql, reads, frames=()):
    cte_names = {entry["key"] for node in list_nodes(sql) for entry in node.get("cte_map", {}).get("map", ())}
    required_keys = {
        key for relation in list_relations(sql) - cte_names - set(frames) for key in get_relation_keys(relation)
    }
    return required_keys - {key for dependency in reads for key in dependency.input_keys}


@pytest.mark.extended
def test_declarations_cover_queried_relations(demo_db, write_file, monkeypatch):
    run_query, executed_lines = Inputs.run_query, set()

    def run_checked_query(inputs, sql, *, reads, **parameters):
        caller = inspect.currentframe().f_back
        executed_lines.add((Path(caller.f_code.co_filename).resolve(), caller.f_lineno))
        assert not list_undeclared_keys(sql, reads, parameters.get("frames", ())), sql
        return run_query(inputs, sql, reads=reads, **parameters)

    monkeypatch.setattr(Inputs, "run_query", run_checked_query)
    genes = demo_db.sql("SELECT DISTINCT gene FROM promoter_probes SEMI JOIN expression USING (gene) ORDER BY 1").gene
    probe = demo_db.sql("SELECT min(probe_id) AS probe_id FROM promoter_probes").probe_id[0]
    demo_db.load_reference(
        "model", write_file("custom.tsv", [("feature", "coefficient"), (genes[0], 1), (genes[1], -1)])
    )
    data_dependent_runs = [
        *(("marker", {"marker": marker}) for marker in (probe, f"gene:{genes[0]}", f"promoter:{genes[0]}")),
        ("enrich", {"file": write_file("genes.txt", "\n".join(genes[:20]))}),
        ("score", {"model": "custom"}),
    ]
    for analysis, options in [*RUNS, *data_dependent_runs]:
        demo_db.run(analysis, cohort="demo", **options)

    unreached_sites = [
        (path, lines)
        for path, lines in list_query_call_sites()
        if executed_lines.isdisjoint((path, line) for line in lines)
    ]
    assert not unreached_sites


def test_incomplete_declaration_is_detected():
    sql = "WITH p AS (FROM main.probes) FROM p WHERE probe_id IN (SELECT probe_id FROM masks)"
    assert list_undeclared_keys(sql, [Dependency.PROBES]) == set(Dependency.MASKS.input_keys)


def test_declared_relations_exist(db):
    defined_names = {name.removeprefix("main.") for name in db._store.definitions.by_name}
    assert {relation for dependency in Dependency for relation in dependency.relations} <= defined_names
