"""Calibration on simulated and real surveys, and what `augment` is worth on real scans.

python -m benchmarks.calibration DATA_FOLDER [recovery|speed|maps|transfer] [SITE] [OFFSET]
"""

import sys
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from sklearn.neural_network import MLPRegressor

import doorwave as dw
from benchmarks.timing import show
from simulator.calibration.augmentation import draw_readings
from simulator.calibration.detection import DetectionCurve
from simulator.calibration.prediction import Prediction
from simulator.plan.floors import footprint
from simulator.plan.heights import table_points
from simulator.scenario.residual import residual_db

DRAWING = "hcxy/three_buildings.dxf.gz"
SITES = {
    "hcxy": (DRAWING, {"shift": (1106.85, 770.9), "crop": (845, 865, 990, 940)}),
    "ble-flat": ("ble-flat/plan.geojson", {}),
    "cetc331": (
        DRAWING,
        {
            "mirror": True,
            "rotate_deg": 90,
            "shift": (282.3, -137.95),
            "crop": (-10, 0, 70, 80),
            "floors": [(43, 10, 64, 75), (18, 10, 40, 75), (-6, 34, 14, 48, 48.9, -22.4, 180)],
            "layers": {"房间": "wall", "旁边的大房子": "wall"},
        },
    ),
}
SEEDS = range(2)
SCANS = 40  # at each point of a synthetic table, as `augment` has by default
MIN_BIN_LINKS = 200  # with fewer, chance alone moves a share by more than 3 points


def load_site(folder: Path, name: str) -> tuple[dw.Scenario, dw.Scans, dw.Scans]:
    real, (drawing, options) = folder / "real", SITES[name]
    access_points = dw.read_access_points(real / name / "access-points.csv")
    scenario = dw.import_plan(real / drawing, access_points=access_points, **options).scenario
    survey, test = (dw.read_scans(real / name / f"{part}.csv.gz") for part in ("survey", "test"))
    names = tuple(scenario.ap_names)
    return scenario, survey.heard_by(names), test.heard_by(names)


def point_numbers(scans: dw.Scans) -> np.ndarray:
    """Each scan's point, sorted by floor, x and y."""
    keys = scans.xy if scans.floor is None else np.column_stack([scans.floor, scans.xy])
    return np.unique(keys, axis=0, return_inverse=True)[1].ravel()


def rms(values) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def points_in(scenario: dw.Scenario, scans: dw.Scans) -> np.ndarray:
    """(x, y, z) in a scenario that may number its floors from another start than the scans."""
    floor = None if scans.floor is None else scans.floor - scans.floor.min() + scenario.floors[0]
    return table_points(scenario, scans.xy, scans.z, floor)


def as_built(drawn: dw.Scenario, seed: int) -> dw.Scenario:
    """The powers, and the loss of each construction of wall, differ at random from the drawing."""
    rng = np.random.default_rng(seed)
    loss = {wall.construction: rng.uniform(2, 12) for wall in drawn.walls}
    return drawn.replace(
        walls=[w.model_copy(update={"loss_db": loss[w.construction]}) for w in drawn.walls],
        access_points=[
            ap.model_copy(update={"power_dbm": ap.power_dbm + rng.uniform(-8, 2)})
            for ap in drawn.access_points
        ],
        survey={"scans": 30, "rate_hz": 1 / 600},
    )


def recovery(name: str, labels: bool) -> dict[str, object]:
    """RMS errors of the fitted losses and powers."""
    drawn, walls, powers, moved = dw.load(name), [], [], 0
    # No survey point lies behind an outer wall, so nothing measures its loss.
    inside = footprint(drawn).buffer(-0.5)
    inner = {w.construction for w in drawn.walls if inside.intersects(shapely.LineString(w.points))}
    for seed in SEEDS:
        truth = as_built(drawn, seed)
        survey = dw.to_scans(dw.generate(truth, seed))
        survey = survey if labels else replace(survey, door_open=None, doors=())
        guess = drawn.replace(walls=[w.model_copy(update={"loss_db": 5.0}) for w in drawn.walls])
        result = dw.calibrate(guess, survey)
        triples = zip(drawn.walls, result.scenario.walls, truth.walls, strict=True)
        error_db = {
            wall.construction: found.loss_db - true.loss_db for wall, found, true in triples
        }
        walls += [error_db[kind] for kind in inner]
        pairs = zip(result.scenario.access_points, truth.access_points, strict=True)
        powers += [found.power_dbm - true.power_dbm for found, true in pairs]
        moved += len(result.moved_m)
    errors = {"inner walls, dB": rms(walls), "powers, dB": rms(powers)}
    return {"scenario": name, "door labels": labels, **errors, "wrongly moved": moved}


