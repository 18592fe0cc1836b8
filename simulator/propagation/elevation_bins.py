"""The vertical side of a beam: one power for each of 32 elevations, and the heights they are at.

Upright walls do not change a wave's slope, and level slabs only turn it over. So the height of a
bin follows from the length that it has run in the plan: it zigzags between floor and ceiling. Its
phase counts those zigzags, and is whole at the floor and a half at the ceiling.
"""

import numpy as np

from doorwave_base.kernels import inline
from simulator.propagation import simd
from simulator.propagation.simd import Vector

BINS = simd.WIDTH
# Slopes are evenly spaced below the first figure, and in a geometric series from there to the
# second (70°). Flat waves travel furthest, so an error in their slope grows into the most height.
EVEN_SLOPE, MAX_SLOPE = 0.11, 2.8
_STEPS = np.linspace(-1, 1, 2 * BINS + 1)
_BOUNDS_AND_SLOPES = EVEN_SLOPE * np.sinh(np.arcsinh(MAX_SLOPE / EVEN_SLOPE) * _STEPS)

SLOPES = _BOUNDS_AND_SLOPES[1::2].copy()  # rise over run at launch, from down to up
SINES = np.sin(np.arctan(SLOPES))
ANGLES = np.diff(np.arctan([-np.inf, *_BOUNDS_AND_SLOPES[2:-1:2], np.inf]))  # that each stands for
_SIGNS = np.sign(SLOPES).astype(np.float32)
_STEEPNESS = abs(SLOPES).astype(np.float32)

SINE_STEPS = 1024
_BIN_BY_SINE = np.interp(np.linspace(-1, 1, 2 * SINE_STEPS + 1), SINES, np.arange(BINS))


@inline
def bin_of(sine: float) -> float:
    """Where an elevation lies among the bins, from 0 to `BINS - 1`."""
    return _BIN_BY_SINE[int((sine + 1) * SINE_STEPS + 0.5)]


@inline
def phase(beam: np.void, length: float) -> Vector:
    """Each bin's phase, `length` metres from the beam's image. It rises with the length."""
    start = simd.load(_SIGNS, 0) * beam["launch_height"] + beam["skipped"]
    return (start + simd.load(_STEEPNESS, 0) * length) * (1 / beam["period"])


@inline
def heights(beam: np.void, length: float) -> Vector:
    """Each bin's height above the floor."""
    now = phase(beam, length)
    return abs(now - simd.floor(now + 0.5)) * beam["period"]


@inline
def passes(before: Vector, after: Vector, mark: float) -> Vector:
    """1 for the bins whose phase has passed `mark`, plus any whole number, and 0 for the rest."""
    return min(simd.floor(after - mark) - simd.floor(before - mark), 1.0)
