"""Logged play as arrays of indices into a game's names."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mairl.files.disk import Location, write_atomically
from mairl.logs.columns import STANDARD, agent_role
from mairl.logs.sheets import guarded, refuse_workbook
from mairl.sampling.counts import Counts
from verify import integers
from verify.errors import InputError, quoted
from verify.game import Game
from verify.integers import Integers, Mask


@dataclass(frozen=True, eq=False, repr=False)
class Steps:
    """What a log and its tally share. -1 stands for an unknown next state or agent."""

    game: Game
    states: Integers  # [N]
    actions: Integers  # [N, n]
    next_states: Integers  # [N]
    agents: Integers | None  # [N, n], positions in `agent_names`
    agent_names: Sequence[str]
    notes: tuple[str, ...]
    names_from_log: bool = field(default=False, kw_only=True)  # so there may be others

    def __len__(self) -> int:
        return len(self.states)

    def take(self, rows: Integers | Mask) -> Steps:
        chosen = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)

        def taken(table: Integers) -> Integers:  # each seat's column stays in one piece
            return table.T.take(chosen, axis=-1).T

        agents = None if self.agents is None else taken(self.agents)
        play = taken(self.states), taken(self.actions), taken(self.next_states), agents
        return Steps(
            self.game, *play, self.agent_names, self.notes, names_from_log=self.names_from_log
        )

    @property
    def rows(self) -> Integers:
        """Each step's row in the game's transitions."""
        return np.asarray(np.ravel_multi_index((self.states, *self.actions.T), self.game.shape))

    @property
    def impossible(self) -> Mask:
        """The steps whose next state has no chance in the game."""
        moves, size = self.game.transitions, self.game.n_states
        possible = moves.row_of_entry * size + moves.indices
        return (self.next_states >= 0) & ~np.isin(self.rows * size + self.next_states, possible)

    def contradiction(self, step: int) -> str:
        after = self.game.states[self.next_states[step]]
        return (
            f"in the game, {self.game.name_row(self.rows[step])} never leads to {quoted(after)};"
            " check the columns and the order of the rows, or pass --estimate-transitions"
            " (in Python, known_transitions=False)"
        )


class Choices(NamedTuple):
    """What was chosen in one seat, by whom and how often."""

    agents: Integers
    states: Integers
    actions: Integers
    times: Integers


@dataclass(frozen=True, eq=False, repr=False)
class Tally(Steps):
    """The distinct steps of a log, and how often each occurs, whoever took them."""

    times: Integers
    by_subject: Mapping[int, Choices]  # for the seats that have ids

    @staticmethod
    def of(
        steps: Steps, times: Integers | None = None, by_subject: Mapping[int, Choices] | None = None
    ) -> Tally:
        game, known = steps.game, dict(by_subject or {})
        for seat, ids in enumerate(() if steps.agents is None else steps.agents.T):
            sizes = len(steps.agent_names) + 1, game.n_states, game.action_counts[seat]
            known[seat] = Choices(*_counted([ids, steps.states, steps.actions[:, seat]], sizes))
        columns = [steps.next_states, steps.states, *steps.actions.T]
        after, states, *actions, times = _counted(columns, (game.n_states + 1, *game.shape), times)
        rest = None, steps.agent_names, steps.notes, times, known
        return Tally(
            game, states, np.array(actions).T, after, *rest, names_from_log=steps.names_from_log
        )

    def choices(self, seat: int) -> Choices:
        anonymous = np.full(len(self), -1), self.states, self.actions[:, seat], self.times
        return self.by_subject.get(seat) or Choices(*anonymous)

    @cached_property
    def counts(self) -> Counts:
        game, known = self.game, self.next_states >= 0
        tables = tuple(np.zeros(mask.shape, np.int64) for mask in game.available)
        for table, own in zip(tables, self.actions.T):
            np.add.at(table, (self.states, own), self.times)
        moves = (self.rows[known], self.next_states[known], self.times[known])
        return Counts.from_entries(game, *moves, tables)

    def __repr__(self) -> str:
        return f"Tally({self.times.sum():,} steps, {len(self):,} distinct)"


@dataclass(frozen=True, eq=False, repr=False)
class Log(Steps):
    """A step per row, grouped by episode and in the order of play."""

    episodes: Integers  # [N], from 0 and never falling
    episode_names: Sequence[Any]

    @property
    def n_episodes(self) -> int:
        return len(self.episode_names)

    @cached_property
    def starts(self) -> Integers:
        """Episode k is the rows from `starts[k]` up to `starts[k + 1]`."""
        return integers.offsets(np.bincount(self.episodes, minlength=self.n_episodes))

    @cached_property
    def tally(self) -> Tally:
        return Tally.of(self)

    @property
    def counts(self) -> Counts:
        return self.tally.counts

    def __repr__(self) -> str:
        return f"Log({len(self):,} steps in {self.n_episodes:,} episodes)"

    def select(self, episodes: Any) -> Log:
        """The log of these episodes, given by position or as a mask, in their present order."""
        chosen = np.zeros(self.n_episodes, dtype=bool)
        try:
            chosen[np.asarray(episodes) if len(episodes) else []] = True
        except (IndexError, TypeError):
            raise InputError(
                f"episodes: expected positions below {self.n_episodes} or a mask,"
                f" got {quoted(episodes)}"
            ) from None
        lengths = np.diff(self.starts)
        return Log(
            **vars(self.take(np.repeat(chosen, lengths))),
            episodes=np.repeat(np.arange(chosen.sum()), lengths[chosen]),
            episode_names=[self.episode_names[k] for k in np.flatnonzero(chosen).tolist()],
        )

    def with_agents(self, names: Any) -> Log:
        """The log with an agent's id in each seat: one row of ids, or a row per episode."""
        shape, given = (self.n_episodes, self.game.n_players), np.asarray(names, dtype=object)
        if given.shape not in (shape, shape[1:]):
            raise InputError(f"agents: expected shape {shape[1:]} or {shape}, got {given.shape}")
        known, codes = np.unique(given.astype(str), return_inverse=True)
        seats = np.broadcast_to(codes.astype(np.int32).reshape(given.shape), shape)
        return replace(
            self,
            agents=np.repeat(seats.T, np.diff(self.starts), axis=1).T,
            agent_names=tuple(known.tolist()),
        )

    @staticmethod
    def concatenate(logs: Sequence[Log]) -> Log:
        """One log after another, with the episodes numbered afresh."""
        forms = {(log.game.states, log.game.players, log.game.actions) for log in logs}
        if len(forms) != 1:
            raise InputError("logs: expected one or more logs of the same game")
        names = sorted({name for log in logs for name in log.agent_names})
        codes = {name: code for code, name in enumerate(names)}
        agents = [
            np.full(log.actions.shape, -1, np.int32)
            if log.agents is None
            else np.array([*map(codes.get, log.agent_names), -1], np.int32)[log.agents]
            for log in logs
        ]
        firsts = np.cumsum([0] + [log.n_episodes for log in logs]).tolist()
        return Log(
            logs[0].game,
            np.concatenate([log.states for log in logs]),
            np.concatenate([log.actions for log in logs]),
            np.concatenate([log.next_states for log in logs]),
            np.concatenate(agents) if names else None,
            tuple(names),
            tuple(dict.fromkeys(note for log in logs for note in log.notes)),
            np.concatenate([log.episodes.astype(int) + k for log, k in zip(logs, firsts)]),
            range(firsts[-1]),
            names_from_log=any(log.names_from_log for log in logs),
        )

    def to_frame(self) -> pl.DataFrame:
        """The log as a Polars data frame, with the columns of its CSV file."""
        return self._frame(str)

    def save(self, path: Location) -> None:
        """Write it as CSV, or as Parquet or gzipped CSV if the name says so."""
        refuse_workbook(Path(path), "a log is written as .csv, .csv.gz or .parquet")
        if (suffix := Path(path).suffix.lower()) == ".parquet":
            write_atomically(path, self.to_frame().write_parquet)
        else:
            zipping: Any = {"compression": "gzip"} if suffix == ".gz" else {}
            write_atomically(path, partial(self._frame(guarded).write_csv, **zipping))

    def _frame(self, spell: Any) -> pl.DataFrame:
        game = self.game
        for player in (player for player in game.players if player in STANDARD):
            raise InputError(f"player {quoted(player)}: a log's own column has that name")

        def named(codes: Integers, names: Sequence[str]) -> pl.Series:
            spellings = [*map(spell, names)]
            return pl.Series([*spellings, None], dtype=pl.Enum(spellings)).gather(codes)

        names = self.episode_names
        is_numbered = names == range(len(names))
        episodes = self.episodes if is_numbered else named(self.episodes, [*map(str, names)])
        columns = {"episode": episodes, "state": named(self.states, game.states)}
        for player, own, actions in zip(game.players, self.actions.T, game.actions):
            columns[spell(player)] = named(own, actions)
        columns["next_state"] = named(self.next_states, game.states)
        for player, seat in zip(game.players, () if self.agents is None else self.agents.T):
            columns[spell(agent_role(player))] = named(seat, self.agent_names)
        return pl.DataFrame(columns)


def _counted(
    columns: Sequence[Integers], sizes: Sequence[int], times: Integers | None = None
) -> list[Integers]:
    """The distinct rows of these columns, then their counts. The first column runs from -1."""
    room = math.prod(sizes)
    keys: Integers = np.zeros(len(columns[0]), np.int32 if room < 2**31 else np.int64)
    for column, size in zip((columns[0] + 1, *columns[1:]), sizes):
        keys *= size
        keys += column
    if room <= 4 * len(keys):
        distinct = np.flatnonzero(totals := np.bincount(keys, times))
        totals = totals[distinct]
    elif times is None:
        distinct, totals = np.unique(keys, return_counts=True)
    else:
        distinct, places = np.unique(keys, return_inverse=True)
        totals = np.bincount(places, times)
    first, *others = np.unravel_index(distinct, sizes)
    return [first - 1, *others, totals.astype(np.int64)]
