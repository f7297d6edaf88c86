"""Every question starts from the plain arrays and a new set, and its answer is exact.

Most floors are the same question in floats: SciPy builds the rows, and HiGHS solves them.
"""

import json
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

import mairl
from benchmarks import games
from benchmarks.survey import Floor, job
from benchmarks.survey import float_programs as floats
from benchmarks.survey.floors import EXACT_VALUES
from mairl import priors

TITLE = "The feasible set"

SIZES, FEWER, FEW = (2, 5, 50), (1, 3, 30), (1, 2, 20)

LONG = (
    " With floats or large denominators those have thousands of digits, and take most of the time."
)
PROVEN = "The rows are built, and the basis that HiGHS proposes is solved, in exact numbers." + LONG
SEVERAL = "It takes several LPs, each of which is built and proven in exact numbers." + LONG
REDUCED = "The values and each corner are found in exact numbers." + LONG
READ = "Each table is read exactly, and each new set builds its rows in exact numbers."
WORDED = (
    "The rows are built in exact numbers, and each number is put in lowest terms to be printed."
)


def floor(name, work):
    return Floor(name, lambda arrays: partial(work, arrays))


def rewards(arrays, **options):
    game, policy, _ = arrays.problem()
    return mairl.feasible_set(game, policy, **options)


def reward_of(arrays):
    return arrays.reward if arrays.exact is None else arrays.exact[2]


def weights(arrays, *count):
    return np.random.default_rng(1).integers(-9, 10, (*count, *arrays.reward.shape))


def pure(arrays):
    """The same game, with each player's likeliest action."""
    policy = games.with_pure_policy(arrays).policy
    return replace(
        arrays, policy=policy, exact=arrays.exact and (arrays.exact[0], policy, arrays.exact[2])
    )


def hastier(arrays):
    return replace(arrays, discount=arrays.discount * Fraction(99, 100))


def featured(arrays, count):
    return rewards(arrays, prior=priors.features(weights(arrays, count)), slack=1)


def _text(arrays):
    """A line for each row, with each of its numbers printed."""
    lines = []
    for own in floats.rows(arrays):
        matrix = own.matrix
        terms = [f"{x} x{j}" for x, j in zip(matrix.data.tolist(), matrix.indices.tolist())]
        lines += [" + ".join(terms[a:b]) for a, b in zip(matrix.indptr, matrix.indptr[1:])]
    return "\n".join(lines + [f"-1 <= x{j} <= 1" for j in range(arrays.reward.size)])


ROWS = floor("the rows by SciPy", floats.rows)
TEXT = floor("the rows by SciPy, printed", _text)
OPTIMUM = floor("HiGHS", lambda arrays: floats.optimum(arrays, weights(arrays)))


@job(
    "`feasible_set` with every prior, and `&`",
    covers="mairl.feasible_set FeasibleSet.given FeasibleSet.intersection FeasibleSet.parameters "
    + " ".join(f"mairl.priors.{name}" for name in priors.__all__ if name != "parameters"),
    sizes=SIZES,
    floor=ROWS,
    reason=READ,
)
def build(arrays):
    tables = weights(arrays, 2)

    def work():
        known = [priors.zero_sum(), priors.common_payoff(), priors.state_only()]
        known += [priors.own_action_only(), priors.bounds(0), priors.known(reward_of(arrays))]
        known += [priors.features(tables), priors.ball(1), priors.linear(tables[0], low=0)]
        known += [priors.parameter_bounds({"theta0": (0, 1)})]
        known += [priors.symmetric()] * (len(set(arrays.actions)) == 1)
        plain = rewards(arrays)
        return (plain & plain.given(known)).parameters

    return work


@job(
    "`conditions`",
    covers="FeasibleSet.conditions",
    sizes=SIZES,
    floor=TEXT,
    reason="Each condition is an object, with its names looked up and its limits in lowest terms.",
)
def conditions(arrays):
    return lambda: rewards(arrays, bound=1).conditions


VALUES = "The floor is one solve of a ready matrix. This also reads the game and builds every row."


@job(
    "`membership`", covers="FeasibleSet.membership", sizes=SIZES, floor=EXACT_VALUES, reason=VALUES
)
def membership(arrays):
    return lambda: rewards(arrays).membership(reward_of(arrays))


