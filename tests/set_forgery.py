"""Certificates about feasible sets, and a judge of their claims that is not the checker.

The judge restates each set for z3 from the definitions, and never reads multipliers or rays.
"""

import json
from fractions import Fraction
from functools import cache
from itertools import combinations, count, product

import z3

import mairl
from benchmarks import games
from mairl import priors

WORDS = [
    ["nash", "correlated", "coarse"],
    ["zero-sum", "common payoff", "state-only", "own-action-only"],
    ["optimum", "farkas", "ray"],
    ["reward", "parameters"],
    ["member", "maximum", "minimum", "margin", "total margin", "slack"],
    ["1-norm distance", "inf-norm distance", "squared 2-norm distance"],
]


def originals():
    grudge = mairl.catalog.grudge()
    patient = mairl.feasible_set(grudge, unknown="temptation")
    hasty = mairl.feasible_set(grudge.at(patience="1/2"), unknown="temptation")
    game, _, reward = games.standard(2, (2, 2), successors=2).problem()
    ending = game.replace(terminal=[1], available={0: {0: [1]}})
    joint = mairl.JointPolicy([[["1/2", 0], ["1/4", "1/4"]]] * 2)
    pure = [[[1, 0], [0, 1]]] * 2
    told = mairl.feasible_set(game, joint, concept="correlated", bound=1, prior="zero-sum")
    plain = mairl.feasible_set(game, pure, bound=1, prior="symmetric")
    results = [
        patient.ranges(),
        patient.given(priors.linear("temptation", low=9)).conflict(),
        patient.given(priors.linear("temptation", low=9)).least_slack(),
        patient.intersection(hasty, on="parameters").given(priors.ball(9)).range("temptation"),
        hasty.issubset(patient),
        patient.issubset(hasty, on="parameters"),
        plain.issubset(mairl.feasible_set(game, pure, slack=1)),
        plain.issubset(told),
        plain.max_margin(),
        plain.max_margin(total=True),
        told.maximize(reward),
        told.nearest(reward, norm=1),
        mairl.feasible_set(ending, "uniform", prior="state-only").nearest(reward, norm=2),
        mairl.feasible_set(game, joint, concept="coarse", slack="1/2").nearest(reward),
    ]
    return [result.certificate for result in results]


def number(text):
    top, _, bottom = text.partition("/")
    return Fraction(*(int(part, 16 if "x" in part else 10) for part in (top, bottom or "1")))


def sparse(groups):
    pairs = (
        (key, number(x) / number(g["over"])) for g in groups for key, x in g["entries"].items()
    )
    return {int(key): value for key, value in pairs}


def limit(given, position):
    text = given[position] if isinstance(given, list) else given
    return None if text is None else number(text)


def within(low, x, high):
    return ([] if low is None else [x >= low]) + ([] if high is None else [x <= high])


def total(terms):
    return z3.Sum([z3.RealVal(0), *(z3.RealVal(weight) * x for weight, x in terms if weight)])


def size(x):
    return z3.If(x < 0, -x, x)


