"""From cells to indices. Each distinct spelling is looked at once, however long the log is."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from mairl.logs.columns import Roles, overlooked
from mairl.logs.log import Steps
from mairl.logs.players import MAX_ACTIONS, too_many
from mairl.logs.sheets import SURPLUS, Sheet, heading, unguarded
from mairl.sampling.counts import layout
from verify.errors import InputError, quoted, unknown_name
from verify.game import Game
from verify.integers import Integers, Mask
from verify.names import Names

BLANK, UNKNOWN = -1, -2
MISSING = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"}


@dataclass(frozen=True, eq=False)
class Column:
    """Cell k reads `spellings[codes[k]]`."""

    title: str
    spellings: list[str]
    codes: Integers

    @staticmethod
    def of(title: str, cells: pl.Series) -> Column:
        text = cells if cells.dtype == pl.Categorical else cells.cast(pl.String)
        distinct = text.unique().drop_nulls()
        spellings = [unguarded(each) for each in distinct.to_list()]
        if text.dtype != pl.Categorical:
            codes = text.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32)
            return Column(title, [*spellings, ""], codes.fill_null(len(distinct)).to_numpy())
        keys = distinct.to_physical().to_numpy()
        positions = np.full(int(keys.max(initial=0)) + 2, len(keys), dtype=np.int32)
        positions[keys] = np.arange(len(keys))
        codes = text.to_physical().fill_null(len(positions) - 1)
        return Column(title, [*spellings, ""], positions[codes.to_numpy()])

    def __getitem__(self, row: int) -> str:
        return str(self.spellings[self.codes[row]])

    def where(self, test: Callable[[str], bool]) -> Mask:
        return np.array([test(each) for each in self.spellings])[self.codes]

    def names(self) -> set[str]:
        present = np.flatnonzero(np.bincount(self.codes)).tolist()
        return {plain(self.spellings[code]) for code in present} - MISSING - {""}


def plain(spelling: str) -> str:
    """A whole number without the `.0` that a column of floats gives it."""
    whole = re.fullmatch(r"(-?\d+)[.,]0{1,2}", spelling)
    return whole[1] if whole else spelling


class Vocabulary:
    """Finds a name that a spreadsheet has capitalised, or has rewritten as a number."""

    def __init__(self, names: Sequence[str], prefix: str = "") -> None:
        self.names, self.prefix = Names(names), prefix

    @staticmethod
    def _loose(name: str) -> str | float:
        is_number = re.fullmatch(r"[+-]?\d{1,12}([.,](\d{1,2}|\d{4,}))?|[+-]?0[.,]\d+", name)
        return float(name.replace(",", ".")) if is_number else " ".join(name.casefold().split())

    @cached_property
    def _loosely(self) -> dict[str | float, int]:
        positions: dict[str | float, int] = {}
        for position, name in enumerate(self.names):
            key = self._loose(name)
            positions[key] = UNKNOWN if key in positions else position
        if self.names == Names.numbered(self.prefix, len(self.names)):  # a game without names
            positions |= {float(position): position for position in range(len(self.names))}
        return positions

    def code(self, spelling: str) -> int:
        for form in (spelling, plain(spelling)):
            if form in self.names.positions:
                return self.names.positions[form]
        is_blank = not spelling or spelling in MISSING
        return self._loosely.get(self._loose(spelling), BLANK if is_blank else UNKNOWN)

    def codes(self, column: Column) -> Integers:
        return np.array([*map(self.code, column.spellings)], dtype=np.int32)[column.codes]


class Decoder:
    """The rows of `frame` as steps, with every fault traced to its row of the sheet.

    Blank rows and repeated headers are dropped; `origins` are the positions of the others.
    """

    def __init__(
        self,
        sheet: Sheet,
        roles: Roles,
        frame: pl.DataFrame,
        *,
        dated: Iterable[pl.Series] = (),
        trace: bool = True,
    ) -> None:
        """`dated` are the columns that name the episode. Without `trace`, faults have no place."""
        self.sheet, self.roles, self.trace = sheet, roles, trace
        self.origins: Integers = np.arange(len(frame), dtype=np.int32)
        titles = {str(k): title for k, title in enumerate(sheet.header)}
        self.columns = {
            key: Column.of(titles.get(key, key), frame[key]) for key in (*roles.play, SURPLUS)
        }
        is_blank = _everywhere(self.columns.values(), lambda _, cell: not cell)
        is_header = _everywhere(
            (self.columns[key] for key in roles.play if key in titles),
            lambda title, cell: heading(cell.lstrip("\ufeff")) == heading(title),
        )
        for ids in dated:
            is_blank &= ids.is_null().to_numpy()
        if not (kept := ~is_blank & ~is_header).all():
            self.origins = self.origins[kept]
            for key, column in self.columns.items():
                self.columns[key] = Column(column.title, column.spellings, column.codes[kept])
        surplus = self.columns[SURPLUS]
        self.refuse(
            surplus.where(bool),
            lambda row: (
                f"the row has more cells than the header's {len(titles)}, from"
                f" {quoted(surplus[row])} on; a name with the separator in it needs quotes"
            ),
        )

    def refuse(self, faulty: Mask, cause: Callable[[int], str]) -> None:
        if faulty.any():
            row = int(faulty.argmax())
            place = self.sheet.place(int(self.origins[row])) if self.trace else self.sheet.name
            raise InputError(f"{place}: {cause(row)}")

    def steps(self, given: Game | None) -> Steps:
        """A step per row. A row of a terminal state, or without actions, has BLANK actions."""
        roles, size = self.roles, len(self.origins)
        if not size:
            raise InputError(f"{self.sheet.name}: the log has a header, but no steps")
        game = given or self._layout()
        vocabulary = Vocabulary(game.states, "s" if given else "")
        states = self._codes(roles.state, vocabulary, "state", 0)
        self.refuse(states == BLANK, lambda row: f"the state is {self._blank(roles.state, row)}")
        next_states = self._codes(roles.next_state, vocabulary, "state", BLANK)
        is_over = game.terminal[states]
        actions = np.empty((size, game.n_players), np.int32, order="F")
        for own, key, names in zip(actions.T, roles.actions, game.actions):
            known = Vocabulary(names, "a" if given else "")
            own[:] = self._codes(key, known, "action", BLANK, ignoring=is_over)
        acted = actions >= 0
        self.refuse(
            np.asarray(acted.any(axis=1) & ~acted.all(axis=1)),
            lambda row: (
                f"the action of {quoted(game.players[acted[row].argmin()])} is"
                f" {self._blank(roles.actions[acted[row].argmin()], row)}"
            ),
        )
        for player in range(0 if game.all_playable else game.n_players):
            self._check_available(game, player, states, actions[:, player])
        agents, agent_names = self._agents()
        notes = (*overlooked(self.sheet, roles), *(() if given else self._guesses(game)))
        play = states, actions, next_states, agents, agent_names
        return Steps(game, *play, notes, names_from_log=given is None)

    def _blank(self, key: str | None, row: int) -> str:
        cell = self.columns[str(key)][row]
        return "blank" + f": {quoted(cell)} counts as that unless a game has the name" * bool(cell)

    def _codes(
        self,
        key: str | None,
        vocabulary: Vocabulary,
        kind: str,
        absent: int,
        ignoring: Mask | None = None,
    ) -> Integers:
        if key is None:
            return np.full(len(self.origins), absent, np.int32)
        column = self.columns[key]
        codes = vocabulary.codes(column)
        if ignoring is not None:
            codes[ignoring] = BLANK
        where = f"column {quoted(column.title)}"
        self.refuse(
            codes == UNKNOWN,
            lambda row: str(unknown_name(kind, column[row], vocabulary.names, where)),
        )
        return codes

    def _check_available(self, game: Game, player: int, states: Integers, own: Integers) -> None:
        self.refuse(
            (own >= 0) & ~game.available[player][states, own],
            lambda row: (
                f"{quoted(game.players[player])} cannot play"
                f" {quoted(game.actions[player][own[row]])} in {quoted(game.states[states[row]])}"
            ),
        )

    def _agents(self) -> tuple[Integers | None, tuple[str, ...]]:
        keys = self.roles.agents
        if not (names := self._names(*keys)):
            return None, ()
        seats = [self._codes(key, Vocabulary(names), "agent", BLANK) for key in keys]
        return np.stack(seats, axis=1), tuple(names)

    def _names(self, *keys: str | None) -> list[str]:
        names = set().union(*(self.columns[key].names() for key in keys if key))
        return sorted(
            names, key=lambda name: (re.sub(r"\d+", lambda m: m[0].zfill(20), name), name)
        )

    def _layout(self) -> Game:
        """The game as far as the log shows it. A state that is logged without actions ends play."""
        roles, actions = self.roles, [_uncapitalised(self._names(k)) for k in self.roles.actions]
        for player, names in zip(roles.players, actions):
            if not 0 < len(names) <= MAX_ACTIONS:
                raise too_many(self.sheet, player, len(names))
        states = _uncapitalised(self._names(roles.state, roles.next_state)) or ["s0"]
        codes = self._codes(roles.state, Vocabulary(states), "state", 0)
        acted = self._codes(roles.actions[0], Vocabulary(actions[0]), "action", BLANK) >= 0
        for key, names in zip(roles.actions[1:], actions[1:]):
            acted |= self._codes(key, Vocabulary(names), "action", BLANK) >= 0
        everything = np.arange(len(states))
        terminal = np.isin(everything, codes[~acted]) & ~np.isin(everything, codes[acted])
        return layout(states, actions, 0, players=roles.players, terminal=terminal)

    def _guesses(self, game: Game) -> tuple[str, ...]:
        """What the reader decided without a game to go by."""
        roles, notes = self.roles, []
        header, read = enumerate(self.sheet.header), roles.read
        unread = ", ".join(quoted(name) for k, name in header if name and str(k) not in read)
        if unread or game.n_players > 2:
            notes.append(
                f"Taken for the players' columns: {', '.join(map(quoted, game.players))}"
                f"{f'; not read: {unread}' * bool(unread)}. --column actions=... changes that."
            )
        keys = [(roles.state, roles.next_state), *zip(roles.actions)]
        for columns, names in zip(keys, (game.states, *game.actions)):
            for name in [name for name in self._names(*columns) if name not in names.positions][:1]:
                kept = names[Vocabulary(names).code(name)]
                notes.append(f"{quoted(name)} is read as {quoted(kept)}.")
        return tuple(dict.fromkeys(notes))


def _uncapitalised(names: list[str]) -> list[str]:
    """Without the words that are others in capitals. In short codes, as `Cd`, case may matter."""
    spellings: dict[str, set[str]] = {}
    for name in names:
        spellings.setdefault(name.casefold(), set()).add(name)
    typed = {
        name
        for word, forms in spellings.items()
        if len(word) > 2 and forms <= {word, word.capitalize(), word.upper()}
        for name in sorted(forms)[:-1]
    }
    return [name for name in names if name not in typed]


def _everywhere(columns: Iterable[Column], test: Callable[[str, str], bool]) -> Mask:
    first, *others = columns
    holds = first.where(lambda cell: test(first.title, cell))
    for column in others if holds.any() else ():
        holds &= column.where(lambda cell: test(column.title, cell))  # noqa: B023
    return holds
