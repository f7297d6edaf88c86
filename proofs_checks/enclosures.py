"""Real numbers known to lie in a narrow interval: roots, logarithms and estimated chances.

The arithmetic is Arb's, which rounds outwards. A comparison that the intervals do not settle
raises `Undecided`, so rounding never passes for an answer.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from numbers import Rational
from typing import Any

from flint import arb, ctx, fmpq
from gmpy2 import mpq

from verify.errors import Undecided

BITS = 256


def _ball(value: Any) -> Any:
    if isinstance(value, Enclosure):
        return value.ball
    if isinstance(value, Rational):
        return arb(fmpq(int(value.numerator), int(value.denominator)))
    return None


def _arithmetic(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def method(self: Enclosure, other: Any) -> Any:
        with ctx.workprec(BITS):
            ball = _ball(other)
            return NotImplemented if ball is None else _finished(operation(self.ball, ball))

    return method


def _finished(ball: Any) -> Any:
    if not ball.is_finite():
        raise Undecided("an enclosure is too wide to divide by, or to take the root or log of")
    return _rational(ball) if ball.is_exact() else Enclosure(ball)


def _rational(point: Any) -> Any:
    mantissa, exponent = point.man_exp()
    return mpq(int(mantissa)) * mpq(2) ** int(exponent)


def _comparison(relation: Callable[[Any, Any], bool]) -> Callable[[Any, Any], Any]:
    def method(self: Enclosure, other: Any) -> Any:
        with ctx.workprec(BITS):
            ball = _ball(other)
        if ball is None:
            return NotImplemented
        if self.ball.overlaps(ball):
            raise Undecided(f"the enclosure {self} cannot be told from {other}")
        return relation(1 if self.ball > ball else -1, 0)

    return method


class Enclosure:
    """A real number between the rationals `low` and `high`."""

    def __init__(self, ball: Any) -> None:
        self.ball = ball

    @staticmethod
    def between(low: float, high: float) -> Enclosure:
        return Enclosure(arb(low).union(arb(high)))

    @staticmethod
    def apply(function: str, value: Any) -> Any:
        """Arb's function of this name, at a rational or an enclosure."""
        with ctx.workprec(BITS):
            return _finished(getattr(_ball(value), function)())

    @property
    def middle(self) -> Any:
        return _rational(self.ball.mid())

    @property
    def low(self) -> Any:
        return self.middle - _rational(self.ball.rad())

    @property
    def high(self) -> Any:
        return self.middle + _rational(self.ball.rad())

    def __repr__(self) -> str:
        low, high = (f"{float(end):.12g}" for end in (self.low, self.high))
        return f"about {low}" if low == high else f"between {float(low):.4g} and {float(high):.4g}"

    def __neg__(self) -> Any:
        return self * -1

    def __abs__(self) -> Any:
        with ctx.workprec(BITS):
            return _finished(abs(self.ball))

    def __bool__(self) -> bool:
        return bool(self != 0)

    __add__ = __radd__ = _arithmetic(operator.add)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(lambda x, y: y - x)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv), _arithmetic(lambda x, y: y / x)
    __pow__ = _arithmetic(operator.pow)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)  # type: ignore[assignment]
