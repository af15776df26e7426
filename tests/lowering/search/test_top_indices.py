"""The search's quick choice of the best, against a stable sort."""

import numpy as np
import pytest

from codegen.templates.tensorflow.blocks.search import top_indices


@pytest.mark.parametrize("n, k", [(1, 1), (5, 5), (64, 3), (70, 40), (3000, 12)])
def test_the_best_come_first_and_the_earlier_wins_a_tie(n, k):
    rng = np.random.default_rng(0)
    rows = [
        rng.normal(size=n),
        rng.integers(0, 3, n),
        rng.integers(0, n, n) // 4,
        np.arange(n),
        np.full(n, -np.inf),
        np.where(np.arange(n) == n - 1, 0, -np.inf),
    ]
    x = np.array(rows, np.float32)
    expected = np.argsort(-x, kind="stable")[:, :k]
    np.testing.assert_array_equal(top_indices(x, k), expected)


def test_nan_gives_no_index_out_of_range():
    assert np.max(top_indices(np.full([1, 70], np.nan, np.float32), 4)) < 70
