"""Seeded play of a policy.

One uniform draw picks a step's joint action and next state together. All episodes advance at
once while many are left, and the last few run on in plain Python, which is then faster.
"""

from __future__ import annotations

from bisect import bisect_right
from typing import Any

import numpy as np

from mairl.logs.log import Log
from mairl.progress import progress
from mairl.sampling.simulator import played
from verify import integers
from verify.arguments import Number, whole
from verify.errors import InputError, TooLarge, quoted
from verify.float_mdp import FloatPlay
from verify.game import Game
from verify.integers import Floats, Integers
from verify.numbers import exact, for_people
from verify.play import JointPolicy, as_policy, uniform_policy
from verify.problem import Problem

MAX_STEPS = 200_000_000
_FEW = 32  # episodes
_BLOCK = 4096  # draws


def simulate(
    game: Game | Problem,
    policy: Any = None,
    *,
    episodes: Number,
    steps: Number | None = None,
    start: Any = None,
    tremble: Number = 0,
    seed: Number = 0,
) -> Log:
    """A log of the policy's play. A problem may stand for its game and policy.

    An episode ends at a terminal state or after `steps` steps; without `steps`, each step is its
    last with chance 1 - discount. `start` is a state, a list of equally likely ones, or "uniform";
    the default is the game's start, if it has one. With chance `tremble`, a player picks any of
    its actions at random.
    """
    game, policy = played(game, policy)
    outcomes = _Outcomes(game, _joint_play(game, policy, tremble))
    count, rng = whole(episodes, "episodes", 1), np.random.default_rng(whole(seed, "seed", 0))
    length = None if steps is None else whole(steps, "steps", 1)
    expected = count * (1 if game.terminal.any() else length or 1 / (1 - game.discount))
    if expected > MAX_STEPS:
        raise _too_long()
    states = rng.choice(game.n_states, size=count, p=_start(game, start))
    limits = (
        rng.geometric(max(float(1 - game.discount), 1e-15), size=count)
        if length is None
        else np.full(count, min(length, MAX_STEPS + 1))
    )
    entries, lengths = outcomes.play(states, limits, rng)
    parts = np.array(np.unravel_index(outcomes.rows, game.shape), dtype=np.int32)
    play = parts[0][entries], parts[1:].take(entries, axis=1).T, outcomes.after[entries]
    episode_of_step = np.repeat(np.arange(count, dtype=np.int32), lengths)
    return Log(game, *play, None, (), (), episode_of_step, range(count))


def _too_long() -> TooLarge:
    return TooLarge(f"episodes: the log would pass the limit of {MAX_STEPS:,} steps")


def _joint_play(game: Game, policy: Any, tremble: Number) -> Floats:
    checked, chance = as_policy(game, policy), exact(tremble, "tremble")
    if not 0 <= chance <= 1:
        raise InputError(f"tremble must lie between 0 and 1, not {for_people(chance)}")
    joint = (
        checked.table.floats if isinstance(checked, JointPolicy) else FloatPlay(game, checked).joint
    )
    for player, even in enumerate(uniform_policy(game) if chance else ()):
        slipped = joint.sum(player + 1, keepdims=True) * even.floats.reshape(
            game.axis_shape(player)
        )
        joint = float(1 - chance) * joint + float(chance) * slipped
    return joint


def _start(game: Game, start: Any) -> Floats:
    weights = np.zeros(game.n_states)
    if start is None and game.start is not None:
        weights += game.start.floats
    elif start is None or (isinstance(start, str) and start == "uniform" not in game.states):
        weights += 1
    else:
        for state in start if isinstance(start, list | tuple | np.ndarray) else [start]:
            weights[game.states.find(state, "state", "start")] += 1
    weights[game.terminal] = 0
    if not weights.any():
        raise InputError(f"start: play must begin in a state that is not terminal: {quoted(start)}")
    return weights / weights.sum()


class _Outcomes:
    """The pairs of joint action and next state that can occur, state by state.

    A state's draw u picks the first of its pairs whose `edges` entry exceeds state + u.
    """

    def __init__(self, game: Game, joint: Floats) -> None:
        moves = game.transitions
        chances = joint.ravel()[moves.row_of_entry] * moves.data.floats
        kept = np.flatnonzero(chances)
        self.rows, self.after = moves.row_of_entry[kept], moves.indices[kept].astype(np.int32)
        self.terminal, states = game.terminal, self.rows // game.n_joint
        indptr = integers.offsets(np.bincount(states))
        sums = np.append(0, np.cumsum(chances[kept]))
        self.edges = states + np.minimum(sums[1:] - sums[indptr[states]], 1)
        self.edges[indptr[1:] - 1] = np.arange(game.n_states) + 1
        self.widest = 1 - 2 * np.spacing(float(game.n_states))  # keeps state + u below state + 1

    def play(
        self, states: Integers, limits: Integers, rng: np.random.Generator
    ) -> tuple[Integers, Integers]:
        """The pairs drawn, episode after episode, and each episode's length."""
        lengths, active = np.zeros(len(states), np.int64), np.arange(len(states), dtype=np.int32)
        rounds: list[tuple[Integers, Integers]] = []
        tails, room = {}, MAX_STEPS
        with progress(total=len(active), description="episodes") as bar:
            while len(active) > _FEW and room >= 0:
                draws = states + self.widest * rng.random(len(active))
                drawn = self.edges.searchsorted(draws, side="right").astype(np.int32)
                rounds.append((active, drawn))
                room, states = room - len(active), self.after[drawn]
                is_over = (limits <= len(rounds)) | self.terminal[states]
                if is_over.any():
                    lengths[active[is_over]] = len(rounds)
                    active, states, limits = active[~is_over], states[~is_over], limits[~is_over]
                    bar.update(int(is_over.sum()))
            tables = (self.edges.tolist(), self.after.tolist(), self.terminal.tolist())
            for episode, state, limit in zip(active.tolist(), states.tolist(), limits.tolist()):
                tail = self._walk(state, min(limit - len(rounds), room + 1), rng, *tables)
                tails[episode], lengths[episode] = tail, len(rounds) + len(tail)
                room -= len(tail)
                bar.update()
        if room < 0:
            raise _too_long()
        starts = integers.offsets(lengths)
        entries = np.empty(starts[-1], np.int32)
        for step, (episodes, drawn) in enumerate(rounds):
            entries[starts[episodes] + step] = drawn
        for episode, tail in tails.items():
            entries[starts[episode] + len(rounds) : starts[episode + 1]] = tail
        return entries, lengths

    def _walk(
        self,
        state: int,
        limit: int,
        rng: np.random.Generator,
        edges: list[float],
        after: list[int],
        terminal: list[bool],
    ) -> list[int]:
        drawn: list[int] = []
        while len(drawn) < limit:
            for draw in (self.widest * rng.random(min(limit - len(drawn), _BLOCK))).tolist():
                entry = bisect_right(edges, state + draw)
                drawn.append(entry)
                state = after[entry]
                if terminal[state]:
                    return drawn
        return drawn
