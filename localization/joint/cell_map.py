"""The radio map as the scoring kernel reads it, and a coarse copy that says where to look."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logit

Floats = NDArray[np.float32]

# A *thinned* scan hears about 40 % of what the survey did, as when a phone cuts its scan short or
# access points have gone. Its log odds of detection are lower by the shift, and at most the cap.
THINNED_SHIFT, THINNED_CAP = -1.1, -0.5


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
    strength: Floats
    """(access point, cell): the expected value of `strength_of` a reading."""
    zero_strength_dbm: Floats
    """(access point,)"""
    ap_weight: Floats
    """(access point,): what each counts for, in the likelihood and in the sums below."""
    open_probability: Floats
    """(door,)"""
    log_none_heard: Floats
    """(cell,): log probability of hearing nothing."""
    log_none_heard_thinned: Floats
    expected_heard: Floats
    """(cell,): how many access points a scan hears."""
    strength_norm: Floats

    @classmethod
    def build(cls, **given: NDArray[Any]) -> Self:
        """From the fields up to `open_probability`. The sums over access points follow."""
        arrays = {name: np.ascontiguousarray(array, np.float32) for name, array in given.items()}
        weight, log_odds = arrays["ap_weight"], arrays["detection_log_odds"]
        odds = np.exp(log_odds)
        thinned_odds = np.exp(np.minimum(log_odds + THINNED_SHIFT, THINNED_CAP))
        arrays["log_none_heard"] = -weight @ np.log(1 + odds)
        arrays["log_none_heard_thinned"] = -weight @ np.log(1 + thinned_odds)
        arrays["expected_heard"] = weight @ (odds / (1 + odds))
        arrays["strength_norm"] = np.sqrt(weight @ arrays["strength"] ** 2)
        return cls(**arrays)

    def without_aps(self, gone: NDArray[np.bool_]) -> Self:
        return self.build(**self._asdict() | {"ap_weight": self.ap_weight * ~gone})


GIVEN_FIELDS = CellMap._fields[: CellMap._fields.index("log_none_heard")]


def strength_of(above_zero_db: Any) -> Any:
    """A reading as a positive number that favours strong signals, as "powed" fingerprints do.

    The power of 1.5 lies between the 1 and the e of Torres-Sospedra et al. (2015).
    """
    positive = np.maximum(above_zero_db, np.float32(0))
    return positive * np.sqrt(positive)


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
    summary = CellMap.build(
        position=mean(cells.position),
        log_prior=np.log(group_prior),
        is_reference_point=np.zeros(len(group_prior)),
        level_dbm=level,
        variance_db2=mean(cells.variance_db2 + (cells.level_dbm - level[:, of_cell]) ** 2),
        detection_log_odds=logit(mean(expit(cells.detection_log_odds))),
        strength=mean(cells.strength),
        zero_strength_dbm=cells.zero_strength_dbm,
        ap_weight=cells.ap_weight,
        open_probability=cells.open_probability,
    )
    first_member = np.append(0, np.bincount(of_cell).cumsum())
    return CellGroups(of_cell, first_member, of_cell.argsort(kind="stable"), summary)