def speed() -> dict[str, object]:
    scenario = dw.office(160)
    truth = as_built(scenario, 0)
    survey = dw.to_scans(dw.generate(truth))
    start, cpu_start = time.perf_counter(), time.process_time()
    result = dw.calibrate(scenario, survey)
    times = {"seconds": time.perf_counter() - start, "CPU": time.process_time() - cpu_start}
    pairs = zip(result.scenario.access_points, truth.access_points, strict=True)
    triples = zip(scenario.walls, result.scenario.walls, truth.walls, strict=True)
    wall_db = {wall.construction: found.loss_db - true.loss_db for wall, found, true in triples}
    errors = {
        "walls, dB": rms(list(wall_db.values())),
        "powers, dB": rms([found.power_dbm - true.power_dbm for found, true in pairs]),
        "wrongly moved": len(result.moved_m),
    }
    size = {"access points": len(scenario.access_points), "scans": len(survey)}
    return {"doors": len(scenario.doors), **size, **times, **errors}


def maps(scenario: dw.Scenario, survey: dw.Scans, offset: int) -> None:
    """RMSE of the means of links heard in four scans of five, at points that the fit never saw."""
    number = point_numbers(survey)
    result = dw.calibrate(scenario, survey.take(number % 5 == offset))
    first = survey.take(np.unique(number, return_index=True)[1])
    points = points_in(result.scenario, first)
    by_point = pd.DataFrame(survey.rss).groupby(number)
    mean, share = by_point.mean().to_numpy(), (by_point.count().T / by_point.size()).T.to_numpy()
    used = (np.arange(len(points)) % 5 == offset)[:, None]
    known = (share >= 0.8) & used
    scored = (share >= 0.8) & ~used & known.any(axis=0)

    given = np.array([ap.position for ap in scenario.access_points])
    distance = cdist(points_in(scenario, first), given)
    design = np.dstack([np.tile(np.eye(len(given)), (len(points), 1, 1)), np.log10(distance)])
    levels = {"log-distance": design @ np.linalg.lstsq(design[known], mean[known], rcond=None)[0]}
    fitted = result.scenario
    radio_map = dw.trace(fitted.without_residual(), points)
    levels["physics"] = radio_map.rss_array(fitted.door_state())[0]
    residual = residual_db(fitted.residual, fitted.ap_names, points)
    levels["physics and residual"] = levels["physics"] + residual
    rows = [{"model": name, "RMSE, dB": rms((m - mean)[scored])} for name, m in levels.items()]
    show("Maps from a fifth of the points", rows)
    campaign = {"survey": {"points": points.tolist(), "scans": 30}, "test": {"count": 0}}
    simulated = dw.generate(fitted.replace(**campaign))["survey"]["rss"].notnull().mean("time")
    bins = {"all": ~used & np.isfinite(share)}
    for centre in range(-35, -100, -10):
        bins[str(centre)] = ~used & (abs(levels["physics and residual"] - centre) < 5)
    rows = [
        {"map, dBm": name, "links": int(chosen.sum()), "real": 100 * share[chosen].mean()}
        | {"simulated": 100 * simulated.to_numpy()[chosen].mean()}
        for name, chosen in bins.items()
        if chosen.sum() >= MIN_BIN_LINKS
    ]
    show("Heard at those points, %", rows)
    print(result.summary())


