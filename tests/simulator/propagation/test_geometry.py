"""How a plan is drawn, and where exactly a ray passes, must not matter."""

import numpy as np
import pytest

import scenarios
from simulator import trace

STATES = [[0, 0, 0], [1, 1, 1], [1, 0, 1]]
DIRECT = {"reflections": 0, "diffraction": False}
BOX = [[0, 0], [6, 0], [6, 6], [0, 6], [0, 0]]


def split(wall):
    a, b = np.array(wall["points"][:2])
    middle = (a + 0.47 * (b - a)).tolist()
    return [
        wall | {"points": [a.tolist(), middle]},
        wall | {"points": [middle, *wall["points"][1:]]},
    ]


REDRAW = {
    "split": lambda walls: [half for wall in walls for half in split(wall)],
    "reversed": lambda walls: [wall | {"points": wall["points"][::-1]} for wall in walls[::-1]],
    "repeated": lambda walls: [*walls, *walls, *(split(wall)[0] for wall in walls)],
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("change", REDRAW)
def test_redrawing_walls_changes_nothing(random_plan, seed, change):
    scenario, points = random_plan(seed)
    redrawn = scenario.replace(walls=REDRAW[change](scenario.model_dump()["walls"]))
    before, after = (trace(plan, points).rss_array(STATES) for plan in (scenario, redrawn))
    np.testing.assert_allclose(after, before, atol=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_moving_to_utm_coordinates_changes_nothing(random_plan, seed):
    scenario, points = random_plan(seed)
    shift, table = np.array([612_345.678, 5_432_109.876, 0]), scenario.model_dump()
    for entry in (*table["walls"], *table["doors"], *table["furniture"]):
        entry["points"] = (entry["points"] + shift[:2]).tolist()
    for ap in table["access_points"]:
        ap["position"] = (ap["position"] + shift).tolist()
    moved = trace(scenario.from_dict(table), points + shift).rss_array(STATES)
    np.testing.assert_allclose(moved, trace(scenario, points).rss_array(STATES), atol=0.01)


@pytest.mark.parametrize(
    ("lines", "point", "walls"),
    [
        ([[[2, -3], [2, 0]], [[2, 0], [3, 3]]], (4, 0), [1]),  # a joint
        ([[[2, -9], [2, 2], [-9, 2]]], (4, 4), [1]),  # a corner, from inside
        ([[[2, -9], [2, 9]], [[2, 2], [9, 2]]], (4, 4), [1, 2]),  # a T: one side of the stem
        ([[[2, -9], [2, 9]], [[-9, 2], [9, 2]]], (4, 4), [2]),  # a crossing
        ([[[1, 0], [3, 0]]], (4, 0), [0]),  # along a wall
        ([[[1, 0], [3, 0]], [[3, -2], [3, 2]]], (4, 0), [1]),  # along a wall, into another
    ],
)
def test_a_ray_through_a_node_neither_leaks_nor_counts_twice(plan, dbm, friis, lines, point, walls):
    scenario = plan([{"points": line, "loss_db": 10} for line in lines], propagation=DIRECT)
    loss = friis(np.hypot(*point)) - dbm(scenario, [[*point, 1.5]])[0]
    assert round(loss / 10, 3) in walls


def test_a_ray_through_the_jamb_of_a_closed_door_meets_one_thing(plan, dbm, friis):
    door = {"name": "d", "points": [[2, 0], [2, 1]], "loss_db": 10}
    scenario = plan([{"points": [[2, -9], [2, 9]], "loss_db": 10}], doors=[door])
    np.testing.assert_allclose(
        dbm(scenario, [[4, 0, 1.5], [4, 2, 1.5]]), friis(np.array([4, 20**0.5])) - 10, atol=0.001
    )


@pytest.mark.parametrize("inside", [(3, 3, 1.5), (0.01, 0.01, 1.5), (1.5, 3, 2)])
def test_a_sealed_room_lets_nothing_out_even_5_cm_away(plan, dbm, inside):
    door = {"name": "d", "points": [[6, 2], [6, 3]]}
    walls = [
        {"points": BOX, "material": "metal"},
        {"points": [[6, 6], [9, 9]], "material": "metal"},
    ]
    rim = np.linspace(-0.05, 6.05, 200)
    points = [[*xy, 1.5] for r in rim for xy in ((r, -0.05), (r, 6.05), (-0.05, r), (6.05, r))]
    scenario = plan(walls, inside, doors=[door])
    assert dbm(scenario, points).max() < -150
    assert dbm(scenario, points, "d").max() > -60


def test_a_receiver_5_cm_behind_a_wall_sees_its_loss(plan, dbm):
    walls = [{"points": BOX, "material": "concrete"}, {"points": [[3, 0], [3, 6]], "loss_db": 30}]
    before, behind = (
        dbm(plan(walls, (1, 2, 1.5)), [[x, y, 1.5] for y in np.linspace(0.1, 5.9, 40)])
        for x in (2.95, 3.05)
    )
    np.testing.assert_allclose(before - behind, 30, atol=1)


@pytest.mark.parametrize("side", [0.02, 1, 6])
def test_no_more_arrives_than_was_sent(plan, dbm, side):
    metal = {"material": "metal"}
    walls = [{"points": (np.array(BOX) * side / 6).tolist(), **metal}]
    at = [side / 2, side / 2, 1.5]
    settings = {"floor": metal, "ceiling": metal, "propagation": {"reflections": 100}}
    assert dbm(plan(walls, at, **settings), [at, [side / 3, side / 2, 1.5]]).max() <= 1e-4


@pytest.mark.parametrize(
    ("at", "azimuth", "lit"),
    [((3.01, 2), None, 1), ((2.99, 2), None, 0), ((3, 2), 180, 0), ((3, 2), 10, 1)],
)
def test_an_access_point_on_a_wall_radiates_into_its_own_room(plan, dbm, at, azimuth, lit):
    walls = [{"points": line, "material": "concrete"} for line in (BOX, [[3, 0], [3, 6]])]
    found = dbm(plan(walls, (*at, 1.5), {"azimuth_deg": azimuth}), [[1, 2, 1.5], [5, 2, 1.5]])
    assert found[lit] - found[1 - lit] > 12


@pytest.mark.parametrize("at", [(0, 3), (6, 3), (3, 0), (3, 6), (6, 6), (0, 0), (0, 6)])
def test_an_access_point_on_the_outer_wall_is_indoors(plan, dbm, friis, at):
    scenario = plan([{"points": BOX, "loss_db": 30}], (*at, 1.5))
    assert dbm(scenario, [[3, 3, 1.5]]) == pytest.approx(
        friis(np.hypot(at[0] - 3, at[1] - 3)), abs=0.02
    )


@pytest.mark.parametrize("seed", range(25))
def test_plans_on_a_lattice_give_finite_power(plan, seed):
    """Whole numbers put points on walls, walls on walls, and rays through nodes."""
    rng = np.random.default_rng(seed)
    lines = [line for line in rng.integers(0, 5, (10, 2, 2)).tolist() if line[0] != line[1]]
    walls = [
        {"points": line, "material": rng.choice(["metal", "glass", "brick"])} for line in lines
    ]
    at = [*rng.integers(0, 5, 2).tolist(), 1.5]
    scenario = plan(walls, at, doors=[{"name": "d", "points": lines[0]}])
    points = [[x, y, 1.5] for x in range(-1, 6) for y in range(-1, 6)]
    radio_map = trace(scenario, points)
    assert np.isfinite(radio_map.terms.constant).all()
    assert np.isfinite(radio_map.terms.entries["power"]).all()
    assert radio_map.rss_array([[0], [1]]).max() <= 0


def test_a_point_on_a_wall_keeps_its_side_when_the_plan_grows():
    scenario, points = scenarios.load(), [[x, 7, 1.5] for x in range(1, 20)]
    outside = {"name": "far", "position": [-900, -300, 2]}
    grown = scenario.replace(access_points=[*scenario.access_points, outside])
    before, after = (trace(plan, points).rss_array([1, 1]) for plan in (scenario, grown))
    np.testing.assert_allclose(after[..., :-1], before, atol=0.01)
