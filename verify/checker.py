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
from collections.abc import Iterator
from copy import copy
from fractions import Fraction
from functools import lru_cache, reduce
from itertools import product
from math import lcm, prod
from operator import mul
from typing import Any, NamedTuple

Scaled = tuple[list[int], int]  # numerators over one positive denominator
MAX_DIGITS = 1_000_000
CONCEPTS = ("nash", "correlated", "coarse")
NUMBER = re.compile(r"(-?)(0x[0-9a-f]+|[0-9]+)(?:/(0x[0-9a-f]+|[0-9]+))?")
POSITION = re.compile("[0-9]{1,18}")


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


def positive(text: Any, where: str) -> int:
    bottom = number(text, where)
    expect(bottom > 0 and bottom.denominator == 1, f"{where} needs a positive whole denominator")
    return bottom.numerator


def vector(block: Any, where: str, length: int) -> Scaled:
    numerators, denominator = fields(block, where, "numerators denominator")
    entries, common = scaled(numerators, where, length)
    return entries, common * positive(denominator, where)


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
    expect(concept in CONCEPTS, "the concept is unknown")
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


# Claims about a set of rewards. Its rows are derived here, from the games and the named priors.

Terms = dict[int, Any]  # coefficients by column
TOTAL = -1  # where a weighted sum of rows keeps the sum of their limits


class Row(NamedTuple):
    """low <= terms.x <= high, where None is no limit. Every number is held times `unit`."""

    terms: Terms
    low: Any
    high: Any
    unit: int = 1  # it clears the denominators of the terms
    chance: Any = None  # only in an advantage row: the weight of a slack or a margin
    is_unused: bool = False  # the policy never plays that row's action

    def holds(self, x: Terms, scale: int) -> bool:
        activity = worth(self.terms, x)
        is_below = self.high is None or activity <= self.high * scale
        return is_below and (self.low is None or activity >= self.low * scale)


def quotient(top: Any, bottom: Any) -> Any:
    """An int if it is whole, since those are many times quicker than Fractions."""
    whole, remainder = (top, 0) if bottom == 1 else divmod(top, bottom)
    return Fraction(top, bottom) if remainder else whole


def worth(terms: Terms, x: Terms) -> Any:
    return sum(coefficient * x[column] for column, coefficient in terms.items() if column in x)


def combined(*weighted: tuple[Any, Terms]) -> Terms:
    total: Terms = {}
    for weight, terms in weighted:
        for column, coefficient in terms.items() if weight else ():
            total[column] = total.get(column, 0) + weight * coefficient
    return {column: coefficient for column, coefficient in total.items() if coefficient}


