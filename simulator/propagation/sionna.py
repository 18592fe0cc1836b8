"""A scenario in one door state as a Sionna RT scene, for cross-checking."""

import json
from collections import defaultdict
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from doorwave_base.output import new_folder
from simulator.plan.network import wall_network
from simulator.propagation.materials import MATERIALS, Material, slab_fields
from simulator.scenario.elements import Construction
from simulator.scenario.scenario import Scenario

FILES = ("scene.xml", "scene.json", "meshes", "load_scene.py")
ABSORBER = Material(permittivity=1.0, c=0.0, d=0.0, default_thickness=0.5)
MAX_LOSS_DB = 150.0

LOADER = '''"""`load()` returns this folder's Sionna RT scene, with frequency and transmitters."""

import json
import math
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import sionna.rt as rt

PATTERNS = {"isotropic": "iso", "dipole": "hw_dipole", "directional": "tr38901"}


def load(group=0):
    """Sionna has one frequency and antenna per scene, so access points come in groups."""
    folder = Path(__file__).parent
    settings = json.loads((folder / "scene.json").read_text(encoding="utf-8"))["groups"][group]
    scene = rt.load_scene(str(folder / "scene.xml"))
    scene.frequency = settings["frequency_ghz"] * 1e9
    pattern = PATTERNS[settings["antenna"]]
    scene.tx_array = rt.PlanarArray(num_rows=1, num_cols=1, pattern=pattern, polarization="V")
    for ap in settings["access_points"]:
        facing = [math.radians(ap["azimuth_deg"]), 0, 0]
        scene.add(rt.Transmitter(ap["name"], ap["position"], facing, power_dbm=ap["power_dbm"]))
    return scene
'''


def export_sionna(
    scenario: Scenario,
    folder: str | PathLike[str],
    open_doors: Iterable[str] = (),
    *,
    force: bool = False,
) -> None:
    """Write one door state as a Sionna RT scene.

    Parameters
    ----------
    scenario : Scenario
        The building and its access points.
    folder : path
        Gets `scene.xml`, its meshes, `scene.json`, and `load_scene.py`, whose `load()` returns
        the scene.
    open_doors : iterable of str
        The names of the doors that are open.
    force : bool
        Replace an earlier export in that folder.
    """
    door_open = scenario.door_state(open_doors)
    with new_folder(Path(folder), force, FILES) as scratch:
        _write_scene(scenario, door_open, scratch)


def _write_scene(scenario: Scenario, door_open: NDArray[np.bool_], folder: Path) -> None:
    """Sionna works in single precision, so x and y start at 0."""
    scene = ElementTree.Element("scene", version="2.1.0")
    (folder / "meshes").mkdir()
    for number, (construction, quads) in enumerate(_sheets(scenario, door_open).items()):
        kind, properties = _material(construction, scenario.frequency_ghz)
        material = ElementTree.SubElement(scene, "bsdf", type=kind, id=f"surface-{number}")
        for name, value in properties.items():
            tag = "string" if isinstance(value, str) else "float"
            ElementTree.SubElement(material, tag, name=name, value=str(value))
        mesh = f"meshes/sheets-{number}.obj"
        (folder / mesh).write_text(_wavefront(quads), encoding="ascii")
        shape = ElementTree.SubElement(scene, "shape", type="obj", id=f"sheets-{number}")
        ElementTree.SubElement(shape, "string", name="filename", value=mesh)
        ElementTree.SubElement(shape, "boolean", name="face_normals", value="true")
        ElementTree.SubElement(shape, "ref", name="bsdf", id=f"surface-{number}")
    ElementTree.indent(scene)
    ElementTree.ElementTree(scene).write(folder / "scene.xml")
    settings = {"format_version": 1, "origin": scenario.bounds[:2], "groups": _groups(scenario)}
    (folder / "scene.json").write_text(json.dumps(settings, indent=1), encoding="utf-8")
    (folder / "load_scene.py").write_text(LOADER, encoding="utf-8")


def _sheets(scenario: Scenario, door_open: NDArray[np.bool_]) -> dict[Construction, list]:
    """Walls, closed doors and floor slabs, as the four corners of thin sheets."""
    (x0, y0, x1, y1), height = scenario.bounds, scenario.ceiling_height
    sheets: dict[Construction, list] = defaultdict(list)
    for floor in scenario.floors:
        low, high = floor * height, (floor + 1) * height
        for piece in wall_network(scenario, floor, (x0, y0)):
            a, b, construction, door = piece.a, piece.b, piece.construction, piece.door
            if door < 0 or not door_open[door]:
                sheets[construction].append([(*a, low), (*b, low), (*b, high), (*a, high)])
    for level, slab in enumerate(scenario.floor_slabs, scenario.floors[0]):
        corners = (0, 0), (x1 - x0, 0), (x1 - x0, y1 - y0), (0, y1 - y0)
        if slab:
            sheets[slab].append([(x, y, level * height) for x, y in corners])
    return sheets


def _material(
    construction: Construction, frequency_ghz: float
) -> tuple[str, dict[str, str | float]]:
    """Sionna has no fixed loss, so one becomes the slab that loses as much head-on."""
    name, thickness, loss_db = construction
    if name is not None and loss_db is None:
        return "itu-radio-material", {"type": name, "thickness": thickness}
    base = MATERIALS[name]._replace(d=0.0) if name else ABSORBER
    thickness = thickness or base.default_thickness

    def excess_db(conductivity: float) -> float:
        through = slab_fields(base._replace(c=conductivity), thickness, frequency_ghz, 1.0)[0][0]
        return -20 * np.log10(abs(through) + 1e-30) - min(loss_db or 0.0, MAX_LOSS_DB)

    conductivity = brentq(excess_db, 0, 1e7) if excess_db(0) < 0 < excess_db(1e7) else 0.0
    properties = {"relative_permittivity": base.permittivity, "conductivity": conductivity}
    return "radio-material", {**properties, "thickness": thickness}


def _wavefront(quads: list) -> str:
    vertices, index = np.unique(np.reshape(quads, (-1, 3)), axis=0, return_inverse=True)
    triangles = index.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3) + 1
    lines = [f"v {x} {y} {z}\n" for x, y, z in vertices.tolist()]
    return "".join(lines + [f"f {a} {b} {c}\n" for a, b, c in triangles.tolist()])


def _groups(scenario: Scenario) -> list[dict]:
    x0, y0 = scenario.bounds[:2]
    groups = defaultdict(list)
    for ap in scenario.access_points:
        x, y, z = ap.position
        entry = {"name": ap.name, "position": [x - x0, y - y0, z], "power_dbm": ap.power_dbm}
        key = ap.frequency_ghz or scenario.frequency_ghz, ap.antenna
        groups[key].append(entry | {"azimuth_deg": ap.azimuth_deg or 0.0})
    return [
        {"frequency_ghz": frequency, "antenna": antenna, "access_points": aps}
        for (frequency, antenna), aps in groups.items()
    ]
