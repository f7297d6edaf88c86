"""Two agents on a 3x3 board, whose rows are the cells 6 7 8 / 3 4 5 / 0 1 2.

The last two games are those of Hu and Wellman, "Nash Q-learning for general-sum stochastic games",
JMLR 4 (2003). Each problem comes with a pure stationary equilibrium as its policy.
"""

from fractions import Fraction
from typing import Any

import numpy as np

from mairl.grids import GridWorld
from mairl.solvers.responses import take_turns
from mairl.solvers.stages import StageGames
from verify.deadline import NEVER
from verify.problem import Problem

_BARRIERS = {(0, "up"): Fraction(1, 2), (2, "up"): Fraction(1, 2)}
_GRID = GridWorld(3, 3, starts=[0, 2], goals=[8, 6], players=["A", "B"])
_RACE = _GRID.replace(
    discount=Fraction(99, 100),
    edges="forbid",
    episodic=True,
    weights={"arrival": 100, "collision": -1},
)

WORLDS = {
    "grid": _GRID,
    "grid-slippery": _GRID.replace(slips=_BARRIERS),
    "grid-obstacle": _GRID.replace(obstacles=[4]),
    "hu-wellman-1": _RACE,
    "hu-wellman-2": _RACE.replace(goals=[7, 7], slips=_BARRIERS),
}


def grid(**parameters: Any) -> Problem:
    """Two agents cross a 3x3 board to opposite corners (72 states).

    Answer: both can take a shortest way, which is worth 0.9^4 / (1 - 0.9) = 6.561 to each.
    Source: the experiment of Freihaut and Ramponi; the rewards are this project's choice.
    """
    return _with_expert("grid", "The 72-state grid").at(**parameters)


def slippery_grid(**parameters: Any) -> Problem:
    """The 72-state grid, where "up" fails half the time in the start cells.

    Answer: the policy is a pure equilibrium, in which one agent risks the slip.
    Source: the first transfer of that experiment.
    """
    return _with_expert("grid-slippery", "The slippery 72-state grid").at(**parameters)


def obstacle_grid(**parameters: Any) -> Problem:
    """The 72-state grid with its centre blocked.

    Answer: the ways round the edge are as short, so the start is still worth 6.561 to each.
    Source: the second transfer of that experiment.
    """
    return _with_expert("grid-obstacle", "The 72-state grid with an obstacle").at(**parameters)


def hu_wellman_1(**parameters: Any) -> Problem:
    """Hu and Wellman's first grid game: a race to opposite corners.

    Answer: both arrive in four steps, which is worth 97.0299 to each.
    Source: Hu and Wellman (2003), section 5.
    """
    return _with_expert("hu-wellman-1", "Hu and Wellman's grid game 1").at(**parameters)


def hu_wellman_2(**parameters: Any) -> Problem:
    """Hu and Wellman's second grid game: one goal, two barriers and one safe way.

    Answer: the agent that takes the middle gets 98.01 and the other 49.005; or each takes it with
    an irrational probability near 0.9702, and gets 49.369.
    Source: Hu and Wellman (2003), section 5.
    """
    return _with_expert("hu-wellman-2", "Hu and Wellman's grid game 2").at(**parameters)


def _with_expert(name: str, title: str) -> Problem:
    """The agents take turns at best responses, from always taking their first move."""
    world = WORLDS[name]
    model = StageGames.of(world.game, world.reward)
    first_moves = model.actions.greedy(np.zeros(model.available.shape), model.available)
    policy = take_turns(model, first_moves, NEVER, laps=20)
    assert policy is not None
    return world.problem(model.actions.split(policy), title=title)
