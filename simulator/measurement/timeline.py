"""The one timeline of a building: which doors are open and which access points are on, when."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import kernel
from simulator.measurement.randomness import exponential, named_key, subkey, uniform
from simulator.scenario.campaign import DoorTiming
from simulator.scenario.elements import AccessPoint, Door

EVENTS_PER_CELL = 24.0  # so a cell without any has a chance of 4e-11


@kernel
def _two_state_chain(
    out: Any, seconds: Any, key: Any, on_seconds: float, off_seconds: float
) -> None:
    """A two-state Markov chain with these mean stays, read at any times.

    Such a chain draws its state afresh at the events of a Poisson process. Cutting time into
    cells, each with its own key, gives the last event before any time without running from 0.
    """
    mean_gap = 1 / (1 / on_seconds + 1 / off_seconds)
    share, width = on_seconds / (on_seconds + off_seconds), mean_gap * EVENTS_PER_CELL
    state, last = False, math.inf
    cell, cell_key = 0, key
    event, draw = 0.0, 0  # the next event's time, and its counter within the cell
    for i in range(len(seconds)):
        now = seconds[i]
        if now < last or now > last + 2 * width:
            # Start again from the cell before, which all but surely holds an event.
            cell, event = math.floor(now / width) - 2, -math.inf
        while event <= now:
            if -math.inf < event < (cell + 1) * width:
                state = uniform(cell_key, draw) < share
            else:
                cell, draw = cell + 1, 0
                cell_key, event = subkey(key, cell), cell * width
            event = min(event + mean_gap * exponential(cell_key, draw + 1), (cell + 1) * width)
            draw += 2
        out[i], last = state, now


def _within(hours: NDArray[np.float64], spans: Sequence[tuple[float, float]]) -> NDArray[np.bool_]:
    """Whether more spans have begun than ended, so that spans may overlap."""
    starts, ends = np.sort(np.reshape(spans, (-1, 2)), axis=0).T
    return np.searchsorted(starts, hours, "right") > np.searchsorted(ends, hours, "right")


@dataclass(frozen=True)
class Timeline:
    """Everything that changes with time but not with place. Times are in seconds, (n,)."""

    doors: tuple[Door, ...]
    access_points: tuple[AccessPoint, ...]
    timing: DoorTiming
    seed: int

    @property
    def has_ap_events(self) -> bool:
        return not all(ap.is_steady for ap in self.access_points)

    def door_open(self, seconds: NDArray[np.float64]) -> NDArray[np.bool_]:
        """(time, door)."""
        states = np.empty((len(self.doors), len(seconds)), bool)
        for row, door in zip(states, self.doors, strict=True):
            row[:] = self._door(door, seconds)
        return np.ascontiguousarray(states.T)

    def ap_gain_db(self, seconds: NDArray[np.float64]) -> NDArray[np.float32]:
        """Each access point's change of power, or -inf while it is off: (time, ap)."""
        gain, hours = np.zeros((len(seconds), len(self.access_points)), np.float32), seconds / 3600
        for column, ap in zip(gain.T, self.access_points, strict=True):
            if ap.power_changes:
                since, change = np.transpose([(-1, 0), *ap.power_changes])
                column[:] = change[np.searchsorted(since, hours, "right") - 1]
            if ap.outages:
                column[_within(hours, ap.outages)] = -np.inf
            if ap.uptime_hours:
                stays = ap.downtime_hours * 3600, ap.uptime_hours * 3600
                column[self._chain(seconds, "failure", ap.name, *stays)] = -np.inf
        return gain

    def _door(self, door: Door, seconds: NDArray[np.float64]) -> NDArray[np.bool_] | bool:
        if door.state != "moving":
            return door.state == "open"
        if door.schedule is not None:
            cycle = seconds % (door.repeat_hours * 3600) if door.repeat_hours else seconds
            return _within(cycle / 3600, door.schedule)
        default, share = self.timing, door.busy_share
        if share is None:
            share = 0 if door.open_seconds or door.closed_seconds else default.busy_share
        stays = (
            door.open_seconds or default.open_seconds,
            door.closed_seconds or default.closed_seconds,
        )
        is_open = self._chain(seconds, "door", door.name, *stays)
        if share:
            busy = np.ones(len(seconds), bool)
            if share < 1:
                calm = default.spell_seconds * (1 - share) / share
                busy = self._chain(seconds, "spell", door.name, default.spell_seconds, calm)
            stays = default.busy_seconds, default.busy_seconds
            is_open[busy] = self._chain(seconds[busy], "busy door", door.name, *stays)
        return is_open

    def _chain(
        self, seconds: NDArray[np.float64], effect: str, name: str, on: float, off: float
    ) -> NDArray[np.bool_]:
        out = np.empty(len(seconds), bool)
        _two_state_chain(out, seconds, named_key(self.seed, effect, name), float(on), float(off))
        return out
