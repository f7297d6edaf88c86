"""The stage games of a Markov game, in floats.

Given values V, state s is a one-shot game with payoffs Q_i(s, a) = R_i(s, a) + γ P(s, a)·V_i.
The players' actions are laid side by side, so a policy is one array [S, m] with m = A1 + ... + An,
and every operation here is batched over the states.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations, permutations
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from verify.errors import InputError
from verify.factor import is_cheap_to_eliminate
from verify.game import Game
from verify.integers import Floats, Mask
from verify.play import as_reward

FloatPolicy: TypeAlias = tuple[Floats, ...]

WIDE_ACTIONS = 60  # below which a square matrix over all of them is cheap


def float_reward(game: Game, reward: Any) -> Floats:
    """A checked reward as floats [n, S, A1..An]."""
    table = as_reward(game, reward).floats
    if not np.isfinite(table).all():
        raise InputError("reward: an entry is beyond the range of floats; use `equilibria`")
    return table


class Actions:
    """Where each player's actions lie along the shared axis."""

    def __init__(self, counts: Sequence[int]) -> None:
        self.counts = tuple(counts)
        self.players = len(counts)
        self.starts = np.cumsum([0, *counts[:-1]])
        self.blocks = [slice(s, s + n) for s, n in zip(self.starts, counts)]
        self.owner = np.repeat(np.arange(self.players), counts)

    @cached_property
    def same_owner(self) -> Mask:
        return np.equal.outer(self.owner, self.owner)

    @cached_property
    def identity(self) -> Floats:
        return np.eye(len(self.owner))

    @cached_property
    def membership(self) -> Floats:
        """1 where a player owns an action: [n, m]."""
        return np.eye(self.players).take(self.owner, axis=1)

    def split(self, policy: Floats) -> FloatPolicy:
        """One array [S, Ai] for each player."""
        return tuple(policy[:, block].copy() for block in self.blocks)

    def total(self, entries: Floats) -> Floats:
        """Each player's sum: [S, m, ...] to [S, n, ...]."""
        return np.add.reduceat(entries, self.starts, axis=1)

    def best(self, entries: Floats, available: Mask) -> Floats:
        """Each player's largest available entry: [S, m] to [S, n]."""
        return np.maximum.reduceat(np.where(available, entries, -np.inf), self.starts, axis=1)

    def softmax(self, scores: Floats, available: Mask) -> Floats:
        """The policy proportional to exp(scores)."""
        shifted = scores - self.best(scores, available)[:, self.owner]
        weights = np.exp(np.where(available, shifted, -np.inf))
        return np.asarray(weights / self.total(weights)[:, self.owner])

    def project(self, scores: Floats, available: Mask) -> Floats:
        """The policy nearest to `scores` in the Euclidean norm, with exact zeros."""
        shifted = scores - self.best(scores, available)[:, self.owner]
        shifted = np.where(available, shifted, -2.0)
        levels = np.empty((len(scores), self.players))
        for player, block in enumerate(self.blocks):
            sums = np.sort(shifted[:, block])[:, ::-1].cumsum(axis=1)
            levels[:, player] = ((sums - 1) / np.arange(1, sums.shape[1] + 1)).max(axis=1)
        return np.maximum(shifted - levels[:, self.owner], 0.0)

    def greedy(self, scores: Floats, available: Mask) -> Floats:
        """The pure policy that takes each player's first best action."""
        open_scores, policy = np.where(available, scores, -np.inf), np.zeros(scores.shape)
        for start, block in zip(self.starts, self.blocks):
            policy[np.arange(len(scores)), start + open_scores[:, block].argmax(axis=1)] = 1
        return policy

    def averaged(self, payoffs: Floats, policy: Floats) -> Floats:
        """Each action's payoff against the others: [S, m]."""
        among = self._averager(payoffs, policy)
        return np.hstack([among((i,))[:, i] for i in range(self.players)])

    def interactions(self, payoffs: Floats, policy: Floats) -> tuple[Floats, Floats]:
        """`averaged`, and its derivative in π [S, m, m]."""
        slopes = np.zeros((*policy.shape, policy.shape[1]))
        if self.players == 1:
            return payoffs[:, 0], slopes
        among = self._averager(payoffs, policy)
        for i, j in combinations(range(self.players), 2):
            tables = among((i, j))
            slopes[:, self.blocks[i], self.blocks[j]] = tables[:, i]
            slopes[:, self.blocks[j], self.blocks[i]] = tables[:, j].swapaxes(1, 2)
        return (slopes @ policy[..., None])[..., 0] / (self.players - 1), slopes

    @property
    def is_lopsided(self) -> bool:
        """Whether one player has so many of the actions that `factored` pays."""
        return len(self.owner) >= max(WIDE_ACTIONS, 3 * (len(self.owner) - max(self.counts)))

    def factored(self, payoffs: Floats, policy: Floats) -> tuple[Floats, Floats, Floats]:
        """`interactions`, with the derivative as a product of [S, m, k] and [S, k, m].

        Q̄ does not depend on a player's own mix, so k is twice the actions of all but the widest.
        """
        wide = int(np.argmax(self.counts))
        size, few = len(self.owner), len(self.owner) - self.counts[wide]
        rest, among = np.flatnonzero(self.owner != wide), self._averager(payoffs, policy)
        left, right = np.zeros((len(policy), size, 2 * few)), np.zeros((len(policy), 2 * few, size))
        right[:, np.arange(few), rest] = left[:, rest, few + np.arange(few)] = 1
        for i, j in permutations(range(self.players), 2):
            table = among((i, j))[:, i] if i < j else among((j, i))[:, i].swapaxes(1, 2)
            if j == wide:
                right[:, few + np.flatnonzero(self.owner[rest] == i), self.blocks[j]] = table
            else:
                left[:, self.blocks[i], np.flatnonzero(self.owner[rest] == j)] = table
        return self.averaged(payoffs, policy), left, right

    def _averager(self, payoffs: Floats, policy: Floats) -> Callable[[tuple[int, ...]], Floats]:
        """A map from some players to the payoffs [S, n, ...] with all the others averaged out."""
        if self.players > 2 and len(payoffs) > 2 * max(self.counts):
            # NumPy's inner loops should run over the many states, not the few actions.
            payoffs, policy = np.asfortranarray(payoffs), np.asfortranarray(policy)
        return partial(self._among, {tuple(range(self.players)): payoffs}, policy)

    def _among(
        self, known: dict[tuple[int, ...], Floats], policy: Floats, kept: tuple[int, ...]
    ) -> Floats:
        if kept not in known:
            last = max(set(range(self.players)).difference(kept))
            wider = tuple(sorted((*kept, last)))
            axes = list(range(2 + len(wider)))
            table, axis = self._among(known, policy, wider), 2 + wider.index(last)
            operands: list[Any] = [table, axes, policy[:, self.blocks[last]], [0, axis]]
            operands.append(axes[:axis] + axes[axis + 1 :])
            known[kept] = np.einsum(*operands)
        return known[kept]

    def along(self, entries: NDArray[Any], player: int, axes: int) -> NDArray[Any]:
        """The player's block of [..., m], turned to broadcast along its own of `axes` axes."""
        shape = [1] * axes
        shape[player] = self.counts[player]
        return entries[..., self.blocks[player]].reshape(*entries.shape[:-1], *shape)

    def others(self, policy: Floats) -> Floats:
        """For each player, the chance of the others' part of each joint action: [S, n, A1..An]."""
        chances = np.ones((len(policy), self.players, *self.counts))
        for i in range(self.players):
            for j in range(self.players):
                if i != j:
                    chances[:, i] *= self.along(policy, j, self.players)
        return chances


