"""Feasible sets joined by "and", "or" and "not", over one reward and shared parameters.

Each set has values V of its own. The reward settles them, so their equations are asserted outright
and only the conditions stand under the connectives. z3 is slow at such equations, so for a search
a set over a few parameters gives its facets in their place. Exported text keeps the equations.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any, Literal

import numpy as np

from verify.errors import InputError, Undecided, quoted
from verify.feasible import polyhedra
from verify.feasible.optima import Member
from verify.feasible.space import Block, Space
from verify.feasible.system import System, read_seconds, require_same_layout
from verify.rationals import Rationals
from verify.smt import text


@dataclass(frozen=True, repr=False)
class Search:
    """z3's answer. A found reward can be tested with `in`. A "none" has no certificate."""

    status: Literal["found", "none", "undecided"]
    member: Member | None = None

    @property
    def reward(self) -> Rationals | None:
        return self.member.reward if self.member else None

    @property
    def parameters(self) -> dict[str, Any]:
        return self.member.parameters if self.member else {}

    def __bool__(self) -> bool:
        if self.status == "undecided":
            raise Undecided("z3 found neither a reward nor a refutation; raise time_limit")
        return self.status == "found"

    def __repr__(self) -> str:
        at = ", ".join(f"{name} = {value}" for name, value in self.parameters.items())
        return {
            "found": "Found a reward" + f", at {at}." if at else "Found a reward.",
            "none": "No such reward exists (by z3; not independently checked).",
            "undecided": "Undecided: z3 ran out of time.",
        }[self.status]


@dataclass(frozen=True, eq=False)
class Formula:
    """Made by `&`, `|` and `~` from feasible sets. `find` looks for a reward that satisfies it."""

    operator: Literal["in", "and", "or", "not"]
    operands: tuple[Any, ...]

    def __and__(self, other: Any) -> Formula:
        return Formula("and", (self, _as_formula(other)))

    def __or__(self, other: Any) -> Formula:
        return Formula("or", (self, _as_formula(other)))

    def __invert__(self) -> Formula:
        return Formula("not", (self,))

    __rand__, __ror__ = __and__, __or__

    def __bool__(self) -> bool:
        raise InputError(
            "a formula is not yet an answer: combine with &, | and ~, then call find()"
        )

    def smtlib(self, reward: Any = None) -> str:
        """SMT-LIB text that is satisfiable exactly if the reward (or any) satisfies the formula."""
        return _Encoding(self).script(reward)

    def find(self, *, time_limit: float | None = 60) -> Search:
        """An exact reward that satisfies the formula. `time_limit` is in seconds."""
        import z3

        encoding, context = _Encoding(self, solved=True), z3.Context()
        solver = z3.SolverFor("QF_LRA", ctx=context)
        if (seconds := read_seconds(time_limit)) is not None:
            solver.set("timeout", min(max(int(seconds * 1000), 1), 2**31))
        solver.from_string(encoding.script(None))
        verdict = solver.check()
        if verdict != z3.sat:
            return Search("none" if verdict == z3.unsat else "undecided")
        model = solver.model()
        values = (model.eval(z3.Real(symbol, context), True) for symbol in encoding.symbols)
        point = Rationals.of([value.as_string() for value in values])
        return Search("found", Member(*encoding.space.read(point)))

    def sets(
        self, *, negated: bool = False, required: bool = True
    ) -> Iterator[tuple[System, bool, bool]]:
        """Each set, whether it stands under a "not", and whether every solution must be in it."""
        if self.operator == "in":
            yield self.operands[0], negated, required
            return
        for part in self.operands:
            yield from part.sets(
                negated=negated != (self.operator == "not"),
                required=required and self.operator == "and",
            )


def _as_formula(given: Any) -> Formula:
    formula = given.formula() if hasattr(given, "formula") else given
    if not isinstance(formula, Formula):
        raise InputError(f"expected a feasible set or a formula, got {quoted(given)}")
    return formula


