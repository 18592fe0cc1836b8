"""The posterior over cells for one burst, with the device's gain and the doors summed out.

For cell c, door states s and the access points a that were heard,

    P(c) ∝ prior(c) L(c)^exponent                                                          (1)
    L(c) = D(c)^DETECTION_WEIGHT  t(g)  Σ_s P(s) Π_a t(residual_a)^weight_a                (2)
    residual_a = reading_a - level_a(c) - g - Σ_d (s_d - usual_d) effect_da(c)             (3)

Here t is Student's density and g is the most probable gain in that cell. D is the probability of
hearing just these access points, n in all. With detection probabilities p_a and m = Σ p_a,

    ln D = Σ_all ln(1 - p_a) + Σ_heard ln(p_a / (1 - p_a)) + m - (n + k) ln(m + k)         (4)

The last two terms integrate out a gamma-distributed factor on the p_a, of shape k, in the Poisson
approximation. Without them a phone that hears little would be drawn to the edges of the map.

Every loop over cells is single precision and free of branches and calls, so it vectorizes.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from doorwave_base.kernels import fast_inline, fast_kernel
from localization.joint.doors import CellDoors
from localization.joint.mapping import CellMap, Floats

DETECTION_WEIGHT = 0.5  # whether an access point is heard says much that its level says too
DETECTION_SHAPE = 8.0  # k in (4): devices hear 35 % more or fewer access points than the survey's
GAIN_DEGREES = 2.0  # of the gain's prior: heavy tails, for a phone in a pocket
UNKNOWN_GAIN_DB2 = 25.0  # extra variance of the readings, before the gain has been estimated
MIN_GAIN_PRECISION = 0.02  # 1 / (7 dB)², for a burst whose readings say nothing of it
MIN_VARIANCE_DB2 = 0.1  # rounding to whole dB leaves 1/12
DOOR_WINDOW_NATS = 7.0  # doors are summed out in cells with at least e^-7 of the best's posterior
NEGLIGIBLE_NATS = 11.0  # cells with less than e^-11 of the best's posterior are dropped
CELL_SIZE_2 = 0.03  # spacings², added to squared distances: a cell is an area, not a point
WEISZFELD_STEPS = 5  # these come within 3 % of the least expected error


class Queries(NamedTuple):
    """One row per burst."""

    level_dbm: Floats
    """(burst, access point); NaN is not heard."""
    heard: Floats
    """(burst, access point): the share of its scans that heard it."""
    noise_db2: Floats
    """Variance of its levels."""
    exponent: Floats
    """Of its likelihood; below 1 because the links' errors are not independent."""
    degrees: Floats
    """Of freedom, of the Student t."""
    gain_prior: Floats
    """(burst, 2): centre and squared scale."""
    open_probability: Floats
    """(burst, door)"""


class Answers(NamedTuple):
    """One row per burst, which sums up its posterior."""

    position: Floats
    spread: Floats
    """Mean distance from `position`."""
    gain: Floats
    """(burst, 2): mean and variance."""
    open_probability: Floats
    cell: NDArray[np.int64]
    """The most probable."""
    at_reference_point: Floats
    """The probability of that."""

    @classmethod
    def blank(cls, queries: Queries) -> Self:
        count = len(queries.heard)
        return cls(
            position=np.zeros((count, 3), f32),
            spread=np.zeros(count, f32),
            gain=np.zeros((count, 2), f32),
            open_probability=queries.open_probability.copy(),
            cell=np.zeros(count, np.int64),
            at_reference_point=np.zeros(count, f32),
        )


class Buffers(NamedTuple):
    """One thread's working arrays: six by cell, two by access point, one by slot, and a list."""

    posterior: Floats
    log_likelihood: Floats
    before_doors: Floats
    gain: Floats
    precision: Floats
    weighted_residual: Floats
    residual: Floats
    variance: Floats
    open_probability: Floats
    likely_cells: NDArray[np.int64]

    @classmethod
    def allocate(cls, cells: CellMap, doors: CellDoors) -> Self:
        aps, count = cells.level_dbm.shape
        sizes = [count] * 6 + [aps, aps, len(doors.door)]
        return cls._make([*(np.empty(size, f32) for size in sizes), np.empty(count, np.int64)])


