"""Scenario files of earlier format versions, rewritten so that they keep their meaning."""

from typing import Any

from simulator.scenario.building import DEFAULT_CEILING_HEIGHT
from simulator.scenario.schema import keyword

FORMAT_VERSION = 2

FORMAT_1_DEFAULTS: dict[str, dict[str, Any]] = {
    "noise": {
        "fading_db": 1.8,
        "visit_db": 0.0,
        "visit_gain_db": 0.0,
        "fast_db": 1.8,
        "ageing_db": 0.0,
        "sensitivity_dbm": -90.0,
        "miss_width_db": 4.0,
        "miss_persistence": 0.0,
    },
    "devices": {"sensitivity_dbm": -90.0},
    "survey": {"clearance": 0.0},
    "test": {"start_hours": 0.0, "stay_put": False},
    "walks": {"seconds": 300.0, "start_hours": 0.0, "open_doors": False},
}
"""By table: each key whose default has changed, and each new key whose default changes a result,
with the value that does what format 1 did. In a list such as `devices`, every entry gets it."""


def migrate(table: dict[str, Any]) -> dict[str, Any]:
    """A scenario's tables in the current format. Faults are left for validation to name."""
    version_key = _spelling(table, "format_version")
    version = table.get(version_key)
    if version not in (1, "1") or isinstance(version, bool):
        return table
    table = table | {version_key: FORMAT_VERSION}
    # In format 1, doors reach the ceiling.
    ceiling = table.get(_spelling(table, "ceiling_height"), DEFAULT_CEILING_HEIGHT)
    for name, defaults in (FORMAT_1_DEFAULTS | {"doors": {"height": ceiling}}).items():
        key = _spelling(table, name)
        if key in table:
            table[key] = _with_defaults(table[key], defaults)
        elif name not in ("doors", "devices"):
            table[key] = dict(defaults)  # left out, a table of settings still applies
    return table


def _spelling(table: dict[str, Any], name: str) -> str:
    """A key as the table spells it."""
    return next((key for key in table if keyword(key) == name), name)


def _with_defaults(table: Any, defaults: dict[str, Any]) -> Any:
    if isinstance(table, list | tuple):
        return [_with_defaults(entry, defaults) for entry in table]
    if not isinstance(table, dict):
        return table
    given = set(map(keyword, table))
    return table | {key: value for key, value in defaults.items() if key not in given}
