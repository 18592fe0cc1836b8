from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import norm
from sklearn.neighbors import KNeighborsRegressor

from doorwave_base.scans import Scans
from localization import KNN, WKNN, Horus, Sorensen
from localization.papers.baselines import difference_distances, powed, sorensen_distances
from localization.papers.matching import ReferencePoints
from localization.papers.reconstructions import largest_group, stable_access_points, tori


@pytest.mark.parametrize(("ours", "weights"), [(KNN, "uniform"), (WKNN, "distance")])
def test_neighbours_equal_scikit_learn_like_with_like(survey, queries, ours, weights):
    model, theirs = ours().fit(survey.rss, survey.xy), KNeighborsRegressor(3, weights=weights)
    by_scan = theirs.fit(survey.rss.astype(float), survey.xy).predict(queries.rss)
    np.testing.assert_allclose(model.predict(queries.rss), by_scan, atol=1e-4)
    theirs.fit(survey.rss.reshape(40, 64, 7).mean(axis=1, dtype=float), survey.xy[::64])
    by_point = theirs.predict(queries.rss.reshape(60, 11, 7).mean(axis=1, dtype=float))
    np.testing.assert_allclose(
        model.locate(queries.rss, burst=queries.burst).xy, by_point, atol=1e-4
    )


def test_long_traces_are_kept_as_means_only(survey):
    rss, xy = np.tile(survey.rss, (2, 1)), np.tile(survey.xy, (2, 1))
    assert WKNN().fit(rss, xy).scans_ is None
    assert WKNN(database="scans").fit(rss, xy).predict(rss[:1]) == pytest.approx(xy[:1])


def test_exact_matches_share_all_the_weight():
    model = WKNN().fit([[-50.3], [-50.3], [-51]], [[0, 0], [2, 0], [9, 9]])
    assert model.predict([[-50.3]]).tolist() == [[1, 0]]


def test_ssd_is_the_distance_over_all_pairs_of_differences():
    database, online = np.random.default_rng(0).normal(-60, 8, (2, 6, 5))
    a, b = np.transpose(list(combinations(range(5), 2)))
    pairs = cdist(online[:, a] - online[:, b], database[:, a] - database[:, b], "sqeuclidean")
    np.testing.assert_allclose(difference_distances(database, online + 9), pairs / 5)
    deaf = difference_distances(np.array([[-95.0, -95]]), np.array([[-60.0, -60]]))
    assert deaf == 2 * 35**2  # no gain explains a point that heard neither


def test_sorensen_equals_scipy(survey, queries):
    database, online = powed(survey.rss[::64], -105), powed(queries.rss[:30], -105)
    online[:, 3] = 0
    expected = cdist(online, database, "braycurtis")
    np.testing.assert_allclose(sorensen_distances(database, online), expected, atol=1e-6)
    assert powed(np.array([-120, -100, -50, 0]), -100) == pytest.approx([0, 0, 0.5**np.e, 1])
    assert Sorensen().fit(survey.rss, survey.xy).predict(survey.rss[:1]).tolist() == [[1, 1]]


def test_horus_is_the_probability_weighted_centroid(survey, queries):
    traces = survey.rss.reshape(40, 64, 7)
    deviation = np.hypot(traces.std(axis=1, ddof=1), 4)
    likelihood = norm.pdf(queries.rss[:, None], traces.mean(axis=1), deviation).prod(axis=2)
    expected = likelihood @ survey.xy[::64] / likelihood.sum(axis=1, keepdims=True)
    ours = Horus(k=40).fit(survey.rss, survey.xy).predict(queries.rss)
    np.testing.assert_allclose(ours, expected, atol=1e-3)


def test_stable_access_points_are_steady_and_heard_but_at_least_three():
    rss = np.tile([-40.0, -50, -60, -70, -80], (10, 1))
    rss[:, 0] += np.arange(10) * 4
    rss[:3, 1] = np.nan
    scans = Scans(rss, tuple("abcde"), burst=np.zeros(10, int))
    assert stable_access_points(scans, rss[-1:]).tolist() == [[0, 0, 1, 1, 1]]
    rss[:, 4] = np.nan
    assert stable_access_points(scans, np.nan_to_num(rss[-1:])).tolist() == [[1, 0, 1, 1, 0]]


def test_fcloc_like_drops_a_stray_point():
    points = ReferencePoints(np.array([[0.0, 0], [2, 0], [4, 0], [30, 0]]), None, np.ones(1, bool))
    database = np.array([[-52.0], [-52], [-54], [-51]])
    weights = largest_group(database, np.array([[-50.0]]), np.ones((1, 1), bool), points)
    assert weights.toarray().tolist() == [[0.5, 0.5, 0.25, 0]]


def test_tiloc_like_widens_its_tori_until_three_points_are_left():
    database = np.array([[-51.0, -60], [-50, -64], [-54.5, -60], [-50, -64.9], [-50, -65.5]])
    weights = tori(database, np.array([[-50.0, -60]]), np.ones((1, 2), bool)).toarray()[0]
    assert (weights > 0).tolist() == [1, 1, 1, 1, 0]
    assert weights[0] / weights[1] == pytest.approx(np.sqrt(35 * 4**2 / 45))
