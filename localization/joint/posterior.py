"""Summaries of a posterior, in which entry i is for the cell `chosen[i]`."""

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from doorwave_base.kernels import fast_inline
from localization.joint.cell_map import Floats

NEGLIGIBLE_NATS = 11.0  # cells with less than e^-11 of the best one's posterior get none
CELL_SIZE_2 = 0.03  # spacings², added to squared distances: a cell is an area, not a point
WEISZFELD_STEPS = 5  # these come within 3 % of the least expected error
MIN_GAIN_PRECISION = 0.02  # 1 / (7 dB)², for a burst whose readings say nothing of the gain


@fast_inline
def normalize(posterior: Floats) -> int:
    """Turn logarithms into probabilities. Returns the index of the greatest."""
    best, best_index = f32(-np.inf), 0
    for i in range(len(posterior)):
        if posterior[i] > best:
            best, best_index = posterior[i], i
    total = f32(0)
    for i in range(len(posterior)):
        below = posterior[i] - best
        posterior[i] = np.exp(below) if below > -NEGLIGIBLE_NATS else f32(0)
        total += posterior[i]
    for i in range(len(posterior)):
        posterior[i] *= f32(1) / total
    return best_index


@fast_inline
def geometric_median(xs: Floats, ys: Floats, posterior: Floats) -> tuple[f32, f32, f32]:
    """The x and y of least expected error, and that error, by Weiszfeld's steps from the mean."""
    x = y = spread = f32(0)
    for step in range(WEISZFELD_STEPS):
        sum_x = sum_y = total = spread = f32(0)
        for i in range(len(posterior)):
            distance = np.sqrt((xs[i] - x) ** 2 + (ys[i] - y) ** 2 + f32(CELL_SIZE_2))
            weight = posterior[i] / distance if step else posterior[i]
            sum_x += weight * xs[i]
            sum_y += weight * ys[i]
            total += weight
            spread += posterior[i] * distance
        x, y = sum_x / total, sum_y / total
    return x, y, spread


@fast_inline
def most_probable_floor(floors: Floats, chosen: NDArray[np.int64], posterior: Floats) -> f32:
    """The cells are in order of floor, so each floor's probability is one running sum."""
    if floors[chosen[0]] == floors[chosen[-1]]:
        return floors[chosen[0]]
    best_floor = floor = best = probability = f32(0)
    for i, c in enumerate(chosen):
        if floors[c] != floor:
            floor, probability = floors[c], f32(0)
        probability += posterior[i]
        if probability > best:
            best, best_floor = probability, floor
    return best_floor


@fast_inline
def gain_moments(gain: Floats, precision: Floats, posterior: Floats) -> tuple[f32, f32]:
    """Mean and variance of the device gain, by the law of total variance."""
    mean = mean_square = f32(0)
    for i in range(len(posterior)):
        variance = f32(1) / (precision[i] + f32(MIN_GAIN_PRECISION))
        mean += posterior[i] * gain[i]
        mean_square += posterior[i] * (gain[i] ** 2 + variance)
    return mean, mean_square - mean**2
