"""Robust PCA by the inexact augmented Lagrange multiplier method (MF-NB, section 3.1)."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from doorwave_base.errors import InputError
from doorwave_base.kernels import blocks, fast_kernel, in_threads
from doorwave_base.simd import DOUBLES_WIDTH
from localization.papers.singular import threshold_singular_values

# The paper gives none of these. They are those of the method's authors' own code.
FIRST_PENALTY = 1.25
PENALTY_GROWTH = 1.5
PENALTY_RANGE = 1e7
TOLERANCE = 1e-7
MAX_ITERATIONS = 1000

VALUES_PER_LANE = 4096  # in one thread's block, whose five arrays then fit in its core's cache


def rpca(matrices: ArrayLike) -> NDArray[np.float64]:
    """The low-rank part of each matrix in (..., rows, columns). The rest is its sparse noise."""
    data = np.asarray(matrices, float)
    if data.ndim < 2 or not np.isfinite(data).all():
        raise InputError("RPCA takes matrices of finite numbers; fill in unheard readings first")
    rows, columns = data.shape[-2:]
    if rows > columns:
        return rpca(data.mT).mT
    stack = data.reshape(-1, rows, columns)
    low_rank = np.zeros(stack.shape)
    nonzero = np.flatnonzero(stack.any(axis=(1, 2)))

    def solve(block: slice) -> None:
        low_rank[nonzero[block]] = _ialm(np.ascontiguousarray(stack[nonzero[block]]))

    size = DOUBLES_WIDTH * max(1, VALUES_PER_LANE // (rows * columns))
    in_threads(solve, blocks(len(nonzero), size))
    return low_rank.reshape(data.shape)


def denoise(series: ArrayLike) -> NDArray[np.float64]:
    """Equations 6 to 16, for each series along the last axis.

    The first q² samples fill a square column by column; its low-rank part, unfolded, is returned.
    """
    samples = np.asarray(series, float)
    side, others = math.isqrt(samples.shape[-1]), samples.shape[:-1]
    squares = samples[..., : side**2].reshape(*others, side, side).mT
    return rpca(squares).mT.reshape(*others, side**2)


def _ialm(data: NDArray[np.float64]) -> NDArray[np.float64]:
    """Algorithm 1 on a stack. Each matrix leaves the stack when it has converged.

    In the paper's letters `data` is R, `low_rank` R̂, `multiplier` Y, `penalty` μ and `balance` λ.
    `target` is R - E + Y/μ, the matrix that equation 10 thresholds.
    """
    count, _, columns = data.shape
    balance = 1 / math.sqrt(columns)
    spectral = np.sqrt(np.linalg.eigvalsh(data @ data.mT)[:, -1])
    dual_norm = np.maximum(spectral, np.abs(data).max(axis=(1, 2)) / balance)  # eq. 14
    multiplier = data / dual_norm[:, None, None]  # eq. 13
    first_penalty = FIRST_PENALTY / spectral
    target = data + multiplier / first_penalty[:, None, None]
    enough = TOLERANCE * np.linalg.norm(data, axis=(1, 2))
    result, active, growth = np.empty_like(data), np.arange(count), 1.0
    for iteration in range(1, MAX_ITERATIONS + 1):
        penalty = growth * first_penalty[active]
        growth = min(growth * PENALTY_GROWTH, PENALTY_RANGE)
        low_rank = threshold_singular_values(target, 1 / penalty)  # eq. 10
        residual, next_penalty = np.empty(len(active)), growth * first_penalty[active]
        _update(data, low_rank, balance, penalty, next_penalty, multiplier, target, residual)
        done = (residual < enough[active]) | (iteration == MAX_ITERATIONS)
        if done.any():
            result[active[done]] = low_rank[done]
            active, data, multiplier, target = (
                x[~done] for x in (active, data, multiplier, target)
            )
        if not len(active):
            break
    return result


@fast_kernel
def _update(
    data: NDArray[np.float64],
    low_rank: NDArray[np.float64],
    balance: float,
    penalty: NDArray[np.float64],
    next_penalty: NDArray[np.float64],
    multiplier: NDArray[np.float64],
    target: NDArray[np.float64],
    residual: NDArray[np.float64],
) -> None:
    """Equations 11 and 12, and the matrix that the next equation 10 thresholds."""
    count, rows, columns = data.shape
    for n in range(count):
        mu, next_mu, squares = penalty[n], next_penalty[n], 0.0
        for i in range(rows):
            for j in range(columns):
                rest = data[n, i, j] - low_rank[n, i, j]
                noise = rest + multiplier[n, i, j] / mu
                noise -= min(max(noise, -balance / mu), balance / mu)  # soft threshold
                multiplier[n, i, j] += mu * (rest - noise)
                target[n, i, j] = data[n, i, j] - noise + multiplier[n, i, j] / next_mu
                squares += (rest - noise) ** 2
        residual[n] = math.sqrt(squares)
