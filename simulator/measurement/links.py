"""Receivers with their links traced, ready to give any block of scans."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from doorwave_base.arrays import distinct_rows
from simulator.measurement import fields
from simulator.measurement.devices import ap_gains_db, find_devices
from simulator.measurement.people import Crowd
from simulator.measurement.randomness import named_key, named_keys, normals, subkeys
from simulator.measurement.readings import DEVICE_FIELDS, LINK, RECEIVER, TILE, VISIT, sample
from simulator.measurement.receivers import Receivers, position_keys
from simulator.measurement.timeline import Timeline
from simulator.propagation.radio_map import RadioMap
from simulator.scenario.radios import radio_names
from simulator.scenario.scenario import Scenario

Power = tuple[NDArray[np.float32], NDArray[np.uint32]]
Tracer = Callable[..., RadioMap]
"""`trace`, or a function that stands in for it."""


@dataclass(frozen=True)
class Links:
    """Some receivers of one group, and the points at which they scan."""

    timeline: Timeline
    crowd: Crowd
    receivers: Receivers
    point_index: NDArray[np.intp]
    """(receiver, time or 1): where each scan is taken, as a point of the radio maps."""
    since: NDArray[np.float64]
    """When each of the layouts that these receivers meet begins, in seconds."""
    radio_maps: tuple[RadioMap, ...]
    """One for each layout."""
    shadowing: NDArray[np.float32]
    """(layout, point, ap), with small-scale fading."""
    ageing: NDArray[np.float32] | None
    """(2, point, ap), or None if all scans are too early for it."""
    hardware: NDArray[np.void]
    """(receiver,) of RECEIVER."""
    links: NDArray[np.void]
    """(receiver, ap) of LINK."""

    @classmethod
    def of(
        cls, timeline: Timeline, crowd: Crowd, receivers: Receivers, tracer: Tracer, workers: int
    ) -> Self:
        history, scenario, seed = timeline.history, timeline.scenario, timeline.seed
        noise, radios = scenario.noise.in_effect, radio_names(scenario)
        points, index = _distinct_points(receivers.positions)
        met = history.between(receivers.start.min(), receivers.end)
        layouts, since = history.layouts[met], np.array(history.since[met])
        radio_maps = tuple(tracer(layout, points, workers=workers) for layout in layouts)
        labels = [_placed(radios, scenario, layout) for layout in layouts]
        shadowing = np.array(
            [fields.shadowing_and_fading_db(noise, seed, names, points) for names in labels]
        )
        has_aged = noise.ageing_db and fields.ageing_weights(np.array([[receivers.end]])).any()
        ageing = fields.ageing_db(noise, seed, radios, points) if has_aged else None
        records = _kernel_records(scenario, seed, receivers)
        return cls(
            timeline, crowd, receivers, index, since, radio_maps, shadowing, ageing, *records
        )

    def take(self, rows: slice) -> Self:
        used, index = np.unique(self.point_index[rows], return_inverse=True)
        return replace(
            self,
            receivers=self.receivers.take(rows),
            point_index=index.reshape(self.point_index[rows].shape),
            radio_maps=tuple(radio_map.take(used) for radio_map in self.radio_maps),
            shadowing=self.shadowing[:, used],
            ageing=None if self.ageing is None else self.ageing[:, used],
            hardware=self.hardware[rows],
            links=self.links[rows],
        )

    def rss(self, scans: range) -> NDArray[np.float32]:
        """What the devices report: (point, time, ap)."""
        tiles, links = _from_tile_start(scans), self.links.copy()
        seconds, points = self.receivers.seconds(tiles), self._points_of(tiles)
        power, rows = self._power(tiles)
        # What is fixed for a whole visit goes to the kernel, which adds it at no cost.
        if self.receivers.are_walking or len(self.since) > 1:
            power += self.shadowing[self._layout_at(seconds).T, points.T]
        else:
            links["shadowing_db"] = self.clutter_db()
        weights = None
        if self.ageing is not None and self.receivers.are_walking:
            early, late = fields.ageing_weights(seconds).transpose(1, 2, 0)[..., None]
            power += early * self.ageing[0, points.T] + late * self.ageing[1, points.T]
        elif self.ageing is not None:
            links["early_ageing_db"], links["late_ageing_db"] = self.ageing[:, points[:, 0]]
            weights = fields.ageing_weights(seconds)
        noise, rate_hz = self.timeline.scenario.noise.in_effect, self.receivers.rate_hz
        readings = sample(power, rows, self.hardware, links, noise, tiles.start, rate_hz, weights)
        return readings[:, -len(scans) :]

    def mean_dbm(self, scans: range) -> NDArray[np.float32]:
        """The noise-free power: (point, time, ap)."""
        power, rows = self._power(scans)
        power[np.isinf(power)] = np.nan
        return np.take(power.transpose(1, 0, 2), rows, axis=1)

    def outlier(self, scans: range) -> NDArray[np.bool_]:
        """Which readings are in a drop: those that fall when drops are the only effect."""
        tiles, hardware, links = _from_tile_start(scans), self.hardware.copy(), self.links.copy()
        hardware["slope"] = 1
        hardware["noise_db"] = hardware["max_listed"] = links["gain_db"] = 0
        only_drops = self.timeline.scenario.noise.model_copy(update={"enabled": False}).in_effect
        flat, rows = np.zeros((1, *links.shape), np.float32), np.zeros(len(tiles), np.uint32)
        readings = sample(flat, rows, hardware, links, only_drops, tiles.start, 1.0)
        return readings[:, -len(scans) :] != 0

    def closed_dbm(self) -> NDArray[np.float32]:
        """Noise-free power with every door closed, as each visit starts: (point, ap)."""
        closed = np.zeros((1, len(self.timeline.scenario.doors)), bool)
        power = np.concatenate([part.rss_array(closed, workers=1) for part in self.radio_maps])
        return power[self._layout_at(self.receivers.start), self.point_index[:, 0]]

    def clutter_db(self) -> NDArray[np.float32]:
        """Shadowing and fading as each visit starts, under the data set's name: (point, ap)."""
        return self.shadowing[self._layout_at(self.receivers.start), self.point_index[:, 0]]

    def drop_rate(self) -> NDArray[np.float32]:
        return self.links["drop_rate"].copy()

    def _layout_at(self, seconds: NDArray[np.float64]) -> NDArray[np.intp]:
        return np.searchsorted(self.since, seconds, "right") - 1

    def _points_of(self, scans: range) -> NDArray[np.intp]:
        moving = self.receivers.are_walking
        return self.point_index[:, scans.start : scans.stop] if moving else self.point_index

    def _power(self, scans: range) -> Power:
        """Noise-free power as a table (row, point, ap), and the row that each scan reads."""
        seconds, points = self.receivers.seconds(scans), self._points_of(scans)
        if len(seconds) == 1 and len(self.since) == 1 and not self.receivers.are_walking:
            power, rows = self._by_state(seconds[0], points[:, 0])
        else:
            power, rows = self._by_scan(scans)
        if self.timeline.scenario.people.count:
            loss = self._body_loss_db(seconds, points)
            power, rows = power[rows], np.arange(len(rows), dtype=np.uint32)
            power -= loss.transpose(2, 0, 1)
        return np.ascontiguousarray(power), rows

    def _body_loss_db(self, seconds: NDArray[np.float64], points: NDArray[np.intp]) -> NDArray:
        """(point, ap, time)."""
        positions, layout = self.radio_maps[0].points[points], self._layout_at(seconds)
        loss = None
        for number in np.unique(layout):
            found = self.crowd.loss_db(self.radio_maps[number].scenario, positions, seconds)
            loss = found if loss is None else np.where(layout[:, None] == number, found, loss)
        assert loss is not None
        return loss

    def _by_state(self, seconds: NDArray[np.float64], points: NDArray[np.intp]) -> Power:
        """For receivers that stand still and scan together: a row per state of the building."""
        door_open = self.timeline.door_open(seconds)
        state = np.packbits(door_open, axis=1)
        if self.timeline.has_ap_events:
            gain_db = self.timeline.ap_gain_db(seconds)
            state = np.hstack([state, gain_db.view(np.uint8)])
        first, rows = distinct_rows(state)
        power = self.radio_maps[0].rss_array(door_open[first], workers=1)
        if not np.array_equal(points, np.arange(power.shape[1])):
            power = power[:, points]
        if self.timeline.has_ap_events:
            power += gain_db[first, None]
        return power, rows.astype(np.uint32)

    def _by_scan(self, scans: range) -> Power:
        """For receivers that move or scan at different times: a row for each scan."""
        seconds, points = np.broadcast_arrays(self.receivers.seconds(scans), self._points_of(scans))
        shape, seconds, points = seconds.shape, seconds.flatten(), points.flatten()
        door_open = self.timeline.doors_met(self.receivers, scans)
        door_open = door_open.reshape(len(points), door_open.shape[2])
        if len(self.radio_maps) == 1:
            power = self.radio_maps[0].rss_at(points, door_open, workers=1)
        else:
            layout = self._layout_at(seconds)
            power = np.empty((len(points), self.links.shape[1]), np.float32)
            for number in np.unique(layout):
                met = layout == number
                power[met] = self.radio_maps[number].rss_at(points[met], door_open[met], workers=1)
        if self.timeline.has_ap_events:
            power += self.timeline.ap_gain_db(seconds)
        return power.reshape(*shape, -1).transpose(1, 0, 2), np.arange(shape[1], dtype=np.uint32)


