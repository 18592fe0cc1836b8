"""Scenarios from pictures, CAD drawings and maps. Needs the `plans` extra.

`importer` runs the stages in order. `reading` turns any file into the shapes of a `drawing`, and
`storeys` sorts them by floor. `understanding` finds each floor's `walls`, `doors` and `fittings`.
They become a scenario's `entries`, and the `result` lists the `guesses` that were made.
"""

from simulator.plan.importing.importer import import_plan
from simulator.plan.importing.result import Imported

__all__ = ["Imported", "import_plan"]
