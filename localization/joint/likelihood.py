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
from numpy import uint64 as u64  # as an index, it spares a test for wrapping round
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
    x: Floats
    y: Floats
    posterior: Floats
    log_readings: Floats
    """The terms of (2) for the gain and the readings."""
    log_likelihood: Floats
    """Its other terms at first, and all of them in the end."""
    log_prior: Floats
    """With the similarity."""
    before_doors: Floats
    """The logarithm of (1) with doors as variance, less that of the best cell."""
    gain: Floats
    precision: Floats
    weighted_residual: Floats
    log_odds: Floats
    link_residual: Floats
    """(heard access point, chosen cell), flat; before the gain."""
    link_variance: Floats
    heard_aps: NDArray[np.int64]
    heard_rank: NDArray[np.int64]
    """(access point,): its index in `heard_aps`, or -1."""
    open_probability: Floats
    """(slot,)"""
    similarity: Floats
    """(reference point,)"""
    point_total: Floats

    @classmethod
    def allocate(cls, cells: CellMap, doors: CellDoors) -> Self:
        aps, count = cells.level_dbm.shape
        count += VECTOR_CELLS
        by_cell = [np.empty(count, np.int64), *np.empty((11, count), f32)]
        by_ap = np.empty((2, aps), np.int64)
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
def _skewed(residual: f32, skew: f32) -> f32:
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
            c = u64(buffers.chosen[i])
            residual[i] = reading - level[c]
            variance[i] = map_variance[c] + noise
            log_odds[i] += detected * map_odds[c]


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
            skewed = _skewed(residual[i] - gain[i], skew)
            score[i] += ap_weight * _log_student(skewed, variance[i], degrees)


