"""The joint localizer: accuracy, what each part is worth, and speed.

python -m benchmarks.joint [DATA_FOLDER] [SECTION]...

The sections real, sionna, gone, plans and ablation need the folder, and are skipped without it.
The sections doors, walks, speed and million simulate their own data. With no section named, all
but the ablation run.
"""

import os
import pickle
import sys
import time
import tracemalloc
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.stats import gmean

import scenarios
import simulator
from benchmarks import datasets
from benchmarks.references import joint as reference
from benchmarks.references.tuned_knn import tuned_knn_error
from benchmarks.timing import DOORWAVE, best_time, show, watch
from doorwave.tables import write_table
from localization import JointLocalizer, methods
from localization.estimator import number_bursts
from localization.joint.localizer import PARTS
from localization.joint.scoring import average_bursts
from scenarios.prior import plan_prior
from scenarios.scans import to_scans

PUBLISHED = [*datasets.REAL, "tut2", "cetc331", "ble-flat", "car-park"]
# Other splits of the same sites. No choice in the model was made while looking at these.
SET_ASIDE = [
    *(f"{name}, reversed" for name in ("dsi1", "lib1", "tut1", "tut2", "hcxy", "ble-flat")),
    "ujiindoorloc, by phone",
    "car-park, last survey",
]
MAX_TEST_SCANS = 1500  # of a split that was set aside, and in the ablation, to bound the time

PLAIN_KNN = """
import sys, pandas as pd
from sklearn.neighbors import KNeighborsRegressor
survey, scans = (pd.read_csv(path).fillna(-100) for path in sys.argv[1:3])
if "fingerprints" in sys.argv:
    survey = survey.groupby(["x", "y"], as_index=False).mean()
knn = KNeighborsRegressor(3, weights="distance").fit(survey[scans.columns], survey[["x", "y"]])
pd.DataFrame(knn.predict(scans), columns=["x", "y"]).to_csv(sys.argv[3], index=False)
"""


def score(fitted, test):
    """Mean error, and the percentages of radii that hold the truth and of doors called right."""
    estimate = methods.locate(fitted, test)
    first = np.unique(number_bursts(test.burst, len(test)), return_index=True)[1]
    error = np.linalg.norm(estimate.xy - test.xy[first], axis=1)
    row = {"Error (m)": float(np.nanmean(error))}
    if estimate.radius is not None:
        row["In radius (%)"] = 100 * float(np.mean(error <= estimate.radius))
    if estimate.floor is not None and np.ptp(test.floor):
        row["Floor (%)"] = 100 * float(np.mean(estimate.floor == test.floor[first]))
    if estimate.door_probability is not None and test.door_open is not None:
        right = (estimate.door_probability > 0.5) == test.door_open[first]
        row["Doors (%)"] = 100 * float(right.mean())
    return row


def error_of(estimator, survey, test):
    return score(methods.fit(estimator, survey), test)["Error (m)"]


def unlabelled(survey):
    return replace(survey, door_open=None, doors=())


@cache
def sionna_case(folder, name):
    """Survey, test, the plan, and the error of the better of MF-NB and WKNN."""
    survey, test = datasets.load(folder, name)
    plan = scenarios.load(folder / "reference" / f"{name.rsplit('-', 2)[0]}.toml")
    return (
        survey,
        test,
        plan,
        min(error_of(methods.make(m), survey, test) for m in ("mf-nb", "wknn")),
    )


def joint(plan, survey, **parameters):
    prior = plan and traced(plan.model_dump_json(), survey.access_points, survey.doors)
    return JointLocalizer(prior, **parameters)


@cache
def traced(plan_json, access_points, doors):
    return plan_prior(simulator.Scenario.model_validate_json(plan_json), access_points, doors)


@cache
def split(folder, case):
    """The survey and the test scans of a case in `PUBLISHED` or `SET_ASIDE`."""
    name, _, variant = case.partition(", ")
    survey, test = datasets.load(folder, name)
    if not variant:
        return survey, test
    if variant == "reversed":
        survey, test = test, survey
    elif variant == "by phone":
        is_odd = survey.device % 2 == 1
        survey, test = survey.take(~is_odd), survey.take(is_odd)
    else:
        later = pd.read_csv(folder / "real" / name / "later-surveys.csv.gz").tail(len(survey))
        rss = later[list(survey.access_points)].to_numpy(np.float32)
        survey = replace(survey, rss=rss, xy=later[["x", "y"]].to_numpy(float))
    return survey, sample_of(test)


