"""What the studies share: their result, running each condition, and judging a claim."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.stats
import xarray as xr

from doorwave_base.errors import InputError
from doorwave_base.progress import Progress
from localization import Scans, methods
from localization.evaluation.metrics import mean_interval
from localization.evaluation.truth import Truth
from scenarios.comparison import simulated_scans
from simulator import Scenario, generate

Conditions = Mapping[tuple[str, str], Scenario]
"""(what is varied, its setting) to the scenario."""

MAX_STUDY_READINGS = 50_000_000  # the figures hold several copies of the whole survey
# Our effect as a share of the published one. The papers give no intervals, so these are ours.
MIN_SHARE_TO_COUNT = 0.2
MIN_SHARE_TO_HOLD, MAX_SHARE_TO_HOLD = 0.8, 1.25


@dataclass(frozen=True)
class Study:
    """A paper's experiments on one scenario."""

    paper: str
    """`mf-nb` or `rssd-cs`."""
    scenario: Scenario
    seeds: tuple[int, ...]
    claims: pd.DataFrame
    """A row per claim: `published`, `ours`, its 95 % interval, and a `verdict`."""
    tables: Mapping[str, pd.DataFrame]
    """The paper's tables beside ours, and `conditions`: the same experiment as settings vary."""
    errors: pd.DataFrame
    """A row per query, method and condition."""
    signals: xr.Dataset
    """The readings behind the paper's figures, for the first seed. The claims use every seed."""


class Effect(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def over_seeds(cls, values: Sequence[float]) -> "Effect":
        """The mean of one value for each seed, with Student's 95 % interval."""
        mean = float(np.mean(values))
        if len(values) < 2:
            return cls(mean, mean, mean)
        margin = scipy.stats.t.ppf(0.975, len(values) - 1) * scipy.stats.sem(values)
        return cls(mean, mean - margin, mean + margin)


def claim(source: str, text: str, unit: str, published: float, ours: Effect) -> dict[str, Any]:
    """Judge a claim of a positive effect. With no published size (NaN), its sign decides.

    Our estimate is what is compared, since a wide interval would let any claim hold.
    """
    share = ours.value / published
    if not ours.value > 0 or share < MIN_SHARE_TO_COUNT:
        verdict = "does not hold"
    elif not ours.low > 0:
        verdict = "unclear"
    elif share < MIN_SHARE_TO_HOLD:
        verdict = "weaker"
    else:
        verdict = "stronger" if share > MAX_SHARE_TO_HOLD else "holds"
    low, high = (ours.low, ours.high) if ours.low < ours.high else (np.nan, np.nan)
    figures = {"published": published, "ours": ours.value, "low": low, "high": high}
    return {"source": source, "claim": text, "unit": unit, **figures, "verdict": verdict}


def percent(hit: pd.Series, errors: pd.DataFrame) -> Effect:
    """The mean of `hit` in percent, with an interval that resamples the test points."""
    values = 100 * hit.to_numpy(float)
    return Effect(np.nanmean(values), *mean_interval(values, errors["point"].to_numpy()))


def gain(errors: pd.DataFrame, method: str, over: str) -> Effect:
    """How much lower one method's mean error is than another's, in percent, query by query."""
    ours, theirs = (errors[errors["method"] == name] for name in (method, over))
    saved = theirs["error_m"] - ours["error_m"].to_numpy()
    return percent(saved / theirs["error_m"].mean(), theirs)


def score(truth: Truth, fitted: Any, method: str) -> pd.DataFrame:
    """A fitted method's error on each query. It sees no truth, unless it is a true-state bound."""
    estimate = methods.locate(fitted, truth.blinded(with_doors=fitted.uses_true_state))
    return truth.score(estimate).assign(method=method)


def run_conditions(
    trial: Callable[[Scenario, Scans, Scans], pd.DataFrame],
    conditions: Conditions,
    seeds: Sequence[int],
    progress: Progress,
) -> pd.DataFrame:
    """Generate each condition with each seed, and stack what `trial` makes of its scans."""
    if not seeds:
        raise InputError("a study needs at least one seed")
    runs, parts = list(product(conditions.items(), seeds)), list[pd.DataFrame]()
    for done, (((varied, setting), scenario), seed) in enumerate(runs, 1):
        data = generate(scenario, seed)
        if (readings := data["survey"]["rss"].size) > MAX_STUDY_READINGS:
            raise InputError(
                f"{scenario.name}: the survey has {readings:,} readings, and a study's limit is "
                f"{MAX_STUDY_READINGS:,}; lower the survey's hours or rate_hz, or widen its spacing"
            )
        survey, test, _ = simulated_scans(data, MAX_STUDY_READINGS)
        if not parts and (np.isnan(survey.rss).all() or np.isnan(test.rss).all()):
            raise InputError(
                f"{scenario.name}: no access point is heard; check their positions and power_dbm"
            )
        errors = trial(scenario, survey, test)
        parts.append(errors.assign(varied=varied, setting=setting, seed=seed))
        if progress:
            progress(done, len(runs))
    errors = pd.concat(parts, ignore_index=True)
    return errors.assign(point=errors.groupby(["seed", "x", "y", "floor"]).ngroup())


def by_condition(
    errors: pd.DataFrame, summarize: Callable[[pd.DataFrame], Mapping[str, Any]]
) -> pd.DataFrame:
    return pd.DataFrame(
        {"varied": varied, "setting": setting, **summarize(part)}
        for (varied, setting), part in errors.groupby(["varied", "setting"], sort=False)
    )
