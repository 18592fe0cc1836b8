"""A scenario in one door state as a Sionna RT scene, for cross-checking."""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.optimize import brentq
from shapely.affinity import translate

from doorwave_base.errors import InputError
from doorwave_base.output import new_folder
from simulator.plan.floors import footprint
from simulator.plan.storeys import storey_geometry, void_area
from simulator.propagation.antennas import BACK_LOBE_DB, pattern
from simulator.propagation.materials import MATERIALS, Material, slab_fields
from simulator.propagation.packed import radiating_points
from simulator.scenario.elements import Construction
from simulator.scenario.scenario import Scenario

FILES = ("scene.xml", "scene.json", "meshes", "load_scene.py")
SCENE_VERSION = 2  # of scene.json
AIR = Material(permittivity=1.0, c=0.0, d=0.0, default_thickness=0.5)
MAX_SLAB_LOSS_DB = 150.0  # as for metal; much more would underflow in single precision

Triangles = list[Any]  # each is three corners (x, y, z)


def export_sionna(
    scenario: Scenario,
    folder: str | PathLike[str],
    open_doors: Iterable[str] = (),
    *,
    geometry_only: bool = False,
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
    geometry_only : bool
        Leave out what Sionna cannot express, rather than refuse the scenario: clutter loss, a
        calibrated residual, and a model other than ray tracing.
    force : bool
        Replace an earlier export in that folder.
    """
    door_open = scenario.door_state(open_doors)
    if not geometry_only:
        _refuse_what_sionna_lacks(scenario)
    with new_folder(Path(folder), force, FILES) as scratch:
        _write_scene(scenario, door_open, scratch)


def _refuse_what_sionna_lacks(scenario: Scenario) -> None:
    settings = scenario.propagation
    lacking = []
    if settings.model != "ray_tracing":
        lacking.append(f'model = "{settings.model}"')
    if settings.clutter_db_per_m:
        lacking.append(f"clutter_db_per_m = {settings.clutter_db_per_m:g}")
    if scenario.residual:
        lacking.append("a calibrated [residual]")
    if lacking:
        raise InputError(
            f"{scenario.name}: Sionna has nothing like {' or '.join(lacking)}, so its results "
            "would differ from Doorwave's; export the rest with `geometry_only=True`"
        )


def _write_scene(scenario: Scenario, door_open: NDArray[np.bool_], folder: Path) -> None:
    """Sionna works in single precision, so x and y start at 0."""
    scene = ElementTree.Element("scene", version="2.1.0")
    (folder / "meshes").mkdir()
    constructions = {}
    for number, (construction, triangles) in enumerate(_sheets(scenario, door_open).items()):
        sheets, surface = f"sheets-{number}", f"surface-{number}"
        constructions[sheets] = construction
        kind, properties = _xml_material(construction, scenario.frequency_ghz)
        material = ElementTree.SubElement(scene, "bsdf", type=kind, id=surface)
        for name, value in properties.items():
            tag = "string" if isinstance(value, str) else "float"
            ElementTree.SubElement(material, tag, name=name, value=str(value))
        mesh = f"meshes/{sheets}.obj"
        (folder / mesh).write_text(_wavefront(triangles), encoding="ascii")
        shape = ElementTree.SubElement(scene, "shape", type="obj", id=sheets)
        ElementTree.SubElement(shape, "string", name="filename", value=mesh)
        ElementTree.SubElement(shape, "boolean", name="face_normals", value="true")
        ElementTree.SubElement(shape, "ref", name="bsdf", id=surface)
    ElementTree.indent(scene)
    ElementTree.ElementTree(scene).write(folder / "scene.xml")
    settings = {
        "format_version": SCENE_VERSION,
        "origin": scenario.bounds[:2],
        "groups": _groups(scenario, constructions),
    }
    (folder / "scene.json").write_text(json.dumps(settings, indent=1), encoding="utf-8")
    shutil.copyfile(Path(__file__).with_name("load_scene.py"), folder / "load_scene.py")


def _sheets(scenario: Scenario, door_open: NDArray[np.bool_]) -> dict[Construction, Triangles]:
    """All that stands in this door state, and the floor slabs, as thin sheets."""
    x0, y0, x1, y1 = scenario.bounds
    sheets: dict[Construction, Triangles] = defaultdict(list)
    covered = [shapely.box(x0, y0, x1, y1)]
    for floor in scenario.floors:
        base = floor * scenario.ceiling_height
        panels, tops, _ = storey_geometry(scenario, floor, (x0, y0))
        # Sheets that are cut at the same heights share their corners, so seams are not free edges.
        levels = np.unique([band[:2] for panel in panels for band in panel.bands])
        for a, b, bands in panels:
            for band in bands:
                if band.door >= 0 and door_open[band.door] != band.when_open:
                    continue
                cuts = levels[(levels >= band.bottom) & (levels <= band.top)]
                for low, high in pairwise(base + cuts):
                    sheets[band.construction] += [
                        [(*a, low), (*b, low), (*b, high)],
                        [(*a, low), (*b, high), (*a, high)],
                    ]
        for top in tops:
            sheets[top.construction] += _level(top.outline, base + top.height)
        covered.append(footprint(scenario, floor))
    extent = shapely.box(*shapely.total_bounds(covered))
    for floor, slab in enumerate(scenario.floor_slabs, scenario.floors[0]):
        area = translate(extent - void_area(scenario, floor), -x0, -y0)
        if slab and not area.is_empty:
            sheets[slab] += _level(area, floor * scenario.ceiling_height)
    return sheets


def _level(area: shapely.Geometry, z: float) -> Triangles:
    """A horizontal sheet, facing up."""
    mesh = shapely.orient_polygons(shapely.constrained_delaunay_triangles(area))
    corners = shapely.get_coordinates(mesh).reshape(-1, 4, 2)[:, :3]
    return np.insert(corners, 2, z, axis=2).tolist()


def _wavefront(triangles: Triangles) -> str:
    corners = np.reshape(triangles, (-1, 3)).round(6)
    vertices, index = np.unique(corners, axis=0, return_inverse=True)
    lines = [f"v {x} {y} {z}\n" for x, y, z in vertices.tolist()]
    lines += [f"f {a} {b} {c}\n" for a, b, c in (index.reshape(-1, 3) + 1).tolist()]
    return "".join(lines)


def _slab(construction: Construction, frequency_ghz: float) -> dict[str, float]:
    """The arguments of Sionna's `RadioMaterial`."""
    material, thickness, _ = construction
    constants = MATERIALS[material] if isinstance(material, str) else material or AIR
    return {
        "relative_permittivity": constants.permittivity,
        "conductivity": constants.c * frequency_ghz**constants.d,
        "thickness": thickness or constants.default_thickness,
    }


def _xml_material(construction: Construction, frequency_ghz: float) -> tuple[str, dict[str, Any]]:
    """The nearest that `scene.xml` can say: a fixed loss is the slab that loses as much head-on."""
    material, thickness, loss_db = construction
    if isinstance(material, str) and loss_db is None:
        return "itu-radio-material", {"type": material, "thickness": thickness}
    slab = _slab(construction, frequency_ghz)
    if loss_db is None:
        return "radio-material", slab

    def excess_db(conductivity: float) -> float:
        trial = AIR._replace(permittivity=slab["relative_permittivity"], c=conductivity)
        through = slab_fields(trial, slab["thickness"], frequency_ghz, 1.0)[0][0]
        return -20 * np.log10(abs(through) + 1e-30) - min(loss_db, MAX_SLAB_LOSS_DB)

    metal = MATERIALS["metal"].c
    conductivity = brentq(excess_db, 0, metal) if excess_db(0) < 0 < excess_db(metal) else 0.0
    return "radio-material", slab | {"conductivity": conductivity}


def _loader_materials(
    constructions: dict[str, Construction], frequency_ghz: float
) -> dict[str, dict[str, float]]:
    """By mesh, the materials that `load_scene.py` must set: fixed losses, and the user's own."""
    materials = {}
    for mesh, construction in constructions.items():
        material, _, loss_db = construction
        if loss_db is not None:
            fixed = {"loss_db": min(loss_db, MAX_SLAB_LOSS_DB)}
            materials[mesh] = _slab(construction, frequency_ghz) | fixed
        elif not isinstance(material, str):
            materials[mesh] = _slab(construction, frequency_ghz)
    return materials


def _beam(beamwidth_deg: float) -> dict[str, float]:
    """A directional antenna's settings, with the gain that the engine gives it."""
    beam = pattern("directional", 0.0, beamwidth_deg)
    gain_dbi = 10 * np.log10(beam.around.max() * beam.upward.max())
    return {"beamwidth_deg": beamwidth_deg, "gain_dbi": gain_dbi, "back_lobe_db": BACK_LOBE_DB}


def _groups(scenario: Scenario, constructions: dict[str, Construction]) -> list[dict[str, Any]]:
    positions = (radiating_points(scenario) - (*scenario.bounds[:2], 0)).round(6)
    groups = defaultdict(list)
    for ap, position in zip(scenario.access_points, positions.tolist(), strict=True):
        beamwidth_deg = ap.beamwidth_deg if ap.antenna == "directional" else None
        key = ap.frequency_ghz or scenario.frequency_ghz, ap.antenna, beamwidth_deg
        entry = {"name": ap.name, "position": position, "power_dbm": ap.power_dbm}
        groups[key].append(entry | {"azimuth_deg": ap.azimuth_deg or 0.0})
    return [
        {"frequency_ghz": frequency_ghz, "antenna": antenna}
        | (_beam(beamwidth_deg) if beamwidth_deg else {})
        | {"materials": _loader_materials(constructions, frequency_ghz), "access_points": aps}
        for (frequency_ghz, antenna, beamwidth_deg), aps in groups.items()
    ]
