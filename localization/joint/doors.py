"""Doors as sparse, additive effects on links: storage grows with their count, not with 2^H.

A matrix of effects is (position, door * access points + access point), in dB.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from localization.joint.fingerprints import Fingerprints
from localization.joint.kriging import ZonedPositions
from localization.joint.neighbours import averaging_matrix, nearest
from localization.joint.time_series import MIN_EFFECT_DB

OTHER_ZONE_WEIGHT = 0.05  # behind a wall a door has quite another effect; empirical
SOFTENING = 0.05  # spacings², which keeps an inverse distance finite
MIN_MEASURED_WEIGHT = 0.02  # an effect measured only far away fades out, and is not scaled up


class CellDoors(NamedTuple):
    """For each cell the doors that matter there, strongest first, and for each its effects.

    Two nested compressed-row lists. A *slot* is one door at one cell.
    """

    first_slot: NDArray[np.int64]
    """(cell + 1,)"""
    door: NDArray[np.int32]
    """(slot,)"""
    first_effect: NDArray[np.int64]
    """(slot + 1,)"""
    ap: NDArray[np.int32]
    """(effect,)"""
    effect_db: NDArray[np.float32]


def tie_doors(door_open: NDArray[np.bool_]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Group the doors that only moved together: each group's first door, and each door's group."""
    states = door_open[np.r_[True, (door_open[1:] != door_open[:-1]).any(axis=1)]]
    histories = [column.tobytes() for column in states.T]
    first = np.array([histories.index(history) for history in histories], np.int64)
    return np.unique(first, return_inverse=True)


def sum_over_doors(
    effects: sparse.csr_array, weight: NDArray[np.float32], aps: int
) -> NDArray[np.float32]:
    """(position, access point). `weight` is (door,) or (position, door)."""
    rows = effects.shape[0]
    door = effects.indices // aps
    weight = weight[door] if weight.ndim == 1 else weight[_row_of_entries(effects), door]
    entries = (effects.data * weight).astype(np.float32), effects.indices - door * aps
    return sparse.csr_array((*entries, effects.indptr), (rows, aps)).toarray()  # sums repeats


def squared(effects: sparse.csr_array) -> sparse.csr_array:
    """SciPy's `power` would sort the entries first, which takes longer than all the rest."""
    return sparse.csr_array((effects.data**2, effects.indices, effects.indptr), effects.shape)


def _row_of_entries(matrix: sparse.csr_array) -> NDArray[np.int64]:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def interpolation_weights(cells: ZonedPositions, points: ZonedPositions) -> sparse.csr_array:
    """Shepard's weights (cell, reference point), by inverse cubed distance to the nearest six."""
    distance, point = nearest(cells.position, points.position, 6)
    by_zone = np.where(cells.zone[:, None] == points.zone[point], 1, OTHER_ZONE_WEIGHT)
    weight = by_zone / (distance**2 + SOFTENING) ** 1.5
    return averaging_matrix(weight, point, len(points.position))


def interpolate_effects(
    weights: sparse.csr_array, survey: Fingerprints
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Mean and mean square of the effects round each cell, over the points that measured them."""
    measured = None
    if not survey.door_measured.all():
        measured = weights @ survey.door_measured.astype(np.float32)
        measured = np.maximum(measured, MIN_MEASURED_WEIGHT)

    def average(values: sparse.csr_array) -> sparse.csr_array:
        total = weights @ values
        if measured is not None:
            total.data /= measured[_row_of_entries(total), total.indices // survey.ap_count]
        return total

    return average(survey.effects_db), average(squared(survey.effects_db))


def drop_small_effects(effects: sparse.csr_array) -> None:
    """In place, and what is left is sorted."""
    effects.data *= np.abs(effects.data) >= MIN_EFFECT_DB
    effects.eliminate_zeros()
    effects.sort_indices()


def list_by_cell(effects: sparse.csr_array, aps: int) -> CellDoors:
    """`effects` has sorted entries, so those of one slot lie together."""
    door = effects.indices // aps
    is_first = np.append(np.diff(door, prepend=-1) != 0, True)
    is_first[effects.indptr] = True
    first_effect = np.flatnonzero(is_first)
    first_slot = np.searchsorted(first_effect, effects.indptr)
    by_slot = sparse.csr_array(
        (effects.data, effects.indices - door * aps, first_effect), (len(first_effect) - 1, aps)
    )
    cell = np.repeat(np.arange(effects.shape[0]), np.diff(first_slot))
    order = np.lexsort((-squared(by_slot).sum(axis=1), cell))
    by_slot = by_slot[order]
    return CellDoors(
        first_slot=first_slot,
        door=door[first_effect[order]].astype(np.int32),
        first_effect=by_slot.indptr.astype(np.int64),
        ap=by_slot.indices.astype(np.int32),
        effect_db=by_slot.data.astype(np.float32),
    )


def join_cells(parts: list[CellDoors]) -> CellDoors:
    """One list for the cells of all the parts, in their order."""

    def join_starts(starts: list[NDArray[np.int64]]) -> NDArray[np.int64]:
        return np.concatenate([[0], *map(np.diff, starts)]).cumsum()

    return CellDoors(
        first_slot=join_starts([part.first_slot for part in parts]),
        door=np.concatenate([part.door for part in parts]),
        first_effect=join_starts([part.first_effect for part in parts]),
        ap=np.concatenate([part.ap for part in parts]),
        effect_db=np.concatenate([part.effect_db for part in parts]),
    )
