"""The joint localizer's posterior in plain NumPy, with every cell and door state scored."""

from itertools import product

import numpy as np
from scipy.special import expit

from localization.joint.cell_map import DETECTION_SHIFTS, NEAR_POINTS
from localization.joint.likelihood import GAIN_DEGREES
from localization.joint.neighbours import smoother
from localization.joint.similarity import MAX_OVERLAP


def student(error, variance, degrees):
    return -0.5 * ((degrees + 1) * np.log1p(error**2 / (degrees * variance)) + np.log(variance))


def dense_effects(scorer):
    """(door, access point, cell) in dB."""
    grid, table = scorer.cells, scorer.doors
    effects = np.zeros((len(grid.open_probability), *grid.level_dbm.shape), np.float32)
    slot = np.repeat(np.arange(len(table.door)), np.diff(table.first_effect))
    cell = np.repeat(np.arange(effects.shape[2]), np.diff(table.first_slot))
    effects[table.door[slot], table.ap, cell[slot]] = table.effect_db
    return effects


def best_gain(error, variance, weight, degrees, centre, scale2):
    gain = centre
    for extra in 25, 0:
        w = weight * (degrees + 1) / (degrees * (variance + extra) + (error - gain) ** 2)
        precision, gradient = w.sum(axis=0), (w * (error - centre)).sum(axis=0)
        away = gradient / (precision + 0.05 / scale2)
        gain = centre + gradient / (
            precision + (GAIN_DEGREES + 1) / (GAIN_DEGREES * scale2 + away**2)
        )
    return gain


def log_detection(grid, heard):
    def bernoulli(p):
        return (grid.ap_weight * heard) @ np.log(p) + (grid.ap_weight * (1 - heard)) @ np.log1p(-p)

    return np.max([bernoulli(expit(grid.detection_log_odds + b)) for b in DETECTION_SHIFTS], axis=0)


def similarity(grid, near, queries, q):
    above = queries.level_dbm[q] - queries.gain_prior[q, 0] - grid.zero_strength_dbm
    strength = queries.heard[q] * np.nan_to_num(above).clip(min=0) ** 1.5
    shared = grid.ap_weight @ np.minimum(strength[:, None], grid.point_strength)
    counted = np.where(queries.heard[q] > 0, 1, (grid.point_strength == 0).mean(axis=1))
    totals = (grid.ap_weight @ strength) * ((grid.ap_weight * counted) @ grid.point_strength)
    return near @ (MAX_OVERLAP - shared / np.sqrt(totals + 1e-9)) ** -4


def near_points(grid):
    """(cell, reference point): the shares by which a cell averages its nearest points."""
    return smoother(grid.position.T, grid.point_position.T, *NEAR_POINTS)


def posterior(grid, effects, near, queries, q):
    """Of one query: over cells, and that each door is open."""
    heard = queries.heard[q] > 0
    weight, degrees = grid.ap_weight[heard, None], queries.degrees[q]
    error = queries.level_dbm[q, heard, None] - grid.level_dbm[heard]
    variance = grid.variance_db2[heard] + queries.noise_db2[q]
    centre, scale2 = queries.gain_prior[q]
    gain = best_gain(error, variance, weight, degrees, centre, scale2)

    detection = log_detection(grid, queries.heard[q])
    score = queries.detection_weight[q] * detection + student(gain - centre, scale2, GAIN_DEGREES)

    usual, effects = grid.open_probability, effects[:, heard]
    variance = variance - np.tensordot(usual * (1 - usual), effects**2, 1)
    states = np.array(list(product((0, 1), repeat=len(usual))), np.float32)
    errors = error - gain - np.tensordot(states - usual, effects, 1)
    errors = errors * queries.skew[q] ** np.sign(errors)
    fit = (weight * student(errors, variance, degrees)).sum(axis=1)
    chance = np.where(states, queries.open_probability[q], 1 - queries.open_probability[q]).prod(
        axis=1
    )
    joint = chance[:, None] * np.exp(fit - fit.max(axis=0))
    total = joint.sum(axis=0)
    cells = queries.exponent[q] * (score + fit.max(axis=0) + np.log(total)) + grid.log_prior
    cells += queries.similarity_weight[q] * np.log(similarity(grid, near, queries, q))
    cells = np.exp(cells - cells.max())
    cells /= cells.sum()
    return cells, states.T @ (joint / total) @ cells
