"""The kernel that answers queries.

Groups of cells are scored first, and then only the cells of the likely groups. Their rows of the
map are copied together, so that every loop over them vectorizes.
"""

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64  # as an index, it spares a test for wrapping round
from numpy.typing import NDArray

from doorwave_base.fastmath import log
from doorwave_base.kernels import fast_inline, fast_kernel
from localization.joint.buffers import VECTOR_CELLS, Buffers
from localization.joint.cell_map import CellGroups, CellMap, Floats
from localization.joint.door_states import DOOR_WINDOW_NATS, average_doors, decide_doors
from localization.joint.doors import CellDoors
from localization.joint.likelihood import (
    fit_gains,
    gather_links,
    score_detection,
    score_links,
    score_prior,
)
from localization.joint.posterior import (
    gain_moments,
    geometric_median,
    most_probable_floor,
    normalize,
)
from localization.joint.queries import Answers, Queries
from localization.joint.similarity import compare_with_points

# A group is opened if its log likelihood is within this of the best. It covers the error of scoring
# a group as one cell. Empirical.
GROUP_WINDOW_NATS = 20.0
MISFIT_PRIOR_READINGS = 4.0  # imagined readings that fit as expected, to steady a short scan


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
        average_doors(doors, queries, q, count, answers, buffers)
    return count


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
        gather_links(scored, queries, q, heard, n, buffers)
        fit_gains(scored, queries, q, heard, n, buffers)
        score_links(scored, queries, q, heard, n, buffers)
        score_detection(scored, queries, q, heard, n, buffers)
        score_prior(scored, queries.similarity_weight[q], n, buffers)
        _score_before_doors(exponent, count, buffers)
    if len(doors.door):
        for i in range(count):
            if buffers.before_doors[i] > -exponent * f32(DOOR_WINDOW_NATS):
                buffers.log_likelihood[i] += decide_doors(cells, doors, queries, q, i, n, buffers)
        score_links(cells, queries, q, heard, n, buffers)
    for i in range(count):
        buffers.log_likelihood[i] += buffers.log_readings[i]
    return count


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
