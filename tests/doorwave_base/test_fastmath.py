import numba
import numpy as np

from doorwave_base.fastmath import decibels, log


@numba.njit
def both(values):
    return [(log(value), decibels(value)) for value in values]


def test_logarithms_match_numpy_over_the_whole_range():
    values = np.r_[np.geomspace(1e-37, 1e38, 5000), np.linspace(0.5, 2, 5000)].astype(np.float32)
    exact = np.log(values.astype(float))
    natural, db = np.transpose(both(values))
    np.testing.assert_allclose(natural, exact, atol=2e-6, rtol=2e-7)
    np.testing.assert_allclose(db, exact * 10 / np.log(10), atol=1e-5, rtol=3e-7)
