"""Search, proof and their honesty, on claims whose truth is known."""

import itertools
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import pytest
import z3
from hypothesis import strategies as st

import mairl
import proofs_checks
from proofs_checks import (
    ClaimError,
    Draws,
    Shape,
    Trial,
    assume,
    at_least,
    at_most,
    claim,
    equal,
    log,
    probability,
    sqrt,
    try_claims,
)
from proofs_checks.search import search
from proofs_checks.strategies import discounts, games, problems
from verify.errors import InputError

tiny = problems(states=1, actions=(2, 2))


def test_a_counterexample_is_small_and_the_certifier_confirms_it(tmp_path):
    result = claim(lambda m: at_most(m.gap, m.one_step_gap)).run()
    (path,) = result.save(tmp_path)
    problem, failure = mairl.load(path), result.counterexample.failure
    verdict = mairl.certify(*problem)
    assert result.status == "refuted" and problem.game.shape == (1, 2)
    assert (verdict.gap, verdict.one_step_gap) == (failure.left, failure.right)


def test_a_true_bound_survives_with_its_tightness():
    result = claim(lambda m: at_most(abs(m.V), 4 * m.H * m.Rmax)).run(cases=60)
    assert (result.status, result.cases, result.met) == ("survived", 60, 60)
    assert result.tightness == Fraction(1, 4)


def test_steering_finds_what_random_draws_miss():
    """Five cases in ten million fail."""
    digits = claim(st.tuples(*[st.integers(0, 7)] * 8))(lambda row: at_most(sum(row), 54))
    assert search(digits, 1000, "0").refutation.failure.left == 55
    assert search(digits, 1000, "0", steer=False).refutation is None


def test_a_bare_game_is_saved_too(tmp_path):
    result = claim(games(), discounts())(lambda game, other: game.n_states * other < 1).run()
    assert mairl.load(*result.save(tmp_path)).game.n_states == 2
    assert "other = 1/2" in str(result)


def test_repeats_are_not_counted():
    assert claim(st.integers(0, 5))(lambda k: at_most(k, 5)).run().cases == 6


def test_wide_ranges_are_tried_at_their_edges():
    found = claim(st.integers())(lambda k: k != 0).run().counterexample
    assert found.values == {"k": "0"}


def drops_a_statement(m):
    at_most(m.gap, -1)
    return at_least(m.gap, 0)


def drops_some_in_a_loop(m):
    yield at_least(m.gap, 0)
    for i in m.players:
        [proofs_checks.equal(V, 0) & True for V in m.V[i]]


def drops_a_comparison(m):
    m.gap < 0  # noqa: B015
    return True


def asserts(m):
    assert m.gap < 0


def test_what_a_generator_returns_is_claimed_too():
    def both(m):
        yield at_least(m.gap, 0)
        return at_most(m.gap, -1)

    assert claim(tiny, cases=5)(both).run().counterexample.failure.right == -1


def test_a_failed_alternative_shows_its_sides_and_its_line():
    either = claim(st.integers(0, 9))(lambda k: (k < 2) | at_most(k, 3) | at_least(k, 5))
    failure = either.run().counterexample.failure
    assert (failure.left, failure.right) == (4, 3) and "at_least(k, 5)" in failure.source


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda m: (assume(m.gap == 12345), at_most(1, 0))[1], "only 0 of 40 cases met"),
        (lambda m: [], "only 0 of 40 cases met"),
        (lambda m: at_most(sqrt(2) * sqrt(2), 2), "were decided; in 40, the enclosure"),
        (lambda m: at_most(m.gaps, 1), r"test_trial.py, line \d+: AttributeError"),
        (lambda m: m.gap <= 0.1 * 10 * m.gap + m.H / 3.0, "a float would round"),
        (lambda m: m.R.fill(0), "read-only"),
        (lambda m: None, "must return or yield"),
        (lambda m, other: True, "missing 1 required"),
        (lambda m: sys.exit(0), r"SystemExit: 0 \(on Model\(1 state, 2x2 actions"),
        (lambda m: {True: at_most(1, 0)}, "expected a statement"),
        (drops_a_statement, r"line \d+: at_most\(m.gap, -1\) is never checked"),
        (drops_some_in_a_loop, r"proofs_checks.equal.* is never checked"),
        (drops_a_comparison, "m.gap < 0 is never checked"),
        (asserts, "in place of assert"),
    ],
)
def test_what_was_not_tried_does_not_survive(function, message):
    with pytest.raises(ClaimError, match=message):
        claim(tiny, cases=40)(function).run()


def needle(m):
    """False only where one payoff is 1234/7 more than another."""
    return m.R[0].flat[0] - m.R[0].flat[1] != Fraction(1234, 7)


