import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy
import z3
from sympy import Interval, Rational, oo

import mairl
from benchmarks import games
from mairl import InputError, TooLarge, Undecided, catalog, conditions
from mairl.files.reader import read_problem

patience, temptation = sympy.symbols("patience temptation")


def alone(reward, **parameters):
    """One player, who plays the first of two actions; the second pays `reward`."""
    settings = ", ".join(f"{name} = {value}" for name, value in parameters.items())
    return mairl.loads(f"""
        players = ["me"]
        actions.me = ["stay", "go"]
        parameters = {{ {settings} }}
        rules = [{{ actions = ["stay"], reward = [0] }}, {{ reward = ["{reward}"] }}]
        policy.me = "stay"
    """)


def test_the_grudge_by_hand():
    result = conditions(catalog.grudge(), ["patience", "temptation"])
    trust, feud = sympy.symbols("trust feud")
    equations = [3 + patience * trust - trust, 1 + patience * (trust + 3 * feud) / 4 - feud]
    solved = sympy.solve(equations, [trust, feud])
    assert sympy.cancel(result.values["row"]["feud"] - solved[feud]) == 0
    gain = temptation + patience * solved[feud] - solved[trust]
    assert sympy.cancel(result.advantages["col"]["trust"]["defect"] - gain) == 0
    assert str(result.relation) == "temptation <= (12 - patience)/(4 - 3*patience)"
    assert conditions(catalog.grudge(), temptation).set == Interval(-oo, Rational(111, 13))
    assert conditions(catalog.grudge(), "discount").set == Interval.Ropen(Rational(4, 7), 1)


@pytest.mark.parametrize(
    ("reward", "expected"),
    [
        ("x^2 - 2", "[-sqrt(2), sqrt(2)]"),
        ("(x - 1)^2", "{1}"),
        ("x^2 + 1", "{}"),
        ("1/x", "(-oo, 0)"),
        ("(x - 1)*x/x", "(-oo, 0) or (0, 1]"),
        ("-1/(x^2 - 2)^2", "(-oo, -sqrt(2)) or (-sqrt(2), sqrt(2)) or (sqrt(2), oo)"),
        ("x^-1 - 1", "(-oo, 0) or [1, oo)"),
        ("x^5 - x - 1", "(-oo, 1.167303978...]"),
        ("0*x", "(-oo, oo)"),
    ],
)
def test_open_and_closed_ends(reward, expected):
    assert str(conditions(alone(reward, x=3), "x").solution) == expected


def test_an_end_beyond_radicals_is_exact():
    (interval,) = conditions(alone("x^5 - x - 1", x=3), "x").intervals
    x = sympy.Symbol("x")
    assert interval.high == sympy.sympify(interval.data()["high"]) == sympy.CRootOf(x**5 - x - 1, 0)


def test_numbers_too_long_for_python_to_print():
    result = conditions(alone("x - 1e5000 - 1/3", x=0), "x")
    assert result.intervals[0].data()["high"] == "3" + "0" * 4999 + "1/3"
    assert 10**5000 in result and 10**5000 + 1 not in result
    assert "a long fraction" in repr(result)


def test_probabilities_that_must_sum_to_one_tie_the_unknowns():
    text = mairl.dumps(catalog.stag_hunt(p="3/4")).replace('"1 - p"', '"q"')
    problem = mairl.loads(text.replace("[parameters]", '[parameters]\nq = "1/4"'))
    assert str(conditions(problem, "p").solution) == "{3/4}"
    both = conditions(problem, ["p", "q"])
    assert both.holds(p=1, q=0) and not both.holds(p="1/2", q="1/2")
    with pytest.raises(InputError, match="outside the range"):
        both.holds(p=1, q=1)


