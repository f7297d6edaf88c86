"""Where a learner meets a population. An arena plays many two-agent episodes side by side."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from mairl.embeddings.checks import Floats, Integers, numbered, require, share
from mairl.embeddings.episodes import Episode, Space
from mairl.embeddings.networks import Array
from mairl.embeddings.ppo import Act, Experience
from mairl.embeddings.sources import Behaviour, play_pettingzoo, seats_of
from verify.arguments import whole
from verify.errors import InputError, quoted, unknown_name

if TYPE_CHECKING:
    from verify.game import Game


class Rollout(NamedTuple):
    learner: Experience
    opponents: list[Episode]


@runtime_checkable
class Arena(Protocol):
    observations: Space  # the learner's
    actions: Space
    discount: float

    def play(self, act: Act, opponents: Sequence[Hashable], rng: np.random.Generator) -> Rollout:
        """One episode of the learner against each entry of `opponents`."""
        ...


def _look_up(population: Mapping[Hashable, Any], opponents: Sequence[Hashable]) -> list[Any]:
    if not len(opponents):
        raise InputError("opponents is empty; name one for each episode")
    for name in opponents:
        if name not in population:
            raise unknown_name("agent", name, map(str, population), "arena")
    return [population[name] for name in opponents]


def choose(probabilities: Floats, rng: np.random.Generator) -> Integers:
    """An index drawn from each row."""
    totals = probabilities.cumsum(axis=1)
    return (totals <= rng.random((len(totals), 1)) * totals[:, -1:]).sum(axis=1)


class GameArena:
    """A two-player Markov game, from its start until a terminal state or the horizon.

    `population` gives each agent's policy, [state, action], in the seat that is not the learner's.
    A learner that picks an unavailable action plays its first available one.
    """

    def __init__(
        self,
        game: Game,
        population: Mapping[Hashable, Any],
        reward: Any,
        *,
        horizon: int,
        seat: int = 0,
    ) -> None:
        from verify.game import Game
        from verify.play import as_reward, own_policy
        from verify.reading import read_array

        require(game, Game, "game")
        require(population, Mapping, "population")
        if game.n_players != 2 or seat not in (0, 1):
            raise InputError(f"an arena has seats 0 and 1, not seat {seat!r} of {game.n_players}")
        if game.start is None and game.n_states > 1:
            raise InputError("the game has no start; give it one to play episodes")
        self.observations = Space("observations", game.n_states)
        self.actions = Space("actions", game.action_counts[seat])
        self.discount = float(game.discount)
        self._game, self._seat, self._horizon = game, seat, whole(horizon, "horizon", 1)
        self._rewards = as_reward(game, reward).floats[seat].ravel()
        self._population = {
            name: own_policy(game, 1 - seat, *read_array(table, f"agent {quoted(name)}")).floats
            for name, table in population.items()
        }
        self._transitions = game.transitions.floats
        self._running_total = np.append(0, self._transitions.data.cumsum())

    def _next_states(self, rows: Integers, rng: np.random.Generator) -> Integers:
        first, end = self._transitions.indptr[rows], self._transitions.indptr[rows + 1]
        targets = self._running_total[first] + rng.random(len(rows))
        entries = np.searchsorted(self._running_total, targets, side="right") - 1
        return self._transitions.indices[np.minimum(entries, end - 1)]

    def play(self, act: Act, opponents: Sequence[Hashable], rng: np.random.Generator) -> Rollout:
        names, codes = numbered(opponents, len(opponents), "opponents")
        game, tables = self._game, np.stack(_look_up(self._population, names))
        available, lanes = game.available[self._seat], np.arange(len(opponents))
        shape = (len(opponents), self._horizon)
        seen, mine, theirs = (np.zeros(shape, np.int32) for _ in range(3))
        rewards, alive = np.zeros(shape), np.zeros(shape, dtype=bool)
        start = None if game.start is None else game.start.floats
        states: Integers = rng.choice(game.n_states, len(lanes), p=start)
        for t in range(self._horizon):
            lanes, states = lanes[~game.terminal[states]], states[~game.terminal[states]]
            if not len(lanes):
                break
            picked, other = act(states, lanes), choose(tables[codes[lanes], states], rng)
            own = np.where(available[states, picked], picked, available[states].argmax(axis=1))
            joint = (other, own) if self._seat else (own, other)
            rows = np.ravel_multi_index((states, *joint), game.shape)
            seen[lanes, t], mine[lanes, t], theirs[lanes, t] = states, picked, other
            rewards[lanes, t], alive[lanes, t] = self._rewards[rows], True
            states = self._next_states(rows, rng)
        episodes = [Episode(s[on], a[on]) for s, a, on in zip(seen, theirs, alive)]
        return Rollout(Experience(seen, mine, rewards, alive), episodes)


class PettingZooArena:
    """A two-agent PettingZoo environment in which the learner is the agent named `learner`.

    `population` gives each opponent's behaviour, a function of an observation and a generator.
    """

    def __init__(
        self,
        environment: Any,
        population: Mapping[Hashable, Behaviour],
        *,
        learner: str,
        discount: float = 1.0,
    ) -> None:
        names = seats_of(environment, population)
        if learner not in names:
            raise unknown_name("agent", learner, names, "learner")
        if len(names) != 2:
            raise InputError(f"an arena has two agents, but the environment has {names}")
        self._box = environment.action_space(learner)
        self.observations = _space("observations", environment.observation_space(learner))
        self.actions, self.discount = _space("actions", self._box), share(discount, "discount")
        self._environment, self._population = environment, population
        self._names, self._seat = names, names.index(learner)

    def play(self, act: Act, opponents: Sequence[Hashable], rng: np.random.Generator) -> Rollout:
        played, others = [], []
        for lane, behaviour in enumerate(_look_up(self._population, opponents)):
            picked: list[Array] = []

            def learner(observation: Any, _: Any, lane: int = lane, picked: Any = picked) -> Any:
                seen = self.observations.coded(np.reshape(observation, (1, -1)))
                picked.append(act(seen, np.array([lane]))[0])
                if self.actions.discrete:
                    return int(picked[-1])
                return picked[-1].reshape(self._box.shape).clip(self._box.low, self._box.high)

            seated = (behaviour, learner) if self._seat else (learner, behaviour)
            episodes, rewards = play_pettingzoo(
                self._environment, dict(zip(self._names, seated)), rng
            )
            played.append((episodes[self._seat].observations, picked, rewards[self._seat]))
            others.append(episodes[1 - self._seat])
        shape = (len(played), max(len(picked) for _, picked, _ in played))
        experience = Experience(
            self.observations.zeros(*shape),
            self.actions.zeros(*shape),
            np.zeros(shape),
            np.zeros(shape, dtype=bool),
        )
        for lane, (seen, picked, paid) in enumerate(played):
            row: tuple[Any, ...] = (
                self.observations.coded(seen.reshape(len(seen), -1)),
                picked,
                paid,
                True,
            )
            for array, values in zip(experience, row):
                array[lane, : len(picked)] = values
        return Rollout(experience, others)


def _space(name: str, space: Any) -> Space:
    if type(space).__name__ == "Discrete" and space.start == 0:
        return Space(name, int(space.n))
    if type(space).__name__ == "Box":
        return Space.vector(name, int(np.prod(space.shape)))
    raise InputError(f"the learner's {name} must be Discrete from 0 or a Box, not {space!r}")
