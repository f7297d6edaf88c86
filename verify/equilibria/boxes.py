"""Rule out or isolate the solutions of a polynomial system in the unit cube, by bisection.

Each box holds its polynomials in local coordinates t in [-1, 1]^k, so a polynomial stays within
the sum of its other |coefficients| of its constant term. That rules a box out when an equation
cannot vanish or an inequality cannot hold. The test is repeated on g = Y f, with Y close to the
inverse Jacobian, which is sharp near a root. If |I - g'| < 1 on three times the box, then
t - g(t) is a contraction, and at most one solution lies there.

Rounding: coefficients start with |c| summing to 1. Halving a box is a linear map that does not
increase this sum, and adds an error of at most (degree + 2) units of rounding. `NOISE` bounds
the total over the deepest search, together with the rounding of the tests themselves.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verify.deadline import Deadline
from verify.equilibria.polynomials import Terms
from verify.equilibria.tableaux import Array

NOISE = 2.0**-39
MAX_HALVINGS = 300
MAX_DEGREE = 8  # in one variable
MAX_MONOMIALS = 1200
MAX_ENTRIES = 2**23  # coefficients held at once
FEW_ENTRIES = 3000  # below which Newton's test waits until every axis is halved
SMALL_RADIUS = 2.0**-7  # going on to this size lets the inequalities drop most unwanted roots


@dataclass(frozen=True)
class Box:
    """A box that holds at most one solution of the equations."""

    centre: tuple[float, ...]
    radii: tuple[float, ...]


def isolate(
    equations: Sequence[Terms], inequalities: Sequence[Terms], max_boxes: int, deadline: Deadline
) -> list[Box] | None:
    """Boxes that between them hold every solution with inequalities >= 0; None on giving up."""
    polynomials = [*equations, *inequalities]
    monomials = _closure({powers for terms in polynomials for powers, _ in terms})
    if monomials is None:
        return None
    place = {powers: k for k, powers in enumerate(monomials)}
    dimension, degrees = len(monomials[0]), np.array(monomials).sum(axis=1)
    halves = [_halving(place, axis) for axis in range(dimension)]
    local = np.zeros((1, len(polynomials), len(monomials)))
    for row, terms in enumerate(polynomials):
        size = sum(abs(factor) for _, factor in terms)
        local[0, row, [place[powers] for powers, _ in terms]] = [float(c / size) for _, c in terms]
    for _, upper in halves:  # x = (t + 1) / 2
        local = local @ upper
    centres, radii = np.full((1, dimension), 0.5), np.full(dimension, 0.5)
    found: list[Box] = []
    for halving in range(MAX_HALVINGS):
        deadline.check()
        keep = _may_hold(local, len(equations))
        local, centres = local[keep], centres[keep]
        is_due = local.size >= FEW_ENTRIES or halving % dimension == 0
        if equations and len(local) and is_due:
            keep, alone = _newton_test(local[:, : len(equations)], degrees, dimension)
            if radii.max() <= SMALL_RADIUS:
                wide = tuple((3 * radii).tolist())
                found += [Box(tuple(centre), wide) for centre in centres[keep & alone].tolist()]
                keep &= ~alone
            local, centres = local[keep], centres[keep]
        if not len(local):
            return found
        max_boxes -= len(local)
        axis = halving % dimension
        radii[axis] /= 2
        if max_boxes < 0 or local.size > MAX_ENTRIES or radii[axis] < NOISE:
            break
        flat, shift = local.reshape(-1, len(monomials)), radii * (np.arange(dimension) == axis)
        local = (flat @ halves[axis]).reshape(-1, *local.shape[1:])
        centres = np.vstack([centres - shift, centres + shift])
    return None


def _may_hold(local: Array, n_equations: int) -> Array:
    middle, spread = local[:, :, 0], np.abs(local[:, :, 1:]).sum(axis=2) + NOISE
    too_high = (middle > spread)[:, :n_equations].any(axis=1)
    return np.asarray(~too_high & ~(middle < -spread).any(axis=1))


def _newton_test(local: Array, degrees: Array, dimension: int) -> tuple[Array, Array]:
    """Which boxes may hold a solution, and which hold at most one in thrice their size."""
    jacobian = local[:, :, 1 : dimension + 1]
    scale = np.abs(jacobian).sum(axis=2, keepdims=True) + NOISE
    balanced = jacobian / scale
    transposed = balanced.transpose(0, 2, 1)
    inverse = np.linalg.solve(transposed @ balanced + 1e-13 * np.eye(dimension), transposed)
    # Where the Jacobian is singular, what it cannot cancel is the best thing to test.
    middle = local[:, :, :1] / scale
    leftover = (middle - balanced @ (inverse @ middle)).transpose(0, 2, 1)
    weights = np.concatenate([inverse, leftover], axis=1) / scale.transpose(0, 2, 1)
    combined, noise = weights @ local, np.abs(weights).sum(axis=2) * NOISE
    spread = np.abs(combined[:, :, 1:]).sum(axis=2) + noise
    possible = ~(np.abs(combined[:, :, 0]) > spread).any(axis=1)
    drift = combined[:, :dimension]
    drift[:, :, 1 : dimension + 1] -= np.eye(dimension)
    steepness = degrees * 3.0 ** (degrees - 1)
    contraction = np.abs(drift) @ steepness + noise[:, :dimension] * steepness.max()
    return possible, (contraction < 0.25).all(axis=1)


def _closure(used: set[tuple[int, ...]]) -> list[tuple[int, ...]] | None:
    """The monomials and all that divide them: 1, then each variable in order, then the rest."""
    if max(map(max, used)) > MAX_DEGREE:
        return None
    closed: set[tuple[int, ...]] = set()
    for powers in sorted(used, key=sum, reverse=True):
        if powers not in closed:
            divisors = itertools.product(*(range(power + 1) for power in powers))
            closed.update(itertools.islice(divisors, MAX_MONOMIALS + 1))
        if len(closed) > MAX_MONOMIALS:
            return None
    return sorted(closed, key=lambda powers: (-sum(powers), powers), reverse=True)


def _halving(place: dict[tuple[int, ...], int], axis: int) -> Array:
    """The two maps of coefficients under t -> (t - 1) / 2 and t -> (t + 1) / 2 on one axis."""
    maps = np.zeros((2, len(place), len(place)))
    for powers, row in place.items():
        degree = powers[axis]
        for power in range(degree + 1):
            column = place[(*powers[:axis], power, *powers[axis + 1 :])]
            maps[1, row, column] = weight = math.comb(degree, power) / 2**degree
            maps[0, row, column] = weight * (-1) ** (degree - power)
    return maps
