"""A fit, turned into the tables of a scenario."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from doorwave_base.errors import warn
from simulator.calibration.devices import DeviceSurvey, fit_detection
from simulator.calibration.geometry import Geometry
from simulator.calibration.kriging import centred, field_db, field_weights
from simulator.calibration.links import ReferencePoints, SurveyLinks
from simulator.calibration.multi_wall import positions
from simulator.calibration.noise import fit_noise, steady_links
from simulator.calibration.notes import access_point_findings, fit_notes, loss_notes
from simulator.calibration.parameters import Parameter
from simulator.calibration.physics import PhysicsFit, with_access_points
from simulator.calibration.regression import Solution, leave_one_out
from simulator.calibration.result import Calibration, Fitted
from simulator.calibration.survey import MatchedSurvey
from simulator.measurement.readings import PIVOT_DBM
from simulator.propagation.radio_map import trace
from simulator.scenario.noise import DEVICE_NOISE_KEYS, Noise
from simulator.scenario.residual import storey_height
from simulator.scenario.scenario import Scenario

MIN_FIELD_DB = 0.3  # a smaller residual is lost in rounding to whole dB
MIN_FIELD_RATIO = 1 / 3  # of the fading: a smaller one holds under a tenth of the variance


class Evidence(NamedTuple):
    """A survey in its three forms, and the physics fitted to it."""

    survey: MatchedSurvey
    grouped: ReferencePoints
    links: SurveyLinks
    physics: PhysicsFit


class _Map(NamedTuple):
    """The fitted map at the survey's points, with the residual if that is kept."""

    level: NDArray[np.float64]
    left_out: NDArray[np.float64]  # as the other points predict it
    shadowing: dict[str, float]  # the `[noise]` settings for what it misses
    has_residual: bool


def write_up(
    geometry: Geometry,
    evidence: Evidence,
    settings: dict[Parameter, Fitted],
    rmse_db: dict[str, float],
    findings: list[str],
    residual: bool,
    workers: int | None,
) -> Calibration:
    survey, _, links, physics = evidence
    solution = centred(physics.solution(), physics.observations, links.heard_share)
    power_errors, errors = np.split(np.sqrt(solution.covariance.diagonal()), [len(survey.aps)])
    fitted_map = _fitted_map(links, physics, solution, residual)
    noise = _noise(geometry.scenario, evidence, fitted_map)
    # The links' means include their drops, and `generate` will add drops again.
    change = solution.power_db + noise.drop_links * noise.drop_rate * noise.drop_db
    powers = _powers(geometry.scenario, survey.aps, change, power_errors)
    table = geometry.scenario.model_dump(exclude_unset=True)
    for entry, fitted in zip(table["access_points"], powers.values(), strict=True):
        entry["power_dbm"] = fitted.after
    scenario = Scenario.from_dict(table, f"{geometry.scenario.name}, calibrated")

    steps = np.append(0, solution.step)
    devices = _devices(scenario, evidence, fitted_map, steps, noise, workers)
    main = {key: devices[0][key] for key in DEVICE_NOISE_KEYS}
    table["noise"] = noise.model_dump(exclude_unset=True) | main
    by_name = {device["name"]: device for device in table.get("devices", ())}
    for device in devices:
        by_name[device["name"]] = by_name.get(device["name"], {}) | device
    table["devices"] = list(by_name.values())
    table["survey"] = table.get("survey", {}) | {"device": survey.devices[0].name}
    if fitted_map.has_residual:
        table["residual"] = _residual(scenario, evidence, solution)
    scenario = Scenario.from_dict(table, f"{scenario.name}, calibrated")

    others = zip(survey.devices[1:], devices[1:], errors.tolist(), strict=True)
    offsets = {old.name: Fitted(old.offset_db, new["offset_db"], sd) for old, new, sd in others}
    distances = np.linalg.norm(positions(scenario)[: len(geometry.given)] - geometry.given, axis=1)
    moved_m = {scenario.ap_names[ap]: float(distances[ap]) for ap in np.flatnonzero(distances)}
    about_access_points = access_point_findings(scenario, survey, geometry.is_estimated, moved_m)
    findings = [*findings, *geometry.findings, *about_access_points]
    for finding in findings:
        warn(finding)
    notes = fit_notes(scenario, survey, links, physics.guess, rmse_db) + loss_notes(settings)
    named = {
        parameter.name: fitted
        for parameter, fitted in settings.items()
        if fitted.after is not None or not _is_for_doorways(geometry.scenario, parameter)
    }
    return Calibration(
        scenario, rmse_db, named, powers, offsets, moved_m, {}, tuple(notes), tuple(findings)
    )


