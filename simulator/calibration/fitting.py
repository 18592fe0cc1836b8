"""The stages of a calibration, in order."""

from itertools import count

import numpy as np
from numpy.typing import ArrayLike

from doorwave_base.errors import InputError
from doorwave_base.progress import Progress
from doorwave_base.scans import Scans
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
    survey: Scans | ArrayLike | None = None,
    points: ArrayLike | None = None,
    *,
    rss: ArrayLike | None = None,
    door_open: ArrayLike | None = None,
    device: ArrayLike | None = None,
    time: ArrayLike | None = None,
    residual: bool = True,
    workers: int | None = None,
    progress: Progress = None,
) -> Calibration:
    """Fit a scenario's powers, losses, devices, noise and a residual field to a survey.

    Parameters
    ----------
    scenario : Scenario
        The building, with its access points.
    survey : Scans or array of shape (scans, access points)
        Scans with positions. Their access points and doors are matched to the scenario's by name.
        A plain array holds readings in dBm, in the scenario's order, with NaN for not heard.
    points : array of shape (scans, 3), optional
        With a plain array: where each scan was taken, as x, y and z in metres.
    rss : array of shape (scans, access points), optional
        The plain array by keyword, in place of `survey`.
    door_open : array of shape (scans, doors), optional
        With a plain array: 1 for open, 0 for closed and NaN for unknown.
    device, time : array of shape (scans,), optional
        With a plain array: each scan's device name, and its time in seconds.
    residual : bool, default True
        Keep a smooth correction for what the physics leaves unexplained. Without it, that part
        becomes random shadowing.
    workers : int, optional
        Threads to use. The default is all cores.
    progress : callable, optional
        Called with the steps done and the steps in all.

    Returns
    -------
    Calibration
        The fitted `scenario`, what changed in it, and its error at points left out of the fit.

    Examples
    --------
    >>> result = dw.calibrate(dw.load("building.toml"), dw.read_scans("survey.csv"))
    >>> print(result.summary())
    """
    if (survey is None) == (rss is None):
        raise InputError("give either `survey` or `rss`")
    if isinstance(survey, Scans):
        if any(array is not None for array in (points, door_open, device, time)):
            raise InputError("a Scans holds its own `points`, `door_open`, `device` and `time`")
        matched = Survey.of_scans(scenario, survey)
    elif points is None:
        raise InputError("give a Scans, as read_scans returns, or an array and its `points`")
    else:
        readings = np.asarray(rss if survey is None else survey)
        matched = Survey.checked(scenario, readings, points, door_open, device, time)
    return _fit(scenario, matched, residual, workers, progress)


def _fit(
    scenario: Scenario, survey: Survey, residual: bool, workers: int | None, progress: Progress
) -> Calibration:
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
