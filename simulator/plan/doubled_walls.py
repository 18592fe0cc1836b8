"""One wall that was drawn twice, a little apart, as where each room has its own outline.

Taken literally, it would count twice and close its own doors. So the shorter copy moves onto the
longer, and the walls that ended on it are extended to follow.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from doorwave_base.errors import InputError, warn
from simulator.plan.segments import Segments, along, are_parallel, lengths, near_pairs, point_at
from simulator.scenario.building import Building
from simulator.scenario.elements import DOOR_REACH, TOLERANCE, Wall

# Two walls are one if each centre line is inside the other wall, within these bounds in metres.
MIN_REACH = 0.05  # the slip of a hand; the two boards of a stud wall are farther apart
MAX_REACH = 0.15  # so that no wall moves far enough to change a room
MIN_NOTED_LENGTH = 0.6  # shorter overlaps are junctions, of which CAD drawings have many
MAX_ROUNDS = 8  # each moves one stretch of a segment; three or four copies need as many


class Doubles(NamedTuple):
    """Stretches of wall that run beside a longer segment. Arrays have a row for each."""

    segment: NDArray[np.intp]
    host: NDArray[np.intp]
    start: NDArray[np.float64]  # share of the way along `segment`
    end: NDArray[np.float64]


def warn_of_doubled_walls(building: Building, source: str) -> None:
    for floor in building.floors:
        numbers = [n for n, wall in enumerate(building.walls) if wall.floor == floor]
        segments, wall_of, reach = _segments([building.walls[n] for n in numbers])
        try:
            doubles = _find_doubles(segments, reach[wall_of])
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
        length = lengths(segments[doubles.segment]) * (doubles.end - doubles.start)
        doubles = Doubles._make(column[length >= MIN_NOTED_LENGTH] for column in doubles)
        if count := len(doubles.segment):
            pair = sorted(numbers[wall_of[index[0]]] + 1 for index in doubles[:2])
            x, y = segments[doubles.segment[0]].mean(axis=0)
            others = f", as are {count - 1} more pairs on floor {floor}" if count > 1 else ""
            warn(
                f"{source}: walls #{pair[0]} and #{pair[1]} run side by side near ({x:.2f}, "
                f"{y:.2f}), too close to be two walls, and are taken for one{others}"
            )


def merge_doubled_walls(
    walls: Sequence[Wall], openings: Segments, origin: tuple[float, float]
) -> tuple[Segments, NDArray[np.intp], Segments]:
    """The walls' segments relative to `origin`, the wall of each, and the openings, moved along."""
    segments, wall_of, reach = _segments(walls)
    segments = segments - origin
    for _ in range(MAX_ROUNDS):
        doubles = _find_doubles(segments, reach[wall_of])
        if not len(doubles.segment):
            break
        segments, wall_of, openings = _move(segments, wall_of, openings, doubles)
    return segments, wall_of, openings


def _segments(walls: Sequence[Wall]) -> tuple[Segments, NDArray[np.intp], NDArray[np.float64]]:
    """Straight segments, the wall of each, and each wall's reach."""
    ends = [pair for wall in walls for pair in pairwise(wall.points)]
    wall_of = np.array([n for n, wall in enumerate(walls) for _ in wall.points[1:]], np.intp)
    reach = np.clip([wall.construction[1] / 2 for wall in walls], MIN_REACH, MAX_REACH)
    return np.array(ends, float).reshape(-1, 2, 2), wall_of, reach


def _onto(segments: Segments, hosts: Segments) -> Segments:
    """Each segment projected onto its host's line."""
    return np.stack([point_at(hosts, along(segments[:, end], hosts)) for end in (0, 1)], axis=1)


def _stretch(segments: Segments, start: NDArray, end: NDArray) -> Segments:
    return np.stack([point_at(segments, start), point_at(segments, end)], axis=1)


def _find_doubles(segments: Segments, reach: NDArray[np.float64]) -> Doubles:
    """At most one stretch of each segment, beside a host that itself stays where it is."""
    length = lengths(segments)
    ranked = np.argsort(-length, kind="stable")[: (length > MIN_REACH).sum()]
    tree = shapely.STRtree(shapely.linestrings(segments[ranked]))
    host, segment = ranked[near_pairs(tree, reach.max(initial=0))]
    host_ends = [along(segments[host, end], segments[segment]) for end in (0, 1)]
    start, end = np.sort(host_ends, axis=0).clip(0, 1)
    beside = _stretch(segments[segment], start, end)
    gap = np.linalg.norm(beside - _onto(beside, segments[host]), axis=2).max(axis=1)
    is_double = are_parallel(segments[host], segments[segment]) & (lengths(beside) > MIN_REACH)
    is_double &= (gap > TOLERANCE) & (gap <= np.minimum(reach[host], reach[segment]) + 1e-6)
    found = np.flatnonzero(is_double & ~np.isin(host, segment[is_double]))
    found = found[np.unique(segment[found], return_index=True)[1]]
    return Doubles(segment[found], host[found], start[found], end[found])


def _move(
    segments: Segments, wall_of: NDArray[np.intp], openings: Segments, doubles: Doubles
) -> tuple[Segments, NDArray[np.intp], Segments]:
    doubled, hosts = segments[doubles.segment], segments[doubles.host]
    beside = _stretch(doubled, doubles.start, doubles.end)
    tree = shapely.STRtree(shapely.linestrings(beside))

    opening, on = tree.query(shapely.points(openings.mean(axis=1)), "dwithin", DOOR_REACH)
    follows = are_parallel(openings[opening], beside[on])
    openings = openings.copy()
    openings[opening[follows]] = _onto(openings[opening[follows]], hosts[on[follows]])

    before = _stretch(doubled, np.zeros(len(doubled)), doubles.start)
    after = _stretch(doubled, doubles.end, np.ones(len(doubled)))
    staying = np.concatenate([np.delete(segments, doubles.segment, axis=0), before, after])
    walls = wall_of[doubles.segment]
    staying_walls = np.concatenate([np.delete(wall_of, doubles.segment), walls, walls])
    has_length = lengths(staying) >= TOLERANCE
    staying, staying_walls = staying[has_length], staying_walls[has_length]

    # Join each wall that touched a moved stretch to the host, so that no room springs a leak.
    touching, on = tree.query(shapely.linestrings(staying), "dwithin", TOLERANCE)
    contacts = shapely.shortest_line(tree.geometries[on], shapely.linestrings(staying[touching]))
    contact = shapely.get_coordinates(contacts)[1::2]
    links = np.stack([contact, point_at(hosts[on], along(contact, hosts[on]))], axis=1)

    segments = np.concatenate([staying, _onto(beside, hosts), links])
    wall_of = np.concatenate([staying_walls, walls, staying_walls[touching]])
    kept = np.flatnonzero(lengths(segments) >= TOLERANCE)
    kept = kept[np.argsort(wall_of[kept], kind="stable")]  # the later wall still counts
    return segments[kept], wall_of[kept], openings
