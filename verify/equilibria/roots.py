"""A regular solution of a square polynomial system, enclosed as tightly as wanted.

Newton's method gives a point x. If x - J(X)^-1 f(x), computed in ball arithmetic over a small box
X around x, lies inside X, then X holds a solution (the interval Newton test).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import flint
from flint import arb, arb_mat

from verify.equilibria.algebraic import nearest
from verify.equilibria.boxes import Box
from verify.equilibria.polynomials import Terms, derivative, evaluate
from verify.errors import Undecided
from verify.numbers import Exact

FIRST_BITS = 128
GUARD_BITS = 128


class NotEnclosed(Undecided):
    """The test failed, so nothing is known."""


class Root:
    """The one solution in a box that holds at most one."""

    def __init__(self, equations: Sequence[Terms], box: Box) -> None:
        self.equations, self.box = equations, box
        self._slopes = [
            [derivative(terms, k) for k in range(len(equations))] for terms in equations
        ]
        self._balls, self._bits = [arb(each) for each in box.centre], 0
        self.balls(FIRST_BITS)

    def balls(self, bits: int) -> list[Any]:
        """An enclosure of each coordinate, with a radius of at most 2^-bits."""
        if bits > self._bits:
            with flint.ctx.workprec(bits + GUARD_BITS):
                point = [each.mid() for each in self._balls]
                for _ in range((bits // max(1, self._bits)).bit_length() + 1):
                    point = [each.mid() for each in self._newton(point, point)]
                around = [each + arb(0, 1) * arb(2) ** -bits for each in point]
                images = self._newton(point, around)
                is_proven = all(map(arb.contains_interior, around, images))
                if not (is_proven and is_inside(around, self.box)):
                    raise NotEnclosed
            self._balls, self._bits = around, bits
        return self._balls

    def value(self, terms: Terms, bits: int = FIRST_BITS) -> Any:
        """An enclosure of a polynomial's value here."""
        with flint.ctx.workprec(bits + GUARD_BITS):
            return arb(evaluate(terms, self.balls(bits)))

    def _newton(self, point: list[Any], around: list[Any]) -> list[Any]:
        jacobian = arb_mat([[evaluate(terms, around) for terms in row] for row in self._slopes])
        residual = arb_mat([[evaluate(terms, point)] for terms in self.equations])
        try:
            step = jacobian.solve(residual)
        except ZeroDivisionError:
            raise NotEnclosed from None
        return [each - step[k, 0] for k, each in enumerate(point)]


@dataclass(frozen=True)
class Enclosed:
    """A probability at a root whose minimal polynomial is too long to be worth finding."""

    root: Root = field(compare=False)
    terms: Terms = field(compare=False)
    name: tuple[Box, int]  # the root's box, and which of its probabilities this is
    rational = None

    def rounded(self, digits: int) -> Fraction:
        ball = self.root.value(self.terms, 4 * digits + 32)
        with flint.ctx.workprec(4 * digits + 32):
            return Exact.ratio(int(nearest(ball * 10**digits)), 10**digits)


def is_inside(balls: Sequence[Any], box: Box) -> bool:
    """True only if it is proven."""
    return all(
        abs(x - c) < radius for x, c, radius in zip(balls, box.centre, box.radii, strict=True)
    )
