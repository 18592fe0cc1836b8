"""Floors and ceilings, by images.

Decks are flat, so what they do to a path depends only on its length in the plane and on the
heights of its ends. `spreading` sums the images of the source in the stack of decks.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import inline, kernel
from simulator.propagation import lanes
from simulator.propagation.lanes import Lanes
from simulator.propagation.slabs import COSINES, ROWS, STEPS, cost231_floors_db, slab_power
from simulator.scenario.elements import Construction

BOUNCES = 16
UP, DOWN = 0, 1
LENGTHS = 128  # steps in a table by length
KNEE = 8.0  # half of those steps lie below this many metres
CORE = 0.25  # tables hold gain times (length squared + CORE), which is nearly flat


class Column(NamedTuple):
    """The vertical side of all paths from one access point to one storey."""

    share: NDArray[np.float32]  # (decks met, direction at launch, at arrival, sine of elevation)
    crossed: int  # decks that the straight path crosses
    height: float  # of a storey
    source_z: float  # above its own floor
    free_space: float  # gain at 1 m
    nearest: float  # squared distance below which power stops growing
    exponent: float
    absorption: float  # power falls by a factor of e in the inverse of this many metres


@lru_cache(maxsize=64)
def deck_shares(
    decks: tuple[Construction | None, ...], frequency_ghz: float, source: int
) -> NDArray[np.float32]:
    """Power left after each count of decks: (storey, count, launch, arrival, sine of elevation).

    `decks` runs from the lowest floor to the top ceiling. A vertical antenna meets them as TM.
    """
    air = np.stack([np.ones(ROWS), np.zeros(ROWS)])
    slabs = [slab_power(deck, frequency_ghz, COSINES, 1.0) if deck else air for deck in decks]
    through, back = np.stack(slabs, axis=1)[:, :, None]
    share = np.zeros((len(decks) - 1, BOUNCES + 1, 2, 2, ROWS))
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
    column: Column, count: int, launch: int, arrival: int, length: float, dz: float
) -> Lanes:
    squared = length * length + dz * dz
    sin2 = dz * dz / squared
    position = math.sqrt(sin2) * STEPS
    row = int(position)
    low, high = (
        column.share[count, launch, arrival, row],
        column.share[count, launch, arrival, row + 1],
    )
    gain = (
        (low + (high - low) * (position - row)) * column.free_space / max(squared, column.nearest)
    )
    if column.exponent != 2.0 and squared > 1.0:
        gain *= squared ** (1 - column.exponent / 2)
    if column.absorption > 0.0:
        gain *= math.exp(-column.absorption * math.sqrt(squared))
    return lanes.scaled(lanes.at_elevation(sin2), gain)


@inline
def spreading(column: Column, length: float, z: float) -> Lanes:
    """Gain by lane, over an unfolded `length`, at `z` above the receiver's own floor."""
    height, source_z = column.height, column.source_z
    gain = lanes.ZEROS
    for count in range(column.crossed, len(column.share)):
        before = lanes.total(gain)
        for launch in range(2):
            for arrival in range(2):
                if column.share[count, launch, arrival, STEPS // 2] == 0:
                    continue
                first = height - source_z if launch == UP else source_z
                last = z if arrival == UP else height - z
                dz = first + (count - 1) * height + last
                if count > 0 or (launch == UP) == (z >= source_z):
                    image = _image(column, count, launch, arrival, length, dz)
                    gain = lanes.add_scaled(gain, image, 1.0)
        if count > column.crossed + 1 and lanes.total(gain) < 1.001 * before:
            break
    return gain


@kernel
def tabulate(column: Column, heights: NDArray[np.float64], table: NDArray[np.float32]) -> None:
    """`spreading` for each receiver height, as `LENGTHS + 1` rows that `look_up` reads."""
    for level in range(len(heights)):
        for step in range(LENGTHS + 1):
            length = max(KNEE * step / (LENGTHS - step + 1e-3), 1e-3)
            gain = spreading(column, length, heights[level])
            flat = lanes.scaled(gain, length * length + CORE)
            lanes.store(table, level * (LENGTHS + 1) + step, flat)


@inline
def look_up(table: NDArray[np.float32], level: int, length: float, weight: float) -> Lanes:
    flat = lanes.interpolate(table, level * (LENGTHS + 1), LENGTHS * length / (length + KNEE))
    return lanes.scaled(flat, weight / (length * length + CORE))
