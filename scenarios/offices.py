"""A seeded generator of offices: rooms along parallel corridors, each with one door."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from doorwave_base.errors import InputError
from simulator import Scenario
from simulator.scenario.building import MAX_DOORS

# Sizes in metres, as is usual in European offices.
CORRIDOR = 2.4
DOOR_WIDTH = 0.9
STOREY = 3.0
ROOM_WIDTHS = 4.2, 5.4  # the range of a building's mean
ROOM_DEPTHS = 4.5, 7.0
AP_HEIGHT = 2.6
ROOMS_PER_AP = 2.5  # dense, as in a building that is equipped for localization
MIN_ACCESS_POINTS = 6  # so that the smallest office still has distinct fingerprints
PLASTIC_NUMBER = 1.324717957  # the real root of x³ = x + 1, on which the R2 sequence is built

Table = dict[str, Any]

CONCRETE = {"material": "concrete", "thickness": 0.2}
PLASTERBOARD = {"material": "plasterboard", "thickness": 0.025}
BRICK = {"material": "brick", "thickness": 0.12}
GLASS = {"material": "glass", "thickness": 0.01}
PARTITIONS = [PLASTERBOARD] * 5 + [BRICK] * 4 + [CONCRETE]
FRONTS = [BRICK] * 5 + [CONCRETE] * 3 + [PLASTERBOARD, GLASS]
# Steel doors, lined fire doors with the 8 dB step of the MF-NB paper, and plain wood.
LEAVES = [{"material": "metal"}] * 2 + [{"material": "wood", "loss_db": 8.0}, {"material": "wood"}]


def office(
    doors: int,
    seed: int = 0,
    *,
    access_points: int | None = None,
    floors: int = 1,
    frequency_ghz: float = 2.437,
) -> Scenario:
    """Generate an office building: rooms along parallel corridors, each with one door.

    Parameters
    ----------
    doors : int
        How many in all, up to 10,000.
    seed : int
        Decides the rooms' sizes, the constructions and the access points' positions.
    access_points : int, optional
        How many. By default one for each 2.5 rooms, and at least six.
    floors : int
        How many storeys share the doors.
    frequency_ghz : float
        Of all access points.

    Returns
    -------
    Scenario

    Examples
    --------
    >>> len(dw.office(doors=12, seed=1).doors)
    12
    """
    if not 0 <= doors <= MAX_DOORS or floors < 1:
        raise InputError(f"an office has 0 to {MAX_DOORS:,} doors and at least one floor")
    rng = np.random.default_rng(seed)
    rooms = max(math.ceil(doors / floors), 2)
    # This many corridors keep a large building about as deep as it is long.
    corridors = max(round(math.sqrt(rooms / 20)), 1)
    per_row = math.ceil(rooms / (2 * corridors))
    length = round(per_row * rng.uniform(*ROOM_WIDTHS) + CORRIDOR * (corridors > 1), 1)
    rows, depth = _rows(rng, corridors)

    walls: list[Table] = []
    leaves: list[Table] = []
    for floor in range(floors):
        outline = [[0, 0], [length, 0], [length, depth], [0, depth], [0, 0]]
        walls.append({"points": outline, "floor": floor, **CONCRETE})
        # With several corridors, a hall along the west end joins them.
        west = CORRIDOR * (corridors > 1)
        on_floor = doors // floors + (floor < doors % floors)
        for index, (front, back) in enumerate(rows):
            count = on_floor // len(rows) + (index < on_floor % len(rows))
            row_walls, row_doors = _row(rng, west, length, front, back, count)
            if index % 2 and back < depth:
                row_walls.append({"points": [[west, back], [length, back]], **BRICK})
            walls += [wall | {"floor": floor} for wall in row_walls]
            leaves += [door | {"floor": floor} for door in row_doors]

    if access_points is None:
        access_points = max(round(rooms * floors / ROOMS_PER_AP), MIN_ACCESS_POINTS)
    return Scenario.from_dict(
        {
            "name": f"office-{doors}-doors-seed-{seed}",
            "frequency_ghz": frequency_ghz,
            "ceiling_height": STOREY,
            "floor": CONCRETE,
            "ceiling": CONCRETE,
            "walls": walls,
            "doors": [{"name": f"d{n}", **door} for n, door in enumerate(leaves, 1)],
            "access_points": _access_points(rng, access_points, length, depth, floors),
        }
    )


def _rows(rng: np.random.Generator, corridors: int) -> tuple[list[tuple[float, float]], float]:
    """The y of each row's corridor wall and back wall, and the building's depth."""
    rows, y = [], 0.0
    for _ in range(corridors):
        south = round(y + rng.uniform(*ROOM_DEPTHS), 1)
        north = round(south + CORRIDOR, 1)
        rows.append((south, y))
        y = round(north + rng.uniform(*ROOM_DEPTHS), 1)
        rows.append((north, y))
    return rows, y


def _row(
    rng: np.random.Generator, west: float, east: float, front: float, back: float, rooms: int
) -> tuple[list[Table], list[Table]]:
    """Walls and doors of one row. With no rooms, it is open plan."""
    if not rooms:
        return [], []
    widths = rng.uniform(0.7, 1.3, rooms)
    sides = (west + (east - west) * np.cumsum([0, *widths]) / widths.sum()).round(1).tolist()
    walls, doors = [], []
    for left, right in pairwise(sides):
        walls.append({"points": [[left, front], [right, front]], **_pick(rng, FRONTS)})
        if left > 0:
            walls.append({"points": [[left, front], [left, back]], **_pick(rng, PARTITIONS)})
        jamb = round(rng.uniform(left + 0.3, right - 0.3 - DOOR_WIDTH), 1)
        points = [[jamb, front], [round(jamb + DOOR_WIDTH, 1), front]]
        doors.append({"points": points, **_pick(rng, LEAVES)})
    return walls, doors


def _pick(rng: np.random.Generator, choices: list[Any]) -> Table:
    return choices[rng.integers(len(choices))]


def _access_points(
    rng: np.random.Generator, count: int, length: float, depth: float, floors: int
) -> list[Table]:
    """Spread evenly but not on a grid, by the R2 low-discrepancy sequence."""
    steps = np.arange(count)[:, None] * [1 / PLASTIC_NUMBER, 1 / PLASTIC_NUMBER**2]
    xy = 0.5 + (rng.random(2) + steps) % 1 * (length - 1, depth - 1)
    xy = xy.round(1) + 0.05  # walls lie on whole decimetres, so this is on none
    entries = []
    for number, (x, y) in enumerate(xy.tolist()):
        z = STOREY * (number % floors) + AP_HEIGHT
        entries.append({"name": f"ap{number + 1}", "position": [round(x, 2), round(y, 2), z]})
    return entries
