"""Kernels that turn terms and door states into dBm. All give the same bits for the same state."""

import numpy as np
from numpy.typing import NDArray

from doorwave_base import simd
from doorwave_base.fastmath import decibels
from doorwave_base.kernels import i64, inline, kernel
from simulator.propagation.terms import Terms

FLOOR_DBM = -200.0
BATCHES = 8  # vectors of states for each pass over a link, which share its unpredictable branches
STATES, LINKS = BATCHES * simd.WIDTH, 32  # a tile that stays in the first-level cache
ALL_STATES = 2**simd.WIDTH - 1  # as a bit mask
F32, U32 = np.float32, np.uint32


@inline
def _dbm(power_mw: np.float32) -> np.float32:
    """Exactly `FLOOR_DBM` for all that is weaker, zero included."""
    return max(decibels(max(power_mw, F32(10 ** (FLOOR_DBM / 10) / 2))), F32(FLOOR_DBM))


@kernel
def many_states(
    terms: Terms, door_open: NDArray[np.bool_], first: int, last: int, out: NDArray[np.float32]
) -> None:
    """Links `first:last` of `out` (state, link), with a SIMD lane for each state."""
    holds, unblocked = np.empty((2 * door_open.shape[1], BATCHES), U32), np.empty(BATCHES, U32)
    tile, product = np.empty(LINKS * STATES, F32), np.empty(STATES, F32)
    for start in range(0, len(door_open), STATES):
        states = min(STATES, len(door_open) - start)
        batches = (states + simd.WIDTH - 1) // simd.WIDTH
        _pack_states(door_open, start, states, holds)
        for link in range(first, last, LINKS):
            links, stride = min(LINKS, last - link), batches * simd.WIDTH
            for k in range(links):
                _sum_link(terms, link + k, holds, batches, unblocked, product, tile, k * batches)
            for index in range(links * stride):
                tile[index] = _dbm(tile[index])
            for state in range(states):
                row = out[start + state, link:]
                for k in range(links):
                    row[k] = tile[np.uint64(k * stride + state)]


@inline
def _pack_states(
    door_open: NDArray[np.bool_], first: int, states: int, holds: NDArray[np.uint32]
) -> None:
    """For each required door state and each batch, a bit for each state in which it holds."""
    for door in range(door_open.shape[1]):
        for batch in range(BATCHES):
            is_open, offset = 0, batch * simd.WIDTH
            for lane in range(min(simd.WIDTH, states - offset)):
                is_open |= i64(door_open[first + offset + lane, door]) << lane
            holds[2 * door, batch], holds[2 * door + 1, batch] = ~is_open, is_open


@inline
def _sum_link(
    terms: Terms,
    link: int,
    holds: NDArray[np.uint32],
    batches: int,
    unblocked: NDArray[np.uint32],
    product: NDArray[np.float32],
    tile: NDArray[np.float32],
    row: int,
) -> None:
    """`_power` in each state, into `tile` from the vector `row` on.

    Most doors block a path wholly, and a bit mask does for those. `product` is for the rest.
    """
    for batch in range(batches):
        simd.store(tile, row + batch, simd.full(terms.constant[link]))
    starts_term, has_product = True, False
    for index in range(terms.first[link], terms.last[link]):
        entry = terms.entries[np.uint64(index)]
        required, if_blocked, power = U32(entry["required"]), entry["if_blocked"], entry["power"]
        reset, ignore = U32(ALL_STATES * starts_term), U32(ALL_STATES * (if_blocked > 0))
        for batch in range(BATCHES):
            unblocked[batch] = (unblocked[batch] | reset) & (holds[required, batch] | ignore)
        if if_blocked > 0:
            for batch in range(batches):
                so_far = simd.load(product, batch) if has_product else simd.full(1.0)
                factor = simd.if_bit(holds[required, batch], 1.0, if_blocked)
                simd.store(product, batch, so_far * factor)
            has_product = True
        starts_term = power > 0
        if starts_term:
            for batch in range(batches):
                term = simd.load(product, batch) * power if has_product else simd.full(power)
                term = simd.if_bit(unblocked[batch], term, 0.0)
                simd.store(tile, row + batch, simd.load(tile, row + batch) + term)
            has_product = False


@inline
def _power(terms: Terms, link: int, is_open: NDArray[np.bool_]) -> np.float32:
    total, product = terms.constant[link], F32(1)
    for index in range(terms.first[link], terms.last[link]):
        entry = terms.entries[index]
        holds = F32(is_open[entry["required"] >> 1] == entry["required"] & 1)
        share = product * max(holds, entry["if_blocked"])
        total += entry["power"] * share
        product = F32(1) if entry["power"] > 0 else share
    return total


@kernel
def one_state_each(
    terms: Terms,
    points: NDArray[np.int64],
    states: NDArray[np.int64],
    door_open: NDArray[np.bool_],
    out: NDArray[np.float32],
) -> None:
    """`out` is flat (row, access point), and row i is `points[i]` in `door_open[states[i]]`."""
    aps = len(out) // max(len(points), 1)
    for row in range(len(points)):
        for ap in range(aps):
            out[row * aps + ap] = _power(terms, points[row] * aps + ap, door_open[states[row]])
    for index in range(len(out)):
        out[index] = _dbm(out[index])


@kernel
def door_effects(
    terms: Terms,
    is_open: NDArray[np.bool_],
    min_db: float,
    floor_dbm: float,
    found: NDArray[np.int64],
    delta_db: NDArray[np.float32],
) -> int:
    """What opening each door does to each link in one state, as (link, door) rows, and their count.

    Effects under `min_db` are left out, and power under `floor_dbm` counts as that.
    """
    seen, count = np.zeros(len(is_open), np.int64), 0
    for link in range(len(terms.constant)):
        before = max(float(_dbm(_power(terms, link, is_open))), floor_dbm)
        for index in range(terms.first[link], terms.last[link]):
            door = terms.entries[index]["required"] >> 1
            if seen[door] <= link:
                seen[door] = link + 1
                is_open[door] = not is_open[door]
                after = max(float(_dbm(_power(terms, link, is_open))), floor_dbm)
                is_open[door] = not is_open[door]
                delta_db[count] = before - after if is_open[door] else after - before
                found[count, 0], found[count, 1] = link, door
                count += abs(delta_db[count]) >= min_db
    return count
