import numpy as np
import pytest

import scenarios
from doorwave_base.errors import InputError, InputWarning
from simulator.plan.heights import table_points
from simulator.plan.spreading import farthest_points

TOWER = scenarios.load("three-floors").replace(ceiling_height=4.0)
XY = [[4, 3]] * 3


@pytest.mark.parametrize(
    ("z", "floor"),
    [
        ([1.5, 5.5, 9.5], None),
        (None, [0, 1, 2]),
        ([1.5, 1.5, 1.5], [0, 1, 2]),
        ([1.5, 5.5, 9.5], [0, 1, 2]),
        ([np.nan, 1.5, 9.5], [0, 1, 2]),
    ],
)
def test_every_way_to_give_a_height_gives_the_same_points(z, floor):
    assert table_points(TOWER, XY, z, floor).tolist() == [[4, 3, 1.5], [4, 3, 5.5], [4, 3, 9.5]]


@pytest.mark.parametrize("z", [None, 1.5, [1.5, 5.5, 9.5], [5.5, 9.5, 13.5]])
def test_floors_counted_from_one_are_renumbered_with_a_warning(z):
    with pytest.warns(InputWarning, match="floors 1 to 3 for floors 0 to 2"):
        assert table_points(TOWER, XY, z, [1, 2, 3])[:, 2].tolist() == [1.5, 5.5, 9.5]


@pytest.mark.parametrize(
    ("z", "floor", "message"),
    [
        (None, None, "needs a column floor or z"),
        (None, [2, 3, 3], "has floors 2 to 3, and three-floors has floors 0 to 2"),
        ([1.5, 9.5, 9.5], [0, 1, 2], "point 2: z = 9.5 is not on floor 1"),
        ([1.5, 1.5, 40], None, "point 3, .* over the ceiling"),
    ],
)
def test_a_height_that_cannot_be_placed_is_refused(z, floor, message):
    with pytest.raises(InputError, match=message):
        table_points(TOWER, XY, z, floor)


def test_farthest_points_take_the_ends_first_and_never_repeat():
    line = np.array([[0.0], [1], [4], [10], [10]])
    assert farthest_points(line, 5) == [0, 3, 2, 1, 4]
