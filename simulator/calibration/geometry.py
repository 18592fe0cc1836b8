"""What the user may have got wrong about positions, found before any loss is fitted."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doorwave_base.errors import InputError, listed
from simulator.calibration import placing
from simulator.calibration.alignment import MAX_OUTSIDE_M, align, metres_outside
from simulator.calibration.multi_wall import HeardLinks, positions
from simulator.calibration.physics import with_access_points
from simulator.calibration.survey import MatchedSurvey
from simulator.scenario.scenario import Scenario


class Geometry(NamedTuple):
    """A scenario in the survey's coordinates, with every access point that was heard."""

    scenario: Scenario
    given: NDArray[np.float64]
    """Where the user's own access points stood, in those coordinates."""
    is_estimated: NDArray[np.bool_]
    """By the survey's column: whether the position comes from the survey alone."""
    findings: list[str]


def correct_geometry(
    scenario: Scenario,
    survey: MatchedSurvey,
    points: NDArray[np.float64],
    level: NDArray[np.float64],
    used: NDArray[np.bool_],
    *,
    can_align: bool,
    can_move: bool,
    workers: int | None,
) -> Geometry:
    """`level` (point, column) is NaN where not heard. Only the `used` links decide anything."""
    known, findings = len(survey.known), []
    silent = used & np.isnan(level)
    # An access point that no used link heard can only be placed by the others.
    level = np.where(used | np.isnan(np.where(used, level, np.nan)).all(axis=0), level, np.nan)
    if can_align and known:
        scenario, description = align(scenario, _heard(scenario, survey, points, level), workers)
        findings += [f"the scenario did not match the survey: {description}"] if description else []
    findings += _check_overlap(scenario, points)

    given = positions(scenario)
    is_estimated = np.arange(level.shape[1]) >= known
    if not (can_move or survey.missing):
        return Geometry(scenario, given, is_estimated, findings)
    search = placing.GridSearch(scenario, _heard(scenario, survey, points, level), points)
    if can_move and known:
        heard = with_access_points(scenario, survey.known)
        found = given.copy()
        links = level[:, :known], silent[:, :known]
        found[survey.known] = placing.far_off(heard, search, *links, points, workers)
        is_estimated[:known] = (found != given).any(axis=1)[survey.known]
        scenario = placing.with_positions(scenario, found)
    if survey.missing:
        limit_dbm = placing.silence_limit_dbm(level)
        found = placing.missing(search, level[:, known:], silent[:, known:], limit_dbm)
        power_dbm = float(np.median([ap.power_dbm for ap in scenario.access_points]))
        new = [
            {"name": name, "position": position, "power_dbm": power_dbm}
            for name, position in zip(survey.missing, found.tolist(), strict=True)
        ]
        scenario = scenario.replace(access_points=[*scenario.access_points, *new])
        findings.append(
            f"the scenario lacks {len(new):,} of the {level.shape[1]:,} access points that were "
            f"heard, so their positions are estimated: {listed(survey.missing, 8)}"
        )
    return Geometry(scenario, given, is_estimated, findings)


def _heard(
    scenario: Scenario, survey: MatchedSurvey, points: NDArray, level: NDArray
) -> HeardLinks:
    """The links of the scenario's own access points, numbered as it has them."""
    by_ap = np.full((len(points), len(scenario.access_points)), np.nan)
    by_ap[:, survey.known] = level[:, : len(survey.known)]
    return HeardLinks.of(points, by_ap)


def _check_overlap(scenario: Scenario, points: NDArray[np.float64]) -> list[str]:
    """Refuses a survey far from the walls, and returns a finding for one that lies beside them."""
    outside_m = metres_outside(scenario, points) if scenario.walls else 0
    remedy = (
        "they must share coordinates, or the scenario must have three of the survey's access "
        "points in the floor plan's coordinates"
    )
    if outside_m > MAX_OUTSIDE_M:
        x, y = np.median(points[:, :2], axis=0)
        raise InputError(
            f"the survey lies round ({x:.0f}, {y:.0f}), far from the floor plan's walls, and "
            f"cannot be aligned with them; {remedy}"
        )
    # A scenario of a wall or two has no inside.
    if outside_m > 0 and sum(len(wall.points) - 1 for wall in scenario.walls) > 3:
        return [f"most of the survey lies outside the floor plan's walls; to match, {remedy}"]
    return []
