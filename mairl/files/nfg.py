"""Gambit's strategic-form files, in their payoff and outcome forms.

Both list the joint actions with the first player's action changing fastest.
"""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from mairl.files.rules import MAX_ENTRIES
from mairl.files.syntax import bare_decimal
from verify.errors import InputError, TooLarge, quoted
from verify.game import Game
from verify.layout import MAX_PLAYERS
from verify.names import tidy
from verify.numbers import DECIMAL, exact
from verify.problem import Problem
from verify.rationals import Rationals

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}]|[^\s{},"]+|"', re.DOTALL)
_DECIMAL = re.compile(rf"[-+]?(?>{DECIMAL})")


def read(text: str) -> Problem:
    tokens = _Tokens(text)
    tokens.expect("NFG")
    tokens.expect("1")
    tokens.expect("R", "D")
    title, players = tokens.string(), _distinct(tokens.strings(), "Player ")
    if not 1 <= len(players) <= MAX_PLAYERS:
        raise tokens.error(f"expected 1 to {MAX_PLAYERS} players, got {len(players)}")
    tokens.expect("{")
    given: list[Any] = []
    while not tokens.skip("}"):
        given.append(
            tokens.strings() if tokens.peek() == "{" else tokens.whole(1, MAX_ENTRIES, "a count")
        )
    counts = [own if isinstance(own, int) else len(own) for own in given]
    if len(counts) != len(players) or not all(counts):
        raise tokens.error(
            f"{len(players)} players need strategies each, but the counts are {quoted(counts)}"
        )
    if (cells := math.prod(counts)) * len(players) > MAX_ENTRIES:
        raise TooLarge(f"strategies {counts} make more than {MAX_ENTRIES:,} payoffs")
    if tokens.peek().startswith('"'):
        tokens.string()
    read_body = _outcomes if tokens.peek() == "{" else _payoffs
    table = read_body(tokens, cells, len(players)).reshape(*reversed(counts), len(players))
    actions = [_distinct([""] * own if isinstance(own, int) else own, "") for own in given]
    return Problem(
        Game.simultaneous(actions, players=players), None, table.transpose(), title=title
    )


def write(problem: Problem, outcomes: bool) -> str:
    game = problem.game
    if not (game.one_shot and game.all_playable) or problem.reward is None:
        raise InputError(
            "an .nfg file holds a one-shot game with a reward and every action available"
        )
    if problem.policy is not None or problem.parameters:
        warnings.warn("an .nfg file has no place for a policy or parameters", stacklevel=4)
    cells = problem.reward.transpose().reshape(-1, game.n_players).texts().tolist()
    strategies = "\n".join(map(_listed, game.actions))
    head = (
        f'NFG 1 R {_string(problem.title)} {_listed(game.players)}\n\n{{ {strategies}\n}}\n""\n\n'
    )
    if not outcomes:
        return head + "".join(" ".join(cell) + "\n" for cell in cells)
    numbers: dict[str, int] = {}
    picks = [numbers.setdefault(", ".join(cell), len(numbers) + 1) for cell in cells]
    listed = "".join(f'{{ "" {payoffs} }}\n' for payoffs in numbers)
    return f"{head}{{\n{listed}}}\n{' '.join(map(str, picks))}\n"


def _payoffs(tokens: _Tokens, cells: int, players: int) -> Rationals:
    tokens.expect_remaining(cells * players, f"payoffs ({cells:,} cells times {players} players)")
    return tokens.numbers(range(tokens.position, len(tokens.items)))


def _outcomes(tokens: _Tokens, cells: int, players: int) -> Rationals:
    positions: list[int] = []
    tokens.expect("{")
    while not tokens.skip("}"):
        tokens.expect("{")
        tokens.string()
        first = tokens.position
        while tokens.peek() not in ("}", "{", ""):
            tokens.position += 1
        if (count := tokens.position - first) != players:
            raise tokens.error(f"an outcome needs {players} payoffs, but this one has {count}")
        positions += range(first, tokens.position)
        tokens.expect("}")
    # Outcome 0 pays nothing.
    table = Rationals.concatenate([Rationals.zeros(players), tokens.numbers(positions)])
    tokens.expect_remaining(cells, "outcome numbers")
    picks = [tokens.whole(0, len(positions) // players, "an outcome number") for _ in range(cells)]
    return table.reshape(-1, players)[np.array(picks)]


def _distinct(labels: list[str], prefix: str) -> list[str]:
    """Gambit allows empty and repeated labels; they get their position added."""
    names: dict[str, None] = {}
    for position, label in enumerate(map(tidy, labels), 1):
        name = label or f"{prefix}{position}"
        while name in names or name == "*":
            name = f"{name} ({position})"
        names[name] = None
    return list(names)


def _string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _listed(names: Iterable[str]) -> str:
    return f"{{ {' '.join(map(_string, names))} }}"


class _Tokens:
    def __init__(self, text: str) -> None:
        self.text, self.items, self.position = text, _TOKEN.findall(text), 0

    def peek(self) -> str:
        return self.items[self.position] if self.position < len(self.items) else ""

    def skip(self, token: str) -> bool:
        found = self.peek().upper() == token
        self.position += found
        return found

    def expect(self, *choices: str) -> None:
        if not any(self.skip(choice) for choice in choices):
            raise self.unexpected(" or ".join(map(repr, choices)))

    def expect_remaining(self, count: int, what: str) -> None:
        if (found := len(self.items) - self.position) != count:
            self.position += min(found, count)
            side = "few" if found < count else f"many, from {quoted(self.peek())} on"
            raise self.error(f"expected {count:,} {what}, found {found:,}: too {side}")

    def string(self) -> str:
        if len(token := self.peek()) < 2 or token[0] != '"':
            raise self.unexpected("text in double quotes")
        self.position += 1
        return re.sub(r'\\(["\\])', r"\1", token[1:-1]) if "\\" in token else token[1:-1]

    def strings(self) -> list[str]:
        self.expect("{")
        found = []
        while not self.skip("}"):
            found.append(self.string())
        return found

    def whole(self, least: int, most: int, what: str) -> int:
        token = self.peek()
        if not (token.isdecimal() and len(token) < 12 and least <= int(token) <= most):
            raise self.unexpected(f"{what} from {least} to {most:,}")
        self.position += 1
        return int(token)

    def numbers(self, positions: Iterable[int]) -> Rationals:
        codes: dict[str, int] = {}
        picks, numbers = [], []
        for position in positions:
            if (token := self.items[position]) not in codes:
                codes[token] = len(codes)
                try:
                    numbers.append(
                        exact(bare_decimal(token) if _is_decimal(token) else token, "payoff")
                    )
                except InputError as error:
                    self.position = position
                    raise self.error(str(error)) from None
            picks.append(codes[token])
        return Rationals.of(numbers)[np.array(picks, dtype=np.int64)]

    def unexpected(self, wanted: str) -> InputError:
        found = quoted(self.peek()) if self.peek() else "the end of the file"
        return self.error(f"expected {wanted}, got {found}")

    def error(self, problem: str) -> InputError:
        matches = zip(range(self.position + 1), _TOKEN.finditer(self.text))
        offset = max((match.start() for _, match in matches), default=0)
        line = self.text.count("\n", 0, offset) + 1
        return InputError(f"line {line}: {problem}")


def _is_decimal(token: str) -> bool:
    return not token.lstrip("+-").isdecimal() and _DECIMAL.fullmatch(token) is not None
