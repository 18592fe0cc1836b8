import time

import numpy as np
import pandas as pd
import pytest

import doorwave as dw
import localization
from doorwave_base.errors import warn
from localization import methods
from localization.evaluation.selection import label_methods
from localization.evaluation.shared_fits import group_by_fit

VARIANTS = [
    *("mf-nb", "joint", "rssd-cs", "mf-nb-mixture", "joint-adaptive", "rssd-cs-nonneg"),
    *("mf-nb-true-state", "mf-nb:k=5,matcher=knn,classifier=mixture,noise_db=5"),
    *("rssd-cs:strongest=4,beta=0.2,threshold=0.3,coarse=centred", "joint:true_state=true"),
]


class Slow(dw.Localizer):
    _query_parameters = ("query_seconds",)

    def __init__(self, query_seconds=0):
        self.query_seconds = query_seconds

    def fit_survey(self, survey):
        warn("a doubt")
        self.fitted_ = True
        time.sleep(0.6)

    def locate_bursts(self, scans):
        time.sleep(self.query_seconds)
        return dw.Estimate(np.zeros((len(scans), 2)))


def test_a_shared_fit_answers_as_a_fit_of_its_own():
    labs = dw.load("two-labs").replace(survey={"hours": 0.2, "spacing": 4}, test={"count": 8})
    data = dw.generate(labs).compute()
    assert len(group_by_fit(label_methods(VARIANTS))) == 3
    together = dw.compare(data, VARIANTS, in_process=True)
    alone = pd.concat([dw.compare(data, [name], in_process=True).errors for name in VARIANTS])
    assert list(together.runs["method"]) == VARIANTS
    for column in "estimate_x", "estimate_y":
        np.testing.assert_array_equal(together.errors[column], alone[column])


def test_other_settings_and_subclasses_are_fitted_apart():
    class Mine(localization.MFNB):
        pass

    estimators = [methods.make("mf-nb"), methods.make("mf-nb:fingerprint=mean"), Mine(), Mine(k=2)]
    assert group_by_fit(dict(zip("abcd", estimators, strict=True))) == [["a"], ["b"], ["c"], ["d"]]


def test_each_method_is_charged_for_the_fit_that_it_reuses(world, sandbox):
    scans = world([(0, 0), (1, 1)]), world([(0, 1), (1, 0)])
    dw.compare(scans, ["knn:k=1"], sandbox=sandbox)  # its imports would use up the budget
    estimators = {"first": Slow(), "second": Slow(0.01), "too slow": Slow(1.5)}
    with pytest.warns(dw.InputWarning):
        result = dw.compare(scans, estimators, budget=dw.Budget(2), sandbox=sandbox)
    first, second, too_slow = result.runs.itertuples()
    assert second.fit_seconds == first.fit_seconds >= 0.6
    assert second.peak_memory_bytes >= first.peak_memory_bytes
    assert "second: a doubt" in result.warnings
    assert too_slow.status == "timeout"


def test_a_wrong_parameter_is_refused_although_the_fit_is_reused(world):
    scans, misspelt = world([(0, 0), (1, 1)]), localization.MFNB(classifier="mixtur")
    with pytest.raises(ValueError, match="classifier must be one of"):
        dw.compare((scans, scans), ["mf-nb", misspelt], in_process=True)
