"""A feasible set as a PuLP model, and the way back from a float solver to an exact answer.

To certify, what the user added is read back as linear priors, with the user's variables as new
parameters and the integer ones held where the solver left them. That LP is then solved exactly.
"""

from __future__ import annotations

import operator
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pulp

from verify.errors import InputError, Undecided, quoted, unknown_name
from verify.feasible import optima, priors
from verify.feasible.optima import Optimum
from verify.feasible.system import System, read_seconds
from verify.lp import Limit, LinearProgram
from verify.lp.solver import integer_rows
from verify.numbers import Exact, exact
from verify.rationals import Rationals

_sum = getattr(pulp.LpAffineExpression, "from_list", pulp.LpAffineExpression)  # PuLP 4, or 3

_OURS = "mairl_"
_LONGEST_WHOLE = 10**12  # LP and MPS files keep 12 digits
_LARGEST_WEIGHT, _LARGEST_LIMIT = 1e15, 1e20  # HiGHS refuses more


class PulpModel:
    """`problem` is the PuLP model. Add constraints, variables and an objective to it.

    `reward[player, s, a1, ..., an]` and `parameters[name]` are its variables. Variables are named
    by position, so that no name in a game can upset a file: `theta_0`, `r_0_1_0_1`, `x_20`.
    """

    def __init__(self, system: System) -> None:
        self._system, space = system, system.space
        self.problem: Any = pulp.LpProblem("feasible_rewards", pulp.LpMinimize)
        names = [f"theta_{k}" for k in range(space.first)]
        names += ["r_" + "_".join(map(str, index)) for index in np.ndindex(space.shape)]
        names += [f"x_{k}" for k in range(space.end, system.n_columns)]
        self._variables = [self.problem.add_variable(name) for name in names]
        self._columns = {name: column for column, name in enumerate(names)}
        self.parameters = dict(zip(space.parameters, self._variables))
        self.reward = np.fromiter(self._variables[space.first : space.end], object).reshape(
            space.shape
        )
        self._add_rows(system.program)
        self.problem.setObjective(_sum([(self._variables[0], 0)]))

    def _add_rows(self, program: LinearProgram) -> None:
        # Rows are scaled to integers where those are short, so that files lose nothing.
        whole, scales = integer_rows(program)
        matrix, limits = program.matrix, program.row_limits
        is_short = (whole.row_sizes < _LONGEST_WHOLE) & (np.diff(matrix.indptr) > 1)
        scales = scales.where(is_short) + Rationals((~is_short).astype(np.int64))
        values = _floats(matrix.data * scales[whole.rows])
        terms = list(zip((self._variables[j] for j in matrix.indices.tolist()), values))
        fixed = limits.fixed
        sides: list[tuple[Any, Limit, Any]] = [
            (operator.eq, limits.upper, fixed),
            (operator.ge, limits.lower, ~fixed),
            (operator.le, limits.upper, ~fixed),
        ]
        for relation, side, applies in sides:
            ends = _floats(side.values.where(side.finite) * scales)
            for row in np.flatnonzero(side.finite & applies).tolist():
                own = terms[matrix.indptr[row] : matrix.indptr[row + 1]] or [
                    (self._variables[0], 0)
                ]
                name = f"{_OURS}{relation.__name__}_{row}"
                self.problem.addConstraint(relation(_sum(own), ends[row]), name)

    def expression(self, target: Any) -> Any:
        """A target, as for `maximize`, as a PuLP expression."""
        terms = self._system.space.linear(target, "target")
        columns = np.flatnonzero(terms.signs)
        pairs = zip((self._variables[j] for j in columns), _floats(terms[columns]))
        return _sum(list(pairs))

    def solve(self, solver: Any = None, *, time_limit: float = 600) -> Optimum:
        """Solve with any PuLP solver (by default HiGHS), and certify the result."""
        if not isinstance(solver, pulp.LpSolver | None):
            raise InputError(f"solver: expected one such as pulp.HiGHS(), got {quoted(solver)}")
        seconds = read_seconds(time_limit)
        if self._fits_solvers():
            self.problem.solve(solver or pulp.HiGHS(msg=False, timeLimit=seconds))
        elif any(each.cat == pulp.LpInteger for each in self.problem.variables()):
            raise InputError(
                "solve: the model has numbers that integer solvers refuse or take for infinite;"
                " use a larger unit of reward"
            )
        return self.certify()  # without integers, this needs no float solution

    def _fits_solvers(self) -> bool:
        return all(
            abs(row.constant) < _LARGEST_LIMIT
            and all(abs(weight) < _LARGEST_WEIGHT for _, weight in row.items())
            for row in self._constraints()
        )

    def _constraints(self) -> Any:
        constraints = self.problem.constraints
        return constraints() if callable(constraints) else constraints.values()

    def certify(self) -> Optimum:
        """The exact optimum with the integer variables held at their solved values.

        The certificate covers everything except the choice of those values. If they fit no exact
        member, the answer is "infeasible" only where no values at all would.
        """
        objective = self.problem.objective
        variables = {each.name: each for each in self.problem.variables()}
        extra = tuple(name for name in variables if name not in self._columns)
        for name in sorted(set(extra) & set(self.parameters)):
            raise InputError(f"the variable {quoted(name)} has the name of a parameter of the set")
        known = [priors.new_parameters(extra), *self._added_rows(variables)]
        integers = [each for each in variables.values() if each.cat == pulp.LpInteger]
        solved = [each for each in integers if each.varValue is not None]
        held = [
            self._limit({each: 1}, round(each.varValue), round(each.varValue), "integer")
            for each in solved
        ]
        sign = 1 if self.problem.sense == pulp.LpMaximize else -1

        def optimum(extras: list[priors.Prior]) -> Optimum:
            system = self._system.given(*extras)
            return optima.extreme(
                system, system.space.linear(self._target(objective), "objective"), sign
            )

        best = optimum(known + held)
        is_open = integers and (len(solved) < len(integers) or best.status == "infeasible")
        if is_open and (best := optimum(known)).status != "infeasible":
            raise Undecided("the solver gave no integer values that fit an exact member")
        notes = [
            "It is the best for the solver's integer values; their choice is not certified."
        ] * bool(held)
        if best.value is not None and objective.constant:
            notes.append(
                f"The objective's constant, {Exact(exact(objective.constant))}, is left out."
            )
        return replace(best, note=" ".join(notes))

    def _added_rows(self, variables: dict[str, Any]) -> list[priors.Prior]:
        added = []
        for each in self._constraints():
            if not (each.name or "").startswith(_OURS):
                end = -each.constant
                low, high = (
                    None if each.sense == open_ else end
                    for open_ in (pulp.LpConstraintLE, pulp.LpConstraintGE)
                )
                added.append(self._limit(each, low, high, each.name or "added constraint"))
        for each in variables.values():
            if any(
                end is not None and np.isfinite(float(end)) for end in (each.lowBound, each.upBound)
            ):
                added.append(self._limit({each: 1}, each.lowBound, each.upBound, "variable bounds"))
        return added

    def _limit(self, terms: Any, low: Any, high: Any, name: str) -> priors.Prior:
        return priors.linear(self._target(terms), low=low, high=high, name=name)

    def _target(self, terms: Any) -> dict[Any, Any]:
        space, target = self._system.space, {}
        for variable, weight in terms.items():
            column = self._columns.get(variable.name)
            if not weight:
                continue
            if column is None or column < space.first:
                target[variable.name if column is None else space.parameters[column]] = weight
            elif column >= space.end:
                raise InputError(
                    f"{variable.name} is a helper of the set; use `reward` and `parameters`"
                )
            elif space.playable.ravel()[(column - space.first) % space.playable.size]:
                target[space.names(column - space.first)] = weight
        return target

    def dumps(self, format: str = "lp") -> str:
        """The model as the text of an "lp" or "mps" file. Numbers keep 12 digits."""
        writers = {"lp": self.problem.writeLP, "mps": self.problem.writeMPS}
        if format not in list(writers):
            raise unknown_name("format", format, writers, "format")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"model.{format}")
            writers[format](str(path))
            return path.read_text(encoding="utf-8")


def _floats(values: Rationals) -> list[float]:
    floats = values.floats
    if not np.isfinite(floats).all():
        raise InputError("PuLP takes floats, and a number here is over 1e308; smtlib() is exact")
    return list(floats.tolist())