@pytest.mark.parametrize("options", [{"every_reward": True}, {"prove": Shape((2, 2))}])
def test_z3_finds_a_needle_that_search_cannot(options):
    assert claim(tiny, cases=20)(needle).run().status == "survived"
    reward = claim(tiny, cases=20, **options)(needle).run().counterexample.problem.reward
    assert reward[0, 0, 0, 0] - reward[0, 0, 0, 1] == Fraction(1234, 7)


def test_every_reward_survives_when_true():
    bounded = claim(problems(max_players=2), cases=10, every_reward=True)
    result = bounded(lambda m: at_most(m.gap, m.H * m.one_step_gap)).run()
    assert (result.status, result.met) == ("survived", 10)


def test_every_reward_with_numbers_of_thousands_of_digits():
    """The value is the reward over 1 - γ, whatever its length."""
    discount = Fraction(1, 10**5000)
    stated = claim(problems(states=1, actions=(1,), discount=discount), cases=1, every_reward=True)
    assert stated(lambda m: at_most(abs(m.V), m.H * m.Rmax)).run().status == "survived"
    assert stated(
        lambda m: m.V[0, 0] != 1234
    ).run().counterexample.problem.reward.item() == 1234 * (1 - discount)


def test_too_many_symbols_are_refused():
    wide = st.just(mairl.normal_form([0] * 3000, policy="uniform"))
    by_z3 = claim(wide, every_reward=True)(lambda m: at_least(m.gap, 0))
    by_lp = claim(wide)(lambda m: proofs_checks.exists(lambda R: equal(R, 0), R=m.R.shape))
    assert all("2,048" in result.error for result in try_claims([by_z3, by_lp], cases=1))


def with_branches(m, factor):
    own = m.pi[0][0]
    likelier = own[0] if own[0] > own[1] else own[1]
    return at_most(1 / likelier, factor) & at_most(abs(own[0] - own[1]), sqrt(likelier))


@pytest.mark.parametrize(
    ("true", "false", "shape"),
    [
        (
            lambda m: at_most(m.gap, m.H * m.one_step_gap),
            lambda m: at_most(m.gap, min(m.H, 1000) * m.one_step_gap),
            Shape((2, 2)),
        ),
        (
            lambda m: with_branches(m, 2),
            lambda m: with_branches(m, 2 - Fraction(1, 10**9)),
            Shape((2,)),
        ),
        (
            lambda m: equal(m.V[0], m.expect(m.Q[0])),
            lambda m: equal(m.V[0], m.expect(m.R[0]) * m.H),
            Shape((2, 1), states=2),
        ),
    ],
)
def test_proofs_tell_true_from_nearly_true(true, false, shape):
    """The strategy reaches no counterexample, so each verdict is z3's."""
    harmless = problems(states=1, actions=shape.actions, policy="pure", discount="1/2")
    proved, refuted = try_claims([claim(harmless, cases=3, prove=shape)(f) for f in (true, false)])
    assert (proved.status, refuted.status) == ("proved", "refuted")
    assert proved.proofs[0].shape == str(shape)
    for question in proved.proofs[0].questions:
        solver = z3.Solver()
        solver.from_string(question)
        assert solver.check() == z3.unsat


def test_numbers_starts_and_joint_policies_are_symbols_too():
    def from_start(m, epsilon):
        assume(m.gap <= epsilon)
        return at_most(m.start_gap, epsilon)

    def converse(m, epsilon):
        assume(m.start_gap <= epsilon)
        return at_most(m.gap, epsilon)

    drawn = problems(states=1, start=True), st.fractions(100, 200)
    stated = claim(*drawn, cases=3, prove=Shape((2,), states=2, discount=0))
    independent = problems(actions=(1, 1), joint=True)
    shared_coin = claim(independent, cases=3, prove=Shape())(
        lambda m: equal(m.joint, m.replace(pi=m.pi).joint)
    )
    results = try_claims([stated(from_start), stated(converse), shared_coin])
    assert [each.status for each in results] == ["proved", "refuted", "refuted"]
    verdict = mairl.certify(*results[1].counterexample.problem)
    assert verdict.start_gap <= Fraction(results[1].counterexample.values["epsilon"]) < verdict.gap


def test_an_empty_proof_is_an_error():
    def of_three_players(m):
        assume(m.n == 3)
        return at_least(m.gap, 0)

    with pytest.raises(ClaimError, match="a proof would be empty"):
        claim(cases=20, prove=Shape((2, 2)))(of_three_players).run()


def test_a_shape_on_which_nothing_is_compared_is_not_proved():
    def of_later_states(m):
        return at_most(m.V[:, 1:], m.W[:, 1:])

    with pytest.raises(ClaimError, match="a proof would be empty"):
        claim(problems(states=2), cases=5, prove=Shape((2, 2)))(of_later_states).run()


