"""From an online fingerprint to weights on the reference points, and from those to a position."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from doorwave_base.kernels import blocks
from doorwave_base.scans import Scans
from localization.estimator import Estimate
from localization.papers.fingerprints import BLOCK_VALUES, Floats, Indices, share_heard
from localization.points import number_points

Weights: TypeAlias = csr_array
"""(query, reference point), not yet normalized."""

ROUNDING_DB2 = 1e-7  # what rounding leaves of the squared distance between equal fingerprints


@dataclass(frozen=True)
class ReferencePoints:
    """Where a database's fingerprints were taken."""

    xy: Floats
    floor: NDArray[np.int64] | None
    known: NDArray[np.bool_]
    """The access points that the survey heard at all."""

    @classmethod
    def of(cls, survey: Scans) -> tuple[Self, Indices]:
        """A survey's distinct positions, and the one at which each scan was taken."""
        assert survey.xy is not None
        first, point = number_points(survey)
        floors = None if survey.floor is None else survey.floor[first]
        return cls(survey.xy[first], floors, np.isfinite(survey.rss).max(axis=0)), point

    def __len__(self) -> int:
        return len(self.xy)

    def heard(self, scans: Scans) -> NDArray[np.bool_]:
        """(burst, ap): the known access points that each burst heard."""
        return (share_heard(scans.rss, bursts(scans)) > 0) & self.known

    def estimate(self, weights: Weights, scans: Scans, **more: Any) -> Estimate:
        """The weighted mean position (MF-NB eq. 26, RSSD-CS eq. 27) and the floor of most weight.

        A burst that heard no known access point gets NaN throughout.
        """
        heard = np.isfinite(scans.rss[:, self.known]).any(axis=1)
        placed = np.bincount(bursts(scans), heard)[:, None] > 0
        one_or_nan = np.where(placed, 1.0, np.nan)
        xy = one_or_nan * (weights @ self.xy) / np.where(placed, weights.sum(axis=1)[:, None], 1)
        more = {name: one_or_nan * value for name, value in more.items() if value is not None}
        if self.floor is None:
            return Estimate(xy, **more)
        floors = np.unique(self.floor)
        votes = weights @ (self.floor[:, None] == floors).astype(float)
        return Estimate(xy, one_or_nan[:, 0] * floors[votes.argmax(axis=1)], **more)


def bursts(scans: Scans) -> Indices:
    """Each scan's burst, as `Localizer.locate` numbered it."""
    assert scans.burst is not None
    return scans.burst


def in_blocks(weigh: Callable[[slice], Weights], queries: int, values_each: int) -> Weights:
    """Weigh a block of queries at a time, so that no table outgrows a few tens of megabytes."""
    parts = [weigh(block) for block in blocks(queries, 2 * BLOCK_VALUES // values_each)]
    return parts[0] if len(parts) == 1 else vstack(parts, format="csr")


def in_groups(weigh: Callable[[Any, Indices], Weights], group: NDArray[Any]) -> Weights:
    """Call `weigh(label, queries)` for each label in `group`, and put the rows back in order."""
    order = np.argsort(group, kind="stable")
    labels, starts = np.unique(group[order], return_index=True)
    parts = map(weigh, labels, np.split(order, starts[1:]))
    return vstack(list(parts), format="csr")[np.argsort(order)]


def sparse_weights(index: Indices, weight: NDArray[Any], points: int) -> Weights:
    """From (query, k) reference points and their weights."""
    starts = np.arange(len(index) + 1) * index.shape[1]
    return csr_array((weight.ravel(), index.ravel(), starts), shape=(len(index), points))


def by_point(weights: Weights, point: Indices, points: int) -> Weights:
    """Move weights from the rows of a database to the reference `point` of each row."""
    layout = weights.data, point[weights.indices], weights.indptr
    return Weights(layout, shape=(weights.shape[0], points))


def smallest(cost: NDArray[Any], k: int) -> Indices:
    """The `k` columns of least cost in each row, or all if there are fewer."""
    k = min(k, cost.shape[1])
    return np.argpartition(cost, k - 1, axis=1)[:, :k]


def squared_distances(
    database: NDArray[Any], online: NDArray[Any], ap_weights: NDArray[Any] | None = None
) -> Floats:
    """MF-NB equation 25, squared: (query, point). `ap_weights` is (query, ap)."""
    database, online = np.asarray(database, float), np.asarray(online, float)
    # |a - b|² = |a|² - 2 a·b + |b|², which makes the work one matrix product.
    if ap_weights is None:
        weighted, database_norms = online, np.einsum("ij,ij->i", database, database)
    else:
        weighted, database_norms = ap_weights * online, ap_weights @ np.square(database).T
    squares = (-2 * weighted) @ database.T
    squares += database_norms
    squares += (weighted * online).sum(axis=1, keepdims=True)
    squares[squares < ROUNDING_DB2] = 0
    return squares


def inverse_distance(distance: NDArray[Any]) -> Floats:
    """MF-NB equation 27, along the last axis. Exact matches, if any, share all of the weight."""
    exact = distance == 0
    return np.where(exact.any(axis=-1, keepdims=True), exact, 1 / np.where(exact, 1, distance))


def nearest(squares: NDArray[Any], k: int, weighted: bool = True) -> Weights:
    """WKNN's or KNN's weights, from squared distances (query, point)."""
    index = smallest(squares, k)
    distance = np.sqrt(np.take_along_axis(squares, index, axis=1))
    weight = inverse_distance(distance) if weighted else np.ones(index.shape)
    return sparse_weights(index, weight, squares.shape[1])


def neighbours(
    database: NDArray[Any], online: NDArray[Any], k: int = 3, weighted: bool = True
) -> Weights:
    """WKNN or KNN by Euclidean distance, for any number of queries."""
    database = np.asarray(database, float)
    return in_blocks(
        lambda block: nearest(squared_distances(database, online[block]), k, weighted),
        len(online),
        len(database),
    )


def strongest_first(online: NDArray[Any], usable: NDArray[np.bool_]) -> Indices:
    """Each query's access points by falling level, with those that are not usable last."""
    return np.argsort(np.where(usable, -online, np.inf), axis=1, kind="stable")
