"""How vectors and limits are written in an LP certificate."""

from __future__ import annotations

from typing import Any

import numpy as np

from verify.lp import Limit
from verify.numbers import Exact, to_text
from verify.rationals import Rationals

Record = dict[str, Any]

_SHORT_BITS = 256


def vector_record(vector: Rationals) -> list[Record]:
    """The non-zero entries by position, in groups that share a long denominator."""
    positions = np.flatnonzero(vector.signs)
    values = vector[positions]
    divisors = [1] * len(values) if values.divisors is None else values.divisors.tolist()
    groups: dict[int, dict[str, str]] = {}
    for position, top, divisor in zip(positions.tolist(), values.numerators.tolist(), divisors):
        bottom = divisor * values.denominator
        reduced = Exact.ratio(top, bottom)
        if reduced.denominator.bit_length() < _SHORT_BITS:
            groups.setdefault(1, {})[str(position)] = to_text(reduced)
        else:
            groups.setdefault(bottom, {})[str(position)] = hex(top)
    return [
        {"over": "1" if over == 1 else hex(over), "entries": entries}
        for over, entries in groups.items()
    ]


def limit_record(limit: Limit) -> str | list[str | None] | None:
    """One number or null for all entries, or else a list."""
    if not limit.finite.any():
        return None
    if limit.finite.all() and not (limit.values - limit.values[:1]).signs.any():
        return to_text(limit.values[0])
    texts: list[str | None] = np.where(limit.finite, limit.values.texts(), None).tolist()  # type: ignore[call-overload]
    return texts
