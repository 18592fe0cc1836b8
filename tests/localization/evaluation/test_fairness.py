"""Every method has the same information, and no way of answering flatters it."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LassoCV
from sklearn.neighbors import KNeighborsRegressor

import doorwave as dw
from localization import methods

GRID = np.array([(x, y) for x in range(10) for y in range(10)], float)
DAY = 86_400


def compare(survey, test, chosen):
    return dw.compare((survey, test), chosen, in_process=True)


class Choosy(dw.Localizer):
    """Exact at the origin, and farther off with distance. It declines errors over `limit`."""

    def __init__(self, limit=np.inf):
        self.limit = limit

    def fit_survey(self, survey):
        self.fitted_ = True

    def locate_bursts(self, scans):
        xy = -40.0 - scans.rss[:, :2]
        error = np.linalg.norm(xy - 0.5, axis=1, keepdims=True)
        return dw.Estimate(np.where(error <= self.limit, xy + error * [1, 0], np.nan))


def test_declining_never_helps(world):
    survey, test = world(GRID), world(GRID + 0.5)
    chosen = {str(limit): Choosy(limit) for limit in (np.inf, 12, 5, 0, -1)}
    summary = compare(survey, test, chosen).summary()
    assert summary["located_share"].tolist()[3:] == [0.01, 0]
    assert (np.diff(summary["mean_error_m"]) > 0).all()
    assert summary["p95_error_m"].is_monotonic_increasing
    for model, error in zip(chosen.values(), summary["mean_error_m"], strict=True):
        model.fit(survey.rss, survey.xy)
        assert model.score(test.rss, test.xy) == pytest.approx(-error)
        assert dw.scorer(model, test.rss, test.xy) == pytest.approx(-error)


def test_a_scan_that_hears_nothing_counts_for_no_method(world):
    survey, test = world(GRID), world([(0.5, 0.5), (3.5, 4.5), (9, 9)])
    test.rss[2] = np.nan
    with pytest.warns(dw.InputWarning, match="1 of 3 test queries hear no access point"):
        assert compare(survey, test, [Choosy()]).summary()["mean_error_m"].item() == 2.5
    assert Choosy().fit(survey.rss, survey.xy).score(test.rss, test.xy) == -2.5


def on_floors(scans, floors):
    """The third reading spells out the floor."""
    floor = np.resize(floors, len(scans))
    scans.rss[:, 2] -= 5 * np.searchsorted(floors, floor)
    return replace(scans, floor=floor)


@pytest.mark.parametrize("regressor", [KNeighborsRegressor(1), LassoCV()])
def test_plain_regressors_are_scored_on_floors(world, regressor):
    survey, test = (on_floors(world(xy), [-1, 2, 7]) for xy in (GRID, GRID + 0.1))
    row = compare(survey, test, [regressor]).summary().iloc[0]
    assert (row.status, row.floor_hit_rate) == ("ok", 1)
    assert row.ipin_score_m < 0.2


def test_a_test_set_without_floors_has_no_floor_score(world):
    for survey, ipin in (world(GRID), 0.02**0.5), (on_floors(world(GRID), [0, 1]), np.nan):
        row = compare(survey, world(GRID + 0.1), ["knn:k=1"]).summary().iloc[0]
        assert np.isnan(row.floor_hit_rate)
        assert row.ipin_score_m == pytest.approx(ipin, nan_ok=True)


def test_floors_that_are_numbered_otherwise_are_remarked(world):
    with pytest.warns(dw.InputWarning, match="never visits floor 2"):
        compare(on_floors(world(GRID), [0, 1]), on_floors(world(GRID + 0.1), [1, 2]), ["knn"])


def test_door_probabilities_of_the_wrong_shape_are_reported(world):
    class OneDoor(Choosy):
        def locate_bursts(self, scans):
            return replace(super().locate_bursts(scans), door_probability=np.ones((len(scans), 1)))

    doors = {"door_open": GRID > 4, "doors": ("a", "b")}
    row = compare(world(GRID, **doors), world(GRID + 0.5, **doors), [OneDoor()]).summary().iloc[0]
    assert row.status == "failed" and "shape (100, 1), not (100, 2)" in row.detail


def test_a_stray_row_harms_no_method(world):
    survey, test = world(GRID), world(GRID + 0.1)
    survey.xy[44] = test.xy[3] = 4000, 4
    with pytest.warns(dw.InputWarning, match="stray"):
        errors = compare(survey, test, ["knn:k=1"]).errors
    assert errors["error_m"].max() < 1


def test_estimators_that_print_alike_keep_their_own_rows(world):
    class Quiet(Choosy):
        def __repr__(self):
            return "Quiet"

    summary = compare(world(GRID), world(GRID + 0.5), [Quiet(), Quiet(-1)]).summary()
    assert summary.set_index("method")["located_share"].to_dict() == {"Quiet": 1, "Quiet #2": 0}


@pytest.mark.parametrize(("rows", "share"), [(slice(None), "100%"), (slice(20), "20%")])
def test_test_scans_that_are_in_the_survey_are_remarked(world, rows, share):
    test = world(GRID)
    test.rss[:, 2] -= 1
    test.rss[rows, 2] += 1
    with pytest.warns(dw.InputWarning, match=f"^{share} of the test scans are in the survey"):
        compare(world(GRID), test, ["wknn"])


def test_what_a_method_was_given_is_read_after_fitting(world, tmp_path):
    class Doubting(Choosy):
        uses_other_scans = True
        uses_plan = property(lambda self: not hasattr(self, "fitted_"))

    result = compare(world(GRID), world(GRID + 0.5), [Doubting()])
    assert "set the floor plan aside" in result.summary()["detail"].item()
    assert result.summary()["given"].item() == "other test scans"
    dw.write_report(result, tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "not ranked" in page
    assert "from the survey alone" not in page


def test_errors_split_by_time_and_by_day(world):
    survey = world(GRID, time=np.linspace(0, 0.9 * DAY, 100))
    past_midnight = np.linspace(0.95 * DAY, 1.05 * DAY, 50)
    test = world(GRID + 0.5, time=np.r_[past_midnight, past_midnight + 30 * DAY])
    result = compare(survey, test, [Choosy()])
    by_day = result.split("day").set_index("day")["mean_error_m"]
    expected = np.linalg.norm(GRID, axis=1).reshape(2, 50).mean(axis=1)
    assert by_day.to_dict() == pytest.approx({0: expected[0], 30: expected[1]})
    assert (result.split("time")["time"] / 3600).tolist()[:4] == [22, 23, 24, 25]
    with pytest.raises(dw.InputError, match="'device'; these results have: day, time, seed"):
        result.split("device")


@pytest.fixture(scope="module")
def labs():
    brief = {"survey": {"hours": 0.1, "spacing": 3}, "test": {"count": 12}}
    return dw.load("two-labs").replace(**brief)


def test_no_default_row_gains_from_other_test_scans_unless_it_is_marked(labs):
    data = dw.generate(labs)
    survey, test = dw.to_scans(data, "survey"), dw.to_scans(data, "test")
    test = replace(test, device=np.zeros(len(test)))
    whole, alone = compare(survey, test, None), compare(survey, test.take(test.burst == 0), None)
    first = whole.errors[whole.errors["query"] == 0]
    differs = ~np.isclose(first["error_m"], alone.errors["error_m"], atol=1e-4)
    assert differs.tolist() == (whole.summary()["given"] == "other test scans").tolist()


def test_walks_are_scored_apart_from_test_points(labs):
    walking = labs.replace(walks={"count": 3, "seconds": 20})
    data = dw.generate(walking)
    result = dw.compare(data, ["wknn"], in_process=True)
    walks = dw.to_scans(data, "walks")
    fitted = methods.fit(methods.make("wknn"), dw.to_scans(data, "survey"))
    expected = np.linalg.norm(fitted.predict(walks.rss) - walks.xy, axis=1).mean()
    row = result.summary().iloc[0]
    assert (row.walk_error_m, row.queries) == (pytest.approx(expected), 24)
    assert result.walks.errors["point"].nunique() == 3
    only_walks = dw.compare(walking.replace(test={"count": 0}), ["wknn"], in_process=True)
    assert only_walks.summary()["mean_error_m"].item() == pytest.approx(expected)