def test_tit_for_tat_is_nash_from_the_start_and_not_perfect():
    result = conditions(catalog.tit_for_tat(), "patience", from_start=True)
    assert result.set == Interval.Ropen(Rational(2, 3), 1)
    assert not result.perfect
    # Axelrod's two bounds: against defecting for ever, and against defecting every other round.
    general = conditions(catalog.tit_for_tat(), ["patience", "temptation"], from_start=True)
    bounds = ["patience*(temptation - 1) >= temptation - 3", "3*patience >= temptation - 3"]
    assert general.implies(bounds) and general.follows_from(bounds)


def test_implications_between_strategies():
    names, order = ["patience", "temptation"], "temptation > 3"
    grim = conditions(catalog.grim_trigger(), names, assume=order)
    brief = conditions(catalog.limited_punishment(), names[::-1], assume=order)
    assert brief.implies(grim).holds is True
    converse = grim.implies(brief)
    assert converse.holds is False
    assert mairl.certify(*catalog.grim_trigger(**converse.counterexample))
    assert not mairl.certify(*catalog.limited_punishment(**converse.counterexample))
    assert grim.implies(patience > 0) and not grim.implies("patience >= 1/100")
    for implication, answer in ((brief.implies(grim), z3.unsat), (converse, z3.sat)):
        solver = z3.Solver()
        solver.from_string(implication.smtlib)
        assert solver.check() == answer


def test_implications_in_one_unknown_need_no_solver():
    result = conditions(catalog.limited_punishment(), "patience")
    assert result.implies("0.618 < patience < 1") and not result.implies("patience >= 0.619")
    assert result.follows_from("patience >= 0.619") and not result.follows_from("patience > 0.618")


def test_assumptions_give_the_textbook_threshold():
    names = ["patience", "temptation", "reward", "punishment"]
    result = conditions(
        catalog.grim_trigger(), names, assume="temptation > reward > punishment > 0"
    )
    (only,) = result
    assert str(only.inequality) == "patience >= (temptation - reward)/(temptation - punishment)"


def test_an_example_may_be_irrational():
    found = conditions(catalog.irrational(), ["p", "q", "r"]).example()
    assert sympy.expand(found["q"] - (sympy.sqrt(601) - 13) / 24) == 0


def test_tit_for_tat_is_perfect_only_on_a_knife_edge():
    problem, names = catalog.tit_for_tat(), ["patience", "reward"]
    assert conditions(problem, names).example() == {"patience": Rational(1, 4), "reward": 4}
    assert conditions(problem, names, assume="reward != 4").is_empty


def test_thirty_states_agree_with_certify_beside_the_end():
    arrays = games.with_pure_policy(games.standard(30))
    bonus = np.stack(np.broadcast_arrays(arrays.policy[0][:, :, None], arrays.policy[1][:, None]))
    problem = mairl.Problem(arrays.game(), arrays.policy, arrays.reward + 22 * bonus.astype(int))
    (interval,) = conditions(problem, "discount").intervals
    end, step = interval.upper.algebraic.rounded(30), Fraction(1, 10**29)
    for discount, expected in ((end - step, True), (end + step, False)):
        game = problem.game.replace(discount=discount)
        assert mairl.certify(game, problem.policy, problem.reward).is_nash == expected


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        (catalog.grudge(), {"unknown": "patiense"}, "did you mean 'patience'"),
        (catalog.grudge(), {"unknown": []}, "at least one"),
        (catalog.grudge(), {"unknown": 3}, "expected a list"),
        (catalog.grudge(), {"unknown": "patience", "assume": "patience > 2"}, "no valid game"),
        (catalog.grudge(), {"unknown": "patience", "assume": "patience"}, "expected an inequality"),
        (catalog.grudge(), {"unknown": "patience", "assume": "x > 0"}, "unknown parameter 'x'"),
        (catalog.grudge(), {"unknown": "patience", "timeout": 0}, "above 0"),
        (catalog.grudge().game, {"unknown": "patience"}, "expected a Problem"),
        (catalog.grudge().replace(policy=None), {"unknown": "patience"}, "policy: the problem has"),
        (catalog.chicken(), {"unknown": "both"}, "correlated"),
        (catalog.entry(), {"unknown": "p", "from_start": True}, "no start"),
        (alone("2^x", x=1), {"unknown": "x"}, "not a whole number"),
        (alone("(x + y + 1)^900", x=0, y=0), {"unknown": ["x", "y"]}, "expands beyond"),
    ],
)
def test_bad_input(problem, options, message):
    with pytest.raises(InputError, match=message):
        conditions(problem, **options)


