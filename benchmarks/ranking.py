"""Whether the suite ranks methods as real buildings do, and how alike their scans are.

python -m benchmarks.ranking DATA_FOLDER [KEPT_FOLDER]

KEPT_FOLDER keeps the results on each real set and on the suite, and a later run adds only the
methods that they lack. After a change to a method, delete its rows.
"""

import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import gmean, spearmanr

import doorwave as dw
from benchmarks import datasets
from benchmarks.timing import show
from localization.evaluation.selection import DEFAULT_METHODS
from scenarios.suite.running import DEFAULT_BENCH_METHODS, simulate
from scenarios.suite.tracks import QUIET, ROOMS

MATCHED = ["dsi1", "lib1", "tut1", "tut3", "ujiindoorloc", "hcxy"]
"""The suite was made to match the statistics of these."""
SET_ASIDE = ["tut2", "cetc331", "car-park", "ble-flat"]
"""These had no part in it."""
ALL_METHODS = [name for name in DEFAULT_BENCH_METHODS if name != "joint-adaptive"]
COMPARED_METHODS = [name for name in ALL_METHODS if name in DEFAULT_METHODS]


def statistics(survey, test):
    """Of the survey, and of each test scan against a scan at the nearest reference point."""

    def places(scans):
        floor = np.zeros(len(scans)) if scans.floor is None else scans.floor
        return np.column_stack([scans.xy, 1000 * floor])  # far apart, so never the nearest

    points, first = np.unique(places(survey), axis=0, return_index=True)
    distance, nearest = KDTree(points).query(places(test))
    surveyed, heard = survey.rss[first[nearest]], np.isfinite(survey.rss)
    change = test.rss - surveyed
    in_both = np.isfinite(change).sum(axis=1)
    in_either = (np.isfinite(test.rss) | np.isfinite(surveyed)).sum(axis=1)
    change = change[in_both > 2]
    gain = np.nanmean(change, axis=1, keepdims=True)
    return {
        "Reference points": len(points),
        "Scans at each": len(survey) / len(points),
        "Heard per scan": heard.sum(axis=1).mean(),
        "Median reading (dBm)": np.nanmedian(survey.rss),
        "Strongest reading (dBm)": np.nanmedian(np.fmax.reduce(survey.rss, axis=1)),
        "To the nearest point (m)": np.median(distance),
        "Heard by both (%)": 100 * np.mean(in_both / in_either.clip(1)),
        "Common offset, SD (dB)": gain.std(),
        "The rest, SD (dB)": np.nanstd(change - gain),
    }


def show_statistics(folder):
    pairs = {name: datasets.load(folder, name) for name in MATCHED}
    for building in range(len(ROOMS)):
        (truths,) = simulate([QUIET], building)
        pairs[f"suite {building}"] = truths[QUIET].survey, truths[QUIET].test
    table = pd.DataFrame({name: statistics(*pair) for name, pair in pairs.items()}, dtype=float)
    show("Scans, real and simulated", table.reset_index(names="").to_dict("records"))


def kept_errors(path, run):
    """Each method's error. `run(methods)` gives the results of those that `path` lacks."""
    results = pd.read_csv(path) if path.exists() else pd.DataFrame({"method": []})
    if missing := [name for name in ALL_METHODS if name not in set(results["method"])]:
        with warnings.catch_warnings(action="ignore", category=dw.InputWarning):
            results = pd.concat([results, run(missing).summary()])
        results.to_csv(path, index=False)
    return results.groupby("method")["mean_error_m"].agg(gmean)[ALL_METHODS]


def real_errors(folder, name, kept):
    return kept_errors(kept / f"{name}.csv", partial(dw.compare, datasets.load(folder, name)))


def show_ranking(folder, kept):
    kept.mkdir(exist_ok=True)
    real = pd.DataFrame({name: real_errors(folder, name, kept) for name in MATCHED + SET_ASIDE})
    groups = {"Matched": MATCHED, "Set aside": SET_ASIDE, "All real": MATCHED + SET_ASIDE}
    table = pd.DataFrame({name: real[sets].apply(gmean, axis=1) for name, sets in groups.items()})
    table = (
        table.assign(Suite=kept_errors(kept / "suite.csv", dw.bench))
        .join(real)
        .sort_values("Suite")
    )
    show("Geometric mean error", table.reset_index().to_dict("records"))
    rows = [
        {"Methods": len(methods)}
        | {name: spearmanr(chosen["Suite"], chosen[name])[0] for name in table if name != "Suite"}
        for methods in (COMPARED_METHODS, ALL_METHODS)
        for chosen in [table.loc[methods]]
    ]
    show("Spearman's correlation with the suite's ranking", rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        show_ranking(sys.argv[1], Path(sys.argv[2] if len(sys.argv) > 2 else scratch))
    show_statistics(sys.argv[1])
