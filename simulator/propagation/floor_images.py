"""Floors and ceilings, by images.

Floor slabs are flat, so the ways from an access point to a receiver that share one route in the
plan differ only in how many slabs they meet. A beam's elevation bins hold what walls have left of
each, and what it lost in crossing slabs. The tables here hold the rest: the spreading, and the
reflections off slabs.

Beams fall into families by their vertical history, each with its own images.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base import simd
from doorwave_base.kernels import i64, inline
from doorwave_base.simd import Vector
from simulator.propagation.antennas import Source, spreading
from simulator.propagation.elevation_bins import BINS, Elevations, bin_of, elevations
from simulator.propagation.slabs import COSINES, ROWS, STEPS, slab_power
from simulator.scenario.elements import Construction

# UNREFLECTED has met no wall but to pass it, so it lacks the straight ray, which is taken exactly.
# REFLECTED + n has left for another storey and turned back n times. OFF_A_TOP + k has bounced off
# the storey's k-th furniture height.
MAX_DETOURS = 2
UNREFLECTED, REFLECTED, OFF_A_TOP = 0, 1, 2 + MAX_DETOURS

MAX_STOREYS_AWAY = 12  # that beams reach; only an atrium lets any power get so far
MAX_SLABS_MET = 48  # matters only between a metal floor and a metal ceiling
CONVERGED = 1e-3  # images are summed until those of one order add less than this share
DOWN, UP = 0, 1

LENGTHS = 256  # rows of a table by length
KNEE = 8.0  # half of those rows lie below this many metres
CORE = 1.0  # m²; tables hold gain times (length² + CORE), which is nearly flat
HEIGHT_STEP = 0.05  # receivers this close in height share their tables
CACHED_TABLES = 128  # a power of two

LOOK_AHEAD = 10.0  # beams are compared this many metres on, where a near source has faded too
NEXT_ROOM = 2.0  # but their slab losses only this far on, or steep waves would count for nothing
MIN_ECHO = 0.03  # a slab counts as reflecting this much, for receivers above or below the storey
OUTLOOK_LENGTHS = 64


class FloorImages(NamedTuple):
    """What the slabs do to the beams from one access point to one storey."""

    echo: NDArray[np.float32]  # (family from REFLECTED on, slabs met, launch, sine of elevation)
    bins: Elevations
    top_heights: NDArray[np.float64]
    crossed: int  # slabs between the two storeys
    height: float  # of a storey
    source_z: float  # above its own floor
    # Rows are worked out when first read, and kept until another takes their place.
    number: int  # distinct for each height of source, frequency and storey that share the two below
    keys: NDArray[np.int64]
    rows: NDArray[np.float32]


def empty_cache(banks: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Room for the `keys` and `rows` of `FloorImages`."""
    slots = CACHED_TABLES * LENGTHS
    return np.zeros(slots, np.int64), np.empty((slots, banks * BINS), np.float32)


def _reflectance(slab: Construction | None, frequency_ghz: float, sines: NDArray) -> NDArray:
    """A vertical antenna's wave meets a level slab as TM."""
    return slab_power(slab, frequency_ghz, sines, 1.0)[1] if slab else np.zeros_like(sines)


@lru_cache(maxsize=32)
def slab_echoes(
    floor_slabs: tuple[Construction | None, ...], frequency_ghz: float, source: int
) -> dict[int, NDArray[np.float32]]:
    """`FloorImages.echo` for each storey that beams reach from the storey `source`.

    A beam does not record which of the slabs that it met were the ones it crossed. So this is the
    product of the other slabs' reflectances, averaged over the orders in which it may have done
    so. Where the slabs are alike, all orders agree.
    """
    lowest = max(source - MAX_STOREYS_AWAY, 0)
    slabs, source = floor_slabs[lowest : source + MAX_STOREYS_AWAY + 2], source - lowest
    # A last column of ones counts the orders.
    back = np.array([[*_reflectance(slab, frequency_ghz, COSINES), 1] for slab in slabs])
    floor, ceiling = back[:-1, None, None], back[1:, None, None]
    # Both are (storey, family, launch, sine), and the last family is off a top.
    falling, rising = np.zeros((2, len(slabs) - 1, OFF_A_TOP, 2, ROWS + 1))
    falling[source, 0, DOWN] = rising[source, 0, UP] = 1
    echo = np.empty((len(slabs) - 1, OFF_A_TOP, MAX_SLABS_MET + 1, 2, ROWS), np.float32)
    for met in range(MAX_SLABS_MET + 1):
        both = falling + rising
        mean = both[..., :-1] / np.maximum(both[..., -1:], 1)
        echo[:, :, met] = np.where(mean > 1e-20, mean, 0)
        up, down = falling * floor, rising * ceiling
        up[:, -1] += falling[:, 0]  # a top takes the place of the floor
        up[source + 1 :, :-1] += rising[source:-1, :-1]  # crossing away from the source
        down[:source, :-1] += falling[1 : source + 1, :-1]
        up[1 : source + 1, 1:-1] += rising[:source, :-2]  # and towards it, which is a detour
        down[source:-1, 1:-1] += falling[source + 1 :, :-2]
        falling, rising = down, up
    return dict(enumerate(echo, lowest))


