"""Door symbols in a picture: a quarter circle whose centre is on the line of a wall."""

from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from simulator.plan.importing.drawing import Points
from simulator.plan.importing.joints import ends_of
from simulator.plan.importing.pictures.ink import MIN_FAINT_INK, Ink
from simulator.plan.importing.pictures.strokes import Stroke, paint
from simulator.plan.importing.segments import Segment, as_line, as_lines, as_points, near
from simulator.plan.importing.symbols import SWING_RADII

PITCH = 0.03  # m between the hinges and radii that are tried
MIN_RADIUS_PIXELS = 8  # a smaller arc is not told from a letter
BEYOND_END = 2.2  # m: a double door's far hinge lies this far past the wall's end
# The arc's ends are left out, since walls and the leaf cover them.
ARC = np.exp(1j * np.radians(np.linspace(10, 80, 19)))
MIN_INKED, MAX_BESIDE = 0.85, 0.3  # shares of the arc, and of the circles just in and outside it
MIN_EVENNESS = 0.5  # the contrast of an arc's weakest part, over its usual contrast
MIN_DASHED, MAX_BESIDE_DASHED = 0.55, 0.1


class Arc(NamedTuple):
    """A swing from `start` to `end`, which are the two places of the leaf's free edge."""

    hinge: complex
    start: complex
    end: complex
    is_sure: bool = True

    @property
    def points(self) -> Points:
        turn = np.angle((self.end - self.hinge) / (self.start - self.hinge))
        return self.hinge + (self.start - self.hinge) * np.exp(1j * np.linspace(0, turn, 13))

    @property
    def radii(self) -> list[Segment]:
        return [Segment(self.hinge, self.start), Segment(self.hinge, self.end)]


def find_arcs(ink: Ink, walls: list[Stroke]) -> list[Arc]:
    """By matching a template at every hinge, radius and side along each wall."""
    pitch = max(PITCH, ink.step)
    radii = np.arange(max(SWING_RADII[0], MIN_RADIUS_PIXELS * ink.pixel), SWING_RADII[1], pitch)
    solid = np.zeros_like(ink.mask)
    long = [wall for wall in walls if wall.length > 1.5 * SWING_RADII[1]]
    for wall in walls:  # a short one may be a part of the symbol, unless it continues a long one
        if any(other.projection(wall, other.thickness / 2 + ink.pixel) for other in long):
            paint(solid, ink, wall, margin=ink.pixel)
    thin = ink.faint & ~solid
    close = ndimage.maximum_filter(thin, 3)
    around = ndimage.maximum_filter(thin, 2 * int(2.5 * pitch / ink.step) + 1)
    found = []
    for wall in walls:
        along = np.arange(-BEYOND_END, wall.length + BEYOND_END, pitch)
        offsets = np.linspace(-0.5, 0.5, 3) * wall.thickness if wall.thickness > 2 * pitch else [0]
        hinges = (wall.a + np.add.outer(along, np.multiply(1j, offsets)) * wall.direction).ravel()
        for quarter in (1, 1j, -1, -1j):
            found += _matches(ink, (around, close, thin), hinges, radii, wall.direction * quarter)
    arcs: list[Arc] = []
    middles = np.empty(0, complex)
    for _, arc in sorted(found, key=lambda match: -match[0]):
        middle = arc.hinge + (arc.start + arc.end - 2 * arc.hinge) / 2**0.5
        if not (np.abs(middles - middle) < SWING_RADII[0] / 2).any():
            arcs.append(_refined(ink, arc) if arc.is_sure else arc)
            middles = np.append(middles, middle)
    return arcs


def _refined(ink: Ink, arc: Arc) -> Arc:
    """On the very ridge of its line. It stays sure only if that line is even all along.

    The corner of a desk comes within a pixel or two of a circle, but does not follow it.
    """
    hinge, spoke = arc.hinge, arc.start - arc.hinge
    turns = np.exp(1j * np.radians(np.linspace(8, 82, 50)))
    dx, dy, dr = np.reshape(np.meshgrid(*[np.arange(-2, 3)] * 3), (3, -1))
    for step in (ink.step, ink.step / 2):
        hinges = hinge + step * (dx + 1j * dy)
        spokes = spoke * (1 + step * dr / abs(spoke))
        levels = ink.contrast_at(hinges[:, None] + spokes[:, None] * turns)
        best = np.sqrt(levels).mean(axis=1).argmax()
        hinge, spoke = complex(hinges[best]), complex(spokes[best])
    weakest, usual = np.quantile(levels[best], [0.06, 0.5])
    aside = max(0.07, 3 * ink.pixel) / abs(spoke) * np.array([[-1], [1]])
    beside = np.median(ink.contrast_at(hinge + spoke * (1 + aside) * turns), axis=1).max()
    is_line = usual > MIN_FAINT_INK and beside < 0.3 * usual and weakest > MIN_EVENNESS * usual
    return Arc(hinge, hinge + spoke, hinge + 1j * spoke, bool(is_line))


