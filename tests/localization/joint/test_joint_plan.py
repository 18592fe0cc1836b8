from dataclasses import replace

import numpy as np
import pytest

from localization import JointLocalizer, methods


def test_a_right_plan_helps_a_coarse_survey(site, survey, test):
    model, coarse = JointLocalizer(site.prior()), survey.take((survey.xy % 4 == 1).all(axis=1))
    assert site.error(model, test, coarse) < 0.95 * site.error(JointLocalizer(), test, coarse)
    assert model.plan_trust_ > 0.9


def test_a_plan_carries_a_tenth_of_the_points(site, survey, test):
    point = np.arange(len(survey)) // 80
    tenth = survey.take(np.random.default_rng(0).permutation(72)[point] < 7)
    planned = site.error(JointLocalizer(site.prior()), test, tenth)
    assert planned < 0.65 * site.error(JointLocalizer(), test, tenth)


@pytest.mark.filterwarnings("ignore:the survey does not agree")
@pytest.mark.parametrize("fault", ["shuffled", "mirrored", "elsewhere", "shifted", "two swapped"])
def test_a_wrong_plan_does_no_harm(site, survey, test, fitted, fault):
    right = site.prior()
    wrong = {
        "shuffled": site.prior([3, 7, 5, 0, 2, 1, 4, 6]),
        "mirrored": replace(right, xy=[24, 12] - right.xy),
        "elsewhere": replace(right, xy=right.xy + 500),
        "shifted": replace(right, xy=right.xy + np.array([3, 2])),
        "two swapped": site.prior([7, 1, 2, 3, 4, 5, 6, 0]),
    }[fault]
    assert site.error(JointLocalizer(wrong), test, survey) < 1.03 * site.error(fitted, test)


def test_the_plan_names_the_doors_of_a_survey_without_labels(site, survey, test):
    model = methods.fit(JointLocalizer(site.prior()), replace(survey, door_open=None))
    assert (
        np.mean((methods.locate(model, test).door_probability > 0.5) == test.door_open[::10]) > 0.95
    )


def test_the_plan_knows_doors_that_the_survey_only_saw_closed(site, test):
    closed = site.survey([(0, 0)])
    planned = site.error(JointLocalizer(site.prior()), test, closed)
    assert planned < 0.7 * site.error(JointLocalizer(), test, closed)


def test_floors_may_be_counted_from_one(site, survey, test):
    upstairs = replace(survey, floor=np.ones(len(survey), int))
    model = methods.fit(JointLocalizer(site.prior()), upstairs)
    assert model.plan_trust_ > 0.9
    assert (methods.locate(model, test).floor == 1).all()


def test_a_prior_for_other_columns_is_refused(site, survey):
    with pytest.raises(ValueError, match="prior has 3 access points"):
        methods.fit(JointLocalizer(site.prior([0, 1, 2])), survey)
