"""A seeded generator of offices: rooms along parallel corridors, each with one door."""

import math
from collections import defaultdict
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from doorwave_base.errors import InputError
from simulator import Scenario
from simulator.scenario.building import MAX_ACCESS_POINTS, MAX_DOORS

# Sizes in metres, as is usual in European offices.
CORRIDOR = 2.4
DOOR_WIDTH = 0.9
STOREY = 3.0
ROOM_WIDTHS = 4.2, 5.4  # the range of a building's mean
ROOM_DEPTHS = 4.5, 7.0
AP_HEIGHT = 2.6
MARGIN = 0.3  # from a room's corner to a door, at least
COLUMN_WIDTH, COLUMN_SPACING = 0.4, 6.0
STAIRS_LENGTH = 3.6
CABINET_SIZE = 0.4, 1.6
CABINET_SHARE = 0.3  # of rooms
ROOMS_PER_AP = 2.5  # dense, as in a building that is equipped for localization
MIN_ACCESS_POINTS = 6  # so that the smallest office still has distinct fingerprints
PLASTIC_NUMBER = 1.324717957  # the real root of x³ = x + 1, on which the R2 sequence is built

Table = dict[str, Any]
Entry = tuple[str, Table]  # the name of a scenario's list, and an entry for it

CONCRETE = {"material": "concrete", "thickness": 0.2}
PLASTERBOARD = {"material": "plasterboard", "thickness": 0.025}
BRICK = {"material": "brick", "thickness": 0.12}
GLASS = {"material": "glass", "thickness": 0.01}
PARTITIONS = [PLASTERBOARD] * 5 + [BRICK] * 4 + [CONCRETE]
FRONTS = [BRICK] * 5 + [CONCRETE] * 3 + [PLASTERBOARD, GLASS]
# Steel doors, lined fire doors with the 8 dB step of the MF-NB paper, and plain wood.
LEAVES = [{"material": "metal"}] * 2 + [{"material": "wood", "loss_db": 8.0}, {"material": "wood"}]
WINDOW = {"sill": 0.9, "height": 2.4, **GLASS}
CABINETS = [
    {"height": 1.9, "material": "metal", "thickness": 0.002},
    {"height": 1.9, "material": "chipboard"},
]


class Room(NamedTuple):
    """The x of its side walls, and the y of its corridor wall and its back wall."""

    left: float
    right: float
    front: float
    back: float


def office(
    doors: int,
    seed: int = 0,
    *,
    access_points: int | None = None,
    floors: int = 1,
    frequency_ghz: float = 2.437,
) -> Scenario:
    """Generate an office building: rooms along parallel corridors, each with one door.

    Doors swing into their rooms. Outer rooms have a window, some rooms have a tall cabinet, and
    a side of a corridor that has no rooms is open plan, with columns.

    Parameters
    ----------
    doors : int
        The number of doors in the whole building, up to 10,000.
    seed : int
        Decides the rooms' sizes, the constructions and the access points' positions.
    access_points : int, optional
        The number of access points. The default is one for each 2.5 rooms, and at least six.
    floors : int
        The number of floors, among which the doors are shared.
    frequency_ghz : float
        The frequency of all access points.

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
    if access_points is not None and not 1 <= access_points <= MAX_ACCESS_POINTS:
        raise InputError(f"an office has 1 to {MAX_ACCESS_POINTS:,} access points")
    rng = np.random.default_rng(seed)
    rooms = max(math.ceil(doors / floors), 2)
    # This many corridors keep a large building about as deep as it is long.
    corridors = max(round(math.sqrt(rooms / 20)), 1)
    per_row = math.ceil(rooms / (2 * corridors))
    length = round(per_row * rng.uniform(*ROOM_WIDTHS) + CORRIDOR * (corridors > 1), 1)
    rows, depth = _rows(rng, corridors)

    # With several corridors, a hall along the west end joins them.
    west = CORRIDOR * (corridors > 1)
    # Its own stream, so that the furnishing has no bearing on the layout.
    furnishing_rng = np.random.default_rng([seed, 1])
    tables: dict[str, list[Table]] = defaultdict(list)
    for floor in range(floors):
        outline = [[0, 0], [length, 0], [length, depth], [0, depth], [0, 0]]
        entries: list[Entry] = [("walls", {"points": outline, **CONCRETE})]
        on_floor = doors // floors + (floor < doors % floors)
        for index, (front, back) in enumerate(rows):
            count = on_floor // len(rows) + (index < on_floor % len(rows))
            for left, right in pairwise(_sides(rng, west, length, count)):
                room = Room(left, right, front, back)
                entries += _walls_and_door(rng, room)
                entries += _furnishing(furnishing_rng, room, is_outer=back in (0, depth))
            if not count:
                entries += _columns(Room(west, length, front, back))
            if index % 2 and back < depth:
                entries.append(("walls", {"points": [[west, back], [length, back]], **BRICK}))
        if floor < floors - 1:  # at the east end of the first corridor
            y = round(rows[0][0] + CORRIDOR / 2, 1)
            xs = round(length - MARGIN - STAIRS_LENGTH, 1), round(length - MARGIN, 1)
            entries.append(("stairs", {"points": [[x, y] for x in xs]}))
        for table, entry in entries:
            tables[table].append(entry | {"floor": floor})
    tables["doors"] = [{"name": f"d{n}", **door} for n, door in enumerate(tables["doors"], 1)]

    if access_points is None:
        access_points = max(round(rooms * floors / ROOMS_PER_AP), MIN_ACCESS_POINTS)
    aps = _access_points(rng, access_points, length, depth, floors)
    tables["columns"] = [column for column in tables["columns"] if _is_clear(column, aps)]
    return Scenario.from_dict(
        {
            "name": f"office-{doors}-doors-seed-{seed}",
            "frequency_ghz": frequency_ghz,
            "ceiling_height": STOREY,
            "floor": CONCRETE,
            "ceiling": CONCRETE,
            **tables,
            "access_points": aps,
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


def _sides(rng: np.random.Generator, west: float, east: float, rooms: int) -> list[float]:
    """The x of the side walls of one row's rooms."""
    if not rooms:
        return []
    widths = rng.uniform(0.7, 1.3, rooms)
    return (west + (east - west) * np.cumsum([0, *widths]) / widths.sum()).round(1).tolist()


