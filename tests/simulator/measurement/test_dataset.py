"""The same scenario and seed give the same values, however they are computed."""

import multiprocessing
import tracemalloc

import numpy as np
import pytest
import xarray as xr

from doorwave_base.errors import InputError
from doorwave_base.scheduler import use_scheduler
from simulator import Scenario, generate, trace

EVERY_VISIT = {
    "visit_db": 1,
    "visit_gain_db": 1,
    "miss_persistence": 0.5,
    "stale_reading_rate": 0.2,
}


@pytest.fixture(scope="module")
def rich(labs, edited):
    """Every effect at once."""
    return labs.replace(
        survey={"hours": 5, "spacing": 5},
        test={"count": 5, "days": [0, 3], "start_hours": 1, "devices": ["phone", "few"]},
        walks={"count": 2, "seconds": 1100, "devices": ["phone1"], "start_hours": 47.9},
        devices=[{"name": "few", "max_listed": 4, "bands_ghz": [2.4]}],
        changes=[{"day": 0.1, "remove": ["ap3"]}, {"day": 2, "move": {"ap2": [5, 5, 2]}}],
        people={"count": 3},
        noise={"stale_rate": 0.3, "whole_db": False, "drop_links": 0.5, "fast_correlation": 0.8}
        | EVERY_VISIT,
        access_points=edited("access_points", {"uptime_hours": 1}),
    )


@pytest.fixture(scope="module")
def whole(rich):
    with use_scheduler(workers=1):
        return generate(rich, 3).compute()


@pytest.mark.parametrize(
    ("workers", "chunks"), [(3, {"point": 1}), (2, {"time": 1024}), (4, {"point": 3, "time": 333})]
)
def test_workers_and_chunks_change_no_bit(rich, whole, workers, chunks):
    with use_scheduler(workers):
        data = generate(rich, 3, chunks=chunks).compute()
    xr.testing.assert_identical(data, whole)
    assert data["survey"].rss.values.tobytes() == whole["survey"].rss.values.tobytes()


def test_another_seed_gives_other_data(rich, whole):
    other = generate(rich, 4)["survey"]
    for name in "rss", "clutter_db", "door_open":
        assert (other[name] != whole["survey"][name]).mean() > 0.2


def test_longer_and_larger_campaigns_keep_earlier_readings(rich, whole):
    survey = whole["survey"]
    points = [[3.3, 3.3], *np.column_stack([survey.x, survey.y]).tolist()]
    extra = {"name": "new", "position": [3, 3, 2]}
    larger = rich.replace(
        survey={"hours": 7.3, "points": points},
        test={"count": 9, "seconds": 200, "days": [0, 3], "devices": ["phone"]},
        walks={"count": 3, "seconds": 1300},
        access_points=[extra, *rich.model_dump(exclude_unset=True)["access_points"]],
    )
    data = generate(larger, 3)
    bursts = data["test"].rss.values.reshape(2, 9, -1, 11)[:, :5, :11, 1:]
    np.testing.assert_array_equal(bursts.reshape(10, 11, 10), whole["test"].rss[::2])
    for name, first in {"survey": 1, "walks": 0}.items():
        points, scans, _ = whole[name].rss.shape
        np.testing.assert_array_equal(
            data[name].rss[first:, :, 1:][:points, :scans], whole[name].rss
        )


def test_the_attributes_make_the_data_again(whole):
    again = generate(Scenario.from_toml(whole.attrs["scenario"]), whole.attrs["seed"])
    xr.testing.assert_identical(again.compute(), whole)


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_child_processes_give_the_same_values(rich, whole, method):
    generate(rich)["test"].compute()  # starts Dask's own thread pool
    with multiprocessing.get_context(method).Pool(1) as pool:
        readings = pool.apply_async(np.asarray, [generate(rich, 3)["survey"].rss.data]).get(90)
    np.testing.assert_array_equal(readings, whole["survey"].rss)


def test_nothing_is_traced_until_asked(labs):
    data = generate(labs.replace(survey={"hours": 45_000}), tracer=None)  # cannot be called
    assert data["survey"].rss.size > 10**10


@pytest.mark.parametrize(("points", "threads"), [(2, [4]), (4, [2, 2]), (8, [1] * 4)])
def test_batches_of_points_share_the_workers(labs, monkeypatch, points, threads):
    asked = []

    def counted(scenario, points, workers):
        asked.append(workers)
        return trace(scenario, points, workers=1)

    monkeypatch.setattr("simulator.measurement.blocks.LINKS_TRACED_AT_ONCE", 2 * len(labs.ap_names))
    survey = {"points": [[1 + n, 3] for n in range(points)], "hours": 0.1}
    with use_scheduler(workers=4):
        generate(labs.replace(survey=survey), tracer=counted)["survey"].rss.compute()
    assert asked == threads


def test_the_end_of_a_huge_survey_takes_no_more_memory(labs):
    def peak(hours):
        tracemalloc.start()
        try:
            with use_scheduler(workers=1):
                rss = generate(labs.replace(survey={"hours": hours}))["survey"].rss[:, -5:].values
            assert np.isfinite(rss).mean() > 0.9
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    generate(labs)["test"].compute()  # loads the kernels
    assert peak(45_000) < peak(45) + 30e6


def test_full_truth_is_on_request_for_large_groups(labs):
    large = labs.replace(survey={"hours": 80})
    assert {"mean_dbm", "outlier"} <= set(generate(labs)["survey"].data_vars)
    assert {"mean_dbm", "outlier"} <= set(generate(large, truth=True)["survey"].data_vars)
    survey = generate(large)["survey"]
    assert survey.nbytes < 1.01 * survey.rss.nbytes


def test_impossible_requests_are_refused(labs):
    with pytest.raises(InputError, match=r"1\.1e\+12 readings, about 1\.1 TB"):
        generate(labs.replace(survey={"hours": 1e6, "spacing": 1 / 1.1}))
    with pytest.raises(InputError, match="4,500,000,000 scans at each point"):
        generate(labs.replace(survey={"hours": 1e7}))
    with pytest.raises(InputError, match="`seed` must be"):
        generate(labs, -1)
    with pytest.raises(InputError, match="`chunks` must"):
        generate(labs, chunks={"ap": 2})


def test_all_groups_share_one_trace_and_it_changes_no_bit(labs, monkeypatch):
    scenario = labs.replace(
        propagation={"model": "ray_tracing"},
        survey={"scans": 3},
        test={"count": 5},
        walks={"count": 1, "seconds": 9},
    )
    calls = []

    def counted(scenario, points, workers):
        calls.append(len(points))
        return trace(scenario, points, workers=workers)

    data = generate(scenario, tracer=counted)
    together = {name: group["rss"].values for name, group in data.children.items()}
    assert calls == [50 + 5 + 9]
    monkeypatch.setattr("simulator.measurement.blocks.LINKS_TRACED_AT_ONCE", 500)
    apart = generate(scenario, tracer=counted).compute()
    assert sorted(calls[1:]) == [5, 9, 50]
    for name, rss in together.items():
        np.testing.assert_array_equal(apart[name]["rss"], rss)
