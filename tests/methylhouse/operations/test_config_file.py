"""Validation of methylhouse.toml."""

import re

import pytest

from methylhouse.operations.config_file import read_config
from methylhouse.operations.reruns import list_run_tasks
from methylhouse.warehouse.errors import MethylhouseError
from tests.support import lab
from tests.support.paths import PROJECT_ROOT

SOURCE_TOML = '[[cohorts.lab.sources]]\nkind = "methylation"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "Nothing is declared."),
        ("[cohort.lab]", "No key named 'cohort'. Did you mean cohorts?"),
        (SOURCE_TOML + 'pth = "a"', "cohorts.lab.sources[1]: No key named 'pth'. Did you mean path?"),
        (SOURCE_TOML, "Set exactly one of the keys path, url, xena, gdc, geo."),
        (SOURCE_TOML + "path = 3", "cohorts.lab.sources[1].path must be a string, not 3."),
        (SOURCE_TOML + 'path = "a"\nunit = "tpm"', "No unit named 'tpm'"),
        (SOURCE_TOML + 'path = "a"\ngenome = "hg19"', "genome does not apply to methylation"),
        (SOURCE_TOML + 'url = "ftp://localhost/a"', "url must begin with http"),
        ('[[references]]\nkind = "probe"\npath = "a"', "Did you mean probes?"),
        ('[[cohorts.lab.exclusions]]\nids = ["a"]', "cohorts.lab.exclusions[1]: the key reason is missing."),
        ('[[cohorts.lab.splits]]\nname = "a"\n' * 2, "2 splits are named 'a'"),
        ('[[cohorts.lab.analyses]]\nanalysis = "silence"', "analyses[1]: No analysis named 'silence'"),
        (lab.ANALYSIS + "sed = 1", "analyses[1]: No parameter named 'sed'. Did you mean seed?"),
        (lab.ANALYSIS + "seed = -1", "analyses[1]: the key seed must be at least 0"),
        ("[downloads]\nretries = -1", "downloads: the key retries must be 0 or more"),
        ('[downloads.addresses]\nxena = "http://localhost"', "No address named 'xena'"),
        (SOURCE_TOML + 'path = "C:\\Users\\a"', "this is not valid TOML"),
    ],
)
def test_invalid_config_error_names_the_key(write_file, text, message):
    with pytest.raises(MethylhouseError, match=re.escape(message)):
        list_run_tasks(read_config(write_file("methylhouse.toml", text)))


def test_byte_order_mark_and_crlf_are_accepted(write_file):
    windows_path = write_file("windows.toml", "\ufeff" + lab.SOURCES.replace("\n", "\r\n"))
    assert read_config(windows_path) == read_config(write_file("plain.toml", lab.SOURCES))


def test_invalid_config_stops_sync_before_loading_and_appears_in_status(new_db, lab_directory, run_cli):
    lab.write_config(lab_directory, lab.ANALYSIS + "sed = 1")
    result = run_cli(new_db, "sync", lab_directory / "methylhouse.toml")
    assert (result.exit_code, new_db.path.exists()) == (1, False)
    assert "'sed'" in result.stderr
    assert "'sed'" in str(new_db.status())


def test_documented_example_is_valid(write_file):
    page = (PROJECT_ROOT / "docs" / "operations.md").read_text()
    example = write_file("methylhouse.toml", re.search(r"```toml\n(.*?)```", page, re.S)[1])
    assert [task.analysis.name for task in list_run_tasks(read_config(example))] == [
        "silencing",
        "signature",
        "score",
    ]
