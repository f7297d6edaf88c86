"""HiGHS proposes bases. Nothing that it says is believed; it only decides where to look.

It sees the program scaled by powers of two, so that numbers of any size fit a float. When its
basis fails the exact test, `refine` moves the origin to that basis's exact solution and magnifies
the primal and dual errors to size 1. The shifted program has the same optimal bases, and
differences that were below HiGHS's tolerances become plain (Gleixner, Steffy and Wolter's
iterative refinement).
"""

from __future__ import annotations

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from verify.deadline import Deadline
from verify.integers import Floats
from verify.lp.basis import BASIC, LOWER, Basis, Places
from verify.lp.standard import Indices, Integers, Mask, Scaled, Standard
from verify.numbers import to_float

_NO_SIZE = -(2**40)  # the exponent of zero
_MANY_ROWS = 350  # from here the interior point method beats a cold simplex start
_HEADROOM = 6  # the largest limit and cost are near 2**6, well above HiGHS's absolute tolerances
_CEILING = 24  # magnified numbers are cut off near 2**24, where HiGHS is still steady
_ROOM = 0.01  # in an objective whose terms are up to 2**12
_DUAL_BITS = 44  # kept after the point


class Wide(NamedTuple):
    """Floats of unlimited range: mantissas * 2**exponents."""

    mantissas: Floats
    exponents: Indices

    @classmethod
    def of(cls, integers: Integers, shifts: Indices | int = 0) -> Wide:
        try:
            floats = integers.astype(float)
        except OverflowError:
            spare = [max(value.bit_length() - 64, 0) for value in integers]
            floats = (integers >> np.array(spare, dtype=object)).astype(float)
            shifts = shifts + np.array(spare)
        mantissas, exponents = np.frexp(floats)
        return cls(mantissas, np.where(mantissas == 0, _NO_SIZE, exponents.astype(int) + shifts))

    def largest(self, among: Mask | bool = True) -> int:
        return int(self.exponents.max(initial=_NO_SIZE, where=among & (self.mantissas != 0)))

    def floats(self, unit: Indices | int = 0) -> Floats:
        """The values in units of 2**unit."""
        exponents = np.where(self.mantissas == 0, 0, self.exponents - unit)
        return np.ldexp(self.mantissas, exponents.clip(-1000, _CEILING))


class Proposer:
    """One HiGHS model for one program. It keeps its basis between objectives."""

    def __init__(self, program: Standard) -> None:
        self._program, self._is_warm = program, False
        self._shifts = _equilibrate(program)  # HiGHS sees z * 2**shifts
        matrix, n = program.matrix, program.n_columns
        self._values = Wide.of(
            matrix.values, self._shifts[n + matrix.rows] - self._shifts[matrix.columns]
        ).floats()
        # Where real rows far outnumber the columns, few of them come to matter: simplex is quicker.
        is_tall = np.count_nonzero(np.bincount(matrix.rows) > 2) > 1.5 * n
        self._suits_ipm = program.n_rows > _MANY_ROWS and not is_tall
        lower, upper = Wide.of(program.lower, self._shifts), Wide.of(program.upper, self._shifts)
        self._unit = max(lower.largest(), upper.largest()) - _HEADROOM
        limits = self._limits(lower, upper, self._unit)
        self._highs = _model(matrix.rows, matrix.columns, self._values, *limits, n)

    def _limits(self, lower: Wide, upper: Wide, unit: int) -> tuple[Floats, Floats]:
        return (
            np.where(self._program.has_lower, lower.floats(unit), -np.inf),
            np.where(self._program.has_upper, upper.floats(unit), np.inf),
        )

    def propose(self, cost: Integers, deadline: Deadline) -> tuple[bool, Places | None]:
        """Whether HiGHS thinks that it found an optimum, and the basis at which it stopped."""
        return self._solve(cost, deadline)[0], _places(self._highs)

    def duals(self, cost: Integers, deadline: Deadline, enough: Fraction | None) -> Scaled | None:
        """HiGHS's multipliers, rounded to exact numbers: optimal, or showing less than `enough`."""
        # Between limits any basis is dual feasible, so the dual method with Devex is quickest.
        self._highs.setOptionValue("simplex_strategy", 1)
        self._highs.setOptionValue("simplex_dual_edge_weight_strategy", 1)
        optimal, unit = self._solve(cost, deadline, enough)
        floats = np.ldexp(self._highs.getSolution().row_dual, _DUAL_BITS)
        if not optimal or not np.isfinite(floats).all():
            return None
        exponents = self._shifts[self._program.n_columns :] + unit - _DUAL_BITS
        least = int(exponents.min(initial=0))
        whole = np.array([-round(each) for each in floats.tolist()], dtype=object)
        return Scaled(whole << (exponents - least).astype(object), 1 << -least)

    def _solve(
        self, cost: Integers, deadline: Deadline, enough: Fraction | None = None
    ) -> tuple[bool, int]:
        """Whether HiGHS reports an optimum, and the exponent of the unit of its costs."""
        m, n = self._program.matrix.shape
        costs = Wide.of(cost[:n], -self._shifts[:n])
        # A warm simplex start pays only while the objective is much like the last.
        is_far = not self._is_warm or 4 * np.count_nonzero(costs.mantissas) > m
        self._highs.setOptionValue("solver", "ipm" if is_far and self._suits_ipm else "simplex")
        self._is_warm = True
        unit = costs.largest() - _HEADROOM
        stop = np.inf
        if enough is not None:  # a little beyond it, to leave room for rounding
            scaled = enough / Fraction(2) ** (unit + self._unit)
            stop = _ROOM - to_float(scaled.numerator, scaled.denominator)
        self._highs.setOptionValue("objective_bound", stop)
        return _run(self._highs, costs.floats(unit), deadline), unit

    def refine(self, basis: Basis, reduced: Integers, deadline: Deadline) -> Places | None:
        """A better basis than one whose exact solution has small errors, if HiGHS finds one."""
        program, (z, denominator) = self._program, basis.point
        matrix, (m, n) = program.matrix, program.matrix.shape
        unit = self._unit + denominator.bit_length()
        if not basis.is_feasible:
            unit = Wide.of(basis.excess, self._shifts).largest()
        lower, upper = self._limits(
            Wide.of(program.lower * denominator - z, self._shifts),
            Wide.of(program.upper * denominator - z, self._shifts),
            unit,
        )
        costs = Wide.of(np.where(program.fixed, 0, reduced), -self._shifts)
        wrong = basis.improving(reduced)
        cost_unit = costs.largest(wrong) if wrong.any() else costs.largest() - _HEADROOM
        # Row activities now have costs, so they become columns, in rows that are all equations.
        lower, upper = np.append(lower, np.zeros(m)), np.append(upper, np.zeros(m))
        highs = _model(
            np.append(matrix.rows, np.arange(m)),
            np.append(matrix.columns, n + np.arange(m)),
            np.append(self._values, -np.ones(m)),
            lower,
            upper,
            n + m,
        )
        _start_from(highs, np.append(basis.places, np.full(m, LOWER)), n + m)
        if not _run(highs, costs.floats(cost_unit), deadline):
            return None
        places = _places(highs)
        if places is None:
            return None
        places[n : n + m][places[n + m :] == BASIC] = BASIC
        return places[: n + m]


