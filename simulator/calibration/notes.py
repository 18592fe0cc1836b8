"""What a calibration found and guessed, in sentences for its summary."""

import numpy as np
from numpy.typing import NDArray

from doorwave_base.errors import listed
from simulator.calibration.doors import guesses
from simulator.calibration.links import SurveyLinks
from simulator.calibration.parameters import Parameter
from simulator.calibration.result import Fitted
from simulator.calibration.survey import MatchedSurvey
from simulator.calibration.validation import LOG_DISTANCE, PHYSICS
from simulator.scenario.scenario import Scenario

MIN_PLAN_GAIN = 0.05  # of the RMSE, to count as better: about the left-out figure's own error
DOOR_NOTES = {
    "closed": "closed",
    "open": "open; map them with every door open",
    "moving": "moving, and open for the share of time that the scenario gives them",
}


def access_point_findings(
    scenario: Scenario, survey: MatchedSurvey, is_estimated: NDArray, moved_m: dict[str, float]
) -> list[str]:
    """Those that were moved far, and those that were never heard."""
    findings = []
    far = [scenario.access_points[ap] for ap in survey.known[is_estimated[: len(survey.known)]]]
    if far:
        places = [
            "{} by {:.0f} m to ({:.1f}, {:.1f}, {:.1f})".format(
                ap.name, moved_m[ap.name], *ap.position
            )
            for ap in far
        ]
        findings.append(
            f"access points far from where the scenario had them, so moved: {listed(places, 8)}"
        )
    if silent := np.delete(scenario.ap_names, survey.aps).tolist():
        findings.append(f"never heard, so their power moved by the median change: {listed(silent)}")
    return findings


def fit_notes(
    scenario: Scenario,
    survey: MatchedSurvey,
    links: SurveyLinks,
    door_guess: str,
    rmse_db: dict[str, float],
) -> list[str]:
    noise = scenario.noise
    notes = [
        f"Fitted to {np.count_nonzero(links.heard):,} heard and {np.sum(links.heard == 0):,} "
        f"unheard links at {links.position.max() + 1:,} points.",
        f"Noise, dB: {noise.fast_db:.1f} from scan to scan, {noise.fading_db:.1f} fading, "
        f"{noise.shadowing_db:.1f} shadowing"
        + (" beyond the residual." if scenario.residual else ", and no residual."),
    ]
    if len(guesses(scenario, survey.door_open[links.scan])) > 1:
        notes.append(f"Doors with no label fit best as {DOOR_NOTES[door_guess]}.")
    uses_walls = scenario.propagation.model != "log_distance"
    if rmse_db and uses_walls and rmse_db[PHYSICS] > (1 - MIN_PLAN_GAIN) * rmse_db[LOG_DISTANCE]:
        notes.append(
            f"The floor plan does no better than log-distance here: {rmse_db[PHYSICS]:.1f} dB "
            f"against {rmse_db[LOG_DISTANCE]:.1f}. Walls may be missing or wrong, or the survey's "
            "links cross too few of them."
        )
    return notes


def loss_notes(settings: dict[Parameter, Fitted]) -> list[str]:
    names = [
        p.name for p, each in settings.items() if each.after is not None and p.is_odd(each.after)
    ]
    note = (
        f"Losses far from those of the drawn material: {'; '.join(names)}. They suit this survey, "
        "but the floor plan may have these in the wrong place, or of the wrong material."
    )
    return [note] if names else []
