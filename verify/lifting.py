"""Long division of integer vectors by an integer matrix (Wan's numeric-symbolic lifting).

Each round lets a float solver guess the next digit of x = A⁻¹b in base 2^k, and keeps the
remainder exactly. Continued fractions then find the denominator.
The caller checks the result.
"""

from __future__ import annotations

import random
from itertools import compress, pairwise
from typing import Any

import numpy as np

from verify import factor, integers
from verify.integers import Floats, Integers
from verify.rationals import Rationals
from verify.sparse import SparseRows

SMALL = 160  # unknowns for which SciPy is not worth loading
_DIGIT_LIMIT = 2.0**56


def is_wide(system: SparseRows) -> bool:
    """Whether remainders, which are about as large as a row's sum, outgrow int64."""
    return integers.magnitude(system.data.numerators) * integers.longest(system.indptr) >= 2**52


class LongDivision:
    """The digits of A⁻¹b in base 2^k. Raises OverflowError if floats cannot find them."""

    def __init__(
        self, system: SparseRows, columns: Integers, row_sizes: Integers, guess: factor.Solver
    ) -> None:
        self.row_sizes, self.guess, self.shape = row_sizes, guess, columns.shape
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
        kind = _WideRemainder if is_wide(system) else _Remainder
        self.remainder = kind(system, row_sizes, self.shape, self.base_bits)

    def _bits_per_round(self, system: SparseRows) -> int:
        probe = np.cos(np.arange(self.shape[0]) ** 2)[:, None] + 1
        known = np.rint(probe * 2**20).astype(np.int64)
        error = np.abs(
            self.guess(self._balanced((system @ Rationals(known)).numerators)) - known
        ).max()
        if not error < 2.0**6:
            raise OverflowError("the matrix is too ill-conditioned")
        return min(48, int(17 - np.log2(error + 2.0**-40)) // 8 * 8)

    def _balanced(self, right: Integers) -> Floats:
        return np.asarray(right / self.row_sizes, dtype=np.float64)

    def _extend(self, rounds: int) -> None:
        while (place := len(self.digits)) < rounds:
            dividend = self.remainder.balanced() * 2.0**self.base_bits
            incoming = self.incoming[place] if place < len(self.incoming) else None
            if incoming is not None:
                dividend += self._balanced(incoming)
            estimate = self.guess(dividend)
            if not np.abs(estimate).max() < _DIGIT_LIMIT:
                raise OverflowError("the digits do not settle")
            self.digits.append(np.rint(estimate).astype(np.int64))
            self.remainder.step(incoming, self.digits[-1])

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


class _Remainder:
    """Kept in int64. Its steps wrap around, harmlessly, since each result is small again."""

    def __init__(
        self, system: SparseRows, row_sizes: Integers, shape: tuple[int, ...], base_bits: int
    ) -> None:
        build = system.scipy_with if shape[0] > SMALL else system.dense_with
        self.matrix, self.row_sizes = build(system.data.numerators), row_sizes
        self.value, self.base_bits = np.zeros(shape, dtype=np.int64), base_bits

    def balanced(self) -> Floats:
        return self.value / self.row_sizes

    def step(self, incoming: Integers | None, digits: Integers) -> None:
        self.value = (self.value << self.base_bits) - self.matrix @ digits
        if incoming is not None:
            self.value += incoming


class _WideRemainder:
    """Kept as signed limbs of half a digit each, the lowest first: an array [limb, row, column]."""

    def __init__(
        self, system: SparseRows, row_sizes: Integers, shape: tuple[int, ...], base_bits: int
    ) -> None:
        from scipy.sparse import vstack

        self.bits, entries = base_bits // 2, system.data.numerators.astype(object)
        sizes, signs = np.abs(entries), np.sign(entries)
        shifts = range(0, integers.magnitude(entries).bit_length(), self.bits)
        limbs = ((signs * ((sizes >> shift) % 2**self.bits)).astype(np.int64) for shift in shifts)
        self.matrix = vstack(
            [system.scipy_with(limb) for limb in limbs], format="csr", dtype=np.int64
        )
        self.limbs = np.zeros((len(shifts) + 4, *shape), dtype=np.int64)
        # What a unit of each limb is worth in each row. Limbs far above a row's size stay 0.
        units = np.array([1 << self.bits * k for k in range(len(self.limbs))], dtype=object)
        capped = np.minimum(units[:, None, None], row_sizes.astype(object) << 200)
        self.worth: Any = (capped / row_sizes.astype(object)).astype(np.float64)

    def balanced(self) -> Floats:
        return np.einsum("lrc,lrx->rc", self.limbs, self.worth)

    def step(self, incoming: Integers | None, digits: Integers) -> None:
        limbs, half = np.zeros_like(self.limbs), 1 << self.bits - 1
        limbs[2:] = self.limbs[:-2]
        if incoming is not None:
            limbs[0] = incoming
        for place, part in enumerate((digits & 2 * half - 1, digits >> self.bits)):
            products = (self.matrix @ part).reshape(-1, *part.shape)
            limbs[place : place + len(products)] -= products
        for lower, higher in pairwise(limbs):
            carry = (lower + half) >> self.bits
            lower -= carry << self.bits
            higher += carry
        self.limbs = limbs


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
