"""Each stage against a closed form, a library or a slow reference."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from benchmarks.references import joint as reference
from localization import JointLocalizer, Scans, methods
from localization.joint import kriging
from localization.joint.doors import join_cells, list_by_cell, tie_doors
from localization.joint.fingerprints import summarize
from localization.joint.kriging import KrigingCovariance, ZonedPositions, fit_covariance, krige
from localization.joint.path_loss import fit_path_loss
from localization.joint.queries import Answers
from localization.joint.redundancy import ap_weights
from localization.joint.reference_points import group_scans
from localization.joint.scoring import Tuning, average_bursts
from localization.joint.time_series import find_door_states, fit_links
from localization.joint.zones import find_zones


def on_ground(xy):
    return ZonedPositions(np.pad(xy, ((0, 0), (0, 1))), np.zeros(len(xy), int))


def fingerprints_of(rss, xy):
    positions = on_ground(xy).position
    return summarize(Scans(rss.astype("f4"), ()), positions, group_scans(positions, rss)[0])


@pytest.fixture
def trace():
    """Two doors over four links, with noise, deep drops and misses."""
    random = np.random.default_rng(0)
    time = np.arange(900)
    states = np.column_stack([time // 100 % 2, time // 170 % 2]) > 0
    effect = np.array([[12, 5, 0, 0], [0, -4, 8, 0]])
    rss = -60 + states @ effect + random.normal(0, 1.8, (900, 4))
    rss -= 30 * (random.random(rss.shape) < 0.08)
    rss[random.random(rss.shape) < 0.05] = np.nan
    return rss.astype(np.float32), states, effect


def test_door_effects_are_recovered_through_drops(trace):
    rss, states, effect = trace
    links = fit_links(rss, states)
    np.testing.assert_allclose(links.effect_db, effect, atol=0.5)
    np.testing.assert_allclose(links.level_dbm, -60 + states.mean(axis=0) @ effect, atol=0.3)
    np.testing.assert_allclose(links.variance_db2, 1.8**2, rtol=0.25)


def test_doors_are_found_without_labels_and_drops_are_not_doors(trace):
    rss, states, _ = trace
    found = find_door_states(rss)
    assert found.shape == states.shape
    assert (found == states).mean() > 0.97
    assert find_door_states(rss[:, 3:]).shape[1] == 0


def test_doors_that_moved_together_are_tied():
    first, group = tie_doors(np.array([[0, 0, 0, 0], [1, 0, 1, 0], [1, 1, 1, 1]], bool))
    assert (first.tolist(), group.tolist()) == ([0, 1], [0, 1, 0, 1])


def test_the_trend_finds_an_access_point(site):
    xy = site.grid(2.0) / 2
    rss = -30 - 11 * np.log10(((xy - [8.3, 2.1]) ** 2).sum(axis=1, keepdims=True) + 0.4)
    assert fit_path_loss(fingerprints_of(rss, xy), -95)[0, :2] == pytest.approx([8.3, 2.1], abs=0.1)


def test_zones_follow_a_wall_and_not_clutter(site):
    xy, random = site.grid(2.0) / 2, np.random.default_rng(0)
    shadowing = random.normal(0, 2, (len(xy), 10)).astype(np.float32)
    east = xy[:, :1] > 5
    zone = find_zones(
        on_ground(xy).position, shadowing + east * random.choice([-8, 8], 10).astype("f4")
    )
    np.testing.assert_array_equal(zone != zone[0], east[:, 0])
    assert not find_zones(on_ground(xy).position, shadowing).any()


def test_the_names_of_one_radio_share_one_vote(site):
    xy = site.grid(1.0)
    rss = np.random.default_rng(0).normal(-60, 4, (len(xy), 2))[:, [0, 0, 0, 1]]
    weight = ap_weights(fingerprints_of(rss, xy), -95)
    assert weight[:3].sum() == pytest.approx(weight[3], rel=0.1)


@pytest.mark.parametrize(("tile", "tolerance"), [(500, 1e-3), (60, 0.35)])
def test_kriging_equals_scikit_learns(monkeypatch, tile, tolerance):
    monkeypatch.setattr(kriging, "MAX_TILE_POINTS", tile)
    random = np.random.default_rng(0)
    points, cells = random.uniform(0, 15, (2, 200, 2))
    residual = random.normal(0, 3, (200, 2)).astype(np.float32)
    residual[::3, 1] = np.nan
    kind, noise = KrigingCovariance(9, 2, 4, 8, 1, 1), np.full((200, 2), 0.5, np.float32)
    mean, variance = krige(kind, on_ground(points), residual, noise, on_ground(cells))

    kernel = 9 * Matern(2, nu=0.5) + 4 * Matern(8, nu=0.5) + WhiteKernel(1)
    exact = GaussianProcessRegressor(
        kernel + ConstantKernel(kriging.POWER_VARIANCE_DB2), alpha=0.5, optimizer=None
    )
    for link in 1, 0:
        heard = np.isfinite(residual[:, link])
        expected, sd = exact.fit(points[heard], residual[heard, link]).predict(
            cells, return_std=True
        )
        np.testing.assert_allclose(mean[:, link], expected, atol=tolerance)
    np.testing.assert_allclose(variance, sd**2, atol=tolerance)


def test_the_covariance_of_a_known_field_is_recovered():
    random = np.random.default_rng(0)
    xy = random.uniform(0, 12, (200, 2))
    truth = (30 * Matern(1.5, nu=0.5) + WhiteKernel(4))(xy)
    field = (np.linalg.cholesky(truth) @ random.normal(size=(200, 20))).astype(np.float32)
    kind = fit_covariance(on_ground(xy), field, np.zeros_like(field))
    for lag in 0.3, 1, 3:
        parts = (kind.shadowing, kind.shadowing_length), (kind.zone, kind.zone_length)
        variogram = kind.nugget + sum(size * (1 - np.exp(-lag / length)) for size, length in parts)
        assert variogram == pytest.approx(4 + 30 * (1 - np.exp(-lag / 1.5)), rel=0.15)


def test_a_burst_drops_its_outliers_in_any_row_order():
    rss = np.array([[-50, np.nan], [-70, np.nan], [-90, -80], [-52, np.nan], [-51, np.nan]], "f4")
    bursts = average_bursts(rss, np.array([0, 1, 0, 0, 0]))
    np.testing.assert_array_equal(bursts.level_dbm, [[-51, -80], [-70, np.nan]])
    np.testing.assert_array_equal(bursts.heard, [[1, 0.25], [1, 0]])


@pytest.mark.parametrize(("without", "tolerance"), [(["doors"], 5e-3), ([], 0.03)])
@pytest.mark.parametrize("scans", [1, 10])
def test_the_kernel_equals_enumeration_in_numpy(survey, test, without, tolerance, scans):
    model = methods.fit(JointLocalizer(without=("holdout", *without)), survey)
    scorer, tuning = model.model_[:2]
    queries = scorer.queries(
        average_bursts(test.rss[: 40 * scans, model.model_.ap_column], np.arange(40).repeat(scans)),
        tuning,
    )
    answers, effects = Answers.blank(queries), reference.dense_effects(scorer)
    near, gaps = reference.near_points(scorer.cells), []
    for q in range(40):
        chosen, posterior = scorer.infer(queries, slice(q, q + 1), answers)
        found = np.bincount(chosen, posterior, len(scorer.cells.log_prior))
        cells, doors = reference.posterior(scorer.cells, effects, near, queries, q)
        gaps.append([np.abs(found - cells).sum() / 2, *np.abs(answers.open_probability[q] - doors)])
    assert np.mean(gaps, axis=0).max() < tolerance

    def expected_error(xy):
        return cells @ np.linalg.norm(scorer.cells.position[:2].T - xy, axis=1)

    least = minimize(expected_error, answers.position[-1, :2], method="Nelder-Mead").fun
    assert expected_error(answers.position[-1, :2]) < 1.03 * least


def test_the_model_grows_with_doors_and_not_with_states():
    """A corridor of 200 points, along which each of 100 doors acts on one link at two points."""
    random = np.random.default_rng(0)
    point = np.repeat(np.arange(200), 150)
    door_open = random.random((len(point), 100)) < 0.5
    rss = -40 - 20 * np.log10(1 + np.abs(point[:, None] - np.arange(0, 200, 20)))
    rss[np.arange(len(point)), point // 20] += 15 * door_open[np.arange(len(point)), point // 2]
    rss += random.normal(0, 0.3, rss.shape)
    xy = np.column_stack([point, 0 * point])
    model = JointLocalizer(without="holdout").fit(rss, xy, door_open=door_open)
    scorer = model.model_.scorer
    assert len(scorer.doors.ap) < 4 * len(scorer.cells.log_prior)
    estimate = model.locate(rss[::15])
    own = np.arange(2000), point[::15] // 2
    assert np.mean((estimate.door_probability[own] > 0.5) == door_open[::15][own]) > 0.95


def test_trial_exponents_give_what_each_would_give_alone(test, fitted):
    model = fitted.model_
    bursts = average_bursts(test.rss[:100, model.ap_column], np.arange(100))
    trials = model.scorer.answer(model.scorer.queries(bursts, Tuning()), [0.25, 1]).trials
    for exponent, trial in zip([0.25, 1], trials.transpose(1, 0, 2), strict=True):
        alone = model.scorer.answer(model.scorer.queries(bursts, Tuning((exponent, exponent))))
        expected = np.column_stack([alone.position[:, :2], alone.spread])
        assert np.abs(trial[:, 1:] - expected).mean() < 0.01


def test_door_effects_are_listed_by_cell_with_the_strongest_door_first():
    random = np.random.default_rng(0)
    dense = random.normal(0, 5, (30, 4, 3)) * (random.random((30, 4, 3)) < 0.2)
    parts = np.split(dense.reshape(30, -1), [7, 20])
    listed = join_cells([list_by_cell(sparse.csr_array(part), 3) for part in parts])
    for cell, effects in enumerate(dense):
        slots = range(*listed.first_slot[cell : cell + 2])
        strength = (effects**2).sum(axis=1)
        assert listed.door[slots].tolist() == (-strength).argsort()[: (strength > 0).sum()].tolist()
        for slot in slots:
            entries = slice(*listed.first_effect[slot : slot + 2])
            found = np.bincount(listed.ap[entries], listed.effect_db[entries], 3)
            np.testing.assert_allclose(found, effects[listed.door[slot]], rtol=1e-6)
