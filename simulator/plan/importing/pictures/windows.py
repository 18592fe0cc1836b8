"""Windows that are drawn within a wall's own outline, and so were followed as part of it."""

import numpy as np
import shapely
from scipy import ndimage

from simulator.plan.importing.pictures.ink import Ink
from simulator.plan.importing.pictures.strokes import Stroke
from simulator.plan.importing.segments import as_lines, as_points, near

MIN_PANE_LENGTH = 0.5  # m: shorter changes along a wall are junctions and lettering
HATCH_PERIOD = 0.2  # m: hatching averages out over this
MIN_FILL_RATIO = 1.6  # between a window and its wall; tinted rooms alone change a fill by a tenth
BLANK_FILL = 0.03  # added to both, so that the noise of blank paper makes no ratio


def panes_in_hollow_walls(walls: list[Stroke], light: list[Stroke]) -> list[Stroke]:
    """Where a light line runs down the middle of a wall that is drawn as two lines."""
    hollow = [wall for wall in walls if wall.pen]
    panes = []
    for line, indices in zip(light, near(as_lines(light), as_lines(hollow), 0.1), strict=True):
        for wall in (hollow[index] for index in indices):
            span = wall.projection(line, wall.thickness / 4, sine=0.03)
            is_within = span and span[0] > -0.3 and span[1] < wall.length + 0.3
            if span and is_within and line.length > MIN_PANE_LENGTH:
                panes.append(wall.part(max(span[0], 0), min(span[1], wall.length)))
    are_centre_lines = sum(p.length for p in panes) >= 0.5 * sum(w.length for w in hollow)
    return [] if are_centre_lines else panes


def panes_by_fill(walls: list[Stroke], facade: shapely.Geometry, ink: Ink) -> list[Stroke]:
    """The stretches of outer walls that are filled differently from both of the wall's ends.

    A window is lighter than a solid or hatched wall, and darker than a hollow one.
    """
    panes = []
    for wall in walls:
        if wall.length < 3 * MIN_PANE_LENGTH:
            continue
        fill = _fill_along(wall, ink) + BLANK_FILL
        count = int(MIN_PANE_LENGTH / ink.step)
        ends = np.median([fill[:count], fill[-count:]], axis=1)
        ratio = fill / ends.max() if wall.pen else ends.min() / fill
        edges = np.flatnonzero(np.diff(ratio > MIN_FILL_RATIO, prepend=False, append=False))
        for start, stop in (edges * ink.step).reshape(-1, 2).tolist():
            pane = wall.part(start, stop)
            is_outer = facade.dwithin(as_points([pane.middle])[0], wall.thickness)
            if is_outer and stop - start > MIN_PANE_LENGTH:
                panes.append(pane)
    return panes


def _fill_along(wall: Stroke, ink: Ink) -> np.ndarray:
    """The contrast between a wall's faces at each step along it, without hatching or mullions."""
    across = 1j * wall.thickness * np.linspace(-0.3, 0.3, 7)
    band = np.arange(0, wall.length, ink.step)[:, None] + across
    fill = ink.contrast_at(wall.a + band * wall.direction).mean(axis=1)
    fill = ndimage.uniform_filter1d(fill, max(int(HATCH_PERIOD / ink.step), 1))
    return ndimage.median_filter(fill, int(1.5 * MIN_PANE_LENGTH / ink.step) | 1)
