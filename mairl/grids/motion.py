"""Where simultaneous moves lead, for all states and joint actions at once."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from verify.integers import Integers, Mask

MOVES = {"left": (-1, 0), "right": (1, 0), "up": (0, 1), "down": (0, -1), "stay": (0, 0)}


def neighbours(width: int, height: int, moves: tuple[str, ...], closed: set[int]) -> Integers:
    """The cell that each move aims at, [cell, move]; its own where the way is closed."""
    cells = np.arange(width * height)[:, None]
    across, upwards = np.array([MOVES[move] for move in moves]).T
    x, y = cells % width + across, cells // width + upwards
    aimed = y * width + x
    is_open = (x >= 0) & (x < width) & (y >= 0) & (y < height) & ~np.isin(aimed, list(closed))
    return np.where(is_open, aimed, cells)


def resolve(
    here: Integers, aimed: Integers, roomy: Mask, *, swaps_collide: bool
) -> tuple[Integers, Mask]:
    """The cells reached, and who collided; `here` and `aimed` are [case, agent].

    Agents that meet in a cell all bounce back, unless `roomy[agent, cell]` holds for one of them.
    An agent that bounces may in turn block one that was following it.
    """
    agents = np.arange(here.shape[1])
    collided = np.zeros(here.shape, dtype=bool)
    for _ in agents:
        clash = np.zeros(here.shape, dtype=bool)
        welcomes = roomy[agents, aimed]
        for i, j in combinations(agents, 2):
            has_room = (welcomes & (aimed == aimed[:, i, None])).any(axis=1)
            meet = (aimed[:, i] == aimed[:, j]) & ~has_room
            if swaps_collide:
                meet |= (aimed[:, i] == here[:, j]) & (aimed[:, j] == here[:, i])
            clash[:, i] |= meet
            clash[:, j] |= meet
        collided |= clash
        aimed = np.where(clash, here, aimed)
    return aimed, collided