def sample_of(test):
    return test.take(np.sort(np.random.default_rng(0).permutation(len(test))[:MAX_TEST_SCANS]))


@cache
def fitted_to(folder, case):
    return methods.fit(JointLocalizer(), split(folder, case)[0])


def alone_and_adapting(fitted, test, reference_m):
    """Each burst answered alone, and then with all the test scans to learn from."""
    row = score(fitted.set_params(adapt=False), test)
    adapted = score(fitted.set_params(adapt=True), test)
    adapting, row["In radius, adapting (%)"] = adapted["Error (m)"], adapted["In radius (%)"]
    ratios = {"Ratio": row["Error (m)"] / reference_m, "Ratio, adapting": adapting / reference_m}
    return row | {"Adapting (m)": adapting} | ratios


def show_with_mean(title, rows):
    means = {key: gmean([row[key] for row in rows]) for key in rows[0] if key.startswith("Ratio")}
    show(title, [*rows, {"Case": "geometric mean", **means}])


def sionna(folder):
    for title, planned in ("Sionna-based sets, survey only", False), ("With the plan", True):
        rows = []
        for name in datasets.WORLDS:
            survey, test, plan, papers = sionna_case(folder, name)
            fitted = methods.fit(joint(plan if planned else None, survey), survey)
            row = alone_and_adapting(fitted, test, papers)
            rows.append({"Case": name, "Papers (m)": papers, **row})
        show_with_mean(title, rows)


def real(folder):
    for title, names in ("Published splits", PUBLISHED), ("Splits that were set aside", SET_ASIDE):
        rows = []
        for name in names:
            survey, test = split(folder, name)
            knn = tuned_knn_error(survey, test)
            row = alone_and_adapting(fitted_to(folder, name), test, knn)
            rows.append({"Case": name, "Tuned kNN (m)": knn, **row})
        show_with_mean(title, rows)


def gone(folder):
    rows = []
    for name in PUBLISHED:
        survey, test = split(folder, name)
        is_left = np.random.default_rng(0).random(len(survey.access_points)) >= 0.4
        left = tuple(np.array(survey.access_points)[is_left])
        test, row = test.heard_by(left), {"Case": name}
        blind, told = fitted_to(folder, name), methods.fit(JointLocalizer(), survey.heard_by(left))
        for column, adapt in ("Ratio", False), ("Ratio, adapting", True):
            errors = [score(m.set_params(adapt=adapt), test)["Error (m)"] for m in (blind, told)]
            row[column] = errors[0] / errors[1]
        rows.append(row)
    show_with_mean("40 % of access points gone: error over that of a fit without them", rows)


def wrong_plans(plan):
    table = plan.model_dump(mode="json", exclude_none=True)
    walls, points = table["walls"], table["access_points"]
    moved = [
        one | {"position": other["position"]}
        for one, other in zip(points, points[::-1], strict=True)
    ]
    return {
        "right plan": plan,
        "no plan": None,
        "plan with no inner walls": plan.replace(walls=walls[:1], doors=[]),
        "plan with every wall of glass": plan.replace(
            walls=[w | {"material": "glass"} for w in walls]
        ),
        "plan with 2 access points swapped": plan.replace(
            access_points=[moved[0], *points[1:-1], moved[-1]]
        ),
        "plan with all access points swapped": plan.replace(access_points=moved),
    }


