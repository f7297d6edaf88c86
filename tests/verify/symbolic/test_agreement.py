"""Substituting numbers into the conditions gives `certify`'s verdict, at and beside every end."""

from fractions import Fraction

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from mairl import InputError, catalog, certify, conditions
from mairl.files.reader import read_problem
from mairl.files.writer import problem_document
from proofs_checks import strategies as cases
from verify.numbers import from_flint

TINY = Fraction(1, 10**12)
NAMES = ["gamma", "bonus", "drift", "tremble"]
BENT = ["{}", "{}", "{0}^2", "{0}/(1 + {0})", "{0}*(1 - 3*{0})"]  # each is 0 at 0


def blend(row, target, weight):
    """A distribution as in a game file, moved towards one outcome."""
    row = row if isinstance(row, dict) else {row: 1}
    moved = {name: f"(1 - {weight})*{chance}" for name, chance in row.items()}
    return moved | {target: f"{moved.get(target, 0)} + {weight}"}


@st.composite
def parametric(draw, joint=False):
    """A problem with parameters in its discount, rewards, transitions and policy."""
    options = {"terminal": True, "unavailable": True, "start": True, "max_players": 2}
    problem = draw(cases.problems(joint=joint, min_actions=2, **options))
    document, game = problem_document(problem), problem.game
    document["parameters"] = dict.fromkeys(NAMES, 0) | {"gamma": game.discount}
    document["discount"] = draw(st.sampled_from(["gamma", "gamma", "gamma/(2 - gamma)"]))
    bonus, drift, tremble = (f"({draw(st.sampled_from(BENT)).format(n)})" for n in NAMES[1:])
    for rule in document["rules"]:
        if "reward" in rule:
            rule["reward"] = [f"{r} + {draw(st.integers(-1, 1))}*{bonus}" for r in rule["reward"]]
        if "next" in rule and draw(st.booleans()):
            rule["next"] = blend(rule["next"], draw(st.sampled_from(game.states)), drift)
    for entries in document.get("joint_policy", {}).values():
        chances = blend({k: each["probability"] for k, each in enumerate(entries)}, 0, tremble)
        for position, entry in enumerate(entries):
            entry["probability"] = chances[position]
    for player, own in document.get("policy", {}).items():
        for state in [state for state in own if draw(st.booleans())]:
            action = draw(st.sampled_from(document["actions"][player]))
            own[state] = blend(own[state], action, tremble)
    return read_problem(document)


def verdict(problem, values, **options):
    """None where the game is not valid."""
    try:
        return certify(*problem.at(**values), **options).is_nash
    except InputError:
        return None


def probes(result):
    points = {Fraction(k, 4) for k in (-4, 0, 1, 2, 3, 4, 9)}
    for end in result.solution.ends + result.domain.ranges[0].ends:
        near = from_flint(end.low) if end.is_rational else end.algebraic.rounded(15)
        points |= {near - TINY, near, near + TINY}
    return sorted(points)


def check_one_unknown(problem, name, **options):
    result = conditions(problem, name, **options)
    for value in probes(result):
        expected = verdict(problem, {name: value}, **options)
        assert (value in result) == bool(expected), value
        if expected is None:
            with pytest.raises(InputError, match="outside the range"):
                result.holds(**{name: value})
        else:
            assert result.holds(**{name: value}) == expected
            assert bool(result.relation.subs(name, value)) == expected


@settings(max_examples=36)
@given(parametric(), st.sampled_from(NAMES), st.booleans())
def test_one_unknown(problem, name, from_start):
    check_one_unknown(problem, name, from_start=from_start)


@settings(max_examples=20)
@given(
    parametric(joint=True),
    st.sampled_from(NAMES),
    st.sampled_from(["correlated", "coarse"]),
    st.booleans(),
)
def test_one_unknown_under_correlated_play(problem, name, concept, from_start):
    check_one_unknown(problem, name, concept=concept, from_start=from_start)


@settings(max_examples=10)
@given(parametric(), st.permutations(NAMES), st.booleans())
def test_two_unknowns_and_their_formulas(problem, names, from_start):
    result = conditions(problem, names[:2], from_start=from_start)
    relation, valid, formulas = result.relation, result.valid, result.values
    for pair in [(0, 0), (0, "1/4"), ("1/5", 0), ("1/4", "1/5"), ("1/2", -1), (1, "2/3")]:
        values = dict(zip(names, map(Fraction, pair)))
        symbols = {sympy.Symbol(name): sympy.Rational(value) for name, value in values.items()}
        expected = verdict(problem, values, from_start=from_start)
        assert bool(valid.xreplace(symbols)) == (expected is not None)
        if expected is not None:
            assert result.holds(**values) == bool(relation.xreplace(symbols)) == expected
            exact = certify(*problem.at(**values))
            substituted = [[v.xreplace(symbols) for v in own.values()] for own in formulas.values()]
            assert substituted == exact.values.tolist()
            gains = [each.gain.xreplace(symbols) for each in result.one_step]
            assert max(gains) == exact.one_step_gap


@st.composite
def two_automata(draw):
    """Cooperation on the path and anything off it, where the start and all states part ways."""

    def automaton():
        modes = st.sampled_from("abc")
        moves = [(mode, "*", other, draw(modes)) for mode in "abc" for other in (0, 1)]
        play = {"a": 0, "b": 1, "c": draw(st.integers(0, 1))}
        return catalog.Automaton(play, [("a", "*", 0, "a"), ("a", "*", 1, "b"), *moves])

    payoffs = {"temptation": draw(st.integers(4, 6)), "sucker": draw(st.integers(-2, 2))}
    stage = catalog.prisoners_dilemma(**payoffs)
    return catalog.repeated(stage, [automaton(), automaton()], discount="4/5")


@settings(max_examples=15)
@given(two_automata(), st.sampled_from(["patience", "patience", "temptation"]))
def test_from_the_start_in_repeated_games(problem, name):
    check_one_unknown(problem, name, from_start=True)
