import numpy as np
import pytest
import shapely
from scipy import stats

import scenarios
from simulator import Scenario, generate, trace


def test_the_default_is_the_papers_campaign():
    data = generate(scenarios.load("two-labs"))
    survey, test = data["survey"], data["test"]
    assert survey.rss.shape == (50, 3600, 10) and test.rss.shape == (320, 11, 10)
    assert set(survey.x.values) == set(range(1, 20, 2)) and set(survey.z.values) == {1.5}
    assert set(np.diff(survey.time)) == set(np.diff(test.time)) == {8}
    assert (test.device == "reference").sum() == 160 and len(set(test.device.values)) == 31


def test_test_points_are_even_and_clear_of_walls(labs):
    test = generate(labs.replace(test={"count": 4000, "devices": ["reference"]}))["test"]
    walls = shapely.multilinestrings(labs.wall_segments(0))
    assert shapely.distance(walls, shapely.points(test.x, test.y)).min() > 0.19
    counts = np.histogram2d(test.x, test.y, [6, 4], [[0.5, 9.5], [0.5, 6.5]])[0]
    assert stats.chisquare(counts.ravel()).pvalue > 0.001
    assert (test.y > 7).mean() == pytest.approx(19.6 * 2.6 / (19.6 * 2.6 + 19.2 * 6.6), abs=0.025)


def test_given_points_and_two_receivers_at_one_spot(labs):
    survey = generate(labs.replace(survey={"points": [[2, 3], [4, 5, 0.8], [2, 3]]}))["survey"]
    assert survey.z.values.tolist() == [1.5, 0.8, 1.5]
    np.testing.assert_array_equal(survey.mean_dbm[0], survey.mean_dbm[2])
    assert (survey.rss[0] != survey.rss[2]).mean() > 0.7


@pytest.mark.parametrize("plan", ["two-labs", "office", "three-floors"])
def test_walks_pass_through_doors_and_never_through_walls(plan):
    scenario = scenarios.load(plan).replace(walks={"count": 3, "seconds": 400, "rate_hz": 5})
    walks = generate(scenario)["walks"]
    xyz, floors = np.stack([walks.x, walks.y, walks.z], axis=-1), walks.floor.values
    steps = shapely.linestrings(np.stack([xyz[:, :-1, :2], xyz[:, 1:, :2]], axis=2))
    for floor in scenario.floors:
        doors = shapely.multilinestrings([d.points for d in scenario.doors if d.floor == floor])
        solid = shapely.multilinestrings(scenario.wall_segments(floor)) - doors.buffer(0.01)
        here = steps[(floors[:, :-1] == floor) & (floors[:, 1:] == floor)]
        assert doors.intersects(here).any() and not solid.intersects(here).any()
    metres = np.linalg.norm(np.diff(xyz, axis=1), axis=-1)
    assert np.median(metres) * 5 == pytest.approx(1.2, abs=0.01)


def test_no_one_walks_through_a_door_that_stays_closed(labs, edited):
    scenario = labs.replace(doors=edited("doors", {"state": "closed"}), walks={"count": 10})
    walks = generate(scenario)["walks"]
    in_lab = (walks.x < 10) & (walks.y < 7)
    assert (in_lab.all("time") == in_lab.any("time")).all()


def test_a_walk_reads_the_power_where_it_is(labs):
    noise = {"fast_db": 0, "drift_db": 0, "drop_links": 0, "misses": False, "whole_db": False}
    scenario = labs.replace(walks={"count": 2, "seconds": 60}, noise=noise)
    walk = generate(scenario)["walks"].isel(point=1).compute()
    points = np.column_stack([walk.x, walk.y, walk.z])
    expected = trace(labs, points).rss_at(np.arange(60), walk.door_open.values)
    np.testing.assert_allclose(walk.mean_dbm, expected, atol=1e-3)
    still = generate(scenario.replace(survey={"points": points.tolist()}))["survey"]
    np.testing.assert_allclose(walk.rss - walk.mean_dbm, still.clutter_db, atol=1e-3)


def test_a_plan_with_no_walls_or_doors():
    scenario = Scenario.from_dict({"access_points": [{"name": "a", "position": [0, 0, 2]}]})
    changes = {"survey": {"hours": 0.1}, "walks": {"count": 1}, "people": {"count": 3}}
    data = generate(scenario.replace(**changes)).compute()
    for group in data.children.values():
        assert group.sizes["door"] == 0 and group.rss.notnull().mean() > 0.9


def test_several_floors():
    scenario = scenarios.load("three-floors").replace(propagation={"model": "multi_wall"})
    data = generate(scenario.replace(survey={"hours": 0.05}, people={"count": 6})).compute()
    for group in data.children.values():
        assert set(group.floor.values) == {0, 1, 2}
        np.testing.assert_allclose(group.z, group.floor * scenario.ceiling_height + 1.5)
        assert group.rss.notnull().any(["time", "ap"]).mean() > 0.95


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"survey": {"spacing": 50}}, "spacing of 50 m puts no point"),
        ({"survey": {"height": 15}}, "survey, height: 15 m is not under the ceiling"),
        ({"test": {"points": [[1, 1], [2, 2, 4]]}}, "test, points: point 2, .* is under"),
        ({"walks": {"count": 10_000, "seconds": 3600}}, "36,000,000 scans in all"),
    ],
)
def test_campaigns_that_do_not_fit_are_refused_at_once(labs, changes, message):
    with pytest.raises(ValueError, match=message):
        generate(labs.replace(**changes))
