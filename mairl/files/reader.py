"""From the plain data of a TOML or JSON game file to a Problem. Nothing is filled in silently."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mairl.files.cells import fields_of, list_of, table_of
from mairl.files.palette import ONE, Palette, Place, Rows
from mairl.files.rules import Rules
from mairl.files.writer import FORMAT, is_written_one_shot
from verify import integers
from verify.errors import InputError, quoted
from verify.expressions import Expression
from verify.integers import Integers
from verify.layout import Layout
from verify.names import Names
from verify.play import JointPolicy
from verify.problem import Problem, overrides, read_parameters
from verify.template import Table, Template

_POLICY_KEYS = ("policy", "joint_policy")
_KEYS = (
    *("format", "title", "discount", "states", "players", "actions", "terminal", "start"),
    *("available", "parameters", "rules", *_POLICY_KEYS),
)


def read_problem(data: Any, changes: Mapping[str, Any] | None = None) -> Problem:
    """The problem that a game file's data describes, with some parameters changed."""
    if isinstance(data, dict):  # before the keys, since a later format may have others
        require_format(data.get("format", FORMAT))
    document = fields_of(data, _KEYS, "top level")
    one_shot = "states" not in document and "discount" not in document
    for key in ("players", "actions", *(() if one_shot else ("states", "discount", "rules"))):
        if key not in document:
            raise InputError(f"the key `{key}` is missing{_misplaced(key, document)}")
    for key in ("terminal", "start", "available"):
        if one_shot and key in document:
            raise InputError(f"{key}: needs the keys `states` and `discount`")
    if not isinstance(title := document.get("title", ""), str):
        raise InputError(f"title: expected text, got {quoted(title)}")
    values, definitions = read_parameters(table_of(document.get("parameters", {}), "parameters"))
    changes = dict(changes or {})
    if "discount" in changes.keys() - values.keys() - definitions.keys():
        discount = changes.pop("discount")
        return read_problem(data, changes).at(discount=discount)
    values |= overrides(changes, values, definitions)

    def palette() -> Palette:
        return Palette(values, definitions)

    layout = read_layout(document)
    rules = Rules(document.get("rules", []), layout, one_shot)
    template = Template(
        layout,
        Expression.of(document.get("discount", 0), "discount", definitions),
        *rules.transitions(palette()),
        start=_start(document["start"], layout, palette()) if "start" in document else None,
        policy=_policy(document, layout, palette, one_shot),
        reward=rules.reward(palette()),
    )
    return Problem.from_template(template, values, definitions, title=title)


def read_policy_document(data: Any, problem: Problem) -> Problem:
    """The problem, with the policy that a policy file's data describes."""
    if "players" in fields_of(data, _KEYS, "top level"):
        return _with_policy_of(read_problem(data), problem)
    document = fields_of(data, ("format", *_POLICY_KEYS), "top level")
    require_format(document.get("format", FORMAT))
    game, values, definitions = problem.game, problem.parameters, problem.definitions
    policy = _policy(
        document, game, lambda: Palette(values, definitions), is_written_one_shot(problem)
    )
    if policy is None:
        raise InputError("the key `policy` or `joint_policy` is missing")
    if not values:  # spare a large game its template
        tables = policy.at({}) if isinstance(policy, Table) else [own.at({}) for own in policy]
        return problem.replace(policy=JointPolicy(tables) if isinstance(policy, Table) else tables)
    template = dataclasses.replace(problem.template, policy=policy)
    return Problem.from_template(template, values, definitions, title=problem.title, game=game)


def _with_policy_of(other: Problem, problem: Problem) -> Problem:
    for part in ("players", "states", "actions"):
        if getattr(other.game, part) != getattr(problem.game, part):
            raise InputError(f"its {part} are not the game's, so its policy does not fit")
    if other.policy is None:
        raise InputError("the key `policy` or `joint_policy` is missing")
    return problem.replace(policy=other.policy)


def require_format(version: Any) -> None:
    if version == "mairl-certificate":
        raise InputError("this is a certificate, not a game; `mairl check` reads it")
    if version not in (FORMAT, str(FORMAT)) or version is True:
        raise InputError(f"format: this release reads format {FORMAT}, not {quoted(version)}")


def read_layout(document: Mapping[str, Any]) -> Layout:
    """Here a whole number is a name, never a count or a position, so names are settled first."""
    players = Names.of(document["players"], "players")
    actions = {
        player: Names.of(names, f"actions.{player}")
        for player, names in table_of(
            document["actions"], "actions", "a list for each player"
        ).items()
    }
    states = Names.of(document["states"], "states") if "states" in document else 1

    def names(given: Any, where: str) -> Names | list[str]:
        return given if given == [] else Names.of(given, where)

    available = {
        state: {
            player: names(own, f"available.{state}.{player}")
            for player, own in table_of(by_player, f"available.{state}").items()
        }
        for state, by_player in table_of(document.get("available", {}), "available").items()
    }
    terminal = names(document.get("terminal", []), "terminal")
    for state in available.keys() & terminal:
        raise InputError(f"available.{state}: a terminal state has no actions")
    return Layout(actions, states, players, terminal=terminal, available=available or None)


