"""Event columns: status words, and flags whose meaning depends on the column's name."""

import re
from collections.abc import Sequence

from methylhouse.ingest.formats.clinical.columns import FLAG_VALUES, ClinicalColumns, Column, normalize_code
from methylhouse.ingest.formats.clinical.names import tokenize_name
from methylhouse.ingest.table import normalize_column_name
from methylhouse.warehouse.errors import InputError
from methylhouse.warehouse.messages import Option

type Events = list[int | None]

_DEAD = r"(dead|deceased|died|death|expired)"
_DISEASE = r"(the )?(disease|cancer|tumou?r)"
# Each status with its event for overall survival, disease-specific survival and any other endpoint.
# None means that the status does not determine that endpoint.
_STATUS_EVENTS = (
    (rf"event|{_DEAD}|dod|dwd|{_DEAD} (of|from|with|due to) {_DISEASE}|{_DISEASE}( related| specific)? death", 1, 1, 1),
    (
        rf"doo?c|dwod|{_DEAD} ((of|from|due to) )?(an)?other( causes?| diseases?| reasons?)?|"
        rf"{_DEAD} (without {_DISEASE}|{_DISEASE} free|ned)|non (cancer|disease)( related)? death",
        *(1, 0, None),
    ),
    (rf"{_DEAD} .+", 1, None, None),
    (r"alive or dead tumor free", None, 0, 0),
    (
        r"censor(ed)?|no event|(still )?alive|living|surviv(ed|ing|or|al)|live|ned|no evidence of disease|awod|ltfu?|"
        rf"lost( to follow ?up)?|(alive )?((disease|progression|tumou?r) ?free|ned|without {_DISEASE})",
        *(0, 0, 0),
    ),
    (r"awd|(alive|living) (?!or\b).+", 0, 0, None),
    (r"(no[nt]?) ?(recurr(ed|ence)|relapsed?|progress(ed|ion))|(recurrence|relapse|event) ?free", None, None, 0),
    (r"recurred( progressed)?|recurrence|relapsed?|progress(ed|ion)", None, None, 1),
)
_ENDPOINT_POSITIONS = frozendict(os=0, dss=1, css=1)
_OTHER_ENDPOINT_POSITION = 2
_ALIVE_TOKENS = frozenset({"alive", "living", "survived", "survivor"})
_DEATH_TOKENS = frozenset({"dead", "death", "deceased", "died"})
_VITAL_STATUS_COLUMNS = (
    *("vital_status", "vital_status_1_dead", "patient_vital_status", "last_vital_status", "os_status", "os_event"),
    *("death", "dead", "died", "deceased", "death_status", "death_event", "is_dead", "alive", "is_alive", "survived"),
)
# A column with one of these words in its name is a vital status if its cells say so.
_STATUS_TOKENS = frozenset({"status", "outcome", "vital", "state", "event", "os", "censor", "censored"})
_FOREIGN_NAME_PATTERN = r"(?i)relative|family|mother|father|parent|sibling|specific|free|\b(ds|cs|[dpre]f)s"
_MIN_COMPARED_ROWS = 2
_MIN_INVERTED_FRACTION = 0.9


def parse_events(columns: ClinicalColumns, column: Column, endpoint: str) -> Events:
    """Convert each cell of `column` to 1 (event), 0 (censored) or None (missing) for `endpoint`.

    Raises:
        InputError: A cell is not a known status or flag.
    """
    events = decode_events(column, endpoint)
    for row, (cell, event) in enumerate(zip(column.values, events, strict=True)):
        if cell is not None and event is None:
            mapping = Option("map", f"{endpoint}_event={column.name}:{cell}=1,...")
            cause = t"is neither an event (1) nor censored (0). Define the codes with {mapping}"
            raise columns.create_error(row, column, cause)
    return events


def decode_events(column: Column, endpoint: str) -> Events:
    """Convert each cell of `column` to 1 (event) or 0 (censored) for `endpoint`, or to None if it is neither."""
    events_by_code = FLAG_VALUES if column.is_recoded else _get_flag_events(column.name, endpoint)
    events_by_cell = {
        cell: events_by_code.get(normalize_code(cell), _parse_status(cell, endpoint))
        for cell in set(column.values)
        if cell
    }
    return [events_by_cell[cell] if cell else None for cell in column.values]


def find_vital_status_columns(columns: ClinicalColumns) -> list[Column]:
    """Find the columns that say who has died: by conventional name, then by status words or a legend."""
    if "vital_status" in columns.mapped_fields:
        return columns.find_for_field("vital_status")
    named_columns = columns.find_for_field("vital_status", *_VITAL_STATUS_COLUMNS)
    # "Death" may also head dates or causes.
    candidates = [
        column
        for column in named_columns
        if tokenize_name(column.name) & _STATUS_TOKENS or _is_mostly_decoded(column, decode_events(column, "os"))
    ]
    named_indexes = {column.index for column in named_columns}
    for column in columns.find_by_token(_STATUS_TOKENS | _DEATH_TOKENS | _ALIVE_TOKENS):
        is_foreign = re.search(_FOREIGN_NAME_PATTERN, column.name.replace("_", " "))
        if column.index not in named_indexes and not is_foreign and _states_vital_status(column):
            candidates.append(column)
    return candidates


