"""Arithmetic on arrays of straight segments."""

import math

import numpy as np
import shapely
from numpy.typing import NDArray

from doorwave_base.errors import InputError

Segments = NDArray[np.float64]
"""(segment, end, xy)."""

PARALLEL_DEG = 5.0  # lines that were meant to be parallel are drawn truer than this
MAX_CROSSINGS = 100_000  # on one storey; a floor plan has far fewer, and hatching far more
NEIGHBOURS_EACH = 4  # allowed on top for each segment, which meets others at its two ends
SEGMENTS_AT_ONCE = 64  # few, so that a tangle is refused before it fills the memory


def along(points: NDArray[np.float64], segments: Segments) -> NDArray[np.float64]:
    """Where each point projects onto its segment's line: 0 at the start, 1 at the end."""
    run = segments[:, 1] - segments[:, 0]
    return ((points - segments[:, 0]) * run).sum(1) / (run * run).sum(1)


def point_at(segments: Segments, share: NDArray[np.float64]) -> NDArray[np.float64]:
    """The point of each segment's line at a share of the way from its start to its end."""
    return segments[:, 0] + share[:, None] * (segments[:, 1] - segments[:, 0])


def lengths(segments: Segments) -> NDArray[np.float64]:
    return np.linalg.norm(segments[:, 1] - segments[:, 0], axis=1)


def are_parallel(
    first: Segments, second: Segments, within_deg: float = PARALLEL_DEG
) -> NDArray[np.bool_]:
    dot = ((first[:, 1] - first[:, 0]) * (second[:, 1] - second[:, 0])).sum(1)
    return abs(dot) > math.cos(math.radians(within_deg)) * lengths(first) * lengths(second)


def near_pairs(tree: shapely.STRtree, distance: float = 0.0) -> NDArray[np.intp]:
    """Indices of the walls that come within `distance` of each other: (2, pair), lower first."""
    lines = tree.geometries
    room = MAX_CROSSINGS + NEIGHBOURS_EACH * len(lines)
    found = [np.empty((2, 0), np.intp)]
    for start in range(0, len(lines), SEGMENTS_AT_ONCE):
        pairs = tree.query(lines[start : start + SEGMENTS_AT_ONCE], "dwithin", distance)
        pairs[0] += start
        found.append(pairs[:, pairs[0] < pairs[1]])
        room -= found[-1].shape[1]
        if room < 0:
            raise InputError(
                f"walls: they cross or overlap more than {MAX_CROSSINGS:,} times on one floor; "
                "was hatching or a grid taken for walls?"
            )
    return np.concatenate(found, axis=1)