@dataclass(frozen=True)
class StageGames:
    """A Markov game and its reward, as the float solvers read them."""

    actions: Actions
    available: Mask  # [S, m]
    reward: Floats  # [S, n, A1..An]
    moves: Any  # γP as a SciPy CSR array [S * A1 * ... * An, S]
    discount: float

    @staticmethod
    def of(game: Game, reward: Any) -> StageGames:
        """`reward` is anything that `certify` takes."""
        discount = min(float(game.discount), 1 - 2.0**-50)
        by_state = np.ascontiguousarray(float_reward(game, reward).swapaxes(0, 1))
        moves = game.transitions.floats * discount
        return StageGames(
            Actions(game.action_counts), np.hstack(game.available), by_state, moves, discount
        )

    def in_units(self) -> StageGames:
        """The same game with each player's largest reward scaled to size 1."""
        axes = (0, *range(2, self.reward.ndim))
        units = np.abs(self.reward).max(axis=axes, keepdims=True)
        return replace(self, reward=self.reward / np.where(units > 0, units, 1))

    def payoffs(self, values: Floats) -> Floats:
        """The stage games [S, n, A1..An] for values [S, n]."""
        ahead = (self.moves @ values).reshape(len(values), -1, self.actions.players)
        return np.asarray(self.reward + ahead.swapaxes(1, 2).reshape(self.reward.shape))

    @cached_property
    def links(self) -> tuple[NDArray[np.intp], NDArray[np.intp], Any]:
        """The pairs (s, s') that a move links, and the map from weights on (s, a) to each pair."""
        from scipy.sparse import csr_array

        states = len(self.reward)
        moves = self.moves.tocoo()
        sources = moves.row.astype(np.int64) // (moves.shape[0] // states)
        pairs, pair_of = np.unique(sources * states + moves.col, return_inverse=True)
        gather = csr_array((moves.data, (pair_of, moves.row)), shape=(len(pairs), moves.shape[0]))
        return pairs // states, pairs % states, gather

    @cached_property
    def is_narrow(self) -> bool:
        """Whether the states lie as on a line or a board, so that elimination has little fill."""
        from scipy.sparse import csr_array

        sources, targets, _ = self.links
        shape = (len(self.reward),) * 2
        return is_cheap_to_eliminate(csr_array((np.ones(len(sources)), (sources, targets)), shape))
