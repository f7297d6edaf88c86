"""Where a game is valid, and how that simplifies an inequality.

A factor that keeps one strict sign wherever the game is valid can be divided out. A denominator
never vanishes there, so on a convex domain it has the sign that it has at the game's own values.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

from verify.deadline import Deadline
from verify.errors import InputError, quoted
from verify.expressions import Expression
from verify.symbolic.formulas import MIRRORED, Formula, Inequality
from verify.symbolic.intervals import RealSet
from verify.symbolic.logic import Constraint, Oracle, Question
from verify.symbolic.ratios import Field, Key, Polynomial, Ratio, sign, univariate, variables

TIDYING_SECONDS = 5.0  # for z3 to shorten an answer that is already right
_RELATION = re.compile(r"(<=|>=|==|!=|<|>|=|≤|≥|≠)")
_SPELLINGS = {"=": "==", "≤": "<=", "≥": ">=", "≠": "!="}


class Domain:
    """A set of values for each unknown, and the `linked` constraints that involve several."""

    def __init__(
        self, field: Field, validity: Iterable[Constraint], assumed: Iterable[Constraint] = ()
    ) -> None:
        self.field, self.oracle = field, Oracle()
        self.ranges = [RealSet() for _ in field.names]
        self.constraints: list[Constraint] = []
        self.linked: list[Constraint] = []
        self._signs: dict[Key, int] = {}
        self._tidying = TIDYING_SECONDS
        self._add(validity)
        self._is_convex = all(len(own.intervals) == 1 for own in self.ranges) and all(
            each.polynomial.total_degree() == 1 and each.relation != "!=" for each in self.linked
        )
        self._add(assumed)

    def inequality(self, ratio: Ratio, relation: str) -> Inequality:
        """`ratio relation 0` at its plainest, and solved for an unknown where that is safe."""
        formula = Formula.of(self.field, ratio)
        turn, kept = sign(formula.constant), []
        for polynomial, power in formula.factors:
            if known := self._strict_sign(polynomial, is_divisor=power < 0):
                turn *= known ** abs(power)
            elif power > 0 or (power % 2 and relation != "=="):
                kept.append((polynomial, 1 if relation in ("==", "!=") else 2 - abs(power) % 2))
        zero = Formula(self.field, Fraction(0))
        if not kept:
            return Inequality(Formula(self.field, Fraction(turn)), relation, zero)
        relation = relation if turn > 0 else MIRRORED[relation]
        solved = self._solved(kept[0][0], relation) if [p for _, p in kept] == [1] else None
        return solved or Inequality(Formula(self.field, Fraction(1), tuple(kept)), relation, zero)

    def written(self, constraint: Constraint) -> Inequality:
        """One of the domain's own constraints, which must not be simplified by itself."""
        polynomial, relation = constraint.polynomial, constraint.relation
        if polynomial.total_degree() == 1 and (solved := self._solved(polynomial, relation)):
            return solved
        formula = Formula.of(self.field, self.field.ratio(polynomial))
        relation = MIRRORED[relation] if formula.constant < 0 else relation
        left = Formula(self.field, Fraction(1), formula.factors)
        return Inequality(left, relation, Formula(self.field, Fraction(0)))

    def without_divisor(self, ratio: Ratio) -> Ratio:
        """Something with the same sign throughout, and no denominator if its sign is known."""
        known = self._strict_sign(ratio.bottom, is_divisor=True)
        return self.field.ratio(ratio.top * known) if known else ratio

    def implies(self, given: Sequence[Constraint], claim: Constraint) -> bool:
        """True only if z3 quickly proves that the claim follows, wherever the game is valid."""
        question = Question(self.field.names, [*self.constraints, *given], [claim])
        clock = Deadline(allowed := min(self._tidying, 1.0))
        follows = self.oracle.refutes(question, allowed)
        self._tidying -= allowed - clock.left
        return follows

    def _solved(self, polynomial: Polynomial, relation: str) -> Inequality | None:
        for position, name in enumerate(self.field.names):
            if polynomial.degrees()[position] == 1:
                slope = polynomial.derivative(position)
                if known := self._strict_sign(slope):
                    unknown = self.field.unknowns[name]
                    limit = Formula.of(self.field, unknown - Ratio(polynomial, slope))
                    limit = limit.multiplied_out() if limit.degree == 1 else limit
                    relation = relation if known > 0 else MIRRORED[relation]
                    return Inequality(Formula.of(self.field, unknown), relation, limit)
        return None

    def _strict_sign(self, polynomial: Polynomial, *, is_divisor: bool = False) -> int:
        """1 or -1 if that is proven to be the sign throughout, and else 0."""
        if polynomial.is_constant() or (is_divisor and self._is_convex):
            return sign(polynomial(*self.field.point))
        if (key := Key(polynomial)) not in self._signs:
            turns = (turn for turn in (1, -1) if self._is_positive(polynomial * turn))
            self._signs[key] = next(turns, 0)
        return self._signs[key]

    def _is_positive(self, polynomial: Polynomial) -> bool:
        used, claim = variables(polynomial), Constraint(polynomial, ">")
        if len(used) == 1 and not self.linked:
            return not self.ranges[used[0]].where(-claim.univariate, ">=")
        point = self.field.point
        if not claim.holds(point) and all(each.holds(point) for each in self.constraints):
            return False
        return self.implies([], claim)

    def _add(self, constraints: Iterable[Constraint]) -> None:
        distinct = {(Key(each.polynomial), each.relation): each for each in constraints}
        for each in sorted(distinct.values(), key=lambda each: len(variables(each.polynomial))):
            used = variables(each.polynomial)
            if len(used) > 1:
                if not self._follows_by_factors(each):
                    self.linked.append(each)
                    self.constraints.append(each)
            elif used or not each.holds(self.field.point):
                position = used[0] if used else 0
                narrowed = self.ranges[position].where(each.univariate, each.relation)
                if narrowed != self.ranges[position]:
                    self.ranges[position] = narrowed
                    self.constraints.append(each)

    def _follows_by_factors(self, constraint: Constraint) -> bool:
        """Whether it is a product, such as p(1 - q), that the ranges keep from being negative."""

        def weak_sign(factor: Polynomial) -> int:
            used, line = variables(factor), self.ranges
            turns = (1, -1) if len(used) == 1 else ()
            return next(
                (t for t in turns if not line[used[0]].where(univariate(-t * factor), ">")), 0
            )

        constant, factors = constraint.polynomial.factor()
        signs = (weak_sign(factor) for factor, power in factors if power % 2)
        return constraint.relation == ">=" and math.prod(signs, start=sign(constant)) > 0


