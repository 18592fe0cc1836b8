"""Random numbers that are pure functions of a key and a counter.

A key says what is random (the seed, an effect, a link) and the counter which draw it is (a scan).
No draw depends on any other, so any part of a data set can be made alone, in any order.
"""

import hashlib
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy import float32, int32, uint32, uint64
from numpy.typing import ArrayLike, NDArray

from doorwave_base.fastmath import log
from doorwave_base.kernels import inline

Keys = NDArray[np.uint64]


def named_key(*labels: object) -> uint64:
    """The key of a seed and some names."""
    digest = hashlib.blake2b("\0".join(map(str, labels)).encode(), digest_size=8).digest()
    return uint64(int.from_bytes(digest, "little"))


def named_keys(seed: int, effect: str, names: Iterable[str]) -> Keys:
    """One key for each name."""
    return np.array([named_key(seed, effect, name) for name in names], uint64)


def _splitmix(key: Any, label: Any) -> Any:
    """Output number `label` of the SplitMix64 generator that starts at `key`.

    The constants are those of Steele, Lea and Flood (2014).
    """
    bits = key + (label + uint64(1)) * uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return bits ^ (bits >> uint64(31))


def subkeys(keys: ArrayLike, *labels: ArrayLike) -> Keys:
    """Keys derived from others by whole numbers, with broadcasting."""
    derived = np.atleast_1d(keys)
    for label in labels:
        derived = _splitmix(derived, np.atleast_1d(label).astype(uint64))
    return derived


def uniforms(keys: ArrayLike, *labels: ArrayLike) -> NDArray[np.float64]:
    """One number strictly between 0 and 1 for each derived key."""
    top_52_bits = subkeys(keys, *labels) >> uint64(12)
    return (top_52_bits + 0.5) * 2.0**-52


def normals(keys: ArrayLike, *labels: ArrayLike) -> NDArray[np.float64]:
    """One standard normal number for each derived key, by Box and Muller's method."""
    radius = np.sqrt(-2 * np.log(uniforms(keys, *labels, 0)))
    return radius * np.cos(2 * np.pi * uniforms(keys, *labels, 1))


# The rest is for kernels. It keeps to 32 bits and plain arithmetic, so that loops vectorize and
# give the same bits on any processor. Numba widens every integer operation, hence the casts.

_scalar_splitmix = inline(_splitmix)


@inline
def subkey(key: Any, label: Any) -> Any:
    return _scalar_splitmix(key, uint64(label))


@inline
def _xorshift_multiply(bits: Any, shift: Any, multiplier: Any) -> Any:
    return uint32(uint32(bits ^ (bits >> uint32(shift))) * uint32(multiplier))


@inline
def uniform(key: Any, counter: Any) -> Any:
    """Strictly between 0 and 1. The three rounds are those of Wellons's hash, triple32.

    Each half of the key enters at its own round, so no stream is a shift of another.
    """
    bits = _xorshift_multiply(uint32(uint32(counter) + uint32(key)), 17, 0xED5AD4BB)
    bits = _xorshift_multiply(uint32(bits ^ uint32(key >> uint64(32))), 11, 0xAC4C1B51)
    bits = _xorshift_multiply(bits, 15, 0x31848BAB)
    top_23_bits = int32(bits >> uint32(9))
    return (float32(top_23_bits) + float32(0.5)) * float32(2.0**-23)


@inline
def _log_tail(u: Any) -> Any:
    """-2 log of the nearer tail's probability, with the sign of that tail."""
    return math.copysign(float32(2) * log(min(u, float32(1) - u)), u - float32(0.5))


@inline
def _quantile(log_tail: Any) -> Any:
    """Of the standard normal, by Abramowitz and Stegun's 26.2.23 (error under 5e-4)."""
    t = np.sqrt(abs(log_tail))
    numerator = float32(2.515517) + t * (float32(0.802853) + t * float32(0.010328))
    inner = float32(0.189269) + t * float32(0.001308)
    denominator = float32(1) + t * (float32(1.432788) + t * inner)
    return math.copysign(t - numerator / denominator, log_tail)


@inline
def normal(key: Any, counter: Any) -> Any:
    return _quantile(_log_tail(uniform(key, counter)))


@inline
def fill_uniform(out: Any, key: Any, first: Any) -> None:
    for n in range(len(out)):
        out[n] = uniform(key, first + n)


@inline
def fill_normal(out: Any, key: Any, first: Any) -> None:
    """`normal` of consecutive counters. A processor overlaps short loops better than one long."""
    fill_uniform(out, key, first)
    for n in range(len(out)):
        out[n] = _log_tail(out[n])
    for n in range(len(out)):
        out[n] = _quantile(out[n])


@inline
def exponential(key: Any, counter: Any) -> Any:
    return -log(uniform(key, counter))


@inline
def student_t(key: Any, counter: Any, degrees: Any) -> Any:
    """Bailey's polar method. It uses two counters, from `2 * counter`."""
    radius = math.sqrt(degrees * (math.exp(2.0 * exponential(key, 2 * counter) / degrees) - 1.0))
    return radius * math.cos(2 * math.pi * uniform(key, 2 * counter + 1))
