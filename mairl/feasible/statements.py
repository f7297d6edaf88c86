"""What a checked certificate about a feasible set proves, and whether it fits a given problem.

An answer is only as good as its assumptions, so each of them is spelled out.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from math import prod
from typing import Any

import numpy as np

from verify import checker
from verify.errors import InputError
from verify.feasible import priors
from verify.feasible.records import Record
from verify.feasible.space import Space, between, entry_name, short, sum_of_terms
from verify.names import listed
from verify.numbers import Exact, for_people
from verify.problem import Problem

_MOST_ANSWERS = 20
_MOST_ASSUMPTIONS = 40


def statement(certificate: Record, claim: dict[str, Any], problem: Problem | None) -> str:
    """A valid `lp` or `inclusion` certificate in words. With a problem, which parts are its own."""
    tables = _tables(certificate)
    inner = [
        text + ("" if problem is None or is_own else " [not from the game file]")
        for text, is_own in assumptions(certificate, problem)
    ]
    if "holds" in claim:
        outer = [text for text, _ in tables[-1].assumptions()]
        lines = [
            f"{'every' if claim['holds'] else 'not every'} reward that meets all of these:",
            *_bullets(inner),
            f"{'has parameters that meet' if certificate['own_table'] else 'meets'} all of these:",
            *_bullets(outer),
        ]
    else:
        pairs = zip(claim["answers"][:_MOST_ANSWERS], certificate["claims"])
        lines = [_answer(answer, own["question"]["terms"], tables[0]) for answer, own in pairs]
        lines += _more(len(claim["answers"]) - len(lines))
        lines += ["for the rewards that meet all of these:", *_bullets(inner)]
    # A name with a line break in it must not pass for a line of the verdict.
    lines = [line if line.isprintable() else repr(line)[1:-1] for line in lines]
    return "\n  ".join(["Valid. The certificate proves:", *lines])


def assumptions(certificate: Record, problem: Problem | None) -> list[tuple[str, bool]]:
    """All that defines the (inner) set, each with whether the problem vouches for it."""
    first, *others = _tables(certificate)[: len(certificate["scopes"])]
    found = list(first.assumptions(problem))
    for k, table in enumerate(others, 2):
        found += [(f"in reward table {k}: {text}", False) for text, _ in table.assumptions()]
    return found


def has_other_reward(certificate: Record, problem: Problem) -> bool:
    """Whether the certificate's parameters enter the reward otherwise than in the problem."""
    if problem.reward is None:
        return False
    stated = _first_features(certificate["scopes"][0])
    names = tuple(stated["features"]) if stated else ()
    namesakes = set(certificate["parameters"]) & {*problem.parameters, *problem.definitions}
    if stated is None or namesakes - set(names):  # those would be reported, but mean nothing
        return bool(namesakes)
    space = Space(problem.game, problem.game.playable, names, 0)
    try:
        (own,) = priors.parameters(problem, names).records(space)
    except InputError:
        return True

    def meaning(record: Record) -> dict[str | None, checker.Terms]:
        tables = {None: record["offset"], **record["features"]}
        return {key: checker.coefficients(t, "features", space.size) for key, t in tables.items()}

    return meaning(own) != meaning(stated)


def _first_features(scope: Record) -> Record | None:
    return next((each for each in scope["priors"] if each["kind"] == "features"), None)


@dataclass(frozen=True)
class _Table:
    """A scope, whose entries start at the column `first`."""

    scope: Record
    parameters: list[str]
    first: int

    @property
    def axes(self) -> list[list[str]]:
        game = self.scope["experts"][0]["game"]
        return [game["players"], game["states"], *game["actions"]]

    @property
    def size(self) -> int:
        return prod(map(len, self.axes))

    def name(self, column: int) -> str:
        if column < len(self.parameters):
            return self.parameters[column]
        index = np.unravel_index(column - self.first, list(map(len, self.axes)))
        player, state, *actions = (names[k] for names, k in zip(self.axes, index))
        return entry_name(player, state if len(self.axes[1]) > 1 else None, actions)

    def formula(self, groups: Any) -> str:
        terms = checker.coefficients(groups, "terms", self.first + self.size)
        return sum_of_terms(sorted(terms), terms.__getitem__, self.name)

    def assumptions(self, problem: Problem | None = None) -> Iterator[tuple[str, bool]]:
        for k, expert in enumerate(self.scope["experts"]):
            game = expert["game"]
            players = listed([game["players"][i] for i in expert["players"]])
            text = f"{expert['concept']} play by {players}"
            if discount := _number(game["discount"]):
                text += f" at discount {short(discount)}"
            yield text, k == 0
            if len(expert["players"]) < len(game["players"]):
                yield "the other players need not be best responding there", False
            slacks = [_number(each) for each in _flat(expert["slack"])]
            if None in slacks:
                yield "some or all deviations are ignored there", False
            elif any(slacks):
                yield f"a slack of up to {short(max(filter(None, slacks)))} there", False
        has_reward = problem is not None and problem.reward is not None
        for prior in self.scope["priors"]:
            yield self._prior(prior), has_reward and prior is _first_features(self.scope)

    def _prior(self, prior: Record) -> str:
        kind = prior["kind"]
        if kind == "features":
            names = listed(list(prior["features"])) if prior["features"] else "no parameter"
            return f"the reward is a stated linear function of {names}"
        if kind == "ball":
            radius = short(Exact.ratio(*checker.ratio(prior["radius"])))
            return f"the {prior['norm']}-norm of the {prior['of']} is at most {radius}"
        if kind not in ("bounds", "linear"):
            return f"the reward is {kind}"
        if list in (type(prior["low"]), type(prior["high"])):
            return "stated limits or values for single entries"
        subject = "each entry" if kind == "bounds" else self.formula(prior["terms"])
        return between(_number(prior["low"]), subject, _number(prior["high"]))


def _tables(certificate: Record) -> list[_Table]:
    """The scopes, and then the outer one if there is one."""
    parameters, tables = certificate["parameters"], []
    first = len(parameters)
    for scope in certificate["scopes"]:
        tables.append(_Table(scope, parameters, first))
        first += tables[-1].size
    if "outer" in certificate:
        own = certificate["own_table"]
        first = checker.System(parameters, certificate["scopes"]).count if own else len(parameters)
        tables.append(_Table(certificate["outer"], parameters, first))
    return tables


def _answer(answer: dict[str, Any], terms: Any, table: _Table) -> str:
    question = answer["question"]
    if answer["proof"] == "farkas":
        return "no slack gives the set a member" if question == "slack" else "the set is empty"
    if question == "member":
        return "the set has a member"
    if question.endswith("mum"):
        subject = f"the {question} of {table.formula(terms)}"
    elif question.endswith("distance"):
        subject = f"the least {question} to the stated reward"
    else:
        subject = f"the {'least' if question == 'slack' else 'greatest'} {question}"
    value = _number(answer["value"])
    return f"{subject} has no bound" if value is None else f"{subject} is {for_people(value)}"


def _bullets(lines: list[str]) -> list[str]:
    shown = lines[:_MOST_ASSUMPTIONS]
    return [f"  - {line}" for line in shown + _more(len(lines) - len(shown))]


def _more(count: int) -> list[str]:
    return [f"and {count:,} more"] * (count > 0)


def _flat(limits: list[Any]) -> list[str | None]:
    return [each for own in limits for each in (own if isinstance(own, list) else [own])]


def _number(text: str | None) -> Fraction | None:
    return None if text is None else Exact.ratio(*checker.ratio(text))
