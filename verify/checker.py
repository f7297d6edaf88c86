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
from copy import copy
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


# Claims about a set of rewards. Its rows are derived here, from the games and the named priors.

Terms = dict[int, Any]  # coefficients by column
Row = tuple[Terms, Any, Any]  # low <= terms.x <= high, where None is no limit


def sparse(groups: Any, where: str, length: int) -> tuple[Terms, int]:
    """Entries by position, all times one positive integer, and that integer."""
    pairs = [fields(group, where, "over entries") for group in listed(groups, where)]
    overs = [vector({"numerators": [], "denominator": over}, where, 0)[1] for over, _ in pairs]
    common, found = lcm(*overs), {}
    for over, (_, entries) in zip(overs, pairs):
        expect(type(entries) is dict, f"the entries of {where} must be an object")
        factor = common // over
        for key, text in entries.items():
            is_place = re.fullmatch("0|[1-9][0-9]{0,17}", str(key)) and int(key) < length
            expect(is_place and int(key) not in found, f"{where} has a wrong position")
            found[int(key)] = number(text, where) * factor
    return found, common


def coefficients(groups: Any, where: str, length: int) -> Terms:
    entries, common = sparse(groups, where, length)
    return {position: entry / common for position, entry in entries.items() if entry}


def limits(given: Any, where: str, length: int) -> list[Any]:
    texts = listed(given, where, length) if type(given) is list else [given]
    found = [None if text is None else number(text, where) for text in texts]
    return found if type(given) is list else found * length


def combined(weighted: Any) -> Terms:
    total: Terms = {}
    for weight, terms in weighted:
        for column, coefficient in terms.items() if weight else ():
            total[column] = total.get(column, 0) + weight * coefficient
    return {column: coefficient for column, coefficient in total.items() if coefficient}


def worth(terms: Terms, x: Terms) -> Any:
    return sum(coefficient * x[column] for column, coefficient in terms.items() if column in x)


class Table:
    """A reward's columns. `live` gives (player, state, joint action) for each playable one."""

    def __init__(self, scope: Any, first: int) -> None:
        self.experts, self.priors = (
            listed(x, "a scope") for x in fields(scope, "a scope", "experts priors")
        )
        keys = "game policy concept players slack"
        self.games = [Game(fields(expert, "an expert", keys)[0]) for expert in self.experts]
        shapes = {(len(game.states), *map(len, game.actions)) for game in self.games}
        expect(len(shapes) == 1, "a scope needs one or more games, all of one shape")
        game, self.first = self.games[0], first
        self.shape = len(game.players), len(game.states), len(game.joint)
        self.end = first + prod(self.shape)
        self.live = {
            column: (i, s, game.joint[a])
            for column, (i, s, a) in enumerate(product(*map(range, self.shape)), first)
            if any(each.playable[s][a] for each in self.games)
        }


