"""From a Problem to the plain data of a TOML or JSON game file, expressions included."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress, pairwise, product, starmap
from typing import Any

import numpy as np

from verify.game import Game
from verify.layout import Layout
from verify.numbers import to_text
from verify.play import as_policy
from verify.problem import Problem
from verify.template import Table, Template, policy_tables

FORMAT = 1
Document = dict[str, Any]


def is_written_one_shot(problem: Problem) -> bool:
    """Whether the file can leave out states and discount, and lose nothing."""
    game = problem.game
    is_plain = game.one_shot and game.states == ("s0",) and game.start is None and game.all_playable
    return is_plain and not (problem.parameters and problem.template.game_names)


def problem_document(problem: Problem) -> Document:
    template, one_shot = problem.template, is_written_one_shot(problem)
    layout = template.layout
    document = header(problem)
    if not one_shot:
        document |= {"discount": _cell(template.discount.text), "states": list(layout.states)}
        if template.start is not None:
            document["start"] = _distribution(layout.states, _cells(template.start).tolist())
        if layout.terminal.any():
            document["terminal"] = [layout.states[s] for s in np.flatnonzero(layout.terminal)]
        if available := _available(layout):
            document["available"] = available
    document["rules"] = list(_rules(template, one_shot))
    if template.policy is not None:
        document |= _policy(layout, template.policy, one_shot)
    return document


def header(problem: Problem) -> Document:
    """The keys that name things and hold the parameters."""
    game = problem.game
    document: Document = {"format": FORMAT} | ({"title": problem.title} if problem.title else {})
    document["players"] = list(game.players)
    document["actions"] = {name: list(own) for name, own in zip(game.players, game.actions)}
    if problem.parameters:
        numbers = {name: _cell(to_text(value)) for name, value in problem.parameters.items()}
        document["parameters"] = numbers | {n: each.text for n, each in problem.definitions.items()}
    return document


def policy_document(game: Game, policy: Any) -> Document:
    """A policy as in a game file, under the key "policy" or "joint_policy"."""
    tables = policy_tables(as_policy(game, policy))
    assert tables is not None
    return _policy(game, tables, is_written_one_shot(Problem(game)))


def _cell(text: str) -> int | str:
    # Other programs read JSON numbers as floats, so only short integers go without quotes.
    return int(text) if len(text) < 16 and text.removeprefix("-").isdecimal() else text


def _cells(table: Table) -> Any:
    return np.array([_cell(each.text) for each in table.expressions], dtype=object)[table.codes]


def _distribution(names: Any, chances: Sequence[Any]) -> Any:
    table = dict(compress(zip(names, chances), chances))
    return next(iter(table)) if len(table) == 1 and 1 in chances else table


def _available(layout: Layout) -> Document:
    available: Document = {}
    for player, actions, mask in zip(layout.players, layout.actions, layout.available):
        for state in np.flatnonzero(~mask.all(axis=1) & ~layout.terminal):
            own = [actions[action] for action in np.flatnonzero(mask[state])]
            available.setdefault(layout.states[state], {})[player] = own
    return available


def _rules(template: Template, one_shot: bool) -> Iterator[Document]:
    """In each state, a rule for each exception, then one for what most joint actions share."""
    layout, bounds = template.layout, template.indptr.tolist()
    joint_actions = list(map(list, product(*layout.actions)))
    chances = _cells(template.transitions).tolist()
    targets = np.array(layout.states, dtype=object)[template.indices].tolist()
    columns: dict[str, tuple[list[Any], list[Any]]] = {}  # each row, to compare and as written
    if not one_shot:
        rows = [(tuple(targets[a:b]), tuple(chances[a:b])) for a, b in pairwise(bounds)]
        columns["next"] = rows, list(starmap(_distribution, rows))
    if template.reward is not None:
        rewards = _cells(template.reward).reshape(layout.n_players, -1).T.tolist()
        columns["reward"] = list(map(tuple, rewards)), rewards

    for state, mask in enumerate(layout.playable.reshape(layout.n_states, -1).tolist()):
        place = {} if one_shot else {"state": layout.states[state]}
        rules = [{**place, "actions": joint} for joint in compress(joint_actions, mask)]
        span, usual = slice(state * layout.n_joint, (state + 1) * layout.n_joint), {}
        for key, column in columns.items():
            values, written = (list(compress(each[span], mask)) for each in column)
            common = _most_common(values, one_shot)
            if common is not None:
                usual[key] = written[values.index(common)]
            for rule, value, text in zip(rules, values, written):
                if value != common:
                    rule[key] = text
        yield from (rule for rule in rules if len(rule) > len(place) + 1)
        if usual:
            yield place | usual


def _most_common(values: list[Any], one_shot: bool) -> Any:
    """The value that deserves a rule of its own, if one does."""
    for value, count in Counter(values).most_common(1):
        if count > max(2, len(values) // 2) or (count == len(values) and not one_shot):
            return value
    return None


def _policy(layout: Layout, policy: tuple[Table, ...] | Table, one_shot: bool) -> Document:
    def by_state(table: Table, entry: Any) -> Any:
        rows = _cells(table).reshape(layout.n_states, -1).tolist()
        if one_shot:
            return entry(rows[0])
        return {layout.states[s]: entry(rows[s]) for s in np.flatnonzero(~layout.terminal)}

    def joint_entries(row: list[Any]) -> list[Document]:
        pairs = zip(product(*layout.actions), row)
        return [{"actions": list(joint), "probability": p} for joint, p in pairs if p != 0]

    if isinstance(policy, Table):
        return {"joint_policy": by_state(policy, joint_entries)}
    return {
        "policy": {
            player: by_state(table, lambda row, own=actions: _distribution(own, row))
            for player, actions, table in zip(layout.players, layout.actions, policy)
        }
    }
