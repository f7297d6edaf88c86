"""A repeated game played by automata, as a Markov game and a policy.

A state holds each automaton's mode; the states are all those that some play can reach, so the
policy is Markov perfect exactly when the strategies are subgame perfect. With noise, a player's
move comes out as another with that chance, evenly spread. Payoffs and automata follow the moves
that came out, which everyone sees.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np

from mairl.catalog.automata import ANY, BY_NAME, Action, Automaton
from mairl.files.reader import read_problem
from mairl.files.writer import header
from verify.errors import InputError, TooLarge, quoted, unknown_name
from verify.expressions import Expression
from verify.game import Game
from verify.numbers import for_people, is_number
from verify.problem import Problem

MAX_CASES = 200_000  # states times joint actions, and with noise times joint actions again
Joint = tuple[int, ...]
Modes = tuple[str, ...]
Strategy = Automaton | str


def repeated(
    stage: Problem, strategies: Strategy | Sequence[Strategy], *, discount: Any, noise: Any = None
) -> Problem:
    """Repeat a one-shot game, with one strategy for all players or one for each.

    The stage game's parameters carry over. A number for `discount` or `noise` becomes the
    parameter "patience" or "noise"; other text is a formula in the stage game's parameters.

    >>> from mairl import catalog
    >>> repeated(catalog.prisoners_dilemma(), "tit-for-tat", discount=0.9).game.states
    ('C/C', 'D/C', 'C/D', 'D/D')
    """
    if not isinstance(stage, Problem) or not stage.game.one_shot or stage.reward is None:
        raise InputError("stage: expected a one-shot problem with payoffs, as normal_form gives")
    game = stage.game
    if not game.all_playable:
        raise InputError("stage: every action must be available")
    _value(stage, discount, "discount")
    if noise is not None and not 0 <= (chance := _value(stage, noise, "noise")) <= 1:
        raise InputError(f"noise: must be a chance from 0 to 1, got {for_people(chance)}")
    seats = [_Seat(game, player, each) for player, each in enumerate(_automata(game, strategies))]
    joints = list(product(*map(range, game.action_counts)))
    following = _explore(seats, joints, 1 if noise is None else len(joints))
    names = _state_names(list(following))
    parameters = header(stage).get("parameters", {})
    discount = _as_parameter(discount, "patience", parameters)
    noise = None if noise is None else _as_parameter(noise, "noise", parameters)
    rules: list[dict[str, Any]] = []
    for intended in joints:
        chances = _trembles(game, intended, joints, noise)
        actions = [own[action] for own, action in zip(game.actions, intended)]
        rules.append({"actions": actions, "reward": _expected_payoffs(stage, chances)})
        for modes, after in following.items():
            terms: dict[str, list[str]] = defaultdict(list)
            for joint, text in chances.items():
                terms[names[after[joint]]].append(text)
            row = {state: _sum(own) if len(terms) > 1 else 1 for state, own in terms.items()}
            rules.append({"state": names[modes], "actions": actions, "next": row})
    played = " against ".join(dict.fromkeys(seat.automaton.name for seat in seats))
    return read_problem(
        header(stage)
        | {
            "title": f"{stage.title or 'A game'}, repeated with {played}",
            "parameters": parameters,
            "discount": discount,
            "states": list(names.values()),
            "start": next(iter(names.values())),
            "rules": rules,
            "policy": {
                player: {name: seat.play[modes[seat.player]] for modes, name in names.items()}
                for player, seat in zip(game.players, seats)
            },
        }
    )


class _Seat:
    """An automaton, checked against the player who runs it."""

    def __init__(self, game: Game, player: int, automaton: Automaton) -> None:
        self.game, self.player, self.automaton = game, player, automaton
        self.where = f"strategy of {quoted(game.players[player])}"
        if not isinstance(automaton.play, Mapping) or not automaton.play:
            raise InputError(f"{self.where}: `play` needs an action for each mode")
        self.play = {mode: self._named(choice) for mode, choice in automaton.play.items()}
        self.moves: dict[str, list[tuple[dict[int, int], str]]] = {mode: [] for mode in self.play}
        for move in automaton.moves if np.iterable(automaton.moves) else [automaton.moves]:
            if not isinstance(move, tuple | list) or len(move) != 4:
                raise InputError(
                    f"{self.where}: a move is (mode, own action, others' action, next mode),"
                    f" not {quoted(move)}"
                )
            mode, own, others, after = move
            for name in [after] if mode == ANY else [mode, after]:
                if not isinstance(name, Hashable) or name not in self.play:
                    raise unknown_name("mode", name, map(str, self.play), self.where)
            wanted = ((k, own if k == player else others) for k in range(game.n_players))
            pattern = {k: self._position(k, action) for k, action in wanted if action != ANY}
            for name in self.play if mode == ANY else [mode]:
                self.moves[name].append((pattern, after))

    def after(self, mode: str, joint: Joint) -> str:
        for pattern, following in self.moves[mode]:
            if all(joint[player] == action for player, action in pattern.items()):
                return following
        return mode

    def _position(self, player: int, action: Action) -> int:
        return self.game.actions[player].find(action, "action", self.where)

    def _named(self, choice: Any) -> Any:
        if isinstance(choice, Mapping):
            return {self._named(action): chance for action, chance in choice.items()}
        return self.game.actions[self.player][self._position(self.player, choice)]


def _automata(game: Game, strategies: Any) -> list[Automaton]:
    given = strategies if isinstance(strategies, list | tuple) else [strategies] * game.n_players
    if len(given) != game.n_players:
        raise InputError(f"strategies: {len(given)} were given for {game.n_players} players")
    automata = []
    for each in given:
        name = each.lower().replace("_", "-").replace(" ", "-") if isinstance(each, str) else None
        if not isinstance(each, Automaton) and name not in BY_NAME:
            raise unknown_name("strategy", each, BY_NAME, "strategies")
        automata.append(BY_NAME[name]() if name else each)
    return automata


def _explore(seats: list[_Seat], joints: list[Joint], cost: int) -> dict[Modes, dict[Joint, Modes]]:
    """The next modes after each joint action, for all modes that play can reach."""
    queue = [tuple(next(iter(seat.play)) for seat in seats)]
    following: dict[Modes, dict[Joint, Modes]] = {queue[0]: {}}
    for modes in queue:
        if len(following) * len(joints) * cost > MAX_CASES:
            raise TooLarge(f"strategies: the repeated game has more than {MAX_CASES:,} cases")
        for joint in joints:
            after = tuple(seat.after(mode, joint) for seat, mode in zip(seats, modes))
            following[modes][joint] = after
            if after not in following:
                following[after] = {}
                queue.append(after)
    return following


def _state_names(states: list[Modes]) -> dict[Modes, str]:
    in_step = all(len(set(modes)) == 1 for modes in states)
    return {modes: "/".join(map(str, modes[:1] if in_step else modes)) for modes in states}


def _value(stage: Problem, given: Any, where: str) -> Fraction:
    return Expression.of(given, where, stage.definitions).evaluate(stage.parameters, where=where)


def _as_parameter(value: Any, name: str, parameters: dict[str, Any]) -> str:
    if isinstance(value, str) and not is_number(value.strip()):
        return value if value.isidentifier() else f"({value})"
    if name in parameters:
        raise InputError(
            f"the stage game already has a parameter {quoted(name)}; pass that name, or rename it"
        )
    parameters[name] = value
    return name


def _trembles(
    game: Game, intended: Joint, joints: list[Joint], noise: str | None
) -> dict[Joint, str]:
    """The chance of each joint action coming out."""
    if noise is None:
        return {intended: "1"}
    chances = {}
    for joint in joints:
        factors = Counter(
            f"(1 - {noise})" if meant == done else noise if count == 2 else f"({noise}/{count - 1})"
            for meant, done, count in zip(intended, joint, game.action_counts)
            if count > 1
        )
        powers = (text if power == 1 else f"{text}^{power}" for text, power in factors.items())
        chances[joint] = "*".join(sorted(powers)) or "1"
    return chances


def _expected_payoffs(stage: Problem, chances: dict[Joint, str]) -> list[str]:
    table = stage.template.reward
    assert table is not None
    texts = np.array([each.text for each in table.expressions], dtype=object)[table.codes[:, 0]]
    if len(chances) == 1:
        return [own[next(iter(chances))] for own in texts]
    return [
        _sum([f"{chance}*{_grouped(own[joint])}" for joint, chance in chances.items()])
        for own in texts
    ]


def _grouped(text: str) -> str:
    return text if text.isidentifier() or text.isdecimal() else f"({text})"


def _sum(terms: list[str]) -> str:
    return " + ".join(term if n == 1 else f"{n}*{term}" for term, n in Counter(terms).items())
