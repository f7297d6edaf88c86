"""Every call starts from the plain arrays, and ends with proven gaps. One-shot games have shapes of
their own, and a size counts their joint actions. Listing all equilibria takes time exponential in
the size, so `supports` has smaller steps between its sizes. No peer solves a Markov game of these
sizes in the time allowed, so those floors are simpler problems on the same arrays.
"""

from dataclasses import replace
from fractions import Fraction
from math import isqrt, prod

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import block_diag
from scipy.special import softmax

import mairl
from benchmarks import games
from benchmarks.shapes import SHAPES
from benchmarks.suites.equilibria import correlated_in_floats, lrsnash
from benchmarks.survey import Floor, job

TITLE = "Finding equilibria"
STATES = (3, 20, 200)
TEMPERATURE = 3


def _solving(arrays, **options):
    def call():
        reward = arrays.reward if arrays.exact is None else arrays.exact[2]
        return _finished(mairl.equilibria(arrays.game(), reward, timeout=None, **options))

    return call


def _solving_once(payoffs, **options):
    def call():
        game, _, reward = mairl.normal_form(*payoffs)
        return _finished(mairl.equilibria(game, reward, timeout=None, **options))

    return call


def _finished(found):
    if found.stopped or not found.converged:
        raise mairl.Undecided(repr(found))
    return found


# One-shot games


def _payoffs(*counts, spread=1000):
    return np.random.default_rng(0).integers(spread, size=(len(counts), *counts))


def _square(size, **options):
    return _payoffs(isqrt(size), isqrt(size), **options)


def _cyclic(size):
    """One player gains by matching the other, who gains by being a step ahead: none is pure."""
    first, second = _square(size)
    steps = np.arange(len(first))
    ahead = 1000 * np.equal.outer(steps, (steps + 1) % len(steps))
    return np.array([first + ahead, second + 1000 * np.eye(len(steps), dtype=int)])


