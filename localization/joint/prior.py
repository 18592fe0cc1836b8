"""What a floor plan predicts before any survey, as plain arrays."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree


@dataclass(frozen=True, eq=False)
class Prior:
    """A predicted radio map on a grid over the building. `plan_prior` traces one.

    Access points and doors are in the order of the survey's columns. Doors that the survey does
    not label come after those that it does.
    """

    xy: NDArray[np.float64] = field(repr=False)
    """(point, 2), in the survey's coordinates."""
    floor: NDArray[np.int64] = field(repr=False)
    rss: NDArray[np.float32] = field(repr=False)
    """(point, access point) in dBm with the doors closed; NaN for one that the plan lacks."""
    effects: sparse.csr_array = field(repr=False)
    """(point, door * access points + access point): dB gained by opening that door."""
    step: float
    """Between neighbouring points."""
    doors: tuple[str, ...] = ()

    def interpolator(self, positions: NDArray[np.float64]) -> sparse.csr_array:
        """Weights (position, point) that read the map at (x, y, floor); zero off the plan.

        They go by inverse squared distance to the four nearest points, within two steps.
        """
        distance, point = self._tree.query(
            positions * self._scale, 4, distance_upper_bound=2 * self.step
        )
        weight = 1 / (distance / self.step + 1e-3) ** 2
        weight[weight < 0.01 * weight[:, :1]] = 0  # on a point itself, read that point alone
        weight /= np.maximum(weight.sum(axis=1, keepdims=True), 1e-9)
        row, rank = np.nonzero(weight)
        entries = weight[row, rank].astype(np.float32), (row, point[row, rank])
        return sparse.csr_array(entries, shape=(len(positions), len(self.xy)))

    @property
    def _scale(self) -> NDArray[np.float64]:
        return np.array([1, 1, 10 * self.step])  # puts other floors out of reach

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(np.column_stack([self.xy, self.floor]) * self._scale)
