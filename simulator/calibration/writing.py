"""A fit, turned into the tables of a scenario."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from doorwave_base.errors import listed, warn
from simulator.calibration.detection import LOGISTIC_SD, MIN_SCANS, DetectionCurve
from simulator.calibration.doors import guesses
from simulator.calibration.kriging import centred, field_db, field_weights
from simulator.calibration.links import ReferencePoints, SurveyLinks
from simulator.calibration.noise import fit_noise, steady_links
from simulator.calibration.parameters import Parameter, with_values
from simulator.calibration.physics import PhysicsFit
from simulator.calibration.regression import Solution, leave_one_out, solve
from simulator.calibration.result import Calibration, Fitted
from simulator.calibration.survey import MatchedSurvey
from simulator.calibration.validation import MODELS
from simulator.measurement.readings import PIVOT_DBM
from simulator.scenario.noise import Noise
from simulator.scenario.scenario import Scenario

MIN_FIELD_DB = 0.3  # a smaller residual is lost in rounding to whole dB
DOOR_NOTES = {
    "closed": "closed",
    "open": "open",
    "moving": "moving, and open for the share of time that the scenario gives them",
}


def write_up(
    scenario: Scenario,
    survey: MatchedSurvey,
    grouped: ReferencePoints,
    links: SurveyLinks,
    parameters: list[Parameter],
    physics: PhysicsFit,
    rmse_db: dict[str, float],
    residual: bool,
) -> Calibration:
    solution = solve(physics.door_effects.added_to(physics.model), physics.observations)
    solution = centred(solution, physics.observations, links.heard_share)
    power_errors, errors = np.split(np.sqrt(solution.covariance.diagonal()), [len(survey.aps)])
    settings = {parameter.name: Fitted(parameter.as_drawn, None) for parameter in parameters}
    values = {}
    for column, (parameter, value) in enumerate(physics.values.items()):
        value = round(float(np.clip(value + solution.step[column], *parameter.bounds)), 3)
        values[parameter] = value
        settings[parameter.name] = Fitted(parameter.as_drawn, value, float(errors[column]))

    helps = not rmse_db or rmse_db[MODELS[-1]] < rmse_db[MODELS[-2]]
    residual = residual and helps and physics.observations.error_model.shadowing_db > MIN_FIELD_DB
    noise, misses = _noise(scenario, survey, grouped, links, physics)
    noise = noise.model_copy(update=_shadowing(links, physics, residual))
    devices = _devices(survey, links, physics, solution, noise, misses)

    # The links' means include their drops, and `generate` will add drops again.
    change = solution.power_db + noise.drop_links * noise.drop_rate * noise.drop_db
    changes = np.full(len(scenario.access_points), np.median(change))
    changes[survey.aps] = change
    error_of = dict(zip(survey.aps.tolist(), power_errors.tolist(), strict=True))
    powers = {}
    for number, ap in enumerate(scenario.access_points):
        power = round(float(np.clip(ap.power_dbm + changes[number], -100, 60)), 2)
        powers[ap.name] = Fitted(ap.power_dbm, power, error_of.get(number))

    table = with_values(scenario, values).model_dump(exclude_unset=True)
    for entry, fitted in zip(table["access_points"], powers.values(), strict=True):
        entry["power_dbm"] = fitted.after
    table["noise"] = noise.model_dump(exclude_unset=True)
    table["devices"] = list(
        ({d["name"]: d for d in (*table.get("devices", ()), *devices)}).values()
    )
    table["survey"] = table.get("survey", {}) | {"device": survey.devices[0].name}
    names = [scenario.ap_names[ap] for ap in survey.aps]
    table["residual"] = _residual(names, links, physics, solution) if residual else None
    offsets = {
        before.name: Fitted(before.offset_db, after["offset_db"], float(error))
        for before, after, error in zip(
            survey.devices[1:], devices[1:], errors[len(values) :], strict=True
        )
    }
    fitted_scenario = Scenario.from_dict(table, f"{scenario.name}, calibrated")
    notes = _notes(fitted_scenario, survey, grouped, links, physics)
    return Calibration(fitted_scenario, rmse_db, settings, powers, offsets, tuple(notes))


def _noise(
    scenario: Scenario,
    survey: MatchedSurvey,
    grouped: ReferencePoints,
    links: SurveyLinks,
    physics: PhysicsFit,
) -> tuple[Noise, DetectionCurve]:
    """The main device's noise. What the survey cannot measure stays as the scenario has it."""
    noise, main = scenario.noise.in_effect, survey.devices[0]
    steady = steady_links(links, physics.door_spread) & (links.device == 0)[:, None]
    measured = fit_noise(survey.rss, survey.time, grouped, steady & links.well_heard, noise)
    noise = noise.model_copy(update={"enabled": True, **measured})
    misses = DetectionCurve(main.sensitivity_dbm, noise.miss_width_db, noise.miss_rate)
    if (links.heard == 0).any() and np.median(links.scans) < MIN_SCANS:
        limit, width, lost, _ = physics.observations.censoring
        misses = DetectionCurve(limit + main.offset_db, width / LOGISTIC_SD, lost)
    misses = _misses(survey, links, steady, 0, misses, noise)
    update = {"miss_width_db": round(misses.width_db, 2), "miss_rate": round(misses.miss_rate, 3)}
    missed = bool((links.heard < links.scans[:, None]).any())
    return noise.model_copy(update={"misses": missed, **update}), misses


