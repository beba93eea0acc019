"""The reader registry."""

import subprocess
import sys

from methylhouse.ingest.options import COHORT_KINDS, REFERENCE_KINDS
from methylhouse.ingest.registry import get_reader


def test_every_kind_has_a_reader():
    readers = {kind: get_reader(kind) for kind in (*COHORT_KINDS, *REFERENCE_KINDS)}
    assert all(map(callable, readers.values()))
    format_readers = {kind: reader.args[0] for kind, reader in readers.items()}
    assert format_readers.pop("samples") is format_readers["clinical"]
    assert len(set(format_readers.values())) == len(format_readers)


def test_only_requested_reader_is_imported():
    program = (
        "import sys; from methylhouse.ingest.registry import get_reader; get_reader('network'); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "methylhouse.ingest.formats.reference.network" in modules
    assert not {"methylhouse.ingest.formats.clinical", "methylhouse.ingest.formats.reference.genes"} & set(modules)
