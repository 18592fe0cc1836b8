"""The same question, asked in two ways, has one answer."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import doorwave as dw
from doorwave.cli import app
from doorwave.figures.showcase import showcase

pytestmark = pytest.mark.filterwarnings("ignore::doorwave_base.errors.InputWarning")
OUTLINE = [[0, 0], [10, 0], [10, 6], [0, 6], [0, 0]]
POINTS = [[2.2, 1.3, 1.5], [7.1, 3.1, 1.5], [8.4, 5.2, 1.5], [7.1, 3.1, 4.5]]
HOUSE = {
    "floor": {"material": "concrete"},
    "ceiling": {"material": "concrete"},
    "walls": [
        {"points": OUTLINE, "material": "brick"},
        {"points": OUTLINE, "material": "brick", "floor": 1},
        {"points": [[5, 0], [5, 6]], "material": "metal"},
    ],
    "doors": [
        {"name": "held", "points": [[5, 2.5], [5, 3.5]], "state": "open", "swing": "left"},
        {"name": "moving", "points": [[5, 4.5], [5, 5.5]], "open_seconds": 9, "closed_seconds": 9},
    ],
    "access_points": [
        {"name": "west", "position": [2, 3, 2]},
        {"name": "east", "position": [9, 1, 2.5], "power_dbm": 10},
        {"name": "up", "position": [3, 5, 5.5]},
    ],
    "survey": {"hours": 0.05, "spacing": 2},
    "test": {"count": 8},
}
RESIDUAL = {"distance": 3, "points": POINTS[:2], "weights_db": {"west": [6, -4], "up": [0, 5]}}


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(line):
        result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return invoke


@pytest.fixture(params=[{}, {"residual": RESIDUAL}], ids=["physics", "calibrated"])
def house(request, tmp_path):
    scenario = dw.Scenario.from_dict(HOUSE | request.param)
    scenario.save(tmp_path / "house.toml")
    return scenario


def test_map_paths_trace_and_a_noise_free_survey(command, house):
    quiet = house.replace(survey={"points": POINTS}, noise={"enabled": False})
    survey = dw.to_scans(dw.generate(quiet), "survey")
    assert survey.door_open[:, 0].all() and 0 < survey.door_open[:, 1].mean() < 1
    dw.write_table(survey, "survey.csv")
    command("map house.toml --points survey.csv -o map.csv")
    np.testing.assert_allclose(pd.read_csv("map.csv")[house.ap_names], survey.rss, atol=0.02)

    traced = dw.trace(house, POINTS).rss([[True, False]]).sel(ap="west").values[0]
    assert traced[1] > dw.trace(house, POINTS).rss([[False, False]]).sel(ap="west")[0, 1] + 10
    assert f"{traced[1]:.1f} dBm" in command("paths house.toml --ap west --at 7.1,3.1")
    table = dw.map_table(house, pd.DataFrame(POINTS, columns=[*"xyz"]), ap="west")
    np.testing.assert_allclose(table["west"], traced, atol=0.002)


def test_the_report_s_map_is_the_map_command_s(command, house):
    show = showcase(house, dw.generate(house)["survey"].to_dataset())
    command(f"map house.toml --spacing {show.spacing} -o map.csv")
    shown = show.radio_map.rss_array(house.door_state())[0]
    np.testing.assert_allclose(pd.read_csv("map.csv")[house.ap_names], shown, atol=0.002)


@pytest.mark.parametrize(
    "table",
    [
        "x,y,floor\n7.1,3.1,0\n7.1,3.1,1",
        "x,y,height,floor\n7.1,3.1,1.5,0\n7.1,3.1,1.5,1",
        "x,y,z,floor\n7.1,3.1,1.5,0\n7.1,3.1,4.5,1",
        "x,y,z\n7.1,3.1,1.5\n7.1,3.1,4.5",
        "x,y,floor\n7.1,3.1,1\n7.1,3.1,2",
    ],
)
def test_each_way_to_give_a_floor_means_the_same_point(command, tmp_path, table):
    house = dw.Scenario.from_dict(HOUSE)
    house.save("house.toml")
    (tmp_path / "points.csv").write_text(table)
    command("map house.toml --points points.csv --ap west -o map.csv")
    expected = dw.trace(house, POINTS[1::2]).rss_array(house.door_state())[0, :, 0]
    np.testing.assert_allclose(pd.read_csv("map.csv")["west"], expected, atol=0.002)


def test_a_comparison_of_a_scenario_its_data_set_and_its_tables(command):
    house = dw.Scenario.from_dict(HOUSE)
    house.save("house.toml")
    expected = dw.compare(house, ["wknn", "joint"], in_process=True).summary()["mean_error_m"]
    for name in "data.zarr", "data.csv":
        command(f"generate house.toml -o {name}")
    for number, data in enumerate(["house.toml", "data.zarr", "data.csv data-test.csv"]):
        command(f"compare {data} -m wknn -m joint --in-process -o out{number}")
        found = pd.read_csv(f"out{number}/results.csv")["mean_error_m"]
        np.testing.assert_allclose(found, expected, atol=1e-3)


def test_generated_buildings_get_back_the_shadowing_that_a_residual_stood_for(command):
    fitted = HOUSE | {"residual": RESIDUAL | {"shadowing_db": 5}, "noise": {"shadowing_db": 0.5}}
    dw.Scenario.from_dict(fitted).save("fitted.toml")
    command("generate fitted.toml --buildings 1 --spacing 6 -o set")
    made = dw.load("set/building-000.toml")
    assert (made.residual, made.noise.shadowing_db) == (None, 5)
