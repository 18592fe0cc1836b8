"""Ink as straight strokes, at any angle.

The skeleton of the ink gives seeds. From each, a stroke is followed in both directions for as long
as there is ink, through crossings and lettering, and is fitted to the middles of its plain
cross-sections.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.morphology import skeletonize

from doorwave_base.errors import InputError
from simulator.plan.importing.drawing import Points
from simulator.plan.importing.pictures.ink import Ink, sizes_of
from simulator.plan.importing.segments import Segment, as_lines, near, without, xy_of

MIN_FIGURE_SIZE = 0.7  # m: smaller patches of ink are letters, dots and symbols
MIN_LETTER_HEIGHT = 0.16  # m
MIN_STROKE_LENGTH = 0.2  # m
SEED_NEIGHBOURS = 9  # skeleton pixels that give a seed's first direction
MAX_SEED_SPREAD = 0.12  # across that direction, as a share of the variance along it
MAX_BREAK = 2.5  # pixels of a line that noise may wipe out
MIN_EDGED_SHARE = 0.6  # of a stroke's length with a clean edge: else it is a path through clutter
MAX_REFITS = 8  # each triples the length, so this reaches across any picture
MAX_HUE_DISTANCE = 70  # of 255 levels: black against red, but not JPEG's tints
MAX_TRIES = 40_000  # seeds followed; a plan of 200 rooms takes 8,000
MAX_BEND = 0.5  # sine of the angle at which two chords of a curve may overlap


@dataclass(frozen=True, slots=True)
class Stroke(Segment):
    """A straight band of ink, `thickness` wide."""

    weight: float = 0.0
    """Its width in metres times its contrast, which blur does not change."""
    hue: complex = 0
    """Its colour without its brightness: 0 for any grey."""
    pen: float = 0.0
    """For two lines side by side, the weight of each."""


class _Sections(NamedTuple):
    """The run of ink across a line, at each of some distances along it."""

    along: NDArray[np.floating]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    """`low` and `high` are the run's edges, to the left of the line. NaN where it has no ink."""


def strokes_of(ink: Ink, max_thickness: float) -> list[Stroke]:
    """Every straight stroke up to `max_thickness` wide. None runs within a wider one."""
    figures, _ = ndimage.label(ink.mask, np.ones((3, 3)))
    is_large = np.append(False, sizes_of(figures) * ink.step > max(MIN_FIGURE_SIZE, 16 * ink.pixel))
    seeds, headings = _seeds(ink, skeletonize(is_large[figures]))
    widest = max(max_thickness, 4 * ink.pixel)
    taken = np.zeros_like(ink.mask)
    strokes, tries = [], 0
    for seed, heading, row, column in zip(seeds, headings, *ink.indices(seeds), strict=True):
        if taken[row, column]:
            continue
        if (tries := tries + 1) > MAX_TRIES:
            raise InputError(
                "too much detail for a floor plan; check the scale, or cut the picture"
            )
        if stroke := _followed(ink, seed, heading, widest):
            strokes.append(stroke)
            paint(taken, ink, stroke, margin=ink.step)
        taken[max(row - 3, 0) : row + 4, max(column - 3, 0) : column + 4] = True
    return _disjoint(strokes, ink.pixel)


def paint(canvas: NDArray[np.bool_], ink: Ink, stroke: Segment, margin: float) -> None:
    """Set the pixels under a stroke, and within `margin` of its sides."""
    half = stroke.thickness / 2 + margin
    along = np.arange(0, stroke.length, 0.7 * ink.step)
    across = np.linspace(-half, half, int(3 * half / ink.step) + 2)
    canvas[ink.indices(stroke.a + (along[:, None] + 1j * across) * stroke.direction)] = True


def hue_of(rgb: NDArray) -> NDArray[np.complex128]:
    """Colours as points on the colour wheel, up to 255 from its grey centre."""
    return rgb @ np.exp(2j * np.pi * np.arange(3) / 3)


def _seeds(ink: Ink, skeleton: NDArray[np.bool_]) -> tuple[Points, Points]:
    """The points at which the skeleton is straight, straightest first, and its direction there."""
    points = ink.places(skeleton)
    if len(points) < SEED_NEIGHBOURS:
        return points[:0], points[:0]
    # The nearest pixels may belong to a line alongside, so a point's own branch is tried too.
    around = np.ones((3, 3), np.uint8)
    is_junction = ndimage.convolve(skeleton.view(np.uint8), around) > 3
    branches = ndimage.label(skeleton & ~is_junction, around)[0][skeleton]
    axis, spread = _principal_axes(points, xy_of(points))
    own_axis, own_spread = _principal_axes(points, np.column_stack([xy_of(points), branches]))
    is_better = (own_spread < spread) & (np.bincount(branches)[branches] >= SEED_NEIGHBOURS)
    is_better &= branches > 0
    axis, spread = np.where(is_better, own_axis, axis), np.where(is_better, own_spread, spread)
    order = np.argsort(spread.round(3), kind="stable")[: np.sum(spread < MAX_SEED_SPREAD)]
    return points[order], axis[order]


