"""The quantifier "there are tables such that ...", settled by an exact linear program.

The program minimises the sum of the amounts by which the goal's comparisons fail. The goal can be
met exactly if that is 0, and otherwise the best candidate shows both sides of what fails.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from proofs_checks import terms
from proofs_checks.arithmetic import ZERO, Table, array, rationals
from proofs_checks.enclosures import Enclosure
from proofs_checks.statements import All, Closeness, Comparison, Statement, all_of
from proofs_checks.terms import Algebra, Term
from verify.errors import InputError, TooLarge, Undecided
from verify.lp import LinearProgram, Solver
from verify.sparse import SparseRows

_CONSTANT = -1  # in place of a column
_NOT_LINEAR = "exists: use only at_most, at_least and equal, between sides linear in the unknowns"


def exists(
    goal: Callable[..., Any], *, such_that: Callable[..., Any] | None = None, **shapes: Any
) -> Statement:
    """Some arrays of these shapes meet `such_that` and `goal`, which take them by name.

    >>> from proofs_checks import at_least, equal
    >>> half = exists(lambda x: equal(2 * x, [1, -1]), such_that=lambda x: at_least(x, 0), x=2)
    >>> print(half.failure())
    0 == -1 is false at index [1]
    """
    if terms.active.get() is not None:
        raise Undecided("a claim that uses `exists` cannot be given to z3")
    grids = {name: np.empty(shape, dtype=object) for name, shape in shapes.items()}
    size = sum(grid.size for grid in grids.values())
    if size > terms.MAX_VARIABLES:
        raise TooLarge(
            f"exists: {size:,} unknowns are more than the limit of {terms.MAX_VARIABLES:,};"
            " `mairl.feasible_set` takes larger games"
        )
    algebra = Algebra(size, _refuse_to_branch)

    def unknowns(entries: Iterator[Any]) -> dict[str, Table]:
        return {
            name: np.fromiter(entries, dtype=object, count=grid.size).reshape(grid.shape)
            for name, grid in grids.items()
        }

    symbols = unknowns(algebra.variable("") for _ in range(size))
    try:
        wanted = list(_rows(all_of(goal(**symbols))))
        required = list(_rows(all_of(such_that(**symbols)))) if such_that else []
    except terms.OutOfVariables:  # an absolute value or a maximum
        raise InputError(_NOT_LINEAR) from None
    if not wanted:
        raise InputError("exists: the goal compares nothing")
    rows = [{**row, size + k: -1} for k, row in enumerate(wanted)] + required
    limits = [-row.pop(_CONSTANT, ZERO) for row in rows]
    matrix = SparseRows.from_entries(
        np.repeat(np.arange(len(rows)), list(map(len, rows))),
        np.fromiter(chain(*rows), dtype=int),
        rationals([entry for row in rows for entry in row.values()]),
        (len(rows), size + len(wanted)),
    )
    program = LinearProgram.of(
        matrix,
        row_upper=rationals(limits),
        lower=[None] * size + [0] * len(wanted),
    )
    solution = Solver(program).minimize([0] * size + [1] * len(wanted))
    if solution.status != "optimal":
        return all_of(False)
    return _AtBestCandidate([all_of(goal(**unknowns(iter(array(solution.point)))))])


class _AtBestCandidate(All):
    def closeness(self) -> Iterator[Closeness]:
        return iter(())  # a vertex of the program is tight whatever room the claim has


def _refuse_to_branch(*_: object) -> bool:
    raise InputError(_NOT_LINEAR)


def _rows(statement: Statement) -> Iterator[dict[int, Any]]:
    """Coefficients of the unknowns and of 1, in sums that must be at most 0."""
    if isinstance(statement, All):
        for part in statement.parts:
            yield from _rows(part)
        return
    if not isinstance(statement, Comparison) or statement.relation in ("<", ">"):
        raise InputError(_NOT_LINEAR)
    for lesser, greater in statement.pairs:
        if isinstance(lesser, Enclosure) or isinstance(greater, Enclosure):
            raise InputError("exists: a side is an enclosure; use its rational .low or .high")
        row, excess = {}, lesser - greater
        for value, indices in (
            terms.monomials(excess.top) if isinstance(excess, Term) else [(excess, [])]
        ):
            if len(indices) > 1:
                raise InputError(_NOT_LINEAR)
            row[indices[0] if indices else _CONSTANT] = value
        for sign in (1, -1) if statement.relation == "==" else (1,):
            yield {column: sign * value for column, value in row.items()}