def _is_for_doorways(scenario: Scenario, parameter: Parameter) -> bool:
    """Whether it is the loss of doors that never close."""
    doors = (door for door in scenario.doors if door.construction in (parameter.factors or ()))
    return parameter.table == "doors" and all(door.state == "open" for door in doors)


def _powers(
    scenario: Scenario, aps: NDArray, change: NDArray, errors: NDArray
) -> dict[str, Fitted]:
    """An access point that was never heard moves by the median change."""
    changes = np.full(len(scenario.access_points), np.median(change))
    changes[aps] = change
    error_of = dict(zip(aps.tolist(), errors.tolist(), strict=True))
    powers = {}
    for number, ap in enumerate(scenario.access_points):
        power = round(float(np.clip(ap.power_dbm + changes[number], -100, 60)), 2)
        powers[ap.name] = Fitted(ap.power_dbm, power, error_of.get(number))
    return powers


def _fitted_map(
    links: SurveyLinks, physics: PhysicsFit, solution: Solution, residual: bool
) -> _Map:
    """A residual is kept if the fit found shadowing worth the name.

    Random shadowing then stands only for what the residual misses between the points.
    """
    field, distance, fading = physics.observations.error_model
    left_out, unsure, _ = leave_one_out(physics.model, physics.observations)
    heard = links.heard > 0
    residual = residual and field > max(MIN_FIELD_DB, MIN_FIELD_RATIO * fading)
    level = solution.level
    if residual:
        level = level + field_db(physics.observations, level)
        field = min(np.sqrt(max(np.median(unsure[heard]) - fading**2, 0)), field)
        places = np.unique(links.points, axis=0)
        distance = min(np.median(KDTree(places).query(places, 2)[0][:, 1]), distance)
    sizes = {"shadowing_db": field, "shadowing_distance": max(distance, 0.5), "fading_db": fading}
    shadowing = {key: round(float(size), 2) for key, size in sizes.items()}
    return _Map(level, left_out if residual else level, shadowing, residual)


def _noise(scenario: Scenario, evidence: Evidence, fitted_map: _Map) -> Noise:
    """The main device's noise. What the survey cannot measure stays as the scenario has it."""
    survey, grouped, links, physics = evidence
    own = survey.devices[0].model_dump(include=set(DEVICE_NOISE_KEYS))
    noise = scenario.noise.in_effect.model_copy(update=own)
    steady = steady_links(links, physics.door_spread) & (links.device == 0)[:, None]
    measured = fit_noise(survey.rss, survey.time, grouped, steady & links.well_heard, noise)
    # One visit to a point cannot tell these apart, so they keep their proportions.
    keys = "fading_db", "visit_db", "visit_gain_db", "fast_db"
    parts = {key: getattr(noise, key) for key in keys if key not in measured}
    parts["fading_db"] = max(parts["fading_db"], MIN_FIELD_DB)
    scale = fitted_map.shadowing["fading_db"] / math.hypot(*parts.values())
    local = {key: round(scale * size, 2) for key, size in parts.items()}
    missed = bool((links.heard < links.scans[:, None]).any())
    update = {"enabled": True, "misses": missed} | measured | fitted_map.shadowing | local
    return noise.model_copy(update=update)


