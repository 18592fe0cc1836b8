"""The tables are noisy scans on a ray tracer's map of two-labs, not on our simulator's."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from doorwave.cli import app

DATA = Path(__file__).parents[2] / "data"
SURVEY = DATA / "two-labs-world-survey.csv.gz"
DOORS = ["door:lab-a", "door:lab-b"]


def locate(*arguments, output):
    arguments = ["locate", *map(str, arguments), "-o", str(output)]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return pd.read_csv(output), result.stderr


@pytest.fixture(scope="module")
def truth():
    return pd.read_csv(DATA / "two-labs-world-scans.csv.gz")


@pytest.fixture(scope="module")
def scans(truth, tmp_path_factory):
    path = tmp_path_factory.mktemp("locate") / "scans.csv"
    truth.drop(columns=["x", "y", *DOORS]).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def joint(scans):
    model = scans.with_name("model.npz")
    return locate(SURVEY, scans, "--save", model, output=scans.with_name("joint.csv"))[0], model


def errors(table, truth):
    spots = truth.drop_duplicates("burst")[["x", "y"]].to_numpy()
    return np.linalg.norm(table[["x", "y"]].to_numpy() - spots, axis=1)


def test_error_against_the_papers_with_and_without_the_plan(scans, truth, joint, tmp_path):
    papers = min(
        errors(
            locate(SURVEY, scans, "--method", name, output=tmp_path / f"{name}.csv")[0], truth
        ).mean()
        for name in ("wknn", "mf-nb")
    )
    planned = locate(SURVEY, scans, "--plan", "two-labs", output=tmp_path / "plan.csv")[0]
    for table, ratio in (joint[0], 0.65), (planned, 0.45):
        assert errors(table, truth).mean() < ratio * papers
        assert 0.85 <= (errors(table, truth) <= table["radius"]).mean() <= 0.95
        assert list(table) == ["x", "y", "radius", "gain_db", *DOORS, "burst", "device"]


def test_a_saved_model_and_visible_truth_change_nothing(truth, joint, tmp_path):
    truth[truth.columns[::-1]].assign(guest=truth["ap1"] - 3).to_csv(
        tmp_path / "all.csv", index=False
    )
    table = locate(joint[1], tmp_path / "all.csv", output=tmp_path / "out.csv")[0]
    pd.testing.assert_frame_equal(table, joint[0])


def test_rows_keep_the_inputs_order_and_a_silent_scan_has_no_position(truth, joint, tmp_path):
    rows = truth.sample(50, random_state=0).drop(columns="burst").reset_index(drop=True)
    rows.loc[2, rows.columns.str.startswith("ap")] = np.nan
    rows.to_csv(tmp_path / "few.csv", index=False)
    table, said = locate(joint[1], tmp_path / "few.csv", output=tmp_path / "out.csv")
    assert "Located 49 of 50 scans" in said
    assert np.flatnonzero(table["x"].isna()).tolist() == [2]
    assert np.hypot(table["x"] - rows["x"], table["y"] - rows["y"]).mean() < 2


def test_a_plan_names_the_doors_of_a_survey_without_labels(scans, tmp_path):
    pd.read_csv(SURVEY).drop(columns=DOORS).to_csv(tmp_path / "bare.csv", index=False)
    table = locate(tmp_path / "bare.csv", scans, "--plan", "two-labs", output=tmp_path / "o.csv")[0]
    assert set(DOORS) < set(table)


def test_a_plan_that_is_set_aside_is_reported(scans, joint, tmp_path):
    table, said = locate(SURVEY, scans, "--plan", "office", output=tmp_path / "out.csv")
    assert "does not agree with the plan" in said
    pd.testing.assert_frame_equal(table, joint[0])


def test_walk_follows_the_times(truth, joint, tmp_path):
    still = truth.head(11).drop(columns="burst").assign(time=np.arange(11.0))
    still.to_csv(tmp_path / "walk.csv", index=False)
    followed, alone = (
        locate(joint[1], tmp_path / "walk.csv", *flag, output=tmp_path / f"{len(flag)}.csv")[0]
        for flag in (["--walk"], [])
    )
    assert followed["radius"].mean() < alone["radius"].mean()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "wknn", "--plan", "two-labs"], "--plan is for the joint localizer"),
        (["--method", "nearest"], "unknown method"),
        (["--save", "model.pkl"], r"must end in \.npz"),
        (["--walk"], "needs a column time"),
    ],
)
def test_wrong_options_leave_nothing_behind(scans, tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        locate(SURVEY, scans, *options, output=tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())


def test_a_survey_needs_positions_and_no_input_is_overwritten(scans, joint, tmp_path):
    with pytest.raises(ValueError, match=r"scans\.csv: a survey needs the columns x and y"):
        locate(scans, scans, output=tmp_path / "out.csv")
    with pytest.raises(ValueError, match="is an input too"):
        locate(SURVEY, scans, "--force", output=scans)
    with pytest.raises(FileExistsError):
        locate(SURVEY, scans, output=scans.with_name("joint.csv"))