@lru_cache(maxsize=256)
def outlook(
    floor_slabs: tuple[Construction | None, ...],
    frequency_ghz: float,
    height: float,
    above: float,
    banks: int,
) -> NDArray[np.float32]:
    """The gain, over free space at 1 m, that each bin is expected to give `LOOK_AHEAD` metres on.

    Russian roulette needs no more than this rough figure. It is (slabs crossed, length, bin), for a
    source that is `above` metres outside its storey, as one on a mast is.
    """
    distinct, bins = dict.fromkeys(floor_slabs), elevations(banks)
    echo = np.mean(
        [_reflectance(slab, frequency_ghz, abs(bins.sines)) for slab in distinct], axis=0
    )
    echo = np.maximum(echo, MIN_ECHO)
    steps = np.arange(OUTLOOK_LENGTHS)[:, None] + 0.5
    length = KNEE * steps / (OUTLOOK_LENGTHS - steps) + NEXT_ROOM
    crossed = np.arange(min(len(floor_slabs), MAX_STOREYS_AWAY + 2) + 2 * MAX_DETOURS)
    bounces = np.maximum((bins.steepness * length - above) / height - crossed[:, None, None], 0)
    whole, part = np.divmod(bounces, 1)
    left = echo**whole * (1 - part + part * echo)
    # A bin's power spreads over the storey's height, and over an arc that grows with its length.
    gain = left * bins.angles * length / height / (length - NEXT_ROOM + LOOK_AHEAD) ** 2
    return np.where(gain > 1e-15, gain, 0).astype(np.float32)


@inline
def outlook_at(table: NDArray[np.float32], crossed: int, length: float, bank: int) -> Vector:
    row = int(OUTLOOK_LENGTHS * length / (length + KNEE))
    return simd.load(table, (crossed * OUTLOOK_LENGTHS + row) * (table.shape[2] // BINS) + bank)


@inline
def _fill_row(
    images: FloorImages, source: Source, family: int, length: float, z: float, slot: int
) -> None:
    """Add the gain of each image to the two bins on either side of its elevation."""
    for bank in range(images.bins.banks):
        simd.store(images.rows, slot * images.bins.banks + bank, simd.full(0.0))
    kind = min(max(family, REFLECTED), OFF_A_TOP) - REFLECTED
    crossings, skipped = images.crossed + 2 * kind, 0.0
    if family >= OFF_A_TOP:  # the wave is spared the way down to the floor and back
        crossings, skipped = images.crossed, 2 * images.top_heights[family - OFF_A_TOP]
    flatten = (length * length + CORE) * math.exp(source.absorption * length)
    so_far = 0.0
    for met in range(crossings + (family == UNREFLECTED), MAX_SLABS_MET + 1):
        before = so_far
        for launch in (DOWN, UP):
            first = images.height - images.source_z if launch == UP else images.source_z
            arrives_rising = (launch == UP) == ((met - crossings) % 2 == 0)
            last = z if arrives_rising else images.height - z
            rise = first + (met - 1) * images.height + last - skipped
            if rise < 0 or (rise == 0 and launch == DOWN):
                continue
            distance = math.sqrt(length * length + rise * rise)
            sine = rise / distance
            row = int(sine * STEPS)
            low, high = images.echo[kind, met, launch, row], images.echo[kind, met, launch, row + 1]
            gain = (low + (high - low) * (sine * STEPS - row)) * spreading(source, distance)
            place = bin_of(images.bins, sine if launch == UP else -sine)
            below = int(place)
            images.rows[slot, below] += gain * flatten * (below + 1 - place)
            images.rows[slot, below + 1] += gain * flatten * (place - below)
            so_far += gain
        if met > crossings + 2 and so_far - before <= CONVERGED * so_far:
            break


@inline
def image_gains(
    images: FloorImages, source: Source, family: int, bank: int, length: float, level: int
) -> Vector:
    """By bin: the gain `length` metres from a beam's image, `level` height steps up.

    It comes times (length² + CORE), and without the clutter loss over that length.
    """
    row = int(LENGTHS * length / (length + KNEE))
    # Each factor exceeds the range of what it is added to, and is odd, so that slots spread.
    key = (images.number * 1_000_003 + level) * 4107 + family
    slot = np.uint64((key & (CACHED_TABLES - 1)) * LENGTHS + row)
    if images.keys[slot] != key:
        images.keys[slot] = key
        middle = KNEE * (row + 0.5) / (LENGTHS - row - 0.5)
        _fill_row(images, source, family, middle, level * HEIGHT_STEP, i64(slot))
    return simd.load(images.rows, i64(slot) * images.bins.banks + bank)
