"""Floors and ceilings, by images.

Floor slabs are flat, so what they do to a path depends only on its length in the plane and on the
heights of its ends. `spreading` sums the images of the source in the stack of floor slabs.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import inline, kernel
from simulator.propagation import elevation_bins as bins
from simulator.propagation.elevation_bins import Bins
from simulator.propagation.slabs import COSINES, ROWS, STEPS, cost231_floors_db, slab_power
from simulator.scenario.elements import Construction

BOUNCES = 16
UP, DOWN = 0, 1
LENGTHS = 128  # steps in a table by length
KNEE = 8.0  # half of those steps lie below this many metres
CORE = 0.25  # tables hold gain times (length squared + CORE), which is nearly flat


class FloorImages(NamedTuple):
    """The vertical side of all paths from one access point to one storey."""

    share: NDArray[np.float32]  # (slabs met, direction at launch, at arrival, sine of elevation)
    crossed: int  # floor slabs that the straight path crosses
    height: float  # of a storey
    source_z: float  # above its own floor
    free_space: float  # gain at 1 m
    nearest: float  # squared distance below which power stops growing
    exponent: float
    absorption: float  # power falls by a factor of e in the inverse of this many metres


@lru_cache(maxsize=64)
def slab_shares(
    floor_slabs: tuple[Construction | None, ...], frequency_ghz: float, source: int
) -> NDArray[np.float32]:
    """Power left after each count of slabs: (storey, count, launch, arrival, sine of elevation).

    `floor_slabs` is from the lowest floor to the top ceiling. A vertical antenna meets them as TM.
    """
    air = np.stack([np.ones(ROWS), np.zeros(ROWS)])
    slabs = [slab_power(slab, frequency_ghz, COSINES, 1.0) if slab else air for slab in floor_slabs]
    through, back = np.stack(slabs, axis=1)[:, :, None]
    share = np.zeros((len(floor_slabs) - 1, BOUNCES + 1, 2, 2, ROWS))
    share[source, 0, UP, UP] = share[source, 0, DOWN, DOWN] = 1
    for count in range(BOUNCES):
        rising, falling = share[:, count, :, UP], share[:, count, :, DOWN]
        share[:, count + 1, :, UP] = falling * back[:-1]
        share[:, count + 1, :, DOWN] = rising * back[1:]
        share[1:, count + 1, :, UP] += (rising * through[1:])[:-1]
        share[:-1, count + 1, :, DOWN] += (falling * through[:-1])[1:]
    used = np.flatnonzero(share.any(axis=(0, 2, 3, 4)))[-1] + 1
    return np.where(share > 1e-30, share, 0)[:, :used].astype(np.float32)


def straight_shares(crossed: int, rise: int, cost231: bool) -> NDArray[np.float32]:
    """Shares for the classic models, whose one path loses a fixed amount to floors, or nothing."""
    share = np.zeros((crossed + 1, 2, 2, ROWS), np.float32)
    loss_db = cost231_floors_db(np.array(crossed)) if cost231 else 0.0
    for way in (rise,) if crossed else (UP, DOWN):
        share[crossed, way, way] = 10 ** (-loss_db / 10)
    return share


@inline
def _image(
    images: FloorImages, count: int, launch: int, arrival: int, length: float, dz: float
) -> Bins:
    squared = length * length + dz * dz
    sin2 = dz * dz / squared
    position = math.sqrt(sin2) * STEPS
    row = int(position)
    low, high = (
        images.share[count, launch, arrival, row],
        images.share[count, launch, arrival, row + 1],
    )
    gain = (
        (low + (high - low) * (position - row)) * images.free_space / max(squared, images.nearest)
    )
    if images.exponent != 2.0 and squared > 1.0:
        gain *= squared ** (1 - images.exponent / 2)
    if images.absorption > 0.0:
        gain *= math.exp(-images.absorption * math.sqrt(squared))
    return bins.scaled(bins.at_elevation(sin2), gain)


@inline
def spreading(images: FloorImages, length: float, z: float) -> Bins:
    """Gain by bin, over an unfolded `length`, at `z` above the receiver's own floor."""
    height, source_z = images.height, images.source_z
    gain = bins.ZEROS
    for count in range(images.crossed, len(images.share)):
        before = bins.total(gain)
        for launch in range(2):
            for arrival in range(2):
                if images.share[count, launch, arrival, STEPS // 2] == 0:
                    continue
                first = height - source_z if launch == UP else source_z
                last = z if arrival == UP else height - z
                dz = first + (count - 1) * height + last
                if count > 0 or (launch == UP) == (z >= source_z):
                    image = _image(images, count, launch, arrival, length, dz)
                    gain = bins.add_scaled(gain, image, 1.0)
        if count > images.crossed + 1 and bins.total(gain) < 1.001 * before:
            break
    return gain


@kernel
def tabulate(images: FloorImages, heights: NDArray[np.float64], table: NDArray[np.float32]) -> None:
    """`spreading` for each receiver height, as `LENGTHS + 1` rows that `look_up` reads."""
    for level in range(len(heights)):
        for step in range(LENGTHS + 1):
            length = max(KNEE * step / (LENGTHS - step + 1e-3), 1e-3)
            gain = spreading(images, length, heights[level])
            flat = bins.scaled(gain, length * length + CORE)
            bins.store(table, level * (LENGTHS + 1) + step, flat)


@inline
def look_up(table: NDArray[np.float32], level: int, length: float, weight: float) -> Bins:
    flat = bins.interpolate(table, level * (LENGTHS + 1), LENGTHS * length / (length + KNEE))
    return bins.scaled(flat, weight / (length * length + CORE))
