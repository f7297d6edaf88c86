"""Matches from PettingZoo environments and from logs."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mairl.embeddings.checks import Floats, Integers, generator, listed, require
from mairl.embeddings.episodes import Episode, Steps
from mairl.embeddings.graph import InteractionGraph, Match
from mairl.progress import progress
from verify.errors import InputError, quoted, unknown_name

if TYPE_CHECKING:
    from mairl.logs.log import Log

Behaviour = Callable[[Any, np.random.Generator], Any]  # (observation, generator) -> action


def seats_of(environment: Any, population: Mapping[Hashable, Behaviour]) -> list[str]:
    """The environment's agents, after checking that it and the population can play."""
    if isinstance(environment, type) or not hasattr(environment, "possible_agents"):
        raise InputError(
            "environment must be a PettingZoo environment, as made by parallel_env() or env(), "
            f"not {quoted(environment)}"
        )
    require(population, Mapping, "population")
    for name, behaviour in population.items():
        if not callable(behaviour):
            raise InputError(
                f"population: {quoted(name)} must be a function (observation, rng) -> action, "
                f"not {quoted(behaviour)}"
            )
    return list(environment.possible_agents)


def play_pettingzoo(
    environment: Any, behaviours: Mapping[str, Behaviour], rng: np.random.Generator
) -> tuple[list[Episode], list[Floats]]:
    """Each agent's episode and the reward after each of its actions, in `behaviours`' order."""
    seen: dict[str, list[Any]] = {name: [] for name in behaviours}
    done: dict[str, list[Any]] = {name: [] for name in behaviours}
    paid: dict[str, list[float]] = {name: [] for name in behaviours}

    def act(name: str, observation: Any) -> Any:
        action = behaviours[name](observation, rng)
        seen[name].append(_flat(environment.observation_space, name, observation))
        done[name].append(_flat(environment.action_space, name, action))
        paid[name].append(0.0)
        return action

    def pay(name: str, reward: float) -> None:
        if paid[name]:
            paid[name][-1] += reward

    first = environment.reset(seed=int(rng.integers(2**31)))
    if hasattr(environment, "agent_iter"):  # agents take turns
        for name in environment.agent_iter():
            observation, reward, terminated, truncated, _ = environment.last()
            pay(name, reward)
            environment.step(None if terminated or truncated else act(name, observation))
    else:
        observations = first[0]
        while environment.agents:
            actions = {name: act(name, observations[name]) for name in environment.agents}
            observations, rewards, *_ = environment.step(actions)
            for name, reward in rewards.items():
                pay(name, reward)
    episodes = [Episode(np.array(seen[name]), np.array(done[name])) for name in behaviours]
    return episodes, [np.array(paid[name]) for name in behaviours]


def _flat(space_of: Callable[[str], Any], name: str, value: Any) -> Any:
    """A copy, as environments reuse their arrays; composite values become one vector."""
    if isinstance(value, Mapping | tuple):
        from gymnasium.spaces import flatten

        return flatten(space_of(name), value)
    return np.array(value)


def from_pettingzoo(
    environment: Any,
    population: Mapping[Hashable, Behaviour],
    pairings: Iterable[Sequence[Hashable]],
    *,
    seed: int = 0,
) -> InteractionGraph:
    """Play one match per pairing in a parallel or turn-based environment.

    A pairing names a member of `population` for each of the environment's `possible_agents`.
    """
    names, rng, matches = seats_of(environment, population), generator(seed), []
    seated = [listed(one, f"pairings[{k}]") for k, one in enumerate(listed(pairings, "pairings"))]
    for k, pairing in enumerate(seated):
        if len(pairing) != len(names):
            raise InputError(
                f"pairings[{k}] is {quoted(pairing)}; name an agent for each of {names}"
            )
        for agent in pairing:
            if agent not in population:
                raise unknown_name("agent", agent, map(str, population), f"pairings[{k}]")
    with progress(total=len(seated), description="matches") as bar:
        for pairing in seated:
            behaviours = {name: population[agent] for name, agent in zip(names, pairing)}
            episodes, rewards = play_pettingzoo(environment, behaviours, rng)
            returns = tuple(float(paid.sum()) for paid in rewards)
            matches.append(Match(pairing, tuple(episodes), returns))
            bar.update(1)
    return InteractionGraph(matches)


def lineups(log: Log) -> Integers:
    """The agent in each seat of each episode, by its place in `log.agent_names`; -1 for no id."""
    if log.agents is None or log.agents.max() < 0:
        example = quoted(f"{log.game.players[0]}_id")
        raise InputError(f"the log does not say who played: add a column of ids such as {example}")
    seated = log.agents[log.starts[:-1]].astype(np.int64)
    for row, seat in np.argwhere(seated[log.episodes] != log.agents)[:1]:
        episode, player = log.episode_names[log.episodes[row]], log.game.players[seat]
        raise InputError(f"episode {quoted(episode)}: the id of {quoted(player)} changes midway")
    return seated


def from_log(log: Any, game: Any = None, *, columns: Any = None) -> InteractionGraph:
    """The matches of a log, read as `mairl.logs.read_log` reads it.

    States and actions are numbered as in the game. A seat without an id is filled by an agent
    named after the player. Given a problem with rewards, the matches have returns.
    """
    from mairl.logs.reader import read_log

    played = read_log(log, game, columns=columns)
    seated, starts, players = lineups(played), played.starts, played.game.players
    reward = getattr(game, "reward", None)
    totals: Iterable[Any] = [None] * len(seated)
    if reward is not None:
        earned = reward.floats.reshape(len(players), -1)[:, played.rows]
        totals = zip(*np.add.reduceat(earned, starts[:-1], axis=1).tolist())
    agents = (
        [played.agent_names[k] if k >= 0 else player for k in ids]
        for player, ids in zip(players, seated.T.tolist())
    )
    episodes = (Steps(played.states, own, starts).episodes() for own in played.actions.T)
    return InteractionGraph(map(Match, zip(*agents), zip(*episodes), totals))
