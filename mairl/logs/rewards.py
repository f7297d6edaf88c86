"""The reward as an affine function of its unknown parameters: R = R0 + Σ θ_k Φ_k."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from verify.arguments import Number, positive
from verify.errors import InputError, TooLarge, quoted, unknown_name
from verify.feasible.parametric import affine_reward, reward_parameters
from verify.game import Game
from verify.integers import Floats
from verify.names import Names
from verify.play import as_reward
from verify.problem import Problem

_LARGEST = 1e50
_FAR = 1e11  # times the known rewards


@dataclass(frozen=True, eq=False)
class RewardModel:
    """`tables[player, 0]` is R0 and `tables[player, 1 + k]` is Φ_k, over the game's rows.

    `players` are those whose play is to be explained. The bound on rewards is
    `limits @ (1, θ) <= 0`.
    """

    game: Game
    names: tuple[str, ...]
    tables: Floats
    players: tuple[int, ...]
    limits: Floats

    @staticmethod
    def of(
        problem: Problem | Game,
        unknown: str | Sequence[str] | None,
        features: Mapping[str, Any] | None,
        players: Any,
        bound: Number | None,
    ) -> RewardModel:
        if not isinstance(problem, Problem | Game):
            raise InputError(f"problem: expected a Problem, got a {type(problem).__name__}")
        problem = Problem(problem) if isinstance(problem, Game) else problem
        game, (names, parts) = problem.game, _parts(problem, unknown, features)
        tables = np.stack([part.reshape(game.n_players, -1) for part in parts], axis=1)
        for name, size in zip(("the reward", *map(quoted, names)), abs(tables).max(axis=(0, 2))):
            if size and not 1 / _LARGEST <= size <= _LARGEST:
                raise TooLarge(f"{name}: for a log, its size must lie between 1e-50 and 1e50")
        limits = np.zeros((0, len(parts)))
        if bound is not None:
            limits = _limits(game, tables, positive(bound, "bound"))
        return RewardModel(game, names, tables, _players(game, players), limits)

    def opened(self, box: Floats, slack: float) -> Floats:
        """The box without ends so far out that only rounding among redundant features set them."""
        sizes = abs(self.tables).max(axis=(0, 2))
        scale = max(sizes[0], slack, abs(self.limits[:, 0]).max(initial=0))
        is_far = abs(box) > _FAR * scale / np.maximum(sizes[1:], 1 / _LARGEST)
        return np.where(is_far & (scale > 0), [[-np.inf], [np.inf]], box)


def _parts(problem: Problem, unknown: Any, features: Any) -> tuple[tuple[str, ...], list[Floats]]:
    game = problem.game
    if not isinstance(features, Mapping | None):
        raise InputError(f"features: expected {{name: reward table}}, got {quoted(features)}")
    if problem.reward is None and not (features or unknown):
        raise InputError("the game has no reward to explain play with; give one, or features=")
    if unknown is None:
        unknown = reward_parameters(problem) if problem.parameters and not features else ()
    names: tuple[str, ...] = ()
    known = [*problem.parameters, *problem.definitions]
    parts = [np.zeros((game.n_players, *game.shape)) if problem.reward is None else problem.reward]
    if not (isinstance(unknown, list | tuple) and not unknown):
        names = tuple(Names.of([unknown] if isinstance(unknown, str) else unknown, "unknown"))
        for name in (name for name in names if name not in known):
            raise unknown_name("parameter", name, known, "unknown")
        offset, slopes = affine_reward(problem.replace(policy=None), names)
        parts = [offset, *slopes]
    if features:
        names = tuple(Names.of([*names, *features], "features"))
        for name, table in features.items():
            try:
                parts.append(as_reward(game, table))
            except InputError as error:
                raise InputError(f"feature {quoted(name)}, {error}") from None
    return names, [np.where(game.playable, np.asarray(part, float), 0) for part in parts]


def _players(game: Game, players: Any) -> tuple[int, ...]:
    if players is None:
        return tuple(range(game.n_players))
    listed = players if isinstance(players, list | tuple) else [players]
    if not listed:
        raise InputError("players: the list is empty; name at least one")
    return tuple(sorted({game.players.find(player, "player", "players") for player in listed}))


def _limits(game: Game, tables: Floats, bound: float) -> Floats:
    entries = tables.swapaxes(1, 2).reshape(-1, tables.shape[1])
    is_free = entries[:, 1:].any(axis=1)
    for entry in np.flatnonzero(~is_free & (abs(entries[:, 0]) > bound * (1 + 1e-15)))[:1]:
        player, row = divmod(entry, tables.shape[2])
        raise InputError(
            f"bound: {bound:g} is too small, as the reward of {quoted(game.players[player])} at"
            f" {game.name_row(row)} is {entries[entry, 0]:g}"
        )
    distinct = np.unique(entries[is_free], axis=0)
    limits = np.concatenate([distinct, -distinct])
    limits[:, 0] -= bound
    return limits
