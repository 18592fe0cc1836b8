"""The posterior over cells for one burst, with the device's gain and the doors summed out.

For cell c, door states s and the access points a that were heard,

    P(c) ∝ prior(c) L(c)^exponent / (1 - cosine(c))^cosine_weight                          (1)
    L(c) = D(c)^DETECTION_WEIGHT  t(g)  Σ_s P(s) Π_a t(residual_a)^weight_a                (2)
    residual_a = reading_a - level_a(c) - g - Σ_d (s_d - usual_d) effect_da(c)             (3)

Here t is Student's density and g is the most probable gain in that cell. D is the probability of
hearing just these access points, n in all. With detection probabilities p_a and m = Σ p_a,

    ln D = Σ_all ln(1 - p_a) + Σ_heard ln(p_a / (1 - p_a)) + m - (n + k) ln(m + k) + C     (4)

The last three terms integrate out a gamma-distributed factor on the p_a, of shape k, in the Poisson
approximation, with C = ln(k^k Γ(n + k) / Γ(k)). Without them a phone that hears little would be
drawn to the edges of the map.

A thinned scan (see `cell_map`) has the first two terms with its own p_a, and D is that of the
likelier kind of scan. The cosine is between the burst's signal strengths and the cell's. It needs
no model of the errors, so it steadies the answer where a real site departs from that model.

Groups of cells are scored first, and then the cells of the likely groups. Their rows of the map are
copied together, so that every loop over them vectorizes.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from doorwave_base.fastmath import log
from doorwave_base.kernels import fast_inline, fast_kernel
from localization.joint.cell_map import (
    THINNED_CAP,
    THINNED_SHIFT,
    CellGroups,
    CellMap,
    Floats,
    strength_of,
)
from localization.joint.doors import CellDoors
from localization.joint.posterior import (
    gain_moments,
    geometric_median,
    most_probable_floor,
    normalize,
)
from localization.joint.queries import Answers, Queries

DETECTION_WEIGHT = 0.5  # whether an access point is heard says much that its level says too
DETECTION_SHAPE = 8.0  # k in (4): devices hear 35 % more or fewer access points than the survey's
THINNED_LOG_PRIOR = -2.0  # about one scan in eight; empirical
MAX_COSINE = 1.001  # stands for the 1 in (1), so that a perfect match is not infinitely likely
GAIN_DEGREES = 2.0  # of the gain's prior: heavy tails, for a phone in a pocket
UNKNOWN_GAIN_DB2 = 25.0  # extra variance of the readings, before the gain has been estimated
MIN_VARIANCE_DB2 = 0.1  # rounding to whole dB leaves 1/12
# How far below the best, in log likelihood, a group is opened and a cell has its doors summed out.
# They cover the error of scoring a group as one cell, and doors as variance. Empirical.
GROUP_WINDOW_NATS, DOOR_WINDOW_NATS = 20.0, 14.0
VECTOR_CELLS = 32  # lists of cells are padded to a multiple, so that no loop has a scalar tail

_strength_of = fast_inline(strength_of)


class Buffers(NamedTuple):
    """One thread's working arrays. Up to `strength_product`, entry i is for cell `chosen[i]`."""

    chosen: NDArray[np.int64]
    posterior: Floats
    before_doors: Floats
    gain: Floats
    precision: Floats
    weighted_residual: Floats
    log_odds: Floats
    thinned_log_odds: Floats
    strength_product: Floats
    link_residual: Floats
    """(heard access point, chosen cell), flat; before the gain."""
    link_variance: Floats
    heard_aps: NDArray[np.int64]
    residual: Floats
    """(access point,), in the cell whose doors are being summed out."""
    variance: Floats
    open_probability: Floats
    """(slot,)"""

    @classmethod
    def allocate(cls, cells: CellMap, doors: CellDoors) -> Self:
        aps, count = cells.level_dbm.shape
        count += VECTOR_CELLS
        by_cell = [np.empty(count, np.int64), *np.empty((8, count), f32)]
        by_ap = [np.empty(aps, np.int64), *np.empty((2, aps), f32)]
        by_link = np.empty((2, aps * count), f32)
        return cls._make([*by_cell, *by_link, *by_ap, np.empty(len(doors.door), f32)])


