"""A short list that holds every pure stationary equilibrium.

A one-shot game is settled by exact comparisons. A Markov game is searched block by block from its
end. Within a block, the player with the most policies responds to each pure policy of the others,
so that only the others' policies are enumerated.

Floats only rule profiles out. For any guess v with Bellman residual rho, the true value is within
H rho of v, where H = 1 / (1 - discount). An action is dropped when it trails another by more than
that error, the later blocks' error and the rounding can explain. The caller certifies what is left.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from verify.deadline import NEVER, Deadline
from verify.equilibria.blocks import blocks_of, depth_first
from verify.equilibria.tableaux import ROUNDING, Array
from verify.errors import TooLarge
from verify.game import Game
from verify.numbers import to_float
from verify.rationals import Rationals

MAX_POLICIES = 10**9  # of all players but one, in one block
BATCH_ENTRIES = 2**18


def pure_candidates(game: Game, reward: Rationals, deadline: Deadline = NEVER) -> Iterator[Array]:
    """Profiles `actions[player, state]`, among which are all the pure equilibria."""
    if game.one_shot:
        for joint in np.argwhere(_mutual_best_responses(game, reward)):
            deadline.check()
            yield joint[1:, None]
        return
    if search_size(game) > MAX_POLICIES:
        raise TooLarge(
            f"method: 'pure' would try more than {MAX_POLICIES:,} policies in this game;"
            " 'path' finds one equilibrium of a large game"
        )
    rewards = np.array([own.scaled_floats()[0].ravel() for own in reward])
    blocks = blocks_of(game)

    @cache
    def block(depth: int) -> _Block:
        return _Block(game, rewards, blocks[depth], deadline)

    nothing = _Partial(np.zeros(game.n_states, int), np.zeros((game.n_players, game.n_states)), 0)
    for found in depth_first(nothing, lambda later, depth: block(depth).extend(later), len(blocks)):
        yield np.array(np.unravel_index(found.joint, game.action_counts))


def search_size(game: Game) -> int:
    """The most policies that the search enumerates in one block."""
    choices = np.array([available.sum(axis=1) for available in game.available])
    sizes = ([math.prod(own) for own in choices[:, block].tolist()] for block in blocks_of(game))
    return max(math.prod(sorted(counts)[:-1]) for counts in sizes)


def _mutual_best_responses(game: Game, reward: Rationals) -> Array:
    stable = np.ones(game.shape, bool)
    for player, own in enumerate(reward):
        payoffs = own.common()[0]
        if not game.all_playable:
            available = game.available[player].reshape(game.axis_shape(player))
            payoffs, stable = np.where(available, payoffs, payoffs.min()), stable & available
        stable = stable & (payoffs == payoffs.max(axis=player + 1, keepdims=True))
    return np.asarray(stable)


@dataclass(frozen=True)
class _Partial:
    """Play and values in the blocks settled so far, zero elsewhere, and the values' error."""

    joint: Array
    values: Array
    error: float


