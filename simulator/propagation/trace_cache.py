"""Radio maps that are kept, for experiments that simulate one building many times."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doorwave_base.arrays import distinct_rows
from doorwave_base.progress import Progress
from simulator.propagation.radio_map import RadioMap, trace
from simulator.scenario.behaviour import DoorBehaviour
from simulator.scenario.campaign import Campaign
from simulator.scenario.scenario import Scenario

MAX_KEPT_BYTES = 100_000_000  # a few surveys of a large building
# A radio map holds every door state, and knows nothing of what is measured or when.
UNTRACED: dict[str, Any] = dict.fromkeys(Campaign.model_fields, True) | {
    "doors": {"__all__": set(DoorBehaviour.model_fields)}
}


class TraceCache:
    """Traces the same points of the same building only once.

    Give its `trace` to each call of `generate`, if their scenarios differ only in campaigns, noise,
    devices or the timing of doors. A kept map also serves any subset of its points. So trace all
    the points that several jobs will need first, and the rays are launched only once.

    The least recently used maps are forgotten first, and the last one is always kept.
    """

    def __init__(self) -> None:
        self._maps: dict[tuple[str, bytes], RadioMap] = {}

    def trace(
        self,
        scenario: Scenario,
        points: NDArray[np.float64],
        *,
        workers: int | None = None,
        progress: Progress = None,
    ) -> RadioMap:
        """The same as `simulator.trace`."""
        building = scenario.model_dump_json(exclude=UNTRACED)
        for key, kept in self._newest_first():
            if key[0] == building and (rows := find_rows(points, kept.points)).min() >= 0:
                self._keep(key, kept)
                return replace(kept.take(rows), scenario=scenario)
        radio_map = trace(scenario, points, workers=workers, progress=progress)
        self._keep((building, points.tobytes()), radio_map)
        return radio_map

    def _keep(self, key: tuple[str, bytes], radio_map: RadioMap) -> None:
        self._maps.pop(key, None)
        self._maps[key] = radio_map
        kept_bytes = 0
        for other, kept in self._newest_first():
            kept_bytes += kept.nbytes
            if kept_bytes > MAX_KEPT_BYTES and other != key:
                self._maps.pop(other, None)

    def _newest_first(self) -> Iterator[tuple[tuple[str, bytes], RadioMap]]:
        return reversed(self._maps.copy().items())  # a copy, since other threads may add to it


def find_rows(points: NDArray[np.float64], among: NDArray[np.float64]) -> NDArray[np.int64]:
    """The row of `among` that equals each of the points, or -1 where there is none."""
    first, label = distinct_rows(np.vstack([among, points]))
    rows = first[label[len(among) :]]
    return np.where(rows < len(among), rows, -1)
