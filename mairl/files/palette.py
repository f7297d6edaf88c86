"""The numbers of a game document. A file may hold millions, so they are read a column at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from verify import integers
from verify.distributions import distributions
from verify.errors import InputError, quoted
from verify.expressions import Expression
from verify.float_rule import float_ratios
from verify.integers import Integers
from verify.names import Names
from verify.numbers import Exact
from verify.rationals import Rationals
from verify.reading import TOLERANCE
from verify.template import Table

ZERO, ONE = 0, 1  # their codes in every palette
Place = Callable[[int], str]  # words the place of the k-th item, for an error


class Rows(NamedTuple):
    """Row k has `codes[indptr[k]:indptr[k + 1]]`, at those `columns`."""

    indptr: Integers
    columns: Integers
    codes: Integers

    def dense(self, width: int) -> Integers:
        table = np.full((len(self.indptr) - 1, width), ZERO, dtype=np.int32)
        table[integers.spread(np.arange(len(table)), self.indptr), self.columns] = self.codes
        return table


class Palette:
    """The distinct expressions of one table, each read and checked once."""

    def __init__(
        self, values: Mapping[str, Fraction], definitions: Mapping[str, Expression]
    ) -> None:
        self.values, self.definitions = values, definitions
        self.numbers = [Fraction(ZERO), Fraction(ONE)]
        self.expressions = list(map(Expression.of, self.numbers))
        self._codes: dict[Any, int] = {0: ZERO, 1: ONE}
        self.closed = False

    def codes(self, values: list[Any], where: Place) -> Integers:
        keys = values if set(map(type, values)) <= {str, int} else list(map(_key, values))
        by_key = dict(zip(keys, values))
        floats = [each for each in by_key.values() if type(each) is float and math.isfinite(each)]
        ratios = dict(zip(floats, float_ratios(np.array(floats))))
        for key, value in by_key.items():
            if key not in self._codes:
                if type(value) is float and value in ratios:
                    value = Exact.ratio(*ratios[value])
                try:
                    self._add(key, value, "")
                except InputError:  # wording the place is slow, so it waits till now
                    self._add(key, value, where(keys.index(key)))
        return integers.positions(self._codes, keys).astype(np.int32)

    def distributions(self, values: list[Any], names: Names, kind: str, where: Place) -> Rows:
        """A row for each value, which is one name or a table of probabilities. Columns ascend."""

        def certain(k: int, name: Any) -> dict[str, int]:
            if isinstance(name, list):
                wanted = f"one {kind}, or a table of probabilities by {kind}"
                raise InputError(f"{where(k)}: expected {wanted}, got {quoted(name)}")
            return {name if type(name) is str else names[names.position(name, kind, where(k))]: 1}

        tables = [v if type(v) is dict else certain(k, v) for k, v in enumerate(values)]
        indptr = integers.offsets(np.fromiter(map(len, tables), np.int64, len(tables)))
        rows = integers.spread(np.arange(len(tables)), indptr)
        columns = names.all_positions(
            list(chain.from_iterable(tables)), kind, lambda k: where(int(rows[k]))
        )
        places = rows * len(names) + columns
        order = places.argsort(kind="stable")
        for row in rows[1:][np.diff(places[order]) == 0][:1].tolist():
            raise InputError(f"{where(row)}: one {kind} appears twice in {quoted(values[row])}")
        chances = list(chain.from_iterable(map(dict.values, tables)))
        return Rows(indptr, columns[order], self.probabilities(chances, indptr, where)[order])

    def probabilities(self, chances: list[Any], indptr: Integers, where: Place) -> Integers:
        """The codes of rows that must be distributions; `where` is by row."""
        codes = self.codes(chances, lambda k: where(int(indptr.searchsorted(k, "right")) - 1))
        entries, tolerances = Rationals.from_fractions(self.numbers)[codes], np.zeros(())
        if float in set(map(type, chances)):
            # Closing a row would replace its formula by a number.
            is_formula = np.array([bool(each.names) for each in self.expressions])[codes]
            has_formula = integers.segment_reduce(np.logical_or, is_formula, indptr, False)
            is_float = np.array([type(each) is float for each in chances])
            tolerances = TOLERANCE[float] * (is_float & ~integers.spread(has_formula, indptr))
        closed = distributions(entries, indptr, tolerances, where)
        if closed is not entries:
            self.closed, changed = True, np.flatnonzero((closed - entries).signs)
            codes[changed] = self.codes(closed[changed].texts().tolist(), where)
        return codes

    def table(self, codes: Integers) -> Table:
        return Table(tuple(self.expressions), codes, self.closed)

    def _add(self, key: Any, value: Any, where: str) -> None:
        expression = Expression.of(value, where, self.definitions)
        self.numbers.append(expression.evaluate(self.values, None, where))
        self.expressions.append(expression)
        self._codes[key] = len(self._codes)


def _key(value: Any) -> Any:
    """Tells 1 from 1.0 and True, and can be hashed."""
    if type(value) in (str, int):
        return value
    return type(value), None if isinstance(value, list | dict) else value