class System:
    """The conditions of a set of rewards. Columns: parameters, reward tables, then as taken."""

    def __init__(self, parameters: Any, scopes: Any) -> None:
        self.parameters = parameters if parameters == [] else names(parameters, "parameters")
        self.count, self.tables = len(parameters), []
        for scope in listed(scopes, "scopes"):
            self.tables.append(Table(scope, self.count))
            self.count = self.tables[-1].end
        expect(self.tables, "there is no scope")
        self.rows: list[Row] = []
        self.advantages: dict[int, tuple[Fraction, bool]] = {}  # by row, as `play` yields them
        for row, advantage in (each for table in self.tables for each in self.play(table)):
            if advantage and row[2] is not None:
                self.advantages[len(self.rows)] = advantage
            self.rows.append(row)
        for table in self.tables:
            self.rows += [
                ({j: 1}, 0, 0) for j in range(table.first, table.end) if j not in table.live
            ]
            self.rows += [row for prior in table.priors for row in self.prior(table, prior)]

    def take(self, count: int) -> range:
        self.count += count
        return range(self.count - count, self.count)

    def play(self, table: Table) -> Any:
        """Value rows, and advantage rows with their slack's weight and if the action is unused."""
        for game, expert in zip(table.games, table.experts):
            policy, concept = game.read_policy(expert["policy"]), expert["concept"]
            expect(concept in ("nash", "correlated", "coarse"), "the concept is unknown")
            require(concept != "nash" or is_product(game, policy), "Nash play must be independent")
            players = listed(expert["players"], "players", kind=int)
            expect(set(players) <= set(range(len(game.players))), "a player does not exist")
            for i, slack in zip(players, listed(expert["slack"], "slack", len(players))):
                yield from self.seat(table, game, policy, i, concept == "correlated", slack)

    def seat(
        self, table: Table, game: Game, policy: list[Scaled], i: int, hears: bool, slack: Any
    ) -> Any:
        v, columns, (_, n_states, n_joint) = (
            self.take(len(game.states)),
            game.columns(i),
            table.shape,
        )
        slacks = limits(slack, "slack", n_states * len(columns))

        def mean_q(s: int, joint_actions: Any, weights: list[int]) -> tuple[int, Terms]:
            (moves, p), total, first = (
                game.moves[s],
                policy[s][1],
                table.first + (i * n_states + s) * n_joint,
            )
            pairs = [(a, weight) for a, weight in zip(joint_actions, weights) if weight]
            ahead = combined(
                (w * chance, {v[t]: 1}) for a, w in pairs for t, chance in zip(*moves[a])
            )
            now = {first + a: Fraction(weight, total) for a, weight in pairs}
            return 1, now | {j: game.discount * Fraction(w, p * total) for j, w in ahead.items()}

        for s, (chances, _) in enumerate(policy):
            ahead = (
                (game.discount, {v[s]: 1})
                if s in game.terminal
                else mean_q(s, range(n_joint), chances)
            )
            yield (combined([ahead, (-1, {v[s]: 1})]), 0, 0), None
        for s, (chances, total) in enumerate(policy):
            told = [[chances[a] for a in column] for column in columns]
            for c, weights in enumerate(told) if hears else [(-1, list(map(sum, zip(*told))))]:
                obeyed = mean_q(s, columns[c], weights)[1] if hears else {v[s]: 1}
                chance = Fraction(sum(weights), total)
                for b, column in enumerate(columns):
                    if chance and b != c and game.available[i][s][b]:
                        gain, most = (
                            combined([mean_q(s, column, weights), (-1, obeyed)]),
                            slacks[s * len(columns) + b],
                        )
                        yield (gain, None, most and most * chance), (chance, not any(told[b]))

    def prior(self, table: Table, prior: Any) -> list[Row]:
        kind, live, first = (
            prior.get("kind") if type(prior) is dict else None,
            table.live,
            table.first,
        )
        size = table.end - first
        if kind == "bounds":
            low, high = (limits(x, kind, size) for x in fields(prior, kind, "kind low high")[1:])
            rows = [({j: 1}, low[j - first], high[j - first]) for j in live]
            return [row for row in rows if row[1:] != (None, None)]
        if kind == "linear":
            _, terms, low, high = fields(prior, kind, "kind terms low high")
            return [(coefficients(terms, kind, table.end), *limits([low, high], kind, 2))]
        if kind == "features":
            _, features, offset = fields(prior, kind, "kind features offset")
            expect(
                type(features) is dict and set(features) <= set(self.parameters),
                "a feature has no parameter",
            )
            phi = {
                self.parameters.index(name): coefficients(f, kind, size)
                for name, f in features.items()
            }
            base = coefficients(offset, kind, size)
            terms = {j: {k: -f[j - first] for k, f in phi.items() if j - first in f} for j in live}
            return [
                ({j: 1} | terms[j], base.get(j - first, 0), base.get(j - first, 0)) for j in live
            ]
        if kind == "ball":
            _, norm, of, radius = fields(prior, kind, "kind norm of radius")
            expect(norm in ("1", "inf") and of in ("reward", "parameters"), "the ball is unknown")
            rows, length = self.distance(
                live if of == "reward" else range(len(self.parameters)), {}, norm
            )
            return [*rows, (length, None, number(radius, kind))]
        fields(prior, "a prior", "kind mirror" if kind == "symmetric" else "kind")
        if kind == "zero-sum":
            step = size // table.shape[0]
            return [
                (dict.fromkeys(range(j, table.end, step), 1), 0, 0)
                for j in live
                if j < first + step
            ]
        mirror = listed(prior.get("mirror", [0] * table.shape[1]), "mirror", table.shape[1], int)
        keys = {
            "common payoff": lambda i, s, a: (s, a),
            "state-only": lambda i, s, a: (i, s),
            "own-action-only": lambda i, s, a: (i, s, a[i]),
            "symmetric": lambda i, s, a: (mirror[s] if i == 1 else s, a[i], *sorted(a)),
        }
        expect(type(kind) is str and kind in keys, "a prior is of an unknown kind")
        leaders: dict[Any, int] = {}
        tied = {j: leaders.setdefault(keys[str(kind)](*entry), j) for j, entry in live.items()}
        return [({j: 1, leader: -1}, 0, 0) for j, leader in tied.items() if j != leader]

    def distance(self, inside: Any, centre: Terms, norm: str) -> tuple[list[Row], Terms]:
        """Rows, and a sum of new columns that they keep at or above the distance from `centre`."""
        at, new = (
            [centre.get(j, 0) for j in inside],
            self.take(2 * len(inside) if norm == "1" else 1),
        )
        rows: list[Row]
        if norm == "1":
            rows = [({j: 1, p: -1, p + len(at): 1}, c, c) for j, c, p in zip(inside, at, new)]
        else:
            rows = [({j: 1, new[0]: -1}, None, c) for j, c in zip(inside, at)]
            rows += [({j: 1, new[0]: 1}, c, None) for j, c in zip(inside, at)]
        return rows + [({j: 1}, 0, None) for j in new], dict.fromkeys(new, 1)

    def ask(self, kind: Any, terms: Terms) -> tuple[Terms, int]:
        """Add a question's rows. Its answer is the second result times the maximum of the first."""
        unused = [
            (self.rows[k][0], chance) for k, (chance, idle) in self.advantages.items() if idle
        ]
        if kind in ("member", "maximum", "minimum", "squared 2-norm distance"):
            sign = -1 if kind == "minimum" else 1
            return combined([(sign * kind.endswith("mum"), terms)]), sign
        if kind in ("1-norm distance", "inf-norm distance"):
            rows, length = self.distance(self.tables[0].live, terms, kind.partition("-")[0])
            self.rows = self.rows + rows
            return combined([(-1, length)]), -1
        if kind == "total margin":
            return combined((-1, gain) for gain, _ in unused), 1
        expect(kind in ("margin", "slack"), "the question is unknown")
        (t,) = self.take(1)
        if kind == "margin":
            self.rows = self.rows + [(gain | {t: chance}, None, 0) for gain, chance in unused]
            return {t: 1}, 1
        self.rows = [*self.rows, ({t: 1}, 0, None)]
        for k, (chance, _) in self.advantages.items():
            self.rows[k] = (self.rows[k][0] | {t: -chance}, None, 0)
        return {t: -1}, -1

    def member(self, block: Any, *, is_ray: bool = False) -> tuple[Terms, int]:
        x, scale = sparse(block, "a point", self.count)
        fits = all(holds(row, x, 0 if is_ray else scale) for row in self.rows)
        require(fits, f"the {'ray' if is_ray else 'point'} breaks a condition")
        return x, scale

    def ceiling(self, objective: Terms, block: Any) -> Fraction:
        """What multipliers prove the objective to be at most. One-variable rows take the rest."""
        y, scale = sparse(block, "multipliers", len(self.rows))
        rest = combined(
            [(scale, objective), *((-weight, self.rows[k][0]) for k, weight in y.items())]
        )
        offers = [[(weight, self.rows[k])] for k, weight in y.items() if weight]
        alone: dict[int, list[Any]] = {j: [] for j in rest}
        for row in self.rows if rest else ():
            if len(row[0]) == 1 and (j := next(iter(row[0]))) in rest:
                alone[j].append((Fraction(rest[j]) / row[0][j], row))
        total = Fraction(0)
        for offer in [*offers, *alone.values()]:
            bounds = [w * end for w, row in offer if (end := row[2 if w > 0 else 1]) is not None]
            require(bounds, "the multipliers do not add up to a bound")
            total += min(bounds)
        return total / scale

    def assumptions(self) -> dict[str, Any]:
        experts = [
            (game, e) for table in self.tables for game, e in zip(table.games, table.experts)
        ]
        play = [
            f"{e['concept']} play by {' and '.join(game.players[i] for i in e['players'])}"
            + " with slack" * any(slack != "0" for slack in e["slack"])
            for game, e in experts
        ]
        return {"play": play, "priors": [p["kind"] for table in self.tables for p in table.priors]}


