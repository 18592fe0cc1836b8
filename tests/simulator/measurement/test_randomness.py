import numba
import numpy as np
import pytest
from scipy import stats

from simulator.measurement import randomness
from simulator.measurement.randomness import fill_normal, fill_uniform, student_t


@numba.njit
def draw(key, count):
    u, z, t = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count)
    fill_uniform(u, key, 0)
    fill_normal(z, key, 0)
    for n in range(count):
        t[n] = student_t(key, n, 3.0)
    return u, z, t


def test_kernel_draws_have_their_distributions():
    u, z, t = draw(randomness.named_key(1), 400_000)
    assert 0 < u.min() < u.max() < 1
    assert stats.kstest(u, "uniform").pvalue > 0.001
    assert abs(z - stats.norm.ppf(u.astype(float))).max() < 5e-4
    assert stats.kstest(t, stats.t(3).cdf).pvalue > 0.001


@pytest.mark.parametrize("lag", [1, 2, 3, 16, 1024, 2**17])
def test_counters_give_independent_pairs(lag):
    u = draw(randomness.named_key(2), 400_000)[0]
    counts = np.histogram2d(u[:-lag], u[lag:], bins=32, range=[[0, 1]] * 2)[0]
    assert stats.chisquare(counts.ravel()).pvalue > 0.001


def test_keys_of_neighbouring_links_give_unrelated_streams():
    keys = randomness.subkeys(randomness.named_key(3), np.arange(100))
    correlation = np.corrcoef([draw(key, 10_000)[1] for key in keys])
    assert stats.kstest(100 * correlation[np.triu_indices(100, 1)], "norm").pvalue > 0.001


def test_array_draws_have_their_distributions():
    key, counter = randomness.named_key(4), np.arange(100_000)
    assert stats.kstest(randomness.uniforms(key, counter), "uniform").pvalue > 0.001
    assert stats.kstest(randomness.normals(key, counter), "norm").pvalue > 0.001


def test_keys_follow_splitmix64():
    first_outputs_from_seed_0 = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]
    assert randomness.subkeys(np.uint64(0), [0, 1]).tolist() == first_outputs_from_seed_0