def _walls_and_door(rng: np.random.Generator, room: Room) -> list[Entry]:
    """The door is hinged on the side of the nearer corner, and swings into the room."""
    left, right, front, back = room
    entries: list[Entry] = [
        ("walls", {"points": [[left, front], [right, front]], **_pick(rng, FRONTS)})
    ]
    if left > 0:
        partition = {"points": [[left, front], [left, back]], **_pick(rng, PARTITIONS)}
        entries.append(("walls", partition))
    jamb = round(rng.uniform(left + MARGIN, right - MARGIN - DOOR_WIDTH), 1)
    points = [[jamb, front], [round(jamb + DOOR_WIDTH, 1), front]]
    hinged_west = jamb + DOOR_WIDTH / 2 < (left + right) / 2
    if not hinged_west:
        points.reverse()
    swing = "left" if hinged_west == (back > front) else "right"
    return [*entries, ("doors", {"points": points, "swing": swing, **_pick(rng, LEAVES)})]


def _furnishing(rng: np.random.Generator, room: Room, is_outer: bool) -> list[Entry]:
    left, right, front, back = room
    entries: list[Entry] = []
    if is_outer:
        points = [[round(left + 2 * MARGIN, 1), back], [round(right - 2 * MARGIN, 1), back]]
        entries.append(("windows", {"points": points, **WINDOW}))
    if rng.random() < CABINET_SHARE:
        x = rng.choice([left + CABINET_SIZE[0] / 2 + 0.1, right - CABINET_SIZE[0] / 2 - 0.1])
        outline = _rectangle(x, (front + back) / 2, *CABINET_SIZE)
        entries.append(("furniture", {"points": outline, **_pick(rng, CABINETS)}))
    return entries


def _columns(room: Room) -> list[Entry]:
    """In an open-plan area, along the line where the corridor's wall would be."""
    bays = max(round((room.right - room.left) / COLUMN_SPACING), 2)
    return [
        ("columns", {"points": _rectangle(x, room.front, COLUMN_WIDTH, COLUMN_WIDTH)})
        for x in np.linspace(room.left, room.right, bays + 1)[1:-1].round(1)
    ]


def _is_clear(column: Table, aps: list[Table]) -> bool:
    centre = np.mean(column["points"], axis=0)
    return all(math.dist(centre, ap["position"][:2]) > COLUMN_WIDTH for ap in aps)


def _rectangle(x: float, y: float, width: float, depth: float) -> list[list[float]]:
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * (width / 2, depth / 2)
    return (corners + np.array([x, y])).round(2).tolist()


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
