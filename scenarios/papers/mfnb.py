"""The MF-NB paper's experiments: a database per door state against a single one."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from doorwave_base.errors import InputError
from doorwave_base.progress import Progress
from localization import MFNB, Scans, methods
from localization.evaluation.truth import Truth
from scenarios.builtin import load
from scenarios.papers import conditions as vary
from scenarios.papers.mfnb_signals import (
    door_maps,
    fingerprint_table,
    signal_claims,
    signal_findings,
    signals,
)
from scenarios.papers.study import (
    Conditions,
    Study,
    by_condition,
    claim,
    gain,
    run_conditions,
    score,
)
from scenarios.variants import with_each
from simulator import Scenario

PUBLISHED = pd.DataFrame(
    [
        ("fcloc-like", "multi", 0.13, 2.85, 1.02, 1.52),
        ("fcloc-like", "single", 0.17, 3.34, 1.68, 2.38),
        ("tiloc-like", "multi", 0.16, 3.22, 1.44, 1.85),
        ("tiloc-like", "single", 0.28, 3.98, 2.16, 2.72),
        ("knn", "multi", 0.71, 5.27, 2.68, 3.33),
        ("knn", "single", 1.29, 6.42, 3.74, 4.32),
        ("wknn", "multi", 0.56, 5.41, 2.63, 3.21),
        ("wknn", "single", 1.31, 6.24, 3.46, 4.21),
    ],
    columns=["matcher", "database", *(f"published_{x}_m" for x in ("min", "max", "mean", "p80"))],
).set_index(["matcher", "database"])
"""Table 3, and the 80th percentiles of Figure 9. The paper ran the real FCLoc and TILoc."""
MATCHERS = tuple(PUBLISHED.index.unique("matcher"))

DATABASES = {
    "single": ("mean", None),
    "single, RPCA": ("rpca", None),
    "multi": ("rpca", "printed"),
    "multi, mixture": ("rpca", "mixture"),
    "multi, true state": ("rpca", "true-state"),
}
"""Fingerprint and classifier. `single` and `multi` are the paper's Norm and MF."""


def study_mf_nb(
    scenario: Scenario | None = None, *, seeds: Sequence[int] = (0, 1, 2), progress: Progress = None
) -> Study:
    """Rerun Figures 4 to 9 and Tables 2 and 3, by default at the paper's building, and vary it."""
    scenario = scenario or load("two-labs")
    if not any(door.state == "moving" for door in scenario.doors):
        raise InputError(f"{scenario.name} has no moving door, and the MF-NB study is about them")
    scenario = scenario.replace(test={"devices": [scenario.survey.device]})

    def trial(varied: Scenario, survey: Scans, test: Scans) -> pd.DataFrame:
        return _compare_databases(survey, test, MATCHERS if varied is scenario else ("wknn",))

    errors = run_conditions(
        trial, {vary.AS_BUILT: scenario, **_conditions(scenario)}, seeds, progress
    )
    as_built = errors[errors["varied"] == vary.AS_BUILT[0]]
    data = signals(scenario, seeds[0]).assign(map_dbm=door_maps(scenario))
    findings = [signal_findings(data), *(signal_findings(signals(scenario, s)) for s in seeds[1:])]
    tables = {
        "fingerprints": fingerprint_table(data),
        "errors": _error_table(as_built),
        "conditions": by_condition(errors[errors["matcher"] == "wknn"], _summarize),
    }
    claims = pd.DataFrame([*signal_claims(findings, data["map_dbm"]), *_claims(as_built)])
    return Study("mf-nb", scenario, tuple(seeds), claims, tables, errors, data)


