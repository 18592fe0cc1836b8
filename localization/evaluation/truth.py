"""The test set split in two: what a method may see, and the truth that its answers are held to."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doorwave_base.errors import InputError
from doorwave_base.scans import Scans, find_names
from localization.evaluation.metrics import horizontal_error

if TYPE_CHECKING:
    from localization.estimator import Estimate

MAX_NAMED_DOORS = 4  # 16 states; with more doors, a state is labelled by how many are open
MAX_BURST_RADIUS_M = 1.0  # an arm's reach: scans farther from their burst's centre were not with it
SECONDS_A_DAY = 86_400


class Truth:
    """One row per query: a burst, or a scan if the test set has no bursts."""

    def __init__(self, survey: Scans, test: Scans) -> None:
        _check_positions(survey, "survey")
        xy = _check_positions(test, "test set")
        self.survey, self._test = survey, test
        self._rss = test.rss
        if test.access_points != survey.access_points:
            self._rss = test.heard_by(survey.access_points).rss
        self._burst = np.arange(len(test)) if test.burst is None else _numbered(test.burst)
        first = np.unique(self._burst, return_index=True)[1]
        self._xy = self._per_query(xy)
        spread = horizontal_error(xy, self._xy[self._burst])
        if test.burst is not None and spread.max() > MAX_BURST_RADIUS_M:
            raise InputError(
                f"test set: the scans of burst {test.burst[spread.argmax()]} are not at one place; "
                "give each test point its own burst, or remove the column"
            )
        self._floor = None if test.floor is None else test.floor[first]
        self._doors, self._door_open = self._moving_doors()
        self.queries = pd.DataFrame(
            {
                "query": np.arange(len(first)),
                "x": self._xy[:, 0],
                "y": self._xy[:, 1],
                "floor": 0 if self._floor is None else self._floor,
                **self._devices(first),
                **self._door_states(),
            }
        )

    def blinded(self, with_doors: bool) -> Scans:
        """Readings, times, bursts and devices. Labels become numbers: one may name a place."""
        test = self._test
        return Scans(
            self._rss,
            self.survey.access_points,
            time=self._time_after_survey(),
            device=None if test.device is None else _numbered(test.device),
            burst=self._burst,
            door_open=test.door_open if with_doors else None,
            doors=test.doors if with_doors else (),
        )

    def score(self, estimate: Estimate) -> pd.DataFrame:
        """`queries`, with a method's answers and their errors."""
        xy = np.asarray(estimate.xy, float)
        if xy.shape != self._xy.shape:
            raise InputError(f"it gave positions of shape {xy.shape}, not {self._xy.shape}")
        return self.queries.assign(
            estimate_x=xy[:, 0],
            estimate_y=xy[:, 1],
            error_m=horizontal_error(xy, self._xy),
            floor_error=self._floor_error(estimate.floor),
            door_accuracy=self._door_accuracy(estimate.door_probability),
        )

    def _time_after_survey(self) -> NDArray[np.float64] | None:
        """A survey's door labels at the same moment would give a test scan's door states away."""
        time, survey = self._test.time, self.survey
        if time is None or survey.time is None or survey.door_open is None:
            return time
        return time + max(np.nanmax(survey.time) + SECONDS_A_DAY - np.nanmin(time), 0)

    def _per_query(self, values: NDArray[Any]) -> NDArray[np.float64]:
        return pd.DataFrame(values).groupby(self._burst).mean().to_numpy(float)

    def _moving_doors(self) -> tuple[list[str], NDArray[np.bool_]]:
        """Doors that never move are left out, since anyone gets them right."""
        test, survey = self._test, self.survey
        if test.door_open is None or not test.doors:
            return [], np.zeros((len(self._xy), 0), bool)
        moves = np.asarray(test.door_open.any(axis=0) & ~test.door_open.all(axis=0))
        for door, column in enumerate(find_names(test.doors, survey.doors)):
            if survey.door_open is not None and column >= 0:
                moves[door] |= (survey.door_open[:, column] != test.door_open[0, door]).any()
        names = [name for name, moving in zip(test.doors, moves, strict=True) if moving]
        return names, self._per_query(test.door_open)[:, moves] >= 0.5

    def _devices(self, first: NDArray[np.int64]) -> dict[str, Any]:
        if self._test.device is None:
            return {}
        device = self._test.device[first].astype(str)
        if self.survey.device is None:
            return {"device": device}
        same = np.isin(device, pd.unique(self.survey.device).astype(str))
        return {"device": device, "device_group": np.where(same, "same", "other")}

    def _door_states(self) -> dict[str, Any]:
        if not self._doors:
            return {}
        if len(self._doors) > MAX_NAMED_DOORS:
            width = len(str(len(self._doors)))
            return {"door_state": [f"{n:0{width}} open" for n in self._door_open.sum(axis=1)]}
        opened = (", ".join(np.compress(state, self._doors)) for state in self._door_open)
        return {"door_state": [f"{names} open" if names else "all closed" for names in opened]}

    def _floor_error(self, floor: Any) -> NDArray[np.float64] | float:
        surveyed = self.survey.floor
        if self._floor is None:
            return 0.0
        if floor is not None:
            return np.asarray(floor, float) - self._floor
        known = self._floor if surveyed is None else surveyed
        return (known[0] - self._floor).astype(float) if np.ptp(known) == 0 else np.nan

    def _door_accuracy(self, probability: Any) -> NDArray[np.float64] | float:
        columns = find_names(self._doors, self.survey.doors)
        shared = columns >= 0
        if np.shape(probability) != (len(self._xy), len(self.survey.doors)) or not shared.any():
            return np.nan
        believed_open = np.asarray(probability)[:, columns[shared]] >= 0.5
        return (believed_open == self._door_open[:, shared]).mean(axis=1)


def _numbered(labels: NDArray[Any]) -> NDArray[np.intp]:
    return pd.factorize(labels, use_na_sentinel=False)[0]


def _check_positions(scans: Scans, name: str) -> NDArray[np.float64]:
    if len(scans) == 0:
        raise InputError(f"the {name} has no scans")
    if scans.xy is None:
        raise InputError(f"the {name} has no positions; a comparison needs its columns x and y")
    if (missing := ~np.isfinite(scans.xy).all(axis=1)).any():
        raise InputError(f"the {name} has no position for scan {missing.argmax() + 1}")
    return scans.xy
