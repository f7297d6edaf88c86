"""Polynomial inequalities in several unknowns, decided by z3 and written as SMT-LIB.

z3's "no solution" comes with no certificate. The script that it was given can be exported.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from flint import fmpz, fmpz_poly

from verify.errors import Undecided
from verify.symbolic.intervals import SIGNS
from verify.symbolic.ratios import Polynomial, sign, univariate
from verify.symbolic.reals import Real, real_roots

_EASY_TERMS, _EASY_DEGREE, _EASY_BITS = 60, 12, 8000  # beyond these z3 is not asked to tidy up
_OPERATORS = {">=": ">=", ">": ">", "==": "=", "!=": "distinct"}


@dataclass(frozen=True, eq=False)
class Constraint:
    """`polynomial relation 0`."""

    polynomial: Polynomial
    relation: str  # a key of SIGNS

    def holds(self, point: Sequence[Any]) -> bool:
        return sign(self.polynomial(*point)) in SIGNS[self.relation]

    @cached_property
    def is_easy(self) -> bool:
        polynomial = self.polynomial
        if len(polynomial) > _EASY_TERMS or polynomial.total_degree() > _EASY_DEGREE:
            return False
        return sum(each.height_bits() for each in polynomial.coeffs()) <= _EASY_BITS

    @cached_property
    def univariate(self) -> Any:
        return univariate(self.polynomial)

    @cached_property
    def smtlib(self) -> str:
        terms = []
        for powers, c in zip(self.polynomial.monoms(), self.polynomial.coeffs()):
            number = f"{abs(c.p)}.0" if c.q == 1 else f"(/ {abs(c.p)}.0 {c.q}.0)"
            unknowns = (x for k, power in enumerate(powers) for x in [f"x{k}"] * int(power))
            terms.append(_apply("*", [f"(- {number})" if c < 0 else number, *unknowns], "1.0"))
        return f"({_OPERATORS[self.relation]} {_apply('+', terms, '0.0')} 0.0)"


@dataclass(frozen=True)
class Question:
    """Is there a point at which all of `given` hold, and not all of `denied` if that is given?"""

    names: Sequence[str]
    given: Sequence[Constraint]
    denied: Sequence[Constraint] | None = None

    @property
    def is_easy(self) -> bool:
        return all(each.is_easy for each in (*self.given, *(self.denied or ())))

    def smtlib(self) -> str:
        lines = ["(set-logic QF_NRA)"]
        lines += [f"(declare-const x{k} Real) ; {json.dumps(n)}" for k, n in enumerate(self.names)]
        lines += [f"(assert {each.smtlib})" for each in self.given]
        if self.denied is not None:
            lines.append(f"(assert (not {_apply('and', (c.smtlib for c in self.denied), 'true')}))")
        return "\n".join([*lines, "(check-sat)\n"])


class Oracle:
    """z3, loaded when first asked."""

    @cached_property
    def _context(self) -> Any:
        import z3

        return z3.Context()

    def point(self, question: Question, seconds: float) -> list[Real] | None:
        """A point that the question asks for, or None if there is none."""
        import z3

        solver = z3.SolverFor("QF_NRA", ctx=self._context)
        solver.set("timeout", max(1, int(min(seconds, 10**6) * 1000)))
        solver.from_string(question.smtlib())
        answer = solver.check()
        if answer == z3.unsat:
            return None
        if answer != z3.sat:
            raise Undecided(f"z3 gave no answer ({solver.reason_unknown()}); allow it more time")
        unknowns = (z3.Real(f"x{k}", self._context) for k in range(len(question.names)))
        return [_real(solver.model().eval(each, model_completion=True)) for each in unknowns]

    def refutes(self, question: Question, seconds: float) -> bool:
        """True only if it is quickly proven that there is no such point."""
        if seconds <= 0 or not all(each.is_easy for each in question.denied or ()):
            return False
        easy = [each for each in question.given if each.is_easy]
        try:
            return self.point(Question(question.names, easy, question.denied), seconds) is None
        except Undecided:
            return False


def _apply(operator: str, operands: Iterable[str], empty: str) -> str:
    parts = list(operands) or [empty]
    return parts[0] if len(parts) == 1 else f"({operator} {' '.join(parts)})"


def _real(value: Any) -> Real:
    import z3

    if z3.is_rational_value(value):
        top, bottom = (fmpz(part.as_string()) for part in (value.numerator(), value.denominator()))
        return real_roots(fmpz_poly([-top, bottom]))[0]
    polynomial = fmpz_poly([fmpz(coefficient.as_string()) for coefficient in value.poly()])
    return sorted(real_roots(polynomial))[value.index() - 1]