def _from_tile_start(scans: range) -> range:
    return range(scans.start - scans.start % TILE, scans.stop)


def _distinct_points(
    positions: NDArray[np.float64],
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The points to trace, and which of them each position is."""
    points = positions.reshape(-1, 3)
    first, index = distinct_rows(points)
    order = np.argsort(first)  # back to the given order, where neighbours are close
    return points[first[order]], np.argsort(order)[index].reshape(positions.shape[:2])


def _placed(radios: list[str], day_0: Scenario, layout: Scenario) -> list[str]:
    """Labels for the radios' shadowing, which is new wherever one has been moved to."""
    return [
        radio if before.position == now.position else f"{radio} at {now.position}"
        for radio, before, now in zip(
            radios, day_0.access_points, layout.access_points, strict=True
        )
    ]


def _kernel_records(
    scenario: Scenario, seed: int, receivers: Receivers
) -> tuple[NDArray[np.void], NDArray[np.void]]:
    """The kernel's records of each receiver and each link."""
    noise, radios = scenario.noise.in_effect, radio_names(scenario)
    used, which = np.unique(receivers.device, return_inverse=True)
    devices = find_devices(scenario, seed, [receivers.device_names[number] for number in used])

    def setting(name: str) -> NDArray[np.float64]:
        return np.array([getattr(device, name) or 0 for device in devices], float)[which]

    hardware = np.zeros(len(receivers), RECEIVER)
    hardware["key"], hardware["start"] = receivers.keys, receivers.start
    for name in DEVICE_FIELDS:
        hardware[name] = setting(name)

    points, keys = receivers.positions[:, 0], receivers.keys[:, None]
    radio_keys = named_keys(seed, "link", radios)
    kind = fields.link_kinds(noise, seed, radios, points)
    links = np.zeros(kind.shape, LINK)
    links["key"] = subkeys(keys, radio_keys)
    links["name_key"] = subkeys(keys, named_keys(seed, "link", scenario.ap_names))
    links["drift_key"] = subkeys(
        position_keys(named_key(seed, "drift"), points)[:, None], radio_keys
    )
    links["drop_rate"] = np.take([0, noise.drop_rate, noise.very_bad_rate], kind)
    links["drop_db"] = np.take([0, noise.drop_db, noise.very_bad_db], kind)

    visit_db = setting("visit_gain_db")[:, None] * normals(keys, VISIT)
    if receivers.are_walking:  # each scan is at a new point, with fading of its own
        hardware["miss_persistence"] = 0
    elif setting("visit_db").any():
        visit_db = visit_db + setting("visit_db")[:, None] * normals(links["key"], VISIT)
    links["gain_db"] = ap_gains_db(scenario, seed, devices)[which] + visit_db
    return hardware, links
