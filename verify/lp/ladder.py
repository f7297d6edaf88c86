"""From a cheap guess to a sure answer, one rung at a time.

1. HiGHS proposes a basis, and exact arithmetic tests it. This nearly always settles the matter.
2. If the test fails, the errors are magnified and HiGHS tries again.
3. If HiGHS sees no optimum, two programs that surely have one are solved by these same steps: the
   least violation (a Farkas proof or a feasible point) and the best direction (a ray or none).
4. Whatever is still open goes to the exact simplex method, which always ends.
"""

from __future__ import annotations

from fractions import Fraction
from functools import cached_property

import numpy as np

from verify.deadline import Deadline
from verify.lp.basis import LOWER, UPPER, Basis, Outcome, Places
from verify.lp.highs import Proposer
from verify.lp.simplex import simplex
from verify.lp.standard import Integers, Scaled, Standard, zeros

_REFINEMENTS = 12


class Ladder:
    """Solves one standard form for any number of costs, and reuses what it has learnt."""

    def __init__(self, program: Standard, *, has_optimum: bool = False) -> None:
        self.program = program
        self._has_optimum = has_optimum
        self._last = Basis.of_rows(program)
        self._any_point: Outcome | None = None
        # For each limit of each column, a feasible basis that is known to reach it.
        self._reached = {side: np.full(program.n_columns, None) for side in (LOWER, UPPER)}

    @cached_property
    def _proposer(self) -> Proposer:
        return Proposer(self.program)

    @cached_property
    def _directions(self) -> Ladder:
        return Ladder(self.program.recession(), has_optimum=True)

    def maximize(self, cost: Integers, deadline: Deadline) -> Outcome:
        """The proven outcome for a cost on the columns (the rest of z has cost 0)."""
        outcome = self._recall(cost) or self._by_highs(cost, deadline)
        if outcome is None and not self._has_optimum:
            outcome = self._without_optimum(cost, deadline)
        if outcome is None:
            outcome, self._last = simplex(self._last, cost, deadline)
        if self._any_point is None:
            self._any_point = outcome if outcome.point is None else self._unpriced(outcome.point)
        return outcome

    def ceiling(
        self, cost: Integers, deadline: Deadline, enough: Fraction | None
    ) -> Fraction | None:
        """What float duals prove a cost that is not all 0 to be at most, if they prove anything."""
        program, n = self.program, self.program.n_columns
        if (guess := self._proposer.duals(cost, deadline, enough)) is None:
            return None
        duals, scale = guess
        duals[~np.where(duals > 0, program.has_upper[n:], program.has_lower[n:])] = 0
        reduced = np.append(cost[:n] * scale - program.matrix.transposed @ duals, duals)
        up, down = reduced > 0, reduced < 0
        if not (program.has_upper[up].all() and program.has_lower[down].all()):
            return None
        return Fraction(int(reduced @ np.where(up, program.upper, program.lower)), scale)

    def _unpriced(self, point: Scaled) -> Outcome:
        return Outcome("optimal", point, Scaled(zeros(self.program.n_rows), 1))

    def _recall(self, cost: Integers) -> Outcome | None:
        """The outcome, where an earlier one gives it away."""
        used = np.flatnonzero(cost)
        if self._any_point and (self._any_point.status == "infeasible" or not len(used)):
            return self._any_point
        if len(used) == 1:
            basis = self._reached[UPPER if cost[used[0]] > 0 else LOWER][used[0]]
            return basis and self._unpriced(basis.point)  # type: ignore[no-any-return]
        return None

    def _by_highs(self, cost: Integers, deadline: Deadline) -> Outcome | None:
        optimal, places = self._proposer.propose(cost, deadline)
        tried: set[bytes] = set()
        try:
            while places is not None and places.tobytes() not in tried:
                tried.add(places.tobytes())
                basis = self._basis(places)
                if not (optimal or self._has_optimum):
                    self._last = basis
                    break
                duals, reduced = basis.prices(cost)
                feasible, self._last = basis.is_feasible, basis
                if feasible and not basis.improving(reduced).any():
                    for side, bases in self._reached.items():
                        bases[basis.places[: len(bases)] == side] = basis
                    return Outcome("optimal", basis.point, duals)
                if len(tried) > _REFINEMENTS:
                    break
                places = self._proposer.refine(basis, reduced, deadline)
        except ZeroDivisionError:
            pass  # a singular proposal is a wrong guess like any other
        return None

    def _basis(self, places: Places) -> Basis:
        basis = Basis(self.program, places)
        return self._last if np.array_equal(basis.places, self._last.places) else basis

    def _without_optimum(self, cost: Integers, deadline: Deadline) -> Outcome | None:
        """A proof that the program is infeasible or unbounded, if it is."""
        if self._any_point is None:
            self._any_point = self._least_violation(deadline)
        if known := self._recall(cost):
            return known
        ray = self._directions.maximize(cost, deadline).point
        assert ray is not None
        if cost @ ray.numerators > 0:
            return Outcome("unbounded", self._any_point.point, ray=ray)
        return None

    def _least_violation(self, deadline: Deadline) -> Outcome:
        elastic, cost = self.program.elastic()
        best = Ladder(elastic, has_optimum=True).maximize(cost, deadline)
        assert best.point is not None
        if cost @ best.point.numerators < 0:
            return Outcome("infeasible", duals=best.duals)
        return self._unpriced(Scaled(best.point.numerators[cost == 0], best.point.denominator))
