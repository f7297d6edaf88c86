"""Calls start from a problem that is already built. Conditions are in the discount, unless the job
says otherwise; `bonus` is paid to each player for its likeliest action. Their floor is `certify`,
which answers at one point. Pictures are written as PNG.
"""

from fractions import Fraction
from functools import partial

import numpy as np

import mairl
from benchmarks import games
from benchmarks.survey import Floor, job
from mairl import catalog
from mairl.grids import GridWorld
from mairl.teaching import grade

TITLE = "Formulas, explanations and pictures"


def problem_of(arrays):
    return mairl.Problem(*arrays.problem())


def _one_line(_):
    from matplotlib.figure import Figure

    def draw():
        figure = Figure(figsize=(6.4, 4.6))
        figure.add_subplot().plot([0, 1])
        figure.savefig("floor.png", dpi=150, bbox_inches="tight")

    return draw


CERTIFY = Floor("`certify`", lambda arrays: partial(mairl.certify, *problem_of(arrays)))
ONE_LINE = Floor("matplotlib, one line", _one_line)
FORMULAS = (
    "Each value is a polynomial with a coefficient for every state, each as long as the exact"
    " value at one point, and those that are shown are factored. Over 150 states are refused."
)


@job(
    "`conditions`",
    covers="mairl.conditions Conditions.intervals Conditions.needed Conditions.holds",
    sizes=(2, 5, 50),
    floor=CERTIFY,
    reason=FORMULAS,
)
def conditions(arrays):
    problem = problem_of(arrays)

    def run():
        result = mairl.conditions(problem, "discount")
        return repr(result), result.intervals, result.holds()

    return run


@job(
    "`conditions` from the start",
    covers="Conditions.is_empty Conditions.example",
    sizes=(1, 3, 30),
    floor=CERTIFY,
    reason=FORMULAS,
)
def from_start(arrays):
    game, policy, reward = arrays.problem()
    problem = mairl.Problem(game.replace(start=0), policy, reward)

    def run():
        result = mairl.conditions(problem, "discount", from_start=True)
        return repr(result), result.is_empty or result.example()

    return run


@job(
    "`conditions` in the discount and the bonus, and `implies`",
    covers="Conditions.implies Conditions.follows_from Conditions.every",
    sizes=(1, 2, 20),
    floor=CERTIFY,
    reason="Every gain is a polynomial that FLINT factors, and z3 is asked of each small one"
    " whether it follows from the others.",
)
def two_unknowns(arrays):
    problem = arrays.parametric()

    def run():
        result = mairl.conditions(problem, ["patience", "bonus"], timeout=5)
        return repr(result), result.implies("patience < 1"), result.follows_from("patience < 0")

    return run


@job(
    "conditions as SymPy objects and SMT-LIB",
    covers="Conditions.values Conditions.advantages Conditions.relation Conditions.valid"
    " Conditions.to_smtlib Conditions.set Condition.gain Condition.relation",
    sizes=(1, 1, 10),
    floor=CERTIFY,
    reason="There is a factored formula for every value and deviation, and SymPy takes most of the"
    " time, in building their terms.",
)
def as_sympy(arrays):
    result = mairl.conditions(problem_of(arrays), "discount")
    parts = ("values", "advantages", "relation", "valid", "set")
    return lambda: ([getattr(result, part) for part in parts], result.to_smtlib())


@job(
    "`explain`, in all four formats",
    covers="mairl.explain Explanation.render Explanation.save",
    sizes=(3, 10, 100),
    floor=CERTIFY,
    reason="Up to 12 states it writes out every equation, four times. Beyond that it finds every"
    " player's exact values, where `certify` needs one player's.",
)
def explain(arrays):
    problem = problem_of(arrays)

    def run():
        explanation = mairl.explain(problem)
        for suffix in ("txt", "md", "tex", "html"):
            explanation.save(f"working.{suffix}")

    return run


@job(
    "`plot` of the states",
    covers="mairl.plot",
    sizes=(3, 100, 1000),
    floor=ONE_LINE,
    reason="A picture of 12 states is several times the floor's size, and has over a hundred"
    " arrows. Most of the time is matplotlib's.",
)
def states(arrays):
    return partial(mairl.plot, problem_of(arrays), kind="states", output="plot.png")


@job(
    "`plot` of the gap",
    covers="mairl.plot",
    sizes=(3, 10, 100),
    floor=ONE_LINE,
    reason="The curve is 25 to about 60 certifications, and up to 30 states the exact set is found"
    " as well.",
)
def gap(arrays):
    return partial(mairl.plot, problem_of(arrays), unknown="discount", output="plot.png")