def has_flags(column: Column) -> bool:
    """Test whether `column` has cells, and all of them are flags such as 0 and 1, or yes and no."""
    codes = {normalize_code(cell) for cell in set(column.values) if cell}
    return bool(codes) and codes <= FLAG_VALUES.keys()


def has_ambiguous_flags(column: Column) -> bool:
    """Test whether 1 in `column` may mean either an event or its absence, as under the name `overall_survival`."""
    is_ambiguous_name = bool(re.search(r"(survival|free)$", normalize_column_name(column.name)))
    return is_ambiguous_name and not column.is_mapped and has_flags(column)


def measure_disagreement(events: Events, reference: Events) -> float | None:
    """Return the fraction of rows in which `events` differs from `reference`, or None if too few have both."""
    differences = [
        first != second for first, second in zip(events, reference, strict=True) if None not in (first, second)
    ]
    return sum(differences) / len(differences) if len(differences) >= _MIN_COMPARED_ROWS else None


def orient_events(
    columns: ClinicalColumns, column: Column, endpoint: str, references: Sequence[tuple[str, Events]]
) -> Events:
    """Parse the events of `column`, and check the meaning of its codes against other evidence.

    Args:
        columns: The table's columns.
        column: The event column.
        endpoint: The endpoint's name.
        references: Independent evidence, strongest first, as the name of a column and its events.

    Raises:
        InputError: The codes contradict a reference, or their meaning is ambiguous and no reference shows it.
    """
    events = parse_events(columns, column, endpoint)
    is_ambiguous = has_ambiguous_flags(column)
    for reference_name, reference in references if has_flags(column) else ():
        disagreement = measure_disagreement(events, reference)
        if disagreement is None:
            continue
        if disagreement <= 1 - _MIN_INVERTED_FRACTION:
            return events
        if disagreement >= _MIN_INVERTED_FRACTION:
            if not is_ambiguous:
                raise _create_meaning_error(columns, column, endpoint, f"is the opposite of {reference_name}")
            columns.notes.append(f"In {column.name}, 1 means alive, as {reference_name} shows.")
            return [None if event is None else 1 - event for event in events]
    if is_ambiguous:
        raise _create_meaning_error(columns, column, endpoint, "may flag either the event or its absence")
    return events


def _create_meaning_error(columns: ClinicalColumns, column: Column, endpoint: str, predicate: str) -> InputError:
    codes = sorted({normalize_code(cell) for cell in columns.get_column(column.index).values if cell})
    mapping = Option("map", f"{endpoint}_event={column.name}:{','.join(f'{code}=EVENT' for code in codes)}")
    return columns.table.create_error(
        t"{column.name} {predicate}. Define its codes with {mapping}, where EVENT is 1 for an event and 0 for censored"
    )


def _parse_status(cell: str, endpoint: str) -> int | None:
    """Parse a status word, or a code with a label such as `1:DECEASED`."""
    labeled_code = re.fullmatch(r"(\d)\s*[:=-]\s*(\D.*)", cell)
    text = normalize_column_name(labeled_code[2] if labeled_code else cell).replace("_", " ")
    position = _ENDPOINT_POSITIONS.get(endpoint, _OTHER_ENDPOINT_POSITION)
    event = next((events[position] for pattern, *events in _STATUS_EVENTS if re.fullmatch(pattern, text)), None)
    if labeled_code and (event is None or endpoint != "os"):
        return FLAG_VALUES.get(labeled_code[1], event)
    return event


def _parse_legend(name: str, endpoint: str) -> dict[str, int]:
    """Return the event of each code that the column name `name` defines, as in "Censor (alive=0; dead=1)"."""
    pairs = re.findall(r"\b(\d)\s*[=:]\s*([A-Za-z][A-Za-z ]*)", name)
    if re.search(r"(?i)[(\[]\s*[a-z][a-z ]*[=:]\s*\d", name):
        pairs = [(code, label) for label, code in re.findall(r"([A-Za-z][A-Za-z ]*)[=:]\s*(\d)\b", name)]
    return {code: event for code, label in pairs if (event := _parse_status(label, endpoint)) is not None}


def _get_flag_events(name: str, endpoint: str) -> dict[str, int]:
    """Return the event of each code under the column name `name`."""
    legend = _parse_legend(name, endpoint)
    tokens = tokenize_name(name)
    is_inverted = bool(tokens & _ALIVE_TOKENS) and not tokens & _DEATH_TOKENS
    if legend.keys() - FLAG_VALUES.keys():
        return legend
    if legend:
        is_inverted = legend.get("1") == 0 or legend.get("0") == 1
    return {code: 1 - value if is_inverted else value for code, value in FLAG_VALUES.items()} | legend


def _is_mostly_decoded(column: Column, events: Events) -> bool:
    return 2 * sum(event is not None for event in events) > sum(cell is not None for cell in column.values)


def _states_vital_status(column: Column) -> bool:
    """Test whether the legend or most cells of `column` are status words, of which some name life or death."""
    distinct_cells = set(filter(None, column.values))
    pattern = rf"(?i)\b({_DEAD}|alive|living|dod|awd)\b"
    if _parse_legend(column.name, "os"):
        return bool(re.search(pattern, column.name))
    if not any(re.search(pattern, cell.replace("_", " ")) for cell in distinct_cells):
        return False
    events_by_cell = {cell: _parse_status(cell, "os") for cell in distinct_cells}
    return _is_mostly_decoded(column, [events_by_cell[cell] if cell else None for cell in column.values])
