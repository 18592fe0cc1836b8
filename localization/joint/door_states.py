"""The sum over door states in equation (2) of `likelihood`, at a cost that is linear in doors."""

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64  # as an index, it spares a test for wrapping round

from doorwave_base.fastmath import log
from doorwave_base.kernels import fast_inline
from localization.joint.buffers import Buffers
from localization.joint.cell_map import CellMap
from localization.joint.doors import CellDoors
from localization.joint.likelihood import skewed
from localization.joint.queries import Answers, Queries

# Doors are summed out in the cells whose log likelihood is within this of the best. It covers the
# error of scoring doors as variance. Empirical.
DOOR_WINDOW_NATS = 14.0
MIN_VARIANCE_DB2 = 0.1  # rounding to whole dB leaves 1/12


@fast_inline
def decide_doors(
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
                if_closed = scale2 + skewed(closed, skew) ** 2
                if_open = scale2 + skewed(closed - effect, skew) ** 2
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
def average_doors(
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
