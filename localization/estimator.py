"""What every localizer shares: the scikit-learn protocol, bursts, and a score in metres."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from doorwave_base.errors import InputError
from doorwave_base.scans import Scans
from localization.bursts import number_bursts
from localization.parameters import Rules
from localization.score import NOT_HEARD_MARK, score_answers


@dataclass(frozen=True)
class Estimate:
    """What a localizer infers: one row for each burst, in order of first appearance.

    Parameters
    ----------
    xy : array of shape (burst, 2)
        Positions in metres. NaN where the localizer gives none.
    floor : array of shape (burst,), optional
        Each burst's floor, numbered as in the survey.
    door_probability : array of shape (burst, door), optional
        The probability that each of the survey's doors is open.
    radius : array of shape (burst,), optional
        The radius, in metres, of the circle that holds the true position nine times in ten.
    gain_db : array of shape (burst,), optional
        The device gain, relative to the survey's device.
    """

    xy: NDArray[np.float64]
    floor: NDArray[np.float64] | None = None
    door_probability: NDArray[np.float64] | None = None
    radius: NDArray[np.float64] | None = None
    gain_db: NDArray[np.float64] | None = None


class Localizer(RegressorMixin, BaseEstimator):
    """The base of all localizers: a scikit-learn regressor from readings to positions.

    To write one, store your parameters in `__init__`, and define `fit_survey` and `locate_bursts`.
    This class checks the input and provides `fit`, `locate`, `predict` and `score`.

    Examples
    --------
    >>> class Centre(dw.Localizer):
    ...     def fit_survey(self, survey):
    ...         self.centre_ = survey.xy.mean(axis=0)
    ...
    ...     def locate_bursts(self, scans):
    ...         return dw.Estimate(np.tile(self.centre_, (scans.burst.max() + 1, 1)))
    """

    _rules: Rules = ()
    # With scikit-learn's metadata routing, these labels reach a localizer without being asked for.
    __metadata_request__fit: ClassVar = dict.fromkeys(
        ["door_open", "floor", "device", "time"], True
    )
    __metadata_request__predict: ClassVar = dict.fromkeys(
        ["burst", "time", "door_open", "device"], True
    )

    @property
    def uses_true_state(self) -> bool:
        """Whether this localizer is told the true door state with each query."""
        return False

    @property
    def uses_other_scans(self) -> bool:
        """Whether an answer depends on other bursts, as when following a walk."""
        return False

    @property
    def uses_plan(self) -> bool:
        """Whether a floor plan has a part in the answers."""
        return getattr(self, "prior", None) is not None

    def check_parameters(self) -> None:
        """Raise `InputError` if a parameter is out of range. `fit` does this first."""
        for rule in self._rules:
            if not rule.allows(value := getattr(self, rule.name)):
                raise InputError(
                    f"{type(self).__name__}: {rule.name} must be {rule}, not {value!r}"
                )

    def fit_survey(self, survey: Scans) -> None:
        """Learn from a survey. A subclass defines this, and `fit` calls it.

        Parameters
        ----------
        survey : Scans
            It has `rss` and `xy`. `floor`, `door_open`, `device` and `time` are None unless the
            survey recorded them. Keep what you learn in attributes whose names end in `_`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define fit_survey(survey)")

    def locate_bursts(self, scans: Scans) -> Estimate:
        """Locate each burst. A subclass defines this, and `locate` and `predict` call it.

        Parameters
        ----------
        scans : Scans
            `rss` has the survey's columns, and `burst` numbers each scan's burst 0, 1, ...

        Returns
        -------
        Estimate
            Row n answers burst n.
        """
        raise NotImplementedError(f"{type(self).__name__} must define locate_bursts(scans)")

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
        """Learn from a survey.

        Parameters
        ----------
        X : array of shape (scan, access point)
            Readings in dBm. NaN or +100 means not heard.
        y : array of shape (scan, 2)
            Where each scan was taken, in metres.
        door_open : array of shape (scan, door), optional
            The door state during each scan.
        floor, device, time : arrays of shape (scan,), optional
            Each scan's floor, the device that took it, and its time in seconds.

        Returns
        -------
        Localizer
            This localizer, fitted.
        """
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
        """Infer a position for each burst, and whatever else the method can.

        Parameters
        ----------
        X : array of shape (scan, access point)
            Readings in dBm, with the survey's columns.
        burst : array of shape (scan,), optional
            Scans with equal labels were taken at one place. By default each scan stands alone.
        time, device : arrays of shape (scan,), optional
            For methods that follow a walk or calibrate a device.
        door_open : array of shape (scan, door), optional
            For methods that are told the true door state.

        Returns
        -------
        Estimate
            A row for each burst.
        """
        check_is_fitted(self)
        rss = validate_data(self, X, dtype=np.float32, ensure_all_finite="allow-nan", reset=False)
        check_consistent_length(rss, burst, device)
        burst = number_bursts(burst, len(rss), device)
        return self.locate_bursts(
            _scans(rss, burst=burst, time=time, door_open=door_open, device=device)
        )

    def predict(
        self,
        X: ArrayLike,
        *,
        burst: ArrayLike | None = None,
        time: ArrayLike | None = None,
        door_open: ArrayLike | None = None,
        device: ArrayLike | None = None,
    ) -> NDArray[np.float64]:
        """Give each scan the position of its burst.

        Parameters
        ----------
        X, burst, time, door_open, device
            As for `locate`.

        Returns
        -------
        array of shape (scan, 2)
            NaN where a burst heard nothing that the survey heard.
        """
        xy = self.locate(X, burst=burst, time=time, door_open=door_open, device=device).xy
        if burst is not None:
            xy = xy[number_bursts(burst, np.size(burst), device)]
        return xy[:, 0] if self._single_output else xy

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Score in metres, as `scorer` does.

        Parameters
        ----------
        X : array of shape (scan, access point)
            Readings in dBm. Each scan is located alone.
        y : array of shape (scan, 2)
            True positions.
        sample_weight : array of shape (scan,), optional

        Returns
        -------
        float
            Minus the mean error, so that greater is better.
        """
        return score_answers(self.predict(X), X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.multi_output = True
        tags.regressor_tags.poor_score = True
        return tags


def _scans(rss: NDArray[np.float32], **labels: Any) -> Scans:
    """Checked arrays as `Scans`, with the access points numbered."""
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
    if "door_open" in arrays:
        arrays["door_open"] = arrays["door_open"].reshape(len(rss), -1)
    if (marked := rss == NOT_HEARD_MARK).any():
        rss = np.where(marked, np.float32(np.nan), rss)
    return Scans(rss, tuple(map(str, range(rss.shape[1]))), **arrays)
