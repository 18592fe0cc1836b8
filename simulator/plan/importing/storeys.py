"""A drawing's shapes in metres, moved, cropped and sorted into levels."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely

from simulator.plan.importing.drawing import Points, Shape
from simulator.plan.importing.segments import as_line, vertices_of

Box = tuple[float, float, float, float]

MIN_STOREY_HEIGHT = 2.0  # m: walls drawn at elevations this far apart are on different levels
ELEVATION_SLACK = 0.3  # m: a floor slab's depth, by which one storey's walls may differ


def is_built(shape: Shape) -> bool:
    return shape.use.role in ("wall", "room") and bool((shape.points != shape.points[0]).any())


def bounds(shapes: list[Shape]) -> Box:
    points = np.concatenate([shape.points for shape in shapes if is_built(shape)])
    return points.real.min(), points.imag.min(), points.real.max(), points.imag.max()


def spans(box: Box) -> str:
    return "x {0:.1f} to {2:.1f} and y {1:.1f} to {3:.1f} m".format(*box)


class Similarity(NamedTuple):
    """Mirror x, multiply by `factor` to scale and turn, then add `shift`."""

    factor: complex = 1
    shift: complex = 0
    mirror: bool = False

    def __call__(self, points: Points) -> Points:
        return (-points.conj() if self.mirror else points) * self.factor + self.shift

    def moved(self, shapes: list[Shape]) -> list[Shape]:
        scale = abs(self.factor)
        return [
            replace(
                shape,
                points=self(shape.points),
                elevation=shape.elevation * scale,
                height=shape.height * scale,
                width=shape.width and shape.width * scale,
            )
            for shape in shapes
        ]


def turn_by(angle_deg: float) -> complex:
    """The factor that turns anticlockwise, exact at right angles."""
    return complex(np.exp(1j * np.radians(angle_deg)).round(15))


def cropped(shapes: list[Shape], box: Box) -> list[Shape]:
    """Walls are cut at the box's edge; a symbol is kept whole if any of it is inside."""
    area, kept = shapely.box(*box), []
    for shape in shapes:
        line = as_line(shape.points)
        if not area.intersects(line):
            continue
        if area.covers(line) or shape.use.role not in ("wall", "room", "window", "ignore"):
            kept.append(shape)
        else:
            parts = shapely.get_parts(area.intersection(line))
            kept += [replace(shape, points=vertices_of(part)) for part in parts if part.length]
    return kept


def by_level(shapes: list[Shape]) -> dict[int, list[Shape]]:
    """By stated level, or else by elevation. What names no level is on the ground or only level."""
    levels = defaultdict(list)
    if any(shape.height >= MIN_STOREY_HEIGHT for shape in shapes if is_built(shape)):
        shapes = _feet_of_solids(shapes)
    stated = sorted({s.level for s in shapes if is_built(s) and s.level is not None})
    if stated:
        default = stated[0] if len(stated) == 1 else min(stated, key=abs)
        for shape in shapes:
            levels[default if shape.level is None else shape.level].append(shape)
    else:
        bases = _storey_elevations([shape for shape in shapes if is_built(shape)])
        ground = int(np.abs(bases).argmin())
        for shape in shapes:
            above = int(np.searchsorted(bases, shape.elevation + ELEVATION_SLACK, side="right"))
            levels[max(above - 1, 0) - ground].append(shape)
    return {level: levels[level] for level in sorted(levels) if any(map(is_built, levels[level]))}


def _feet_of_solids(shapes: list[Shape]) -> list[Shape]:
    """In a three-dimensional model, without the tops of walls and the lintels over openings."""
    upright = [s for s in shapes if is_built(s) and s.height >= MIN_STOREY_HEIGHT]
    feet = np.unique([round(shape.elevation, 1) for shape in upright])
    return [
        shape
        for shape in shapes
        if not is_built(shape) or np.abs(feet - shape.elevation).min() < ELEVATION_SLACK
    ]


def _storey_elevations(walls: list[Shape]) -> list[float]:
    """Flat drawings hold stray elevations too, so a storey needs a fair share of the walls."""
    lengths: dict[float, float] = defaultdict(float)
    for wall in walls:
        lengths[round(wall.elevation, 1)] += np.abs(np.diff(wall.points)).sum()
    bases: list[float] = []
    most = max(lengths.values())
    for elevation in sorted(e for e, length in lengths.items() if length >= 0.15 * most):
        if not bases or elevation > bases[-1] + MIN_STOREY_HEIGHT:
            bases.append(elevation)
    return bases


def separate_parts(lines: np.ndarray, apart: float = 8.0) -> list[Box]:
    """A box round each group of walls that stands apart, the largest first."""
    x0, y0, x1, y1 = shapely.bounds(lines).T
    boxes = shapely.box(x0 - apart / 2, y0 - apart / 2, x1 + apart / 2, y1 + apart / 2)
    parts = sorted(shapely.get_parts(shapely.union_all(boxes)), key=lambda part: -part.area)
    frames = shapely.envelope(parts)  # a wing within another group's box cannot be cropped away
    inner = shapely.STRtree(frames).query(frames, "contains_properly")[1]
    return [part.bounds for index, part in enumerate(parts) if index not in inner]
