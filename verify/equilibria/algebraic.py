"""Real algebraic numbers, each named by its minimal polynomial and its rank among the roots."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

import flint
from flint import fmpq, fmpz_poly

from verify.numbers import Exact, from_flint, integer_text


@dataclass(frozen=True)
class Algebraic:
    """The real root number `index`, from 0 upwards, of an irreducible integer polynomial."""

    coefficients: tuple[int, ...]  # the constant term first
    index: int = 0

    @classmethod
    def of(cls, number: Any) -> Algebraic:
        return cls((-int(number.numerator), int(number.denominator)))

    @classmethod
    def within(cls, polynomial: Any, ball: Any) -> Algebraic | None:
        """The one root of an integer polynomial that the ball meets, if it meets just one."""
        factors = (tuple(map(int, factor.coeffs())) for factor, _ in polynomial.factor()[1])
        met = [
            cls(factor, index)
            for factor in factors
            for index, root in enumerate(_real_roots(factor, flint.ctx.prec))
            if root.overlaps(ball)
        ]
        return met[0] if len(met) == 1 else None

    @property
    def rational(self) -> Exact | None:
        if self.degree > 1:
            return None
        return Exact.ratio(-self.coefficients[0], self.coefficients[1])

    @property
    def degree(self) -> int:
        return len(self.coefficients) - 1

    def ball(self) -> Any:
        """An enclosure at FLINT's working precision."""
        return _real_roots(self.coefficients, flint.ctx.prec)[self.index]

    def rounded(self, digits: int) -> Fraction:
        """The number itself if it is rational, else a decimal within 10^-digits of it."""
        if self.rational is not None:
            return self.rational
        with flint.ctx.workprec(4 * digits + 32):
            return Exact.ratio(int(nearest(self.ball() * 10**digits)), 10**digits)

    def bracket(self) -> tuple[Fraction, Fraction]:
        """An open interval that holds this root of the polynomial and no other."""
        roots = _real_roots(self.coefficients, flint.ctx.prec)
        ends = [
            (_exactly(r.mid()) - _exactly(r.rad()), _exactly(r.mid()) + _exactly(r.rad()))
            for r in roots
        ]
        low, high = ends[self.index]
        below = ends[self.index - 1][1] if self.index else low - 1
        above = ends[self.index + 1][0] if self.index + 1 < len(ends) else high + 1
        return (below + low) / 2, (high + above) / 2

    @property
    def _has_short_radicals(self) -> bool:
        return self.degree == 2 and max(map(abs, self.coefficients)) < 10**40

    def __float__(self) -> float:
        return float(self.rounded(20))

    def to_sympy(self) -> Any:
        import sympy

        if (rational := self.rational) is not None:
            return sympy.Rational(rational.numerator, rational.denominator)
        polynomial = sympy.Poly(self.coefficients[::-1], sympy.Symbol("x"))
        return sympy.CRootOf(polynomial, self.index, radicals=self._has_short_radicals)

    def __str__(self) -> str:
        """SymPy text, at any length."""
        if self.rational is not None:
            return str(self.rational)
        if self._has_short_radicals:
            return str(self.to_sympy())
        terms = [
            f"{integer_text(coefficient)}*x**{power}".removesuffix("*x**0").removesuffix("**1")
            for power, coefficient in enumerate(self.coefficients)
            if coefficient
        ]
        return f"CRootOf({' + '.join(terms[::-1]).replace('+ -', '- ')}, {self.index})"


@lru_cache(64)
def _real_roots(coefficients: tuple[int, ...], bits: int) -> list[Any]:
    """Disjoint enclosures in increasing order. FLINT gives real roots an imaginary part of 0."""
    with flint.ctx.workprec(bits):
        found: Any = fmpz_poly(list(coefficients)).complex_roots()
    roots = [root.real for root, _ in found if root.imag.is_zero()]
    return sorted(roots, key=lambda root: root.mid())


def nearest(ball: Any) -> Any:
    """The integer nearest to the centre of a ball."""
    mantissa, exponent = ball.mid().man_exp()
    return mantissa << exponent if exponent >= 0 else ((mantissa >> (-exponent - 1)) + 1) >> 1


def _exactly(ball: Any) -> Fraction:
    mantissa, exponent = ball.man_exp()
    return from_flint(mantissa * fmpq(2) ** exponent)
