import pickle
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

import scenarios
from benchmarks.references.frozen import frozen
from benchmarks.references.ray_traced import errors_db, reference_plans, rms
from simulator import trace
from simulator.plan.floors import grid
from simulator.propagation import ray_tree

EIGHT = np.array(list(product([False, True], repeat=3)))
PLANS = reference_plans()


@pytest.mark.parametrize("name", PLANS)
def test_maps_match_a_full_ray_tracer(name):
    scenario, path = PLANS[name]
    limits = {"two-labs": (0.64, 0.76), "office": (0.66, 0.76)}
    usual = (1.2, 1.2) if len(scenario.floors) == 1 else (1.5, 1.5)
    np.testing.assert_array_less(errors_db(scenario, path), limits.get(name, usual))


def test_no_dead_zones_between_metal_racks(plan, dbm):
    """The value is that of 20,000 thin rays, followed through 100 reflections."""
    box = {"points": [[0, 0], [40, 0], [40, 30], [0, 30], [0, 0]], "material": "concrete"}
    racks = [{"points": [[x, 3], [x, 27]], "material": "metal"} for x in range(8, 37, 4)]
    slabs = {"floor": {"material": "concrete"}, "ceiling": {"material": "concrete"}}
    settings = {"ceiling_height": 8, "frequency_ghz": 2.437, "ap": {"power_dbm": 20}}
    scenario = plan([box, *racks], (3, 15, 5), **slabs, **settings)
    assert dbm(scenario, [[24.5, 14.5, 1.5]]) == pytest.approx(-65.1, abs=0.7)
    points, finest = grid(scenario, 1), {"cutoff_db": 40, "reflections": 1000}
    assert rms(dbm(scenario, points) - dbm(scenario.replace(propagation=finest), points)) < 0.5


def test_roulette_leaves_no_bright_spot_under_a_void(dbm):
    """Waves off two balustrades fall through the void here, in a single elevation bin."""
    scenario = scenarios.load("atrium")
    scenario = scenario.replace(access_points=[scenario.access_points[scenario.ap_index("ap5")]])
    points = [[x, y, 1.5] for x in np.arange(9, 21, 0.5) for y in np.arange(1, 13, 0.5)]
    finer = scenario.replace(propagation={"cutoff_db": 28})
    assert (dbm(scenario, points) - dbm(finer, points)).max() < 1.5


def test_a_tree_that_outgrows_its_arrays_is_grown_again(monkeypatch):
    scenario, points = PLANS["office"][0], [[5, 5, 1.5], [30, 12, 1.5]]
    scenario, state = scenario.replace(access_points=scenario.access_points[:2]), [True] * 16
    roomy = trace(scenario, points).rss_array(state)
    monkeypatch.setattr(ray_tree.empty_tree, "__defaults__", (50,))
    np.testing.assert_array_equal(trace(scenario, points).rss_array(state), roomy)
    monkeypatch.setattr(ray_tree, "MAX_BEAMS", 8000)
    np.testing.assert_allclose(trace(scenario, points).rss_array(state), roomy, atol=3)


def test_points_outdoors_change_nothing_indoors(random_plan):
    scenario, points = random_plan(1)
    points = points.clip((0.3, 0.3, 0), (14.7, 14.7, 3))
    both = trace(scenario, [*points, [20, 7, 1.5]]).rss_array(EIGHT)
    np.testing.assert_array_equal(trace(scenario, points).rss_array(EIGHT), both[:, :-1])
    direct = trace(scenario.replace(propagation={"reflections": 0}), [[20, 7, 1.5]])
    assert (both[:, -1:] - direct.rss_array(EIGHT)).mean() > 0.2


@pytest.mark.parametrize("seed", range(3))
def test_looking_a_state_up_equals_tracing_it_afresh(random_plan, seed):
    scenario, points = random_plan(seed)
    scenario = scenario.replace(propagation={"cutoff_db": 32})
    looked_up = trace(scenario, points).rss_array(EIGHT)
    afresh = np.concatenate([trace(frozen(scenario, s), points).rss_array([]) for s in EIGHT])
    assert rms(looked_up[0] - looked_up[-1]) > 0.3
    assert rms(looked_up.clip(-100) - afresh.clip(-100)) < 0.06


def test_300_doors_in_a_row_each_count(plan, friis):
    walls = [{"points": [[x, -50], [x, 50]], "loss_db": 40} for x in range(1, 301)]
    doors = [{"name": x, "points": [[x, -40], [x, 40]], "loss_db": x / 500} for x in range(1, 301)]
    scenario = plan(walls, doors=doors, propagation={"diffraction": False})
    states = np.random.default_rng(0).random((20, 300)) < 0.5
    found = trace(scenario, [[301, 0, 1.5]]).rss_array(states)[:, 0, 0]
    np.testing.assert_allclose(found, friis(301) - ~states @ np.arange(1, 301) / 500, atol=0.01)