def read_claims(
    claims: Any,
    field: Field,
    values: Mapping[str, Fraction],
    definitions: Mapping[str, Expression],
    where: str,
) -> list[Constraint]:
    """Constraints from text such as "0 < cost <= prize/2", SymPy relations, or a list of those."""
    if isinstance(claims, list | tuple) or type(claims).__name__ == "And":
        parts = getattr(claims, "args", claims)
        return [c for part in parts for c in read_claims(part, field, values, definitions, where)]
    text = f"{claims.lhs} {claims.rel_op} {claims.rhs}" if hasattr(claims, "rel_op") else claims
    pieces = _RELATION.split(text) if isinstance(text, str) else []
    if len(pieces) < 3:
        raise InputError(f'{where}: expected an inequality like "a <= 1/2", got {quoted(claims)}')
    divisors: list[Polynomial] = []
    sides = [
        field.read(Expression.of(side, where, definitions), values, divisors, where)
        for side in pieces[::2]
    ]
    constraints = [Constraint(divisor, "!=") for divisor in divisors]
    for left, written, right in zip(sides, pieces[1::2], sides[1:]):
        relation = _SPELLINGS.get(written, written)
        if relation.startswith("<"):
            left, relation, right = right, MIRRORED[relation], left
        constraints.append(Constraint((left - right).same_sign, relation))
    return constraints
