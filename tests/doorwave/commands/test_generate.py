import pandas as pd
import pytest
import xarray as xr
from typer.testing import CliRunner

import scenarios
from doorwave.cli import app
from simulator import generate

SMALL = ["generate", "two-labs", "--hours", "0.1", "--spacing", "5"]


def doorwave(*args):
    result = CliRunner().invoke(app, [*SMALL, *map(str, args)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def test_the_command_writes_what_the_library_makes(tmp_path):
    result = doorwave("--seed", 7, "--workers", 2, "--no-truth", "-o", tmp_path / "a.zarr")
    assert "survey: 8 points x 45 scans x 10 access points" in result.stderr
    scenario = scenarios.load("two-labs").replace(survey={"hours": 0.1, "spacing": 5})
    expected = generate(scenario, 7, truth=False).compute()
    xr.testing.assert_identical(xr.open_datatree(tmp_path / "a.zarr"), expected)


def test_tables_keep_survey_and_test_apart(tmp_path):
    said = doorwave("-o", tmp_path / "a.csv").stderr
    assert "a-test.csv" in said and "test: 320 bursts" in said and "Read" not in said
    assert len(pd.read_csv(tmp_path / "a.csv")) == 8 * 45
    assert pd.read_csv(tmp_path / "a-test.csv").burst.nunique() == 320


def test_many_buildings(tmp_path):
    doorwave("--buildings", 2, "--format", "csv", "--uji", "-o", tmp_path / "set")
    names = {f"building-00{n}{end}" for n in range(2) for end in (".toml", ".csv", "-test.csv")}
    assert {item.name for item in (tmp_path / "set").iterdir()} == names


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["-o", "a.txt"], "must end in one of .zarr"),
        (["-o", "a.zarr", "--hours", "-1"], "survey, hours: input should be greater than 0"),
        (["-o", "a.zarr", "--format", "nc"], "--format is for --buildings"),
        (["-o", "set", "--buildings", "2", "--format", "xls"], "unknown format .xls"),
    ],
)
def test_wrong_options_leave_nothing(tmp_path, monkeypatch, args, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=message):
        doorwave(*args)
    assert not list(tmp_path.iterdir())


def test_force_never_takes_the_scenario_that_the_job_reads(tmp_path):
    doorwave("--buildings", 1, "-o", tmp_path / "set")
    own = tmp_path / "set" / "building-000.toml"
    arguments = ["generate", str(own), "--buildings", "1", "-o", str(own.parent), "--force"]
    assert "is an input too" in str(CliRunner().invoke(app, arguments).exception)
    assert own.exists()


def test_old_test_scans_go_with_their_survey(tmp_path):
    doorwave("-o", tmp_path / "s.csv")
    untested = scenarios.load("two-labs").replace(test={"count": 0}, survey={"hours": 0.1})
    untested.save(tmp_path / "plan.toml")
    arguments = ["generate", str(tmp_path / "plan.toml"), "-o", str(tmp_path / "s.csv"), "--force"]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert {path.name for path in tmp_path.iterdir()} == {"plan.toml", "s.csv"}
