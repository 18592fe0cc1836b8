"""A door state as a plan with no doors, to trace it afresh."""

from simulator import Scenario
from simulator.plan.leaves import open_leaves


def frozen(scenario: Scenario, is_open) -> Scenario:
    """A doorway becomes a window, of its leaf's material or of nothing, and an open leaf a wall."""
    made_of = [
        door.model_dump(include={"material", "thickness", "loss_db"}) for door in scenario.doors
    ]
    doorways = [
        {"points": door.points, "floor": door.floor, "sill": 0, "height": door.height}
        | ({"loss_db": 0} if opened else leaf)
        for door, leaf, opened in zip(scenario.doors, made_of, is_open, strict=True)
    ]
    leaves = [
        {"points": leaf[:2], "floor": floor, "height": leaf.bands[0].top} | made_of[leaf.door]
        for floor in scenario.floors
        for leaf in open_leaves(scenario, floor)
        if is_open[leaf.door]
    ]
    windows = [*scenario.windows, *doorways]
    return scenario.replace(walls=[*scenario.walls, *leaves], windows=windows, doors=[])
