"""A game, its reward and its policy as tables. Entries may be numbers or formulas."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np

from mairl.teaching.documents import (
    Block,
    Inline,
    Math,
    Paragraph,
    Parameter,
    Table,
    counted,
    joined,
)
from verify.game import Game
from verify.names import listed
from verify.play import JointPolicy, Policy
from verify.problem import Problem
from verify.rationals import Rationals
from verify.symbolic.formulas import Formula
from verify.symbolic.model import Model

MOST_ROWS = 48
_MOST_COLUMNS = 6  # of a payoff matrix
_MOST_OUTCOMES = 6


@dataclass(frozen=True)
class Entries:
    """The parts of a problem, with `token` to make any entry fit for a line of mathematics."""

    game: Game
    discount: Any
    following: Callable[[int], Mapping[int, Any]]  # the next states of a row
    reward: Any
    policy: Any  # a table per player, or a joint table
    start: Any
    token: Callable[[Any], Any] = lambda entry: entry

    @staticmethod
    def of(game: Game, policy: Policy | None = None, reward: Any = None) -> Entries:
        def following(row: int) -> dict[int, Any]:
            ((first, last),) = pairwise(game.transitions.indptr[row : row + 2].tolist())
            chances = game.transitions.data[first:last].tolist()
            return dict(zip(game.transitions.indices[first:last].tolist(), chances))

        tables = policy.table if isinstance(policy, JointPolicy) else policy and list(policy)
        return Entries(game, game.discount, following, reward, tables, game.start)

    @staticmethod
    def of_model(model: Model) -> Entries:
        def token(ratio: Any) -> Any:
            return Formula.of(model.field, ratio).plainest

        policy = model.joint if isinstance(model.problem.policy, JointPolicy) else model.own
        parts = model.discount, model.chances.__getitem__, model.rewards, policy, model.start
        return Entries(model.game, *parts, token)

    def lottery(self, outcomes: Iterable[tuple[str, Any]]) -> Inline:
        """Names with their chances, or one sure name."""
        possible = list(islice((pair for pair in outcomes if pair[1]), _MOST_OUTCOMES + 1))
        if len(possible) == 1 and self.token(possible[0][1]) == 1:
            return possible[0][0]
        shown: list[Inline] = [[f"{n}: ", Math.of(self.token(p))] for n, p in possible]
        return joined(shown[:_MOST_OUTCOMES] + ["..."] * (len(shown) > _MOST_OUTCOMES), "; ")

    def payoffs(self, index: tuple[int, ...]) -> Inline:
        players = range(self.game.n_players)
        return joined(Math.of(self.token(self.reward[(player, *index)])) for player in players)


def introduction(entries: Entries) -> Paragraph:
    game = entries.game
    parts: list[Any] = [f"{counted(game.n_players, 'player')} ({listed(game.players)})"]
    if game.one_shot and entries.token(entries.discount) == 0:
        return Paragraph([*parts, " choose at the same time, once." if game.n_players > 1 else "."])
    parts += [f" and {counted(game.n_states, 'state')}. The discount is "]
    parts += [Math.of(entries.token(entries.discount)), "."]
    if entries.start is not None:
        is_exact = isinstance(entries.start, Rationals)
        possible = np.flatnonzero(entries.start.signs if is_exact else entries.start).tolist()
        origins = ((game.states[s], entries.start[s]) for s in possible)
        parts += [" Play starts in ", *joined([entries.lottery(origins)]), "."]
    if game.terminal.any():
        ends = listed([game.states[state] for state in np.flatnonzero(game.terminal)])
        parts.append(f" It ends in {ends}, where every value is 0.")
    return Paragraph(parts)


def settings(problem: Problem, unknown: Sequence[str] = ()) -> Iterator[Block]:
    fixed = [(name, value) for name, value in problem.parameters.items() if name not in unknown]
    if fixed:
        shown = (Math.of(Parameter(name), "==", value) for name, value in fixed[:MOST_ROWS])
        yield Paragraph(["Parameters: ", *joined(shown), ", ..." if fixed[MOST_ROWS:] else "."])


def rules(entries: Entries) -> Iterator[Block]:
    game = entries.game
    order = f"({', '.join(game.players)})"
    is_matrix = game.n_players == 2 and game.n_states == 1 and game.all_playable
    if is_matrix and entries.reward is not None and max(game.action_counts) <= _MOST_COLUMNS:
        corner = f"{game.players[0]} \\ {game.players[1]}"
        rows = [
            [name, *(entries.payoffs((0, own, other)) for other in range(game.action_counts[1]))]
            for own, name in enumerate(game.actions[0])
        ]
        yield Table([corner, *game.actions[1]], rows)
        return
    playable = np.flatnonzero(game.playable)
    columns: dict[str, list[Inline]] = {}
    for row in playable[:MOST_ROWS].tolist():
        state, *joint = index = tuple(map(int, np.unravel_index(row, game.shape)))
        cells: dict[str, Inline] = {"state": game.states[state]} if game.n_states > 1 else {}
        cells[f"actions {order}"] = _joint_name(game, joint)
        if entries.reward is not None:
            cells["rewards"] = entries.payoffs(index)
        if game.n_states > 1:
            targets = entries.following(row).items()
            cells["next state"] = entries.lottery((game.states[k], p) for k, p in targets)
        for title, cell in cells.items():
            columns.setdefault(title, []).append(cell)
    if columns:
        yield Table(list(columns), list(zip(*columns.values())))
    yield from left_out(len(playable) - MOST_ROWS, "row")


def policy(entries: Entries) -> Iterator[Block]:
    game, rows = entries.game, []
    is_joint = not isinstance(entries.policy, list)
    live = np.flatnonzero(~game.terminal)
    for state in live[:MOST_ROWS].tolist():
        if is_joint:
            chances = (
                (f"({_joint_name(game, joint)})", entries.policy[(state, *joint)])
                for joint in np.ndindex(game.action_counts)
            )
            cells = [entries.lottery(chances)]
        else:
            own = zip(game.actions, entries.policy)
            cells = [entries.lottery(zip(names, table[state])) for names, table in own]
        rows.append([game.states[state]] * (game.n_states > 1) + cells)
    header = ["the signal draws"] if is_joint else [f"{name} plays" for name in game.players]
    yield Table(["state"] * (game.n_states > 1) + header, rows)
    yield from left_out(len(live) - MOST_ROWS, "state")


def left_out(count: int, noun: str) -> Iterator[Block]:
    if count > 0:
        yield Paragraph(f"That leaves out {counted(count, f'more {noun}')}.")


def _joint_name(game: Game, joint: Sequence[int]) -> str:
    return ", ".join(names[action] for names, action in zip(game.actions, joint))
