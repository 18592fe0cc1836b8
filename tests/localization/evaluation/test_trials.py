import gc
from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression

from doorwave_base.errors import InputWarning, warn
from localization import Estimate, Localizer, Scans
from localization.evaluation.truth import Truth
from scenarios.comparison import compare

GRID = [(x, y) for x in range(4) for y in range(4)]
BETWEEN = np.array(GRID) + 0.5


def shifted(dx, **answers):
    """A localizer that is always `dx` metres off."""

    class Shifted(Localizer):
        def fit_survey(self, survey):
            self.table_ = np.zeros(100_000)

        def locate_bursts(self, scans):
            first = np.unique(scans.burst, return_index=True)[1]
            return Estimate(-40.0 - scans.rss[first, :2] + [dx, 0], **answers)

    return Shifted()


def test_results_are_labelled_and_paired(world, sandbox):
    methods = {"near": shifted(1), "far": shifted(3), "line": LinearRegression()}
    result = compare((world(GRID), world(BETWEEN)), methods, sandbox=sandbox)
    summary = result.summary().set_index("method")
    assert summary["mean_error_m"].to_dict() == pytest.approx(
        {"near": 1, "far": 3, "line": 0}, abs=1e-3
    )
    assert summary.loc["near", "model_bytes"] == pytest.approx(800_000, rel=0.02)
    far = result.differences("near").set_index("method").loc["far"]
    assert (far.difference_m, far.low_m, far.high_m, far.significant) == (2, 2, 2, True)
    assert len(result.differences()) == 3


def test_bursts_floors_devices_and_doors_are_scored_by_query(world, sandbox):
    survey = world(
        GRID[:2],
        floor=np.array([0, 1]),
        device=np.array(["mine", "mine"]),
        door_open=np.array([[1, 0, 0], [0, 1, 0]], bool),
        doors=("a", "b", "fixed"),
    )
    test = world(
        [(2, 2), (1, 1), (2, 2)],
        burst=np.array(["z", "k", "z"]),
        floor=np.array([1, 0, 1]),
        device=np.array(["mine", "yours", "mine"]),
        door_open=np.array([[0, 0, 1], [0, 1, 1], [0, 0, 1]], bool),
        doors=("fixed", "B", "A"),
    )
    answers = {"floor": np.ones(2), "door_probability": np.array([[0.9, 0.1, 0]] * 2)}
    result = compare((survey, test), {"m": shifted(5, **answers)}, sandbox=sandbox)
    by_device = result.split("device").set_index("device")
    assert by_device["ipin_score_m"].to_dict() == {"mine": 5, "yours": 20}
    assert by_device["door_accuracy"].to_dict() == {"mine": 1, "yours": 0.5}
    assert set(result.split("door_state")["door_state"]) == {"A open", "B, A open"}
    row = result.summary().iloc[0]
    assert (row.queries, row.floor_hit_rate, row.other_devices_error_m) == (2, 0.5, 5)


def test_test_truth_never_reaches_a_methods_process(world, sandbox):
    class Curious(Localizer):
        def fit_survey(self, survey):
            pass

        def locate_bursts(self, scans):
            tests = [x for x in gc.get_objects() if isinstance(x, Scans) and len(x) == 3]
            labels = ("xy", "z", "floor", "door_open")
            leaks = sum(getattr(test, name) is not None for test in tests for name in labels)
            leaks += sum("p" in map(str, np.ravel(test.device)) for test in tests)
            return Estimate(
                np.tile([len(tests) > 0, leaks + max(t.burst.max() for t in tests)], (3, 1))
            )

    test = world(BETWEEN[:3], burst=np.array([70, 80, 90]), floor=np.zeros(3, int), z=np.ones(3))
    test = replace(test, door_open=np.ones((3, 1), bool), doors=("d",), device=np.array(["p"] * 3))
    errors = compare((world(GRID), test), [Curious()], sandbox=sandbox).errors
    assert errors[["estimate_x", "estimate_y"]].iloc[0].tolist() == [1, 2]


def test_devices_are_told_apart_but_not_named(world):
    test = world(GRID[:3], device=np.array(["lobby phone", "tab", "lobby phone"]))
    assert Truth(world(GRID), test).blinded(False).device.tolist() == [0, 1, 0]


def test_seeds_repeat_and_share_test_points(world, sandbox):
    def errors():
        test = world(np.array(GRID) + 0.3)
        return compare((world(GRID), test), [ExtraTreesRegressor(2)], seeds=[1, 2], sandbox=sandbox)

    first, again = errors(), errors()
    assert first.errors["error_m"].equals(again.errors["error_m"])
    assert first.summary()["seed_sd_m"].iloc[0] > 0
    assert first.errors["point"].nunique() == len(GRID)