def test_a_counterexample_from_outside_the_strategy_says_so():
    feasible = claim(problems(reward="feasible"), cases=5, prove=Shape())
    outside, drawn = try_claims([feasible(lambda m, k=k: equal(m.gap, k)) for k in (0, 1)])
    assert "not a strategy's options" in str(outside) and "z3" not in str(drawn)
    assert outside.document()["counterexample"]["by_z3"] is True


def test_an_unsettled_proof_is_not_called_proved():
    with_log = claim(tiny, cases=5, prove=Shape())(lambda m: at_most(log(1 + m.gap), 1 + m.gap))
    hard = claim(tiny, cases=5, prove=Shape((3, 3), states=2))(lambda m: at_least(m.gap, 0))
    results = try_claims([with_log, hard], timeout=0.3)
    assert [each.status for each in results] == ["survived"] * 2
    assert "logarithm" in results[0].unproved[0] and "time limit" in results[1].unproved[0]


def test_a_simulated_refutation_states_its_error_rate():
    def mostly_heads(extra):
        coin = Draws([Fraction(1, 2)] * 2, 10**5 + extra)
        return at_least(probability(lambda seen: seen[0] > seen[1], coin, runs=300), Fraction(4, 5))

    found = claim(st.integers(0, 3))(mostly_heads).run().counterexample
    low, high = found.failure.left
    assert found.error_rate == 1e-9 and low < Fraction(1, 2) < high < Fraction(4, 5)


def test_batches_and_an_executor_give_the_same_results(monkeypatch):
    monkeypatch.setattr("proofs_checks.trial.BATCH", 20)
    wide, short = st.integers(0, 255), claim(st.integers(0, 29), cases=10)
    claims = [
        claim(tiny, cases=10)(lambda m: at_most(m.one_step_gap, m.gap)),
        claim(wide, wide, cases=2)(lambda j, k: (j + k) % 16 != 9),
        short(lambda k: at_most(k, 29)),
    ]
    with ThreadPoolExecutor(2) as executor:
        parallel = try_claims(claims, cases=70, executor=executor)
    assert parallel == try_claims(claims, cases=70)
    true, false_later, run_dry = parallel
    assert true.status == run_dry.status == "survived" and false_later.status == "refuted"
    assert true.cases >= 70 and false_later.cases > 2 and run_dry.cases <= 30


def test_a_long_run_starts_with_the_ordinary_one():
    false = claim(tiny, cases=50)(lambda m: at_most(m.gap, m.one_step_gap))
    assert false.run(cases=10**9) == false.run()


def test_an_interrupted_trial_keeps_its_evidence_and_can_go_on(monkeypatch):
    monkeypatch.setattr("proofs_checks.trial.BATCH", 20)
    calls = itertools.count()

    @claim(st.integers(0, 255), st.integers(0, 255), cases=10)
    def interrupted_once(j, k):
        if next(calls) == 40:
            raise KeyboardInterrupt
        return at_most(j, 255)

    trial = Trial([interrupted_once], cases=70)
    with pytest.raises(KeyboardInterrupt):
        list(trial.run())
    assert 10 < trial.results[0].cases <= 40
    assert list(trial.run()) == trial.results == try_claims([interrupted_once], cases=70)


@pytest.mark.filterwarnings("error")
def test_another_threads_random_numbers_cause_no_warning():
    """As under Dask, whose workers draw some while they run a job."""
    with ThreadPoolExecutor(1) as other:
        other.submit(int).result()
        drawn = st.integers(0, 9).map(lambda k: (other.submit(random.random).result(), k)[1])
        assert claim(drawn)(lambda k: at_most(k, 9)).run().status == "survived"


def test_a_stored_counterexample_still_opens():
    """Against (3/4, 1/4), the first player's second action earns 3/8 - 1/8, and its first 0."""
    stored = mairl.load(Path(__file__).parents[1] / "stored" / "counterexample-1.toml")
    assert stored.title.startswith("Counterexample to theorem-4.1")
    assert mairl.certify(*stored).gap == Fraction(1, 4)


@claim(tiny, cases=20, expect="survived")
def pytest_collects_claims(m):
    return at_least(m.W, m.V)


def test_calling_a_false_claim_fails_like_a_test(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(AssertionError, match=r"(?s)refuted.*saved: counterexamples.mine.toml"):
        claim(name="mine")(lambda m: at_most(m.V, 0))()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: claim(problems), r"as in problems\(\)"),
        (lambda: claim(st.data()), "st.composite"),
        (lambda: claim(prove=(2, 2)), "expected a shape"),
        (lambda: claim(name="../up"), "name: use letters"),
        (lambda: claim(expect="prooved"), "did you mean 'proved'"),
        (lambda: Shape((2, 0)), "actions: expected a whole number"),
    ],
)
def test_bad_declarations_are_named(build, message):
    with pytest.raises(InputError, match=message):
        build()
