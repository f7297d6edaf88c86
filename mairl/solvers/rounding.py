"""From computed probabilities to rational ones that sum to exactly 1."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from verify.integers import Floats, Integers
from verify.rationals import Rationals

DIGITS = 15


def rational_policy(policy: Any) -> Any:
    """Float tables [s, a] become decimals of `DIGITS` places. Anything else is left as it is."""
    if not isinstance(policy, tuple | list):
        return policy
    is_float = (isinstance(own, np.ndarray) and own.dtype.kind == "f" for own in policy)
    return (
        tuple(on_grid(np.atleast_2d(own), 10**DIGITS) for own in policy)
        if all(is_float)
        else policy
    )


def on_grid(table: Floats, denominator: int) -> Rationals:
    return _closed(np.rint(table * denominator).astype(np.int64), denominator)


def regridded(table: Rationals, denominator: int) -> Rationals:
    numerators, old = table.common()
    return _closed(numerators.astype(object) * denominator // old, denominator)


def _closed(numerators: Integers, denominator: int) -> Rationals:
    """The table [s, a] with negative entries raised to 0, and each row closed on its largest."""
    numerators = np.maximum(numerators, 0)
    largest = np.arange(len(numerators)), numerators.argmax(axis=1)
    numerators[largest] += denominator - numerators.sum(axis=1)
    return Rationals(numerators, denominator)


def closed_row(row: Sequence[Fraction]) -> list[Fraction]:
    """The row with its largest entry changed to make the sum 1."""
    entries, largest = list(row), row.index(max(row))
    entries[largest] += 1 - sum(row)
    return entries


def simple_table(table: Rationals, error: Fraction) -> Rationals | None:
    """Fractions within `error` that are simpler than chance would give, if each row sums to 1."""
    largest = max(1, math.isqrt(int(1 / error)) // 30)
    numerators, denominator = table.common()
    distinct, codes = np.unique(numerators, return_inverse=True)
    simple = []
    for numerator in distinct.tolist():
        entry = Fraction(numerator, denominator)
        simple.append(entry.limit_denominator(largest))
        if abs(simple[-1] - entry) > error:
            return None
    guess: Rationals = Rationals.of(simple)[codes.reshape(table.shape)]
    return None if (guess.sum(1) - 1).signs.any() else guess
