"""The stages of a calibration, in order."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from doorwave_base.errors import InputError, warn
from doorwave_base.progress import Progress
from doorwave_base.scans import Scans
from simulator.calibration.detection import DetectionCurve
from simulator.calibration.doors import DoorStates
from simulator.calibration.geometry import correct_geometry
from simulator.calibration.links import ReferencePoints, SurveyLinks
from simulator.calibration.multi_wall import positions
from simulator.calibration.noise import fit_noise
from simulator.calibration.parameters import with_values
from simulator.calibration.physics import with_access_points
from simulator.calibration.placing import with_positions
from simulator.calibration.propagation import PropagationFit
from simulator.calibration.realism import real_and_simulated
from simulator.calibration.regression import LinkLevels
from simulator.calibration.result import Calibration
from simulator.calibration.survey import MatchedSurvey, as_scans, match
from simulator.calibration.validation import left_out_errors, left_out_points
from simulator.calibration.writing import Evidence, write_up
from simulator.scenario.radios import band_of
from simulator.scenario.residual import floors_apart, storey_height
from simulator.scenario.scenario import Scenario

MIN_ERROR_DB = 0.1  # of a link's mean, however many scans it has


class Options(NamedTuple):
    residual: bool = True
    can_align: bool = True
    can_move: bool = True
    can_add: bool = True
    is_final: bool = True
    """Whether the scenario is the result. Every choice is then made on four fifths of the points
    and scored on the rest. Otherwise all points count from the start."""


class SurveyFit(NamedTuple):
    """A calibration, and the survey as it was fitted."""

    calibration: Calibration
    survey: MatchedSurvey
    grouped: ReferencePoints
    links: SurveyLinks
    door_states: DoorStates
    door_guess: str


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
    align: bool = True,
    move_access_points: bool = True,
    add_access_points: bool = True,
    workers: int | None = None,
    progress: Progress = None,
) -> Calibration:
    """Fit a scenario to a survey: its coordinates, access points, losses, devices and noise.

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
    align : bool, default True
        Shift, turn, mirror and scale the scenario, and renumber its floors, if the survey shows
        that it is in other coordinates.
    move_access_points : bool, default True
        Move an access point if the survey shows that it stands elsewhere.
    add_access_points : bool, default True
        Estimate the positions of access points that the survey heard and the scenario lacks.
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
    >>> access_points = dw.read_access_points("access-points.csv")
    >>> scenario = dw.import_plan("studio.dxf", access_points=access_points).scenario
    >>> dw.calibrate(scenario, dw.read_scans("survey.csv")).scenario.save("fitted.toml")
    """
    if (survey is None) == (rss is None):
        raise InputError("give either `survey` or `rss`")
    if isinstance(survey, Scans):
        if any(array is not None for array in (points, door_open, device, time)):
            raise InputError("a Scans holds its own `points`, `door_open`, `device` and `time`")
        scans = survey
    elif points is None:
        raise InputError("give a Scans, as read_scans returns, or an array and its `points`")
    else:
        readings = np.asarray(rss if survey is None else survey)
        scans = as_scans(scenario, readings, points, door_open, device, time)
    options = Options(residual, align, move_access_points, add_access_points)
    fit = fit_survey(scenario, scans, options, workers, progress)
    fitted = fit.calibration.scenario
    statistics = real_and_simulated(fitted, fit.survey, fit.grouped, fit.door_guess, workers)
    return replace(fit.calibration, statistics=statistics)


def fit_survey(
    scenario: Scenario, scans: Scans, options: Options, workers: int | None, progress: Progress
) -> SurveyFit:
    scenario, survey, findings = match(
        scenario.without_residual(), scans, options.can_align, options.can_add
    )
    order = np.arange(len(survey.rss)) if survey.time is None else survey.time
    grouped = ReferencePoints.group(survey.points, survey.device, order, len(survey.aps))
    if grouped.found > len(grouped.scans):
        warn(f"fitted to a random {len(grouped.scans):,} of the survey's {grouped.found:,} points")
    links = SurveyLinks.of(grouped, survey.rss, survey.devices)
    everywhere = _link_levels(scenario, survey, grouped, links)
    observed = everywhere.at(~left_out_points(links)) if options.is_final else everywhere
    geometry = correct_geometry(
        scenario,
        survey,
        links.points,
        observed.level,
        observed.used,
        can_align=options.can_align,
        can_move=options.can_move,
        workers=workers,
    )
    given = with_access_points(geometry.scenario, survey.aps)
    fit = PropagationFit(
        given,
        links,
        observed,
        survey.door_open[links.scan],
        geometry.is_estimated,
        can_move=options.can_move,
        is_final=options.is_final,
        workers=workers,
        progress=progress,
    )
    rmse_db = {}
    if options.is_final:
        rmse_db = left_out_errors(
            links, observed, fit.physics, fit.as_given_dbm(), positions(given)
        )
        fit.extend_to(everywhere)

    sources = positions(geometry.scenario)
    sources[survey.aps] = fit.sources
    fitted = with_values(with_positions(geometry.scenario, sources), fit.values)
    calibration = write_up(
        geometry._replace(scenario=fitted),
        Evidence(survey, grouped, links, fit.physics),
        fit.settings,
        rmse_db,
        findings,
        options.residual,
        workers,
    )
    return SurveyFit(calibration, survey, grouped, links, fit.door_states, fit.physics.guess)


def _link_levels(
    scenario: Scenario, survey: MatchedSurvey, grouped: ReferencePoints, links: SurveyLinks
) -> LinkLevels:
    """Each link's level and its variance, from a first look at the noise and the misses."""
    noise, main = scenario.noise.in_effect, survey.devices[0]
    # Noise that single scans cannot measure ends up in the fitted fading.
    measured = {"fast_db": 0.0} | fit_noise(survey.rss, None, grouped, links.well_heard, noise)
    noise = noise.model_copy(update=measured)
    scans = np.broadcast_to(links.scans[:, None], links.heard.shape)
    curve = DetectionCurve.of_device(main)
    curve = curve.refitted(links.mean.ravel(), links.heard.ravel(), scans.ravel(), noise.fast_db)
    level = links.mean - curve.bias_db(links.heard_share, noise.fast_db)

    # This many scans of an AR(1) process are worth one independent reading.
    memory = (1 + noise.fast_correlation) / (1 - noise.fast_correlation)
    variance = noise.fast_db**2 / np.maximum(links.heard / memory, 1) + MIN_ERROR_DB**2
    variance += (links.device[:, None] > 0) * scenario.population.per_ap_db**2
    median_scans = float(np.median(links.scans))
    log_scans = np.log(links.scans[:, None] / median_scans)
    silent = curve.silent_dbm(median_scans, noise.fast_db) - main.offset_db

    # A device that heard nothing in a band says nothing about that band's links.
    frequencies = [scenario.access_points[ap].frequency_ghz for ap in survey.known]
    band = np.full(level.shape[1], -1)
    band[: len(survey.known)] = band_of([ghz or scenario.frequency_ghz for ghz in frequencies])
    pair = links.device[:, None] * (band.max() + 2) + band + 1
    used = np.isin(pair, pair[links.heard > 0])
    points = floors_apart(links.points, storey_height(scenario))
    return LinkLevels(points, level, variance, used, log_scans, silent)
