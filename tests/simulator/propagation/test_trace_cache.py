import numpy as np
import pytest

import doorwave as dw
from scenarios.variants import with_each
from simulator.propagation import trace_cache
from simulator.propagation.trace_cache import TraceCache

LABS = dw.load("two-labs").replace(survey={"hours": 0.02, "spacing": 6}, test={"count": 0})
POINTS = np.array([[4.5, 9, 1.5], [12, 2, 1.5]])


@pytest.fixture
def traced(monkeypatch):
    """The count of points in each trace that a cache has really made."""
    counts = []

    def counting(scenario, points, **options):
        counts.append(len(points))
        return dw.trace(scenario, points, **options)

    monkeypatch.setattr(trace_cache, "trace", counting)
    return counts


@pytest.mark.parametrize(
    ("changed", "is_reused"),
    [
        (with_each(LABS, "doors", state="open"), True),
        (LABS.replace(noise={"fast_db": 1}, survey={"hours": 0.03}), True),
        (with_each(LABS, "doors", loss_db=2), False),
        (with_each(LABS, "access_points", power_dbm=3), False),
        (LABS.replace(propagation={"clutter_db_per_m": 0.5}), False),
    ],
)
def test_a_map_is_reused_only_where_tracing_again_would_give_the_same(changed, is_reused, traced):
    cache = TraceCache()
    cache.trace(LABS, POINTS)
    assert cache.trace(changed, POINTS).scenario is changed
    assert len(traced) == (1 if is_reused else 2)
    dw.to_scans(dw.generate(LABS, tracer=cache.trace))
    reusing, fresh = dw.generate(changed, tracer=cache.trace), dw.generate(changed)
    np.testing.assert_array_equal(dw.to_scans(reusing).rss, dw.to_scans(fresh).rss)


def test_a_kept_map_serves_any_of_its_points(traced):
    cache, states = TraceCache(), [[False, True], [True, False]]
    cache.trace(LABS, np.vstack([POINTS + 0.5, POINTS]))
    for points in POINTS[[1, 0, 1]], np.vstack([POINTS, POINTS - 0.5]):
        served, fresh = cache.trace(LABS, points), dw.trace(LABS, points)
        np.testing.assert_array_equal(served.rss_array(states), fresh.rss_array(states))
    assert traced == [4, 4]


def test_the_least_recently_used_map_is_forgotten(monkeypatch, traced):
    cache = TraceCache()
    first, second = cache.trace(LABS, POINTS), cache.trace(LABS, POINTS + 0.5)
    monkeypatch.setattr(trace_cache, "MAX_KEPT_BYTES", first.nbytes + second.nbytes)
    for points in POINTS, POINTS[:1] - 0.5, POINTS:
        cache.trace(LABS, points)
    assert traced == [2, 2, 1]
    cache.trace(LABS, POINTS + 0.5)
    assert traced == [2, 2, 1, 2]
