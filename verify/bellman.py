"""Values, advantages and best responses, in exact arithmetic.

For one player, Q = R + γPV and V(s) = Σ_a σ(a|s) Q(s, a), where σ is the joint policy.
A deviator hears a *signal* g and picks an action b while the others play k, which is worth
Σ_k weight(s, g, k) Q(s, b, k). Under "nash" and "coarse" there is one signal and the weights are
the others' marginal; under "correlated" the signal is its own recommendation and they are σ.
Every deviation is again a joint table, so one evaluation serves them all.
"""

from __future__ import annotations

from fractions import Fraction
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from verify import integers, linear
from verify.errors import InputError, unknown_name
from verify.game import Game
from verify.integers import Integers, Mask
from verify.play import JointPolicy, Policy, joint_table
from verify.rationals import Rationals
from verify.sparse import SparseRows

CONCEPTS = ("nash", "correlated", "coarse")
_OTHER_NAMES = {"ce": "correlated", "cce": "coarse", "coarse correlated": "coarse"}
_FEW_SIGNALS = 16  # with more, comparing every action on each is worth avoiding
OBEY = -1  # in a plan[s, g]: follow the policy in this state


def as_concept(concept: object) -> str:
    name = str(concept).lower().replace("-", " ").replace("_", " ")
    name = _OTHER_NAMES.get(name, name)
    if name not in CONCEPTS:
        raise unknown_name("concept", concept, CONCEPTS, "concept")
    return name


def require_product(game: Game, policy: Policy) -> tuple[Rationals, ...]:
    """Each player's own policy, provided that the players draw independently."""
    if not isinstance(policy, JointPolicy):
        return policy
    axes = range(1, game.n_players + 1)
    marginals = tuple(policy.table.sum(tuple(k for k in axes if k != own)) for own in axes)
    if joint_table(game, marginals) != policy.table:
        raise InputError(
            "concept: the joint policy is correlated, so it cannot be a Nash equilibrium;"
            ' ask for the concept "correlated" or "coarse"'
        )
    return marginals