class Model:
    """`columns` follows the certificate's numbering as far as the reward tables."""

    def __init__(self, parameters):
        self.theta = {name: z3.FreshReal() for name in parameters}
        self.columns = list(self.theta.values())

    def table(self, scope, reward=None):
        """The entries by (player, state, actions), and those of them that can be played."""
        game = scope["experts"][0]["game"]
        sizes = [len(game["players"]), len(game["states"]), *map(len, game["actions"])]
        keys = [(i, s, tuple(a)) for i, s, *a in product(*map(range, sizes))]
        reward = reward or {key: z3.FreshReal() for key in keys}
        stated = [expert["game"] for expert in scope["experts"]]
        return reward, [key for key in keys if any(playable(g, *key[1:]) for g in stated)]

    def play(self, scope, reward):
        """The equations of the values, and each deviation's (gain, chance, slack, is unused)."""
        equations, gains = [], []
        for expert in scope["experts"]:
            for i, slack in zip(expert["players"], expert["slack"]):
                values = [z3.FreshReal() for _ in expert["game"]["states"]]
                for s, value in enumerate(values):
                    q, chances = action_values(expert, i, s, reward, values)
                    equations.append(value == total((p, q[a]) for a, p in chances.items()))
                    gains += deviations(expert, i, s, q, chances, slack)
        return equations, gains

    def prior(self, prior, reward, live, columns):
        kind, place = prior["kind"], dict(zip(reward, count()))
        if kind == "bounds":
            ends = [[limit(prior[side], place[e]) for side in ("low", "high")] for e in live]
            return [z3.And(within(low, reward[e], high)) for e, (low, high) in zip(live, ends)]
        if kind == "linear":
            target = total((w, columns[j]) for j, w in sparse(prior["terms"]).items())
            return within(limit(prior["low"], 0), target, limit(prior["high"], 0))
        if kind == "features":
            parts = [(sparse(f), self.theta[name]) for name, f in prior["features"].items()]
            parts.append((sparse(prior["offset"]), 1))
            return [reward[e] == total((f.get(place[e]), x) for f, x in parts) for e in live]
        if kind == "ball":
            inside = [reward[e] for e in live] if prior["of"] == "reward" else self.theta.values()
            return [norm(inside, prior["norm"]) <= number(prior["radius"])]
        if kind == "zero-sum":
            return [total((1, reward[f]) for f in live if f[1:] == e[1:]) == 0 for e in live]
        return [reward[e] == reward[f] for e, f in combinations(live, 2) if are_tied(prior, e, f)]


def playable(game, s, actions):
    return game["available"] is None or all(m[s][a] for m, a in zip(game["available"], actions))


def action_values(expert, i, s, reward, values):
    game, policy, q, chances = expert["game"], expert["policy"], {}, {}
    for k, a in enumerate(product(*(range(len(own)) for own in game["actions"]))):
        if playable(game, s, a):
            ahead = total((number(p), values[t]) for t, p in game["transitions"][s][k])
            q[a] = reward[i, s, a] + z3.RealVal(number(game["discount"])) * ahead
            chances[a] = number(policy["joint"][s][k]) if "joint" in policy else Fraction(1)
            for own, action in zip(policy.get("product", ()), a):
                chances[a] *= number(own[s][action])
    return q, chances


def deviations(expert, i, s, q, chances, slack):
    own = sorted({a[i] for a in q})
    for b, told in product(own, own if expert["concept"] == "correlated" else [None]):
        heard = {a: p for a, p in chances.items() if p and told in (None, a[i])}
        if heard and b != told:
            gain = total((p, q[(*a[:i], b, *a[i + 1 :])] - q[a]) for a, p in heard.items())
            most = limit(slack, s * len(expert["game"]["actions"][i]) + b)
            if most is not None:
                is_unused = not any(p for a, p in chances.items() if a[i] == b)
                yield gain, z3.RealVal(sum(heard.values())), most, is_unused


def are_tied(prior, e, f):
    (i, s, a), (j, t, b) = e, f
    if prior["kind"] == "symmetric":
        s, t = (prior["mirror"][x] if seat == 1 else x for seat, x in ((i, s), (j, t)))
        return s == t and a[i] == b[j] and sorted(a) == sorted(b)
    if prior["kind"] == "common payoff":
        return (s, a) == (t, b)
    return (i, s) == (j, t) and (prior["kind"] == "state-only" or a[i] == b[i])


def norm(xs, which):
    if which == "1":
        return total((1, size(x)) for x in xs)
    largest = z3.RealVal(0)
    for x in xs:
        largest = z3.If(size(x) > largest, size(x), largest)
    return largest


def is_possible(*conditions):
    solver = z3.SimpleSolver()
    solver.add(*conditions)
    answer = solver.check()
    assert answer != z3.unknown
    return answer == z3.sat


