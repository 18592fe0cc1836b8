"""Writes scenario.md from the schema: python docs/make_scenario_page.py"""

import json
from pathlib import Path
from typing import get_args

import numpy as np
from pydantic import BaseModel

from simulator import Scenario
from simulator.propagation.materials import MATERIALS
from simulator.propagation.slabs import slab_power

INTRODUCTION = """\
# Scenario files

<!-- Made from the schema by make_scenario_page.py. Edit that, or the fields' docstrings. -->

A scenario is a UTF-8 TOML file. Only `access_points` is required. Lengths are in metres. An
entry's heights count from its own floor, and `z` counts from the ground floor. Keys and materials
may be in any letter case. An unknown key is an error that names the file, the entry and the nearest
known key.

```toml
format_version = 2
name = "two-rooms"
floor = { material = "concrete" }
ceiling = { material = "concrete" }

[[walls]]
points = [[0, 0], [10, 0], [10, 6], [0, 6], [0, 0]]
material = "concrete"
thickness = 0.2

[[walls]]
points = [[5, 0], [5, 6]]
material = "brick"

[[doors]]
name = "middle"
points = [[5, 2], [5, 2.9]]
swing = "left"
loss_db = 8

[[windows]]
points = [[1, 0], [4, 0]]
sill = 0.9
height = 2.4

[[furniture]]
points = [[7, 1], [9, 1], [9, 1.4], [7, 1.4]]
height = 2.0
material = "metal"
thickness = 0.002

[[access_points]]
name = "west"
position = [1, 5, 2.5]

[survey]
hours = 1
```

| Built-in scenario | Has |
|---|---|
| `two-labs` | The MF-NB paper's site: two rooms and a corridor, with two steel doors |
| `office` | 16 rooms with a door and a window each, and some furniture, at 5 GHz |
| `three-floors` | Three storeys of eight rooms |
| `atrium` | Three storeys round an atrium, with a stairwell, double doors and columns |

To start from one, or from a generated office, write it out:

```python
import doorwave as dw

scenario = dw.office(doors=12, seed=1).replace(survey={"spacing": 1.5})
scenario.save("mine.toml")
assert dw.load("mine.toml") == scenario
```

## How entries combine

- A door or window must lie within 2 cm of a wall's centre line. Where walls overlap, the later one
  counts up to its own height.
- A wall that is drawn twice, as where each room has its own outline, is one wall. That holds for
  parallel walls within 5 cm of each other, or within half the thinner one's thickness up to 15 cm,
  and loading the file says so. A doorway also passes through a parallel wall up to 30 cm behind it.
- A door with `state = "open"` is open in every map, path and export.
- No reference point, test point, walker or placed access point is put in a void, furniture, a
  column or a closed area. Points that you list yourself stay where you put them.

## Heights in tables

Every command reads a table's `z` and `floor` by one rule.

| The table has | A point's height is |
|---|---|
| `z` | `z`, counted from the ground floor |
| `floor` | The survey's `height` above that floor |
| Both | `z`, counted from the ground floor or the row's own, whichever puts it on that floor |
| Neither | The survey's `height`; a building of several storeys refuses the table |

Floors 1 to 3 are taken for a building's floors 0 to 2, with a warning. Other floor numbers that the
building lacks are refused.

## Export to Sionna RT

`doorwave export two-labs --open all -o scene`, or `dw.export_sionna`, writes one door state as
`scene.xml`, its meshes, `scene.json` and `load_scene.py`. That file's `load()` returns the scene
for Sionna RT 2.2.0, with its transmitters and a receiver array. Add the powers of the receiver's
two polarizations to get Doorwave's.

- Coordinates start at the floor plan's lower corner, which `scene.json` records as `origin`.
- Sionna has one frequency and antenna for a scene, so `load(group)` picks among the combinations.
- `load()` sets beams, fixed losses and your own materials. In `scene.xml` alone, a fixed loss is
  the slab that loses as much head-on, and more at an angle.
- Floor slabs end at the building's bounds, so compare receivers inside it.
- Sionna has no clutter loss, residual or empirical model. A scenario with one is refused, unless
  `--geometry-only` asks to leave them out.

## Versions and limits

A file with `format_version = 1` keeps that version's defaults. Its doors reach the ceiling, so they
have no lintel. A file that states no version gets the defaults on this page.

A file may have 50 MB, 100,000 segments of walls, windows and outlines, 10,000 doors and 10,000
access points, within 5 km. On one storey, walls may cross each other 100,000 times.
"""


def models_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for inner in get_args(annotation) for model in models_in(inner)]


def allowed(schema):
    schema = next((s for s in schema.get("anyOf", []) if s.get("type") != "null"), schema)
    if "enum" in schema:
        return ", ".join(f"`{choice}`" for choice in schema["enum"])
    signs = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
    return ", ".join(f"{sign} {schema[key]:g}" for key, sign in signs.items() if key in schema)


def section(model, title, seen):
    seen[model] = title
    schemas, rows, inner_pages = model.model_json_schema()["properties"], [], []
    for name, field in model.model_fields.items():
        meaning, default = " ".join((field.description or "").split()), ""
        for inner in models_in(field.annotation):
            if inner not in seen:
                inner_pages.append(
                    section(inner, name if model is Scenario else f"{title}.{name}", seen)
                )
            meaning += f" See [{seen[inner]}](#{seen[inner].replace('.', '')})."
        if field.is_required():
            default = "required"
        elif schemas[name].get("default") not in (None, []) and not models_in(field.annotation):
            default = f"`{json.dumps(schemas[name]['default'])}`"
        rows.append(f"| `{name}` | {default} | {allowed(schemas[name])} | {meaning.strip()} |\n")
    summary = " ".join(model.__doc__.partition("Its attributes")[0].split())
    table = "| Key | Default | Allowed | Meaning |\n|---|---|---|---|\n" + "".join(rows)
    return f"\n## {title}\n\n{summary}\n\n{table}" + "".join(inner_pages)


def materials():
    rows = []
    for name, material in MATERIALS.items():
        construction = name, material.default_thickness, None
        passed = [slab_power(construction, ghz, np.array(1.0), 0.0)[0] for ghz in (2.437, 5.18)]
        losses = " | ".join(f"{-10 * np.log10(share):.1f}" for share in passed)
        constants = f"{material.permittivity:g} | {material.c:g} f^{material.d:g}"
        rows.append(f"| `{name}` | {constants} | {material.default_thickness:g} | {losses} |\n")
    return (
        "\n## Built-in materials\n\nConstants are those of ITU-R P.2040-4 as Sionna RT 2.2.0 has"
        " them, with f in GHz. Losses are head-on,\nat the usual thickness, and capped at 150 dB."
        "\n\n| Material |"
        " Permittivity | Conductivity, S/m | Usual thickness, m | dB at 2.4 GHz | dB at 5.2 GHz |\n"
        "|---|---|---|---|---|---|\n" + "".join(rows)
    )


def page():
    return INTRODUCTION + section(Scenario, "Top level", {}) + materials()


if __name__ == "__main__":
    Path(__file__).with_name("scenario.md").write_text(page(), encoding="utf-8")
