"""What every method of the papers promises, whatever it does inside."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from localization import methods

BRIEF = {"mlp": "mlp:steps=300,hidden=(32,)", "extra-trees": "extra-trees:trees=10"}
NAMES = [BRIEF.get(name, name) for name in methods.METHODS if not name.startswith("joint")]
ONE_OF_EACH_CLASS = {type(model): model for model in map(methods.make, reversed(NAMES))}
each_method = pytest.mark.parametrize("name", NAMES)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@parametrize_with_checks(list(ONE_OF_EACH_CLASS.values()))
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each_method
def test_beats_guessing_and_answers_alike_in_any_order(name, survey, queries, error):
    model = methods.fit(methods.make(name), survey)
    estimate = methods.locate(model, queries)
    assert error(estimate, queries) < 0.7 * np.linalg.norm(queries.xy - [8, 5], axis=1).mean()
    interleaved = queries.take(np.arange(660).reshape(60, 11)[::-1].T.ravel())
    np.testing.assert_allclose(methods.locate(model, interleaved).xy[::-1], estimate.xy, atol=1e-4)


@each_method
def test_a_scan_that_hears_nothing_known_gets_no_position(name, survey, queries):
    survey.rss[:, 0] = np.nan
    model = methods.fit(methods.make(name), replace(survey, floor=np.full(len(survey), 2)))
    scans = replace(queries.take(slice(5)), burst=None)
    scans.rss[0] = np.nan
    scans.rss[1] = 100  # the public data sets' mark
    scans.rss[2, 1:] = np.nan  # only the one that the survey never heard
    scans.rss[3, :-1] = np.nan  # one is enough
    estimate = methods.locate(model, scans)
    assert np.isnan(estimate.xy[:3]).all() and np.isfinite(estimate.xy[3:]).all()
    np.testing.assert_array_equal(estimate.floor, [np.nan] * 3 + [2, 2])


@each_method
def test_floors_that_share_their_positions_are_told_apart(name, survey, queries):
    def storeys(rss):
        return np.block([[rss, np.nan * rss], [np.nan * rss, rss]])

    floor = np.repeat([-1, 3], len(survey))
    model = methods.make(name).fit(storeys(survey.rss), np.tile(survey.xy, (2, 1)), floor=floor)
    estimate = model.locate(storeys(queries.rss[::11]))
    assert (estimate.floor == np.repeat([-1, 3], 60)).mean() > 0.95


@each_method
def test_a_survey_of_one_scan_and_utm_coordinates(name):
    model = methods.make(name).fit([[-50, np.nan]], [[512345.25, 4864921.75]])
    np.testing.assert_allclose(model.predict([[-70, -40]]), [[512345.25, 4864921.75]], rtol=1e-12)
