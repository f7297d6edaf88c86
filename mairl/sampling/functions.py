"""A generative model made of the user's own functions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from mairl.progress import progress
from mairl.sampling.counts import Counts
from mairl.sampling.labels import labelled_game, require_function
from verify.arguments import Number
from verify.integers import Integers


class FunctionSimulator:
    """A generative model from `step(state, actions, rng) -> next state` and an expert.

    The expert is a policy table, or `expert(state, rng) -> actions`; its players must randomise
    independently. `states`, and each player's entry in `actions`, are a count or a list of the
    values that the functions use. With `bulk=True` both functions take a number of draws before
    `rng` and return `{outcome: count}`. `available(state)` gives each player's actions there.
    """

    def __init__(
        self,
        step: Callable[..., Any],
        expert: Any,
        *,
        states: Any,
        actions: Any,
        discount: Number,
        terminal: Iterable[Any] = (),
        available: Callable[[Any], Sequence[Iterable[Any]]] | None = None,
        bulk: bool = False,
    ) -> None:
        require_function(step, "step")
        self._step = step
        self._labelled = labelled_game(expert, states, actions, discount, terminal, available, bulk)
        self.layout = self._labelled.game

    def draw(self, rows: Integers, states: Integers, rng: np.random.Generator) -> Counts:
        labelled, entries = self._labelled, []
        with progress(total=sum(rows.tolist() + states.tolist()), description="this round") as bar:
            for row in np.flatnonzero(rows).tolist():
                given = labelled.row_values(row)
                for outcome, count in labelled.tally(self._step, given, int(rows[row]), rng, bar):
                    if (after := labelled.states.positions.get(outcome)) is None:
                        after = labelled.states.find(outcome, f"step, {self.layout.name_row(row)}")
                    entries.append((row, after, count))
            actions = labelled.expert_counts(states, rng, bar)
        row_of, next_states, times = np.array(entries, np.int64).reshape(-1, 3).T
        return Counts.from_entries(self.layout, row_of, next_states, times, actions)
