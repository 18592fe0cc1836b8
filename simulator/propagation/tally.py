"""The power that a fan has brought to each patch of wall so far, which says what is negligible.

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


class Tally(NamedTuple):
    sure: NDArray[np.float32]  # by face of a patch
    keys: NDArray[np.int64]  # a lossy hash table of (face, gates)...
    gated: NDArray[np.float32]  # ...and the power there when those gates are open


def empty_tally(layout: Layout) -> Tally:
    faces = 2 * int(layout.pieces["patches"].sum())
    slots = 1 << (4 * faces).bit_length()
    return Tally(
        np.zeros(faces, np.float32), np.zeros(slots, np.int64), np.zeros(slots, np.float32)
    )


@inline
def pass_door(ray: np.void, literal: int, otherwise: float) -> None:
    """Update the shares that a ray is sure of."""
    ray["sure"] = max(ray["sure"] * otherwise, DEEPEST)
    if literal & 1 and otherwise < GATE:
        ray["gates"] += literal * 2654435761
    else:
        ray["gated"] *= otherwise


@inline
def _slot(tally: Tally, face: int, ray: np.void) -> tuple[int, int]:
    gates = i64(ray["gates"])
    return (face * 40503 + (gates >> 7)) & (len(tally.keys) - 1), (face << 32) + gates


@inline
def note(tally: Tally, face: int, ray: np.void, power: float) -> None:
    tally.sure[face] += power * ray["sure"]
    if ray["gates"]:
        slot, key = _slot(tally, face, ray)
        so_far = tally.gated[slot] if tally.keys[slot] == key else 0.0
        tally.keys[slot], tally.gated[slot] = key, so_far + power * ray["gated"]


@inline
def level(tally: Tally, face: int, ray: np.void) -> float:
    if not ray["gates"]:
        return tally.sure[face]
    slot, key = _slot(tally, face, ray)
    return tally.sure[face] + (tally.gated[slot] if tally.keys[slot] == key else 0.0)
