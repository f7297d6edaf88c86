"""Proven upper bounds that cost less than an exact optimum, for questions that need hundreds.

Any multipliers at all bound an objective if every variable lies between two limits, since the
limits pay for whatever the multipliers leave over. So rounded float duals will do. The values V
have no limits of their own, but |R| <= B implies |V| <= B/(1-γ).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

from verify.feasible.experts import Incentives
from verify.feasible.system import System
from verify.lp import Limit, Limits, Solver
from verify.lp.presolve import column_limits
from verify.rationals import Rationals

_LEAST_ROWS = 60  # below this, exact optima are as quick
_ROUNDING = Fraction(1, 10**6)


class Ceilings:
    """For a system that has been extended by the value rows of the `added` players."""

    def __init__(self, system: System, added: Sequence[Incentives]) -> None:
        self._system, self._added = system, added

    def __call__(self, objective: Rationals, *, enough: Fraction | None = None) -> Fraction | None:
        """A bound that is just above the maximum or at most `enough`. None if none is cheap."""
        return self._solver.ceiling(objective, enough=enough) if self._solver else None

    def could_explain(self, excess: Fraction | float) -> bool:
        """Whether rounding alone might have put a bound this far above the truth."""
        return self._reach is not None and 0 < excess <= _ROUNDING * self._reach

    @cached_property
    def box(self) -> tuple[Rationals, Rationals] | None:
        """The stated lower and upper limits, shaped like a reward, if every entry has both."""
        space = self._system.space
        entries = column_limits(self._system.program)[space.first : space.end]
        if not (entries.lower.finite & entries.upper.finite).all():
            return None
        return entries.lower.values.reshape(space.shape), entries.upper.values.reshape(space.shape)

    @cached_property
    def _solver(self) -> Solver | None:
        system, most = self._system, self._reach
        if most is None:
            return None
        box = Limits.of(-most, most, (system.n_columns,), "values")
        return Solver(replace(system.leveled, limits=box), time_limit=system.time_limit)

    @cached_property
    def _reach(self) -> Fraction | None:
        """A bound on every variable, if the system has one and is large enough to gain by it."""
        system, space = self._system, self._system.space
        seats = [*system.incentives, *self._added]
        is_plain = system.n_columns == space.size + sum(len(each.value_columns) for each in seats)
        if not (is_plain and self.box) or sum(len(each.states) for each in seats) < _LEAST_ROWS:
            return None
        largest = max(abs(side).max() for side in self.box)
        return Fraction(largest / (1 - max(each.expert.game.discount for each in seats)))


def stated_limits(system: System, rows: Incentives) -> list[Limit]:
    """The upper limits that the system itself puts on these advantages, as it has the same play."""

    def play(each: Incentives) -> object:
        record = each.expert.record()
        return record["concept"], record["policy"], record["game"]

    own = play(rows)
    return [
        each.advantages.limits.upper
        for each in system.incentives[: sum(len(e.players) for e in system.scopes[0].experts)]
        if each.player == rows.player and play(each) == own
    ]
