"""The vertical side of a beam: one power for each of 32 elevations, and the heights they are at.

Upright walls do not change a wave's slope, and level slabs only turn it over. So the height of a
bin follows from the length that it has run in the plan: it zigzags between floor and ceiling. Its
phase counts those zigzags, and is whole at the floor and a half at the ceiling.

Where finer bins are needed, each direction is launched as several beams, one for each bank of 32.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base import simd
from doorwave_base.kernels import inline
from doorwave_base.simd import Vector

BINS = simd.WIDTH  # in a bank
# Slopes are evenly spaced below the first figure, and in a geometric series from there to the
# second (70°). Flat waves travel furthest, so an error in their slope grows into the most height.
EVEN_SLOPE, MAX_SLOPE = 0.11, 2.8
SINE_STEPS = 2048


class Elevations(NamedTuple):
    """The bins of all banks, from steeply down to steeply up at launch."""

    banks: int
    sines: NDArray[np.float64]
    angles: NDArray[np.float64]  # the range of elevations that each stands for, in radians
    signs: NDArray[np.float32]  # of its slope
    steepness: NDArray[np.float32]  # rise or fall over run
    by_sine: NDArray[np.float32]  # where each step in the sine, from -1 to 1, lies among the bins


@cache
def elevations(banks: int) -> Elevations:
    """Bins for one bank, or for several. Those add resolution mostly to the steeper slopes."""
    even, steps = EVEN_SLOPE * banks**0.5, np.linspace(-1, 1, 2 * banks * BINS + 1)
    bounds_and_slopes = even * np.sinh(np.arcsinh(MAX_SLOPE / even) * steps)
    slopes, bounds = bounds_and_slopes[1::2], [-np.inf, *bounds_and_slopes[2:-1:2], np.inf]
    sines = np.sin(np.arctan(slopes))
    by_sine = np.interp(np.linspace(-1, 1, 2 * SINE_STEPS + 1), sines, np.arange(len(sines)))
    singles = np.array([np.sign(slopes), abs(slopes)], np.float32)
    angles = np.diff(np.arctan(bounds))
    return Elevations(banks, sines, angles, singles[0], singles[1], by_sine.astype(np.float32))


@inline
def bin_of(bins: Elevations, sine: float) -> float:
    """Where an elevation lies among the bins, short of the last one's very centre."""
    return min(bins.by_sine[int((sine + 1) * SINE_STEPS + 0.5)], len(bins.sines) - 1.001)


@inline
def phase(bins: Elevations, beam: np.void, length: float) -> Vector:
    """Each bin's phase, `length` metres from the beam's image. It rises with the length."""
    start = simd.load(bins.signs, beam["bank"]) * beam["launch_height"] + beam["skipped"]
    return (start + simd.load(bins.steepness, beam["bank"]) * length) * (1 / beam["period"])


@inline
def heights(bins: Elevations, beam: np.void, length: float) -> Vector:
    """Each bin's height above the floor."""
    now = phase(bins, beam, length)
    return abs(now - simd.floor(now + 0.5)) * beam["period"]


@inline
def passes(before: Vector, after: Vector, mark: float) -> Vector:
    """1 for the bins whose phase has passed `mark`, plus any whole number, and 0 for the rest."""
    return min(simd.floor(after - mark) - simd.floor(before - mark), 1.0)
