"""Tests on real TCGA data, which is not part of the project. They skip where it is absent."""

import os
from pathlib import Path

import pytest

from validation.cohorts import ANNOTATION_FILES

DATA_DIRECTORY = Path(os.environ.get("METHYLHOUSE_TEST_DATA") or Path(__file__).parents[3] / "shared" / "data")


@pytest.fixture
def data_directory():
    """The directory with cohorts/, formats/ and reference/."""
    if not DATA_DIRECTORY.is_dir():
        pytest.skip("no real data: set METHYLHOUSE_TEST_DATA to its directory")
    return DATA_DIRECTORY


@pytest.fixture
def annotated_db(data_directory, copy_warehouse):
    """A warehouse with the real hg19 references and no cohort."""

    def load_annotation(db, directory):
        for kind, relative_path in ANNOTATION_FILES.items():
            db.load_reference(kind, data_directory / "reference" / relative_path)

    return copy_warehouse("annotated", load_annotation)
