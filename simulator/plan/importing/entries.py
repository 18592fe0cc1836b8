"""Walls and doors as the entries of a tidy scenario file."""

from collections import defaultdict
from typing import Any

import shapely

from doorwave_base.names import clean_name, name_key
from simulator.plan.importing.doors import Storey
from simulator.plan.importing.drawing import Use
from simulator.plan.importing.segments import TOUCH, Segment, as_lines, straightened

MAX_DOOR_NAME_LENGTH = 60  # longer ones are descriptions
MIN_CONCRETE_THICKNESS = 0.15  # m: stud partitions are 0.075 to 0.125 m thick


def wall_entries(segments: list[Segment], floor: int) -> list[dict[str, Any]]:
    """Entries for `[[walls]]`: segments of one construction chained together, to the millimetre."""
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
            walls.append(
                {"points": points} | _construction(use) | ({"floor": floor} if floor else {})
            )
    return sorted(walls, key=lambda wall: min(wall["points"]))


def door_entries(built: dict[int, Storey]) -> list[dict[str, Any]]:
    """Entries for `[[doors]]`, under their own names where those are given and distinct."""
    entries: list[dict[str, Any]] = []
    taken = set()
    for floor, storey in built.items():
        for door in sorted(storey.doors, key=lambda d: min(_xy(d.leaf.a), _xy(d.leaf.b))):
            source = door.source
            # A comma would split the name in `--open NAME,...`.
            given = clean_name((source.name or "").replace(",", " ")) if source else ""
            name = stem = "".join(filter(str.isprintable, given))[:MAX_DOOR_NAME_LENGTH]
            number = 1 if stem else len(entries)
            while not name or name_key(name) in taken:
                number += 1
                name = f"{stem}-{number}" if stem else f"door{number}"
            taken.add(name_key(name))
            jambs = sorted([_xy(door.leaf.a), _xy(door.leaf.b)])
            entry: dict[str, Any] = {"name": name, "points": jambs}
            entry |= {"material": "metal"} if not source or source.use.loss_db is None else {}
            entry |= _construction(source.use) if source else {}
            entry |= {"state": "open"} if source and source.is_doorless else {}
            entries.append(entry | ({"floor": floor} if floor else {}))
    return entries


def _xy(point: complex) -> list[float]:
    return [round(point.real, 3) + 0.0, round(point.imag, 3) + 0.0]


def _construction(use: Use) -> dict[str, Any]:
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
