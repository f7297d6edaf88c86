"""What a claim returns: comparisons that remember both sides, and how close they came to failing.

The closeness of `left <= right` is 1 - (right - left) / max(|left|, |right|). For a bound on a
size this is left / right, and it is 1 exactly when the bound is attained.
"""

from __future__ import annotations

import linecache
import operator
import sys
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from proofs_checks import terms
from proofs_checks.arithmetic import array, fraction
from proofs_checks.enclosures import Enclosure
from proofs_checks.terms import Condition
from verify.errors import InputError, Undecided, quoted
from verify.numbers import for_people

_RELATIONS = {"<=": operator.le, "<": operator.lt, "==": operator.eq}
_CONVERSES = {">=": "<=", ">": "<"}
NO_RATIO = -2  # below every ratio: for a comparison with the constant 0, which has no scale
Closeness = tuple[Any, Any]  # the ratio, then left - right to steer by where the ratio is flat


class PremiseUnmet(Exception):
    """The case says nothing about the claim."""


@dataclass(frozen=True)
class Failure:
    """Both sides of a statement that does not hold. An irrational side is a pair (low, high)."""

    left: Any
    relation: str
    right: Any
    index: tuple[int, ...] = ()
    source: str = ""

    def __str__(self) -> str:
        if not self.relation:
            return "the claim returned False"
        at = f" at index {list(self.index)}" if self.index else ""
        return f"{_shown(self.left)} {self.relation} {_shown(self.right)} is false{at}"


def _shown(side: Any) -> str:
    if isinstance(side, tuple):
        return repr(Enclosure.between(*map(float, side)))
    return str(side) if isinstance(side, bool) else for_people(side)


class Statement(ABC):
    """Something that holds or fails. Combine with &, | and ~."""

    def __init__(self) -> None:
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals["__name__"] in _OWN_MODULES:
            frame = frame.f_back
        self._place = frame.f_code.co_filename, frame.f_lineno

    @property
    def source(self) -> str:
        return linecache.getline(*self._place).strip()

    @property
    @abstractmethod
    def holds(self) -> Any:
        """A bool; in a proof, a condition."""

    @abstractmethod
    def failure(self) -> Failure: ...

    @property
    def is_empty(self) -> bool:
        """It compares nothing, and so is no evidence."""
        return False

    def closeness(self) -> Iterator[Closeness]:
        return iter(())

    def remarks(self) -> Iterator[str]:
        """What kind of evidence this case is."""
        return iter(())

    def __bool__(self) -> bool:
        return bool(self.holds)

    def __and__(self, other: Any) -> Statement:
        return all_of([self, other])

    def __or__(self, other: Any) -> Statement:
        return _Either(self, all_of(other))

    __rand__, __ror__ = __and__, __or__

    def __invert__(self) -> Statement:
        return _Truth(terms.negation(self.holds))


_OWN_MODULES = (__name__, "proofs_checks.existence")


class _Truth(Statement):
    def __init__(self, truth: Any) -> None:
        super().__init__()
        self.truth = truth

    @property
    def holds(self) -> Any:
        return self.truth

    def failure(self) -> Failure:
        return Failure(False, "", True)


class _Either(_Truth):
    def __init__(self, first: Statement, second: Statement) -> None:
        super().__init__(terms.some([first.holds, second.holds]))
        self.first = first

    def failure(self) -> Failure:
        return replace(self.first.failure(), source=self.source)


class Comparison(Statement):
    """`left relation right` at every index, after broadcasting."""

    def __init__(self, left: Any, relation: str, right: Any) -> None:
        super().__init__()
        self.relation, sides = relation, (array(left), array(right))
        if sides[0].shape != sides[1].shape:
            if 0 not in (sides[0].ndim, sides[1].ndim) and sides[0].ndim != sides[1].ndim:
                raise InputError(
                    f"the sides have shapes {sides[0].shape} and {sides[1].shape}; give them the"
                    " same number of axes, as `per_state` and `own` do"
                )
            sides = np.broadcast_arrays(*sides)  # type: ignore[assignment]
        self.shape = sides[0].shape
        self.is_sign = any(type(side) is int and side == 0 for side in (left, right))
        lesser, greater = sides[::-1] if relation in _CONVERSES else sides
        self.test = _RELATIONS[_CONVERSES.get(relation, relation)]
        self.pairs = list(zip(lesser.ravel().tolist(), greater.ravel().tolist()))

    @cached_property
    def holds(self) -> Any:  # type: ignore[override]
        return _conjunction(self.test, self.pairs)

    def failure(self) -> Failure:
        failed = [k for k, pair in enumerate(self.pairs) if _surely_fails(self.test, *pair)]
        worst = max(failed, key=lambda k: abs(operator.sub(*map(_middle, self.pairs[k]))))
        left, right = self.pairs[worst][:: -1 if self.relation in _CONVERSES else 1]
        index = tuple(map(int, np.unravel_index(worst, self.shape)))
        return Failure(_side(left), self.relation, _side(right), index, self.source)

    def closeness(self) -> Iterator[Closeness]:
        for pair in self.pairs if self.relation != "==" else ():
            lesser, greater = map(_middle, pair)
            if size := max(abs(lesser), abs(greater)):
                yield NO_RATIO if self.is_sign else 1 + (lesser - greater) / size, lesser - greater

    @property
    def is_empty(self) -> bool:
        return not self.pairs


