"""Power carried at four elevations at once.

Rays are traced in the plane, but a wave that bounces between floor and ceiling meets a wall more
steeply, and partly in the other polarization. So a ray holds one power for each elevation bin.
"""

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import inline

Bins = tuple[float, float, float, float]

SIN2_ELEVATION = (0.0, 0.12, 0.4, 0.9)
ONES = (1.0, 1.0, 1.0, 1.0)
ZEROS = (0.0, 0.0, 0.0, 0.0)


@inline
def load(table: NDArray[np.float32], row: int) -> Bins:
    t = table
    return (
        np.float64(t[row, 0]),
        np.float64(t[row, 1]),
        np.float64(t[row, 2]),
        np.float64(t[row, 3]),
    )


@inline
def store(table: NDArray[np.float32], row: int, a: Bins) -> None:
    table[row, 0], table[row, 1], table[row, 2], table[row, 3] = a


@inline
def times(a: Bins, b: Bins) -> Bins:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3]


@inline
def scaled(a: Bins, k: float) -> Bins:
    return k * a[0], k * a[1], k * a[2], k * a[3]


@inline
def add_scaled(a: Bins, b: Bins, k: float) -> Bins:
    return a[0] + k * b[0], a[1] + k * b[1], a[2] + k * b[2], a[3] + k * b[3]


@inline
def total(a: Bins) -> float:
    return (a[0] + a[1]) + (a[2] + a[3])


@inline
def strength(a: Bins) -> float:
    """For pruning: the stronger of the shallow bins, which are the ones that travel far."""
    return max(a[0], a[1])


@inline
def typical(a: Bins) -> float:
    """The mix of bins that arrives a room or more away."""
    return 0.65 * a[0] + 0.28 * a[1] + 0.07 * a[2]


@inline
def interpolate(table: NDArray[np.float32], first: int, position: float) -> Bins:
    """Between the rows on either side of `first + position`."""
    row = int(position)
    low, high = load(table, first + row), load(table, first + row + 1)
    return add_scaled(low, add_scaled(high, low, -1.0), position - row)


@inline
def at_elevation(sin2: float) -> Bins:
    """The weights that interpolate the bins at one elevation."""
    _, s1, s2, s3 = SIN2_ELEVATION
    past0 = min(sin2 / s1, 1.0)
    past1 = min(max((sin2 - s1) / (s2 - s1), 0.0), 1.0)
    past2 = min(max((sin2 - s2) / (s3 - s2), 0.0), 1.0)
    return 1.0 - past0, past0 - past1, past1 - past2, past2
