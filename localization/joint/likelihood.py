"""The posterior over cells for one burst, with the device's gain and the doors summed out.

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

Groups of cells are scored first, and then the cells of the likely groups. Their rows of the map are
copied together, so that every loop over them vectorizes.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from doorwave_base.fastmath import log
from doorwave_base.kernels import fast_inline, fast_kernel
from localization.joint.cell_map import CellGroups, CellMap, Floats
from localization.joint.doors import CellDoors
from localization.joint.posterior import (
    gain_moments,
    geometric_median,
    most_probable_floor,
    normalize,
)
from localization.joint.queries import Answers, Queries
from localization.joint.similarity import cell_similarity, compare_with_points

GAIN_DEGREES = 2.0  # of the gain's prior: heavy tails, for a phone in a pocket
UNKNOWN_GAIN_DB2 = 25.0  # extra variance of the readings, before the gain has been estimated
MIN_VARIANCE_DB2 = 0.1  # rounding to whole dB leaves 1/12
# How far below the best, in log likelihood, a group is opened and a cell has its doors summed out.
# They cover the error of scoring a group as one cell, and doors as variance. Empirical.
GROUP_WINDOW_NATS, DOOR_WINDOW_NATS = 20.0, 14.0
MISFIT_PRIOR_READINGS = 4.0  # imagined readings that fit as expected, to steady a short scan
VECTOR_CELLS = 32  # lists of cells are padded to a multiple, so that no loop has a scalar tail


class Buffers(NamedTuple):
    """One thread's working arrays. Up to `log_odds`, entry i is for cell `chosen[i]`."""

    chosen: NDArray[np.int64]
    posterior: Floats
    log_likelihood: Floats
    log_prior: Floats
    """With the similarity."""
    before_doors: Floats
    """The logarithm of (1), with doors as variance."""
    gain: Floats
    precision: Floats
    weighted_residual: Floats
    log_odds: Floats
    link_residual: Floats
    """(heard access point, chosen cell), flat; before the gain."""
    link_variance: Floats
    heard_aps: NDArray[np.int64]
    residual: Floats
    """(access point,), in the cell whose doors are being summed out."""
    variance: Floats
    open_probability: Floats
    """(slot,)"""
    similarity: Floats
    """(reference point,)"""
    point_total: Floats

    @classmethod
    def allocate(cls, cells: CellMap, doors: CellDoors) -> Self:
        aps, count = cells.level_dbm.shape
        count += VECTOR_CELLS
        by_cell = [np.empty(count, np.int64), *np.empty((8, count), f32)]
        by_ap = [np.empty(aps, np.int64), *np.empty((2, aps), f32)]
        by_link = np.empty((2, aps * count), f32)
        by_slot = np.empty(len(doors.door), f32)
        by_point = np.empty((2, len(cells.unheard_strength)), f32)
        return cls._make([*by_cell, *by_link, *by_ap, by_slot, *by_point])


@fast_inline
def _log_student(residual: f32, variance: f32, degrees: f32) -> f32:
    """The log density of Student's t, but for a constant."""
    tail = f32(1) + residual * residual / (degrees * variance)
    return f32(-0.5) * ((degrees + f32(1)) * log(tail) + log(variance))


@fast_inline
def _log_reading(residual: f32, variance: f32, degrees: f32, skew: f32) -> f32:
    """The same for the two-piece t of Fernández and Steel (1998), whose lower tail is longer."""
    skewed = residual * (skew if residual > 0 else f32(1) / skew)
    return _log_student(skewed, variance, degrees)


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
            c = np.uint64(buffers.chosen[i])  # unsigned, which spares a test for wrapping round
            residual[i] = reading - level[c]
            variance[i] = map_variance[c] + noise
            log_odds[i] += detected * map_odds[c]


@fast_inline
def _log_detection(cells: CellMap, c: int, log_odds: f32, heard_count: f32) -> f32:
    """Equation (4), whose first sum is `log_odds`."""
    best = f32(-np.inf)
    for b, shift in enumerate(cells.detection_shifts):
        best = max(best, heard_count * shift + cells.log_none_heard[c, b])
    return log_odds + best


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
def _score_links(
    cells: CellMap, queries: Queries, q: int, heard: NDArray[np.int64], n: int, buffers: Buffers
) -> None:
    """Set `log_likelihood` to the terms of (2) for the gain and the readings."""
    score, gain = buffers.log_likelihood, buffers.gain
    centre, scale2, degrees = queries.gain_prior[q, 0], queries.gain_prior[q, 1], queries.degrees[q]
    for i in range(n):
        score[i] = _log_student(gain[i] - centre, scale2, f32(GAIN_DEGREES))
    skew = queries.skew[q]
    for j, a in enumerate(heard):
        ap_weight = cells.ap_weight[a]
        residual, variance = buffers.link_residual[j * n :], buffers.link_variance[j * n :]
        for i in range(n):
            score[i] += ap_weight * _log_reading(residual[i] - gain[i], variance[i], degrees, skew)


