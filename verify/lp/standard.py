"""The form that the solvers work on: integers only, and one variable for each row's activity.

    maximise cost.z   over z = (x, r)   with   A x - r = 0   and   lower <= z <= upper

Exact vectors are arrays of Python integers over one shared denominator, so no step takes the
greatest common divisor of long numbers.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from verify.integers import Integers, Mask, magnitude

Indices = NDArray[np.int64]

_QUICKER_IN_GMP = 2**128


class Scaled(NamedTuple):
    """The vector numerators / denominator. The denominator is positive."""

    numerators: Integers
    denominator: int


def zeros(size: int) -> Integers:
    return np.zeros(size, dtype=object)


@dataclass(frozen=True)
class Triplets:
    """A sparse integer matrix with no repeated or zero entry, in any order."""

    rows: Indices
    columns: Indices
    values: Integers
    shape: tuple[int, int]

    @property
    def transposed(self) -> Triplets:
        return Triplets(self.columns, self.rows, self.values, self.shape[::-1])

    @cached_property
    def row_sizes(self) -> Integers:
        """The largest magnitude in each row, and 1 for an empty row."""
        sizes = zeros(self.shape[0]) + 1
        np.maximum.at(sizes, self.rows, np.abs(self.values))
        return sizes

    def __matmul__(self, vector: Integers) -> Integers:
        used = np.flatnonzero(vector.astype(bool)[self.columns])
        product = zeros(self.shape[0])
        if is_long := magnitude(self.values[used[::16]]) > _QUICKER_IN_GMP:
            from gmpy2 import mpz

            vector = np.frompyfunc(mpz, 1, 1)(vector)
        np.add.at(product, self.rows[used], self.values[used] * vector[self.columns[used]])
        return np.asarray(np.frompyfunc(int, 1, 1)(product)) if is_long else product

    def part(self, rows: Mask, columns: Mask) -> Triplets:
        """The submatrix on the marked rows and columns."""
        kept = np.flatnonzero(rows[self.rows] & columns[self.columns])
        return Triplets(
            (np.cumsum(rows) - 1)[self.rows[kept]],
            (np.cumsum(columns) - 1)[self.columns[kept]],
            self.values[kept],
            (int(rows.sum()), int(columns.sum())),
        )


@dataclass(frozen=True)
class Standard:
    """The matrix A and the limits of z. A limit that is absent is stored as 0."""

    matrix: Triplets
    lower: Integers
    upper: Integers
    has_lower: Mask
    has_upper: Mask

    @property
    def n_rows(self) -> int:
        return self.matrix.shape[0]

    @property
    def n_columns(self) -> int:
        return self.matrix.shape[1]

    @cached_property
    def fixed(self) -> Mask:
        mask: Mask = self.has_lower & self.has_upper & (self.lower == self.upper)
        return mask

    @cached_property
    def evening_shifts(self) -> Integers:
        """For each row, the power of two that brings it within a few bits of the largest."""
        bits = [size.bit_length() for size in self.matrix.row_sizes]
        least = max(bits, default=0) - 8
        return np.array([max(least - own, 0) for own in bits], dtype=object)

    @cached_property
    def units(self) -> Integers:
        """A natural size for each of z, since rows were scaled up to integers."""
        return np.concatenate([zeros(self.n_columns) + 1, self.matrix.row_sizes])

    def elastic(self) -> tuple[Standard, Integers]:
        """The program of least total violation, and its cost. It always has an optimum.

        An optimum of 0 is a feasible point. Otherwise the duals are Farkas multipliers.
        """
        (m, n), sizes = self.matrix.shape, self.matrix.row_sizes
        lifted, lowered = np.flatnonzero(self.has_lower[n:]), np.flatnonzero(self.has_upper[n:])
        extra = len(lifted) + len(lowered)
        matrix = Triplets(
            np.concatenate([self.matrix.rows, lifted, lowered]),
            np.concatenate([self.matrix.columns, n + np.arange(extra)]),
            np.concatenate([self.matrix.values, sizes[lifted], -sizes[lowered]]),
            (m, n + extra),
        )

        def widened(array: NDArray[Any], value: int) -> NDArray[Any]:
            return np.concatenate([array[:n], np.full(extra, value, array.dtype), array[n:]])

        program = Standard(
            matrix,
            widened(self.lower, 0),
            widened(self.upper, 0),
            widened(self.has_lower, True),
            widened(self.has_upper, False),
        )
        return program, widened(zeros(n + m), -1)

    def recession(self) -> Standard:
        """The directions in which every feasible point can move for ever, cut off at length 1."""
        is_column = np.arange(len(self.lower)) < self.n_columns
        return Standard(
            self.matrix,
            -(is_column & ~self.has_lower).astype(int).astype(object),
            (is_column & ~self.has_upper).astype(int).astype(object),
            self.has_lower | is_column,
            self.has_upper | is_column,
        )
