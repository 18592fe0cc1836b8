import json
import runpy
from xml.etree import ElementTree

import numpy as np
import pytest

import doorwave as dw

AP = {"name": "a", "position": [2, 3, 2]}
SLAB = {"material": "marble"}
OUTLINE = [[0, 0], [10, 0], [10, 6], [0, 6], [0, 0]]
SQUARE = [[1, 1], [3, 1], [3, 3], [1, 3]]
TWO_STOREYS = dw.Scenario.from_dict(
    {
        "floor": SLAB,
        "ceiling": SLAB,
        "walls": [{"points": OUTLINE, "material": "brick", "floor": floor} for floor in (0, 1)],
        "doors": [
            {"name": "slides", "points": [[1, 0], [2, 0]], "material": "wood"},
            {"name": "swings", "points": [[4, 0], [5, 0]], "swing": "left", "height": 2},
        ],
        "windows": [{"points": [[0, 1], [0, 4]], "sill": 1, "height": 2, "floor": 1}],
        "furniture": [{"points": SQUARE, "height": 0.5, "material": "plywood"}],
        "voids": [{"points": SQUARE, "floor": 1}],
        "access_points": [AP],
    }
)


def triangles(folder):
    """By ITU material: (triangle, corner, xyz)."""
    found, scene = {}, ElementTree.parse(folder / "scene.xml")
    for material, shape in zip(scene.findall("bsdf"), scene.findall("shape"), strict=True):
        rows = np.loadtxt(folder / shape[0].get("value"), str)
        vertices = rows[rows[:, 0] == "v", 1:].astype(float)
        found[material[0].get("value")] = vertices[rows[rows[:, 0] == "f", 1:].astype(int) - 1]
    return found


def area(mesh):
    normals = np.cross(mesh[:, 1] - mesh[:, 0], mesh[:, 2] - mesh[:, 0])
    return np.linalg.norm(normals, axis=1).sum() / 2


def test_each_material_has_the_area_of_its_entries(tmp_path):
    dw.export_sionna(TWO_STOREYS, tmp_path)
    assert {name: area(mesh) for name, mesh in triangles(tmp_path).items()} == pytest.approx(
        {
            "brick": 2 * 32 * 3 - 2.1 - 2 - 3,
            "wood": 2.1,
            "metal": 2,
            "glass": 3,
            "plywood": 8 * 0.5 + 4,
            "marble": 3 * 60 - 4,
        }
    )


def test_open_doors_slide_away_or_stand_in_the_room_and_so_do_those_pinned_open(tmp_path):
    slides, swings = (door.model_dump(exclude_unset=True) for door in TWO_STOREYS.doors)
    pinned = TWO_STOREYS.replace(doors=[slides, swings | {"state": "open"}])
    dw.export_sionna(pinned, tmp_path, ["slides"])
    meshes = triangles(tmp_path)
    assert "wood" not in meshes
    assert np.unique(meshes["metal"][..., :2].reshape(-1, 2), axis=0).tolist() == [[4, 0], [4, 1]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"propagation": {"clutter_db_per_m": 0.3}}, "clutter_db_per_m = 0.3"),
        ({"propagation": {"model": "multi_wall"}}, "multi_wall"),
    ],
)
def test_what_sionna_lacks_is_refused_unless_it_is_to_be_left_out(tmp_path, changes, message):
    scenario = TWO_STOREYS.replace(**changes)
    with pytest.raises(dw.InputError, match=message):
        dw.export_sionna(scenario, tmp_path / "scene")
    assert not list(tmp_path.iterdir())
    dw.export_sionna(scenario, tmp_path, geometry_only=True)
    assert (tmp_path / "scene.xml").exists()


def test_an_access_point_on_a_wall_and_the_ceiling_moves_into_its_room(tmp_path):
    dw.export_sionna(TWO_STOREYS.replace(access_points=[AP | {"position": [7, 6, 3]}]), tmp_path)
    (group,) = json.loads((tmp_path / "scene.json").read_text())["groups"]
    _, y, z = group["access_points"][0]["position"]
    assert 5.9 < y < 5.9995
    assert 2.9 < z < 3


@pytest.mark.parametrize("beamwidth_deg", [30, 90])
def test_a_beam_has_the_gain_that_the_engine_gives_it(tmp_path, beamwidth_deg):
    beam = AP | {"antenna": "directional", "azimuth_deg": 0, "beamwidth_deg": beamwidth_deg}
    scenario = dw.Scenario.from_dict({"access_points": [beam, AP | {"name": "b"}]})
    dw.export_sionna(scenario, tmp_path)
    ahead, isotropic = dw.trace(scenario, [[9, 3, 2]]).rss_array([])[0, 0]
    group, _ = json.loads((tmp_path / "scene.json").read_text())["groups"]
    assert group["gain_dbi"] == pytest.approx(ahead - isotropic, abs=0.15)


@pytest.mark.parametrize(
    "construction",
    [{"loss_db": 8}, {"loss_db": 8, "material": "concrete"}, {"material": "block"}],
)
def test_sionnas_path_solver_gives_the_same_powers(tmp_path, construction):
    rt = pytest.importorskip("sionna.rt", exc_type=ImportError)
    block = {"name": "block", "permittivity": 2.3, "conductivity": 0.02, "thickness": 0.15}
    beam = {"antenna": "directional", "azimuth_deg": 20, "beamwidth_deg": 40, "frequency_ghz": 5.5}
    scenario = dw.Scenario.from_dict(
        {
            "materials": [block | {"conductivity_exponent": 0.8}],
            "walls": [{"points": [[5, 0], [5, 100]], **construction}],
            "access_points": [{"name": "a", "position": [0, 50, 1.5], **beam}],
            "propagation": {"diffraction": False},
        }
    )
    points = [[8, 50, 1.5], [8, 59, 1.5], [2, 55, 1.5], [8, 52, 2.5]]
    dw.export_sionna(scenario, tmp_path)
    scene = runpy.run_path(str(tmp_path / "load_scene.py"))["load"]()
    for number, point in enumerate(points):
        scene.add(rt.Receiver(f"rx{number}", point))
    real, imaginary = (part.numpy() for part in rt.PathSolver()(scene, samples_per_src=20_000).a)
    theirs = 20 + 10 * np.log10((real**2 + imaginary**2).reshape(len(points), -1).sum(axis=1))
    assert dw.trace(scenario, points).rss_array([])[0, :, 0] == pytest.approx(theirs, abs=0.3)
