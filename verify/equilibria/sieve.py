"""Rule out many supports of a one-shot game at once, by dominance on ever smaller cells.

A cell is a simplex of mixes for each player. Payoffs are linear in each mix, so an action that
beats one of the support at every corner of a cell does so throughout, and the cell holds no
equilibrium on that support. Other cells are halved. A support with no cell left has no equilibrium.

Rounding: payoffs are scaled to at most 1, and the corners are exact, being short binary fractions.
So a payoff at a corner errs by at most one unit of rounding for each action, and one more.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from verify.deadline import Deadline
from verify.equilibria.advantages import Support
from verify.integers import Floats, Integers, Mask
from verify.rationals import Rationals

NOISE = 2.0**-30  # far above the error of a difference, in any game that there is room for
MOST_HALVINGS = 40  # of one simplex, so that its corners stay exact
MOST_ENTRIES = 2**22  # of payoff differences held at once
FEW_PROFILES = 8  # below which solving each is the quicker

Profile = tuple[Support, ...]


class Sieve:
    """For a reward [player, a1, ..., an] and each player's available actions."""

    def __init__(self, reward: Rationals, available: Sequence[Mask], deadline: Deadline) -> None:
        self._reward, self._available, self._deadline = reward, available, deadline
        self._counts = reward.shape[1:]
        self._room = MOST_ENTRIES // (math.prod(self._counts) * max(self._counts))  # in cells

    @cached_property
    def _tables(self) -> list[Floats]:
        """Each player's payoffs with its own action last. A closed action beats nothing."""
        scaled = ((own / (abs(own).max() or 1)).floats for own in self._reward)
        return [
            np.where(is_open, np.moveaxis(own, player, -1), -1.0)
            for player, (own, is_open) in enumerate(zip(scaled, self._available))
        ]

    def kept(self, profiles: list[Profile]) -> list[Profile]:
        """The profiles of supports that may hold an equilibrium, in the same order."""
        if len(profiles) < FEW_PROFILES or self._room < FEW_PROFILES:
            return profiles
        corners = [_corners(own, count) for own, count in zip(zip(*profiles), self._counts)]
        played = [own.sum(axis=0) > 0 for own in corners]
        # A continuum of equilibria breeds cells without end, so each profile has an allowance.
        dimensions = sum(own.sum(axis=0) - 1 for own in played)
        allowances = np.minimum(16 * 3.0**dimensions, self._room)
        turns = len(corners) * min(4 * max(map(len, corners)) - 1, MOST_HALVINGS)
        is_kept = np.zeros(len(profiles), bool)
        waiting = [(0, np.arange(len(profiles)), corners)]
        while waiting:
            self._deadline.check()
            turn, source, corners = waiting.pop()
            is_kept |= np.bincount(source, minlength=len(profiles)) > allowances * (turn < turns)
            cells = np.flatnonzero(~is_kept[source])
            if len(cells) > self._room:
                is_early = source[cells] <= source[cells].mean()
                for part in (cells[is_early], cells[~is_early]):
                    waiting.append((turn, source[part], [own.take(part, -1) for own in corners]))
            elif len(cells):
                player = turn % len(corners)
                others = [own.take(cells, -1) for k, own in enumerate(corners) if k != player]
                is_beaten = _beaten(self._tables[player], others) & played[player][:, source[cells]]
                cells = cells[~is_beaten.any(axis=0)]
                halves, parents = _halved(corners[player].take(cells, -1))
                corners = [own.take(cells[parents], -1) for own in corners]
                corners[player] = halves
                waiting.append((turn + 1, source[cells[parents]], corners))
        return list(compress(profiles, is_kept))


def _corners(supports: Sequence[Support], count: int) -> Floats:
    """One player's simplices as [corner, action, cell]. A smaller one repeats a corner."""
    most = max(map(len, supports))
    padded = np.array([own + own[:1] * (most - len(own)) for own in supports])
    return np.asarray(padded.T[:, None] == np.arange(count)[:, None], float)


def _beaten(table: Floats, others: list[Floats]) -> Mask:
    """Whether some action beats this one at every corner of the others: [action, cell]."""
    table = table[..., None]
    for own in others:
        table = np.einsum("a...c,kac->...kc", table, own)
    table = table.reshape(len(table), -1, table.shape[-1])
    return np.asarray((table[:, None] - table).min(axis=2).max(axis=0) > NOISE)


def _halved(corners: Floats) -> tuple[Floats, Integers]:
    """The halves across each simplex's longest edge, and which simplex each came from."""
    cells = np.arange(corners.shape[-1])
    lengths = np.square(corners[:, None] - corners).sum(axis=2)
    first, second = np.divmod(lengths.reshape(len(corners) ** 2, -1).argmax(axis=0), len(corners))
    middle = (corners[first, :, cells] + corners[second, :, cells]).T / 2
    one, other = (
        np.where((lengths[end, :, cells] == 0).T[:, None], middle, corners)
        for end in (first, second)
    )
    is_split = first != second
    return np.concatenate([one, other[..., is_split]], axis=-1), np.append(cells, cells[is_split])
