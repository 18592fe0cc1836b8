"""The door states that a survey was taken in, and what a radio map says of each link in them."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from simulator.calibration.links import Links, sum_runs
from simulator.propagation.radio_map import RadioMap
from simulator.scenario.elements import Door
from simulator.scenario.scenario import Scenario

DEEPEST_DBM = -140.0
DRAWS = 16  # door states at each spot, at least, where they are unknown
MIN_SWING_DB = 0.1


class Levels(NamedTuple):
    """Each by (spot, ap), in dB."""

    mean: NDArray[np.float64]
    swing: NDArray[np.float64]
    """How far the link moves with the doors. No fixed error of the map reaches this."""


@dataclass(frozen=True)
class DoorStates:
    """A door state for each row of `Links`. Rows are repeated if states have to be drawn."""

    spot: NDArray[np.intp]
    door_open: NDArray[np.bool_]
    counts: NDArray[np.intp]
    readings: NDArray[np.float32]
    weight: NDArray[np.float32]
    """(row, ap): sums to 1 over a link's heard rows, or over all if none was heard."""

    @classmethod
    def of(cls, scenario: Scenario, links: Links, labels: NDArray, guess: str) -> Self:
        """`labels` is (row, door), NaN where unknown. `guess` is `closed`, `open` or `moving`."""
        share = np.array([_open_share(scenario, door, guess) for door in scenario.doors])
        draws = (np.isnan(labels).any(axis=0) & (share % 1 > 0)).any()
        repeats = -(-DRAWS // links.scans) if draws else np.ones_like(links.scans)
        row, counts = (
            np.arange(len(labels)).repeat(repeats.repeat(links.scans)),
            repeats * links.scans,
        )
        spot, labels = np.arange(len(counts)).repeat(counts), labels[row]
        drawn = np.random.default_rng(0).random(labels.shape, np.float32) < share
        door_open = np.where(np.isnan(labels), drawn, labels > 0)
        counted = np.isfinite(links.rss[row]) | (links.heard == 0)[spot]
        weight = (counted / sum_runs(counted, counts)[spot]).astype(np.float32)
        return cls(spot, door_open, counts, np.nan_to_num(links.rss[row]), weight)

    def traced(self, radio_map: RadioMap) -> NDArray[np.float32]:
        return radio_map.rss_at(self.spot, self.door_open).clip(min=DEEPEST_DBM)

    def mean(self, rows: NDArray[np.float32]) -> NDArray[np.float64]:
        return sum_runs(rows * self.weight, self.counts)

    def spread(self, rows: NDArray[np.float32]) -> NDArray[np.float64]:
        """Standard deviation of each link."""
        return np.sqrt(self.mean(self._centred(rows) ** 2))

    def pattern(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        """The shape of each link's ups and downs, with mean 0 and variance 1; 0 if it has none."""
        spread = self.spread(rows)
        scale = np.where(spread > MIN_SWING_DB, spread, np.inf).astype(np.float32)
        return self._centred(rows) / scale[self.spot]

    def levels(self, rows: NDArray[np.float32], pattern: NDArray[np.float32] | None) -> Levels:
        """With labels, the swing is the part that follows `pattern`; without, the whole spread."""
        swing = self.spread(rows) if pattern is None else self.mean(rows * pattern)
        return Levels(self.mean(rows), swing)

    def measured_swing(self, pattern: NDArray | None, well_heard: NDArray) -> NDArray[np.float64]:
        """The readings' swing. Without labels, the noise of the quieter links is taken out."""
        swing = self.levels(self.readings, pattern).swing
        if pattern is not None or not well_heard.any():
            return swing
        return np.sqrt((swing**2 - np.quantile(swing[well_heard], 0.25) ** 2).clip(min=0))

    def _centred(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        return rows - self.mean(rows).astype(np.float32)[self.spot]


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
