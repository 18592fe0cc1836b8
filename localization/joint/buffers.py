"""The working arrays of the scoring kernel, which allocates none of its own."""

from typing import NamedTuple, Self

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from localization.joint.cell_map import CellMap, Floats
from localization.joint.doors import CellDoors

VECTOR_CELLS = 32  # lists of cells are padded to a multiple, so that no loop has a scalar tail


class Buffers(NamedTuple):
    """One thread's working arrays. Up to `log_odds`, entry i is for cell `chosen[i]`."""

    chosen: NDArray[np.int64]
    x: Floats
    y: Floats
    posterior: Floats
    log_readings: Floats
    """The terms of (2) for the gain and the readings."""
    log_likelihood: Floats
    """Its other terms at first, and all of them in the end."""
    log_prior: Floats
    """With the similarity."""
    before_doors: Floats
    """The logarithm of (1) with doors as variance, less that of the best cell."""
    gain: Floats
    precision: Floats
    weighted_residual: Floats
    log_odds: Floats
    link_residual: Floats
    """(heard access point, chosen cell), flat; before the gain."""
    link_variance: Floats
    heard_aps: NDArray[np.int64]
    heard_rank: NDArray[np.int64]
    """(access point,): its index in `heard_aps`, or -1."""
    open_probability: Floats
    """(slot,)"""
    similarity: Floats
    """(reference point,)"""
    point_total: Floats

    @classmethod
    def allocate(cls, cells: CellMap, doors: CellDoors) -> Self:
        aps, count = cells.level_dbm.shape
        count += VECTOR_CELLS
        by_cell = [np.empty(count, np.int64), *np.empty((11, count), f32)]
        by_ap = np.empty((2, aps), np.int64)
        by_link = np.empty((2, aps * count), f32)
        by_slot = np.empty(len(doors.door), f32)
        by_point = np.empty((2, len(cells.unheard_strength)), f32)
        return cls._make([*by_cell, *by_link, *by_ap, by_slot, *by_point])
