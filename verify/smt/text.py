"""Linear real arithmetic as standard SMT-LIB 2 text, which strict solvers accept too."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache

from verify.numbers import integer_text


def constant(number: Fraction | int) -> str:
    return _constant(number.numerator, number.denominator)


@lru_cache(maxsize=4096)
def _constant(top: int, bottom: int) -> str:
    text = f"{integer_text(abs(top))}.0"
    if bottom != 1:
        text = f"(/ {text} {integer_text(bottom)}.0)"
    return f"(- {text})" if top < 0 else text


def _applied(operator: str, operands: Iterable[str], unit: str) -> str:
    parts = list(operands)
    return f"({operator} {' '.join(parts)})" if len(parts) > 1 else parts[0] if parts else unit


def total(terms: Iterable[tuple[Fraction | int, str]]) -> str:
    factors = ((constant(k), name) for k, name in terms)
    products = (name if k == "1.0" else f"(* {k} {name})" for k, name in factors if k != "0.0")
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
