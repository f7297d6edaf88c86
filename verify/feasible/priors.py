"""Prior knowledge about the reward. Every prior is a set of linear conditions, so all combine.

A prior is written without a game, and is checked against one when it joins a feasible set. It
speaks only of entries that can be played.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from verify.errors import InputError, quoted, unknown_name
from verify.feasible.norms import distance, read_norm
from verify.feasible.parametric import affine_reward
from verify.feasible.prior import Prior
from verify.feasible.records import Record, limit_record, vector_record
from verify.feasible.space import (
    Block,
    Columns,
    Condition,
    Space,
    inequality,
    rows_of,
    short,
    snapshot,
)
from verify.feasible.structure import Ties, ZeroSum
from verify.integers import Integers
from verify.lp import Limit, Limits
from verify.lp.matrices import scatter, selection
from verify.names import Names
from verify.numbers import exact, for_people, to_text
from verify.problem import Problem
from verify.rationals import Rationals
from verify.sparse import SparseRows

__all__ = [
    "Prior",
    "ball",
    "bounds",
    "common_payoff",
    "features",
    "known",
    "linear",
    "own_action_only",
    "parameter_bounds",
    "parameters",
    "state_only",
    "symmetric",
    "zero_sum",
]


class _Entrywise(Prior):
    """A row for each entry that has a limit."""

    @abstractmethod
    def _limits(self, space: Space) -> Limits: ...

    def blocks(self, space: Space, columns: Columns) -> list[Block]:
        limits = self._limits(space)
        entries = space.live[(limits.lower.finite | limits.upper.finite)[space.live]]
        describe = partial(self._describe, space, entries, limits)
        return [Block(selection(space.first + entries, space.end), limits[entries], describe)]

    def _describe(self, space: Space, entries: Integers, limits: Limits, row: int) -> Condition:
        position = entries[row]
        return self._about(space, position, inequality(space.name(position), limits, position))

    def records(self, space: Space) -> list[Record]:
        limits = self._limits(space)
        low, high = limit_record(limits.lower), limit_record(limits.upper)
        return [{"kind": "bounds", "low": low, "high": high}]


@dataclass(frozen=True, eq=False, repr=False)
class _Bounds(_Entrywise):
    low: Limit
    high: Limit
    kind: str = "bounds"

    def _limits(self, space: Space) -> Limits:
        def shaped(limit: Limit) -> Limit:
            values = (
                limit.values if limit.finite.size == 1 else space.shaped(limit.values, self.kind)
            )
            return Limit(values, limit.finite.reshape(values.shape))

        return Limits.of(shaped(self.low), shaped(self.high), space.shape, self.kind)


@dataclass(frozen=True, eq=False, repr=False)
class _KnownEntries(_Entrywise):
    values: Mapping[Any, Fraction]
    kind: str = "known"

    def _limits(self, space: Space) -> Limits:
        given: dict[int, Fraction] = {}
        for entry, value in self.values.items():
            if given.setdefault(position := space.entry(entry, "known"), value) != value:
                raise InputError(f"known: {space.name(position)} is given two values")
        positions = np.array(list(given), dtype=np.int64)
        values = scatter(space.size, (positions, Rationals.of(list(given.values()))))
        limit = Limit(values, np.isin(np.arange(space.size), positions))
        return Limits(limit, limit)


@dataclass(frozen=True, eq=False, repr=False)
class _Features(Prior):
    names: tuple[str, ...] = field()
    tables: Sequence[Any]
    offset: Any
    kind: str = "features"
    defines_reward = True

    def _read(self, space: Space) -> tuple[list[Rationals], Rationals]:
        tables = [space.table(t, f"feature {quoted(n)}") for n, t in zip(self.names, self.tables)]
        if self.offset is None:
            return tables, Rationals.zeros(space.size)
        return tables, space.table(self.offset, "features, offset")

    def blocks(self, space: Space, columns: Columns) -> list[Block]:
        tables, offset = self._read(space)
        live = space.live
        terms: list[Any] = [(np.arange(len(live)), space.first + live, 1)]
        for name, table in zip(self.names, tables):
            rows = np.flatnonzero(table.signs[live])
            terms.append(
                (rows, np.full(len(rows), space.parameters.index(name)), -table[live[rows]])
            )
        matrix, limits = rows_of(len(live), *terms), Limits.equal_to(offset[live])
        describe = partial(self._describe, space, matrix, offset)
        return [Block(matrix, limits, describe, definitions=True, background=True)]

    def _describe(self, space: Space, matrix: SparseRows, offset: Rationals, row: int) -> Condition:
        position = space.live[row]
        terms = space.formula(-matrix.take(np.array([row])).dense()[0, : len(space.parameters)])
        if offset[position]:
            terms = f"{short(offset[position])} + {terms}".removesuffix(" + 0").replace("+ -", "- ")
        return self._about(space, position, f"{space.name(position)} = {terms}")

    def records(self, space: Space) -> list[Record]:
        tables, offset = self._read(space)
        by_name = dict(zip(self.names, map(vector_record, tables)))
        return [{"kind": "features", "features": by_name, "offset": vector_record(offset)}]


@dataclass(frozen=True, eq=False, repr=False)
class _Linear(Prior):
    conditions: Sequence[tuple[Any, Limits]]
    kind: str
    names: tuple[str, ...] = ()

    def blocks(self, space: Space, columns: Columns) -> list[Block]:
        blocks = []
        for target, limits in self.conditions:
            terms = space.linear(target, self.kind)
            describe = partial(self._describe, space, terms, limits)
            blocks.append(Block(SparseRows.from_dense(terms[None]), limits, describe))
        return blocks

    def _describe(self, space: Space, terms: Rationals, limits: Limits, row: int) -> Condition:
        return Condition(
            self.kind, f"{inequality(space.formula(terms), limits, row)} ({self.kind})"
        )

    def records(self, space: Space) -> list[Record]:
        return [
            {
                "kind": "linear",
                "terms": vector_record(space.linear(target, self.kind)),
                "low": limit_record(limits.lower),
                "high": limit_record(limits.upper),
            }
            for target, limits in self.conditions
        ]


@dataclass(frozen=True, eq=False, repr=False)
class _Ball(Prior):
    radius: Fraction
    norm: str
    of: str
    kind: str = "ball"

    def blocks(self, space: Space, columns: Columns) -> list[Block]:
        inside = (
            space.first + space.live if self.of == "reward" else np.arange(len(space.parameters))
        )
        if not len(inside):
            raise InputError('ball: the set has no parameters; add features, or pass of="reward"')
        block, parts = distance(inside, Rationals.zeros(len(inside)), self.norm, columns)
        total = rows_of(1, (np.zeros_like(parts), parts, 1))
        return [block, Block(total, Limits.of(None, self.radius, (1,), "ball"), self._describe)]

    def _describe(self, row: int) -> Condition:
        text = f"the {self.norm}-norm of the {self.of} is at most {short(self.radius)} (ball)"
        return Condition(self.kind, text)

    def records(self, space: Space) -> list[Record]:
        return [{"kind": "ball", "norm": self.norm, "of": self.of, "radius": to_text(self.radius)}]


def bounds(low: Any = None, high: Any = None) -> Prior:
    """low <= R <= high. Each is one number, or an array shaped like a reward with None for none."""
    return _Bounds(Limit.read(low, "bounds", -math.inf), Limit.read(high, "bounds", math.inf))


def known(values: Any) -> Prior:
    """Known entries: `{(player, state, actions): value}`, or a reward with None or NaN gaps."""
    if isinstance(values, Mapping):
        return _KnownEntries({key: exact(x, f"known, {quoted(key)}") for key, x in values.items()})
    limit = Limit.read(values, "known", math.nan)
    return _Bounds(limit, limit, "known")


def zero_sum() -> Prior:
    """The players' rewards add up to 0, for every state and joint action."""
    return ZeroSum()


