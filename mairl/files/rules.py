"""A game file's rules, expanded into transitions and rewards. The first rule that matches wins.

So each case goes to the lowest number among the rules that match it, in whatever order they are
tried. Programs write a rule for each case, and those rules are placed all at once.
"""

from __future__ import annotations

import math
from itertools import chain, compress, repeat
from operator import itemgetter
from typing import Any

import numpy as np

from mairl.files.cells import fields_of, list_of
from mairl.files.palette import ONE, ZERO, Palette, Place
from verify import integers
from verify.errors import InputError, TooLarge, quoted
from verify.integers import Integers
from verify.layout import Layout
from verify.names import Names
from verify.template import Table

MAX_ENTRIES = 50_000_000  # rewards, or transitions, after wildcards are expanded
MAX_MATCHES = 500_000_000  # cases, summed over all rules
_KEYS = ("state", "actions", "next", "reward")
_UNPLAYABLE = -1
Selection = int | slice | list[int]


class Rules:
    def __init__(self, rules: Any, layout: Layout, one_shot: bool) -> None:
        self.layout, self.one_shot = layout, one_shot
        cases = layout.n_states * layout.n_joint
        if cases * layout.n_players > MAX_ENTRIES:
            raise TooLarge(
                f"rules: {cases:,} cases for {layout.n_players} players need"
                f" {cases * layout.n_players:,} rewards, more than the {MAX_ENTRIES:,}"
                " that a text file may expand to"
            )
        self.rules = rules = _as_tables(list_of(rules, "rules", "a list of rules"))
        self.gives = {
            key: np.fromiter(map(dict.__contains__, rules, repeat(key)), bool, len(rules))
            for key in ("next", "reward")
        }
        for k, rule in enumerate(rules if one_shot else ()):
            if "next" in rule or rule.get("state", "*") != "*":
                raise InputError(
                    f"rule {k + 1}: `state` and `next` need the keys `states` and `discount`"
                )
        for k in np.flatnonzero(~self.gives["next"] & ~self.gives["reward"])[:1]:
            raise InputError(f"rule {k + 1}: gives neither `next` nor `reward`: {quoted(rules[k])}")
        self.winners = self._winners()
        self._require_all_to_apply()

    def transitions(self, chances: Palette) -> tuple[Integers, Integers, Table]:
        """`indptr`, `indices` and the entries."""
        layout = self.layout
        if self.one_shot:
            zeros = np.zeros(layout.n_joint, dtype=np.int32)
            return np.arange(layout.n_joint + 1), zeros, chances.table(zeros + ONE)
        given, where = self._column("next")
        loop = layout.states[0]  # the last row stands for a self-loop
        rows = chances.distributions([*given, loop], layout.states, "state", where)
        picks = self._picks("next").ravel()
        indptr = integers.offsets(np.diff(rows.indptr)[picks])
        if indptr[-1] > MAX_ENTRIES:
            raise TooLarge(
                f"rules: `next` expands to {indptr[-1]:,} transitions, more than the"
                f" {MAX_ENTRIES:,} that a text file may expand to"
            )
        source = np.arange(indptr[-1]) + integers.spread(rows.indptr[picks] - indptr[:-1], indptr)
        indices, loops = rows.columns.astype(np.int32)[source], np.flatnonzero(picks == len(given))
        indices[indptr[loops]] = loops // layout.n_joint
        return indptr, indices, chances.table(rows.codes[source])

    def reward(self, payoffs: Palette) -> Table | None:
        (given, where), count = self._column("reward"), self.layout.n_players
        if not given:
            return None
        if not _are_lists(given, count):
            for k, each in enumerate(given):
                list_of(each, where(k), f"a list of {count}, one per player", count)
        codes = payoffs.codes(list(chain.from_iterable(given)), lambda k: where(k // count))
        rows = np.append(codes, np.full(count, ZERO, dtype=np.int32)).reshape(-1, count)
        return payoffs.table(rows.T[:, self._picks("reward")])

    def _column(self, key: str) -> tuple[list[Any], Place]:
        """What the rules that have this key give for it."""
        givers = self.gives[key]
        values = list(map(itemgetter(key), compress(self.rules, givers.tolist())))
        numbers = np.flatnonzero(givers) + 1
        return values, lambda k: f"rule {numbers[k]}, {key}"

    def _picks(self, key: str) -> Integers:
        """Each case's position in `_column`; past its end if the case cannot be played."""
        uncovered = np.flatnonzero(self.winners[key] == len(self.rules))
        if len(uncovered):
            more = f" (nor for {len(uncovered) - 1:,} more)" * (len(uncovered) > 1)
            case = self.layout.name_row(int(uncovered[0]))
            raise InputError(f"rules: none gives `{key}` for {case}{more}")
        return integers.offsets(self.gives[key])[self.winners[key]]

    def _winners(self) -> dict[str, Integers]:
        """By key, the first rule for each case: past the last rule if there is none."""
        unset = np.where(self.layout.playable, np.int32(len(self.rules)), np.int32(_UNPLAYABLE))
        winners, cases = {key: unset.copy() for key in self.gives}, self._lone_cases()
        for key, table in winners.items():
            numbers = np.flatnonzero((cases >= 0) & self.gives[key]).astype(np.int32)
            np.minimum.at(table.ravel(), cases[numbers], numbers)
        regions = {k: self._region(k) for k in np.flatnonzero(cases < 0).tolist()}
        claims = [(k, key) for k in regions for key in winners if key in self.rules[k]]
        if sum(_size(regions[k], unset.shape) for k, _ in claims) > MAX_MATCHES:
            raise TooLarge(f"rules: their wildcards match over {MAX_MATCHES:,} cases in all")
        for k, key in claims:
            winners[key][regions[k]] = np.minimum(winners[key][regions[k]], k)
        return winners

    def _lone_cases(self) -> Integers:
        """The ravel of the case that each rule plainly names, or -1."""
        layout, count = self.layout, self.layout.n_players
        states = list(map(dict.get, self.rules, repeat("state"), repeat("*")))
        actions: list[Any] = list(map(dict.get, self.rules, repeat("actions")))
        if not _are_lists(actions, count):
            blank = [None] * count
            actions = [a if type(a) is list and len(a) == count else blank for a in actions]
        names = list(chain.from_iterable(actions))
        known = {"*": 0} if self.one_shot else layout.states.positions
        axes = [integers.positions(known, states)]
        axes += [
            integers.positions(own.positions, names[player::count])
            for player, own in enumerate(layout.actions)
        ]
        cases = np.ravel_multi_index(axes, layout.shape, mode="clip")
        return np.where(np.min(axes, axis=0) < 0, -1, cases)

    def _region(self, k: int) -> tuple[Any, ...]:
        layout, rule, place = self.layout, self.rules[k], f"rule {k + 1}, actions"
        actions, count = rule.get("actions", "*"), layout.n_players
        if isinstance(actions, str) and actions.strip() == "*":
            actions = ["*"] * count
        list_of(actions, place, f"a list of {count}, one per player", count)
        axes = [_select(rule.get("state", "*"), layout.states, "state", f"rule {k + 1}, state")]
        axes += [_select(each, own, "action", place) for each, own in zip(actions, layout.actions)]
        if not any(isinstance(axis, list) for axis in axes):
            return tuple(axes)
        return np.ix_(*(np.atleast_1d(np.arange(n)[axis]) for n, axis in zip(layout.shape, axes)))

    def _require_all_to_apply(self) -> None:
        applies = np.zeros(len(self.rules) + 2, dtype=bool)
        for table in self.winners.values():
            applies[table] = True
        for k in np.flatnonzero(~applies[:-2])[:1].tolist():
            cause = "earlier rules cover all that it matches"
            if not self.layout.playable[self._region(k)].any():
                cause = "it matches only terminal states or unavailable actions"
            raise InputError(
                f"rule {k + 1}: can never apply, since {cause}: {quoted(self.rules[k])}"
            )


def _as_tables(rules: list[Any]) -> list[dict[str, Any]]:
    if set(map(type, rules)) == {dict} and set(chain.from_iterable(rules)).issubset(_KEYS):
        return rules
    return [fields_of(rule, _KEYS, f"rule {number}") for number, rule in enumerate(rules, 1)]


def _are_lists(items: list[Any], length: int) -> bool:
    return set(map(type, items)) == {list} and set(map(len, items)) == {length}


def _size(region: tuple[Any, ...], shape: tuple[int, ...]) -> int:
    return math.prod(
        count if isinstance(axis, slice) else getattr(axis, "size", 1)
        for axis, count in zip(region, shape)
    )


def _select(given: Any, names: Names, kind: str, where: str) -> Selection:
    if isinstance(given, list):
        if not given:
            raise InputError(f"{where}: the empty list matches nothing")
        return [names.position(name, kind, where) for name in given]
    if isinstance(given, str) and given.strip() == "*":
        return slice(None)
    return names.position(given, kind, where)
