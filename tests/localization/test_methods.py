import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR

from localization import MFNB, WKNN, Estimate, Localizer, Scans, methods

SURVEY = Scans(
    np.array([[-40, -80], [-60, -60], [-80, np.nan]], np.float32),
    ("a", "b"),
    xy=np.array([[0.0, 0], [5, 1], [10, 2]]),
    door_open=np.array([[1, 0]] * 3, bool),
    doors=("left", "right"),
)


def test_specs():
    assert methods.make(" MF_NB-Mixture: k=5, states=all, max_bytes=2e9").get_params() == (
        MFNB(5, classifier="mixture", states="all", max_bytes=2e9).get_params()
    )
    own = methods.make("sklearn.neural_network:MLPRegressor:hidden_layer_sizes=(8,4),shuffle=false")
    assert (own.hidden_layer_sizes, own.shuffle) == ((8, 4), False)
    assert isinstance(methods.make("sklearn.svm.py:SVR"), SVR)  # as a file's name is typed


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("wknnn", "unknown method .* choose from joint"),
        ("wknn:5", "write '5' as name=value"),
        ("wknn:k", "write 'k' as name=value"),
        ("wknn:kk=5", "': got an unexpected keyword argument 'kk'.* it takes database"),
        ("wknn:k=0", "k must be a whole number from 1 up, not 0"),
        ("mf-nb:states=some", "states must be one of seen, all"),
        ("no_such_module:Thing", "cannot be imported"),
        ("pathlib:Path", "needs a fit and a predict"),
    ],
)
def test_wrong_specs_name_the_cause(spec, message):
    with pytest.raises(ValueError, match=message):
        methods.make(spec)


@pytest.mark.parametrize("estimator", [WKNN(1), KNeighborsRegressor(1), SVR(C=1e3, epsilon=0)])
def test_access_points_match_by_name_and_bursts_keep_their_order(estimator):
    rss = np.array([[np.nan, -79], [-80, -40], [np.nan, -81], [np.nan, np.nan]], np.float32)
    scans = Scans(rss, ("B", "A"), burst=np.array(["z", "y", "z", "x"]))
    estimate = methods.locate(methods.fit(estimator, SURVEY), scans)
    np.testing.assert_allclose(estimate.xy, [[10, 2], [0, 0], [np.nan, np.nan]], atol=0.01)


def test_a_regressor_of_one_axis_is_queried_with_nan_if_it_learnt_with_nan():
    rss = np.repeat(np.array([[-40, -80], [-40, -50], [-40, np.nan]], np.float32), 5, axis=0)
    survey = Scans(rss, ("a", "b"), xy=SURVEY.xy.repeat(5, axis=0))
    trees = HistGradientBoostingRegressor(max_iter=1, learning_rate=1, min_samples_leaf=1)
    estimate = methods.locate(methods.fit(trees, survey), survey)
    np.testing.assert_allclose(estimate.xy, survey.xy, atol=1e-4)


class Spy(Localizer):
    def fit_survey(self, survey):
        self.seen_ = None

    def locate_bursts(self, scans):
        self.seen_ = scans
        return Estimate(np.zeros((len(scans), 2)))


class ToldSpy(Spy):
    uses_true_state = True


def test_only_true_state_methods_see_doors_and_none_sees_positions():
    scans = replace(SURVEY, door_open=SURVEY.door_open[:, ::-1], doors=("Right", "Left"))
    blind, told = Spy(), ToldSpy()
    for spy in blind, told:
        methods.locate(methods.fit(spy, SURVEY), scans)
    assert blind.seen_.door_open is None and blind.seen_.xy is None and told.seen_.xy is None
    np.testing.assert_array_equal(told.seen_.door_open, SURVEY.door_open)


def test_score_is_minus_the_mean_error_in_metres():
    model = WKNN(1).fit(SURVEY.rss, SURVEY.xy)
    assert model.score(SURVEY.rss, SURVEY.xy + np.array([3, 4])) == pytest.approx(-5)


def test_a_gap_in_the_door_labels_is_not_read_as_open():
    with pytest.raises(ValueError, match="door_open must be a whole number"):
        MFNB().fit(SURVEY.rss, SURVEY.xy, door_open=[0, np.nan, 1])


def test_importing_is_cheap():
    code = "import sys, localization.methods; print({'sklearn', 'numba', 'scipy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("estimator", [WKNN(1), KNeighborsRegressor(1)])
def test_two_devices_never_share_a_burst(estimator):
    labels = {"burst": np.array([7, 7, 7]), "device": np.array(["a", "b", "a"])}
    scans = replace(SURVEY.take(np.array([0, 1, 0])), **labels)
    assert methods.locate(methods.fit(estimator, SURVEY), scans).xy.tolist() == [[0, 0], [5, 1]]
    if isinstance(estimator, Localizer):
        np.testing.assert_array_equal(estimator.predict(scans.rss, **labels), scans.xy)
