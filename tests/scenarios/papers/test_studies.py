import numpy as np
import pandas as pd
import pytest
import xarray as xr
from typer.testing import CliRunner

import scenarios
from doorwave.cli import app
from scenarios.papers import conditions, run_study, study_mf_nb, study_rssd_cs
from scenarios.papers.mfnb_signals import door_maps, door_steps, noisiest_link, typical_step_db
from scenarios.papers.study import Effect, claim, gain
from scenarios.variants import with_each


@pytest.fixture(scope="module")
def small():
    quick_doors = {"open_seconds": 200, "closed_seconds": 200}
    site = scenarios.load("two-labs")
    return site.replace(survey={"hours": 1}, test={"count": 40}, door_timing=quick_doors)


@pytest.mark.parametrize(
    ("published", "ours", "verdict"),
    [
        (24, (20, 15, 25), "holds"),
        (24, (10, 5, 15), "weaker"),
        (24, (10, -1, 30), "unclear"),
        (24, (10, 1, 40), "weaker"),
        (24, (-4, -9, 1), "does not hold"),
        (8, (24, 24, 24), "stronger"),
        (67, (2, 1, 3), "does not hold"),
        (np.nan, (2, 1, 3), "holds"),
        (24, (np.nan,) * 3, "does not hold"),
    ],
)
def test_verdicts(published, ours, verdict):
    assert claim("Fig. 1", "It helps", "%", published, Effect(*ours))["verdict"] == verdict


def test_an_interval_over_seeds_is_students():
    assert Effect.over_seeds([1, 2, 3]) == pytest.approx((2, 2 - 2.484, 2 + 2.484), abs=1e-3)


def test_gain_is_the_fall_in_mean_error():
    errors = pd.DataFrame({"method": [*"aabb"], "error_m": [1.0, 2, 2, 4], "point": [0, 1, 0, 1]})
    effect = gain(errors, "a", over="b")
    assert effect.low <= effect.value == pytest.approx(50) and effect.high > 50


def test_door_steps_and_the_noisiest_link_of_a_made_up_trace():
    door_open = np.column_stack([np.arange(20) >= 10, np.zeros(20, bool)])
    true = -70 + np.array([0, 8, 0])[:, None] * door_open[:, 0].astype(float)
    raw = true.copy()
    raw[0, :3], raw[2, 5] = -95, -85  # misses on one link, a drop on another
    dims = "point", "ap", "time"
    data = xr.Dataset({"raw_dbm": (dims, raw[None]), "true_dbm": (dims, true[None])})
    data["door_open"] = ("time", "door"), door_open
    np.testing.assert_array_equal(door_steps(data), [[[np.nan, 8, np.nan]], [[np.nan] * 3]])
    assert typical_step_db(data) == 8 and typical_step_db(data.isel(ap=[0, 2])) == 0
    assert noisiest_link(data)["ap"] == 2


def test_the_far_side_of_a_map_is_not_the_doorway(small):
    maps = door_maps(small)
    lift = maps.sel(doors="open") - maps.sel(doors="closed")
    x, y, _ = small.access_points[small.ap_index(maps.ap)].position
    by_distance = lift.sortby(np.hypot(maps["cell_x"] - x, maps["cell_y"] - y))
    assert maps.lift_db == pytest.approx(float(by_distance[-len(lift) // 10 :].median()), abs=0.1)
    assert 0 < maps.lift_db < lift.max() / 2


def test_access_points_move_to_the_doors_and_away(small):
    def distances(setting):
        moved = conditions.placements(small)["access points", setting]
        xy = np.array([ap.position[:2] for ap in moved.access_points])
        return np.linalg.norm(xy[:, None] - [[4.5, 7], [15.5, 7]], axis=2).min(axis=1)

    assert distances("by the doors").max() < 2.5 and distances("far off").min() > 6


@pytest.fixture
def by_command(small, tmp_path, monkeypatch):
    """Runs `doorwave study` and checks its files. Returns the study and its steps of progress."""

    def run(paper, figure):
        studies, steps = [], []

        def recorded(*arguments, seeds, progress):
            studies.append(run_study(*arguments, seeds=seeds, progress=lambda *s: steps.append(s)))
            return studies[0]

        monkeypatch.setattr("scenarios.papers.run_study", recorded)
        plan, folder = tmp_path / "plan.toml", tmp_path / "out"
        plan.write_text(small.replace(name="<b>$x$").to_toml())
        arguments = ["study", paper, "--scenario", str(plan), "--seeds", "1", "-o", str(folder)]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        claims = pd.read_csv(folder / "results.csv")
        assert all(text in result.stdout for text in claims["claim"])
        assert "&lt;b&gt;$x$" in (folder / "report.html").read_text(encoding="utf-8")
        assert (folder / "figures" / f"{figure}.pdf").stat().st_size > 1000
        assert isinstance(CliRunner().invoke(app, arguments).exception, FileExistsError)
        return studies[0], steps

    return run


def test_the_state_is_worth_what_the_doors_change(by_command):
    study, _ = by_command("mf-nb", "figure-9")
    worth = study.tables["conditions"].set_index("setting")["true_state_percent"]
    assert abs(worth["1 dB"]) < 10 < 15 < worth["metal"]
    table = study.tables["errors"].set_index(["matcher", "database"])
    assert table.loc[("wknn", "multi"), "published_mean_m"] == 2.63
    ours = 100 * (1 - table["mean_m"]["wknn", "multi"] / table["mean_m"]["wknn", "single"])
    assert study.claims.set_index("published")["ours"][24].iloc[0] == pytest.approx(ours)


def test_recovery_is_exact_on_clean_reference_points_and_ignores_the_gap(by_command):
    study, steps = by_command("RSSD-CS", "figure-5")
    table = study.tables["conditions"].set_index(["varied", "setting"])
    assert table.loc[("queries", "on them, no noise"), "exact_with_10_percent"] == 100
    rise = table.loc["device gap", "20 dB"] - table.loc["device gap", "0 dB"]
    assert abs(rise["ssd_m"]) < 0.3 < 0.6 < rise["knn_m"]
    assert set(study.tables["errors"]["access_points"]) == {6, 10}
    assert steps[-1] == (len(table), len(table))


def test_a_scenario_without_moving_doors_is_refused(small):
    with pytest.raises(ValueError, match="no moving door"):
        study_mf_nb(with_each(small, "doors", state="open"))


@pytest.mark.parametrize("study", [study_mf_nb, study_rssd_cs])
def test_a_scenario_without_test_points_is_refused(small, study):
    with pytest.raises(ValueError, match="no test points"):
        study(small.replace(test={"count": 0}))


def test_a_building_in_which_nothing_is_heard_is_refused(small):
    with pytest.raises(ValueError, match="no access point is heard"):
        study_rssd_cs(with_each(small, "access_points", power_dbm=-100))


def test_a_survey_too_large_to_hold_is_refused(small):
    with pytest.raises(ValueError, match="lower the survey's hours"):
        study_mf_nb(small.replace(survey={"hours": 10_000}))
