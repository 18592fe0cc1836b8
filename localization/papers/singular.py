"""Singular value thresholding of many small matrices: the step that RPCA spends its time in.

With A Aᵀ = U S² Uᵀ, the result U max(S - τ, 0) Vᵀ equals U max(1 - τ/S, 0) Uᵀ A. So only the
eigenvectors of A Aᵀ above τ² are needed, and they are found for eight matrices at once:
Householder reduction to tridiagonal form, then QL steps (Golub and Van Loan, section 8.3). This
fits MF-NB to two-labs in a quarter of the CPU time that NumPy's batched `eigh` takes.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doorwave_base.kernels import fast_inline, fast_kernel
from doorwave_base.simd import DOUBLES_WIDTH, any_above, empty_doubles, full_doubles, view_doubles

Lanes = Any
"""An array of SIMD vectors, inside a kernel. Each lane belongs to one matrix."""

_NUDGE = 1e-40  # keeps reflections and rotations defined where a vector is zero
MAX_SIDE_IN_LANES = 160  # past this, lanes overflow the cache and LAPACK is faster
MAX_QL_STEPS = 50  # for one eigenvalue; convergence is cubic, and takes two or three


def threshold_singular_values(
    matrices: NDArray[np.float64], threshold: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Lower the singular values of each matrix by its threshold, stopping at zero.

    `matrices` is (count, rows, columns) with rows <= columns.
    """
    _, rows, columns = matrices.shape
    if rows * columns > MAX_SIDE_IN_LANES**2:
        squares, left = np.linalg.eigh(matrices @ matrices.mT)
        kept = 1 - 1 / np.sqrt(np.maximum(squares / threshold[:, None] ** 2, 1))
        return (left * kept[:, None]) @ left.mT @ matrices
    result = np.empty_like(matrices)
    # Odd row lengths keep a column's entries out of each other's cache sets.
    _threshold(matrices, threshold, result, empty_doubles(3, rows + 1, columns | 1))
    return result


@fast_inline
def _span(start: Any, stop: int) -> range:
    """A range of unsigned indices, which need no test for counting from the end."""
    return range(np.uintp(start), np.uintp(stop))


@fast_inline
def _multiply(x: Lanes, y: Lanes, out: Lanes, shape: tuple[int, int, int, np.bool_]) -> None:
    """out = x y, in 2 x 2 tiles. Of a symmetric product, half is computed and mirrored."""
    rows, inner, columns, symmetric = shape
    for j in range(0, columns, 2):
        j2 = min(j + 1, columns - 1)
        for i in range(j if symmetric else 0, rows, 2):
            i2 = min(i + 1, rows - 1)
            a = b = c = d = full_doubles(0.0)
            for k in range(inner):
                upper, lower, left, right = x[i, k], x[i2, k], y[k, j], y[k, j2]
                a += upper * left
                b += upper * right
                c += lower * left
                d += lower * right
            out[i, j], out[i, j2], out[i2, j], out[i2, j2] = a, b, c, d
            if symmetric:
                out[j, i], out[j2, i], out[j, i2], out[j2, i2] = a, b, c, d


@fast_inline
def _dot(x: Lanes, y: Lanes, start: int, stop: int) -> Any:
    total = full_doubles(0.0)
    for i in _span(start, stop):
        total += x[i] * y[i]
    return total


@fast_inline
def _householder_vector(v: Lanes, start: int, stop: int) -> Any:
    """Turn x into v, such that I - v vᵀ takes x onto its first axis; return what is left there."""
    v[start] += math.copysign(_NUDGE, v[start])
    length = math.copysign(math.sqrt(_dot(v, v, start, stop)), v[start])
    v[start] += length
    scale = 1.0 / math.sqrt(length * v[start])
    for i in _span(start, stop):
        v[i] *= scale
    return 0.0 - length


@fast_inline
def _tridiagonalize(gram: Lanes, diagonal: Lanes, off_diagonal: Lanes, w: Lanes) -> None:
    """Householder reduction of the upper triangle. Row k is left holding reflection k."""
    n = len(diagonal)
    for k in range(n - 1):
        v = gram[k]
        diagonal[k], off_diagonal[k] = v[k], _householder_vector(v, k + 1, n)
        for i in _span(k + 1, n):
            w[i] = gram[i, i] * v[i]
        for i in _span(k + 1, n):
            row, v_i, total = gram[i], v[i], w[i]
            for j in _span(np.intp(i) + 1, n):
                entry = row[j]
                total += entry * v[j]
                w[j] += entry * v_i
            w[i] = total
        half = 0.5 * _dot(w, v, k + 1, n)
        for i in _span(k + 1, n):
            w[i] -= half * v[i]
        for i in _span(k + 1, n):
            row, v_i, w_i = gram[i], v[i], w[i]
            for j in _span(np.intp(i), n):
                row[j] = row[j] - v_i * w[j] - w_i * v[j]
    diagonal[n - 1], off_diagonal[n - 1] = gram[n - 1, n - 1], full_doubles(0.0)


