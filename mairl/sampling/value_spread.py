"""How far the estimated values can differ, over all rewards with |R| <= 1.

The policy's value is V^ = G r, where r is the mean reward and G the discounted occupancy of live
states. So |c V^| <= |c G|_1 for any weights c, and two states' values differ by at most
d(x, y) = |G(x, .) - G(y, .)|_1. In a game that mixes fast, this is near 2 whatever the discount.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from mairl.sampling.choices import Choices, discounted
from mairl.sampling.worst_row import horizon
from verify.game import Game
from verify.integers import Floats, Mask

MOST_STATES_COMPARED = 1024  # all pairs of states cost S^3
_BLOCK_ENTRIES = 2_000_000


@dataclass(frozen=True)
class ValueSpread:
    """Upper bounds. Those by row are about V^ at the next state, under the row's frequencies."""

    span: float
    variance: Floats
    reach: Floats  # from its mean to the value of any state
    offset: Floats  # from its mean to the mean after the policy's own actions


def value_spread(game: Game, rows: Any, following: Choices, relevant: Mask) -> ValueSpread:
    """`rows` are the estimated transitions. Only the relevant ones get sharp bounds."""
    live = (~game.terminal).astype(float)
    if game.n_states > MOST_STATES_COMPARED:
        size = following.totals(live[:, None])[:, 0]
        span = np.full(rows.shape[0], 2 * size.max())
        return ValueSpread(float(span[0]), span**2, rows @ size + size.max(), span)
    from scipy.spatial.distance import pdist, squareform

    moves = following.moves
    dense = moves if isinstance(moves, np.ndarray) else moves.toarray()
    occupancy = np.ascontiguousarray(discounted(dense, following.discount, np.diag(live)))
    rounding = 2.0**-50 * game.n_states * horizon(game) ** 2  # of that solve
    distance = squareform(pdist(occupancy, "cityblock") + rounding)
    squares, usual = distance**2, moves @ occupancy
    offset = np.full(rows.shape[0], distance.max())
    variance, needed = offset**2, np.flatnonzero(relevant)
    for block in np.array_split(needed, 1 + len(needed) * game.n_states // _BLOCK_ENTRIES):
        chances = rows[block]
        variance[block] = (chances * (chances @ squares)).sum(axis=1) / 2
        offset[block] = abs(chances @ occupancy - usual[block // game.n_joint]).sum(axis=1)
    reach = rows @ distance.max(axis=1)
    return ValueSpread(float(distance.max()), variance, reach, offset + rounding)