class _Block:
    """The game within one block. A profile is an array of joint actions, one for each state."""

    def __init__(self, game: Game, rewards: Array, states: list[int], deadline: Deadline) -> None:
        self._states, self._deadline, self._counts = states, deadline, game.action_counts
        rows = (np.array(states)[:, None] * game.n_joint + np.arange(game.n_joint)).ravel()
        self._rewards = rewards[:, rows]
        self._onward = float(game.discount) * game.transitions.floats[rows]
        self._within = self._onward[:, states].toarray()
        self._first_row = np.arange(len(states)) * game.n_joint
        self._horizon = to_float(*(1 / (1 - game.discount)).as_integer_ratio())
        self._slip = 2 * (game.n_states + 16) * ROUNDING
        self._available = np.array(
            [
                np.pad(a[states], ((0, 0), (0, max(self._counts) - a.shape[1])))
                for a in game.available
            ]
        )
        self._strides = [math.prod(self._counts[k + 1 :]) for k in range(game.n_players)]
        self._responder = int(np.log(self._available.sum(axis=2)).sum(axis=1).argmax())
        self._batch = max(1, BATCH_ENTRIES // (len(rows) + len(states) ** 2 * max(self._counts)))

    def extend(self, later: _Partial) -> Iterator[_Partial]:
        stage = self._rewards + (self._onward @ later.values.T).T
        others = [k for k in range(len(self._counts)) if k != self._responder]
        open_actions = self._available[others].reshape(
            1, len(others) * len(self._states), max(self._counts)
        )
        strides = np.array([self._strides[k] for k in others], int)
        for _, actions in self._choices(open_actions):
            rest = strides @ actions.reshape(len(actions), len(others), len(self._states))
            for which, own in self._choices(self._responses(rest, stage, later)):
                yield from self._stable(
                    rest[which] + own * self._strides[self._responder], stage, later
                )

    def _choices(self, allowed: Array) -> Iterator[tuple[Array, Array]]:
        """For `allowed[case, slot, action]`, batches of cases with an action in every slot."""
        counts, ranked = allowed.sum(axis=2), np.argsort(~allowed, axis=2, kind="stable")
        ends = np.cumsum(counts.astype(object).prod(axis=1))
        if ends[-1] < 2**62:
            ends = ends.astype(np.int64)
        for start in range(0, int(ends[-1]), self._batch):
            self._deadline.check()
            numbers = np.arange(min(self._batch, int(ends[-1]) - start)) + start
            cases = np.searchsorted(ends, numbers, side="right")
            actions = np.empty((len(cases), allowed.shape[1]), int)
            for slot in range(allowed.shape[1]):
                actions[:, slot] = ranked[cases, slot, numbers % counts[cases, slot]]
                numbers = numbers // counts[cases, slot]
            yield cases, actions

    def _responses(self, rest: Array, stage: Array, later: _Partial) -> Array:
        """The responder's actions that may be optimal, by policy iteration."""
        player = self._responder
        own = np.broadcast_to(self._available[player].argmax(axis=1), rest.shape)
        for _ in range(30):
            values = self._values(rest + own * self._strides[player], stage[[player]])[:, 0]
            worth = self._action_values(player, rest, stage, values)
            if np.array_equal(own, own := worth.argmax(axis=2)):
                break
        best = worth.max(axis=2)
        margin = 4 * self._error(best, values, later)
        trails = worth < (best - margin[:, None])[:, :, None]
        return np.asarray(~trails & self._available[player, :, : self._counts[player]])

    def _stable(self, profiles: Array, stage: Array, later: _Partial) -> Iterator[_Partial]:
        values = self._values(profiles, stage)
        errors, beaten = np.zeros(len(profiles)), np.zeros(len(profiles), bool)
        for player, (stride, count) in enumerate(zip(self._strides, self._counts, strict=True)):
            own = profiles // stride % count
            worth = self._action_values(player, profiles - own * stride, stage, values[:, player])
            played = np.take_along_axis(worth, own[:, :, None], 2)[:, :, 0]
            error = self._error(played, values[:, player], later)
            beaten |= (worth.max(axis=2) - played).max(axis=1) > 4 * error
            errors = np.maximum(errors, error)
        for place in np.flatnonzero(~beaten):
            self._deadline.check()
            joint, settled = later.joint.copy(), later.values.copy()
            joint[self._states], settled[:, self._states] = profiles[place], values[place]
            yield _Partial(joint, settled, float(errors[place]))

    def _values(self, profiles: Array, stage: Array) -> Array:
        """A guess at `values[profile, player, state]`; the system is regular at any discount."""
        rows = self._first_row + profiles
        damping = 1 if self._horizon < 2**40 else 1 - 2.0**-40
        system = np.eye(len(self._states)) - damping * self._within[rows]
        return np.linalg.solve(system, stage.T[rows]).transpose(0, 2, 1)

    def _action_values(self, player: int, rest: Array, stage: Array, values: Array) -> Array:
        count = self._counts[player]
        rows = (self._first_row + rest)[:, :, None] + np.arange(count) * self._strides[player]
        worth = stage[player, rows] + np.einsum("psat,pt->psa", self._within[rows], values)
        return np.where(self._available[player, :, :count], worth, -np.inf)

    def _error(self, updated: Array, values: Array, later: _Partial) -> Array:
        """A bound on the values' error. Action values are off by at most twice as much."""
        rounding = self._slip * (1 + np.abs(values).max(axis=1) + np.abs(later.values).max())
        residual = np.abs(updated - values).max(axis=1) + rounding
        return np.asarray(self._horizon * residual + later.error)
