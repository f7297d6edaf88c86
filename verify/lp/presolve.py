"""Exact simplifications of a program, each with the way back for points and duals.

Two steps alternate. `Tightening` turns rows with one variable into limits on it. `Substitution`
removes fixed variables and those that an equation defines, by writing x = offset + T x'. Duals
come back by one rule: a removed row takes whatever multiplier makes its variable's reduced cost 0.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verify import integers
from verify.integers import Integers, Mask
from verify.lp.matrices import (
    combine_rows,
    from_triplets,
    keep_entries,
    ones,
    product,
    quotient,
    scatter,
    selection,
    stack,
)
from verify.lp.program import Limit, Limits, LinearProgram
from verify.rationals import Rationals
from verify.sparse import SparseRows

_MOST_ROUNDS = 6


@dataclass(frozen=True, eq=False)
class Tightening:
    matrix: SparseRows
    kept: Integers
    lower_source: Integers  # for each column the row that gave this limit, or -1
    upper_source: Integers

    def objective(self, cost: Rationals) -> Rationals:
        return cost

    def duals(self, cost: Rationals, duals: Rationals) -> Rationals:
        m = self.matrix.shape[0]
        limited = (self.lower_source >= 0) | (self.upper_source >= 0)
        matrix = keep_entries(self.matrix, limited[self.matrix.indices])
        reduced = cost - combine_rows(scatter(m, (self.kept, duals)), matrix)
        source = np.where(reduced.signs > 0, self.upper_source, self.lower_source)
        columns = np.flatnonzero((source >= 0) & (reduced.signs != 0))
        rows = source[columns]
        pressing = quotient(reduced[columns], self.matrix.data[self.matrix.indptr[rows]])
        return scatter(m, (self.kept, duals), (rows, pressing))


@dataclass(frozen=True, eq=False)
class Substitution:
    matrix: SparseRows  # with each definition replaced by its variable alone
    transform: SparseRows
    offset: Rationals
    rows: Integers
    pivots: Integers
    pivot_values: Rationals

    def objective(self, cost: Rationals) -> Rationals:
        return combine_rows(cost, self.transform)

    def duals(self, cost: Rationals, duals: Rationals) -> Rationals:
        if not len(self.rows):
            return duals
        matrix = keep_entries(self.matrix, np.isin(self.matrix.indices, self.pivots))
        reduced = cost[self.pivots] - combine_rows(duals, matrix)[self.pivots]
        defining = quotient(reduced, self.pivot_values)
        return scatter(len(duals), (np.arange(len(duals)), duals), (self.rows, defining))


Step = Tightening | Substitution


def presolve(program: LinearProgram) -> tuple[LinearProgram, list[Step]]:
    """An equivalent smaller program with no fixed variable, and the steps that lead to it."""
    steps: list[Step] = []
    for _ in range(_MOST_ROUNDS):
        if tightened := _tighten(program):
            program, step = tightened
            steps.append(step)
        if not (substituted := _substitute(program)):
            break
        program = substituted[0]
        steps.append(substituted[1])
    return program, steps


def restore(steps: Sequence[Step], vector: Rationals, *, is_point: bool) -> Rationals:
    """A point or a direction of the smaller program, in the variables of the first."""
    for step in steps[::-1]:
        if isinstance(step, Substitution):
            vector = step.transform @ vector
            vector = vector + step.offset if is_point else vector
    return vector


def column_limits(program: LinearProgram) -> Limits:
    """Each variable's own limits, tightened by the rows that have it alone."""
    return _implied_limits(program, np.flatnonzero(np.diff(program.matrix.indptr) == 1))[0]


def _tighten(program: LinearProgram) -> tuple[LinearProgram, Tightening] | None:
    matrix, row_limits = program.matrix, program.row_limits
    lengths = np.diff(matrix.indptr)
    idle = ~row_limits.lower.finite & ~row_limits.upper.finite
    if not lengths.all():
        idle |= (lengths == 0) & (row_limits.excess(Rationals.zeros(len(lengths))).signs == 0)
    rows = np.flatnonzero((lengths == 1) & ~idle)
    if not (len(rows) or idle.any()):
        return None
    limits, sources = _implied_limits(program, rows)
    if (crossed := limits.crossed).any():
        # These rows stay rows, so that the solver finds their conflict like any other.
        rows = rows[~crossed[matrix.indices[matrix.indptr[rows]]]]
        limits, sources = _implied_limits(program, rows)
    idle[rows] = True
    kept = np.flatnonzero(~idle)
    smaller = LinearProgram(matrix.take(kept), row_limits[kept], limits, program.definitions[kept])
    return smaller, Tightening(matrix, kept, *sources)


