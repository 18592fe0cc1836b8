"""Following a walk: a Bayes filter over cells, with the door states carried along.

The step from one burst to the next is a Student t about the last position, or with a small
probability a jump to anywhere. The step's size and that probability are checked against the
bursts' own positions, so times that say little do no harm.
"""

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from doorwave_base.kernels import fast_kernel, in_threads
from localization.joint.cell_map import Floats
from localization.joint.queries import Answers, Queries
from localization.joint.scoring import Scorer

PERSISTENCE = 1.7  # walkers keep their heading, so they outrun a random walk of their own stride
MIN_STEP_2 = 0.1  # spacings²: a step can always reach the next cell
MAX_STEP_2 = 1e8  # spacings²: as good as anywhere, and safe in single precision
OTHER_FLOOR_WEIGHT = 0.02  # of a step to another floor; empirical
STEP_FACTORS = 2.0 ** np.arange(13)  # tried on the stated speed; enough for units of millimetres
JUMP_PROBABILITIES = np.array([1e-4, 0.03, 0.1, 0.3])
DEPARTURE_NATS = 3.0  # the evidence that it takes to leave the stated speed, or to allow jumps
MIN_NATS_PER_STEP = 0.5  # that a walk must explain over jumps alone, or it is not followed
DOOR_MEMORY_S = 120.0  # about how long a door stays as it is
DOOR_CARRY = 0.9  # of what is known of a door, since successive bursts share their errors
MAX_SOURCES = 500  # the likeliest cells take a step, and the rest count as a jump


def follow(
    scorer: Scorer,
    queries: Queries,
    alone: Answers,
    time: NDArray[np.float64],
    device: NDArray[np.int64],
    speed: float,
) -> Answers:
    """Improve on the answers that the bursts got `alone`. They are in order of device and time.

    Each walk is filtered forwards and backwards, and the two are averaged so that their lags
    cancel. `speed` is in spacings a second.
    """
    forward, backward = (Answers.blank(queries) for _ in range(2))
    jobs = []
    heard = np.flatnonzero(queries.heard.any(axis=1))
    for rows in np.split(heard, np.flatnonzero(np.diff(device[heard])) + 1):
        elapsed = np.diff(_spread_ties(time[rows]))
        step2, jump = _fit_steps(alone, rows, (PERSISTENCE * speed * elapsed) ** 2)
        jobs.append((forward, rows, elapsed, step2, jump))
        jobs.append((backward, rows[::-1], elapsed[::-1], step2[::-1], jump))
    in_threads(lambda job: _filter(scorer, queries, *job), jobs)

    share = (backward.spread / np.maximum(forward.spread + backward.spread, 1e-6))[:, None]
    forward_is_surer = share[:, 0] >= 0.5
    position = share * forward.position + (1 - share) * backward.position
    position[:, 2] = np.where(forward_is_surer, forward.position[:, 2], backward.position[:, 2])
    return forward._replace(
        position=position,
        spread=np.minimum(forward.spread, backward.spread),
        misfit=alone.misfit,
        open_probability=(forward.open_probability + backward.open_probability) / 2,
        cell=np.where(forward_is_surer, forward.cell, backward.cell),
    )


def _spread_ties(time: NDArray[np.float64]) -> NDArray[np.float64]:
    """Bursts with one time, as from a clock of whole minutes, are spread over its tick in order."""
    ticks, first, tick, count = np.unique(time, True, True, True)
    if len(ticks) < 2:
        return time
    return time + np.diff(ticks).min() * (np.arange(len(time)) - first[tick]) / count[tick]