def _devices(
    scenario: Scenario,
    evidence: Evidence,
    fitted_map: _Map,
    steps: NDArray[np.float64],
    noise: Noise,
    workers: int | None,
) -> list[dict[str, Any]]:
    """The powers and the residual already hold the main device's own gains, so it gets none."""
    survey, grouped, links, physics = evidence
    shape = len(links.points), len(scenario.access_points)
    levels, steady = np.empty((2, *shape)), np.ones(shape, bool)
    levels[:, :, survey.aps] = fitted_map.level, fitted_map.left_out
    steady[:, survey.aps] = steady_links(links, physics.door_spread)
    if len(silent := np.delete(np.arange(shape[1]), survey.aps)):
        radio_map = trace(with_access_points(scenario, silent), links.points, workers=workers)
        levels[:, :, silent] = (
            radio_map.rss_array(scenario.door_state()) + steps[links.device, None]
        )
    frequencies = [ap.frequency_ghz or scenario.frequency_ghz for ap in scenario.access_points]
    fixed_db = math.hypot(noise.shadowing_db, noise.fading_db, noise.visit_db, noise.visit_gain_db)

    entries: list[dict[str, Any]] = []
    for number, device in enumerate(survey.devices):
        points = np.flatnonzero(links.device == number)
        entry: dict[str, Any] = {"name": device.name}
        if number == 0:
            entry |= noise.model_dump(include=set(DEVICE_NOISE_KEYS))
            entry |= {"per_ap_db": 0.0, "noise_db": 0.0}
        else:
            offset_db = np.clip(device.offset_db + device.slope * steps[number], -60, 60)
            entry["offset_db"] = round(float(offset_db), 2)
            misfit = (links.mean - fitted_map.level)[points]
            entry["per_ap_db"] = _spread_by_ap(misfit, links.well_heard[points])
            device = device.model_copy(update={k: entries[0][k] for k in DEVICE_NOISE_KEYS})
        scans = []
        for point in points:
            rows = grouped.scans[point][: links.scans[point]]
            scans.append(np.full((len(rows), shape[1]), np.nan, np.float32))
            scans[-1][:, survey.aps] = survey.rss[rows]
        level, left_out = (
            PIVOT_DBM + device.slope * (levels[:, points] - PIVOT_DBM) + device.offset_db
        )
        own = DeviceSurvey(scans, level, left_out, steady[points], fixed_db, noise.fast_db)
        if scans and noise.misses:
            entry |= fit_detection(device, own, scenario.ap_names, frequencies)
        entries.append(entry)
    return entries


def _spread_by_ap(misfit: NDArray[np.float64], used: NDArray[np.bool_]) -> float:
    """The part of the errors that all links of one access point share."""
    misfit = np.where(used, misfit, 0)
    counts = used.sum(axis=0)
    cross_products = (misfit.sum(axis=0) ** 2 - (misfit**2).sum(axis=0)).sum()
    shared = cross_products / max(counts @ (counts - 1), 1)
    return round(float(np.sqrt(np.clip(shared, 0, 900))), 2)


def _residual(scenario: Scenario, evidence: Evidence, solution: Solution) -> dict[str, Any]:
    survey, _, links, physics = evidence
    position, names = links.position, [scenario.ap_names[ap] for ap in survey.aps]
    weights = np.zeros((position.max() + 1, len(names)))
    np.add.at(weights, position, field_weights(physics.observations, solution.level))
    shadowing_db, distance, _ = physics.observations.error_model
    return {
        "distance": round(distance, 3),
        "storey_height": storey_height(scenario),
        "shadowing_db": round(shadowing_db, 2),
        "points": links.points[np.unique(position, return_index=True)[1]].round(3).tolist(),
        "weights_db": dict(zip(names, (weights.T.round(3) + 0.0).tolist(), strict=True)),
    }
