"""From the plain data of a TOML or JSON game file to a Problem. Nothing is filled in silently."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from mairl.files.cells import ONE, Palette, fields_of, list_of, table_of
from mairl.files.rules import Rules
from mairl.files.writer import FORMAT, is_written_one_shot
from verify.errors import InputError, quoted
from verify.expressions import Expression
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
    values |= overrides(changes or {}, values, definitions)

    def palette() -> Palette:
        return Palette(values, definitions)

    layout = read_layout(document)
    rules = Rules(document.get("rules", []), layout, palette(), palette(), one_shot)
    template = Template(
        layout,
        Expression.of(document.get("discount", 0), "discount", definitions),
        *rules.transitions(),
        start=_start(document["start"], layout, palette()) if "start" in document else None,
        policy=_policy(document, layout, palette, one_shot),
        reward=rules.reward(),
    )
    return Problem.from_template(template, values, definitions, title=title)


def read_policy_document(data: Any, problem: Problem) -> Problem:
    """The problem, with the policy that a policy file's data describes."""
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
    codes = np.zeros(layout.n_states, dtype=np.int32)
    row = palette.distribution(given, layout.states, "state", "start")
    codes[list(row)] = list(row.values())
    return palette.table(codes)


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
        chances, codes = palette(), np.zeros((layout.n_states, len(actions)), dtype=np.int32)
        codes[layout.terminal, 0] = ONE
        for states, given, where in _by_state(by_player[name], layout, f"policy.{name}", one_shot):
            for action, code in chances.distribution(given, actions, "action", where).items():
                codes[states, action] = code
        tables.append(chances.table(codes))
    return tuple(tables)


def _joint_policy(given: Any, layout: Layout, chances: Palette, one_shot: bool) -> Table:
    codes = np.zeros(layout.shape, dtype=np.int32)
    codes.reshape(layout.n_states, -1)[layout.terminal, 0] = ONE
    count, keys = layout.n_players, ("actions", "probability")
    for states, entries, where in _by_state(given, layout, "joint_policy", one_shot):
        row = {}
        for entry in list_of(entries, where, "a list of {actions, probability}"):
            if len(fields := fields_of(entry, keys, where)) < len(keys):
                raise InputError(f"{where}: {quoted(entry)} needs `actions` and `probability`")
            names = list_of(fields["actions"], where, f"{count} actions, one per player", count)
            joint = tuple(
                own.position(name, "action", where) for own, name in zip(layout.actions, names)
            )
            if joint in row:
                raise InputError(f"{where}: the actions {quoted(names)} appear twice")
            row[joint] = fields["probability"]
        for joint, code in zip(row, chances.probabilities(list(row.values()), where)):
            codes[(states, *joint)] = code
    return chances.table(codes)


def _by_state(
    given: Any, layout: Layout, where: str, one_shot: bool
) -> Iterator[tuple[Any, Any, str]]:
    """Each entry of a table by state: the states that it is for, its value and its place."""
    if one_shot:
        yield 0, given, where
        return
    table = table_of(given, where, 'a table by state, with "*" for the other states')
    remaining = ~layout.terminal
    for name, value in table.items():
        if name != "*":
            state = layout.states.position(name, "state", where)
            if layout.terminal[state]:
                raise InputError(f"{where}.{name}: a terminal state has no policy")
            remaining[state] = False
            yield state, value, f"{where}.{name}"
    if "*" in table:
        yield remaining, table["*"], f'{where}."*"'
    elif remaining.any():
        state_name = quoted(layout.states[int(remaining.argmax())])
        raise InputError(f'{where}: nothing is given for state {state_name}; add it, or "*"')