def plans(folder):
    rows = {}
    for name in datasets.WORLDS[::2]:
        survey, test, plan, _ = sionna_case(folder, name)
        point = np.unique(survey.xy, axis=0, return_inverse=True)[1]
        draws = [np.random.default_rng(seed).permutation(point.max() + 1) for seed in range(3)]
        tenths = [survey.take(draw[point] < len(draw) // 10) for draw in draws]
        errors = {
            label: error_of(joint(other, survey), survey, test)
            for label, other in wrong_plans(plan).items()
        }
        for label, estimator in {
            "right plan": joint(plan, survey),
            "no plan": JointLocalizer(),
            "WKNN": methods.make("wknn"),
        }.items():
            mean = np.mean([error_of(estimator, tenth, test) for tenth in tenths])
            errors[f"a tenth of the points, {label}"] = float(mean)
        for label, error in errors.items():
            rows.setdefault(label, {"Given": label})[name] = error
    show("Wrong plans and thin surveys: mean error (m)", list(rows.values()))


def ablation(folder):
    """Errors over the whole model's, all at the default likelihood exponent, which saves time."""

    def errors(without=(), change=lambda survey: survey, real_too=True, **parameters):
        parameters |= {"without": ("holdout", *without), "adapt": False}
        row = {}
        for column, planned in ("Sionna-based", False), ("With the plan", True):
            cases = [sionna_case(folder, name)[:3] for name in datasets.WORLDS]
            row[column] = gmean(
                [
                    error_of(joint(plan if planned else None, s, **parameters), change(s), t)
                    for s, t, plan in cases
                ]
            )
        if real_too:
            cases = [split(folder, name) for name in PUBLISHED]
            model = JointLocalizer(**parameters)
            row["Real"] = gmean([error_of(model, s, sample_of(t)) for s, t in cases])
        return row

    whole = errors()
    rows = {f"without `{p}`": errors([p]) for p in PARTS if p not in ("holdout", "pooling")}
    rows["no door labels"] = errors(change=unlabelled, real_too=False)
    rows["told the true state"] = errors(true_state=True, real_too=False)
    ratios = [{"Model": name} | {k: row[k] / whole[k] for k in row} for name, row in rows.items()]
    show("Ablation: mean error over that of the whole model", ratios)


def doors():
    plan = scenarios.office(64).replace(test={"count": 500})
    data = simulator.generate(plan, seed=1)
    survey, test = to_scans(data, "survey"), to_scans(data, "test")
    rows = []
    for label, estimator, given in [
        ("joint", JointLocalizer(), survey),
        ("joint, no door labels", JointLocalizer(), unlabelled(survey)),
        ("joint, doors ignored", JointLocalizer(without="doors"), survey),
        ("joint with the plan", joint(plan, survey), survey),
        ("MF-NB, the states seen", methods.make("mf-nb"), survey),
        ("MF-NB, all 2^64 states", methods.make("mf-nb:states=all"), survey),
        ("WKNN", methods.make("wknn"), survey),
    ]:
        start = time.perf_counter()
        try:
            methods.fit(estimator, given)
        except MemoryError as refusal:
            print(f"{label}: {refusal}")
            continue
        cost = {"Fit (s)": time.perf_counter() - start, "MB": len(pickle.dumps(estimator)) / 1e6}
        rows.append({"Method": label, **score(estimator, test), **cost})
        if label in ("joint", "joint with the plan"):
            told = score(estimator.set_params(true_state=True), test)["Error (m)"]
            rows[-1] |= {"Told the state (m)": told, "Ratio": rows[-1]["Error (m)"] / told}
    show(f"64 moving doors, {survey.rss.shape[1]} access points, an 8-hour survey", rows)


def walks():
    rows = []
    for name in "two-labs", "office":
        plan = scenarios.load(name).replace(walks={"count": 6}, survey={"hours": 1})
        data = simulator.generate(plan, seed=1)
        survey, test = to_scans(data, "survey"), to_scans(data, "walks")
        fitted = methods.fit(JointLocalizer(), survey)
        for seconds in 1, 5, 30:
            scans = test.take(slice(None, None, seconds))
            alone, followed = (score(fitted.set_params(walk=w), scans) for w in (False, True))
            row = {"Building": name, "Seconds between scans": seconds}
            rows.append(row | {"Scan by scan (m)": alone["Error (m)"]} | followed)
    show("Following six walks of five minutes", rows)


def speed(folder):
    cases = {}
    buildings = {"two-labs": scenarios.load("two-labs")}
    for count in 4, 16, 64:
        office = scenarios.office(count, access_points=12)
        buildings[f"{count} doors"] = office.replace(survey={"hours": 2})
    for name, plan in buildings.items():
        data = simulator.generate(plan)
        cases[name] = to_scans(data, "survey"), to_scans(data, "test").rss
    if folder:
        survey, test = datasets.load(folder, "ujiindoorloc")
        cases["UJIIndoorLoc"] = survey, test.rss
    rows = []
    for name, (survey, rss) in cases.items():
        fitted, rss = JointLocalizer(), rss[np.isfinite(rss).any(axis=1)]
        row = {"Survey": name, "Scans": len(survey)}
        row["Fit (s)"] = best_time(lambda f=fitted, s=survey: methods.fit(f, s), repeats=2)
        tracemalloc.start()
        methods.fit(fitted, survey).predict(rss)
        row["Peak (MB)"] = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        model = fitted.model_
        row["Cells"], row["Model (MB)"] = len(model.heights), len(pickle.dumps(model)) / 1e6
        row["Queries/s"] = len(rss) / best_time(lambda f=fitted, x=rss: f.predict(x))
        if len(model.scorer.cells.open_probability) <= 4:
            plain = numpy_rate(model, rss[:50])
            row |= {"NumPy (queries/s)": plain, "Times faster": row["Queries/s"] / plain}
        rows.append(row)
    show("Speed, on single scans. NumPy enumerates door states, so it stops at 4 doors", rows)


def numpy_rate(model, rss):
    scorer, count = model.scorer, len(rss)
    queries = scorer.queries(
        average_bursts(rss[:, model.ap_column], np.arange(count)), model.tuning
    )
    tables = scorer.cells, reference.dense_effects(scorer), reference.near_points(scorer.cells)
    return count / best_time(
        lambda: [reference.posterior(*tables, queries, q) for q in range(count)]
    )


def million():
    """The programs read and write the same tables, each in a process of its own."""
    data = simulator.generate(scenarios.load("two-labs").replace(survey={"hours": 0.25}), seed=1)
    survey, test = to_scans(data, "survey"), to_scans(data, "test")
    JointLocalizer().fit(survey.rss, survey.xy)  # so that compiling is not timed
    scans = test.take(np.resize(np.arange(len(test)), 1_000_000))
    rss = scans.rss + np.random.default_rng(0).integers(-1, 2, scans.rss.shape)
    rows = []
    with TemporaryDirectory() as folder:
        tables = Path(folder, "survey.csv"), Path(folder, "scans.csv")
        output = Path(folder, "positions.csv")
        write_table(replace(survey, time=None, z=None, floor=None, device=None), tables[0])
        pd.DataFrame(rss, columns=test.access_points).to_csv(tables[1], index=False)
        for name, arguments in {
            "doorwave locate": [*DOORWAVE, "locate", *tables, "-o", output],
            "kNN on the survey's scans": ["-c", PLAIN_KNN, *tables, output],
            "kNN on its mean fingerprints": ["-c", PLAIN_KNN, *tables, output, "fingerprints"],
        }.items():
            start = children_cpu_seconds()
            peak_mb = watch(*arguments)[1]
            seconds = children_cpu_seconds() - start
            errors = np.linalg.norm(pd.read_csv(output)[["x", "y"]] - scans.xy, axis=1)
            rows.append(
                {
                    "Program": name,
                    "Error (m)": float(np.nanmean(errors)),
                    "CPU (s)": seconds,
                    "Peak (MB)": peak_mb,
                    "Peak over file size": peak_mb * 1e6 / tables[1].stat().st_size,
                }
            )
    for row in rows:
        row["locate's CPU over this"] = rows[0]["CPU (s)"] / row["CPU (s)"]
    show("A million single scans of ten access points", rows)


def children_cpu_seconds():
    times = os.times()
    return times.children_user + times.children_system


if __name__ == "__main__":
    on_data = {f.__name__: f for f in (sionna, real, gone, plans, ablation)}
    simulated = {
        "doors": doors,
        "walks": walks,
        "million": million,
        "speed": lambda: speed(data_folder),
    }
    named = [word for word in sys.argv[1:] if word in on_data | simulated]
    data_folder = next((Path(word) for word in sys.argv[1:] if word not in named), None)
    for section in named or ["sionna", "real", "gone", "plans", *simulated]:
        if section in simulated:
            simulated[section]()
        elif data_folder:
            on_data[section](data_folder)
