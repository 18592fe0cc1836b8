"""Layers whose names say nothing, though they may hold the walls, as layer 0 often does."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import shapely

from simulator.plan.importing.drawing import Drawing, Shape, Use
from simulator.plan.importing.layers import IGNORE, quoted
from simulator.plan.importing.segments import as_line, as_lines, segments_of
from simulator.plan.importing.storeys import is_built

MIN_WALL_LENGTH = 1.0  # m: shorter lines are as likely to be symbols
MAX_DOOR_DISTANCE = 0.3  # m from a door's stroke to a face of its wall
MIN_DOORS, MIN_DOOR_SHARE = 3, 0.1  # of the doors' strokes: so many on one layer are no accident
MIN_SUSPECT_SHARE = 0.2  # of the walls' length: a layer with less loses little


def with_adopted_walls(drawing: Drawing, shapes: list[Shape]) -> list[Shape]:
    """Take a layer for walls if it holds the doors that lie on no named wall.

    Other layers with many long lines are named in a guess.
    """
    by_layer = defaultdict(list)
    for shape in shapes:
        if shape.is_hint:
            by_layer[shape.layer].append(shape)
    lines = {layer: _long_lines(members) for layer, members in by_layer.items()}
    walls = _long_lines([shape for shape in shapes if is_built(shape)])
    doors = np.array([as_line(s.points) for s in shapes if s.use.role == "door"], object)
    needed = max(MIN_DOOR_SHARE * len(doors), MIN_DOORS)
    doors = np.delete(doors, _near(doors, walls))
    adopted, suspects = [], []
    for layer in sorted(lines, key=lambda layer: -shapely.length(lines[layer]).sum()):
        if len(held := _near(doors, lines[layer])) >= needed:
            adopted.append(layer)
            doors = np.delete(doors, held)
            drawing.layers[layer, Use("wall")] = drawing.layers.pop((layer, IGNORE))
        elif shapely.length(lines[layer]).sum() > MIN_SUSPECT_SHARE * shapely.length(walls).sum():
            suspects.append(layer)
    if adopted:
        drawing.guesses.append(
            f"Taken for walls, since doors lie on their lines: {quoted(adopted)}."
        )
    if suspects:
        drawing.guesses.append(
            f"Left out, though they have many long lines: {quoted(suspects)}. If those are walls, "
            f"give `layers={{{suspects[0]!r}: 'wall'}}`."
        )
    return [
        replace(s, use=Use("wall"), is_hint=False) if s.is_hint and s.layer in adopted else s
        for s in shapes
    ]


def _long_lines(shapes: list[Shape]) -> np.ndarray:
    return as_lines([line for line in segments_of(shapes) if line.length >= MIN_WALL_LENGTH])


def _near(doors: np.ndarray, lines: np.ndarray) -> np.ndarray:
    return np.unique(shapely.STRtree(lines).query(doors, "dwithin", MAX_DOOR_DISTANCE)[0])
