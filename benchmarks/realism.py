"""Simulated scans beside real ones: python -m benchmarks.realism DATA_FOLDER

docs/traces.md credits the data sets, and defines the figures.
"""

import gzip
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

import doorwave as dw
from benchmarks.timing import show
from localization import methods
from scenarios.variants import with_each
from simulator.measurement.statistics import STRONG_DBM, scan_statistics
from simulator.scenario.noise import PROFILES

SPLITS = "dsi1", "lib1", "tut1", "tut2", "tut3"
BUILT_IN = "office", "two-labs"
NEAR_METRES = 1.5
DROP_DB = 10
CAR_PARK_DAYS = 0, 5, 12, 19, 54, 89  # on which each of its surveys began
SESSION_SCANS = 20  # at each of its points

Pair = tuple[dw.Scans, dw.Scans | None]


def real_sets(real: Path) -> dict[str, Pair]:
    files = {name: (f"splits/{name}-survey", f"splits/{name}-test") for name in SPLITS}
    files |= {name: (f"{name}/survey", f"{name}/test") for name in ("cetc331", "hcxy", "car-park")}
    files["uji"] = "ujiindoorloc/trainingData", "ujiindoorloc/validationData"
    files["ble-flat"] = "ble-flat/survey", "ble-flat/test"
    sets: dict[str, Pair] = {
        name: (dw.read_scans(real / f"{survey}.csv.gz"), dw.read_scans(real / f"{test}.csv.gz"))
        for name, (survey, test) in files.items()
    }
    return sets | {"uminho": (uminho(real / "uminho"), None)}


def uminho(folder: Path) -> dw.Scans:
    with gzip.open(folder / "rssis.csv.gz", "rt") as file:
        rows = file.read().splitlines()
    scans = [dict(item.split(":") for item in row.split(",") if item) for row in rows]
    table = pd.DataFrame(scans).astype(np.float32)
    xy = np.loadtxt(folder / "coordinates.csv.gz", delimiter=",")[:, :2]
    return dw.Scans(table.to_numpy(), tuple(table.columns), xy)


def with_doors_shut(scenario: dw.Scenario) -> dw.Scenario:
    return with_each(scenario, "doors", state="closed")


def building() -> dw.Scenario:
    """An office floor that is large and lossy enough for links of every level."""
    office = with_doors_shut(dw.office(doors=48, seed=1, access_points=32))
    office = with_each(office, "access_points", power_dbm=10)
    return office.replace(propagation={"clutter_db_per_m": 0.5})


def simulated(office: dw.Scenario, device: str) -> Pair:
    survey: dict = {"device": device, "scans": 30, "rate_hz": 0.25}
    if device == "fixed_receiver":  # as at UMinho: every 20 minutes for ten days
        survey |= {"count": 30, "scans": 720, "rate_hz": 1 / 1200}
    data = dw.generate(office.replace(survey=survey, test={"count": 400, "devices": [device]}))
    test = None if device == "fixed_receiver" else dw.to_scans(data, "test")
    return dw.to_scans(data), test


def figures(survey: dw.Scans, test: dw.Scans | None) -> dict[str, float]:
    found = scan_statistics(survey)
    table = pd.DataFrame(survey.rss)
    deviation = table - table.groupby(list(survey.xy.T)).transform("median")
    if found["scans per point"] >= 5:
        found["readings in a drop, %"] = (
            100 * (deviation < -DROP_DB).sum().sum() / table.count().sum()
        )
    return found | (survey_to_test(survey, test) if test else {})


def survey_to_test(survey: dw.Scans, test: dw.Scans) -> dict[str, float]:
    """Between each test scan and one survey scan from the nearest reference point."""
    places = [
        np.column_stack(
            [scans.xy, np.zeros(len(scans)) if scans.floor is None else 99 * scans.floor]
        )
        for scans in (survey, test)
    ]
    metres, nearest = KDTree(places[0]).query(places[1])
    near = metres <= NEAR_METRES
    before, after = survey.rss[nearest[near]], test.heard_by(survey.access_points).rss[near]
    gaps = np.where((before + after) / 2 > STRONG_DBM, after - before, np.nan)
    return {
        "survey-to-test scatter, dB": float(np.nanstd(gaps) / np.sqrt(2)),
        "test hears the survey's -75 dBm, %": 100
        * np.isfinite(after[abs(before + 75) <= 5]).mean(),
    }


def change_db(sessions: dw.Scans, day: np.ndarray) -> dict[str, float]:
    """The standard deviation of a link's mean on each day, less its mean in the first session."""
    means = pd.DataFrame(sessions.rss).groupby([day, *sessions.xy.T]).mean()
    return {
        f"day {later}": float(np.nanstd(means.loc[later] - means.loc[0]))
        for later in CAR_PARK_DAYS[1:]
    }


def wknn_errors(survey: dw.Scans, test: dw.Scans, day: np.ndarray) -> dict[str, float]:
    """What the change costs a localizer that knows only the first survey."""
    wknn = methods.fit(methods.make("wknn"), survey)
    error = np.linalg.norm(wknn.predict(test.rss)[:, :2] - test.xy, axis=1)
    return {f"WKNN, day {n}": error[day == n].mean() for n in (0, CAR_PARK_DAYS[-1])}


def car_park_ageing(folder: Path) -> dict[str, object]:
    first, later, test = (
        dw.read_scans(folder / f"{name}.csv.gz") for name in ("survey", "later-surveys", "test")
    )

    def session(seconds: np.ndarray) -> np.ndarray:
        """The nearest survey. The tests of a session begin a few days before its survey."""
        days = (seconds - first.time.min()) / 86_400 + 1
        return np.take(CAR_PARK_DAYS, abs(days[:, None] - CAR_PARK_DAYS).argmin(axis=1))

    both = replace(first, rss=np.vstack([first.rss, later.rss]), xy=np.vstack([first.xy, later.xy]))
    change = change_db(both, session(np.append(first.time, later.time)))
    return {"": "car-park"} | change | wknn_errors(first, test, session(test.time))


def simulated_ageing(name: str) -> dict[str, object]:
    """A built-in building with its doors shut, as the mean of four seeds."""
    scenario = with_doors_shut(dw.load(name)).replace(
        survey={"scans": SESSION_SCANS},
        test={
            "days": CAR_PARK_DAYS,
            "count": 300,
            "scans": SESSION_SCANS,
            "devices": ["reference"],
        },
    )
    rows = []
    for seed in range(4):
        data = dw.generate(scenario, seed)
        test, day = dw.to_scans(data, "test"), data["test"]["day"].values.repeat(SESSION_SCANS)
        rows.append(change_db(test, day) | wknn_errors(dw.to_scans(data), test, day))
    return {"": name} | pd.DataFrame(rows).mean().to_dict()


def main(folder: Path) -> None:
    office = building()
    real = pd.DataFrame({name: figures(*pair) for name, pair in real_sets(folder / "real").items()})
    carried = real.drop(columns=["ble-flat", "uminho"])
    devices = "reference", *PROFILES
    ours = pd.DataFrame({device: figures(*simulated(office, device)) for device in devices})
    ours.insert(0, "real Wi-Fi surveys, median", carried.median(axis=1))
    for title, table in {"Real": real, "Simulated": ours}.items():
        rows = [{"": label} | row.dropna().round(1).to_dict() for label, row in table.iterrows()]
        show(title, rows)
    ageing = car_park_ageing(folder / "real" / "car-park"), *map(simulated_ageing, BUILT_IN)
    show("Change since the first survey in dB, and mean error in the site's own unit", ageing)


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore", category=dw.InputWarning):
        main(Path(sys.argv[1]))
