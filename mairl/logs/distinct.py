"""Numbering the distinct rows of a table that arrives in batches.

Polars hashes the cells to a 64-bit fingerprint, which is far cheaper than grouping by their text.
Among a million distinct rows, two share a fingerprint with a chance below 1e-7.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import xor

import numpy as np
import polars as pl

from verify.integers import Integers

_SLOT_BITS = 20


class Distinct:
    """The combinations of these columns, in the order in which they first appear."""

    def __init__(self, name: str, columns: Sequence[str]) -> None:
        self._name, self._columns = f"fingerprint of {name}", list(columns)
        self._rows: list[pl.DataFrame] = []
        self._origins: list[Integers] = []
        self._rows_read, self.times = 0, np.zeros(0, np.int64)
        # The fingerprints seen, in rising order, with their numbers; and a cache by leading bits.
        self._sorted, self._numbers = np.zeros(0, np.uint64), np.zeros(0, np.int32)
        self._cached = np.zeros(2**_SLOT_BITS, np.uint64)
        self._cached[0] = 2**63  # no fingerprint of that slot
        self._cached_numbers = np.zeros(2**_SLOT_BITS, np.int32)

    @property
    def fingerprint(self) -> pl.Expr:
        """The column that each batch must bring along."""
        hashes = (pl.col(name).hash(seed) for seed, name in enumerate(self._columns, 1))
        return reduce(xor, hashes).alias(self._name)

    @property
    def frame(self) -> pl.DataFrame:
        return pl.concat(self._rows)

    @property
    def origins(self) -> Integers:
        """Where each one first appears."""
        return np.concatenate(self._origins)

    def count(self, batch: pl.DataFrame) -> None:
        """Add the batch's rows to `times`."""
        seen = np.bincount(self.numbers(batch), minlength=len(self._sorted))
        seen[: len(self.times)] += self.times
        self.times = seen

    def numbers(self, batch: pl.DataFrame) -> Integers:
        """Each row's position in `frame`."""
        prints = batch[self._name].to_numpy()
        slots = (prints >> (64 - _SLOT_BITS)).view(np.int64)
        numbers = self._cached_numbers.take(slots)
        if len(missed := np.flatnonzero(self._cached.take(slots) != prints)):
            keys, first, places = np.unique(prints[missed], return_index=True, return_inverse=True)
            found = self._look_up(keys, missed[first], batch)
            numbers[missed] = found[places]
            free, kept = np.unique(slots[missed[first]], return_index=True)
            self._cached[free], self._cached_numbers[free] = keys[kept], found[kept]
        self._rows_read += len(batch)
        return numbers

    def _look_up(self, keys: Integers, rows: Integers, batch: pl.DataFrame) -> Integers:
        places = self._sorted.searchsorted(keys)
        is_new = places == self._sorted.searchsorted(keys, side="right")
        if is_new.any():
            firsts = np.sort(rows[is_new])
            fresh = len(self._sorted) + firsts.searchsorted(rows[is_new])
            self._sorted = np.insert(self._sorted, places[is_new], keys[is_new])
            self._numbers = np.insert(self._numbers, places[is_new], fresh)
            self._rows.append(batch.select(self._columns)[firsts])
            self._origins.append(self._rows_read + firsts)
        return self._numbers[self._sorted.searchsorted(keys)]
