"""The syntax of variable names, which needs no warehouse. docs/variables.md lists the spellings."""

lazy from methylhouse.warehouse import quoting

FACTOR_PREFIX = "factor:"


def split_outside_parentheses(text: str, separator: str) -> list[str]:
    """Split `text` at each `separator` character that is not inside a parenthesized SQL expression."""
    parts, depth, open_quote = [""], 0, None
    for character in text:
        if open_quote:
            open_quote = None if character == open_quote else open_quote
        elif depth and character in "'\"":
            open_quote = character
        elif character in "()":
            depth = max(depth + (1 if character == "(" else -1), 0)
        elif character == separator and not depth:
            parts.append("")
            continue
        parts[-1] += character
    return parts


def is_expression(name: str) -> bool:
    """Return whether `name` is a SQL expression in parentheses."""
    return name.startswith("(") and name.endswith(")")


def parse_factor(name: str) -> tuple[str, str | None] | None:
    """Split `factor:NAME=LEVEL` into the inner name and the optional reference level. None for any other name."""
    if not name.lower().startswith(FACTOR_PREFIX):
        return None
    inner_name, *level_parts = split_outside_parentheses(name[len(FACTOR_PREFIX) :], "=")
    return inner_name.strip(), "=".join(level_parts).strip() or None


def list_source_names(name: str) -> set[str]:
    """Return the variables that `name` is computed from, through factors and expressions; else `name` itself."""
    if factor := parse_factor(name):
        return list_source_names(factor[0])
    if not is_expression(name):
        return {name}
    references = quoting.list_column_references(quoting.parse_condition(name))
    return {source for reference in references for source in list_source_names(reference)}


def list_lowercase_sources(name: str) -> set[str]:
    """Return `list_source_names` in lowercase, for comparing variables."""
    return {source.lower() for source in list_source_names(name)}
