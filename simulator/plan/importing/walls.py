"""One storey's lines as joined centre lines."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import shapely

from simulator.plan.importing.drawing import Shape
from simulator.plan.importing.faces import centre_lines
from simulator.plan.importing.joints import SLIT, free_ends, joined, sealed, through_columns
from simulator.plan.importing.segments import (
    SLACK,
    TOUCH,
    Segment,
    as_lines,
    as_points,
    near,
    segments_of,
    straightened,
    uncovered,
    vertices_of,
)

MIN_WINDOW_WIDTH = 0.3  # m: shorter lines are the frame's sides
WINDOW_DEPTH = 0.1  # m: a usual frame, which decides how far a pane reaches for its wall
MAX_SCRAP_LENGTH = 0.3  # m: about the thickness of a wall, whose end it was
IN_LINE = 0.01  # m by which the stretches of one wall may stray from a straight line


def wall_segments(shapes: list[Shape], columns: np.ndarray, max_thickness: float) -> list[Segment]:
    """Centre lines of the walls and windows, meeting at their joints."""
    lines = segments_of(shape for shape in shapes if shape.use.role in ("wall", "room"))
    wide = _distinct(straightened([line for line in lines if line.thickness], TOUCH, TOUCH))
    bare = straightened([line for line in lines if not line.thickness], TOUCH, TOUCH)
    stretches = straightened(centre_lines(bare, max_thickness), IN_LINE, IN_LINE)

    double = _without_caps([segment for segment in stretches if segment.thickness])
    thick = joined(wide + uncovered(double, wide))

    single = _outside([segment for segment in stretches if not segment.thickness], thick)
    walls = thick + single
    windows = _windows(
        [shape for shape in shapes if shape.use.role == "window"], walls, max_thickness
    )
    walls = _without_scraps(joined(uncovered(walls, windows) + windows))
    return sealed(through_columns(walls, columns))


def _distinct(segments: list[Segment]) -> list[Segment]:
    """Where wide lines overlap, the thickest stands."""
    kept: list[Segment] = []
    classes = defaultdict(list)
    for segment in segments:
        classes[round(segment.thickness, 3), segment.use.material or ""].append(segment)
    for key in sorted(classes, reverse=True):
        alike, thickness = classes[key], classes[key][0].thickness
        if alike[0].use.thickness:  # the faces of a thin polygon may each carry its thickness
            alike = [
                replace(segment, thickness=thickness)
                for segment in centre_lines(alike, thickness + 0.03)
            ]
            alike = _without_caps(alike)
        kept += uncovered(alike, kept)
    return kept


def _without_caps(double: list[Segment]) -> list[Segment]:
    """Whole walls. Two end caps face each other too, across a "wall" thicker than it is long."""
    middles = [
        segment.middle
        for segment, curved in zip(double, _in_curves(double), strict=True)
        if curved or segment.length > 0.9 * segment.thickness
    ]
    runs = straightened(double, IN_LINE, SLIT)
    held = near(as_lines(runs), as_points(middles), 1.1 * IN_LINE)
    return [run for run, found in zip(runs, held, strict=True) if found]


def _in_curves(segments: list[Segment]) -> list[bool]:
    """Whether another segment of the same thickness carries on from each, at a slight angle."""
    lines = as_lines(segments)
    return [
        any(
            abs(segments[i].thickness - segment.thickness) < 0.02
            and 0.001 < segment.sine(segments[i]) < 0.3
            for i in indices
        )
        for segment, indices in zip(segments, near(lines, lines, SLACK), strict=True)
    ]


def _outside(single: list[Segment], thick: list[Segment]) -> list[Segment]:
    """Without the end caps and outer corners of thick walls."""
    if not thick:
        return single
    radii = np.array([segment.thickness / 2 + 0.03 for segment in thick])
    bodies = shapely.buffer(as_lines(thick), radii, cap_style="square")
    lines, left = as_lines(single), []
    for segment, line, indices in zip(single, lines, near(lines, bodies, 0), strict=True):
        if not indices:
            left.append(segment)
            continue
        for part in shapely.get_parts(line.difference(shapely.union_all(bodies[indices]))):
            if part.length > SLACK:
                a, *_, b = vertices_of(part).tolist()
                left.append(replace(segment, a=a, b=b))
    return left


def _windows(shapes: list[Shape], walls: list[Segment], max_thickness: float) -> list[Segment]:
    """A line for each window, in line with the wall that holds it."""
    lines = straightened(segments_of(shapes), TOUCH, TOUCH)
    stretches = centre_lines(lines, 1.5 * max_thickness)  # sills stand proud of the wall
    panes = []
    beside = near(as_lines(stretches), as_lines(walls), SLIT)
    for pane, indices in zip(stretches, beside, strict=True):
        hosts = [
            wall
            for wall in (walls[index] for index in indices)
            if wall.projection(pane, max(wall.thickness, pane.thickness) / 2 + SLACK, sine=0.02)
        ]
        if hosts:
            host = max(hosts, key=lambda wall: wall.length)
            a, b = (host.at(host.local(end).real) for end in (pane.a, pane.b))
            pane = replace(pane, a=a, b=b)
        panes.append(pane)
    # Frames and sills change a window's drawn depth along its length, so depth does not divide it.
    panes = straightened([replace(pane, thickness=0) for pane in panes], SLACK, WINDOW_DEPTH)
    return [
        replace(pane, thickness=WINDOW_DEPTH)
        for pane, curved in zip(panes, _in_curves(panes), strict=True)
        if curved or pane.length > MIN_WINDOW_WIDTH
    ]


def _without_scraps(segments: list[Segment]) -> list[Segment]:
    """Without short bare lines that lead nowhere, which are left over from faces."""
    if not any(segment.thickness for segment in segments):
        return segments
    free = free_ends(segments)
    return [
        segment
        for segment, first, second in zip(segments, free[::2], free[1::2], strict=True)
        if segment.thickness or segment.length > MAX_SCRAP_LENGTH or not (first or second)
    ]
