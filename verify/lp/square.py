"""Exact solution of the square systems that a basis gives.

Most of such a system is triangular. A row with one entry fixes its variable at once, and a column
with one entry can wait until all else is known. Only the core that remains after peeling both
kinds goes to the general solver.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from verify.lp.matrices import from_triplets
from verify.lp.standard import Indices, Integers, Mask, Scaled, Triplets, zeros
from verify.rationals import Rationals

# A long chain peels one entry a round; past this many rounds the general solver is quicker.
_MOST_ROUNDS = 12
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
    from verify import linear

    rows = from_triplets(matrix.rows, matrix.columns, Rationals(matrix.values, 1), matrix.shape)
    numerators, denominator = linear.solve(rows, Rationals(right, 1)).common()
    return Scaled(numerators.astype(object), denominator)


def to_flint_matrix(matrix: Triplets) -> Any:
    from flint import fmpz_mat

    dense = fmpz_mat(*matrix.shape)
    for row, column, value in zip(matrix.rows.tolist(), matrix.columns.tolist(), matrix.values):
        dense[row, column] = value
    return dense
