"""Following a walk: a Bayes filter over cells, with the doors' states carried along."""

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from doorwave_base.kernels import fast_kernel, in_threads
from localization.joint.likelihood import Answers, Floats, Queries
from localization.joint.scoring import Scorer

LOST = 1e-4  # the chance at each step that the track is wrong, and must start afresh
STAIRS = 0.02  # the weight of a step to another floor
PERSISTENCE = 1.7  # walkers keep their heading, so they outrun a random walk of their own stride
DOOR_MEMORY_S = 120.0
MAX_SOURCES = 500  # of the likeliest cells are moved; the rest count as lost


@fast_kernel
def _move(
    place: Floats,
    usual: Floats,
    belief: Floats,
    sources: NDArray[np.int64],
    stride2: f32,
    out: Floats,
) -> None:
    """Add to `out[0]` where the belief goes in a step of this mean squared length."""
    xs, ys, floors, ahead, reach = place[0], place[1], place[2], out[0], out[1]
    for source in sources:
        total = f32(0)
        for c in range(len(usual)):
            distance2 = (xs[c] - xs[source]) ** 2 + (ys[c] - ys[source]) ** 2
            near = f32(1) / (f32(1) + distance2 / (f32(4) * stride2))
            level = f32(1) if floors[c] == floors[source] else f32(STAIRS)
            reach[c] = usual[c] * level * max(near, f32(1e-4)) ** 6
            total += reach[c]
        for c in range(len(usual)):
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
    place = share * one.place + (1 - share) * other.place
    place[:, 2] = np.where(surer, one.place[:, 2], other.place[:, 2])
    return one._replace(
        place=place,
        spread=np.minimum(one.spread, other.spread),
        open_chance=(one.open_chance + other.open_chance) / 2,
        cell=np.where(surer, one.cell, other.cell),
    )


def _filter(
    scorer: Scorer,
    queries: Queries,
    time: NDArray[np.float64],
    device: NDArray[np.int64],
    speed: float,
) -> Answers:
    grid, answers = scorer.grid, scorer.blank(queries)
    queries = queries._replace(open_chance=queries.open_chance.copy())
    usual = np.exp(grid.log_prior - grid.log_prior.max())
    usual /= usual.sum()
    heard = np.flatnonzero(queries.heard.any(axis=1))
    belief, last = usual, None
    for now in heard[np.lexsort((time[heard], device[heard]))].tolist():
        log_prior = grid.log_prior
        if last is not None and device[now] == device[last]:
            elapsed = time[now] - time[last]
            stride2 = min((PERSISTENCE * speed * elapsed) ** 2, 1e8) + 0.1
            sources = np.flatnonzero(belief > 1e-4 * belief.max())
            sources = sources[belief[sources].argsort()[-MAX_SOURCES:]]
            ahead = np.zeros((2, len(usual)), f32)
            _move(grid.place, usual, belief, sources, f32(stride2), ahead)
            log_prior = np.log(ahead[0] + usual * f32(LOST + max(1 - belief[sources].sum(), 0)))
            news = answers.open_chance[last] - grid.open_chance
            chance = grid.open_chance + 0.9 * np.exp(-elapsed / DOOR_MEMORY_S) * news
            told = queries.open_chance[now] % 1 == 0
            chance[told] = queries.open_chance[now, told]
            queries.open_chance[now] = answers.open_chance[now] = chance
        belief, last = scorer.update(queries, slice(now, now + 1), log_prior, answers), now
    return answers
