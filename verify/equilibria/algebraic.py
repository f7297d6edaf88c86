"""Real algebraic numbers, and the exact solution of polynomial equations near a float point.

`recognise` sharpens the point by Newton's method, guesses by lattice reduction a number field
Q(theta) that holds it and each coordinate as a polynomial in theta, and then checks the equations
exactly in that field. A wrong guess fails the check and costs only time.
"""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import flint
from flint import arb, arb_mat, fmpq, fmpq_mat, fmpq_poly, fmpz, fmpz_mat, fmpz_poly

from verify.deadline import Deadline
from verify.numbers import Exact, from_flint, integer_text

Terms = Sequence[tuple[tuple[int, ...], Any]]  # a polynomial: exponents and rational coefficients

LATTICE_STEP = 200  # bits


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
        met = [
            cls(tuple(map(int, factor.coeffs())), index)
            for factor, _ in polynomial.factor()[1]
            for index, root in enumerate(_real_roots(factor))
            if root.overlaps(ball)
        ]
        return met[0] if len(met) == 1 else None

    @property
    def rational(self) -> Exact | None:
        if len(self.coefficients) > 2:
            return None
        return Exact.ratio(-self.coefficients[0], self.coefficients[1])

    def ball(self) -> Any:
        """An enclosure at FLINT's working precision."""
        return _real_roots(fmpz_poly(list(self.coefficients)))[self.index]

    def rounded(self, digits: int) -> Fraction:
        """The number itself if it is rational, else a decimal within 10^-digits of it."""
        if self.rational is not None:
            return self.rational
        with flint.ctx.workprec(4 * digits + 32):
            return Exact.ratio(int(_nearest(self.ball() * 10**digits)), 10**digits)

    def bracket(self) -> tuple[Fraction, Fraction]:
        """An open interval that holds this root of the polynomial and no other."""
        roots = _real_roots(fmpz_poly(list(self.coefficients)))
        ends = [
            (_exactly(r.mid()) - _exactly(r.rad()), _exactly(r.mid()) + _exactly(r.rad()))
            for r in roots
        ]
        low, high = ends[self.index]
        below = ends[self.index - 1][1] if self.index else low - 1
        above = ends[self.index + 1][0] if self.index + 1 < len(ends) else high + 1
        return (below + low) / 2, (high + above) / 2

    def __float__(self) -> float:
        return float(self.rounded(20))

    def to_sympy(self) -> Any:
        import sympy

        if (rational := self.rational) is not None:
            return sympy.Rational(rational.numerator, rational.denominator)
        polynomial = sympy.Poly(self.coefficients[::-1], sympy.Symbol("x"))
        in_radicals = polynomial.degree() == 2 and max(map(abs, self.coefficients)) < 10**40
        return sympy.CRootOf(polynomial, self.index, radicals=in_radicals)

    def __str__(self) -> str:
        """SymPy text, at any length."""
        if self.rational is not None:
            return str(self.rational)
        if len(self.coefficients) == 3 and max(map(abs, self.coefficients)) < 10**40:
            return str(self.to_sympy())
        terms = [
            f"{integer_text(coefficient)}*x**{power}".removesuffix("*x**0").removesuffix("**1")
            for power, coefficient in enumerate(self.coefficients)
            if coefficient
        ]
        return f"CRootOf({' + '.join(terms[::-1]).replace('+ -', '- ')}, {self.index})"


@dataclass(frozen=True)
class FieldPoint:
    """A point whose coordinates are polynomials in one real algebraic number, theta."""

    theta: Algebraic
    coordinates: tuple[Any, ...]

    def sign(self, terms: Terms) -> int:
        """The exact sign of a polynomial at this point."""
        element, bits = self._element(terms), 64
        while element != 0:
            with flint.ctx.workprec(bits := 2 * bits):
                ball = _horner(element, self.theta.ball())
                if ball > 0 or ball < 0:
                    return 1 if ball > 0 else -1
        return 0

    def value(self, terms: Terms) -> Algebraic:
        """The exact value of a polynomial at this point."""
        element, modulus = self._element(terms), fmpq_poly(list(self.theta.coefficients))
        if element.degree() < 1:
            return Algebraic.of(element[0])
        degree = modulus.degree()
        products = [element.left_shift(power) % modulus for power in range(degree)]
        times = fmpq_mat([[product[power] for power in range(degree)] for product in products])
        polynomial, bits = times.charpoly().numer(), 64
        while True:
            with flint.ctx.workprec(bits := 2 * bits):
                if found := Algebraic.within(polynomial, _horner(element, self.theta.ball())):
                    return found

    def lies_within(self, centre: Sequence[float], radii: Sequence[float]) -> bool:
        """True only if the point is proven to be inside the box."""
        length = max(each.numer().height_bits() for each in self.coordinates)
        with flint.ctx.workprec(2 * length + 128):
            theta = self.theta.ball()
            offsets = (_horner(x, theta) - c for x, c in zip(self.coordinates, centre, strict=True))
            return all(abs(offset) < radius for offset, radius in zip(offsets, radii, strict=True))

    def _element(self, terms: Terms) -> Any:
        value = fmpq_poly(0) + evaluate(terms, self.coordinates)
        return value % fmpq_poly(list(self.theta.coefficients))


