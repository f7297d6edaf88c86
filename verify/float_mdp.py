"""Values and best responses in floats, at any size. Nothing here decides a verdict.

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
from verify.bellman import OBEY, in_player_order, own_first
from verify.game import Game
from verify.integers import Floats, Integers
from verify.play import JointPolicy, Policy

ROUNDING = 2.0**-53
_DENSE_STATES = 100
_DENSE_ENTRIES = 200_000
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
        self.mixes_slowly = False  # once one chain does, the game's others are factored at once

    def action_values(self, reward: Floats, values: Floats) -> Floats:
        q = (self.transitions @ (self.discount * values)).reshape(reward.shape)
        q += reward
        return q


class Chain:
    """The Markov chain of play under one joint table."""

    def __init__(self, model: FloatGame, joint: Floats) -> None:
        self.model, size = model, len(joint)
        self.joint = joint.reshape(size, -1)
        weights, rows = model.discount * self.joint, model.transitions
        if model.is_dense:
            self.matrix = (weights[:, None] @ rows.reshape(size, -1, size))[:, 0]
            return
        from scipy.sparse import csr_array

        weights, first_rows = weights.ravel(), np.arange(0, joint.size + 1, joint.size // size)
        if not weights.all():
            played = np.flatnonzero(weights != 0)
            rows, weights, first_rows = (
                rows[played],
                weights[played],
                played.searchsorted(first_rows),
            )
        # A state's rows become one just by dropping the boundaries: SciPy adds repeated columns.
        data = integers.spread(weights, rows.indptr)
        data *= rows.data
        self.matrix = csr_array((data, rows.indices, rows.indptr[first_rows]), shape=(size, size))

    def expected(self, table: Floats) -> Floats:
        return np.einsum("sa,sa->s", self.joint, table.reshape(self.joint.shape))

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

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_solver"}

    @cached_property
    def _solver(self) -> factor.Solver:
        size = len(self.joint)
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
        self.chain = Chain(self.model, self.joint)


def _outer_by_state(left: Floats, right: Floats) -> Floats:
    return np.einsum("sa,sb->sab", left, right).reshape(len(left), -1)


class FloatDeviations:
    """The float twin of `bellman.Deviations`."""

    def __init__(self, play: FloatPlay, player: int, concept: str = "nash") -> None:
        self.play, self.model, self.player = play, play.model, player
        self.game = play.model.game
        self.weights = own_first(play.joint, player)
        if concept != "correlated":
            self.weights = np.einsum("sgk->sk", self.weights)[:, None]
        self.barred = np.where(self.game.available[player], 0, -np.inf)[:, None]

    def greedy(self, q: Floats, margin: float) -> tuple[Integers, Floats]:
        """A plan[s, g] that obeys unless it gains more than `margin`, and the best worth."""
        options = np.einsum("sgk,sbk->sgb", self.weights, own_first(q, self.player))
        if not self.game.all_playable:
            options += self.barred
        plan = options.argmax(2)
        best = options.ravel()[np.arange(0, options.size, options.shape[2]) + plan.ravel()]
        worth, obeyed = best.reshape(plan.shape).sum(1), self.play.chain.expected(q)
        plan[worth <= obeyed + margin] = OBEY
        return plan, np.maximum(worth, obeyed)

    def following(self, plan: Integers) -> Floats:
        picks = plan[:, :, None] == np.arange(self.game.action_counts[self.player])
        moved = np.einsum("sgb,sgk->sbk", picks.astype(float), self.weights)
        table = np.ascontiguousarray(in_player_order(moved, self.player, self.game.shape))
        obeys = plan[:, 0] == OBEY
        table[obeys] = self.play.joint[obeys]
        return table

    def best_response(
        self, reward: Floats, values: Floats, tolerance: float
    ) -> tuple[Integers, Floats, Floats]:
        """A plan, its values up to a constant, and their residual, by modified policy iteration."""
        plan = chain = None
        lookahead, smallest, stalls = 0, math.inf, 0
        for _ in range(200 + 2 * len(values)):
            margin = noise(values)
            proposed, worth = self.greedy(self.model.action_values(reward, values), margin)
            residual = worth - values
            size, is_same = span(residual), plan is not None and np.array_equal(plan, proposed)
            stalls = stalls + 1 if size >= smallest and (is_same or size < 1e3 * margin) else 0
            if size <= max(tolerance, 4 * margin) or stalls > 2 or not math.isfinite(size):
                break
            # Along a corridor a plan improves by one state a step; plain sweeps are the cheapest.
            lookahead = min(2 * lookahead + 1, 64) if size > smallest / 2 else 0
            for _ in range(lookahead // 4):
                proposed, worth = self.greedy(self.model.action_values(reward, worth), margin)
            smallest = min(size, smallest)
            if chain is None or plan is None or not np.array_equal(plan, proposed):
                plan, chain = proposed, Chain(self.model, self.following(proposed))
            accuracy = tolerance / 2 if is_same else max(tolerance / 2, min(size / 50, size**2))
            values = chain.relative_values(chain.expected(reward), centred(worth), accuracy)
        else:
            proposed, worth = self.greedy(self.model.action_values(reward, values), noise(values))
            residual = worth - values
        return proposed, values, residual
