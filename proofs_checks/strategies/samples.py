"""Strategies for sample counts: any that the law could give, however unlikely."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy

from proofs_checks.strategies.tables import pick, table
from verify.arguments import whole
from verify.bellman import require_product
from verify.game import Game
from verify.integers import Integers, Mask
from verify.play import as_policy
from verify.rationals import Rationals

if TYPE_CHECKING:
    from mairl.sampling import Counts

_TALLIES = (0, 1, 2, 0, 1, 3, 5, 10)


def sample_counts(law: Any, *, scale: int = 100) -> SearchStrategy[Integers]:
    """How often each outcome was seen, shaped like `law`: never one whose chance is 0.

    A count is at most 10 times `scale`, and a row may have no sample at all.
    """
    return st.composite(_draw_tallies)(Rationals.of(law, "law").signs > 0, whole(scale, "scale"))


def counts(game: Game, policy: Any, *, scale: int = 100) -> SearchStrategy[Counts]:
    """The `mairl.sampling.Counts` of samples from a game and its experts."""
    own = require_product(game, as_policy(game, policy))
    return _counts(game, own, whole(scale, "scale"))


def _draw_tallies(draw: DrawFn, possible: Mask, scale: int) -> Integers:
    tallies = np.zeros(possible.shape, dtype=np.int64)
    tallies[possible] = table(draw, (int(possible.sum()),), _TALLIES)
    return tallies * pick(draw, (1, 1, min(scale, 10), scale))


@st.composite
def _counts(draw: DrawFn, game: Game, policy: tuple[Rationals, ...], scale: int) -> Counts:
    from scipy.sparse import csr_array

    from mairl.sampling import Counts

    moves = (game.transitions.dense().signs > 0) & game.playable.reshape(-1, 1)
    actions = [(own.signs > 0) & ~game.terminal[:, None] for own in policy]
    return Counts(
        game,
        csr_array(_draw_tallies(draw, moves, scale)),
        tuple(_draw_tallies(draw, possible, scale) for possible in actions),
    )
