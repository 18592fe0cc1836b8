"""Receivers with their links traced, ready to give any block of scans."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from simulator.measurement.devices import ap_gains_db, find_devices
from simulator.measurement.fields import clutter_db, link_kinds
from simulator.measurement.people import Crowd
from simulator.measurement.randomness import named_key, named_keys, subkeys
from simulator.measurement.readings import LINK, RECEIVER, TILE, sample
from simulator.measurement.receivers import Receivers, position_keys
from simulator.measurement.timeline import Timeline
from simulator.propagation.radio_map import RadioMap, trace
from simulator.scenario.residual import residual_db
from simulator.scenario.scenario import Scenario

Power = tuple[NDArray[np.float32], NDArray[np.uint32]]


@dataclass(frozen=True)
class Links:
    """Some receivers of one group. A spot is a place where one of them scans."""

    scenario: Scenario
    timeline: Timeline
    crowd: Crowd
    receivers: Receivers
    spot: NDArray[np.intp]
    """(receiver, time or 1): index into the next three."""
    radio_map: RadioMap
    residual: NDArray[np.float32]
    clutter: NDArray[np.float32]
    hardware: NDArray[np.void]
    """(receiver,) of RECEIVER."""
    links: NDArray[np.void]
    """(receiver, ap) of LINK."""

    @classmethod
    def of(
        cls, timeline: Timeline, crowd: Crowd, receivers: Receivers, workers: int | None
    ) -> Self:
        scenario, seed = crowd.scenario, crowd.seed
        points = receivers.positions.reshape(-1, 3)
        keys = position_keys(named_key(seed, "spot"), points)
        _, first, spot = np.unique(keys, return_index=True, return_inverse=True)
        order = np.argsort(first)  # back to the given order, where neighbours are close
        points, spot = points[first[order]], np.argsort(order)[spot].reshape(len(receivers), -1)
        hardware, links = _describe(scenario, seed, receivers)
        return cls(
            scenario,
            timeline,
            crowd,
            receivers,
            spot,
            trace(scenario, points, workers=workers),
            residual_db(scenario.residual, scenario.ap_names, points).astype(np.float32),
            clutter_db(scenario.noise.in_effect, seed, scenario.ap_names, points),
            hardware,
            links,
        )

    def take(self, rows: slice) -> Self:
        spots, spot = np.unique(self.spot[rows], return_inverse=True)
        return replace(
            self,
            receivers=self.receivers.take(rows),
            spot=spot.reshape(self.spot[rows].shape),
            radio_map=self.radio_map.take(spots),
            residual=self.residual[spots],
            clutter=self.clutter[spots],
            hardware=self.hardware[rows],
            links=self.links[rows],
        )

    def rss(self, scans: range) -> NDArray[np.float32]:
        """What the devices report: (point, time, ap)."""
        tiles = _from_tile_start(scans)
        (power, rows), links = self._power(tiles), self.links.copy()
        if self.spot.shape[1] > 1:
            power += self.clutter[self._spots(tiles).T]
        else:
            links["clutter_db"] = self.clutter_db()
        noise, rate_hz = self.scenario.noise.in_effect, self.receivers.rate_hz
        readings = sample(power, rows, self.hardware, links, noise, tiles.start, rate_hz)
        return readings[:, -len(scans) :]

    def mean_dbm(self, scans: range) -> NDArray[np.float32]:
        """The noise-free power: (point, time, ap)."""
        power, rows = self._power(scans)
        power[np.isinf(power)] = np.nan
        return np.take(power.transpose(1, 0, 2), rows, axis=1)

    def outlier(self, scans: range) -> NDArray[np.bool_]:
        """Which readings are in a drop: those that fall when drops are the only effect."""
        tiles, hardware, links = _from_tile_start(scans), self.hardware.copy(), self.links.copy()
        hardware["slope"], hardware["noise_db"], links["gain_db"] = 1, 0, 0
        only_drops = self.scenario.noise.model_copy(update={"enabled": False}).in_effect
        flat, rows = np.zeros((1, *links.shape), np.float32), np.zeros(len(tiles), np.uint32)
        readings = sample(flat, rows, hardware, links, only_drops, tiles.start, 1.0)
        return readings[:, -len(scans) :] != 0

    def closed_dbm(self) -> NDArray[np.float32]:
        """Noise-free power with every door closed: (point, ap)."""
        closed = np.zeros((1, len(self.scenario.doors)), bool)
        return (self.radio_map.rss_array(closed, workers=1)[0] + self.residual)[self.spot[:, 0]]

    def clutter_db(self) -> NDArray[np.float32]:
        return self.clutter[self.spot[:, 0]]

    def drop_rate(self) -> NDArray[np.float32]:
        return self.links["drop_rate"].copy()

    def _spots(self, scans: range) -> NDArray[np.intp]:
        moving = self.spot.shape[1] > 1
        return self.spot[:, scans.start : scans.stop] if moving else self.spot

    def _power(self, scans: range) -> Power:
        """Noise-free power as a table (row, point, ap), and the row that each scan reads."""
        seconds, spots = self.receivers.seconds(scans), self._spots(scans)
        together = len(seconds) == 1 and spots.shape[1] == 1
        power, rows = (self._by_state if together else self._by_scan)(seconds, spots)
        if self.scenario.residual is not None:
            power += self.residual[spots.T]
        if self.scenario.people.count:
            loss = self.crowd.loss_db(self.radio_map.points[spots], seconds)
            power, rows = power[rows], np.arange(len(rows), dtype=np.uint32)
            power -= loss.transpose(2, 0, 1)
        return np.ascontiguousarray(power), rows

    def _by_state(self, seconds: NDArray[np.float64], spots: NDArray[np.intp]) -> Power:
        """For receivers that stand still and scan together: a row per state of the building."""
        door_open = self.timeline.door_open(seconds[0])
        state = np.packbits(door_open, axis=1)
        if self.timeline.has_ap_events:
            gain_db = self.timeline.ap_gain_db(seconds[0])
            state = np.hstack([state, gain_db.view(np.uint8)])
        first, rows = _distinct_rows(state)
        power = self.radio_map.rss_array(door_open[first], workers=1)
        if not np.array_equal(spots[:, 0], np.arange(power.shape[1])):
            power = power[:, spots[:, 0]]
        if self.timeline.has_ap_events:
            power += gain_db[first, None]
        return power, rows

    def _by_scan(self, seconds: NDArray[np.float64], spots: NDArray[np.intp]) -> Power:
        seconds, spots = np.broadcast_arrays(seconds, spots)
        door_open = self.timeline.door_open(seconds.flatten())
        power = self.radio_map.rss_at(spots.flatten(), door_open, workers=1)
        if self.timeline.has_ap_events:
            power += self.timeline.ap_gain_db(seconds.flatten())
        rows = np.arange(seconds.shape[1], dtype=np.uint32)
        return power.reshape(*seconds.shape, -1).transpose(1, 0, 2), rows


def _from_tile_start(scans: range) -> range:
    return range(scans.start - scans.start % TILE, scans.stop)


def _distinct_rows(state: NDArray[np.uint8]) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
    """Where each distinct row first stands, and which one each row is. Runs are skipped."""
    changes = np.append(True, (state[1:] != state[:-1]).any(axis=1))
    starts = np.flatnonzero(changes)
    runs = np.pad(state[starts], ((0, 0), (0, 1)))  # a building with no doors has no bytes
    _, first, row = np.unique(runs.view(f"V{runs.shape[1]}")[:, 0], True, True)
    return starts[first], row.astype(np.uint32)[changes.cumsum() - 1]


def _describe(
    scenario: Scenario, seed: int, receivers: Receivers
) -> tuple[NDArray[np.void], NDArray[np.void]]:
    """The kernel's records of each receiver and each link."""
    noise, ap_names, points = scenario.noise.in_effect, scenario.ap_names, receivers.positions[:, 0]
    names = {name: number for number, name in enumerate(dict.fromkeys(receivers.device))}
    devices = find_devices(scenario, seed, list(names))
    which = np.array([names[name] for name in receivers.device])

    hardware = np.zeros(len(receivers), RECEIVER)
    hardware["key"], hardware["start"] = receivers.keys, receivers.start
    for field in "slope", "noise_db", "sensitivity_dbm":
        hardware[field] = np.take([getattr(device, field) for device in devices], which)
    stale = [noise.stale_rate if d.stale_rate is None else d.stale_rate for d in devices]
    hardware["stale_rate"] = np.take(stale, which)

    links = np.zeros((len(receivers), len(ap_names)), LINK)
    ap_keys, kind = named_keys(seed, "link", ap_names), link_kinds(noise, seed, ap_names, points)
    links["key"] = subkeys(receivers.keys[:, None], ap_keys)
    links["drift_key"] = subkeys(position_keys(named_key(seed, "drift"), points)[:, None], ap_keys)
    links["gain_db"] = np.array([ap_gains_db(device, seed, ap_names) for device in devices])[which]
    links["drop_rate"] = np.take([0, noise.drop_rate, noise.very_bad_rate], kind)
    links["drop_db"] = np.take([0, noise.drop_db, noise.very_bad_db], kind)
    return hardware, links
