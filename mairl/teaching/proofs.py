"""An LP certificate, told as "add these inequalities with these weights".

Every row is first turned to read `terms <= limit` or `terms = limit`. Rows that only say what a
reward entry is are substituted into the rest. The sum that is shown is the sum of what is shown.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mairl.teaching import tables
from mairl.teaching.documents import (
    Block,
    Equations,
    Heading,
    Inline,
    Math,
    Paragraph,
    Parameter,
    Table,
    Variable,
    joined,
    weighted_sum,
)
from verify.feasible.conflicts import Conflict
from verify.feasible.optima import Optimum
from verify.feasible.system import System
from verify.rationals import Rationals

MOST_ROWS = 30
_MOST_TERMS = 10
_PROJECTION = "squared 2-norm distance"
_MAXIMA = ("maximum", "margin", "total margin", "gain", _PROJECTION)  # the rest are minima
_LEGEND = {
    "R": "R is a player's reward for a joint action.",
    "V": "V is a player's value under the policy.",
    "t": "Each t stands for a margin, a slack or a distance.",
}
Terms = dict[int, Fraction]


@dataclass(frozen=True)
class Fact:
    """`terms <= limit`, or an equation, with the weight that it has in the sum."""

    row: int
    weight: Fraction
    terms: Terms
    limit: Fraction
    is_equation: bool


def facts(system: System, multipliers: Rationals) -> list[Fact]:
    program, rows = system.program, np.flatnonzero(multipliers.signs)
    matrix, limits = program.matrix.take(rows), program.row_limits[rows]
    columns, data, ends = matrix.indices.tolist(), matrix.data.tolist(), matrix.indptr.tolist()
    fixed, lower, upper = limits.fixed.tolist(), limits.lower.values, limits.upper.values
    found, defined = [], {}
    for k, (row, weight) in enumerate(zip(rows.tolist(), multipliers[rows].tolist())):
        turn = 1 if weight > 0 else -1
        terms = {columns[j]: turn * data[j] for j in range(ends[k], ends[k + 1]) if data[j]}
        fact = Fact(row, turn * weight, terms, upper[k] if turn > 0 else -lower[k], fixed[k])
        entries = [column for column in terms if column >= len(system.space.parameters)]
        is_definition = fixed[k] and program.definitions[row] and system.background[row]
        if is_definition and len(entries) == 1 and entries[0] not in defined:
            defined[entries[0]] = fact
        else:
            found.append(fact)
    substituted = [_substituted(fact, defined) for fact in found]
    # A definition whose entry is itself the target does not vanish by substitution.
    total = _total(found + list(defined.values()))[0]
    kept = [
        Fact(each.row, total[column] / each.terms[column], each.terms, each.limit, True)
        for column, each in defined.items()
        if column in total
    ]
    return substituted + kept


def optimum(best: Optimum) -> Iterator[Block]:
    system, kind = best.system, best.question.kind
    if best.multipliers is None:
        yield from _unbounded(best)
        return
    if best.status == "infeasible":
        yield from contradiction(system, best.multipliers)
        return
    if not (used := facts(system, best.multipliers)):
        yield Paragraph(f"There is nothing to add up: {best}".partition("\n")[0] + ".")
        return
    yield Paragraph(
        "Every feasible reward satisfies each line below. Multiply each by its weight and add"
        " them up. No inequality has a negative weight, so the sum holds too."
    )
    yield from _listing(system, used)
    terms, limit = _total(used)
    turn = 1 if kind in _MAXIMA else -1
    left = _sum(system, {column: turn * weight for column, weight in terms.items()})
    yield Paragraph(
        "Everything else cancels, and what is left" + ", turned round," * (turn < 0) + " is"
    )
    yield Equations([Math.of(left, "<=" if turn > 0 else ">=", turn * limit)])
    if kind == _PROJECTION:
        yield Paragraph(
            "The left side measures progress along the line from the nearest reward found towards"
            " the given one. No feasible reward gets further that way, so none is nearer."
        )
    at = [Math.of(Parameter(name), "==", value) for name, value in best.parameters.items()]
    place = [" It has ", *joined(at[:_MOST_TERMS]), ", ..." * (len(at) > _MOST_TERMS), "."]
    yield Paragraph(
        ["The certificate also holds a feasible reward that reaches this bound, so it is sharp."]
        + place * bool(at)
    )


def conflict(found: Conflict) -> Iterator[Block]:
    yield from contradiction(found.system, found.multipliers)
    if found.is_irreducible:
        yield Paragraph("None of the conditions can be spared: without any one, the rest can hold.")


def contradiction(system: System, multipliers: Rationals) -> Iterator[Block]:
    used = facts(system, multipliers)
    yield Paragraph(
        "A feasible reward would satisfy each line below. Multiply each by its weight and add"
        " them up. No inequality has a negative weight, so the sum would hold too."
    )
    yield from _listing(system, used)
    terms, limit = _total(used)
    yield Paragraph("Every unknown cancels, and what is left is")
    yield Equations([Math.of(_sum(system, terms), "<=", limit)])
    yield Paragraph("That is false, so no reward is feasible.", True)


def ends(name: str, lowest: Optimum, highest: Optimum) -> Iterator[Block]:
    for word, best in (("lower", lowest), ("upper", highest)):
        yield Heading(f"The {word} end of {name}")
        yield from optimum(best)


def _unbounded(best: Optimum) -> Iterator[Block]:
    yield Paragraph(
        "There is no bound. The certificate holds a feasible reward and a direction. Moving that"
        " way breaks no condition, however far, and never stops improving the target."
    )
    if best.parameters and best.ray is not None:
        names = list(best.parameters)[:MOST_ROWS]
        rows: list[list[Inline]] = [
            [n, Math.of(best.parameters[n]), Math.of(best.ray.parameters[n])] for n in names
        ]
        yield Table(["parameter", "feasible at", "direction"], rows)


def _listing(system: System, used: list[Fact]) -> Iterator[Block]:
    shown = sorted(used, key=lambda fact: bool(system.background[fact.row]))[:MOST_ROWS]
    rows: list[list[Inline]] = [
        [
            Math.of(fact.weight),
            Math.of(_sum(system, fact.terms), "==" if fact.is_equation else "<=", fact.limit),
            str(system.condition(fact.row)),
        ]
        for fact in shown
    ]
    yield Table(["weight", "line", "because"], rows)
    yield from tables.left_out(len(used) - MOST_ROWS, "line")
    columns = (_column(system, column) for fact in shown for column in fact.terms)
    letters = {each.letter for each in columns if isinstance(each, Variable)}
    if legend := [meaning for letter, meaning in _LEGEND.items() if letter in letters]:
        yield Paragraph(" ".join(legend))


def _substituted(fact: Fact, defined: dict[int, Fact]) -> Fact:
    parts = [Fact(fact.row, Fraction(1), fact.terms, fact.limit, fact.is_equation)]
    for column in fact.terms.keys() & defined.keys():
        each = defined[column]
        weight = -fact.terms[column] / each.terms[column]
        parts.append(Fact(each.row, weight, each.terms, each.limit, True))
    return Fact(fact.row, fact.weight, *_total(parts), fact.is_equation)


def _total(used: list[Fact]) -> tuple[Terms, Fraction]:
    terms: Terms = defaultdict(Fraction)
    for fact in used:
        for column, coefficient in fact.terms.items():
            terms[column] += fact.weight * coefficient
    limit = sum((fact.weight * fact.limit for fact in used), Fraction(0))
    return {column: terms[column] for column in sorted(terms) if terms[column]}, limit


def _sum(system: System, terms: Terms) -> Math:
    shown = list(terms.items())[:_MOST_TERMS]
    line = weighted_sum((weight, Math.of(_column(system, column))) for column, weight in shown)
    return Math.of(line, "+", "...") if len(terms) > _MOST_TERMS else line


def _column(system: System, column: int) -> Variable | Parameter:
    if column < len(system.space.parameters):
        return Parameter(system.space.parameters[column])
    for number, space in enumerate(system.spaces):
        if space.first <= column < space.end:
            player, state, actions = space.names(column - space.first)
            owner = f"{player}, table {number + 1}" if number else player
            return Variable("R", (state,) * (space.layout.n_states > 1) + actions, owner)
    experts = list({id(rows.expert): None for rows in system.incentives})
    for rows in system.incentives:
        if rows.value_columns[0] <= column <= rows.value_columns[-1]:
            game, number = rows.expert.game, experts.index(id(rows.expert))
            owner = game.players[rows.player] + f", expert {number + 1}" * (len(experts) > 1)
            state = game.states[column - rows.value_columns[0]]
            return Variable("V", (state,) * (game.n_states > 1), owner)
    helper = column - int(system.incentives[-1].value_columns[-1])
    return Variable("t", owner=str(helper))