def _principal_axes(points: Points, coordinates: NDArray) -> tuple[Points, NDArray]:
    """At each point: its neighbours' direction, and their spread across it."""
    neighbours = points[KDTree(coordinates).query(coordinates, SEED_NEIGHBOURS)[1]]
    offsets = neighbours - neighbours.mean(axis=1, keepdims=True)
    # Squaring doubles each angle, so that opposite offsets add up to the principal axis.
    axis, total = (offsets**2).sum(axis=1), (np.abs(offsets) ** 2).sum(axis=1)
    return np.exp(0.5j * np.angle(axis)), (total - np.abs(axis)) / (total + np.abs(axis))


def _sections(
    ink: Ink, origin: complex, heading: complex, length: float, reach: float
) -> _Sections:
    """Within `length` of the origin along the line, and `reach` across it."""
    count, side = int(length / ink.step), int(reach / ink.step) + 1
    along = np.arange(-count, count + 1) * ink.step
    across = np.arange(-side, side + 1) * ink.step
    inked = ink.mask[ink.indices(origin + (along[:, None] + 1j * across) * heading)]
    has_ink = inked[:, side - 1 : side + 2].any(axis=1)
    # The line may miss a thin stroke by a pixel, and then the run starts beside it.
    inked[:, [0, -1]] = False
    left = inked[:, side + 1 :].argmin(axis=1)
    right = inked[:, side - 1 :: -1].argmin(axis=1)
    misses = ~inked[:, side]
    high = left + 0.5 - (misses & (left == 0))
    low = -right - 0.5 + (misses & (right == 0))
    low, high = (np.where(has_ink, edge * ink.step, np.nan) for edge in (low, high))
    return _Sections(along, low, high)