@fast_inline
def _score_detection(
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
def _score_prior(cells: CellMap, similarity_weight: f32, n: int, buffers: Buffers) -> None:
    """Set `log_prior`."""
    log_prior = buffers.log_prior
    for i in range(n):
        log_prior[i] = cell_similarity(cells, buffers.chosen[i], buffers.similarity)
    for i in range(n):
        log_prior[i] = similarity_weight * log(log_prior[i])
    for i in range(n):
        log_prior[i] += cells.log_prior[u64(buffers.chosen[i])]


@fast_inline
def _score_before_doors(exponent: f32, count: int, buffers: Buffers) -> None:
    """Set `before_doors`."""
    best = f32(-np.inf)
    for i in range(count):
        log_likelihood = buffers.log_readings[i] + buffers.log_likelihood[i]
        buffers.before_doors[i] = exponent * log_likelihood + buffers.log_prior[i]
        best = max(best, buffers.before_doors[i])
    for i in range(count):
        buffers.before_doors[i] -= best


@fast_inline
def _list_heard(heard_share: Floats, buffers: Buffers) -> int:
    """Set `heard_aps` and `heard_rank`. Returns how many access points were heard."""
    count = 0
    for a in range(len(heard_share)):
        buffers.heard_rank[a] = -1
        if heard_share[a] > 0:
            buffers.heard_aps[count], buffers.heard_rank[a] = a, count
            count += 1
    return count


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
def _decide_doors(
    cells: CellMap, doors: CellDoors, queries: Queries, q: int, i: int, n: int, buffers: Buffers
) -> f32:
    """Put each door of one cell in its likelier state, and find its posterior.

    Doors are taken strongest first. Each is summed over both states, with the earlier ones in
    their likelier state and the later ones still as variance, so the cost is linear in doors.
    The cell's links are left in the likelier states, to be scored again. Returns the rest of the
    sum over s in (2): the log prior of those states, and what the other states add.
    """
    residual, variance = buffers.link_residual, buffers.link_variance
    degrees, skew = queries.degrees[q], queries.skew[q]
    c, gain = u64(buffers.chosen[i]), buffers.gain[i]
    total = f32(0)
    for slot in range(u64(doors.first_slot[c]), u64(doors.first_slot[c + u64(1)])):
        door = u64(doors.door[slot])
        usual = cells.open_probability[door]
        entries = range(u64(doors.first_effect[slot]), u64(doors.first_effect[slot + u64(1)]))
        log_ratio = f32(0)
        for entry in entries:
            a, effect = u64(doors.ap[entry]), doors.effect_db[entry]
            if buffers.heard_rank[a] >= 0:
                link = u64(buffers.heard_rank[a] * n + i)
                door_variance = usual * (f32(1) - usual) * effect**2
                variance[link] = max(variance[link] - door_variance, f32(MIN_VARIANCE_DB2))
                residual[link] += usual * effect  # now for the closed door, by (3)
                closed, scale2 = residual[link] - gain, degrees * variance[link]
                if_closed = scale2 + _skewed(closed, skew) ** 2
                if_open = scale2 + _skewed(closed - effect, skew) ** 2
                log_ratio += cells.ap_weight[a] * log(if_closed / if_open)
        prior_open = queries.open_probability[q, door] + f32(1e-30)
        prior_closed = f32(1) - queries.open_probability[q, door] + f32(1e-30)
        log_odds = f32(0.5) * (degrees + f32(1)) * log_ratio + log(prior_open / prior_closed)
        is_open = log_odds > 0
        odds_of_other = np.exp(-abs(log_odds))
        total += log((prior_open if is_open else prior_closed) * (f32(1) + odds_of_other))
        buffers.open_probability[slot] = (f32(1) if is_open else odds_of_other) / (
            f32(1) + odds_of_other
        )
        if is_open:
            for entry in entries:
                rank = buffers.heard_rank[u64(doors.ap[entry])]
                if rank >= 0:
                    residual[u64(rank * n + i)] -= doors.effect_db[entry]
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


@fast_inline
def _score_likely_cells(
    cells: CellMap,
    groups: CellGroups,
    doors: CellDoors,
    queries: Queries,
    q: int,
    heard: NDArray[np.int64],
    buffers: Buffers,
) -> int:
    """Choose cells, and set their `log_likelihood` and `log_prior`. Returns how many there are."""
    compare_with_points(cells, queries, q, heard, buffers.similarity, buffers.point_total)
    count = n = len(groups.summary.log_prior)
    for group in range(count):
        buffers.chosen[group] = group
    exponent = queries.exponent[q]
    for stage in range(2):  # groups and then cells, in a loop so that the scoring is compiled once
        scored = cells if stage else groups.summary
        if stage:
            count = _choose_cells(groups, -exponent * f32(GROUP_WINDOW_NATS), buffers)
        n = -(-count // VECTOR_CELLS) * VECTOR_CELLS
        for i in range(count, n):
            buffers.chosen[i] = buffers.chosen[0]
        _gather_links(scored, queries, q, heard, n, buffers)
        _fit_gains(scored, queries, q, heard, n, buffers)
        _score_links(scored, queries, q, heard, n, buffers)
        _score_detection(scored, queries, q, heard, n, buffers)
        _score_prior(scored, queries.similarity_weight[q], n, buffers)
        _score_before_doors(exponent, count, buffers)
    if len(doors.door):
        for i in range(count):
            if buffers.before_doors[i] > -exponent * f32(DOOR_WINDOW_NATS):
                buffers.log_likelihood[i] += _decide_doors(cells, doors, queries, q, i, n, buffers)
        _score_links(cells, queries, q, heard, n, buffers)
    for i in range(count):
        buffers.log_likelihood[i] += buffers.log_readings[i]
    return count


@fast_inline
def _find_position(
    cells: CellMap, queries: Queries, q: int, count: int, answers: Answers, buffers: Buffers
) -> int:
    """Set `posterior` by (1), and answer with its position. Returns the index of its greatest."""
    chosen, posterior = buffers.chosen[:count], buffers.posterior[:count]
    for i in range(count):
        c = u64(chosen[i])
        buffers.x[i], buffers.y[i] = cells.position[0, c], cells.position[1, c]
    trials, top = answers.trials[q], 0
    for trial in range(len(trials) + 1):  # the query's own exponent comes last, and stays
        exponent = trials[trial, 0] if trial < len(trials) else queries.exponent[q]
        for i in range(count):
            posterior[i] = exponent * buffers.log_likelihood[i] + buffers.log_prior[i]
        top = normalize(posterior)
        x, y, spread = geometric_median(buffers.x, buffers.y, posterior)
        if trial < len(trials):
            trials[trial, 1], trials[trial, 2], trials[trial, 3] = x, y, spread
        answers.position[q, 0], answers.position[q, 1], answers.spread[q] = x, y, spread
    answers.position[q, 2] = most_probable_floor(cells.position[2], chosen, posterior)
    return top


@fast_inline
def _average_doors(
    doors: CellDoors, queries: Queries, q: int, count: int, answers: Answers, buffers: Buffers
) -> None:
    """Each door's posterior, over all cells. Where it was not summed out, it keeps its prior."""
    prior, average = queries.open_probability[q], answers.open_probability[q]
    for i in range(count):
        if buffers.before_doors[i] > -queries.exponent[q] * f32(DOOR_WINDOW_NATS):
            c = u64(buffers.chosen[i])
            for slot in range(u64(doors.first_slot[c]), u64(doors.first_slot[c + u64(1)])):
                door = u64(doors.door[slot])
                change = buffers.open_probability[slot] - prior[door]
                average[door] += buffers.posterior[i] * change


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
        heard = buffers.heard_aps[: _list_heard(queries.heard[q], buffers)]
        count = _score_likely_cells(cells, groups, doors, queries, q, heard, buffers)
        top = _find_position(cells, queries, q, count, answers, buffers)
        answers.cell[q] = buffers.chosen[top]
        answers.misfit[q] = _misfit(cells, queries, q, heard, answers.cell[q], buffers.gain[top])
        moments = gain_moments(buffers.gain, buffers.precision, buffers.posterior[:count])
        answers.gain[q, 0], answers.gain[q, 1] = moments
        at_point = f32(0)
        for i in range(count):
            at_point += buffers.posterior[i] * cells.is_reference_point[u64(buffers.chosen[i])]
        answers.at_reference_point[q] = at_point
        _average_doors(doors, queries, q, count, answers, buffers)
    return count
