"""A door state as a plan with no doors, to trace it afresh."""

from simulator import Scenario
from simulator.plan.network import wall_network


def frozen(scenario: Scenario, is_open) -> Scenario:
    """Open doors become gaps, and closed doors become walls."""
    keys = ("material", "thickness", "loss_db")
    walls = [
        {"points": piece[:2], "floor": floor}
        | {
            key: value
            for key, value in zip(keys, piece.construction, strict=True)
            if value or key == "loss_db"
        }
        for floor in scenario.floors
        for piece in wall_network(scenario, floor)
        if piece.door < 0 or not is_open[piece.door]
    ]
    return scenario.replace(walls=walls, doors=[])