def _matches(
    ink: Ink, masks: tuple[NDArray, ...], hinges: Points, radii: NDArray, heading: complex
) -> list[tuple[float, Arc]]:
    """Scored arcs that turn left from `heading`. Each mask is tighter than the one before."""
    around, close, thin = masks
    first, second = np.nonzero(around[ink.indices(hinges[:, None] + radii * heading * ARC[9])])
    hinges, spokes = hinges[first], radii[second] * heading
    for turn in ARC[[3, 15, 6, 12, 0, 18]]:
        keep = around[ink.indices(hinges + spokes * turn)]
        hinges, spokes = hinges[keep], spokes[keep]
    arcs = spokes[:, None] * ARC
    inked = close[ink.indices(hinges[:, None] + arcs)].mean(axis=1)
    keep = inked >= MIN_DASHED
    hinges, spokes, arcs, inked = hinges[keep, None], spokes[keep], arcs[keep], inked[keep]
    aside = max(0.1, 3 * ink.pixel) * arcs / np.abs(arcs)
    beside = np.mean([thin[ink.indices(hinges + arcs + s)] for s in (aside, -aside)], axis=(0, 2))
    is_sure = (inked >= MIN_INKED) & (beside <= MAX_BESIDE)
    scores = inked - beside + ink.contrast_at(hinges + arcs).mean(axis=1)
    return [
        (scores[n], Arc(hinge, hinge + spokes[n], hinge + 1j * spokes[n], bool(is_sure[n])))
        for n in np.flatnonzero(is_sure | (beside <= MAX_BESIDE_DASHED))
        for hinge in [complex(hinges[n, 0])]
    ]


def drawn_leaf(ink: Ink, arc: Arc, walls: shapely.Geometry) -> Segment | None:
    """The radius that shows the leaf standing open: the one with ink of its own, or the only one
    with any."""
    shares = []
    for radius in arc.radii:
        points = np.linspace(radius.at(0.25 * radius.length), radius.at(0.9 * radius.length), 12)
        sides = 1j * radius.direction * np.arange(-0.05, 0.051, ink.step)
        is_inked = ink.faint[ink.indices(points[:, None] + sides)].any(axis=1)
        in_wall = shapely.intersects_xy(walls, points.real, points.imag)
        shares.append(np.where(in_wall, 0.6, is_inked).mean())
    return arc.radii[int(np.argmax(shares))] if abs(shares[0] - shares[1]) > 0.25 else None


def without_symbols(
    strokes: list[Stroke], arcs: list[Arc], leaves: list[Segment], pixel: float
) -> list[Stroke]:
    """Without those that are chords of the arcs, or the leaves."""
    lines = np.array([*(as_line(arc.points) for arc in arcs), *as_lines(leaves)], object)
    symbols = shapely.union_all(shapely.buffer(lines, max(0.08, 2 * pixel)))
    shapely.prepare(symbols)
    lines = as_lines(strokes)
    inside = np.zeros(len(strokes))
    touching = shapely.intersects(symbols, lines)
    inside[touching] = shapely.length(shapely.intersection(lines[touching], symbols))
    return [
        stroke
        for stroke, length in zip(strokes, inside, strict=True)
        if length < 0.7 * stroke.length or stroke.thickness > max(0.09, 2.5 * pixel)
    ]


def implied_arcs(strokes: list[Stroke], walls: list[Stroke]) -> list[Arc]:
    """For doors drawn ajar or with no arc: a line of a leaf's length that leaves a wall's end."""
    leaves = [s for s in ends_of(strokes) if SWING_RADII[0] < s.length < 1.2 * SWING_RADII[1]]
    ends = ends_of(walls)
    pairs = near(as_points([leaf.a for leaf in leaves]), as_points([end.b for end in ends]), 0.4)
    arcs = []
    for leaf, indices in zip(leaves, pairs, strict=True):
        for end in (ends[index] for index in indices):
            spoke = (leaf.b - end.b) / end.direction
            at_end = abs(leaf.a - end.b) < end.thickness / 2 + 0.15
            if at_end and 20 < abs(np.angle(spoke, deg=True)) < 100:
                arcs.append(Arc(end.b, end.b + abs(spoke) * end.direction, leaf.b, is_sure=False))
    return arcs
