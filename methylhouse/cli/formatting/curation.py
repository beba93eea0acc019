"""The text of a drop's result."""

from methylhouse.ingest.summary import format_count
from methylhouse.warehouse.curation import DropResult
from methylhouse.warehouse.messages import OptionFormatter, format_python_option, render_message


@render_message.register
def _render_drop_result(result: DropResult, format_option: OptionFormatter = format_python_option) -> str:
    match result.kind:
        case "run" if result.run_count != 1:
            return f"Dropped {result.run_count:,} runs: {result.name}." if result.run_count else "No run to drop."
        case "run" | "split":
            return f"Dropped {result.kind} {result.name}."
        case "source" | "reference":
            return f"Dropped the data of {format_count(result.load_count, 'file')}."
        case "cohort":
            loads, runs = format_count(result.load_count, "load"), format_count(result.run_count, "run")
            return f"Dropped cohort {result.name}, with its {loads} and {runs}."