def common_payoff() -> Prior:
    """All players have the same reward."""
    return Ties("common payoff")


def state_only() -> Prior:
    """A player's reward depends on the state alone."""
    return Ties("state-only")


def own_action_only() -> Prior:
    """A player's reward depends on the state and its own action, not on the others' actions."""
    return Ties("own-action-only")


def symmetric(*, states: Mapping[Any, Any] | None = None) -> Prior:
    """Players who change seats change rewards. Actions are matched by their position.

    If a state tells two players apart, `states` pairs it with its mirror image.
    """
    if not isinstance(states, Mapping | None):
        raise InputError(f"symmetric: expected states={{state: its mirror}}, got {quoted(states)}")
    return Ties("symmetric", states and dict(states))


def features(tables: Any, *, names: Sequence[str] | None = None, offset: Any = None) -> Prior:
    """R = offset + the sum of parameter * table, from `{name: table}` or a list of tables."""
    if isinstance(tables, Mapping):
        names, tables = list(tables), list(tables.values())
    if isinstance(tables, str) or not hasattr(tables, "__len__") or not len(tables):
        raise InputError(f"features: expected tables shaped like a reward, got {quoted(tables)}")
    known_as = (
        Names.numbered("theta", len(tables)) if names is None else Names.of(names, "features")
    )
    if len(known_as) != len(tables):
        raise InputError(f"features: {len(known_as)} names for {len(tables)} tables")
    read = [snapshot(table, f"feature {quoted(name)}") for name, table in zip(known_as, tables)]
    return _Features(tuple(known_as), read, None if offset is None else snapshot(offset, "offset"))


