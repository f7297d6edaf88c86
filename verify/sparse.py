"""Exact sparse matrices, stored by rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from verify import integers
from verify.integers import Integers
from verify.rationals import Rationals

_BLOCK_BITS = 2**24  # of products held at once: they stay in the cache


@dataclass(frozen=True, eq=False)
class SparseRows:
    """Row k holds `data[indptr[k]:indptr[k + 1]]`, in the columns `indices[...]`, ascending."""

    indptr: Integers
    indices: Integers
    data: Rationals
    n_columns: int

    @staticmethod
    def from_dense(matrix: Rationals) -> SparseRows:
        rows, columns = np.nonzero(matrix.signs)
        indptr = integers.offsets(np.bincount(rows, minlength=len(matrix)))
        return SparseRows(indptr, columns, matrix[rows, columns], matrix.shape[1])

    @staticmethod
    def from_entries(
        rows: Integers, columns: Integers, data: Rationals, shape: tuple[int, int]
    ) -> SparseRows:
        """The matrix of these entries, in any order; entries at one place add up."""
        places = np.asarray(rows, dtype=np.int64) * shape[1] + np.asarray(columns, dtype=np.int64)
        order = places.argsort(kind="stable")
        places = places[order]
        is_boundary = np.ones(len(places) + 1, dtype=bool)
        is_boundary[1:-1] = places[1:] != places[:-1]
        boundaries = is_boundary.nonzero()[0]
        rows, columns = np.divmod(places[boundaries[:-1]], max(shape[1], 1))
        indptr = rows.searchsorted(np.arange(shape[0] + 1))
        return SparseRows(indptr, columns, data[order].segment_sums(boundaries), shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indptr) - 1, self.n_columns

    @property
    def row_of_entry(self) -> Integers:
        return integers.spread(np.arange(self.shape[0]), self.indptr)

    @cached_property
    def floats(self) -> Any:
        """The matrix as a SciPy `csr_array`."""
        return self.scipy_with(self.data.floats)

    def scipy_with(self, entries: NDArray[Any]) -> Any:
        """The SciPy matrix that has these entries in place of `data`."""
        from scipy.sparse import csr_array

        indptr = self.indptr.astype(self.indices.dtype) if len(self.data) < 2**31 else self.indptr
        return csr_array((entries, np.ascontiguousarray(self.indices), indptr), shape=self.shape)

    def dense_with(self, entries: NDArray[Any]) -> NDArray[Any]:
        dense = np.zeros(self.shape, dtype=entries.dtype)
        dense[self.row_of_entry, self.indices] = entries
        return dense

    def dense(self) -> Rationals:
        source = self.dense_with(np.arange(1, len(self.data) + 1))
        return Rationals.concatenate([Rationals.zeros(1), self.data])[source]

    def entries_of(self, rows: Integers) -> tuple[Integers, Integers]:
        """The positions in `data` of these rows' entries, and the rows' `indptr` among them."""
        starts = self.indptr[rows]
        indptr = integers.offsets(self.indptr[rows + 1] - starts)
        return np.arange(indptr[-1]) + integers.spread(starts - indptr[:-1], indptr), indptr

    def without_zeros(self) -> SparseRows:
        if (present := self.data.signs != 0).all():
            return self
        indptr = integers.offsets(present)[self.indptr]
        return SparseRows(indptr, self.indices[present], self.data[present], self.n_columns)

    def take(self, rows: Integers) -> SparseRows:
        positions, indptr = self.entries_of(rows)
        return SparseRows(indptr, self.indices[positions], self.data[positions], self.n_columns)

    def __matmul__(self, right: Rationals) -> Rationals:
        """The product with a vector or a dense matrix."""
        n_rows = self.shape[0]
        if len(self.data) > 4096 and n_rows > 1 and right.numerators.dtype == object:
            bits = integers.magnitude(right.numerators).bit_length() * right.size // len(right)
            n_blocks = min(n_rows, bits * len(self.data) // _BLOCK_BITS)
            if n_blocks > 1:
                blocks = np.array_split(np.arange(n_rows), n_blocks)
                return Rationals.concatenate([self.take(rows) @ right for rows in blocks])
        data = self.data if right.ndim == 1 else self.data[:, None]
        return (data * right[self.indices]).segment_sums(self.indptr)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SparseRows):
            return NotImplemented
        return (
            self.shape == other.shape
            and np.array_equal(self.indptr, other.indptr)
            and np.array_equal(self.indices, other.indices)
            and self.data == other.data
        )
