"""The real solutions of a system of polynomial equations and inequalities, exactly.

Bisection settles systems whose solutions are regular, which is the usual case and where z3 is
slowest. z3's complete procedure for real arithmetic takes the rest: ties, multiple roots, continua.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import flint
import numpy as np

from verify.deadline import Deadline
from verify.equilibria import smtlib
from verify.equilibria.algebraic import Algebraic
from verify.equilibria.boxes import Box, isolate
from verify.equilibria.polynomials import Terms, bezout_bound, derivative, evaluate
from verify.equilibria.recognition import recognise
from verify.equilibria.roots import FIRST_BITS, Enclosed, NotEnclosed, Root, is_inside
from verify.numbers import to_flint

# What one unit of effort buys.
BOXES = 200
BITS = 8192
SECONDS = 0.25

LOW_DEGREE = 8  # up to which exact numbers are insisted on, however long

Point = tuple[Algebraic | Enclosed, ...]


@dataclass(frozen=True)
class System:
    """equations = 0, inequalities >= 0, probabilities > 0. Each variable is a probability."""

    equations: Sequence[Terms]
    inequalities: Sequence[Terms]
    probabilities: Sequence[Terms]

    @property
    def dimension(self) -> int:
        return len(self.probabilities[0][0][0])


@dataclass(frozen=True)
class Solutions:
    """The values of the probabilities at each solution found.

    `endless` means that solutions kept coming, as they do from a continuum; one of them is listed.
    """

    points: tuple[Point, ...]
    decided: bool = True
    endless: bool = False


def solve(system: System, effort: int, deadline: Deadline) -> Solutions:
    return by_bisection(system, effort, deadline) or by_z3(system, SECONDS * effort, deadline)


def by_bisection(system: System, effort: int, deadline: Deadline) -> Solutions | None:
    """All solutions, or None if they could not be told apart with this effort."""
    # With spare variables there is no root to isolate, only a chance to rule the whole cube out.
    has_spare_variables = len(system.equations) < system.dimension
    allowance = BOXES * effort * (1 if has_spare_variables else 2**system.dimension)
    boxes = isolate(
        system.equations, [*system.inequalities, *system.probabilities], allowance, deadline
    )
    if boxes is None or (boxes and len(system.equations) != system.dimension):
        return None
    try:
        points = [
            _point(system, root, effort, deadline) for root in _roots(system, boxes, deadline)
        ]
    except NotEnclosed:
        return None
    return Solutions(tuple(filter(None, points)))


def _roots(system: System, boxes: list[Box], deadline: Deadline) -> list[Root]:
    """The boxes' roots, once each: neighbours overlap, and may hold the same one."""
    roots: list[Root] = []
    for box in boxes:
        deadline.check()
        known = [root.balls(FIRST_BITS) for root in roots]
        if not any(is_inside(balls, box) for balls in known):
            roots.append(Root(system.equations, box))
            if any(
                all(map(flint.arb.overlaps, balls, roots[-1].balls(FIRST_BITS))) for balls in known
            ):
                raise NotEnclosed
    return roots


def _point(system: System, root: Root, effort: int, deadline: Deadline) -> Point | None:
    """The probabilities at a root of the equations, if it meets the other conditions."""
    margins = [root.value(terms) for terms in (*system.inequalities, *system.probabilities)]
    if any(margin < 0 for margin in margins):
        return None
    may_stay_enclosed = (
        all(margin > 0 for margin in margins) and bezout_bound(system.equations) > LOW_DEGREE
    )
    if exact := recognise(root, BITS * (1 if may_stay_enclosed else effort), deadline):
        is_positive = all(exact.sign(terms) > 0 for terms in system.probabilities)
        holds = is_positive and all(exact.sign(terms) >= 0 for terms in system.inequalities)
        return tuple(map(exact.value, system.probabilities)) if holds else None
    if not may_stay_enclosed:
        raise NotEnclosed
    return tuple(
        Enclosed(root, terms, (root.box, k)) for k, terms in enumerate(system.probabilities)
    )


def by_z3(system: System, seconds: float, deadline: Deadline) -> Solutions:
    """Ask for one solution after another, each time forbidding those already seen."""
    import z3

    context, limit = z3.Context(), deadline.share(1, at_most=seconds)
    names = [f"x{k}" for k in range(system.dimension)]
    variables = [z3.Real(name, context) for name in names]

    def parsed(facts: Iterable[str]) -> Any:
        return z3.parse_smt2_string(smtlib.script(names, facts), ctx=context)

    def compared(relation: str, polynomials: Sequence[Terms]) -> Any:
        return parsed(f"({relation} {smtlib.polynomial(each, names)} 0)" for each in polynomials)

    solver, positive = (
        z3.Tactic("qfnra-nlsat", context).solver(),
        compared(">", system.probabilities),
    )
    solver.add(positive, compared("=", system.equations), compared(">=", system.inequalities))
    probabilities = [fact.arg(0) for fact in positive]
    regular: list[tuple[Algebraic, ...]] = []
    singular: list[tuple[Algebraic, ...]] = []
    while len(singular) < 3:
        solver.set(timeout=max(1, min(int(1000 * limit.left), 2**31)))
        answer = solver.check()
        if answer != z3.sat:
            if answer == z3.unknown and "keyboard" in solver.reason_unknown():
                raise KeyboardInterrupt
            if answer == z3.unsat:
                return Solutions((*regular, *singular))
            return Solutions((*regular, *singular[:1]), decided=False)
        model = solver.model()
        point = [_from_z3(model.eval(each, True)) for each in variables]
        values = tuple(_from_z3(model.eval(each, True)) for each in probabilities)
        (regular if _looks_regular(system, point) else singular).append(values)
        solver.add(parsed([smtlib.differs(names, point)]))
    return Solutions((*regular, singular[0]), endless=True)


def _from_z3(value: Any) -> Algebraic:
    import z3

    if z3.is_rational_value(value):
        return Algebraic.of(flint.fmpq(value.as_string()))
    polynomial, digits = flint.fmpz_poly([flint.fmpz(c.as_string()) for c in value.poly()]), 10
    while True:
        digits *= 2
        with flint.ctx.workprec(4 * digits):
            slack = flint.arb(0, 1) * flint.fmpq(1, 10**digits)
            ball = flint.fmpq(value.approx(digits).as_string()) + slack
            if found := Algebraic.within(polynomial, ball):
                return found


def _looks_regular(system: System, point: list[Algebraic]) -> bool:
    """A guess, used only to stop asking: a list that it cuts short is never called complete."""
    if len(system.equations) < system.dimension:
        return False
    near = [to_flint(each.rounded(30)) for each in point]
    rows = []
    for terms in system.equations:
        size = sum(abs(factor) for _, factor in terms)
        rows.append([float(evaluate(derivative(terms, k), near) / size) for k in range(len(near))])
    return bool(np.linalg.matrix_rank(np.array(rows), tol=1e-13) == system.dimension)
