"""The text of a suggestion for a name in a query."""

from methylhouse.api.results import NameSuggestion
from methylhouse.warehouse.messages import OptionFormatter, format_python_option, render_message


@render_message.register
def _render_suggestion(suggestion: NameSuggestion, format_option: OptionFormatter = format_python_option) -> str:
    if suggestion.stored_name:
        return f"{suggestion.error.name} is stored as {suggestion.stored_name}."
    return render_message(suggestion.error, format_option)
