"""`map`, `paths` and `export`."""

import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

import scenarios
from doorwave.cli import app
from simulator import trace
from simulator.propagation.materials import Material, slab_fields


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False).output


@pytest.mark.parametrize(
    ("choice", "state"),
    [("all", [1, 1]), ("none", [0, 0]), ("LAB-B", [0, 1]), ("lab-b,lab-a", [1, 1])],
)
def test_a_table_keeps_its_columns_and_gains_one_for_each_access_point(
    run, tmp_path, choice, state
):
    (tmp_path / "p.csv").write_text("Spot;X;Y\ndesk;15,5;8\nhall;4,5;9\n")
    run(f"map two-labs --points p.csv --open {choice} -o out.csv")
    table, scenario = pd.read_csv("out.csv"), scenarios.load()
    assert list(table) == ["Spot", "x", "y", *scenario.ap_names]
    expected = trace(scenario, [[15.5, 8, 1.5], [4.5, 9, 1.5]]).rss_array(state)[0]
    np.testing.assert_allclose(table[scenario.ap_names], expected, atol=0.001)


def test_door_columns_give_each_row_its_state(run, tmp_path):
    (tmp_path / "p.csv").write_text("x,y,z,door:lab-a\n4.5,9,1,0\n4.5,9,1,1\n")
    run("map two-labs --points p.csv -o own.csv")
    run("map two-labs --points p.csv --open all -o all.csv")
    own, chosen = pd.read_csv("own.csv"), pd.read_csv("all.csv")
    assert own.ap3[1] - own.ap3[0] > 10
    assert chosen["door:lab-a"].tolist() == [1, 1]
    np.testing.assert_allclose(chosen.ap3, own.ap3[1], atol=0.1)


def test_points_that_a_map_cannot_honour_are_refused(run, tmp_path, monkeypatch):
    (tmp_path / "p.csv").write_text("x,y,door:lab-a\n4,9,0\n5,9,1\n")
    with pytest.raises(ValueError, match="one door state, and the rows differ"):
        run("map two-labs --points p.csv -o a.png")
    with pytest.raises(ValueError, match="either it or --points"):
        run("map two-labs --points p.csv --spacing 2 -o a.csv")
    monkeypatch.setattr("doorwave.maps.MAX_LINKS", 19)
    with pytest.raises(ValueError, match="20 links, and a map's limit is 19"):
        run("map two-labs --points p.csv -o a.csv")


def test_a_survey_given_as_points_is_never_replaced(run, tmp_path):
    (tmp_path / "p.csv").write_text("x,y,ap1\n3,3,-71\n")
    with pytest.raises(ValueError, match="an input too"):
        run("map two-labs --points p.csv -o ./p.csv --force")
    assert (tmp_path / "p.csv").read_text().endswith("-71\n")


def test_a_floor_column_sets_the_height(run, tmp_path):
    (tmp_path / "p.csv").write_text("x,y,floor\n3,3,2\n")
    run("map three-floors --points p.csv --ap ap3 -o out.csv")
    scenario = scenarios.load("three-floors")
    scenario = scenario.replace(access_points=scenario.access_points[:3])
    expected = trace(scenario, [[3, 3, 7.5]]).rss_array([0] * 24)
    assert pd.read_csv("out.csv").ap3[0] == pytest.approx(expected[0, 0, 2], abs=0.001)


def test_pictures_are_drawn_and_never_overwritten(run):
    run("map three-floors --ap ap3 --spacing 1 -o map.png")
    listing = run("paths two-labs --ap ap3 --at 4.5,9 --open lab-a -o paths.png")
    assert "line of sight door lab-a" in listing
    assert imread("map.png").std() > 0.1 < 2 * imread("paths.png").std()
    with pytest.raises(FileExistsError, match="--force"):
        run("map two-labs -o map.png")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("map two-labs --open lab-c -o a.csv", "unknown door 'lab-c'"),
        ("map two-lab -o a.csv", "built-in scenarios are"),
        ("map two-labs -o a.doc", r"must end in .*\.csv.*\.png"),
        ("map two-labs --spacing 100 -o a.png", "puts no point inside"),
        ("map office --spacing 0.01 --ap ap1 -o a.png", "limit is 1,000,000; raise --spacing"),
        ("map three-floors --height 3 -o a.png", "must be under 3 m"),
        ("paths two-labs --ap ap33 --at 4,4 -o a.txt", "a picture's name"),
        ("paths two-labs --ap ap3 --at 4", "X,Y"),
        ("paths two-labs --ap ap33 --at 4,4", "did you mean 'ap3'"),
    ],
)
def test_mistakes_are_named_and_leave_nothing(run, tmp_path, line, cause):
    with pytest.raises(ValueError, match=cause):
        run(line)
    assert not list(tmp_path.iterdir())


def test_an_exported_scene_has_the_plans_surfaces_without_its_open_doors(run, tmp_path):
    doors = [
        {"name": n, "points": [[x, 7], [x + 1, 7]], "loss_db": 12} for n, x in (("a", 4), ("b", 15))
    ]
    (tmp_path / "s.toml").write_text(scenarios.load().replace(doors=doors).to_toml())
    run("export s.toml --open a -o scene")
    areas = []
    for mesh in sorted((tmp_path / "scene" / "meshes").iterdir()):
        rows = pd.read_csv(mesh, sep=" ", header=None, index_col=0)
        a, b, c = rows.loc["v"].to_numpy()[rows.loc["f"].to_numpy(int).T - 1]
        areas.append(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2)
    assert areas == pytest.approx([3 * (60 + 20 + 7) - 2 * 2.1 + 2 * 200, 2.1])

    leaf = ElementTree.parse("scene/scene.xml").find("bsdf[@type='radio-material']")
    permittivity, conductivity, thickness = (float(entry.get("value")) for entry in leaf)
    through = slab_fields(Material(permittivity, conductivity, 0, 0), thickness, 2.437, 1)[0][0]
    assert -20 * np.log10(abs(through)) == pytest.approx(12, abs=0.01)
    (group,) = json.loads((tmp_path / "scene" / "scene.json").read_text())["groups"]
    assert group["access_points"][2]["position"] == [4.7, 4.1, 2.5]
