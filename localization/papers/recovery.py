"""Sparse recovery of the position indicator θ (RSSD-CS, section 3.2.2).

Each query is a problem of about ten rows, on which SciPy's `svd` and `linprog` spend nearly all
their time in set-up. So both are kernels here, and the tests compare them with SciPy's.
"""

import math
import warnings

import numpy as np
from scipy.optimize import nnls

from doorwave_base.kernels import fast_inline, fast_kernel
from localization.papers.fingerprints import Floats, Indices

RANK_TOLERANCE = 1e-7
"""Singular values under this share of the largest are rounding: fingerprints are float32."""
# Double precision resolves 1e-16. These bounds leave room for the rounding of a long sum.
ORTHOGONAL_COSINE = 1e-13  # rows at a smaller cosine are orthogonal
NEGLIGIBLE_LENGTH = 1e-14  # of a row, as a share of the longest
MIN_START_PIVOT = 1e-12
MIN_PIVOT = 1e-9
COST_TOLERANCE = 1e-10
TIE_MARGIN = 1e-13  # among values that are zero already, it prefers the largest and safest pivot
MAX_JACOBI_SWEEPS = 60  # convergence is quadratic, and takes about ten
MAX_PIVOTS_PER_COLUMN = 100  # a guard against cycling; the simplex takes about one


def orthogonalize(sensing: Floats, measured: Floats) -> tuple[Floats, Floats]:
    """Q = orth(Rᵀ)ᵀ and z = Q R⁺ y. With R = U S Vᵀ cut to its rank, Q = Vᵀ and z = S⁻¹ Uᵀ y."""
    basis, target = np.array(sensing, float, order="C"), np.array(measured, float)
    rank = _orthonormalize_rows(basis, target)
    return basis[:rank], target[:rank]


def minimize_l1(basis: Floats, target: Floats) -> Floats:
    """Equation 25: the θ of least l1 norm with `basis @ θ = target`. Rows must be independent."""
    tableau, values = np.array(basis, float, order="C"), np.array(target, float)
    theta, columns = np.zeros(tableau.shape[1]), np.empty(len(tableau), np.intp)
    if not _simplex(tableau, values, columns, theta):
        raise ValueError("l1 recovery needs independent rows; orthogonalize them first")
    return theta