@job(
    "`decompose`, `compose` and `advantages`",
    covers="FeasibleSet.decompose FeasibleSet.compose FeasibleSet.advantages",
    sizes=SIZES,
    floor=EXACT_VALUES,
    reason=VALUES,
)
def forms(arrays):
    def work():
        own = rewards(arrays)
        return own.decompose(own.compose(free=reward_of(arrays)))

    return work


@job(
    "`matrix`",
    covers="FeasibleSet.matrix",
    sizes=FEW,
    floor=EXACT_VALUES,
    reason="It inverts the matrix that the floor solves once, and fills a dense exact table.",
)
def matrix(arrays):
    return lambda: rewards(arrays).matrix(1)


@job(
    "`maximize`",
    covers="FeasibleSet.maximize FeasibleSet.minimize",
    sizes=SIZES,
    floor=OPTIMUM,
    reason=PROVEN,
)
def maximize(arrays):
    return lambda: rewards(arrays, bound=1).maximize(weights(arrays)).reward


@job(
    "`maximize`, zero-sum",
    covers="FeasibleSet.maximize",
    sizes=FEWER,
    floor=floor("HiGHS", lambda arrays: floats.zero_sum_optimum(arrays, weights(arrays))),
    reason=PROVEN,
)
def zero_sum(arrays):
    return lambda: rewards(arrays, bound=1, prior="zero-sum").maximize(weights(arrays)).reward


def _solved(arrays):
    return rewards(arrays, bound=1).maximize(weights(arrays))


def _reread(arrays):
    data = _solved(arrays).certificate
    return lambda: json.loads(json.dumps(data))


@job(
    "writing and checking an optimum's certificate",
    covers="mairl.check",
    sizes=SIZES,
    floor=Floor("its JSON, written and read", _reread),
    reason="The checker derives every row again, and does its sums in plain Python.",
)
def certificate(arrays):
    best = _solved(arrays)

    def work():
        assert mairl.check(best.certificate).valid

    return work


@job(
    "`ranges` of 4 feature weights",
    covers="FeasibleSet.range FeasibleSet.ranges",
    sizes=SIZES,
    floor=floor(
        "HiGHS, 8 LPs",
        lambda a: floats.over_features(a, weights(a, 4), [*np.eye(4), *-np.eye(4)]),
    ),
    reason=REDUCED,
)
def ranges(arrays):
    return lambda: featured(arrays, 4).ranges()


def _around(arrays):
    corners = max(3, len(featured(arrays, 2).vertices().vertices))
    angles = np.linspace(0, 2 * np.pi, 2 * corners, endpoint=False)
    directions = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    return partial(floats.over_features, arrays, weights(arrays, 2), directions)


AROUND = Floor("HiGHS, an LP for each corner and side", _around)


@job(
    "`vertices` over 2 feature weights",
    covers="FeasibleSet.vertices FeasibleSet.project",
    sizes=FEW,
    floor=AROUND,
    reason=REDUCED,
)
def vertices(arrays):
    return lambda: featured(arrays, 2).vertices()


@job(
    "`hausdorff` over 2 feature weights",
    covers="FeasibleSet.hausdorff",
    sizes=FEW,
    floor=AROUND,
    reason="It lists the corners of both sets, and then finds the exact nearest member to"
    " several of them, whose numbers are long.",
)
def hausdorff(arrays):
    def work():
        known = [priors.features(weights(arrays, 2)), priors.ball(1)]
        one, other = (rewards(each, prior=known, slack=1) for each in (arrays, hastier(arrays)))
        return one.hausdorff(other)

    return work


@job(
    "`conflict` and `least_slack` of a known reward",
    covers="FeasibleSet.conflict FeasibleSet.is_empty FeasibleSet.any_member"
    " FeasibleSet.least_slack",
    sizes=FEWER,
    floor=floor("HiGHS, the least slack", floats.least_slack),
    reason=SEVERAL,
)
def conflict(arrays):
    def work():
        own = rewards(arrays, prior=priors.known(reward_of(arrays)))
        return own.conflict(), own.least_slack()

    return work


