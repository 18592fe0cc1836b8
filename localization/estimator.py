"""What every localizer shares: the scikit-learn protocol, bursts, and a score in metres."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from doorwave_base.errors import InputError
from doorwave_base.scans import Scans
from localization.parameters import Rules

NOT_HEARD_MARK = 100
"""Public data sets write +100 dBm for not heard. It is read as NaN, never as a strong signal."""


@dataclass(frozen=True)
class Estimate:
    """One row per burst, in order of first appearance. `xy` is NaN where nothing was heard."""

    xy: NDArray[np.float64]
    floor: NDArray[np.float64] | None = None
    door_probability: NDArray[np.float64] | None = None
    """(burst, door): that the door is open."""
    radius: NDArray[np.float64] | None = None
    """Of the circle that holds the truth nine times in ten."""
    gain_db: NDArray[np.float64] | None = None
    """Of the device, against the survey's."""


def number_bursts(burst: ArrayLike | None, count: int) -> NDArray[np.int64]:
    """Each scan's burst as 0, 1, ... in order of first appearance; its own if there are none."""
    if burst is None:
        return np.arange(count)
    _, first, label = np.unique(np.asarray(burst), return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[label]


class Localizer(RegressorMixin, BaseEstimator):
    """Base of all localizers. A subclass implements `fit_survey` and `locate_bursts`."""

    uses_device = False
    """Whether `methods.locate` says which device took each scan."""
    _rules: Rules = ()

    @property
    def uses_true_state(self) -> bool:
        """Whether this is an upper bound, which is told the doors' state with each query."""
        return False

    def check_parameters(self) -> None:
        """Raise ValueError if a parameter is out of range. `fit` does this first."""
        for rule in self._rules:
            if not rule.allows(value := getattr(self, rule.name)):
                raise InputError(
                    f"{type(self).__name__}: {rule.name} must be {rule}, not {value!r}"
                )

    def fit_survey(self, survey: Scans) -> None:
        raise TypeError(f"{type(self).__name__} must define fit_survey")

    def locate_bursts(self, scans: Scans) -> Estimate:
        """`scans.burst` is already numbered 0, 1, ..."""
        raise TypeError(f"{type(self).__name__} must define locate_bursts")

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        door_open: ArrayLike | None = None,
        floor: ArrayLike | None = None,
        device: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Self:
        """Learn from survey readings `X` (scan, access point), in dBm, taken at positions `y`."""
        self.check_parameters()
        rss, xy = validate_data(
            self, X, y, dtype=np.float32, ensure_all_finite="allow-nan", multi_output=True
        )
        self._single_output = xy.ndim == 1
        xy = np.asarray(xy, float).reshape(len(rss), -1)
        self.fit_survey(
            _scans(rss, xy=xy, door_open=door_open, floor=floor, device=device, time=time)
        )
        return self

    def locate(
        self,
        X: ArrayLike,
        *,
        burst: ArrayLike | None = None,
        time: ArrayLike | None = None,
        door_open: ArrayLike | None = None,
        device: ArrayLike | None = None,
    ) -> Estimate:
        """All that the method infers, per burst. Only true-state variants read `door_open`."""
        check_is_fitted(self)
        rss = validate_data(self, X, dtype=np.float32, ensure_all_finite="allow-nan", reset=False)
        burst = number_bursts(burst, len(rss))
        return self.locate_bursts(
            _scans(rss, burst=burst, time=time, door_open=door_open, device=device)
        )

    def predict(
        self, X: ArrayLike, *, burst: ArrayLike | None = None, door_open: ArrayLike | None = None
    ) -> NDArray[np.float64]:
        """A position for each scan. The scans of a burst all get their burst's."""
        xy = self.locate(X, burst=burst, door_open=door_open).xy
        xy = xy[number_bursts(burst, len(xy))]
        return xy[:, 0] if self._single_output else xy

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Minus the mean error in metres, over the scans that got a position."""
        xy = self.predict(X)
        error = np.linalg.norm((xy - np.asarray(y).reshape(xy.shape)).reshape(len(xy), -1), axis=1)
        weights = None if sample_weight is None else np.asarray(sample_weight, float)
        return -float(np.ma.average(np.ma.masked_invalid(error), weights=weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.multi_output = True
        tags.regressor_tags.poor_score = True
        return tags


def _scans(rss: NDArray[np.float32], **labels: Any) -> Scans:
    kinds = {"door_open": bool, "floor": np.int64, "time": float}
    for name in ("door_open", "floor"):
        if labels.get(name) is not None and np.asarray(labels[name]).dtype.kind not in "biu":
            value = np.asarray(labels[name], float)
            if not np.array_equal(value, value.round()):
                raise InputError(f"{name} must be a whole number for every scan, with no gaps")
            labels[name] = value
    arrays: dict[str, Any] = {
        name: np.asarray(value, kinds.get(name))
        for name, value in labels.items()
        if value is not None
    }
    check_consistent_length(rss, *arrays.values())
    if "door_open" in arrays and arrays["door_open"].ndim == 1:
        arrays["door_open"] = arrays["door_open"][:, None]
    if (marked := rss == NOT_HEARD_MARK).any():
        rss = np.where(marked, np.float32(np.nan), rss)
    return Scans(rss, tuple(map(str, range(rss.shape[1]))), **arrays)