class _Encoding:
    def __init__(self, formula: Formula, *, solved: bool = False) -> None:
        sets, self.solved = list(formula.sets()), solved
        settled = {
            name for system, _, required in sets if required for name in system.space.parameters
        }
        for system, negated, _ in sets:
            require_same_layout(sets[0][0].space.layout, system.space.layout)
            if negated and (system.has_helpers or len(system.scopes) > 1):
                raise InputError('a set with a ball, or joined on="parameters", cannot be negated')
            for name in sorted(set(system.space.parameters) - settled if negated else ()):
                raise InputError(
                    f"the parameter {quoted(name)} of a negated set must also belong to a set that"
                    " the reward is required to be in"
                )
        spaces = [system.space for system, _, _ in sets]
        names = tuple(dict.fromkeys(name for space in spaces for name in space.parameters))
        playable = reduce(np.logical_or, (space.playable for space in spaces))
        self.space = Space(spaces[0].layout, playable, names, len(names))
        self.symbols = [f"p{k}" for k in range(len(names))] + [
            f"r{k}" for k in range(self.space.size)
        ]
        meanings = [*names, *map(self.space.name, range(self.space.size))]
        self.declarations = list(map(text.declaration, self.symbols, meanings))
        idle = np.setdiff1d(np.arange(self.space.size), self.space.live)
        self.claims = [f"(= r{position} 0.0)" for position in idle]
        self.claims.append(self._write(formula))

    def script(self, reward: Any) -> str:
        values = [] if reward is None else self.space.table(reward, "reward").tolist()
        pinned = [
            f"(= r{position} {text.constant(value)})" for position, value in enumerate(values)
        ]
        summary = f"sat exactly if {'the' if pinned else 'some'} reward meets the conditions"
        return text.script(summary, self.declarations, pinned + self.claims)

    def _write(self, formula: Formula) -> str:
        if formula.operator == "in":
            return self._membership(formula.operands[0])
        parts = [self._write(part) for part in formula.operands]
        if formula.operator == "not":
            return f"(not {parts[0]})"
        return text.all_of(parts) if formula.operator == "and" else text.any_of(parts)

    def _membership(self, system: System) -> str:
        space, taken = system.space, len(self.declarations)
        own = [f"x{taken + k}" for k in range(system.n_columns - space.end)]
        self.declarations += map(text.declaration, own)
        symbols = [f"p{self.space.parameters.index(name)}" for name in space.parameters]
        symbols += self.symbols[self.space.first :] + own
        # The first of the other blocks zeroes entries that this set never reads.
        known = [claim for block in system.others[1:] for claim in _rows(block, symbols)]
        if self.solved and 0 < len(space.parameters) <= polyhedra.FEW_PARAMETERS:
            return text.all_of([*_faces(polyhedra.whole(system), symbols), *known])
        play: list[str] = []
        for rows in system.incentives:
            self.claims += _rows(rows.values, symbols)
            play += _rows(rows.advantages, symbols)
        return text.all_of([*play, *known])


def _faces(shape: polyhedra.Polyhedron, symbols: list[str]) -> Iterator[str]:
    if shape.is_empty:
        yield "false"
    for relation, faces in (("<=", shape.facets), ("=", shape.equations)):
        for normal, limit in faces:
            yield f"({relation} {text.total(zip(normal, symbols))} {text.constant(limit)})"


def _rows(block: Block, symbols: list[str]) -> Iterator[str]:
    matrix, limits = block.matrix, block.limits
    terms = list(zip(matrix.data.tolist(), (symbols[column] for column in matrix.indices.tolist())))
    fixed = limits.fixed
    sides = [("=", limits.upper, fixed)]
    sides += [(">=", limits.lower, ~fixed), ("<=", limits.upper, ~fixed)]
    for relation, side, applies in sides:
        ends: list[Fraction] = side.values.tolist()
        for row in np.flatnonzero(side.finite & applies):
            activity = text.total(terms[matrix.indptr[row] : matrix.indptr[row + 1]])
            yield f"({relation} {activity} {text.constant(ends[row])})"