def _equilibrate(program: Standard) -> Indices:
    """Shifts that bring each row's largest entry to about 1, and then each faint column's."""
    matrix, n = program.matrix, program.n_columns
    row_shifts = -Wide.of(matrix.row_sizes).exponents
    column_sizes = np.full(n, _NO_SIZE)
    sizes = Wide.of(matrix.values, row_shifts[matrix.rows]).exponents
    np.maximum.at(column_sizes, matrix.columns, sizes)
    # A faint column between two limits has little effect, and enlarging it would distort the costs.
    boxed = (program.has_lower & program.has_upper)[:n]
    faint = (column_sizes < -12) & (column_sizes > _NO_SIZE) & ~boxed
    return np.concatenate([np.where(faint, column_sizes, 0), row_shifts])


def _model(
    rows: Indices, columns: Indices, values: Floats, lower: Floats, upper: Floats, n: int
) -> Any:
    """A silent HiGHS model with n columns; `lower` and `upper` list the columns, then the rows."""
    import highspy

    highs = highspy.Highs()  # type: ignore[no-untyped-call]
    for option, value in _OPTIONS.items():
        highs.setOptionValue(option, value)
    m = len(lower) - n
    order = np.argsort(rows, kind="stable")
    starts = np.searchsorted(rows[order], np.arange(m))
    highs.addVars(n, lower[:n], upper[:n])
    highs.addRows(m, lower[n:], upper[n:], len(values), starts, columns[order], values[order])
    return highs


_OPTIONS: dict[str, Any] = {
    "output_flag": False,
    "solver": "simplex",
    "presolve": "off",
    "simplex_strategy": 0,  # primal after a change of objective, else dual
    "ipm_iteration_limit": 200,
    "small_matrix_value": 1e-12,
    "primal_feasibility_tolerance": 1e-8,
    "dual_feasibility_tolerance": 1e-8,
}


def _run(highs: Any, cost: Floats, deadline: Deadline) -> bool:
    import highspy

    deadline.check()
    # HiGHS counts time over all runs of one model. The iteration limit stops it from cycling.
    highs.setOptionValue("time_limit", highs.getRunTime() + deadline.left)
    highs.setOptionValue("simplex_iteration_limit", 1000 + 50 * (len(cost) + highs.getNumRow()))
    highs.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), -cost)
    status = highspy.HighsModelStatus
    for method in ("ipm", "simplex", None):
        highs.run()
        if method is None or highs.getModelStatus() not in (status.kNotset, status.kSolveError):
            break
        highs.clearSolver()  # it broke down, and a fresh start costs far less than exact pivots
        highs.setOptionValue("solver", method)
    return highs.getModelStatus() in (status.kOptimal, status.kObjectiveBound)


def _places(highs: Any) -> Places | None:
    basis = highs.getBasis()
    if not basis.valid:
        return None
    return np.array([place.value for place in basis.col_status + basis.row_status], dtype=np.int8)


def _start_from(highs: Any, places: Places, n: int) -> None:
    import highspy

    kinds = [highspy.HighsBasisStatus(place) for place in range(4)]
    basis = highspy.HighsBasis()
    basis.col_status = [kinds[place] for place in places[:n]]
    basis.row_status = [kinds[place] for place in places[n:]]
    highs.setBasis(basis)
