"""Grid worlds: Markov games of agents that walk on a board, with named reward features."""

from mairl.grids import drawing
from mairl.grids.world import GridWorld

__all__ = ["GridWorld", "drawing"]
