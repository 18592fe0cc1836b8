"""Campaigns through time: sessions, ageing, changes to the building, and crowdsourced surveys."""

import numpy as np
import pytest
import shapely
import xarray as xr

import doorwave as dw

CUPBOARD = {"points": [[2, 2], [6, 2], [6, 4], [2, 4]], "height": 2.2, "material": "metal"}
SESSIONS = {"days": [0, 10, 20], "count": 30, "scans": 2, "devices": ["reference"]}


def by_day(test, name):
    values = test[name].values
    return values.reshape(len(set(test.day.values)), -1, *values.shape[1:])


def test_tests_and_walks_start_when_the_survey_ends(labs):
    data = dw.generate(labs.replace(survey={"hours": 3}, walks={"count": 1}))
    survey = dw.to_scans(data).time
    assert data["test"].start.min() == data["walks"].start.min() == 3 * 3600 > survey.max()


def test_format_1_keeps_its_clock_and_its_noise():
    old = dw.Scenario.from_dict(
        {"format_version": 1, "access_points": [{"name": "a", "position": [0, 0, 2]}]}
    )
    noise = old.noise
    assert (old.test.start_hours, old.walks.start_hours, old.walks.open_doors) == (0, 0, False)
    assert (noise.fading_db, noise.fast_db, noise.sensitivity_dbm, noise.miss_width_db) == (
        1.8,
        1.8,
        -90,
        4,
    )
    assert noise.visit_db == noise.visit_gain_db == noise.ageing_db == noise.miss_persistence == 0


def test_sessions_return_to_the_same_points(labs):
    test = dw.generate(labs.replace(test=SESSIONS))["test"]
    assert (by_day(test, "x") == by_day(test, "x")[0]).all()
    assert by_day(test, "start")[:, 0].tolist() == [8 * 3600, 10 * 86_400, 20 * 86_400]
    alone = dw.generate(labs.replace(test=SESSIONS | {"days": [20]}))["test"]
    np.testing.assert_array_equal(alone.rss, by_day(test, "rss")[2])


def test_by_default_links_drift_from_the_survey_as_in_a_real_car_park():
    """There, a link's mean of 20 scans is 4.0 to 4.5 dB from the first survey's after a week."""
    aps = [{"name": f"ap{n}", "position": [n, n % 7 * 5, 2.5]} for n in range(60)]
    test = {"days": [0, 0.5, 7, 30, 90], "count": 150, "scans": 20, "devices": ["reference"]}
    scenario = dw.Scenario(
        access_points=aps, test=test, survey={"scans": 1}, propagation={"model": "log_distance"}
    )
    means = xr.DataArray(by_day(dw.generate(scenario)["test"], "rss")).mean("dim_2").values
    same_day, week, month, season = np.nanstd(means[1:] - means[0], axis=(1, 2))
    assert same_day < 3.7 < 3.9 < week < month < season < 4.7


def test_a_walk_and_a_survey_meet_the_same_ageing(labs, quiet):
    walks = {"count": 1, "seconds": 20, "start_hours": 240}
    scenario = labs.replace(noise=quiet | {"ageing_db": 3}, walks=walks)
    walk = dw.generate(scenario)["walks"].isel(point=0)
    points = np.column_stack([walk.x, walk.y]).tolist()
    survey = {"points": points, "scans": 2, "rate_hz": 1 / (240 * 3600) * 9}
    still = dw.generate(scenario.replace(survey=survey | {"scans": 10}))["survey"]
    change = still.rss - still.mean_dbm
    assert abs(change[:, 0]).max() < 1e-4 and change[:, 9].std() > 1.5
    np.testing.assert_allclose(walk.rss - walk.mean_dbm, change[:, 9], atol=0.01)


def test_access_points_are_removed_replaced_and_moved(labs, quiet, edited):
    changes = [
        {"day": 15, "move": {"NEW": [15, 3, 2]}},
        {"day": 5, "remove": ["ap1"], "replace": {"ap2": "new"}},
    ]
    still = labs.replace(
        noise=quiet, test=SESSIONS, doors=edited("doors", *[{"state": "open"}] * 2)
    )
    before = by_day(dw.generate(still)["test"], "rss")
    data = dw.generate(still.replace(changes=changes))
    after = by_day(data["test"], "rss")
    assert data["survey"].ap.values[-1] == "new" and data["survey"].rss[..., -1].isnull().all()
    np.testing.assert_array_equal(after[0, ..., :10], before[0])
    np.testing.assert_array_equal(after[..., 2:10], before[..., 2:])
    assert np.isnan(after[1:, ..., :2]).all()
    np.testing.assert_array_equal(after[1, ..., 10], before[1, ..., 1])
    there = still.replace(access_points=edited("access_points", {}, {"position": [15, 3, 2]}))
    np.testing.assert_allclose(
        after[2, ..., 10], by_day(dw.generate(there)["test"], "rss")[2, ..., 1]
    )


