"""The joint localizer's posterior in plain NumPy, with every door state enumerated."""

from itertools import product

import numpy as np

from localization.joint.likelihood import DETECTION_SHAPE, DETECTION_WEIGHT, GAIN_DEGREES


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


def posterior(grid, effects, queries, q):
    """Of one query: over cells, and that each door is open."""
    heard = queries.heard[q] > 0
    weight, share, degrees = (
        grid.ap_weight[heard, None],
        queries.heard[q, heard, None],
        queries.degrees[q],
    )
    error = queries.level_dbm[q, heard, None] - grid.level_dbm[heard]
    variance = grid.variance_db2[heard] + queries.noise_db2[q]
    centre, scale2 = queries.gain_prior[q]
    gain = best_gain(error, variance, weight, degrees, centre, scale2)

    count = DETECTION_SHAPE + (weight * share).sum()
    detection = grid.log_none_heard + (weight * share * grid.detection_log_odds[heard]).sum(axis=0)
    detection += grid.expected_heard - count * np.log(grid.expected_heard + DETECTION_SHAPE)
    score = DETECTION_WEIGHT * detection + student(gain - centre, scale2, GAIN_DEGREES)

    usual, effects = grid.open_probability, effects[:, heard]
    variance = variance - np.tensordot(usual * (1 - usual), effects**2, 1)
    states = np.array(list(product((0, 1), repeat=len(usual))), np.float32)
    errors = error - gain - np.tensordot(states - usual, effects, 1)
    fit = (weight * student(errors, variance, degrees)).sum(axis=1)
    chance = np.where(states, queries.open_probability[q], 1 - queries.open_probability[q]).prod(
        axis=1
    )
    joint = chance[:, None] * np.exp(fit - fit.max(axis=0))
    total = joint.sum(axis=0)
    cells = queries.exponent[q] * (score + fit.max(axis=0) + np.log(total)) + grid.log_prior
    cells = np.exp(cells - cells.max())
    cells /= cells.sum()
    return cells, states.T @ (joint / total) @ cells
