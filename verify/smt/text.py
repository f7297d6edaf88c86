"""Linear real arithmetic as standard SMT-LIB 2 text, which strict solvers accept too."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from fractions import Fraction

from verify.numbers import integer_text


def constant(number: Fraction | int) -> str:
    text = f"{integer_text(abs(number.numerator))}.0"
    if number.denominator != 1:
        text = f"(/ {text} {integer_text(number.denominator)}.0)"
    return f"(- {text})" if number < 0 else text


def _applied(operator: str, operands: Iterable[str], unit: str) -> str:
    parts = list(operands)
    return f"({operator} {' '.join(parts)})" if len(parts) > 1 else parts[0] if parts else unit


def total(terms: Iterable[tuple[Fraction | int, str]]) -> str:
    products = (name if k == 1 else f"(* {constant(k)} {name})" for k, name in terms if k)
    return _applied("+", products, "0.0")


def all_of(claims: Iterable[str]) -> str:
    return _applied("and", claims, "true")


def any_of(claims: Iterable[str]) -> str:
    return _applied("or", claims, "false")


def declaration(symbol: str, meaning: str = "") -> str:
    """Users' names appear only in comments, escaped so that they cannot end the line."""
    return f"(declare-const {symbol} Real)" + f" ; {json.dumps(meaning)}" * bool(meaning)


def script(summary: str, declarations: Sequence[str], claims: Iterable[str]) -> str:
    lines = [f"; {summary}", "(set-logic QF_LRA)", *declarations]
    return "\n".join([*lines, *(f"(assert {claim})" for claim in claims), "(check-sat)", ""])
