"""The RSSD-CS paper's experiments: differences and compressive sensing across two devices."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import simulator
from doorwave_base.errors import InputError
from doorwave_base.progress import Progress
from localization import Scans, methods
from localization.evaluation.truth import Truth
from scenarios.builtin import load
from scenarios.papers import conditions as vary
from scenarios.papers.study import (
    Conditions,
    Effect,
    Study,
    by_condition,
    claim,
    gain,
    percent,
    run_conditions,
    score,
)
from scenarios.variants import with_each
from simulator import Scenario

GAP_DB = 14.0
"""The paper's two phones differed by up to 14.31 dB."""
METHODS = {
    "knn": "rssd-knn:differences=false,strongest={}",
    "rssd-knn": "rssd-knn:strongest={}",
    "ssd": "ssd",
    "rss-cs": "rss-cs:strongest={}",
    "rssd-cs": "rssd-cs:strongest={}",
    "rssd-cs, bounded": "rssd-cs-bounded:strongest={}",
    "rssd-cs, centred": "rssd-cs:coarse=centred,strongest={}",
    "rssd-cs, nonneg": "rssd-cs-nonneg:strongest={}",
}
PUBLISHED: dict[tuple[str, str], dict[float, int]] = {
    ("knn", "same"): {3: 87},
    ("rssd-knn", "same"): {3: 87},
    ("rss-cs", "same"): {0.4: 67, 1: 80, 3: 100},
    ("rssd-cs", "same"): {0.4: 67, 1: 79, 3: 100},
    ("knn", "other"): {3: 32},
    ("rssd-knn", "other"): {3: 58, 5: 85},
    ("rss-cs", "other"): {3: 40, 4: 60},
    ("rssd-cs", "other"): {3: 73, 4: 92},
}
"""Percent of queries within so many metres, from the text on Figures 5 to 7."""
SELECTED = 6, 10
"""How many access points the paper selects. Conditions are varied with the first."""
FIGURE_4_POINTS = 30  # as in the paper


def study_rssd_cs(
    scenario: Scenario | None = None, *, seeds: Sequence[int] = (0, 1, 2), progress: Progress = None
) -> Study:
    """Rerun Figures 4 to 7, and vary the conditions. The paper gives no plan: two-labs stands in.

    As in the paper, no door moves, and a fingerprint is the mean of at least 30 scans.
    """
    scenario = scenario or load("two-labs")
    if len(scenario.access_points) < 2:
        raise InputError(f"{scenario.name} has one access point, and a difference needs two")
    moving = vary.with_device(scenario, GAP_DB).replace(
        survey={"rate_hz": 120 / (3600 * scenario.survey.hours), "device": "reference"},
        test={"seconds": 30, "rate_hz": 1, "devices": ["reference", vary.OTHER_DEVICE]},
    )
    scenario = with_each(moving, "doors", state="closed")

    def trial(varied: Scenario, survey: Scans, test: Scans) -> pd.DataFrame:
        survey = replace(survey, door_open=None, doors=())
        truth, (fewer, more) = Truth(survey, test), SELECTED
        with_more = METHODS if varied is scenario else ["rssd-cs"]
        return pd.concat([_errors(truth, METHODS, fewer), _errors(truth, with_more, more)])

    errors = run_conditions(trial, _conditions(scenario, moving), seeds, progress)
    as_built = errors[errors["varied"] == vary.AS_BUILT[0]]
    by_count = dict(list(as_built.groupby("access_points")))
    tables = {
        "within": _within_table(by_count),
        "errors": _error_table(as_built),
        "conditions": by_condition(errors, _summarize),
    }
    pairs = [_typical_pair(scenario, seed) for seed in seeds]
    shrinks = Effect.over_seeds([float(pair["shrinks_percent"]) for pair in pairs])
    claims = [
        claim("Fig. 4", "Differences shrink the largest gap between devices", "%", 88, shrinks)
    ]
    for count, part in by_count.items():
        claims += _claims(part, count)
    return Study("rssd-cs", scenario, tuple(seeds), pd.DataFrame(claims), tables, errors, pairs[0])


def _conditions(scenario: Scenario, moving: Scenario) -> Conditions:
    survey = simulator.generate(scenario)["survey"]  # lazy: no reading is computed
    surveyed = np.column_stack([survey[axis] for axis in "xyz"]).tolist()
    on_points = scenario.replace(survey={"points": surveyed}, test={"points": surveyed})
    return {
        vary.AS_BUILT: scenario,
        **{("device gap", f"{gap} dB"): vary.with_device(scenario, gap) for gap in (0, 5, 20)},
        ("device", "pure offset"): vary.with_device(scenario, GAP_DB, per_ap_db=0),
        ("device", "3 dB per access point"): vary.with_device(scenario, GAP_DB, per_ap_db=3),
        ("device", "slope 1.19"): vary.with_device(scenario, GAP_DB, slope=1.19),
        **vary.door_losses(moving),
        **vary.placements(scenario),
        ("queries", "no noise"): scenario.replace(noise={"enabled": False}),
        ("queries", "on reference points"): on_points,
        ("queries", "on them, no noise"): on_points.replace(noise={"enabled": False}),
    }


def _errors(truth: Truth, names: Iterable[str], count: int) -> pd.DataFrame:
    """Each method's errors when it selects the `count` strongest access points of a query."""
    made = {name: methods.make(METHODS[name].format(count)) for name in names}
    fitted = {name: methods.fit(model, truth.survey) for name, model in made.items()}
    errors = pd.concat(score(truth, model, name) for name, model in fitted.items())
    return errors.assign(access_points=count)