def _conjunction(test: Any, cases: Iterable[tuple[Any, ...]]) -> Any:
    """Whether all pass. One sure failure settles it, even if others are undecided."""
    truths, undecided = [], None
    for case in cases:
        try:
            truths.append(test(*case))
        except Undecided as error:
            undecided = error
    verdict = terms.every(truths)
    if undecided is not None and verdict is not False:
        raise undecided
    return verdict


def _surely_fails(test: Any, *arguments: Any) -> bool:
    try:
        return not test(*arguments)
    except Undecided:
        return False


def _middle(value: Any) -> Any:
    return value.middle if isinstance(value, Enclosure) else value


def _side(value: Any) -> Any:
    if isinstance(value, Enclosure):
        return fraction(value.low), fraction(value.high)
    return fraction(value)


class All(Statement):
    def __init__(self, parts: list[Statement]) -> None:
        self.parts = parts

    @cached_property
    def holds(self) -> Any:  # type: ignore[override]
        return _conjunction(lambda part: part.holds, zip(self.parts))

    def failure(self) -> Failure:
        return next(part for part in self.parts if _surely_fails(bool, part)).failure()

    def closeness(self) -> Iterator[Closeness]:
        return (each for part in self.parts for each in part.closeness())

    def remarks(self) -> Iterator[str]:
        return iter({each for part in self.parts for each in part.remarks()})

    @property
    def is_empty(self) -> bool:
        return all(part.is_empty for part in self.parts)


class _Equivalence(Statement):
    def __init__(self, left: Statement, right: Statement) -> None:
        super().__init__()
        self.left, self.right = left.holds, right.holds

    @property
    def holds(self) -> Any:
        forth = terms.some([terms.negation(self.left), self.right])
        return terms.every([forth, terms.some([terms.negation(self.right), self.left])])

    def failure(self) -> Failure:
        return Failure(self.left, "iff", self.right, source=self.source)

    def remarks(self) -> Iterator[str]:
        yield "both sides true" if self.left else "both sides false"


def at_most(left: Any, right: Any) -> Statement:
    """left <= right, entry by entry."""
    return Comparison(left, "<=", right)


def at_least(left: Any, right: Any) -> Statement:
    return Comparison(left, ">=", right)


def below(left: Any, right: Any) -> Statement:
    return Comparison(left, "<", right)


def above(left: Any, right: Any) -> Statement:
    return Comparison(left, ">", right)


def equal(left: Any, right: Any) -> Statement:
    return Comparison(left, "==", right)


def iff(left: Any, right: Any) -> Statement:
    """Both hold or neither does. Each is anything that `all_of` takes."""
    return _Equivalence(all_of(left), all_of(right))


def all_of(parts: Any) -> Statement:
    """A statement, a truth value, or any collection of them, as one statement."""
    if isinstance(parts, Statement):
        return parts
    if isinstance(parts, bool | np.bool_ | Condition):
        return _Truth(parts if isinstance(parts, Condition) else bool(parts))
    if isinstance(parts, np.ndarray):
        parts = parts.ravel().tolist()
    if isinstance(parts, Generator):
        parts = _with_returned(parts)
    if isinstance(parts, str | Mapping) or not isinstance(parts, Iterable):
        raise InputError(
            f"expected a statement such as at_most(left, right), got {quoted(parts)}"
            + "; a claim must return or yield its statements" * (parts is None)
        )
    return All([all_of(part) for part in parts])


def _with_returned(parts: Generator[Any, None, Any]) -> Iterator[Any]:
    """All that it yields, and also what it returns, which a loop would drop."""
    if (returned := (yield from parts)) is not None:
        yield returned


def assume(*premises: Any) -> None:
    """Set the case aside unless every premise holds."""
    truth = all_of(premises).holds
    if isinstance(truth, Condition):
        truth.algebra.assume(truth)
    elif not truth:
        raise PremiseUnmet
