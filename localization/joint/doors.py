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
    entries, rows = effects.tocoo(), effects.shape[0]
    door, ap = np.divmod(entries.col, aps)
    weight = weight[door] if weight.ndim == 1 else weight[entries.row, door]
    total = np.bincount(entries.row * np.int64(aps) + ap, entries.data * weight, rows * aps)
    return total.reshape(rows, aps).astype(np.float32)


def interpolation_weights(cells: ZonedPositions, points: ZonedPositions) -> sparse.csr_array:
    """Shepard's weights (cell, reference point), by inverse cubed distance to the nearest six."""
    distance, point = nearest(cells.position, points.position, 6)
    by_zone = np.where(cells.zone[:, None] == points.zone[point], 1, OTHER_ZONE_WEIGHT)
    weight = by_zone / (distance**2 + SOFTENING) ** 1.5
    return averaging_matrix(weight, point, len(points.position))


def interpolate_effects(
    weights: sparse.csr_array, survey: Fingerprints
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Mean and variance of the effects round each cell, over the points that measured them."""
    measured = None
    if not survey.door_measured.all():
        measured = weights @ survey.door_measured.astype(np.float32)
        measured = np.maximum(measured, MIN_MEASURED_WEIGHT)

    def average(values: sparse.csr_array) -> sparse.csr_array:
        total = weights @ values
        if measured is not None:
            cell = np.repeat(np.arange(total.shape[0]), np.diff(total.indptr))
            total.data /= measured[cell, total.indices // survey.ap_count]
        return total.T.tocsr().T.tocsr()  # two counting sorts order the columns fastest

    mean = average(survey.effects_db)
    return mean, (average(survey.effects_db.power(2)) - mean.power(2)).maximum(0)


def drop_small_effects(effects: sparse.csr_array) -> sparse.csr_array:
    return effects.multiply(abs(effects) >= MIN_EFFECT_DB).tocsr()


def list_by_cell(effects: sparse.csr_array, aps: int) -> CellDoors:
    entries = effects.tocoo()
    door, ap = np.divmod(entries.col, aps)
    slot = np.unique(entries.row * np.int64(effects.shape[1]) + door, return_inverse=True)[1]
    strength = np.bincount(slot, entries.data**2)
    order = np.lexsort((slot, -strength[slot], entries.row))
    starts = np.flatnonzero(np.diff(slot[order], prepend=-1))
    return CellDoors(
        first_slot=np.searchsorted(entries.row[order][starts], np.arange(effects.shape[0] + 1)),
        door=door[order][starts].astype(np.int32),
        first_effect=np.append(starts, len(order)),
        ap=ap[order].astype(np.int32),
        effect_db=entries.data[order].astype(np.float32),
    )
