import pytest

from methylhouse.ingest.services.addresses import merge_default_addresses
from methylhouse.warehouse.errors import UsageError


def test_invalid_address_is_rejected():
    with pytest.raises(UsageError, match="Did you mean gdc"):
        merge_default_addresses({"gcd": "http://127.0.0.1"})
    with pytest.raises(UsageError, match="must begin with http"):
        merge_default_addresses({"gdc": "127.0.0.1"})
