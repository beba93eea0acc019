"""The latest saved result of each job, as Markdown."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from benchmarks.jobs import JOBS, SIZES

type Result = dict[str, Any]
type LatestResults = dict[tuple[str, str], Result]

_SIZE_NAMES = {"small": "Small", "full": "Full", "tenfold": "10x", "growth": "10x / full", "prad": "PRAD"}
_FAST_VIEW_SECONDS = 0.25
_GROUP_TITLES = {
    "peers": "The same jobs as the cohort grows",
    "sound": "Analyses under their defaults",
    "commands": "Commands",
    "sync": "Sync",
    "api": "Python",
}


def render_tables(results: Sequence[Result]) -> str:
    """Render the last of `results` for each size and job as Markdown tables."""
    latest_results = {(result["size"], result["name"]): result for result in results}
    setups = {f"{run['began'][:10]} on {run['machine']}, with seed {run['seed']}" for run in latest_results.values()}
    sections = [
        "\n".join(f"Measured {setup}." for setup in sorted(setups)),
        _render_peer_table(latest_results),
        *(_render_process_table(latest_results, group, title) for group, title in _GROUP_TITLES.items()),
        _render_size_table(
            "On an open connection", "Query", _collect_part_cells(latest_results, "latency", _format_latency_cell)
        ),
        _render_size_table(
            "The copy at a commit", "Step", _collect_part_cells(latest_results, "commit", _format_commit_cell)
        ),
        _render_view_table(latest_results),
    ]
    return "\n\n".join(filter(None, sections))


def _render_peer_table(latest_results: LatestResults) -> str:
    rows = []
    for size, name, job_result in _iterate_group(latest_results, "peers"):
        peers = next(job.peers for job in JOBS if job.name == job_result["name"])
        cold_result = latest_results.get((size, f"first/{name}"))
        job_cells = [
            _SIZE_NAMES[size],
            name,
            _format_time_and_memory(job_result),
            _format_seconds(cold_result["seconds"]) if cold_result else "",
        ]
        peer_results = [latest_results[size, peer] for peer in peers if (size, peer) in latest_results]
        rows += [[*job_cells, *_format_peer_cells(job_result, peer_result)] for peer_result in peer_results]
    header = ["Size", "Job", "methylhouse", "First run", "Peer", "R", "Times faster", "R less `load`", "Times faster"]
    return _render_table("Beside R", header, rows)


def _format_peer_cells(job_result: Result, peer_result: Result) -> list[str]:
    notes = " (ended early)" if peer_result["ended_early"] else ""
    if peer_result["began"] != job_result["began"]:
        notes += " (timed in another run)"
    cells = [
        f"`{peer_result['name']}`{notes}",
        _format_time_and_memory(peer_result),
        f"{peer_result['seconds'] / job_result['seconds']:.1f}",
    ]
    if peer_result["load"] is None:
        return [*cells, "", ""]
    seconds_without_load = peer_result["seconds"] - peer_result["load"]
    return [*cells, _format_seconds(seconds_without_load), f"{seconds_without_load / job_result['seconds']:.1f}"]


def _iterate_group(latest_results: LatestResults, group: str) -> Iterator[tuple[str, str, Result]]:
    for size in SIZES:
        for job in JOBS:
            if job.name.startswith(f"{group}/") and (size, job.name) in latest_results:
                yield size, job.name.removeprefix(f"{group}/"), latest_results[size, job.name]


def _render_process_table(latest_results: LatestResults, group: str, title: str) -> str:
    results = {(name, size): result for size, name, result in _iterate_group(latest_results, group)}
    growth = {
        (name, "growth"): f"{result['seconds'] / results[name, 'full']['seconds']:.1f}"
        for (name, size), result in results.items()
        if size == "tenfold" and (name, "full") in results
    }
    return _render_size_table(
        title, "Job", {key: _format_time_and_memory(result) for key, result in results.items()} | growth
    )


def _render_view_table(latest_results: LatestResults) -> str:
    """Render one row per view, and one shared row for the views within `_FAST_VIEW_SECONDS` at every size."""
    views = {
        (name, size): part
        for size, _, result in _iterate_group(latest_results, "views")
        for name, part in result["parts"].items()
    }
    slow_views = {name for (name, _), part in views.items() if part["seconds"] > _FAST_VIEW_SECONDS}
    cells = {
        (f"`{name}`", size): f"{_format_seconds(part['seconds'])}, {part['rows']:,} rows"
        for (name, size), part in views.items()
        if name in slow_views
    }
    for size in {size for _, size in views}:
        fast_seconds = [
            part["seconds"] for (name, view_size), part in views.items() if view_size == size and name not in slow_views
        ]
        cells["All others", size] = (
            f"{len(fast_seconds)} views, each within {_format_seconds(max(fast_seconds, default=0))}"
        )
    return _render_size_table("Each view, read whole", "View", cells)


def _collect_part_cells(
    latest_results: LatestResults, group: str, format_cell: Callable[[str, str, Result], tuple[str, str]]
) -> dict[tuple[str, str], str]:
    return {
        (row, size): text
        for size, name, result in _iterate_group(latest_results, group)
        for row, text in (format_cell(name, *part) for part in result["parts"].items())
    }


def _format_latency_cell(job: str, name: str, part: Result) -> tuple[str, str]:
    return f"{name}, {job}", _format_seconds(part["seconds"])


def _format_commit_cell(_job: str, _name: str, part: Result) -> tuple[str, str]:
    return "copy, fsync and rename", f"{_format_seconds(part['seconds'])} for {part['gigabytes']:.2f} GB"


def _render_size_table(title: str, row_heading: str, cells: dict[tuple[str, str], str]) -> str:
    sizes = [size for size in _SIZE_NAMES if any(size == cell_size for _, cell_size in cells)]
    rows = [[row, *(cells.get((row, size), "") for size in sizes)] for row in dict.fromkeys(row for row, _ in cells)]
    return _render_table(title, [row_heading, *(_SIZE_NAMES[size] for size in sizes)], rows)


def _render_table(title: str, header: list[str], rows: list[list[str]]) -> str:
    lines = (f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])
    return f"### {title}\n\n" + "\n".join(lines) if rows else ""


def _format_time_and_memory(result: Result) -> str:
    return f"{_format_seconds(result['seconds'])}, {result['gigabytes']:.2f} GB"


def _format_seconds(seconds: float) -> str:
    if seconds < 0.995:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds:.0f} s"
