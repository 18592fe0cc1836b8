"""An access point as kernels see it, with its antenna's power pattern."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import inline

AZIMUTHS = 1440  # a quarter of a degree apart
ELEVATIONS = 2048  # steps in the sine, which near the horizon are 0.03° apart
BACK_LOBE_DB = 30.0  # the limit of the parabolic beam in 3GPP TR 38.901


class Pattern(NamedTuple):
    """Gain is `max(around[azimuth] * upward[elevation], floor)`, and averages 1 over the sphere."""

    around: NDArray[np.float64]  # from -180°; empty where it is 1 all round
    upward: NDArray[np.float64]  # by the sine of elevation, up or down
    floor: float


class Source(NamedTuple):
    """Where an access point is, and how its power spreads."""

    x: float
    y: float
    z: float  # above the lowest floor
    storey: int  # counted from the lowest
    pattern: Pattern
    wavelength: float
    exponent: float  # of the distance
    absorption: float  # power falls by a factor of e in the inverse of this many metres


def _beam(off_axis_deg: NDArray[np.float64], beamwidth_deg: float) -> NDArray[np.float64]:
    """A parabola in dB that is 3 dB down at half the beamwidth."""
    return 10 ** (-np.minimum(12 * (off_axis_deg / beamwidth_deg) ** 2, BACK_LOBE_DB) / 10)


@lru_cache(maxsize=256)
def pattern(antenna: str, azimuth_deg: float | None, beamwidth_deg: float) -> Pattern:
    """The pattern of an access point with these settings."""
    sines = np.linspace(0, 1 - 1e-9, ELEVATIONS + 1)
    if antenna == "isotropic":
        return Pattern(np.empty(0), np.ones_like(sines), 0.0)
    if antenna == "dipole":
        upward = np.cos(np.pi / 2 * sines) ** 2 / (1 - sines**2)
        return Pattern(np.empty(0), upward / upward.mean(), 0.0)
    azimuths = np.linspace(-180, 180, AZIMUTHS + 1)
    around = _beam((azimuths - (azimuth_deg or 0) + 180) % 360 - 180, beamwidth_deg)
    upward = _beam(np.degrees(np.arcsin(sines)), beamwidth_deg)
    floor = 10 ** (-BACK_LOBE_DB / 10)
    mean = float(np.maximum(around[:-1:4, None] * upward[4::8], floor).mean())
    return Pattern(around, upward / mean, floor / mean)


@inline
def azimuth_gain(pattern: Pattern, dx: float, dy: float) -> float:
    if not len(pattern.around):
        return 1.0
    return pattern.around[int((math.atan2(dy, dx) / math.tau + 0.5) * AZIMUTHS + 0.5)]


@inline
def elevation_gain(pattern: Pattern, sine: float) -> float:
    return pattern.upward[int(abs(sine) * ELEVATIONS + 0.5)]


@inline
def antenna_gain(pattern: Pattern, dx: float, dy: float, sine: float) -> float:
    return max(azimuth_gain(pattern, dx, dy) * elevation_gain(pattern, sine), pattern.floor)


@inline
def spreading(source: Source, length: float) -> float:
    """Friis's gain along a path, with the clutter loss. It stops growing at half a wavelength."""
    gain = (source.wavelength / (4 * math.pi * max(length, source.wavelength / 2))) ** 2
    if source.exponent != 2.0 and length > 1.0:
        gain *= length ** (2 - source.exponent)
    if source.absorption > 0.0:
        gain *= math.exp(-source.absorption * length)
    return gain
