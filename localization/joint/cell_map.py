"""The radio map as the scoring kernel reads it, and a coarse copy that says where to look."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logit

from localization.joint.neighbours import smoother

Floats = NDArray[np.float32]

# A scan's log odds of detection may differ from the survey's by any of these, as when a phone is
# less sensitive or cuts its scan short. Finer steps or a wider range change no answer much.
DETECTION_SHIFTS = np.arange(-4, 3, dtype=np.float32)
VERSION_1_SHIFTS, VERSION_1_SHAPE = np.linspace(-3, 3, 81, dtype=np.float32), 8
NEAR_POINTS = 0.6, 8  # width in spacings, and reference points that decide a cell's similarity


class CellMap(NamedTuple):
    """What a scan in each cell would read, with each door open as often as usual."""

    position: Floats
    """(3, cell), in order of floor."""
    log_prior: Floats
    is_reference_point: Floats
    """(cell,): 1 at a marked reference point, whose cell keeps the fading measured there."""
    level_dbm: Floats
    """(access point, cell)"""
    variance_db2: Floats
    """(access point, cell): of the level, what doors may do included."""
    detection_log_odds: Floats
    """(access point, cell)"""
    point_position: Floats
    """(3, reference point)"""
    point_strength: Floats
    """(access point, reference point): the mean signal strength there, for `similarity`."""
    zero_strength_dbm: Floats
    """(access point,)"""
    ap_weight: Floats
    """(access point,): what each counts for, in the likelihood and in the sums below."""
    open_probability: Floats
    """(door,)"""
    is_version_1: bool
    """Whether it came from a file of format version 1, and so keeps the likelihood of that."""
    detection_shifts: Floats
    """(shift,)"""
    log_none_heard: Floats
    """(shift, cell): log probability of hearing nothing."""
    coverage: Floats
    """(access point,): the share of the reference points that heard it."""
    unheard_strength: Floats
    """(reference point,): the sum of strengths, for a scan that hears none of them."""
    near_point: NDArray[np.int32]
    """(cell, rank): the nearest reference points."""
    near_share: Floats
    """(cell, rank): their weights, which sum to 1."""

    @classmethod
    def build(cls, *, is_version_1: bool = False, **given: NDArray[Any]) -> Self:
        """From the `GIVEN_FIELDS`. The others follow."""
        arrays = {name: np.ascontiguousarray(given[name], np.float32) for name in GIVEN_FIELDS}
        weight, odds = arrays["ap_weight"], np.exp(arrays["detection_log_odds"])
        tabulate = _none_heard_in_version_1 if is_version_1 else _none_heard
        shifts, log_none_heard = tabulate(weight, odds)
        cells, points = (arrays[name].T.astype(float) for name in ("position", "point_position"))
        near = smoother(cells, points, *NEAR_POINTS)
        coverage = (arrays["point_strength"] > 0).mean(axis=1, dtype=np.float32)
        return cls(
            **arrays,
            is_version_1=is_version_1,
            detection_shifts=shifts,
            log_none_heard=log_none_heard,
            coverage=coverage,
            unheard_strength=(weight * (1 - coverage)) @ arrays["point_strength"],
            near_point=near.indices.reshape(near.shape[0], -1).astype(np.int32),
            near_share=near.data.reshape(near.shape[0], -1),
        )

    def rebuild(self, **changed: Any) -> Self:
        return self.build(**self._asdict() | changed)

    def without_aps(self, gone: NDArray[np.bool_]) -> Self:
        return self.rebuild(ap_weight=self.ap_weight * ~gone)


GIVEN_FIELDS = CellMap._fields[: CellMap._fields.index("is_version_1")]


def _none_heard(weight: Floats, odds: Floats) -> tuple[Floats, Floats]:
    by_shift = [-weight @ np.log(1 + np.exp(shift) * odds) for shift in DETECTION_SHIFTS]
    return DETECTION_SHIFTS, np.array(by_shift)


def _none_heard_in_version_1(weight: Floats, odds: Floats) -> tuple[Floats, Floats]:
    """Version 1 gave the factor exp(shift) a gamma prior, and took the count heard as Poisson."""
    shift = VERSION_1_SHIFTS[:, None]
    expected_count = weight @ (odds / (1 + odds))
    unshifted = -weight @ np.log(1 + odds)
    log_prior = VERSION_1_SHAPE * (shift - np.exp(shift))
    return VERSION_1_SHIFTS, unshifted - expected_count * np.expm1(shift) + log_prior


class CellGroups(NamedTuple):
    """Small groups of neighbouring cells. Only the cells of likely groups need be scored."""

    of_cell: NDArray[np.int64]
    """(cell,): its group, numbered in order of floor."""
    first_member: NDArray[np.int64]
    """(group + 1,): into `member`."""
    member: NDArray[np.int64]
    summary: CellMap
    """One cell for each group, with the mean and variance of its members' levels."""


def group_cells(cells: CellMap, of_cell: NDArray[np.int64]) -> CellGroups:
    prior = np.exp(cells.log_prior)
    group_prior = np.bincount(of_cell, prior)
    share = (prior / group_prior[of_cell]).astype(np.float32)
    averaging = sparse.csr_array((share, (of_cell, np.arange(len(share)))))

    def mean(table: Floats) -> Floats:
        return (averaging @ table.T).T

    level = mean(cells.level_dbm)
    summary = cells.rebuild(
        position=mean(cells.position),
        log_prior=np.log(group_prior),
        is_reference_point=np.zeros(len(group_prior)),
        level_dbm=level,
        variance_db2=mean(cells.variance_db2 + (cells.level_dbm - level[:, of_cell]) ** 2),
        detection_log_odds=logit(mean(expit(cells.detection_log_odds))),
    )
    first_member = np.append(0, np.bincount(of_cell).cumsum())
    return CellGroups(of_cell, first_member, of_cell.argsort(kind="stable"), summary)
