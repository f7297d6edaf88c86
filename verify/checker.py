"""Check a mairl certificate by integer arithmetic alone:  python -I -S checker.py CERT.json

Exit status 0: the claim is proven. 1: the proof is false. 2: the file is not a certificate.
This file stands alone on purpose. It trusts nothing in the certificate and imports nothing from
mairl. docs/certificates.md specifies the format and gives the argument.
"""

import sys

if __name__ == "__main__" and not (sys.flags.isolated or sys.flags.safe_path):
    del sys.path[0]  # the files beside this one must not stand in for the standard library

import json
import re
from fractions import Fraction
from functools import lru_cache, reduce
from itertools import product
from math import lcm, prod
from operator import mul
from typing import Any

Scaled = tuple[list[int], int]  # numerators over one positive denominator
MAX_DIGITS = 1_000_000
NUMBER = re.compile(r"(-?)(0x[0-9a-f]+|[0-9]+)(?:/(0x[0-9a-f]+|[0-9]+))?")


class Unreadable(Exception):
    """The data does not have a certificate's form."""


class FalseProof(Exception):
    """The data has the form, but does not prove its claim."""


def expect(condition: object, problem: str) -> None:
    if not condition:
        raise Unreadable(problem)


def require(condition: object, problem: str) -> None:
    if not condition:
        raise FalseProof(problem)


def fields(block: Any, where: str, names: str) -> list[Any]:
    expect(type(block) is dict and set(block) == set(names.split()), f"{where} must hold: {names}")
    return [block[name] for name in names.split()]


def listed(
    items: Any, where: str, length: int | None = None, kind: type | None = None
) -> list[Any]:
    expect(type(items) is list, f"{where} must be a list")
    expect(length in (None, len(items)), f"{where} must have {length} entries, not {len(items)}")
    expect(kind is None or set(map(type, items)) <= {kind}, f"{where} has an entry of a wrong type")
    return items


def names(items: Any, where: str) -> list[str]:
    expect(
        0 < len(listed(items, where, kind=str)) == len(set(items)),
        f"{where}: distinct names needed",
    )
    return items


def integer(digits: str) -> int:
    if digits.startswith("0x") or len(digits) < 600:
        return int(digits, 16 if digits.startswith("0x") else 10)
    half = len(digits) // 2  # Python refuses long decimals
    return integer(digits[:-half]) * 10**half + integer(digits[-half:])


@lru_cache(maxsize=1024)
def ratio(text: str) -> tuple[int, int]:
    match = NUMBER.fullmatch(text) if len(text) <= MAX_DIGITS else None
    if match is None or (denominator := integer(match[3] or "1")) == 0:
        raise Unreadable(f"{text[:40]!r} is not a rational number of at most {MAX_DIGITS} digits")
    return -integer(match[2]) if match[1] else integer(match[2]), denominator


