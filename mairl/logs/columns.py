"""Which column of a table plays which role in a log."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from mairl.logs.players import ORDERING, guess_players
from mairl.logs.sheets import Sheet, heading, holds_names
from verify.errors import InputError, quoted, unknown_name
from verify.game import Game

Columns = Mapping[str, str | Sequence[str]]

STANDARD = ("episode", "step", "state", "next_state")
_ROLES = (*STANDARD, "actions", "cluster")
_SEVERAL = ("episode", "actions")
_AGENT_HEADINGS = ("{}_agent", "{}_agent_id", "agent_{}", "id_{}")
_NEXT_STATE = r".*next.*|.*state.*"


@dataclass(frozen=True)
class Roles:
    """The keys, in `Sheet.cells`, of the columns that are read."""

    players: tuple[str, ...]
    actions: tuple[str, ...]
    agents: tuple[str | None, ...]
    episode: tuple[str, ...]
    step: str | None
    state: str | None
    next_state: str | None

    @property
    def play(self) -> list[str]:
        """The columns that say what happened."""
        return _listed(self.state, *self.actions, self.next_state)

    @property
    def timing(self) -> list[str]:
        return _listed(*self.episode, self.step)

    @property
    def read(self) -> list[str]:
        return _listed(*self.timing, *self.play, *self.agents)


def _listed(*keys: str | None) -> list[str]:
    return list(dict.fromkeys(filter(None, keys)))


def agent_role(player: str) -> str:
    return f"{player}_id"


def expected_headings(game: Game | None, columns: Columns | None) -> list[str]:
    named = [name for names in _as_lists(columns).values() for name in names]
    return [*STANDARD, *(game.players if game else ()), *named]


def _as_lists(columns: Columns | None) -> dict[str, list[str]]:
    if not isinstance(columns, Mapping | None):
        raise InputError(f"columns: expected {{role: column name}}, got {quoted(columns)}")
    lists = {}
    for role, given in (columns or {}).items():
        names = list(given) if isinstance(given, list | tuple) else [given]
        if not names or (len(names) > 1 and role not in _SEVERAL):
            raise InputError(f"columns: {quoted(role)} takes one column, got {quoted(given)}")
        lists[str(role)] = list(map(str, names))
    return lists


def find_roles(sheet: Sheet, game: Game | None, columns: Columns | None) -> Roles:
    finder = _Finder(sheet, _as_lists(columns))
    episode = finder.find("episode")
    step, state, next_state = (next(iter(finder.find(role)), None) for role in STANDARD[1:])
    cluster = finder.find("cluster") if "cluster" in finder.named else []
    actions = finder.players(game, episode, state, next_state)
    agents = [next(iter(cluster or finder.agent(name)), None) for name in actions]
    known = [*_ROLES, *actions, *map(agent_role, actions)]
    for role in (role for role in finder.named if role not in known):
        raise unknown_name("role", role, known, "columns")
    is_single = game.n_states == 1 if game else state is None and next_state is None
    if state is None and not is_single:
        raise finder.missing("state")
    if not (episode or next_state or is_single):
        raise finder.missing("episode")
    keys = [key for key in (step, state, next_state, *actions.values()) if key]
    for key in (key for key in keys if keys.count(key) > 1):
        raise InputError(
            f"{sheet.name}: column {quoted(sheet.header[int(key)])} would have two roles;"
            " name each role's column with --column ROLE=NAME"
        )
    players, own = tuple(actions), tuple(actions.values())
    roles = Roles(players, own, tuple(agents), tuple(episode), step, state, next_state)
    types = sheet.cells.collect_schema()
    for key in (key for key in roles.read if not holds_names(types[key])):
        raise InputError(
            f"{sheet.name}: column {quoted(sheet.header[int(key)])} holds {types[key]};"
            " a cell must be one name or number"
        )
    return roles


def overlooked(sheet: Sheet, roles: Roles) -> Iterator[str]:
    """Notes on unread columns that may tell the transitions, where the rows' order had to."""
    has_own = str(roles.next_state).isdigit()  # and not one made from the next row
    if has_own or not roles.state:
        return
    for key, title in enumerate(sheet.header):
        is_order = not roles.step and re.fullmatch(ORDERING, heading(title))
        if str(key) not in roles.read and (is_order or re.fullmatch(_NEXT_STATE, heading(title))):
            yield (
                f"Column {quoted(title)} is not read, and each next state is that of the next row;"
                f" --column {'step' if is_order else 'next_state'}=NAME changes that."
            )


