"""Sync as real commands on a simulated cohort: month by month, beside readers and writers, and replaced often."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
from cohorts import CohortCache

REPLACEMENT_COUNT = 20
WAREHOUSE_NAME = "methylhouse.duckdb"
SOURCE_TOML = '[[cohorts.{}.sources]]\nkind = "{}"\npath = "{}"\n'
CHECKSUM_SQL = "SELECT count(*), sum(beta::DECIMAL(5, 4)) FROM methylation WHERE probe_id < 'cg001'"


def start_command(directory: Path, *arguments: str) -> subprocess.Popen[str]:
    command = [sys.executable, "-m", "methylhouse", *arguments, "--db", WAREHOUSE_NAME]
    return subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, text=True)


def wait_for_output(process: subprocess.Popen[str]) -> str:
    output = process.communicate()[0]
    assert process.returncode == 0, output
    return output


def run_command(directory: Path, *arguments: str) -> str:
    return wait_for_output(start_command(directory, *arguments))


def query_rows(directory: Path, query: str) -> list[str]:
    return run_command(directory, "sql", query, "--format", "csv").splitlines()[1:]


def write_sample_range(betas: Path, target: Path, first_sample: int, last_sample: int) -> None:
    """Copy the 1-based, inclusive range of sample columns from `betas` to `target`."""
    target.parent.mkdir(exist_ok=True)
    with target.open("w") as file:
        subprocess.run(["cut", "-f", f"1,{first_sample + 1}-{last_sample + 1}", betas], stdout=file, check=True)


def check_monthly_syncs(cohort_directory: Path, directory: Path) -> None:
    split = '[[cohorts.sim.splits]]\nname = "mine"\nfraction = 0.6\n'
    (directory / "methylhouse.toml").write_text(SOURCE_TOML.format("sim", "methylation", "drops") + split)
    members_before: set[str] = set()
    for month in range(3):
        write_sample_range(
            cohort_directory / "betas.tsv", directory / "drops" / f"{month}.tsv", 100 * month + 1, 100 * month + 100
        )
        run_command(directory, "sync")
        members_after = set(query_rows(directory, "FROM splits WHERE split IN ('mine', 'holdout')"))
        [load_count] = query_rows(directory, "SELECT used FROM _store.counters WHERE name = 'load'")
        print(
            f"Month {month + 1}: {load_count} files read so far, "
            f"{len(members_before - members_after)} of {len(members_before)} split assignments changed"
        )
        members_before = members_after


def check_concurrent_writers(cohort_directory: Path, directory: Path) -> None:
    """Run three writers and two readers on the warehouse that `check_monthly_syncs` built."""
    write_sample_range(cohort_directory / "betas.tsv", directory / "drops" / "3.tsv", 301, 550)
    (directory / "other.toml").write_text(SOURCE_TOML.format("other", "methylation", cohort_directory / "betas.tsv"))
    run_command(
        directory, "ingest", "clinical", str(cohort_directory / "patients.tsv"), "--cohort", "sim", "--allow-unmatched"
    )
    run_command(directory, "ingest", "samples", str(cohort_directory / "samples.tsv"), "--cohort", "sim")
    with duckdb.connect(directory / WAREHOUSE_NAME, read_only=True) as reader:
        checksum = reader.execute(CHECKSUM_SQL).fetchall()
        commands = (["sync"], ["sync", "other.toml"], ["run", "diff", "--cohort", "sim", "--by", "holdout"])
        writers, profile_counts = [start_command(directory, *arguments) for arguments in commands], []
        while any(writer.poll() is None for writer in writers):
            profile_counts += query_rows(directory, "SELECT count(*) FROM profiles")
        list(map(wait_for_output, writers))
        print("A read-only client saw the same before and after:", reader.execute(CHECKSUM_SQL).fetchall() == checksum)
    print(f"None of {len(profile_counts)} queries failed meanwhile. They counted these profiles:", set(profile_counts))
    print(
        "Profiles of 1100, runs of 1:",
        query_rows(directory, "SELECT count(*), (SELECT count(*) FROM runs) FROM profiles"),
    )


def check_file_growth(cohort_directory: Path, directory: Path) -> None:
    betas = Path(shutil.copy(cohort_directory / "betas.tsv", directory))
    (directory / "methylhouse.toml").write_text(SOURCE_TOML.format("sim", "methylation", betas))
    run_command(directory, "sync")
    initial_bytes = (directory / WAREHOUSE_NAME).stat().st_size
    for revision in range(REPLACEMENT_COUNT):
        with betas.open("a") as file:
            file.write(f"cg999999{revision:02}" + "\t0.5" * 550 + "\n")
        assert "1 changed" in run_command(directory, "sync")
    final_bytes = (directory / WAREHOUSE_NAME).stat().st_size
    run_command(directory, "compact")
    ratios = (
        f"{final_bytes / initial_bytes:.2f} times its {initial_bytes / 1e6:.0f} MB, "
        f"compacted {(directory / WAREHOUSE_NAME).stat().st_size / initial_bytes:.2f}"
    )
    print(f"After {REPLACEMENT_COUNT} replacements the file is {ratios}")


def main() -> None:
    cohorts = CohortCache.from_command_line(__doc__)
    for checks in ([check_monthly_syncs, check_concurrent_writers], [check_file_growth]):
        with tempfile.TemporaryDirectory(dir=cohorts.work_directory) as directory:
            for check in checks:
                check(cohorts.generate_files("small1"), Path(directory))


if __name__ == "__main__":
    main()
