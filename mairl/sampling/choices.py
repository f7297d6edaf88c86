"""The estimated game as one player sees it: a Markov decision process over its own choices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from verify.game import Game
from verify.integers import Floats

_DENSE_STATES = 200


def discounted(moves: Any, discount: float, right: Floats) -> Floats:
    """Solve (I - discount * moves) x = right."""
    if isinstance(moves, np.ndarray):
        return np.asarray(np.linalg.solve(np.eye(len(moves)) - discount * moves, right), float)
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import bicgstab, spsolve

    system = eye_array(len(right), format="csr") - discount * moves
    scale = np.abs(right).max() or 1.0
    x, failed = bicgstab(system, right / scale, rtol=1e-12, maxiter=200)
    return spsolve(system.tocsc(), right) if failed else x * scale


class Choices:
    """One player picks among its actions while the others follow the policy.

    With `player=None` everyone follows, so that each state has a single choice.
    """

    def __init__(
        self, game: Game, transitions: Any, policy: Sequence[Floats], player: int | None
    ) -> None:
        from scipy.sparse import csr_array

        self.discount = float(game.discount)
        self.followers = np.arange(game.n_players) != player
        self.allowed = np.ones((game.n_states, 1), bool)
        weights, own = np.ones(game.shape), np.zeros(game.shape, np.int64)
        for each, table in enumerate(policy):
            if each == player:
                self.allowed = game.available[each]
                table = self.allowed.astype(float)
                own += np.indices(table.shape)[1].reshape(game.axis_shape(each))
            weights *= table.reshape(game.axis_shape(each))
        rows = np.flatnonzero(weights)
        choice = rows // game.n_joint * self.allowed.shape[1] + own.ravel()[rows]
        # [choice, row]: the chance of each joint action after a choice
        self.averaging = csr_array(
            (weights.ravel()[rows], (choice, rows)), shape=(self.allowed.size, weights.size)
        )
        self.moves = self.averaging @ transitions
        if game.n_states <= _DENSE_STATES or self.moves.nnz > self.allowed.size * game.n_states / 8:
            self.moves = self.moves.toarray()
        self._first = np.arange(0, self.allowed.size, self.allowed.shape[1])
        self._best = self.allowed.argmax(axis=1)

    def average(self, by_row: Floats) -> Floats:
        return (self.averaging @ by_row).reshape(self.allowed.shape)

    def totals(self, costs: Floats) -> Floats:
        """[s, choice]: an upper bound on the most discounted cost that can be collected."""
        states, steps = np.arange(len(costs)), 1 / (1 - self.discount)
        for _ in range(100):  # policy iteration; the residual below covers any shortfall
            chosen = self.moves[self._first + self._best]
            values = discounted(chosen, self.discount, costs[states, self._best])
            ahead = self.discount * (self.moves @ values).reshape(costs.shape)
            totals = np.where(self.allowed, costs + ahead, 0.0)
            gains = totals.max(axis=1) - values
            better = totals.max(axis=1) > totals[states, self._best] + 1e-6 * values.max() / steps
            if not better.any():
                break
            self._best = np.where(better, totals.argmax(axis=1), self._best)
        return np.where(self.allowed, totals + max(gains.max(), 0.0) * steps, 0.0)

    def visits(self, strategy: Floats, start: Floats) -> Floats:
        """[s, choice]: the discounted occupancy when choices are made with these chances."""
        from scipy.sparse import csr_array

        picks = np.arange(strategy.size)
        mixing = csr_array((strategy.ravel(), picks, np.append(self._first, strategy.size)))
        by_state = discounted((mixing @ self.moves).T, self.discount, start)
        return np.maximum(by_state, 0.0)[:, None] * strategy
