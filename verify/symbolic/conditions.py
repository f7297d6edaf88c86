"""For which values of its parameters is a policy an equilibrium?"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from typing import Any

from verify.arguments import above_zero, require_start
from verify.deadline import NEVER, Deadline, OutOfTime
from verify.errors import InputError, Undecided, quoted, unknown_name
from verify.numbers import exact, for_people, to_flint
from verify.problem import Problem
from verify.symbolic import deviations, wording
from verify.symbolic.deviations import Condition
from verify.symbolic.domain import Domain, read_claims
from verify.symbolic.formulas import Formula
from verify.symbolic.intervals import Interval, RealSet
from verify.symbolic.logic import Constraint, Question
from verify.symbolic.model import Model
from verify.symbolic.ratios import Key
from verify.symbolic.reals import Real


def conditions(
    problem: Problem,
    unknown: str | Sequence[str],
    *,
    from_start: bool = False,
    concept: str = "nash",
    assume: Any = (),
    timeout: float | None = 60,
) -> Conditions:
    """The conditions on the `unknown` parameters under which the policy is an equilibrium.

    The other parameters keep their values, and "discount" always names the discount. `assume`
    narrows the question by inequalities such as "temptation > reward". Past `timeout` seconds
    this raises `Undecided`, as does each later question to z3.
    """
    timeout = _seconds(timeout)
    try:
        model = Model(problem, unknown, concept, Deadline(timeout))
        if not model.field.names:
            raise InputError("unknown: name at least one parameter")
        require_start(model.start, from_start)
        result = Conditions(model, bool(from_start), assume, timeout)
    except OutOfTime:
        raise Undecided(
            f"the formulas took over {timeout:g} s; allow a longer timeout, or fewer unknowns"
        ) from None
    model.deadline = NEVER  # an explanation may use the model much later
    return result


@dataclass(frozen=True)
class Implication:
    """`holds` is None if z3 gave no answer. No certificate backs a yes; `smtlib` is the question,
    which has no solution exactly when the implication holds."""

    holds: bool | None
    question: Question = field(repr=False)
    point: list[Real] | None = field(repr=False, default=None)

    @property
    def counterexample(self) -> dict[str, Any] | None:
        """A SymPy number for each unknown."""
        return _named(self.question.names, self.point)

    @property
    def smtlib(self) -> str:
        return self.question.smtlib()

    def __bool__(self) -> bool:
        if self.holds is None:
            raise Undecided("z3 gave no answer in the time allowed")
        return self.holds

    def __repr__(self) -> str:
        return wording.implication(self)


class Conditions:
    """Iterate for the conditions that matter; `every` has them all, needed or not."""

    def __init__(self, model: Model, from_start: bool, assume: Any, timeout: float | None) -> None:
        self.model, self.from_start, self._timeout = model, from_start, timeout
        self.unknown, self.concept = model.field.names, model.concept
        self._assume, self.assumed = assume, self._claims(assume, "assume")
        self.domain = domain = Domain(model.field, model.validity, self.assumed)
        if not all(domain.ranges) or (self.assumed and self._search([]).holds):
            raise InputError(f"assume: no valid game satisfies {quoted(assume)}")
        self.one_step = self.every = tuple(deviations.one_step_conditions(model, domain))
        if len(self.unknown) > 1:
            if from_start:
                self.every = tuple(deviations.all_plan_conditions(model, domain))
            for each in self.every:
                _ = each.constraint  # worked out now, while the timeout applies
            return
        self._cuts, self._solution = self._sweep(self.one_step)
        self.perfect = self._solution
        if from_start:
            self.every = tuple(deviations.binding_plan_conditions(model, domain, self.perfect))
            self._cuts, self._solution = self._sweep(self.every)

    @property
    def solution(self) -> RealSet:
        """The values of the one unknown that make the policy an equilibrium."""
        if len(self.unknown) > 1:
            raise InputError(
                f"only one unknown has intervals, and there are {len(self.unknown)};"
                " use .relation, .holds() or .implies()"
            )
        return self._solution

    @property
    def intervals(self) -> tuple[Interval, ...]:
        return self.solution.intervals

    @property
    def set(self) -> Any:
        """The intervals as a SymPy set."""
        return self.solution.to_sympy()

    @cached_property
    def needed(self) -> tuple[Condition, ...]:
        """Conditions that together imply the rest. With one unknown, none can be spared."""
        if len(self.unknown) == 1:
            kept: list[Condition] = []
            for condition, before in reversed(self._cuts):
                if _cut(before, [each.constraint for each in kept]) != self._solution:
                    kept.insert(0, condition)
            return tuple(kept)
        distinct: dict[tuple[Key, str], Condition] = {}
        for each in self.every:
            if each.scaled_gain:
                distinct.setdefault(_key(each.constraint), each)

        def follows(condition: Condition, given: list[Condition]) -> bool:
            others = [each.constraint for each in given if each is not condition]
            return self.domain.implies(others, condition.constraint)

        kept = []  # building up first keeps z3's questions small
        for condition in sorted(distinct.values(), key=lambda c: len(c.constraint.polynomial)):
            kept += [condition] * (not follows(condition, kept))
        for condition in reversed(kept[:-1]):
            if follows(condition, kept):
                kept.remove(condition)
        return tuple(filter(set(kept).__contains__, self.every))

    @property
    def relation(self) -> Any:
        """The needed conditions as one SymPy relation, which is right where `valid` holds."""
        import sympy

        return sympy.And(*(each.relation for each in self.needed))

    @property
    def valid(self) -> Any:
        """Where the game is valid and the assumptions hold, as a SymPy relation."""
        import sympy

        return sympy.And(*(self.domain.written(c).to_sympy() for c in self.domain.constraints))

    @cached_property
    def value_formulas(self) -> dict[str, dict[str, Formula]]:
        game, algebra = self.model.game, self.model.field
        return {
            player: {state: Formula.of(algebra, own[k]) for k, state in enumerate(game.states)}
            for player, own in zip(game.players, self.model.values)
        }

    @property
    def values(self) -> dict[str, dict[str, Any]]:
        """`values[player][state]`, as factored SymPy expressions."""
        return {
            player: {state: formula.to_sympy() for state, formula in own.items()}
            for player, own in self.value_formulas.items()
        }

    @property
    def advantages(self) -> dict[str, dict[str, dict[Any, Any]]]:
        """`advantages[player][state][action]`, the gain from deviating once, likewise.

        Under the concept "correlated" the last key is (recommendation, action).
        """
        tables: dict[str, dict[str, dict[Any, Any]]] = {}
        for each in self.one_step:
            (move,) = each.moves
            key = move.action if move.told is None else (move.told, move.action)
            tables.setdefault(each.player, {}).setdefault(move.state, {})[key] = each.gain
        return tables

    def holds(self, /, **values: Any) -> bool:
        """Whether the policy is an equilibrium here. An unknown left out keeps its own value."""
        point = dict(zip(self.unknown, self.model.field.point))
        for name, value in values.items():
            if name not in point:
                raise unknown_name("parameter", name, point, "holds")
            point[name] = to_flint(exact(value, name))
        numbers = list(point.values())
        if not all(each.holds(numbers) for each in self.domain.constraints):
            place = ", ".join(f"{name} = {for_people(exact(x))}" for name, x in point.items())
            raise InputError(f"{place} is outside the range: {wording.validity(self)}")
        return all(each.holds(numbers) for each in self._constraints)

    def __contains__(self, value: Any) -> bool:
        return Real.of(exact(value, self.unknown[0])) in self.solution

    def example(self) -> dict[str, Any] | None:
        """Values, as SymPy numbers, that make the policy an equilibrium; None if there are none."""
        return _named(self.unknown, self.member(self._seconds))

    @property
    def is_empty(self) -> bool:
        return self.member(self._seconds) is None

    def member(self, seconds: float) -> list[Real] | None:
        """The exact point behind `example`. Raises `Undecided` if z3 needs longer."""
        if len(self.unknown) == 1:
            return [self._solution.member()] if self._solution else None
        constraints, point = [*self.domain.constraints, *self._constraints], self.model.field.point
        if all(each.holds(point) for each in constraints):
            return list(map(Real.of, point))
        question = Question(self.unknown, constraints)
        return self.domain.oracle.point(question, seconds)

    def implies(self, claim: Any) -> Implication:
        """Whether a claim holds wherever these conditions do.

        The claim is an inequality such as "patience >= 1/2", a list of them, one `Condition`,
        or other `Conditions` in the same unknowns; those are compared where both games are valid.
        """
        both_valid, claimed = self._as_constraints(claim)
        return self._search([*both_valid, *self._constraints], claimed)

    def follows_from(self, claim: Any) -> Implication:
        """Whether these conditions hold wherever the game is valid and the claim holds."""
        both_valid, claimed = self._as_constraints(claim)
        return self._search([*both_valid, *claimed], self._constraints)

    def to_smtlib(self) -> str:
        """A script whose solutions are the values at which the policy is an equilibrium."""
        return Question(self.unknown, [*self.domain.constraints, *self._constraints]).smtlib()

    def __reduce__(self) -> Any:
        """FLINT's polynomials do not pickle, so another process works them out again."""
        options = {"from_start": self.from_start, "concept": self.concept, "assume": self._assume}
        return partial(conditions, timeout=self._timeout, **options), (
            self.model.problem,
            self.unknown,
        )

    def __iter__(self) -> Iterator[Condition]:
        return iter(self.needed)

    def __repr__(self) -> str:
        return wording.summary(self)

    @property
    def _constraints(self) -> list[Constraint]:
        return [each.constraint for each in self.needed]

    @property
    def _seconds(self) -> float:
        return Deadline(self._timeout).left

    def _sweep(self, every: Sequence[Condition]) -> tuple[list[tuple[Condition, RealSet]], RealSet]:
        """Each condition that narrows the range, with the range before it; and what is left."""
        cuts, left = [], self.domain.ranges[0]
        for each in every:
            self.model.deadline.check()
            if left and each.scaled_gain and (narrowed := each.narrow(left)) != left:
                cuts.append((each, left))
                left = narrowed
        return cuts, left

    def _search(
        self, given: list[Constraint], denied: list[Constraint] | None = None
    ) -> Implication:
        question = Question(self.unknown, [*self.domain.constraints, *given], denied)
        if len(self.unknown) == 1:
            found = _cut(RealSet(), question.given)
            found -= RealSet(()) if denied is None else _cut(found, denied)
            return Implication(not found, question, [found.member()] if found else None)
        if not question.is_easy:  # then its easy part may settle it far sooner
            can_deny = all(each.is_easy for each in denied or ())
            part = Question(self.unknown, question.given, denied if can_deny else None)
            if self.domain.oracle.refutes(part, min(self._seconds, 1)):
                return Implication(True, question)
        try:
            point = self.domain.oracle.point(question, self._seconds)
        except Undecided:
            return Implication(None, question)
        return Implication(point is None, question, point)

    def _claims(self, claims: Any, where: str) -> list[Constraint]:
        problem = self.model.problem
        return read_claims(claims, self.model.field, problem.parameters, problem.definitions, where)

    def _as_constraints(self, claim: Any) -> tuple[list[Constraint], list[Constraint]]:
        """Where the claim makes sense, and what it says there."""
        if not isinstance(claim, Conditions | Condition):
            return [], self._claims(claim, "claim")
        names = claim.domain.field.names
        if sorted(names) != sorted(self.unknown):
            raise InputError(f"claim: its unknowns are {names}, and these are {self.unknown}")
        order = [self.model.field.unknowns[name].top for name in names]

        def renamed(constraints: list[Constraint]) -> list[Constraint]:
            return [Constraint(c.polynomial.compose(*order), c.relation) for c in constraints]

        said = claim._constraints if isinstance(claim, Conditions) else [claim.constraint]
        return renamed(claim.domain.constraints), renamed(said)


def _cut(values: RealSet, constraints: Sequence[Constraint]) -> RealSet:
    return reduce(
        lambda left, each: left.where(each.univariate, each.relation), constraints, values
    )


def _key(constraint: Constraint) -> tuple[Key, str]:
    """The same for constraints that differ by a positive constant."""
    size = abs(constraint.polynomial.leading_coefficient()) or 1
    return Key(constraint.polynomial / size), constraint.relation


def _named(names: Sequence[str], point: list[Real] | None) -> dict[str, Any] | None:
    return None if point is None else {n: x.algebraic.to_sympy() for n, x in zip(names, point)}


def _seconds(timeout: Any) -> float | None:
    if timeout is None or (isinstance(timeout, float) and timeout == math.inf):
        return None
    seconds = above_zero(timeout, "timeout")
    return float(seconds) if seconds < 10**9 else None