def _words(name: str) -> str:
    """The heading, with `nextState` taken for two words."""
    return heading(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))


class _Finder:
    def __init__(self, sheet: Sheet, named: dict[str, list[str]]) -> None:
        self.sheet, self.named = sheet, named
        self.taken: set[str] = set()
        self.forms = [(form, [*map(form, sheet.header)]) for form in (str, heading, _words)]

    def find(self, role: str) -> list[str]:
        """The role's columns: those that the user named, else the one called after it, if any."""
        if role not in self.named:
            claimed = {key for names in self.named.values() for n in names for key in self._keys(n)}
            keys = [key for key in self._keys(role) if key not in claimed]
        else:
            keys = []
            for name in self.named[role]:
                if not self._keys(name):
                    raise unknown_name("column", name, self.sheet.header, self.sheet.name)
                keys += self._keys(name)
        self.taken.update(keys)
        return keys

    def agent(self, player: str) -> list[str]:
        """The column of the ids in this player's seat, under any of its usual headings."""
        spare = (key for form in _AGENT_HEADINGS for key in self._keys(form.format(player)))
        return self.find(agent_role(player)) or [key for key in spare if key not in self.taken][:1]

    def _keys(self, name: str) -> list[str]:
        keys: list[str] = []
        for form, titles in self.forms:
            if (wanted := form(name)) in titles:
                keys = [str(k) for k, title in enumerate(titles) if title == wanted]
                break
        if len(keys) > 1:
            raise InputError(f"{self.sheet.name}: two columns are called {quoted(name)}")
        return keys

    def players(
        self, game: Game | None, episode: list[str], state: str | None, next_state: str | None
    ) -> dict[str, str]:
        """Each player's column. Without a game, they are the columns that have no other use."""
        header = self.sheet.header
        if listed := self.find("actions") if "actions" in self.named else []:
            names = game.players if game else [header[int(key)] for key in listed]
            if len(names) != len(listed) or len(set(listed)) < len(listed):
                raise InputError(
                    f"columns: 'actions' needs a column for each of {len(names)} players,"
                    f" got {quoted(self.named['actions'])}"
                )
            return dict(zip(names, listed))
        if game:
            for player in (player for player in game.players if not self.find(player)):
                raise self.missing(player)
            return {player: self.find(player)[0] for player in game.players}
        names = [role for role in self.named if role not in _ROLES and not role.endswith("_id")]
        for role in (role for role in self.named if role.endswith("_id")):
            self.find(role)
        if not self.taken and not names:
            raise self.missing("state", "; for a one-shot game, --column actions=NAME,NAME")
        if not names:
            ids = {key for title in header if title for key in self.agent(title)}
            keys = guess_players(self.sheet, self.taken | ids, episode, state, next_state)
            names = [header[int(key)] for key in keys]
        if not names:
            raise self.missing("actions")
        return {name: self.find(name)[0] for name in names}

    def missing(self, role: str, more: str = "") -> InputError:
        header = [name for name in self.sheet.header if name]
        return InputError(
            f"{self.sheet.name}: no column is called {quoted(role)}; the header has"
            f" {', '.join(map(quoted, header[:12]))}{', ...' * (len(header) > 12)}."
            f" If it goes by another name, pass --column {role}=NAME (in Python, columns=){more}"
        )
