import dataclasses

import pytest

from methylhouse import UsageError
from methylhouse.analyses.framework.spec import list_analyses
from methylhouse.analyses.silencing.params import SilencingParams


def test_explicit_values_override_protocol_presets():
    params = SilencingParams.from_mapping(
        {"protocol": "paper", "floor": "0.2", "outcomes": "os, gleason", "horizon": "none"}
    )
    assert (params.discovery, params.floor, params.outcomes, params.horizon) == ("paired", 0.2, ("os", "gleason"), None)


@pytest.mark.parametrize("analysis", list_analyses().values(), ids=list_analyses())
def test_validation_preserves_preset_types(analysis):
    fields = {field.name: field for field in dataclasses.fields(analysis.params)}
    options = {name: value for name, value in analysis.example.items() if name in fields} | {"protocol": "paper"}
    params = analysis.params.from_mapping(options)
    for name in fields.keys() - options.keys():
        assert repr(getattr(params, name)) == repr(fields[name].metadata.get("paper", fields[name].default))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"flor": 1}, "Did you mean floor"),
        ({"fdr": 2}, "`fdr` must be at most 1"),
        ({"window": 1.5}, "`window` must be an integer"),
        ({"test": "t"}, "`test` must be one of"),
    ],
)
def test_invalid_parameter_is_named(values, message):
    with pytest.raises(UsageError, match=message):
        SilencingParams.from_mapping(values)
