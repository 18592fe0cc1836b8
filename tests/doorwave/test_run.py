import numpy as np
import pytest

import doorwave as dw
from doorwave import run as running
from simulator.propagation import trace_cache

LABS = dw.load("two-labs").replace(survey={"hours": 0.1, "spacing": 4}, test={"count": 6})


@pytest.mark.parametrize(("links_at_once", "traces"), [(10**6, 1), (100, 2)])
def test_a_large_building_keeps_the_plans_row_and_gives_generates_scans(
    tmp_path, monkeypatch, links_at_once, traces
):
    traced = []

    def recording(scenario, points, **options):
        traced.append(points)
        return dw.trace(scenario, points, **options)

    monkeypatch.setattr(trace_cache, "trace", recording)
    monkeypatch.setattr(running, "QUICK_PRIOR_LINKS", 10)
    monkeypatch.setattr(running, "MAX_LINKS_AT_ONCE", links_at_once)
    estimators = {"joint": dw.JointLocalizer()}
    data, estimators = running._simulate(LABS, 3, tmp_path / "a.zarr", estimators, None)
    assert len(traced) == traces
    prior, fresh = estimators["joint+plan"].prior, dw.plan_prior(LABS, spacing=1)
    assert prior.step == 1
    np.testing.assert_array_equal(prior.rss, fresh.rss)
    for group, expected in dw.generate(LABS, 3).children.items():
        np.testing.assert_array_equal(data[group]["rss"], expected["rss"])
