"""What observed play says about one player's reward R: linear conditions on R and its values V.

With Q = R + γPV and the joint policy σ,

    value rows       Σ_a σ(a|s) Q(s,a) - V(s) = 0                         for each state s
    advantage rows   Σ_a σ(a|s) (Q(s,b,a_-i) - Q(s,a)) <= slack           for each action b

for Nash and coarse correlated play. Correlated play has a row for each recommendation c and other
action b: the sum runs over the a with a_i = c, and the slack is weighted by the chance of c.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from verify import bellman, integers
from verify.certificates import game_block, policy_block
from verify.errors import InputError, TooLarge, quoted
from verify.feasible.records import Record, limit_record
from verify.feasible.space import Block, Columns, Condition, Space, as_list, short
from verify.game import Game
from verify.integers import Integers, Mask
from verify.lp import Limit, Limits
from verify.lp.matrices import from_triplets, ones, with_column
from verify.numbers import for_people
from verify.play import JointPolicy, Policy, as_policy, joint_table
from verify.rationals import Rationals
from verify.sparse import SparseRows

MOST_TERMS = 20_000_000


@dataclass(frozen=True, eq=False)
class Expert:
    """A policy seen in a game. `limits` holds, for each of `players`, those of its rows [s, b]."""

    game: Game
    policy: Policy
    concept: str
    players: tuple[int, ...]
    limits: tuple[Limits, ...]

    @staticmethod
    def of(
        game: Game, policy: Any, *, concept: str = "nash", slack: Any = 0, players: Any = None
    ) -> Expert:
        play, concept = as_policy(game, policy), bellman.as_concept(concept)
        if concept == "nash":
            play = bellman.require_product(game, play)
        swaps = max(game.action_counts) if concept == "correlated" else 1
        if (terms := game.n_players * swaps * len(game.transitions.indices)) > MOST_TERMS:
            raise TooLarge(
                f"the feasible set would have about {terms:,} terms, and the limit is"
                f" {MOST_TERMS:,}; `certify` can still test single rewards"
            )
        chosen = tuple(range(game.n_players))
        if players is not None:
            found = {game.players.find(name, "player", "players") for name in as_list(players)}
            if not (chosen := tuple(sorted(found))):
                raise InputError("players: the list is empty; name at least one")
        return Expert(game, play, concept, chosen, tuple(_slack(game, slack, i) for i in chosen))

    @cached_property
    def joint(self) -> Rationals:
        return joint_table(self.game, self.policy)

    @property
    def is_exact(self) -> bool:
        """False for the smoothed concepts, whose limits are rounded logarithms."""
        return not any(limits.lower.finite.any() for limits in self.limits)

    def incentives(self, space: Space, columns: Columns, number: int | None) -> list[Incentives]:
        """Each chosen player's rows. `number` tells this expert from the set's others."""
        return [
            _Seat(self, player, space, columns.take(self.game.n_states), number).incentives(limits)
            for player, limits in zip(self.players, self.limits)
        ]

    def record(self) -> Record:
        return {
            "game": game_block(self.game),
            "policy": policy_block(self.game, self.policy),
            "concept": self.concept,
            "players": list(self.players),
            "slack": [limit_record(limits.upper) for limits in self.limits],
        }


def _slack(game: Game, slack: Any, player: int) -> Limits:
    shape, where = game.available[player].shape, "slack"
    if isinstance(slack, Mapping):  # players that it leaves out have none
        named = {game.players.find(name, "player", "slack"): own for name, own in slack.items()}
        slack = [named.get(each, 0) for each in range(game.n_players)]
    if isinstance(slack, list | tuple) or np.ndim(slack):
        if len(slack) != game.n_players:
            raise InputError(
                f"slack: expected one number or one table a player, got {quoted(slack)}"
            )
        slack, where = slack[player], f"slack[{player}]"
    elif slack is None:
        slack = 0
    upper = Limit.of(slack, shape, where, math.inf).ravel()
    if (upper.values.signs < 0).any():
        raise InputError(f"{where}: must be at least 0, got {for_people(upper.values.min())}")
    return Limits(Limit.none(math.prod(shape)), upper)


@dataclass(frozen=True, eq=False)
class Incentives:
    """One player's rows, with what the questions about margins need to know of each advantage."""

    expert: Expert
    player: int
    value_columns: Integers
    values: Block
    advantages: Block
    states: Integers
    actions: Integers
    scales: Rationals  # the chance of the row's recommendation, or 1
    chances: Rationals  # of the row's action, under the policy
    is_relaxed: bool = False

    @property
    def unused(self) -> Mask:
        mask: Mask = self.chances.signs == 0
        return mask

    @cached_property
    def level(self) -> Mask:
        """The rows that must be exactly 0: those in the support, where a state has no slack.

        Their average is 0, so none can be below 0.
        """
        limits = self.advantages.limits
        strict = limits.upper.finite & (limits.upper.values.signs == 0) & ~limits.lower.finite
        return self.averaging(strict)

    def averaging(self, marked: Mask) -> Mask:
        """The marked rows whose average is their state's value row, as for independent play."""
        expert, used = self.expert, ~self.unused
        if expert.concept == "correlated" or isinstance(expert.policy, JointPolicy):
            return np.zeros(len(self.states), dtype=bool)
        is_whole = ~np.isin(self.states, self.states[used & ~marked])
        mask: Mask = used & is_whole & (not self.is_relaxed)
        return mask

    def relaxed_by(self, column: int) -> Incentives:
        """The same rows, with a variable in place of the slack."""
        block, rows = self.advantages, np.arange(len(self.states))
        matrix = with_column(block.matrix, column, -self.scales)
        lower, upper = block.limits.lower, block.limits.upper
        if lower.finite.any():
            raise InputError("least_slack: smoothed play has no slack to find; use nearest instead")
        limits = Limits(lower, Limit(Rationals.zeros(len(rows)), upper.finite))
        return replace(
            self, advantages=replace(block, matrix=matrix, limits=limits), is_relaxed=True
        )


