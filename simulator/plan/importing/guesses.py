"""What an import had to guess or leave out, in words for the user."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import shapely

from doorwave_base.errors import listed
from simulator.plan.importing.drawing import Drawing
from simulator.plan.importing.entries import MIN_CONCRETE_THICKNESS
from simulator.plan.importing.storeys import separate_parts
from simulator.plan.importing.understanding import UNMARKED_GAP, Storey
from simulator.scenario.scenario import Scenario

MAX_CROPS_LISTED = 4
MAX_PLACES_LISTED = 5


def guesses_about(
    drawing: Drawing, scenario: Scenario, built: dict[int, Storey], gap_doors: bool | None
) -> Iterator[str]:
    """One sentence for each kind of guess about the walls and doors."""
    unstated = {use.role for _, use in drawing.layers if not use.material and use.loss_db is None}
    materials = []
    if unstated & {"wall", "room"}:
        materials.append(
            f"walls are concrete from {MIN_CONCRETE_THICKNESS} m thick and plasterboard if "
            "thinner; a single line is brick, or plasterboard round a room"
        )
    marks = [door.source.use for storey in built.values() for door in storey.doors if door.source]
    if any(not use.material and use.loss_db is None for use in marks):
        materials.append("doors are metal")
    if "furniture" in unstated and scenario.furniture:
        materials.append("furniture is wood, as high as a desk or a cabinet")
    if materials:
        yield f"Where no material is named, {'; '.join(materials)}. `layers` names them."
    unmarked = sum(door.source is None for storey in built.values() for door in storey.doors)
    if unmarked and gap_doors is None:
        yield (
            f"Gaps with no door symbol are doorways that stay open: {unmarked}. `gap_doors=True` "
            "puts a moving door in each."
        )
    if drawing.background and drawing.shows_gaps and not scenario.doors:
        yield "No door was found. If the picture shows some, its scale is probably wrong."
    doubts = [doubt for storey in built.values() for doubt in storey.doubts]
    for reason, count in Counter(doubt.reason for doubt in doubts).items():
        if reason != UNMARKED_GAP:
            places = (f"({x:.1f}, {y:.1f})" for x, y, why in doubts if why == reason)
            yield f"To check ({count}): {reason}, at {listed(places, MAX_PLACES_LISTED)}."
    walls = np.concatenate([scenario.wall_segments(floor) for floor in built])
    if len(parts := separate_parts(shapely.linestrings(walls))) > 1:
        boxes = [tuple(round(edge) for edge in part) for part in parts[:MAX_CROPS_LISTED]]
        crops = " or ".join(f"`crop={box}`" for box in boxes)
        yield (
            f"The walls form {len(parts)} separate groups; for one, use {crops}. If they are "
            "floors of one building, give those boxes as `floors`, from the lowest up."
        )