@fast_inline
def _compose_reflections(gram: Lanes, vectors: Lanes, n: int) -> None:
    """Set the rows of `vectors` to the basis in which the matrix is tridiagonal, two at a time."""
    for i in range(0, n, 2):
        i2 = min(i + 1, n - 1)
        upper, lower = vectors[i], vectors[i2]
        for j in range(n):
            upper[j] = lower[j] = full_doubles(0.0)
        upper[i] = lower[i2] = full_doubles(1.0)
        for k in range(i2 - 1, -1, -1):
            v, a, b = gram[k], full_doubles(0.0), full_doubles(0.0)
            for j in _span(k + 1, n):
                a += upper[j] * v[j]
                b += lower[j] * v[j]
            for j in _span(k + 1, n):
                upper[j], lower[j] = upper[j] - a * v[j], lower[j] - b * v[j]


@fast_inline
def _shift(diagonal: Lanes, off_diagonal: Lanes, top: int, largest: bool) -> Any:
    """An eigenvalue of the 2 x 2 block at `top`: the nearer one (Wilkinson's), or the larger."""
    gap = 0.5 * (diagonal[top + 1] - diagonal[top])
    root = math.sqrt(gap * gap + off_diagonal[top] * off_diagonal[top])
    return diagonal[top] + gap + (root if largest else 0.0 - math.copysign(root, gap))


@fast_inline
def _ql_step(diagonal: Lanes, off_diagonal: Lanes, vectors: Lanes, top: int, shift: Any) -> None:
    """One QL step from `top` down. The shift is explicit, so lanes need not split alike."""
    n = len(diagonal)
    pivot, cos, sin = diagonal[n - 1] - shift, full_doubles(1.0), full_doubles(0.0)
    for i in range(n - 2, top - 1, -1):
        off, own = off_diagonal[i] + math.copysign(_NUDGE, off_diagonal[i]), diagonal[i] - shift
        rotated_off, rotated_pivot = cos * off, cos * pivot
        length = math.sqrt(pivot * pivot + off * off)
        off_diagonal[i + 1] = sin * length
        cos, sin = pivot / length, off / length
        pivot = cos * own - sin * rotated_off
        diagonal[i + 1] = rotated_pivot + sin * (cos * rotated_off + sin * own) + shift
        upper, lower = vectors[i], vectors[i + 1]
        for j in range(n):
            upper[j], lower[j] = cos * upper[j] - sin * lower[j], sin * upper[j] + cos * lower[j]
    off_diagonal[top], diagonal[top] = sin * pivot, cos * pivot + shift


@fast_inline
def _eigenvalue_bound(diagonal: Lanes, off_diagonal: Lanes, top: int) -> Any:
    """Gershgorin's upper bound on the eigenvalues from `top` down."""
    bound = above = full_doubles(0.0)
    for i in range(top, len(diagonal)):
        bound = max(bound, diagonal[i] + above + abs(off_diagonal[i]))
        above = abs(off_diagonal[i])
    return bound


@fast_inline
def _eigenvectors_above_one(diagonal: Lanes, off_diagonal: Lanes, vectors: Lanes) -> int:
    """Diagonalize from the top until no eigenvalue above 1 is left; return how far that went."""
    bound = _eigenvalue_bound(diagonal, off_diagonal, 0)
    # Rounding in A Aᵀ, plus an error that moves the result by 1e-11 of the largest singular value.
    negligible = 1e-15 * bound + 1e-11 * math.sqrt(bound)
    for top in range(len(diagonal)):
        if not any_above(bound, full_doubles(1.0)):
            return top
        for step in range(MAX_QL_STEPS):
            if not any_above(abs(off_diagonal[top]), negligible):
                break
            # Taking the mean level's eigenvalue first ends RPCA's early, rank-one steps at once.
            shift = _shift(diagonal, off_diagonal, top, top == step == 0)
            _ql_step(diagonal, off_diagonal, vectors, top, shift)
        bound = _eigenvalue_bound(diagonal, off_diagonal, top + 1)
    return len(diagonal)


@fast_kernel
def _threshold(
    matrices: NDArray[np.float64],
    threshold: NDArray[np.float64],
    result: NDArray[np.float64],
    scratch: NDArray[np.float64],
) -> None:
    """Each matrix is divided by its threshold on the way into its lane, which makes τ = 1."""
    count, rows, columns = matrices.shape
    packed, slots = scratch[0], view_doubles(scratch)
    matrix, work, vectors = slots[0], slots[1], slots[2]
    diagonal, off_diagonal, spare = matrix[rows, :rows], work[rows], vectors[rows]
    for first in range(0, count, DOUBLES_WIDTH):
        for i in range(rows):
            for lane in range(DOUBLES_WIDTH):
                source = min(first + lane, count - 1)
                scale, row = 1 / threshold[source], matrices[source, i]
                for j in range(columns):
                    packed[i, j, lane] = scale * row[j]
        _multiply(matrix, matrix.T, work, (rows, columns, rows, np.True_))  # A Aᵀ
        _tridiagonalize(work, diagonal, off_diagonal, spare)
        _compose_reflections(work, vectors, rows)
        rank = _eigenvectors_above_one(diagonal, off_diagonal, vectors)
        _multiply(vectors, matrix, work, (rank, rows, columns, np.False_))  # Uᵀ A
        for i in range(rank):
            kept = 1.0 - 1.0 / math.sqrt(max(diagonal[i], 1.0))  # max(1 - τ/S, 0)
            for j in range(columns):
                work[i, j] *= kept
        _multiply(vectors.T, work, matrix, (rows, rank, columns, np.False_))
        for i in range(rows):
            for lane in range(min(DOUBLES_WIDTH, count - first)):
                scale, row = threshold[first + lane], result[first + lane, i]
                for j in range(columns):
                    row[j] = scale * packed[i, j, lane]
