"""An imported scenario, with an account of how the drawing was understood."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simulator.plan.importing.drawing import Background, Shape, Use
from simulator.plan.importing.layers import quoted
from simulator.scenario.scenario import Scenario

_WORDINGS = {
    "ignore": "ignored",
    "access-point": "access points",
    "column": "columns",
    "opening": "doors or windows",
    "furniture": "furniture",
    "stairs": "stairs, which open the slab above",
    "void": "voids",
}


@dataclass(frozen=True)
class Imported:
    """A scenario made from a drawing, and how the drawing was understood.

    Attributes
    ----------
    scenario : Scenario
        The result. Its `doubts` are the places to check.
    guesses : list of str
        What Doorwave assumed where the drawing did not say. Each was also an `InputWarning`.
    """

    scenario: Scenario
    guesses: list[str]
    path: Path
    notes: list[str]
    """Facts about the frame, such as its unit."""
    layers: Counter[tuple[str, Use]]
    """How many entities each layer gave to each use."""
    sources: dict[int, list[Shape]]
    """Each floor's shapes as drawn, in the scenario's frame."""
    backgrounds: dict[int, Background]

    def summary(self, guesses: bool = True) -> str:
        """Say how each layer was read, and what the scenario holds.

        Parameters
        ----------
        guesses : bool
            Whether to end with the guesses.

        Returns
        -------
        str
        """
        used = defaultdict(list)
        for name, use in self.layers:
            used[_wording(use)].append(name)
        wordings = sorted(used, key=lambda wording: (wording == "ignored", wording))
        lines = ["The layers were read as:"]
        lines += [f"  {wording}: {quoted(used[wording])}" for wording in wordings]
        lines += self.notes + self._outcome()
        return "\n".join(lines + self.guesses if guesses else lines)

    def to_toml(self) -> str:
        """Give the text of the scenario file, which starts with the summary as comments.

        Returns
        -------
        str
        """
        comments = "".join(f"# {line}\n" for line in self.summary().splitlines())
        return f"{comments}\n{self.scenario.to_toml()}"

    def _outcome(self) -> list[str]:
        scenario = self.scenario
        width, depth = np.ptp([point for wall in scenario.walls for point in wall.points], axis=0)
        lengths: Counter[str] = Counter()
        for wall in scenario.walls:
            length = np.hypot(*np.diff(wall.points, axis=0).T).sum()
            lengths[wall.material or "fixed loss"] += length
        walls = ", ".join(f"{metres:,.0f} m of {name}" for name, metres in lengths.most_common())
        kinds = ("doors", "windows", "columns", "furniture", "voids", "access_points")
        counts = {kind.replace("_", " "): len(getattr(scenario, kind)) for kind in kinds}
        return [
            f"Size: {width:.1f} x {depth:.1f} m. Floors: {len(self.sources)}. "
            + " ".join(f"{kind.capitalize()}: {n}." for kind, n in counts.items() if n),
            f"Walls: {walls}.",
        ]


def _wording(use: Use) -> str:
    if use.role in _WORDINGS:
        return _WORDINGS[use.role]
    if use.loss_db is not None:
        made = f"with a fixed loss of {use.loss_db:g} dB"
    elif use.material:
        made = f"of {use.material}"
    else:
        made = "of a guessed material"
    return f"{'rooms, with walls' if use.role == 'room' else use.role + 's'} {made}"
