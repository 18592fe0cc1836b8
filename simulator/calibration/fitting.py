"""The stages of a calibration, in order."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from doorwave_base.errors import InputError, warn
from doorwave_base.progress import Progress
from doorwave_base.scans import Scans
from simulator.calibration.detection import DetectionCurve
from simulator.calibration.doors import DoorStates, guesses
from simulator.calibration.geometry import correct_geometry
from simulator.calibration.links import ReferencePoints, SurveyLinks
from simulator.calibration.multi_wall import positions
from simulator.calibration.noise import fit_noise
from simulator.calibration.nudging import NUDGES_M, Nudger, best_of_each
from simulator.calibration.parameters import Parameter, find_parameters, with_values
from simulator.calibration.physics import (
    EXACT,
    ROUGH,
    PhysicsFitter,
    Precision,
    Values,
    with_access_points,
)
from simulator.calibration.placing import with_positions
from simulator.calibration.realism import real_and_simulated
from simulator.calibration.regression import LinkLevels
from simulator.calibration.result import Calibration, Fitted
from simulator.calibration.survey import MatchedSurvey, as_scans, match
from simulator.calibration.validation import left_out_errors, left_out_points
from simulator.calibration.writing import Evidence, write_up
from simulator.propagation.radio_map import trace
from simulator.scenario.radios import band_of, radio_of
from simulator.scenario.residual import floors_apart, storey_height
from simulator.scenario.scenario import Scenario

MIN_ERROR_DB = 0.1  # of a link's mean, however many scans it has
# Each loss takes several traces. So many heard links, of so many radios, fix a dozen well enough.
LINKS_FOR_LOSSES, RADIOS_FOR_LOSSES = 1000, (6, 16)
MAX_POINTS_TO_REFIT = 300  # in a larger survey, the points left out would not change the physics
FIRST_ROUNDS, MAX_ROUNDS = 2, 3  # of Gauss-Newton, before and after positions are refined
TYPICAL_ROUNDS = 4  # of Gauss-Newton; only sizes the progress bar


class Options(NamedTuple):
    residual: bool = True
    can_align: bool = True
    can_move: bool = True
    can_add: bool = True
    validate: bool = True
    """Make every choice on four fifths of the points, and score it on the rest."""
    precision: Precision = EXACT
    """Of the traces that the final values rest on."""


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
    observed = everywhere.at(~left_out_points(links)) if options.validate else everywhere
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
    parameters = find_parameters(given)
    labels = survey.door_open[links.scan]
    tick = _ticker(progress, TYPICAL_ROUNDS * (len(parameters) + 2) + len(NUDGES_M))
    fitter = partial(
        PhysicsFitter, labels=labels, precision=options.precision, workers=workers, tick=tick
    )

    # Losses are fitted to a few access points, and then the powers of all to those losses.
    few = _best_heard(given, links, observed, geometry.is_estimated)
    losses = fitter(
        with_access_points(given, few),
        links.of_aps(few),
        observed.of_aps(few),
        guesses=guesses(given, labels),
    )
    values = losses.descend({p: p.start for p in parameters}, FIRST_ROUNDS, is_fresh=True)
    powers = fitter(with_values(given, values), links, observed, guesses=[losses.guess])
    physics = powers.at({}, ROUGH, passes=2)

    nudger = Nudger(powers.scenario, physics, observed, geometry.is_estimated, options.can_move)
    nudger.search(observed, links.points, powers.states, workers, tick)
    moved = with_positions(given, nudger.positions(observed))
    losses.scenario = with_access_points(moved, few)
    has_moved = (positions(moved) != positions(given))[few].any()
    losses.descend(values, MAX_ROUNDS, is_fresh=has_moved)
    settings = losses.polish(losses.worth_changing())
    if losses.guess != powers.guess:
        powers = fitter(given, links, observed, guesses=[losses.guess])
    powers.scenario = with_values(moved, _values(settings))
    physics = powers.at({}, options.precision if options.validate else ROUGH)

    rmse_db = {}
    if options.validate:
        as_given = powers.centre
        if powers.scenario != given:
            as_given = trace(given, links.points, workers=workers)
        as_given_dbm = powers.states.mean(powers.states.traced(as_given))
        rmse_db = left_out_errors(links, observed, physics, as_given_dbm, positions(given))
        losses.observed, powers.observed = everywhere.of_aps(few), everywhere
        if len(links.points) <= MAX_POINTS_TO_REFIT:
            moved = with_positions(given, nudger.positions(everywhere))
            losses.scenario = with_access_points(moved, few)
            settings = losses.polish(_values(settings))
            if (refitted := with_values(moved, _values(settings))) != powers.scenario:
                powers.centre = trace(refitted, links.points, workers=workers)
        physics = powers.settled({}, passes=1)

    sources = positions(geometry.scenario)
    sources[survey.aps] = positions(moved)
    scenario = with_values(with_positions(geometry.scenario, sources), _values(settings))
    calibration = write_up(
        geometry._replace(scenario=scenario),
        Evidence(survey, grouped, links, physics),
        {p: settings.get(p, Fitted(p.as_drawn, None)) for p in parameters},
        rmse_db,
        findings,
        options.residual,
        workers,
    )
    return SurveyFit(calibration, survey, grouped, links, powers.states, physics.guess)


def _values(settings: dict[Parameter, Fitted]) -> Values:
    return {p: fitted.after for p, fitted in settings.items() if fitted.after is not None}


def _best_heard(
    scenario: Scenario, links: SurveyLinks, observed: LinkLevels, is_estimated: NDArray[np.bool_]
) -> NDArray[np.intp]:
    """One name for each of the radios that say most about losses.

    One whose position is estimated counts half, since that was chosen to suit its own levels.
    """
    heard = (links.heard_share * observed.used).sum(axis=0) / (1 + is_estimated)
    ranked = best_of_each(radio_of(scenario), heard)
    enough = np.searchsorted(heard[ranked].cumsum(), LINKS_FOR_LOSSES) + 1
    return np.sort(ranked[: np.clip(enough, *RADIOS_FOR_LOSSES)])


def _ticker(progress: Progress, expected: int) -> Callable[[], None]:
    done = count(1)

    def tick() -> None:
        if progress:
            steps = next(done)
            progress(steps, max(expected, steps + TYPICAL_ROUNDS))

    return tick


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
