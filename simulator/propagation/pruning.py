"""Russian roulette: which beams are weak enough to be followed only some of the time.

A beam is judged against the power that is sure to reach the same patch of wall or floor, in the
door states in which the beam exists. So what gets into a dark room is followed however faint.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import i64, inline
from simulator.propagation.floor_images import LOOK_AHEAD
from simulator.propagation.layout import PATCH, Layout

# A beam that depends on doors is also judged against this share of all other beams, whatever their
# doors. Without it, each of the countless sets of doors would be followed as closely as the first.
OTHER_STATES = 0.01
RECEIVER_WIDTH = 1.0  # metres; a narrower beam gives a receiver only that share of its gain
# A beam that has crossed a slab holds only the few bins that did. They light a narrow strip at a
# receiver's height, much more brightly than the average over heights that is judged here.
PEAK_PER_BANK = 2.5
GOLDEN = 0.6180339887498949  # its multiples spread more evenly over 0 to 1 than any other's

PATCH_LEVEL = np.dtype([("sure", "f4"), ("any_state", "f4")])
GATED_LEVEL = np.dtype([("key", "i8"), ("gain", "f8")])


class Levels(NamedTuple):
    """The gain that beams have brought to each patch so far."""

    patches: NDArray[np.void]  # both faces of each patch of wall, then the patches of floor
    gated: NDArray[np.void]  # a lossy hash table, by patch and set of doors
    first_floor_patch: int
    other_storey: float  # the threshold is this many times lower for beams that have crossed a slab


class Threshold(NamedTuple):
    """The pruning threshold is `relative` times the level, plus `absolute`."""

    relative: float
    absolute: float


def empty_levels(layout: Layout, banks: int) -> Levels:
    faces = 2 * int(layout.pieces["patches"].sum())
    storeys, floor = len(layout.floor_slabs) - 1, layout.floor_patches
    patches = faces + (storeys * floor.columns * floor.rows if storeys > 1 else 0)
    # Enough for a few sets of doors at each patch, but never more than fits in the cache.
    slots = 1 << min(max(4 * patches, 2000), 2**16).bit_length()
    return Levels(
        np.zeros(patches, PATCH_LEVEL), np.zeros(slots, GATED_LEVEL), faces, PEAK_PER_BANK * banks
    )


@inline
def _slot(levels: Levels, patch: int, doors: int) -> tuple[int, int]:
    """The slot and key in `gated`. The multiplier is 2¹⁶ over the golden ratio, after Knuth."""
    slot = (patch + doors * 40503) & (len(levels.gated) - 1)
    return slot, (doors << 32) + patch


@inline
def note(levels: Levels, patch: int, doors: int, gain: float, width: float) -> None:
    """Count a beam that is `width` metres wide towards a patch's level."""
    gain *= min(width * (1 / PATCH), 1.0)
    levels.patches[patch]["any_state"] += gain
    if doors == 0:
        levels.patches[patch]["sure"] += gain
        return
    slot, key = _slot(levels, patch, doors)
    entry = levels.gated[slot]
    so_far = entry["gain"] if entry["key"] == key else 0.0
    entry["key"], entry["gain"] = key, so_far + gain


@inline
def survival(
    levels: Levels,
    door_sets: NDArray[np.void],
    threshold: Threshold,
    patch: int,
    doors: int,
    gain: float,
    beam: np.void,
) -> float:
    """The probability that a branch of a beam is followed, if it would give `gain` further on."""
    level = np.float64(levels.patches[patch]["sure"])
    if doors:
        level += OTHER_STATES * levels.patches[patch]["any_state"]
    while doors:  # beams that need only the earlier of its doors are there whenever it is
        slot, key = _slot(levels, patch, doors)
        level += levels.gated[slot]["gain"] if levels.gated[slot]["key"] == key else 0.0
        doors = i64(door_sets[doors]["previous"])
    width = 2 * beam["flare"] * (beam["stop"] + LOOK_AHEAD)
    felt = gain * min(width * (1 / RECEIVER_WIDTH), 1.0)
    if beam["crossings"] or patch >= levels.first_floor_patch:
        felt *= levels.other_storey
    return min(felt / (threshold.relative * level + threshold.absolute), 1.0)


@inline
def next_draw(draw: float, steps: float) -> float:
    """A draw for a related beam, so that relatives neither all survive nor all end."""
    moved = draw + steps * GOLDEN
    return moved - np.floor(moved)
