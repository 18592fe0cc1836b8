"""The one timeline of a building: which doors are open and which access points are on, when."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import kernel
from doorwave_base.names import name_key
from simulator.measurement.randomness import exponential, named_key, subkey, uniform
from simulator.measurement.receivers import Receivers
from simulator.measurement.walks import NO_DOOR
from simulator.scenario.behaviour import leads
from simulator.scenario.changes import History
from simulator.scenario.door_log import with_door_log
from simulator.scenario.elements import Door
from simulator.scenario.radios import radio_of, unit_of
from simulator.scenario.scenario import Scenario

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


def _within(times: NDArray[np.float64], spans: Sequence[tuple[float, float]]) -> NDArray[np.bool_]:
    """Whether more spans have begun than ended, so that spans may overlap."""
    starts, ends = np.sort(np.reshape(spans, (-1, 2)), axis=0).T
    return np.searchsorted(starts, times, "right") > np.searchsorted(ends, times, "right")


def door_groups(scenario: Scenario) -> NDArray[np.intp]:
    """For each door, a number from 0 that it shares with those that move with it; -1 if pinned.

    Doors move together if they are in one `group`, or have one schedule. So G numbers in use allow
    2^G door states.
    """
    numbers: dict[object, int] = {}
    groups = np.full(len(scenario.doors), -1)
    for index, (door, lead) in enumerate(zip(scenario.doors, leads(scenario.doors), strict=True)):
        if door.state == "moving":
            motion = (
                _motion_name(lead) if lead.schedule is None else (lead.schedule, lead.repeat_hours)
            )
            groups[index] = numbers.setdefault(motion, len(numbers))
    return groups


def _motion_name(door: Door) -> str:
    """What a door's random motion is keyed by."""
    return door.name if door.group is None else f"group\0{name_key(door.group)}"


@dataclass(frozen=True)
class Timeline:
    """Everything that changes with time but not with place. Times are in seconds, (n,)."""

    history: History
    seed: int

    @classmethod
    def of(cls, scenario: Scenario, seed: int) -> Self:
        return cls(History.of(with_door_log(scenario)), seed)

    @property
    def scenario(self) -> Scenario:
        """Day 0, with every access point that there will ever be."""
        return self.history.layouts[0]

    @cached_property
    def has_ap_events(self) -> bool:
        steady = all(ap.is_steady for ap in self.scenario.access_points)
        return bool(self.history.in_service) or not steady

    def door_open(self, seconds: NDArray[np.float64]) -> NDArray[np.bool_]:
        """(time, door)."""
        doors = self.scenario.doors
        states = np.empty((len(doors), len(seconds)), bool)
        for row, door, lead in zip(states, doors, leads(doors), strict=True):
            row[:] = self._door(lead, seconds) if door.state == "moving" else door.state == "open"
        return np.ascontiguousarray(states.T)

    def doors_met(self, receivers: Receivers, scans: range) -> NDArray[np.bool_]:
        """(point, time, door), with those that a walker holds open, and the rest of their group."""
        seconds = np.broadcast_to(receivers.seconds(scans), (len(receivers), len(scans)))
        is_open = self.door_open(seconds.flatten())
        is_open = is_open.reshape(*seconds.shape, len(self.scenario.doors))
        if receivers.held_door is not None:
            doors, held = self.scenario.doors, receivers.held_door[:, scans.start : scans.stop]
            groups = np.unique([_motion_name(door) for door in doors], return_inverse=True)[1]
            can_move = np.array([door.state == "moving" for door in doors], bool)
            holding = held != NO_DOOR
            is_open[holding] |= (groups == groups[held[holding], None]) & can_move
        return is_open

    def ap_gain_db(self, seconds: NDArray[np.float64]) -> NDArray[np.float32]:
        """Each access point's change of power, or -inf while it is off: (time, ap)."""
        access_points, hours = self.scenario.access_points, seconds / 3600
        radios, units = radio_of(self.scenario), unit_of(self.scenario)
        gain = np.zeros((len(seconds), len(access_points)), np.float32)
        for column, ap in zip(gain.T, access_points, strict=True):
            if ap.power_changes:
                since, change = np.transpose([(-1, 0), *ap.power_changes])
                column[:] = change[np.searchsorted(since, hours, "right") - 1]
            if span := self.history.in_service.get(ap.name):
                column[~_within(seconds, [span])] = -np.inf
        for ap, radio, unit in zip(access_points, radios, units, strict=True):
            if ap.outages or ap.uptime_hours:
                is_off = _within(hours, ap.outages)
                if ap.uptime_hours:
                    stays = ap.downtime_hours * 3600, ap.uptime_hours * 3600
                    is_off |= self._chain(seconds, "failure", access_points[unit].name, *stays)
                gain[np.ix_(is_off, radios == radio)] = -np.inf
        return gain

    def _door(self, door: Door, seconds: NDArray[np.float64]) -> NDArray[np.bool_]:
        if door.schedule is not None:
            cycle = seconds % (door.repeat_hours * 3600) if door.repeat_hours else seconds
            return _within(cycle / 3600, door.schedule)
        default, share, name = self.scenario.door_timing, door.busy_share, _motion_name(door)
        if share is None:
            share = 0 if door.open_seconds or door.closed_seconds else default.busy_share
        open_seconds = door.open_seconds or default.open_seconds
        closed_seconds = door.closed_seconds or default.closed_seconds
        is_open = self._chain(seconds, "door", name, open_seconds, closed_seconds)
        if share:
            busy = np.ones(len(seconds), bool)
            if share < 1:
                calm = default.spell_seconds * (1 - share) / share
                busy = self._chain(seconds, "spell", name, default.spell_seconds, calm)
            stays = default.busy_seconds, default.busy_seconds
            is_open[busy] = self._chain(seconds[busy], "busy door", name, *stays)
        return is_open

    def _chain(
        self, seconds: NDArray[np.float64], effect: str, name: str, on: float, off: float
    ) -> NDArray[np.bool_]:
        out = np.empty(len(seconds), bool)
        _two_state_chain(out, seconds, named_key(self.seed, effect, name), float(on), float(off))
        return out
