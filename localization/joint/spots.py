"""A survey of any length, reduced to a few numbers for each spot and access point."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from doorwave_base.scans import Scans
from localization.joint.traces import fit_links, hidden_states

MAX_SCANS = 1200  # of one spot; more would not change its levels
MAX_SPOTS = 20_000
DEFAULT_NOISE = 4.0  # dB^2, for a survey that never repeats a scan


@dataclass(frozen=True)
class Spots:
    place: NDArray[np.float64]
    """(spot, 3): x and y in units of the survey's spacing, and floor."""
    scans: NDArray[np.float32]
    heard: NDArray[np.float32]
    """(spot, access point): how many of the scans heard it."""
    level: NDArray[np.float32]
    """(spot, access point) in dBm; NaN where never heard."""
    scatter: NDArray[np.float32]
    open_share: NDArray[np.float32]
    """(spot, door)."""
    resolved: NDArray[np.bool_]
    """(spot, door): whether the spot measured that door's effects."""
    effects: sparse.csr_array
    """(spot, door * access points + access point) in dB."""

    def __len__(self) -> int:
        return len(self.place)

    def take(self, rows: NDArray[Any]) -> Self:
        return replace(self, **{name: value[rows] for name, value in vars(self).items()})

    @property
    def noise(self) -> float:
        """Variance of a single reading about its level."""
        repeats = np.maximum(self.heard - 1, 0).clip(max=30)
        return float(((self.scatter * repeats).sum() + 30 * DEFAULT_NOISE) / (repeats.sum() + 30))


def nearest(
    places: NDArray[np.float64], to: NDArray[np.float64], count: int, storey: float = 1e4
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Distances to, and indices of, each place's nearest in `to`, with floors `storey` apart."""
    scale = np.array([1, 1, storey])
    return KDTree(to * scale).query(places * scale, np.arange(min(count, len(to))) + 1)


def blend(weight: NDArray[Any], spot: NDArray[np.int64], spots: int) -> sparse.csr_array:
    """The matrix (place, spot) that averages each place's neighbours with these weights."""
    share = (weight / weight.sum(axis=1, keepdims=True)).astype(np.float32)
    starts = np.arange(len(spot) + 1) * spot.shape[1]
    return sparse.csr_array((share.ravel(), spot.ravel(), starts), shape=(len(spot), spots))


def find_spots(
    places: NDArray[np.float64], rss: NDArray[np.float32]
) -> tuple[list[NDArray[np.int64]], float]:
    """The scans of each spot, and the distance between neighbouring spots.

    Positions much closer than signals can tell apart, as along a walked survey, are one spot.
    """
    starts = np.flatnonzero(np.r_[True, (places[1:] != places[:-1]).any(axis=1)])
    distinct, first, run = np.unique(places[starts], axis=0, return_index=True, return_inverse=True)
    distance = nearest(distinct, distinct, 4, storey=1e12)[0]
    third = np.median(np.where(distance < 1e12, distance, 0).max(axis=1))
    spacing = float(max(third, _range(distinct, rss[starts[first]]) / 25)) or 1.0
    step = spacing / 4
    while True:
        snapped = np.round(distinct / [step, step, 1])
        spot = np.unique(snapped, axis=0, return_inverse=True)[1]
        if spot.max() < MAX_SPOTS or step > np.ptp(distinct[:, :2]):
            break
        step *= 1.3
    spacing = max(spacing, 1.5 * step)
    spot = np.repeat(spot[run], np.diff(starts, append=len(places)))
    return np.split(np.argsort(spot, kind="stable"), np.bincount(spot).cumsum()[:-1]), spacing


def _range(places: NDArray[np.float64], rss: NDArray[np.float32]) -> float:
    """Root-mean-square radius of the area in which a typical access point is heard."""
    every = slice(None, None, len(places) // 5000 + 1)
    xy, heard = places[every, :2], np.isfinite(rss[every]).T.astype(float)
    heard /= np.maximum(heard.sum(axis=1, keepdims=True), 1)
    variance = (heard @ xy**2 - (heard @ xy) ** 2).sum(axis=1)
    return float(np.sqrt(max(np.median(variance), 0)))


def summarize(survey: Scans, places: NDArray[np.float64], rows: list[NDArray[np.int64]]) -> Spots:
    """Reduce each spot's scans. Without door labels, doors are looked for in them."""
    count, links = len(rows), survey.rss.shape[1]
    heard, scatter = np.zeros((2, count, links), np.float32)
    level = np.full((count, links), np.nan, np.float32)
    moves = []
    rows = [scans[:: -(-len(scans) // MAX_SCANS)] for scans in rows]
    for spot, scans in enumerate(rows):
        rss = survey.rss[scans]
        heard[spot] = np.isfinite(rss).sum(axis=0)
        link = np.flatnonzero(heard[spot])
        states = hidden_states(rss) if survey.door_open is None else survey.door_open[scans]
        fit = fit_links(rss[:, link], states)
        level[spot, link], scatter[spot, link] = fit.level, fit.scatter
        door, column = np.nonzero(fit.effect)
        moves.append(
            (states.mean(axis=0), fit.resolved, door, link[column], fit.effect[door, column])
        )
    shares, resolved, *entries = zip(*moves, strict=True)
    doors = np.array([len(share) for share in shares])
    seen_at = np.repeat(np.arange(count), [len(door) for door in entries[0]])
    door, link, effect = map(np.concatenate, entries)
    place = np.array([places[scans].mean(axis=0) for scans in rows])
    if survey.door_open is not None:
        open_share, known = np.array(shares, np.float32), np.array(resolved)
    else:
        owner = np.repeat(np.arange(count), doors)
        sighting = (doors.cumsum() - doors)[seen_at] + door
        steps = sparse.csr_array((effect, (sighting, link)), shape=(len(owner), links))
        name = _same_doors(steps, owner, place)
        door = name[sighting]
        open_share = np.full((count, name.max(initial=-1) + 1), 0.5, np.float32)
        open_share[owner, name] = np.concatenate(shares)
        known = np.ones(open_share.shape, bool)
    shape = count, known.shape[1] * links
    effects = sparse.csr_array((effect, (seen_at, door * links + link)), shape=shape)
    taken = np.array([len(scans) for scans in rows], np.float32)
    return Spots(place, taken, heard, level, scatter, open_share, known, effects)


def _same_doors(
    steps: sparse.csr_array, owner: NDArray[np.int64], place: NDArray[np.float64]
) -> NDArray[np.int64]:
    """Number the hidden doors: neighbouring spots whose links step alike have seen the same one."""
    if not len(owner):
        return owner
    near = nearest(place, place, 9)[1]
    beside = blend(np.ones(near.shape), near, len(place))[owner][:, owner].tocoo()
    one, other = (index[owner[beside.row] != owner[beside.col]] for index in beside.coords)
    size = np.sqrt(steps.power(2).sum(axis=1))
    alike = (steps[one] * steps[other]).sum(axis=1) > 0.8 * size[one] * size[other]
    graph = sparse.csr_array((alike[alike], (one[alike], other[alike])), shape=beside.shape)
    return connected_components(graph, directed=False)[1].astype(np.int64)
