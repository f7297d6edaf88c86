"""Exact solutions of sparse linear systems A x = b, by long division with floats.

With A and b scaled to integers, each round lets a float solver guess the next digit of x in base
2^k and keeps the remainder exactly (Wan's numeric-symbolic lifting). Continued fractions then
find the denominator. The result is checked exactly, and FLINT takes over whenever floats fail.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from verify import factor, integers
from verify.errors import TooLarge
from verify.integers import Floats, Integers, product
from verify.rationals import Rationals
from verify.sparse import SparseRows

MAX_ANSWER_BITS = 2 * 10**9  # in all of x
MAX_WORK = 15 * 10**10  # multiplications by the dense inverse
_SHORT_TRY = 10**8  # bits in all of x
_TINY = 24  # unknowns for which FLINT is faster
_SMALL = 160  # unknowns for which SciPy is not worth loading
_DIGIT_LIMIT = 2.0**56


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
        found = self._by_lifting(columns) if self.size > _TINY else None
        x = _by_flint(self.whole, columns) if found is None else found
        return Rationals(x.numerators.reshape(right.shape), x.denominator * denominator)

    def _by_lifting(self, columns: Integers) -> Rationals | None:
        size, bits = self.size, self._determinant_bits
        dense_work = 0 if self._is_sparse else size**2 * bits // 20
        too_large = self.limited and (size * bits > MAX_ANSWER_BITS or dense_work > MAX_WORK)
        refusal = TooLarge(f"its values may be {size:,} numbers of {bits * 3 // 10:,} digits")
        enough = 2 * bits + integers.magnitude(columns).bit_length() + 192
        if too_large:  # the bound is often far too high, so a short answer is worth a short try
            if dense_work and size > 2000:
                raise refusal
            enough = min(enough, max(256, _SHORT_TRY // size))
        try:
            division = _LongDivision(self.whole, columns, self._row_sizes[:, None], self._guess)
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
        return self.size > _SMALL and factor.is_cheap_to_eliminate(
            _scipy(self.whole, self._balanced)
        )

    @cached_property
    def _guess(self) -> factor.Solver:
        if self._is_sparse or self.size > factor.MAX_DENSE:
            return factor.sparse_solver(_scipy(self.whole, self._balanced))
        return factor.dense_solver(_dense(self.whole, self._balanced))


def _reduced(array: Rationals) -> Rationals:
    if array.divisors is None:
        return array
    shared = np.gcd(array.numerators, array.divisors)
    return Rationals(array.numerators // shared, array.denominator, array.divisors // shared)


def _dense(system: SparseRows, entries: Any) -> Any:
    dense = np.zeros(system.shape, dtype=entries.dtype)
    dense[system.row_of_entry, system.indices] = entries
    return dense


def _by_flint(system: SparseRows, columns: Integers) -> Rationals:
    from flint import fmpz_mat

    matrix = fmpz_mat(_dense(system, system.data.numerators).tolist())
    solution: Any = matrix.solve(fmpz_mat(columns.tolist()))
    numerators, denominator = solution.numer_denom()
    entries = np.array([int(entry) for entry in numerators.entries()], dtype=object)
    return Rationals(entries.reshape(columns.shape), int(denominator))


def _scipy(system: SparseRows, entries: Any) -> Any:
    from scipy.sparse import csr_array

    return csr_array((entries, system.indices, system.indptr), shape=system.shape)


class _LongDivision:
    """The digits of A⁻¹b in base 2^k. Raises OverflowError if floats cannot find them."""

    def __init__(
        self, system: SparseRows, columns: Integers, row_sizes: Integers, guess: factor.Solver
    ) -> None:
        self.row_sizes, self.guess, self.shape = row_sizes, guess, columns.shape
        self.multiply = _multiplier(system)
        self.base_bits = self._bits_per_round(system)
        # The digits of b come down one a round, as in long division by hand.
        count = -(-integers.magnitude(columns).bit_length() // self.base_bits)
        sizes, signs = np.abs(columns), np.sign(columns)
        mask = (1 << self.base_bits) - 1
        self.incoming = [
            (signs * ((sizes >> self.base_bits * place) & mask)).astype(np.int64)
            for place in reversed(range(count))
        ]
        self.digits: list[Integers] = []
        self.remainder = self.multiply(np.zeros(self.shape, dtype=np.int64))

    def _bits_per_round(self, system: SparseRows) -> int:
        probe = np.cos(np.arange(self.shape[0]) ** 2)[:, None] + 1
        known = np.rint(probe * 2**20).astype(np.int64)
        error = np.abs(self._estimate((system @ Rationals(known)).numerators) - known).max()
        if not error < 2.0**6:
            raise OverflowError("the matrix is too ill-conditioned")
        return min(48, int(17 - np.log2(error + 2.0**-40)) // 8 * 8)

    def _estimate(self, right: Integers) -> Floats:
        return self.guess(np.asarray(right / self.row_sizes, dtype=np.float64))

    def _extend(self, rounds: int) -> None:
        base = 1 << self.base_bits
        while len(self.digits) < rounds:
            # In int64 these wrap around, harmlessly: the new remainder is small again.
            dividend, estimate = self.remainder * base, self._estimate(self.remainder) * base
            if len(self.digits) < len(self.incoming):
                dividend = dividend + self.incoming[len(self.digits)]
                estimate += self._estimate(self.incoming[len(self.digits)])
            if not np.abs(estimate).max() < _DIGIT_LIMIT:
                raise OverflowError("the digits do not settle")
            self.digits.append(np.rint(estimate).astype(np.int64))
            self.remainder = dividend - self.multiply(self.digits[-1])

    def _scaled(self, places: int) -> list[int]:
        """x times base^places, rounded."""
        rounds, width = len(self.incoming) + places, self.base_bits // 8
        self._extend(rounds)
        carry = np.zeros(self.shape[0] * self.shape[1], dtype="<i8")
        raw = np.empty((len(carry), rounds * width + 8), dtype=np.uint8)
        for place, digit in enumerate(reversed(self.digits[:rounds])):
            carry += digit.ravel()
            raw[:, place * width : (place + 1) * width] = carry.view(np.uint8).reshape(-1, 8)[
                :, :width
            ]
            carry >>= self.base_bits
        raw[:, rounds * width :] = carry.view(np.uint8).reshape(-1, 8)
        return [int.from_bytes(row.data, "little", signed=True) for row in raw]

    def rational(self, precision: int) -> Rationals | None:
        """The likely x, if this many bits suffice to recognise it."""
        from flint import fmpz

        places = -(-precision // self.base_bits)
        scaled, bits = self._scaled(places), places * self.base_bits
        error = len(scaled) << 10
        # A random sum of entries has their common denominator, except for a small factor or two.
        draw, denominator = random.Random(precision), 1
        for _ in range(12):
            total = sum(compress(scaled, (byte & 1 for byte in draw.randbytes(len(scaled)))))
            missing = _denominator(total * denominator, bits, error * denominator)
            if missing is None:
                return None
            denominator *= missing
        dropped = max(0, bits - denominator.bit_length() - 32)
        multiplier, shift = fmpz(denominator), bits - dropped - 1
        numerators = [(int(multiplier * (entry >> dropped) >> shift) + 1) >> 1 for entry in scaled]
        return Rationals(np.array(numerators, dtype=object).reshape(self.shape), denominator)


def _multiplier(system: SparseRows) -> Callable[[Integers], Integers]:
    """Multiplication of digits by the matrix: modulo 2^64 if remainders fit, else in full."""
    entries = system.data.numerators
    build = _scipy if system.shape[0] > _SMALL else _dense
    longest = int(np.diff(system.indptr).max())
    if integers.magnitude(entries) * longest < 2**52:
        matrix = build(system, entries)
        return lambda digits: matrix @ digits
    limb_bits = 62 - 29 - longest.bit_length()
    sizes, signs = np.abs(entries), np.sign(entries)
    shifts = range(0, integers.magnitude(entries).bit_length(), limb_bits)
    limbs = [(signs * ((sizes >> shift) % 2**limb_bits)).astype(np.int64) for shift in shifts]
    matrices = [build(system, limb) for limb in limbs]
    weights = np.array([1 << shift + half for shift in shifts for half in (0, 28)], dtype=object)

    def multiply(digits: Integers) -> Integers:
        halves = (digits & (2**28 - 1), digits >> 28)
        parts = np.stack([matrix @ half for matrix in matrices for half in halves], axis=-1)
        return product(parts, weights).sum(axis=-1)

    return multiply


def _denominator(scaled: int, bits: int, error: int) -> int | None:
    """The q of a fraction within `error` of `scaled / 2^bits`, if it is too short for chance."""
    longest = (bits - error.bit_length() - 12) // 2
    earlier, remainder, earlier_q, q = 1 << bits, scaled % (1 << bits), 0, 1
    while remainder > 0:
        room = (remainder.bit_length() - error.bit_length() - q.bit_length()) // 2
        if room <= 2 and remainder <= error * q:
            break
        if q.bit_length() > longest:
            return None
        # Lehmer's shortcut: the leading bits alone settle many quotients.
        a, b, c, d = _leading_steps(earlier, remainder) if room > 800 else (1, 0, 0, 1)
        if b:
            earlier, remainder = a * earlier + b * remainder, c * earlier + d * remainder
            earlier_q, q = abs(a) * earlier_q + abs(b) * q, abs(c) * earlier_q + abs(d) * q
        else:
            whole, following = divmod(earlier, remainder)
            earlier, remainder, earlier_q, q = remainder, following, q, whole * q + earlier_q
    return q if q.bit_length() <= longest else None


def _leading_steps(larger: int, smaller: int) -> tuple[int, int, int, int]:
    """The matrix of those steps of Euclid's algorithm that the leading 1,200 bits decide."""
    shift = larger.bit_length() - 1200
    larger, smaller = larger >> shift, smaller >> shift
    a, b, c, d = 1, 0, 0, 1
    while smaller:
        whole, following = divmod(larger, smaller)
        if following.bit_length() < 640 or (smaller - following).bit_length() < 640:
            break
        larger, smaller = smaller, following
        a, b, c, d = c, d, a - whole * c, b - whole * d
    return a, b, c, d
