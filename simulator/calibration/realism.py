"""The survey's statistics beside those of scans that the fitted scenario generates."""

import math

import numpy as np

from doorwave_base.scans import Scans
from doorwave_base.scheduler import use_scheduler
from simulator.calibration.links import ReferencePoints
from simulator.calibration.physics import ROUGH, coarsened
from simulator.calibration.survey import MatchedSurvey
from simulator.measurement.dataset import generate
from simulator.measurement.statistics import scan_statistics
from simulator.scenario.scenario import Scenario

MAX_SIMULATED_SCANS = 30  # at a point; as many as public surveys take


def real_and_simulated(
    fitted: Scenario,
    survey: MatchedSurvey,
    grouped: ReferencePoints,
    guess: str,
    workers: int | None,
) -> dict[str, tuple[float, float]]:
    """For the main device at its own points, with the doors as the fit took them to be."""
    is_main = grouped.device == 0
    points = grouped.points[is_main]
    by_point = [grouped.scans[point][:MAX_SIMULATED_SCANS] for point in np.flatnonzero(is_main)]
    scans = int(np.median([len(rows) for rows in by_point]))
    is_unlabelled = np.asarray(np.isnan(survey.door_open).all(axis=0))
    doors = [
        door.model_copy(update={"state": guess}) if unlabelled and door.state == "moving" else door
        for door, unlabelled in zip(fitted.doors, is_unlabelled, strict=True)
    ]
    campaign = {"points": points.tolist(), "scans": scans, "device": fitted.survey.device}
    changes = {
        "doors": tuple(doors),
        "survey": fitted.survey.model_validate(campaign | {"rate_hz": fitted.survey.rate_hz}),
        "test": fitted.test.model_validate({"count": 0}),
        "walks": fitted.walks.model_validate({}),
        "changes": (),
    }
    rough = coarsened(fitted, ROUGH).model_copy(update=changes)
    with use_scheduler(workers):
        rss = generate(rough)["survey"]["rss"].to_numpy()

    def statistics(readings: np.ndarray, xyz: np.ndarray) -> dict[str, float]:
        names = tuple(fitted.ap_names)
        return scan_statistics(Scans(readings, names, xyz[:, :2], floor=fitted.floor_at(xyz[:, 2])))

    rows = np.concatenate(by_point)
    readings = np.full((len(rows), rss.shape[2]), np.nan, np.float32)
    readings[:, survey.aps] = survey.rss[rows]
    real = statistics(readings, survey.points[rows])
    simulated = statistics(rss.reshape(-1, rss.shape[2]), points.repeat(scans, axis=0))
    pairs = {label: (value, simulated[label]) for label, value in real.items()}
    return {label: pair for label, pair in pairs.items() if not math.isnan(sum(pair))}
