"""The degree-preserving mutation shuffle."""

import numpy as np
import pytest
from scipy import sparse

from methylhouse.analyses.framework.random_streams import RandomStreams
from methylhouse.analyses.subtypes.profiles import shuffle_mutations


def test_shuffle_preserves_margins_and_removes_co_occurrence(seeded_rng):
    block_matrix = np.kron(np.eye(2), np.ones((50, 40))) * (seeded_rng.random((100, 80)) < 0.3)
    shuffled = shuffle_mutations(
        sparse.csr_array(block_matrix, dtype=np.float32), RandomStreams(1), "shuffle"
    ).toarray()
    assert shuffled.max() == 1
    assert (shuffled.sum(axis=0) == block_matrix.sum(axis=0)).all()
    assert (shuffled.sum(axis=1) == block_matrix.sum(axis=1)).all()
    assert shuffled[:50, :40].sum() / shuffled[:50].sum() == pytest.approx(0.5, abs=0.06)
