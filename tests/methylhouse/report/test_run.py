import re
import shlex

from tests.methylhouse.report.page_text import read_page_text


def test_displayed_command_repeats_run(demo_db, run_cli, write_file, tmp_path):
    gene_list = write_file("my genes.txt", "SIM0001\nSIM0002\n")
    run = demo_db.run("enrich", cohort="demo", file=gene_list, probe_correction=False, where="sex = 'male'", fdr=0.1)
    command = re.search(
        r"To repeat it:\s+methylhouse (.*)", read_page_text(demo_db.report(run, tmp_path / "run.html"))
    )[1]
    assert "--no-probe-correction" in command and "--min-size" not in command
    assert run_cli(demo_db, *shlex.split(command), "--rerun").exit_code == 0
    original_params, repeated_params = demo_db.sql("SELECT params FROM runs").params
    assert repeated_params == original_params
