"""The rank of some of a program's rows, exactly.

Definitions are substituted and single entries peeled off, which leaves a small core for FLINT.
Its rank modulo a prime is quick to find, and is never above the true one.
"""

from __future__ import annotations

import numpy as np

from verify.errors import TooLarge
from verify.integers import Mask
from verify.lp.presolve import presolve
from verify.lp.program import Limits, LinearProgram
from verify.lp.solver import integer_rows
from verify.lp.square import peel, to_flint_matrix
from verify.rationals import Rationals

_MOST_DENSE_ENTRIES = 20_000_000
_PRIME = 2**31 - 1


def as_equations(program: LinearProgram, rows: Mask, zeros: int = 0) -> LinearProgram:
    """These rows as equations that are 0, with the first `zeros` columns held at 0 as well."""
    matrix = program.matrix.take(np.flatnonzero(rows))
    limits = Limits.equal_to(Rationals.zeros(matrix.shape[0]))
    equations = LinearProgram(
        matrix, limits, Limits.none(matrix.n_columns), program.definitions[rows]
    )
    return equations.fixing(np.arange(zeros), Rationals.zeros(zeros))


def nullity(equations: LinearProgram, *, at_least: int = 0) -> int:
    """The dimension of their solutions. Knowing a floor for it may save the slow step."""
    from flint import nmod_mat

    matrix = integer_rows(presolve(equations)[0])[0]
    before, rows, columns, after = peel(matrix)
    used = np.bincount(matrix.columns[rows[matrix.rows]], minlength=len(columns)) > 0
    core = matrix.part(rows, columns & used)
    if core.shape[0] * core.shape[1] > _MOST_DENSE_ENTRIES:
        raise TooLarge(f"the answer needs the rank of {core.shape[0]:,} linked equations")
    unpeeled, dense = matrix.shape[1] - sum(map(len, before + after)), to_flint_matrix(core)
    rank = nmod_mat(dense, _PRIME).rank()
    return int(unpeeled - (rank if rank == min(*core.shape, unpeeled - at_least) else dense.rank()))