def minimize_l1_within(basis: Floats, target: Floats, bound: float) -> Floats:
    """Equation 25 with its noise term: the θ of least l1 norm with |basis θ - target| <= bound.

    That θ is on the lasso's path, which is piecewise linear, where the residual falls to `bound`.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import lars_path

    if np.linalg.norm(target) <= bound:
        return np.zeros(basis.shape[1])
    # It warns of equal columns, and then keeps one of them, which is right.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        path = lars_path(basis, target, method="lasso")[2].T
    residuals = target - path @ basis.T
    is_within = np.linalg.norm(residuals, axis=1) <= bound
    if not is_within.any():
        return minimize_l1(basis, target)
    knot = is_within.argmax()
    start, step = residuals[knot - 1], residuals[knot] - residuals[knot - 1]
    # The smaller root of |start + share step|² = bound².
    a, b, c = step @ step, start @ step, start @ start - bound**2
    share = (-b - math.sqrt(max(b * b - a * c, 0))) / a
    return path[knot - 1] + share * (path[knot] - path[knot - 1])


def noise_bound(sensing: Floats, basis: Floats, covariance: Floats) -> float:
    """The root mean square of T δ, with T = Q R⁺, for noise δ of this covariance."""
    transform = np.linalg.pinv(sensing @ basis.T)  # as R = (R Qᵀ) Q
    return math.sqrt(np.trace(transform @ covariance @ transform.T))


def nearest_mixture(sensing: Floats, measured: Floats) -> Floats:
    """The non-negative variant: least |sensing θ - measured| with θ >= 0 and Σθ = 1.

    Minimizing |(sensing - measured) u|² + (Σu - 1)² over u >= 0 gives exactly that θ, scaled.
    """
    system, target = np.ones((len(sensing) + 1, sensing.shape[1])), np.zeros(len(sensing) + 1)
    system[:-1], target[-1] = sensing - measured[:, None], 1
    theta = nnls(system, target, maxiter=100 * sum(system.shape))[0]
    return theta / theta.sum()


@fast_inline
def _rotate_rows(matrix: Floats, target: Floats, p: int, q: int, negligible: float) -> bool:
    """A Jacobi rotation that makes two rows orthogonal; false if they already were."""
    first = second = cross = 0.0
    for j in range(matrix.shape[1]):
        first += matrix[p, j] * matrix[p, j]
        second += matrix[q, j] * matrix[q, j]
        cross += matrix[p, j] * matrix[q, j]
    if cross * cross <= ORTHOGONAL_COSINE**2 * first * second or min(first, second) < negligible:
        return False
    gap = (second - first) / (2 * cross)
    tan = math.copysign(1.0, gap) / (abs(gap) + math.sqrt(1 + gap * gap))
    cos = 1 / math.sqrt(1 + tan * tan)
    upper, lower = matrix[p], matrix[q]
    for j in range(len(upper)):
        upper[j], lower[j] = cos * (upper[j] - tan * lower[j]), cos * (lower[j] + tan * upper[j])
    target[p], target[q] = cos * (target[p] - tan * target[q]), cos * (target[q] + tan * target[p])
    return True


@fast_inline
def _longest_row_squared(matrix: Floats, start: int, stop: int) -> float:
    longest = 0.0
    for i in range(start, stop):
        squares = 0.0
        for j in range(matrix.shape[1]):
            squares += matrix[i, j] * matrix[i, j]
        longest = max(longest, squares)
    return longest


@fast_kernel
def _orthonormalize_rows(matrix: Floats, target: Floats) -> int:
    """One-sided Jacobi, which leaves S Vᵀ and Uᵀ y; then the division by S. Returns the rank."""
    rows, columns = matrix.shape
    negligible = NEGLIGIBLE_LENGTH**2 * _longest_row_squared(matrix, 0, rows)
    for _ in range(MAX_JACOBI_SWEEPS):
        rotated = False
        for p in range(rows):
            for q in range(p + 1, rows):
                rotated |= _rotate_rows(matrix, target, p, q, negligible)
        if not rotated:
            break
    rank = 0
    least = RANK_TOLERANCE**2 * _longest_row_squared(matrix, 0, rows)
    for i in range(rows):
        squares = _longest_row_squared(matrix, i, i + 1)
        if squares > least:
            scale = 1 / math.sqrt(squares)
            target[rank] = scale * target[i]
            for j in range(columns):
                matrix[rank, j] = scale * matrix[i, j]
            rank += 1
    return rank


@fast_inline
def _pivot(tableau: Floats, values: Floats, row: int, column: int, sign: float) -> None:
    """Make `sign` times the column the unit vector of `row`."""
    leading, scale = tableau[row], sign / tableau[row, column]
    values[row] *= scale
    for j in range(len(leading)):
        leading[j] *= scale
    for i in range(len(tableau)):
        if i != row:
            other, factor = tableau[i], sign * tableau[i, column]
            values[i] -= factor * values[row]
            for j in range(len(leading)):
                other[j] -= factor * leading[j]


@fast_inline
def _argmax_abs(line: Floats) -> int:
    best = 0
    for j in range(len(line)):
        if abs(line[j]) > abs(line[best]):
            best = j
    return best


@fast_inline
def _leaving_row(tableau: Floats, values: Floats, column: int, sign: float) -> int:
    """The ratio test: the row whose value reaches zero first as the column comes in."""
    row, least = -1, math.inf
    for i in range(len(values)):
        rate = sign * tableau[i, column]
        room = max(values[i], 0.0) + TIE_MARGIN
        if rate > MIN_PIVOT and room / rate < least:
            row, least = i, room / rate
    return row


@fast_kernel
def _simplex(tableau: Floats, values: Floats, columns: Indices, theta: Floats) -> bool:
    """Simplex on θ = θ⁺ - θ⁻ with one copy of the columns; `values` are the |θ| in use."""
    rows, count = tableau.shape
    for i in range(rows):  # any independent columns are a feasible start, given the right signs
        column = _argmax_abs(tableau[i])
        if not abs(tableau[i, column]) > MIN_START_PIVOT:
            return False
        columns[i] = column
        _pivot(tableau, values, i, column, math.copysign(1.0, tableau[i, column]))
    for i in range(rows):
        sign = math.copysign(1.0, values[i] * tableau[i, columns[i]])
        _pivot(tableau, values, i, columns[i], sign)
    # A unit of column j costs 1, and saves |price[j]| of the norm in the columns now in use.
    price = theta  # its memory is free until the end
    for _ in range(MAX_PIVOTS_PER_COLUMN * (rows + count)):
        for j in range(count):
            price[j] = 0.0
        for i in range(rows):
            for j in range(count):
                price[j] += tableau[i, j]
        column = _argmax_abs(price)
        if abs(price[column]) <= 1 + COST_TOLERANCE:
            break
        sign = math.copysign(1.0, price[column])
        row = _leaving_row(tableau, values, column, sign)
        columns[row] = column
        _pivot(tableau, values, row, column, sign)
    for j in range(count):
        theta[j] = 0.0
    for i in range(rows):
        theta[columns[i]] = values[i] * tableau[i, columns[i]]
    return True
