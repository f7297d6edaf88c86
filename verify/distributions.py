"""Rows of probabilities: checked, and closed on their largest entry if floats left a sliver."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from verify import integers
from verify.errors import InputError
from verify.integers import Floats, Integers, segment_reduce
from verify.numbers import for_people, to_decimal
from verify.rationals import Rationals, Rearrangement
from verify.reading import Deferred, Tolerances

_FEW = 512  # entries that are cheap enough to read exactly at once


class Closed(Rationals):
    """Distributions of which at least one had to be closed."""


class DeferredRows(Deferred):
    """Float distributions whose exact closing waits, like their exact reading."""

    def __init__(self, entries: Deferred, indptr: Integers, sums: Floats) -> None:
        floats = entries.floats.ravel()
        # Leaving rounding alone costs no more accuracy than closing it in floats would.
        if _furthest_from_one(sums) > 2.0**-51:
            floats = floats.copy()
            floats[_largest_entries(floats, indptr)] += 1 - sums
        super().__init__(entries.given, floats.reshape(entries.shape))
        self._indptr = indptr

    @cached_property
    def settled(self) -> Rationals:
        return self._first_rows(len(self._indptr) - 1, self.shape)

    @cached_property
    def any_closed(self) -> bool:
        # Unrounded floats betray themselves within a few rows, and rounded ones are quick to read.
        few = min(len(self._indptr) - 1, 64)
        return isinstance(self._first_rows(few, (-1,)), Closed) or isinstance(self.settled, Closed)

    def rearranged(self, move: Rearrangement) -> Rationals:
        return self.settled.rearranged(move)

    def where(self, keep: NDArray[Any], otherwise: Integers | int = 0) -> Rationals:
        return self.settled.where(keep, otherwise)

    def _first_rows(self, count: int, shape: tuple[int, ...]) -> Rationals:
        indptr = self._indptr[: count + 1]
        entries = Deferred(self.given.ravel()[: indptr[-1]]).settled
        return _closed(entries, indptr, entries.segment_sums(indptr), shape)


def was_closed(rows: Rationals) -> bool:
    return rows.any_closed if isinstance(rows, DeferredRows) else isinstance(rows, Closed)


def distributions(
    entries: Rationals, indptr: Integers, tolerances: Tolerances, name_row: Callable[[int], str]
) -> Rationals:
    """`entries`, once each slice of them (in C order) is sure to be a distribution."""
    if isinstance(entries, DeferredRows) and np.array_equal(entries._indptr, indptr):
        return entries
    deferred = type(entries) is Deferred and entries.size > _FEW and np.all(tolerances)
    signs = entries.floats if deferred else entries.signs
    if signs.min(initial=0) < 0:
        position = int((signs < 0).argmax())
        row = int(np.searchsorted(indptr, position, side="right")) - 1
        value = for_people(entries.ravel()[position])
        raise InputError(f"{name_row(row)}: the probability {value} is negative")
    if deferred and isinstance(entries, Deferred):
        float_sums = _row_sums(entries.floats.ravel(), indptr)
        if _furthest_from_one(float_sums) > np.max(tolerances):
            row = int((np.abs(float_sums - 1) > np.max(tolerances)).argmax())
            raise _bad_sum(name_row(row), entries.ravel()[indptr[row] : indptr[row + 1]].sum())
        return DeferredRows(entries, indptr, float_sums)
    flat = entries.ravel()
    sums = flat.segment_sums(indptr)
    if (sums.numerators == sums.denominators).all():
        return entries
    excess = sums - 1
    each = np.broadcast_to(tolerances, entries.shape).ravel()
    allowed = segment_reduce(np.maximum, each, indptr, 0)
    bad = (excess.signs != 0) & ((allowed == 0) | (np.abs(excess.floats) > allowed))
    if bad.any():
        row = int(bad.argmax())
        raise _bad_sum(name_row(row), sums[row])
    return _closed(flat, indptr, sums, entries.shape) if excess.signs.any() else entries


def _row_sums(floats: Floats, indptr: Integers) -> Floats:
    width = integers.longest(indptr)
    if width * (len(indptr) - 1) == len(floats):  # several times faster
        rows = floats.reshape(-1, width)
        return reduce(np.add, rows.T) if 1 < width < 5 else np.einsum("rk->r", rows)
    return segment_reduce(np.add, floats, indptr, 0)


def _furthest_from_one(sums: Floats) -> float:
    return max(sums.max() - 1, 1 - sums.min())


def _closed(flat: Rationals, indptr: Integers, sums: Rationals, shape: Any) -> Rationals:
    missing = 1 - sums
    if not missing.signs.any():
        return flat.reshape(shape)
    is_largest = np.zeros(len(flat), dtype=bool)
    is_largest[_largest_entries(flat.floats, indptr)] = True
    patch = missing.rearranged(lambda array: integers.spread(array, indptr)).where(is_largest)
    result = (flat + patch).reshape(shape)
    return Closed(result.numerators, result.denominator, result.divisors)


def _largest_entries(floats: Floats, indptr: Integers) -> Integers:
    """The position of each row's first largest entry."""
    largest = integers.spread(segment_reduce(np.maximum, floats, indptr, 0), indptr)
    positions = np.flatnonzero(floats == largest)
    return positions[np.searchsorted(positions, indptr[:-1])]


def _bad_sum(place: str, total: Any) -> InputError:
    shown, miss = for_people(total), abs(total - 1)
    if total == 0:
        fix = "give at least one of them"
    elif total == 100:
        fix = "write percentages as shares of 1"
    elif miss < 0.02:
        fix = 'write rounded ones as fractions, such as "1/3"'
        if miss < 1e-5:  # its decimal would print as 1
            shown = f"1 {'-' if total < 1 else '+'} {to_decimal(miss)}"
    else:
        fix = f"{'add' if total < 1 else 'remove'} {to_decimal(miss)}"
    return InputError(f"{place}: the probabilities sum to {shown}, not 1; {fix}")