def holds(row: Row, x: Terms, scale: int) -> bool:
    activity, (_, low, high) = worth(row[0], x), row
    return (low is None or activity >= low * scale) and (high is None or activity <= high * scale)


PROOFS = {"optimum": "point multipliers", "farkas": "multipliers", "ray": "point ray"}


def check_answer(system: System, claim: Any) -> dict[str, Any]:
    proof = claim.get("proof") if type(claim) is dict else None
    expect(type(proof) is str and proof in PROOFS, f"a proof must be one of: {', '.join(PROOFS)}")
    question, _, value, *_ = fields(claim, "a claim", f"question proof value {PROOFS[str(proof)]}")
    kind, groups = fields(question, "a question", "kind terms")
    terms = coefficients(groups, "terms", system.tables[0].end)
    objective, sign = system.ask(kind, terms)
    require(proof == "optimum" or value is None, "only an optimum has a value")
    if proof == "farkas":
        require(system.ceiling({}, claim["multipliers"]) < 0, "the multipliers refute nothing")
    elif proof == "ray":
        system.member(claim["point"])
        require(
            worth(objective, system.member(claim["ray"], is_ray=True)[0]) > 0,
            "the ray gains nothing",
        )
    else:
        x, scale = system.member(claim["point"])
        attained = sign * Fraction(worth(objective, x)) / scale
        if kind == "squared 2-norm distance":  # x is nearest if nothing lies further towards terms
            objective = {
                j: terms.get(j, 0) - Fraction(x.get(j, 0)) / scale for j in system.tables[0].live
            }
            attained = worth(objective, objective)
        require(number(value, "value") == attained, "the point does not attain the value")
        best = system.ceiling(objective, claim["multipliers"])
        require(
            best * scale == worth(objective, x), "the multipliers leave room for a better point"
        )
    named = [system.parameters[j] for j in terms if j < len(system.parameters) and terms == {j: 1}]
    return {"question": kind, "of": named[0] if named else None, "proof": proof, "value": value}


