"""The 1-norm and the largest magnitude, as linear conditions.

1-norm:    x - p + q = centre with p, q >= 0; the distance is at most the sum of all p and q.
inf-norm:  x - t <= centre <= x + t with t >= 0; the distance is at most t.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from verify.errors import InputError, quoted
from verify.feasible.space import Block, Columns, Condition, rows_of
from verify.integers import Integers
from verify.lp import Limit, Limits
from verify.lp.matrices import selection, stack
from verify.rationals import Rationals

_SPELLINGS = {"l1": "1", "1.0": "1", "l2": "2", "2.0": "2", "linf": "inf", "infinity": "inf"}


def read_norm(norm: object, allowed: Sequence[str]) -> str:
    name = _SPELLINGS.get(str(norm).lower(), str(norm).lower())
    if name not in allowed:
        raise InputError(f"norm: expected {' or '.join(allowed)}, got {quoted(norm)}")
    return name


def distance(
    inside: Integers, centre: Rationals, norm: str, columns: Columns
) -> tuple[Block, Integers]:
    """Rows, and new columns whose sum they keep at or above the distance from `centre`."""
    count, rows, at = len(inside), np.arange(len(inside)), Limit.at(centre)
    if norm == "1":
        parts = columns.take(2 * count)
        matrices = [
            rows_of(count, (rows, inside, 1), (rows, parts[:count], -1), (rows, parts[count:], 1))
        ]
        limits = [Limits(at, at)]
    else:
        parts = columns.take(1)
        matrices = [
            rows_of(count, (rows, inside, 1), (rows, parts.repeat(count), s)) for s in (-1, 1)
        ]
        limits = [Limits(Limit.none(count), at), Limits(at, Limit.none(count))]
    matrix = stack([*matrices, selection(parts, columns.count)], columns.count)
    limits.append(Limits(Limit.at(Rationals.zeros(len(parts))), Limit.none(len(parts))))
    return Block(matrix, Limits.concatenate(limits), _describe, background=True), parts


def _describe(row: int) -> Condition:
    return Condition("norm", "the definition of the norm")
