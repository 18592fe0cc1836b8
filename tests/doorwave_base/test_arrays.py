import numpy as np
import pytest

from doorwave_base.arrays import distinct_rows, median_split


@pytest.mark.parametrize("dtype", [bool, np.uint8, float])
@pytest.mark.parametrize("seed", range(5))
def test_distinct_rows_equal_numpys(dtype, seed):
    random = np.random.default_rng(seed)
    table = random.integers(-2, 3, (40, 1 + seed)).astype(dtype)
    table = table.repeat(random.integers(1, 4, 40), axis=0)
    _, first, inverse = np.unique(table, axis=0, return_index=True, return_inverse=True)
    np.testing.assert_equal(distinct_rows(table), (first, inverse))


def test_distinct_rows_of_empty_tables():
    np.testing.assert_equal(distinct_rows(np.zeros((3, 0))), ([0], [0, 0, 0]))
    np.testing.assert_equal(distinct_rows(np.zeros((0, 3))), ([], []))


def test_median_split_cuts_a_strip_across():
    x = np.random.default_rng(0).permutation(100)
    groups = median_split(np.column_stack([x % 2, x]), 30)
    assert [sorted(x[group]) for group in groups] == np.arange(100).reshape(4, 25).tolist()