def learner_errors(training: dw.Scans, test: dw.Scans) -> dict[str, float]:
    """Mean horizontal error of single scans, for four learners that see only readings and xy."""
    point = np.unique(training.xy, axis=0, return_inverse=True)[1].ravel()
    centre = training.xy.mean(axis=0)

    def linear(rss: np.ndarray) -> np.ndarray:
        return np.nan_to_num(rss.astype(float) + 100) / 40

    def powed(rss: np.ndarray) -> np.ndarray:
        return (np.nan_to_num(rss.astype(float) + 105).clip(min=0) / 105) ** np.e

    def three_nearest(encode, metric: str) -> np.ndarray:
        fingerprints = pd.DataFrame(encode(training.rss)).groupby(point).mean()
        distance = cdist(encode(test.rss), fingerprints, metric)
        nearest = np.argsort(distance, axis=1)[:, :3]
        weight = 1 / (np.take_along_axis(distance, nearest, 1)[..., None] + 1e-6)
        return (np.unique(training.xy, axis=0)[nearest] * weight).sum(axis=1) / weight.sum(axis=1)

    def network(seed: int) -> np.ndarray:
        epochs = max(25, 200_000 // len(training))
        options = {"learning_rate_init": 2e-3, "max_iter": epochs, "random_state": seed}
        model = MLPRegressor(hidden_layer_sizes=(128, 128), **options)
        model.fit(linear(training.rss), (training.xy - centre) / 10)
        return centre + 10 * model.predict(linear(test.rss))

    def error(found: np.ndarray) -> float:
        return np.linalg.norm(np.where(np.isnan(found), centre, found) - test.xy, axis=1).mean()

    return {
        "wknn": error(three_nearest(linear, "euclidean")),
        "sorensen": error(three_nearest(powed, "braycurtis")),
        "network": np.mean([error(network(seed)) for seed in (0, 1)]),
        "joint": error(dw.JointLocalizer().fit(training.rss, training.xy).predict(test.rss)),
    }


def gaussian_process(survey: dw.Scans, like: dw.Scans) -> dw.Scans:
    """No floor plan: a process for each access point, sampled where and as `augment` does."""

    def located(table: dw.Scans) -> np.ndarray:
        return np.column_stack(
            [table.xy, 20.0 * (table.floor if table.floor is not None else 0 * table.xy[:, 0])]
        )

    number = point_numbers(survey)
    points, targets = (
        located(survey)[np.unique(number, return_index=True)[1]],
        located(like)[::SCANS],
    )
    by_point = pd.DataFrame(survey.rss).groupby(number)
    share = (by_point.count().T / by_point.size()).T.to_numpy()
    mean = by_point.mean().to_numpy(float)
    # Silence counts as the weakest reading, or else nothing would tell where a signal ends.
    filled = np.where(np.isnan(mean) & (share.mean() < 0.8), np.nanmin(mean), mean)
    filled = np.where(np.isnan(filled), np.nanmean(filled, axis=0), filled)
    centre = filled.mean(axis=0)
    process = GaussianProcessRegressor(100 * Matern(10, nu=0.5) + WhiteKernel(10))
    process.fit(points, filled - centre)
    inverse = np.linalg.inv(process.kernel_(points))
    left_out = filled - process.alpha_ / inverse.diagonal()[:, None]
    level, sd = process.predict(targets, return_std=True)
    probability = DetectionCurve.of_shares(left_out, share).probability(level + centre)
    # Its own variance includes the jumps to silence, so the heard links' error sets the scale.
    error_db = rms((left_out - mean)[share > 0])
    predicted = Prediction(level + centre, (error_db * sd / np.median(sd)) ** 2, probability)
    rss = draw_readings(predicted, SCANS, 0, np.arange(len(centre)), np.random.default_rng(0))
    return replace(like, rss=rss.reshape(like.rss.shape).round().astype(np.float32))


def without_survey(scenario: dw.Scenario, like: dw.Scans) -> dw.Scans:
    """The scenario as it was imported, at the same points."""
    first = like.take(slice(None, None, SCANS))
    points = points_in(scenario, first).tolist()
    campaign = {"survey": {"points": points, "scans": SCANS}, "test": {"count": 0}}
    return dw.to_scans(dw.generate(scenario.replace(**campaign)))


def transfer(scenario: dw.Scenario, survey: dw.Scans, test: dw.Scans, offset: int) -> None:
    tables = {"the whole survey": survey}
    for name, every in ("fifth", 5), ("tenth", 10):
        part = tables[f"a {name}"] = survey.take(point_numbers(survey) % every == offset)
        augmented = tables[f"a {name}, augmented"] = dw.augment(scenario, part, scans=SCANS)
        if every == 5:
            tables["a fifth, Gaussian process"] = gaussian_process(part, augmented)
            tables["no survey"] = without_survey(scenario, augmented)
    errors = pd.DataFrame({name: learner_errors(table, test) for name, table in tables.items()}).T
    errors["ratio"] = np.exp(np.log(errors / errors.iloc[0]).mean(axis=1))
    show("Mean error of real scans, m", errors.reset_index(names="training").to_dict("records"))


def main(folder: str, part: str = "transfer", site: str = "hcxy", offset: str = "0") -> None:
    warnings.simplefilter("ignore")
    if part == "recovery":
        rows = [recovery(name, labels) for name in ("two-labs", "office") for labels in (1, 0)]
        show("Recovery from simulated surveys: RMS error", rows)
    elif part == "speed":
        show("Calibration", [speed()])
    elif part == "maps":
        maps(*load_site(Path(folder), site)[:2], int(offset))
    else:
        transfer(*load_site(Path(folder), site), int(offset))


if __name__ == "__main__":
    main(*sys.argv[1:])
