"""Numbers that stand for any number, so that one text of a claim serves for search and proof.

A `Term` is a polynomial over a product of polynomials that are known to be positive. Comparing
terms therefore gives a polynomial `Condition`, written as SMT-LIB. A maximum, an absolute value or
a root is a new variable with its definition. Where the claim branches on a condition, the
`Algebra` is asked which way to go, and the prover comes back later for the other way.
"""

from __future__ import annotations

import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from numbers import Rational
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx
from gmpy2 import mpq

from verify.smt import text

MAX_VARIABLES = 2048  # each monomial has an exponent for all of them
_RELATIONS = {"<": operator.lt, "<=": operator.le, "=": operator.eq}
_SYMBOL = re.compile(r"x\d+")

active: ContextVar[Algebra | None] = ContextVar("algebra", default=None)


class OutOfVariables(Exception):
    """The algebra needs to be made again with more room."""


class Condition:
    """A statement about terms. Combine with &, | and ~."""

    def __init__(self, algebra: Algebra, smtlib: str, parts: Sequence[Condition] = ()) -> None:
        self.algebra, self.smtlib = algebra, smtlib
        self.conjuncts = list(parts) or [self]

    def __bool__(self) -> bool:
        return self.algebra.decide(self)

    def __and__(self, other: Any) -> Any:
        return every([self, other])

    def __or__(self, other: Any) -> Any:
        return some([self, other])

    def __invert__(self) -> Condition:
        return Condition(self.algebra, f"(not {self.smtlib})")

    __rand__, __ror__ = __and__, __or__


def every(truths: Iterable[Any]) -> Any:
    """The conjunction of bools and conditions."""
    open_parts = []
    for truth in truths:
        if isinstance(truth, Condition):
            open_parts += truth.conjuncts
        elif not truth:
            return False
    if not open_parts:
        return True
    joined = text.all_of(part.smtlib for part in open_parts)
    return Condition(open_parts[0].algebra, joined, open_parts)


def some(truths: Iterable[Any]) -> Any:
    return negation(every(map(negation, truths)))


def negation(truth: Any) -> Any:
    return ~truth if isinstance(truth, Condition) else not truth


class Algebra:
    """The variables of one run of a claim, and all that is known about them."""

    def __init__(self, capacity: int, branch: Callable[[Algebra, Condition], bool]) -> None:
        self.ring, self._branch = fmpq_mpoly_ctx.get(("x", capacity)), branch
        self.meanings: list[str] = []
        self.facts: list[str] = []
        self.definitions: dict[str, str] = {}  # each can be met whatever the earlier variables are
        self.positives: list[Any] = []
        self._decided: dict[str, bool] = {}
        self._maxima: dict[frozenset[str], Term] = {}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = active.set(self)
        try:
            yield
        finally:
            active.reset(token)

    def variable(self, meaning: str) -> Term:
        if len(self.meanings) == self.ring.nvars():
            raise OutOfVariables
        self.meanings.append(meaning)
        return Term(self, self.ring.gen(len(self.meanings) - 1))

    def term(self, value: Any) -> Term:
        if isinstance(value, Term):
            return value
        return Term(self, self.ring.constant(fmpq(int(value.numerator), int(value.denominator))))

    def assume(self, truth: Any) -> None:
        if truth is not True:
            self.facts.append(truth.smtlib if isinstance(truth, Condition) else "false")

    def define(self, variables: Iterable[Term], truth: Condition) -> None:
        self.definitions.update((str(each.top), truth.smtlib) for each in variables)

    def decide(self, condition: Condition) -> bool:
        if condition.smtlib not in self._decided:
            answer = self._decided[condition.smtlib] = self._branch(self, condition)
            self.assume(condition if answer else ~condition)
        return self._decided[condition.smtlib]

    def maximum(self, values: Iterable[Any]) -> Any:
        options = {each.key: each for each in map(self.term, values)}
        if len(options) == 1:
            return next(iter(options.values())).simplified()
        if all(each.is_constant for each in options.values()):
            return max(each.simplified() for each in options.values())
        if (key := frozenset(options)) not in self._maxima:
            top = self._maxima[key] = self.variable("a maximum")
            self.define([top], top.is_maximum_of(list(options.values())))
        return self._maxima[key]

    def root(self, value: Term) -> Term:
        if value < 0:
            raise ArithmeticError("the root of a negative number")
        root = self.variable("a square root")
        self.define([root], (root >= 0) & (root * root == value))
        return root

    def script(self, summary: str, goal: str = "true") -> str:
        """SMT-LIB that is satisfiable exactly if the facts and the goal can hold together."""
        claims, seen = [*self.facts, goal], set()
        for claim in claims:  # grows by the definitions that it mentions
            for symbol in _SYMBOL.findall(claim):
                if symbol not in seen and self.definitions.get(symbol, claim) not in claims:
                    claims.append(self.definitions[symbol])
                seen.add(symbol)
        names = (text.declaration(f"x{k}", meaning) for k, meaning in enumerate(self.meanings))
        asserted = (f"(assert {claim})" for claim in claims)
        return "\n".join([f"; {summary}", "(set-logic QF_NRA)", *names, *asserted, "(check-sat)\n"])


