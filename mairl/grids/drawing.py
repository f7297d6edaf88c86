"""A picture of a grid world, with the agents' likeliest paths."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from mairl.grids.motion import MOVES
from mairl.grids.world import GridWorld

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C564B")
NUMBERED_CELLS = 100


def draw(world: GridWorld, policy: Any, axes: Any) -> None:
    """Draw on matplotlib `axes`; `policy` may be None.

    A disc is a start, a star a goal, a ring a step that went nowhere, and a cross the end of a path
    that misses its goal. Closed cells are grey; a dashed edge is a move that slips from that cell.
    """
    _board(world, axes)
    paths = [[start] for start in world.starts] if policy is None else world.paths(policy)
    for agent, (path, colour) in enumerate(zip(paths, COLOURS)):
        shift = 0.44 * ((agent + 0.5) / world.n_agents - 0.5)
        points = _centres(world, path) + shift
        for cell, (here, there) in zip(path, pairwise(points)):
            if (here != there).any():
                arrow = {"arrowstyle": "-|>", "color": colour, "lw": 1.6, "shrinkB": 5}
                axes.annotate("", there, here, arrowprops=arrow)
            elif cell not in world.goals[agent]:
                axes.plot(*here, "o", color=colour, ms=15, mfc="none")
        axes.plot(*points[0], "o", color=colour, ms=8, label=world.game.players[agent])
        goals = _centres(world, world.goals[agent]) + shift
        axes.plot(*goals.T, "*", color=colour, ms=15, mec="white", zorder=4)
        if policy is not None and not set(path) & set(world.goals[agent]):
            axes.plot(*points[-1], "X", color=colour, ms=11, mec="white", zorder=4)


def _board(world: GridWorld, axes: Any) -> None:
    cells = np.arange(world.width * world.height)
    shades = np.select([np.isin(cells, world.walls), np.isin(cells, world.obstacles)], [0.7, 0.5])
    axes.pcolormesh(
        shades.reshape(world.height, world.width), cmap="Greys", vmin=0, vmax=1, ec="0.75", lw=0.6
    )
    if len(cells) <= NUMBERED_CELLS:
        for cell, corner in zip(cells, _centres(world, cells) + np.array([-0.45, 0.45])):
            axes.text(*corner, str(cell), va="top", fontsize=7, color="0.35")
    for key, chance in world.slips.items():
        if isinstance(key, tuple) and chance:
            step = np.array(MOVES[key[1]]) / 2
            edge = _centres(world, key[:1]) + step + np.outer([-1, 1], step[::-1])
            axes.plot(*edge.T, "--", color="0.15", lw=2)
    axes.set(aspect="equal", xticks=[], yticks=[])


def _centres(world: GridWorld, cells: Any) -> Any:
    rows, columns = np.divmod(np.array(cells, dtype=int), world.width)
    return np.column_stack([columns, rows]) + 0.5
