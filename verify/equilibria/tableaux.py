"""Simplex tableaux of {y >= 0 : M y <= 1}, for many bases at once.

M has r rows and d columns. Variables 0..d-1 are y and d..d+r-1 are the slacks. A basis has k of
the y (its support) and leaves k rows tight, so its tableau follows from the inverse of one k x k
block K of M. No tableau is carried from one basis to the next, and errors cannot pile up.

Tableaux are stored by column: `tableau[basis, column, i]` belongs to the i-th basic variable.

Error bound. Let all entries lie in [0, 1], known to 4 units of rounding u. Let X be any guess at
the inverse of K, N the sum of |X|, and g = (k + 8)u, which covers the input and a dot product.
Then rho = sum |I - K X| + g N bounds the norm of the true residual, and for rho < 1/2 every
entry of the tableau is within 2 N rho + 2 g (N + 1) of the truth. We allow 4 (N + 1)(rho + g),
which also covers rounding in the tests that use it, and exceeds every entry if rho >= 1/2.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpz_mat
from numpy.typing import NDArray

Array = NDArray[Any]

ROUNDING = 2.0**-53
SMALL = 2**26  # no larger payoffs are tried in int64
SHORT = 2**25  # integers whose ratios floats order exactly
SCATTER = 1019  # the largest weight in p, which breaks ties
WEIGHTS, ONES = -2, -1  # the places of p and 1 among the columns


class Columns:
    """The columns of [M | I | p | 1], as runs of one flat array. The unit columns overlap."""

    def __init__(self, matrix: Array) -> None:
        n_rows, dimension = matrix.shape
        tail = np.zeros(3 * n_rows, matrix.dtype)
        tail[:n_rows], tail[2 * n_rows] = 1, 1
        scattered = np.array([1 + pow(397, row, SCATTER) for row in range(n_rows)], matrix.dtype)
        self.entries = np.concatenate([matrix.T.ravel(), tail, scattered])
        units = matrix.size + 2 * n_rows - np.arange(n_rows)
        last = [matrix.size + 3 * n_rows, matrix.size]
        self.starts = np.concatenate([np.arange(dimension) * n_rows, units, last])
        self.largest = matrix.max()


@dataclass(frozen=True)
class Bases:
    """Bases of one support size, each as its variables in increasing order."""

    size: int
    basic: Array
    nonbasic: Array

    def __len__(self) -> int:
        return len(self.basic)

    def __getitem__(self, which: Any) -> Bases:
        return Bases(self.size, self.basic[which], self.nonbasic[which])

    def gather(self, columns: Columns, variables: Array) -> Array:
        """The given variables' columns, tight rows first."""
        dimension = self.nonbasic.shape[1]
        slacks = np.hstack([self.nonbasic[:, dimension - self.size :], self.basic[:, self.size :]])
        places = columns.starts[variables][:, :, None] + (slacks - dimension)[:, None, :]
        return np.asarray(columns.entries.take(places))

    def support_columns(self, columns: Columns) -> Array:
        return self.gather(columns, self.basic[:, : self.size])

    def followed_by(self, variables: Array, last: list[int]) -> Array:
        return np.hstack([variables, np.broadcast_to(last, (len(self), len(last)))])


def float_tableaux(columns: Columns, bases: Bases, variables: Array) -> tuple[Array, Array]:
    """The columns of `variables` and then the vertex, with one error bound for each basis.

    The bound is infinite unless the basis is proven to be regular.
    """
    support = bases.support_columns(columns)
    block = support[:, :, : bases.size]
    inverse = _guess_inverses(block)
    slip = (bases.size + 8) * ROUNDING
    norm = np.abs(inverse).sum(axis=(1, 2))
    residual = np.abs(block @ inverse - np.eye(bases.size)).sum(axis=(1, 2)) + slip * norm
    error = np.where(residual < 0.5, 4 * (norm + 1) * (residual + slip), np.inf)
    wanted = bases.gather(columns, bases.followed_by(variables, [ONES]))
    return _eliminate(wanted, wanted, support, inverse), error


def small_tableaux(columns: Columns, bases: Bases) -> tuple[Array, Array]:
    """Integer multiples of the tableaux in int64, and the bases for which they are right.

    `columns` holds integers below `SMALL` as floats. The adjugate of K is guessed by rounding and
    then checked; while every sum stays below 2^53, float arithmetic on integers is exact.
    """
    support = bases.support_columns(columns)
    block = support[:, :, : bases.size]
    scale = np.rint(np.abs(np.linalg.det(block)))[:, None, None]
    adjugate = np.rint(_guess_inverses(block) * scale)
    growth = columns.largest * max(columns.largest, SCATTER)
    reach = (np.abs(adjugate).sum(axis=(1, 2)) + scale.ravel()) * growth
    checked = (block @ adjugate == scale * np.eye(bases.size)).all(axis=(1, 2))
    wanted = bases.gather(columns, bases.followed_by(bases.nonbasic, [WEIGHTS, ONES]))
    tableaux = _eliminate(wanted, wanted * scale, support, adjugate)
    right = checked & (scale.ravel() > 0) & (reach < 2**52)
    if not max(tableaux.max(), -tableaux.min()) < SHORT:  # the ratio test must not overflow
        sizes = np.abs(tableaux)
        right &= sizes[:, :WEIGHTS].max(axis=(1, 2)) * sizes.max(axis=(1, 2)) < 2**61
    return (tableaux if right.all() else tableaux[right]).astype(np.int64), right


