"""A game with its policy and reward, and the parameters that they were written in."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any

from verify.errors import InputError, TooLarge, quoted, unknown_name
from verify.expressions import MAX_NESTING, NAME, Constant, Expression
from verify.game import Game
from verify.names import tidy
from verify.numbers import Exact, exact, for_people
from verify.play import JointPolicy, Policy, as_policy, as_reward
from verify.rationals import Rationals
from verify.template import Table, Template, policy_tables

_KEEP: Any = object()


class Problem:
    """`game`, `policy` and `reward`; unpack it to pass all three: `certify(*problem)`.

    `parameters` are the named numbers, and `definitions` the parameters that are formulas in
    those. `template` holds every table as expressions in them.
    """

    def __init__(
        self, game: Game, policy: Any = None, reward: Any = None, *, title: str = ""
    ) -> None:
        self.game, self.title = game, title
        self.policy: Policy | None = None if policy is None else as_policy(game, policy)
        self.reward: Rationals | None = None if reward is None else as_reward(game, reward)
        self.parameters: dict[str, Fraction] = {}
        self.definitions: dict[str, Expression] = {}

    @staticmethod
    def from_template(
        template: Template,
        parameters: Mapping[str, Fraction],
        definitions: Mapping[str, Expression],
        *,
        title: str = "",
        game: Game | None = None,
    ) -> Problem:
        """The problem at these values. `game` saves building one that is known not to change."""
        reward = template.reward and template.reward.at(parameters, "reward")
        game = game or template.game_at(parameters)
        problem = Problem(game, template.policy_at(parameters), reward, title=title)
        problem.template, problem.parameters = template, dict(parameters)
        problem.definitions = {
            name: each for name, each in definitions.items() if name not in parameters
        }
        return problem

    @cached_property
    def template(self) -> Template:
        return Template.of(self.game, self.policy, self.reward)

    def at(self, /, **values: Any) -> Problem:
        """The same problem with some parameters changed."""
        if not values:
            return self
        is_bare = "discount" not in self.parameters and "discount" not in self.definitions
        known = self.parameters | ({"discount": self.game.discount} if is_bare else {})
        changes, template = overrides(values, known, self.definitions), self.template
        game = self.game if template.game_names.isdisjoint(changes) else None
        parameters = self.parameters | changes
        if is_bare and "discount" in changes:
            discount, game = Constant(parameters.pop("discount")), None
            template = dataclasses.replace(template, discount=discount)
        try:
            return Problem.from_template(
                template, parameters, self.definitions, title=self.title, game=game
            )
        except InputError as error:
            settings = ", ".join(f"{name} = {for_people(new)}" for name, new in changes.items())
            raise type(error)(f"with {settings}: {error}") from None

    def replace(self, *, policy: Any = _KEEP, reward: Any = _KEEP, title: str = _KEEP) -> Problem:
        """The same problem with another policy, reward or title. The rest keeps its expressions."""
        problem = Problem(
            self.game,
            self.policy if policy is _KEEP else policy,
            self.reward if reward is _KEEP else reward,
            title=self.title if title is _KEEP else title,
        )
        if self.parameters:
            changes: dict[str, Any] = {}
            if policy is not _KEEP:
                changes["policy"] = policy_tables(problem.policy)
            if reward is not _KEEP:
                changes["reward"] = None if problem.reward is None else Table.of(problem.reward)
            problem.template = dataclasses.replace(self.template, **changes)
            problem.parameters, problem.definitions = self.parameters, self.definitions
        return problem

    def __iter__(self) -> Iterator[Any]:
        return iter((self.game, self.policy, self.reward))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Problem):
            return NotImplemented
        return (*self, self.parameters) == (*other, other.parameters)

    def __repr__(self) -> str:
        lines = [self.title] * bool(self.title) + [repr(self.game)]
        settings = [f"{name} = {for_people(value)}" for name, value in self.parameters.items()]
        settings += [f"{name} = {formula.text}" for name, formula in self.definitions.items()]
        if settings:
            lines.append(f"  parameters: {', '.join(settings)}")
        kind = "joint policy" if isinstance(self.policy, JointPolicy) else "policy"
        policy = "no policy" if self.policy is None else f"a {kind}"
        lines.append(f"  with {policy} and {'no' if self.reward is None else 'a'} reward")
        return "\n".join(lines)


def unpacked(game: Any, policy: Any, reward: Any) -> tuple[Game, Any, Any]:
    """The three arguments, or the parts of a Problem that was given alone."""
    is_problem = isinstance(game, Problem) and policy is None and reward is None
    return tuple(game) if is_problem else (game, policy, reward)


def normal_form(
    *payoffs: Any, policy: Any = None, players: Any = None, actions: Any = None
) -> Problem:
    """A one-shot game, from a payoff array [a1, ..., an] per player.

    >>> normal_form([[3, 0], [5, 1]], [[3, 5], [0, 1]]).game.action_counts
    (2, 2)
    """
    table = Rationals.of(
        [Rationals.of(own, f"payoffs[{k}]") for k, own in enumerate(payoffs)], "payoffs"
    )
    if table.ndim != len(payoffs) + 1 or not table.size:
        raise InputError(
            f"payoffs: expected an array per player, each with an axis per player;"
            f" got {len(payoffs)} of shape {table.shape[1:]}"
        )
    game = Game.simultaneous(table.shape[1:] if actions is None else actions, players=players)
    return Problem(game, policy, table)


def read_parameters(table: Mapping[str, Any]) -> tuple[dict[str, Fraction], dict[str, Expression]]:
    """The parameters that are numbers, and those that are formulas in others."""
    parameters: dict[str, Fraction] = {}
    definitions: dict[str, Expression] = {}
    for name, value in table.items():
        if not re.fullmatch(NAME, name):
            raise InputError(f"parameters: {quoted(name)} must be made of letters, digits and _")
        expression = Expression.of(value, f"parameters.{name}", definitions)
        if expression.written_names:
            definitions[name] = expression
        else:
            parameters[name] = Exact(expression.evaluate({}, where=f"parameters.{name}"))
    depths: dict[str, int] = {}
    for name in definitions:
        _depth(name, definitions, depths, ())
    for name, definition in definitions.items():
        definition.evaluate(parameters, where=f"parameters.{name}")
    return parameters, definitions


def _depth(
    name: str, definitions: Mapping[str, Expression], depths: dict[str, int], path: tuple[str, ...]
) -> int:
    if name in path:
        raise InputError(f"parameters: {' -> '.join((*path, name))} is circular")
    if name in definitions and name not in depths and len(path) <= MAX_NESTING:
        used = definitions[name].written_names
        depths[name] = 1 + max(_depth(each, definitions, depths, (*path, name)) for each in used)
    if len(path) + depths.get(name, 0) > MAX_NESTING:
        raise TooLarge(f"parameters.{name}: formulas nest over {MAX_NESTING} deep")
    return depths.get(name, 0)


def overrides(
    values: Mapping[str, Any],
    parameters: Mapping[str, Fraction],
    definitions: Mapping[str, Expression],
) -> dict[str, Fraction]:
    """New values for known parameters. Text may be arithmetic on the present values."""
    changes: dict[str, Fraction] = {}
    for given, value in values.items():
        name = tidy(given)
        where = f"parameter {name}"
        if name not in parameters and name not in definitions:
            raise unknown_name("parameter", given, [*parameters, *definitions], "parameters")
        if isinstance(value, str):
            value = Expression.of(value, where, definitions).evaluate(parameters, where=where)
        changes[name] = Exact(exact(value, where))
    return changes
