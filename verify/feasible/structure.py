"""Priors on the reward's structure: equations between its entries."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from verify.errors import InputError, quoted
from verify.feasible.prior import Prior
from verify.feasible.records import Record
from verify.feasible.space import Block, Columns, Condition, Space, rows_of
from verify.integers import Integers
from verify.lp import Limits
from verify.rationals import Rationals


class ZeroSum(Prior):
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
class Ties(Prior):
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