def _typical_pair(scenario: Scenario, seed: int) -> xr.Dataset:
    """Figure 4: both devices at random points, on the median pair of access points.

    Pairs are ranked by how much their difference shrinks the largest gap between the devices.
    """
    few = scenario.replace(test={"count": FIGURE_4_POINTS, "points": None})
    level = simulator.generate(few, seed)["test"].to_dataset()["rss"].compute().mean("time")
    rss = xr.DataArray(
        level.values.reshape(FIGURE_4_POINTS, 2, -1),
        {"device": level["device"].values[:2], "ap": level["ap"].values},
        ("point", "device", "ap"),
    )
    gap = rss.values[:, 0] - rss.values[:, 1]
    best_heard = np.argsort(np.isnan(gap).sum(axis=0), kind="stable")[: SELECTED[-1]]

    def shrinkage(a: int, b: int) -> float:
        return 1 - pd.Series(gap[:, a] - gap[:, b]).abs().max() / pd.Series(gap[:, a]).abs().max()

    shrinks = pd.Series({aps: shrinkage(*aps) for aps in permutations(best_heard, 2)}).sort_values()
    middle = shrinks.count() // 2
    pair = rss.isel(ap=list(shrinks.index[middle]))
    difference = pair.isel(ap=0) - pair.isel(ap=1)
    return xr.Dataset(
        {"rss_dbm": pair, "rssd_db": difference, "shrinks_percent": 100 * shrinks.iloc[middle]}
    )


def _within(errors: pd.DataFrame, method: str, device: str, metres: float) -> Effect:
    part = errors[(errors["method"] == method) & (errors["device_group"] == device)]
    return percent(part["error_m"] <= metres, part)


def _within_table(by_count: Mapping[int, pd.DataFrame]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "method": method,
            "device": device,
            "within_m": metres,
            "published_percent": published,
            **{
                f"with_{count}_percent": _within(errors, method, device, metres).value
                for count, errors in by_count.items()
            },
        }
        for (method, device), shares in PUBLISHED.items()
        for metres, published in shares.items()
    )


def _error_table(errors: pd.DataFrame) -> pd.DataFrame:
    error = errors.groupby(["access_points", "device_group", "method"], sort=False)["error_m"]
    table = {"mean_error_m": error.mean(), "median_error_m": error.median()}
    table |= {f"p{rank}_error_m": error.quantile(rank / 100) for rank in (80, 95)}
    return pd.DataFrame(table).reset_index().rename(columns={"device_group": "device"})


def _summarize(errors: pd.DataFrame) -> dict[str, Any]:
    """The other device's mean errors in one condition, and how often the same device is exact."""
    by_count = dict(list(errors.groupby("access_points")))
    other = by_count[SELECTED[0]].query("device_group == 'other'")
    mean = other.groupby("method", sort=False)["error_m"].mean()
    return {
        **{f"{method}_m": error for method, error in mean.items()},
        "over_rssd_knn_percent": gain(other, "rssd-cs", "rssd-knn").value,
        "over_ssd_percent": gain(other, "rssd-cs", "ssd").value,
        "over_rss_cs_percent": gain(other, "rssd-cs", "rss-cs").value,
        **{
            f"exact_with_{count}_percent": _within(part, "rssd-cs", "same", 0.4).value
            for count, part in by_count.items()
        },
    }


def _claims(errors: pd.DataFrame, count: int) -> list[dict[str, Any]]:
    """The claims of Figures 5 to 7 and the conclusion, with `count` access points selected."""
    same, other = (errors[errors["device_group"] == device] for device in ("same", "other"))

    def more_within_3_m(
        better: tuple[pd.DataFrame, str], worse: tuple[pd.DataFrame, str]
    ) -> Effect:
        a, b = (part[part["method"] == method] for part, method in (better, worse))
        return percent((a["error_m"] <= 3).astype(int) - (b["error_m"] <= 3).to_numpy(int), a)

    hurts = more_within_3_m((same, "knn"), (other, "knn"))
    helps = more_within_3_m((other, "rssd-knn"), (other, "knn"))
    sensing = more_within_3_m((same, "rss-cs"), (same, "knn"))
    exact = _within(errors, "rssd-cs", "same", 0.4)
    findings: list[tuple[str, str, str, float, Effect]] = [
        ("Fig. 5", "Another device puts fewer KNN queries within 3 m", "points", 55, hurts),
        ("Fig. 5", "Differences win some of those back", "points", 26, helps),
        ("Fig. 6", "RSS-CS puts more within 3 m than KNN, same device", "points", 13, sensing),
        ("Fig. 7", "RSSD-CS is within 0.4 m, same device", "%", 67, exact),
    ]
    for text, published, method, over in [
        ("RSSD-CS beats KNN on differences", 20.5, "rssd-cs", "rssd-knn"),
        ("The same, with a noise bound", 20.5, "rssd-cs, bounded", "rssd-knn"),
        ("RSSD-CS beats SSD on all pairs", 20.5, "rssd-cs", "ssd"),
        ("RSSD-CS beats RSS-CS", 15.6, "rssd-cs", "rss-cs"),
    ]:
        findings.append(("Section 5", text, "%", published, gain(other, method, over)))
    return [
        claim(source, f"{text} ({count} APs)", unit, published, ours)
        for source, text, unit, published, ours in findings
    ]
