"""Recognized walls, made as regular as the drawn ones were."""

from dataclasses import replace

import numpy as np

from simulator.plan.importing.pictures.strokes import Stroke
from simulator.plan.importing.pictures.styles import LONG, across_junctions
from simulator.plan.importing.pictures.walls import MAX_OPENING
from simulator.plan.importing.segments import as_lines, near


def regularized(walls: list[Stroke], pixel: float) -> list[Stroke]:
    """With the errors of single pixels gone: parallel, in line, and of a few thicknesses."""
    settled: list[Stroke] = []
    walls = sorted(walls, key=lambda wall: -wall.length)
    lengths = np.array([wall.length for wall in walls])
    thicknesses = np.array([wall.thickness for wall in walls])
    axes = [1 + 0j]
    classes: list[float] = []
    lines = as_lines(walls)
    for number, indices in enumerate(near(lines, lines, MAX_OPENING)):
        wall = walls[number]
        # The fourth power makes directions at right angles equal.
        turns = np.angle((np.array(axes) / wall.direction) ** 4) / 4
        turn = turns[np.abs(turns).argmin()]
        if abs(turn) * wall.length > 2 * pixel and (abs(turn) > 0.07 or wall.length > 1):
            axes += [wall.direction] if wall.length > LONG else []
            turn = 0
        middle, half = wall.middle, (wall.b - wall.middle) * np.exp(1j * turn)
        for other in (settled[index] for index in indices if index < number):
            offset = other.local(middle).imag
            if abs((half / other.direction).imag) < 1e-6 and abs(offset) < 1.2 * pixel:
                middle -= 1j * offset * other.direction
                break
        tolerance = pixel * (0.8 if wall.length > LONG else 1.6)
        if not classes or np.abs(np.array(classes) - wall.thickness).min() > tolerance:
            alike = np.abs(thicknesses - wall.thickness) < 0.8 * pixel
            classes.append(float(np.average(thicknesses[alike], weights=lengths[alike])))
        thickness = min(classes, key=lambda known: abs(known - wall.thickness))
        a, b = complex(middle - half), complex(middle + half)
        settled.append(replace(wall, a=a, b=b, thickness=thickness))
    return across_junctions(settled, pixel)
