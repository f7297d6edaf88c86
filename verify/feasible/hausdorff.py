"""The Hausdorff distance: how far a member of either set can be from the other set.

The distance to a convex set is convex, so it is greatest at a corner, or grows along a ray. A
corner needs its LP only if it is further from the other set's corners than the best so far.
"""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from verify.feasible import optima, polyhedra, priors
from verify.feasible.nearest import nearest
from verify.feasible.system import System, require_same_layout
from verify.integers import Mask
from verify.lp import Limit, Solver
from verify.lp.matrices import components, dot
from verify.numbers import Exact
from verify.rationals import Rationals


def hausdorff(one: System, other: System, norm: str) -> Exact | float:
    require_same_layout(one.space.layout, other.space.layout)
    one.require_members("hausdorff")
    other.require_members("hausdorff")
    # Both sets are products over these groups, which have far fewer corners than the whole.
    distances = []
    for group in _unrelated_entries(one, other):
        mine, theirs = _Part(one, group), _Part(other, group)
        if not (mine.follows(theirs) and theirs.follows(mine)):
            return math.inf
        distances.append((mine.furthest(theirs, norm), theirs.furthest(mine, norm)))
    return Exact(max(max(way) if norm == "inf" else sum(way) for way in zip(*distances)))


def _unrelated_entries(*systems: System) -> list[Mask]:
    """Groups of entries such that no condition of either set links two of them."""
    size = systems[0].space.size
    if any(system.space.parameters for system in systems):
        return [np.ones(size, dtype=bool)]
    matrices = (system.program.matrix for system in systems)
    links = [components(each.row_of_entry, each.indices, each.shape)[:size] for each in matrices]
    rows = np.concatenate([labels + k * size for k, labels in enumerate(links)])
    labels = components(rows, np.tile(np.arange(size), len(links)), (len(links) * size, size))
    return [labels[:size] == label for label in np.unique(labels[:size])]


class _Part:
    """A set's corners on one group of entries, with the others at 0."""

    def __init__(self, system: System, group: Mask) -> None:
        self.system, space = system, system.space
        self.elsewhere = Rationals.zeros(space.size)
        if not group.all():
            self.elsewhere = space.table(optima.any_member(system).reward, "reward").where(~group)
            held = Limit(self.elsewhere.reshape(space.shape), ~group.reshape(space.shape))
            system = system.given(priors.known(held))
        members, self.directions = polyhedra.corners(system)
        self.corners = [each.reward.ravel().where(group) for each in members]

    def follows(self, other: _Part) -> bool:
        """Whether this set has no end in any direction in which the other has none."""
        space, far = self.system.space, self.system.program.homogeneous()
        entries = np.arange(space.first, space.end)
        solvers = (Solver(far.fixing(entries, each.ravel())) for each in other.directions)
        return all(solver.find_point().status != "infeasible" for solver in solvers)

    def furthest(self, other: _Part, norm: str) -> Fraction:
        """The greatest distance to this set from a corner of the other."""
        own, pairs = np.array([corner.floats for corner in self.corners]), []
        for corner in other.corners:
            with np.errstate(all="ignore"):
                guesses = np.linalg.norm(own - corner.floats, float(norm), axis=1)
            pairs.append((guesses.min(), corner, self.corners[guesses.argmin()]))
        space, furthest = self.system.space, Fraction(0)
        for _, corner, closest in sorted(pairs, key=lambda pair: -pair[0]):
            if _length(corner - closest, norm) > furthest:
                centre = space.table((corner + self.elsewhere).reshape(space.shape), "reward")
                furthest = max(furthest, nearest(self.system, centre, norm).value or furthest)
        return furthest


def _length(vector: Rationals, norm: str) -> Fraction:
    if norm == "2":
        return dot(vector, vector)
    length: Fraction = abs(vector).sum() if norm == "1" else abs(vector).max()
    return length
