"""What a notebook shows of each kind of object."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from mairl.teaching import tables, verdicts
from mairl.teaching.documents import Block, Inline, Math, Paragraph, Parameter, Table, joined
from mairl.teaching.tables import MOST_ROWS, Entries, left_out
from verify.game import Game
from verify.problem import Problem
from verify.verdict import Verdict

if TYPE_CHECKING:
    from mairl.feasible import FeasibleSet, Polyhedron, Ranges
    from mairl.solvers.results import Equilibria, Equilibrium

_MOST_STATES = 12  # that get tables
_MOST_EQUILIBRIA = 10

conditions = verdicts.answer


def game(subject: Game) -> Iterator[Block]:
    yield from problem(Problem(subject))


def problem(subject: Problem) -> Iterator[Block]:
    entries, game = Entries.of(*subject), subject.game
    if subject.title:
        yield Paragraph(subject.title, True)
    yield tables.introduction(entries)
    yield from tables.settings(subject)
    if game.n_states <= _MOST_STATES:
        yield from tables.rules(entries)
        if subject.policy is not None:
            yield from tables.policy(entries)


def verdict(subject: Verdict) -> Iterator[Block]:
    game = verdicts.problem_of(subject).game
    yield from verdicts.conclusion(game, subject)
    if game.n_states <= _MOST_STATES:
        yield _values(game, subject)


def equilibrium(subject: Equilibrium) -> Iterator[Block]:
    game = subject.game
    if subject.algebraic is not None or game.n_states > _MOST_STATES:
        yield from _lines(subject)
        return
    yield from tables.policy(Entries.of(game, subject.policy))
    values = joined(Math.of(own[0]) for own in subject.values)
    gap: list[str | Math] = [
        "The gap is " + "at most " * (not subject.exact),
        Math.of(subject.gap),
        ".",
    ]
    yield Paragraph(["It is worth ", *values, ". ", *gap] if game.n_states == 1 else gap)


def equilibria(subject: Equilibria) -> Iterator[Block]:
    headline, *remarks = repr(subject).split("\n\n")
    yield from _lines(headline)
    for number, each in enumerate(subject[:_MOST_EQUILIBRIA], 1):
        if len(subject) > 1:
            yield Paragraph(f"Equilibrium {number}:")
        yield from equilibrium(each)
    yield from left_out(len(subject) - _MOST_EQUILIBRIA, "result")
    yield from (
        Paragraph(" ".join(each.split())) for each in remarks if not each.startswith("Equi")
    )


def feasible_set(subject: FeasibleSet) -> Iterator[Block]:
    yield from _lines(subject)
    system = subject.system
    rows = np.flatnonzero(~system.background)
    yield Table(["every member meets"], [[str(system.condition(k))] for k in rows[:_MOST_STATES]])
    yield from left_out(len(rows) - _MOST_STATES, "condition")


def ranges(subject: Ranges) -> Iterator[Block]:
    if subject.empty:
        yield from _lines(subject)
        return
    rows: list[list[Inline]] = [
        [own.name, *("no bound" if end is None else Math.of(end) for end in own)]
        for own in list(subject.values())[:MOST_ROWS]
    ]
    yield Table(["", "at least", "at most"], rows)
    yield from left_out(len(subject) - MOST_ROWS, "range")
    if subject.advice:
        yield Paragraph(subject.advice)


def polyhedron(subject: Polyhedron) -> Iterator[Block]:
    if subject.is_empty:
        yield from _lines(subject)
        return
    kinds = {"corner": subject.vertices, "ray": subject.rays, "line": subject.lines}
    rows: list[list[Inline]] = [
        [kind, *map(Math.of, point)] for kind, points in kinds.items() for point in points
    ]
    yield Table(["", *(Math.of(Parameter(name)) for name in subject.names)], rows[:MOST_ROWS])
    yield from left_out(len(rows) - MOST_ROWS, "row")


def _values(game: Game, subject: Verdict) -> Table:
    header = ["state"] * (game.n_states > 1) + [f"value to {name}" for name in game.players]
    rows = [
        [state] * (game.n_states > 1) + [Math.of(value) for value in values]
        for state, values in zip(game.states, subject.values.transpose().tolist())
    ]
    return Table(header, rows)


def _lines(subject: Any) -> Iterator[Block]:
    first, *rest = str(subject).splitlines()
    yield Paragraph(first, True)
    yield from (Paragraph(line.strip()) for line in rest)
