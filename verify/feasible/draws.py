"""Seeded random members: random averages of the corners that random objectives pick.

They are exact members, but not uniform on the set, which may well have no finite volume.
"""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction

import numpy as np

from verify.feasible.optima import Member
from verify.feasible.system import System
from verify.lp.matrices import scatter
from verify.rationals import Rationals

_MIXED = 3  # corners in each member; more would lengthen its numbers and pull it to the centre
_MOST_CORNERS = 200


def draw(system: System, count: int, seed: int) -> list[Member]:
    system = replace(system)  # a new solver, so that earlier questions cannot break ties
    rng, space = np.random.default_rng(seed), system.space
    columns = np.arange(len(space.parameters)) if space.parameters else space.first + space.live
    corners = []
    for _ in range(min(count + _MIXED - 1, _MOST_CORNERS)):
        weights = Rationals(rng.integers(-1000, 1001, len(columns)))
        solution = system.maximize(scatter(system.n_columns, (columns, weights)))
        point = system.vector(solution.point)[: space.end]
        if solution.status == "unbounded":
            ray = system.vector(solution.ray)[: space.end]
            reach = Fraction(int(rng.integers(1, 101)), 50) * (1 + int(abs(point).max()))
            point = point + ray * (reach / (1 + int(abs(ray).max())))
        corners.append(point)
    members = []
    for _ in range(count):
        shares = np.diff(np.sort(np.append(rng.integers(0, 1001, _MIXED - 1), [0, 1000])))
        picks = rng.choice(len(corners), _MIXED, replace=False)
        mixed = sum(
            corners[pick] * Fraction(int(share), 1000) for pick, share in zip(picks, shares)
        )
        members.append(Member(*space.read(Rationals.of(mixed))))
    return members
