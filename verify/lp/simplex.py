"""The last resort: the simplex method in exact arithmetic, from any basis.

The primal method decides. While some variable is outside its limits, its objective is to shrink the
sum of the excesses. The steepest variable enters, except after a run of steps of length zero, when
Bland's rule (always the lowest index) takes over. That rule cannot cycle and any other step gains,
so the method ends.

It is slow on degenerate corners, though, and a basis from floats is usually nearly optimal and
slightly infeasible. So a limited number of dual steps come first, to give it a better start.
"""

from __future__ import annotations

import numpy as np

from verify.deadline import Deadline
from verify.lp.basis import BASIC, LOWER, UPPER, Basis, Outcome, Places
from verify.lp.standard import Integers, Scaled, zeros

_STALLS_BEFORE_BLAND = 10


def simplex(basis: Basis, cost: Integers, deadline: Deadline) -> tuple[Outcome, Basis]:
    """The proven outcome, and the basis that shows it."""
    try:
        return _pivot_to_the_end(_dual_steps(basis, cost, deadline), cost, deadline)
    except ZeroDivisionError:  # the proposed start was singular
        return _pivot_to_the_end(Basis.of_rows(basis.program), cost, deadline)


def _pivot_to_the_end(basis: Basis, cost: Integers, deadline: Deadline) -> tuple[Outcome, Basis]:
    program, stalls = basis.program, 0
    while True:
        deadline.check()
        duals, reduced = basis.prices(cost if basis.is_feasible else -np.sign(basis.excess))
        candidates = np.flatnonzero(basis.improving(reduced))
        if not len(candidates):
            if basis.is_feasible:
                return Outcome("optimal", basis.point, duals), basis
            return Outcome("infeasible", duals=duals), basis
        steepest = np.argmax(np.abs(reduced[candidates]) * program.units[candidates])
        entering = int(candidates[steepest if stalls < _STALLS_BEFORE_BLAND else 0])
        push = zeros(len(cost))
        push[entering] = 1 if reduced[entering] > 0 else -1
        direction = basis.complete(push)
        blocker = _first_to_block(basis, direction)
        if blocker is None:
            return Outcome("unbounded", basis.point, ray=direction), basis
        leaving, place, moved = blocker
        places = basis.places.copy()
        places[entering] = BASIC
        places[leaving] = place
        basis = Basis(program, places)
        stalls = 0 if moved else stalls + 1


def _first_to_block(basis: Basis, direction: Scaled) -> tuple[int, int, bool] | None:
    """The variable that first reaches a limit, which limit, and whether the step has length."""
    program, (z, denominator) = basis.program, basis.point
    best: tuple[int, int, bool] | None = None
    best_room, best_speed = 1, 0
    for index in np.flatnonzero(direction.numerators).tolist():
        speed, excess = direction.numerators[index], basis.excess[index]
        if excess and (excess > 0) == (speed > 0):
            continue  # already outside, and moving away
        upper = excess > 0 if excess else speed > 0
        if not (program.has_upper if upper else program.has_lower)[index]:
            continue
        room = abs((program.upper if upper else program.lower)[index] * denominator - z[index])
        if room * best_speed < best_room * abs(speed):
            best, best_room, best_speed = (
                (index, UPPER if upper else LOWER, room > 0),
                room,
                abs(speed),
            )
    return best


def _dual_steps(basis: Basis, cost: Integers, deadline: Deadline) -> Basis:
    """Remove the excesses one by one, staying optimal for a cost near the real one."""
    program = basis.program
    duals, reduced = basis.prices(cost)
    cost = cost * duals.denominator - np.where(basis.improving(reduced), reduced, 0)
    for _ in range(2 * program.n_rows):
        deadline.check()
        if basis.is_feasible:
            break
        leaving = int(np.argmax((np.abs(basis.excess) << 64) // program.units))
        places = _dual_step(basis, cost, leaving)
        if places is None:
            break
        basis = Basis(program, places)
    return basis


def _dual_step(basis: Basis, cost: Integers, leaving: int) -> Places | None:
    """Pull a variable to its limit, by moving the others that do it most cheaply."""
    program, excess = basis.program, basis.excess[leaving]
    pull = zeros(len(cost))
    pull[leaving] = -1 if excess > 0 else 1
    (_, scale), rates = basis.prices(pull)
    reduced, places = basis.prices(cost)[1], basis.places.copy()
    candidates = np.flatnonzero(basis.improving(rates))
    speeds = np.abs(rates[candidates])
    prices = (np.abs(reduced[candidates]) << scale.bit_length() + 256) // speeds
    remaining = abs(excess) * scale
    for _, minus_speed, index in sorted(zip(prices, -speeds, candidates)):
        width = program.upper[index] - program.lower[index]
        remaining += minus_speed * width * basis.point.denominator
        if remaining <= 0 or not (program.has_lower[index] and program.has_upper[index]):
            places[index], places[leaving] = BASIC, UPPER if excess > 0 else LOWER
            return places
        places[index] = LOWER + UPPER - places[index]
    return None