def _conditions(scenario: Scenario) -> Conditions:
    # A quarter of the scans, over the same hours, leaves the fingerprints as they are.
    rate_hz = scenario.test.rate_hz or scenario.survey.rate_hz
    scenario = scenario.replace(
        survey={"rate_hz": scenario.survey.rate_hz / 4}, test={"rate_hz": rate_hz}
    )
    sealed = with_each(scenario, "walls", material="metal", thickness=None, loss_db=None)
    other = vary.with_device(scenario, 0).replace(test={"devices": [vary.OTHER_DEVICE]})
    return {
        **vary.door_losses(scenario),
        **vary.placements(scenario),
        ("walls", "30 dB"): with_each(scenario, "walls", loss_db=30),
        ("walls", "metal"): sealed,
        **{("device gap", f"{gap} dB"): vary.with_device(other, gap) for gap in (5, 14)},
        ("outliers", "none"): scenario.replace(noise={"drop_links": 0, "misses": False}),
        ("outliers", "1 link in 10 very bad"): scenario.replace(noise={"very_bad_share": 1}),
    }


def _compare_databases(survey: Scans, test: Scans, matchers: Sequence[str]) -> pd.DataFrame:
    truth, unlabelled = Truth(survey, test), replace(survey, door_open=None, doors=())
    fitted: dict[tuple[str, bool], MFNB] = {}
    parts = []
    for matcher, (database, (fingerprint, classifier)) in product(matchers, DATABASES.items()):
        if (key := (fingerprint, classifier is None)) not in fitted:
            scans = survey if classifier else unlabelled
            fitted[key] = methods.fit(MFNB(fingerprint=fingerprint), scans)
        # Neither the matcher nor the classifier has a part in fitting.
        model = fitted[key].set_params(matcher=matcher, classifier=classifier or "printed")
        errors = score(truth, model, f"{matcher}, {database}")
        parts.append(errors.assign(matcher=matcher, database=database))
    return pd.concat(parts)


def _error_table(errors: pd.DataFrame) -> pd.DataFrame:
    error = errors.groupby(["matcher", "database"], sort=False)["error_m"]
    ours = {
        "mean": error.mean(),
        "p80": error.quantile(0.8),
        "min": error.min(),
        "max": error.max(),
    }
    table = pd.DataFrame(index=error.mean().index)
    for name, values in ours.items():
        table[f"{name}_m"], table[f"published_{name}_m"] = values, PUBLISHED[f"published_{name}_m"]
    return table.reset_index()


def _summarize(errors: pd.DataFrame) -> dict[str, Any]:
    """WKNN in one condition. The last three gains are over a single database that has RPCA."""
    right = (errors["door_accuracy"] == 1).groupby(errors["database"]).mean()
    whole = gain(errors, "wknn, multi", "wknn, single")
    return {
        "single_m": errors.loc[errors["database"] == "single", "error_m"].mean(),
        "multi_m": errors.loc[errors["database"] == "multi", "error_m"].mean(),
        "gain_percent": whole.value,
        "gain_low": whole.low,
        "gain_high": whole.high,
        "denoising_percent": gain(errors, "wknn, single, RPCA", "wknn, single").value,
        "printed_percent": gain(errors, "wknn, multi", "wknn, single, RPCA").value,
        "mixture_percent": gain(errors, "wknn, multi, mixture", "wknn, single, RPCA").value,
        "true_state_percent": gain(errors, "wknn, multi, true state", "wknn, single, RPCA").value,
        "printed_accuracy": right["multi"],
        "mixture_accuracy": right["multi, mixture"],
    }


def _claims(errors: pd.DataFrame) -> list[dict[str, Any]]:
    mean = PUBLISHED["published_mean_m"].unstack()
    published = (100 * (1 - mean["multi"] / mean["single"])).round()
    claims = [
        claim(
            "Table 3",
            f"MF-NB beats one database of means, with {matcher}",
            "%",
            published[matcher],
            gain(errors, f"{matcher}, multi", f"{matcher}, single"),
        )
        for matcher in MATCHERS
    ]
    for database, reading in (
        ("mixture", "the mixture classifier"),
        ("true state", "the true state"),
    ):
        effect = gain(errors, f"wknn, multi, {database}", "wknn, single")
        claims.append(
            claim("Table 3", f"The same with wknn and {reading}", "%", published["wknn"], effect)
        )
    cause = gain(errors, "wknn, multi", "wknn, single, RPCA")
    text = "Choosing a state helps beyond RPCA, with wknn"
    return [*claims, claim("Section 5", text, "%", np.nan, cause)]
