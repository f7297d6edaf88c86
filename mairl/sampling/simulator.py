"""Generative models: sources of independent draws of next states and of the expert's actions."""

from __future__ import annotations

import hashlib
from typing import Any, Protocol, runtime_checkable

import numpy as np

from mairl.sampling.counts import Counts, layout_of
from verify.errors import InputError
from verify.game import Game
from verify.integers import Floats, Integers
from verify.play import JointPolicy, as_policy
from verify.problem import Problem
from verify.rationals import Rationals


@runtime_checkable
class GenerativeModel(Protocol):
    """What the samplers need. Of `layout` they read everything but the transitions."""

    layout: Game

    def draw(self, rows: Integers, states: Integers, rng: np.random.Generator) -> Counts:
        """Draw `rows[r]` next states of each row, and `states[s]` joint actions at each state.

        A model that cannot choose its state may return other numbers, but no more in all.
        """


def played(game: Game | Problem, policy: Any) -> tuple[Game, Any]:
    """A game and a policy, either of which a problem may supply."""
    if isinstance(game, Problem):
        policy, game = game.policy if policy is None else policy, game.game
    if policy is None:
        raise InputError('policy: give a table per player, "uniform", or a problem that has one')
    return game, policy


def product_policy(game: Game, policy: Any) -> tuple[Rationals, ...]:
    checked = as_policy(game, policy)
    if isinstance(checked, JointPolicy):
        raise InputError(
            "policy: this needs one table per player, since it is about Nash equilibria;"
            " got a joint policy"
        )
    return checked


class Multinomials:
    """Many distributions in CSR form, drawn from in a time that does not depend on the counts."""

    def __init__(self, indptr: Integers, probabilities: Floats) -> None:
        self._size = len(probabilities)
        self._groups = []
        lengths = np.diff(indptr)
        for length in np.unique(lengths):
            members = np.flatnonzero(lengths == length)
            entries = indptr[members, None] + np.arange(length)
            # Rarest first: NumPy subtracts as it goes, which would lose a rare last outcome.
            entries = np.take_along_axis(entries, probabilities[entries].argsort(axis=1), axis=1)
            self._groups.append((members, entries, probabilities[entries]))

    @staticmethod
    def of_table(table: Floats) -> Multinomials:
        return Multinomials(np.arange(0, table.size + 1, table.shape[1]), table.ravel())

    def draw(self, times: Integers, rng: np.random.Generator) -> Integers:
        counts = np.zeros(self._size, np.int64)
        for members, entries, probabilities in self._groups:
            counts[entries] = rng.multinomial(times[members], probabilities)
        return counts


class TabularExpert:
    """Draws each player's actions from a known policy."""

    def __init__(self, game: Game, policy: Any) -> None:
        self.tables = [own.floats for own in product_policy(game, policy)]
        self._laws = [Multinomials.of_table(table) for table in self.tables]

    def draw(self, states: Integers, rng: np.random.Generator) -> tuple[Integers, ...]:
        return tuple(laws.draw(states, rng).reshape(len(states), -1) for laws in self._laws)


class Simulator:
    """A generative model of a known game and expert, whose time does not grow with the draws."""

    def __init__(self, game: Game | Problem, policy: Any = None) -> None:
        game, policy = played(game, policy)
        self._expert = TabularExpert(game, policy)
        self.layout = layout_of(game)
        self._transitions = rows = game.transitions
        self._laws = Multinomials(rows.indptr, rows.data.floats)

    @property
    def fingerprint(self) -> str:
        """Tells a resumed run whether its earlier samples came from the same model."""
        rows, digest = self._transitions, hashlib.sha256()
        for part in (rows.indptr, rows.indices, rows.data.floats, *self._expert.tables):
            digest.update(np.asarray(part, "<f4").tobytes())
        return digest.hexdigest()[:16]

    def draw(self, rows: Integers, states: Integers, rng: np.random.Generator) -> Counts:
        return Counts.from_entries(
            self.layout,
            self._transitions.row_of_entry,
            self._transitions.indices,
            self._laws.draw(rows, rng),
            self._expert.draw(states, rng),
        )