def _implied_limits(program: LinearProgram, rows: Integers) -> tuple[Limits, list[Integers]]:
    """The tightest limits that these one-variable rows leave, and the rows that set them."""
    n, starts = program.shape[1], program.matrix.indptr[rows]
    columns, coefficients = program.matrix.indices[starts], program.matrix.data[starts]
    given = program.row_limits[rows]
    implied = [
        Limit(quotient(side.values, coefficients), side.finite)
        for side in (given.lower, given.upper)
    ]
    positive = coefficients.signs > 0
    owners = np.concatenate([np.arange(n), columns, columns])
    origins = np.concatenate([np.full(n, -1), rows, rows])
    sides, sources = [], []
    for own, sign in ((program.limits.lower, 1), (program.limits.upper, -1)):
        offers = Limit.concatenate([own, *implied[::sign]])
        real = offers.finite & np.concatenate([np.ones(n, dtype=bool), positive, ~positive])
        best = _best_offers(offers.values * sign, owners, real, n)
        sides.append(offers[best])
        sources.append(origins[best])
    return Limits(*sides), sources


def _best_offers(values: Rationals, owners: Integers, real: Mask, n: int) -> Integers:
    """For each owner below n, the position of its largest real value, else its own position."""
    offers = np.flatnonzero(real)
    offers = offers[np.argsort(owners[offers], kind="stable")]
    indptr = np.searchsorted(owners[offers], np.arange(n + 1))
    tops = values[offers].over_segments(indptr)[0]
    largest = integers.segment_reduce(np.maximum, tops, indptr, 0)
    winners = offers[tops == integers.spread(largest, indptr)][::-1]
    best = np.arange(n)
    best[owners[winners]] = winners
    return best


def _independent_definitions(program: LinearProgram, fixed: Mask) -> Integers:
    """Definitions of distinct variables, none of which mentions another's variable."""
    matrix = program.matrix
    rows = np.flatnonzero(program.definitions & (np.diff(matrix.indptr) > 1))
    rows = rows[program.row_limits[rows].fixed]
    pivots, first = np.unique(matrix.indices[matrix.indptr[rows + 1] - 1], return_index=True)
    rows, pivots = rows[first][~fixed[pivots]], pivots[~fixed[pivots]]
    is_pivot = np.zeros(matrix.n_columns, dtype=np.int64)
    is_pivot[pivots] = 1
    mentions = np.diff(integers.offsets(is_pivot[matrix.indices])[matrix.indptr])
    chosen: Integers = rows[mentions[rows] == 1]
    return chosen


def _substitute(program: LinearProgram) -> tuple[LinearProgram, Substitution] | None:
    matrix, (m, n), fixed = program.matrix, program.shape, program.limits.fixed
    rows = _independent_definitions(program, fixed)
    if not (len(rows) or fixed.any()):
        return None
    last = matrix.indptr[rows + 1] - 1
    pivots, pivot_values = matrix.indices[last], matrix.data[last]
    stays = ~fixed
    stays[pivots] = False
    kept, renumbered = np.flatnonzero(stays), np.cumsum(stays) - 1

    definitions = matrix.take(rows)
    constants = program.limits.lower.values.where(fixed)
    rest = program.row_limits.lower.values[rows] - definitions @ constants
    offset = constants + scatter(n, (pivots, quotient(rest, pivot_values)))
    terms = stays[definitions.indices]
    owners = definitions.row_of_entry[terms]
    transform = from_triplets(
        np.concatenate([kept, pivots[owners]]),
        renumbered[np.concatenate([kept, definitions.indices[terms]])],
        Rationals.concatenate(
            [ones(len(kept)), -quotient(definitions.data[terms], pivot_values[owners])]
        ),
        (n, len(kept)),
    )

    # Each definition's row lives on as the limits of the variable that it defined.
    order = np.arange(m)
    order[rows] = m + np.arange(len(rows))
    replaced = stack([matrix, selection(pivots, n)], n).take(order)
    row_limits = Limits.concatenate([program.row_limits, program.limits[pivots]])[order]
    smaller = LinearProgram(
        product(replaced, transform),
        row_limits - replaced @ offset,
        program.limits[kept],
        program.definitions & (order < m),
    )
    return smaller, Substitution(replaced, transform, offset, rows, pivots, pivot_values)
