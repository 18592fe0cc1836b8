"""The stages of a calibration, in order."""

from itertools import count

import numpy as np
from numpy.typing import ArrayLike

from doorwave_base.errors import InputError
from doorwave_base.progress import Progress
from doorwave_base.scans import Scans
from simulator.calibration.detection import DetectionCurve
from simulator.calibration.doors import DoorStates, guesses
from simulator.calibration.links import ReferencePoints, SurveyLinks
from simulator.calibration.noise import fit_noise
from simulator.calibration.parameters import find_parameters
from simulator.calibration.physics import PhysicsFitter
from simulator.calibration.regression import LinkLevels
from simulator.calibration.result import Calibration
from simulator.calibration.survey import MatchedSurvey
from simulator.calibration.validation import FOLDS, left_out_errors
from simulator.calibration.writing import write_up
from simulator.propagation.radio_map import trace
from simulator.scenario.scenario import Scenario

MIN_ERROR_DB = 0.1  # of a link's mean, however many scans it has
TYPICAL_ROUNDS = 5  # of Gauss-Newton; only sizes the progress bar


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
        matched = MatchedSurvey.of_scans(scenario, survey)
    elif points is None:
        raise InputError("give a Scans, as read_scans returns, or an array and its `points`")
    else:
        readings = np.asarray(rss if survey is None else survey)
        matched = MatchedSurvey.checked(scenario, readings, points, door_open, device, time)
    return _fit(scenario, matched, residual, workers, progress)


def _fit(
    scenario: Scenario,
    survey: MatchedSurvey,
    residual: bool,
    workers: int | None,
    progress: Progress,
) -> Calibration:
    order = np.arange(len(survey.rss)) if survey.time is None else survey.time
    grouped = ReferencePoints.group(survey.points, survey.device, order, len(survey.aps))
    links = SurveyLinks.of(grouped, survey.rss, survey.devices)
    observed = _link_levels(scenario, survey, grouped, links)

    heard_aps = tuple(scenario.access_points[ap] for ap in survey.aps)
    heard = scenario.model_copy(update={"access_points": heard_aps, "residual": None})
    parameters = find_parameters(heard)
    labels = survey.door_open[links.scan]
    states = {g: DoorStates.of(heard, links, labels, g) for g in guesses(heard, labels)}
    done = count(1)
    expected = TYPICAL_ROUNDS * (len(parameters) + 1) + FOLDS

    def tick() -> None:
        if progress:
            steps = next(done)
            progress(steps, max(expected, steps + FOLDS))

    labelled = bool(np.isfinite(labels).any())
    physics = PhysicsFitter(heard, links, observed, states, labelled, workers, tick).fit(parameters)
    taken = states[physics.guess]
    as_given = taken.mean(taken.traced(trace(heard, links.points, workers=workers)))
    sources = np.array([ap.position for ap in heard_aps])
    rmse_db = left_out_errors(links, observed, physics, as_given, sources, tick)
    return write_up(scenario, survey, grouped, links, parameters, physics, rmse_db, residual)


def _link_levels(
    scenario: Scenario, survey: MatchedSurvey, grouped: ReferencePoints, links: SurveyLinks
) -> LinkLevels:
    """Each link's level and its variance, from a first look at the noise and the misses."""
    noise, main = scenario.noise.in_effect, survey.devices[0]
    noise = noise.model_copy(update=fit_noise(survey.rss, None, grouped, links.well_heard, noise))
    scans = np.broadcast_to(links.scans[:, None], links.heard.shape)
    curve = DetectionCurve(main.sensitivity_dbm, noise.miss_width_db, noise.miss_rate)
    curve = curve.refitted(links.mean.ravel(), links.heard.ravel(), scans.ravel(), noise.fast_db)
    level = links.mean - curve.bias_db(links.heard_share, noise.fast_db)

    # This many scans of an AR(1) process are worth one independent reading.
    memory = (1 + noise.fast_correlation) / (1 - noise.fast_correlation)
    variance = noise.fast_db**2 / np.maximum(links.heard / memory, 1) + MIN_ERROR_DB**2
    variance += (links.device[:, None] > 0) * scenario.population.per_ap_db**2
    median_scans = float(np.median(links.scans))
    log_scans = np.log(links.scans[:, None] / median_scans)
    silent = curve.silent_dbm(median_scans, noise.fast_db) - main.offset_db
    return LinkLevels(links.points, level, variance, np.ones(level.shape, bool), log_scans, silent)
