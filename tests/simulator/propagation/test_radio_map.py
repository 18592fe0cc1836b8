import pickle
from itertools import product

import numpy as np
import pytest

import scenarios
from benchmarks.references.frozen import frozen
from benchmarks.references.ray_traced import errors_db, reference_plans, rms
from simulator import trace
from simulator.plan.floors import grid

EIGHT = np.array(list(product([False, True], repeat=3)))


@pytest.mark.parametrize("plan_number", range(5))
def test_maps_match_a_full_ray_tracer(plan_number):
    whole, door_effect = errors_db(*reference_plans()[plan_number])
    assert whole < 1.0
    assert door_effect < 1.2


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
    radio_map = trace(reference_plans()[0][0], [[9.5, 9, 1.5]])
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


def test_bad_states_are_refused():
    radio_map = trace(scenarios.load(), [[1, 2, 1]])
    with pytest.raises(ValueError, match=r"\(states, 2\)"):
        radio_map.rss([[True]])
    with pytest.raises(ValueError, match="True and False"):
        radio_map.rss([[0.5, 1]])
    with pytest.raises(ValueError, match=r"1,099,511,627,776 door states would take 43,980.5 GB"):
        radio_map.rss(np.broadcast_to(False, (2**40, 2)))