def check_lp(certificate: dict[str, Any]) -> dict[str, Any]:
    *_, claims, parameters, scopes = fields(
        certificate, "the file", "format version kind claims parameters scopes"
    )
    system = System(parameters, scopes)
    answers = [check_answer(copy(system), claim) for claim in listed(claims, "claims")]
    expect(answers, "nothing is claimed")
    ends = {
        (each["of"], each["question"]): each["value"]
        for each in answers
        if each["proof"] != "farkas"
    }
    ranges = {
        name: [ends[name, "minimum"], ends[name, "maximum"]]
        for name in parameters
        if (name, "minimum") in ends and (name, "maximum") in ends
    }
    empty = any(e["proof"] == "farkas" and e["question"] != "slack" for e in answers)
    shown = any(e["question"] != "slack" for e in answers)  # that question is about a wider set
    return {
        "empty": empty if shown else None,
        "ranges": ranges,
        "answers": answers,
        **system.assumptions(),
    }


def check_inclusion(certificate: dict[str, Any]) -> dict[str, Any]:
    keys = "format version kind parameters scopes outer own_table holds proofs"
    *_, parameters, scopes, outer, own_table, claimed, proofs = fields(
        certificate, "the file", keys
    )
    expect(type(own_table) is bool and type(claimed) is bool, "a flag is not true or false")
    system = System(parameters, scopes)
    table = Table(outer, system.count if own_table else system.tables[0].first)
    expect(own_table or table.shape == system.tables[0].shape, "the sets' rewards differ in shape")
    system.take((table.end - table.first) * own_table)
    conditions: list[Row] = []
    for row, advantage in system.play(
        table
    ):  # the reward settles the values, so these rows only define
        (conditions if advantage else system.rows).append(row)
    count = system.count
    for prior in table.priors:
        rows = system.prior(table, prior)
        (system.rows if own_table and prior["kind"] == "features" else conditions).extend(rows)
    defined = not own_table or [prior["kind"] for prior in table.priors].count("features") == 1
    require(
        defined and count == system.count, "the inner set does not settle the outer one's unknowns"
    )
    if claimed:
        sides = [
            (combined([(s, row[0])]), s * end)
            for row in conditions
            for s, end in ((1, row[2]), (-1, row[1]))
            if end is not None
        ]
        pairs = zip(sides, listed(proofs, "proofs", len(sides)))
        fits = all(system.ceiling(terms, y) <= end for (terms, end), y in pairs)
        require(fits, "the multipliers do not prove an outer condition")
    else:
        x, scale = system.member(listed(proofs, "proofs", 1)[0])
        require(not all(holds(row, x, scale) for row in conditions), "the witness is in both sets")
    return {"holds": claimed, **system.assumptions()}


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
