"""Sets of real numbers that polynomial inequalities cut out: finite unions of intervals."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

from verify.symbolic.formulas import Style
from verify.symbolic.reals import Real, between, may_vanish, real_roots

SIGNS = {">=": (0, 1), ">": (1,), "==": (0,), "!=": (-1, 1)}  # that satisfy each relation to 0
_SHORT = 40  # characters of an exact number that people will read


@dataclass(frozen=True)
class Interval:
    """An end of None is infinite. An isolated point is a closed interval with equal ends."""

    lower: Real | None
    upper: Real | None
    low_closed: bool
    high_closed: bool

    @property
    def low(self) -> Any:
        """The lower end, as a SymPy number."""
        return _to_sympy(self.lower, -1)

    @property
    def high(self) -> Any:
        return _to_sympy(self.upper, 1)

    @property
    def is_point(self) -> bool:
        return self.lower is not None and self.lower == self.upper

    def __contains__(self, point: Real) -> bool:
        low, high = self.lower, self.upper
        above = low is None or low < point or (self.low_closed and low == point)
        return above and (high is None or point < high or (self.high_closed and high == point))

    def data(self) -> dict[str, Any]:
        """For JSON, with the ends as SymPy text in full."""
        return {
            "low": "-oo" if self.lower is None else str(self.lower.algebraic),
            "high": "oo" if self.upper is None else str(self.upper.algebraic),
            "low_closed": self.low_closed,
            "high_closed": self.high_closed,
        }

    def written(self, word: Callable[[Real], str], infinity: str = "oo", minus: str = "-") -> str:
        low = minus + infinity if self.lower is None else word(self.lower)
        if self.is_point:
            return f"{{{low}}}"
        high = infinity if self.upper is None else word(self.upper)
        return f"{'(['[self.low_closed]}{low}, {high}{')]'[self.high_closed]}"

    def __repr__(self) -> str:
        return self.written(worded)


@dataclass(frozen=True)
class RealSet:
    """Disjoint intervals in increasing order, no two of which join up."""

    intervals: tuple[Interval, ...] = (Interval(None, None, False, False),)

    def __bool__(self) -> bool:
        return bool(self.intervals)

    def __contains__(self, point: Real) -> bool:
        return any(point in interval for interval in self.intervals)

    @property
    def ends(self) -> list[Real]:
        ends = (end for each in self.intervals for end in (each.lower, each.upper))
        return _distinct(end for end in ends if end is not None)

    def member(self) -> Real:
        """A rational member, unless the set is all isolated points."""
        first = min(self.intervals, key=lambda interval: interval.is_point)
        return first.lower if first.lower and first.is_point else between(first.lower, first.upper)

    def where(self, polynomial: Any, relation: str) -> RealSet:
        """The members at which an integer polynomial stands in this relation to 0."""
        roots = real_roots(polynomial) if any(self._may_hold_root(polynomial)) else []
        return _assembled(
            self.ends + [root for root in roots if root in self],
            lambda point: point in self and point.sign_of(polynomial) in SIGNS[relation],
        )

    def __and__(self, other: RealSet) -> RealSet:
        return _assembled(self.ends + other.ends, lambda point: point in self and point in other)

    def __sub__(self, other: RealSet) -> RealSet:
        return _assembled(self.ends + other.ends, lambda x: x in self and x not in other)

    def to_sympy(self) -> Any:
        import sympy

        points = [each.low for each in self.intervals if each.is_point]
        parts = [
            sympy.Interval(each.low, each.high, not each.low_closed, not each.high_closed)
            for each in self.intervals
            if not each.is_point
        ] + [sympy.FiniteSet(*points)] * bool(points)
        return sympy.Union(*parts, evaluate=len(parts) < 2)

    def __repr__(self) -> str:
        return " or ".join(map(repr, self.intervals)) or "{}"

    def _may_hold_root(self, polynomial: Any) -> Iterator[bool]:
        for each in self.intervals:
            if each.lower is None or each.upper is None:
                yield True
            elif not each.is_point:
                yield may_vanish(polynomial, each.lower.low, each.upper.high)


def is_short(number: Real) -> bool:
    """Whether its exact form, a fraction or a square root, is fit to be read."""
    polynomial = number.polynomial
    return polynomial.degree() * polynomial.height_bits() <= _SHORT and polynomial.degree() <= 2


def worded(number: Real) -> str:
    if not is_short(number):
        return decimal(number)
    return str(number.low) if number.is_rational else Style().surd(*number.surd())


def decimal(number: Real) -> str:
    """Ten digits, zeros included, so that 1/2 plus a sliver does not look like 1/2."""
    return with_dots(number.decimal(10), 10)


def with_dots(rounded: str, length: int) -> str:
    digits, e, exponent = rounded.partition("e")
    missing = length - len(digits.replace(".", "").lstrip("-0"))
    return f"{digits}{'.' * ('.' not in digits)}{'0' * missing}...{e}{exponent}"


def _assembled(cuts: list[Real], is_member: Callable[[Real], bool]) -> RealSet:
    """The set, given that membership changes only at the cuts."""
    cells: list[tuple[Real | None, Real | None, bool]] = []  # ends, and whether it is a point
    for low, high in pairwise([None, *_distinct(cuts), None]):
        cells += [(low, high, False), (high, high, True)]
    intervals = []
    for inside, run in groupby(
        cells[:-1], lambda cell: is_member(cell[0] if cell[0] and cell[2] else between(*cell[:2]))
    ):
        if inside:
            joined = list(run)
            intervals.append(Interval(joined[0][0], joined[-1][1], joined[0][2], joined[-1][2]))
    return RealSet(tuple(intervals))


def _distinct(points: Iterable[Real]) -> list[Real]:
    return [point for point, _ in groupby(sorted(points))]


def _to_sympy(end: Real | None, side: int) -> Any:
    import sympy

    return side * sympy.oo if end is None else end.algebraic.to_sympy()
