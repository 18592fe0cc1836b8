"""The door states that a survey was taken in, and what a radio map says of each link in them."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from simulator.calibration.links import SurveyLinks, sum_runs
from simulator.propagation.radio_map import RadioMap
from simulator.scenario.elements import Door
from simulator.scenario.scenario import Scenario

MIN_LEVEL_DBM = -140.0  # far under any sensitivity, so that dead links do not steer the fit
MIN_DRAWS = 16  # of unknown door states at a point: the mean errs by a quarter of the spread
MIN_EFFECT_DB = 0.1  # about the error of the engine's door terms


class Levels(NamedTuple):
    """Each by (point, ap), in dB."""

    mean: NDArray[np.float64]
    door_effect: NDArray[np.float64]
    """How far the link moves with the doors. No fixed error of the map reaches this."""


@dataclass(frozen=True)
class DoorStates:
    """A door state for each row of `SurveyLinks`. Rows are repeated if states have to be drawn."""

    point: NDArray[np.intp]
    door_open: NDArray[np.bool_]
    counts: NDArray[np.intp]
    readings: NDArray[np.float32]
    weight: NDArray[np.float32]
    """(row, ap): sums to 1 over a link's heard rows, or over all if none was heard."""

    @classmethod
    def of(cls, scenario: Scenario, links: SurveyLinks, labels: NDArray, guess: str) -> Self:
        """`labels` is (row, door), NaN where unknown. `guess` is `closed`, `open` or `moving`."""
        share = np.array([_open_share(scenario, door, guess) for door in scenario.doors])
        draws = (np.isnan(labels).any(axis=0) & (share % 1 > 0)).any()
        repeats = -(-MIN_DRAWS // links.scans) if draws else np.ones_like(links.scans)
        row = np.arange(len(labels)).repeat(repeats.repeat(links.scans))
        counts = repeats * links.scans
        point, labels = np.arange(len(counts)).repeat(counts), labels[row]
        drawn = np.random.default_rng(0).random(labels.shape, np.float32) < share
        door_open = np.where(np.isnan(labels), drawn, labels > 0)
        counted = np.isfinite(links.rss[row]) | (links.heard == 0)[point]
        weight = (counted / sum_runs(counted, counts)[point]).astype(np.float32)
        return cls(point, door_open, counts, np.nan_to_num(links.rss[row]), weight)

    def of_aps(self, aps: NDArray[np.intp]) -> Self:
        """The same states, for a radio map of some of the access points."""
        return replace(self, readings=self.readings[:, aps], weight=self.weight[:, aps])

    def traced(self, radio_map: RadioMap) -> NDArray[np.float32]:
        return radio_map.rss_at(self.point, self.door_open).clip(min=MIN_LEVEL_DBM)

    def mean(self, rows: NDArray[np.float32]) -> NDArray[np.float64]:
        return sum_runs(rows * self.weight, self.counts)

    def spread(self, rows: NDArray[np.float32]) -> NDArray[np.float64]:
        """Standard deviation of each link."""
        return np.sqrt(self.mean(self._centred(rows) ** 2))

    def pattern(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        """The shape of each link's ups and downs, with mean 0 and variance 1; 0 if it has none."""
        spread = self.spread(rows)
        scale = np.where(spread > MIN_EFFECT_DB, spread, np.inf).astype(np.float32)
        return self._centred(rows) / scale[self.point]

    def levels(self, rows: NDArray[np.float32], pattern: NDArray[np.float32] | None) -> Levels:
        """With labels, the door effect is what follows `pattern`; without, the whole spread."""
        effect = self.spread(rows) if pattern is None else self.mean(rows * pattern)
        return Levels(self.mean(rows), effect)

    def measured_effect(self, pattern: NDArray | None, well_heard: NDArray) -> NDArray[np.float64]:
        """The readings' door effect. Without labels, the quieter links' noise is taken out."""
        effect = self.levels(self.readings, pattern).door_effect
        if pattern is not None or not well_heard.any():
            return effect
        return np.sqrt((effect**2 - np.quantile(effect[well_heard], 0.25) ** 2).clip(min=0))

    def _centred(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        return rows - self.mean(rows).astype(np.float32)[self.point]


def guesses(scenario: Scenario, labels: NDArray) -> list[str]:
    """What doors that have no label, and are not pinned, may have been doing."""
    moving = np.array([door.state == "moving" for door in scenario.doors], bool)
    return ["closed", "moving", "open"] if np.isnan(labels[:, moving]).any() else ["closed"]


def _open_share(scenario: Scenario, door: Door, guess: str) -> float:
    state = guess if door.state == "moving" else door.state
    if state != "moving":
        return float(state == "open")
    if door.schedule is not None:
        hours = door.repeat_hours or scenario.survey.hours
        return min(sum(max(min(end, hours) - start, 0) for start, end in door.schedule) / hours, 1)
    opened = door.open_seconds or scenario.door_timing.open_seconds
    return opened / (opened + (door.closed_seconds or scenario.door_timing.closed_seconds))
