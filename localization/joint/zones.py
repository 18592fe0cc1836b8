"""Zones are rooms, found from the survey alone: many links jump together at a wall."""

import heapq

import numpy as np
from numpy.typing import NDArray

from localization.joint.neighbours import Positions, nearest

MIN_ZONE_POINTS = 4  # fewer are a patch of bad fading, and no room
MIN_JUMP = 1.6  # a mean square step at a wall, where shadowing alone gives at most 1; empirical
ADJACENT = 1.3  # spacings: a grid's sides, and not its diagonals
MAD_PER_SD = 0.675  # of a normal distribution


def find_zones(position: Positions, residual: NDArray[np.float32]) -> NDArray[np.int64]:
    """Number each reference point's zone. `residual` (point, access point) is NaN if not heard.

    Agglomerative clustering, which merges the faintest border first. Along one, shadowing averages
    out of the differences between neighbours and a wall's loss does not.
    """
    distance, near = nearest(position, position, 7)
    one, rank = np.nonzero((distance > 0) & (distance < ADJACENT * np.maximum(distance[:, 1:2], 1)))
    one, other = np.unique(np.sort([one, near[one, rank]], axis=0), axis=1)
    step = residual[other] - residual[one]
    shared = np.isfinite(step).astype(np.float32)
    if not shared.any():
        return np.zeros(len(position), np.int64)
    step_sd = np.median(np.abs(step[shared > 0])) / MAD_PER_SD + 0.1  # never zero
    totals = np.stack([np.nan_to_num(step / step_sd), shared], axis=1)

    # borders[a][b] holds each access point's sum of steps from zone a to zone b, and their count.
    borders: list[dict[int, NDArray[np.float32]]] = [{} for _ in position]
    reverse = np.array([[-1], [1]], np.float32)
    queue: list[tuple[float, int, int]] = []

    def record(a: int, b: int, border: NDArray[np.float32]) -> None:
        borders[a][b], borders[b][a] = border, border * reverse
        heapq.heappush(queue, (_jump(border), a, b))

    for a, b, border in zip(one.tolist(), other.tolist(), totals, strict=True):
        record(a, b, border)
    members = [[point] for point in range(len(position))]
    while queue:
        jump, a, b = heapq.heappop(queue)
        if b not in borders[a] or _jump(borders[a][b]) > jump:  # outdated by a merge
            continue
        if jump >= MIN_JUMP and min(len(members[a]), len(members[b])) >= MIN_ZONE_POINTS:
            continue
        if len(members[a]) < len(members[b]):
            a, b = b, a
        members[a], members[b] = members[a] + members[b], []
        absorbed, borders[b] = borders[b], {}
        for c, border in absorbed.items():
            del borders[c][b]
            if c != a:
                record(a, c, borders[a].get(c, 0) + border)
    zone = np.empty(len(position), np.int64)
    for number, points in enumerate(filter(None, members)):
        zone[points] = number
    return zone


def _jump(border: NDArray[np.float32]) -> float:
    """Mean square of the access points' mean steps across a border."""
    total, count = border
    return float(total**2 @ (1 / np.maximum(count, 1)) / (count.sum() + 1e-9))
