"""From a mixed log to the rewards of each kind of agent, against each kind of opponent.

The episodes are dealt into two halves without looking at the play. The first half sorts each
seat's agents into kinds. In the second, the episodes between one pair of kinds are treated as a
log of their own, by `mairl.logs.infer`. As the kinds are fixed before those episodes are read,
each pair's statements keep their confidence, provided that the agents placed in a kind do play
one policy. Agents that the first half cannot place are left out, and the proviso is tested.

With more than two seats, a "pair" has a kind for each seat.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mairl.embeddings import mixture, wording
from mairl.embeddings.checks import Integers
from mairl.embeddings.episodes import Steps
from mairl.embeddings.sources import lineups
from mairl.logs import Inference, Log, infer, read_log
from mairl.parallel import run_all
from verify.arguments import Number, probability, whole
from verify.errors import InputError, quoted, unknown_name
from verify.game import Game
from verify.problem import Problem

if TYPE_CHECKING:
    from mairl.feasible import FeasibleSet

METHODS = ("counts", "embeddings")
CERTAINTY = 0.99  # that an agent needs to count as of its kind
_UNPLACED = -1


@dataclass(frozen=True, eq=False)
class Kind:
    """Agents of one seat who played alike in the episodes that chose the kinds."""

    player: str
    number: int  # from 1, the largest kind first
    agents: tuple[str, ...] = field(repr=False)  # empty for a seat without ids
    counts: Integers = field(repr=False)  # [state, action], in those episodes
    is_mixed: bool  # the other episodes show, at level delta, that these agents differ

    @property
    def name(self) -> str:
        return f"{self.player} {self.number}"


@dataclass(frozen=True, eq=False)
class Pair:
    """What the held-out episodes between some kinds, one in each seat, show."""

    kinds: tuple[Kind, ...]
    episodes: int
    inferences: dict[str, Inference] = field(
        repr=False
    )  # by the player whose rewards they are about
    problem: Problem | Game | None = field(repr=False)

    @property
    def policy(self) -> Any:
        return next(iter(self.inferences.values())).policy

    @property
    def ranges(self) -> dict[str, Any]:
        """For each player, the confidence ranges of the parameters that its kind may have."""
        return {player: inference.ranges for player, inference in self.inferences.items()}

    def feasible_set(self, player: str, **options: Any) -> FeasibleSet:
        """The rewards under which `player`'s kind best responds, taking frequencies as exact.

        The options are those of `mairl.feasible_set`. Unlike `ranges`, the set makes no allowance
        for chance, other than a `slack` that you give it.
        """
        from mairl.feasible import feasible_set

        estimate = next(iter(self.inferences.values())).estimate
        if self.problem is None:
            raise InputError("a feasible set needs the game; pass it to infer_kinds")
        for state in estimate.unvisited[:1]:
            raise InputError(f"these kinds never met in state {quoted(state)}; use `ranges`")
        policy = estimate.counts.estimated_policy()
        return feasible_set(self.problem, policy=policy, players=[player], **options)


@dataclass(frozen=True, eq=False, repr=False)
class KindsInference:
    game: Game
    kinds: dict[str, tuple[Kind, ...]]  # by player
    unplaced: dict[str, tuple[str, ...]]  # by player
    pairs: tuple[Pair, ...]
    choosing: Integers  # the episodes that chose the kinds, by position in the log
    held_out: Integers
    delta: float
    notes: tuple[str, ...]

    def pair(self, *numbers: int) -> Pair:
        """The pair with these kinds, by number, in the order of the seats."""
        met = {tuple(kind.number for kind in pair.kinds): pair for pair in self.pairs}
        if numbers not in met:
            raise InputError(f"no held-out episode has the kinds {numbers}; there are {list(met)}")
        return met[numbers]

    def to_dict(self) -> dict[str, Any]:
        return wording.data(self)

    def __repr__(self) -> str:
        return wording.text(self)


def infer_kinds(
    log: Any,
    problem: Problem | Game | None = None,
    *,
    kinds: int | Mapping[str, int] | None = None,
    by: str = "counts",
    players: str | Sequence[str] | None = None,
    columns: Any = None,
    delta: Number = 0.05,
    seed: Number = 0,
    executor: Executor | None = None,
    **options: Any,
) -> KindsInference:
    """Find the kinds of agent in a log with agent ids, and infer the rewards of each.

    `kinds` fixes their number, for every seat or by player. `by="embeddings"` groups agents by
    policy embeddings, which needs JAX. `players` are the seats whose rewards are wanted. The
    other options (`unknown`, `features`, `bound`, `slack`, ...) are those of `mairl.infer`.
    """
    if by not in METHODS:
        raise unknown_name("method", by, METHODS, "by")
    for name in ("symmetric", "both_views"):
        if options.pop(name, False) is not False:
            raise InputError(f"{name}: kinds are found seat by seat, so the seats cannot be pooled")
    played, risk, seed = (
        read_log(log, problem, columns=columns),
        probability(delta, "delta"),
        whole(seed, "seed", 0),
    )
    game, seated = played.game, lineups(played)
    numbers, explained = _numbers(game, kinds), _players(game, players)
    if played.n_episodes < 2:
        raise InputError("the log has one episode; kinds need some to choose them and some to test")
    chooses = _deal(seated, np.random.default_rng(seed))

    found, unplaced, labels = {}, {}, np.zeros_like(seated)
    for seat, player in enumerate(game.players):
        sorter = _Seat(played, seat, seated[:, seat], chooses)
        found[player], unplaced[player], labels[:, seat] = sorter.sort(
            numbers[seat], by, risk, seed
        )
    usable = ~chooses & (labels != _UNPLACED).all(axis=1)
    meetings = np.unique(labels[usable], axis=0)
    logs = [played.select(usable & (labels == meeting).all(axis=1)) for meeting in meetings]
    job = functools.partial(
        _inferences, problem, explained, {"delta": delta, "seed": seed} | options
    )
    pairs = tuple(
        Pair(
            tuple(found[p][k] for p, k in zip(game.players, meeting)),
            part.n_episodes,
            result,
            problem,
        )
        for meeting, part, result in zip(
            meetings, logs, run_all(job, logs, executor, description="pairs")
        )
    )
    halves = np.flatnonzero(chooses), np.flatnonzero(~chooses)
    return KindsInference(game, found, unplaced, pairs, *halves, risk, played.notes)


def _numbers(game: Game, kinds: Any) -> list[int | None]:
    numbers: list[int | None] = [None] * game.n_players
    for player, number in (
        kinds if isinstance(kinds, Mapping) else dict.fromkeys(game.players, kinds)
    ).items():
        seat = game.players.find(player, "player", "kinds")
        numbers[seat] = None if number is None else whole(number, "kinds", 1)
    return numbers


def _players(game: Game, players: Any) -> list[str]:
    if players is None:
        return list(game.players)
    listed = players if isinstance(players, list | tuple) else [players]
    if not listed:
        raise InputError("players: the list is empty; name at least one")
    return [game.players[game.players.find(player, "player", "players")] for player in listed]


def _inferences(
    problem: Any, players: list[str], options: dict[str, Any], log: Log
) -> dict[str, Inference]:
    part = replace(log, notes=())
    return {
        player: infer(part, problem, players=None if problem is None else [player], **options)
        for player in players
    }


def _deal(seated: Integers, rng: np.random.Generator) -> np.ndarray:
    """Marks every other episode of each agent, in random order, in the seat with the most ids."""
    busiest = max(seated.T, key=lambda ids: len(np.unique(ids)))
    order = np.lexsort((rng.random(len(seated)), busiest))
    chooses = np.zeros(len(seated), dtype=bool)
    chooses[order[::2]] = True
    return chooses


class _Seat:
    """One seat's steps. Episodes without an id there count as those of one more agent."""

    def __init__(self, log: Log, seat: int, ids: Integers, chooses: np.ndarray) -> None:
        self._log, self._player, self._chooses = log, log.game.players[seat], chooses
        self._ids, self._agent_of_episode = np.unique(ids, return_inverse=True)
        self._agents, self._first = self._agent_of_episode[log.episodes], chooses[log.episodes]
        self._states, self._actions = (
            log.states.astype(np.int64),
            log.actions[:, seat].astype(np.int64),
        )
        self._shape = (log.game.n_states, log.game.action_counts[seat])

    def sort(
        self, number: int | None, by: str, delta: float, seed: int
    ) -> tuple[tuple[Kind, ...], tuple[str, ...], Integers]:
        """The kinds, the agents left unplaced, and each episode's kind."""
        seen, codes = np.unique(self._agents[self._first], return_inverse=True)
        steps = (self._states[self._first], self._actions[self._first])
        tallies = mixture.Tallies(codes, *steps, (len(seen), *self._shape))
        is_lone = len(self._ids) == 1
        vectors = self._embedded(seen, seed) if by == "embeddings" and len(seen) > 1 else None
        try:
            found = mixture.partition(
                tallies, seen, kinds=None if is_lone else number, embeddings=vectors, seed=seed
            )
        except InputError as error:
            raise InputError(f"player {quoted(self._player)}: {error}") from None
        label_of = np.full(len(self._ids), _UNPLACED)
        if len(found) == 1:  # then even an agent who was not seen can only be of that kind
            label_of[:] = 0
        elif (sure := found.certainty >= CERTAINTY).any():
            label_of[seen[sure]] = mixture.largest_first(found.labels[sure])
        kinds = tuple(self._kind(k + 1, label_of == k, delta) for k in range(label_of.max() + 1))
        return kinds, self._names(label_of == _UNPLACED), label_of[self._agent_of_episode]

    def _names(self, chosen: np.ndarray) -> tuple[str, ...]:
        return tuple(self._log.agent_names[k] for k in self._ids[chosen].tolist() if k >= 0)

    def _kind(self, number: int, members: np.ndarray, delta: float) -> Kind:
        rows, (n_states, n_actions) = members[self._agents], self._shape
        keys, visit = np.unique(
            self._agents[rows] * n_states + self._states[rows], return_inverse=True
        )
        later, earlier = halves = np.zeros((2, len(keys), n_actions), dtype=np.int64)
        np.add.at(halves, (self._first[rows].astype(int), visit, self._actions[rows]), 1)
        counts = np.zeros(self._shape, dtype=np.int64)
        np.add.at(counts, keys % n_states, earlier)
        evidence = mixture.log_evidence_of_differences(earlier, later, keys % n_states)
        return Kind(
            self._player, number, self._names(members), counts, evidence >= -math.log(delta)
        )

    def _embedded(self, seen: Integers, seed: int) -> Any:
        from mairl.embeddings.training import fit

        everything = Steps(self._states, self._actions, self._log.starts).episodes()
        episodes = [everything[k] for k in np.flatnonzero(self._chooses)]
        agents = self._agent_of_episode[self._chooses]
        sizes = dict(zip(("n_observations", "n_actions"), self._shape))
        vectors = fit(episodes, agents, seed=seed, **sizes).embed_agents(episodes, agents)  # type: ignore[arg-type]
        return np.stack([vectors[agent] for agent in seen.tolist()])
