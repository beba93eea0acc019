"""The SQLAlchemy engine, and connections that stay open across a write."""

import subprocess
import sys

import pandas as pd
import pytest
import sqlalchemy as sa


@pytest.mark.extended
def test_engine_reflects_and_selects_but_rejects_writes(demo_db):
    engine = demo_db.engine()
    assert {"patients", "methylation"} <= set(sa.inspect(engine).get_view_names())
    genes = sa.Table("genes", sa.MetaData(), schema="silencing", autoload_with=engine)
    assert "silenced" in genes.c
    samples = sa.Table("samples", sa.MetaData(), autoload_with=engine)
    assert len(pd.read_sql(sa.select(samples).where(samples.c.tissue == "normal"), engine)) == 40
    with engine.connect() as connection, pytest.raises(sa.exc.DBAPIError, match="read-only"):
        connection.execute(sa.text("DELETE FROM _store.loads"))


def test_open_connection_blocks_no_write_and_later_calls_see_it(db, write_file):
    db.ingest("clinical", write_file("a.tsv", [["patient", "age"], ["A", 50]]), cohort="x")
    engine, count_query = db.engine(), "SELECT count(*) FROM patients"
    assert db.sql(count_query).iat[0, 0] == 1
    with engine.connect() as connection:
        assert connection.scalar(sa.text(count_query)) == 1
        second_file = write_file("b.tsv", [["patient", "age"], ["B", 60]])
        command = [
            sys.executable,
            "-m",
            "methylhouse",
            "ingest",
            "clinical",
            second_file,
            "--cohort",
            "x",
            "--db",
            db.path,
        ]
        subprocess.run(command, check=True, capture_output=True)
        assert connection.scalar(sa.text(count_query)) == 1
    assert (
        db.sql(count_query).iat[0, 0]
        == db.arrow(count_query)[0][0].as_py()
        == pd.read_sql(count_query, engine).iat[0, 0]
        == 2
    )
