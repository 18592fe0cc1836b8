"""Faults of a building that no single entry shows."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import NDArray

from doorwave_base.errors import InputError
from doorwave_base.names import repeated_name
from simulator.scenario.elements import DEFAULT_HEAD_HEIGHT, DOOR_REACH, TOLERANCE, Opening

if TYPE_CHECKING:
    from simulator.scenario.building import Building

PROBES = 17  # points along a door or window, each of which must be on a wall
MAX_SEGMENTS_IN_PLAN = 100_000  # several times those of a large hospital
MAX_EXTENT = 5_000.0  # metres; a larger plan is almost surely in other units
MAX_MAST_HEIGHT = 1_000.0  # above or below the storeys; more is a height in millimetres
RESERVED_NAMES = {"x", "y", "z", "floor", "time", "device", "burst"}  # columns of scan tables
LINES = "walls", "doors", "windows"
AREAS = "furniture", "columns", "voids", "closed_areas"


def check_building(building: "Building") -> None:
    _check_names(building)
    _check_size(building)
    _check_access_point_heights(building)
    _check_heights(building)
    _check_on_walls(building, "doors", building.doors)
    _check_on_walls(building, "windows", building.windows)
    _check_doors_apart(building)


def _label(table: str, index: int, entry: Any) -> str:
    """An entry as errors name it: `doors #2 (lab-b)`."""
    name = f" ({entry.name})" if getattr(entry, "name", None) else ""
    return f"{table} #{index + 1}{name}"


def _entries(building: "Building", tables: Sequence[str]) -> Iterator[tuple[str, int, Any]]:
    for table in tables:
        for index, entry in enumerate(getattr(building, table)):
            yield table, index, entry


def _check_names(building: "Building") -> None:
    for table in ("materials", "doors", "furniture", "access_points"):
        if name := repeated_name(entry.name for entry in getattr(building, table) if entry.name):
            raise InputError(f"{table}: the name {name!r} is used more than once")
    for name in building.ap_names:
        if name.lower() in RESERVED_NAMES or name.lower().startswith("door:"):
            raise InputError(f"access_points: {name!r} is a reserved column of scan tables")


def _check_size(building: "Building") -> None:
    corners = [point for _, _, area in _entries(building, AREAS) for point in area.points]
    count = sum(len(wall.points) - 1 for wall in building.walls)
    count += len(building.windows) + len(corners)
    if count > MAX_SEGMENTS_IN_PLAN:
        raise InputError(
            f"walls, windows and outlines have {count:,} segments, "
            f"and the limit is {MAX_SEGMENTS_IN_PLAN:,}"
        )
    extent = np.ptp([*corners, building.bounds[:2], building.bounds[2:]], axis=0).max()
    if extent > MAX_EXTENT:
        raise InputError(
            f"the floor plan and access points span {extent:,.0f} m, and the limit is "
            f"{MAX_EXTENT:,.0f} m; are the coordinates in metres?"
        )


def _check_access_point_heights(building: "Building") -> None:
    bottom, top = building.z_range
    floors = building.floors
    low = floors.start * building.ceiling_height - MAX_MAST_HEIGHT
    high = floors.stop * building.ceiling_height + MAX_MAST_HEIGHT
    for index, ap in enumerate(building.access_points):
        z = ap.position[2]
        where = f"{_label('access_points', index, ap)}: z = {z:g}"
        if not bottom <= z <= top:
            raise InputError(f"{where} is below the lowest floor or above the highest ceiling")
        if not low <= z <= high:
            raise InputError(
                f"{where} is over {MAX_MAST_HEIGHT:g} m from the building; "
                "is it in metres above the ground floor?"
            )


def _check_heights(building: "Building") -> None:
    floors, ceiling = building.floors, building.ceiling_height
    for table, index, entry in _entries(building, AREAS):
        if entry.floor not in floors:
            raise InputError(
                f"{_label(table, index, entry)}: floor = {entry.floor}, and the walls are on "
                f"floors {floors[0]} to {floors[-1]}"
            )
    for table, index, entry in _entries(building, (*LINES, "furniture")):
        top = entry.height or ceiling
        if isinstance(entry, Opening) and top == DEFAULT_HEAD_HEIGHT:
            # The default ends at a lower ceiling, as long as some of the opening is left.
            top = top if getattr(entry, "sill", 0) >= ceiling else ceiling
        if top > ceiling:
            raise InputError(
                f"{_label(table, index, entry)}: height = {top:g} is over ceiling_height = "
                f"{ceiling:g}; heights count from the entry's own floor"
            )


def _probes(openings: Sequence[Opening], floor: int) -> tuple[list[int], NDArray, NDArray]:
    """One storey's doors or windows: their indices, lines, and points along each line."""
    indices = [index for index, opening in enumerate(openings) if opening.floor == floor]
    lines = shapely.linestrings([openings[index].points for index in indices])
    shares = np.linspace(0, 1, PROBES)
    return indices, lines, shapely.line_interpolate_point(lines[:, None], shares, normalized=True)


def _check_on_walls(building: "Building", table: str, openings: Sequence[Opening]) -> None:
    for floor in {opening.floor for opening in openings}:
        indices, _, probes = _probes(openings, floor)
        walls = shapely.STRtree(shapely.linestrings(building.wall_segments(floor)))
        on_wall = np.zeros(probes.size, bool)
        on_wall[walls.query(probes.ravel(), "dwithin", DOOR_REACH)[0]] = True
        for stray in np.flatnonzero(~on_wall.reshape(probes.shape).all(axis=1)):
            index = indices[stray]
            cause = _why_off_wall(probes[stray], walls, floor)
            raise InputError(f"{_label(table, index, openings[index])}: lies on no wall; {cause}")


def _why_off_wall(probes: NDArray, walls: shapely.STRtree, floor: int) -> str:
    if not len(walls.geometries):
        return f"floor {floor} has no walls"
    _, distances = walls.query_nearest(probes, return_distance=True, all_matches=False)
    farthest = probes[distances.argmax()]
    return (
        f"at ({farthest.x:.2f}, {farthest.y:.2f}) it is {distances.max():.2f} m from the nearest "
        f"centre line, and the limit is {DOOR_REACH:g} m"
    )


def _check_doors_apart(building: "Building") -> None:
    for floor in {door.floor for door in building.doors}:
        indices, lines, probes = _probes(building.doors, floor)
        inner = probes[:, 1:-1]  # neighbours may share a jamb
        probe, line = shapely.STRtree(lines).query(inner.ravel(), "dwithin", TOLERANCE)
        for a, b in zip(probe // inner.shape[1], line, strict=True):
            if a != b:
                first, second = building.doors[indices[a]], building.doors[indices[b]]
                raise InputError(f"doors: {first.name!r} and {second.name!r} overlap")
