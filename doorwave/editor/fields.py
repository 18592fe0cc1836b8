"""The settings that the editor shows, described from the scenario's own schema."""

from typing import Any, get_args

from pydantic import BaseModel

from simulator import Scenario
from simulator.propagation.materials import MATERIALS
from simulator.scenario import elements

LABELS = {
    "name": "Name",
    "material": "Material",
    "thickness": "Thickness, m",
    "loss_db": "Fixed loss, dB",
    "sill": "Sill, m",
    "height": "Top, m",
    "swing": "Swings to the",
    "angle_deg": "Opens by, degrees",
    "double": "Two leaves",
    "state": "In simulations",
    "power_dbm": "Power, dBm",
    "frequency_ghz": "Frequency, GHz",
    "antenna": "Antenna",
    "azimuth_deg": "Faces, degrees",
    "ceiling_height": "Floor height, m",
}
"""In the order of the form. Any other setting is kept, but not shown."""

KINDS: dict[str, type[BaseModel]] = {
    "walls": elements.Wall,
    "doors": elements.Door,
    "windows": elements.Window,
    "furniture": elements.Furniture,
    "columns": elements.Column,
    "voids": elements.Void,
    "closed_areas": elements.ClosedArea,
    "access_points": elements.AccessPoint,
    "doubts": elements.Doubt,
}


def forms(own_materials: list[str]) -> dict[str, Any]:
    """The fields of each kind of entry, and of the building."""
    materials = [*MATERIALS, *own_materials]
    return {
        "fields": {kind: _fields(model, materials) for kind, model in KINDS.items()},
        "building_fields": _fields(Scenario, materials),
        "ceiling_height": Scenario.model_fields["ceiling_height"].default,
    }


def _fields(model: type[BaseModel], materials: list[str]) -> list[dict[str, Any]]:
    fields = []
    for key in filter(model.model_fields.__contains__, LABELS):
        schema = model.model_fields[key]
        parts = _leaves(schema.annotation)
        words = [part for part in parts if isinstance(part, str)]
        default = None if schema.is_required() else schema.default
        fields.append(
            {
                "key": key,
                "label": LABELS[key],
                "help": schema.description or "",
                "type": "checkbox" if bool in parts else "number" if float in parts else "text",
                "choices": materials if key == "material" else words or None,
                "required": schema.is_required(),
                "fallback": "" if default is None else str(default),
            }
        )
    return fields


def _leaves(annotation: Any) -> list[Any]:
    """The types and literal values that an annotation is made of."""
    parts = get_args(annotation)
    return [leaf for part in parts for leaf in _leaves(part)] if parts else [annotation]
