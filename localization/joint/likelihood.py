"""The terms of one burst's posterior over cells.

For cell c, door states s and the access points a that were heard,

    P(c) ∝ prior(c) L(c)^exponent S(c)^similarity_weight                                   (1)
    L(c) = D(c)^detection_weight  t(g)  Σ_s P(s) Π_a t(residual_a)^weight_a                (2)
    residual_a = reading_a - level_a(c) - g - Σ_d (s_d - usual_d) effect_da(c)             (3)

Here t is Student's density, skewed for the residuals, g is the most probable gain in that cell, and
S is defined in `similarity`. D is the probability of hearing just these access points, n in all.
With o_a the odds of detection,

    ln D = max over b of  Σ_heard ln o_a + n b - Σ_all ln(1 + o_a exp(b))                  (4)

The shift b lets a scan hear more or fewer access points than the survey did. Without it, a phone
that hears little would be drawn to the edges of the map.
"""

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64  # as an index, it spares a test for wrapping round
from numpy.typing import NDArray

from doorwave_base.fastmath import log
from doorwave_base.kernels import fast_inline
from localization.joint.buffers import Buffers
from localization.joint.cell_map import CellMap
from localization.joint.queries import Queries
from localization.joint.similarity import cell_similarity

GAIN_DEGREES = 2.0  # of the gain's prior: heavy tails, for a phone in a pocket
UNKNOWN_GAIN_DB2 = 25.0  # extra variance of the readings, before the gain has been estimated


@fast_inline
def _log_student(residual: f32, variance: f32, degrees: f32) -> f32:
    """The log density of Student's t, but for a constant."""
    tail = f32(1) + residual * residual / (degrees * variance)
    return f32(-0.5) * ((degrees + f32(1)) * log(tail) + log(variance))


@fast_inline
def skewed(residual: f32, skew: f32) -> f32:
    """Makes it the two-piece t of Fernández and Steel (1998), whose lower tail is longer."""
    return residual * (skew if residual > 0 else f32(1) / skew)


@fast_inline
def _student_weight(residual: f32, variance: f32, degrees: f32) -> f32:
    """A reading's precision in reweighted least squares. A deep drop gets next to none."""
    return (degrees + f32(1)) / (degrees * variance + residual * residual)


@fast_inline
def _most_probable_gain(weighted_residual: f32, precision: f32, centre: f32, scale2: f32) -> f32:
    """The readings' weighted mean residual, shrunk towards the centre of the gain's prior."""
    excess = weighted_residual - centre * precision
    # The prior's weight is taken where the readings alone put the gain, or 5 % of the prior would.
    unshrunk = excess / (precision + f32(0.05) / scale2)
    return centre + excess / (precision + _student_weight(unshrunk, scale2, f32(GAIN_DEGREES)))


@fast_inline
def gather_links(
    cells: CellMap, queries: Queries, q: int, heard: NDArray[np.int64], n: int, buffers: Buffers
) -> None:
    """Copy out the heard links of the `n` chosen cells, and sum what does not depend on g."""
    log_odds = buffers.log_odds
    for i in range(n):
        log_odds[i] = 0
    for j, a in enumerate(heard):
        reading, noise = queries.level_dbm[q, a], queries.noise_db2[q]
        detected = cells.ap_weight[a] * queries.heard[q, a]
        level, map_variance = cells.level_dbm[a], cells.variance_db2[a]
        map_odds = cells.detection_log_odds[a]
        residual, variance = buffers.link_residual[j * n :], buffers.link_variance[j * n :]
        for i in range(n):
            c = u64(buffers.chosen[i])
            residual[i] = reading - level[c]
            variance[i] = map_variance[c] + noise
            log_odds[i] += detected * map_odds[c]


@fast_inline
def fit_gains(
    cells: CellMap, queries: Queries, q: int, heard: NDArray[np.int64], n: int, buffers: Buffers
) -> None:
    """Find g in each chosen cell, by two steps of reweighted least squares."""
    gain, precision, weighted_residual = buffers.gain, buffers.precision, buffers.weighted_residual
    centre, scale2, degrees = queries.gain_prior[q, 0], queries.gain_prior[q, 1], queries.degrees[q]
    for i in range(n):
        gain[i] = centre
    for extra in (f32(UNKNOWN_GAIN_DB2), f32(0)):
        for i in range(n):
            precision[i] = weighted_residual[i] = 0
        for j, a in enumerate(heard):
            ap_weight = cells.ap_weight[a]
            residual, variance = buffers.link_residual[j * n :], buffers.link_variance[j * n :]
            for i in range(n):
                weight = _student_weight(residual[i] - gain[i], variance[i] + extra, degrees)
                precision[i] += ap_weight * weight
                weighted_residual[i] += ap_weight * weight * residual[i]
        for i in range(n):
            gain[i] = _most_probable_gain(weighted_residual[i], precision[i], centre, scale2)


@fast_inline
def score_links(
    cells: CellMap, queries: Queries, q: int, heard: NDArray[np.int64], n: int, buffers: Buffers
) -> None:
    """Set `log_readings`."""
    score, gain = buffers.log_readings, buffers.gain
    centre, scale2, degrees = queries.gain_prior[q, 0], queries.gain_prior[q, 1], queries.degrees[q]
    for i in range(n):
        score[i] = _log_student(gain[i] - centre, scale2, f32(GAIN_DEGREES))
    skew = queries.skew[q]
    for j, a in enumerate(heard):
        ap_weight = cells.ap_weight[a]
        residual, variance = buffers.link_residual[j * n :], buffers.link_variance[j * n :]
        for i in range(n):
            error = skewed(residual[i] - gain[i], skew)
            score[i] += ap_weight * _log_student(error, variance[i], degrees)


@fast_inline
def score_detection(
    cells: CellMap, queries: Queries, q: int, heard: NDArray[np.int64], n: int, buffers: Buffers
) -> None:
    """Set `log_likelihood` to the weighted logarithm of D, by equation (4)."""
    heard_count = f32(0)
    for a in heard:
        heard_count += cells.ap_weight[a] * queries.heard[q, a]
    best = buffers.log_likelihood
    for i in range(n):
        best[i] = -np.inf
    for b, shift in enumerate(cells.detection_shifts):
        log_none_heard = cells.log_none_heard[b]
        for i in range(n):
            shifted = heard_count * shift + log_none_heard[u64(buffers.chosen[i])]
            best[i] = shifted if shifted > best[i] else best[i]
    weight = queries.detection_weight[q]
    for i in range(n):
        best[i] = weight * (best[i] + buffers.log_odds[i])


@fast_inline
def score_prior(cells: CellMap, similarity_weight: f32, n: int, buffers: Buffers) -> None:
    """Set `log_prior`."""
    log_prior = buffers.log_prior
    for i in range(n):
        log_prior[i] = cell_similarity(cells, buffers.chosen[i], buffers.similarity)
    for i in range(n):
        log_prior[i] = similarity_weight * log(log_prior[i])
    for i in range(n):
        log_prior[i] += cells.log_prior[u64(buffers.chosen[i])]
