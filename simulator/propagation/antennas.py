"""Antenna power patterns, as a table by azimuth times a table by elevation."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import inline
from simulator.propagation.slabs import COSINES

AZIMUTHS = 1440
BACK_LOBE_DB = 30.0


class Source(NamedTuple):
    """An access point, as kernels see it."""

    x: float
    y: float
    z: float  # above the lowest floor
    storey: int  # counted from the lowest
    around: NDArray[np.float64]  # gain by azimuth
    wavelength: float


def _beam(off_axis_deg: NDArray[np.float64], beamwidth_deg: float) -> NDArray[np.float64]:
    """A parabola in dB that is 3 dB down at half the beamwidth."""
    return 10 ** (-np.minimum(12 * (off_axis_deg / beamwidth_deg) ** 2, BACK_LOBE_DB) / 10)


@lru_cache(maxsize=256)
def pattern(
    antenna: str, azimuth_deg: float | None, beamwidth_deg: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Gain by azimuth from -180°, and by sine of elevation. Together they average 1."""
    azimuths, sines = np.linspace(-180, 180, AZIMUTHS + 1), np.minimum(COSINES, 1 - 1e-9)
    around, upward = np.ones_like(azimuths), np.ones_like(sines)
    if antenna == "dipole":
        upward = np.cos(np.pi / 2 * sines) ** 2 / (1 - sines**2)
    elif antenna == "directional":
        around = _beam((azimuths - (azimuth_deg or 0) + 180) % 360 - 180, beamwidth_deg)
        upward = _beam(np.degrees(np.arcsin(sines)), beamwidth_deg)
    return around / around[:-1].mean(), upward / ((upward[:-2] + upward[1:-1]) / 2).mean()


@inline
def azimuth_gain(around: NDArray[np.float64], dx: float, dy: float) -> float:
    return around[int((math.atan2(dy, dx) / math.tau + 0.5) * AZIMUTHS + 0.5)]
