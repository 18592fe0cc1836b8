import numpy as np
import pytest
import shapely

import scenarios
from doorwave_base.errors import InputError
from simulator import generate


def test_a_folder_is_no_scenario_and_hides_no_built_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "office", "data.zarr":
        (tmp_path / name).mkdir()
    assert scenarios.load("office").doors
    with pytest.raises(InputError, match="a folder, not a scenario file"):
        scenarios.load("data.zarr")


def test_another_kind_of_file_or_a_forgotten_ending_is_named(tmp_path):
    for name in "survey.csv", "plan.png", "site.toml":
        (tmp_path / name).write_bytes(b"\x89PNG" if name == "plan.png" else b"x,y\n")
    for name in "survey.csv", "plan.png":
        with pytest.raises(InputError, match=r"a scenario file \(.toml\) belongs here"):
            scenarios.load(tmp_path / name)
    with pytest.raises(InputError, match="not valid TOML"):
        scenarios.load(tmp_path / "site.toml")
    with pytest.raises(InputError, match=r"did you mean .*site\.toml"):
        scenarios.load(tmp_path / "site")


@pytest.mark.parametrize("name", ["three-floors", "atrium", "generated"])
def test_walks_take_the_stairs_and_nobody_scans_in_a_void_or_furniture(name):
    scenario = scenarios.office(8, floors=3) if name == "generated" else scenarios.load(name)
    scenario = scenario.replace(
        propagation={"model": "log_distance"},
        survey={"hours": 0.01},
        walks={"count": 1, "seconds": 900, "rate_hz": 0.2},
    )
    data = generate(scenario)
    assert len(np.unique(data["walks"]["floor"])) > 1
    for group in ("survey", "test"):
        x, y, floor = (data[group][key].to_numpy() for key in ("x", "y", "floor"))
        for area in (*scenario.voids, *scenario.solids, *scenario.closed_areas):
            assert not (shapely.intersects_xy(area.polygon, x, y) & (floor == area.floor)).any()


@pytest.mark.parametrize("name", [*scenarios.BUILT_IN, 0, 5, 24, 61])
def test_no_reference_point_lies_in_a_wall(name):
    is_built_in = name in scenarios.BUILT_IN
    scenario = scenarios.load(name) if is_built_in else scenarios.office(name, name, floors=2)
    survey = generate(scenario)["survey"]
    points, floor = shapely.points(survey["x"], survey["y"]), survey["floor"].to_numpy()
    for wall in scenario.walls:
        distances = shapely.LineString(wall.points).distance(points[floor == wall.floor])
        assert distances.min() > max(wall.construction[1] / 2, 0.19)
