"""Factored formulas and inequalities between them, as text and as SymPy objects."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from verify.numbers import from_flint, integer_text
from verify.symbolic.ratios import Field, Key, Polynomial, Ratio, sign

Factor = tuple[Polynomial, int]  # with its power, which is negative below the line
Term = tuple[int, list[tuple[str, int]]]  # a coefficient, and each unknown with its power
MIRRORED = {">=": "<=", ">": "<", "<=": ">=", "<": ">", "==": "==", "!=": "!="}


class Style:
    """How the pieces of a formula are written: here, as SymPy text."""

    plus, minus, negative, times = " + ", " - ", "-", "*"

    def number(self, value: int) -> str:
        return integer_text(value)

    def name(self, name: str) -> str:
        return name

    def power(self, base: str, exponent: int) -> str:
        return f"{base}**{exponent}"

    def quotient(self, above: list[str], below: list[str], bare: list[str]) -> str:
        """`above` and `below` are factors; `bare` is each side without needless brackets."""
        divisor = below[0] if len(below) == 1 else f"({self.times.join(below)})"
        return f"{self.times.join(above)}/{divisor}"

    def square_root(self, number: int) -> str:
        return f"sqrt({number})"

    def surd(self, whole: int, multiple: int, radicand: int, divisor: int) -> str:
        """(whole + multiple sqrt(radicand))/divisor."""
        factors = [self.number(abs(multiple))] * (abs(multiple) > 1) + [self.square_root(radicand)]
        terms = [(whole, self.number(abs(whole)))] * bool(whole) + [
            (multiple, self.times.join(factors))
        ]
        top = self.signed_sum(sorted(terms, key=lambda term: term[0] < 0))
        grouped, bottom = f"({top})" if whole else top, self.number(divisor)
        return top if divisor == 1 else self.quotient([grouped], [bottom], [top, bottom])

    def signed_sum(self, terms: list[tuple[int, str]]) -> str:
        """Each term is a number that gives its sign, and its text without the sign."""
        pieces = [
            piece for k, text in terms for piece in (self.minus if k < 0 else self.plus, text)
        ]
        return self.negative * (terms[0][0] < 0) + "".join(pieces[1:])


@dataclass(frozen=True, eq=False)
class Formula:
    """A constant times powers of irreducible integer polynomials."""

    field: Field
    constant: Fraction
    factors: tuple[Factor, ...] = ()

    @staticmethod
    def of(field: Field, ratio: Ratio) -> Formula:
        """Each factor is turned to be positive at the game's own values: 1 - γ, not γ - 1."""
        if ratio.is_constant:
            return Formula(field, from_flint(ratio.constant))
        (above, tops), (below, bottoms) = field.factor(ratio.top), field.factor(ratio.bottom)
        constant, factors = above / below, []
        for polynomial, power in [*tops, *((each, -power) for each, power in bottoms)]:
            turn = 1 if len(polynomial) == 1 else sign(polynomial(*field.point)) or 1
            constant *= turn ** abs(power)
            factors.append((polynomial * turn, int(power)))
        factors.sort(key=lambda factor: (len(factor[0]), factor[0].total_degree()))
        return Formula(field, from_flint(constant), tuple(factors))

    @cached_property
    def size(self) -> int:
        """Roughly how many characters it takes to write."""
        numbers = [self.constant, *(c for each, _ in self.factors for c in each.coeffs())]
        bits = sum(int(n.numerator).bit_length() + int(n.denominator).bit_length() for n in numbers)
        return bits * 3 // 10 + 12 * (len(numbers) - 1)

    @property
    def degree(self) -> int:
        above = sum(each.total_degree() * power for each, power in self.factors if power > 0)
        below = sum(each.total_degree() * -power for each, power in self.factors if power < 0)
        return int(max(above, below))

    @property
    def is_sum(self) -> bool:
        """Whether it is written as a bare sum, and so needs brackets in a product."""
        powers = [power for each, power in self.factors]
        return abs(self.constant) == 1 and powers == [1] and len(self.factors[0][0]) > 1

    @property
    def _has_one_difference_above(self) -> bool:
        """If so, it can take in a minus sign: (b - a)/c, not -(a - b)/c."""
        above = [(each, power) for each, power in self.factors if power > 0]
        return [power for _, power in above] == [1] and min(above[0][0].coeffs()) < 0

    @property
    def plainest(self) -> Fraction | Formula:
        """The number itself, if this is one."""
        return self if self.factors else self.constant

    def multiplied_out(self) -> Formula:
        """A whole number times one factor, as a plain sum: 30 - 9*x, not 3*(10 - 3*x)."""
        if [power for _, power in self.factors] != [1] or self.constant.denominator > 1:
            return self
        if len(polynomial := self.factors[0][0]) == 1:
            return self
        return Formula(self.field, Fraction(1), ((polynomial * self.constant.numerator, 1),))

    def __neg__(self) -> Formula:
        return Formula(self.field, -self.constant, self.factors)

    def written(self, style: Style) -> str:
        if self.is_sum:
            return self._sum(self.factors[0][0] * int(self.constant), style)
        if self.constant.numerator == -1 and self._has_one_difference_above:
            turned = tuple((-each if power > 0 else each, power) for each, power in self.factors)
            return Formula(self.field, -self.constant, turned).written(style)
        numbers = abs(self.constant.numerator), self.constant.denominator
        above, bare_above = self._side(numbers[0], (f for f in self.factors if f[1] > 0), style)
        below, bare_below = self._side(numbers[1], (f for f in self.factors if f[1] < 0), style)
        text = style.times.join(above)
        if bare_below != style.number(1):
            text = style.quotient(above, below, [bare_above, bare_below])
        return style.negative * (self.constant < 0) + text

    def to_sympy(self) -> Any:
        import sympy

        constant = sympy.Rational(self.constant.numerator, self.constant.denominator)
        product = sympy.Mul(*(self._sympy_power(*factor) for factor in self.factors))
        if product.is_Add and abs(constant) != 1:  # SymPy would multiply it out
            return sympy.Mul(constant, product, evaluate=False)
        return constant * product

    def __repr__(self) -> str:
        return self.written(Style())

    def _sympy_power(self, polynomial: Polynomial, power: int) -> Any:
        import sympy

        if (key := (Key(polynomial), power)) not in self.field.in_sympy:
            terms = (
                sympy.Mul(c, *(sympy.Symbol(name) ** k for name, k in powers))
                for c, powers in self._terms(polynomial)
            )
            self.field.in_sympy[key] = sympy.Add(*terms) ** power
        return self.field.in_sympy[key]

    def _side(self, number: int, factors: Iterable[Factor], style: Style) -> tuple[list[str], str]:
        """One side of the line: its factors, and all of it without needless brackets."""
        parts, bare = [style.number(number)] * (number != 1), style.number(number)
        for polynomial, power in factors:
            bare = self._sum(polynomial, style)
            part = f"({bare})" if len(polynomial) > 1 else bare
            if abs(power) > 1:
                bare = part = style.power(part, abs(power))
            parts.append(part)
        return parts or [bare], style.times.join(parts) if len(parts) > 1 else bare

    def _sum(self, polynomial: Polynomial, style: Style) -> str:
        terms = self._terms(polynomial)
        if terms[0][0] < 0:  # lead with a plus, if there is one
            terms = terms[::-1] if terms[-1][0] > 0 else sorted(terms, key=lambda t: t[0] < 0)
        pieces = []
        for coefficient, powers in terms:
            parts = [style.number(abs(coefficient))] * (abs(coefficient) != 1 or not powers)
            parts += [style.power(style.name(n), k) if k > 1 else style.name(n) for n, k in powers]
            pieces.append((coefficient, style.times.join(parts)))
        return style.signed_sum(pieces)

    def _terms(self, polynomial: Polynomial) -> list[Term]:
        return [
            (int(coefficient), [(name, int(k)) for name, k in zip(self.field.names, powers) if k])
            for powers, coefficient in zip(polynomial.monoms(), polynomial.coeffs())
        ]


@dataclass(frozen=True, eq=False)
class Inequality:
    left: Formula
    relation: str  # a key of MIRRORED
    right: Formula

    @property
    def size(self) -> int:
        return self.left.size + self.right.size

    @property
    def text(self) -> str:
        """As SymPy reads it."""
        if function := {"==": "Eq", "!=": "Ne"}.get(self.relation):
            return f"{function}({self.left}, {self.right})"
        return repr(self)

    def to_sympy(self) -> Any:
        import sympy

        return sympy.Rel(self.left.to_sympy(), self.right.to_sympy(), self.relation)

    def __repr__(self) -> str:
        return f"{self.left} {self.relation.replace('==', '=')} {self.right}"
