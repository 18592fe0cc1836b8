"""The smooth correction that calibration fits on top of the propagation model."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from doorwave_base.errors import InputError, listed, warn
from doorwave_base.names import name_key
from simulator.scenario.elements import AccessPoint, Coordinate, Name
from simulator.scenario.schema import Settings

if TYPE_CHECKING:
    from simulator.scenario.scenario import Scenario

PAIRS_AT_ONCE = 2**20  # 8 MB of correlations
MAX_MOVE_M = 0.01  # allows for rounded coordinates, and is a tenth of a wavelength
SLAB_DISTANCE_M = 20.0  # beyond the reach of shadowing indoors, so each floor has its own
REMEDY = "calibrate again, or delete [residual] (in Python, without_residual)"

Position = tuple[Coordinate, Coordinate, Coordinate]
Weights = tuple[Annotated[float, Field(ge=-1e4, le=1e4)], ...]


class Residual(Settings):
    """A smooth correction to each access point's radio map, which `doorwave calibrate` writes.

    Each of its points adds its weight times `exp(-d / distance)` to the power `d` metres away.
    """

    distance: float = Field(ge=0.01, le=1000)
    """The correlation distance of the correction."""
    storey_height: float | None = Field(default=None, ge=1, le=100)
    """The height of each floor. If it is given, each slab between two points adds 20 m to their
    difference in height."""
    shadowing_db: float | None = Field(default=None, ge=0, le=30)
    """The shadowing that the residual stands for. `[noise]` gets it back if Doorwave drops the
    residual."""
    positions: dict[Name, Position] | None = None
    """Where the access points stood when it was fitted. They must still stand there."""
    points: tuple[Position, ...] = Field(min_length=1)
    """Where the survey was taken, each as `[x, y, z]`."""
    weights_db: dict[Name, Weights]
    """For each access point, one weight for each point. Other access points get no correction."""

    @model_validator(mode="after")
    def _has_a_weight_for_each_point(self) -> Self:
        for name, weights in self.weights_db.items():
            if len(weights) != len(self.points):
                raise InputError(
                    f"weights_db, {name}: {len(weights)} weights for {len(self.points)} points"
                )
        return self

    def tied_to(self, access_points: Sequence[AccessPoint]) -> Self:
        """This residual, with its `positions`. Refuses access points that were moved or renamed.

        They may be removed, or added. Both at once cannot be told from renaming.
        """
        now = {name_key(ap.name): ap for ap in access_points}
        gone = [name for name in self.weights_db if name_key(name) not in now]
        if self.positions is None:
            if gone:
                warn(f"the residual names access points that the scenario lacks: {listed(gone)}")
            return self.model_copy(update={"positions": {a.name: a.position for a in now.values()}})
        then = {name_key(name): position for name, position in self.positions.items()}
        for key in map(name_key, self.weights_db):
            if key in now and key in then and math.dist(now[key].position, then[key]) > MAX_MOVE_M:
                raise InputError(
                    f"{now[key].name} has moved from {list(then[key])}, where this was fitted; "
                    f"move it back, {REMEDY}"
                )
        new = [ap.name for key, ap in now.items() if key not in then]
        if gone and new:
            raise InputError(
                f"it was fitted to {listed(gone, 3)}, and the scenario now has {listed(new, 3)} "
                f"instead; use the same names in both, {REMEDY}"
            )
        return self


def without_residual(scenario: "Scenario") -> "Scenario":
    """The scenario with no residual, and with the shadowing that the residual stood for."""
    residual = scenario.residual
    if residual is None:
        return scenario
    noise = scenario.noise.model_dump(exclude_unset=True)
    if residual.shadowing_db is None:  # not recorded, so the defaults are the best guess
        noise.pop("shadowing_db", None)
        noise.pop("shadowing_distance", None)
    else:
        noise |= {"shadowing_db": residual.shadowing_db, "shadowing_distance": residual.distance}
    return scenario.replace(residual=None, noise=scenario.noise.model_validate(noise))


def storey_height(scenario: "Scenario") -> float | None:
    """What a residual for this scenario records: None if there is one storey."""
    return scenario.ceiling_height if len(scenario.floors) > 1 else None


def floors_apart(points: NDArray[np.float64], storey_height: float | None) -> NDArray[np.float64]:
    """The points with their storeys pulled apart, so that shadowing stays on its own floor."""
    if storey_height is None:
        return points
    return points + np.floor(points[:, 2:] / storey_height) * [0, 0, SLAB_DISTANCE_M]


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
    anchors = floors_apart(np.array(residual.points), residual.storey_height)
    points = floors_apart(points, residual.storey_height)
    named = {name_key(name): weights for name, weights in residual.weights_db.items()}
    weights = np.array([named.get(name_key(name), [0.0] * len(anchors)) for name in ap_names])
    step = max(PAIRS_AT_ONCE // len(anchors), 1)
    for first in range(0, len(points), step):
        near = correlation(points[first : first + step], anchors, residual.distance)
        # Not BLAS, whose sums depend on how many points come together.
        out[first : first + step] = np.einsum("pn,an->pa", near, weights)
    return out
