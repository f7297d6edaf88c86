"""A two-action game, repeated, with the last round as the state."""

import numpy as np

from mairl import catalog
from mairl.catalog.automata import Automaton

MEMORIES = ("start", "cc", "cd", "dc", "dd")  # a player's own last move comes first


def repeated(stage, **options):
    """The problem, and for each seat and state what that player remembers there, by position."""
    moves = [("*", "cd".index(own), "cd".index(other), own + other) for own, other in MEMORIES[1:]]
    problem = catalog.repeated(stage, Automaton(dict.fromkeys(MEMORIES, 0), moves), **options)
    views = [(state.split("/") * 2)[:2] for state in problem.game.states]
    return problem, np.array([[MEMORIES.index(view) for view in both] for both in views]).T