PAIRS = {
    "square": _square,
    "payoffs 0 and 1": lambda size: _square(size, spread=2),
    "cyclic": _cyclic,
    "long and thin": lambda size: _payoffs(max(2, size // 3), 3),
    "floats": lambda size: np.random.default_rng(0).random(_square(size).shape),
    "large denominators": lambda size: _square(size, spread=10**10) * Fraction(1, 10**9 + 7),
}
GROUPS = {
    **PAIRS,
    "3 players": lambda size: _payoffs(*[max(2, round(size ** (1 / 3)))] * 3),
    "5 players": lambda size: _payoffs(*[max(2, round(size ** (1 / 5)))] * 5),
}


def _lrsnash(payoffs):
    is_float = payoffs.dtype == float
    whole = mairl.Rationals.of((payoffs * 2**53).astype(int) if is_float else payoffs).common()[0]
    return lambda: lrsnash(whole)


def _best_responses(payoffs):
    def call():
        table = np.asarray(payoffs, float)
        best = [own == own.max(axis=k, keepdims=True) for k, own in enumerate(table)]
        return np.argwhere(np.all(best, axis=0))

    return call


BEST_RESPONSES = Floor("finding the pure equilibria with NumPy", _best_responses)


@job(
    "`vertices`",
    covers="mairl.equilibria",
    sizes=(4, 20, 200),
    unit="joint actions",
    shapes=PAIRS,
    floor=Floor("lrsnash", _lrsnash),
)
def vertices(payoffs):
    return _solving_once(payoffs, method="vertices")


@job(
    "a list's text, `components`, `convex_sets` and `to_smtlib`",
    covers="mairl.Equilibria mairl.Equilibrium",
    sizes=(4, 20, 200),
    unit="joint actions",
    shapes=PAIRS,
    floor=Floor("finding the list", vertices.prepare),
)
def details(payoffs):
    found = vertices.prepare(payoffs)()
    return lambda: (repr(found), found.convex_sets, found.to_smtlib(), found[-1].certificate)


@job(
    "`lemke-howson`",
    covers="mairl.equilibria",
    sizes=(25, 4000, 40_000),
    unit="joint actions",
    shapes=PAIRS,
    floor=BEST_RESPONSES,
    reason=(
        "The floor neither pivots nor proves. Floats and Fractions are first read exactly, at"
        " a few microseconds an entry, which then takes most of the time."
    ),
)
def lemke_howson(payoffs):
    return _solving_once(payoffs, method="lemke-howson")


@job(
    "`pure`, one-shot",
    covers="mairl.equilibria",
    sizes=(25, 1000, 10_000),
    unit="joint actions",
    shapes=GROUPS,
    floor=BEST_RESPONSES,
    reason=(
        "Floats and Fractions are first read exactly, entry by entry. Each equilibrium is"
        " then checked and made an object, in about 0.2 ms, and payoffs of 0 and 1 have"
        " thousands."
    ),
)
def pure_once(payoffs):
    return _solving_once(payoffs, method="pure")


def _matrix_values(tables):
    """The values of zero-sum games [game, row, column], by one linear program."""
    count, rows, columns = tables.shape
    cost, total = np.append(np.zeros(rows), -1), np.append(np.ones(rows), 0)[None]
    return linprog(
        np.tile(cost, count),
        block_diag([np.column_stack([-each.T, np.ones(columns)]) for each in tables]),
        np.zeros(count * columns),
        block_diag([total] * count),
        np.ones(count),
        bounds=([(0, None)] * rows + [(None, None)]) * count,
    ).x[rows :: rows + 1]


@job(
    "`lp`, zero-sum",
    covers="mairl.equilibria",
    sizes=(25, 1000, 10_000),
    unit="joint actions",
    shapes=PAIRS,
    floor=Floor("HiGHS", lambda payoffs: lambda: _matrix_values(payoffs[:1].astype(float))),
    reason=(
        "HiGHS's basis is then solved and checked exactly, in numbers that grow with the"
        " support. Unrounded floats make them longest."
    ),
)
def minimax(payoffs):
    return _solving_once([payoffs[0], -payoffs[0]], method="lp")


def _best_joint_play(concept):
    def floor(payoffs):
        return lambda: correlated_in_floats(payoffs.astype(float), coarse=concept == "coarse")

    @job(
        f"`lp`, {concept}",
        covers="mairl.equilibria",
        sizes=(9, 50, 500),
        unit="joint actions",
        shapes=GROUPS,
        floor=Floor("HiGHS", floor),
    )
    def prepare(payoffs):
        return _solving_once(payoffs, concept=concept)

    return prepare


correlated, coarse = _best_joint_play("correlated"), _best_joint_play("coarse")


# All equilibria of small games


def _tiny(size, actions=(2, 2), **options):
    """A game with about `size` supports."""
    each = prod(2**count - 1 for count in actions)
    return games.standard(max(1, round(np.log(size) / np.log(each))), actions, **options)


def _one_shot(actions):
    return games.standard(1, actions, discount=Fraction(0))


TINY = {
    "standard": _tiny,
    "chain": lambda size: games.chain(_tiny(size).reward.shape[1]),
    "one successor": lambda size: _tiny(size, successors=1),
    "γ = 0.9999": lambda size: _tiny(size, discount=Fraction(9999, 10000)),
    "floats": lambda size: games.with_unrounded_floats(_tiny(size)),
    "large denominators": lambda size: games.with_large_denominators(_tiny(size)),
    "pure equilibrium": lambda size: games.with_strict_equilibrium(_tiny(size)),
    "mixed equilibrium": lambda size: games.with_ties(_tiny(size)),
    "one-shot, 3 players": lambda size: _one_shot([round(np.log2(size ** (1 / 3) + 1))] * 3),
    "one-shot, 2 actions": lambda size: _one_shot([2] * round(np.log(size) / np.log(3))),
}


def _a_solve_for_each_support(arrays):
    import flint

    states = arrays.reward.shape[1]
    size = states * sum(arrays.actions)
    matrix = flint.fmpz_mat(np.random.default_rng(0).integers(1000, size=(size, size)).tolist())
    right = flint.fmpz_mat([[1]] * size)
    count = prod(2**count - 1 for count in arrays.actions) ** states
    return lambda: [matrix.solve(right) for _ in range(count)]


@job(
    "`supports`",
    covers="mairl.equilibria",
    sizes=(9, 60, 400),
    unit="supports",
    shapes=TINY,
    floor=Floor("one linear solve by FLINT for each support", _a_solve_for_each_support),
    reason=(
        "A support's conditions are polynomials, not a linear system. Each that dominance"
        " leaves is built and bisected, in about a millisecond, and each irrational root is"
        " identified by lattice reduction."
    ),
)
def supports(arrays):
    return _solving(arrays, method="supports")


def _values_of_pure_policies(arrays):
    """One evaluation for each pure policy of all players but the one with the most."""
    states, joint = arrays.reward.shape[1], prod(arrays.actions)
    count = (joint // max(arrays.actions)) ** states

    def call():
        moves = float(arrays.discount) * arrays.transitions.toarray()
        rows = np.arange(states) * joint + np.random.default_rng(0).integers(joint, size=(count, 1))
        return np.linalg.solve(np.eye(states) - moves[rows], arrays.reward[0].ravel()[rows, None])

    return call


@job(
    "`pure`, Markov",
    covers="mairl.equilibria",
    sizes=(1, 2, 20),
    floor=Floor("the values of the others' pure policies by NumPy", _values_of_pure_policies),
    reason=(
        "The search is exponential in the states, and refuses more than 10^9 policies. Each"
        " policy of the others needs a best response, not one evaluation, and each candidate"
        " is certified."
    ),
)
def pure(arrays):
    return _solving(arrays, method="pure")


# Larger Markov games


def _stage_games(arrays, values):
    ahead = float(arrays.discount) * (arrays.transitions @ values)
    return arrays.reward + ahead.T.reshape(arrays.reward.shape)


def _team_iteration(arrays):
    def call():
        states = arrays.reward.shape[1]
        total, values, change = arrays.reward.sum(axis=0).ravel(), np.zeros(states), np.inf
        while change > 1e-10:
            worth = total + float(arrays.discount) * (arrays.transitions @ values)
            worth = worth.reshape(states, -1).max(axis=1)
            change, values = np.ptp(worth - values), worth - worth[0]

    return call


@job(
    "`path`",
    covers="mairl.equilibria",
    sizes=STATES,
    floor=Floor("value iteration for the best joint play", _team_iteration),
    reason=(
        "The floor is a contraction, while finding an equilibrium is PPAD-hard: it takes some"
        " dozens to hundreds of Newton steps, each a linear system in all states. With three"
        " players or more, stage games are not linear and upset each other more, so the"
        " search starts afresh many times, and a hundred states can pass the cap."
    ),
)
def path(arrays):
    return _solving(arrays, method="path")


def _opposed(arrays):
    reward = arrays.reward[0] if arrays.exact is None else arrays.exact[2][0]
    exact = arrays.exact and (*arrays.exact[:2], [reward, -reward])
    return replace(arrays, reward=np.stack([arrays.reward[0], -arrays.reward[0]]), exact=exact)


@job(
    "`shapley`",
    covers="mairl.equilibria",
    sizes=STATES,
    shapes={name: shape for name, shape in SHAPES.items() if name != "5 players"},
    floor=Floor(
        "one sweep of value iteration by HiGHS",
        lambda arrays: lambda: _matrix_values(arrays.reward[0]),
    ),
    reason=(
        "The floor is one sweep of the many that it would need. Ours are several Newton"
        " steps, then exact residuals and the proof, which take some 20 ms even in a tiny"
        " game."
    ),
)
def shapley(arrays):
    return _solving(_opposed(arrays), method="shapley")


def _soft_iteration(arrays):
    """Damped soft responses, which need not converge, nor to the first equilibrium on the curve."""
    players, states = arrays.reward.shape[:2]

    def call():
        policy = [np.full((states, count), 1 / count) for count in arrays.actions]
        values = np.zeros((states, players))
        for _ in range(200):
            stages, change = _stage_games(arrays, values), 0.0
            for i, table in enumerate(stages):
                for k in reversed(range(players)):
                    if k != i:
                        table = np.einsum(
                            "s...a,sa->s...", np.moveaxis(table, k + 1, -1), policy[k]
                        )
                step = softmax(table / TEMPERATURE, axis=1) - policy[i]
                policy[i] = policy[i] + 0.7 * step
                values[:, i], change = np.vecdot(policy[i], table), max(change, np.abs(step).max())
            if change < 1e-12:
                break

    return call


def _soft(method):
    @job(
        f"`{method}`, τ = {TEMPERATURE}",
        covers="mairl.equilibria",
        sizes=STATES,
        floor=Floor("up to 200 sweeps of soft responses in NumPy", _soft_iteration),
        reason=(
            "Following the curve from uniform play takes a linear system in all states at each of"
            " up to a hundred steps, and the Nash gap is then proven. The floor stops at any fixed"
            " point, or at none."
        ),
    )
    def prepare(arrays):
        return _solving(arrays, method=method, temperature=TEMPERATURE)

    return prepare


logit, entropy = _soft("logit"), _soft("entropy")
