"""Receivers with their links traced, ready to give any block of scans."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from doorwave_base.arrays import distinct_rows
from simulator.measurement.devices import ap_gains_db, find_devices
from simulator.measurement.fields import link_kinds, shadowing_and_fading_db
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
    """Some receivers of one group, and the points at which they scan."""

    scenario: Scenario
    timeline: Timeline
    crowd: Crowd
    receivers: Receivers
    point_index: NDArray[np.intp]
    """(receiver, time or 1): where each scan is taken, as a row of the next three."""
    radio_map: RadioMap
    residual: NDArray[np.float32]
    shadowing: NDArray[np.float32]
    """With small-scale fading."""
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
        first, index = distinct_rows(points)
        order = np.argsort(first)  # back to the given order, where neighbours are close
        points = points[first[order]]
        index = np.argsort(order)[index].reshape(len(receivers), -1)
        hardware, links = _kernel_records(scenario, seed, receivers)
        return cls(
            scenario,
            timeline,
            crowd,
            receivers,
            index,
            trace(scenario, points, workers=workers),
            residual_db(scenario.residual, scenario.ap_names, points).astype(np.float32),
            shadowing_and_fading_db(scenario.noise.in_effect, seed, scenario.ap_names, points),
            hardware,
            links,
        )

    def take(self, rows: slice) -> Self:
        used, index = np.unique(self.point_index[rows], return_inverse=True)
        return replace(
            self,
            receivers=self.receivers.take(rows),
            point_index=index.reshape(self.point_index[rows].shape),
            radio_map=self.radio_map.take(used),
            residual=self.residual[used],
            shadowing=self.shadowing[used],
            hardware=self.hardware[rows],
            links=self.links[rows],
        )

    def rss(self, scans: range) -> NDArray[np.float32]:
        """What the devices report: (point, time, ap)."""
        tiles = _from_tile_start(scans)
        (power, rows), links = self._power(tiles), self.links.copy()
        if self.point_index.shape[1] > 1:
            power += self.shadowing[self._points_of(tiles).T]
        else:
            links["shadowing_db"] = self.clutter_db()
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
        power = self.radio_map.rss_array(closed, workers=1)[0] + self.residual
        return power[self.point_index[:, 0]]

    def clutter_db(self) -> NDArray[np.float32]:
        """Shadowing and fading, under the data set's name for them: (point, ap)."""
        return self.shadowing[self.point_index[:, 0]]

    def drop_rate(self) -> NDArray[np.float32]:
        return self.links["drop_rate"].copy()

    def _points_of(self, scans: range) -> NDArray[np.intp]:
        moving = self.point_index.shape[1] > 1
        return self.point_index[:, scans.start : scans.stop] if moving else self.point_index

    def _power(self, scans: range) -> Power:
        """Noise-free power as a table (row, point, ap), and the row that each scan reads."""
        seconds, points = self.receivers.seconds(scans), self._points_of(scans)
        together = len(seconds) == 1 and points.shape[1] == 1
        power, rows = (self._by_state if together else self._by_scan)(seconds, points)
        if self.scenario.residual is not None:
            power += self.residual[points.T]
        if self.scenario.people.count:
            loss = self.crowd.loss_db(self.radio_map.points[points], seconds)
            power, rows = power[rows], np.arange(len(rows), dtype=np.uint32)
            power -= loss.transpose(2, 0, 1)
        return np.ascontiguousarray(power), rows

    def _by_state(self, seconds: NDArray[np.float64], points: NDArray[np.intp]) -> Power:
        """For receivers that stand still and scan together: a row per state of the building."""
        door_open = self.timeline.door_open(seconds[0])
        state = np.packbits(door_open, axis=1)
        if self.timeline.has_ap_events:
            gain_db = self.timeline.ap_gain_db(seconds[0])
            state = np.hstack([state, gain_db.view(np.uint8)])
        first, rows = distinct_rows(state)
        power = self.radio_map.rss_array(door_open[first], workers=1)
        if not np.array_equal(points[:, 0], np.arange(power.shape[1])):
            power = power[:, points[:, 0]]
        if self.timeline.has_ap_events:
            power += gain_db[first, None]
        return power, rows.astype(np.uint32)

    def _by_scan(self, seconds: NDArray[np.float64], points: NDArray[np.intp]) -> Power:
        seconds, points = np.broadcast_arrays(seconds, points)
        door_open = self.timeline.door_open(seconds.flatten())
        power = self.radio_map.rss_at(points.flatten(), door_open, workers=1)
        if self.timeline.has_ap_events:
            power += self.timeline.ap_gain_db(seconds.flatten())
        rows = np.arange(seconds.shape[1], dtype=np.uint32)
        return power.reshape(*seconds.shape, -1).transpose(1, 0, 2), rows


def _from_tile_start(scans: range) -> range:
    return range(scans.start - scans.start % TILE, scans.stop)


def _kernel_records(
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