def test_a_failure_is_recorded_and_the_others_go_on(world, sandbox):
    class Broken(LinearRegression):
        def fit(self, X, y):
            raise RuntimeError("no luck")

    methods = {"broken": Broken(), "odd": shifted(0, floor=np.ones(5)), "fine": shifted(1)}
    test = world(BETWEEN, floor=np.zeros(len(GRID), int))
    summary = compare((world(GRID), test), methods, sandbox=sandbox).summary()
    assert summary["status"].tolist() == ["failed", "failed", "ok"]
    assert summary["detail"][0].startswith("RuntimeError: no luck")
    assert summary["mean_error_m"].isna().tolist() == [True, True, False]


def test_tables_exist_when_nothing_finished(world, sandbox):
    test = world(BETWEEN, floor=np.zeros(len(GRID), int))
    result = compare(
        (world(GRID), test), {"odd": shifted(0, floor=np.ones(5))}, seeds=[0, 1], sandbox=sandbox
    )
    assert result.summary()["status"].tolist() == ["failed"]
    assert result.differences().empty


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"xy": None}, "test set has no positions"),
        ({"xy": np.array([[0, 0], [np.nan, 1]])}, "no position for scan 2"),
        ({"burst": np.array([4, 4])}, "burst 4 are not at one place"),
        ({"access_points": ("p", "q", "r")}, "no access point in common"),
    ],
)
def test_unusable_test_sets_are_refused(world, sandbox, change, message):
    with pytest.raises(ValueError, match=message):
        compare(
            (world(GRID), replace(world([(0, 0), (9, 9)]), **change)), [shifted(0)], sandbox=sandbox
        )


def test_test_times_never_fall_within_a_survey_with_door_labels(world):
    labels = {"time": np.array([0.0, 100]), "door_open": np.eye(2, 1, dtype=bool), "doors": ("d",)}
    time = Truth(world(GRID[:2], **labels), world(GRID[:2], **labels)).blinded(False).time
    assert time[0] > 100
    assert time[1] - time[0] == 100


def test_a_methods_warnings_reach_the_caller_once_under_its_label(world, sandbox):
    class Guessing(LinearRegression):
        def fit(self, X, y):
            warn("a guess")
            return super().fit(X, y)

    with pytest.warns(InputWarning, match="^mine: a guess$") as caught:
        compare((world(GRID), world(BETWEEN)), {"mine": Guessing()}, seeds=[0, 1], sandbox=sandbox)
    assert len(caught) == 1


def test_in_process_gives_the_same_errors_and_leaves_the_estimator_alone(world, sandbox):
    data, trees = (world(GRID), world(np.array(GRID) + 0.3)), ExtraTreesRegressor(2)
    here, there = compare(data, [trees], in_process=True), compare(data, [trees], sandbox=sandbox)
    assert here.errors.equals(there.errors)
    assert trees.random_state is None and not hasattr(trees, "estimators_")


def test_in_process_raises_a_methods_own_exception(world):
    class Broken(LinearRegression):
        def fit(self, X, y):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        compare((world(GRID), world(BETWEEN)), [Broken()], in_process=True)


def test_a_parameter_that_is_stored_under_another_name_is_named(world):
    class Renamed(Localizer):
        def __init__(self, sigma=3):
            self.width = sigma

    for methods in [Renamed()], {"mine": Renamed()}:
        with pytest.raises(ValueError, match=r"self\.sigma = sigma"):
            compare((world(GRID), world(BETWEEN)), methods, in_process=True)


def test_a_method_that_failed_is_not_said_to_have_used_other_scans(world, sandbox):
    class Fails(Localizer):
        uses_other_scans = property(lambda self: bool(self.adapt))

        def __init__(self, adapt="auto"):
            self.adapt = adapt

    row = compare((world(GRID), world(BETWEEN)), [Fails()], sandbox=sandbox).summary().iloc[0]
    assert (row.status, row.given) == ("failed", "")


@pytest.mark.parametrize(
    ("first", "second", "cautions"),
    [("a-Test.csv", "a-train.csv", 1), ("survey.csv", "test.csv", 0), ("latest", "survey-2", 0)],
)
def test_tables_whose_names_look_swapped_get_a_caution(world, first, second, cautions):
    truth = Truth(replace(world(GRID), source=first), replace(world(BETWEEN), source=second))
    assert sum("swapped" in text for text in truth.cautions()) == cautions


def test_a_failure_cites_the_users_own_line_and_never_ours(world, sandbox):
    class Mistaken(Localizer):
        def fit_survey(self, survey):
            np.linalg.inv(np.zeros((2, 2)))

    class Unfinished(Localizer):
        pass

    methods = {"mistaken": Mistaken(), "unfinished": Unfinished()}
    result = compare((world(GRID), world(BETWEEN)), methods, sandbox=sandbox)
    mistaken, unfinished = result.runs["detail"]
    line = Mistaken.fit_survey.__code__.co_firstlineno + 1
    assert mistaken.startswith("LinAlgError: Singular matrix (")
    assert mistaken.endswith(f", line {line})")
    assert unfinished.endswith("must define fit_survey(survey)")
