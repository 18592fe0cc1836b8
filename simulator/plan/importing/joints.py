"""Centre lines stop short of each other at corners and junctions. These steps make them meet."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from simulator.plan.importing.segments import (
    SLACK,
    TOUCH,
    AnySegment,
    Segment,
    as_lines,
    as_points,
    near,
)

CORNER = 0.25  # sine of the narrowest angle, 14 degrees, at which lines meet by crossing
SLIT = 0.45  # m: between thick walls, a narrower gap is a column or a duct, and no way through
THIN_SLIT = 0.15  # m: the same between single lines, which leave no room for a column
MAX_WELDED_STEP = 0.02  # m: a long wall is not tilted to make up more; `sealed` links a larger step


def ends_of(segments: list[AnySegment]) -> list[AnySegment]:
    """Each segment twice, heading out of its first end and then out of its second, at `b`."""
    return [end for segment in segments for end in (segment.reversed(), segment)]


def free_ends(segments: list[Segment]) -> list[bool]:
    """For each of `ends_of`, whether it touches no other segment."""
    tips = as_points([end.b for end in ends_of(segments)])
    return [len(touching) < 2 for touching in near(tips, as_lines(segments), TOUCH)]


def joined(segments: list[Segment]) -> list[Segment]:
    """With corners and junctions closed."""
    return extended(_welded(segments))


def sealed(segments: list[Segment]) -> list[Segment]:
    """With slits and steps between walls closed as well."""
    segments = extended(segments, loose=True)
    ends, free, links = ends_of(segments), free_ends(segments), []
    widest = max((segment.thickness for segment in segments), default=0)
    beside = near(as_points([end.b for end in ends]), as_lines(segments), SLIT + widest)
    linked: set[complex] = set()
    for number, end in enumerate(ends):
        if not free[number] or _rounded(end.b) in linked:
            continue
        targets = []
        for other in (segments[index] for index in beside[number] if index != number // 2):
            step = (other.nearest(end.b) - end.b) / end.direction
            beam = (end.thickness + other.thickness) / 2 + SLACK
            if -SLACK <= step.real <= _slit(end, other) and abs(step.imag) <= beam:
                targets.append(other.nearest(end.b))
        if targets:
            target = min(targets, key=lambda point: abs(point - end.b))
            links.append(replace(end, a=end.b, b=target))
            linked.add(_rounded(target))
    return segments + links


def through_columns(segments: list[Segment], columns: np.ndarray) -> list[Segment]:
    """Walls that stop at a column go on to the others that reach it. `columns` holds polygons."""
    ends, free = ends_of(segments), free_ends(segments)
    at_tips = near(columns, as_points([end.b for end in ends]), SLACK)
    links: list[Segment] = []
    for column, tips, reaching in zip(
        columns, at_tips, near(columns, as_lines(segments), SLACK), strict=True
    ):
        stopped = sorted((n for n in tips if free[n]), key=lambda n: -ends[n].length)
        joint = [segments[index] for index in reaching if index not in {n // 2 for n in stopped}]
        for end in (ends[number] for number in stopped):
            if joint:
                other = min(joint, key=lambda segment: segment.distance(end.b))
                route = [end.b, other.nearest(end.b)]
                if end.sine(other) > CORNER:  # turn the corner squarely if it lies in the column
                    corner = end.at(end.crossing(other)[0])
                    if column.dwithin(as_points([corner])[0], SLACK):
                        route[1:] = [corner, other.nearest(corner)]
                links += [replace(end, a=a, b=b) for a, b in pairwise(route) if abs(b - a) > TOUCH]
            joint.append(end)
    return segments + links


def _rounded(point: complex) -> complex:
    return complex(round(point.real, 3), round(point.imag, 3))


def _slit(one: Segment, other: Segment) -> float:
    return SLIT if one.thickness or other.thickness else THIN_SLIT


def _moved(segments: list[Segment], tips: list[complex]) -> list[Segment]:
    moved = [replace(p, a=a, b=b) for p, a, b in zip(segments, tips[::2], tips[1::2], strict=True)]
    return [segment for segment in moved if segment.length > TOUCH]


def _welded(segments: list[Segment]) -> list[Segment]:
    """Where one segment carries on from another, as along a curve, the shorter is moved."""
    ends = ends_of(segments)
    tips = [end.b for end in ends]
    beside = near(as_points(tips), as_points(tips), SLACK)
    settled = set()
    for number in sorted(range(len(ends)), key=lambda number: -ends[number].length):
        if number in settled:
            continue
        settled.add(number)
        for index in beside[number]:
            turn = ends[index].direction / ends[number].direction
            step = abs(ends[index].local(tips[number]).imag)
            carries_on = turn.real < 0 and abs(turn.imag) < CORNER and step < MAX_WELDED_STEP
            if carries_on and index not in settled:
                tips[index] = tips[number]
                settled.add(index)
    return _moved(segments, tips)


def extended(segments: list[Segment], loose: bool = False) -> list[Segment]:
    """Each free end goes to the farthest line that it could have been drawn to meet."""
    ends, free = ends_of(segments), free_ends(segments)
    tips = [end.b for end in ends]
    widest = max((segment.thickness for segment in segments), default=0)
    for number, indices in enumerate(
        near(as_points(tips), as_lines(segments), 2 * (widest + SLIT))
    ):
        end, stops = ends[number], []
        if not free[number]:
            continue
        for index in indices:
            other = segments[index]
            if (sine := end.sine(other)) < CORNER:
                continue
            cosine = abs((other.direction / end.direction).real)
            slack = _slit(end, other) if loose else SLACK
            # How far short of the crossing each wall's inner face ends.
            reach = (other.thickness + end.thickness * cosine) / (2 * sine) + slack
            other_reach = (end.thickness + other.thickness * cosine) / (2 * sine) + slack
            before, after = (other_reach if free[2 * index + side] else TOUCH for side in (0, 1))
            along, along_other = end.crossing(other)
            overshoot = min(other.thickness / 2 + SLACK, end.length / 2)
            if (
                -overshoot <= along - end.length <= reach
                and -before <= along_other <= other.length + after
            ):
                stops.append(along)
        if stops:
            tips[number] = end.at(min(stops) if loose else max(stops))
    return _moved(segments, tips)
