"""Exact solutions of sparse linear systems A x = b.

FLINT solves the small ones. The rest go by long division with floats (`verify.lifting`), whose
result is checked exactly; FLINT takes over whenever floats fail.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np

from verify import factor, integers
from verify.errors import TooLarge
from verify.integers import Floats, Integers
from verify.lifting import SMALL, LongDivision, is_wide
from verify.rationals import Rationals
from verify.sparse import SparseRows

MAX_ANSWER_BITS = 2 * 10**9  # in all of x
MAX_WORK = 15 * 10**10  # in multiplications of floats
_SHORT_TRY = 10**8  # bits in all of x
_TINY = 40  # unknowns for which FLINT is faster; twice as many if entries are long


def solve(matrix: SparseRows, right: Rationals) -> Rationals:
    """The x with `matrix @ x == right`, a vector or a column per system.

    Raises ZeroDivisionError if the matrix is singular.
    """
    return System(matrix).solve(right) if matrix.shape[0] else right


class System:
    """A square matrix, prepared once for any number of right-hand sides.

    If `limited`, a solution too long to find in about a minute raises TooLarge.
    """

    def __init__(self, matrix: SparseRows, *, limited: bool = False) -> None:
        self.size, self.limited = matrix.shape[0], limited
        entries, divisors = matrix.data.over_segments(matrix.indptr)
        self.scale: Rationals | int = matrix.data.denominator  # makes each row whole
        if divisors is not None:
            self.scale = Rationals(divisors[:, None]) * self.scale
        if self.size > _TINY:
            entries = integers.narrowed(entries)
            shared = np.abs(integers.segment_reduce(np.gcd, entries, matrix.indptr, 0))
            if not shared.all():
                raise ZeroDivisionError("the matrix has a row of zeros")
            entries = integers.narrowed(entries // integers.spread(shared, matrix.indptr))
            self.scale = Rationals(np.ones_like(shared), 1, shared)[:, None] * self.scale
        self.whole = SparseRows(matrix.indptr, matrix.indices, Rationals(entries), self.size)

    def solve(self, right: Rationals) -> Rationals:
        columns, denominator = _reduced(right.reshape(self.size, -1) * self.scale).common()
        is_tiny = self.size <= _TINY or (self.size <= 2 * _TINY and is_wide(self.whole))
        found = None if is_tiny else self._by_lifting(columns)
        x = _by_flint(self.whole, columns) if found is None else found
        return Rationals(x.numerators.reshape(right.shape), x.denominator * denominator)

    def _by_lifting(self, columns: Integers) -> Rationals | None:
        size, bits = self.size, self._determinant_bits
        dense_work = 0 if self._is_sparse else size**2 * bits // 20
        limb_work = len(self.whole.data) * bits // size * bits // 50
        too_large = self.limited and (
            size * bits > MAX_ANSWER_BITS or dense_work + limb_work > MAX_WORK
        )
        refusal = TooLarge(f"its values may be {size:,} numbers of {bits * 3 // 10:,} digits")
        enough = 2 * bits + integers.magnitude(columns).bit_length() + 192
        if too_large:  # the bound is often far too high, so a short answer is worth a short try
            if dense_work and size > 2000:
                raise refusal
            enough = min(enough, max(256, _SHORT_TRY // size))
        try:
            division = LongDivision(self.whole, columns, self._row_sizes[:, None], self._guess)
            for halvings in reversed(range(0, (enough // 64).bit_length(), 2)):
                candidate = division.rational(enough >> halvings)
                if candidate is not None and self.whole @ candidate == Rationals(columns):
                    return candidate
        except (np.linalg.LinAlgError, OverflowError):
            pass
        if too_large or (self.limited and size > 1500):
            raise refusal
        return None

    @cached_property
    def _row_sizes(self) -> Integers:
        return np.maximum.reduceat(np.abs(self.whole.data.numerators), self.whole.indptr[:-1])

    @cached_property
    def _balanced(self) -> Floats:
        sizes = integers.spread(self._row_sizes, self.whole.indptr)
        return np.asarray(self.whole.data.numerators / sizes, dtype=np.float64)

    @cached_property
    def _determinant_bits(self) -> int:
        """Hadamard's bound, which limits the length of the solution's denominator."""
        norms = np.add.reduceat(self._balanced**2, self.whole.indptr[:-1])
        return int(np.log2(norms).sum() / 2 + sum(map(math.log2, self._row_sizes.tolist()))) + 1

    @cached_property
    def _is_sparse(self) -> bool:
        return self.size > SMALL and factor.is_cheap_to_eliminate(
            self.whole.scipy_with(self._balanced)
        )

    @cached_property
    def _guess(self) -> factor.Solver:
        if self._is_sparse or self.size > factor.MAX_DENSE:
            return factor.sparse_solver(self.whole.scipy_with(self._balanced))
        return factor.dense_solver(self.whole.dense_with(self._balanced))


def _reduced(array: Rationals) -> Rationals:
    if array.divisors is None:
        return array
    shared = np.gcd(array.numerators, array.divisors)
    return Rationals(array.numerators // shared, array.denominator, array.divisors // shared)


def _by_flint(system: SparseRows, columns: Integers) -> Rationals:
    from flint import fmpz_mat

    matrix = fmpz_mat(system.dense_with(system.data.numerators).tolist())
    solution: Any = matrix.solve(fmpz_mat(columns.tolist()))
    numerators, denominator = solution.numer_denom()
    entries = np.array([int(entry) for entry in numerators.entries()], dtype=object)
    return Rationals(entries.reshape(columns.shape), int(denominator))