@fast_inline
def _log_student(residual: f32, variance: f32, degrees: f32) -> f32:
    """The log density of Student's t, but for a constant."""
    tail = f32(1) + residual * residual / (degrees * variance)
    return f32(-0.5) * ((degrees + f32(1)) * log(tail) + log(variance))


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
def _gather_links(
    cells: CellMap, queries: Queries, q: int, heard: NDArray[np.int64], n: int, buffers: Buffers
) -> None:
    """Copy out the heard links of the `n` chosen cells, and sum what does not depend on g."""
    log_odds, thinned, product = (
        buffers.log_odds,
        buffers.thinned_log_odds,
        buffers.strength_product,
    )
    for i in range(n):
        log_odds[i] = thinned[i] = product[i] = 0
    for j, a in enumerate(heard):
        reading, noise = queries.level_dbm[q, a], queries.noise_db2[q]
        detected = cells.ap_weight[a] * queries.heard[q, a]
        strength = cells.ap_weight[a] * _burst_strength(cells, queries, q, a)
        level, map_variance = cells.level_dbm[a], cells.variance_db2[a]
        map_odds, map_strength = cells.detection_log_odds[a], cells.strength[a]
        residual, variance = buffers.link_residual[j * n :], buffers.link_variance[j * n :]
        for i in range(n):
            c = np.uint64(buffers.chosen[i])  # unsigned, which spares a test for wrapping round
            residual[i] = reading - level[c]
            variance[i] = map_variance[c] + noise
            log_odds[i] += detected * map_odds[c]
            thinned[i] += detected * min(map_odds[c] + f32(THINNED_SHIFT), f32(THINNED_CAP))
            product[i] += strength * map_strength[c]


@fast_inline
def _burst_strength(cells: CellMap, queries: Queries, q: int, a: int) -> f32:
    level = queries.level_dbm[q, a] - queries.gain_prior[q, 0]
    return queries.heard[q, a] * _strength_of(level - cells.zero_strength_dbm[a])