def test_an_office_with_300_doors_reads_as_if_traced_afresh():
    scenario = scenarios.office(300, access_points=2, frequency_ghz=5.5)
    points, state = grid(scenario, 4), np.random.default_rng(0).random(300) < 0.5
    looked_up = trace(scenario, points).rss_array(state)
    afresh = trace(frozen(scenario, state), points).rss_array([])
    assert rms((looked_up - afresh)[afresh > -80]) < 0.7


def test_a_point_reads_the_same_alone_in_any_batch_and_with_any_workers():
    scenario = scenarios.load("three-floors")
    scenario = scenario.replace(access_points=scenario.access_points[::5])
    points, rng = grid(scenario, 0.45), np.random.default_rng(0)
    states = rng.random((2, len(scenario.doors))) < 0.5
    whole = trace(scenario, points, workers=2).rss_array(states)
    for size in (1, 40):
        some = rng.choice(len(points), size)
        alone = trace(scenario, points[some], workers=1).rss_array(states)
        np.testing.assert_array_equal(alone, whole[:, some])


def test_every_way_to_look_up_agrees(random_plan):
    scenario, points = random_plan(0)
    radio_map, rng = trace(scenario, points), np.random.default_rng(0)
    states, rows = rng.random((150, 3)) < 0.5, rng.permutation(150)
    many = radio_map.rss(states)
    assert many.dims == ("state", "point", "ap")
    np.testing.assert_array_equal(radio_map.rss(states[:2]), many[:2])
    np.testing.assert_array_equal(radio_map.rss_at(rows, states), many.values[range(150), rows])
    some = pickle.loads(pickle.dumps(radio_map.take(rows[:9])))
    np.testing.assert_array_equal(some.rss(states), many[:, rows[:9]])

    state, alone = np.array([True, False, True]), np.eye(3, dtype=bool)
    point, ap, door, delta_db = radio_map.door_effects(state, min_db=0.2)
    dense = radio_map.rss_array(state | alone) - radio_map.rss_array(state & ~alone)
    np.testing.assert_array_equal(delta_db, dense[door, point, ap])
    assert len(delta_db) == (abs(dense) >= 0.2).sum() > 0


def test_paths_add_up_to_the_link_and_obey_the_mirror_law():
    radio_map = trace(PLANS["two-labs"][0], [[9.5, 9, 1.5]])
    paths = radio_map.paths(0, "ap3", [True, False], most=10_000)
    total = 10 * np.log10(sum(10 ** (path.power_dbm / 10) for path in paths))
    assert total == pytest.approx(radio_map.rss([True, False]).sel(ap="ap3").item(), abs=0.1)
    assert paths[0].mechanism == "penetration"
    assert (paths[1].mechanism, paths[1].doors) == ("reflection", ("lab-a",))
    np.testing.assert_allclose(paths[1].corners[1], [0, 4.1 + 4.9 * 4.7 / 14.2], atol=0.1)
    assert any(p.mechanism == "diffraction" and np.allclose(p.corners[1], [5, 7]) for p in paths)


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([[1, 2]], "shape"),
        ([[1, 2, 1], [1, np.nan, 1]], "point 2.*not finite"),
        ([[1, 2, 9]], "over the ceiling"),
        ([[5e5, 4e6, 1]], "10 km"),
    ],
)
def test_bad_points_are_refused(points, cause):
    with pytest.raises(ValueError, match=cause):
        trace(scenarios.load(), points)


def test_a_trace_that_would_not_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=3e8))
    with pytest.raises(ValueError, match=r"10,000,000 links would take 0.5 GB, and 0.3 GB is free"):
        trace(scenarios.load(), np.ones((1_000_000, 3)))


def test_bad_states_are_refused():
    radio_map = trace(scenarios.load(), [[1, 2, 1]])
    with pytest.raises(ValueError, match=r"\(states, 2\)"):
        radio_map.rss([[True]])
    with pytest.raises(ValueError, match="True and False"):
        radio_map.rss([[0.5, 1]])
    with pytest.raises(ValueError, match="one door state here, not 2"):
        radio_map.paths(0, "ap1", [[0, 1], [1, 1]])
    with pytest.raises(ValueError, match=r"1,099,511,627,776 door states would take 43,980.5 GB"):
        radio_map.rss(np.broadcast_to(False, (2**40, 2)))
