"""One trace for the survey, the tests and the walks together."""

import numpy as np
from dask.utils import SerializableLock
from numpy.typing import NDArray

from doorwave_base.arrays import distinct_rows
from simulator.measurement.links import Tracer
from simulator.propagation.radio_map import RadioMap
from simulator.propagation.trace_cache import find_rows
from simulator.scenario.scenario import Scenario


class SharedTrace:
    """A tracer that traces all of `points` at its first call, and answers every call from that.

    Launching the rays costs more than collecting them at a few thousand points, so one trace takes
    little over half the time of two. Every call must be for the same building.
    """

    def __init__(self, tracer: Tracer, points: NDArray[np.float64]) -> None:
        self._tracer = tracer
        self._points = points[distinct_rows(points)[0]]
        self._radio_map: RadioMap | None = None
        self._lock = SerializableLock()

    def __call__(
        self, scenario: Scenario, points: NDArray[np.float64], *, workers: int
    ) -> RadioMap:
        with self._lock:
            if self._radio_map is None:
                self._radio_map = self._tracer(scenario, self._points, workers=workers)
        return self._radio_map.take(find_rows(points, self._points))