@job(
    "`plot` of a region",
    covers="mairl.plot",
    sizes=(1, 1, 10),
    floor=ONE_LINE,
    reason="The sides are conditions in two unknowns, which are found exactly and thinned out by"
    " z3.",
)
def region(arrays):
    return partial(mairl.plot, arrays.parametric(), unknown="patience,bonus", output="plot.png")


def against(actions, change=lambda arrays: arrays, states=1):
    """Games in which the second player has this many actions, and the first has `size`."""
    return lambda size: problem_of(change(games.standard(states, (size, actions))))


def tangents(size):
    """Each action is the best against some mixture."""
    payoffs = [[k * (2 * size - k), -k * k] for k in range(size)]
    return mairl.normal_form(payoffs, np.zeros((size, 2), dtype=int))


@job(
    "`plot` of best responses",
    covers="mairl.plot",
    sizes=(2, 100, 1000),
    floor=ONE_LINE,
    unit="actions",
    shapes={
        "against 2 actions": against(2),
        "against 3 actions": against(3),
        "floats": against(3, games.with_unrounded_floats),
        "large denominators": against(2, games.with_large_denominators),
        "in one of 30 states": against(2, states=30),
        "every action is best": tangents,
    },
    reason="The mixtures against which each action is best are found exactly, and the picture has"
    " a legend and more to draw.",
)
def responses(problem):
    return partial(mairl.plot, problem, kind="responses", output="plot.png")


def walk(width, height):
    world = GridWorld(width, height, starts=[0, width - 1], goals=[width * height - 1, 0])
    return world, "uniform"


def sampling_runs(count):
    simulator = mairl.Simulator(*games.standard(3).problem()[:2])
    return [[mairl.uniform_sampling(simulator, epsilon=1, delta=0.1, seed=k) for k in range(count)]]


@job(
    "`plot` of grid paths and of sampling progress",
    covers="mairl.plot",
    sizes=(1, 3, 30),
    floor=ONE_LINE,
    unit="rows or runs",
    shapes={"paths": lambda size: walk(3, size), "progress": sampling_runs},
    reason="The time is matplotlib's: it sets the labels of log axes as mathematics, and lays out"
    " a label for every cell or run.",
)
def paths_and_progress(subject):
    return partial(mairl.plot, *subject, output="plot.png")


def punishment(*actions, noise=None):
    def build(rounds):
        payoffs = np.random.default_rng(0).integers(-9, 10, (len(actions), *actions))
        strategy = catalog.automata.limited_punishment(rounds)
        return partial(
            catalog.repeated, mairl.normal_form(*payoffs), strategy, discount=0.9, noise=noise
        )

    return build


def _reading(build):
    return partial(mairl.loads, mairl.dumps(build(), "json"), "json")


@job(
    "`catalog.repeated`",
    covers="mairl.catalog.repeated mairl.catalog.automata",
    sizes=(2, 15, 150),
    floor=Floor("reading the result from JSON", _reading),
    unit="rounds of punishment",
    shapes={
        "2x2": punishment(2, 2),
        "noise": punishment(2, 2, noise=0.1),
        "5x5 and noise": punishment(5, 5, noise=0.1),
        "5 players and noise": punishment(2, 2, 2, 2, 2, noise=0.1),
        "500 actions": punishment(500, 2),
    },
    reason="Each automaton is stepped through every joint action in every state, before the result"
    " is read as a file would be.",
)
def repeated(build):
    return build


def _reading_all(names):
    texts = [mairl.dumps(catalog.get(name), "json") for name in names]
    return lambda: [mairl.loads(text, "json") for text in texts]


@job(
    "`catalog.get` and `describe`",
    covers="mairl.catalog.get mairl.catalog.describe mairl.catalog.names mairl.catalog.summaries",
    sizes=(1, 2, 20),
    floor=Floor("reading them from JSON", _reading_all),
    unit="games",
    shapes={"the catalogue": lambda size: catalog.names()[:size]},
)
def catalogue(names):
    return lambda: (catalog.summaries(), list(map(catalog.get, names)))


@job(
    "`grade`",
    covers="mairl.teaching.grade",
    sizes=(3, 100, 1000),
    floor=Floor("`Fraction`", lambda answer: lambda: Fraction(answer) == Fraction(1, 3)),
    unit="digits",
    shapes={
        "fraction": lambda size: f"{'1' * size}/{'7' * size}",
        "decimal": lambda size: "0." + "3" * size,
    },
)
def marking(answer):
    return partial(grade, answer, Fraction(1, 3))
