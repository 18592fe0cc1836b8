"""Floor plan to radio map to scans."""

from typing import TYPE_CHECKING

from doorwave_base.lazy import lazy_names

if TYPE_CHECKING:
    from simulator.measurement.dataset import generate
    from simulator.propagation.radio_map import RadioMap, trace
    from simulator.scenario.scenario import Scenario

__all__ = ["RadioMap", "Scenario", "generate", "trace"]

__getattr__, __dir__ = lazy_names(__name__, __file__)
