"""Exact solution of the square systems that a basis gives.

Most of such a system is triangular. A row with one entry fixes its variable at once, and a column
with one entry can wait until all else is known. Pivots of ±1 in a row or column of two entries are
eliminated from the core that remains, and only the rest goes to the general solver.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from verify.lp.matrices import from_triplets, product
from verify.lp.standard import Indices, Integers, Mask, Scaled, Triplets, zeros
from verify.rationals import Rationals
from verify.sparse import SparseRows

# A long chain peels one entry a round; past this many rounds the general solver is quicker.
_MOST_ROUNDS = 12
_SHORT_LINE = 4  # entries; a pivot in a longer row or column would clash with many others
_DENSE_CORE = 30  # up to here one FLINT call beats lifting from floats


def peel(matrix: Triplets) -> tuple[list[Indices], Mask, Mask, list[Indices]]:
    """Pivots to use before the core, the core's rows and columns, and pivots to use after it.

    Pivots are positions among the matrix's entries, in stages that are in order of use. Each adds
    one to the rank of the core.
    """
    open_rows, open_columns = (np.ones(size, dtype=bool) for size in matrix.shape)
    live = np.arange(len(matrix.rows))
    before: list[Indices] = []
    after: list[Indices] = []
    for _ in range(_MOST_ROUNDS):
        stages = len(before) + len(after)
        for own, other, found in (
            (matrix.columns, matrix.rows, after),
            (matrix.rows, matrix.columns, before),
        ):
            alone = live[np.bincount(own[live])[own[live]] == 1]
            if len(alone):
                pivots = alone[np.unique(other[alone], return_index=True)[1]]
                found.append(pivots)
                open_rows[matrix.rows[pivots]] = open_columns[matrix.columns[pivots]] = False
                live = live[open_rows[matrix.rows[live]] & open_columns[matrix.columns[live]]]
        if stages == len(before) + len(after):
            break
    return before, open_rows, open_columns, after[::-1]


def solve_square(matrix: Triplets, right: Integers) -> Scaled:
    """The x with matrix @ x = right. A singular matrix may raise ZeroDivisionError.

    Whatever is returned does solve the system.
    """
    before, core_rows, core_columns, after = peel(matrix)
    everything = np.ones(len(right), dtype=bool)
    known, denominator = zeros(len(right)), 1

    def remainder(rows: Mask) -> Integers:
        left: Integers = right[rows] * denominator - matrix.part(rows, everything) @ known
        return left

    for pivots in [*before, None, *after]:
        if pivots is None:
            columns = np.flatnonzero(core_columns)
            found = _solve_core(matrix.part(core_rows, core_columns), remainder(core_rows))
        else:
            pivots = pivots[np.argsort(matrix.rows[pivots])]
            rows = np.zeros(len(right), dtype=bool)
            rows[matrix.rows[pivots]] = True
            columns = matrix.columns[pivots]
            found = _divide(remainder(rows), matrix.values[pivots])
        if found.denominator != 1:
            known *= found.denominator
            denominator *= found.denominator
        known[columns] = found.numerators
    return Scaled(known, denominator)


def _divide(numerators: Integers, divisors: Integers) -> Scaled:
    shared = np.gcd(numerators % divisors, divisors)
    divisors = divisors // shared
    denominator = math.lcm(*set(divisors.tolist()))
    return Scaled(numerators // shared * (denominator // divisors), denominator)


def _solve_core(matrix: Triplets, right: Integers) -> Scaled:
    if not right.any():
        return Scaled(right, 1)
    if len(right) <= _DENSE_CORE:
        from flint import fmpz_mat

        solved = to_flint_matrix(matrix).solve(fmpz_mat(len(right), 1, right.tolist()))
        tops, bottom = solved.numer_denom()
        return Scaled(np.array(list(map(int, tops.entries())), dtype=object), int(bottom))
    if 4 * len(pivots := _unit_pivots(matrix)) > len(right):
        return _eliminate(matrix, right, pivots)
    from verify import linear

    numerators, denominator = linear.solve(_by_rows(matrix), Rationals(right, 1)).common()
    return Scaled(numerators.astype(object), denominator)


def _unit_pivots(matrix: Triplets) -> Indices:
    """Entries of ±1 that cause no fill, and whose rows and columns meet nowhere else."""
    rows, columns = matrix.rows, matrix.columns
    counts = np.bincount(rows)[rows], np.bincount(columns)[columns]
    offers = np.flatnonzero((np.minimum(*counts) == 2) & (np.maximum(*counts) <= _SHORT_LINE))
    offers = offers[np.abs(matrix.values[offers]) == 1]
    inside = np.isin(rows, rows[offers]) & np.isin(columns, columns[offers])
    in_row, in_column = (np.bincount(own[inside])[own[offers]] for own in (rows, columns))
    alone: Indices = offers[(in_row == 1) & (in_column == 1)]
    return alone


def _eliminate(matrix: Triplets, right: Integers, pivots: Indices) -> Scaled:
    """With the pivots' block D = D⁻¹, [D B; C E] leaves the smaller system E - C D B."""
    size = len(right)
    rows, columns = matrix.rows[pivots], matrix.columns[pivots]
    inverse = Triplets(columns, rows, matrix.values[pivots], matrix.shape)
    every = _by_rows(matrix)
    taken = product(product(every, _by_rows(inverse)), every)
    left = from_triplets(
        np.append(matrix.rows, taken.row_of_entry),
        np.append(matrix.columns, taken.indices),
        Rationals(np.append(matrix.values, -taken.data.numerators.astype(object))),
        matrix.shape,
    )
    rest = Triplets(
        left.row_of_entry, left.indices, left.data.numerators.astype(object), left.shape
    )
    open_rows, open_columns = (~np.isin(np.arange(size), used) for used in (rows, columns))
    remainder = right - matrix @ (inverse @ right)
    found = solve_square(rest.part(open_rows, open_columns), remainder[open_rows])
    known = zeros(size)
    known[open_columns] = found.numerators
    known += inverse @ (right * found.denominator - matrix @ known)
    return Scaled(known, found.denominator)


def _by_rows(matrix: Triplets) -> SparseRows:
    return from_triplets(matrix.rows, matrix.columns, Rationals(matrix.values, 1), matrix.shape)


def to_flint_matrix(matrix: Triplets) -> Any:
    from flint import fmpz_mat

    dense = fmpz_mat(*matrix.shape)
    for row, column, value in zip(matrix.rows.tolist(), matrix.columns.tolist(), matrix.values):
        dense[row, column] = value
    return dense
