"""Nearest neighbours among positions, and weighted averages over them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

Positions = NDArray[np.float64]
"""(position, 3): x and y in spacings, and floor."""

SEPARATE_FLOORS = 1e4  # spacings between floors, so that a neighbour is on the same one
COUPLED_FLOORS = 3.0  # the same where other floors count: a slab costs about as much signal


def nearest(
    positions: Positions, among: Positions, count: int, floor_gap: float = SEPARATE_FLOORS
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Distances to, and indices of, the `count` nearest in `among`; each (position, rank)."""
    scale = np.array([1, 1, floor_gap])
    ranks = np.arange(min(count, len(among))) + 1
    return KDTree(among * scale).query(positions * scale, ranks)


def averaging_matrix(
    weight: NDArray[Any], neighbour: NDArray[np.int64], columns: int
) -> sparse.csr_array:
    """The matrix whose row i averages the rows `neighbour[i]` with the weights `weight[i]`."""
    share = (weight / weight.sum(axis=1, keepdims=True)).astype(np.float32)
    starts = np.arange(len(neighbour) + 1) * neighbour.shape[1]
    return sparse.csr_array((share.ravel(), neighbour.ravel(), starts), (len(neighbour), columns))


def smoother(
    positions: Positions, among: Positions, width: float, count: int, leave_one_out: bool = False
) -> sparse.csr_array:
    """Average the `count` nearest in `among`, with weights exp(-distance / width).

    `leave_one_out` skips the nearest, which is the position itself when both sets are the same.
    """
    skip = int(leave_one_out and len(among) > 1)
    distance, neighbour = nearest(positions, among, count + skip, COUPLED_FLOORS)
    distance, neighbour = distance[:, skip:], neighbour[:, skip:]
    return averaging_matrix(np.exp((distance[:, :1] - distance) / width), neighbour, len(among))
