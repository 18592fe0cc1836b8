"""WKNN with its settings chosen by cross-validation on the survey."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

from doorwave_base.kernels import blocks
from doorwave_base.scans import Scans
from localization.estimator import Estimate, Localizer
from localization.papers.baselines import powed, scans_are_worth_keeping, sorensen_distances
from localization.papers.fingerprints import BLOCK_VALUES, Floats, Indices, levels
from localization.papers.matching import (
    ReferencePoints,
    Weights,
    bursts,
    by_point,
    in_blocks,
    inverse_distance,
    nearest,
    smallest,
    squared_distances,
)
from localization.parameters import Number
from localization.points import evenly_spaced

FLOOR_DBM = -105.0  # not heard: just under the weakest reading of the public data sets
EXPONENTS = (1.0, np.e)  # the linear and the powed representation
METRICS = ("euclidean", "manhattan", "sorensen", "cosine")
NEIGHBOURS = (1, 2, 3, 5, 7, 11, 15, 21)
OUT_OF_REACH = 1e30  # a distance that gives no weight, and keeps sums finite in a tiny survey


class KNNChoice(NamedTuple):
    """One of the settings that `TunedKNN` tries."""

    database: str
    exponent: float
    metric: str
    k: int


class TunedKNN(Localizer):
    """WKNN with the database, representation, metric and k that do best on the survey itself.

    Survey scans are located with their own reference point left out, under up to 128 settings.

    Parameters
    ----------
    held_out : int
        How many survey scans are located, spread evenly over the survey.

    Attributes
    ----------
    choice_ : KNNChoice
        The setting with the least mean error.
    """

    _rules = (Number("held_out", 1, whole=True),)

    def __init__(self, held_out: int = 500) -> None:
        self.held_out = held_out

    def fit_survey(self, survey: Scans) -> None:
        self.points_, point = ReferencePoints.of(survey)
        databases = {"points": (levels(survey.rss, point, FLOOR_DBM), np.arange(len(self.points_)))}
        if scans_are_worth_keeping(len(survey), len(self.points_)):
            databases["scans"] = np.nan_to_num(survey.rss, nan=FLOOR_DBM), point
        rows = evenly_spaced(len(survey), self.held_out)
        online, own = np.nan_to_num(survey.rss[rows], nan=FLOOR_DBM), point[rows]

        errors = {}
        for name, exponent in product(databases, EXPONENTS):
            readings, source = databases[name]
            database, queries = (powed(rss, FLOOR_DBM, exponent) for rss in (readings, online))
            for metric in METRICS:
                for k, error in self._held_out_errors(database, source, queries, own, metric):
                    errors[KNNChoice(name, exponent, metric, k)] = error
        self.choice_ = min(errors, key=errors.__getitem__)
        readings, self.source_ = databases[self.choice_.database]
        self.database_ = powed(readings, FLOOR_DBM, self.choice_.exponent)

    def _held_out_errors(
        self,
        database: NDArray[Any],
        source: Indices,
        online: NDArray[Any],
        own: Indices,
        metric: str,
    ) -> list[tuple[int, float]]:
        """For each k, the summed error of scans that are not matched to their `own` point."""
        errors, xy = np.zeros(len(NEIGHBOURS)), self.points_.xy
        for block in blocks(len(online), 2 * BLOCK_VALUES // len(database)):
            distance = _distances(database, online[block], metric)
            distance[own[block, None] == source] = OUT_OF_REACH
            index, distance = _nearest_first(distance, max(NEIGHBOURS))
            for number, k in enumerate(NEIGHBOURS):
                weight = inverse_distance(distance[:, :k])[..., None]
                answers = (weight * xy[source[index[:, :k]]]).sum(axis=1) / weight.sum(axis=1)
                errors[number] += np.linalg.norm(answers - xy[own[block]], axis=1).sum()
        return list(zip(NEIGHBOURS, errors, strict=True))

    def locate_bursts(self, scans: Scans) -> Estimate:
        _, exponent, metric, k = self.choice_
        online = powed(levels(scans.rss, bursts(scans), FLOOR_DBM), FLOOR_DBM, exponent)

        def weigh(block: slice) -> Weights:
            squares = _distances(self.database_, online[block], metric) ** 2
            return by_point(nearest(squares, k), self.source_, len(self.points_))

        return self.points_.estimate(in_blocks(weigh, len(online), len(self.database_)), scans)


def _distances(database: NDArray[np.float32], online: NDArray[np.float32], metric: str) -> Floats:
    """(query, row of the database), between non-negative vectors."""
    if metric in ("sorensen", "manhattan"):
        distance = sorensen_distances(database, online)
        if metric == "manhattan":  # the numerator of Sørensen's
            distance *= online.sum(axis=1)[:, None] + database.sum(axis=1)
        return distance
    if metric == "cosine":
        # Between unit vectors, the squared distance is twice the cosine distance.
        return squared_distances(normalize(database), normalize(online)) / 2
    return np.sqrt(squared_distances(database, online))


def _nearest_first(distance: Floats, k: int) -> tuple[Indices, Floats]:
    index = smallest(distance, k)
    order = np.take_along_axis(distance, index, axis=1).argsort(axis=1)
    index = np.take_along_axis(index, order, axis=1)
    return index, np.take_along_axis(distance, index, axis=1)
