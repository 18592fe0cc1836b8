"""The kernel that turns noise-free power into what a device reports.

It works on one link and one tile of time at once, so each effect is a short loop over
consecutive scans that stays in the first-level cache and runs on vector instructions.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from doorwave_base.fastmath import log
from doorwave_base.kernels import inline, kernel
from simulator.measurement.detection import keep_strongest
from simulator.measurement.randomness import (
    exponential,
    fill_normal,
    fill_uniform,
    normal,
    student_t,
    subkey,
    uniform,
)
from simulator.scenario.noise import Noise

TILE = 1024  # scans; drops and stale runs start afresh at each multiple of it
APS_AT_ONCE = 16  # one cache line of a scan's readings
PIVOT_DBM = -60.0  # the level that a device's slope leaves unchanged
WEAKEST_DBM, STRONGEST_DBM = -127.0, 127.0  # what a byte holds
MIN_DROP_DB = 1.0  # a Student-t depth could be negative
MIN_FILTER_WEIGHT = 0.01  # what is left out is under 0.01 % of the fast noise's variance
# Labels of a link's random streams.
FAST, DEVICE, MISS, DROP_TIMES, DROP_DEPTHS, LASTING_MISS, STALE, VISIT = range(8)

DEVICE_FIELDS = {
    "slope": "f4",
    "noise_db": "f4",
    "sensitivity_dbm": "f4",
    "weakest_dbm": "f4",
    "miss_width_db": "f4",
    "miss_rate": "f4",
    "miss_persistence": "f4",
    "stale_rate": "f4",
    "stale_reading_rate": "f4",
    "max_listed": "i4",  # 0 for no limit
}
RECEIVER = np.dtype([("key", "u8"), ("start", "f8"), *DEVICE_FIELDS.items()])
LINK = np.dtype(
    [
        ("key", "u8"),  # shared by the names on one radio
        ("name_key", "u8"),
        ("drift_key", "u8"),
        ("gain_db", "f4"),  # of the device and of this visit
        ("shadowing_db", "f4"),
        ("early_ageing_db", "f4"),
        ("late_ageing_db", "f4"),
        ("drop_rate", "f4"),
        ("drop_db", "f4"),
    ]
)


class _NoiseSettings(NamedTuple):
    """The settings that all links share."""

    fast_db: float
    fast_correlation: float
    drift_db: float
    drift_hours: float
    drop_scans: float
    drop_scale_db: float
    drop_degrees: float
    misses: float
    whole_db: float


def sample(
    power_dbm: NDArray[np.float32],
    rows: NDArray[np.uint32],
    receivers: NDArray[np.void],
    links: NDArray[np.void],
    noise: Noise,
    first_scan: int,
    rate_hz: float,
    ageing: NDArray[np.float32] | None = None,
) -> NDArray[np.float32]:
    """Readings (point, time, ap) from scan number `first_scan` on, a multiple of TILE.

    `power_dbm[rows[time], point, ap]` is the traced power; `receivers` is (point,) of RECEIVER,
    and `links` is (point, ap) of LINK. `ageing` is from `ageing_weights`: (point or 1, 2, time).
    """
    out = np.empty((len(links), len(rows), links.shape[1]), float32)
    settings = _NoiseSettings(*(float(getattr(noise, name)) for name in _NoiseSettings._fields))
    ageing = np.empty((1, 2, 0), float32) if ageing is None else ageing
    # The padding keeps rows from sharing cache sets.
    levels = np.empty((APS_AT_ONCE, TILE + 16), float32)
    scratch = np.empty((4, 2 * TILE + 16), float32)
    _sample(
        out,
        power_dbm,
        rows,
        receivers,
        links,
        settings,
        ageing,
        first_scan,
        rate_hz,
        levels,
        scratch,
    )
    for point in np.flatnonzero(receivers["max_listed"]):
        keep_strongest(out[point], receivers["max_listed"][point])
    return out


@inline
def _drift_weights(earlier: Any, later: Any, start: Any, scan: Any, step: Any) -> None:
    """Weights of the knots on either side of each scan, scaled to keep the variance constant."""
    for t in range(len(earlier)):
        knots = start + (scan + t) * step
        part = float32(knots - np.floor(knots))
        scale = float32(1) / np.sqrt(part * part + (float32(1) - part) * (float32(1) - part))
        earlier[t], later[t] = (float32(1) - part) * scale, part * scale


@inline
def _add_drift(
    level: Any, key: Any, size: Any, earlier: Any, later: Any, start: Any, scan: Any, step: Any
) -> None:
    """Interpolate between Gaussian values at knots, which lie `1 / step` scans apart."""
    begin = 0
    while begin < len(level):
        knot = math.floor(start + (scan + begin) * step)
        end = min(max(int((knot + 1 - start) / step) - scan - 1, begin + 1), len(level))
        while end < len(level) and start + (scan + end) * step < knot + 1:
            end += 1
        before, after = size * normal(key, knot), size * normal(key, knot + 1)
        for t in range(np.uint64(begin), np.uint64(end)):
            level[t] += earlier[t] * before + later[t] * after
        begin = end


@inline
def _add_fast_noise(
    level: Any, key: Any, scan: Any, size: Any, correlation: Any, draws: Any, spare: Any
) -> None:
    """An AR(1) process, as the product of filters (1 + r L)(1 + r^2 L^2)(1 + r^4 L^4)...

    Unlike the recursion, these vectorize and need no history. L is the lag, and r the correlation.
    """
    taps, tail = 1, correlation
    while tail > MIN_FILTER_WEIGHT:
        taps, tail = 2 * taps, tail * tail
    count = len(level) + taps - 1
    fill_normal(draws[:count], key, scan)
    lag, weight = 1, float32(correlation)
    while lag < taps:
        count, shifted = count - lag, draws[lag:]
        for t in range(count):
            spare[t] = draws[t] + weight * shifted[t]
        draws, spare, lag, weight = spare, draws, 2 * lag, weight * weight
    scale = float32(size * math.sqrt((1 - correlation * correlation) / (1 - tail * tail)))
    for t in range(len(level)):
        level[t] += scale * draws[t]


@inline
def _add_drops(level: Any, link: Any, scan: Any, noise: Any) -> None:
    """A two-state Markov chain, followed from switch to switch. Each drop has one depth."""
    times = subkey(subkey(link.key, DROP_TIMES), scan)
    depths = subkey(subkey(link.key, DROP_DEPTHS), scan)
    recover = 1 / noise.drop_scans
    fall = recover * link.drop_rate / (1 - link.drop_rate)
    dropped_scale, clear_scale = -1 / math.log1p(-recover), -1 / math.log1p(-fall)
    dropped, begin, draw = uniform(times, 0) < link.drop_rate, 0, 1
    while begin < len(level):
        stay = exponential(times, draw) * (dropped_scale if dropped else clear_scale)
        end = min(begin + 1 + int(min(stay, TILE)), len(level))
        if dropped:
            depth = link.drop_db + noise.drop_scale_db * student_t(depths, draw, noise.drop_degrees)
            for t in range(begin, end):
                level[t] -= float32(max(depth, MIN_DROP_DB))
        dropped, begin, draw = not dropped, end, draw + 1


@inline
def _apply_device(level: Any, link: Any, receiver: Any, scan: Any) -> None:
    """reading = pivot + slope * (level - pivot) + device gain + white noise."""
    slope, size, key = receiver.slope, receiver.noise_db, subkey(link.name_key, DEVICE)
    offset = link.gain_db + float32(PIVOT_DBM) * (float32(1) - slope)
    for t in range(len(level)):
        level[t] = slope * level[t] + offset
    if size > 0:
        for t in range(len(level)):
            level[t] += size * normal(key, scan + t)


@inline
def _miss(level: Any, link: Any, receiver: Any, scan: Any, draws: Any) -> None:
    """Keep a reading if it reaches the level at which `detection_probability` is a uniform draw.

    A share of the links keeps one draw for all scans. That makes misses persist, and leaves the
    probability as it is.
    """
    lasting_key = subkey(link.key, LASTING_MISS)
    if uniform(lasting_key, 0) < receiver.miss_persistence:
        lasting = uniform(lasting_key, 1)
        for t in range(len(level)):
            draws[t] = lasting
    else:
        fill_uniform(draws[: len(level)], subkey(link.name_key, MISS), scan)
    sensitivity, weakest = receiver.sensitivity_dbm, receiver.weakest_dbm
    width, at_best = receiver.miss_width_db, float32(1) - receiver.miss_rate
    for t in range(len(level)):
        u = draws[t]
        threshold = max(sensitivity + width * log(u / (at_best - u)), weakest)
        level[t] = level[t] if (u < at_best) & (level[t] >= threshold) else float32(np.nan)


@inline
def _report(level: Any, whole_db: Any) -> None:
    for t in range(len(level)):
        value = np.rint(level[t]) + float32(0) if whole_db else level[t]  # -0 + 0 is 0
        heard = value >= float32(WEAKEST_DBM)
        level[t] = min(value, float32(STRONGEST_DBM)) if heard else float32(np.nan)


@inline
def _repeat_stale_readings(level: Any, key: Any, scan: Any, rate: Any, draws: Any) -> None:
    fill_uniform(draws[: len(level)], key, scan)
    for t in range(1, len(level)):
        level[t] = level[np.uint64(t - (draws[t] < rate))]  # no branch to mispredict


@inline
def _repeat_stale_scans(scans: Any, receiver: Any, scan: Any) -> None:
    for t in range(1, len(scans)):
        if uniform(receiver.key, scan + t) < receiver.stale_rate:
            for ap in range(scans.shape[1]):
                scans[t, ap] = scans[t - 1, ap]


@inline
def _add_ageing(level: Any, link: Any, early: Any, late: Any) -> None:
    early_db, late_db = link.early_ageing_db, link.late_ageing_db
    for t in range(len(level)):
        level[t] += early[t] * early_db + late[t] * late_db


@inline
def _receive(level: Any, link: Any, receiver: Any, noise: Any, scan: Any, scratch: Any) -> None:
    """Everything that is one receiver's own, from fast noise to what it reports."""
    draws, spare = scratch[0], scratch[1]
    if noise.fast_db > 0:
        key = subkey(link.key, FAST)
        _add_fast_noise(level, key, scan, noise.fast_db, noise.fast_correlation, draws, spare)
    if link.drop_rate > 0:
        _add_drops(level, link, scan, noise)
    _apply_device(level, link, receiver, scan)
    if noise.misses:
        _miss(level, link, receiver, scan, draws)
    _report(level, noise.whole_db > 0)
    if receiver.stale_reading_rate > 0:
        key = subkey(link.key, STALE)
        _repeat_stale_readings(level, key, scan, receiver.stale_reading_rate, draws)


