"""The door states that a beam needs, as chains that beams share.

A beam either exists in a door state or does not. Where a closed door passes some power, that part
goes on in a beam that needs nothing, and only the rest needs the door open. Set 0 is empty.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import i64, inline
from simulator.propagation.paths import HASH_MULTIPLIER

DOOR_SET = np.dtype([("key", "i8"), ("previous", "i4"), ("required", "i4")])
SLOTS = 2**15
NEEDED, RULED_OUT, FREE = range(3)


class DoorSets(NamedTuple):
    sets: NDArray[np.void]  # each adds one required door state to an earlier set
    by_key: NDArray[np.int32]  # a lossy hash table: at worst, a set is listed twice
    used: NDArray[np.int64]


def empty_door_sets(size: int) -> DoorSets:
    return DoorSets(np.empty(size, DOOR_SET), np.empty(SLOTS, np.int32), np.empty(1, np.int64))


def clear(doors: DoorSets) -> None:
    doors.by_key[:], doors.sets[0], doors.used[0] = 0, (0, 0, -1), 1


@inline
def standing(doors: DoorSets, index: int, required: int) -> int:
    """Whether a set has a door state (`NEEDED`), its opposite (`RULED_OUT`) or neither (`FREE`)."""
    while index:
        entry = doors.sets[index]
        if entry["required"] >> 1 == required >> 1:
            return NEEDED if entry["required"] == required else RULED_OUT
        index = i64(entry["previous"])
    return FREE


@inline
def with_state(doors: DoorSets, index: int, required: int) -> int:
    """The set that has one more door state. Its key is a sum, so their order does not matter."""
    mixed = (required + 1) * HASH_MULTIPLIER
    key = doors.sets[index]["key"] + (mixed ^ (mixed >> 29)) * HASH_MULTIPLIER
    slot = (key >> 32) & (SLOTS - 1)
    if doors.sets[doors.by_key[slot]]["key"] != key:
        new = doors.sets[doors.used[0]]
        new["key"], new["previous"], new["required"] = key, index, required
        doors.by_key[slot] = doors.used[0]
        doors.used[0] += 1
    return i64(doors.by_key[slot])
