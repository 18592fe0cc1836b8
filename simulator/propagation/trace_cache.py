"""Radio maps that are kept, for experiments that simulate one building many times."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
    devices or the timing of doors. The least recently used maps are forgotten first.
    """

    def __init__(self) -> None:
        self._maps: dict[tuple[str, bytes], RadioMap] = {}

    def trace(
        self, scenario: Scenario, points: NDArray[np.float64], *, workers: int | None = None
    ) -> RadioMap:
        """The same as `simulator.trace`."""
        key = scenario.model_dump_json(exclude=UNTRACED), points.tobytes()
        radio_map = self._maps.pop(key, None) or trace(scenario, points, workers=workers)
        self._maps[key] = radio_map
        kept_bytes = 0
        for other, kept in reversed(self._maps.copy().items()):  # other threads may add to it
            kept_bytes += kept.nbytes
            if kept_bytes > MAX_KEPT_BYTES:
                self._maps.pop(other, None)
        return replace(radio_map, scenario=scenario)
