"""A problem's parametric form: the same tables, with expressions in place of numbers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from verify import integers
from verify.distributions import Closed, was_closed
from verify.expressions import Constant, Expression
from verify.game import Game
from verify.integers import Integers
from verify.layout import Layout
from verify.play import JointPolicy, Policy
from verify.rationals import Rationals
from verify.sparse import SparseRows

Values = Mapping[str, Fraction]


@dataclass(frozen=True, eq=False)
class Table:
    """An array whose entry at any index is `expressions[codes[index]]`."""

    expressions: tuple[Expression, ...]
    codes: Integers
    closed: bool = False  # a row was given in floats, and closed

    @staticmethod
    def of(numbers: Rationals) -> Table:
        values, codes = numbers.distinct()
        return Table(tuple(map(Constant, values)), codes.astype(np.int32), was_closed(numbers))

    @cached_property
    def names(self) -> frozenset[str]:
        """The parameters that the table depends on."""
        return frozenset().union(*(expression.names for expression in self.expressions))

    def at(self, values: Values, where: str = "table") -> Rationals:
        numbers = [expression.evaluate(values, None, where) for expression in self.expressions]
        table = Rationals.from_fractions(numbers)[self.codes]
        return Closed(table.numerators, table.denominator, table.divisors) if self.closed else table


@dataclass(frozen=True, eq=False)
class Template:
    """`transitions` lists the sparse entries that `indptr` and `indices` place, as in a Game.

    `policy` is a table [s, a] per player, or one joint table [s, a1, ..., an].
    """

    layout: Layout
    discount: Expression
    indptr: Integers
    indices: Integers
    transitions: Table
    start: Table | None = None
    policy: tuple[Table, ...] | Table | None = None
    reward: Table | None = None

    @staticmethod
    def of(game: Game, policy: Policy | None, reward: Rationals | None) -> Template:
        rows = game.transitions
        return Template(
            game,
            Expression.of(game.discount),
            rows.indptr,
            rows.indices,
            Table.of(rows.data),
            None if game.start is None else Table.of(game.start),
            policy_tables(policy),
            None if reward is None else Table.of(reward),
        )

    @cached_property
    def game_names(self) -> frozenset[str]:
        """The parameters of the discount, the transitions and the start."""
        return self.discount.names | self.transitions.names | (self.start or self.transitions).names

    @cached_property
    def policy_names(self) -> frozenset[str]:
        tables = [self.policy] if isinstance(self.policy, Table) else self.policy or ()
        return frozenset().union(*(table.names for table in tables))

    @property
    def play_names(self) -> frozenset[str]:
        """The parameters of the game or the policy. Any other can move only the reward."""
        return self.game_names | self.policy_names

    @cached_property
    def names(self) -> frozenset[str]:
        """The parameters that anything depends on."""
        return self.play_names | (self.reward or self.transitions).names

    def game_at(self, values: Values) -> Game:
        layout, indptr, indices = self.layout, self.indptr, self.indices
        data = self.transitions.at(values, "next")
        if not (present := data.signs != 0).all():  # a parameter may shut a transition
            table = self.transitions
            indptr, indices = integers.offsets(present)[indptr], indices[present]
            data = Table(table.expressions, table.codes[present], table.closed).at(values)
        return Game(
            SparseRows(indptr, indices, data, layout.n_states),
            self.discount.evaluate(values, where="discount"),
            actions=layout.actions,
            states=vars(layout).get("states"),
            players=layout.players,
            start=None if self.start is None else self.start.at(values, "start"),
            terminal=None if layout.all_playable else layout.terminal,
            available=None if layout.all_playable else layout.available,
        )

    def policy_at(self, values: Values) -> Policy | None:
        if isinstance(self.policy, Table):
            return JointPolicy(self.policy.at(values, "joint_policy"))
        return tuple(own.at(values, "policy") for own in self.policy) if self.policy else None


def policy_tables(policy: Policy | None) -> tuple[Table, ...] | Table | None:
    if isinstance(policy, JointPolicy):
        return Table.of(policy.table)
    return tuple(map(Table.of, policy)) if policy else None