@fast_inline
def log(x: f32) -> f32:
    """To 1e-4, from the exponent's bits and a short series in the mantissa."""
    bits = f32(x).view(np.int32)
    exponent = np.int32(bits - 0x3F3504F3) >> 23
    mantissa = np.int32(bits - (exponent << 23)).view(f32)
    t = (mantissa - f32(1)) / (mantissa + f32(1))
    return f32(np.int32(exponent)) * f32(0.6931472) + t * (f32(2) + f32(0.677) * t * t)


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
def _fit_gains(cells: CellMap, queries: Queries, q: int, buffers: Buffers) -> None:
    """Find g in each cell, by two steps of reweighted least squares."""
    gain, precision, weighted_residual = buffers.gain, buffers.precision, buffers.weighted_residual
    centre, scale2 = queries.gain_prior[q, 0], queries.gain_prior[q, 1]
    noise, degrees = queries.noise_db2[q], queries.degrees[q]
    for c in range(len(gain)):
        gain[c] = centre
    for extra in (f32(UNKNOWN_GAIN_DB2), f32(0)):
        for c in range(len(gain)):
            precision[c] = weighted_residual[c] = 0
        for a in range(len(cells.ap_weight)):
            if queries.heard[q, a] > 0:
                reading, ap_weight = queries.level_dbm[q, a], cells.ap_weight[a]
                level, variance = cells.level_dbm[a], cells.variance_db2[a]
                for c in range(len(gain)):
                    residual = reading - level[c]
                    total = variance[c] + noise + extra
                    weight = ap_weight * _student_weight(residual - gain[c], total, degrees)
                    precision[c] += weight
                    weighted_residual[c] += weight * residual
        for c in range(len(gain)):
            gain[c] = _most_probable_gain(weighted_residual[c], precision[c], centre, scale2)


@fast_inline
def _score_cells(cells: CellMap, queries: Queries, q: int, buffers: Buffers) -> None:
    """The logarithm of (2) in each cell, with the doors counted only as extra variance."""
    score, gain = buffers.log_likelihood, buffers.gain
    centre, scale2 = queries.gain_prior[q, 0], queries.gain_prior[q, 1]
    noise, degrees = queries.noise_db2[q], queries.degrees[q]
    n_plus_k = f32(DETECTION_SHAPE)
    for a in range(len(cells.ap_weight)):
        n_plus_k += cells.ap_weight[a] * queries.heard[q, a]
    for c in range(len(score)):
        m = cells.expected_heard[c]
        detection = cells.log_none_heard[c] + m - n_plus_k * log(m + f32(DETECTION_SHAPE))
        gain_prior = _log_student(gain[c] - centre, scale2, f32(GAIN_DEGREES))
        score[c] = f32(DETECTION_WEIGHT) * detection + gain_prior
    for a in range(len(cells.ap_weight)):
        if queries.heard[q, a] > 0:
            reading, ap_weight = queries.level_dbm[q, a], cells.ap_weight[a]
            detected = f32(DETECTION_WEIGHT) * queries.heard[q, a]
            level, variance = cells.level_dbm[a], cells.variance_db2[a]
            log_odds = cells.detection_log_odds[a]
            for c in range(len(score)):
                fit = _log_student(reading - level[c] - gain[c], variance[c] + noise, degrees)
                score[c] += ap_weight * (fit + detected * log_odds[c])


@fast_inline
def _sum_out_doors(
    cells: CellMap, doors: CellDoors, queries: Queries, q: int, c: int, buffers: Buffers
) -> f32:
    """What the sum over s in (2) adds to one cell's score. Also finds each door's posterior.

    Doors are taken strongest first. Each is summed over both states, with the earlier ones in
    their likelier state and the later ones still as variance, so the cost is linear in doors.
    """
    residual, variance, degrees = buffers.residual, buffers.variance, queries.degrees[q]
    slots = range(doors.first_slot[c], doors.first_slot[c + 1])
    for entry in range(doors.first_effect[slots.start], doors.first_effect[slots.stop]):
        a = doors.ap[entry]
        residual[a] = queries.level_dbm[q, a] - cells.level_dbm[a, c] - buffers.gain[c]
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


@fast_inline
def _log_posterior(
    cells: CellMap, doors: CellDoors, queries: Queries, q: int, log_prior: Floats, buffers: Buffers
) -> f32:
    """The logarithm of (1). Returns the value above which a cell had its doors summed out."""
    exponent, before_doors = queries.exponent[q], buffers.before_doors
    best = f32(-np.inf)
    for c in range(len(log_prior)):
        before_doors[c] = exponent * buffers.log_likelihood[c] + log_prior[c]
        best = max(best, before_doors[c])
    threshold = best - f32(DOOR_WINDOW_NATS)
    for c in range(len(log_prior)):
        buffers.posterior[c] = before_doors[c]
        if before_doors[c] > threshold and doors.first_slot[c] < doors.first_slot[c + 1]:
            buffers.posterior[c] += exponent * _sum_out_doors(cells, doors, queries, q, c, buffers)
    return threshold


