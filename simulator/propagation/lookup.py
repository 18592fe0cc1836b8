"""Kernels that turn terms and door states into dBm. Both give the same bits for the same state."""

import numpy as np
from numpy.typing import NDArray

from doorwave_base.fastmath import decibels
from doorwave_base.kernels import inline, kernel
from simulator.propagation.terms import Terms

FLOOR_DBM = -200.0
STATES, LINKS = 64, 64  # a tile that stays in the first-level cache
F32 = np.float32


@inline
def _dbm(power_mw: np.float32) -> np.float32:
    return max(decibels(max(power_mw, F32(10 ** (FLOOR_DBM / 10) / 2))), F32(FLOOR_DBM))


@kernel
def many_states(
    terms: Terms, door_open: NDArray[np.bool_], first: int, last: int, out: NDArray[np.float32]
) -> None:
    """Links `first:last` of `out` (state, link), with a vector lane for each state."""
    holds = np.empty((2 * door_open.shape[1], STATES), F32)
    tile, product = np.empty((LINKS, STATES), F32), np.empty(STATES, F32)
    for state in range(0, len(door_open), STATES):
        states = min(STATES, len(door_open) - state)
        for door in range(door_open.shape[1]):
            for s in range(STATES):
                is_open = door_open[state + min(s, states - 1), door]
                holds[2 * door, s], holds[2 * door + 1, s] = not is_open, is_open
        for link in range(first, last, LINKS):
            links = min(LINKS, last - link)
            for k in range(links):
                _sum_link(terms, link + k, holds, product, tile[k])
            for s in range(states):
                row = out[state + s, link:]
                for k in range(links):
                    row[k] = tile[k, s]


@inline
def _sum_link(
    terms: Terms,
    link: int,
    holds: NDArray[np.float32],
    product: NDArray[np.float32],
    total: NDArray[np.float32],
) -> None:
    constant = terms.constant[link]
    for s in range(len(total)):
        total[s], product[s] = constant, 1
    for index in range(terms.first[link], terms.last[link]):
        entry = terms.entries[index]
        true, if_blocked, power = holds[entry["required"]], entry["if_blocked"], entry["power"]
        for s in range(len(total)):
            share = product[s] * (true[s] if true[s] > if_blocked else if_blocked)
            total[s] += power * share
            product[s] = F32(1) if power > 0 else share
    for s in range(len(total)):
        total[s] = _dbm(total[s])


@inline
def _power(terms: Terms, link: int, is_open: NDArray[np.bool_]) -> np.float32:
    total, product = terms.constant[link], F32(1)
    for index in range(terms.first[link], terms.last[link]):
        entry = terms.entries[index]
        true = F32(is_open[entry["required"] >> 1] == entry["required"] & 1)
        share = product * max(true, entry["if_blocked"])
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
def lone_doors(
    terms: Terms,
    is_open: NDArray[np.bool_],
    levels: tuple[float, float],
    found: NDArray[np.int64],
    delta_db: NDArray[np.float32],
) -> int:
    """What opening each door does to each link in one state, as (link, door) rows, and their count.

    `levels` are the least effect to list, and the power below which there is none.
    """
    seen, count, (least_db, floor_dbm) = np.zeros(len(is_open), np.int64), 0, levels
    for link in range(len(terms.constant)):
        before = max(float(_dbm(_power(terms, link, is_open))), floor_dbm)
        for index in range(terms.first[link], terms.last[link]):
            door = terms.entries[index]["required"] >> 1
            if seen[door] <= link:
                seen[door], is_open[door] = link + 1, not is_open[door]
                after = max(float(_dbm(_power(terms, link, is_open))), floor_dbm)
                delta_db[count] = after - before if is_open[door] else before - after
                found[count, 0], found[count, 1], is_open[door] = link, door, not is_open[door]
                count += abs(delta_db[count]) >= least_db
    return count
