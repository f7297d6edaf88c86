"""The member nearest to a reward c. The 1-norm and the inf-norm take one LP.

In the 2-norm, a member x is nearest exactly when it maximises (c - x).R over the set. To find x,
floats guess which conditions are tight, and c is projected exactly on that face. The multipliers of
the projection prove the answer if their signs are right. If not, an LP either proves it or finds a
better direction, along which x moves to settle on a new face. The distance falls each time and no
face is left twice, so this ends.
"""

from __future__ import annotations

from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from verify.feasible.norms import distance
from verify.feasible.optima import Optimum, Proof, Question, answer, any_member, sum_of
from verify.feasible.space import Columns
from verify.feasible.system import System
from verify.integers import Floats
from verify.lp import Limits, LinearProgram, Solver
from verify.lp.matrices import dot, from_triplets, ones, quotient, scatter
from verify.lp.solver import integer_rows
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
    if system.is_empty:
        return answer(system, question, Rationals.zeros(0))
    faces = _Faces(system, system.padded(system.space.on_columns(centre)))
    found = faces.guess() or faces.settle(any_member(system).point)
    while not faces.is_proof(found):
        x, pull = found.point, faces.pull(found.point)
        best = system.maximize(pull)
        if best.value == dot(pull, x):
            found = Proof(x, best.duals)
            break
        step = system.vector(best.ray) if best.value is None else system.vector(best.point) - x
        length = dot(pull, step) / dot(step.where(faces.counted), step)
        found = faces.settle(x + step * (length if best.value is None else min(length, 1)))
    # Along the multipliers' rows, pull.x is their limits: no product of two long numbers is needed.
    ends = faces.ends(found.duals.signs)
    value = dot(faces.centre, faces.pull(found.point)) - dot(ends, found.duals)
    return Optimum("optimal", Exact(value), question, system, found)


class _Faces:
    def __init__(self, system: System, centre: Rationals) -> None:
        self.program, self.centre, self.time_limit = system.leveled, centre, system.time_limit
        columns = np.arange(system.n_columns)
        self.counted = (columns >= system.space.first) & (columns < system.space.end)
        self.limits = self.program.row_limits
        self.fixed = self.limits.fixed

    def pull(self, x: Rationals) -> Rationals:
        return (self.centre - x).where(self.counted)

    def ends(self, sides: Sides) -> Rationals:
        return self.limits.upper.values.where(sides > 0) + self.limits.lower.values.where(sides < 0)

    def is_proof(self, found: Proof) -> bool:
        """Whether each multiplier presses on a limit that its row touches."""
        low, high = self.limits.touched(self.program.matrix @ found.point)
        return bool(high[found.duals.signs > 0].all() and low[found.duals.signs < 0].all())

    def guess(self) -> Proof | None:
        """A member that is nearest on its own face, if floats lead to one."""
        is_flat = (self.fixed == (self.limits.lower.finite | self.limits.upper.finite)).all()
        sides = np.where(self.fixed, 1, 0 if is_flat else self._sides_in_floats())
        for _ in range(_REPAIRS):
            if (found := self.project(sides)) is None:
                return None
            broken = self.limits.excess(self.program.matrix @ found.point).signs
            if not broken.any():
                return found
            sides = np.where(broken != 0, broken, sides)
        return None

    def settle(self, x: Rationals | None) -> Proof:
        """From a member, descend until the nearest point of the current face is a member."""
        assert x is not None
        while True:
            low, high = self.limits.touched(activity := self.program.matrix @ x)
            found = self.project(np.where(high, 1, -1 * low).astype(np.int8))
            assert found is not None
            excess = self.limits.excess(reached := self.program.matrix @ found.point)
            broken = np.flatnonzero(excess.signs)
            if not len(broken):
                return found
            overshoot = quotient(excess[broken], (reached - activity)[broken]).max()
            x = found.point + (x - found.point) * overshoot
            x = Rationals.of(x.tolist())  # in lowest terms

    def project(self, sides: Sides) -> Proof | None:
        """The nearest point where these rows are tight: solve A x = b and (x - c) + A'y = 0."""
        rows, n = np.flatnonzero(sides), len(self.centre)
        # Over powers of two, the rows bring no denominators of their own into the columns' sums.
        whole, scales = integer_rows(self.program.take(rows))
        powers = np.array([1 << size.bit_length() for size in whole.row_sizes], dtype=object)
        scales = scales * Rationals(np.ones_like(rows), 1, powers)
        entries, k = Rationals(whole.values, 1, powers[whole.rows]), len(rows)
        counted = np.flatnonzero(self.counted)
        matrix = from_triplets(  # y comes first, so that the second equations define x
            np.concatenate([whole.rows, k + whole.columns, k + counted]),
            np.concatenate([k + whole.columns, whole.rows, k + counted]),
            Rationals.concatenate([entries, entries, ones(len(counted))]),
            (k + n, k + n),
        )
        program = LinearProgram(
            matrix,
            Limits.equal_to(Rationals.concatenate([self.ends(sides)[rows] * scales, self.centre])),
            Limits.none(k + n),
            np.concatenate([np.zeros(k, dtype=bool), self.counted]),
        )
        solution = Solver(program, time_limit=self.time_limit).find_point()
        if solution.status == "infeasible":
            return None
        return Proof(solution.point[k:], scatter(len(sides), (rows, solution.point[:k] * scales)))

    def _sides_in_floats(self) -> Sides:
        limits = self.limits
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
    from scipy.sparse import block_array, diags_array, eye_array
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
            # The Hessian is W + penalty A'A, which a long row would fill if it were multiplied out.
            corner = eye_array(active.shape[0]) / -penalty
            saddle = block_array([[diags_array(weights + 1e-8), active.T], [active, corner]])
            try:
                factors = splu(saddle.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0)
            except RuntimeError:  # singular in floats; the exact descent needs no guess
                return duals
            step = factors.solve(np.append(gradient, np.zeros(active.shape[0])))[: len(x)]
            current, length = merit(x, penalty) * (1 + 1e-14), 1.0
            while merit(x - length * step, penalty) > current and length > 1e-12:
                length /= 2
            x -= length * step
        duals, earlier = pressure(x, penalty), duals
        if np.abs(duals - earlier).max() < 1e-9:
            break
    return duals
