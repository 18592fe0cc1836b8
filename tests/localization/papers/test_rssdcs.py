from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

from benchmarks.references import papers as reference
from localization import RSSCS, RSSDCS, RSSDKNN, methods
from localization.papers import rssdcs as stage
from localization.papers.recovery import (
    minimize_l1,
    minimize_l1_within,
    nearest_mixture,
    noise_bound,
    orthogonalize,
)


def problems():
    """Smooth and degenerate: whole numbers, repeated columns, exact matches, low rank."""
    rng = np.random.default_rng(0)
    for trial in range(240):
        rows, columns = rng.integers(1, 13), rng.integers(1, 60)
        sensing, measured = rng.normal(0, 10, (rows, columns)), rng.normal(0, 10, rows)
        if trial % 2:
            sensing = (sensing / 12).round()[:, rng.integers(columns, size=columns)]
            sensing[0, 0] = 1
        if trial % 3 == 0:
            measured = sensing[:, rng.integers(columns, size=2)].mean(axis=1)
        if trial % 5 == 0:
            sensing[-1] = sensing[0]
        yield sensing, measured


def test_orthogonalization_keeps_the_least_squares_solutions():
    for sensing, measured in problems():
        basis, target = orthogonalize(sensing, measured)
        np.testing.assert_allclose(
            basis @ basis.T, np.eye(np.linalg.matrix_rank(sensing)), atol=1e-9
        )
        np.testing.assert_allclose(
            basis.T @ target, np.linalg.lstsq(sensing, measured)[0], atol=1e-8
        )


def test_l1_objective_equals_highs():
    for problem in problems():
        basis, target = orthogonalize(*problem)
        theta, best = minimize_l1(basis, target), reference.basis_pursuit(basis, target)
        np.testing.assert_allclose(basis @ theta, target, atol=1e-8)
        assert np.abs(theta).sum() == pytest.approx(np.abs(best).sum(), rel=1e-6, abs=1e-7)


@pytest.mark.parametrize("share", [0.05, 0.4, 0.9])
def test_l1_with_a_noise_bound_meets_the_conditions_for_an_optimum(share):
    for problem in list(problems())[::2]:  # the smooth ones
        basis, target = orthogonalize(*problem)
        if not len(basis):
            continue
        bound = share * np.linalg.norm(target)
        theta = minimize_l1_within(basis, target, bound)
        residual = target - basis @ theta
        assert np.linalg.norm(residual) == pytest.approx(bound)
        # The dual problem's value at this residual equals the norm only at the optimum.
        dual = (residual @ target - bound**2) / np.abs(residual @ basis).max()
        assert np.abs(theta).sum() == pytest.approx(dual, rel=1e-5)


def test_the_noise_bound_is_the_size_of_transformed_noise():
    rng = np.random.default_rng(3)
    sensing, noise = rng.normal(size=(4, 9)), rng.normal(size=(4000, 5)) * [3, 1, 2, 1, 2]
    sizes = [np.linalg.norm(orthogonalize(sensing, row[1:] - row[0])[1]) for row in noise]
    bound = noise_bound(sensing, orthogonalize(sensing, noise[0, 1:])[0], np.diag([1, 4, 1, 4]) + 9)
    assert bound == pytest.approx(np.sqrt(np.mean(np.square(sizes))), rel=0.04)


@pytest.mark.parametrize("differences", [True, False])
def test_the_papers_baseline_equals_a_plain_loop(survey, queries, differences):
    model = methods.fit(RSSDKNN(strongest=4, differences=differences), survey)
    for scan, found in zip(queries.rss[::33], model.predict(queries.rss[::33]), strict=True):
        aps = np.argsort(-scan)[:4]
        database = model.fingerprints_[:, aps] - differences * model.fingerprints_[:, aps[:1]]
        distance = np.linalg.norm(database - (scan[aps] - differences * scan[aps[0]]), axis=1)
        np.testing.assert_allclose(found, model.points_.xy[distance.argsort()[:3]].mean(axis=0))


def test_l1_refuses_dependent_rows():
    with pytest.raises(ValueError, match="independent"):
        minimize_l1(np.ones((2, 3)), np.ones(2))


def test_nearest_mixture_equals_a_general_solver():
    rng = np.random.default_rng(1)
    for _ in range(10):
        sensing, measured = rng.normal(size=(6, 9)), rng.normal(size=6)

        def cost(theta, sensing=sensing, measured=measured):
            return np.square(sensing @ theta - measured).sum()

        total = {"type": "eq", "fun": lambda theta: theta.sum() - 1}
        best = minimize(cost, np.ones(9) / 9, bounds=[(0, 1)] * 9, constraints=total, tol=1e-12)
        np.testing.assert_allclose(nearest_mixture(sensing, measured), best.x, atol=1e-4)


@pytest.mark.parametrize("most", [1000, 30])
def test_clustering_finds_separate_groups(monkeypatch, most):
    monkeypatch.setattr(stage, "MAX_CLUSTERED_POINTS", most)
    group = np.arange(3).repeat(20)
    fingerprints = -80 + 30 * np.eye(3)[group] + np.random.default_rng(0).normal(size=(60, 3))
    exemplars, labels = stage.cluster(fingerprints)
    assert group[exemplars].tolist() == [0, 1, 2]
    np.testing.assert_array_equal(labels, group)


def test_larger_alpha_gives_fewer_clusters_and_equal_points_give_one():
    cloud = np.random.default_rng(0).uniform(-90, -40, (80, 2))
    assert len(stage.cluster(cloud, 0.2)[0]) > len(stage.cluster(cloud, 4)[0])
    assert stage.cluster(np.full((5, 3), -60.0))[1].tolist() == [0] * 5


def test_coarse_matching_and_threshold_by_hand():
    similarity = -np.array([[10.0, 49, 51, 100], [0, 0, 0, 0]])
    assert stage.matching_clusters(similarity, 0.4).tolist() == [[1, 1, 0, 0], [1, 1, 1, 1]]
    assert stage.above_threshold(np.array([0.8, 0.07, -0.5, 0.09])).tolist() == [0, 3]
    assert not stage.above_threshold(np.array([-1.0, 0])).size


def test_equals_a_loop_over_linprog(survey, queries):
    model, rss = methods.fit(RSSDCS(strongest=5), survey), queries.rss[::11]
    expected = [reference.rssd_cs(model, scan.astype(float)) for scan in rss]
    np.testing.assert_allclose(model.predict(rss), expected, atol=1e-5)


@pytest.mark.parametrize("recovery", ["l1", "l1-bounded", "nonneg"])
def test_differences_cancel_a_gain_and_rss_does_not(survey, queries, recovery):
    def shift(kind):
        model = methods.fit(kind(recovery=recovery, coarse="centred"), survey)
        louder = methods.locate(model, replace(queries, rss=queries.rss + 14))
        return np.abs(louder.xy - methods.locate(model, queries).xy).mean()

    assert shift(RSSDCS) < 1e-3 < 0.3 < shift(RSSCS)


def test_unheard_access_points_are_never_differenced(survey, queries):
    rss = queries.rss[:50].copy()
    rss[:, 2] = np.nan
    with_gap = RSSDCS(beta=1).fit(survey.rss, survey.xy).predict(rss)
    without = RSSDCS(beta=1).fit(np.delete(survey.rss, 2, 1), survey.xy)
    np.testing.assert_allclose(with_gap, without.predict(np.delete(rss, 2, 1)), atol=1e-6)
