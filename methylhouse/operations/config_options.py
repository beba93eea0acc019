"""The spelling of options in a configuration file."""

lazy import json

from methylhouse.warehouse.messages import Option


def format_config_option(option: Option) -> str:
    """Spell `option` as a TOML key, with its value if it has one."""
    if option.value is None:
        return f"the key {option.name}"
    # JSON and TOML have the same syntax for booleans, numbers, strings and arrays.
    return f"{option.name} = {json.dumps(option.value, ensure_ascii=False, default=str)}"
