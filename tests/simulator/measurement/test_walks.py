import numpy as np
import pytest
import shapely

import doorwave as dw

ROOM = [[0, 0], [12, 0], [12, 8], [0, 8], [0, 0]]
VOID = [[4, 2], [8, 2], [8, 6], [4, 6]]
DESK = [[1.5, 3], [3, 3], [3, 5], [1.5, 5]]
STORE = [[9, 5], [12, 5], [12, 8], [9, 8]]


@pytest.fixture(scope="module")
def two_floors():
    return dw.Scenario(
        walls=[{"points": ROOM, "material": "brick", "floor": floor} for floor in (0, 1)],
        voids=[{"points": VOID, "floor": 1}],
        furniture=[{"points": DESK, "height": 0.8, "material": "wood"}],
        closed_areas=[{"points": STORE}],
        stairs=[{"points": [[5, 1], [9, 1]]}],
        access_points=[{"name": "a", "position": [1, 1, 2]}],
        propagation={"model": "multi_wall"},
        survey={"scans": 1, "spacing": 0.5},
    )


def walks_of(scenario, **walks):
    return dw.generate(scenario.replace(walks=walks))["walks"].to_dataset()


def test_nobody_is_in_a_void_furniture_or_a_closed_area(two_floors):
    data = dw.generate(two_floors.replace(walks={"count": 6, "rate_hz": 4}, test={"count": 900}))
    for group in data.children.values():
        x, y, floor = (group[name].values.ravel() for name in ("x", "y", "floor"))
        assert set(floor) == {0, 1}
        for outline, storey in (VOID, 1), (DESK, 0), (STORE, 0):
            assert not shapely.contains_xy(shapely.Polygon(outline), x, y)[floor == storey].any()


def test_walks_change_floor_on_the_stairs_alone(two_floors):
    walks = walks_of(two_floors.replace(people={"count": 4}), count=2, rate_hz=4)
    x, y, z = (walks[axis].values for axis in "xyz")
    climbing = (z > 1.5) & (z < 4.5)
    assert climbing.any(axis=1).all() and (y[climbing] == 1).all()
    np.testing.assert_allclose(z[climbing], 1.5 + 3 * (x[climbing] - 5) / 4, atol=2e-3)
    assert np.linalg.norm(np.diff([x, y, z]), axis=0).max() < 1.2 / 4 + 3e-3
    assert walks.rss.notnull().mean() > 0.8
    assert (walks_of(two_floors.replace(stairs=[]), count=2).z.std("time") == 0).all()


def test_walks_keep_off_walls_but_in_doorways(labs):
    walks = walks_of(labs, count=10)
    points = shapely.points(walks.x.values.ravel(), walks.y.values.ravel())
    doors = shapely.multilinestrings([door.points for door in labs.doors])
    to_wall = shapely.distance(shapely.multilinestrings(labs.wall_segments(0)), points)
    assert to_wall[shapely.distance(doors, points) > 1].min() > 0.45


def test_a_given_route_is_followed_straight_and_then_retraced(labs):
    route = [[1, 1], [7, 1], [7, 5]]
    walk = walks_of(labs, routes=[route], speed=1).isel(point=0)
    expected = [(x, 1) for x in range(1, 7)] + [(7, y) for y in range(1, 6)]
    assert list(zip(walk.x.values, walk.y.values, strict=True)) == expected
    longer = walks_of(labs, routes=[route], speed=1, seconds=21).isel(point=0)
    assert list(zip(longer.x.values, longer.y.values, strict=True))[10:] == expected[::-1]


def test_a_given_route_goes_round_walls_and_up_stairs(labs, two_floors):
    walk = walks_of(labs, routes=[[[8, 2], [12, 2]]], rate_hz=10).isel(point=0)
    track = shapely.LineString(np.column_stack([walk.x, walk.y]))
    assert all(track.intersects(shapely.LineString(door.points)) for door in labs.doors)
    assert (walk.x[-1], walk.y[-1]) == pytest.approx((12, 2), abs=0.13)
    up = walks_of(two_floors, routes=[[[1, 1], [2, 7, 4.5]]], rate_hz=10).isel(point=0)
    assert (up.floor[0], up.floor[-1]) == (0, 1) and abs(up.z.diff("time")).max() < 0.1


@pytest.mark.parametrize(
    ("changes", "route", "message"),
    [
        ({}, [[1, 1], [6, 4, 4.5]], r"routes #1: nobody can stand at \[6.0, 4.0, 4.5\]"),
        ({"stairs": []}, [[1, 1], [1, 1, 4.5]], r"no door or \[\[stairs\]\] leads"),
        ({"stairs": [{"points": [[5, 1], [9, 1]], "floor": 1}]}, [[1, 1]] * 2, "stairs #1"),
    ],
)
def test_impossible_routes_are_refused(two_floors, changes, route, message):
    with pytest.raises(dw.InputError, match=message):
        walks_of(two_floors.replace(**changes), routes=[route])


def test_a_walker_opens_the_door_that_it_passes(labs, edited, quiet):
    shut = labs.replace(doors=edited("doors", *[{"schedule": []}] * 2), noise=quiet)
    route = {"routes": [[[4.5, 1], [4.5, 9.5], [8, 9.5]]], "speed": 1}
    walk = walks_of(shut, **route).isel(point=0).compute()
    assert walk.time[walk.door_open.sel(door="lab-a")].values.tolist() == [4, 5, 6, 7, 8]
    assert not walk.door_open.sel(door="lab-b").any()
    radio_map = dw.trace(shut, np.column_stack([walk.x, walk.y, walk.z]))
    expected = radio_map.rss_at(np.arange(len(walk.time)), walk.door_open.values)
    np.testing.assert_allclose(walk.rss, expected, atol=1e-3)
    assert not walks_of(shut, open_doors=False, **route).door_open.any()


def test_a_door_in_a_wall_that_is_drawn_twice_can_be_passed():
    walls = [ROOM, [[6, 0], [6, 8]], [[6.25, 0], [6.25, 8]]]
    scenario = dw.Scenario(
        walls=[{"points": points, "material": "plasterboard"} for points in walls],
        doors=[{"name": "d", "points": [[6, 6], [6, 7]]}],
        access_points=[{"name": "a", "position": [1, 1, 2]}],
    )
    walk = walks_of(scenario, routes=[[[1, 1], [11, 1]]], rate_hz=10).isel(point=0)
    assert 6 < walk.y[abs(walk.x - 6.1).argmin("time").item()] < 7
