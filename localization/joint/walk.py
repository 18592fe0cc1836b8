"""Following a walk: a Bayes filter over cells, with the doors' states carried along."""

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from doorwave_base.kernels import fast_kernel, in_threads
from localization.joint.likelihood import Answers, Queries
from localization.joint.mapping import Floats
from localization.joint.scoring import Scorer

LOST_PROBABILITY = (
    1e-4  # the probability at each step that the track is wrong, and must start afresh
)
OTHER_FLOOR_WEIGHT = 0.02  # the weight of a step to another floor
PERSISTENCE = 1.7  # walkers keep their heading, so they outrun a random walk of their own stride
DOOR_MEMORY_S = 120.0
MAX_SOURCES = 500  # of the likeliest cells are moved; the rest count as lost


@fast_kernel
def _move(
    position: Floats,
    prior: Floats,
    belief: Floats,
    sources: NDArray[np.int64],
    stride2: f32,
    out: Floats,
) -> None:
    """Add to `out[0]` where the belief goes in a step of this mean squared length."""
    xs, ys, floors, ahead, reach = position[0], position[1], position[2], out[0], out[1]
    for source in sources:
        total = f32(0)
        for c in range(len(prior)):
            distance2 = (xs[c] - xs[source]) ** 2 + (ys[c] - ys[source]) ** 2
            near = f32(1) / (f32(1) + distance2 / (f32(4) * stride2))
            level = f32(1) if floors[c] == floors[source] else f32(OTHER_FLOOR_WEIGHT)
            reach[c] = prior[c] * level * max(near, f32(1e-4)) ** 6
            total += reach[c]
        for c in range(len(prior)):
            ahead[c] += reach[c] * (belief[source] / total)


def follow(
    scorer: Scorer,
    queries: Queries,
    time: NDArray[np.float64],
    device: NDArray[np.int64],
    speed: float,
) -> Answers:
    """Filter each device's bursts forwards and backwards in time, so that the two lags cancel.

    `speed` is in spacings a second.
    """
    one, other = in_threads(
        lambda sign: _filter(scorer, queries, sign * time, device, speed), (1, -1)
    )
    share = (other.spread / np.maximum(one.spread + other.spread, 1e-6))[:, None]
    surer = share[:, 0] >= 0.5
    position = share * one.position + (1 - share) * other.position
    position[:, 2] = np.where(surer, one.position[:, 2], other.position[:, 2])
    return one._replace(
        position=position,
        spread=np.minimum(one.spread, other.spread),
        open_probability=(one.open_probability + other.open_probability) / 2,
        cell=np.where(surer, one.cell, other.cell),
    )


def _filter(
    scorer: Scorer,
    queries: Queries,
    time: NDArray[np.float64],
    device: NDArray[np.int64],
    speed: float,
) -> Answers:
    cells, answers = scorer.cells, Answers.blank(queries)
    queries = queries._replace(open_probability=queries.open_probability.copy())
    prior = np.exp(cells.log_prior - cells.log_prior.max())
    prior /= prior.sum()
    heard = np.flatnonzero(queries.heard.any(axis=1))
    belief, last = prior, None
    for now in heard[np.lexsort((time[heard], device[heard]))].tolist():
        log_prior = cells.log_prior
        if last is not None and device[now] == device[last]:
            elapsed = time[now] - time[last]
            stride2 = min((PERSISTENCE * speed * elapsed) ** 2, 1e8) + 0.1
            sources = np.flatnonzero(belief > 1e-4 * belief.max())
            sources = sources[belief[sources].argsort()[-MAX_SOURCES:]]
            ahead = np.zeros((2, len(prior)), f32)
            _move(cells.position, prior, belief, sources, f32(stride2), ahead)
            log_prior = np.log(
                ahead[0] + prior * f32(LOST_PROBABILITY + max(1 - belief[sources].sum(), 0))
            )
            change = answers.open_probability[last] - cells.open_probability
            probability = cells.open_probability + 0.9 * np.exp(-elapsed / DOOR_MEMORY_S) * change
            told = queries.open_probability[now] % 1 == 0
            probability[told] = queries.open_probability[now, told]
            queries.open_probability[now] = answers.open_probability[now] = probability
        belief, last = scorer.infer(queries, slice(now, now + 1), log_prior, answers), now
    return answers
