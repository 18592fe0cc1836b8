"""The learnt baselines. What they share with every method is in papers/test_protocol.py."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor

from localization import ExtraTrees, NeuralNetwork, TunedKNN
from localization.learners.tuned_knn import EXPONENTS, NEIGHBOURS

SCIPY_METRICS = {
    "euclidean": "euclidean",
    "manhattan": "cityblock",
    "sorensen": "braycurtis",
    "cosine": "cosine",
}


def scans(count, seed):
    rng = np.random.default_rng(seed)
    xy, aps = rng.uniform(0, 30, (count, 2)), np.random.default_rng(0).uniform(0, 30, (12, 2))
    rss = -35 - 35 * np.log10(1 + np.linalg.norm(xy[:, None] - aps, axis=2))
    rss += rng.normal(0, 3, rss.shape)
    return np.where(rss < -85, np.nan, rss), xy


def test_tuned_knn_chooses_and_answers_as_scikit_learn_would():
    (rss, xy), (test, _) = scans(30, 1), scans(20, 2)

    def represented(rss, exponent):
        return (1 + np.nan_to_num(rss, nan=-105) / 105) ** exponent

    def knn(metric, k):
        options = {"weights": "distance", "algorithm": "brute", "metric": SCIPY_METRICS[metric]}
        return KNeighborsRegressor(k, **options)

    def error(exponent, metric, k):
        distance, index = knn(metric, k).fit(represented(rss, exponent), xy).kneighbors()
        answers = (xy[index] / distance[..., None]).sum(axis=1) / (1 / distance).sum(axis=1)[
            :, None
        ]
        return np.linalg.norm(answers - xy, axis=1).mean()

    settings = [(e, metric, k) for e in EXPONENTS for metric in SCIPY_METRICS for k in NEIGHBOURS]
    exponent, metric, k = min(settings, key=lambda setting: error(*setting))
    tuned = TunedKNN().fit(rss, xy)
    assert tuned.choice_ == ("points", exponent, metric, k)
    expected = (
        knn(metric, k).fit(represented(rss, exponent), xy).predict(represented(test, exponent))
    )
    np.testing.assert_allclose(tuned.predict(test), expected, atol=1e-3)


def test_twins_at_one_point_do_not_make_one_neighbour_look_perfect():
    rss, xy = scans(100, 1)
    assert TunedKNN().fit(rss.repeat(2, axis=0), xy.repeat(2, axis=0)).choice_.k > 1


@pytest.mark.parametrize("model", [NeuralNetwork((64,), steps=2000), ExtraTrees(30)])
def test_regressors_learn_alike_wherever_the_origin_is(model):
    (rss, xy), (test, truth) = scans(300, 1), scans(100, 2)
    utm, guessing = np.array([512_345, 4_864_921]), np.linalg.norm(truth - 15, axis=1).mean()
    local = model.fit(rss, xy).score(test, truth)
    assert -local < guessing / 3
    assert model.fit(rss, xy + utm).score(test, truth + utm) == pytest.approx(local, rel=0.05)
