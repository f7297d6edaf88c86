"""From many digits of a root to the exact root.

Lattice reduction guesses a number field Q(theta) that holds the root, and each coordinate as a
polynomial in theta. The equations are then checked exactly in that field, so a wrong guess costs
only time.
"""

from __future__ import annotations

import math
import random
from dataclasses import dataclass
from typing import Any

import flint
from flint import arb, fmpq_mat, fmpq_poly, fmpz, fmpz_mat, fmpz_poly

from verify.deadline import Deadline
from verify.equilibria.algebraic import Algebraic, nearest
from verify.equilibria.boxes import Box
from verify.equilibria.polynomials import Terms, bezout_bound, evaluate
from verify.equilibria.roots import FIRST_BITS, GUARD_BITS, Root, is_inside

LATTICE_STEP = 200  # bits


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

    def lies_within(self, box: Box) -> bool:
        length = max(each.numer().height_bits() for each in self.coordinates)
        with flint.ctx.workprec(2 * length + 128):
            theta = self.theta.ball()
            return is_inside([_horner(each, theta) for each in self.coordinates], box)

    def _element(self, terms: Terms) -> Any:
        value = fmpq_poly(0) + evaluate(terms, self.coordinates)
        return value % fmpq_poly(list(self.theta.coefficients))


def recognise(root: Root, max_bits: int, deadline: Deadline) -> FieldPoint | None:
    """The root exactly, if this many bits of it are enough to tell."""
    bits = FIRST_BITS
    while bits <= max_bits:
        with flint.ctx.workprec(bits + GUARD_BITS):
            point = [each.mid() for each in root.balls(bits + 64)]
            found = _guess_point(point, bits, bezout_bound(root.equations), deadline)
        if found and not any(map(found.sign, root.equations)) and found.lies_within(root.box):
            return found
        bits *= 2
    return None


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
    scaled = fmpz_mat([[nearest(number * arb(2) ** bits)] for number in numbers])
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


def _horner(polynomial: Any, ball: Any) -> Any:
    value = arb(0)
    for coefficient in reversed(polynomial.coeffs()):
        value = value * ball + coefficient
    return value