def _binary(method: Callable[[Term, Term], Any]) -> Callable[[Term, Any], Any]:
    def lifted(self: Term, other: Any) -> Any:
        if isinstance(other, float) or type(other).__name__ == "mpfr":
            raise TypeError(f"{other} is a float; write it as a Fraction")
        if not isinstance(other, Term | Rational):
            return NotImplemented
        return method(self, self.algebra.term(other))

    return lifted


class Term:
    """`top` over the product of `algebra.positives[k] ** power` for each k and power in `under`."""

    def __init__(self, algebra: Algebra, top: Any, under: Counter[int] | None = None) -> None:
        self.algebra, self.top, self.under = algebra, top, under or Counter()

    @property
    def is_constant(self) -> bool:
        return not self.under and self.top.is_constant()

    @property
    def key(self) -> str:
        return f"{self.top} over {sorted(self.under.items())}"

    def simplified(self) -> Any:
        """A plain number, if it is one."""
        return mpq(str(self.top)) if self.is_constant else self

    def is_maximum_of(self, options: Sequence[Any]) -> Any:
        return every(self >= each for each in options) & some(self <= each for each in options)

    def reciprocal(self, *, known_positive: bool = False) -> Term:
        if self.top.is_constant():
            return Term(self.algebra, self._over(self.under, 1 / self.top.leading_coefficient()))
        if known_positive:
            self.algebra.assume(self > 0)
        elif not self > 0:
            if not self < 0:
                raise ZeroDivisionError("division by zero")
            return -(-self).reciprocal(known_positive=True)
        scale, positives = abs(self.top.leading_coefficient()), self.algebra.positives
        if self.top / scale not in positives:
            positives.append(self.top / scale)
        under = Counter([positives.index(self.top / scale)])
        return Term(self.algebra, self._over(self.under, 1 / scale), under)

    def _over(self, factors: Counter[int], top: Any) -> Any:
        top = self.algebra.ring.constant(1) * top
        for index, power in factors.items():
            top = top * self.algebra.positives[index] ** power
        return top

    def _reduced(self, top: Any, under: Counter[int]) -> Term:
        for index in list(under.elements()):
            quotient, remainder = divmod(top, self.algebra.positives[index])
            if remainder.is_zero():
                top = quotient
                under[index] -= 1
        return Term(self.algebra, top, +under)

    def _plus(self, other: Term) -> Term:
        if not self.under and not other.under:
            return Term(self.algebra, self.top + other.top)
        under = self.under | other.under
        top = self._over(under - self.under, self.top) + self._over(under - other.under, other.top)
        return self._reduced(top, under)

    def _times(self, other: Term) -> Term:
        if not self.under and not other.under:
            return Term(self.algebra, self.top * other.top)
        return self._reduced(self.top * other.top, self.under + other.under)

    def _compared(self, relation: str, other: Term) -> Any:
        top = self._plus(-other).top
        if top.is_constant():
            return _RELATIONS[relation](mpq(str(top)), 0)
        return Condition(self.algebra, f"({relation} {text.total(_monomials(top))} 0.0)")

    def __neg__(self) -> Term:
        return Term(self.algebra, -self.top, self.under)

    def __abs__(self) -> Any:
        return self.algebra.maximum([self, -self])

    def __pow__(self, power: int) -> Term:
        base, count = self if power >= 0 else self.reciprocal(), abs(operator.index(power))
        under = Counter({index: times * count for index, times in base.under.items()})
        return Term(self.algebra, base.top**count, +under)

    def __bool__(self) -> bool:
        return bool(self != 0)

    __add__ = __radd__ = _binary(_plus)
    __mul__ = __rmul__ = _binary(_times)
    __sub__, __rsub__ = _binary(lambda x, y: x._plus(-y)), _binary(lambda x, y: y._plus(-x))
    __truediv__ = _binary(lambda x, y: x._times(y.reciprocal()))
    __rtruediv__ = _binary(lambda x, y: y._times(x.reciprocal()))
    __lt__ = _binary(lambda x, y: x._compared("<", y))
    __le__ = _binary(lambda x, y: x._compared("<=", y))
    __gt__ = _binary(lambda x, y: y._compared("<", x))
    __ge__ = _binary(lambda x, y: y._compared("<=", x))
    __eq__ = _binary(lambda x, y: x._compared("=", y))  # type: ignore[assignment]
    __ne__ = _binary(lambda x, y: negation(x._compared("=", y)))  # type: ignore[assignment]


def monomials(polynomial: Any) -> Iterator[tuple[Any, list[int]]]:
    """Each coefficient, with the indices of the variables that it multiplies.

    FLINT's text is read because it lists only the variables present, where its terms list all.
    """
    for part in str(polynomial).replace(" - ", " + -").split(" + "):
        coefficient, indices = mpq(-1 if part[0] == "-" else 1), []
        for factor in part.removeprefix("-").split("*"):
            if factor[0] == "x":
                index, _, power = factor[1:].partition("^")
                indices += [int(index)] * int(power or 1)
            else:
                coefficient *= mpq(factor)
        yield coefficient, indices


def is_linear(script: str) -> bool:
    """Whether no variable multiplies another in this script of an `Algebra`."""
    return "(* x" not in script


def _monomials(polynomial: Any) -> Iterator[tuple[Any, str]]:
    for coefficient, indices in monomials(polynomial):
        product = " ".join(f"x{index}" for index in indices) or "1.0"
        number = Fraction(int(coefficient.numerator), int(coefficient.denominator))
        yield number, f"(* {product})" if len(indices) > 1 else product
