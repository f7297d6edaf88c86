"""Equilibria of one-shot games that are the solutions of a linear program.

Zero-sum: maximise v subject to x A >= v over mixed actions x; the multipliers are the other
player's optimal mix. Correlated: over distributions σ on joint actions, for each player, action c
and alternative b, the sum over a with a_i = c of σ(a) (R(b, a_-i) - R(a)) is at most 0. The coarse
conditions are these summed over c.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from verify import integers
from verify.bellman import own_first
from verify.deadline import NEVER, Deadline
from verify.equilibria.bimatrix import Pair
from verify.errors import TooLarge
from verify.integers import Integers
from verify.lp import LinearProgram, Solver
from verify.rationals import Rationals
from verify.sparse import SparseRows

MAX_ENTRIES = 20_000_000


def minimax(payoffs: Integers, deadline: Deadline = NEVER) -> Pair:
    """Optimal mixes when the row player wins these integer payoffs from the column player."""
    n_rows, n_columns = payoffs.shape
    matrix = np.ones((n_columns + 1, n_rows + 1), payoffs.dtype)
    matrix[:-1, :-1], matrix[-1, -1] = integers.product(payoffs.T, -1), 0
    program = LinearProgram.of(
        Rationals(matrix),
        row_lower=[None] * n_columns + [1],
        row_upper=[0] * n_columns + [1],
        lower=[0] * n_rows + [None],
    )
    best = Solver(program, time_limit=deadline.left).maximize([0] * n_rows + [1])
    return tuple(best.point[:-1].tolist()), tuple(best.duals[:-1].tolist())


def best_correlated(
    payoffs: Sequence[Integers], worth: Rationals, *, coarse: bool, deadline: Deadline = NEVER
) -> Rationals:
    """A (coarse) correlated equilibrium with the largest expected `worth[a1, ..., an]`."""
    shape, size = worth.shape, worth.size
    if size * sum(shape) > MAX_ENTRIES:
        raise TooLarge(
            f"concept: the linear program would have {size * sum(shape):,} entries, more than"
            f" {MAX_ENTRIES:,}; a Nash equilibrium is correlated too, and is quicker to find"
        )
    rows, columns, gains = [np.zeros(size, int)], [np.arange(size)], [np.ones(size, np.int64)]
    n_rows = 1
    for player, own in enumerate(payoffs):
        table, count = own_first(own[None], player)[0], shape[player]
        joint = own_first(np.arange(size).reshape(1, *shape), player)[0]
        gain = integers.total(table[None], integers.product(table[:, None], -1))
        told, instead, others = np.nonzero(gain)
        rows.append(n_rows + (instead if coarse else told * count + instead))
        columns.append(joint[told, others])
        gains.append(gain[told, instead, others])
        n_rows += count if coarse else count**2
    entries = Rationals(np.concatenate(gains))
    program = LinearProgram.of(
        SparseRows.from_entries(
            np.concatenate(rows), np.concatenate(columns), entries, (n_rows, size)
        ),
        row_lower=[1] + [None] * (n_rows - 1),
        row_upper=[1] + [0] * (n_rows - 1),
        lower=0,
    )
    return Solver(program, time_limit=deadline.left).maximize(worth.ravel()).point.reshape(shape)
