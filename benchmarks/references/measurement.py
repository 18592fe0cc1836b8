"""The noise of two-labs in vectorized NumPy and SciPy, with NumPy's own generator."""

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter
from scipy.special import expit

from simulator import Scenario, trace
from simulator.measurement.fields import VERY_BAD, link_kinds, shadowing_and_fading_db
from simulator.measurement.timeline import Timeline
from simulator.plan.floors import grid
from simulator.scenario.noise import Noise

BLOCK_READINGS = 2**18  # whole points, so that temporaries stay in cache where they can


def numpy_survey(scenario: Scenario, seed: int) -> NDArray[np.float32]:
    """Readings (point, time, ap). The building, doors and clutter are those of `generate`."""
    survey, noise, names = scenario.survey, scenario.noise, scenario.ap_names
    points = grid(scenario, survey.spacing, survey.height, clearance=survey.clearance)
    seconds = np.arange(round(survey.hours * 3600 * survey.rate_hz)) / survey.rate_hz
    door_open = Timeline.of(scenario, seed).door_open(seconds)
    changes = np.append(True, (door_open[1:] != door_open[:-1]).any(axis=1))
    states, state = np.unique(door_open[changes], axis=0, return_inverse=True)
    state = state[changes.cumsum() - 1]
    power = trace(scenario, points, workers=1).rss_array(states)
    power = (power + shadowing_and_fading_db(noise, seed, names, points)).transpose(1, 2, 0)
    kinds = link_kinds(noise, seed, names, points)

    knot, part = np.divmod(seconds / (noise.drift_hours * 3600), 1)
    knot, weights = knot.astype(int), noise.drift_db * np.stack([1 - part, part])
    earlier, later = (weights / np.hypot(1 - part, part)).astype(np.float32)
    rng = np.random.default_rng(seed)
    out = np.empty((len(points), len(seconds), len(names)), np.float32)
    step = max(BLOCK_READINGS // out[0].size, 1)
    for start in range(0, len(points), step):
        rows = slice(start, start + step)
        level = power[rows].take(state, axis=2)
        knots = rng.standard_normal((*level.shape[:2], knot[-1] + 2), np.float32)
        level += knots.take(knot, axis=2) * earlier + knots.take(knot + 1, axis=2) * later
        level += _fast_noise(rng, level.shape, noise)
        for link in np.argwhere(kinds[rows]):
            _drop(rng, level[tuple(link)], noise, kinds[rows][tuple(link)] == VERY_BAD)
        heard = (1 - noise.miss_rate) * expit((level - noise.sensitivity_dbm) / noise.miss_width_db)
        missed = (rng.random(level.shape, np.float32) >= heard) | (
            level < noise.sensitivity_dbm - 15
        )
        np.rint(level, out=level)[missed] = np.nan
        out[rows] = level.transpose(0, 2, 1)
    return out


def _fast_noise(rng: np.random.Generator, shape: tuple[int, ...], noise: Noise) -> NDArray:
    r = noise.fast_correlation
    draws = rng.standard_normal(shape, np.float32)
    draws[..., 0] /= np.sqrt(1 - r * r)
    return lfilter(np.float32([noise.fast_db * np.sqrt(1 - r * r)]), np.float32([1, -r]), draws)


def _drop(rng: np.random.Generator, level: NDArray, noise: Noise, very_bad: bool) -> None:
    rate = noise.very_bad_rate if very_bad else noise.drop_rate
    fall = rate / (1 - rate) / noise.drop_scans
    count = int(1.2 * len(level) * fall) + 50
    stays = rng.geometric([fall, 1 / noise.drop_scans], (count, 2))
    depth = np.zeros((count, 2), np.float32)
    sizes = noise.drop_scale_db * rng.standard_t(noise.drop_degrees, count)
    depth[:, 1] = np.maximum((noise.very_bad_db if very_bad else noise.drop_db) + sizes, 1)
    level -= np.resize(np.repeat(depth.ravel(), stays.ravel()), len(level))
