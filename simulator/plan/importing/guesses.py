"""What an import had to guess or leave out, in words for the user."""

from collections.abc import Iterator

import numpy as np

from simulator.plan.importing.doors import Storey
from simulator.plan.importing.drawing import Drawing
from simulator.plan.importing.entries import MIN_CONCRETE_THICKNESS
from simulator.plan.importing.storeys import separate_parts
from simulator.scenario.scenario import Scenario

MAX_CROPS_LISTED = 4


def guesses_about(drawing: Drawing, scenario: Scenario, built: dict[int, Storey]) -> Iterator[str]:
    """One sentence for each kind of guess about the walls and doors."""
    unstated = {use.role for _, use in drawing.layers if not use.material and use.loss_db is None}
    materials = []
    if unstated & {"wall", "room"}:
        materials.append(
            f"walls are concrete from {MIN_CONCRETE_THICKNESS} m thick and plasterboard if "
            "thinner; a single line is brick, or plasterboard round a room"
        )
    if unstated & {"door", "opening"}:
        materials.append("doors are metal")
    if materials:
        yield f"Where no material is named, {'; '.join(materials)}. `layers` names them."
    if gaps := sum(door.source is None for storey in built.values() for door in storey.doors):
        yield f"Unmarked gaps taken for doors: {gaps}. `gap_doors=False` leaves them open."
    if strays := sum(len(storey.strays) for storey in built.values()):
        yield f"Door symbols on no wall, left out: {strays}."
    parts = separate_parts(np.concatenate([scenario.wall_segments(floor) for floor in built]))
    if len(parts) > 1:
        boxes = (tuple(round(edge) for edge in part) for part in parts[:MAX_CROPS_LISTED])
        crops = " or ".join(f"`crop={box}`" for box in boxes)
        yield f"The walls form {len(parts)} separate groups; for one, use {crops}."
