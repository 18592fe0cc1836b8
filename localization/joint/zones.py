"""Rooms, found from the survey alone: the levels of many links jump together at a wall."""

import heapq

import numpy as np
from numpy.typing import NDArray

from localization.joint.spots import nearest

MIN_SPOTS = 4  # fewer are a spot of bad fading, and no room
MIN_JUMP = 1.6  # squared, in units of the usual difference between neighbours


def find_zones(place: NDArray[np.float64], residual: NDArray[np.float32]) -> NDArray[np.int64]:
    """Number each spot's zone. `residual` (spot, access point) is NaN where unheard.

    Regions grow from single spots, the faintest border first. Along a border, clutter averages
    out of the differences between neighbours and a wall's loss does not.
    """
    distance, near = nearest(place, place, 7)
    one, rank = np.nonzero((distance > 0) & (distance < 1.3 * np.maximum(distance[:, 1:2], 1)))
    one, other = np.unique(np.sort([one, near[one, rank]], axis=0), axis=1)
    step = residual[other] - residual[one]
    shared = np.isfinite(step).astype(np.float32)
    if not shared.any():
        return np.zeros(len(place), np.int64)
    usual = np.median(np.abs(step[shared > 0])) / 0.675 + 0.1
    totals = np.stack([np.nan_to_num(step / usual), shared], axis=1)

    borders: list[dict[int, NDArray[np.float32]]] = [{} for _ in place]
    flip = np.array([[-1], [1]], np.float32)
    queue: list[tuple[float, int, int]] = []

    def record(a: int, b: int, border: NDArray[np.float32]) -> None:
        borders[a][b], borders[b][a] = border, border * flip
        heapq.heappush(queue, (_jump(border), a, b))

    for a, b, border in zip(one.tolist(), other.tolist(), totals, strict=True):
        record(a, b, border)
    members = [[spot] for spot in range(len(place))]
    while queue:
        jump, a, b = heapq.heappop(queue)
        if b not in borders[a] or _jump(borders[a][b]) > jump:
            continue
        if jump >= MIN_JUMP and min(len(members[a]), len(members[b])) >= MIN_SPOTS:
            continue
        if len(members[a]) < len(members[b]):
            a, b = b, a
        members[a], members[b] = members[a] + members[b], []
        absorbed, borders[b] = borders[b], {}
        for c, border in absorbed.items():
            del borders[c][b]
            if c != a:
                record(a, c, borders[a].get(c, 0) + border)
    zone = np.empty(len(place), np.int64)
    for number, spots in enumerate(filter(None, members)):
        zone[spots] = number
    return zone


def _jump(border: NDArray[np.float32]) -> float:
    """Mean square of the links' mean steps. `border` holds their sums and counts."""
    total, count = border
    return float(total**2 @ (1 / np.maximum(count, 1)) / (count.sum() + 1e-9))
