"""The conditions for an equilibrium: each says that one deviation gains nothing.

Over all states it is enough that no single step gains. From the start it is not, since a player
may gain by leaving the path and then playing differently off it. There a condition belongs to a
whole plan. With several unknowns all plans are listed. With one, policy iteration finds the best
plan at a point; that plan stays best on a closed set, and a few such sets cover the domain.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice, product
from typing import Any

from verify.errors import TooLarge, quoted
from verify.symbolic.domain import Domain
from verify.symbolic.formulas import Formula, Inequality
from verify.symbolic.intervals import RealSet
from verify.symbolic.logic import Constraint
from verify.symbolic.model import Choice, Model, Plan, Values
from verify.symbolic.ratios import Ratio, univariate

MAX_PLANS = 2000  # for one player, with several unknowns


@dataclass(frozen=True)
class Move:
    """Playing `action` in `state`; under a correlated policy, when `told` to play another."""

    state: str
    action: str
    told: str | None = None

    def describe(self, *, with_state: bool = True) -> str:
        told = "" if self.told is None else f" when told {self.told}"
        return f"{self.action}{told}" + f" in {self.state}" * with_state


@dataclass(frozen=True, eq=False)
class Condition:
    """`player` gains nothing by `moves`: one move made once or, from the start, a whole plan.

    An action that the policy is sure to use must gain exactly nothing: that is an equation.
    """

    player: str
    moves: tuple[Move, ...]
    is_equation: bool
    work_out: Callable[[], Ratio] = field(repr=False)  # an early "never" spares most gains
    scale: Ratio = field(repr=False)
    domain: Domain = field(repr=False)

    @cached_property
    def scaled_gain(self) -> Ratio:
        return self.work_out()

    @property
    def gain(self) -> Any:
        """What the deviation gains, as a factored SymPy expression."""
        return self.formula.to_sympy()

    @property
    def relation(self) -> Any:
        """The condition as a SymPy relation, which is right wherever the game is valid."""
        return self.inequality.to_sympy()

    @cached_property
    def formula(self) -> Formula:
        return Formula.of(self.domain.field, self._gain)

    @cached_property
    def inequality(self) -> Inequality:
        return self.domain.inequality(-self._gain, self.constraint.relation)

    @cached_property
    def constraint(self) -> Constraint:
        # With one unknown, the roots of a common factor cost less than finding it.
        gain = self.scaled_gain
        if len(self.domain.field.names) > 1:
            gain = self.domain.without_divisor(self._gain)
        return Constraint(-gain.same_sign, "==" if self.is_equation else ">=")

    def narrow(self, values: RealSet) -> RealSet:
        """Those of these values of the one unknown that satisfy it."""
        return values.where(self.constraint.univariate, self.constraint.relation)

    def describe(self, *, with_state: bool = True) -> str:
        claim = "is indifferent to" if self.is_equation else "gains nothing by"
        return f"{self.player} {claim} playing {self.describe_moves(with_state=with_state)}"

    def describe_moves(self, *, with_state: bool = True) -> str:
        return " and ".join(move.describe(with_state=with_state) for move in self.moves)

    def __repr__(self) -> str:
        return f"{self.describe()}: {self.inequality}"

    @cached_property
    def _gain(self) -> Ratio:
        return self.scaled_gain / self.scale


def one_step_conditions(model: Model, domain: Domain) -> list[Condition]:
    """A condition for every player, state and available action."""
    conditions = []
    for player, name in enumerate(model.game.players):
        values = model.values[player]
        own = model.own[player] if model.own and model.concept == "nash" else None
        for state, choices in enumerate(model.choices[player]):
            for choice in choices:
                for pick in range(1, len(choice.options)):
                    chance = model.field.zero if own is None else own[state, choice.actions[pick]]
                    moves = (_move(model, player, state, choice, pick),)
                    gain = partial(_one_step_gain, model, values, state, choice, pick)
                    is_used = bool(chance) and chance.is_constant
                    conditions.append(Condition(name, moves, is_used, gain, values.scale, domain))
    return conditions


def _one_step_gain(model: Model, values: Values, state: int, choice: Choice, pick: int) -> Ratio:
    is_whole = choice.told is None  # then obeying is worth the state's value
    obeyed = values.scaled[state] if is_whole else model.worth(choice.options[0], values)
    return model.worth(choice.options[pick], values) - obeyed


def all_plan_conditions(model: Model, domain: Domain) -> list[Condition]:
    """A condition for every plan, told apart only by what it does in the states that it reaches."""
    by_player = []
    for player, name in enumerate(model.game.players):
        plans = list(islice(_plans(model, player, {}, _origins(model)), MAX_PLANS + 1))
        if len(plans) > MAX_PLANS:
            raise TooLarge(
                f"from_start: {quoted(name)} has more than {MAX_PLANS:,} ways to deviate, which is"
                " the limit with several unknowns; leave one unknown, or ask about all states"
            )
        by_player.append(plans)
    conditions = (
        _plan_condition(model, domain, player, plan, model.plan_values(player, plan))
        for player, plans in enumerate(by_player)
        for plan in plans
    )
    return [each for each in conditions if each.moves]


def binding_plan_conditions(model: Model, domain: Domain, proven: RealSet) -> list[Condition]:
    """Enough conditions to cut out the values of one unknown, some of which are `proven` good."""
    conditions, allowed = [], domain.ranges[0]
    for player in range(model.game.n_players):
        plan = _obedient(model, player)
        unsettled = allowed - proven
        while unsettled:
            point, values = unsettled.member(), model.plan_values(player, plan)
            condition = _plan_condition(model, domain, player, plan, values)
            if (narrowed := condition.narrow(allowed)) != allowed:
                conditions.append(condition)
                allowed, unsettled = narrowed, unsettled & narrowed
            better, optimal = [list(picks) for picks in plan], unsettled
            for state, position, pick, gain in _advantages(model, player, plan, values):
                optimal = optimal and optimal.where(-gain, ">=")
                if point.sign_of(gain) > 0:
                    better[state][position] = pick
            plan, unsettled = tuple(map(tuple, better)), unsettled - optimal
    return conditions


def _advantages(
    model: Model, player: int, plan: Plan, values: Values
) -> Iterator[tuple[int, int, int, Any]]:
    """Each option's place, and a polynomial with the sign of its gain over the plan's option."""
    for state, choices in enumerate(model.choices[player]):
        for position, choice in enumerate(choices):
            worths = [model.worth(step, values) for step in choice.options]
            for pick, worth in enumerate(worths):
                if gain := worth - worths[plan[state][position]]:
                    yield state, position, pick, univariate(gain.same_sign)


def _plan_condition(
    model: Model, domain: Domain, player: int, plan: Plan, values: Values
) -> Condition:
    def from_start(each: Values) -> Ratio:
        return model.field.dot(zip(model.start, each.scaled))

    obeyed, reached, moves = model.values[player], _origins(model), []
    for state in reached:
        for choice, pick in zip(model.choices[player][state], plan[state]):
            reached += [target for target in choice.options[pick].flow if target not in reached]
            if pick and choice.options[pick] != choice.options[0]:
                moves.append(_move(model, player, state, choice, pick))
    gain = from_start(values) * obeyed.scale - from_start(obeyed) * values.scale
    name, scale = model.game.players[player], values.scale * obeyed.scale
    return Condition(name, tuple(moves), False, lambda: gain, scale, domain)


def _plans(
    model: Model, player: int, settled: dict[int, tuple[int, ...]], reached: list[int]
) -> Iterator[Plan]:
    if len(settled) == len(reached):
        yield tuple(settled.get(s, picks) for s, picks in enumerate(_obedient(model, player)))
        return
    state = reached[len(settled)]
    choices = model.choices[player][state]
    for picks in product(*(_distinct_picks(model, choice) for choice in choices)):
        targets = (t for choice, pick in zip(choices, picks) for t in choice.options[pick].flow)
        onward = list(dict.fromkeys([*reached, *targets]))
        yield from _plans(model, player, settled | {state: picks}, onward)


def _distinct_picks(model: Model, choice: Choice) -> list[int]:
    """Under Nash, obeying is only a mixture of the other options, so it never does better."""
    first, steps = int(model.concept == "nash"), choice.options
    return [k for k in range(first, len(steps)) if steps[k] not in steps[first:k]]


def _obedient(model: Model, player: int) -> Plan:
    return tuple((0,) * len(choices) for choices in model.choices[player])


def _origins(model: Model) -> list[int]:
    return [state for state, chance in enumerate(model.start) if chance]


def _move(model: Model, player: int, state: int, choice: Choice, pick: int) -> Move:
    names, action = model.game.actions[player], choice.actions[pick]
    assert action is not None
    told = None if choice.told is None else names[choice.told]
    return Move(model.game.states[state], names[action], told)
