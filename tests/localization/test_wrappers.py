"""A localizer inside scikit-learn's wrappers answers as it does alone."""

from dataclasses import astuple, replace

import numpy as np
import pytest
from sklearn import config_context
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

import doorwave as dw
from localization import methods


@pytest.fixture(scope="module")
def tables():
    brief = {"survey": {"hours": 0.5, "rate_hz": 0.01, "spacing": 3}, "test": {"count": 6}}
    data = dw.generate(dw.load("two-labs").replace(**brief))
    survey, test = dw.to_scans(data, "survey"), dw.to_scans(data, "test")
    assert np.isnan(survey.rss).any() and np.isnan(test.rss).any()
    return replace(survey, floor=(survey.xy[:, 0] > 8).astype(int)), test


WRAPPERS = {
    "pipeline": lambda inner: Pipeline([("skip", "passthrough"), ("inner", inner)]),
    "search": lambda inner: GridSearchCV(inner, {}, cv=GroupKFold(2)),
    "search of a pipeline": lambda inner: GridSearchCV(make_pipeline(inner), {}, cv=2),
    "pipeline of a search": lambda inner: make_pipeline(
        FunctionTransformer(), GridSearchCV(inner, {}, cv=GroupKFold(2))
    ),
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
@pytest.mark.parametrize("name", ["joint", "mf-nb-mixture"])
def test_a_wrapped_localizer_equals_the_bare_one(tables, name, wrap):
    survey, test = tables
    bare, wrapped = (
        methods.locate(methods.fit(estimator, survey), test)
        for estimator in (methods.make(name), wrap(methods.make(name)))
    )
    assert bare.floor is not None and bare.door_probability is not None
    np.testing.assert_equal(astuple(wrapped), astuple(bare))


def test_a_comparison_marks_and_settles_wrapped_localizers_alike(tables):
    survey, test = tables
    names = ["joint", "mf-nb-true-state"]
    chosen = names + [make_pipeline(methods.make(name)) for name in names]
    summary = dw.compare((survey, test), chosen, in_process=True).summary()
    columns = summary[["given", "mean_error_m"]].to_numpy().tolist()
    assert columns[:2] == columns[2:]


def test_a_pipelines_own_imputer_fills_what_was_not_heard(tables):
    survey, test = tables
    test = replace(test, burst=None)
    pipeline = make_pipeline(
        SimpleImputer(strategy="constant", fill_value=-130), KNeighborsRegressor()
    )
    expected = pipeline.fit(survey.rss, survey.xy).predict(test.rss)
    np.testing.assert_array_equal(methods.locate(methods.fit(pipeline, survey), test).xy, expected)


def test_labels_are_routed_without_being_requested(tables):
    survey, test = tables
    bare = dw.MFNB().fit(survey.rss, survey.xy, door_open=survey.door_open)
    with config_context(enable_metadata_routing=True):
        routed = make_pipeline(dw.MFNB()).fit(survey.rss, survey.xy, door_open=survey.door_open)
        xy = routed.predict(test.rss, burst=test.burst)
    np.testing.assert_array_equal(xy, bare.predict(test.rss, burst=test.burst))


def test_predict_takes_time_and_device_as_locate_does(tables):
    survey, test = tables
    model = dw.JointLocalizer(walk=True).fit(survey.rss, survey.xy)
    labels = {"time": test.time, "device": test.device}
    np.testing.assert_array_equal(
        model.predict(test.rss, **labels), model.locate(test.rss, **labels).xy
    )