def holds(certificate):
    """Whether every claim is true of the games and priors that the certificate states."""
    stated = {key: value for key, value in certificate.items() if key != "proofs"}
    if "claims" in stated:
        stated["claims"] = [own | {"multipliers": None, "ray": None} for own in stated["claims"]]
    return _holds(json.dumps(stated))


@cache
def _holds(text):
    stated = json.loads(text)
    model, known, gains, tables = Model(stated["parameters"]), [], [], []
    for scope in stated["scopes"]:
        tables.append(model.table(scope))
        reward, live = tables[-1]
        model.columns += reward.values()
        equations, own = model.play(scope, reward)
        known += equations + [x == 0 for e, x in reward.items() if e not in live]
        known += [c for p in scope["priors"] for c in model.prior(p, reward, live, model.columns)]
        gains += own
    if stated["kind"] == "inclusion":
        return stated["holds"] == is_inside(model, known + obeyed(gains), stated, tables[0][0])
    return all(is_answered(claim, model, known, gains, *tables[0]) for claim in stated["claims"])


def obeyed(gains):
    return [gain <= chance * most for gain, chance, most, _ in gains]


def is_inside(model, inner, stated, shared):
    outer, own_table = stated["outer"], stated["own_table"]
    reward, live = model.table(outer, None if own_table else shared)
    equations, gains = model.play(outer, reward)
    conditions = obeyed(gains)
    for prior in outer["priors"]:
        rows = model.prior(prior, reward, live, model.columns)
        (equations if own_table and prior["kind"] == "features" else conditions).extend(rows)
    return not is_possible(*inner, *equations, z3.Not(z3.And(conditions)))


def is_answered(claim, model, known, gains, reward, live):
    kind, terms, t = claim["question"]["kind"], sparse(claim["question"]["terms"]), z3.FreshReal()
    unused = [(gain, chance) for gain, chance, _, is_unused in gains if is_unused]
    rules, objective, sign = known + obeyed(gains), z3.RealVal(0), -1
    entries = [j for j, e in enumerate(reward, len(model.theta)) if e in live]
    offsets = [model.columns[j] - terms.get(j, 0) for j in entries]
    if kind in ("maximum", "minimum"):
        objective = total((w, model.columns[j]) for j, w in terms.items())
        sign = 1 if kind == "maximum" else -1
    elif kind == "total margin":
        objective, sign = total((-1, gain) for gain, _ in unused), 1
    elif kind == "margin":
        rules, objective, sign = rules + [gain + chance * t <= 0 for gain, chance in unused], t, 1
    elif kind == "slack":
        rules, objective = [*known, t >= 0, *(gain <= chance * t for gain, chance, *_ in gains)], t
    elif kind in ("1-norm distance", "inf-norm distance"):
        reach = [z3.FreshReal() if kind[0] == "1" else t for _ in offsets]
        rules += [z3.And(-r <= x, x <= r) for x, r in zip(offsets, reach)] + [t >= 0]
        objective = total((1, r) for r in reach) if kind[0] == "1" else t
    if claim["proof"] == "farkas":
        return not is_possible(*rules)
    if claim["proof"] == "ray":  # far beyond any vertex of these small sets
        return is_possible(*rules, sign * objective > 10**400)
    value = number(claim["value"])
    if kind == "squared 2-norm distance":
        point = [sparse(claim["point"]).get(j, 0) - terms.get(j, 0) for j in entries]
        return is_least_square(rules, offsets, point, value)
    attained = is_possible(*rules, objective == value)
    return attained and not is_possible(*rules, sign * objective > sign * value)


def is_least_square(rules, offsets, point, value):
    """The point is a member at that distance, and no member lies nearer along any line from it."""
    is_member = is_possible(*rules, *(x == at for x, at in zip(offsets, point)))
    nearer = total(zip(point, offsets)) < value
    return is_member and sum(at**2 for at in point) == value and not is_possible(*rules, nearer)