def test_conditions_cross_to_another_process():
    result = conditions(catalog.tit_for_tat(), "patience", from_start=True, assume="patience < 0.8")
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_limits():
    with pytest.raises(TooLarge, match="limited to 150 states"):
        conditions(mairl.Problem(*games.standard(151).problem()), "discount")
    problem = mairl.Problem(*games.standard(60).problem())
    with pytest.raises(Undecided, match="timeout"):
        conditions(problem, "discount", timeout=1e-4)
    text = mairl.dumps(problem).replace('a0 = "1/4"', 'a0 = "p"').replace('a1 = "1/4"', 'a1 = "q"')
    with pytest.raises(TooLarge, match="fewer probabilities"):
        conditions(mairl.loads(text + '[parameters]\np = "1/4"\nq = "1/4"'), ["p", "q", "discount"])


@pytest.mark.parametrize("change", [games.with_large_denominators, games.with_unrounded_floats])
def test_long_numbers_give_the_values_that_certify_finds(change):
    game, policy, reward = change(games.standard(6, (2, 2))).problem()
    values = conditions(mairl.Problem(game, policy, reward), "discount").values["p1"]
    for discount in ("0", "1/3", "999/1000"):
        expected = mairl.certify(game.replace(discount=discount), policy, reward).values[1]
        found = [each.subs("discount", Rational(discount)) for each in values.values()]
        assert found == list(map(Rational, expected))


def test_a_denominator_that_is_one_of_the_primes_in_use():
    """The first state pays 1, and is left for good with chance 1/p."""
    leaves, discount = Fraction(1, sympy.prevprime(2**62)), sympy.Symbol("discount")
    game = mairl.Game([[[1 - leaves, leaves]], [[0, 1]]], 0)
    values = conditions(mairl.Problem(game, "uniform", [[[1], [0]]]), "discount").values["p0"]
    assert sympy.cancel(values["s0"] * (1 - discount * Rational(1 - leaves))) == 1


def many_rivals(payoffs):
    """One player takes the first action, which pays 0."""
    names = [f"a{k}" for k in range(len(payoffs) + 1)]
    rules = [{"actions": [a], "reward": [r]} for a, r in zip(names, [0, *payoffs])]
    document = {"players": ["me"], "actions": {"me": names}, "policy": {"me": "a0"}}
    return read_problem(document | {"parameters": {"x": 0, "y": 0}, "rules": rules})


def test_of_hundreds_of_ever_tighter_conditions_only_the_last_is_needed():
    (needed,) = conditions(many_rivals([f"{k} - x" for k in range(500)]), "x")
    assert repr(needed) == "me gains nothing by playing a500 in s0: x >= 499"


def test_a_long_list_of_conditions_is_cut_short_only_in_print():
    """Each condition is a tangent of the parabola y = x^2, so none can be spared."""
    result = conditions(many_rivals([f"{2 * k}*x - {k * k} - y" for k in range(50)]), "x, y")
    assert len(result.needed) == 50 and repr(result).splitlines()[-1].startswith("  and 2 more")


def test_implications_where_one_condition_is_of_high_degree():
    result = conditions(many_rivals(["x^15 - y", "1 - x"]), "x, y")
    assert result.implies("x > 0").holds and result.implies("y >= 1").holds
    assert result.follows_from("1 < x < 0").holds
    assert result.implies("y > 1").holds is result.follows_from("x >= 1").holds is False
