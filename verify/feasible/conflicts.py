"""Why a set is empty, and why a reward is not in it.

Let every condition fail by the same amount t, and minimise t. The multipliers of that program's
optimal corner weigh conditions that add up to 0 < 0, and none of them can be spared. That is
confirmed if no other weights cancel their terms, or else by dropping each in turn.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from verify import bellman
from verify.errors import TooLarge
from verify.feasible import optima, priors
from verify.feasible.optima import Question, Reasons
from verify.feasible.records import Record
from verify.feasible.space import Condition, inequality
from verify.feasible.system import System
from verify.integers import Integers, Mask
from verify.lp import Limit, Limits, LinearProgram, Solver
from verify.lp.matrices import combine_rows, ones, scatter, selection, with_column
from verify.lp.rank import as_equations, nullity
from verify.numbers import Exact, for_people
from verify.rationals import Rationals

_MOST_REFINED = 500
_MOST_CONFIRMED = 40
_MOST_SHOWN = 12
_MOST_SPELLED_OUT = 8  # parameters


def bullets(lines: list[str], total: int) -> str:
    more = [f"and {total - len(lines):,} more"] * (total > len(lines))
    return "".join(f"\n  - {line}" for line in lines + more)


@dataclass(frozen=True, eq=False, repr=False)
class Conflict:
    """Conditions that cannot all hold. If `is_irreducible`, any one can go and the rest hold."""

    conditions: tuple[Condition, ...]
    is_irreducible: bool
    system: System
    rows: Integers
    multipliers: Rationals

    @cached_property
    def reasons(self) -> Reasons:
        """The weighted sum of conditions that is absurd, definitions included."""
        return optima.reasons(self.system, self.multipliers)

    @cached_property
    def certificate(self) -> Record:
        claim = optima.claim(Question("member"), "farkas", None, multipliers=self.multipliers)
        return optima.certificate(self.system, [claim])

    @cached_property
    def lines(self) -> list[str]:
        """The first few conditions, with what each asks of the parameters."""
        needs = in_parameters(self.system, self.rows[:_MOST_SHOWN])
        return [f"{condition}{need}" for condition, need in zip(self.conditions, needs)]

    def __repr__(self) -> str:
        subject = "This condition" if len(self.conditions) == 1 else "These conditions"
        verb = "cannot hold" if len(self.conditions) == 1 else "cannot all hold"
        text = f"No reward is feasible. {subject} {verb}:{bullets(self.lines, len(self.rows))}"
        if any(condition.kind == "advantage" for condition in self.conditions):
            return text
        used = [str(each) for each, _ in self.reasons if each not in self.conditions]
        return text + f"\nsince{bullets(used[:_MOST_SHOWN], len(used))}" * bool(used)


def conflict(system: System) -> Conflict | None:
    if not system.is_empty:
        return None
    given, program = system.background, system.program
    # At first, bounds and ties stay firm, so that they cost nothing to solve with.
    firm = given | program.definitions | (np.diff(program.matrix.indptr) == 1)
    found = _refute(system, firm, ~firm)
    assert found is not None
    used = found.signs != 0
    if not used[~given].any():  # two sets of features disagree, so they take the blame
        given = np.zeros_like(given)
    if used.sum() <= _MOST_REFINED or not used[~firm].any():
        found = _refute(system, given, used & ~given) or found
    blamed = (found.signs != 0) & ~given
    confirmed = bool(blamed.sum() <= _MOST_REFINED) and _cancel_one_way(program, given | blamed)
    if not confirmed and (confirmed := bool(blamed.sum() <= _MOST_CONFIRMED)):
        for row in np.flatnonzero(blamed):
            rest = blamed & (np.arange(len(blamed)) != row)
            if blamed[row] and (smaller := _refute(system, given, rest)) is not None:
                found, blamed = smaller, rest & (smaller.signs != 0)
    rows = np.flatnonzero(blamed)
    return Conflict(tuple(map(system.condition, rows)), confirmed, system, rows, found)


def _cancel_one_way(program: LinearProgram, rows: Mask) -> bool:
    """Whether the dependency that these rows are known to have is their only one."""
    least = program.shape[1] - (int(rows.sum()) - 1)
    try:
        return nullity(as_equations(program, rows), at_least=least) == least
    except TooLarge:
        return False


def _refute(system: System, given: Mask, allowed: Mask) -> Rationals | None:
    """Multipliers that refute the given and the allowed rows, if those cannot all hold."""
    program, n = system.conditioned(system.program), system.n_columns
    limits = program.row_limits
    groups = [given, allowed & limits.upper.finite, allowed & limits.lower.finite]
    rows = np.concatenate([np.flatnonzero(group) for group in groups])
    give = np.repeat([0, -1, 1], [group.sum() for group in groups])
    own = limits[rows]
    relaxed = LinearProgram(
        with_column(program.matrix.take(rows), n, Rationals(give)),
        Limits(
            Limit(own.lower.values, own.lower.finite & (give >= 0)),
            Limit(own.upper.values, own.upper.finite & (give <= 0)),
        ),
        Limits.concatenate([Limits.none(n), Limits.of(0, None, (1,), "violation")]),
        program.definitions[rows] & (give == 0),
    )
    best = Solver(relaxed, time_limit=system.time_limit).minimize(
        scatter(n + 1, (np.array([n]), ones(1)))
    )
    return None if best.value == 0 else combine_rows(best.duals, selection(rows, len(limits)))


def in_parameters(system: System, rows: Integers) -> list[str]:
    """For each advantage among the rows, what it asks of the parameters, where they settle it."""
    count, reduced = len(system.space.parameters), system.reduced
    if not (reduced and reduced.is_small and count <= _MOST_SPELLED_OUT):
        return [""] * len(rows)
    needs = []
    for row in rows:
        if system.condition(row).kind != "advantage":
            needs.append("")
            continue
        block, place = system.locate(row)
        gains = reduced.advantages[block // 2]
        slope, own = (
            gains.matrix.take(np.array([place])).dense()[0],
            gains.limits[place : place + 1],
        )
        if len(used := np.flatnonzero(slope.signs)):
            scale = Rationals.of([1 / slope[used[0]]])
            sides = Limits(*[own.lower * scale, own.upper * scale][:: int(scale.signs[0])])
            needs.append(f", so {inequality(system.space.formula(slope * scale), sides, 0)}")
        else:
            gain = system.program.row_limits.upper.values[row] - own.upper.values[0]
            needs.append(f", but it gains {for_people(gain)} whatever the parameters")
    return needs


@dataclass(frozen=True)
class Violation(Condition):
    """A condition that a reward breaks, and by how much, if that does not hang on parameters."""

    amount: Exact | None = None

    def __str__(self) -> str:
        return self.text + ("" if self.amount is None else f": off by {for_people(self.amount)}")


@dataclass(frozen=True, eq=False, repr=False)
class Membership:
    """Whether a reward is in the set. `violations` has the worst first."""

    holds: bool
    system: System = field(repr=False)
    centre: Rationals
    rows: Integers
    amounts: Rationals | None

    def __bool__(self) -> bool:
        return self.holds

    def _violations(self, most: int | None) -> tuple[Violation, ...]:
        return tuple(
            Violation(
                **vars(self.system.condition(row)), amount=self.amounts[k] if self.amounts else None
            )
            for k, row in enumerate(self.rows[:most])
        )

    @cached_property
    def violations(self) -> tuple[Violation, ...]:
        return self._violations(None)

    @cached_property
    def certificate(self) -> Record:
        """A proof that the set does or does not have a member with all these entries."""
        pinned = priors.known(self.centre.reshape(self.system.space.shape))
        return optima.any_member(self.system.given(pinned)).certificate

    def __repr__(self) -> str:
        if self.holds:
            return "Yes: the reward is feasible."
        shown = list(map(str, self._violations(_MOST_SHOWN)))
        what = "these conditions" if self.amounts else "these conditions, whatever the parameters"
        return f"No: the reward breaks {what}:{bullets(shown, len(self.rows))}"


def membership(system: System, table: Rationals) -> Membership:
    """Work out the values and test each row. Only rows with parameters in them need an LP."""
    space, program = system.space, system.program
    reward = table.reshape(space.shape)
    parts = [(np.arange(space.first, space.end), table)]
    for expert in system.scopes[0].experts:
        own = [rows for rows in system.incentives if rows.expert is expert]
        paid = reward[[rows.player for rows in own]].where(expert.game.playable)
        values = bellman.evaluate(expert.game, expert.joint, paid)
        parts.append((np.concatenate([rows.value_columns for rows in own]), values.ravel()))
    point, settled = scatter(system.n_columns, *parts), np.concatenate([part[0] for part in parts])
    is_open = np.zeros(program.shape[0], dtype=bool)
    is_open[program.matrix.row_of_entry[~np.isin(program.matrix.indices, settled)]] = True
    excess = abs(program.row_limits.excess(program.matrix @ point)).where(~is_open)
    broken = np.flatnonzero(excess.signs)
    if len(broken):
        broken = broken[np.argsort(-excess[broken].scaled_floats()[0], kind="stable")]
        return Membership(False, system, table, broken, excess[broken])
    if is_open.any():
        rest = program.take(np.flatnonzero(is_open)).fixing(settled, point[settled])
        solution = Solver(rest, time_limit=system.time_limit).find_point()
        if solution.status == "infeasible":
            broken = np.flatnonzero(is_open)[solution.duals.signs != 0]
            named = [row for row in broken if system.condition(row).kind != "norm"]
            return Membership(False, system, table, np.array(named), None)
    return Membership(True, system, table, broken, None)
