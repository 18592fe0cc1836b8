import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from doorwave.cli import app
from simulator import Scenario

SAMPLES = Path(__file__).parents[3] / "docs" / "samples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, f"import {line}".split(), catch_exceptions=False)


def test_the_sample_becomes_a_scenario_and_a_picture(run):
    Path("aps.csv").write_text("Label;East;Y\n$\\frac{$;101,5;2\n")
    run(
        "studio.dxf -o out/studio.toml --shift 100,-1 --crop 90,-5,130,20 --layer a-wall=brick "
        "--access-points aps.csv --column x=East"
    )
    scenario = Scenario.load("out/studio.toml")
    assert scenario.bounds == (100, -1, 118, 10)
    assert {wall.construction[:2] for wall in scenario.walls} == {
        ("brick", 0.3),
        ("brick", 0.12),
    }
    assert (len(scenario.doors), len(scenario.windows)) == (4, 5)
    assert [(a.name, a.position) for a in scenario.access_points] == [
        ("$\\frac{$", (101.5, 2, 2.5))
    ]
    assert Path("out/studio.png").read_bytes().startswith(b"\x89PNG")


def test_a_scenario_is_not_replaced_unasked(run):
    Path("studio.toml").write_text("mine")
    before = set(Path().iterdir())
    with pytest.raises(FileExistsError, match=r"studio\.toml"):
        run("studio.dxf -o studio.toml")
    assert (Path("studio.toml").read_text(), set(Path().iterdir())) == ("mine", before)


def test_the_preview_replaces_only_an_earlier_preview(run):
    Path("mine.png").write_text("mine")
    for _ in range(2):
        assert "mine-preview.png" in run("studio.dxf -o mine.toml --force").output
    assert Path("mine.png").read_text() == "mine"
    assert sorted(map(str, Path().glob("mine*"))) == ["mine-preview.png", "mine.png", "mine.toml"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--units m", "probably drawn in millimetres"),
        ("--units furlongs", "--units: choose from"),
        ("--shift 3", "--shift: give 2 numbers"),
        ("--crop 5,0,1,9", "--crop"),
        ("--layer A-WALL", "--layer: write NAME=USE"),
        ("--access-points 0", "--access-points"),
        ("--picture a.txt", "picture's name"),
    ],
)
def test_a_wrong_option_is_explained_and_leaves_nothing(run, options, message):
    before = set(Path().iterdir())
    with pytest.raises(ValueError, match=message):
        run(f"studio.dxf -o studio.toml {options}")
    assert set(Path().iterdir()) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("floor-plan.png --scale 2", "a wall would be 16.0 m thick; check the scale"),
        ("studio.dxf --units m", "the walls span 18,300 m and a door is 900 m wide"),
        ("studio.dxf --access-points survey.csv", "survey.csv: holds scans"),
        ("studio.dxf --shift 100,0 --access-points access-points.csv", "the access points x 1.5"),
    ],
)
def test_a_newcomers_mistakes_are_named(run, options, message):
    with pytest.raises(ValueError, match=message):
        run(f"{options} -o plan.toml")


def test_a_forgotten_shift_is_noted_and_does_not_change_the_size(run):
    printed = run("studio.dxf --shift 2,2 --access-points access-points.csv -o plan.toml").output
    assert "Access points outside the building: reception" in printed
    assert "Size: 18.0 x 11.0 m" in printed
    assert "outside" not in run("studio.dxf --access-points access-points.csv -o right.toml").output


def test_a_length_in_feet_loses_the_outer_wall_and_that_is_noted(run):
    assert (
        "The walls enclose no room" in run("floor-plan.png --known-length 60 -o feet.toml").output
    )