@fast_inline
def _normalize(posterior: Floats, likely_cells: NDArray[np.int64]) -> tuple[int, int]:
    """Turn logarithms into probabilities, and list the cells that keep any.

    Returns how many do, and the most probable.
    """
    best, best_cell = f32(-np.inf), 0
    for c in range(len(posterior)):
        if posterior[c] > best:
            best, best_cell = posterior[c], c
    count, total = 0, f32(0)
    for c in range(len(posterior)):
        if posterior[c] > best - f32(NEGLIGIBLE_NATS):
            posterior[c] = np.exp(posterior[c] - best)
            total += posterior[c]
            likely_cells[count] = c
            count += 1
        else:
            posterior[c] = 0
    for c in likely_cells[:count]:
        posterior[c] /= total
    return count, best_cell


@fast_inline
def _geometric_median(
    position: Floats, likely: NDArray[np.int64], posterior: Floats
) -> tuple[f32, f32, f32]:
    """The x and y of least expected error, and that error, by Weiszfeld's steps from the mean."""
    xs, ys = position[0], position[1]
    x = y = spread = f32(0)
    for step in range(WEISZFELD_STEPS):
        sum_x = sum_y = total = spread = f32(0)
        for c in likely:
            distance = np.sqrt((xs[c] - x) ** 2 + (ys[c] - y) ** 2 + f32(CELL_SIZE_2))
            weight = posterior[c] / distance if step else posterior[c]
            sum_x += weight * xs[c]
            sum_y += weight * ys[c]
            total += weight
            spread += posterior[c] * distance
        x, y = sum_x / total, sum_y / total
    return x, y, spread


@fast_inline
def _most_probable_floor(floors: Floats, likely: NDArray[np.int64], posterior: Floats) -> f32:
    """Cells are in order of floor, so each floor's probability is one running sum."""
    best_floor = floor = best = probability = f32(0)
    for c in likely:
        if floors[c] != floor:
            floor, probability = floors[c], f32(0)
        probability += posterior[c]
        if probability > best:
            best, best_floor = probability, floor
    return best_floor


@fast_inline
def _gain_moments(likely: NDArray[np.int64], buffers: Buffers) -> tuple[f32, f32]:
    """Mean and variance, by the law of total variance."""
    mean = mean_square = f32(0)
    for c in likely:
        variance = f32(1) / (buffers.precision[c] + f32(MIN_GAIN_PRECISION))
        mean += buffers.posterior[c] * buffers.gain[c]
        mean_square += buffers.posterior[c] * (buffers.gain[c] ** 2 + variance)
    return mean, mean_square - mean**2


@fast_kernel
def infer(
    cells: CellMap,
    doors: CellDoors,
    queries: Queries,
    log_prior: Floats,
    start: int,
    stop: int,
    answers: Answers,
    buffers: Buffers,
) -> None:
    """Answer queries `start` to `stop`. `buffers.posterior` is left holding the last one's."""
    posterior = buffers.posterior
    for q in range(start, stop):
        _fit_gains(cells, queries, q, buffers)
        _score_cells(cells, queries, q, buffers)
        door_threshold = _log_posterior(cells, doors, queries, q, log_prior, buffers)
        count, answers.cell[q] = _normalize(posterior, buffers.likely_cells)
        likely = buffers.likely_cells[:count]

        x, y, answers.spread[q] = _geometric_median(cells.position, likely, posterior)
        answers.position[q, 0], answers.position[q, 1] = x, y
        answers.position[q, 2] = _most_probable_floor(cells.position[2], likely, posterior)
        answers.gain[q, 0], answers.gain[q, 1] = _gain_moments(likely, buffers)
        for c in likely:
            answers.at_reference_point[q] += posterior[c] * cells.is_reference_point[c]
            if buffers.before_doors[c] > door_threshold:  # elsewhere a door keeps its prior
                for slot in range(doors.first_slot[c], doors.first_slot[c + 1]):
                    door = doors.door[slot]
                    change = buffers.open_probability[slot] - queries.open_probability[q, door]
                    answers.open_probability[q, door] += posterior[c] * change
