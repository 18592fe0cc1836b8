"""Calibration on simulated surveys and on a real building, and what it is worth for localizing.

python -m benchmarks.calibration DATA_FOLDER [FIFTH]
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from scipy.spatial.distance import cdist

import scenarios
from benchmarks.datasets import load, mean_error
from benchmarks.timing import show
from doorwave.tables import read_access_points
from localization import Scans, methods
from localization.papers.fingerprints import mean_heard
from scenarios.scans import to_scans
from simulator import Scenario, generate, trace
from simulator.calibration import calibrate
from simulator.plan.floors import footprint
from simulator.plan.heights import table_points
from simulator.plan.importing import import_plan
from simulator.scenario.residual import residual_db

SHIFT, CROP = (1106.85, 770.9), (845, 865, 990, 940)
METHODS = "wknn", "sorensen", "joint"
SEEDS = range(3)


def recovery(name: str, shadowing_db: float, labels: bool) -> dict[str, object]:
    """RMS errors, when powers and each material's loss differ at random from the plan's."""
    plan, walls, powers, start = scenarios.load(name), [], [], time.perf_counter()
    # No survey point lies behind an outer wall, so nothing measures its loss.
    inside = footprint(plan).buffer(-0.5)
    inner = {w.construction for w in plan.walls if inside.intersects(shapely.LineString(w.points))}
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        loss = {
            kind: rng.uniform(2, 12) for kind in dict.fromkeys(w.construction for w in plan.walls)
        }
        truth = plan.replace(
            walls=[w.model_copy(update={"loss_db": loss[w.construction]}) for w in plan.walls],
            access_points=[
                ap.model_copy(update={"power_dbm": ap.power_dbm + rng.uniform(-8, 2)})
                for ap in plan.access_points
            ],
            noise={"shadowing_db": shadowing_db},
            survey={"hours": 8, "rate_hz": 1 / 120},
        )
        survey = to_scans(generate(truth, seed))
        survey = survey if labels else replace(survey, door_open=None, doors=())
        guess = plan.replace(walls=[w.model_copy(update={"loss_db": 5.0}) for w in plan.walls])
        fitted = calibrate(guess, survey).scenario
        pairs = zip(plan.walls, fitted.walls, strict=True)
        found_db = {drawn.construction: found.loss_db for drawn, found in pairs}
        walls += [found_db[kind] - loss[kind] for kind in inner]
        pairs = zip(fitted.access_points, truth.access_points, strict=True)
        powers += [found.power_dbm - true.power_dbm for found, true in pairs]
    return {
        "plan": name,
        "shadowing, dB": shadowing_db,
        "door labels": labels,
        "inner walls, dB": rms(walls),
        "powers, dB": rms(powers),
        "seconds each": (time.perf_counter() - start) / len(SEEDS),
    }


def rms(values) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def map_errors(plan: Scenario, fitted: Scenario, survey: Scans, spot, used) -> list[dict]:
    """RMSE of the means of links heard in four scans of five, at the points not `used`."""
    points = table_points(plan, survey.xy)[np.unique(spot, return_index=True)[1]]
    mean = mean_heard(survey.rss, spot)
    well_heard = np.array([np.isfinite(survey.rss[spot == n]).mean(0) for n in range(len(points))])
    well_heard = well_heard >= 0.8

    distance = cdist(points, [ap.position for ap in plan.access_points])
    aps = distance.shape[1]
    design = np.dstack([np.tile(np.eye(aps), (len(points), 1, 1)), np.log10(distance)])
    known = well_heard & used[:, None]
    maps = {"log-distance": design @ np.linalg.lstsq(design[known], mean[known], rcond=None)[0]}
    bare = plan.replace(propagation={"model": "log_distance"})
    bare = calibrate(bare, survey.take(used[spot])).scenario
    maps["log-distance and residual"] = trace(bare, points).rss_array(plan.door_state())[0]
    radio_map, residual = (
        trace(fitted.without_residual(), points),
        residual_db(fitted.residual, plan.ap_names, points),
    )
    for state, doors in ("closed", []), ("open", plan.door_names):
        physics = radio_map.rss_array(plan.door_state(doors))[0]
        maps[f"physics, doors {state}"] = physics
        maps[f"physics and residual, doors {state}"] = physics + residual
    scored = well_heard & ~used[:, None]
    return [{"model": name, "RMSE, dB": rms((m - mean)[scored])} for name, m in maps.items()]


def localization(fitted: Scenario, survey: Scans, fifth: Scans, test: Scans) -> list[dict]:
    """Real test scans, located from real surveys and from synthetic ones at the survey's points."""
    campaign = {"points": np.unique(survey.xy, axis=0).tolist(), "hours": 8, "rate_hz": 30 / 28800}
    synthetic = fitted.replace(survey=campaign)
    mean_only = synthetic.replace(noise={"shadowing_db": 0, "fading_db": 0})

    def made(scenario: Scenario) -> list[Scans]:
        scans = (to_scans(generate(scenario, seed)) for seed in SEEDS)
        return [Scans(each.rss, each.access_points, each.xy) for each in scans]

    def with_fifth(scans: Scans) -> Scans:
        new = cdist(scans.xy, np.unique(fifth.xy, axis=0)).min(axis=1) > 0.01
        rss, xy = np.vstack([fifth.rss, scans.rss[new]]), np.vstack([fifth.xy, scans.xy[new]])
        return Scans(rss, fifth.access_points, xy)

    smooth = made(mean_only)
    surveys = {
        "the whole real survey": [survey],
        "the real fifth": [fifth],
        "synthetic": made(synthetic),
        "synthetic, no random shadowing or fading": smooth,
        "the real fifth, and that at the other points": [with_fifth(scans) for scans in smooth],
        "synthetic, physics alone": made(mean_only.replace(residual=None)),
    }

    def error(name: str, scans: Scans) -> float:
        return mean_error(methods.locate(methods.fit(methods.make(name), scans), test), test)

    return [
        {"survey": label} | {name: np.mean([error(name, s) for s in draws]) for name in METHODS}
        for label, draws in surveys.items()
    ]


def main(folder: Path, fifth: int) -> None:
    cases = (0.0, True), (3.0, True), (3.0, False)
    rows = [recovery(name, *case) for name in ("two-labs", "office") for case in cases]
    show("Recovery from simulated surveys: RMS error", rows)

    building = folder / "real" / "hcxy"
    access_points = read_access_points(building / "access-points.csv")
    drawing = building / "three_buildings.dxf.gz"
    plan = import_plan(drawing, shift=SHIFT, crop=CROP, access_points=access_points).scenario
    survey, test = load(folder, "hcxy")
    survey = survey.heard_by(tuple(plan.ap_names))
    spot = np.unique(survey.xy, axis=0, return_inverse=True)[1].ravel()
    used = np.arange(spot.max() + 1) % 5 == fifth
    start = time.perf_counter()
    fitted = calibrate(plan, survey.take(used[spot])).scenario
    title = f"HCXY, fitted on {used.sum()} points in {time.perf_counter() - start:.0f} s"
    show(title, map_errors(plan, fitted, survey, spot, used))
    rows = localization(fitted, survey, survey.take(used[spot]), test)
    show("HCXY, mean error of single real scans in metres", rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0)
