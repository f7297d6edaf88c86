"""From cells to indices. Each distinct spelling is looked at once, however long the log is."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl

from mairl.logs.columns import Roles, overlooked
from mairl.logs.log import Steps
from mairl.logs.players import MAX_ACTIONS, too_many
from mairl.logs.sheets import MISSING, SURPLUS, Places, heading, unguarded
from mairl.sampling.counts import layout
from verify.errors import InputError, quoted, unknown_name
from verify.game import Game
from verify.integers import Integers, Mask
from verify.names import Names

BLANK, UNKNOWN = -1, -2
DATED = "dated"  # a column that says whether a row names an episode


@dataclass(frozen=True, eq=False)
class Column:
    """Cell k reads `spellings[codes[k]]`."""

    spellings: list[str]
    codes: Integers

    @staticmethod
    def of(cells: pl.Series) -> Column:
        text = cells.cast(pl.String)
        distinct = text.unique().drop_nulls()
        codes = text.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(len(distinct))
        return Column([*map(unguarded, distinct.to_list()), ""], codes.to_numpy())

    def take(self, rows: Integers | Mask) -> Column:
        return Column(self.spellings, self.codes[rows])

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


def read_agents(columns: Sequence[Column]) -> tuple[tuple[str, ...], list[Integers]]:
    """The ids in these columns, and each cell's position among them."""
    vocabulary = Vocabulary(_names(columns))
    return tuple(vocabulary.names), [vocabulary.codes(column) for column in columns]


def _names(columns: Iterable[Column]) -> list[str]:
    names = set().union(*(column.names() for column in columns))
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda m: m[0].zfill(20), name), name))


class Decoder:
    """The rows of `frame` as steps. Those `kept` are all but blank rows and repeated headers."""

    def __init__(self, places: Places, roles: Roles, frame: pl.DataFrame) -> None:
        self.sheet, self.roles = places.sheet, roles
        self.titles = {str(k): title for k, title in enumerate(self.sheet.header)}
        columns = {key: Column.of(frame[key]) for key in (*roles.play, SURPLUS)}
        is_filled = np.any([column.where(bool) for column in columns.values()], axis=0)
        if DATED in frame:
            is_filled |= frame[DATED].fill_null(False).to_numpy()
        self.kept = is_filled & ~self._headers(columns)
        self.columns = {key: column.take(self.kept) for key, column in columns.items()}
        self.size, self.refuse = int(self.kept.sum()), places.take(self.kept).refuse
        surplus = self.columns[SURPLUS]
        self.refuse(
            surplus.where(bool),
            lambda row: (
                f"the row has more cells than the header's {len(self.titles)}, from"
                f" {quoted(surplus[row])} on; a name with the separator in it needs quotes"
            ),
        )

    def _headers(self, columns: dict[str, Column]) -> Mask:
        """The rows that repeat the titles, unless other rows show each to be a name in use."""
        echoes = np.array(
            [
                column.where(partial(_is_title, heading(self.titles[key])))
                for key, column in columns.items()
                if key in self.titles
            ]
        )
        is_header = echoes.all(axis=0)
        return np.asarray(is_header & ~echoes[:, ~is_header].any(axis=1).all())

    def choices(
        self, frame: pl.DataFrame, game: Game, seat: int, *, is_given: bool
    ) -> tuple[Integers, Integers]:
        """The states and one player's actions, in other rows whose cells `steps` has accepted."""
        states, actions = _vocabularies(game, is_given)
        own = actions[seat].codes(Column.of(frame[self.roles.actions[seat]]))
        key = self.roles.state
        return states.codes(Column.of(frame[key])) if key else np.zeros_like(own), own

    def steps(self, given: Game | None) -> Steps:
        """A step per row. A row of a terminal state, or without actions, has BLANK actions."""
        roles, size = self.roles, self.size
        if not size:
            raise self.sheet.no_steps()
        game = given or self._layout()
        vocabulary, by_player = _vocabularies(game, given is not None)
        states = self._codes(roles.state, vocabulary, "state", 0)
        self.refuse(states == BLANK, lambda row: f"the state is {self._blank(roles.state, row)}")
        next_states = self._codes(
            roles.next_state, vocabulary, "state", BLANK if roles.state else 0
        )
        is_over = game.terminal[states]
        actions = np.empty((size, game.n_players), np.int32, order="F")
        for own, key, known in zip(actions.T, roles.actions, by_player):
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
        notes = (*overlooked(self.sheet, roles), *(() if given else self._guesses(game)))
        return Steps(
            game, states, actions, next_states, None, (), notes, names_from_log=given is None
        )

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
            return np.full(self.size, absent, np.int32)
        column = self.columns[key]
        codes = vocabulary.codes(column)
        if ignoring is not None:
            codes[ignoring] = BLANK
        where = f"column {quoted(self.titles.get(key, key))}"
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

    def _names(self, *keys: str | None) -> list[str]:
        return _names(self.columns[key] for key in keys if key)

    def _layout(self) -> Game:
        """The game as far as the log shows it. A state that is logged without actions ends play."""
        roles, actions = self.roles, [_uncapitalised(self._names(k)) for k in self.roles.actions]
        for player, names in zip(roles.players, actions):
            if not 0 < len(names) <= MAX_ACTIONS:
                raise too_many(self.sheet, player, len(names))
        states = _uncapitalised(self._names(roles.state, roles.next_state)) or ["s0"]
        for names in (states, *actions):
            self._refuse_look_alikes(names)
        codes = self._codes(roles.state, Vocabulary(states), "state", 0)
        acted = self._codes(roles.actions[0], Vocabulary(actions[0]), "action", BLANK) >= 0
        for key, names in zip(roles.actions[1:], actions[1:]):
            acted |= self._codes(key, Vocabulary(names), "action", BLANK) >= 0
        everything = np.arange(len(states))
        terminal = np.isin(everything, codes[~acted]) & ~np.isin(everything, codes[acted])
        return layout(states, actions, 0, players=roles.players, terminal=terminal)

    def _refuse_look_alikes(self, names: list[str]) -> None:
        known: dict[str, str] = {}
        for name in names:
            if (
                other := known.setdefault(
                    unicodedata.normalize("NFKC", name).rstrip(".,;") or name, name
                )
            ) != name:
                raise InputError(
                    f"{self.sheet.name}: {quoted(other)} and {quoted(name)} may be one name;"
                    " spell it one way, or pass --game if they differ"
                )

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


def _vocabularies(game: Game, is_given: bool) -> tuple[Vocabulary, list[Vocabulary]]:
    """Those of the states and of each player's actions."""
    actions = [Vocabulary(names, "a" * is_given) for names in game.actions]
    return Vocabulary(game.states, "s" * is_given), actions


def _is_title(title: str, cell: str) -> bool:
    return heading(cell.lstrip("\ufeff")) == title
