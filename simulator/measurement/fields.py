"""What belongs to each link: shadowing, small-scale fading, ageing, and whether it has drops.

Each is a random field over space, so receivers at one point agree, whichever group they are in.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from doorwave_base.kernels import inline, kernel
from simulator.measurement.randomness import named_keys, normals, uniforms
from simulator.scenario.behaviour import SECONDS_PER_DAY
from simulator.scenario.noise import Noise

WAVES = 64  # a sum of this many sines is Gaussian to within 1 % of probability
FADING_DISTANCE = 0.03  # a quarter of a wavelength at 2.4 GHz
DROP_PATCH_DISTANCE = 1.5  # assumed: next reference points share some of their bad links
# From a car park that was surveyed six times in three months: most of the change comes in the first
# week, and 30 % of its variance is common to all links of an access point.
AGEING_DELAY_DAYS = 1.0  # `drift_db` covers the first day
AGEING_HALF_DAYS = 0.5, 90.0  # after that, until half of the early and of the late change is there
AGEING_COMMON_SHARE = 0.3
STEADY, DROPS, VERY_BAD = range(3)


@inline
def _sine(turns: Any) -> Any:
    """sin(2 pi turns), by Abramowitz and Stegun's 4.3.96 (error under 2e-4), which vectorizes."""
    within_half = float32(turns - np.floor(turns + 0.5))
    within_quarter = max(min(within_half, float32(0.5) - within_half), float32(-0.5) - within_half)
    x = float32(2 * math.pi) * within_quarter
    return x * (float32(1) + x * x * (float32(-0.16605) + x * x * float32(0.00761)))


@kernel
def _sum_waves(out: Any, waves: Any, x: Any, y: Any, z: Any) -> None:
    for ap in range(waves.shape[0]):
        for wave in range(waves.shape[1]):
            kx, ky, kz = waves[ap, wave, 0], waves[ap, wave, 1], waves[ap, wave, 2]
            phase = waves[ap, wave, 3]
            for p in range(len(x)):
                out[ap, p] += _sine(kx * x[p] + ky * y[p] + kz * z[p] + phase)


def gaussian_field(
    seed: int, effect: str, ap_names: Sequence[str], points: NDArray[np.float64], distance: float
) -> NDArray[np.float32]:
    """A unit Gaussian field per access point, with correlation exp(-d / distance): (point, ap).

    It is a sum of plane waves. Their wave vectors are Cauchy distributed, which is the spectrum
    of that correlation.
    """
    keys = named_keys(seed, effect, ap_names)[:, None, None]
    wave = np.arange(WAVES)[:, None]
    draws = normals(keys, wave, np.arange(4))
    vectors = draws[..., :3] / draws[..., 3:] / (2 * np.pi * distance)  # in turns per metre
    waves = np.concatenate([vectors, uniforms(keys, wave, 4)], axis=2)
    out = np.zeros((len(ap_names), len(points)), float32)
    _sum_waves(out, waves, *np.array(points.T, order="C"))
    return out.T * float32(math.sqrt(2 / WAVES))


def shadowing_and_fading_db(
    noise: Noise, seed: int, ap_names: Sequence[str], points: NDArray[np.float64]
) -> NDArray[np.float32]:
    """The sum of both fields: (point, ap)."""
    total = np.zeros((len(points), len(ap_names)), float32)
    for effect, size, distance in (
        ("shadowing", noise.shadowing_db, noise.shadowing_distance),
        ("fading", noise.fading_db, FADING_DISTANCE),
    ):
        if size:
            total += size * gaussian_field(seed, effect, ap_names, points, distance)
    return total


def ageing_db(
    noise: Noise, seed: int, ap_names: Sequence[str], points: NDArray[np.float64]
) -> NDArray[np.float32]:
    """The early and the late change of each link, once they are complete: (2, point, ap)."""
    changes = []
    for effect in "early ageing", "late ageing":
        common = normals(named_keys(seed, f"common {effect}", ap_names))
        local = gaussian_field(seed, effect, ap_names, points, noise.shadowing_distance)
        share = AGEING_COMMON_SHARE
        changes.append(noise.ageing_db * (math.sqrt(share) * common + math.sqrt(1 - share) * local))
    return np.array(changes, float32)


def ageing_weights(seconds: NDArray[np.float64]) -> NDArray[np.float32]:
    """How much of each change of `ageing_db` has come about: (n, 2, time) for times (n, time)."""
    days = np.maximum(seconds / SECONDS_PER_DAY - AGEING_DELAY_DAYS, 0).astype(float32)
    return np.stack([days / (days + float32(half)) for half in AGEING_HALF_DAYS], axis=1)


def link_kinds(
    noise: Noise, seed: int, ap_names: Sequence[str], points: NDArray[np.float64]
) -> NDArray[np.int8]:
    """STEADY, DROPS or VERY_BAD for each link: (point, ap)."""
    patches = gaussian_field(seed, "trouble", ap_names, points, DROP_PATCH_DISTANCE)
    kinds = np.zeros(patches.shape, np.int8)
    for share in noise.drop_links, noise.drop_links * noise.very_bad_share:
        if share:
            kinds += patches < (NormalDist().inv_cdf(share) if share < 1 else np.inf)
    return kinds
