"""What an explanation is made of, before it has a format. Every `str` in it is plain text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from verify.symbolic.formulas import Formula, Inequality
from verify.symbolic.intervals import RealSet


@dataclass(frozen=True)
class Variable:
    """A letter with the user's names around it, as in V[row](trust)."""

    letter: str
    arguments: tuple[str, ...] = ()
    owner: str | None = None


@dataclass(frozen=True)
class Parameter:
    name: str


# A `str` token is one of our own operators or brackets, never a user's text.
Token = str | Fraction | Formula | Inequality | RealSet | Variable | Parameter


class Math(tuple[Token, ...]):
    """A line of mathematics."""

    @staticmethod
    def of(*parts: Token | Math) -> Math:
        return Math(t for part in parts for t in (part if isinstance(part, Math) else [part]))


Inline = str | Math | Sequence[str | Math]


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    content: Inline
    is_strong: bool = False


@dataclass(frozen=True)
class Equations:
    lines: Sequence[Math]


@dataclass(frozen=True)
class Table:
    header: Sequence[Inline]
    rows: Sequence[Sequence[Inline]]


Block = Heading | Paragraph | Equations | Table


def parts_of(content: Inline) -> Sequence[str | Math]:
    return [content] if isinstance(content, str | Math) else content


def joined(pieces: Iterable[Inline], separator: str = ", ") -> list[str | Math]:
    return [part for piece in pieces for part in (separator, *parts_of(piece))][1:]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def weighted_sum(terms: Iterable[tuple[Fraction | Formula, Math]]) -> Math:
    """Weights times things, with signs and ones tidied. An empty thing leaves its weight alone."""
    tokens: list[Token] = []
    for weight, thing in terms:
        if isinstance(weight, Formula) and not weight.factors:
            weight = weight.constant
        size = weight if isinstance(weight, Fraction) else weight.constant
        if size < 0 and not (isinstance(weight, Formula) and weight.is_sum):
            tokens.append("-" if tokens else "negative")
            weight = -weight
        elif size and tokens:
            tokens.append("+")
        if size and not thing:
            tokens += bracketed(weight) if tokens else [weight]
        elif size:
            tokens += thing if weight == 1 else [*bracketed(weight), "*", *thing]
    return Math(tokens or [Fraction(0)])


def bracketed(value: Fraction | Formula) -> Math:
    """As it must be written after an operator."""
    is_loose = value < 0 if isinstance(value, Fraction) else value.is_sum or value.constant < 0
    return Math.of("(", value, ")") if is_loose else Math.of(value)
