"""Strategies for the policies of a given game."""

from __future__ import annotations

from collections.abc import Sequence

from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy

from proofs_checks.strategies.tables import game_axes, kinds_of, normalised, weights
from proofs_checks.strategies.transcript import STATES
from verify.game import Game
from verify.play import JointPolicy
from verify.rationals import Rationals


def policies(game: Game, *, kind: str = "any") -> SearchStrategy[tuple[Rationals, ...]]:
    """A table [s, a] per player.

    `kind` is "pure", "mixed" (every available action has a chance), "uniform" (the actions played
    tie in probability) or "any", under which each player has a kind of its own.
    """
    return st.composite(draw_policy)(game, kinds_of(kind))


def joint_policies(game: Game, *, kind: str = "any") -> SearchStrategy[JointPolicy]:
    """Correlated policies, of the same kinds as `policies`."""
    return st.composite(draw_joint_policy)(game, kinds_of(kind))


def draw_policy(draw: DrawFn, game: Game, kinds: Sequence[str]) -> tuple[Rationals, ...]:
    return tuple(
        normalised(weights(draw, own, kinds, (STATES, k))) for k, own in enumerate(game.available)
    )


def draw_joint_policy(draw: DrawFn, game: Game, kinds: Sequence[str]) -> JointPolicy:
    allowed = game.playable.reshape(game.n_states, -1).copy()
    allowed[game.terminal, 0] = True
    drawn = weights(draw, allowed, kinds, game_axes(game.n_players), game.shape)
    return JointPolicy(normalised(drawn).reshape(game.shape))