def _followed(ink: Ink, origin: complex, heading: complex, widest: float) -> Stroke | None:
    first = _sections(ink, origin, heading, 3 * ink.step, widest + 2 * ink.step)
    widths = np.nan_to_num(first.high - first.low, nan=np.inf)
    middle = np.argsort(widths)[len(widths) // 2]
    if (width := widths[middle]) > widest:
        return None
    origin += 1j * heading * (first.high[middle] + first.low[middle]) / 2
    hue = hue_of(ink.rgb[ink.indices(origin + first.along * heading)].mean(axis=0))
    length, found = max(2 * width, 10 * ink.step), 0.0
    for _ in range(MAX_REFITS):
        tolerance = max(1.2 * ink.pixel, 0.12 * width)
        along, low, high = _sections(ink, origin, heading, length, width / 2 + 3 * tolerance)
        has_left, has_right = abs(high - width / 2) < tolerance, abs(low + width / 2) < tolerance
        is_covered = (high > width / 2 - tolerance) & (low < tolerance - width / 2)
        is_itself = has_left | has_right
        if width > 3 * ink.pixel:  # a thin line's colour is mixed with the paper's
            hues = hue_of(ink.rgb[ink.indices(origin + along * heading)])
            is_itself &= abs(hues - hue) < MAX_HUE_DISTANCE
        start, stop = _extent(
            is_covered, is_itself, MAX_BREAK * ink.pixel / ink.step, widest / ink.step
        )
        plain = start + np.flatnonzero((has_left & has_right & is_itself)[start:stop])
        if len(plain) < 4:
            return None
        width = float(np.median((high - low)[plain]))
        positions, middles = along[plain], (high + low)[plain] / 2
        slope = np.dot(positions - positions.mean(), middles) / np.sum(
            (positions - positions.mean()) ** 2
        )
        origin += 1j * heading * (middles.mean() - slope * positions.mean())
        heading *= np.exp(1j * np.arctan(slope))
        previous, found = found, along[stop - 1] - along[start]
        if start == 0 or stop == len(along):
            length *= 3
        elif found < 1.1 * previous or abs(slope) * found < ink.step / 2:
            break
    shortest = max(MIN_STROKE_LENGTH, 6 * ink.pixel)
    if found < shortest or len(plain) * ink.step < max(0.7 * width, shortest / 2):
        return None
    if is_itself[start:stop].sum() * ink.step < MIN_EDGED_SHARE * (found - 2 * widest):
        return None
    ends = (
        origin + heading * (along[start] - ink.step / 2),
        origin + heading * (along[stop - 1] + ink.step / 2),
    )
    centres = origin + heading * positions[:: len(positions) // 40 + 1]
    return _measured(ink, Stroke(complex(ends[0]), complex(ends[1]), thickness=width), centres)


def _extent(
    is_covered: NDArray[np.bool_],
    is_itself: NDArray[np.bool_],
    max_break: float,
    max_crossing: float,
) -> tuple[int, int]:
    """The slice round the middle over which a stroke goes on.

    It ends at a break in the ink, or where it has been lost in other ink for longer than a wall is
    thick.
    """
    middle, reaches = len(is_covered) // 2, []
    for direction in (-1, 1):
        covered = _until_gap(is_covered[middle::direction], max_break)
        itself = _until_gap(is_itself[middle::direction][: covered + 1], max_crossing)
        reaches.append(covered if covered - itself <= max_crossing else itself)
    return middle - reaches[0], middle + reaches[1] + 1


def _until_gap(flags: NDArray[np.bool_], max_gap: float) -> int:
    """The index of the last true flag before the first longer run of false ones."""
    indices = np.append(0, np.flatnonzero(flags))
    gaps = np.flatnonzero(np.diff(indices) - 1 > max_gap)
    return int(indices[gaps[0] if len(gaps) else -1])


def _measured(ink: Ink, stroke: Stroke, centres: Points) -> Stroke | None:
    """With its place, width and weight from its mean profile, to a fraction of a pixel.

    None for a word whose letters ran together, which shows in its uneven edges.
    """
    half, spacing = stroke.thickness / 2 + 1.2 * ink.pixel, ink.step / 4
    across = np.arange(-half, half + spacing / 2, spacing)
    samples = ink.contrast_at(centres[:, None] + 1j * stroke.direction * across)
    profile = np.median(samples, axis=0)
    rim = min(int(3 * ink.pixel / spacing), len(across))
    rim_levels = [samples[:, :rim].max(axis=1), samples[:, -rim:].max(axis=1)]
    weak, strong = np.quantile(rim_levels, [0.15, 0.85], axis=1)
    is_word_sized = stroke.thickness > MIN_LETTER_HEIGHT and stroke.length < 12 * stroke.thickness
    if is_word_sized and (weak < 0.55 * strong).any():
        return None
    edges, rims = [], []
    for places, levels in ((across, profile), (across[::-1], profile[::-1])):
        peak = int(levels[:rim].argmax())
        lowest = int(levels[: peak + 1].argmin())
        rising = slice(lowest, peak + 1)
        edges.append(
            np.interp(levels[peak] / 2, np.maximum.accumulate(levels[rising]), places[rising])
        )
        rims.append(places[peak])
    width, weight = edges[1] - edges[0], profile.sum() * spacing
    is_outlined = width > 3 * ink.pixel and profile[len(profile) // 2] < 0.7 * profile.max()
    if is_outlined:  # hatched or tinted: the faces are the middles of the outline
        width, weight = max(rims[1] - rims[0], width / 2), width * profile.max()
    shift = 1j * stroke.direction * (edges[0] + edges[1]) / 2
    hue = hue_of(np.median(ink.rgb[ink.indices(centres)], axis=0))
    a, b = complex(stroke.a + shift), complex(stroke.b + shift)
    return replace(stroke, a=a, b=b, thickness=float(width), weight=float(weight), hue=complex(hue))


def _disjoint(strokes: list[Stroke], pixel: float) -> list[Stroke]:
    """Where strokes run within each other, the wider stands, or of two alike the longer."""
    lines = as_lines(strokes)
    reach = max((stroke.thickness for stroke in strokes), default=0) / 2 + pixel
    kept = []
    for stroke, indices in zip(strokes, near(lines, lines, reach), strict=True):
        covers = []
        for other in (strokes[index] for index in indices):
            extra = other.thickness - stroke.thickness
            is_longer = (other.length, other.a.real) > (stroke.length, stroke.a.real)
            if extra > 1.5 * pixel or (extra > -1.5 * pixel and is_longer):
                covers.append(stroke.projection(other, other.thickness / 2 + pixel / 2, MAX_BEND))
        kept += without(stroke, filter(None, covers), shortest=MIN_STROKE_LENGTH)
    return kept
