"""Nash Q-learning (Hu and Wellman, 2003).

The agents play uniformly at random. After the n-th visit to (s, a), with next state s',

    Q_i(s, a) ← (1 - α)·Q_i(s, a) + α·(R_i(s, a) + γ·V_i(s')),    α = h / (h + n - 1),

where V(s') is the value of the equilibrium that a rule picks in the stage game Q(s', ·), and h = 1
gives the published step 1/n. Nothing guarantees convergence in a general game, so the result is
only a proposal: `equilibria(method="nash-q")` certifies it.
"""

from __future__ import annotations

import math
import random
from bisect import bisect
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from mairl.progress import progress
from mairl.solvers.pivoting import Table
from mairl.solvers.stage_rules import Choice, StageRules
from mairl.solvers.stages import FloatPolicy, float_reward
from verify.arguments import whole
from verify.deadline import NEVER, Deadline, OutOfTime
from verify.errors import unknown_name
from verify.game import Game
from verify.integers import Floats

RULES = ("steady", "welfare", "first", "second", "independent")
LONGEST_EPISODE = 1000
ENDLESS_EPISODE = 10  # steps, in a game without terminal states


@dataclass(frozen=True)
class Learned:
    """The stage equilibria of the last `q_values[player, s, a1, ..., an]`, after `steps` steps."""

    policy: FloatPolicy
    q_values: Floats
    steps: int


def nash_q_learning(
    game: Game,
    reward: Any,
    *,
    episodes: int = 5000,
    rule: str = "steady",
    recency: int | None = None,
    seed: int = 0,
    deadline: Deadline = NEVER,
) -> Learned:
    """Learn from Q = 0. The first episode begins at the game's start, the others anywhere.

    `rule` is one of `StageRules`, or "independent" for the baseline in which each agent keeps
    Q-values of its own actions alone. `recency` is h. It is 1 if play can end; if not, 1/n would
    forget the first guess only like n^(γ - 1), so it is the horizon 1/(1 - γ). When the deadline
    passes, what was learned so far is returned.
    """
    if rule not in RULES:
        raise unknown_name("rule", rule, RULES, "rule")
    if recency is None:
        recency = 1 if game.terminal.any() else min(math.ceil(1 / (1 - game.discount)), 10**9)
    episodes, recency = whole(episodes, "episodes"), whole(recency, "recency")
    seed = whole(seed, "seed", 0)
    table = float_reward(game, reward).reshape(game.n_players, game.n_states, -1)
    units = np.abs(table).max(axis=(1, 2), keepdims=True)
    units[units == 0] = 1
    learner = _Learner(game, table / units, rule, int(recency))
    steps = 0
    with suppress(OutOfTime):
        for state, joint, following in _explore(game, int(episodes), int(seed), deadline):
            learner.update(state, joint, following)
            steps += 1
    policy, q_values = learner.tables()
    return Learned(policy, (q_values * units).reshape(-1, *game.shape), steps)


def _explore(
    game: Game, episodes: int, seed: int, deadline: Deadline
) -> Iterator[tuple[int, int, int]]:
    """Random play: each state, the joint action's place among the playable ones, the next state."""
    draw, rows = random.Random(seed).random, game.transitions
    playable, ended = game.playable.reshape(game.n_states, -1), game.terminal.tolist()
    live = np.flatnonzero(~game.terminal).tolist()
    length = LONGEST_EPISODE if any(ended) else ENDLESS_EPISODE

    @cache
    def outcomes(state: int) -> list[tuple[list[int], list[float]]]:
        ends = rows.indptr[state * game.n_joint : (state + 1) * game.n_joint + 1]
        spans = [slice(*span) for span, is_open in zip(pairwise(ends), playable[state]) if is_open]
        return [
            (rows.indices[span].tolist(), _thresholds(rows.data.floats[span])) for span in spans
        ]

    for episode in progress(range(episodes if live else 0), description="episodes"):
        deadline.check()
        if episode == 0 and game.start is not None:
            state = bisect(_thresholds(game.start.floats), draw())
        else:
            state = live[int(draw() * len(live))]
        for _ in range(length):
            if ended[state]:
                break
            options = outcomes(state)
            joint = int(draw() * len(options))
            targets, thresholds = options[joint]
            following = targets[bisect(thresholds, draw())]
            yield state, joint, following
            state = following


def _thresholds(chances: Floats) -> list[float]:
    return list(accumulate(chances[:-1].tolist()))


class _Learner:
    """Q-values over each state's available actions, and the stage choices that are up to date."""

    def __init__(self, game: Game, reward: Floats, rule: str, recency: int) -> None:
        self.game, self.rule, self.recency = game, rule, recency
        self.discount = float(game.discount)
        self.open = game.playable.reshape(game.n_states, -1).copy()
        self.open[game.terminal, 0] = True
        counts = np.stack([own.sum(axis=1) for own in game.available], axis=1).tolist()
        rules_for: Callable[[tuple[int, ...]], StageRules] = cache(StageRules)
        self.stages = [rules_for(tuple(each)) for each in counts]
        self.reward = [reward[:, s, is_open].tolist() for s, is_open in enumerate(self.open)]
        self.alone = rule == "independent"
        sizes = counts if self.alone else [[math.prod(each)] * len(each) for each in counts]
        self.q: list[Table] = [[[0.0] * size for size in each] for each in sizes]
        self.visits = [[[0] * size for size in each] for each in sizes]
        self.choices: list[Choice | None] = [None] * game.n_states
        self.changed = [True] * game.n_states

    def update(self, state: int, joint: int, following: int) -> None:
        ahead = self.choice(following).values
        profile = self.stages[state].profiles[joint]
        for player, q in enumerate(self.q[state]):
            entry, visits = profile[player] if self.alone else joint, self.visits[state][player]
            error = self.reward[state][player][joint] + self.discount * ahead[player] - q[entry]
            if error:
                q[entry] += error * self.recency / (self.recency + visits[entry])
                self.changed[state] = True
            visits[entry] += 1

    def choice(self, state: int) -> Choice:
        choice = self.choices[state]
        if choice is None or self.changed[state]:
            q, rules = self.q[state], self.stages[state]
            if self.rule == "steady":
                choice = rules.steady(q, choice)
            elif self.alone:
                values = list(map(max, q))
                picks = tuple(own.index(value) for own, value in zip(q, values))
                choice = Choice(rules.pure_mixes(rules.profiles.index(picks)), values)
            else:
                choice = getattr(rules, self.rule)(q)
            self.choices[state], self.changed[state] = choice, False
        return choice

    def tables(self) -> tuple[FloatPolicy, Floats]:
        """The policy, and Q as [player, state, joint action]."""
        game = self.game
        policy = tuple(np.zeros(own.shape) for own in game.available)
        q_values = np.zeros((game.n_players, game.n_states, game.n_joint))
        for state, is_open in enumerate(self.open):
            for player, (mix, q) in enumerate(zip(self.choice(state).mixes, self.q[state])):
                policy[player][state, game.available[player][state]] = mix
                if self.alone:
                    q = [q[profile[player]] for profile in self.stages[state].profiles]
                q_values[player, state, is_open] = q
        return policy, q_values
