"""The survey's shapes. A size is the standard game's number of states, and the other shapes are
scaled to tables of about that many entries, so that ten times the size is ten times the input.
"""

from collections.abc import Callable
from fractions import Fraction
from math import sqrt

from benchmarks import games
from benchmarks.games import Arrays

SHAPES: dict[str, Callable[[int], Arrays]] = {
    "standard": games.standard,
    "grid": lambda size: games.grid(max(2, round(sqrt(size)))),
    "chain": lambda size: games.chain(4 * size),
    "dense": lambda size: games.standard(states := round(sqrt(3 * size)), successors=states),
    "5 players": lambda size: games.standard(max(1, size // 2), (2,) * 5),
    "1,000 actions": lambda size: games.standard(max(1, size // 50), (1000, 2)),
    "γ = 0.9999": lambda size: games.standard(size, discount=Fraction(9999, 10000)),
    "floats": lambda size: games.with_unrounded_floats(games.standard(size)),
    "large denominators": lambda size: games.with_large_denominators(games.standard(size)),
    "pure equilibrium": lambda size: games.with_strict_equilibrium(games.standard(size)),
    "mixed equilibrium": lambda size: games.with_ties(games.standard(size)),
}
