"""A problem in the notation of the theorems.

    Q = R + γPV,   V(s) = Σ_a π(a|s) Q(s, a),   D(s, b) = Σ_k π⁻ⁱ(k|s) Q(s, b, k) - V(s),

and W is the value of a best response. The tables are dense, and their entries may be rationals or
symbols, which is why this does not call the certifier. The tests compare the two.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np

from proofs_checks import terms
from proofs_checks.arithmetic import (
    ZERO,
    Table,
    ahead,
    array,
    common_denominator,
    largest,
    number,
    rationals,
    resolvent,
)
from verify.errors import InputError, TooLarge
from verify.game import Game
from verify.integers import Mask
from verify.play import JointPolicy
from verify.problem import Problem
from verify.rationals import frozen

MAX_ENTRIES = 2_000_000  # of the dense table of transitions


class Model:
    """`gamma`, `P[s, a1, ..., an, t]`, `pi[i][s, a]` and `R[i, s, a1, ..., an]`, and what follows.

    `layout` is a game that lends its names, terminal states and available actions. For a
    correlated policy, `joint` is its table, `pi` its marginals and `gap` the coarse gap.

    >>> import mairl
    >>> pennies = mairl.normal_form([[1, -1], [-1, 1]], [[-1, 1], [1, -1]])
    >>> m = Model.of(pennies.replace(policy=[["1/2", "1/2"], ["4/7", "3/7"]]))
    >>> print(m.gap, *m.D[0][0])
    1/7 1/7 -1/7
    """

    def __init__(
        self,
        layout: Game,
        gamma: Any,
        P: Table,
        policy: tuple[Table, ...] | Table,
        R: Table,
        start: Table | None = None,
    ) -> None:
        self.start = start
        self.layout, self.gamma, self.P, self.R, self._policy = layout, gamma, P, R, policy
        self.n, self.S, self.A = layout.n_players, layout.n_states, layout.action_counts
        self.players, self.shape = range(self.n), layout.shape
        self.is_correlated = not isinstance(policy, tuple)
        for table in (P, R, *(policy if isinstance(policy, tuple) else [policy])):
            frozen(table)  # a counterexample must be the case that was drawn

    @staticmethod
    def of(problem: Problem) -> Model:
        game, policy, reward = problem
        if policy is None or reward is None:
            raise InputError("a claim's problem needs both a policy and a reward")
        rows = game.transitions
        if rows.shape[0] * rows.shape[1] > MAX_ENTRIES:
            raise TooLarge(f"a claim's game may have {MAX_ENTRIES:,} transitions, zeros included")
        P = np.full(rows.shape, ZERO, dtype=object)
        P[rows.row_of_entry, rows.indices] = array(rows.data)
        play = array(policy.table) if isinstance(policy, JointPolicy) else tuple(map(array, policy))
        start = None if game.start is None else array(game.start)
        P = P.reshape(*game.shape, -1)
        model = Model(game, number(game.discount), P, play, array(reward), start)
        model.problem = problem
        return model

    @cached_property
    def problem(self) -> Problem:
        """The same as a `Problem`, for the rest of the toolkit: `certify(*m.problem)`."""
        discount = rationals(self.gamma).item()
        start = None if self.start is None else rationals(self.start)
        game = self.layout.replace(transitions=rationals(self.P), discount=discount, start=start)
        if self.is_correlated:
            return Problem(game, JointPolicy(rationals(self.joint)), rationals(self.R))
        return Problem(game, [rationals(own) for own in self.pi], rationals(self.R))

    def replace(self, *, gamma: Any = None, P: Any = None, pi: Any = None, R: Any = None) -> Model:
        """The model with some parts changed. `R` may be anything that broadcasts to a reward.

        As in a `Problem`, what is given for a terminal state or an unplayable row is ignored.
        """
        if gamma is not None and not terms.every([number(gamma) >= 0, number(gamma) < 1]):
            raise ArithmeticError("gamma: must be at least 0 and below 1")
        if pi is not None and len(pi) != self.n:
            raise InputError(f"pi: expected a table for each of {self.n} players, got {len(pi)}")
        reward = self.R if R is None else np.broadcast_to(array(R), self.R.shape)
        return Model(
            self.layout,
            self.gamma if gamma is None else number(gamma),
            self.P if P is None else _laws(P, self.P, self.layout.playable, "P"),
            self._policy if pi is None else tuple(self._own(i, pi[i], "pi") for i in self.players),
            np.where(self.layout.playable, reward, ZERO),
            self.start,
        )

    def deviate(self, i: int, own: Any) -> Model:
        """The model in which player i follows `own[s, a]` and the others keep to their policy."""
        if self.is_correlated:
            joint = self.own(i, self._own(i, own, "own")) * self.others(i)
            return Model(self.layout, self.gamma, self.P, joint, self.R, self.start)
        return self.replace(pi=[own if j == i else self.pi[j] for j in self.players])

    def pure_deviations(self, i: int) -> Iterator[Model]:
        """`deviate` for each deterministic policy of player i."""
        for plan in itertools.product(*map(np.flatnonzero, self.layout.available[i])):
            yield self.deviate(i, np.eye(self.A[i], dtype=int)[list(plan)])

    def _own(self, i: int, given: Any, name: str) -> Table:
        table = _laws(given, self.pi[i], ~self.layout.terminal, name)
        if not terms.every(chance == 0 for chance in table[~self.layout.available[i]]):
            raise ArithmeticError(f"{name}: player {i} gives a chance to an unavailable action")
        return table

    # Averages

    @cached_property
    def pi(self) -> tuple[Table, ...]:
        if isinstance(self._policy, tuple):
            return self._policy
        return tuple(self._policy.sum(self._other_axes(i)) for i in self.players)

    @cached_property
    def joint(self) -> Table:
        """π(a|s), as [s, a1, ..., an]."""
        if not isinstance(self._policy, tuple):
            return self._policy
        return reduce(operator.mul, (self.own(i, self.pi[i]) for i in self.players))

    def own(self, i: int, table: Any) -> Table:
        """A table [s, own action] of player i, shaped to broadcast over [s, a1, ..., an]."""
        return np.asarray(table, dtype=object).reshape(self.layout.axis_shape(i))

    def per_state(self, values: Any) -> Table:
        """A vector [s], shaped to broadcast over [s, a1, ..., an]."""
        return np.asarray(values, dtype=object).reshape(self.S, *[1] * self.n)

    def others(self, i: int) -> Table:
        """π⁻ⁱ, shaped to broadcast over [s, a1, ..., an]."""
        if self.is_correlated or self.n == 1:
            return self.joint.sum(i + 1, keepdims=True)
        return reduce(operator.mul, (self.own(j, self.pi[j]) for j in self.players if j != i))

    def average(self, i: int, table: Table) -> Table:
        """Σ_k π⁻ⁱ(k|s) table(s, b, k), as [s, b]."""
        return (self.others(i) * table).sum(self._other_axes(i))

    def expect(self, table: Table) -> Table:
        """Σ_a π(a|s) table(s, a), as [s]."""
        return (self.joint * table).reshape(self.S, -1).sum(1)

    def total(self, table: Table) -> Table:
        """Σ w · table from each state, where w is the discounted occupancy."""
        return resolvent(self.gamma, self.chain, self.expect(table))

    def _other_axes(self, i: int) -> tuple[int, ...]:
        return tuple(j + 1 for j in self.players if j != i)

    # Values

    @cached_property
    def H(self) -> Any:
        """1 / (1 - γ)."""
        return 1 / (1 - self.gamma)

    @cached_property
    def Rmax(self) -> Any:
        """The largest |R|: the least bound that this reward meets."""
        return largest([self.R, -self.R])

    @property
    def mu(self) -> Table:
        if self.start is None:
            raise InputError("the game has no start; draw it with start=True")
        return self.start

    @cached_property
    def chain(self) -> Table:
        """The chance [s, t] of each step under the policy."""
        return (self.joint.reshape(self.S, 1, -1) @ self.P.reshape(self.S, -1, self.S))[:, 0]

    @cached_property
    def occupancy(self) -> Table:
        """w[start, s, a1, ..., an]: the discounted visits, which sum to H."""
        visits = resolvent(self.gamma, self.chain, array(np.eye(self.S, dtype=int)))
        return visits.reshape(self.S, self.S, *[1] * self.n) * self.joint

    @cached_property
    def V(self) -> Table:
        """V[i, s]."""
        earned = self.R.reshape(self.n, self.S, 1, -1) @ self.joint.reshape(self.S, -1, 1)
        return resolvent(self.gamma, self.chain, earned[..., 0, 0].T).T

    @cached_property
    def Q(self) -> Table:
        """Q[i, s, a1, ..., an]."""
        return self.R + np.stack([ahead(self.P, V * self.gamma) for V in self.V])

    @cached_property
    def D(self) -> tuple[Table, ...]:
        """D[i][s, b], which is 0 for an unavailable action."""
        return tuple(
            np.where(available, earned + ahead(moves, V * self.gamma) - V[:, None], ZERO)
            for (earned, moves), V, available in zip(self._choices, self.V, self.layout.available)
        )

    @cached_property
    def W(self) -> Table:
        """W[i, s]."""
        return np.stack([self._best_values(i) for i in self.players])

    @cached_property
    def gap(self) -> Any:
        """The Nash gap: the largest W - V."""
        return largest(self.W - self.V)

    @cached_property
    def start_gap(self) -> Any:
        return largest((self.W - self.V) @ self.mu)

    @cached_property
    def one_step_gap(self) -> Any:
        """The largest D, and at least 0."""
        return largest([*self.D, *[ZERO] * self.is_correlated])

    @property
    def is_equilibrium(self) -> Any:
        """Whether no player gains by deviating, from any state: the reward is feasible."""
        return terms.every(gain <= 0 for gain in (self.W - self.V).flat)

    @cached_property
    def _choices(self) -> list[tuple[Table, Table]]:
        """For each player, the reward [s, b] and the law [s, b, t] that its own actions lead to."""
        found = []
        for i in self.players:
            against = self.others(i).reshape(self.S, 1, 1, -1)
            both = np.concatenate([self.R[i][..., None], self.P], axis=-1)
            own_first = both.transpose(0, i + 1, *self._other_axes(i), -1)
            averaged = (against @ own_first.reshape(self.S, self.A[i], -1, 1 + self.S))[:, :, 0]
            found.append((averaged[:, :, 0], averaged[:, :, 1:]))
        return found

    def _best_values(self, i: int) -> Table:
        (earned, moves), is_open = self._choices[i], self.layout.available[i]
        if self.is_correlated:  # obeying is one more choice
            earned = np.column_stack([earned, self.expect(self.R[i])])
            moves = np.concatenate([moves, self.chain[:, None]], axis=1)
            is_open = np.column_stack([is_open, np.ones(self.S, dtype=bool)])
        if (algebra := terms.active.get()) is not None:  # the Bellman equation has one solution
            best = array([algebra.variable(f"W[{i}, {s}]") for s in range(self.S)])
            worth = map(operator.getitem, earned + moves @ (best * self.gamma), is_open)
            algebra.define(best, terms.every(map(terms.Term.is_maximum_of, best, worth)))
            return best
        states, best = np.arange(self.S), self.V[i]
        while True:
            scale = common_denominator(best)
            worths = earned * scale + ahead(moves, best * (scale * self.gamma))
            plan = np.where(is_open, worths, -np.inf).argmax(1)
            if worths[states, plan].tolist() == (best * scale).tolist():
                return best
            best = resolvent(self.gamma, moves[states, plan], earned[states, plan])

    def __repr__(self) -> str:
        return f"Model({size_text(self.S, self.A)}, discount {self.gamma})"


def size_text(states: int, actions: Sequence[int]) -> str:
    counts = "x".join(map(str, actions))
    return f"{states} state{'s' * (states > 1)}, {counts} action{'s' * (counts != '1')}"


def _laws(given: Any, old: Table, matters: Mask, name: str) -> Table:
    """`old` with the rows that matter taken from `given`, once each is a distribution."""
    if given is old:
        return old
    table = np.where(matters[..., None], np.broadcast_to(array(given), old.shape), old)
    sums = table.sum(-1).flat
    if not terms.every([*(chance >= 0 for chance in table.flat), *(each == 1 for each in sums)]):
        raise ArithmeticError(f"{name}: each row must hold chances that sum to 1")
    return table