def sparse(groups: Any, where: str, length: int) -> tuple[Terms, int]:
    """Entries by position, all times one positive integer, and that integer."""
    pairs = [fields(group, where, "over entries") for group in listed(groups, where)]
    overs = [positive(over, where) for over, _ in pairs]
    common, found = lcm(*overs), {}
    for factor, (_, entries) in zip((common // over for over in overs), pairs):
        expect(type(entries) is dict, f"the entries of {where} must be an object")
        for key, text in zip(entries, listed(list(entries.values()), where, kind=str)):
            is_place = POSITION.fullmatch(str(key)) and int(key) < length
            expect(is_place and int(key) not in found, f"{where} has a wrong position")
            top, bottom = ratio(text)
            found[int(key)] = quotient(top * factor, bottom)
    return found, common


def coefficients(groups: Any, where: str, length: int) -> Terms:
    entries, common = sparse(groups, where, length)
    return {position: quotient(entry, common) for position, entry in entries.items() if entry}


def limits(given: Any, where: str, length: int) -> list[Any]:
    texts = listed(given, where, length) if type(given) is list else [given]
    expect(set(map(type, texts)) <= {str, type(None)}, f"{where} must hold numbers as strings")
    found = [None if text is None else quotient(*ratio(text)) for text in texts]
    return found if type(given) is list else found * length


class Table:
    """A reward's columns, and what is said of them. `live` has (i, s, a) for the playable ones."""

    def __init__(self, scope: Any, first: int) -> None:
        experts, priors = fields(scope, "a scope", "experts priors")
        keys = "game policy concept players slack"
        self.experts = [(Game(fields(e, "expert", keys)[0]), e) for e in listed(experts, "experts")]
        self.priors = listed(priors, "priors", kind=dict)
        games = [game for game, _ in self.experts]
        shapes = {(len(game.players), len(game.states), *map(len, game.actions)) for game in games}
        expect(len(shapes) == 1, "a scope needs one or more games, all of one shape")
        self.shape, self.first, joint = shapes.pop(), first, games[0].joint
        self.size = prod(self.shape)
        places = enumerate(product(*map(range, (*self.shape[:2], len(joint)))), first)
        self.live = {
            j: (i, s, joint[a]) for j, (i, s, a) in places if any(g.playable[s][a] for g in games)
        }


def incentives(
    game: Game, policy: list[Scaled], i: int, concept: str, slack: Any, first: int, v: range
) -> Iterator[Row]:
    """Player i's value rows and advantage rows. Its rewards start at `first`; V has columns v."""
    columns = game.columns(i)
    slacks, advantages = limits(slack, "slack", len(v) * len(columns)), []
    top, bottom = game.discount.as_integer_ratio()
    for s, ((moves, p), (chances, total)) in enumerate(zip(game.moves, policy)):
        unit, q = bottom * p * total, []  # q[a] is Q(s, a) times bottom * p
        for a, (targets, shares) in enumerate(moves):
            q.append({first + s * len(moves) + a: bottom * p})
            for t, share in zip(targets, shares):
                q[a][v[t]] = q[a].get(v[t], 0) + top * share
        less_v = (-unit, {v[s]: 1})
        obeyed = [(top * p * total, {v[s]: 1})] if s in game.terminal else zip(chances, q)
        yield Row(combined(*obeyed, less_v), 0, 0, unit)
        told = [[chances[a] for a in column] for column in columns]
        unheard = {-1: list(map(sum, zip(*told)))}
        for c, weights in enumerate(told) if concept == "correlated" else unheard.items():
            less = [less_v] if c < 0 else [(-w, q[a]) for a, w in zip(columns[c], weights)]
            chance = bottom * p * sum(weights)
            for b, column in enumerate(columns):
                if chance and b != c and game.available[i][s][b]:
                    gain = combined(*zip(weights, (q[a] for a in column)), *less)
                    most = slacks[s * len(columns) + b]
                    most = most and most * chance
                    advantages.append(Row(gain, None, most, unit, chance, not any(told[b])))
    yield from advantages


def ties(table: Table, prior: Any) -> list[Row]:
    """Each entry equals the first that has the same key."""
    n_states = table.shape[1]
    mirror = listed(prior.get("mirror", [0] * n_states), "mirror", n_states, int)
    key = {
        "common payoff": lambda i, s, a: (s, a),
        "state-only": lambda i, s, a: (i, s),
        "own-action-only": lambda i, s, a: (i, s, a[i]),
        "symmetric": lambda i, s, a: (mirror[s] if i == 1 else s, a[i], *sorted(a)),
    }[prior["kind"]]
    leaders: dict[Any, int] = {}
    tied = {j: leaders.setdefault(key(*entry), j) for j, entry in table.live.items()}
    return [Row({j: 1, leader: -1}, 0, 0) for j, leader in tied.items() if j != leader]


PRIORS = {"bounds": "low high", "linear": "terms low high", "features": "features offset"}
PRIORS |= {"ball": "norm of radius", "symmetric": "mirror", "zero-sum": "", "common payoff": ""}
PRIORS |= {"state-only": "", "own-action-only": ""}
PROOFS = {"optimum": "point multipliers", "farkas": "multipliers", "ray": "point ray"}


def variant(block: Any, tag: str, keys: dict[str, str], always: str = "") -> list[Any]:
    """The fields of an object whose other keys depend on the value of one, its tag."""
    name = block.get(tag) if type(block) is dict else None
    expect(type(name) is str and name in keys, f"a {tag} must be one of: {', '.join(keys)}")
    return fields(block, str(name), f"{tag} {always} {keys[str(name)]}")


class System:
    """The rows of a set of rewards. Columns: the parameters, the reward tables, then as taken."""

    def __init__(self, parameters: Any, scopes: Any) -> None:
        self.parameters = [] if parameters == [] else names(parameters, "parameters")
        self.count, self.tables = len(parameters), []
        for scope in listed(scopes, "scopes"):
            self.tables.append(Table(scope, self.count))
            self.take(self.tables[-1].size)
        expect(self.tables, "there is no scope")
        self.rows = [row for table in self.tables for row in self.play(table)]
        for table in self.tables:
            entries = range(table.first, table.first + table.size)
            self.rows += [Row({j: 1}, 0, 0) for j in entries if j not in table.live]
            self.rows += [row for prior in table.priors for row in self.prior(table, prior)]

    def take(self, count: int) -> range:
        self.count += count
        return range(self.count - count, self.count)

    def play(self, table: Table) -> Iterator[Row]:
        for game, expert in table.experts:
            policy, concept = game.read_policy(expert["policy"]), expert["concept"]
            expect(concept in CONCEPTS, "the concept is unknown")
            require(concept != "nash" or is_product(game, policy), "Nash play must be independent")
            players = listed(expert["players"], "players", kind=int)
            expect(players and set(players) <= set(range(len(game.players))), "no such player")
            for i, slack in zip(players, listed(expert["slack"], "slack", len(players))):
                first, v = table.first + i * prod(table.shape[1:]), self.take(len(game.states))
                yield from incentives(game, policy, i, concept, slack, first, v)

    def prior(self, table: Table, prior: Any) -> list[Row]:
        kind, *given = variant(prior, "kind", PRIORS)
        size, first, end = table.size, table.first, table.first + table.size
        entries = [j - first for j in table.live]
        if kind == "bounds":
            low, high = (limits(side, kind, size) for side in given)
            limited = [e for e in entries if (low[e], high[e]) != (None, None)]
            return [Row({first + e: 1}, low[e], high[e]) for e in limited]
        if kind == "linear":
            terms = coefficients(given[0], kind, end)
            is_own = all(j < len(self.parameters) or j in table.live for j in terms)
            expect(is_own, "a linear prior may hold only parameters and its own live entries")
            return [Row(terms, *limits(given[1:], kind, 2))]
        if kind == "features":
            features, offset = given[0], coefficients(given[1], kind, size)
            expect(type(features) is dict and set(features) <= set(self.parameters), "bad features")
            rows = {e: Row({first + e: 1}, offset.get(e, 0), offset.get(e, 0)) for e in range(size)}
            for name, feature in features.items():
                for e, amount in coefficients(feature, kind, size).items():
                    rows[e].terms[self.parameters.index(name)] = -amount
            return [rows[e] for e in entries]
        if kind == "ball":
            norm, of, radius = given
            expect(norm in ("1", "inf") and of in ("reward", "parameters"), "the ball is unknown")
            inside = table.live if of == "reward" else range(len(self.parameters))
            helpers, length = self.distance(inside, {}, norm)
            return [*helpers, Row(length, None, number(radius, kind))]
        if kind == "zero-sum":
            step = prod(table.shape[1:])
            sums = (range(first + e, end, step) for e in entries if e < step)
            return [Row(dict.fromkeys(columns, 1), 0, 0) for columns in sums]
        return ties(table, prior)

    def distance(self, inside: Any, centre: Terms, norm: str) -> tuple[list[Row], Terms]:
        """Rows, and a sum of new columns that they keep at or above the distance from `centre`."""
        pairs = [(j, centre.get(j, 0)) for j in inside]
        new = self.take(2 * len(pairs) if norm == "1" else 1)
        if norm == "1":
            rows = [Row({j: 1, p: -1, p + len(pairs): 1}, c, c) for (j, c), p in zip(pairs, new)]
        else:
            rows = [Row({j: 1, new[0]: -1}, None, c) for j, c in pairs]
            rows += [Row({j: 1, new[0]: 1}, c, None) for j, c in pairs]
        return rows + [Row({j: 1}, 0, None) for j in new], dict.fromkeys(new, 1)

    def ask(self, kind: Any, terms: Terms) -> tuple[Terms, int]:
        """Add a question's rows. Return its objective, and 1 to maximise it or -1 to minimise."""
        if kind in ("member", "squared 2-norm distance"):
            return {}, 1
        if kind in ("maximum", "minimum"):
            return terms, 1 if kind == "maximum" else -1
        if kind in ("1-norm distance", "inf-norm distance"):
            rows, length = self.distance(self.tables[0].live, terms, kind.partition("-")[0])
            self.rows = self.rows + rows
            return length, -1
        unused = [row for row in self.rows if row.is_unused and row.high is not None]
        if kind == "total margin":
            return combined(*((quotient(-1, row.unit), row.terms) for row in unused)), 1
        expect(kind in ("margin", "slack"), "the question is unknown")
        (t,) = self.take(1)
        if kind == "margin":
            self.rows = self.rows + [Row(r.terms | {t: r.chance}, None, 0, r.unit) for r in unused]
            return {t: 1}, 1
        self.rows = [*self.rows, Row({t: 1}, 0, None)]
        for k, row in enumerate(self.rows):
            if row.chance and row.high is not None:
                self.rows[k] = Row(row.terms | {t: -row.chance}, None, 0, row.unit)
        return {t: 1}, -1

    def member(self, block: Any, what: str = "point") -> tuple[Terms, int]:
        x, scale = sparse(block, what, self.count)
        fits = all(row.holds(x, 0 if what == "ray" else scale) for row in self.rows)
        require(fits, f"the {what} breaks a condition")
        return x, scale

    def ceiling(self, objective: Terms, block: Any, times: int = 1) -> Fraction:
        """What multipliers prove the objective to be at most. One-variable rows take the rest."""
        y, scale = sparse(block, "multipliers", len(self.rows))
        by_unit: dict[int, list[tuple[Any, Terms]]] = {}  # dividing last keeps the sums whole
        for k, w in y.items():
            row, w = self.rows[k], w * times  # for an objective that has been scaled up
            end = least([(w, row)]) if w else 0
            by_unit.setdefault(row.unit, []).extend([(w, row.terms), (end, {TOTAL: 1})])
        sums = ((unit, combined(*weighted).items()) for unit, weighted in by_unit.items())
        used = ((-1, {j: quotient(c, unit) for j, c in terms}) for unit, terms in sums)
        rest = combined((scale, objective), *used)
        total = -rest.pop(TOTAL, 0)
        alone: dict[int, list[tuple[Any, Row]]] = {j: [] for j in rest}
        for row in self.rows:
            if len(row.terms) == 1 and (j := next(iter(row.terms))) in rest:
                alone[j].append((quotient(rest[j], row.terms[j]), row))
        return Fraction(total + sum(map(least, alone.values())), scale)


def least(choices: list[tuple[Any, Row]]) -> Any:
    """The least bound that one of these weighted rows puts on its own terms."""
    ends = ((w, row.high if w > 0 else row.low) for w, row in choices)
    bounds = [w * end for w, end in ends if end is not None]
    require(bounds, "the multipliers do not add up to a bound")
    return min(bounds)


def assumptions(tables: list[Table]) -> dict[str, Any]:
    play = []
    for game, expert in (each for table in tables for each in table.experts):
        players = " and ".join(game.players[i] for i in expert["players"])
        slack = " with slack" * any(each != "0" for each in expert["slack"])
        play.append(f"{expert['concept']} play by {players}{slack}")
    return {"play": play, "priors": [prior["kind"] for table in tables for prior in table.priors]}


def check_answer(system: System, claim: Any) -> dict[str, Any]:
    proof, question, value, *vectors = variant(claim, "proof", PROOFS, "question value")
    (kind, groups), table = fields(question, "a question", "kind terms"), system.tables[0]
    terms = coefficients(groups, "terms", table.first + table.size)
    objective, sign = system.ask(kind, terms)
    require(proof == "optimum" or value is None, "only an optimum has a value")
    if proof == "farkas":
        require(system.ceiling({}, vectors[0]) < 0, "the multipliers refute nothing")
    elif proof == "ray":
        system.member(vectors[0])
        gain = sign * worth(objective, system.member(vectors[1], "ray")[0])
        require(gain > 0, "the ray gains nothing")
    else:
        x, scale = system.member(vectors[0])
        attained, times = Fraction(reached := worth(objective, x), scale), 1
        if kind == "squared 2-norm distance":  # x is nearest if no member is further that way
            objective, times = {j: terms.get(j, 0) * scale - x.get(j, 0) for j in table.live}, scale
            attained, reached = Fraction(worth(objective, objective), scale**2), worth(objective, x)
        require(number(value, "value") == attained, "the point does not attain the value")
        best = sign * system.ceiling(combined((sign, objective)), vectors[1], times)
        require(best * scale == reached, "the multipliers allow a better point")
    of = next((name for j, name in enumerate(system.parameters) if terms == {j: 1}), None)
    return {"question": kind, "of": of, "proof": proof, "value": value}


def check_lp(certificate: dict[str, Any]) -> dict[str, Any]:
    keys = "format version kind claims parameters scopes"
    *_, claims, parameters, scopes = fields(certificate, "the file", keys)
    system = System(parameters, scopes)
    answers = [check_answer(copy(system), claim) for claim in listed(claims, "claims")]
    expect(answers, "nothing is claimed")
    # The least slack is a question about a wider set, so it does not say if this one is empty.
    empty = next((a["proof"] == "farkas" for a in answers if a["question"] != "slack"), None)
    ends = {(a["of"], a["question"]): a["value"] for a in answers if not empty}
    both = [name for name in parameters if {(name, "minimum"), (name, "maximum")} <= set(ends)]
    ranges = {name: [ends[name, "minimum"], ends[name, "maximum"]] for name in both}
    return {"empty": empty, "ranges": ranges, "answers": answers, **assumptions(system.tables)}


def check_inclusion(certificate: dict[str, Any]) -> dict[str, Any]:
    keys = "format version kind parameters scopes outer own_table holds proofs"
    *_, parameters, scopes, outer, own_table, holds, proofs = fields(certificate, "the file", keys)
    expect(type(own_table) is bool and type(holds) is bool, "a flag is not true or false")
    system = System(parameters, scopes)
    table = Table(outer, system.count if own_table else system.tables[0].first)
    expect(own_table or table.shape == system.tables[0].shape, "the sets' rewards differ in shape")
    system.take(table.size * own_table)
    # Rows that only define the outer set's unknowns join the inner set. The rest must follow.
    conditions: list[Row] = []
    for row in system.play(table):
        (conditions if row.chance else system.rows).append(row)
    count = system.count
    for prior in table.priors:
        rows = system.prior(table, prior)
        (system.rows if own_table and prior["kind"] == "features" else conditions).extend(rows)
    defined = not own_table or [prior["kind"] for prior in table.priors].count("features") == 1
    require(defined and count == system.count, "the outer set has unknowns that nothing settles")
    if holds:
        sides = [(s, r, end) for r in conditions for s, end in ((1, r.high), (-1, r.low))]
        sides = [side for side in sides if side[2] is not None]
        for (sign, row, end), y in zip(sides, listed(proofs, "proofs", len(sides))):
            weight = quotient(sign, row.unit)
            proven = system.ceiling(combined((weight, row.terms)), y) <= weight * end
            require(proven, "the multipliers do not prove an outer condition")
    else:
        x, scale = system.member(listed(proofs, "proofs", 1)[0])
        require(not all(row.holds(x, scale) for row in conditions), "the witness is in both sets")
    return {"holds": holds, **assumptions(system.tables), "outer": assumptions([table])}


KINDS = {"gap": check_gap, "enclosure": check_gap, "lp": check_lp, "inclusion": check_inclusion}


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
