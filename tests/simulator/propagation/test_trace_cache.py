import numpy as np
import pytest

import doorwave as dw
from scenarios.variants import with_each
from simulator.propagation import trace_cache
from simulator.propagation.trace_cache import TraceCache

LABS = dw.load("two-labs").replace(survey={"hours": 0.02, "spacing": 6}, test={"count": 0})
POINTS = np.array([[4.5, 9, 1.5], [12, 2, 1.5]])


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
def test_a_map_is_reused_only_where_tracing_again_would_give_the_same(changed, is_reused):
    cache = TraceCache()
    assert (cache.trace(LABS, POINTS).terms is cache.trace(changed, POINTS).terms) == is_reused
    dw.to_scans(dw.generate(LABS, tracer=cache.trace))
    reusing, fresh = dw.generate(changed, tracer=cache.trace), dw.generate(changed)
    np.testing.assert_array_equal(dw.to_scans(reusing).rss, dw.to_scans(fresh).rss)


def test_the_least_recently_used_map_is_forgotten(monkeypatch):
    cache = TraceCache()
    first, second = cache.trace(LABS, POINTS), cache.trace(LABS, POINTS[::-1])
    monkeypatch.setattr(trace_cache, "MAX_KEPT_BYTES", first.nbytes + second.nbytes)
    assert cache.trace(LABS, POINTS).terms is first.terms
    cache.trace(LABS, POINTS[:1])
    assert cache.trace(LABS, POINTS).terms is first.terms
    assert cache.trace(LABS, POINTS[::-1]).terms is not second.terms
