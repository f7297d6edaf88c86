"""A linear program's constraints, in exact numbers.

row_limits.lower <= matrix @ x <= row_limits.upper,   limits.lower <= x <= limits.upper
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from verify.errors import InputError
from verify.integers import Integers, Mask
from verify.lp.matrices import keep_entries
from verify.numbers import for_people
from verify.rationals import Rationals
from verify.sparse import SparseRows


@dataclass(frozen=True, eq=False)
class Limit:
    """One side's limits. `values` means nothing where `finite` is false."""

    values: Rationals
    finite: Mask

    @staticmethod
    def none(shape: int | tuple[int, ...]) -> Limit:
        return Limit(Rationals.zeros(shape), np.zeros(shape, dtype=bool))

    @staticmethod
    def at(values: Rationals) -> Limit:
        return Limit(values, np.ones(values.shape, dtype=bool))

    @staticmethod
    def read(given: Any, where: str, absent: float) -> Limit:
        """From one number or an array, in which None and the float `absent` mean no limit."""
        if given is None:
            return Limit.none(1)
        if isinstance(given, Limit):
            return given
        if isinstance(given, Rationals):
            return Limit.at(given)
        try:
            array = np.asarray(given, dtype=None if isinstance(given, np.ndarray) else object)
        except ValueError as error:
            raise InputError(f"{where}: its rows differ in length") from error
        if array.dtype.kind == "f":
            missing = np.isnan(array) if math.isnan(absent) else array == absent
        else:
            flags = [
                each is None or (isinstance(each, float | np.floating) and str(each) == str(absent))
                for each in array.ravel()
            ]
            missing = np.reshape(flags, array.shape).astype(bool)
        array = array.copy()
        array[missing] = 0
        values = Rationals.of(array.reshape(array.shape or 1), where)
        return Limit(values, ~missing.reshape(values.shape))

    @staticmethod
    def of(given: Any, shape: tuple[int, ...], where: str, absent: float) -> Limit:
        """As `read`, and spread over `shape`."""
        limit = Limit.read(given, where, absent)
        try:
            return limit.broadcast(shape)
        except ValueError:
            raise InputError(
                f"{where}: expected one number or shape {shape}, got shape {limit.finite.shape}"
            ) from None

    @staticmethod
    def concatenate(parts: Sequence[Limit]) -> Limit:
        parts = [Limit.none(0), *parts]
        values = Rationals.concatenate([part.values for part in parts])
        return Limit(values, np.concatenate([part.finite for part in parts]))

    def broadcast(self, shape: tuple[int, ...]) -> Limit:
        values = self.values.rearranged(lambda array: np.broadcast_to(array, shape))
        return Limit(values, np.broadcast_to(self.finite, shape))

    def ravel(self) -> Limit:
        return Limit(self.values.ravel(), self.finite.ravel())

    def __mul__(self, factors: Rationals) -> Limit:
        return Limit(self.values * factors, self.finite)

    def __getitem__(self, index: Any) -> Limit:
        return Limit(self.values[index], self.finite[index])


