"""Prior knowledge about the reward. Every prior is a set of linear conditions, so all combine.

A prior is written without a game, and is checked against one when it joins a feasible set. It
speaks only of entries that can be played.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from verify.errors import InputError, quoted, unknown_name
from verify.feasible.norms import distance, read_norm
from verify.feasible.parametric import affine_reward
from verify.feasible.records import Record, limit_record, vector_record
from verify.feasible.space import Block, Columns, Condition, Space, inequality, rows_of, short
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


class Prior(ABC):
    """Linear conditions on the reward and its parameters."""

    kind: str
    names: tuple[str, ...] = ()  # the parameters that it introduces
    defines_reward = False

    @abstractmethod
    def blocks(self, space: Space, columns: Columns) -> list[Block]:
        """Its rows."""

    @abstractmethod
    def records(self, space: Space) -> list[Record]:
        """What a certificate must state for the checker to derive those rows."""

    def __repr__(self) -> str:
        return f"{self.kind}({', '.join(self.names)})" if self.names else self.kind

    def _about(self, space: Space, position: int, text: str) -> Condition:
        player, state, _ = space.names(position)
        return Condition(self.kind, f"{text} ({self.kind})", player, state)


@dataclass(frozen=True, eq=False, repr=False)
class _Bounds(Prior):
    low: Any
    high: Any
    kind: str = "bounds"

    def _limits(self, space: Space) -> Limits:
        sides = []
        for given, absent in ((self.low, -math.inf), (self.high, math.inf)):
            limit = Limit.read(given, self.kind, absent)
            if limit.finite.size > 1:
                values = space.shaped(limit.values, self.kind)
                limit = Limit(values, limit.finite.reshape(values.shape))
            sides.append(limit)
        return Limits.of(sides[0], sides[1], space.shape, self.kind)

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


class _Known(_Bounds):
    def _limits(self, space: Space) -> Limits:
        if isinstance(self.low, Mapping):
            given: dict[int, Fraction] = {}
            for entry, value in self.low.items():
                position, number = space.entry(entry, "known"), exact(value, f"known, {entry}")
                if given.setdefault(position, number) != number:
                    raise InputError(f"known: {space.name(position)} is given two values")
            positions = np.array(list(given), dtype=np.int64)
            values = scatter(space.size, (positions, Rationals.of(list(given.values()))))
            limit = Limit(values, np.isin(np.arange(space.size), positions))
        else:
            limit = Limit.read(self.low, "known", math.nan)
            limit = Limit(space.shaped(limit.values, "known"), limit.finite).ravel()
        return Limits(limit, limit)


class _ZeroSum(Prior):
    kind = "zero-sum"

    def blocks(self, space: Space, columns: Columns) -> list[Block]:
        entries = space.live.reshape(space.shape[0], -1)
        count = entries.shape[1]
        matrix = rows_of(count, *((np.arange(count), space.first + own, 1) for own in entries))
        describe = partial(self._describe, space, entries)
        return [Block(matrix, Limits.equal_to(Rationals.zeros(count)), describe, definitions=True)]

    def _describe(self, space: Space, entries: Integers, row: int) -> Condition:
        terms = " + ".join(map(space.name, entries[:, row]))
        return Condition(
            self.kind, f"{terms} = 0 (zero-sum)", state=space.names(entries[0, row])[1]
        )

    def records(self, space: Space) -> list[Record]:
        return [{"kind": self.kind}]


@dataclass(frozen=True, eq=False, repr=False)
class _Ties(Prior):
    """Entries that have the same key are equal."""

    kind: str
    swapped_states: Mapping[Any, Any] | None = None

    def _keys(self, space: Space) -> Integers:
        player, state, *joint = np.unravel_index(space.live, space.shape)
        own = np.stack(joint)[player, np.arange(len(player))]
        if self.kind == "symmetric":
            seen = np.where(player == 1, self._mirror(space)[state], state)
            parts = [seen, own, *np.sort(joint, axis=0)]
        else:
            parts = {
                "common payoff": [state, *joint],
                "state-only": [player, state],
                "own-action-only": [player, state, own],
            }[self.kind]
        return np.asarray(np.ravel_multi_index(parts, [part.max(initial=0) + 1 for part in parts]))

    def _mirror(self, space: Space) -> Integers:
        """Each state as it looks when the two players change seats."""
        layout = space.layout
        if len(set(layout.action_counts)) > 1:
            raise InputError(
                f"symmetric: the players need equally many actions, but have {layout.action_counts}"
            )
        if self.swapped_states and layout.n_players != 2:
            raise InputError(f"symmetric: states= needs two players, not {layout.n_players}")
        mirror = np.arange(layout.n_states)
        for pair in (self.swapped_states or {}).items():
            one, other = (layout.states.find(state, "state", "symmetric") for state in pair)
            if mirror[one] not in (one, other) or mirror[other] not in (one, other):
                raise InputError(f"symmetric: a state of the pair {quoted(pair)} is paired twice")
            mirror[[one, other]] = other, one
        return mirror

    def blocks(self, space: Space, columns: Columns) -> list[Block]:
        _, first, classes = np.unique(self._keys(space), return_index=True, return_inverse=True)
        leaders = space.live[first[classes]]
        pairs = np.stack([space.live, leaders])[:, leaders != space.live]
        rows = np.arange(pairs.shape[1])
        matrix = rows_of(
            len(rows), (rows, space.first + pairs[0], 1), (rows, space.first + pairs[1], -1)
        )
        describe = partial(self._describe, space, pairs)
        return [
            Block(matrix, Limits.equal_to(Rationals.zeros(len(rows))), describe, definitions=True)
        ]

    def _describe(self, space: Space, pairs: Integers, row: int) -> Condition:
        return self._about(space, pairs[0, row], " = ".join(map(space.name, pairs[::-1, row])))

    def records(self, space: Space) -> list[Record]:
        mirror = {"mirror": self._mirror(space).tolist()} if self.kind == "symmetric" else {}
        return [{"kind": self.kind, **mirror}]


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
    return _Bounds(low, high)


def known(values: Any) -> Prior:
    """Known entries: `{(player, state, actions): value}`, or a reward with None or NaN gaps."""
    return _Known(values, values, "known")


def zero_sum() -> Prior:
    """The players' rewards add up to 0, for every state and joint action."""
    return _ZeroSum()


def common_payoff() -> Prior:
    """All players have the same reward."""
    return _Ties("common payoff")


def state_only() -> Prior:
    """A player's reward depends on the state alone."""
    return _Ties("state-only")


def own_action_only() -> Prior:
    """A player's reward depends on the state and its own action, not on the others' actions."""
    return _Ties("own-action-only")


def symmetric(*, states: Mapping[Any, Any] | None = None) -> Prior:
    """Players who change seats change rewards. Actions are matched by their position.

    If a state tells two players apart, `states` pairs it with its mirror image.
    """
    return _Ties("symmetric", states)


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
    read = [
        table if isinstance(table, Mapping) else Rationals.of(table, f"feature {quoted(name)}")
        for name, table in zip(known_as, tables)
    ]
    return _Features(tuple(known_as), read, offset)


def parameters(problem: Problem, unknown: str | Sequence[str]) -> Prior:
    """The problem's reward, with the `unknown` parameters free and the others at their values."""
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
    return _Linear([(target, Limits.of(low, high, (1,), name))], name)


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
