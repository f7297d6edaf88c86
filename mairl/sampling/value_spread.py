"""How far the estimated values can differ, over all rewards with |R| <= 1.

The policy's value is V^ = G r, where r is the mean reward and G the discounted occupancy of live
states. So |c V^| <= |c G|_1 for any weights c, and two states' values differ by at most
d(x, y) = |G(x, .) - G(y, .)|_1. In a game that mixes fast, this is near 2 whatever the discount.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mairl.sampling.choices import Following
from mairl.sampling.resolvent import Resolvent
from verify.integers import Floats, Mask

MOST_STATES_COMPARED = 1024  # all pairs of states cost S^3
_BLOCK_ENTRIES = 2**17  # so that a block stays in the processor's cache


@dataclass(frozen=True)
class ValueSpread:
    """Upper bounds. Those by row are about V^ at the next state, under the row's frequencies."""

    span: float
    variance: Floats
    reach: Floats  # from its mean to the value of any state
    offset: Floats  # from its mean to the mean after the policy's own actions


def value_spread(following: Following, wanted: Mask) -> ValueSpread:
    """Only the wanted rows get sharp bounds."""
    game, moves = following.play.model.game, following.play.chain.matrix
    rows, live = game.transitions.floats, (~game.terminal).astype(float)
    if game.n_states > MOST_STATES_COMPARED or not (wanted.any() and game.discount):
        size = following.totals(live[None], 1e-8)[0]
        span = np.full(rows.shape[0], 2 * size.max() * (game.n_states > 1))
        return ValueSpread(float(span[0]), span**2, rows @ size + size.max(), span)
    from scipy.spatial.distance import pdist, squareform

    occupancy = np.ascontiguousarray(Resolvent(moves).inverse * live)
    rounding = 2.0**-50 * game.n_states * following.horizon**2  # of that inverse
    distance = squareform(pdist(occupancy, "cityblock") + rounding)
    squares, usual = distance**2, moves @ occupancy / float(game.discount)
    offset = np.full(rows.shape[0], distance.max())
    variance, needed = offset**2, np.flatnonzero(wanted)
    for block in np.array_split(needed, 1 + len(needed) * game.n_states // _BLOCK_ENTRIES):
        chances = rows[block]
        if 16 * chances.nnz > len(block) * game.n_states:
            chances = chances.toarray()
        variance[block] = (chances * (chances @ squares)).sum(axis=1) / 2
        moved = chances @ occupancy
        moved -= usual[block // game.n_joint]
        offset[block] = np.abs(moved, out=moved).sum(axis=1)
    reach = rows @ distance.max(axis=1)
    return ValueSpread(float(distance.max()), variance, reach, offset + rounding)
