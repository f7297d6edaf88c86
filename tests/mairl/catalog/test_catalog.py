"""Each game's known answer, and the builder of repeated games."""

from fractions import Fraction
from itertools import product

import pytest
import sympy
from sympy import FiniteSet, Interval, Rational, oo

import mairl
from mairl import InputError, TooLarge, catalog, certify, conditions, equilibria
from mairl.catalog import Automaton, automata, repeated

DILEMMA = catalog.prisoners_dilemma()


def from_(low):
    return Interval.Ropen(sympy.sympify(low), 1)


@pytest.mark.parametrize("name", catalog.names())
def test_every_game_has_an_answer_and_a_source_and_survives_a_file(name):
    assert "\nAnswer: " in catalog.describe(name) and "\nSource: " in catalog.describe(name)
    if not name.startswith(("grid", "hu-")):
        assert mairl.loads(mairl.dumps(catalog.get(name))) == catalog.get(name)


@pytest.mark.parametrize(
    ("name", "settings", "unknown", "expected"),
    [
        ("matching-pennies", {}, "p", FiniteSet(Rational(1, 2))),
        ("matching-pennies", {"prize": 7}, "q", FiniteSet(Rational(2, 10))),
        ("rock-paper-scissors", {}, "win", Interval(-oo, oo)),
        ("prisoners-dilemma", {"sucker": -2}, "punishment", Interval(-2, oo)),
        ("battle-of-the-sexes", {}, "favourite", FiniteSet(2)),
        ("stag-hunt", {"hare": 1}, "p", FiniteSet(0, Rational(1, 4), 1)),
        ("entry", {"cost": 5}, "p", FiniteSet(Rational(10 - 5, 10 - 2))),
        ("grudge", {}, "patience", from_("4/7")),
        ("big-match", {}, "patience", from_(0)),
        ("big-match", {"patience": "1/2"}, "risk", FiniteSet(Rational(1, 3))),
        ("pricing", {}, "patience", from_("4/7")),
        ("pricing", {"luck": "1/3"}, "patience", from_(Rational(12, 12 + 8))),
        ("grim-trigger", {}, "patience", from_("1/2")),
        ("tit-for-tat", {}, "patience", sympy.EmptySet),
        ("win-stay-lose-shift", {}, "patience", from_("1/2")),
        ("win-stay-lose-shift", {"temptation": 5}, "patience", sympy.EmptySet),
        ("limited-punishment", {}, "patience", from_("(sqrt(5) - 1)/2")),
    ],
)
def test_known_answers(name, settings, unknown, expected):
    assert conditions(catalog.get(name, **settings), unknown).set == expected


@pytest.mark.parametrize(
    ("name", "count"),
    [
        *[(name, 1) for name in ("matching-pennies", "rock-paper-scissors", "prisoners-dilemma")],
        *[(name, 3) for name in ("battle-of-the-sexes", "stag-hunt", "chicken", "entry")],
    ],
)
def test_how_many_equilibria(name, count):
    game, _, reward = catalog.get(name)
    found = equilibria(game, reward)
    assert found.complete and len(found) == count


def test_known_values():
    assert certify(*catalog.rock_paper_scissors(win=7)).values[0][0] == Fraction(7 - 1, 3)
    assert certify(*catalog.big_match(patience="3/4")).values[0][0] == 2
    game, _, reward = chicken = catalog.chicken()
    assert certify(*chicken, concept="correlated").values.tolist() == [[5], [5]]
    assert Fraction(14, 3) in [each.values[0][0] for each in equilibria(game, reward)]
    assert conditions(chicken, "both", concept="correlated").set == Interval(0, Rational(1, 2))


def test_the_only_equilibrium_is_irrational():
    problem = catalog.irrational()
    assert 0 < certify(*problem).gap < Fraction(1, 10**5)
    unique = ["12*q^2 + 13*q = 9", "p*(7*q + 2) = 9*q - 1", "r*(q + 1) = 2 - 3*q"]
    result = conditions(problem, ["p", "q", "r"])
    assert result.implies(unique) and result.follows_from(unique)


@pytest.mark.parametrize(
    ("discount", "reward", "threshold", "is_perfect"),
    [
        ("1/2", 32, "18/25", False),
        ("1/2", 40, "2/5", True),
        ("1/2", 48, "2/25", True),
        ("3/4", 32, "18/25", True),
        ("3/4", 40, "2/5", True),
        ("3/4", 48, "2/25", True),
    ],
)
def test_the_treatments_of_dal_bo_and_frechette(discount, reward, threshold, is_perfect):
    stage = catalog.prisoners_dilemma(temptation=50, reward=reward, punishment=25, sucker=12)
    problem = repeated(stage, "grim trigger", discount=discount)
    assert conditions(problem, "patience").set == from_(threshold)
    assert certify(*problem).is_nash == is_perfect


