"""Whether one set lies inside another.

It does exactly when each condition of the outer set holds all over the inner one, which is one LP
a condition. The outer set's values V join the inner system, since the reward settles them. A
condition that the inner set states itself needs no LP, and one that holds with room to spare needs
only a float one.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from verify.certificates import header
from verify.errors import InputError, quoted
from verify.feasible import optima
from verify.feasible.ceilings import Ceilings, stated_limits
from verify.feasible.experts import Incentives
from verify.feasible.optima import Member
from verify.feasible.records import Record, vector_record
from verify.feasible.space import Block, Columns, Condition, Space
from verify.feasible.system import Scope, System, require_same_layout
from verify.lp import Limit, Limits, Solution
from verify.lp.matrices import dot, stack
from verify.numbers import Exact
from verify.rationals import Rationals


@dataclass(frozen=True, eq=False)
class Comparison:
    """The inner system with the outer set's definitions added, and the outer conditions."""

    system: System
    outer: Scope
    space: Space
    conditions: tuple[Block, ...]
    incentives: tuple[Incentives, ...]

    @staticmethod
    def of(inner: System, outer: Scope, *, own_table: bool) -> Comparison:
        names, columns = inner.space.parameters, Columns(inner.n_columns)
        for name in (n for prior in outer.priors for n in prior.names if n not in names):
            raise InputError(f"issubset: only the outer set has the parameter {quoted(name)}")
        if own_table and sum(prior.defines_reward for prior in outer.priors) != 1:
            raise InputError('issubset: on="parameters" needs one set of features in the outer set')
        if not own_table:
            require_same_layout(inner.space.layout, outer.experts[0].game)
        space = outer.space(names, columns.count if own_table else inner.space.first)
        if not own_table and np.array_equal(space.playable, inner.space.playable):
            shared = [prior.records(space) for prior in inner.scopes[0].priors]
            new = tuple(prior for prior in outer.priors if prior.records(space) not in shared)
            outer = replace(outer, priors=new)
        columns.take(space.size * own_table)
        numbered = (
            enumerate(outer.experts) if len(outer.experts) > 1 else [(None, outer.experts[0])]
        )
        incentives = [
            rows for k, expert in numbered for rows in expert.incentives(space, columns, k)
        ]
        definitions = [rows.values for rows in incentives]
        conditions, count = [rows.advantages for rows in incentives], columns.count
        for prior in outer.priors:
            is_definition = own_table and prior.defines_reward
            (definitions if is_definition else conditions).extend(prior.blocks(space, columns))
        if columns.count > count:
            raise InputError("issubset: the outer set cannot have a ball that the inner one lacks")
        system = inner.extended(definitions, columns)
        return Comparison(system, outer, space, tuple(conditions), tuple(incentives))

    def unsettled(self) -> Iterator[Block]:
        """The outer conditions, less the limits that the inner set puts on the same advantages."""
        for rows in self.incentives:
            block, upper = rows.advantages, rows.advantages.limits.upper
            is_same_table = self.space.first == self.system.space.first
            for stated in stated_limits(self.system, rows) if is_same_table else ():
                follows = stated.finite & ((upper.values - stated.values).signs >= 0)
                upper = Limit(upper.values, upper.finite & ~follows)
            yield replace(block, limits=Limits(block.limits.lower, upper))
        yield from self.conditions[len(self.incentives) :]

    def sides(self, conditions: Iterable[Block]) -> Iterator[tuple[Block, int, Rationals, Exact]]:
        """Each outer condition as `terms.x <= limit`, upper limits before lower ones."""
        for block in conditions:
            matrix, limits = stack([block.matrix], self.system.n_columns), block.limits
            for row in np.flatnonzero(limits.upper.finite | limits.lower.finite).tolist():
                terms = matrix.take(np.array([row])).dense()[0]
                for sign, side in ((1, limits.upper), (-1, limits.lower)):
                    if side.finite[row]:
                        yield block, row, terms * sign, side.values[row] * sign

    def beyond(self, solution: Solution, terms: Rationals, limit: Exact) -> Rationals:
        """A member at which `terms.x` is above the limit."""
        point = self.system.vector(solution.point)
        if solution.status == "optimal":
            return point
        ray = self.system.vector(solution.ray)
        steps = (limit - dot(terms, point)) // dot(terms, ray) + 1
        return point + ray * max(steps, 0)


@dataclass(frozen=True, eq=False, repr=False)
class Inclusion:
    """If it fails, `witness` is in the inner set and breaks the outer set's `condition`."""

    holds: bool
    condition: Condition | None
    inner: System
    comparison: Comparison
    point: Rationals | None

    def __bool__(self) -> bool:
        return self.holds

    @cached_property
    def witness(self) -> Member | None:
        return (
            None if self.point is None else Member(*self.comparison.system.space.read(self.point))
        )

    @cached_property
    def certificate(self) -> Record:
        comparison, system = self.comparison, self.comparison.system
        if not all(expert.is_exact for expert in comparison.outer.experts):
            raise InputError("smoothed play rests on rounded logarithms, so it has no certificate")
        if self.point is not None:
            proofs = [self.point]
        elif (member := optima.any_member(self.inner)).point is None:
            return member.certificate  # an empty set is inside any other
        else:
            sides = comparison.sides(comparison.conditions)
            solved = (system.maximize(terms) for _, _, terms, _ in sides)
            proofs = [optima.terse(system, system.multipliers(each.duals)) for each in solved]
        inner = optima.certificate(system, [])
        del inner["claims"]
        return {
            **inner,
            **header("inclusion"),
            "holds": self.holds,
            "outer": comparison.outer.record(comparison.space),
            "own_table": comparison.space.first != system.space.first,
            "proofs": list(map(vector_record, proofs)),
        }

    def __repr__(self) -> str:
        if self.holds:
            return "Yes: every reward of the first set is in the second."
        return f"No: a reward of the first set breaks a condition of the second: {self.condition}."


def inclusion(inner: System, outer: Scope, *, own_table: bool) -> Inclusion:
    comparison = Comparison.of(inner, outer, own_table=own_table)
    ceiling = Ceilings(comparison.system, comparison.incentives)
    for block, row, terms, limit in comparison.sides(comparison.unsettled()):
        if (most := ceiling(terms, enough=limit)) is not None and most <= limit:
            continue
        solution = comparison.system.maximize(terms)
        if solution.status == "infeasible":
            break
        if solution.value is None or solution.value > limit:
            point = comparison.beyond(solution, terms, limit)
            return Inclusion(False, block.describe(row), inner, comparison, point)
    return Inclusion(True, None, inner, comparison, None)
