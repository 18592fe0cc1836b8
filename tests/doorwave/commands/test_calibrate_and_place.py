import pytest
from typer.testing import CliRunner

import doorwave as dw
import scenarios
from doorwave.cli import app
from doorwave.tables import scans_frame, write_table
from scenarios.scans import to_scans
from simulator import Scenario, generate


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture
def frame():
    plan = scenarios.load("two-labs")
    weaker = [ap.model_copy(update={"power_dbm": 8.0}) for ap in plan.access_points]
    truth = plan.replace(access_points=weaker, survey={"rate_hz": 0.002}, noise={"shadowing_db": 0})
    return scans_frame(to_scans(generate(truth)))


def test_calibrate_writes_a_scenario_that_generate_reads(frame, tmp_path):
    write_table(frame, tmp_path / "survey.csv")
    printed = run("calibrate", "two-labs", tmp_path / "survey.csv", "-o", tmp_path / "fit.toml")
    assert "log-distance" in printed
    fitted = Scenario.load(tmp_path / "fit.toml")
    assert [ap.power_dbm for ap in fitted.access_points] == pytest.approx([8] * 10, abs=1)
    again = to_scans(generate(fitted.replace(survey={"rate_hz": 0.002}), seed=1))
    assert scans_frame(again)["ap1"].mean() == pytest.approx(frame["ap1"].mean(), abs=1)


def test_a_bad_survey_is_named_and_nothing_is_written(frame, tmp_path):
    write_table(frame.drop(columns=["x", "y"]), tmp_path / "survey.csv", force=True)
    with pytest.raises(ValueError, match=r"survey\.csv: .*x and y"):
        run("calibrate", "two-labs", tmp_path / "survey.csv", "-o", tmp_path / "fit.toml")
    assert [path.name for path in tmp_path.iterdir()] == ["survey.csv"]


def test_place_writes_a_scenario_and_overwrites_none(tmp_path):
    output = tmp_path / "placed.toml"
    assert "Covered at -67 dBm" in run("place", "two-labs", "--count", 3, "-o", output)
    for command in ["place", "two-labs", "--count", 2], ["calibrate", "two-labs", "survey.csv"]:
        with pytest.raises(FileExistsError):
            run(*command, "-o", output)
    assert Scenario.load(output).ap_names == ["ap1", "ap2", "ap3"]


def test_augment_writes_what_python_returns(frame, tmp_path):
    survey, points, output = (tmp_path / f"{name}.csv" for name in ("survey", "points", "table"))
    write_table(frame, survey)
    points.write_text("x,y\n2,3\n12,4\n")
    run("augment", "two-labs", survey, "--points", points, "--seed", 3, "-o", output)
    table = dw.augment(dw.load("two-labs"), dw.read_scans(survey), [[2, 3], [12, 4]], seed=3)
    assert dw.read_scans(output).rss == pytest.approx(table.rss, nan_ok=True)


def test_a_copy_in_another_folder_still_finds_its_picture(frame, tmp_path):
    picture = {"file": "plan.png", "points": [[0, 0], [20, 0], [0, 10]]}
    plan, survey = tmp_path / "plan.toml", tmp_path / "survey.csv"
    scenarios.load("two-labs").replace(pictures=[picture]).save(plan)
    write_table(frame, survey)
    for command in ["place", plan, "--count", 1], ["calibrate", plan, survey, "--no-align"]:
        output = tmp_path / command[0] / "copy.toml"
        run(*command, "-o", output)
        assert Scenario.load(output).pictures[0].file == "../plan.png"


def test_calibrate_says_a_finding_once_and_lists_no_loss_for_doorways(frame, tmp_path):
    labs, plan, survey = scenarios.load("two-labs"), tmp_path / "plan.toml", tmp_path / "survey.csv"
    labs.replace(doors=[door.model_copy(update={"state": "open"}) for door in labs.doors]).save(
        plan
    )
    write_table(frame.drop(columns=["ap10", "door:lab-a", "door:lab-b"]), survey)
    printed = run("calibrate", plan, survey, "--no-align", "-o", tmp_path / "fit.toml")
    assert printed.lower().count("never heard") == 1
    assert "walls:" in printed and "doors:" not in printed
