"""The one rule by which a table's x, y, optional z and optional floor become points."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from doorwave_base.errors import InputError, warn
from simulator.scenario.scenario import Scenario


def table_points(
    scenario: Scenario,
    xy: ArrayLike,
    z: ArrayLike | None = None,
    floor: ArrayLike | None = None,
    *,
    height: float | None = None,
) -> NDArray[np.float64]:
    """Each row as a point (x, y, z), with z counted from the ground floor.

    - `z` alone counts from the ground floor.
    - `floor` alone puts a point `height` above that floor; by default, at the survey's height.
    - With both, z may count from either the ground floor or the row's own floor.
    - With neither, the scenario must have one storey.

    `z` and `floor` are one value, or one for each row. A z of NaN is a missing one.
    """
    xy = np.asarray(xy, float).reshape(-1, 2)
    z = np.broadcast_to(np.asarray(np.nan if z is None else z, float), len(xy))
    missing = np.isnan(z)
    height = scenario.survey.height if height is None else height
    if floor is not None:
        numbers = np.broadcast_to(np.asarray(floor, int), len(xy))
        floors = scenario_floors(scenario, numbers)
        if len(scenario.floors) == 1 and not (scenario.ceiling or numbers.any() or floors.any()):
            above = z  # under an open sky, any height is on the ground floor
        else:
            above = above_own_floor(z, scenario.ceiling_height, floors, numbers)
        z = floors * scenario.ceiling_height + np.where(missing, height, above)
    elif missing.any():
        if len(scenario.floors) > 1:
            raise InputError(
                f"{scenario.name} has {len(scenario.floors)} floors, so the table needs a column "
                "floor or z"
            )
        z = np.where(missing, scenario.floors[0] * scenario.ceiling_height + height, z)
    points = np.column_stack([xy, z])
    bottom, top = scenario.z_range
    for row in np.flatnonzero((z < bottom) | (z > top)):
        raise InputError(
            f"point {row + 1}, at {points[row].tolist()}, is under the floor or over the ceiling"
        )
    return points


def scenario_floors(scenario: Scenario, floor: ArrayLike) -> NDArray[np.int64]:
    """A table's floor numbers as the scenario's.

    Numbers that the scenario lacks are shifted, with a warning, if that is the only reading: the
    table spans just as many floors as the scenario, such as 1 to 3 against 0 to 2.
    """
    floor, floors = np.asarray(floor, np.int64), scenario.floors
    if np.isin(floor, floors).all():
        return floor
    table_range = _describe(floor.min(), floor.max())
    scenario_range = _describe(floors[0], floors[-1])
    if np.ptp(floor) + 1 != len(floors):
        raise InputError(
            f"column floor has {table_range}, and {scenario.name} has {scenario_range}; "
            "number them alike"
        )
    warn(f"took the table's {table_range} for {scenario_range} of {scenario.name}")
    return floor - floor.min() + floors[0]


def above_own_floor(
    z: NDArray[np.float64], ceiling_height: float, *numberings: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Heights above each row's floor, from a z that counts from there or from the ground floor.

    Each of `numberings` gives the rows' floors. There are two when floors were renumbered, since
    z may agree with either. NaN stays NaN.
    """

    def fits(above: NDArray[np.float64]) -> NDArray[np.bool_]:
        return np.isnan(z) | ((above >= 0) & (above <= ceiling_height))

    readings = [z, *(z - floors * ceiling_height for floors in numberings)]
    for above in readings:
        if fits(above).all():
            return above
    # No one reading suits the whole table, so each row takes the first that suits it.
    suits = [fits(above) for above in readings]
    for row in np.flatnonzero(~np.any(suits, axis=0)):
        raise InputError(
            f"point {row + 1}: z = {z[row]:g} is not on floor {numberings[-1][row]}, with floors "
            f"{ceiling_height:g} m high; count z from the ground floor or the point's own floor"
        )
    return np.select(suits, readings)


def _describe(lowest: int, highest: int) -> str:
    return f"floor {lowest}" if lowest == highest else f"floors {lowest} to {highest}"
