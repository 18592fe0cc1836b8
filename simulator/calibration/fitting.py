"""The stages of a calibration, in order."""

from itertools import count

import numpy as np
from numpy.typing import ArrayLike

from doorwave_base.progress import Progress
from simulator.calibration.doors import DoorStates, guesses
from simulator.calibration.hearing import Misses
from simulator.calibration.links import Links, Spots
from simulator.calibration.noise import fit_noise
from simulator.calibration.physics import Fitter
from simulator.calibration.regression import Observed
from simulator.calibration.result import Calibration
from simulator.calibration.survey import Survey
from simulator.calibration.unknowns import find_unknowns
from simulator.calibration.validation import FOLDS, left_out_errors
from simulator.calibration.writing import write_up
from simulator.propagation.radio_map import trace
from simulator.scenario.scenario import Scenario

MIN_ERROR_DB = 0.1  # of a link's mean, however many scans it has
DEFAULT_ROUNDS = 5


def calibrate(
    scenario: Scenario,
    rss: ArrayLike,
    points: ArrayLike,
    *,
    door_open: ArrayLike | None = None,
    device: ArrayLike | None = None,
    time: ArrayLike | None = None,
    residual: bool = True,
    workers: int | None = None,
    progress: Progress = None,
) -> Calibration:
    """Fit powers, losses, clutter, device offsets, noise and a residual field to a survey.

    Each array has a row per scan. `rss` has a column for each of the scenario's access points, in
    dBm with NaN for not heard, and `points` is (x, y, z) in metres. `door_open` has a column for
    each door: 1, 0, or NaN if unknown. `time` is in seconds. Without `residual`, what the physics
    leaves unexplained becomes random shadowing.
    """
    survey = Survey.checked(scenario, rss, points, door_open, device, time)
    order = np.arange(len(survey.rss)) if survey.time is None else survey.time
    spots = Spots.group(survey.points, survey.device, order, len(survey.aps))
    links = Links.of(spots, survey.rss, survey.devices)
    observed = _observed(scenario, survey, spots, links)

    heard = tuple(scenario.access_points[ap] for ap in survey.aps)
    building = scenario.model_copy(update={"access_points": heard})
    unknowns, labels = find_unknowns(building), survey.door_open[links.scan]
    states = {g: DoorStates.of(building, links, labels, g) for g in guesses(building, labels)}
    done, expected = count(1), DEFAULT_ROUNDS * (len(unknowns) + 1) + FOLDS

    def tick() -> None:
        if progress:
            progress(steps := next(done), max(expected, steps + FOLDS))

    labelled = bool(np.isfinite(labels).any())
    physics = Fitter(building, links, observed, states, labelled, workers, tick).fit(unknowns)
    taken = states[physics.guess]
    given = taken.mean(taken.traced(trace(building, links.points, workers=workers)))
    sources = np.array([ap.position for ap in heard])
    rmse_db = left_out_errors(links, observed, physics, given, sources, tick)
    return write_up(scenario, survey, spots, links, unknowns, physics, rmse_db, residual)


def _observed(scenario: Scenario, survey: Survey, spots: Spots, links: Links) -> Observed:
    """Each link's level and its variance, from a first look at the noise and the misses."""
    noise, scans = scenario.noise.in_effect, links.scans[:, None]
    noise = noise.model_copy(update=fit_noise(survey.rss, None, spots, links.well_heard, noise))
    misses = Misses(survey.devices[0].sensitivity_dbm, noise.miss_width_db, noise.miss_rate)
    each = np.broadcast_to(scans, links.heard.shape).ravel()
    misses = misses.refitted(links.mean.ravel(), links.heard.ravel(), each, noise.fast_db)
    level = links.mean - misses.bias_db(links.heard_share, noise.fast_db)

    memory = (1 + noise.fast_correlation) / (1 - noise.fast_correlation)
    variance = noise.fast_db**2 / np.maximum(links.heard / memory, 1) + MIN_ERROR_DB**2
    variance += (links.device[:, None] > 0) * scenario.population.per_ap_db**2
    wait = np.log(scans / np.median(scans))
    deaf = misses.deaf_dbm(float(np.median(scans)), noise.fast_db) - survey.devices[0].offset_db
    return Observed(links.points, level, variance, np.ones(level.shape, bool), wait, deaf)