def _misses(
    survey: MatchedSurvey,
    links: SurveyLinks,
    steady: NDArray[np.bool_],
    device: int,
    prior: DetectionCurve,
    noise: Noise,
) -> DetectionCurve:
    point, ap = np.nonzero(steady & (links.device == device)[:, None])
    own = survey.devices[device]
    reported = PIVOT_DBM + own.slope * (links.mean[point, ap] - PIVOT_DBM) + own.offset_db
    return prior.refitted(reported, links.heard[point, ap], links.scans[point], noise.fast_db)


def _shadowing(links: SurveyLinks, physics: PhysicsFit, residual: bool) -> dict[str, float]:
    """With a residual, random shadowing stands only for what that misses between the points."""
    field, distance, fading = physics.observations.error_model
    if residual:
        model = physics.door_effects.added_to(physics.model)
        _, unsure, _ = leave_one_out(model, physics.observations)
        field = min(np.sqrt(max(np.median(unsure[links.heard > 0]) - fading**2, 0)), field)
        places = np.unique(links.points, axis=0)
        distance = min(np.median(KDTree(places).query(places, 2)[0][:, 1]), distance)
    sizes = {"shadowing_db": field, "shadowing_distance": max(distance, 0.5), "fading_db": fading}
    sizes |= {"visit_db": 0.0, "visit_gain_db": 0.0}  # one survey cannot tell these from fading
    return {key: round(float(size), 2) for key, size in sizes.items()}


def _devices(
    survey: MatchedSurvey,
    links: SurveyLinks,
    physics: PhysicsFit,
    solution: Solution,
    noise: Noise,
    main: DetectionCurve,
) -> list[dict[str, Any]]:
    """The powers and the residual already hold the main device's own gains, so it gets none."""
    entries = [device.model_dump(exclude_unset=True) for device in survey.devices]
    entries[0] |= {"sensitivity_dbm": round(main.sensitivity_dbm, 1), "per_ap_db": 0.0}
    entries[0] |= {"noise_db": 0.0, "stale_rate": None}
    if len(entries) == 1:
        return entries
    misfit = links.mean - solution.level - field_db(physics.observations, solution.level)
    steady = steady_links(links, physics.door_spread)
    for number, step in enumerate(solution.step[len(physics.values) :].tolist(), 1):
        device = survey.devices[number]
        misses = _misses(survey, links, steady, number, main, noise)
        entries[number] |= {
            "offset_db": round(float(np.clip(device.offset_db + device.slope * step, -60, 60)), 2),
            "sensitivity_dbm": round(misses.sensitivity_dbm, 1),
            "per_ap_db": _spread_by_ap(
                misfit, links.well_heard & (links.device == number)[:, None]
            ),
        }
    return entries


def _spread_by_ap(misfit: NDArray[np.float64], used: NDArray[np.bool_]) -> float:
    """The part of the errors that all links of one access point share."""
    misfit = np.where(used, misfit, 0)
    counts = used.sum(axis=0)
    cross_products = (misfit.sum(axis=0) ** 2 - (misfit**2).sum(axis=0)).sum()
    shared = cross_products / max(counts @ (counts - 1), 1)
    return round(float(np.sqrt(np.clip(shared, 0, 900))), 2)


def _residual(
    names: list[str], links: SurveyLinks, physics: PhysicsFit, solution: Solution
) -> dict:
    position = links.position
    weights = np.zeros((position.max() + 1, len(names)))
    np.add.at(weights, position, field_weights(physics.observations, solution.level))
    return {
        "distance": round(physics.observations.error_model.distance, 3),
        "points": links.points[np.unique(position, return_index=True)[1]].round(3).tolist(),
        "weights_db": dict(zip(names, (weights.T.round(3) + 0.0).tolist(), strict=True)),
    }


def _notes(
    scenario: Scenario,
    survey: MatchedSurvey,
    grouped: ReferencePoints,
    links: SurveyLinks,
    physics: PhysicsFit,
) -> list[str]:
    noise, silent = scenario.noise, np.delete(scenario.ap_names, survey.aps).tolist()
    notes = [
        f"Fitted to {np.count_nonzero(links.heard):,} heard and {np.sum(links.heard == 0):,} "
        f"unheard links at {links.position.max() + 1:,} points.",
        f"Noise, dB: {noise.fast_db:.1f} from scan to scan, {noise.fading_db:.1f} fading, "
        f"{noise.shadowing_db:.1f} shadowing"
        + (" beyond the residual." if scenario.residual else ", and no residual."),
    ]
    if len(guesses(scenario, survey.door_open[links.scan])) > 1:
        notes.append(f"Doors with no label fit best as {DOOR_NOTES[physics.guess]}.")
    if grouped.found > len(grouped.scans):
        warn(f"fitted to a random {len(grouped.scans):,} of the survey's {grouped.found:,} points")
    if silent:
        warn(f"never heard, so their power moved by the median change: {listed(silent)}")
    return notes
