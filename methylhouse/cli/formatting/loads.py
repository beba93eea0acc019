"""The text of a load summary."""

from methylhouse.ingest.summary import LoadedData, LoadSummary, format_count
from methylhouse.warehouse.assays import ASSAYS
from methylhouse.warehouse.messages import OptionFormatter, format_python_option, render_message


@render_message.register
def _render_loaded_data(loaded: LoadedData, format_option: OptionFormatter = format_python_option) -> str:
    size = format_count(loaded.row_count, ASSAYS[loaded.kind].row_noun if loaded.kind in ASSAYS else "row")
    if loaded.sample_count:
        size += f" of {format_count(loaded.sample_count, 'sample')}"
    origin = loaded.paths[0].name if len(loaded.paths) == 1 else format_count(len(loaded.paths), "file")
    return f"{loaded.kind} into {loaded.cohort or 'the reference'}: {size} from {origin} ({', '.join(loaded.labels)})."


@render_message.register
def _render_load_summary(summary: LoadSummary, format_option: OptionFormatter = format_python_option) -> str:
    verb = "Would load" if summary.dry_run else "Loaded"
    lines = [f"{verb} {render_message(loaded, format_option)}" for loaded in summary.loaded]
    if summary.files_unchanged:
        lines.append(f"Unchanged, so not read again: {format_count(summary.files_unchanged, 'file')}.")
    if summary.files_removed:
        removed_files = format_count(summary.files_removed, "file")
        lines.append(f"Removed the data of {removed_files} that the source no longer has.")
    for reason, count in summary.set_aside.items():
        if count:
            lines.append(f"  Set aside {count:,} {render_message(reason, format_option)}.")
    distinct_notes = dict.fromkeys(render_message(note, format_option) for note in summary.notes)
    lines += [f"  {note}" for note in distinct_notes]
    if summary.dry_run:
        lines.append("Dry run: nothing was written.")
    return "\n".join(lines)
