import json
import sys
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

import scenarios
import simulator
from doorwave_base.errors import InputWarning
from localization.evaluation import Budget
from scenarios.sweep import sweep
from scenarios.sweep.running import _project_query_time

REPEATABLE = ["doors", "method", "status", "mean_error_m", "model_bytes", "states_seen"]


@pytest.fixture(scope="module")
def office():
    brief = {"survey": {"hours": 0.5, "spacing": 5, "rate_hz": 0.02}, "test": {"count": 8}}
    brief["noise"] = {"misses": False}  # so that every query hears one of the three access points
    return scenarios.office(40, access_points=3).replace(**brief, propagation={"reflections": 0})


def test_mf_nb_enumerates_until_its_budget_and_is_projected_beyond(office):
    methods = ["mf-nb:states=all", "mf-nb"]
    options = {"scenario": office, "budget": Budget(60, 0.5), "in_process": True}
    table = sweep("doors", [40, 0, 9, 10], methods, **options)
    paper, seen = (table[table["method"] == name].set_index("doors") for name in methods)
    assert paper["status"].to_dict() == {0: "ok", 9: "ok", 10: "ok", 40: "projected"}
    assert paper["states"].tolist() == [1, 512, 1024, 2**40]
    size = paper["model_bytes"]
    assert size[10] == pytest.approx(2 * size[9], rel=0.02)
    assert size[40] == pytest.approx(2**30 * size[10], rel=0.1)
    assert np.isnan(paper.loc[40, "mean_error_m"])
    assert set(seen["status"]) == {"ok"}


def test_an_interrupted_sweep_resumes_to_the_same_table(office, tmp_path):
    def interrupt(done, total):
        if done == 1:
            raise KeyboardInterrupt

    options = {"methods": ["wknn"], "scenario": office, "resume": tmp_path, "in_process": True}
    with pytest.raises(KeyboardInterrupt):
        sweep("doors", [1, 2], **options, progress=interrupt)
    (kept,) = tmp_path.iterdir()
    first_fit = json.loads(kept.read_text())["run"]["fit_seconds"]
    resumed = sweep("doors", [1, 2], **options)
    assert resumed["fit_seconds"][0] == first_fit
    afresh = sweep("doors", [1, 2], ["wknn"], scenario=office, in_process=True)
    pd.testing.assert_frame_equal(resumed[REPEATABLE], afresh[REPEATABLE])
    other_seed = sweep("doors", [1], **options, seed=1)
    assert other_seed["mean_error_m"][0] != resumed["mean_error_m"][0]


def test_an_interruption_ends_the_runs_of_other_workers(office, tmp_path):
    class Slow(DummyRegressor):
        def fit(self, X, y):
            if X.shape[1] > 1:
                time.sleep(60)
                (tmp_path / "finished").touch()
            return super().fit(X, y)

    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep("access_points", [1, 2, 3], [Slow()], scenario=office, workers=2, progress=interrupt)
    assert not (tmp_path / "finished").exists()


def test_a_cluster_of_processes_gives_the_same_table(office):
    distributed = pytest.importorskip("distributed")
    office = office.replace(test={"count": 80})  # enough for the gains to show through the noise
    arguments = "population.offset_db", [0, 12], ["wknn"]
    here = sweep(*arguments, scenario=office, in_process=True)
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    options |= {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        there = sweep(*arguments, scenario=office, scheduler=cluster.scheduler_address)
    pd.testing.assert_frame_equal(here[REPEATABLE], there[REPEATABLE])
    assert here["same_device_error_m"].nunique() == 1
    assert here["other_devices_error_m"].is_monotonic_increasing


@pytest.mark.parametrize(("last", "expected"), [(1 + 1024 / 100, 1 + 2**20 / 100), (1.2, np.nan)])
def test_query_time_is_projected_only_from_clear_growth(last, expected):
    columns = {"states": [1, 2.0**10, 2.0**20], "seconds_per_query": [1.01, last, np.nan]}
    table = pd.DataFrame({"method": "m", "status": ["ok", "ok", "projected"], **columns})
    assert _project_query_time(table)["seconds_per_query"][2] == pytest.approx(
        expected, nan_ok=True
    )


@pytest.mark.parametrize("values", [[], [-1], [2.5], ["many"], [5000]])
def test_wrong_door_counts_are_refused(values):
    with pytest.raises(ValueError, match="doors"):
        sweep("doors", values)


def test_states_seen_are_counted_before_thinning(office, monkeypatch):
    monkeypatch.setattr("scenarios.sweep.step.MAX_QUICK_READINGS", 3000)
    with pytest.warns(InputWarning, match="scans at each point"):
        (row,) = sweep("doors", [40], ["wknn"], scenario=office, in_process=True).itertuples()
    door_open = simulator.generate(office)["survey"]["door_open"].to_numpy()
    assert row.states_seen == len(np.unique(door_open, axis=0)) > row.survey_scans_per_point


def test_doors_that_move_together_count_as_one(office):
    doors = [
        door.model_dump(exclude_unset=True) | {"group": f"group {number % 2}"}
        for number, door in enumerate(office.doors)
    ]
    grouped = office.replace(doors=doors, survey={"hours": 8, "rate_hz": 0.005})
    methods = ["mf-nb:states=all"]
    (row,) = sweep("doors", [40], methods, scenario=grouped, in_process=True).itertuples()
    assert row.status == "ok"  # it builds four databases, and not 2^40
    assert (row.doors, row.states, row.states_seen) == (40, 4, 4)
    assert row.survey_hours_needed < 8


def test_several_seeds_are_pooled(office):
    def table(**seeds):
        return sweep("doors", [1, 2], ["wknn"], scenario=office, in_process=True, **seeds)

    pooled, alone = table(seeds=[3, 4]), [table(seed=seed)["mean_error_m"] for seed in (3, 4)]
    np.testing.assert_allclose(pooled["mean_error_m"], np.mean(alone, axis=0))
    np.testing.assert_allclose(pooled["seed_sd_m"], np.std(alone, axis=0, ddof=1))


METHOD = """
import numpy as np
import swept_helper

class Fixed:
    def fit(self, X, y):
        pass

    def predict(self, X):
        return np.full((len(X), 2), swept_helper.ANSWER + {})
"""


@pytest.mark.parametrize("where", ["module", "helper", "notebook"])
def test_resuming_runs_a_changed_method_again(office, tmp_path, monkeypatch, where):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(answer):
        source = METHOD.format(0 if where == "helper" else answer)
        (tmp_path / "swept_helper.py").write_text(f"ANSWER = {answer if where == 'helper' else 0}")
        for module in "swept_helper", "swept":
            monkeypatch.delitem(sys.modules, module, raising=False)
        if where == "notebook":
            exec(source, cell := {"__name__": "__main__"})
            method = cell["Fixed"]()
        else:
            (tmp_path / "swept.py").write_text(source)
            method = "swept:Fixed"
        options = {"scenario": office, "resume": tmp_path / "kept", "in_process": True}
        return sweep("doors", [1], [method], **options).iloc[0]

    first, same, changed = run(0), run(0), run(1000)
    assert same["fit_seconds"] == first["fit_seconds"]
    assert changed["mean_error_m"] > 1000 > first["mean_error_m"]
