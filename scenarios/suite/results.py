"""A benchmark's results: a comparison for each track, and the ranking over all of them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from localization.evaluation import Comparison
from localization.evaluation.metrics import RESAMPLES
from localization.evaluation.results import ACCURACY, PAIRED, TEXTS, given_by_method
from scenarios.suite.tracks import SUITE_VERSION, TRACKS


@dataclass(frozen=True, repr=False)
class Bench:
    """What `bench` returns.

    Attributes
    ----------
    tracks : dict of Comparison
        A comparison for each track, by name. Its `seed` is the number of the building.
    reference : str
        The method that the others are compared with.
    over_time : Comparison or None
        The test sessions of `three-months` on all days. The track itself counts only the last.
    warnings : tuple of str
        The warnings that the benchmark raised.
    suite_version : int
        Results from different versions of the suite cannot be compared.
    """

    tracks: Mapping[str, Comparison]
    reference: str
    over_time: Comparison | None = None
    warnings: tuple[str, ...] = ()
    suite_version: int = SUITE_VERSION

    def __repr__(self) -> str:
        return self.overall().round(2).to_string(index=False)

    @property
    def ranked_tracks(self) -> list[str]:
        """The tracks that are ranked: the suite's, or the user's own if there are no others."""
        return [name for name in self.tracks if name in TRACKS] or list(self.tracks)

    def summary(self) -> pd.DataFrame:
        """Sum up each method on each track.

        Returns
        -------
        DataFrame
            The rows of `results.csv`: `track`, a comparison's columns, and the paired difference
            from the reference. A method that did not finish in every building has no errors.
        """
        parts = []
        for name, comparison in self.tracks.items():
            part = comparison.summary(self.reference).drop(columns="seed_sd_m", errors="ignore")
            finished = part["status"] == "ok"
            errors = [*ACCURACY, *PAIRED.values()]
            part[errors] = part[errors].astype(float).where(finished)
            parts.append(part.assign(track=name))
        table = pd.concat(parts, ignore_index=True).assign(suite_version=self.suite_version)
        return table[["track", *table.columns.drop(["track", *TEXTS]), *TEXTS]]

    def overall(self, reference: str | None = None) -> pd.DataFrame:
        """Rank the methods that finished all of `ranked_tracks`.

        Parameters
        ----------
        reference : str, optional
            The method that the ratios refer to. The default is the benchmark's reference.

        Returns
        -------
        DataFrame
            A row for each method, best first. `overall_error_m` is the geometric mean of the
            tracks' mean errors, and `ratio` divides that by the reference's. Each has its 95 %
            interval. A method that was `given` more than the survey has no `rank`.
        """
        runs = pd.concat([self.tracks[name].runs for name in self.ranked_tracks])
        counts = runs[runs["status"] == "ok"].groupby("method", sort=False).size()
        methods = list(counts.index[counts == runs.groupby("method").size().max()])
        means = self._resampled_means(methods)
        given = given_by_method(runs)
        table = pd.DataFrame({"method": methods, "given": given[methods].to_numpy()})
        table[["overall_error_m", "low_m", "high_m"]] = _with_interval(means)
        if (reference := reference or self.reference) in methods:
            ratios = means / means[:, [methods.index(reference)]]
            table[["ratio", "ratio_low", "ratio_high"]] = _with_interval(ratios)
        table = table.sort_values("overall_error_m", kind="stable", ignore_index=True)
        rank = table["overall_error_m"].where(table["given"] == "").rank(method="min")
        table.insert(0, "rank", rank.astype("Int64"))
        return table

    def _resampled_means(self, methods: list[str]) -> NDArray[np.float64]:
        """(1 + resample, method): the geometric mean over tracks, of the data and of resamples.

        Tracks share test points, so each resample gives a point one weight in all of them. The
        weights are exponential (the Bayesian bootstrap), so that no track is ever left empty.
        """
        if not methods:
            return np.zeros((1 + RESAMPLES, 0))
        errors = pd.concat({name: self.tracks[name].errors for name in self.ranked_tracks})
        errors = errors[errors["method"].isin(methods)].dropna(subset="error_m")
        if "walk" in errors:  # a whole walk is one unit
            errors.loc[errors["walk"].notna(), ["x", "y", "floor"]] = np.nan
        place = errors.filter(["seed", "x", "y", "floor", "walk"])
        errors["point"] = place.groupby(list(place), dropna=False).ngroup()
        weights = np.random.default_rng(0).standard_exponential(
            (1 + RESAMPLES, errors["point"].max() + 1), np.float32
        )
        weights[0] = 1
        log_means = []
        for _, track in errors.groupby(level=0):
            by_point = track.groupby(["point", "method"])["error_m"]
            sums, counts = (each.unstack()[methods] for each in (by_point.sum(), by_point.size()))
            drawn = weights[:, sums.index]
            with np.errstate(divide="ignore"):
                log_means.append(np.log((drawn @ sums.to_numpy()) / (drawn @ counts.to_numpy())))
        return np.exp(np.mean(log_means, axis=0))


def _with_interval(draws: NDArray[np.float64]) -> NDArray[np.float64]:
    """(method, 3): the first row, and the 95 % interval of the others."""
    return np.column_stack([draws[0], *np.percentile(draws[1:], [2.5, 97.5], axis=0)])
