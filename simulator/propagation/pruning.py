"""The power that a tree has brought to each patch of wall so far, which says what is negligible.

A ray is judged in the door state that suits it, against the power that is sure to be there in that
state: what arrives whatever the doors do, and what comes through the same gates as the ray.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import i64, inline
from simulator.propagation.layout import Layout

GATE = 0.1  # a door that passes less than this when closed is a gate
DEEPEST = 0.01  # a ray counts for this much even in its worst state, or gates would multiply rays


class PowerLevels(NamedTuple):
    sure: NDArray[np.float32]  # by face of a patch
    keys: NDArray[np.int64]  # a lossy hash table of (face, gates)...
    gated: NDArray[np.float32]  # ...and the power there when those gates are open


def empty_levels(layout: Layout) -> PowerLevels:
    faces = 2 * int(layout.pieces["patches"].sum())
    slots = 1 << (4 * faces).bit_length()
    return PowerLevels(
        np.zeros(faces, np.float32), np.zeros(slots, np.int64), np.zeros(slots, np.float32)
    )


@inline
def pass_door(ray: np.void, required: int, if_blocked: float) -> None:
    """Update the shares that a ray is sure of."""
    ray["sure"] = max(ray["sure"] * if_blocked, DEEPEST)
    if required & 1 and if_blocked < GATE:
        ray["gates"] += required * 2654435761
    else:
        ray["gated"] *= if_blocked


@inline
def _slot(levels: PowerLevels, face: int, ray: np.void) -> tuple[int, int]:
    gates = i64(ray["gates"])
    return (face * 40503 + (gates >> 7)) & (len(levels.keys) - 1), (face << 32) + gates


@inline
def note(levels: PowerLevels, face: int, ray: np.void, power: float) -> None:
    levels.sure[face] += power * ray["sure"]
    if ray["gates"]:
        slot, key = _slot(levels, face, ray)
        so_far = levels.gated[slot] if levels.keys[slot] == key else 0.0
        levels.keys[slot], levels.gated[slot] = key, so_far + power * ray["gated"]


@inline
def level(levels: PowerLevels, face: int, ray: np.void) -> float:
    if not ray["gates"]:
        return levels.sure[face]
    slot, key = _slot(levels, face, ray)
    return levels.sure[face] + (levels.gated[slot] if levels.keys[slot] == key else 0.0)
