"""An imported scenario, with an account of how the drawing was understood."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from simulator.plan.importing.doors import Storey
from simulator.plan.importing.drawing import Shape, Use
from simulator.plan.importing.entries import STRUCTURAL
from simulator.plan.importing.storeys import separate_parts
from simulator.scenario.scenario import Scenario

MAX_LISTED = 40


@dataclass(frozen=True)
class Imported:
    scenario: Scenario
    layers: Counter[tuple[str, Use]]
    """How many entities each layer gave to each use."""
    notes: list[str]
    sources: dict[int, list[Shape]]
    """Each floor's shapes as drawn, in the scenario's frame."""
    storeys: dict[int, Storey]

    def summary(self) -> str:
        """The guesses and the outcome, for the user to check."""
        used: dict[str, set[str]] = {}
        for name, use in sorted(self.layers, key=lambda layer: -self.layers[layer]):
            used.setdefault(_wording(use), set()).add(name)
        lines = []
        for wording in sorted(used, key=lambda wording: (wording == "ignored", wording)):
            names = sorted(used[wording])
            more = f" and {len(names) - MAX_LISTED} more" * (len(names) > MAX_LISTED)
            lines.append(f"{wording}: {', '.join(map(repr, names[:MAX_LISTED]))}{more}")
        return "\n".join([*lines, *self.notes, *self._outcome()])

    def to_toml(self) -> str:
        """The scenario file, headed by the summary."""
        comments = "".join(f"# {line}\n" for line in self.summary().splitlines())
        return f"{comments}\n{self.scenario.to_toml()}"

    def _outcome(self) -> list[str]:
        plan, storeys = self.scenario, self.storeys.values()
        x0, y0, x1, y1 = plan.bounds
        lengths: Counter[str] = Counter()
        for wall in plan.walls:
            length = np.hypot(*np.diff(wall.points, axis=0).T).sum()
            lengths[wall.material or "fixed loss"] += length
        gaps = sum(door.source is None for storey in storeys for door in storey.doors)
        lines = [
            f"Size: {x1 - x0:.1f} x {y1 - y0:.1f} m. Floors: {len(storeys)}. "
            f"Access points: {len(plan.access_points)}.",
            "Walls: "
            + ", ".join(f"{m:,.0f} m of {name}" for name, m in lengths.most_common())
            + ".",
            f"Doors: {len(plan.doors)}" + f" (in unmarked gaps: {gaps})" * bool(gaps) + ".",
        ]
        if strays := sum(len(storey.strays) for storey in storeys):
            lines.append(f"Door symbols on no wall, left out: {strays}.")
        if "survey" in plan.model_fields_set:
            lines.append("[survey] is thinned so that `doorwave run` stays quick.")
        parts = separate_parts(
            np.concatenate([plan.wall_segments(floor) for floor in self.storeys])
        )
        if len(parts) > 1:
            crops = " or ".join("--crop={:.0f},{:.0f},{:.0f},{:.0f}".format(*p) for p in parts[:4])
            lines.append(f"The walls form {len(parts)} separate groups; for one, use {crops}")
        return lines


def _wording(use: Use) -> str:
    if use.role in ("ignore", "access-point"):
        return "ignored" if use.role == "ignore" else "access points"
    if use.role in ("column", "opening"):
        return "columns, to close gaps in walls" if use.role == "column" else "doors or windows"
    if use.loss_db is not None:
        made = f"with a fixed loss of {use.loss_db:g} dB"
    elif use.material or use.role == "door":
        made = f"of {use.material or 'metal'}"
    else:
        bare = "plasterboard" if use.role == "room" else "brick"
        made = f"(concrete from {STRUCTURAL} m thick, else plasterboard; a single line {bare})"
    return f"{'rooms, with walls' if use.role == 'room' else use.role + 's'} {made}"
