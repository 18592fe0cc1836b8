"""`run`, `compare` and `sweep`, from the command line to the files."""

import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

import scenarios
from doorwave.cli import app
from doorwave.datasets import open_dataset
from doorwave.tables import scans_frame, write_table
from scenarios.scans import to_scans

BRIEF = {"survey": {"hours": 0.5, "spacing": 4}, "test": {"count": 12}}
MINE = """
import os
from sklearn.neighbors import KNeighborsRegressor

class Near(KNeighborsRegressor):
    pass

class Crash(KNeighborsRegressor):
    def fit(self, X, y):
        os._exit(1)
"""


def doorwave(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def results(folder):
    return pd.read_csv(folder / "results.csv").set_index("method")


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    labs = scenarios.load("two-labs").replace(**BRIEF, name=r"<i>$\x$</i>")
    (folder / "labs.toml").write_text(labs.to_toml())
    options = "-m", "joint", "-m", "wknn", "--in-process"
    return folder, doorwave("run", folder / "labs.toml", *options, "-o", folder)


def test_run_writes_data_results_and_a_report_that_says_who_had_the_plan(ran):
    folder, printed = ran
    table = results(folder)
    assert table["given"].fillna("").to_dict() == {
        "joint": "",
        "joint+plan": "floor plan",
        "wknn": "",
    }
    assert table[["same_device_error_m", "other_devices_error_m"]].lt(5).all(axis=None)
    assert f"{table.loc['wknn', 'mean_error_m']:.2f}" in printed
    assert open_dataset(folder / "dataset.zarr")["survey"].sizes["time"] == 225
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "joint+plan was given the floor plan" in page
    assert "<i>" not in page
    figures = {path.stem for path in (folder / "figures").glob("*.pdf")}
    assert figures == {
        "plan",
        "trace",
        "radio-map",
        "radio-map-open",
        "mean-error",
        "error-cdf",
        "error-cdf-2",
    }
    with pytest.raises(FileExistsError, match="--force"):
        doorwave("run", "-o", folder)


def test_run_needs_no_doors_walls_or_output_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "doorwave-run").mkdir()
    (tmp_path / "a.toml").write_text(
        'survey = {hours = 0.001}\naccess_points = [{name = "a", position = [0, 0, 2]}]'
    )
    doorwave("run", "a.toml", "-m", "wknn", "--in-process")
    assert results(tmp_path / "doorwave-run-2").loc["wknn", "status"] == "ok"


def test_tables_and_a_users_own_class_agree_with_the_run(ran, tmp_path, monkeypatch, undrawn):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path not in ("", ".")])
    (tmp_path / "my_methods.py").write_text(MINE)
    data = open_dataset(ran[0] / "dataset.zarr")
    for group in "survey", "test":
        write_table(scans_frame(to_scans(data, group)), tmp_path / f"{group}.csv")
    methods = "my_methods:Near:n_neighbors=2", "wknn", "my_methods:Crash"
    doorwave("compare", "survey.csv", "test.csv", *(f"--method={m}" for m in methods), "-o", "out")
    table = results(tmp_path / "out")
    assert table["status"].tolist() == ["ok", "ok", "failed"]
    expected = results(ran[0]).loc["wknn", "mean_error_m"]
    assert table.loc["wknn", "mean_error_m"] == pytest.approx(expected)


def test_a_scenario_gives_new_data_for_each_seed(ran, tmp_path, undrawn):
    options = "-m", "wknn", "--seeds", 2, "--in-process"
    doorwave("compare", ran[0] / "labs.toml", *options, "-o", tmp_path)
    first, second = pd.read_csv(tmp_path / "tables/by-seed.csv")["mean_error_m"]
    assert second != first == pytest.approx(results(ran[0]).loc["wknn", "mean_error_m"])


@pytest.mark.parametrize("choice", ["--doors=2,0", "--vary=walls.material=brick,Glass"])
def test_sweep_writes_its_columns_and_clears_up(ran, tmp_path, choice, undrawn):
    doorwave("sweep", ran[0] / "labs.toml", choice, "-m", "mf-nb", "--in-process", "-o", tmp_path)
    table = pd.read_csv(tmp_path / "results.csv")
    assert table["doors"].tolist() == ([0, 2] if "doors" in choice else [2, 2])
    assert table[["mean_error_m", "seconds_per_query", "model_bytes"]].gt(0).all(axis=None)
    written = {path.name for path in tmp_path.iterdir()}
    assert written == {"results.csv", "report.html", "figures", "tables", ".doorwave-files.json"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compare", "only.csv"], "give two"),
        (["compare", "two-lab"], "built-in scenarios are"),
        (["compare", "two-labs", "-m", "wknn", "--plan", "two-labs"], "joint can"),
        (["run", "-m", "wkn"], "unknown method"),
        (["sweep", "--doors", "2", "--vary", "a=1"], "not both"),
        (["sweep", "--vary", "survey.spacing"], "SETTING="),
        (["sweep", "two-labs", "--doors", "3"], "from 0 to 2"),
    ],
)
def test_mistakes_leave_no_output(tmp_path, arguments, message):
    with pytest.raises((ValueError, OSError), match=message):
        doorwave(*arguments, "-o", tmp_path / "out")
    assert not list(tmp_path.iterdir())
