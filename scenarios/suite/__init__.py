"""The standard benchmark: a fixed suite of tracks, on which any methods can be ranked."""

from scenarios.suite.results import Bench
from scenarios.suite.running import bench

__all__ = ["Bench", "bench"]
