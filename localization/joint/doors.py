"""Doors as sparse, additive effects on links: storage grows with their count, not with 2^H."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from localization.joint.process import Sites
from localization.joint.spots import Spots, blend, nearest
from localization.joint.traces import MIN_EFFECT_DB


class DoorTable(NamedTuple):
    """For each cell the doors that matter there, strongest first, and for each its links."""

    first_slot: NDArray[np.int64]
    """(cell + 1,)"""
    door: NDArray[np.int32]
    """(slot,)"""
    first_link: NDArray[np.int64]
    """(slot + 1,)"""
    link: NDArray[np.int32]
    effect_db: NDArray[np.float32]


def tie_doors(door_open: NDArray[np.bool_]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Doors that only ever moved together act as one: each group's first door, and each's group."""
    states = door_open[np.r_[True, (door_open[1:] != door_open[:-1]).any(axis=1)]]
    histories = [column.tobytes() for column in states.T]
    first = np.array([histories.index(history) for history in histories], np.int64)
    return np.unique(first, return_inverse=True)


def per_link(
    effects: sparse.csr_array, by_door: NDArray[np.float32], links: int
) -> NDArray[np.float32]:
    """Sum effects over doors, weighted by (door,) or (row, door). Returns (row, access point)."""
    entries, rows = effects.tocoo(), effects.shape[0]
    door, link = np.divmod(entries.col, links)
    weight = by_door[door] if by_door.ndim == 1 else by_door[entries.row, door]
    total = np.bincount(entries.row * np.int64(links) + link, entries.data * weight, rows * links)
    return total.reshape(rows, links).astype(np.float32)


def neighbours(cells: Sites, spots: Sites) -> sparse.csr_array:
    """Weights (cell, spot) by inverse distance, which look little beyond the cell's zone."""
    distance, spot = nearest(cells.place, spots.place, 6)
    weight = (
        np.where(cells.zone[:, None] == spots.zone[spot], 1, 0.05) / (distance**2 + 0.05) ** 1.5
    )
    return blend(weight, spot, len(spots.place))


def spread_effects(weights: sparse.csr_array, spots: Spots) -> tuple[sparse.csr_array, ...]:
    """Mean and variance of the effects round each cell, over the spots that measured them."""
    links, resolved = spots.level.shape[1], spots.resolved.astype(np.float32)
    measured = None if resolved.all() else np.maximum(weights @ resolved, 0.02)

    def average(values: sparse.csr_array) -> sparse.csr_array:
        total = weights @ values
        if measured is not None:
            cell = np.repeat(np.arange(total.shape[0]), np.diff(total.indptr))
            total.data /= measured[cell, total.indices // links]
        return total.T.tocsr().T.tocsr()  # two counting sorts order the columns fastest

    mean = average(spots.effects)
    return mean, (average(spots.effects.power(2)) - mean.power(2)).maximum(0)


def prune(effects: sparse.csr_array) -> sparse.csr_array:
    return effects.multiply(abs(effects) >= MIN_EFFECT_DB).tocsr()


def tabulate(effects: sparse.csr_array, links: int) -> DoorTable:
    entries = effects.tocoo()
    door, link = np.divmod(entries.col, links)
    slot = np.unique(entries.row * np.int64(effects.shape[1]) + door, return_inverse=True)[1]
    order = np.lexsort((slot, -np.bincount(slot, entries.data**2)[slot], entries.row))
    starts = np.flatnonzero(np.diff(slot[order], prepend=-1))
    return DoorTable(
        np.searchsorted(entries.row[order][starts], np.arange(effects.shape[0] + 1)),
        door[order][starts].astype(np.int32),
        np.append(starts, len(order)),
        link[order].astype(np.int32),
        entries.data[order].astype(np.float32),
    )
