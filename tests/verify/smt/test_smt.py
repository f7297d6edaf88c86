"""z3 against the LP and `certify`, and the exported text under cvc5."""

from fractions import Fraction

import pytest
import z3
from hypothesis import given, settings
from hypothesis import strategies as st

import mairl
from benchmarks import games
from mairl.feasible import feasible_set, nash_smtlib, priors
from proofs_checks import strategies as cases

ANY_GAME = {"terminal": True, "unavailable": True, "max_players": 2}


@pytest.fixture(scope="module")
def grudge(grudge_file):
    return mairl.load(grudge_file)


def by_z3(text):
    solver = z3.Solver()
    solver.from_string(text)
    return str(solver.check())


def by_cvc5(text):
    cvc5 = pytest.importorskip("cvc5")
    solver = cvc5.Solver(cvc5.TermManager())
    solver.setOption("strict-parsing", "true")
    parser, printed = cvc5.InputParser(solver), ""
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, text, "claim")
    while not (command := parser.nextCommand()).isNull():
        printed += command.invoke(solver, parser.getSymbolManager())
    return printed.strip()


@pytest.mark.parametrize("decide", [by_z3, by_cvc5])
@given(
    data=st.data(),
    concept=st.sampled_from(["nash", "correlated", "coarse"]),
    from_start=st.booleans(),
)
@settings(max_examples=20)
def test_exported_claims_agree_with_certify(decide, data, concept, from_start):
    game, policy, reward = data.draw(
        cases.problems(joint=concept != "nash", start=True, **ANY_GAME)
    )
    verdict = mairl.certify(game, policy, reward, concept=concept, from_start=from_start)
    membership = feasible_set(game, policy, concept=concept).smtlib(reward)
    assert decide(membership) == ("unsat" if verdict.perfect_gap else "sat")
    for epsilon, expected in ((verdict.gap, "sat"), (verdict.gap - Fraction(1, 10**12), "unsat")):
        if epsilon >= 0:
            options = {"epsilon": epsilon, "concept": concept, "from_start": from_start}
            assert decide(nash_smtlib(game, policy, reward, **options)) == expected


@given(cases.problems(reward="general", max_states=2, **ANY_GAME))
@settings(max_examples=15)
def test_optima_agree_with_z3(problem):
    game, policy, weights = problem
    rewards = feasible_set(game, policy, bound=1)
    value = rewards.maximize(weights).value
    assert rewards.given(priors.linear(weights, low=value)).formula().find()
    at_most = feasible_set(
        game, policy, slack=[None] * game.n_players, prior=priors.linear(weights, high=value)
    )
    assert (rewards & ~at_most).find().status == "none"


def test_this_policy_and_not_those(grudge):
    game, always = grudge.game, lambda action: [[action] * 2] * 2
    feud, peace = always([0, 1]), always([1, 0])
    ours, theirs, others = (
        feasible_set(game, each, bound=1) for each in (grudge.policy, feud, peace)
    )
    reward = (ours & ~(theirs | others)).find().reward
    verdicts = [mairl.certify(game, each, reward).is_nash for each in (grudge.policy, feud, peace)]
    assert verdicts == [True, False, False]
    assert abs(reward).max() <= 1


def test_parameters_are_shared(grudge):
    patient, impatient = (
        feasible_set(grudge.at(patience=p), unknown="temptation") for p in (0.9, 0.5)
    )
    found = (patient & ~impatient).find().parameters["temptation"]
    assert Fraction(23, 5) < found <= Fraction(111, 13)
    assert not (impatient & ~patient).find()
    with pytest.raises(mairl.InputError, match="'temptation' of a negated set"):
        (~patient).find()


def test_a_time_out_is_neither_yes_nor_no(grudge, monkeypatch):
    monkeypatch.setattr(z3.Solver, "check", lambda _: z3.unknown)
    search = feasible_set(grudge).formula().find()
    with pytest.raises(mairl.Undecided):
        bool(search)


def test_names_stay_text():
    game = mairl.Game.simultaneous({"a|b": ["x\n(assert false)", "é)"]})
    assert by_cvc5(feasible_set(game, "uniform").smtlib()) == "sat"
    assert by_cvc5(nash_smtlib(game, "uniform", [[10**5000] * 2])) == "sat"


def test_a_search_over_parameters_agrees_with_their_ranges():
    problem = games.standard(4).parametric()
    wide, narrow = (feasible_set(problem, unknown="bonus", slack=each) for each in (30, 10))
    bonus = (wide & ~narrow).find().parameters["bonus"]
    (low, high), (inner_low, inner_high) = wide.range("bonus"), narrow.range("bonus")
    assert low <= bonus < inner_low or inner_high < bonus <= high
    assert not (narrow & ~wide).find()