def system(game: Game, joint: Rationals) -> SparseRows:
    """The matrix I - γP_σ."""
    weights, states = joint.ravel(), np.arange(game.n_states)
    played = weights.signs.nonzero()[0]
    positions, indptr = game.transitions.entries_of(played)
    rows = integers.spread(played, indptr)
    flows = (weights * -game.discount)[rows] * game.transitions.data[positions]
    return SparseRows.from_entries(
        np.concatenate([states, rows // game.n_joint]),
        np.concatenate([states, game.transitions.indices[positions]]),
        Rationals.concatenate([Rationals(np.ones_like(states)), flows]),
        (game.n_states, game.n_states),
    )


def expected(joint: Rationals, table: Rationals) -> Rationals:
    """Σ_a σ(a|s) table[..., s, a]."""
    return (table * joint).reshape(*table.shape[: table.ndim - joint.ndim + 1], -1).sum(-1)


class Evaluator:
    """The values of one joint table under any reward; its matrix is factored once."""

    def __init__(self, game: Game, joint: Rationals) -> None:
        self.joint = joint
        self.system = linear.System(system(game, joint), limited=True) if game.discount else None

    def __call__(self, reward: Rationals) -> Rationals:
        earned = expected(self.joint, reward)
        return earned if self.system is None else self.system.solve(earned.transpose()).transpose()


def evaluate(game: Game, joint: Rationals, reward: Rationals) -> Rationals:
    """V[s] for one player's reward, or V[player, s] for everyone's."""
    return Evaluator(game, joint)(reward)


def action_values(game: Game, reward: Rationals, values: Rationals) -> Rationals:
    """Q[s, a1, ..., an] for one player."""
    if game.discount == 0:
        return reward
    return reward + (game.transitions @ (values * game.discount)).reshape(game.shape)


def own_first(table: NDArray[Any], player: int) -> NDArray[Any]:
    """A table [s, a1, ..., an] as [s, own action, the others' joint action]."""
    others = (axis for axis in range(1, table.ndim) if axis != player + 1)
    return table.transpose(0, player + 1, *others).reshape(len(table), table.shape[player + 1], -1)


def in_player_order(table: NDArray[Any], player: int, shape: tuple[int, ...]) -> NDArray[Any]:
    """The inverse of `own_first`."""
    others = shape[1 : player + 1] + shape[player + 2 :]
    return np.moveaxis(table.reshape(shape[0], shape[player + 1], *others), 1, player + 1)


class Deviations:
    """What one player can do while the others keep to the policy."""

    def __init__(self, game: Game, policy: Policy, player: int, concept: str = "nash") -> None:
        self.game, self.policy, self.player, self.concept = game, policy, player, concept

    @cached_property
    def joint(self) -> Rationals:
        return joint_table(self.game, self.policy)

    @cached_property
    def weights(self) -> Rationals:
        """weight[s, g, k]."""
        by_recommendation = self.own_first(self.joint)
        if self.concept == "correlated":
            return by_recommendation
        return by_recommendation.sum(1)[:, None]

    def own_first(self, table: Rationals) -> Rationals:
        return table.rearranged(lambda array: own_first(array, self.player))

    def option_values(self, q: Rationals) -> Rationals:
        """What each action is worth on each signal, [s, g, b]."""
        return (self.weights[:, :, None] * self.own_first(q)[:, None]).sum(3)

    def advantages(self, reward: Rationals) -> Rationals:
        """D[s, b] for this player's reward; 0 for an unavailable action."""
        values = evaluate(self.game, self.joint, reward)
        options = self.option_values(action_values(self.game, reward, values)).sum(1)
        return (options - values[:, None]).where(self.game.available[self.player])

    def greedy(self, q: Rationals) -> tuple[Integers, Rationals]:
        """The best plan[s, g] for one step, which obeys where that is as good, and its worth."""
        own, available = self.own_first(q), self.game.available[self.player]
        states, signals = np.arange(len(own))[:, None], np.arange(self.weights.shape[1])
        if len(signals) > _FEW_SIGNALS:
            actions = self._contenders(own)
        else:  # an unavailable action stands in for the first available one
            every = np.arange(available.shape[1])
            actions = np.where(available, every, available.argmax(1)[:, None])[:, None]
        options = (self.weights[:, :, None] * own[states[..., None], actions]).sum(3)
        picks = options.argmax(2)
        plan, best = (
            actions[states, signals % actions.shape[1], picks],
            options[states, signals, picks],
        )
        if self.concept == "correlated":
            swap_gains = best - (self.weights * own).sum(2)
            plan = np.where((swap_gains.signs > 0) & available, plan, signals)
        obeyed = expected(self.joint, q)
        gains = best.sum(1) - obeyed
        deviates = gains.signs > 0
        return np.where(deviates[:, None], plan, OBEY), obeyed + gains.where(deviates)

    def _contenders(self, own: Rationals) -> Integers:
        """Ascending actions [s, g, :] that include every best one, as floats with a margin show."""
        weights, available = self.weights.floats, self.game.available[self.player]
        worth = weights @ own.scaled_floats()[0].transpose(0, 2, 1)
        worth = np.where(available[:, None], worth, -np.inf)
        margin = weights.sum(2) * (weights.shape[2] + 16) * 2.0**-51 + 1e-300
        is_near = worth >= (worth.max(2) - margin)[..., None]
        count = int(is_near.sum(2)[self.weights.signs.any(2)].max())  # other signals never come
        actions = np.argsort(~is_near, axis=2, kind="stable")[..., :count]
        return np.where(np.take_along_axis(is_near, actions, 2), actions, actions[..., :1])

    def following(self, plan: Integers) -> Rationals:
        """The joint table of play when this player follows `plan`."""
        count, (states, signals, others) = self.game.action_counts[self.player], self.weights.shape
        if signals == 1:
            moved = self.weights.where((plan == np.arange(count))[..., None])
        else:  # each signal's weights go to the action that it leads to
            heard = np.flatnonzero(plan != OBEY)
            rows, ones = (
                heard // signals * count + plan.ravel()[heard],
                Rationals(np.ones_like(heard)),
            )
            swaps = SparseRows.from_entries(rows, heard, ones, (states * count, plan.size))
            moved = swaps @ self.weights.reshape(-1, others)
        table = moved.rearranged(lambda array: in_player_order(array, self.player, self.game.shape))
        obeys = (plan[:, 0] == OBEY).reshape(-1, *[1] * self.game.n_players)
        return table + self.joint.where(obeys) if obeys.any() else table

    def support(self) -> Mask:
        """Where the policy plays, [s, own action, the others' joint action]."""
        if isinstance(self.policy, JointPolicy):
            return own_first(self.policy.table.signs > 0, self.player)
        masks = (
            (own.signs > 0).reshape(self.game.axis_shape(k)) for k, own in enumerate(self.policy)
        )
        return own_first(reduce(np.logical_and, masks), self.player)

    def played(self, plan: Integers) -> Mask:
        """Where `following(plan)` is not 0, as [s, joint action], found without arithmetic."""
        support = self.support()
        heard = support if self.concept == "correlated" else support.any(axis=1, keepdims=True)
        picks = plan[:, :, None] == np.arange(support.shape[1])
        mask = picks.transpose(0, 2, 1) @ heard | support & (plan[:, :1, None] == OBEY)
        return in_player_order(mask, self.player, self.game.shape).reshape(len(plan), -1)

    def best_response(
        self, reward: Rationals, plan: Integers | None = None
    ) -> tuple[Integers, Rationals]:
        """An optimal plan and its values W, by policy iteration from a guess at the plan."""
        joint = self.joint if plan is None else self.following(plan)
        while True:
            values = evaluate(self.game, joint, reward)
            plan, worth = self.greedy(action_values(self.game, reward, values))
            if self.game.discount == 0 or not (worth - values).signs.any():
                return plan, worth if self.game.discount == 0 else values
            joint = self.following(plan)


def horizon(game: Game) -> Fraction:
    return 1 / (1 - game.discount)
