"""The joint localizer: accuracy, what each part is worth, and speed.

python -m benchmarks.joint [DATA_FOLDER] [worlds] [real] [plans] [doors] [walks] [speed] [ablation]

With no section named, it runs all but the ablation. Those that need the folder are skipped
without it.
"""

import pickle
import sys
import time
import tracemalloc
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.stats import gmean

import scenarios
import simulator
from benchmarks import datasets
from benchmarks.references import joint as reference
from benchmarks.timing import best_time, show
from localization import JointLocalizer, methods
from localization.estimator import number_bursts
from localization.joint.localizer import PARTS
from localization.joint.scoring import average_bursts
from scenarios.prior import plan_prior
from scenarios.scans import to_scans

# Metres: the best of 180 kNN settings (k, metric, representation), chosen on each test set.
TUNED_KNN = dict(zip(datasets.REAL, (3.68, 2.45, 5.83, 7.84, 6.49, 2.21), strict=True))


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
def world(folder, name):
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
    return JointLocalizer(
        plan and plan_prior(plan, survey.access_points, survey.doors), **parameters
    )


def worlds(folder):
    for title, planned in ("Worlds, survey only", False), ("Worlds, with the plan", True):
        rows = []
        for name in datasets.WORLDS:
            survey, test, plan, papers = world(folder, name)
            row = score(methods.fit(joint(plan if planned else None, survey), survey), test)
            rows.append(
                {"Case": name, "Papers (m)": papers, **row, "Ratio": row["Error (m)"] / papers}
            )
        show(title, [*rows, {"Case": "geometric mean", "Ratio": gmean([r["Ratio"] for r in rows])}])


def real(folder):
    rows = []
    for name, survey, test in datasets.each(folder, datasets.REAL):
        row = score(methods.fit(JointLocalizer(), survey), test)
        others = {"WKNN (m)": error_of(methods.make("wknn"), survey, test)}
        others["Tuned kNN (m)"] = TUNED_KNN[name]
        rows.append({"Set": name, **others, "Ratio": row["Error (m)"] / TUNED_KNN[name], **row})
    show(
        "Real sets", [*rows, {"Set": "geometric mean", "Ratio": gmean([r["Ratio"] for r in rows])}]
    )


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
        survey, test, plan, _ = world(folder, name)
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
    def ratios(change=lambda survey: survey, **parameters):
        row = {}
        for column, planned in ("Worlds", False), ("Worlds, plan", True):
            cases = [world(folder, name) for name in datasets.WORLDS]
            row[column] = gmean(
                [
                    error_of(
                        joint(plan if planned else None, change(s), **parameters), change(s), t
                    )
                    / papers
                    for s, t, plan, papers in cases
                ]
            )
        if "without" in parameters:
            row["Real"] = gmean(
                [
                    error_of(JointLocalizer(**parameters), s, t) / TUNED_KNN[name]
                    for name, s, t in datasets.each(folder, datasets.REAL)
                ]
            )
        return row

    rows = [{"Model": "whole"} | ratios(without=())]
    rows += [{"Model": f"without `{part}`"} | ratios(without=part) for part in PARTS]
    rows.append({"Model": "no door labels"} | ratios(unlabelled))
    rows.append({"Model": "told the true state"} | ratios(true_state=True))
    show("Ablation: error ratios as above", rows)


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
        plan = scenarios.load(name).replace(walks={"count": 6})
        data = simulator.generate(plan, seed=1)
        survey, test = to_scans(data, "survey"), to_scans(data, "walks")
        fitted = methods.fit(JointLocalizer(), survey)
        for label, walk in ("scan by scan", False), ("filtered", True):
            rows.append(
                {"Building": name, "Mode": label} | score(fitted.set_params(walk=walk), test)
            )
    show("Six walks of five minutes, a scan a second", rows)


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
    effects = reference.dense_effects(scorer)
    return count / best_time(
        lambda: [reference.posterior(scorer.cells, effects, queries, q) for q in range(count)]
    )


if __name__ == "__main__":
    on_data = {f.__name__: f for f in (worlds, real, plans, ablation)}
    simulated = {"doors": doors, "walks": walks, "speed": lambda: speed(data_folder)}
    named = [word for word in sys.argv[1:] if word in on_data | simulated]
    data_folder = next((Path(word) for word in sys.argv[1:] if word not in named), None)
    for section in named or ["worlds", "real", "plans", *simulated]:
        if section in simulated:
            simulated[section]()
        elif data_folder:
            on_data[section](data_folder)