def big_tableaux(columns: Columns, bases: Bases) -> Array:
    """Positive integer multiples of the tableaux of regular bases, in Python integers."""
    support = bases.support_columns(columns).astype(object)
    wanted = bases.gather(columns, bases.followed_by(bases.nonbasic, [WEIGHTS, ONES])).astype(
        object
    )
    size = bases.size
    if size == 0:
        return wanted
    for tableau, rows in zip(wanted, support, strict=True):
        top, scale = solve_exactly(rows[:, :size].T, tableau[:, :size].T)
        tableau[:, :size] = _integers(top).T
        if size < tableau.shape[1]:
            used = fmpz_mat(rows[:, size:].T.tolist()) * top
            tableau[:, size:] = tableau[:, size:] * scale - _integers(used).T
    return wanted


def solve_exactly(block: Array, right: Array) -> tuple[Any, int]:
    """FLINT integers X and a positive scale with block @ X = scale * right."""
    solution: Any = fmpz_mat(block.tolist()).solve(fmpz_mat(right.tolist()))
    numerators, scale = solution.numer_denom()
    return numerators, int(scale)


def float_ratio_test(tableaux: Array, error: Array) -> tuple[Array, Array]:
    """The row that leaves for each column, and the bases where that is proven for all columns.

    The polytope is bounded, so the largest entry / value in a column is positive, and its row
    leaves. A proven basis has no basic variable at zero.
    """
    error = error[:, None, None]
    entries, values = tableaux[:, :-1], tableaux[:, -1:]
    highest = entries + error
    highest /= values - error
    rows = highest.argmax(axis=2)[:, :, None]
    lowest = np.take_along_axis(entries, rows, 2) - error
    lowest /= np.take_along_axis(values, rows, 2) + error
    np.put_along_axis(highest, rows, 0, 2)
    proven = (highest < lowest).all(axis=(1, 2)) & (values > error).all(axis=(1, 2))
    return rows[:, :, 0], proven


def lexicographic_ratio_test(tableaux: Array, bases: Bases) -> Array:
    """The row that leaves for each column, with the right side 1 + eps p + eps^2 e_1 + ...

    The unit vectors e_i settle every tie; the scattered weights p settle most of them at once.
    """
    count, dimension = bases.nonbasic.shape
    entries = tableaux[:, :dimension].reshape(count * dimension, -1)
    leaving = np.empty(len(entries), np.intp)
    undecided, rivals = np.arange(len(entries)), entries > 0
    is_short = tableaux.dtype != object and max(tableaux.max(), -tableaux.min()) < SHORT
    least_ratios = _least_quotients if is_short else _least_ratios
    for term in range(-2, entries.shape[1]):
        values = _right_side(tableaux, bases, undecided // dimension, term)
        leaving[undecided], rivals = least_ratios(values, entries, rivals)
        tied = np.count_nonzero(rivals, axis=1) > 1
        undecided, rivals, entries = undecided[tied], rivals[tied], entries[tied]
        if not len(undecided):
            break
    return leaving.reshape(count, dimension)


def _right_side(tableaux: Array, bases: Bases, owners: Array, term: int) -> Array:
    """In the given bases, the term 1 (numbered -2), p (-1) or e_i (i)."""
    if term < 0:
        return tableaux[owners, -3 - term]
    slack = bases.nonbasic.shape[1] + term
    is_slack = bases.nonbasic[owners] == slack
    return np.where(
        is_slack.any(axis=1, keepdims=True),
        tableaux[owners, is_slack.argmax(axis=1)],
        bases.basic[owners] == slack,  # a basic slack's column is a unit vector, at any scale
    )


def _least_ratios(values: Array, entries: Array, rivals: Array) -> tuple[Array, Array]:
    """In each line, one rival with the least value / entry, and all of them (Dinkelbach)."""
    best = rivals.argmax(axis=1)
    least = np.empty_like(rivals)
    lines = np.arange(len(best))
    while len(lines):
        places = (np.arange(len(lines)), best[lines])
        excess = values * entries[places][:, None] - entries * values[places][:, None]
        excess = np.where(rivals, excess, 1)
        least[lines] = excess == 0
        lowest = excess.argmin(axis=1)
        beaten = excess[places[0], lowest] < 0
        lines, values, entries, rivals = (x[beaten] for x in (lines, values, entries, rivals))
        best[lines] = lowest[beaten]
    return best, least


def _least_quotients(values: Array, entries: Array, rivals: Array) -> tuple[Array, Array]:
    """The same by division, for integers below `SHORT`.

    Unequal ratios of such integers differ by over 2^-50 of their size, so they round to unequal
    floats, in the right order; equal ones round alike.
    """
    with np.errstate(all="ignore"):
        quotients = np.where(rivals, values / entries, np.inf)
    best = quotients.argmin(axis=1)
    return best, quotients == quotients[np.arange(len(best)), best, None]


def _eliminate(wanted: Array, scaled: Array, support: Array, inverse: Array) -> Array:
    size = support.shape[1]
    top = wanted[:, :, :size] @ inverse
    scaled -= top @ support
    scaled[:, :, :size] = top
    return scaled


def _guess_inverses(blocks: Array) -> Array:
    try:
        return np.linalg.inv(blocks)
    except np.linalg.LinAlgError:  # any guess will do for the singular ones: it fails its check
        singular = np.linalg.slogdet(blocks).sign[:, None, None] == 0
        return np.linalg.inv(np.where(singular, np.eye(blocks.shape[1]), blocks))


def _integers(matrix: fmpz_mat) -> Array:
    entries = np.array(list(map(int, matrix.entries())), object)
    return entries.reshape(matrix.nrows(), matrix.ncols())