def recognise(
    equations: Sequence[Terms], near: Sequence[float], max_bits: int, deadline: Deadline
) -> FieldPoint | None:
    """An exact solution of a square system that is regular near the point, if precision allows."""
    slopes = [[derivative(terms, k) for k in range(len(near))] for terms in equations]
    bezout = math.prod(max(sum(powers) for powers, _ in terms) for terms in equations)
    point, bits = [arb(each) for each in near], 128
    while bits <= max_bits:
        with flint.ctx.workprec(bits + 128):
            for _ in range(8 if bits == 128 else 2):
                point = _newton_step(equations, slopes, point)
            if not all(each.is_finite() for each in point):
                return None
            found = _guess_point(point, bits, bezout, deadline)
        if found and not any(found.sign(terms) for terms in equations):
            return found
        bits *= 2
    return None


def evaluate(terms: Terms, point: Sequence[Any]) -> Any:
    return sum(
        math.prod((x**power for x, power in zip(point, powers, strict=True) if power), start=factor)
        for powers, factor in terms
    )


def derivative(terms: Terms, variable: int) -> Terms:
    return [
        (
            (*powers[:variable], powers[variable] - 1, *powers[variable + 1 :]),
            factor * powers[variable],
        )
        for powers, factor in terms
        if powers[variable]
    ]


def _newton_step(
    equations: Sequence[Terms], slopes: list[list[Terms]], point: list[Any]
) -> list[Any]:
    jacobian = arb_mat([[evaluate(terms, point) for terms in row] for row in slopes])
    residual = arb_mat([[evaluate(terms, point)] for terms in equations])
    step = jacobian.solve(residual, nonstop=True, algorithm="approx")
    return [(each - step[k, 0]).mid() for k, each in enumerate(point)]


def _guess_point(
    point: list[Any], bits: int, max_degree: int, deadline: Deadline
) -> FieldPoint | None:
    """One coordinate usually generates the field; a random sum of them nearly always does."""
    weights = random.Random(bits)
    for theta in (point[0], sum(weights.randint(1, 9) * each for each in point)):
        root = _guess_number(theta, bits, max_degree, deadline)
        if root is None:
            return None
        # Times the minimal polynomial's derivative, a coordinate has short coefficients in theta.
        modulus = fmpq_poly(list(root.coefficients))
        slope, powers = modulus.derivative(), [theta**power for power in range(modulus.degree())]
        inverse, coordinates = slope.xgcd(modulus)[1], []
        size = _horner(slope, theta)
        for each in point:
            relation = _relation(
                [-each * size, *powers], bits - slope.numer().height_bits(), deadline
            )
            if relation is None or relation[0] == 0:
                break
            coordinates.append(fmpq_poly(relation[1:]) / relation[0] * inverse % modulus)
        else:
            return FieldPoint(root, tuple(coordinates))
    return None


def _guess_number(theta: Any, bits: int, max_degree: int, deadline: Deadline) -> Algebraic | None:
    degree = 0
    while degree < min(max_degree, math.isqrt(bits) // 4):
        degree = min(2 * degree + (degree in (0, 4)), max_degree)  # 1, 2, 4, 9, 18, ...
        if relation := _relation([theta**power for power in range(degree + 1)], bits, deadline):
            return Algebraic.within(fmpz_poly(relation), theta + arb(0, 1) * arb(2) ** (-bits // 2))
    return None


def _relation(numbers: list[Any], bits: int, deadline: Deadline) -> list[Any] | None:
    """Integers that weigh the numbers to about 0, if they are far smaller than chance gives.

    The digits are fed to the lattice a few at a time, which is faster and can be interrupted.
    """
    count = len(numbers)
    scaled = fmpz_mat([[_nearest(number * arb(2) ** bits)] for number in numbers])
    weights = [[fmpz(k == place) for k in range(count)] for place in range(count)]
    for withheld in reversed(range(0, bits, LATTICE_STEP)):
        deadline.check()
        sums = (fmpz_mat(weights) * scaled).entries()
        rows = [[*row, total >> withheld] for row, total in zip(weights, sums)]
        weights = [row[:-1] for row in fmpz_mat(rows).lll(False, 0.75).tolist()]
        shortest = [*weights[0], (fmpz_mat(weights[:1]) * scaled)[0, 0]]
        if max(entry.bit_length() for entry in shortest) < bits // count - 8:
            return weights[0]
    return None


def _real_roots(polynomial: Any) -> list[Any]:
    """Disjoint enclosures in increasing order. FLINT gives real roots an imaginary part of 0."""
    roots = [root.real for root, _ in polynomial.complex_roots() if root.imag.is_zero()]
    return sorted(roots, key=lambda root: root.mid())


def _horner(polynomial: Any, ball: Any) -> Any:
    value = arb(0)
    for coefficient in reversed(polynomial.coeffs()):
        value = value * ball + coefficient
    return value


def _nearest(ball: Any) -> Any:
    mantissa, exponent = ball.mid().man_exp()
    return mantissa << exponent if exponent >= 0 else ((mantissa >> (-exponent - 1)) + 1) >> 1


def _exactly(ball: Any) -> Fraction:
    mantissa, exponent = ball.man_exp()
    return from_flint(mantissa * fmpq(2) ** exponent)