@dataclass(frozen=True, eq=False)
class Limits:
    """A lower and an upper limit for each entry of a vector."""

    lower: Limit
    upper: Limit

    @staticmethod
    def of(lower: Any, upper: Any, shape: tuple[int, ...], where: str) -> Limits:
        """Checked limits, flattened. None or an infinity stands for no limit."""
        limits = Limits(
            Limit.of(lower, shape, f"{where}, lower limit", -math.inf).ravel(),
            Limit.of(upper, shape, f"{where}, upper limit", math.inf).ravel(),
        )
        for position in np.flatnonzero(limits.crossed)[:1]:
            place = [int(k) for k in np.unravel_index(position, shape)]
            low, high = limits.lower.values[position], limits.upper.values[position]
            raise InputError(
                f"{where}{place if math.prod(shape) > 1 else ''}: the lower limit"
                f" {for_people(low)} is above the upper limit {for_people(high)}"
            )
        return limits

    @staticmethod
    def none(size: int) -> Limits:
        return Limits(Limit.none(size), Limit.none(size))

    @staticmethod
    def equal_to(values: Rationals) -> Limits:
        return Limits(Limit.at(values), Limit.at(values))

    @staticmethod
    def concatenate(parts: Sequence[Limits]) -> Limits:
        return Limits(
            Limit.concatenate([part.lower for part in parts]),
            Limit.concatenate([part.upper for part in parts]),
        )

    def __getitem__(self, index: Integers | slice) -> Limits:
        return Limits(self.lower[index], self.upper[index])

    def __len__(self) -> int:
        return len(self.lower.finite)

    def __sub__(self, shift: Rationals) -> Limits:
        lower, upper = self.lower, self.upper
        return Limits(
            Limit(lower.values - shift, lower.finite), Limit(upper.values - shift, upper.finite)
        )

    def _width_has_sign(self, sign: int) -> Mask:
        both = self.lower.finite & self.upper.finite
        mask: Mask = both & ((self.upper.values - self.lower.values).signs == sign)
        return mask

    @property
    def fixed(self) -> Mask:
        return self._width_has_sign(0)

    @property
    def crossed(self) -> Mask:
        return self._width_has_sign(-1)

    def touched(self, values: Rationals) -> tuple[Mask, Mask]:
        """Which values are at their lower limit, and which at their upper one."""
        low, high = (s.finite & ((values - s.values).signs == 0) for s in (self.lower, self.upper))
        return low, high

    def excess(self, values: Rationals) -> Rationals:
        """How far each value is over (+) or under (-) its limits."""
        over, under = values - self.upper.values, values - self.lower.values
        return over.where(self.upper.finite & (over.signs > 0)) + under.where(
            self.lower.finite & (under.signs < 0)
        )


@dataclass(frozen=True, eq=False)
class LinearProgram:
    """The constraints. The matrix stores no zeros, and no limits are crossed.

    `definitions` marks equations worth substituting away, each for its last variable. It is a hint
    that changes the time and never the answer.
    """

    matrix: SparseRows
    row_limits: Limits
    limits: Limits
    definitions: Mask

    @staticmethod
    def of(
        matrix: Any,
        *,
        row_lower: Any = None,
        row_upper: Any = None,
        lower: Any = None,
        upper: Any = None,
    ) -> LinearProgram:
        """Each limit is None, one number, or a vector with None where there is no limit."""
        if not isinstance(matrix, SparseRows):
            dense = Rationals.of(matrix, "matrix")
            if dense.ndim != 2:
                raise InputError(f"matrix: expected rows and columns, got shape {dense.shape}")
            matrix = SparseRows.from_dense(dense)
        m, n = matrix.shape
        return LinearProgram(
            keep_entries(matrix, matrix.data.signs != 0),
            Limits.of(row_lower, row_upper, (m,), "rows"),
            Limits.of(lower, upper, (n,), "variables"),
            np.zeros(m, dtype=bool),
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    def fixing(self, columns: Integers, values: Rationals) -> LinearProgram:
        """The program with these variables held at these values."""
        source = np.arange(self.shape[1])
        source[columns] = self.shape[1] + np.arange(len(columns))
        limits = Limits.concatenate([self.limits, Limits.equal_to(values)])[source]
        return replace(self, limits=limits)

    def homogeneous(self) -> LinearProgram:
        """The program with every limit at 0. Its points are this one's endless directions."""
        sides = (self.row_limits, self.limits)
        zeros = (Rationals.zeros(len(side)) for side in sides)
        rows, own = (Limits(s.lower * zero, s.upper * zero) for s, zero in zip(sides, zeros))
        return replace(self, row_limits=rows, limits=own)

    def take(self, rows: Integers) -> LinearProgram:
        """The program with only these rows."""
        return LinearProgram(
            self.matrix.take(rows), self.row_limits[rows], self.limits, self.definitions[rows]
        )
