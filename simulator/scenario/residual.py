"""The smooth correction that calibration fits on top of the propagation model."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from doorwave_base.errors import InputError
from doorwave_base.names import name_key
from simulator.scenario.elements import Coordinate, Name
from simulator.scenario.schema import Settings

PAIRS_AT_ONCE = 2**20  # 8 MB of correlations

Weights = tuple[Annotated[float, Field(ge=-1e4, le=1e4)], ...]


class Residual(Settings):
    """A field per access point, written by `doorwave calibrate`.

    Each point adds its weight times `exp(-d / distance)` at `d` metres from it.
    """

    distance: float = Field(ge=0.01, le=1000)
    """In metres."""
    points: tuple[tuple[Coordinate, Coordinate, Coordinate], ...] = Field(min_length=1)
    """Where the survey was taken, as `[x, y, z]`."""
    weights_db: dict[Name, Weights]
    """One weight for each point, by access point. Those not named get no correction."""

    @model_validator(mode="after")
    def _has_a_weight_for_each_point(self) -> Self:
        for name, weights in self.weights_db.items():
            if len(weights) != len(self.points):
                raise InputError(
                    f"weights_db, {name}: {len(weights)} weights for {len(self.points)} points"
                )
        return self


def correlation(a: NDArray[np.float64], b: NDArray[np.float64], distance: float) -> NDArray:
    """`exp(-d / distance)` between each point of `a` and each of `b`."""
    from scipy.spatial.distance import cdist

    return np.exp(cdist(a, b) / -distance)


def residual_db(
    residual: Residual | None, ap_names: Sequence[str], points: NDArray[np.float64]
) -> NDArray[np.float64]:
    """What to add to the traced power: (point, ap)."""
    out = np.zeros((len(points), len(ap_names)))
    if residual is None:
        return out
    anchors = np.array(residual.points)
    named = {name_key(name): weights for name, weights in residual.weights_db.items()}
    weights = np.array([named.get(name_key(name), [0.0] * len(anchors)) for name in ap_names])
    step = max(PAIRS_AT_ONCE // len(anchors), 1)
    for first in range(0, len(points), step):
        near = correlation(points[first : first + step], anchors, residual.distance)
        # Not BLAS, whose sums depend on how many points come together.
        out[first : first + step] = np.einsum("pn,an->pa", near, weights)
    return out
