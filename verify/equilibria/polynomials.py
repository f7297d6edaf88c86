"""Polynomials as plain lists of terms, to be evaluated over any ring."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

Terms = Sequence[tuple[tuple[int, ...], Any]]  # exponents, and FLINT's rational coefficients


def evaluate(terms: Terms, point: Sequence[Any]) -> Any:
    # By multiplication alone: FLINT's power of a ball that holds 0 is NaN.
    return sum(
        math.prod((x for x, power in zip(point, powers) for _ in range(power)), start=factor)
        for powers, factor in terms
    )


def derivative(terms: Terms, variable: int) -> Terms:
    return [
        (
            (*powers[:variable], powers[variable] - 1, *powers[variable + 1 :]),
            factor * powers[variable],
        )
        for powers, factor in terms
        if powers[variable]
    ]


def bezout_bound(equations: Sequence[Terms]) -> int:
    """No isolated solution has a higher algebraic degree."""
    return math.prod(max(sum(powers) for powers, _ in terms) for terms in equations)