@fast_inline
def _fit_gains(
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
def _score_chosen(
    cells: CellMap,
    queries: Queries,
    q: int,
    heard: NDArray[np.int64],
    count: int,
    buffers: Buffers,
) -> f32:
    """Set `before_doors` to the logarithm of (1), with doors as variance. Returns the best."""
    score, gain, chosen = buffers.before_doors, buffers.gain, buffers.chosen
    n = -(-count // VECTOR_CELLS) * VECTOR_CELLS
    for i in range(count, n):
        chosen[i] = chosen[0]
    _gather_links(cells, queries, q, heard, n, buffers)
    _fit_gains(cells, queries, q, heard, n, buffers)

    centre, scale2, degrees = queries.gain_prior[q, 0], queries.gain_prior[q, 1], queries.degrees[q]
    for i in range(n):
        score[i] = _log_student(gain[i] - centre, scale2, f32(GAIN_DEGREES))
    k = n_plus_k = f32(DETECTION_SHAPE)
    sum_of_squares = f32(0)
    for j, a in enumerate(heard):
        ap_weight = cells.ap_weight[a]
        n_plus_k += ap_weight * queries.heard[q, a]
        sum_of_squares += ap_weight * _burst_strength(cells, queries, q, a) ** 2
        residual, variance = buffers.link_residual[j * n :], buffers.link_variance[j * n :]
        for i in range(n):
            score[i] += ap_weight * _log_student(residual[i] - gain[i], variance[i], degrees)

    constant = f32(math.lgamma(n_plus_k) - math.lgamma(k)) + k * log(k)
    norm = np.sqrt(sum_of_squares)
    best = f32(-np.inf)
    for i in range(count):
        c = chosen[i]
        m = cells.expected_heard[c]
        usual = cells.log_none_heard[c] + buffers.log_odds[i] + m - n_plus_k * log(m + k) + constant
        thinned = cells.log_none_heard_thinned[c] + buffers.thinned_log_odds[i]
        detection = max(usual, thinned + f32(THINNED_LOG_PRIOR))
        cosine = buffers.strength_product[i] / (norm * cells.strength_norm[c] + f32(1e-9))
        score[i] = queries.exponent[q] * (score[i] + f32(DETECTION_WEIGHT) * detection)
        score[i] += cells.log_prior[c] - queries.cosine_weight[q] * log(f32(MAX_COSINE) - cosine)
        best = max(best, score[i])
    return best


@fast_inline
def _choose_cells(groups: CellGroups, threshold: f32, buffers: Buffers) -> int:
    """List the cells of the groups that scored above `threshold`. Returns how many there are."""
    count = 0
    for group in range(len(groups.first_member) - 1):
        if not buffers.before_doors[group] < threshold:
            for c in groups.member[groups.first_member[group] : groups.first_member[group + 1]]:
                buffers.chosen[count] = c
                count += 1
    return count


@fast_inline
def _sum_out_doors(
    cells: CellMap, doors: CellDoors, queries: Queries, q: int, i: int, buffers: Buffers
) -> f32:
    """What the sum over s in (2) adds to one cell's score. Also finds each door's posterior.

    Doors are taken strongest first. Each is summed over both states, with the earlier ones in
    their likelier state and the later ones still as variance, so the cost is linear in doors.
    """
    residual, variance, degrees = buffers.residual, buffers.variance, queries.degrees[q]
    c = buffers.chosen[i]
    slots = range(doors.first_slot[c], doors.first_slot[c + 1])
    for entry in range(doors.first_effect[slots.start], doors.first_effect[slots.stop]):
        a = doors.ap[entry]
        residual[a] = queries.level_dbm[q, a] - cells.level_dbm[a, c] - buffers.gain[i]
        variance[a] = cells.variance_db2[a, c] + queries.noise_db2[q]
    total = f32(0)
    for slot in slots:
        usual = cells.open_probability[doors.door[slot]]
        entries = range(doors.first_effect[slot], doors.first_effect[slot + 1])
        if_open = if_closed = f32(0)
        for entry in entries:
            a, effect = doors.ap[entry], doors.effect_db[entry]
            if queries.heard[q, a] > 0:
                undecided = _log_student(residual[a], variance[a], degrees)
                door_variance = usual * (f32(1) - usual) * effect**2
                variance[a] = max(variance[a] - door_variance, f32(MIN_VARIANCE_DB2))
                residual[a] += usual * effect  # now for the closed door, by (3)
                closed = _log_student(residual[a], variance[a], degrees)
                opened = _log_student(residual[a] - effect, variance[a], degrees)
                if_closed += cells.ap_weight[a] * (closed - undecided)
                if_open += cells.ap_weight[a] * (opened - undecided)
        prior = queries.open_probability[q, doors.door[slot]]
        if_open += log(prior + f32(1e-30))
        if_closed += log(f32(1) - prior + f32(1e-30))
        odds_of_other = np.exp(-abs(if_open - if_closed))
        total += max(if_open, if_closed) + log(f32(1) + odds_of_other)
        if if_open > if_closed:
            buffers.open_probability[slot] = f32(1) / (f32(1) + odds_of_other)
            for entry in entries:
                residual[doors.ap[entry]] -= doors.effect_db[entry]
        else:
            buffers.open_probability[slot] = odds_of_other / (f32(1) + odds_of_other)
    return total


@fast_kernel
def infer(
    cells: CellMap,
    groups: CellGroups,
    doors: CellDoors,
    queries: Queries,
    start: int,
    stop: int,
    answers: Answers,
    buffers: Buffers,
) -> int:
    """Answer queries `start` to `stop`.

    Returns how many entries of `buffers.chosen` and `buffers.posterior` hold the last posterior.
    """
    count = 0
    for q in range(start, stop):
        heard_count = 0
        for a in range(len(cells.ap_weight)):
            if queries.heard[q, a] > 0:
                buffers.heard_aps[heard_count] = a
                heard_count += 1
        heard = buffers.heard_aps[:heard_count]

        count = len(groups.summary.log_prior)
        for group in range(count):
            buffers.chosen[group] = group
        best = _score_chosen(groups.summary, queries, q, heard, count, buffers)
        count = _choose_cells(groups, best - queries.exponent[q] * f32(GROUP_WINDOW_NATS), buffers)
        best = _score_chosen(cells, queries, q, heard, count, buffers)

        chosen, posterior = buffers.chosen[:count], buffers.posterior[:count]
        door_threshold = best - queries.exponent[q] * f32(DOOR_WINDOW_NATS)
        for i, c in enumerate(chosen):
            posterior[i] = buffers.before_doors[i]
            if posterior[i] > door_threshold and doors.first_slot[c] < doors.first_slot[c + 1]:
                gained = _sum_out_doors(cells, doors, queries, q, i, buffers)
                posterior[i] += queries.exponent[q] * gained
        answers.cell[q] = chosen[normalize(posterior)]

        x, y, answers.spread[q] = geometric_median(cells.position, chosen, posterior)
        answers.position[q, 0], answers.position[q, 1] = x, y
        answers.position[q, 2] = most_probable_floor(cells.position[2], chosen, posterior)
        moments = gain_moments(buffers.gain, buffers.precision, posterior)
        answers.gain[q, 0], answers.gain[q, 1] = moments
        for i, c in enumerate(chosen):
            answers.at_reference_point[q] += posterior[i] * cells.is_reference_point[c]
            if buffers.before_doors[i] > door_threshold:  # elsewhere a door keeps its prior
                for slot in range(doors.first_slot[c], doors.first_slot[c + 1]):
                    door = doors.door[slot]
                    change = buffers.open_probability[slot] - queries.open_probability[q, door]
                    answers.open_probability[q, door] += posterior[i] * change
    return count