def _fit_steps(
    alone: Answers, rows: NDArray[np.int64], stated_step2: NDArray[np.float64]
) -> tuple[NDArray[np.float64], float]:
    """Mean squared steps and a jump probability that explain the distances between the answers."""
    if len(rows) < 2:
        return stated_step2, 1.0
    xy, spread2 = alone.position[rows, :2].astype(float), alone.spread[rows].astype(float) ** 2
    moved2 = (np.diff(xy, axis=0) ** 2).sum(axis=1)
    error2 = spread2[1:] + spread2[:-1]

    def density(mean_square: NDArray[np.float64]) -> NDArray[np.float64]:
        """Of the moves, as a Student t in the plane with four degrees of freedom."""
        return (1 + moved2 / (2 * mean_square)) ** -3 / mean_square

    step2 = (STEP_FACTORS[:, None] ** 2 * stated_step2 + MIN_STEP_2).clip(max=MAX_STEP_2)
    apart2 = 2 * xy.var(axis=0).sum()  # between any two of the answers
    if apart2 < np.median(error2):  # they scatter no more than they err: the device stands still
        return step2[0], float(JUMP_PROBABILITIES[0])
    anywhere = density(apart2 + error2)
    jump = JUMP_PROBABILITIES[:, None, None]
    evidence = np.log((1 - jump) * density(step2 + error2) + jump * anywhere).sum(axis=2)
    if evidence.max() < np.log(anywhere).sum() + MIN_NATS_PER_STEP * len(moved2):
        return step2[0], 1.0
    evidence[0] += DEPARTURE_NATS
    evidence[:, 0] += DEPARTURE_NATS
    best_jump, best_factor = np.unravel_index(evidence.argmax(), evidence.shape)
    return step2[best_factor], float(JUMP_PROBABILITIES[best_jump])


def _filter(
    scorer: Scorer,
    queries: Queries,
    answers: Answers,
    rows: NDArray[np.int64],
    elapsed: NDArray[np.float64],
    step2: NDArray[np.float64],
    jump: float,
) -> None:
    """Answer `rows` in turn, each with the last one's posterior, moved by a step, as its prior."""
    usual_doors = scorer.cells.open_probability
    anywhere = np.exp(scorer.cells.log_prior)
    anywhere /= anywhere.sum()
    prior, doors = anywhere, usual_doors
    for index, row in enumerate(rows.tolist()):
        query = Queries(*(array[row : row + 1] for array in queries))
        is_told = query.open_probability % 1 == 0
        query = query._replace(open_probability=np.where(is_told, query.open_probability, doors))
        answer = Answers._make(array[row : row + 1] for array in answers)
        answer.open_probability[:] = query.open_probability
        cells, posterior = scorer.with_prior(prior).infer(query, slice(0, 1), answer)
        if index == len(step2):
            return

        likeliest = posterior.argsort()[-MAX_SOURCES:]
        likeliest = likeliest[posterior[likeliest] > 1e-4 * posterior.max()]
        stepping = posterior[likeliest] * f32(1 - jump)
        prior = anywhere * f32(max(1 - stepping.sum(), jump))
        _step(scorer.cells.position, anywhere, cells[likeliest], stepping, f32(step2[index]), prior)
        carry = f32((1 - jump) * DOOR_CARRY * np.exp(-elapsed[index] / DOOR_MEMORY_S))
        doors = usual_doors + carry * (answer.open_probability[0] - usual_doors)


@fast_kernel
def _step(
    position: Floats,
    anywhere: Floats,
    sources: NDArray[np.int64],
    probability: Floats,
    step2: f32,
    prior: Floats,
) -> None:
    """Add to `prior` where each source goes: a Student t with ten degrees of freedom."""
    xs, ys, floors = position[0], position[1], position[2]
    reach = np.empty_like(prior)
    for i, source in enumerate(sources):
        total = f32(0)
        for c in range(len(prior)):
            distance2 = (xs[c] - xs[source]) ** 2 + (ys[c] - ys[source]) ** 2
            near = f32(1) / (f32(1) + distance2 / (f32(4) * step2))
            by_floor = f32(1) if floors[c] == floors[source] else f32(OTHER_FLOOR_WEIGHT)
            reach[c] = anywhere[c] * by_floor * max(near, f32(1e-4)) ** 6  # no slow denormals
            total += reach[c]
        for c in range(len(prior)):
            prior[c] += reach[c] * (probability[i] / total)
