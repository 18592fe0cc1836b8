"""What a sweep found, in sentences: who is best, who falls behind, and who stops fitting."""

from collections.abc import Iterator
from itertools import groupby

import pandas as pd

from doorwave.report.cells import size
from doorwave.report.opening import joined
from doorwave_base.wording import counted
from localization.evaluation.job import DATABASES_SHARE

AHEAD, LEVEL, BEHIND = "ahead of", "level with", "behind"


def findings(results: pd.DataFrame) -> Iterator[str]:
    """The setting is the first column."""
    scored = results[(results["status"] == "ok") & results["mean_error_m"].notna()]
    fair = scored[scored["given"] == ""]
    if len(fair):
        yield _leaders(fair)
    for _, rows in fair.dropna(subset="difference_m").groupby("method", sort=False):
        yield _against_reference(rows)
    for _, rows in results.groupby("method", sort=False):
        if (rows["status"] != "ok").any():
            yield _limit(rows)


def _at(rows: pd.DataFrame) -> str:
    """The values of the setting that these successive rows span."""
    setting, first, last = rows.columns[0], rows.iloc[0, 0], rows.iloc[-1, 0]
    span = f"{first} to " if len(rows) > 1 else ""
    if setting in ("doors", "access_points"):
        return f"at {span}{counted(last, setting[:-1].replace('_', ' '))}"
    return f"at {setting} = {span}{last}"


def _stretches(rows: pd.DataFrame, labels: pd.Series) -> list[tuple[str, pd.DataFrame]]:
    """Successive rows with the same label."""
    return [(label, rows.loc[list(index)]) for label, index in groupby(rows.index, labels.get)]


def _leaders(fair: pd.DataFrame) -> str:
    best = fair.loc[fair.groupby(fair.columns[0], sort=False)["mean_error_m"].idxmin()]
    spans = []
    for method, rows in _stretches(best, best["method"]):
        errors = dict.fromkeys(f"{error:.2f}" for error in rows["mean_error_m"].agg(["min", "max"]))
        spans.append(f"{method} {_at(rows)} ({' to '.join(errors)} m)")
    return f"The method with the lowest mean error is {joined(spans)}."


def _against_reference(rows: pd.DataFrame) -> str:
    """Level means that the paired difference's 95 % interval includes zero."""
    verdicts = pd.Series(LEVEL, rows.index)
    verdicts[rows["difference_high_m"] < 0] = AHEAD
    verdicts[rows["difference_low_m"] > 0] = BEHIND
    last, spans = rows.iloc[-1], list[str]()
    for verdict, part in _stretches(rows, verdicts):
        spans.append(f"{verdict} {'it' if spans else last.reference} {_at(part)}")
    where = f" {_at(rows.tail(1))}" if len(rows) > 1 else ""
    return (
        f"{last.method} is {', then '.join(spans)}. Its error{where} is {last.mean_error_m:.2f} m, "
        f"against {last.mean_error_m - last.difference_m:.2f} m."
    )


def _limit(rows: pd.DataFrame) -> str:
    """Where a method first stopped, and why."""
    stopped, ran = rows[rows["status"] != "ok"].head(1), rows[rows["status"] == "ok"]
    first = stopped.iloc[0]
    if first.status != "projected":
        return f"{first.method} did not finish {_at(stopped)} ({first.status}: {first.detail})."
    so_far = f"still fits {_at(ran.tail(1))}, but " if len(ran) else ""
    limit = DATABASES_SHARE * first.budget_bytes
    taken = f"take {size(first.model_bytes)}"
    if first.model_bytes > limit:
        excess = f"{taken}, where {size(limit)} is allowed"
    elif first.fit_seconds > first.budget_seconds:
        excess = (
            f"take {first.fit_seconds:,.0f} s to build, where {first.budget_seconds:g} s is allowed"
        )
    else:
        excess = f"{taken}, and pass its own max_bytes or max_seconds"
    return (
        f"{first.method} {so_far}is over its budget {_at(stopped)}: its databases would {excess}. "
        "From there on, its costs are projections."
    )
