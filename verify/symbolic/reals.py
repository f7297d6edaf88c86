"""Real roots of integer polynomials, compared exactly.

Descartes' rule bounds the roots in an interval by the sign changes of one Taylor shift. Halving
until that is 0 or 1 isolates them. Two roots are equal only if they are the same root of the same
irreducible polynomial, so comparing any others by halving ends.
"""

from __future__ import annotations

import math
from functools import total_ordering
from itertools import pairwise
from typing import Any

from flint import fmpq, fmpq_poly, fmpz, fmpz_poly

from verify.equilibria.algebraic import Algebraic
from verify.numbers import from_flint, to_decimal
from verify.symbolic.ratios import sign

_SHIFT = fmpz_poly([1, 1])


@total_ordering
class Real:
    """Root number `index` of an irreducible polynomial: the only one from `low` to `high`."""

    def __init__(self, polynomial: Any, index: int, low: Any, high: Any) -> None:
        self.polynomial, self.index, self.low, self.high = polynomial, index, low, high

    @staticmethod
    def of(number: Any) -> Real:
        value = fmpq(number.numerator, number.denominator)
        return Real(fmpz_poly([-value.p, value.q]), 0, value, value)

    @property
    def is_rational(self) -> bool:
        return self.polynomial.degree() == 1

    @property
    def algebraic(self) -> Algebraic:
        return Algebraic(tuple(map(int, self.polynomial.coeffs())), self.index)

    def surd(self) -> tuple[int, int, int, int]:
        """A root of a quadratic as the a, b, c and d of (a + b sqrt(c))/d, in lowest terms."""
        constant, linear, square = map(int, self.polynomial.coeffs())
        discriminant = linear**2 - 4 * square * constant
        outside = math.prod(int(prime) ** (k // 2) for prime, k in fmpz(discriminant).factor())
        common = math.gcd(linear, outside, 2 * square)
        multiple = outside // common * (1 if self.index else -1)
        return -linear // common, multiple, discriminant // outside**2, 2 * square // common

    def narrow(self, halvings: int = 4) -> None:
        if self.is_rational:
            return
        below = sign(self.polynomial(self.low))
        for _ in range(halvings):
            middle = (self.low + self.high) / 2
            if sign(self.polynomial(middle)) == below:
                self.low = middle
            else:
                self.high = middle

    def sign_of(self, polynomial: Any) -> int:
        """The sign of an integer polynomial here."""
        if not self.is_rational:
            if polynomial.gcd(self.polynomial).degree() > 0:
                return 0
            while may_vanish(polynomial, self.low, self.high):
                self.narrow(8)
        return sign(polynomial((self.low + self.high) / 2))

    def decimal(self, digits: int = 6) -> str:
        while (self.high - self.low) * 10 ** (digits + 6) > abs(self.low):
            self.narrow(16)
        return to_decimal(from_flint(self.low), digits)

    def __float__(self) -> float:
        return float(self.decimal(17))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Real):
            return NotImplemented
        return self.index == other.index and self.polynomial == other.polynomial

    def __lt__(self, other: Real) -> bool:
        if self == other:
            return False
        while not (self.high < other.low or other.high < self.low):
            self.narrow()
            other.narrow()
        return self.high < other.low


def between(low: Real | None, high: Real | None) -> Real:
    """A short rational strictly between two numbers; None stands for no limit."""
    if low is None:
        return Real.of(0 if high is None else high.low.floor() - 1)
    if high is None:
        return Real.of(low.high.ceil() + 1)
    if not low < high:  # which also separates their brackets
        raise ValueError("nothing lies between them")
    scale = 2 ** int((2 / (high.low - low.high)).ceil()).bit_length()
    return Real.of(fmpq(((low.high + high.low) * scale / 2).floor(), scale))


def may_vanish(polynomial: Any, low: Any, high: Any) -> bool:
    """False only if there is no root strictly between two rationals."""
    return _sign_changes(fmpq_poly(polynomial)(fmpq_poly([low, high - low])).numer()) > 0


def real_roots(polynomial: Any) -> list[Real]:
    """The distinct real roots, in no order."""
    roots = []
    for factor, _ in polynomial.factor()[1]:
        if factor.degree() == 1:
            roots.append(Real.of(fmpq(-factor[0], factor[1])))
            continue
        factor *= sign(factor.leading_coefficient())
        negative = [(-high, -low) for low, high in _positive_brackets(factor(fmpz_poly([0, -1])))]
        brackets = sorted(negative + _positive_brackets(factor))
        roots += [Real(factor, index, *bracket) for index, bracket in enumerate(brackets)]
    return roots


def _positive_brackets(polynomial: Any) -> list[tuple[Any, Any]]:
    """An interval around each positive root of a polynomial that has no rational or double one."""
    *lower, leading = (each.bit_length() for each in polynomial.coeffs())
    degree = len(lower)
    bound = 2 ** max(0, *(2 + (bits - leading + 1) // (degree - k) for k, bits in enumerate(lower)))
    brackets, pending = [], [(polynomial(fmpz_poly([0, bound])), fmpq(0), fmpq(bound))]
    while pending:
        stretched, low, high = pending.pop()
        changes = _sign_changes(stretched)
        if changes == 1:
            brackets.append((low, high))
        elif changes > 1:
            left = fmpz_poly([each << (degree - k) for k, each in enumerate(stretched.coeffs())])
            middle = (low + high) / 2
            pending += [(left, low, middle), (left(_SHIFT), middle, high)]
    return brackets


def _sign_changes(polynomial: Any) -> int:
    """Descartes' bound on the roots strictly between 0 and 1."""
    mapped = fmpz_poly(polynomial.coeffs()[::-1])(_SHIFT)
    signs = [coefficient > 0 for coefficient in mapped.coeffs() if coefficient]
    return sum(first != second for first, second in pairwise(signs))