@pytest.mark.parametrize(("reward", "threshold"), [(32, "31/38"), (40, "23/38"), (48, "15/38")])
def test_where_grim_trigger_is_risk_dominant(reward, threshold):
    stage = catalog.prisoners_dilemma(temptation=50, reward=reward, punishment=25, sucker=12)

    def against_a_coin_toss(own):
        meetings = (repeated(stage, [own, other], discount=0.5) for other in rivals)
        return sum(next(iter(conditions(m, "patience").values["row"].values())) for m in meetings)

    rivals = ["grim-trigger", "always-defect"]
    assert sympy.solve(against_a_coin_toss(rivals[0]) - against_a_coin_toss(rivals[1])) == [
        Rational(threshold)
    ]


def test_noise_matches_a_sum_over_histories():
    """Tit for tat against win-stay lose-shift, followed move by move."""
    noise, discount, payoffs = Fraction(1, 8), Fraction(1, 100), [[3, 0], [5, 1]]

    def worth(intended, rounds):
        total = 0
        for own, other in product(range(2), repeat=2) if rounds else ():
            slips = (own != intended[0]) + (other != intended[1])
            later = worth((other, other if own == 0 else 1 - other), rounds - 1)
            total += (
                noise**slips * (1 - noise) ** (2 - slips) * (payoffs[own][other] + discount * later)
            )
        return total

    problem = repeated(
        DILEMMA, ["tit-for-tat", "win-stay-lose-shift"], discount=discount, noise=noise
    )
    assert 0 < certify(*problem).values[0][0] - worth((0, 0), 5) < 6 * discount**5


def test_three_players_share_a_public_good():
    pot = [[[[2 * joint.count(0) - 3 * (joint[i] == 0) for joint in product([a], [b], range(2))]
             for b in range(2)] for a in range(2)] for i in range(3)]  # fmt: skip
    problem = repeated(mairl.normal_form(*pot), automata.grim_trigger(), discount=0.9)
    assert conditions(problem, "patience").set == from_(Rational(4 - 3, 4 - 0))


def test_named_actions_mixed_play_and_noise_over_three_actions():
    generous = Automaton(
        {"kind": "rock", "wary": {"rock": "1/3", "paper": "2/3"}},
        [("*", "*", "rock", "kind"), ("*", "*", "*", "wary")],
    )
    problem = repeated(
        catalog.rock_paper_scissors(), [generous, automata.always("rock")], discount=0, noise=0.1
    )
    assert problem.game.states == ("kind/always", "wary/always")
    assert problem.policy[0].tolist() == [[1, 0, 0], [Fraction(1, 3), Fraction(2, 3), 0]]
    assert problem.game.transitions.dense()[0].tolist() == [Fraction(9, 10), Fraction(1, 10)]


@pytest.mark.parametrize(
    ("stage", "strategies", "options", "message"),
    [
        (catalog.grudge(), "tit-for-tat", {}, "one-shot"),
        (DILEMMA, "tit-for-tap", {}, "did you mean 'tit-for-tat'"),
        (DILEMMA, ["tit-for-tat"], {}, "1 were given for 2"),
        (DILEMMA, automata.grim_trigger(defect="defekt"), {}, "did you mean 'defect'"),
        (DILEMMA, Automaton({"a": 0}, [("a", 0, 0, "b")]), {}, "unknown mode 'b'"),
        (DILEMMA, Automaton({"a": 0}, [("a", "b")]), {}, "a move is"),
        (DILEMMA, "tit-for-tat", {"discount": 1}, "below 1"),
        (DILEMMA, "tit-for-tat", {"noise": 2}, "noise: must be a chance from 0 to 1, got 2"),
        (DILEMMA, "always-defect", {"noise": "sucker - 1"}, "noise: must be a chance"),
        (DILEMMA, "tit-for-tat", {"noise": "lots"}, "noise: unknown parameter 'lots'"),
        (DILEMMA, "tit-for-tat", {"discount": None}, "discount: expected a number"),
        (DILEMMA, Automaton({"a": 0}, 5), {}, "a move is"),
        (DILEMMA, Automaton({"a": 0}, [(["a"], 0, 0, "a")]), {}, "unknown mode"),
    ],
)
def test_bad_input(stage, strategies, options, message):
    with pytest.raises(InputError, match=message):
        repeated(stage, strategies, **{"discount": 0.9} | options)


def test_too_many_cases_are_refused():
    stage = mairl.normal_form(*[[[0] * 30] * 30] * 2)
    with pytest.raises(TooLarge, match="cases"):
        repeated(stage, "grim-trigger", discount=0.9, noise=0.1)