def scaled(texts: Any, where: str, length: int | None = None) -> Scaled:
    ratios = list(map(ratio, listed(texts, where, length, str)))
    common = lcm(*{denominator for _, denominator in ratios})
    return [top if bottom == common else top * (common // bottom) for top, bottom in ratios], common


def number(text: Any, where: str) -> Fraction:
    expect(type(text) is str, f"{where} must be a rational number, written as a string")
    return Fraction(*ratio(text))


def vector(block: Any, where: str, length: int) -> Scaled:
    numerators, denominator = fields(block, where, "numerators denominator")
    entries, common = scaled(numerators, where, length)
    bottom = number(denominator, where)
    expect(bottom > 0 and bottom.denominator == 1, f"{where} needs a positive whole denominator")
    return entries, common * bottom.numerator


def distribution(texts: Any, where: str, allowed: list[bool]) -> Scaled:
    """Chances on the allowed entries. If none is allowed, as in a terminal state, all are 0."""
    chances, total = scaled(texts, where, len(allowed))
    require(
        min(chances) >= 0 and sum(chances) == total * any(allowed), f"{where} is not a distribution"
    )
    require(
        all(ok or not chance for ok, chance in zip(allowed, chances)), f"{where} is unavailable"
    )
    return chances, total


def dot(left: Any, right: Any) -> Any:
    return sum(map(mul, left, right))


class Game:
    """`moves[s]` is (rows, d): joint action a leads to `rows[a][0]`, chances `rows[a][1] / d`."""

    def __init__(self, block: Any) -> None:
        keys = "players states actions discount start terminal available transitions"
        players, states, actions, discount, start, terminal, available, transitions = fields(
            block, "game", keys
        )
        self.players, self.states = names(players, "players"), names(states, "states")
        self.actions = [names(own, "actions") for own in listed(actions, "actions", len(players))]
        self.discount = number(discount, "discount")
        require(0 <= self.discount < 1, "the discount is not in [0, 1)")
        self.start = None if start is None else distribution(start, "start", [True] * len(states))
        self.terminal = set(listed(terminal, "terminal", kind=int))
        expect(self.terminal <= set(range(len(states))), "a terminal state does not exist")
        for rows in listed(transitions, "transitions", len(states)):
            listed(rows, "a state's transitions", prod(map(len, actions)), list)
        self.joint = list(product(*(range(len(own)) for own in actions)))
        if available is None:
            available = [[[True] * len(own)] * len(states) for own in actions]
        self.available = listed(available, "available", len(players))
        for own, masks in zip(actions, available):
            for s, mask in enumerate(listed(masks, "available", len(states))):
                listed(mask, "available", len(own), bool)
                require(any(mask) != (s in self.terminal), "only terminal states have no actions")
        self.playable = [list(map(all, product(*masks))) for masks in zip(*available)]
        self.moves = [self.read_moves(s, rows) for s, rows in enumerate(transitions)]

    def read_moves(self, s: int, rows: list[Any]) -> tuple[list[tuple[list[int], list[int]]], int]:
        where = f"the transitions of state {self.states[s]!r}"
        pairs = listed([pair for row in rows for pair in row], where, kind=list)
        expect(set(map(len, pairs)) <= {2}, f"{where} must be [state, probability] pairs")
        targets = listed([pair[0] for pair in pairs], where, kind=int)
        chances, total = scaled([pair[1] for pair in pairs], where)
        expect(
            not pairs or 0 <= min(targets) <= max(targets) < len(self.states),
            f"{where}: no such state",
        )
        moves, end = [], 0
        for row in rows:
            begin, end = end, end + len(row)
            moves.append((targets[begin:end], chances[begin:end]))
        sums_hold = [sum(row) for _, row in moves] == [total * ok for ok in self.playable[s]]
        require(sums_hold and min(chances, default=0) >= 0, f"{where} are not distributions")
        return moves, total

    def read_policy(self, block: Any) -> list[Scaled]:
        """The chance of each joint action in each state."""
        count = len(self.states)
        if type(block) is dict and "joint" in block:
            rows = listed(fields(block, "policy", "joint")[0], "policy", count)
            return [
                distribution(row, "a row of the policy", ok) for row, ok in zip(rows, self.playable)
            ]
        tables = listed(fields(block, "policy", "product")[0], "policy", len(self.players))
        own = [
            [
                distribution(row, "a row of the policy", ok)
                for row, ok in zip(listed(rows, "policy", count), masks)
            ]
            for rows, masks in zip(tables, self.available)
        ]
        return [reduce(outer, rows) for rows in zip(*own)]

    def read_reward(self, block: Any) -> list[list[Scaled]]:
        return [
            [
                scaled(row, "reward", len(self.joint))
                for row in listed(rows, "reward", len(self.states))
            ]
            for rows in listed(block, "reward", len(self.players))
        ]

    def columns(self, player: int) -> list[list[int]]:
        """For each of a player's actions, the joint actions that hold it, always in one order."""
        groups: list[list[int]] = [[] for _ in self.actions[player]]
        for position, joint in enumerate(self.joint):
            groups[joint[player]].append(position)
        return groups


def outer(left: Scaled, right: Scaled) -> Scaled:
    return [p * q for p in left[0] for q in right[0]], left[1] * right[1]


def is_product(game: Game, policy: list[Scaled]) -> bool:
    groups = [game.columns(player) for player in range(len(game.players))]
    for chances, total in policy:
        marginals = [([sum(chances[a] for a in column) for column in own], total) for own in groups]
        independent, scale = reduce(outer, marginals)
        if any(p * total != q * scale for p, q in zip(independent, chances)):
            return False
    return True


def residuals(
    game: Game,
    policy: list[Scaled],
    reward: list[Scaled],
    values: Scaled,
    player: int,
    concept: str | None,
) -> tuple[Fraction, Fraction]:
    """The least and greatest of T v - v, where T obeys, or deviates at best under a concept."""
    (v, d), (top, bottom), columns = values, game.discount.as_integer_ratio(), game.columns(player)
    found = []
    for s, ((rows, p), (chances, c), (payoffs, r)) in enumerate(zip(game.moves, policy, reward)):
        if s in game.terminal:  # play stays here for ever, and earns nothing
            found.append(Fraction((top - bottom) * v[s], bottom))
            continue
        # Q(s, a) times d * bottom * p * r is payoff * now + ahead * later.
        now, later = d * bottom * p, top * r
        ahead = [dot(row, map(v.__getitem__, targets)) for targets, row in rows]
        best = dot(chances, payoffs) * now + dot(chances, ahead) * later
        if concept is not None:
            signals = [[chances[a] for a in column] for column in columns]
            if concept != "correlated":  # the player does not hear its recommendation
                signals = [list(map(sum, zip(*signals)))]
            options = [
                ([payoffs[a] for a in column], [ahead[a] for a in column])
                for column, ok in zip(columns, game.available[player][s])
                if ok
            ]
            worth = (max(dot(w, x) * now + dot(w, y) * later for x, y in options) for w in signals)
            best = max(best, sum(worth))
        found.append(Fraction(best - v[s] * (bottom * p * r * c), bottom * p * r * c))
    return min(found) / d, max(found) / d


def check_gap(certificate: dict[str, Any]) -> dict[str, Any]:
    keys = "format version kind claim game policy reward witnesses"
    _, _, kind, claim, block, policy_block, reward_block, witnesses = fields(
        certificate, "the file", keys
    )
    keys = "concept epsilon from_start is_nash gap start_gap"
    concept, epsilon, from_start, is_nash, *claimed = fields(claim, "claim", keys)
    expect(concept in ("nash", "correlated", "coarse"), "the concept is unknown")
    expect(
        type(from_start) is bool and (is_nash is None or type(is_nash) is bool),
        "a flag is not true or false",
    )
    game = Game(block)
    policy, reward = game.read_policy(policy_block), game.read_reward(reward_block)
    is_independent = concept != "nash" or "product" in policy_block or is_product(game, policy)
    require(is_independent, "a Nash equilibrium needs independent play")
    require((game.start is None) == (claimed[1] is None), "start_gap must come with a start")
    require(game.start is not None or not from_start, "from_start needs a start")

    proven = [[Fraction(0), Fraction(0)] for _ in range(1 if game.start is None else 2)]
    for player, witness in enumerate(listed(witnesses, "witnesses", len(game.players))):
        v, w = (
            vector(each, "a witness", len(game.states))
            for each in fields(witness, "a witness", "values best_values")
        )
        obeying = residuals(game, policy, reward[player], v, player, None)
        deviating = residuals(game, policy, reward[player], w, player, concept)
        common = lcm(v[1], w[1])
        v_scale, w_scale = common // v[1], common // w[1]
        gains = [y * w_scale - x * v_scale for x, y in zip(v[0], w[0])]
        centres = [Fraction(max(gains), common)]
        if game.start is not None:
            centres.append(Fraction(dot(game.start[0], gains), common * game.start[1]))
        for interval, centre in zip(proven, centres):
            interval[0] = max(
                interval[0], centre + (deviating[0] - obeying[1]) / (1 - game.discount)
            )
            interval[1] = max(
                interval[1], centre + (deviating[1] - obeying[0]) / (1 - game.discount)
            )

    stated = []
    for name, text, (low, high) in zip(("gap", "start_gap"), claimed, proven):
        stated.append(
            [number(end, name) for end in ([text] * 2 if kind == "gap" else listed(text, name, 2))]
        )
        require(
            stated[-1][0] <= low and high <= stated[-1][1],
            f"the witnesses do not prove the claimed {name}",
        )
    (low, high), limit = stated[from_start], number(epsilon, "epsilon")
    require(
        is_nash is (True if high <= limit else False if low > limit else None),
        "is_nash does not follow from the gap",
    )
    return claim


KINDS = {"gap": check_gap, "enclosure": check_gap}


def check(certificate: Any) -> dict[str, Any]:
    """The claim that a certificate proves. Raises Unreadable or FalseProof if there is none."""
    expect(type(certificate) is dict, "a certificate is a JSON object")
    expect(certificate.get("format") == "mairl-certificate", "this is not a mairl certificate")
    version, kind = certificate.get("version"), certificate.get("kind")
    expect(type(version) is int and version == 1, "only version 1 certificates can be checked here")
    expect(type(kind) is str and kind in KINDS, f"the kind must be one of: {', '.join(KINDS)}")
    return KINDS[kind](certificate)


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    expect(len(dict(pairs)) == len(pairs), "a key appears twice")
    return dict(pairs)


def read(path: Any) -> Any:
    try:
        with open(path, encoding="utf-8-sig") as file:
            return json.load(file, object_pairs_hook=without_repeats)
    except (OSError, ValueError, RecursionError) as error:
        raise Unreadable(str(error)) from error


def main(arguments: list[str]) -> int:
    try:
        expect(len(arguments) == 1, "usage: python -I -S checker.py CERT.json")
        claim = check(read(arguments[0]))
    except FalseProof as error:
        print(f"false proof: {error}")
        return 1
    except Exception as error:  # whatever else goes wrong must not pass for a verdict
        print(f"unreadable: {error}", file=sys.stderr)
        return 2
    print(f"valid: {json.dumps(claim)}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
