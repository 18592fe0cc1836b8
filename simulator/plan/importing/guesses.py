"""What an import had to guess or leave out, in words for the user."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import shapely

from doorwave_base.errors import listed
from simulator.plan.floors import has_rooms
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
            f"Walls of {MIN_CONCRETE_THICKNESS} m or more are concrete, and thinner ones are "
            "plasterboard. Walls of unknown thickness are brick, or plasterboard if they are a "
            "room's outline."
        )
    marks = [door.source.use for storey in built.values() for door in storey.doors if door.source]
    if any(not use.material and use.loss_db is None for use in marks):
        materials.append("Doors are metal.")
    if "furniture" in unstated and scenario.furniture:
        materials.append("Furniture is wood.")
    if materials:
        yield f"Some materials are guessed; set them with `layers`. {' '.join(materials)}"
    unmarked = sum(door.source is None for storey in built.values() for door in storey.doors)
    if unmarked and gap_doors is None:
        yield (
            f"Gaps with no door symbol are doorways that stay open: {unmarked}. `gap_doors=True` "
            "puts a moving door in each."
        )
    if drawing.background and drawing.shows_gaps and not scenario.doors:
        yield "No door was found. If the picture shows some, its scale is probably wrong."
    if not has_rooms(scenario):
        yield (
            "The walls enclose no room, so the outdoors is simulated too. Check the scale, and "
            "whether the outer wall was found."
        )
    places = defaultdict(list)
    for doubt in scenario.doubts:
        places[doubt.reason].append("({:.1f}, {:.1f})".format(*doubt.point))
    places.pop(UNMARKED_GAP, None)
    for reason, points in places.items():
        yield f"To check ({len(points)}): {reason}, at {listed(points, MAX_PLACES_LISTED)}."
    walls = np.concatenate([scenario.wall_segments(floor) for floor in built])
    if len(parts := separate_parts(shapely.linestrings(walls))) > 1:
        boxes = [tuple(round(edge) for edge in part) for part in parts[:MAX_CROPS_LISTED]]
        crops = " or ".join(f"`crop={box}`" for box in boxes)
        yield (
            f"The walls form {len(parts)} separate groups; for one, use {crops}. If they are "
            "floors of one building, give those boxes as `floors`, from the lowest up."
        )
