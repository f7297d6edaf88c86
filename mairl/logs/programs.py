"""Linear programs with few variables and many rows: `limits @ (1, x) <= 0` on a box.

A search solves hundreds of them, so HiGHS goes first. Its multipliers are checked, and the value
returned is the bound that they prove. Where they prove none, the exact solver decides.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from verify.integers import Floats, Integers

_FEW_ROWS = 60
_CANCELLED = 2e-14  # of a sum's terms; the margins of the conditions cover a remainder this small
_OPTIONS = {
    "output_flag": False,
    "presolve": "off",
    "simplex_iteration_limit": 10_000,
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "small_matrix_value": 1e-12,
}

Answer = tuple[float, Floats, Floats | None]  # the value, a point and, if unbounded, a ray


@dataclass(frozen=True, eq=False)
class Optimum:
    """`value` is -inf if nothing is feasible, and +inf if there is no greatest."""

    value: float
    point: Floats
    rows: Integers  # enough of the constraints to start a similar program from


def maximize(
    objective: Floats, limits: Floats, box: Floats, rows: Integers | None = None
) -> Optimum:
    """Few of the rows matter, so they are brought in as they are violated."""
    if len(objective) == 1:
        return _on_a_line(objective[0], limits, *box[:, 0])
    if len(limits) <= _FEW_ROWS:
        rows = np.arange(len(limits))
    elif rows is None:
        rows = np.union1d(limits.argmax(axis=0), limits[:, 1:].argmin(axis=0))
    sizes = abs(limits)
    while True:
        part = np.vstack([limits[rows], np.zeros(len(objective) + 1)])
        value, point, ray = _in_floats(objective, part, box) or _exactly(objective, part, box)
        if value == -math.inf:
            return Optimum(value, point, rows)
        excess = _excess(limits, sizes, np.append(1, point))
        if ray is not None:
            excess = np.maximum(excess, _excess(limits, sizes, np.append(0, ray)))
        tight, excess[rows] = rows[excess[rows] > -1e-9], 0
        violated = np.flatnonzero(excess > 1e-12)
        if not len(violated):
            return Optimum(value, point, tight[:_FEW_ROWS])
        rows = np.union1d(rows, violated[np.argsort(-excess[violated])[:_FEW_ROWS]])


def _excess(limits: Floats, sizes: Floats, point: Floats) -> Floats:
    return np.asarray(limits @ point / np.maximum(sizes @ abs(point), 1e-300))


def _on_a_line(sign: float, limits: Floats, low: float, high: float) -> Optimum:
    constants, slopes = limits.T
    low = (-constants[slopes < 0] / slopes[slopes < 0]).max(initial=low)
    high = (-constants[slopes > 0] / slopes[slopes > 0]).min(initial=high)
    end, rows = high if sign > 0 else low, np.arange(0)
    if low > high or (constants[slopes == 0] > 0).any():
        return Optimum(-math.inf, np.zeros(1), rows)
    return Optimum(float(sign * end), np.array([end]), rows)


def _in_floats(objective: Floats, limits: Floats, box: Floats) -> Answer | None:
    import highspy

    largest = abs(limits).max(axis=0)
    units = (largest[0] or 1) / np.where(largest > 0, largest, largest[0] or 1)
    heights = abs(limits * units).max(axis=1)
    heights[heights == 0] = 1
    scaled, (m, n) = limits * units / heights[:, None], (len(limits), len(objective))
    costs = objective * units[1:]
    size = abs(costs).max()
    highs: Any = highspy.Highs()  # type: ignore[no-untyped-call]
    for option, setting in _OPTIONS.items():
        highs.setOptionValue(option, setting)
    highs.addVars(n, *(box / units[1:]))
    entries = (np.arange(m) * n, np.tile(np.arange(n), m), scaled[:, 1:].ravel())
    highs.addRows(m, np.full(m, -np.inf), -scaled[:, 0], m * n, *entries)
    highs.changeColsCost(n, np.arange(n, dtype=np.int32), -costs / size)
    highs.run()
    status, solution = highs.getModelStatus().name, highs.getSolution()
    point = np.array(solution.col_value) * units[1:]
    if status == "kInfeasible":
        proof = _proven(0 * objective, limits, box, abs(highs.getDualRay()[2]) / heights)
        return (-math.inf, point, None) if proof < 0 else None
    if status == "kUnbounded":
        ray = highs.getPrimalRay()[2] * units[1:]
        is_ray = (_excess(limits, abs(limits), np.append(0, ray)) < 1e-12).all()
        return (math.inf, point, ray) if is_ray and objective @ ray > 0 else None
    if status != "kOptimal":
        return None
    value = _proven(objective, limits, box, abs(np.array(solution.row_dual)) * size / heights)
    is_feasible = (_excess(limits, abs(limits), np.append(1, point)) < 1e-12).all()
    is_attained = value - objective @ point <= 1e-12 * max(size, abs(objective @ point))
    return (value, np.clip(point, *box), None) if is_feasible and is_attained else None


def _proven(objective: Floats, limits: Floats, box: Floats, multipliers: Floats) -> float:
    """The bound on the objective that follows from these multipliers, by weak duality."""
    combined, terms = multipliers @ limits, multipliers @ abs(limits)
    left = objective - combined[1:]
    counted = abs(left) > _CANCELLED * terms[1:]
    return float(left[counted] @ np.where(left > 0, box[1], box[0])[counted] - combined[0])


def _exactly(objective: Floats, limits: Floats, box: Floats) -> Answer:
    from verify.lp import LinearProgram, Solver

    program = LinearProgram.of(limits[:, 1:], row_upper=-limits[:, 0], lower=box[0], upper=box[1])
    solution = Solver(program).maximize(objective)
    if solution.status == "infeasible":
        return -math.inf, box[0], None
    if solution.value is None:
        return math.inf, solution.point.floats, solution.ray.scaled_floats()[0]
    return float(solution.value), solution.point.floats, None
