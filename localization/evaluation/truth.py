"""The test set split in two: what a method may see, and the truth that its answers are held to."""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doorwave_base.errors import InputError, listed
from doorwave_base.names import find_names
from doorwave_base.scans import Scans
from localization.bursts import number_bursts, numbered
from localization.evaluation.metrics import horizontal_error
from localization.evaluation.sensed_doors import sensed_doors
from localization.score import decline_penalty

if TYPE_CHECKING:
    from localization.estimator import Estimate

MAX_NAMED_DOORS = 4  # 16 states; with more doors, a state is labelled by how many are open
MAX_BURST_RADIUS_M = 1.0  # an arm's reach: scans farther from their burst's centre were not with it
SECONDS_A_DAY = 86_400
MIN_SESSION_GAP_SECONDS = 6 * 3600  # longer than a break, and shorter than a night
MAX_SAMPLED_SCANS = 1000  # to see whether test scans are in the survey
MAX_ROUNDING = 1e-3  # by which a sum of probabilities may pass 0 or 1
MAX_SHARE_IN_SURVEY = 0.05  # by chance, far fewer repeat a survey scan at its own position


class Truth:
    """One row per query: a burst, or a scan if the test set has no bursts.

    `walk` numbers each test scan's walk, if they were taken on walks.
    """

    def __init__(self, survey: Scans, test: Scans, walk: NDArray[np.intp] | None = None) -> None:
        surveyed_xy = _check_positions(survey, "survey")
        xy = _check_positions(test, "test set")
        self.survey, self.test = survey, test
        self._rss = test.rss
        if test.access_points != survey.access_points:
            self._rss = test.heard_by(survey.access_points).rss
        self._burst = number_bursts(test.burst, len(test), test.device)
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
        self._penalty_m = decline_penalty(surveyed_xy, xy)
        surveyed = ~np.isnan(np.fmax.reduce(survey.rss, axis=0))
        self._answerable = np.bincount(self._burst, np.isfinite(self._rss) @ surveyed) > 0
        self.queries = pd.DataFrame(
            {
                "query": np.arange(len(first)),
                "x": self._xy[:, 0],
                "y": self._xy[:, 1],
                "floor": np.nan if self._floor is None else self._floor,
                **({} if walk is None else {"walk": walk[first]}),
                **self._times(first),
                **self._devices(first),
                **self._door_states(),
            }
        )

    @classmethod
    def of_tables(cls, survey: Scans, test: Scans) -> Truth:
        """From measured scans, which may have stray rows, and name or number things differently."""
        _check_positions(survey, "survey")
        _check_positions(test, "test set")
        return cls(survey.without_strays(), test.aligned_with(survey).without_strays())

    def blinded(self, with_doors: bool) -> Scans:
        """Readings, times, bursts and devices. Labels become numbers: one may name a place."""
        test = self.test
        return Scans(
            self._rss,
            self.survey.access_points,
            time=self._time_after_survey(),
            device=None if test.device is None else numbered(test.device),
            burst=self._burst,
            door_open=test.door_open if with_doors else None,
            doors=test.doors if with_doors else (),
        )

    def score(self, estimate: Estimate) -> pd.DataFrame:
        """`queries`, with a method's answers and their errors.

        Declining never helps: such a query counts as the worst answer. One that hears nothing that
        the survey heard has no error for any method.
        """
        xy = np.asarray(estimate.xy, float)
        if xy.shape != self._xy.shape:
            raise InputError(f"it gave positions of shape {xy.shape}, not {self._xy.shape}")
        error = horizontal_error(xy, self._xy)
        located = ~np.isnan(error)
        return self.queries.assign(
            estimate_x=xy[:, 0],
            estimate_y=xy[:, 1],
            located=located,
            error_m=np.where(self._answerable, np.where(located, error, self._penalty_m), np.nan),
            floor_error=self._floor_error(estimate.floor),
            **self._door_accuracies(estimate.door_probability),
        )

    def cautions(self) -> list[str]:
        """What makes this test set's figures mean less than they seem to."""
        cautions = []
        if _is_named(self.survey, "test") and _is_named(self.test, "survey|train"):
            cautions.append(
                f"{self.survey.source} was used as the survey, and {self.test.source} as the test "
                "set. Their names suggest that they are swapped."
            )
        if (share := self._share_in_survey()) > MAX_SHARE_IN_SURVEY:
            cautions.append(
                f"{share:.0%} of the test scans are in the survey too, so the errors are lower "
                "than they would be on new scans."
            )
        if unanswerable := int((~self._answerable).sum()):
            cautions.append(
                f"{unanswerable:,} of {len(self._xy):,} test queries hear no access point that the "
                "survey heard, and are left out of every method's errors."
            )
        if self._floor is not None and self.survey.floor is not None:
            unsurveyed = np.setdiff1d(self._floor, self.survey.floor)
            if len(unsurveyed):
                cautions.append(
                    f"The survey never visits floor {listed(map(str, unsurveyed))} of the test "
                    "set. Check that both number their floors alike."
                )
        return cautions

    def _share_in_survey(self) -> float:
        survey, test = self.survey, self.test
        assert survey.xy is not None and test.xy is not None
        sample = slice(None, None, len(test) // MAX_SAMPLED_SCANS + 1)
        near = np.isin(survey.xy[:, 0], test.xy[sample, 0])

        def hashes(xy: NDArray[Any], rss: NDArray[Any]) -> pd.Series:
            rows = np.column_stack([xy, np.nan_to_num(rss)])
            return pd.util.hash_pandas_object(pd.DataFrame(rows), index=False)

        sampled = hashes(test.xy[sample], self._rss[sample])
        return float(sampled.isin(hashes(survey.xy[near], survey.rss[near])).mean())

    def _times(self, first: NDArray[np.int64]) -> dict[str, Any]:
        """`day` counts from the survey's start. A session that passes midnight keeps one day."""
        if self.test.time is None or not np.isfinite(self.test.time).all():
            return {}
        time, surveyed = self.test.time[first], self.survey.time
        origin = time.min() if surveyed is None else np.fmin.reduce(surveyed)
        ordered = np.sort(time)
        starts = ordered[np.diff(ordered, prepend=-np.inf) > MIN_SESSION_GAP_SECONDS]
        start = starts[np.searchsorted(starts, time, side="right") - 1]
        day = (start - origin) // SECONDS_A_DAY + (time - start) // SECONDS_A_DAY
        return {"time": time, "day": np.nan_to_num(day).astype(int)}

    def _time_after_survey(self) -> NDArray[np.float64] | None:
        """A survey's door labels at the same moment would give a test scan's door states away."""
        time, survey = self.test.time, self.survey
        if time is None or survey.time is None or survey.door_open is None:
            return time
        return time + max(np.nanmax(survey.time) + SECONDS_A_DAY - np.nanmin(time), 0)

    def _per_query(self, values: NDArray[Any]) -> NDArray[np.float64]:
        return pd.DataFrame(values).groupby(self._burst).mean().to_numpy(float)

    def _moving_doors(self) -> tuple[list[str], NDArray[np.bool_]]:
        """Doors that never move are left out, since anyone gets them right."""
        test, survey = self.test, self.survey
        if test.door_open is None or not test.doors:
            return [], np.zeros((len(self._xy), 0), bool)
        moves = np.asarray(test.door_open.any(axis=0) & ~test.door_open.all(axis=0))
        for door, column in enumerate(find_names(test.doors, survey.doors)):
            if survey.door_open is not None and column >= 0:
                moves[door] |= (survey.door_open[:, column] != test.door_open[0, door]).any()
        names = [name for name, moving in zip(test.doors, moves, strict=True) if moving]
        return names, self._per_query(test.door_open)[:, moves] >= 0.5

    def _devices(self, first: NDArray[np.int64]) -> dict[str, Any]:
        if self.test.device is None:
            return {}
        device = self.test.device[first].astype(str)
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
        """In floors. NaN if there are several, and the test set or the method names none."""
        named = [each for each in (self.survey.floor, self._floor) if each is not None]
        span = np.ptp(np.concatenate(named)) if named else 0
        if span == 0 and (floor is None or self._floor is None):
            return 0.0
        if floor is None and self.survey.floor is not None and np.ptp(self.survey.floor) == 0:
            floor = self.survey.floor[0]
        if floor is None or self._floor is None:
            return np.nan
        error = np.asarray(floor, float) - self._floor
        return np.where(np.isfinite(error), error, max(span, 1))  # declined: the farthest floor

    @cached_property
    def _sensed(self) -> NDArray[np.bool_]:
        return sensed_doors(self.survey, self._xy, self._floor)

    def _door_accuracies(self, probability: Any) -> dict[str, Any]:
        """Among all doors that move, and among those that each query can sense."""
        columns = find_names(self._doors, self.survey.doors)
        shared = columns >= 0
        if probability is None or not shared.any():
            return {"door_accuracy": np.nan, "sensed_door_accuracy": np.nan}
        shape, expected = np.shape(probability), (len(self._xy), len(self.survey.doors))
        if shape != expected:
            raise InputError(f"it gave door probabilities of shape {shape}, not {expected}")
        believed = np.asarray(probability, float)[:, columns[shared]]
        if (is_outside := np.abs(believed - 0.5) > 0.5 + MAX_ROUNDING).any():
            value = believed[is_outside][0]
            raise InputError(f"it gave a door probability of {value:.3g}, and not one from 0 to 1")
        # A NaN fails both comparisons, and so counts as wrong.
        right = np.where(self._door_open[:, shared], believed >= 0.5, believed < 0.5)
        among_sensed = np.ma.array(right, mask=~self._sensed[:, columns[shared]]).mean(axis=1)
        return {
            "door_accuracy": right.mean(axis=1),
            "sensed_door_accuracy": among_sensed.filled(np.nan),
        }


def _is_named(scans: Scans, pattern: str) -> bool:
    """Whether a word in the name of the scans' file starts with the pattern."""
    return bool(re.search(f"(?<![a-z])({pattern})", Path(scans.source or "").name.lower()))


def _check_positions(scans: Scans, name: str) -> NDArray[np.float64]:
    if len(scans) == 0:
        raise InputError(f"the {name} has no scans")
    if scans.xy is None:
        raise InputError(f"the {name} has no positions; a comparison needs its columns x and y")
    if (missing := ~np.isfinite(scans.xy).all(axis=1)).any():
        raise InputError(f"the {name} has no position for scan {missing.argmax() + 1}")
    return scans.xy