@job(
    "`max_margin`",
    covers="FeasibleSet.max_margin",
    sizes=SIZES,
    floor=floor("HiGHS", lambda arrays: floats.margin(pure(arrays))),
    reason=PROVEN,
)
def max_margin(arrays):
    return lambda: rewards(pure(arrays), bound=1).max_margin().reward


def _nearest(norm, least, sizes=SIZES, reason=PROVEN):
    @job(
        f"`nearest`, {norm}-norm",
        covers="FeasibleSet.nearest",
        sizes=sizes,
        floor=least,
        reason=reason,
    )
    def prepare(arrays):
        return lambda: rewards(arrays).nearest(reward_of(arrays), norm=norm).reward

    return prepare


nearest_1 = _nearest(1, floor("HiGHS", floats.nearest_1))
nearest_2 = _nearest(
    2,
    floor("one projection by SciPy", floats.projection),
    FEWER,
    "It finds the right face in floats, and projects on it in exact numbers." + LONG,
)
nearest_inf = _nearest("inf", floor("HiGHS", floats.nearest_inf))


@job(
    "`dimension` and `unidentifiable`",
    covers="FeasibleSet.dimension FeasibleSet.unidentifiable",
    sizes=SIZES,
    floor=ROWS,
    reason=READ,
)
def dimension(arrays):
    def work():
        own = rewards(arrays, bound=1)
        return own.dimension, own.unidentifiable().dimension

    return work


@job(
    "`sample(3)`",
    covers="FeasibleSet.sample",
    sizes=FEWER,
    floor=floor("HiGHS, 3 LPs", lambda a: [floats.optimum(a, w) for w in weights(a, 3)]),
    reason=SEVERAL,
)
def sample(arrays):
    return lambda: rewards(arrays, bound=1).sample(3)


EACH = "HiGHS, an LP for each condition"


@job(
    "`issubset`, in another game",
    covers="FeasibleSet.issubset",
    sizes=FEW,
    floor=floor(EACH, lambda arrays: floats.each_advantage(arrays, hastier(arrays))),
    reason="Each condition's bound is confirmed in exact numbers.",
)
def issubset(arrays):
    return lambda: rewards(arrays, bound=1) <= rewards(hastier(arrays), slack=1)


@job(
    "`worst_gap` of another policy",
    covers="FeasibleSet.worst_gap",
    sizes=FEW,
    floor=floor(EACH, lambda arrays: floats.each_advantage(arrays, pure(arrays))),
    reason="It also climbs towards the worst reward by exact LPs and best responses, and in"
    " a small game it takes an exact LP for each promising deviation.",
)
def worst_gap(arrays):
    policy = pure(arrays).policy
    return lambda: rewards(arrays, bound=1).worst_gap(policy)


@job(
    "`to_pulp`, solved and written as an LP file",
    covers="FeasibleSet.to_pulp PulpModel.expression PulpModel.solve PulpModel.dumps",
    sizes=FEW,
    floor=OPTIMUM,
    reason="PuLP keeps an object for each variable and row, and the answer is found again exactly.",
)
def pulp_model(arrays):
    def work():
        model = rewards(arrays, bound=1).to_pulp()
        model.problem.setObjective(model.expression(weights(arrays)))
        return model.solve(), model.dumps()

    return work


@job(
    "`smtlib` and `nash_smtlib`",
    covers="FeasibleSet.smtlib Formula.smtlib mairl.feasible.nash_smtlib",
    sizes=SIZES,
    floor=floor("the rows by SciPy, printed twice", lambda arrays: (_text(arrays), _text(arrays))),
    reason=WORDED,
)
def smtlib(arrays):
    return lambda: (
        rewards(arrays, bound=1).smtlib(),
        mairl.feasible.nash_smtlib(*arrays.problem()),
    )


@job(
    "`find` over one parameter, in one set and not another",
    covers="FeasibleSet.formula Formula.find mairl.priors.parameters",
    sizes=FEW,
    floor=EXACT_VALUES,
    reason="It finds the ends of both sets by exact LPs, and z3 then reads a row for each entry.",
)
def find(arrays):
    problem = arrays.parametric()
    within = partial(mairl.feasible_set, problem, unknown="bonus")
    return lambda: (within(slack=30) & ~within(slack=1)).find()
