"""What was understood, as the entries of a tidy scenario file."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import shapely

from doorwave_base.names import clean_name, name_key
from simulator.plan.importing.doors import Doorway
from simulator.plan.importing.drawing import Background, Use
from simulator.plan.importing.segments import TOUCH, Segment, as_lines, straightened
from simulator.plan.importing.understanding import Storey

MAX_DOOR_NAME_LENGTH = 60  # longer ones are descriptions
MIN_CONCRETE_THICKNESS = 0.15  # m: stud partitions are 0.075 to 0.125 m thick
MAX_SINGLE_LEAF = 1.5  # m: a wider door is not one swinging leaf
DESK = {"height": 0.75, "material": "wood"}  # what most furniture in an office is
BOARD_THICKNESS = 0.02  # m, of the sides and top of furniture

Entry = dict[str, Any]


def building_table(built: dict[int, Storey], gaps_move: bool, ceiling_height: float) -> Entry:
    """The lists of entries for all floors. An unmarked gap stays open unless `gaps_move`."""
    table = defaultdict(list)
    for floor, storey in built.items():
        doors = sorted(storey.doors, key=lambda door: _ends(door.leaf))
        entries = {
            "walls": _wall_entries(storey.walls),
            "doors": [_door_entry(door, gaps_move) for door in doors],
            "windows": [{"points": _ends(w)} | _construction(w.use) for w in storey.windows],
            "columns": [{"points": _corners(column)} for column in storey.columns],
            "furniture": [_furniture_entry(*piece, ceiling_height) for piece in storey.furniture],
            "voids": [{"points": _corners(void)} for void in storey.voids],
            "closed_areas": [{"points": _corners(area)} for area in storey.courtyards],
            "doubts": [{"point": _xy(point), "reason": reason} for point, reason in storey.doubts],
        }
        for key, members in entries.items():
            for entry in members:
                table[key].append(entry | {"floor": floor} if floor else entry)
    _name_doors(table["doors"])
    return dict(table)


def picture_entries(path: Path, page: int, backgrounds: dict[int, Background]) -> list[Entry]:
    """Where the picture lies under each floor, for the editor."""
    return [
        {"file": path.as_posix(), "points": [_xy(corner) for corner in background.corners.tolist()]}
        | ({"floor": floor} if floor else {})
        | ({"page": page} if page > 1 else {})
        for floor, background in backgrounds.items()
    ]


def _wall_entries(segments: list[Segment]) -> list[Entry]:
    """Segments of one construction chained together, to the millimetre."""
    groups = defaultdict(list)
    drawn = _thickness_classes(segments)
    for segment in straightened(
        [_settled(p, drawn[p.thickness]) for p in segments], TOUCH / 2, TOUCH
    ):
        groups[segment.use].append(segment)
    walls = []
    for use, members in groups.items():
        lines = shapely.transform(as_lines(members), lambda xy: xy.round(3) + 0.0)
        lines = lines[shapely.length(lines) > TOUCH]
        for chain in shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines))):
            points = shapely.get_coordinates(chain.simplify(TOUCH / 2)).tolist()
            walls.append({"points": points} | _construction(use))
    return sorted(walls, key=lambda wall: min(wall["points"]))


def _door_entry(door: Doorway, gaps_move: bool) -> Entry:
    source = door.source
    entry: Entry = {"name": source.name if source else None, "points": _ends(door.leaf)}
    entry |= _hinged(door)
    if not source or source.use.loss_db is None:
        entry["material"] = "metal"
    if source:
        entry |= _construction(source.use)
    if (source and source.is_doorless) or not (source or gaps_move):
        entry["state"] = "open"
    return entry


def _hinged(door: Doorway) -> Entry:
    """The jambs with the hinge first, and the side that the leaf swings to, if arcs show them."""
    leaf = door.leaf
    swings = [
        s for s in door.swings if min(abs(s.hinge - leaf.a), abs(s.hinge - leaf.b)) < s.radius
    ]
    if not swings:
        return {}
    widest = max(swings, key=lambda swing: swing.radius)
    if leaf.local(widest.hinge).real > leaf.length / 2:
        leaf = leaf.reversed()
    has_second_leaf = any(leaf.local(swing.hinge).real > leaf.length / 2 for swing in swings)
    side = "left" if leaf.local(widest.middle).imag > 0 else "right"
    entry: Entry = {"points": [_xy(leaf.a), _xy(leaf.b)], "swing": side}
    if leaf.length > MAX_SINGLE_LEAF or (has_second_leaf and widest.radius < 0.8 * leaf.length):
        entry["double"] = True
    return entry


def _name_doors(entries: list[Entry]) -> None:
    """Each keeps its own name, where that is given and distinct."""
    taken = set()
    for index, entry in enumerate(entries):
        # A comma would split the name in `--open NAME,...`.
        given = clean_name((entry["name"] or "").replace(",", " "))
        name = stem = "".join(filter(str.isprintable, given))[:MAX_DOOR_NAME_LENGTH]
        number = 1 if stem else index
        while not name or name_key(name) in taken:
            number += 1
            name = f"{stem}-{number}" if stem else f"door{number}"
        taken.add(name_key(name))
        entry["name"] = name


def _furniture_entry(outline: shapely.Polygon, use: Use, ceiling_height: float) -> Entry:
    entry = {"points": _corners(outline)} | DESK | _construction(use)
    if use.height:
        entry["height"] = min(use.height, ceiling_height)
    if entry["material"] != "metal":  # whose own default is a sheet already
        entry.setdefault("thickness", BOARD_THICKNESS)
    return entry


def _corners(outline: shapely.Polygon) -> list[list[float]]:
    return [_xy(complex(x, y)) for x, y in outline.exterior.coords[:-1]]


def _ends(segment: Segment) -> list[list[float]]:
    return sorted([_xy(segment.a), _xy(segment.b)])


def _xy(point: complex) -> list[float]:
    return [round(point.real, 3) + 0.0, round(point.imag, 3) + 0.0]


def _construction(use: Use) -> Entry:
    given = {"material": use.material, "thickness": use.thickness, "loss_db": use.loss_db}
    return {key: value for key, value in given.items() if value is not None}


def _thickness_classes(segments: list[Segment]) -> dict[float, float]:
    """Thicknesses that differ by drafting error become the one that has the most wall."""
    rounded = {
        p.thickness: round(round(p.thickness * 200) / 200 if p.thickness > 0.05 else p.thickness, 3)
        for p in segments
    }
    lengths: dict[float, float] = defaultdict(float)
    for segment in segments:
        lengths[rounded[segment.thickness]] += segment.length
    return {
        thickness: max((t for t in lengths if abs(t - own) <= 0.03 * own), key=lengths.__getitem__)
        for thickness, own in rounded.items()
    }


def _settled(segment: Segment, drawn: float) -> Segment:
    """With the material and thickness that it will be written with."""
    use = segment.use
    thickness = use.thickness or (None if use.role == "window" else drawn) or None
    material = use.material
    if material is None and use.loss_db is None:
        if thickness:
            material = "concrete" if thickness >= MIN_CONCRETE_THICKNESS else "plasterboard"
        else:
            material = "plasterboard" if use.role == "room" else "brick"
    return Segment(segment.a, segment.b, Use("wall", material, thickness, use.loss_db))
