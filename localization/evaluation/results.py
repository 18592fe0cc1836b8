"""A comparison's raw results, and the tables that sum them up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from doorwave_base.errors import InputError, listed
from localization.evaluation.metrics import accuracy, mean, mean_interval
from localization.evaluation.provenance import Provenance
from localization.evaluation.trials import Trial

DOOR_ACCURACY = ["door_accuracy", "sensed_door_accuracy"]
ACCURACY = [
    *("mean_error_m", "low_m", "high_m", "median_error_m", "rmse_m"),
    *("p75_error_m", "p80_error_m", "p95_error_m", "max_error_m"),
    *("floor_hit_rate", "ipin_score_m", *DOOR_ACCURACY, "located_share", "queries"),
]
COSTS = ["fit_seconds", "seconds_per_query", "model_bytes", "peak_memory_bytes"]
PAIRED = {
    "difference_m": "difference_m",
    "low_m": "difference_low_m",
    "high_m": "difference_high_m",
}
TEXTS = ["description", "detail"]  # last in a table, since they are long
SPLITS = ["device_group", "device", "door_state", "floor", "day", "time", "seed"]
_SCORED = ["error_m", "located", "floor", "floor_error", *DOOR_ACCURACY, "point"]
PERIODS_SECONDS = (1, 60, 600, 3600, 86_400)  # that a split by time may go by
MAX_PERIODS = 24  # a day by the hour


@dataclass(frozen=True, repr=False)
class Comparison:
    """What each method answered and what it cost, as `compare` returns it.

    Attributes
    ----------
    runs : DataFrame
        A row for each method and seed: `status`, `detail`, what it was `given`, and its costs.
    errors : DataFrame
        A row for each method, seed and query: the truth, the estimate and `error_m`.
    notes : tuple of str
        What a reader must know about how the data was used.
    warnings : tuple of str
        The warnings that the comparison raised, which its report repeats.
    walks : Comparison or None
        The same methods scored on each scan of the data set's walks, if it has test points too.
    source : str or None
        The path of the data set, if it was read from disk. A report never overwrites it.
    provenance : Provenance or None
        The building and seeds, or the files, that the scans came from, and the survey's size.
    """

    runs: pd.DataFrame
    errors: pd.DataFrame
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    walks: "Comparison | None" = None
    source: str | None = None
    provenance: Provenance | None = None

    @classmethod
    def of(
        cls, trials: Sequence[Trial], notes: Iterable[str] = (), warnings: Iterable[str] = ()
    ) -> Self:
        """Join trials whose first test set is the test points, and whose second, if any, walks."""
        walks = None
        if any(len(trial.errors) > 1 for trial in trials):
            walks = cls.of([trial.on(1) for trial in trials])
        columns = ["method", "seed", "status", "given", *COSTS, "description", "detail"]
        runs = pd.DataFrame([trial.run for trial in trials], columns=columns)
        runs = runs.assign(detail=runs["detail"].astype(object).fillna("").astype(str))
        warnings = [*warnings, *(text for trial in trials for text in trial.warnings)]
        labels = ["method", "seed", "query"]
        if scored := [trial.errors[0] for trial in trials if trial.errors]:
            table = pd.concat(scored, ignore_index=True)
            # What intervals resample: a place, whatever the seed, or else a whole walk.
            unit = ["seed", "walk"] if "walk" in table else ["x", "y", "floor"]
            table["point"] = table[unit].round(3).groupby(unit, dropna=False).ngroup()
            table = table[labels + [name for name in table if name not in labels]]
        else:
            table = pd.DataFrame(columns=labels + _SCORED)
        return cls(runs, table, tuple(notes), tuple(dict.fromkeys(warnings)), walks)

    def __repr__(self) -> str:
        shown = ["method", "status", "mean_error_m", "low_m", "high_m", "located_share"]
        return self.summary()[shown].round(2).to_string(index=False)

    def summary(self, reference: str | None = None) -> pd.DataFrame:
        """Sum up each method over all seeds.

        Parameters
        ----------
        reference : str, optional
            A method to compare the others with. This adds each method's paired difference from it.

        Returns
        -------
        DataFrame
            The rows of `results.csv`. `status` is `ok` only if every seed's run finished.
        """
        worst_first = self.runs.sort_values("status", key=lambda s: s == "ok", kind="stable")
        state = worst_first.groupby("method")[["status", "given", *TEXTS]].first()
        state["given"] = given_by_method(self.runs)
        table = state.loc[self.runs["method"].unique()].join(self.split().set_index("method"))
        table = table.join(costs_by_method(self.runs))
        if "device_group" in self.errors:
            means = self.errors.groupby(["method", "device_group"])["error_m"].mean().unstack()
            table["same_device_error_m"] = means.get("same", np.nan)
            table["other_devices_error_m"] = means.get("other", np.nan)
        if self.walks is not None:
            table["walk_error_m"] = self.walks.errors.groupby("method")["error_m"].mean()
        if self.runs["seed"].nunique() > 1:
            per_seed = self.errors.groupby(["method", "seed"])["error_m"].mean()
            table["seed_sd_m"] = per_seed.astype(float).groupby("method").std()
        if reference is not None:
            table = table.join(self._paired(reference)).assign(reference=reference)
        return table[[*table.columns.drop(TEXTS), *TEXTS]].rename_axis("method").reset_index()

    def _paired(self, reference: str) -> pd.DataFrame:
        """By method. It has no rows if the reference gave no answers."""
        if not (self.errors["method"] == reference).any():
            return pd.DataFrame(columns=[*PAIRED.values(), "significant"], dtype=float)
        paired = self.differences(reference).set_index("method").rename(columns=PAIRED)
        return paired.drop(columns="reference")

    def split(self, *by: str) -> pd.DataFrame:
        """Give the accuracy separately for groups of queries.

        Parameters
        ----------
        *by : str
            Any of `device`, `device_group`, `door_state`, `floor`, `seed`, `day` and `time`.
            Times are grouped by the minute, hour or day, whichever gives at most 24 groups.

        Returns
        -------
        DataFrame
            A row for each method and group of queries.
        """
        keys, errors = ["method", *by], self.errors
        for name in by:
            if name not in errors or errors[name].isna().all():
                choices = listed(errors.dropna(axis="columns", how="all").filter(SPLITS))
                raise InputError(f"cannot split by {name!r}; these results have: {choices}")
        if "time" in by:
            errors = errors.assign(time=_periods(errors["time"]))
        ordered = errors.sort_values(list(by), kind="stable") if by else errors
        arrays = {name: ordered[name].to_numpy(float) for name in _SCORED}
        groups = sorted(ordered.groupby(keys).indices.values(), key=lambda rows: rows[0])
        labels = ordered[keys].iloc[[rows[0] for rows in groups]].reset_index(drop=True)
        figures = [accuracy({name: arrays[name][rows] for name in _SCORED}) for rows in groups]
        table = labels.join(pd.DataFrame(figures, columns=ACCURACY))
        return table.astype(dict.fromkeys(ACCURACY[:-1], float))

    def differences(self, reference: str | None = None) -> pd.DataFrame:
        """Compare methods query by query.

        Parameters
        ----------
        reference : str, optional
            The method to compare the others with. By default every pair is compared.

        Returns
        -------
        DataFrame
            Each method's mean error minus the reference's, with its 95 % interval. One that
            excludes 0 is marked `significant`.
        """
        wide = self.errors.pivot(
            index=["seed", "query", "point"], columns="method", values="error_m"
        )
        names = list(self.errors["method"].unique())
        if reference is None:
            pairs = [(b, a) for number, a in enumerate(names) for b in names[number + 1 :]]
        elif reference in names:
            pairs = [(name, reference) for name in names if name != reference]
        else:
            raise InputError(f"{reference!r} has no results; choose from {', '.join(names)}")
        point = wide.index.get_level_values("point").to_numpy()
        rows: list[tuple[Any, ...]] = []
        for name, other in pairs:
            difference = (wide[name] - wide[other]).to_numpy(float)
            low, high = mean_interval(difference, point)
            rows.append((name, other, mean(difference), low, high, low > 0 or high < 0))
        columns = ["method", "reference", "difference_m", "low_m", "high_m", "significant"]
        return pd.DataFrame(rows, columns=columns)


def given_by_method(runs: pd.DataFrame) -> pd.Series:
    """The most that each method was given in any of its runs."""
    return runs.groupby("method")["given"].agg(lambda given: max(given, key=len))


def costs_by_method(runs: pd.DataFrame) -> pd.DataFrame:
    """Each method's mean times and size over its runs, and its greatest peak of memory."""
    how = dict.fromkeys(COSTS, "mean") | {"peak_memory_bytes": "max"}
    return runs.groupby("method", sort=False).agg(how)


def _periods(time: pd.Series) -> pd.Series:
    """The start of each time's period, for the shortest period that gives few enough groups."""
    for seconds in PERIODS_SECONDS:
        start = time // seconds * seconds
        if start.nunique() <= MAX_PERIODS:
            break
    return start
