"""The posterior over cells for one burst, with the device's gain and the doors summed out.

Every loop over cells is single precision and free of branches and calls, so it vectorizes.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from doorwave_base.kernels import fast_inline, fast_kernel
from localization.joint.doors import DoorTable
from localization.joint.mapping import Grid

Floats = NDArray[np.float32]

HEARING_WEIGHT = 0.5  # whether an access point is heard says much that its level says too
SENSITIVITY_COUNT = 8.0  # shape of the gamma prior on how much of the usual a device hears
GAIN_TAILS = 2.0
DOOR_NATS = 7.0  # doors are summed out in cells this close to the best
NEGLIGIBLE_NATS = 11.0


class Queries(NamedTuple):
    """One row per burst."""

    level: Floats
    """(burst, access point) in dBm; NaN is not heard."""
    heard: Floats
    """(burst, access point): the share of its scans that heard it."""
    noise: Floats
    """Variance of its levels."""
    temper: Floats
    """The power of its likelihood, below 1 where links' errors are not independent."""
    tails: Floats
    """Degrees of freedom of the Student t."""
    gain: Floats
    """(burst, 2): centre and squared scale of the prior on its gain."""
    open_chance: Floats
    """(burst, door)"""


class Answers(NamedTuple):
    place: Floats
    """(burst, 3)"""
    spread: Floats
    """Mean distance of the posterior from `place`."""
    gain: Floats
    """(burst, 2): mean, and variance."""
    open_chance: Floats
    cell: NDArray[np.int64]
    """The likeliest."""
    revisit: Floats
    """The probability of being at a survey spot."""


class Scratch(NamedTuple):
    posterior: Floats
    """(cell,): left holding the last query's."""
    by_cell: Floats
    by_link: Floats
    by_slot: Floats
    likely: NDArray[np.int64]


@fast_inline
def _log(x: f32) -> f32:
    """To 1e-4, from the exponent's bits and a short series in the mantissa."""
    bits = f32(x).view(np.int32)
    exponent = np.int32(bits - 0x3F3504F3) >> 23
    mantissa = np.int32(bits - (exponent << 23)).view(f32)
    t = (mantissa - f32(1)) / (mantissa + f32(1))
    return f32(np.int32(exponent)) * f32(0.6931472) + t * (f32(2) + f32(0.677) * t * t)


@fast_inline
def _student(error: f32, variance: f32, tails: f32) -> f32:
    """Log density, but for a constant."""
    far = f32(1) + error * error / (tails * variance)
    return f32(-0.5) * ((tails + f32(1)) * _log(far) + _log(variance))


@fast_inline
def _precision(error: f32, variance: f32, tails: f32) -> f32:
    """The weight that the Student t gives a reading: a deep drop gets next to none."""
    return (tails + f32(1)) / (tails * variance + error * error)


@fast_inline
def _shrunk_gain(pull: f32, precision: f32, centre: f32, scale2: f32) -> f32:
    """The gain that balances the readings' pull against its heavy-tailed prior."""
    pull -= centre * precision
    away = pull / (precision + f32(0.05) / scale2)
    return centre + pull / (precision + _precision(away, scale2, f32(GAIN_TAILS)))


@fast_inline
def _score_cells(grid: Grid, queries: Queries, q: int, work: Floats) -> None:
    """Fill `work` with each cell's log likelihood, best gain, and that gain's precision.

    Doors count here only as extra variance.
    """
    score, gain, precision, pull = work[0], work[1], work[2], work[3]
    noise, tails = queries.noise[q], queries.tails[q]
    centre, scale2 = queries.gain[q, 0], queries.gain[q, 1]
    cells, links = len(score), len(grid.weight)
    for c in range(cells):
        gain[c] = centre
    for slack in (f32(25), f32(0)):  # the first pass knows nothing of the gain
        for c in range(cells):
            precision[c] = pull[c] = 0
        for a in range(links):
            if queries.heard[q, a] > 0:
                reading, weight = queries.level[q, a], grid.weight[a]
                level, variance = grid.level[a], grid.variance[a]
                for c in range(cells):
                    error = reading - level[c]
                    w = weight * _precision(error - gain[c], variance[c] + noise + slack, tails)
                    precision[c] += w
                    pull[c] += w * error
        for c in range(cells):
            gain[c] = _shrunk_gain(pull[c], precision[c], centre, scale2)

    count = f32(SENSITIVITY_COUNT)
    for a in range(links):
        count += grid.weight[a] * queries.heard[q, a]
    for c in range(cells):
        usual = grid.audible[c]
        hearing = grid.silence[c] + usual - count * _log(usual + f32(SENSITIVITY_COUNT))
        score[c] = f32(HEARING_WEIGHT) * hearing + _student(
            gain[c] - centre, scale2, f32(GAIN_TAILS)
        )
    for a in range(links):
        if queries.heard[q, a] > 0:
            reading, weight = queries.level[q, a], grid.weight[a]
            share = f32(HEARING_WEIGHT) * queries.heard[q, a]
            level, variance, odds = grid.level[a], grid.variance[a], grid.heard_odds[a]
            for c in range(cells):
                fit = _student(reading - level[c] - gain[c], variance[c] + noise, tails)
                score[c] += weight * (fit + share * odds[c])


