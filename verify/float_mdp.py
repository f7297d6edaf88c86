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

from verify import factor
from verify.game import Game
from verify.integers import Floats
from verify.mixtures import FloatGame, Mixture
from verify.play import JointPolicy, Policy

ROUNDING = 2.0**-53
_PATIENCE = 200  # sweeps of iteration that are cheaper than looking for a better method


def span(vector: Floats) -> float:
    return float(vector.max() - vector.min())


def centred(vector: Floats) -> Floats:
    return vector - (vector.max() + vector.min()) / 2


def noise(vector: Floats) -> float:
    """The residual that rounding leaves in these values, for rewards of size 1."""
    return 16 * ROUNDING * (1 + span(vector))


class Recurrence:
    """v = r + M v, where M is γ times a stochastic matrix."""

    def __init__(self, model: FloatGame, step: Mixture) -> None:
        self.model, self.step = model, step

    @property
    def matrix(self) -> Any:
        self.step = self.step.multiplied_out()
        return self.step.rows

    def relative_values(self, earned: Floats, start: Floats, tolerance: float) -> Floats:
        """Values up to a constant, whose residual spans at most `tolerance` if floats allow."""
        values = start
        if not (self.model.is_dense or self.model.mixes_slowly):
            values, done = self._iterate(earned, values, tolerance)
            if done:
                return values
        previous = math.inf
        while True:
            residual = centred(earned + self.step @ values - values)
            size = span(residual)
            if size <= max(tolerance, noise(values)) or not size < previous / 2:
                return values
            values, previous = centred(values + self._solver(residual)), size

    def _iterate(self, earned: Floats, values: Floats, tolerance: float) -> tuple[Floats, bool]:
        earlier = math.inf
        for sweep in range(_PATIENCE):
            following = self.step @ values + earned if sweep or values.any() else earned
            size, values = span(following - values), following
            # The next residual is smaller by γ at least, and by about the last rate in practice.
            rate = min(size / earlier, 1) if sweep else 1
            if size * min(1, 1.5 * rate) <= tolerance:
                return centred(values), True
            if sweep % 8 == 7:
                values = centred(values)
                tolerance = max(tolerance, noise(values))
                if sweep > 8 and size * rate ** (_PATIENCE - sweep) > tolerance:
                    break
                if size * rate**24 > tolerance:
                    self.step = self.step.multiplied_out()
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
        rows = np.arange(joint.size, dtype=np.int32).reshape(1, *self.joint.shape)
        super().__init__(model, model.mixture(rows, self.joint[:, None]))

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
