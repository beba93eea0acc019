import pandas as pd
import pytest
from numpy.testing import assert_allclose

from methylhouse.analyses.stats.design import Design
from methylhouse.warehouse.errors import UsageError

pytestmark = pytest.mark.filterwarnings("error")


def test_training_encoding_applies_to_new_patients():
    training = pd.DataFrame({"age": [50, 70, None, 90], "grade": ["G2", "G2", "G3", None], "sex": "male"})
    design = Design.from_frame(training)
    assert design.names == ["age", "grade=G3"]
    new_patients = pd.DataFrame({"age": [40, None, 1], "grade": ["G3", None, "G4"]})
    assert_allclose(design.build_matrix(new_patients), [[40, 1], [70, 1 / 3], [1, 0]])


def test_high_cardinality_column_is_rejected():
    with pytest.raises(UsageError, match="not numeric"):
        Design.from_frame(pd.DataFrame({"id": [f"p{index}" for index in range(40)]}))
