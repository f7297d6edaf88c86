"""How vectors and limits are written in an LP certificate."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from verify.lp import Limit
from verify.numbers import Exact, to_text
from verify.rationals import Rationals

Record = dict[str, Any]

_SHORT_BITS = 64
_WORTH_REDUCING = 2000  # bits


def vector_record(vector: Rationals) -> list[Record]:
    """The non-zero entries by position, in groups that share a long denominator."""
    positions = np.flatnonzero(vector.signs)
    values = vector[positions]
    divisors = [1] * len(values) if values.divisors is None else values.divisors.tolist()
    ratios = list(zip(values.numerators.tolist(), divisors))
    written: dict[tuple[int, int], tuple[int, str]] = {}
    for (top, divisor), count in Counter(ratios).items():
        over = divisor * values.denominator
        # Long numbers seldom cancel, and trying is slow. Those that do, such as bounds, repeat.
        short = Exact.ratio(top, over) if count > 1 or over.bit_length() < _WORTH_REDUCING else None
        is_short = short is not None and short.denominator.bit_length() < _SHORT_BITS
        written[top, divisor] = (1, str(short)) if is_short else (over, hex(top))
    groups: dict[int, dict[str, str]] = {}
    for position, ratio in zip(positions.tolist(), ratios):
        over, text = written[ratio]
        groups.setdefault(over, {})[str(position)] = text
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
