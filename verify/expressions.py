"""Arithmetic on named parameters, such as "3 - cost". It is parsed, and never run as code."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from verify.errors import InputError, TooLarge, quoted, unknown_name
from verify.names import tidy
from verify.numbers import DECIMAL, exact, is_number, to_text

MAX_LENGTH = 20_000
MAX_NESTING = 60
MAX_BITS = 200_000  # of any intermediate result
MAX_SYMBOLIC_POWER = 1000
NAME = r"[^\W\d]\w*"

_TOKEN = re.compile(rf"\s*(?:({DECIMAL})|({NAME})|(\*\*|[-+*/^()])|(\S))")
_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_LOOK_ALIKES = str.maketrans("−×·÷", "-**/")


class Step(NamedTuple):
    """One step of a postfix program."""

    kind: str  # "number", "name", "negate", "^", or a key of _OPERATIONS
    operand: Any = None


class Expression:
    """A number or a formula. `definitions` holds the parameters that are formulas themselves."""

    def __init__(
        self, text: str, steps: tuple[Step, ...], definitions: Mapping[str, Expression]
    ) -> None:
        self._text, self._steps, self.definitions = text, steps, definitions

    @property
    def text(self) -> str:
        return self._text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expression) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return f"Expression(text={self.text!r})"

    @staticmethod
    def of(
        value: object, where: str = "number", definitions: Mapping[str, Expression] | None = None
    ) -> Expression:
        if not isinstance(value, str) or is_number(value.strip()):
            return Constant(exact(value, where))
        text = tidy(value)
        return Expression(
            text, _Parser(text, where).steps, {} if definitions is None else definitions
        )

    @cached_property
    def written_names(self) -> frozenset[str]:
        return frozenset(step.operand for step in self._steps if step.kind == "name")

    @cached_property
    def names(self) -> frozenset[str]:
        """The parameters that this depends on, directly or through others."""
        defined = (
            self.definitions[name] for name in self.written_names if name in self.definitions
        )
        return self.written_names.union(*(definition.names for definition in defined))

    def evaluate(
        self,
        values: Mapping[str, Any],
        number: Callable[[Fraction], Any] | None = None,
        where: str = "expression",
    ) -> Any:
        """The value in any field: `number` converts a Fraction to it, wherever one meets it."""
        result = self._run(dict(values) if self.written_names else {}, number or _same, where)
        return number(result) if number and isinstance(result, Fraction) else result

    def affine(
        self, unknown: Collection[str], values: Mapping[str, Any]
    ) -> tuple[Fraction, dict[str, Fraction]]:
        """The constant and the coefficients of the unknowns, which must enter linearly."""
        symbols = {name: _Affine({name: Fraction(1)}) for name in unknown}
        try:
            terms = dict(self.evaluate({**values, **symbols}, lambda c: _Affine({"": c})).terms)
        except _NotLinear as error:
            names = " and ".join(map(quoted, sorted(error.args[0])))
            raise InputError(f"{quoted(self.text)} is not linear in {names}") from None
        return terms.pop("", Fraction(0)), terms

    def _run(self, scope: dict[str, Any], number: Callable[[Fraction], Any], where: str) -> Any:
        stack: list[Any] = []
        for kind, operand in self._steps:
            if kind == "number":
                stack.append(operand)
            elif kind == "name":
                if operand not in scope:
                    if operand not in self.definitions:
                        raise unknown_name("parameter", operand, [*scope, *self.definitions], where)
                    scope[operand] = self.definitions[operand]._run(scope, number, where)
                value = scope[operand]
                stack.append(Fraction(value) if isinstance(value, int) else value)
            elif kind == "negate":
                stack[-1] = -stack[-1]
            else:
                right = stack.pop()
                try:
                    stack[-1] = self._apply(kind, stack[-1], right, number, where)
                except ZeroDivisionError:
                    raise InputError(f"{where}: {quoted(self.text)} divides by zero") from None
        return stack[0]

    def _apply(
        self, kind: str, left: Any, right: Any, number: Callable[..., Any], where: str
    ) -> Any:
        if kind == "^":
            if isinstance(right, _Affine):
                raise _NotLinear(right.unknowns)
            if not (isinstance(right, Fraction) and right.denominator == 1):
                raise InputError(f"{where}: a power in {quoted(self.text)} is not a whole number")
            size = _bits(left) if isinstance(left, Fraction) else MAX_BITS // MAX_SYMBOLIC_POWER
            if size * abs(right) > MAX_BITS:
                raise TooLarge(f"{where}: a power in {quoted(self.text)} is too large")
            return (
                left**right.numerator
                if right >= 0
                else self._apply("/", Fraction(1), left**-right.numerator, number, where)
            )
        if not (isinstance(left, Fraction) and isinstance(right, Fraction)):
            if kind == "/" and isinstance(right, Fraction):
                kind, right = "*", 1 / right
            left, right = (number(x) if isinstance(x, Fraction) else x for x in (left, right))
        elif _bits(left) + _bits(right) > MAX_BITS:
            raise TooLarge(f"{where}: the value of {quoted(self.text)} is too long")
        return _OPERATIONS[kind](left, right)


class Constant(Expression):
    """A plain number. Files hold millions, so it costs little more than its Fraction."""

    written_names = names = frozenset[str]()

    def __init__(self, value: Fraction) -> None:
        self.value = value

    @property
    def text(self) -> str:
        return to_text(self.value)

    def evaluate(
        self,
        values: Mapping[str, Any],
        number: Callable[[Fraction], Any] | None = None,
        where: str = "expression",
    ) -> Any:
        return number(self.value) if number else self.value

    def _run(self, scope: dict[str, Any], number: Callable[[Fraction], Any], where: str) -> Any:
        return self.value


def _same(number: Fraction) -> Fraction:
    return number


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


class _Parser:
    """Recursive descent, with the usual precedence; `^` and `**` both raise to a power."""

    def __init__(self, text: str, where: str) -> None:
        self.text, self.where = text, where
        if len(text) > MAX_LENGTH:
            raise TooLarge(f"{where}: {quoted(text)} is longer than {MAX_LENGTH:,} characters")
        self.tokens = [("", "", "", ""), *reversed(_TOKEN.findall(text.translate(_LOOK_ALIKES)))]
        self.program: list[Step] = []
        self.sum(0)
        if len(self.tokens) > 1:
            raise self.unexpected()
        self.steps = tuple(self.program)

    def take(self, *symbols: str) -> str | None:
        return self.tokens.pop()[2] if self.tokens[-1][2] in symbols else None

    def sum(self, depth: int) -> None:
        self.term(depth)
        while symbol := self.take("+", "-"):
            self.term(depth)
            self.program.append(Step(symbol))

    def term(self, depth: int) -> None:
        self.factor(depth)
        while symbol := self.take("*", "/"):
            self.factor(depth)
            self.program.append(Step(symbol))

    def factor(self, depth: int) -> None:
        if depth > MAX_NESTING:
            raise TooLarge(f"{self.where}: {quoted(self.text)} nests over {MAX_NESTING} deep")
        if sign := self.take("+", "-"):
            self.factor(depth + 1)
            self.program += [Step("negate")] * (sign == "-")
            return
        number, name, *_ = self.tokens[-1]
        if number or name:
            self.tokens.pop()
            self.program.append(
                Step("name", name) if name else Step("number", exact(number, self.where))
            )
        elif not self.take("("):
            raise self.unexpected()
        else:
            self.sum(depth + 1)
            if not self.take(")"):
                raise self.unexpected()
        if self.take("^", "**"):
            self.factor(depth + 1)
            self.program.append(Step("^"))

    def unexpected(self) -> InputError:
        token = "".join(self.tokens[-1])
        cause = f"unexpected {quoted(token)}" if token else "it ends too soon"
        hint = "; write decimals with a point" if token == "," else ""
        return InputError(
            f"{self.where}: {quoted(self.text)} is not a number or arithmetic on parameters"
            f" ({cause}{hint})"
        )


class _NotLinear(Exception):
    """Carries the unknowns that were multiplied, divided by or raised."""


@dataclass(frozen=True)
class _Affine:
    terms: dict[str, Fraction]  # by unknown; "" is the constant

    @property
    def unknowns(self) -> set[str]:
        return {name for name, factor in self.terms.items() if name and factor}

    def scaled(self, factor: Fraction) -> _Affine:
        return _Affine({name: factor * each for name, each in self.terms.items()})

    def __neg__(self) -> _Affine:
        return self.scaled(Fraction(-1))

    def __add__(self, other: _Affine) -> _Affine:
        sums = {name: self.terms.get(name, 0) + each for name, each in other.terms.items()}
        return _Affine(self.terms | sums)

    def __sub__(self, other: _Affine) -> _Affine:
        return self + -other

    def __mul__(self, other: _Affine) -> _Affine:
        if self.unknowns and other.unknowns:
            raise _NotLinear(self.unknowns | other.unknowns)
        varying, constant = (self, other) if self.unknowns else (other, self)
        return varying.scaled(constant.terms.get("", Fraction(0)))

    def __truediv__(self, other: _Affine) -> _Affine:
        if other.unknowns:
            raise _NotLinear(other.unknowns)
        return self.scaled(1 / other.terms.get("", Fraction(0)))

    def __pow__(self, power: int) -> _Affine:
        if power > 1:
            raise _NotLinear(self.unknowns)
        return self if power else _Affine({"": Fraction(1)})
