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

A scenario is a building with its access points, and what is measured in it. You write it as a UTF-8
TOML file, or make it with [`import`](import.md) or the [editor](editor.md). This page shows an
example, gives the general rules, and then lists every key. Only `access_points` is required.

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

- Lengths are in metres, unless a key's name gives another unit.
- The heights of walls, doors, windows and furniture count from their own floor. Every `z` counts
  from the ground floor.
- Hours and days count from the start of the survey.
- Keys such as `name` and `ceiling_height` must stand above the first heading in brackets.
- Keys and materials may be in any letter case. An unknown key is an error.

## Built-in and generated buildings

Every command that takes a scenario file also takes one of these names.

| Name | Building |
|---|---|
| `two-labs` | Two rooms with steel doors, and a corridor, as in the [MF-NB paper](papers.md) |
| `office` | 16 rooms, each with a door and a window, and some furniture. It works at 5 GHz. |
| `three-floors` | Three floors of eight rooms |
| `atrium` | Three floors round an atrium, with a stairwell, double doors and columns |

`dw.office` generates an office with any number of doors. Save a scenario to edit it as a file:

```python
import doorwave as dw

scenario = dw.office(doors=12, seed=1).replace(survey={"spacing": 1.5})
scenario.save("mine.toml")
assert dw.load("mine.toml") == scenario
```

## How entries combine

- The area that a floor's walls enclose is indoors. Gaps of up to 3 m count as closed. Reference
  points, test points and maps cover only this area. If the walls enclose nothing, they cover a box
  that reaches 10 m beyond the walls and access points.
- A door or window must lie within 2 cm of a wall's centre line. A doorway also passes through any
  parallel wall up to 30 cm behind it.
- Where two walls overlap, the later one in the file counts, up to its own height.
- A wall that is drawn twice counts once. This happens when each room has its own outline, and you
  get a warning if the overlap is 0.6 m or longer. Two parallel walls are one if they are within
  5 cm of each other. For thick walls, the distance is half the thinner one's thickness,
  up to 15 cm.
- An access point that is farther from the building than the building is long, and over 20 m away,
  gets a warning.
- A door with `state = "open"` is open in every map, path and export.
- Doorwave puts no reference point, test point, walker or access point in a void, furniture, a
  column or a closed area. Points that you list yourself stay where you put them.

## Heights in tables

When you give a command a [table](tables.md) of points or scans, it finds each point's height in
the scenario by this rule.

| The table has | The point's height is |
|---|---|
| `z` | `z`, counted from the ground floor |
| `floor` | The survey's `height` above that floor |
| Both | `z` from the ground floor or from its own floor, whichever puts it on that floor |
| Neither | The survey's `height`. If the building has several floors, the table is refused. |

A table may number its floors differently, if it spans as many as the building has. For example, its
floors 1 to 3 are taken for the building's floors 0 to 2, with a warning. In any other case, a floor
number that the building lacks is refused.

## Export to Sionna RT

`doorwave export two-labs --open all -o scene` writes the building in one door state as a scene for
Sionna RT 2.2.0. In Python, call `dw.export_sionna`. The folder holds `scene.xml`, its meshes,
`scene.json` and `load_scene.py`. The function `load()` in that last file returns the scene with its
transmitters and a receiver array. To get Doorwave's power, add the powers of the receiver's two
polarizations.

- The scene's coordinates start at the floor plan's lower corner, which `scene.json` records as
  `origin`.
- A Sionna scene has one frequency and one antenna. If your access points differ, `load(group)`
  loads one group of them.
- `load()` also sets directional antennas, fixed losses and your own materials. If you use
  `scene.xml` alone, a fixed loss becomes a slab that loses as much head-on, and more at an angle.
- Floor slabs end at the building's bounds, so compare only receivers inside the building.
- Sionna has no clutter loss, residual or empirical model. A scenario with one of these is refused,
  unless you leave them out with `--geometry-only`.

## Versions and limits

A file with `format_version = 1` keeps the defaults of that version, in which doors reach the
ceiling. A file that states no version gets the defaults on this page.

| Limit | Value |
|---|---|
| File size | 50 MB |
| Straight segments of walls, windows and outlines | 100,000 |
| Crossings of walls on one floor | 100,000 |
| Doors | 10,000 |
| Access points | 10,000 |
| Extent of the building and its access points | 5 km |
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


def section(model, title, heading, seen):
    seen[model] = title
    schemas, rows, inner_pages = model.model_json_schema()["properties"], [], []
    fields = list(model.model_fields.items())
    if model is not Scenario:  # whose order is that of the sections
        fields.sort(key=lambda item: not item[1].is_required())
    for name, field in fields:
        meaning, default = " ".join((field.description or "").split()), ""
        for inner in models_in(field.annotation):
            if inner not in seen:
                path = name if model is Scenario else f"{title}.{name}"
                is_list = schemas[name].get("type") == "array"
                brackets = f"[[{path}]]" if is_list else f"[{path}]"
                inner_pages.append(section(inner, path, brackets, seen))
            meaning += f" See [{seen[inner]}](#{seen[inner].replace('.', '')})."
        if field.is_required():
            default = "required"
        elif schemas[name].get("default") not in (None, []) and not models_in(field.annotation):
            default = f"`{json.dumps(schemas[name]['default'])}`"
        rows.append(f"| `{name}` | {default} | {allowed(schemas[name])} | {meaning.strip()} |\n")
    summary = " ".join(model.__doc__.partition("Its attributes")[0].split())
    if model is not Scenario:
        summary = f"`{heading}`: {summary}"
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
        "\n## Built-in materials\n\nThe constants are those of ITU-R P.2040-4, as Sionna RT 2.2.0"
        " has them. f is the frequency in GHz.\nThe losses are for a wave that meets the usual"
        " thickness head-on, and are capped at 150 dB."
        "\n\n| Material |"
        " Permittivity | Conductivity, S/m | Usual thickness, m | dB at 2.4 GHz | dB at 5.2 GHz |\n"
        "|---|---|---|---|---|---|\n" + "".join(rows)
    )


def page():
    return INTRODUCTION + section(Scenario, "Top level", "", {}) + materials()


if __name__ == "__main__":
    Path(__file__).with_name("scenario.md").write_text(page(), encoding="utf-8")
