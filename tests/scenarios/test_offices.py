import numpy as np
import pytest
import shapely

import scenarios
from simulator.plan.floors import standing_area
from simulator.plan.leaves import open_leaves


@pytest.mark.parametrize("doors", [0, 1, 2, 3, 7, 64, 257])
@pytest.mark.parametrize("floors", [1, 3])
def test_an_office_has_the_doors_and_floors_asked_for(doors, floors):
    office = scenarios.office(doors, seed=doors, floors=floors)
    assert (len(office.doors), len(office.floors)) == (doors, floors)
    assert set(office.ap_floors) == set(range(floors))


def test_the_seed_decides_the_office():
    assert scenarios.office(9, seed=1) == scenarios.office(9, seed=1)
    assert scenarios.office(9, seed=1).walls != scenarios.office(9, seed=2).walls


@pytest.mark.parametrize("name", ["office", "three-floors", 1, 3, 40])
def test_doors_swing_into_rooms_and_nothing_stands_in_their_way(name):
    scenario = scenarios.load(name) if isinstance(name, str) else scenarios.office(name, seed=name)
    leaves = open_leaves(scenario, 0)
    assert len(leaves) == sum(door.floor == 0 for door in scenario.doors)
    walls = shapely.multilinestrings(scenario.wall_segments(0))
    for hinge, tip, _ in leaves:
        # A corridor is at most 3 m wide, and a room at least 4.5 m deep.
        run = np.subtract(tip, hinge) / 0.9
        assert not walls.intersects(shapely.LineString([hinge + 0.1 * run, hinge + 4 * run]))
        assert standing_area(scenario, 0).contains(shapely.LineString([hinge, tip]))