@fast_inline
def _sum_out_doors(
    grid: Grid,
    table: DoorTable,
    queries: Queries,
    q: int,
    c: int,
    gain: f32,
    links: Floats,
    opened: Floats,
) -> f32:
    """What deciding the cell's doors adds to its log likelihood; `opened` gets their posteriors.

    Doors are taken strongest first. Each is summed over both positions, with the earlier ones in
    their likelier position and the later ones still as variance, so the cost is linear in doors.
    """
    error, variance, tails = links[0], links[1], queries.tails[q]
    slots = range(table.first_slot[c], table.first_slot[c + 1])
    for entry in range(table.first_link[slots.start], table.first_link[slots.stop]):
        a = table.link[entry]
        error[a] = queries.level[q, a] - grid.level[a, c] - gain
        variance[a] = grid.variance[a, c] + queries.noise[q]
    total = f32(0)
    for slot in slots:
        usual, chance = grid.open_chance[table.door[slot]], queries.open_chance[q, table.door[slot]]
        entries = range(table.first_link[slot], table.first_link[slot + 1])
        if_open = if_closed = f32(0)
        for entry in entries:
            a, effect = table.link[entry], table.effect_db[entry]
            if queries.heard[q, a] > 0:
                undecided = _student(error[a], variance[a], tails)
                variance[a] = max(variance[a] - usual * (f32(1) - usual) * effect**2, f32(0.1))
                error[a] += usual * effect
                if_closed += grid.weight[a] * (_student(error[a], variance[a], tails) - undecided)
                if_open += grid.weight[a] * (
                    _student(error[a] - effect, variance[a], tails) - undecided
                )
        if_open += _log(chance + f32(1e-30))
        if_closed += _log(f32(1) - chance + f32(1e-30))
        other = np.exp(-abs(if_open - if_closed))
        total += max(if_open, if_closed) + _log(f32(1) + other)
        opened[slot] = (f32(1) if if_open > if_closed else other) / (f32(1) + other)
        if if_open > if_closed:
            for entry in entries:
                error[table.link[entry]] -= table.effect_db[entry]
    return total


@fast_inline
def _tempered(score: Floats, temper: f32, log_prior: Floats, out: Floats) -> f32:
    best = f32(-np.inf)
    for c in range(len(out)):
        out[c] = temper * score[c] + log_prior[c]
        best = max(best, out[c])
    return best


@fast_inline
def _centre(
    grid: Grid, likely: NDArray[np.int64], weight: Floats, answers: Answers, q: int
) -> None:
    """The point of least expected distance, by Weiszfeld's steps from the mean; and its floor."""
    xs, ys, floors = grid.place[0], grid.place[1], grid.place[2]
    x = y = spread = floor = f32(0)
    for step in range(5):
        sum_x = sum_y = total = spread = f32(0)
        for c in likely:
            distance = np.sqrt((xs[c] - x) ** 2 + (ys[c] - y) ** 2 + f32(0.03))
            pull = weight[c] / distance if step else weight[c]
            sum_x, sum_y, total = sum_x + pull * xs[c], sum_y + pull * ys[c], total + pull
            spread += weight[c] * distance
        x, y = sum_x / total, sum_y / total
    most = mass = f32(0)
    for i, c in enumerate(likely):  # cells are in order of floor
        mass = mass + weight[c] if i and floors[c] == floors[likely[i - 1]] else weight[c]
        if mass > most:
            most, floor = mass, floors[c]
    answers.place[q, 0], answers.place[q, 1], answers.place[q, 2] = x, y, floor
    answers.spread[q] = spread


@fast_kernel
def infer(
    grid: Grid,
    table: DoorTable,
    queries: Queries,
    log_prior: Floats,
    start: int,
    stop: int,
    answers: Answers,
    scratch: Scratch,
) -> None:
    """Answer queries `start` to `stop`."""
    weight, work, links, opened, likely = scratch
    score, gain, precision, early = work[0], work[1], work[2], work[3]
    for q in range(start, stop):
        _score_cells(grid, queries, q, work)
        best = _tempered(score, queries.temper[q], log_prior, early)
        near = best - f32(DOOR_NATS)
        for c in range(len(score)):
            weight[c] = early[c]
            if early[c] > near and table.first_slot[c] < table.first_slot[c + 1]:
                doors = _sum_out_doors(grid, table, queries, q, c, gain[c], links, opened)
                weight[c] += queries.temper[q] * doors
        best = f32(-np.inf)
        for c in range(len(score)):
            if weight[c] > best:
                best, answers.cell[q] = weight[c], c

        count, total = 0, f32(0)
        for c in range(len(score)):
            if weight[c] > best - f32(NEGLIGIBLE_NATS):
                weight[c] = np.exp(weight[c] - best)
                likely[count] = c
                count, total = count + 1, total + weight[c]
            else:
                weight[c] = 0
        mean = square = f32(0)
        for c in likely[:count]:
            weight[c] /= total
            answers.revisit[q] += weight[c] * grid.at_spot[c]
            mean += weight[c] * gain[c]
            square += weight[c] * (gain[c] ** 2 + f32(1) / (precision[c] + f32(0.02)))
            if early[c] > near:
                for slot in range(table.first_slot[c], table.first_slot[c + 1]):
                    door = table.door[slot]
                    news = opened[slot] - queries.open_chance[q, door]
                    answers.open_chance[q, door] += weight[c] * news
        answers.gain[q, 0], answers.gain[q, 1] = mean, square - mean**2
        _centre(grid, likely[:count], weight, answers, q)
