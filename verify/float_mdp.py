"""Values in floats, at any size. Nothing here decides a verdict.

Adding a constant to a value vector changes neither greedy choices nor the bounds that its
Bellman residual gives. So vectors are kept centred and iterations stop on the residual's span,
which makes their speed depend on how fast play mixes and not on how near γ is to 1.
"""

from __future__ import annotations

import math
from functools import cached_property, reduce
from typing import Any

import numpy as np

from verify import factor, integers
from verify.game import Game
from verify.integers import Floats, Integers
from verify.play import JointPolicy, Policy

ROUNDING = 2.0**-53
_DENSE_STATES = 100
_DENSE_ENTRIES = 200_000
_LARGE_ENTRIES = 300_000  # from here on, threads pay
_PATIENCE = 120  # sweeps of iteration that are cheaper than looking for a better method


def span(vector: Floats) -> float:
    return float(vector.max() - vector.min())


def centred(vector: Floats) -> Floats:
    return vector - (vector.max() + vector.min()) / 2


def noise(vector: Floats) -> float:
    """The residual that rounding leaves in these values, for rewards of size 1."""
    return 16 * ROUNDING * (1 + span(vector))


class FloatGame:
    """A game's transitions in floats: dense if small, else a SciPy matrix."""

    def __init__(self, game: Game) -> None:
        self.game, self.discount, rows = game, float(game.discount), game.transitions
        self.is_dense = game.n_states <= _DENSE_STATES and math.prod(rows.shape) <= max(
            _DENSE_ENTRIES, 4 * len(rows.data)
        )
        if self.is_dense:
            self.transitions: Any = np.zeros(rows.shape)
            self.transitions[rows.row_of_entry, rows.indices] = rows.data.floats
        else:
            self.transitions = rows.floats
        self.most_successors = int(np.diff(rows.indptr).max())
        self.is_large = len(rows.data) > _LARGE_ENTRIES
        self.mixes_slowly = False  # once one chain does, the game's others are factored at once

    def mixtures(self, rows: Integers, weights: Floats) -> Any:
        """A row for each (b, s, g): γ Σ_k weights[s, g, k] · transitions[rows[b, s, k]]."""
        weights, size = self.discount * weights, self.game.n_states
        if self.is_dense:
            return (weights @ self.transitions[rows]).reshape(-1, size)
        if weights.all():
            rows = np.broadcast_to(rows[:, :, None], (len(rows), *weights.shape))
            firsts = np.arange(0, rows.size + 1, weights.shape[2])
        else:
            states, _, others = used = np.nonzero(weights)
            counts = np.count_nonzero(weights, axis=2).ravel()
            firsts = integers.offsets(np.tile(counts, len(rows)))
            rows, weights = rows[:, states, others], weights[used]
        chosen = self.transitions[rows.ravel()]
        return _weighted(chosen, np.tile(weights.ravel(), len(rows)), firsts)

    def stacked(self, top: Any, bottom: Any) -> Any:
        if self.is_dense:
            return np.vstack([top, bottom])
        from scipy.sparse import vstack

        return vstack([top, bottom], format="csr")


def _weighted(rows: Any, weights: Floats, firsts: Integers) -> Any:
    """Weighted sums of runs of sparse rows. Dropping the boundaries between them is enough,
    since SciPy adds up entries that share a column."""
    from scipy.sparse import csr_array

    data = integers.spread(weights, rows.indptr)
    data *= rows.data
    return csr_array((data, rows.indices, rows.indptr[firsts]), (len(firsts) - 1, rows.shape[1]))


def merged(rows: Any, count: int) -> Any:
    """The sum of every `count` consecutive rows."""
    if count == 1:
        return rows
    if isinstance(rows, np.ndarray):
        return rows.reshape(-1, count, rows.shape[1]).sum(1)
    return _weighted(rows, np.ones(rows.shape[0]), np.arange(0, rows.shape[0] + 1, count))


class Recurrence:
    """v = r + M v, where M is γ times a stochastic matrix."""

    def __init__(self, model: FloatGame, matrix: Any) -> None:
        self.model, self.matrix = model, matrix

    def relative_values(self, earned: Floats, start: Floats, tolerance: float) -> Floats:
        """Values up to a constant, whose residual spans at most `tolerance` if floats allow."""
        values = start
        if not (self.model.is_dense or self.model.mixes_slowly):
            values, done = self._iterate(earned, values, tolerance, _PATIENCE)
            if done:
                return values
        previous = math.inf
        while True:
            residual = centred(earned + self.matrix @ values - values)
            size = span(residual)
            if size <= max(tolerance, noise(values)) or not size < previous / 2:
                return values
            values, previous = centred(values + self._solver(residual)), size

    def _iterate(
        self, earned: Floats, values: Floats, tolerance: float, sweeps: int
    ) -> tuple[Floats, bool]:
        earlier = math.inf
        for sweep in range(sweeps):
            following = self.matrix @ values
            following += earned
            size, values = span(following - values), following - following[0]
            if size <= tolerance:
                return centred(values), True
            if sweep % 8 == 0:
                tolerance = max(tolerance, noise(values))
                if (
                    size * min(1, size / earlier) ** ((sweeps - sweep) / 8) > tolerance
                    and sweep > 8
                ):
                    break
                earlier = size
        return centred(values), False

    @cached_property
    def _solver(self) -> factor.Solver:
        size = self.matrix.shape[0]
        try:
            if self.model.is_dense:
                return factor.dense_solver(np.eye(size) - self.matrix)
            from scipy.sparse import eye_array

            matrix = self.matrix.copy()
            matrix.sum_duplicates()
            matrix = eye_array(size, format="csr") - matrix
            if size <= 500 or factor.is_cheap_to_eliminate(matrix):
                self.model.mixes_slowly = True
                return factor.sparse_solver(matrix)
        except np.linalg.LinAlgError:  # γ rounds to 1
            return np.zeros_like
        return lambda right: _krylov(matrix, right)


class Chain(Recurrence):
    """The Markov chain of play under one joint table."""

    def __init__(self, model: FloatGame, joint: Floats) -> None:
        self.joint = joint.reshape(len(joint), -1)
        if model.is_dense or not joint.all():
            matrix = model.mixtures(
                np.arange(joint.size).reshape(1, *self.joint.shape), self.joint[:, None]
            )
        else:  # every row is used, in order, so none need be copied
            firsts = np.arange(0, joint.size + 1, self.joint.shape[1])
            matrix = _weighted(model.transitions, model.discount * joint.ravel(), firsts)
        super().__init__(model, matrix)

    def expected(self, table: Floats) -> Floats:
        return np.einsum("sa,sa->s", self.joint, table.reshape(self.joint.shape))


def _krylov(matrix: Any, right: Floats) -> Floats:
    from scipy.sparse.linalg import gcrotmk

    scale = np.abs(right).max()
    return gcrotmk(matrix, right / scale, rtol=1e-7, maxiter=100)[0] * scale


class FloatPlay:
    """A policy in floats, with the chain that it induces."""

    def __init__(self, game: Game, policy: Policy) -> None:
        self.model = FloatGame(game)
        if isinstance(policy, JointPolicy):
            self.joint = policy.table.floats
        else:
            tables = [own.floats for own in policy]
            self.joint = reduce(_outer_by_state, tables).reshape(game.shape)

    @cached_property
    def chain(self) -> Chain:
        return Chain(self.model, self.joint)


def _outer_by_state(left: Floats, right: Floats) -> Floats:
    return np.einsum("sa,sb->sab", left, right).reshape(len(left), -1)