@fast_inline
def _score_cells(
    cells: CellMap, queries: Queries, q: int, heard: NDArray[np.int64], count: int, buffers: Buffers
) -> f32:
    """Add detection and the prior, to complete `before_doors`. Returns the best."""
    heard_count = f32(0)
    for a in heard:
        heard_count += cells.ap_weight[a] * queries.heard[q, a]
    best = f32(-np.inf)
    for i in range(count):
        c = buffers.chosen[i]
        detection = _log_detection(cells, c, buffers.log_odds[i], heard_count)
        similarity = log(cell_similarity(cells, c, buffers.similarity))
        buffers.log_likelihood[i] += queries.detection_weight[q] * detection
        buffers.log_prior[i] = cells.log_prior[c] + queries.similarity_weight[q] * similarity
        score = queries.exponent[q] * buffers.log_likelihood[i] + buffers.log_prior[i]
        buffers.before_doors[i] = score
        best = max(best, score)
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
    residual, variance = buffers.residual, buffers.variance
    degrees, skew = queries.degrees[q], queries.skew[q]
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
                undecided = _log_reading(residual[a], variance[a], degrees, skew)
                door_variance = usual * (f32(1) - usual) * effect**2
                variance[a] = max(variance[a] - door_variance, f32(MIN_VARIANCE_DB2))
                residual[a] += usual * effect  # now for the closed door, by (3)
                closed = _log_reading(residual[a], variance[a], degrees, skew)
                opened = _log_reading(residual[a] - effect, variance[a], degrees, skew)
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


@fast_inline
def _misfit(
    cells: CellMap, queries: Queries, q: int, heard: NDArray[np.int64], c: int, gain: f32
) -> f32:
    """The mean of r² / variance in cell `c`, with large residuals damped as Student's t does."""
    total = count = f32(MISFIT_PRIOR_READINGS)
    degrees = queries.degrees[q]
    for a in heard:
        residual = queries.level_dbm[q, a] - cells.level_dbm[a, c] - gain
        square = residual**2 / (cells.variance_db2[a, c] + queries.noise_db2[q])
        total += cells.ap_weight[a] * (degrees + f32(1)) * log(f32(1) + square / degrees)
        count += cells.ap_weight[a]
    return total / count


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
        compare_with_points(cells, queries, q, heard, buffers.similarity, buffers.point_total)

        count = len(groups.summary.log_prior)
        for group in range(count):
            buffers.chosen[group] = group
        exponent, best = queries.exponent[q], f32(0)
        for stage in range(2):  # a loop, so that the scoring is compiled once
            scored = cells if stage else groups.summary
            if stage:
                count = _choose_cells(groups, best - exponent * f32(GROUP_WINDOW_NATS), buffers)
            padded = -(-count // VECTOR_CELLS) * VECTOR_CELLS
            for i in range(count, padded):
                buffers.chosen[i] = buffers.chosen[0]
            _gather_links(scored, queries, q, heard, padded, buffers)
            _fit_gains(scored, queries, q, heard, padded, buffers)
            _score_links(scored, queries, q, heard, padded, buffers)
            best = _score_cells(scored, queries, q, heard, count, buffers)

        chosen, posterior = buffers.chosen[:count], buffers.posterior[:count]
        door_threshold = best - exponent * f32(DOOR_WINDOW_NATS)
        for i, c in enumerate(chosen):
            has_doors = doors.first_slot[c] < doors.first_slot[c + 1]
            if has_doors and buffers.before_doors[i] > door_threshold:
                buffers.log_likelihood[i] += _sum_out_doors(cells, doors, queries, q, i, buffers)

        trials, top = answers.trials[q], 0
        for trial in range(len(trials) + 1):  # the query's own exponent comes last, and stays
            exponent = trials[trial, 0] if trial < len(trials) else queries.exponent[q]
            for i in range(count):
                posterior[i] = exponent * buffers.log_likelihood[i] + buffers.log_prior[i]
            top = normalize(posterior)
            x, y, spread = geometric_median(cells.position, chosen, posterior)
            if trial < len(trials):
                trials[trial, 1], trials[trial, 2], trials[trial, 3] = x, y, spread
            answers.position[q, 0], answers.position[q, 1], answers.spread[q] = x, y, spread
        answers.cell[q] = chosen[top]
        answers.misfit[q] = _misfit(cells, queries, q, heard, chosen[top], buffers.gain[top])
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