def _misplaced(key: str, document: Mapping[str, Any]) -> str:
    for section, table in document.items():
        if isinstance(table, dict) and key in table:
            return f" (it stands inside [{section}]; move it above the first section)"
    return " (only a one-shot game leaves out both `states` and `discount`)" * (
        key in ("states", "discount")
    )


def _start(given: Any, layout: Layout, palette: Palette) -> Table:
    rows = palette.distributions([given], layout.states, "state", lambda _: "start")
    return palette.table(rows.dense(layout.n_states)[0])


def _policy(
    document: Mapping[str, Any], layout: Layout, palette: Callable[[], Palette], one_shot: bool
) -> tuple[Table, ...] | Table | None:
    if "joint_policy" in document:
        if "policy" in document:
            raise InputError("give `policy` or `joint_policy`, not both")
        return _joint_policy(document["joint_policy"], layout, palette(), one_shot)
    if "policy" not in document:
        return None
    by_player = table_of(document["policy"], "policy", "a table by player")
    for name in by_player:
        layout.players.position(name, "player", "policy")
    tables = []
    for name, actions in zip(layout.players, layout.actions):
        if name not in by_player:
            raise InputError(f"policy: none is given for player {quoted(name)}")
        entries, place, picks = _by_state(by_player[name], layout, f"policy.{name}", one_shot)
        chances = palette()
        rows = chances.distributions(entries, actions, "action", place).dense(len(actions))
        tables.append(chances.table(_for_states(rows, picks)))
    return tuple(tables)


def _joint_policy(given: Any, layout: Layout, chances: Palette, one_shot: bool) -> Table:
    entries, place, picks = _by_state(given, layout, "joint_policy", one_shot)
    tables = [_joint_row(each, layout, place(k)) for k, each in enumerate(entries)]
    indptr = integers.offsets(np.array(list(map(len, tables)), dtype=np.int64))
    values = [chance for table in tables for chance in table.values()]
    joints = np.array([joint for table in tables for joint in table], dtype=np.int64)
    rows = Rows(indptr, joints, chances.probabilities(values, indptr, place))
    return chances.table(_for_states(rows.dense(layout.n_joint), picks).reshape(layout.shape))


def _joint_row(entries: Any, layout: Layout, where: str) -> dict[int, Any]:
    """The chances in one state, by the ravel of the joint action."""
    count, keys, row = layout.n_players, ("actions", "probability"), {}
    for entry in list_of(entries, where, "a list of {actions, probability}"):
        if len(fields := fields_of(entry, keys, where)) < len(keys):
            raise InputError(f"{where}: {quoted(entry)} needs `actions` and `probability`")
        names = list_of(fields["actions"], where, f"{count} actions, one per player", count)
        joint = 0
        for own, name in zip(layout.actions, names):
            joint = joint * len(own) + own.position(name, "action", where)
        if joint in row:
            raise InputError(f"{where}: the actions {quoted(names)} appear twice")
        row[joint] = fields["probability"]
    return row


def _by_state(
    given: Any, layout: Layout, where: str, one_shot: bool
) -> tuple[list[Any], Place, Integers]:
    """A table's entries, their places, and the entry for each state: -1 if it is terminal."""
    if one_shot:
        return [given], lambda _: where, np.zeros(1, dtype=np.int64)
    table = table_of(given, where, 'a table by state, with "*" for the other states')
    entries = [table.pop("*")] if "*" in table else []
    picks = np.where(layout.terminal, -1, 0 if entries else -1)
    names = ['"*"'] * len(entries) + list(table)
    states = layout.states.all_positions(list(table), "state", lambda _: where)
    for state in states[layout.terminal[states]][:1]:
        raise InputError(f"{where}.{layout.states[state]}: a terminal state has no policy")
    picks[states] = np.arange(len(entries), len(names))
    for state in np.flatnonzero((picks < 0) & ~layout.terminal)[:1]:
        state_name = quoted(layout.states[state])
        raise InputError(f'{where}: nothing is given for state {state_name}; add it, or "*"')
    return [*entries, *table.values()], lambda k: f"{where}.{names[k]}", picks


def _for_states(rows: Integers, picks: Integers) -> Integers:
    """The row that each state picks; the last is a terminal state's placeholder."""
    placeholder = ONE * (np.arange(rows.shape[1]) == 0)
    return np.vstack([rows, placeholder], dtype=np.int32)[picks]
