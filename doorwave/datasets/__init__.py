"""Data sets on disk: written whole or not at all, resumed after an interruption, and read back."""

from doorwave.datasets.buildings import write_buildings
from doorwave.datasets.files import estimate_bytes, open_dataset, write_dataset

__all__ = ["estimate_bytes", "open_dataset", "write_buildings", "write_dataset"]