def parameters(problem: Problem, unknown: str | Sequence[str]) -> Prior:
    """The problem's reward, with the `unknown` parameters free and the others at their values."""
    if not isinstance(problem, Problem):
        raise InputError(f"parameters: expected a problem, got a {type(problem).__name__}")
    names = Names.of([unknown] if isinstance(unknown, str) else unknown, "unknown")
    known_names = [*problem.parameters, *problem.definitions]
    for name in names:
        if name not in known_names:
            raise unknown_name("parameter", name, known_names, "unknown")
    offset, tables = affine_reward(problem, names)
    return _Features(tuple(names), tables, offset, "the game's rewards")


def linear(target: Any, *, low: Any = None, high: Any = None, name: str = "linear") -> Prior:
    """low <= target <= high, for any linear function of entries and parameters."""
    if low is None and high is None:
        raise InputError(f"{name}: give low=, high= or both")
    return _Linear([(snapshot(target, name), Limits.of(low, high, (1,), name))], name)


def parameter_bounds(limits: Mapping[str, tuple[Any, Any]]) -> Prior:
    """`{name: (low, high)}`, with None for no limit."""
    if not isinstance(limits, Mapping):
        raise InputError(f"parameter bounds: expected {{name: (low, high)}}, got {quoted(limits)}")
    conditions = []
    for name, pair in limits.items():
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(f"bounds of {quoted(name)}: expected (low, high), got {quoted(pair)}")
        conditions.append((name, Limits.of(pair[0], pair[1], (1,), f"bounds of {quoted(name)}")))
    return _Linear(conditions, "parameter bounds")


def new_parameters(names: Sequence[str]) -> Prior:
    """Unknowns that are no part of the reward, for linear conditions to mention."""
    return _Linear([], "parameters", tuple(names))


def ball(radius: Any, *, norm: int | float | str = 1, of: str = "parameters") -> Prior:
    """The 1-norm or the "inf"-norm of all the parameters, or of the reward, is at most `radius`."""
    if of not in ("parameters", "reward"):
        raise unknown_name("choice", of, ["parameters", "reward"], "ball, of")
    if (size := exact(radius, "ball, radius")) < 0:
        raise InputError(f"ball: the radius must be at least 0, got {for_people(size)}")
    return _Ball(size, read_norm(norm, ("1", "inf")), of)


BY_NAME = {
    "zero-sum": zero_sum,
    "common-payoff": common_payoff,
    "symmetric": symmetric,
    "state-only": state_only,
    "own-action-only": own_action_only,
}


def as_priors(given: Any) -> tuple[Prior, ...]:
    """From a prior, the name of one that takes no argument, or lists of those."""
    if given is None or isinstance(given, Prior):
        return () if given is None else (given,)
    if isinstance(given, str):
        if (name := given.strip().replace("_", "-").replace(" ", "-")) not in BY_NAME:
            raise unknown_name("prior", given, BY_NAME, "prior")
        return (BY_NAME[name](),)
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        hint = "; call it, as" if callable(given) else ", such as"
        raise InputError(
            f"prior: got {quoted(given)}, but expected a prior{hint} mairl.priors.zero_sum()"
        )
    return tuple(prior for part in given for prior in as_priors(part))
