"""A game's transitions in floats, and weighted sums of their rows."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from verify import integers
from verify.game import Game
from verify.integers import Floats, Integers

_DENSE_STATES = 100
_DENSE_ENTRIES = 200_000
_LARGE_ENTRIES = 300_000  # from here on, threads pay


class Mixture:
    """The matrix `weights @ rows`. Applying the two in turn is often cheaper than multiplying out.

    `weights` is None once that is done. The matrices are SciPy's, or `rows` is a NumPy array.
    """

    def __init__(self, weights: Any, rows: Any) -> None:
        if weights is not None and weights.nnz <= 0.6 * rows.shape[0]:  # drop the unused rows
            rows = rows[weights.indices]
            weights = _csr(weights.data, np.arange(weights.nnz), weights.indptr, weights.nnz)
        self.weights, self.rows = weights, rows

    def __matmul__(self, values: Floats) -> Floats:
        return self.rows @ values if self.weights is None else self.weights @ (self.rows @ values)

    def multiplied_out(self) -> Mixture:
        return self if self.weights is None else Mixture(None, self.weights @ self.rows)

    def sums(self, picks: Integers) -> Mixture:
        """A row for each row of `picks`: the sum of the rows that it names."""
        if isinstance(self.rows, np.ndarray):
            return Mixture(None, self.rows[picks].sum(1))
        outer = (self.rows if self.weights is None else self.weights)[picks.ravel()]
        if picks.shape[1] > 1:  # SciPy adds up the entries of a row that share a column
            outer = _csr(outer.data, outer.indices, outer.indptr[:: picks.shape[1]], outer.shape[1])
        return Mixture(None, outer) if self.weights is None else Mixture(outer, self.rows)


class FloatGame:
    """The transitions: a NumPy array if the game is small, else a SciPy matrix."""

    def __init__(self, game: Game) -> None:
        self.game, self.discount, rows = game, float(game.discount), game.transitions
        room = max(_DENSE_ENTRIES, 4 * len(rows.data))
        self.is_dense = game.n_states <= _DENSE_STATES and math.prod(rows.shape) <= room
        self.transitions: Any = rows.dense_with(rows.data.floats) if self.is_dense else rows.floats
        self.most_successors = integers.longest(rows.indptr)
        self.is_large = len(rows.data) > _LARGE_ENTRIES
        self.mixes_slowly = False  # once one chain does, the game's others are factored at once
        # On a board, a state's joint actions lead to the same few neighbours.
        bounds = rows.indptr[:: game.n_joint]
        middle = rows.indices[bounds[game.n_states // 2] : bounds[game.n_states // 2 + 1]]
        self._overlaps = 3 * len(set(middle[:2000].tolist())) < len(middle[:2000]) < 2000

    def mixture(self, rows: Integers, weights: Floats) -> Mixture:
        """A row for each (b, s, g): γ Σ_k weights[s, g, k] · transitions[rows[b, s, k]]."""
        weights = self.discount * weights
        if self.is_dense:
            return Mixture(None, (weights @ self.transitions[rows]).reshape(-1, len(weights)))
        count = len(rows)
        if weights.all():
            rows = np.broadcast_to(rows[:, :, None], (count, *weights.shape))
            indptr = np.arange(0, rows.size + 1, weights.shape[2], dtype=np.int32)
        else:
            groups, others = np.divmod(used := np.flatnonzero(weights != 0), weights.shape[2])
            lengths = np.bincount(groups, minlength=weights[..., 0].size)
            indptr = integers.offsets(np.tile(lengths, count))
            rows, weights = rows[:, groups // weights.shape[1], others], weights.ravel()[used]
        data = weights.ravel() if count == 1 else np.tile(weights.ravel(), count)
        found = Mixture(_csr(data, rows, indptr, self.transitions.shape[0]), self.transitions)
        return found.multiplied_out() if self._overlaps else found


def _csr(data: Floats, indices: Integers, indptr: Integers, width: int) -> Any:
    from scipy.sparse import csr_array

    indices, indptr = (np.ascontiguousarray(each, np.int32).ravel() for each in (indices, indptr))
    return csr_array((data, indices, indptr), shape=(len(indptr) - 1, width))