def test_furniture_comes_and_goes_within_one_trace(labs, quiet):
    changes = [
        {"day": 1, "furniture": [CUPBOARD | {"name": "cupboard"}]},
        {"day": 2, "remove": ["cupboard"]},
    ]
    survey = {"points": [[4, 5]], "hours": 72, "rate_hz": 1 / 3600}
    bare = labs.replace(noise=quiet, survey=survey, propagation={"model": "ray_tracing"})
    empty, furnished, dated = (
        dw.generate(scenario)["survey"].rss.values[0]
        for scenario in (bare, bare.replace(furniture=[CUPBOARD]), bare.replace(changes=changes))
    )
    np.testing.assert_array_equal(dated, np.vstack([empty[:24], furnished[24:48], empty[48:]]))


@pytest.mark.parametrize(
    "change",
    [
        {"furniture": [CUPBOARD]},
        {"closed_areas": [{"points": CUPBOARD["points"]}]},
        {"changes": [{"day": 9, "furniture": [CUPBOARD]}]},
    ],
)
def test_only_the_test_points_that_something_covers_move(labs, change):
    before, after = (
        np.column_stack([test.x, test.y])
        for test in (dw.generate(scenario)["test"] for scenario in (labs, labs.replace(**change)))
    )
    covered = shapely.box(1.8, 1.8, 6.2, 4.2)
    moved = (before != after).any(axis=1)
    assert moved.any() and (moved == shapely.contains_xy(covered, *before.T)).all()
    assert not shapely.contains_xy(covered, *after.T).any()


def test_an_annexe_takes_only_its_share_of_the_test_points(labs):
    annexe = {"points": [[20, 0], [24, 0], [24, 10], [20, 10]], "material": "brick"}
    larger = labs.replace(walls=[*labs.model_dump(exclude_unset=True)["walls"], annexe])
    before, after = (dw.generate(scenario)["test"].x.values for scenario in (labs, larger))
    assert (after > 20).any() and ((before != after) == (after > 20)).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([{"day": 1, "remove": ["ap11"]}], "changes #1: unknown name 'ap11'; did you mean"),
        (
            [{"day": 2, "move": {"ap1": [1, 1, 1]}}, {"day": 1, "remove": ["ap1"]}],
            "#1: 'ap1' has gone",
        ),
        ([{"day": 1, "replace": {"ap1": "AP2"}}], "'AP2' is taken"),
        ([{"day": 1, "move": {"ap1": [1, 1, 9]}}], "z = 9"),
    ],
)
def test_impossible_changes_are_refused_on_loading(labs, changes, message):
    with pytest.raises(dw.InputError, match=message):
        labs.replace(changes=changes)


def test_a_crowdsourced_survey(labs, quiet):
    survey = {"count": 900, "scans": 1, "devices": ["population"], "interval_seconds": 60}
    population = dict.fromkeys(["offset_db", "slope", "per_ap_db", "noise_db"], 0)
    scenario = labs.replace(
        survey=survey | {"position_error": 2}, noise=quiet, population=population
    )
    data = dw.generate(scenario)
    group, scans = data["survey"], dw.to_scans(data)
    assert len(set(scans.device)) == 30 and (np.diff(scans.time) == 60).all()
    true = np.column_stack([group.true_x, group.true_y, group.z])
    assert (scans.xy - true[:, :2]).std() == pytest.approx(2, rel=0.05)
    assert 0.2 < scans.door_open.mean() < 0.8 and data["test"].start.min() > scans.time.max()
    expected = dw.trace(labs, true).rss_at(np.arange(900), scans.door_open)
    np.testing.assert_allclose(scans.rss, expected, atol=1e-3)


def test_a_session_that_waits_for_the_survey_to_end_is_named(labs):
    long_survey = labs.replace(survey={"hours": 240}, test={"days": [0, 3, 30], "count": 1})
    with pytest.warns(dw.InputWarning, match="lasts until day 10, so the tests of day 3 wait"):
        assert set(dw.generate(long_survey)["test"].start.values / 86_400) == {10, 30}
    on_time = dw.generate(long_survey.replace(test={"start_hours": 0}))
    assert set(on_time["test"].start.values / 86_400) == {0, 3, 30}