@kernel
def _sample(
    out: Any,
    power_dbm: Any,
    rows: Any,
    receivers: Any,
    links: Any,
    noise: Any,
    ageing: Any,
    first_scan: int,
    rate_hz: float,
    levels: Any,
    scratch: Any,
) -> None:
    points, scans, aps = out.shape
    knot_seconds = noise.drift_hours * 3600
    step, drift_db = 1 / (rate_hz * knot_seconds), float32(noise.drift_db)
    for tile in range(0, scans, TILE):
        scan, count = first_scan + tile, min(TILE, scans - tile)
        tile_rows, earlier, later = rows[tile:], scratch[2][:count], scratch[3][:count]
        for p in range(points):
            receiver, readings = receivers[p], out[p][tile : tile + count]
            start, ages = receiver.start / knot_seconds, ageing[min(p, len(ageing) - 1)]
            if p == 0 or receiver.start != receivers[p - 1].start:
                _drift_weights(earlier, later, start, scan, step)
            for first in range(0, aps, APS_AT_ONCE):
                width = min(APS_AT_ONCE, aps - first)
                for column in range(width):
                    link, level = links[p, first + column], levels[column][:count]
                    shadowing_db, ap = link.shadowing_db, np.uint64(first + column)
                    for t in range(count):
                        level[t] = power_dbm[tile_rows[t], p, ap] + shadowing_db
                    if ages.size:
                        _add_ageing(level, link, ages[0][tile:], ages[1][tile:])
                    if drift_db > 0:
                        key = link.drift_key
                        _add_drift(level, key, drift_db, earlier, later, start, scan, step)
                    _receive(level, link, receiver, noise, scan, scratch)
                for t in range(count):
                    for column in range(width):
                        readings[t, np.uint64(first + column)] = levels[column, t]
            if receiver.stale_rate > 0:
                _repeat_stale_scans(readings, receiver, scan)
