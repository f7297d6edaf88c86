"""The few operations on exact sparse matrices and vectors that building a program needs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from verify import integers
from verify.integers import Integers, Mask
from verify.numbers import Exact
from verify.rationals import Rationals
from verify.sparse import SparseRows


def ones(shape: int | tuple[int, ...]) -> Rationals:
    return Rationals(np.ones(shape, dtype=np.int64))


def from_triplets(
    rows: Integers, columns: Integers, data: Rationals, shape: tuple[int, int]
) -> SparseRows:
    """The matrix of these entries. Entries at one place add up, and zeros are not stored."""
    matrix = SparseRows.from_entries(rows, columns, data, shape)
    return keep_entries(matrix, matrix.data.numerators != 0)


def keep_entries(matrix: SparseRows, kept: Mask) -> SparseRows:
    if kept.all():
        return matrix
    indptr = integers.offsets(kept)[matrix.indptr]
    return SparseRows(indptr, matrix.indices[kept], matrix.data[kept], matrix.n_columns)


def column_range(matrix: SparseRows, first: int, width: int) -> SparseRows:
    kept = keep_entries(matrix, (matrix.indices >= first) & (matrix.indices < first + width))
    return SparseRows(kept.indptr, kept.indices - first, kept.data, width)


def selection(columns: Integers, n_columns: int) -> SparseRows:
    """The matrix whose k-th row picks out column `columns[k]`."""
    return SparseRows(np.arange(len(columns) + 1), columns, ones(len(columns)), n_columns)


def stack(parts: Sequence[SparseRows], n_columns: int) -> SparseRows:
    """The matrices one above another. Narrower ones are padded with zeros."""
    parts = [selection(np.arange(0), n_columns), *parts]
    return SparseRows(
        integers.offsets(np.concatenate([np.diff(part.indptr) for part in parts])),
        np.concatenate([part.indices for part in parts]),
        Rationals.concatenate([part.data for part in parts]),
        n_columns,
    )


def product(left: SparseRows, right: SparseRows) -> SparseRows:
    positions, indptr = right.entries_of(left.indices)
    sources = integers.spread(np.arange(len(left.indices)), indptr)
    return from_triplets(
        left.row_of_entry[sources],
        right.indices[positions],
        left.data[sources] * right.data[positions],
        (left.shape[0], right.n_columns),
    )


def transpose(matrix: SparseRows) -> SparseRows:
    return from_triplets(matrix.indices, matrix.row_of_entry, matrix.data, matrix.shape[::-1])


def with_column(matrix: SparseRows, column: int, values: Rationals) -> SparseRows:
    """The matrix, made to end in `column`, with these values added there."""
    rows = np.arange(matrix.shape[0])
    return from_triplets(
        np.append(matrix.row_of_entry, rows),
        np.append(matrix.indices, np.full(len(rows), column)),
        Rationals.concatenate([matrix.data, values]),
        (len(rows), column + 1),
    )


def combine_rows(weights: Rationals, matrix: SparseRows) -> Rationals:
    """The vector `weights @ matrix`, at a cost that grows with the non-zero weights only."""
    rows = np.flatnonzero(weights.numerators)
    positions, indptr = matrix.entries_of(rows)
    terms = matrix.data[positions] * weights[integers.spread(rows, indptr)]
    columns = matrix.indices[positions]
    row = SparseRows.from_entries(np.zeros_like(columns), columns, terms, (1, matrix.n_columns))
    return scatter(matrix.n_columns, (row.indices, row.data))


def scatter(size: int, *parts: tuple[Integers, Rationals]) -> Rationals:
    """A vector of zeros, with each part's values written at its positions."""
    source = np.zeros(size, dtype=np.int64)
    places = np.concatenate([np.arange(0), *(positions for positions, _ in parts)])
    source[places] = np.arange(1, len(places) + 1)
    return Rationals.concatenate([Rationals.zeros(1), *(values for _, values in parts)])[source]


def quotient(top: Rationals, bottom: Rationals) -> Rationals:
    """Entry by entry; `bottom` has no zero."""
    numerators = integers.product(bottom.signs.astype(np.int64), bottom.denominator)
    if bottom.divisors is not None:
        numerators = integers.product(numerators, bottom.divisors)
    divisors = np.abs(bottom.numerators)
    shared = np.gcd(numerators, divisors)
    divisors = divisors // shared
    return top * Rationals(numerators // shared, 1, None if (divisors == 1).all() else divisors)


def dot(left: Rationals, right: Rationals) -> Fraction:
    """The inner product. `left` may be mostly zeros."""
    used = np.flatnonzero(left.numerators)
    terms = left[used] * right[used]
    # Long divisors are few, so adding up under each first saves most of the arithmetic.
    sums: dict[int, int] = defaultdict(int)
    divisors = [1] * len(used) if terms.divisors is None else terms.divisors.tolist()
    for top, divisor in zip(terms.numerators.tolist(), divisors):
        sums[divisor] += top
    parts = (Exact.ratio(top, divisor * terms.denominator) for divisor, top in sums.items())
    return sum(parts, Fraction(0))


def components(rows: Integers, columns: Integers, shape: tuple[int, int]) -> Integers:
    """For each column and then each row, the least column or row that entries link it with."""
    labels = np.arange(shape[0] + shape[1])
    left, right = columns, rows + shape[1]
    while len(left):
        np.minimum.at(labels, np.maximum(left, right), np.minimum(left, right))
        while not np.array_equal(jumped := labels[labels], labels):
            labels = jumped
        left, right = labels[left], labels[right]
        apart = left != right
        left, right = left[apart], right[apart]
    return labels
