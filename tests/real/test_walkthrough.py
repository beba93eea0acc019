"""The walkthrough's commands run on real TCGA-STAD, and its queries print what it shows."""

from tests.support import manual
from tests.support.paths import PROJECT_ROOT


def test_walkthrough_commands_print_documented_output(data_directory, tmp_path, monkeypatch, blank_figures):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("METHYLHOUSE_DB", raising=False)
    for directory in (
        data_directory / "reference",
        data_directory / "cohorts/tcga_stad",
        data_directory / "cohorts/tcga_reference",
    ):
        (tmp_path / directory.name).symlink_to(directory)
    compared_count = 0
    for language, code in manual.list_code_blocks(PROJECT_ROOT / "docs/walkthrough.md"):
        if language == "bash":
            stdout = [manual.run_command(command) for command in manual.split_commands(code)][-1]
        else:
            expected, actual = (text.replace(f"{tmp_path.resolve()}/", "").split() for text in (code, stdout))
            assert expected == actual
            compared_count += 1
    assert compared_count
