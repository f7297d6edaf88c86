"""The member nearest to a reward c. The 1-norm and the inf-norm take one LP.

In the 2-norm, a member x is nearest exactly when it maximises (c - x).R over the set, so an LP
proves the answer. To find x, floats guess which conditions are tight, and c is projected exactly on
that face. If the LP then finds a better direction, x moves along it and settles on a new face. The
distance falls each time and no face is left twice, so this ends.
"""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from verify.feasible.norms import distance
from verify.feasible.optima import Optimum, Question, answer, sum_of
from verify.feasible.space import Columns
from verify.feasible.system import System
from verify.integers import Floats
from verify.lp import Limits, LinearProgram, Solver
from verify.lp.matrices import dot, from_triplets, ones, quotient
from verify.numbers import Exact, binary_exponent
from verify.rationals import Rationals

Sides = NDArray[np.int8]  # for each row: 1 if held at its upper limit, -1 at its lower, else 0

_REPAIRS = 8


def nearest(system: System, centre: Rationals, norm: str) -> Optimum:
    """The least distance to a flattened reward; in the 2-norm, its square."""
    if norm == "2":
        return _nearest_in_two_norm(system, centre)
    space, columns = system.space, Columns(system.n_columns)
    block, parts = distance(space.first + space.live, centre[space.live], norm, columns)
    question = Question(f"{norm}-norm distance", space.on_columns(centre))
    return answer(system.extended([block], columns), question, sum_of(parts), -1)


def _nearest_in_two_norm(system: System, centre: Rationals) -> Optimum:
    question = Question("squared 2-norm distance", system.space.on_columns(centre))
    start = answer(system, question, Rationals.zeros(0))
    if start.point is None:
        return start
    faces = _Faces(system, system.padded(system.space.on_columns(centre)))
    x = faces.guess()
    x = faces.settle(start.point) if x is None else x
    while True:
        pull = (faces.centre - x).where(faces.counted)
        best = answer(system, question, pull)
        if best.value == dot(pull, x):
            return replace(best, value=Exact(dot(pull, pull)), attained_at=x)
        assert best.point is not None
        step = system.vector(best.solution.ray) if best.value is None else best.point - x
        length = dot(pull, step) / dot(step.where(faces.counted), step)
        x = faces.settle(x + step * (length if best.value is None else min(length, Fraction(1))))


class _Faces:
    def __init__(self, system: System, centre: Rationals) -> None:
        self.program, self.centre, self.time_limit = system.program, centre, system.time_limit
        columns = np.arange(system.n_columns)
        self.counted = (columns >= system.space.first) & (columns < system.space.end)

    def guess(self) -> Rationals | None:
        """A member that is nearest on its own face, if floats lead to one."""
        limits = self.program.row_limits
        sides = np.where(limits.fixed, 1, self._sides_in_floats())
        for _ in range(_REPAIRS):
            if (x := self.project(sides)) is None:
                return None
            broken = limits.excess(self.program.matrix @ x).signs
            if not broken.any():
                return x
            sides = np.where(broken != 0, broken, sides)
        return None

    def settle(self, x: Rationals) -> Rationals:
        """From a member, descend until the nearest point of the current face is a member."""
        matrix, limits = self.program.matrix, self.program.row_limits
        while True:
            activity = matrix @ x
            up, down = (
                s.finite & ((activity - s.values).signs == 0) for s in (limits.upper, limits.lower)
            )
            goal = self.project(np.where(up, 1, -1 * down).astype(np.int8))
            assert goal is not None
            excess = limits.excess(reached := matrix @ goal)
            broken = np.flatnonzero(excess.signs)
            if not len(broken):
                return goal
            overshoot = quotient(excess[broken], (reached - activity)[broken]).max()
            x = Rationals.of((goal + (x - goal) * overshoot).tolist())  # in lowest terms

    def project(self, sides: Sides) -> Rationals | None:
        """The nearest point where these rows are tight: solve A x = b and (x - c) + A'y = 0."""
        rows, n = np.flatnonzero(sides), len(self.centre)
        tight, limits, k = self.program.matrix.take(rows), self.program.row_limits[rows], len(rows)
        right = limits.upper.values.where(sides[rows] > 0) + limits.lower.values.where(
            sides[rows] < 0
        )
        counted = np.flatnonzero(self.counted)
        matrix = from_triplets(  # y comes first, so that the second equations define x
            np.concatenate([tight.row_of_entry, k + tight.indices, k + counted]),
            np.concatenate([k + tight.indices, tight.row_of_entry, k + counted]),
            Rationals.concatenate([tight.data, tight.data, ones(len(counted))]),
            (k + n, k + n),
        )
        program = LinearProgram(
            matrix,
            Limits.equal_to(Rationals.concatenate([right, self.centre])),
            Limits.none(k + n),
            np.concatenate([np.zeros(k, dtype=bool), self.counted]),
        )
        solution = Solver(program, time_limit=self.time_limit).find_point()
        return None if solution.status == "infeasible" else solution.point[k:]

    def _sides_in_floats(self) -> Sides:
        limits = self.program.row_limits
        numbers = [self.centre, *(s.values.where(s.finite) for s in (limits.lower, limits.upper))]
        largest = max(abs(each).max() for each in numbers) or Fraction(1)
        centre, lower, upper = (
            (each / Fraction(2) ** binary_exponent(largest)).floats for each in numbers
        )
        lower = np.where(limits.lower.finite, lower, -np.inf)
        upper = np.where(limits.upper.finite, upper, np.inf)
        with np.errstate(all="ignore"):
            duals = _float_duals(self.program, self.counted.astype(float), centre, lower, upper)
        return (1 * (duals > 1e-9) - (duals < -1e-9)).astype(np.int8)


def _float_duals(
    program: LinearProgram, weights: Floats, centre: Floats, lower: Floats, upper: Floats
) -> Floats:
    """The multipliers of the projection, by the augmented Lagrangian method with Newton steps."""
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import splu

    matrix, x, duals = program.matrix.floats, centre.copy(), np.zeros(len(lower))

    def pressure(point: Floats, penalty: float) -> Floats:
        shifted = matrix @ point + duals / penalty
        return np.asarray(penalty * (shifted - shifted.clip(lower, upper)))

    def merit(point: Floats, penalty: float) -> float:
        return float(
            weights @ (point - centre) ** 2 + (pressure(point, penalty) ** 2).sum() / penalty
        )

    for penalty in (1e1, 1e2, 1e3, 1e4, 1e5, 1e5, 1e5, 1e5):
        for _ in range(40):
            force = pressure(x, penalty)
            gradient = weights * (x - centre) + matrix.T @ force
            if not np.abs(gradient).max() > 1e-10:
                break
            active = matrix[np.flatnonzero((force != 0) | (lower == upper))]
            hessian = diags_array(weights + 1e-8) + penalty * (active.T @ active)
            try:
                step = splu(hessian.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0).solve(gradient)
            except RuntimeError:  # singular in floats; the exact descent needs no guess
                return duals
            current, length = merit(x, penalty) * (1 + 1e-14), 1.0
            while merit(x - length * step, penalty) > current and length > 1e-12:
                length /= 2
            x -= length * step
        duals = pressure(x, penalty)
    return duals
