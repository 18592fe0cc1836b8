"""The changes to a scenario with which a study asks why a claim holds or fails."""

import numpy as np
from scipy.spatial import KDTree

from localization.points import evenly_spaced
from scenarios.papers.study import Conditions
from scenarios.variants import with_each
from simulator import Scenario
from simulator.plan.floors import grid

AS_BUILT = "nothing", "as built"
OTHER_DEVICE = "other"


def with_device(
    scenario: Scenario, gap_db: float, per_ap_db: float = 1.5, slope: float = 1.0
) -> Scenario:
    """Add the device `other`, which reads `gap_db` lower than the reference."""
    device = {"name": OTHER_DEVICE, "offset_db": -gap_db, "per_ap_db": per_ap_db, "slope": slope}
    kept = [entry.model_dump() for entry in scenario.devices if entry.name != OTHER_DEVICE]
    return scenario.replace(devices=[*kept, device])


def door_losses(scenario: Scenario) -> Conditions:
    """Moving doors of a fixed loss: from a wooden one's, through the MF-NB paper's step, up."""
    return {
        ("door loss", f"{loss} dB"): with_each(scenario, "doors", loss_db=loss)
        for loss in (1, 8, 20)
        if scenario.doors
    }


def placements(scenario: Scenario) -> Conditions:
    """Fewer access points, and the same number moved next to the doors or far from them."""
    entries = [ap.model_dump(exclude_unset=True) for ap in scenario.access_points]
    varied = {"4 of them": [entries[index] for index in evenly_spaced(len(entries), 4)]}
    if scenario.doors:
        candidates = grid(scenario, 0.7, height=0.75 * scenario.ceiling_height)
        doors = [
            (*np.mean(door.points, axis=0), (door.floor + 0.75) * scenario.ceiling_height)
            for door in scenario.doors
        ]
        by_distance = candidates[np.argsort(KDTree(doors).query(candidates)[0], kind="stable")]
        share = max(len(candidates) // 8, len(entries))
        for name, near in ("by the doors", by_distance[:share]), ("far off", by_distance[-share:]):
            chosen = near[np.resize(np.random.default_rng(0).permutation(len(near)), len(entries))]
            varied[name] = [
                entry | {"position": position.tolist()}
                for entry, position in zip(entries, chosen, strict=True)
            ]
    return {
        ("access points", name): scenario.replace(access_points=access_points)
        for name, access_points in varied.items()
    }