@dataclass(frozen=True, eq=False)
class _Seat:
    """Builds one player's rows. Tables here are indexed [s, own action, others' actions]."""

    expert: Expert
    player: int
    space: Space
    value_columns: Integers
    number: int | None

    def incentives(self, limits: Limits) -> Incentives:
        game = self.expert.game
        by_seat = partial(bellman.own_first, player=self.player)
        joint = self.expert.joint.rearranged(by_seat)
        places = by_seat(np.arange(game.n_states * game.n_joint).reshape(game.shape))
        marginal = joint.sum(2)
        open_actions = game.available[self.player] & ~game.terminal[:, None]

        s, c, k = np.nonzero(joint.signs)
        values = self._rows(s, places[s, c, k], joint[s, c, k], np.arange(game.n_states))
        if self.expert.concept == "correlated":
            swaps = (marginal.signs > 0)[:, :, None] & open_actions[:, None, :]
            states, told, actions = np.nonzero(swaps & ~np.eye(joint.shape[1], dtype=bool))
            row, k = np.nonzero(joint.signs[states, told])
            weights = joint[states[row], told[row], k]
            matrix = self._rows(
                np.tile(row, 2),
                np.concatenate([places[states[row], own[row], k] for own in (actions, told)]),
                Rationals.concatenate([weights, -weights]),
                np.full(len(states), -1),
            )
            scales = marginal[states, told]
        else:
            (states, actions), told, others = np.nonzero(open_actions), None, joint.sum(1)
            row, k = np.nonzero(others.signs[states])
            matrix = self._rows(
                row, places[states[row], actions[row], k], others[states[row], k], states
            )
            scales = ones(len(states))
        own = limits[states * joint.shape[1] + actions]
        scaled = Limits(own.lower, own.upper * scales)
        zero = Limits.equal_to(Rationals.zeros(game.n_states))
        return Incentives(
            self.expert,
            self.player,
            self.value_columns,
            Block(values, zero, self._describe_value, background=True),
            Block(matrix, scaled, partial(self._describe_advantage, states, told, actions, own)),
            states,
            actions,
            scales,
            marginal[states, actions],
        )

    def _rows(
        self, rows: Integers, places: Integers, weights: Rationals, baselines: Integers
    ) -> SparseRows:
        """Weighted sums of Q at these (s, a), each less V at its row's baseline state, if any."""
        game, steps = self.expert.game, self.expert.game.transitions
        positions, indptr = steps.entries_of(places)
        sources = integers.spread(np.arange(len(places)), indptr)
        paid = game.playable.ravel()[places]
        first = self.space.first + self.player * game.n_states * game.n_joint
        based = np.flatnonzero(baselines >= 0)
        future = (weights * game.discount)[sources] * steps.data[positions]
        return from_triplets(
            np.concatenate([rows[paid], rows[sources], based]),
            np.concatenate(
                [
                    first + places[paid],
                    self.value_columns[steps.indices[positions]],
                    self.value_columns[baselines[based]],
                ]
            ),
            Rationals.concatenate([weights[paid], future, -ones(len(based))]),
            (len(baselines), int(self.value_columns[-1]) + 1),
        )

    def _condition(self, kind: str, state: int, claim: str, action: str | None) -> Condition:
        game = self.expert.game
        name = game.players[self.player]
        text = f"{name}{claim}" if game.n_states == 1 else f"in {game.states[state]}, {name}{claim}"
        text += "" if self.number is None else f" (expert {self.number + 1})"
        return Condition(kind, text, name, game.states[state], action, self.number)

    def _describe_value(self, state: int) -> Condition:
        return self._condition("value", state, "'s value is what following the policy earns", None)

    def _describe_advantage(
        self, states: Integers, told: Integers | None, actions: Integers, limits: Limits, row: int
    ) -> Condition:
        names = self.expert.game.actions[self.player]
        action, slack = names[actions[row]], limits.upper.values[row]
        claim = f" gains {f'at most {short(slack)}' if slack else 'nothing'} by playing {action}"
        if limits.lower.finite[row]:
            claim = f" plays {action} as often as its advantage warrants"
        elif told is not None:
            claim += f" when told to play {names[told[row]]}"
        return self._condition("advantage", states[row], claim, action)
