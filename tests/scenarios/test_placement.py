from itertools import combinations

import numpy as np
import pytest
import shapely

import scenarios
from benchmarks.datasets import mean_error
from benchmarks.placement import lattice
from localization import methods
from scenarios.placement import _Search, place
from scenarios.scans import to_scans
from simulator import Scenario, generate, trace
from simulator.plan.floors import footprint, grid


@pytest.fixture(autouse=True)
def small_search(monkeypatch):
    monkeypatch.setattr("scenarios.placement.MIN_CANDIDATES", 60)
    monkeypatch.setattr("scenarios.placement.RECEIVER_POINTS", 400)


def cells(count):
    """A row of 5 m metal rooms, joined by metal doors."""
    outline = [[0, 0], [5 * count, 0], [5 * count, 5], [0, 5], [0, 0]]
    lines = [outline] + [[[5 * n, 0], [5 * n, 5]] for n in range(1, count)]
    return Scenario(
        walls=[{"loss_db": 90, "points": points} for points in lines],
        doors=[{"name": f"d{n}", "points": [[5 * n, 2], [5 * n, 3]]} for n in range(1, count)],
        access_points=[{"name": "AP1", "position": [1, 1, 2], "power_dbm": 7, "frequency_ghz": 5}],
    )


def rooms(scenario):
    return sorted(int(ap.position[0] // 5) for ap in scenario.access_points)


def test_rooms_that_a_closed_door_cuts_off_each_get_one():
    result = place(cells(3), 3)
    assert rooms(result.scenario) == [0, 1, 2]
    assert result.coverage == pytest.approx(1)
    assert {(ap.power_dbm, ap.frequency_ghz) for ap in result.scenario.access_points} == {(7, 5)}
    assert place(cells(3), 2).coverage == pytest.approx(2 / 3, abs=0.05)


def test_keep_adds_to_what_is_there():
    placed = place(cells(3), 2, keep=True).scenario
    assert placed.access_points[0] == cells(3).access_points[0]
    assert (placed.ap_names, rooms(placed)) == (["AP1", "ap2", "ap3"], [0, 1, 2])


def test_a_residual_goes_with_its_access_points():
    residual = {"distance": 3, "points": [[1, 1, 1]], "weights_db": {"ap1": [5]}}
    plan = cells(2).replace(residual=residual, noise={"shadowing_db": 0.5, "fast_db": 1})
    placed = place(plan, 2).scenario
    assert (placed.residual, placed.noise.shadowing_db, placed.noise.fast_db) == (None, 3, 1)
    assert place(plan, 1, keep=True).scenario.residual == plan.residual


def test_positions_are_indoors_clear_of_walls_and_repeatable():
    plan = scenarios.office(2, floors=2).replace(floor={"loss_db": 70})
    placed = place(plan, 4, workers=1).scenario
    assert placed == place(plan, 4, workers=2).scenario
    assert set(placed.ap_floors) == {0, 1}
    for ap, floor in zip(placed.access_points, placed.ap_floors, strict=True):
        spot = shapely.Point(ap.position[:2])
        assert footprint(plan, floor).contains(spot)
        assert shapely.distance(shapely.linestrings(plan.wall_segments(floor)), spot).min() > 0.35


def test_new_access_points_inherit_no_history_from_old_ones_of_the_same_name():
    box = {"points": [[1, 1], [2, 1], [2, 2]], "height": 1, "material": "wood"}
    old = cells(2).ap_names[0]
    scenario = cells(2).replace(
        changes=[{"day": 1, "move": {old: [1, 2, 2]}}, {"day": 2, "furniture": [box]}],
        devices=[{"name": "phone", "never_heard": [old]}],
    )
    with pytest.warns(UserWarning, match="old access points"):
        placed = place(scenario, 2).scenario
    assert [change.day for change in placed.changes] == [2]
    assert placed.devices[0].never_heard == ()


def test_none_hangs_in_an_atrium_or_a_column():
    outline = [[0, 0], [12, 0], [12, 6], [0, 6], [0, 0]]
    scenario = cells(1).replace(
        walls=[{"points": outline, "material": "brick", "floor": floor} for floor in (0, 1)],
        doors=[],
        voids=[{"points": [[0, 0], [7, 0], [7, 6], [0, 6]], "floor": 1}],
        columns=[{"points": [[10, 0], [12, 0], [12, 6], [10, 6]], "floor": f} for f in (0, 1)],
        propagation={"model": "multi_wall"},
    )
    assert all(7 < ap.position[0] < 10 for ap in place(scenario, 6).scenario.access_points)


def test_less_error_than_a_regular_grid_on_fresh_scans():
    campaign = {"survey": {"hours": 2, "rate_hz": 1 / 240}, "test": {"count": 200, "seconds": 24}}
    plan = scenarios.load("office").replace(**campaign)
    regular = plan.replace(access_points=lattice(plan, 4))

    def error(scenario):
        data = generate(scenario, 1).compute()
        method, test = methods.fit(methods.make("wknn"), to_scans(data)), to_scans(data, "test")
        return mean_error(methods.locate(method, test), test)

    assert error(place(regular, 4).scenario) < 0.95 * error(regular)


def test_the_search_against_all_pairs_and_all_choices():
    plan = scenarios.load("two-labs").replace(noise={"fading_db": 3, "fast_db": 0, "drift_db": 0})
    points = grid(plan, 1.0)
    rss = trace(plan, points).rss_array(plan.door_state())
    search = _Search.of(plan, points, rss, -120)
    apart = np.linalg.norm(points[:, None] - points, axis=2)

    def expected_error(chosen):
        alike = np.exp(-((rss[0][:, None, chosen] - rss[0][:, chosen]) ** 2).sum(2) / (8 * 9))
        return np.mean((alike * apart).sum(1) / alike.sum(1))

    assert search.scores([0, 4])[0][7] == pytest.approx(expected_error([0, 4, 7]), rel=0.05)
    best = min(expected_error(list(chosen)) for chosen in combinations(range(10), 3))
    assert expected_error(search.choose(0, 3)) < 1.05 * best


def test_a_plan_without_walls():
    plan = Scenario(access_points=[{"name": "a", "position": [0, 0, 2]}])
    assert len({ap.position for ap in place(plan, 3).scenario.access_points}) == 3


@pytest.mark.parametrize(
    ("count", "level", "message"),
    [(0, -67, "between 1 and 250"), (251, -67, "between 1 and 250"), (2, 67, "-120 and 0 dBm")],
)
def test_refusals(count, level, message):
    with pytest.raises(ValueError, match=message):
        place(cells(2), count, coverage_dbm=level)
