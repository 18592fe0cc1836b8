"""Statistics of a scan table that need no model, to set simulated scans beside real ones."""

import numpy as np
from numpy.typing import NDArray

from doorwave_base.arrays import distinct_rows
from doorwave_base.errors import InputError
from doorwave_base.scans import Scans

LEVELS_DBM = -55, -65, -75, -85
LEVEL_REACH_DB = 5.0  # so that the levels' ranges meet
STRONG_DBM = -78.0  # above this, misses hardly narrow the spread of what is heard
NEIGHBOUR_METRES = 1.0, 3.0  # the range in which the spacing of most surveys lies
MAX_PAIRS = 4000  # gives shares to within 1 %
MIN_SAMPLE = 50  # a figure from fewer values is NaN
MIN_FRESH_SCANS = 5  # at a point, for a share heard there to mean something
MIN_HEARD_SHARE = 0.1  # less, in a long trace, is a passing hotspot


def scan_statistics(scans: Scans) -> dict[str, float]:
    """Figures on what a survey hears and how its readings scatter; NaN where it cannot tell.

    Parameters
    ----------
    scans : Scans
        With positions. Without times, each point's scans must be in order.

    Returns
    -------
    dict
        Values by label. docs/traces.md defines each.
    """
    if scans.xy is None:
        raise InputError("statistics need the scans' x and y")
    zeros = np.zeros(len(scans))
    floor = zeros if scans.floor is None else scans.floor
    device = zeros if scans.device is None else np.unique(scans.device, return_inverse=True)[1]
    first, visit = distinct_rows(np.column_stack([scans.xy, floor, device]))
    order = np.lexsort((zeros if scans.time is None else scans.time, visit))
    rss, visit = scans.rss[order], visit[order]

    follows = visit[1:] == visit[:-1]
    is_copy = follows & (np.nan_to_num(rss[1:]) == np.nan_to_num(rss[:-1])).all(axis=1)
    is_fresh = np.append(True, ~is_copy)
    links = _LinkSummary(rss[is_fresh], visit[is_fresh])
    heard = np.isfinite(rss)
    return {
        "scans per point": float(np.median(np.bincount(visit))),
        "heard per scan": float(heard.sum(axis=1).mean()),
        "heard, %": float(100 * heard.mean()),
        "median reading, dBm": float(np.median(rss[heard])) if heard.any() else np.nan,
        "stale scans, %": 100 * _mean(is_copy[follows]),
        **_at_one_point(rss[is_fresh], visit[is_fresh], links),
        **_between_points(links, *_neighbours(scans.xy[first], floor[first])),
    }


class _LinkSummary:
    """Arrays by (point, ap), from scans that are sorted by point."""

    def __init__(self, rss: NDArray[np.float32], visit: NDArray[np.intp]) -> None:
        self.scans = np.bincount(visit)
        starts = self.scans.cumsum() - self.scans
        heard = np.add.reduceat(np.isfinite(rss), starts, dtype=np.int32)
        total = np.add.reduceat(np.nan_to_num(rss), starts, dtype=np.float64)
        self.heard_share = heard / self.scans[:, None]
        self.mean_dbm = total / np.where(heard, heard, np.nan)
        self.first_dbm = rss[starts]
        self.fifth_dbm = rss[starts + np.minimum(self.scans, MIN_FRESH_SCANS) - 1]


def _at_one_point(
    rss: NDArray[np.float32], visit: NDArray[np.intp], links: _LinkSummary
) -> dict[str, float]:
    steps = np.diff(rss, axis=0)
    follows = (visit[1:] == visit[:-1]) & (np.median(links.scans) > 1)  # or else a chance revisit
    usable = follows[:, None] & (links.mean_dbm > STRONG_DBM)[visit[1:]]
    steps = steps[usable & np.isfinite(steps)]
    often = links.scans >= MIN_FRESH_SCANS
    usual = often[:, None] & (links.heard_share >= MIN_HEARD_SHARE)
    level, share = links.mean_dbm[usual], links.heard_share[usual]
    return {
        "repeated readings, %": 100 * _mean(steps == 0),
        "scan-to-scan scatter, dB": np.sqrt(_mean(steps**2) / 2),
        **{
            f"heard again at {centre} dBm, %": 100 * _mean(share[_is_near(level, centre)])
            for centre in LEVELS_DBM
        },
    }


def _between_points(
    links: _LinkSummary, here: NDArray[np.intp], there: NDArray[np.intp]
) -> dict[str, float]:
    level, share = links.mean_dbm[here], links.heard_share[there]
    # Single scans, so that surveys with few and with many scans at a point can be compared.
    a, b = links.first_dbm[here], links.first_dbm[there]
    gaps = np.where((a + b) / 2 > STRONG_DBM, a - b, np.nan)
    counts = np.isfinite(gaps).sum(axis=1)
    products = np.nansum(gaps, axis=1) ** 2 - np.nansum(gaps**2, axis=1)  # of different links
    common = _mean((products / np.maximum(counts * (counts - 1), 1))[counts > 1])
    missed = (level > STRONG_DBM) & np.isnan(b) & (links.scans[there, None] >= MIN_FRESH_SCANS)
    return {
        **{
            f"heard nearby at {centre} dBm, %": 100 * _mean(share[_is_near(level, centre)])
            for centre in LEVELS_DBM
        },
        "lasting misses, %": 100 * _mean(np.isnan(links.fifth_dbm[there][missed])),
        "point-to-point scatter, dB": np.sqrt(_mean(gaps[np.isfinite(gaps)] ** 2) / 2),
        "of which common to a scan, dB": np.sqrt(np.maximum(common, 0) / 2),
    }


def _neighbours(xy: NDArray[np.float64], floor: NDArray) -> NDArray[np.intp]:
    """(2, pair): some points, each with a random neighbour on its floor."""
    from scipy.spatial import KDTree

    nearest, furthest = NEIGHBOUR_METRES
    rng, pairs = np.random.default_rng(0), []
    tree = KDTree(np.column_stack([xy, 2 * furthest * floor]))
    for point in np.resize(rng.permutation(len(xy)), min(MAX_PAIRS, 4 * len(xy))):
        around = np.array(tree.query_ball_point(tree.data[point], furthest, return_sorted=True))
        around = around[np.linalg.norm(xy[around] - xy[point], axis=1) >= nearest]
        if len(around):
            pairs.append((point, rng.choice(around)))
    return np.array(pairs, np.intp).reshape(-1, 2).T


def _is_near(level_dbm: NDArray[np.float64], centre_dbm: float) -> NDArray[np.bool_]:
    return abs(level_dbm - centre_dbm) <= LEVEL_REACH_DB


def _mean(values: NDArray) -> float:
    return float(values.mean()) if len(values) >= MIN_SAMPLE else np.nan
