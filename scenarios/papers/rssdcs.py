"""The RSSD-CS paper's experiments: differences and compressive sensing across two devices."""

from collections.abc import Sequence
from dataclasses import replace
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
from simulator.plan.floors import grid

GAP_DB = 14.0
"""The paper's two phones differed by up to 14.31 dB."""
METHODS = {
    **{name: name for name in ("knn", "ssd", "rss-cs", "rssd-cs")},
    "rssd-cs, centred": "rssd-cs:coarse=centred",
    "rssd-cs, nonneg": "rssd-cs-nonneg",
}
PUBLISHED: dict[tuple[str, str], dict[float, int]] = {
    ("knn", "same"): {3: 87},
    ("ssd", "same"): {3: 87},
    ("rss-cs", "same"): {0.4: 67, 1: 80, 3: 100},
    ("rssd-cs", "same"): {0.4: 67, 1: 79, 3: 100},
    ("knn", "other"): {3: 32},
    ("ssd", "other"): {3: 58, 5: 85},
    ("rss-cs", "other"): {3: 40, 4: 60},
    ("rssd-cs", "other"): {3: 73, 4: 92},
}
"""Percent of queries within so many metres, from the text on Figures 5 to 7."""
FEWER_ACCESS_POINTS = 6  # the paper tries 6 and 10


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
        count = len(survey.access_points)
        counts = {count, min(FEWER_ACCESS_POINTS, count)} if varied is scenario else {count}
        return pd.concat(_errors_with(survey, test, kept) for kept in sorted(counts))

    errors = run_conditions(trial, _conditions(scenario, moving), seeds, progress)
    as_built, data = errors[errors["varied"] == vary.AS_BUILT[0]], _signals(scenario, seeds[0])
    most = errors.groupby(["varied", "setting"])["access_points"].transform("max")
    with_all = errors[errors["access_points"] == most]
    main = with_all[with_all["varied"] == vary.AS_BUILT[0]]
    tables = {
        "within": _within_table(main),
        "errors": _error_table(as_built),
        "conditions": by_condition(with_all, _summarize),
    }
    return Study(
        "rssd-cs", scenario, tuple(seeds), pd.DataFrame(_claims(main, data)), tables, errors, data
    )


def _conditions(scenario: Scenario, moving: Scenario) -> Conditions:
    surveyed = (
        scenario.survey.points
        or grid(scenario, scenario.survey.spacing, scenario.survey.height).tolist()
    )
    on_points = scenario.replace(test={"points": surveyed})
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


def _errors_with(survey: Scans, test: Scans, count: int) -> pd.DataFrame:
    kept = tuple(
        survey.access_points[i] for i in vary.evenly_spaced(len(survey.access_points), count)
    )
    survey = replace(survey.heard_by(kept), door_open=None, doors=())
    truth = Truth(survey, test)
    fitted = {name: methods.fit(methods.make(spec), survey) for name, spec in METHODS.items()}
    errors = pd.concat(score(truth, model, name) for name, model in fitted.items())
    return errors.assign(access_points=count)


def _signals(scenario: Scenario, seed: int) -> xr.Dataset:
    """Figure 4: both devices at 30 random points, on the two access points heard best."""
    test = simulator.generate(scenario.replace(test={"count": 30, "points": None}), seed)["test"]
    level = test.to_dataset()["rss"].compute().mean("time")
    best = np.argsort(-level.fillna(-200).min("point").values)[:2]
    rss = xr.DataArray(
        level.values.reshape(30, 2, -1)[..., best],
        {"device": level["device"].values[:2], "ap": level["ap"].values[best]},
        ("point", "device", "ap"),
    )
    return xr.Dataset({"rss_dbm": rss, "rssd_db": rss.isel(ap=0) - rss.isel(ap=1)})


def _within(errors: pd.DataFrame, method: str, device: str, metres: float) -> Effect:
    part = errors[(errors["method"] == method) & (errors["device_group"] == device)]
    return percent(part["error_m"] <= metres, part)


def _within_table(errors: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "method": method,
            "device": device,
            "within_m": metres,
            "published_percent": published,
            "our_percent": _within(errors, method, device, metres).value,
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
    other = errors[errors["device_group"] == "other"]
    mean = other.groupby("method", sort=False)["error_m"].mean()
    return {
        **{f"{method}_m": error for method, error in mean.items()},
        "over_ssd_percent": gain(other, "rssd-cs", "ssd").value,
        "over_rss_cs_percent": gain(other, "rssd-cs", "rss-cs").value,
        "exact_share": _within(errors, "rssd-cs", "same", 0.4).value / 100,
    }


def _claims(errors: pd.DataFrame, data: xr.Dataset) -> list[dict[str, Any]]:
    rss, rssd = (abs(x.diff("device")).max() for x in (data["rss_dbm"][..., 0], data["rssd_db"]))
    same, other = (errors[errors["device_group"] == device] for device in ("same", "other"))

    def more_within_3_m(
        better: tuple[pd.DataFrame, str], worse: tuple[pd.DataFrame, str]
    ) -> Effect:
        a, b = (part[part["method"] == method] for part, method in (better, worse))
        return percent((a["error_m"] <= 3).astype(int) - (b["error_m"] <= 3).to_numpy(int), a)

    shrinks = Effect.exactly(100 * (1 - rssd / rss))
    hurts = more_within_3_m((same, "knn"), (other, "knn"))
    helps = more_within_3_m((other, "ssd"), (other, "knn"))
    sensing = more_within_3_m((same, "rss-cs"), (same, "knn"))
    exact = _within(errors, "rssd-cs", "same", 0.4)
    return [
        claim("Fig. 4", "Differences shrink the largest gap between devices", "%", 88, shrinks),
        claim("Fig. 5", "Another device puts fewer KNN queries within 3 m", "points", 55, hurts),
        claim("Fig. 5", "Differences win some of those back", "points", 26, helps),
        claim("Fig. 6", "RSS-CS puts more within 3 m than KNN, same device", "points", 13, sensing),
        claim("Fig. 7", "RSSD-CS is within 0.4 m, same device", "%", 67, exact),
        claim(
            "Section 5", "RSSD-CS beats SSD, other device", "%", 20.5, gain(other, "rssd-cs", "ssd")
        ),
        claim(
            "Section 5",
            "RSSD-CS beats RSS-CS, other device",
            "%",
            15.6,
            gain(other, "rssd-cs", "rss-cs"),
        ),
    ]
