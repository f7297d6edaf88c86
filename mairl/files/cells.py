"""The small parts of a game document: tables of keys, numbers and distributions."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from verify.distributions import distributions
from verify.errors import InputError, quoted, unknown_name
from verify.expressions import Expression
from verify.integers import Integers
from verify.names import Names, tidy
from verify.rationals import Rationals
from verify.reading import TOLERANCE
from verify.template import Table

ZERO, ONE = 0, 1  # their codes in every palette


def table_of(value: Any, where: str, expected: str = "a table") -> dict[str, Any]:
    """A table whose keys are the user's names."""
    if not isinstance(value, Mapping):
        raise InputError(f"{where}: expected {expected}, got {quoted(value)}")
    table = {tidy(str(key)): each for key, each in value.items()}
    if len(table) < len(value):
        raise InputError(
            f"{where}: two of the keys {quoted(list(value))} differ only in spaces or accents"
        )
    return table


def fields_of(value: Any, known: Collection[str], where: str) -> dict[str, Any]:
    """A table whose keys are ours, in any letter case."""
    if type(value) is dict and not value.keys() - known:
        return value
    fields = {}
    for key, each in table_of(value, where).items():
        if key.lower() not in known:
            raise unknown_name("key", key, known, where)
        if key.lower() in fields:
            raise InputError(f"{where}: the key {quoted(key.lower())} appears twice")
        fields[key.lower()] = each
    return fields


def list_of(value: Any, where: str, expected: str, length: int | None = None) -> list[Any]:
    if not isinstance(value, list) or length not in (None, len(value)):
        raise InputError(f"{where}: expected {expected}, got {quoted(value)}")
    return value


class Palette:
    """The distinct expressions of one table, each read and checked once."""

    def __init__(
        self, values: Mapping[str, Fraction], definitions: Mapping[str, Expression]
    ) -> None:
        self.values, self.definitions = values, definitions
        self.expressions: list[Expression] = []
        self.numbers: list[Fraction] = []
        self._codes: dict[tuple[type, Any], int] = {}
        self._checked: set[tuple[int, ...]] = set()
        self.closed = False
        for constant in (ZERO, ONE):
            self.code(constant, "")

    def code(self, value: Any, where: str) -> int:
        key = (type(value), None if isinstance(value, list | dict) else value)
        if key not in self._codes:
            expression = Expression.of(value, where, self.definitions)
            self.numbers.append(expression.evaluate(self.values, where=where))
            self.expressions.append(expression)
            self._codes[key] = len(self._codes)
        return self._codes[key]

    def codes(self, values: list[Any], where: str) -> list[int]:
        try:
            return list(map(self._codes.__getitem__, zip(map(type, values), values)))
        except (KeyError, TypeError):
            return [self.code(value, where) for value in values]

    def distribution(self, value: Any, names: Names, kind: str, where: str) -> dict[int, int]:
        """Codes by position, from one name or a table of probabilities."""
        if not isinstance(value, dict):
            return {names.position(value, kind, where): ONE}
        positions: list[Any] = list(map(names.positions.get, value))
        if None in positions:
            positions = [names.position(name, kind, where) for name in value]
            if len(set(positions)) < len(positions):
                raise InputError(f"{where}: one {kind} appears twice in {quoted(value)}")
        return dict(zip(positions, self.probabilities(list(value.values()), where)))

    def probabilities(self, chances: list[Any], where: str) -> list[int]:
        codes = self.codes(chances, where)
        if tuple(codes) in self._checked:
            return codes
        numbers = [self.numbers[code] for code in codes]
        if sum(numbers) == 1 and min(numbers) >= 0:
            self._checked.add(tuple(codes))
            return codes
        is_rounded = float in map(type, chances) and not any(
            self.expressions[c].names for c in codes
        )
        tolerance = TOLERANCE[float] if is_rounded else 0.0
        row = distributions(
            Rationals.of(numbers), np.array([0, len(codes)]), tolerance, lambda _: where
        )
        self.closed = True
        return [self.code(number, where) for number in row.tolist()]

    def table(self, codes: Integers) -> Table:
        return Table(tuple(self.expressions), codes, self.closed)
