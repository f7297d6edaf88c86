"""Quotients of polynomials in the unknowns, with rational coefficients."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx, fmpq_poly

from verify.errors import TooLarge, quoted
from verify.expressions import Expression
from verify.numbers import to_flint

MAX_DEGREE = 100  # of one entry of a game, as written
MAX_ENTRY_TERMS = 2000
Polynomial = Any  # an fmpq_mpoly


class Ratio:
    """`top / bottom` in lowest terms. Most have a bottom of 1, and pay nothing for it."""

    __slots__ = ("bottom", "top")

    def __init__(self, top: Polynomial, bottom: Polynomial) -> None:
        if not bottom.is_one():
            common = top.gcd(bottom) * bottom.leading_coefficient()
            top, bottom = top / common, bottom / common
        self.top, self.bottom = top, bottom

    @property
    def is_constant(self) -> bool:
        return self.top.is_constant() and self.bottom.is_one()

    @property
    def constant(self) -> Any:
        """The value of a constant."""
        return self.top.leading_coefficient()

    @property
    def same_sign(self) -> Polynomial:
        """A polynomial that has this one's sign wherever it is defined."""
        return self.top if self.bottom.is_one() else self.top * self.bottom

    def __bool__(self) -> bool:
        return not self.top.is_zero()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ratio) and (self.top, self.bottom) == (other.top, other.bottom)

    def __neg__(self) -> Ratio:
        return Ratio(-self.top, self.bottom)

    def __add__(self, other: Ratio) -> Ratio:
        if self.bottom == other.bottom:
            return Ratio(self.top + other.top, self.bottom)
        return Ratio(self.top * other.bottom + other.top * self.bottom, self.bottom * other.bottom)

    def __sub__(self, other: Ratio) -> Ratio:
        return self + -other

    def __mul__(self, other: Ratio) -> Ratio:
        bottom = self.bottom if other.bottom.is_one() else self.bottom * other.bottom
        return Ratio(self.top * other.top, bottom)

    def __truediv__(self, other: Ratio) -> Ratio:
        if not other:
            raise ZeroDivisionError
        return Ratio(self.top * other.bottom, self.bottom * other.top)


@dataclass(frozen=True)
class Key:
    """A polynomial as the key of a dictionary, which FLINT's own cannot be."""

    polynomial: Polynomial

    def __hash__(self) -> int:
        terms = len(self.polynomial)
        last = self.polynomial.coefficient(terms - 1) if terms else fmpq(0)
        return hash((terms, last.p, last.q))


class Field:
    """The quotients in these unknowns. `point` is a value for each at which the game is valid."""

    def __init__(self, names: Sequence[str], point: Sequence[Fraction]) -> None:
        self.names = tuple(names)
        self.ring = fmpq_mpoly_ctx.get(("x", max(1, len(names))), "deglex")
        self.point = tuple(map(to_flint, point)) or (fmpq(0),)
        self._unit = self.ring.constant(1)
        self.zero, self.one = self.number(0), self.number(1)
        self.unknowns = dict(zip(names, map(self.ratio, self.ring.gens())))
        self._factors: dict[Key, Any] = {}
        self.in_sympy: dict[tuple[Key, int], Any] = {}  # each power of a factor, once converted

    def ratio(self, polynomial: Polynomial) -> Ratio:
        return Ratio(polynomial, self._unit)

    def number(self, value: Any) -> Ratio:
        return self.ratio(self.ring.constant(to_flint(value)))

    def total(self, terms: Iterable[Ratio]) -> Ratio:
        return sum(terms, self.zero)

    def dot(self, pairs: Iterable[tuple[Ratio, Ratio]]) -> Ratio:
        """The sum of the products."""
        plain, rest, unit = self.zero.top, [], self._unit
        for left, right in pairs:
            if left.bottom is unit is right.bottom:
                plain = plain + left.top * right.top
            else:
                rest.append(left * right)
        return sum(rest, Ratio(plain, unit))

    def factor(self, polynomial: Polynomial) -> Any:
        """As FLINT's, but remembered: most formulas of a game share their denominator."""
        if (key := Key(polynomial)) not in self._factors:
            self._factors[key] = polynomial.factor()
        return self._factors[key]

    def read(
        self,
        expression: Expression,
        values: Mapping[str, Fraction],
        divisors: list[Polynomial],
        where: str,
    ) -> Ratio:
        """An expression's value. Whatever it divides by, even if that cancels, joins `divisors`."""
        if not expression.written_names:
            return self.number(expression.evaluate({}, where=where))

        def reading(ratio: Ratio) -> _Reading:
            return _Reading(ratio, expression.text, divisors)

        scope = {**values, **{name: reading(each) for name, each in self.unknowns.items()}}
        return expression.evaluate(scope, lambda value: reading(self.number(value)), where).ratio


class _Reading:
    """A Ratio in the middle of a user's expression, where size and divisors are watched."""

    def __init__(self, ratio: Ratio, text: str, divisors: list[Polynomial]) -> None:
        self.ratio, self.text, self.divisors = ratio, text, divisors
        for part in (ratio.top, ratio.bottom):
            if part.total_degree() > MAX_DEGREE or len(part) > MAX_ENTRY_TERMS:
                raise TooLarge(
                    f"{quoted(text)} expands beyond degree {MAX_DEGREE}"
                    f" or {MAX_ENTRY_TERMS:,} terms in the unknowns"
                )

    def _then(self, operation: Callable[..., Ratio], *others: _Reading) -> _Reading:
        result = operation(self.ratio, *(other.ratio for other in others))
        return _Reading(result, self.text, self.divisors)

    def __neg__(self) -> _Reading:
        return self._then(operator.neg)

    def __add__(self, other: _Reading) -> _Reading:
        return self._then(operator.add, other)

    def __sub__(self, other: _Reading) -> _Reading:
        return self._then(operator.sub, other)

    def __mul__(self, other: _Reading) -> _Reading:
        return self._then(operator.mul, other)

    def __truediv__(self, other: _Reading) -> _Reading:
        self.divisors.append(other.ratio.top)
        return self._then(operator.truediv, other)

    def __pow__(self, power: int) -> _Reading:
        one = self._then(lambda ratio: Ratio(ratio.bottom, ratio.bottom))
        return math.prod([self] * power, start=one)


def variables(polynomial: Polynomial) -> list[int]:
    """The positions of the unknowns that appear."""
    return [position for position, degree in enumerate(polynomial.degrees()) if degree > 0]


def univariate(polynomial: Polynomial) -> Any:
    """A polynomial in at most one unknown, as an fmpz_poly with the same sign everywhere."""
    coefficients = [0] * (polynomial.total_degree() + 1)
    for powers, coefficient in zip(polynomial.monoms(), polynomial.coeffs()):
        coefficients[sum(powers)] = coefficient
    return fmpq_poly(coefficients).numer()


def common_bottom(ratios: Iterable[Ratio], one: Polynomial) -> Polynomial:
    for ratio in ratios:
        if not ratio.bottom.is_one():
            one = one * (ratio.bottom / one.gcd(ratio.bottom))
    return one


def sign(number: Any) -> int:
    return (number > 0) - (number < 0)
