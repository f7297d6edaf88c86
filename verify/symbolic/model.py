"""A problem with some parameters left unknown, as each player sees it.

With the others' play fixed, a player faces `Choice`s: one in each state or, under a correlated
policy, one for each recommendation. Each option is a `Step`, an expected reward and the chances
of the next states, weighted by how often the choice arises. Option 0 obeys the policy.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from verify import bellman
from verify.deadline import NEVER, Deadline
from verify.errors import InputError, TooLarge, quoted, unknown_name
from verify.expressions import Expression
from verify.names import tidy
from verify.problem import Problem
from verify.symbolic.logic import Constraint
from verify.symbolic.ratios import Field, Polynomial, Ratio
from verify.symbolic.solving import solve
from verify.template import Table

DISCOUNT = "discount"  # may be unknown even where it is not a parameter
MAX_STATES = 150
MAX_ENTRIES = 300_000  # transitions times players
MAX_UNKNOWNS = 40
MAX_WORK = 500_000  # with unknown chances: states squared, times the terms of one formula
Flow = dict[int, Ratio]  # the chance of each next state
Plan = tuple[tuple[int, ...], ...]  # the option taken at each choice of each state


class Step:
    """A lottery over joint actions, each with its chance, its payoff and its next states."""

    def __init__(self, field: Field, outcomes: list[tuple[Ratio, Ratio, Flow]]) -> None:
        self.field, self.outcomes = field, outcomes

    @cached_property
    def reward(self) -> Ratio:
        return self.field.dot((chance, payoff) for chance, payoff, _ in self.outcomes)

    @cached_property
    def flow(self) -> Flow:
        ways = defaultdict(list)
        for chance, _, following in self.outcomes:
            for target, onward in following.items():
                ways[target].append((chance, onward))
        totals = ((target, self.field.dot(ways[target])) for target in sorted(ways))
        return {target: total for target, total in totals if total}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Step) and self.reward == other.reward and self.flow == other.flow


@dataclass(frozen=True)
class Choice:
    told: int | None  # the recommendation, under a correlated policy
    actions: tuple[int | None, ...]  # of each option; None obeys
    options: tuple[Step, ...]


@dataclass(frozen=True)
class Values:
    """V(s) = scaled[s] / scale, and the scale is positive in every valid game."""

    scaled: list[Ratio]
    scale: Ratio

    def __getitem__(self, state: int) -> Ratio:
        return self.scaled[state] / self.scale


class Model:
    """The tables of a problem as arrays of Ratios. `validity` says where they make a game."""

    def __init__(
        self, problem: Problem, unknown: Any, concept: str = "nash", deadline: Deadline = NEVER
    ) -> None:
        _require_whole(problem)
        self.problem, self.game, self.deadline = problem, problem.game, deadline
        self.concept = bellman.as_concept(concept)
        self.field = as_field(problem, unknown)
        self.validity: list[Constraint] = []
        self._divisors: list[Polynomial] = []
        template = problem.template
        assert template.reward is not None
        if DISCOUNT in self.field.names and not _is_parameter(problem, DISCOUNT):
            self.discount = self.field.unknowns[DISCOUNT]
        else:
            self.discount = self._read(template.discount)
        self._require(self.discount, ">=")
        self._require(self.field.one - self.discount, ">")
        self.rewards = self._table(template.reward)
        self.chances = self._transitions()  # by row, then by next state
        self.start: Any = None if template.start is None else self._distributions(template.start)
        self.own: list[Any] | None = None  # each player's policy, unless it is a joint one
        self.joint = self._joint()
        self.validity += [Constraint(divisor, "!=") for divisor in self._divisors]
        self._require_room()

    @cached_property
    def flows(self) -> list[Flow]:
        """The chances that count: not those of a terminal state, nor any if the discount is 0."""
        counts = (~self.game.terminal & bool(self.discount)).tolist()
        return [{k: chance for k, chance in row.items() if counts[k]} for row in self.chances]

    @cached_property
    def played(self) -> list[list[Step]]:
        """The step that each player gets from the policy, in each state."""
        return [[self.combined(c.options[0] for c in own) for own in each] for each in self.choices]

    @cached_property
    def choices(self) -> list[list[list[Choice]]]:
        """By player and state."""
        return [self._choices(player) for player in range(self.game.n_players)]

    @cached_property
    def values(self) -> list[Values]:
        rewards = [[step.reward for step in own] for own in self.played]
        flows = [step.flow for step in self.played[0]]
        vectors, scale = solve(self.field, self.discount, flows, rewards, self.deadline)
        return [Values(vector, scale) for vector in vectors]

    def plan_steps(self, player: int, plan: Plan) -> list[Step]:
        return [
            self.combined(choice.options[pick] for choice, pick in zip(choices, picks))
            for choices, picks in zip(self.choices[player], plan)
        ]

    def plan_values(self, player: int, plan: Plan) -> Values:
        steps = self.plan_steps(player, plan)
        flows, rewards = [step.flow for step in steps], [step.reward for step in steps]
        (vector,), scale = solve(self.field, self.discount, flows, [rewards], self.deadline)
        return Values(vector, scale)

    def worth(self, step: Step, values: Values) -> Ratio:
        """The step's reward and the discounted values after it, times the values' scale."""
        self.deadline.check()
        ahead = self.field.dot((chance, values.scaled[k]) for k, chance in step.flow.items())
        return step.reward * values.scale + self.discount * ahead

    def combined(self, steps: Iterable[Step]) -> Step:
        """The sum of some steps."""
        first, *rest = list(steps) or [Step(self.field, [])]
        if not rest:
            return first
        return Step(self.field, [each for step in (first, *rest) for each in step.outcomes])

    def _choices(self, player: int) -> list[list[Choice]]:
        game, by_state = self.game, []
        rows = bellman.own_first(np.arange(self.joint.size).reshape(game.shape), player)
        joint, rewards = self.joint.ravel()[rows], self.rewards[player].ravel().tolist()

        def step(state: int, action: int, weights: Iterable[Ratio]) -> Step:
            """Playing this action, while the others' joint actions have these weights."""
            pairs = zip(weights, rows[state, action].tolist())
            return Step(self.field, [(w, rewards[k], self.flows[k]) for w, k in pairs if w])

        for state in range(game.n_states):
            self.deadline.check()
            usable = np.flatnonzero(game.available[player][state] & ~game.terminal[state]).tolist()
            obeyed = {action: step(state, action, joint[state, action]) for action in usable}
            choices = []
            if self.concept == "correlated":
                for told in (action for action in usable if obeyed[action].outcomes):
                    self.deadline.check()
                    others = [action for action in usable if action != told]
                    swaps = (step(state, action, joint[state, told]) for action in others)
                    choices.append(Choice(told, (None, *others), (obeyed[told], *swaps)))
            elif usable:
                weights = joint[state].sum(axis=0).tolist()
                swaps = (step(state, action, weights) for action in usable)
                choices = [Choice(None, (None, *usable), (self.combined(obeyed.values()), *swaps))]
            by_state.append(choices)
        return by_state

    def _read(self, expression: Expression) -> Ratio:
        where = f"with {', '.join(self.field.names)} unknown"
        return self.field.read(expression, self.problem.parameters, self._divisors, where)

    def _table(self, table: Table) -> Any:
        ratios = np.empty(len(table.expressions), dtype=object)
        ratios[:] = [self._read(expression) for expression in table.expressions]
        return ratios[table.codes]

    def _require(self, ratio: Ratio, relation: str) -> None:
        if not ratio.is_constant:  # a constant has passed already, at the problem's own values
            self.validity.append(Constraint(ratio.same_sign, relation))

    def _require_distribution(self, chances: Sequence[Ratio]) -> None:
        if not all(chance.is_constant for chance in chances):
            for chance in chances:
                self._require(chance, ">=")
            self._require(self.field.total(chances) - self.field.one, "==")

    def _distributions(self, table: Table, allowed: Any = True) -> Any:
        """A table with a distribution for each state, or a single one."""
        chances = self._table(table)
        for row in chances.reshape(len(chances) if chances.ndim > 1 else 1, -1):
            self._require_distribution(row)
        for chance in chances[~np.broadcast_to(allowed, chances.shape)]:
            self._require(chance, "==")
        return chances

    def _transitions(self) -> list[Flow]:
        template, rows = self.problem.template, []
        chances, targets = self._table(template.transitions).tolist(), template.indices.tolist()
        for first, last in pairwise(template.indptr.tolist()):
            self._require_distribution(chances[first:last])
            rows.append(dict(zip(targets[first:last], chances[first:last])))
        return rows

    def _joint(self) -> Any:
        game, policy = self.game, self.problem.template.policy

        def product(tables: list[Any]) -> Any:
            return reduce(
                np.multiply, (t.reshape(game.axis_shape(k)) for k, t in enumerate(tables))
            )

        if not isinstance(policy, Table):
            self.own = list(map(self._distributions, policy or (), game.available))
            return product(self.own)
        joint = self._distributions(policy, game.playable)
        if self.concept == "nash":  # so the players must draw independently
            bellman.require_product(game, self.problem.policy or ())
            players = range(game.n_players)
            self.own = [bellman.own_first(joint, player).sum(axis=2) for player in players]
            for difference in (joint - product(self.own)).ravel():
                self._require(difference, "==")
        return joint

    def _require_room(self) -> None:
        """Bound the determinant's terms by the degrees in each state's row, before any work."""
        game, count = self.game, len(self.field.point)
        rows = np.zeros((game.n_states, count + 1), dtype=int)  # by unknown, then in all
        for row, (chance, flow) in enumerate(zip(self.joint.ravel(), self.flows)):
            if chance and flow and not all(c.is_constant for c in (chance, *flow.values())):
                degrees = _degrees(chance) + np.max([_degrees(c) for c in flow.values()], axis=0)
                rows[row // game.n_joint] = np.maximum(rows[row // game.n_joint], degrees)
        if not rows.any() and self.discount.top.total_degree() <= 1 and len(self.discount.top) <= 1:
            return
        *each, total = (rows + _degrees(self.discount)).sum(axis=0).tolist()
        used = [degree for degree in each if degree]
        terms = min(math.prod(degree + 1 for degree in used), math.comb(total + len(used), total))
        links = sum(len(step.flow) for step in self.played[0])
        if terms * min(game.n_states**2, 10 * links) > MAX_WORK:  # few links stay sparse
            raise TooLarge(
                f"unknown: with {game.n_states} states the formulas could have {terms:,} terms"
                " each, which is past the limit; leave fewer probabilities unknown"
            )


def _degrees(ratio: Ratio) -> Any:
    sides = ([*part.degrees(), part.total_degree()] for part in (ratio.top, ratio.bottom))
    return np.array([max(0, int(above), int(below)) for above, below in zip(*sides)])


def _require_whole(problem: Any) -> None:
    if not isinstance(problem, Problem):
        raise InputError(
            f"problem: expected a Problem, got a {type(problem).__name__};"
            " use mairl.load, or Problem(game, policy, reward)"
        )
    for part in ("policy", "reward"):
        if getattr(problem, part) is None:
            raise InputError(f"{part}: the problem has none, and this needs one")
    game = problem.game
    entries = len(game.transitions.data) * game.n_players
    if game.n_states > MAX_STATES or entries > MAX_ENTRIES:
        raise TooLarge(
            f"formulas are limited to {MAX_STATES} states and {MAX_ENTRIES:,} transitions times"
            f" players, and this game has {game.n_states:,} and {entries:,}; `certify` and"
            " `feasible` take larger games"
        )


def at_values(problem: Problem, values: Mapping[str, Fraction]) -> Problem:
    """As `problem.at`, but "discount" may name a discount that is no parameter."""
    if DISCOUNT not in values or _is_parameter(problem, DISCOUNT):
        return problem.at(**values)
    changed = problem.at(**{name: value for name, value in values.items() if name != DISCOUNT})
    return Problem(changed.game.replace(discount=values[DISCOUNT]), changed.policy, changed.reward)


def _is_parameter(problem: Problem, name: str) -> bool:
    return name in problem.parameters or name in problem.definitions


def as_field(problem: Problem, unknown: Any) -> Field:
    """The field of the named parameters. "discount" stands for the one that is the discount."""
    given = [unknown] if isinstance(unknown, str) or hasattr(unknown, "is_Symbol") else unknown
    if not np.iterable(given):
        raise InputError(f"unknown: expected a list of parameter names, got {quoted(unknown)}")
    aliases = {}
    if problem.parameters and not _is_parameter(problem, DISCOUNT):
        written = problem.template.discount.text
        aliases = {DISCOUNT: written} if _is_parameter(problem, written) else {}
    parts = (tidy(part) for name in given for part in str(name).split(","))
    names = list(dict.fromkeys(aliases.get(name, name) for name in parts if name))
    if len(names) > MAX_UNKNOWNS:
        raise TooLarge(f"unknown: {len(names)} are more than the limit of {MAX_UNKNOWNS}")
    known = {DISCOUNT: problem.game.discount} | problem.parameters
    known |= {name: each.evaluate(problem.parameters) for name, each in problem.definitions.items()}
    for name in names:
        if name not in known:
            raise unknown_name("parameter", name, known, "unknown")
    return Field(names, [known[name] for name in names])
