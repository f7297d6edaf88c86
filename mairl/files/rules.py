"""A game file's rules, expanded into transitions and rewards. The first rule that matches wins."""

from __future__ import annotations

from typing import Any

import numpy as np

from mairl.files.cells import ONE, ZERO, Palette, fields_of, list_of
from verify import integers
from verify.errors import InputError, TooLarge, quoted
from verify.integers import Integers
from verify.layout import Layout
from verify.names import Names
from verify.template import Table

MAX_ENTRIES = 50_000_000  # rewards, or transitions, after wildcards are expanded
MAX_MATCHES = 500_000_000  # cases, summed over all rules
_KEYS = ("state", "actions", "next", "reward")
_OPEN, _UNPLAYABLE = -1, -2
Selection = int | slice | list[int]


class Rules:
    def __init__(
        self, rules: Any, layout: Layout, chances: Palette, payoffs: Palette, one_shot: bool
    ) -> None:
        self.layout, self.chances, self.payoffs, self.one_shot = layout, chances, payoffs, one_shot
        cases = layout.n_states * layout.n_joint
        if cases * layout.n_players > MAX_ENTRIES:
            raise TooLarge(
                f"rules: {cases:,} cases for {layout.n_players} players are more than the"
                f" {MAX_ENTRIES:,} entries that a text file may expand to"
            )
        unset = np.where(layout.playable, np.int32(_OPEN), np.int32(_UNPLAYABLE))
        self.winners = {"next": unset, "reward": unset.copy()}  # positions in the next two lists
        self.successors: list[list[tuple[int, int]]] = []
        self.rewards: list[list[int]] = []
        self.matches = 0
        self._axes: list[dict[str, Any]] = [
            {"*": 0 if len(names) == 1 else slice(None), **names.positions}
            for names in (layout.states, *layout.actions)
        ]
        for number, rule in enumerate(list_of(rules, "rules", "a list of rules"), 1):
            self._add(fields_of(rule, _KEYS, f"rule {number}"), f"rule {number}")

    def transitions(self) -> tuple[Integers, Integers, Table]:
        """`indptr`, `indices` and the entries."""
        layout = self.layout
        if self.one_shot:
            winners = np.full(layout.n_joint, _UNPLAYABLE)
        else:
            winners = self._covering("next").ravel()
        rows = [*self.successors, [(0, ONE)]]  # the last stands for a self-loop
        loops = np.flatnonzero(winners == _UNPLAYABLE)
        winners[loops] = len(rows) - 1
        starts = integers.offsets(np.array(list(map(len, rows))))
        indptr = integers.offsets(np.diff(starts)[winners])
        if indptr[-1] > MAX_ENTRIES:
            raise TooLarge(
                f"rules: `next` expands to {indptr[-1]:,} transitions, more than the"
                f" {MAX_ENTRIES:,} that a text file may expand to"
            )
        source = np.arange(indptr[-1]) + integers.spread(starts[winners] - indptr[:-1], indptr)
        states, codes = np.array([pair for row in rows for pair in row], dtype=np.int32).T
        indices = states[source]
        indices[indptr[loops]] = loops // layout.n_joint
        return indptr, indices, self.chances.table(codes[source])

    def reward(self) -> Table | None:
        if not self.rewards:
            return None
        winners = self._covering("reward")
        rows = np.array([*self.rewards, [ZERO] * self.layout.n_players], dtype=np.int32)
        return self.payoffs.table(rows.T[:, np.where(winners == _UNPLAYABLE, -1, winners)])

    def _covering(self, key: str) -> Integers:
        uncovered = np.flatnonzero(self.winners[key] == _OPEN)
        if len(uncovered):
            more = f" (nor for {len(uncovered) - 1:,} more)" * (len(uncovered) > 1)
            case = self.layout.name_row(int(uncovered[0]))
            raise InputError(f"rules: none gives `{key}` for {case}{more}")
        return self.winners[key]

    def _add(self, rule: dict[str, Any], where: str) -> None:
        layout = self.layout
        if self.one_shot and ("next" in rule or rule.get("state", "*") != "*"):
            raise InputError(f"{where}: `state` and `next` need the keys `states` and `discount`")
        if "next" not in rule and "reward" not in rule:
            raise InputError(f"{where}: gives neither `next` nor `reward`: {quoted(rule)}")
        region, applies = self._region(rule, where), False
        if "next" in rule:
            row = self.chances.distribution(rule["next"], layout.states, "state", f"{where}, next")
            applies |= self._claim("next", region, len(self.successors))
            self.successors.append(sorted(row.items()))
        if "reward" in rule:
            place, count = f"{where}, reward", layout.n_players
            payoffs = list_of(rule["reward"], place, f"a list of {count}, one per player", count)
            applies |= self._claim("reward", region, len(self.rewards))
            self.rewards.append(self.payoffs.codes(payoffs, place))
        if not applies:
            cause = "earlier rules cover all that it matches"
            if not layout.playable[region].any():
                cause = "it matches only terminal states or unavailable actions"
            raise InputError(f"{where}: can never apply, since {cause}: {quoted(rule)}")

    def _region(self, rule: dict[str, Any], where: str) -> tuple[Any, ...]:
        try:  # programs write one rule per case, by name
            names = [rule.get("state", "*"), *rule["actions"]]
            if len(names) == len(self._axes) and type(rule["actions"]) is list:
                return tuple(map(dict.__getitem__, self._axes, names))
        except (KeyError, TypeError):
            pass
        layout, place = self.layout, f"{where}, actions"
        actions, count = rule.get("actions", "*"), layout.n_players
        if isinstance(actions, str) and actions.strip() == "*":
            actions = ["*"] * count
        list_of(actions, place, f"a list of {count}, one per player", count)
        axes = [_select(rule.get("state", "*"), layout.states, "state", f"{where}, state")]
        axes += [_select(each, own, "action", place) for each, own in zip(actions, layout.actions)]
        if not any(isinstance(axis, list) for axis in axes):
            return tuple(axes)
        return np.ix_(*(np.atleast_1d(np.arange(n)[axis]) for n, axis in zip(layout.shape, axes)))

    def _claim(self, key: str, region: tuple[Any, ...], winner: int) -> bool:
        current = self.winners[key][region]
        if current.ndim == 0:
            if current == _OPEN:
                self.winners[key][region] = winner
            return bool(current == _OPEN)
        self.matches += current.size
        if self.matches > MAX_MATCHES:
            raise TooLarge(f"rules: their wildcards match over {MAX_MATCHES:,} cases in all")
        is_open = current == _OPEN
        self.winners[key][region] = np.where(is_open, winner, current)
        return bool(is_open.any())


def _select(given: Any, names: Names, kind: str, where: str) -> Selection:
    if isinstance(given, list):
        if not given:
            raise InputError(f"{where}: the empty list matches nothing")
        return [names.position(name, kind, where) for name in given]
    if isinstance(given, str) and given.strip() == "*":
        return slice(None)
    return names.position(given, kind, where)
