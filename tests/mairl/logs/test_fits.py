import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mairl
from benchmarks import games
from mairl import catalog
from mairl.feasible import priors
from mairl.logs import Log, infer, simulate
from mairl.logs.logit import Peak
from mairl.logs.rewards import RewardModel
from mairl.logs.sample import Sample
from mairl.solvers.logit import logit
from proofs_checks import strategies as cases

DILEMMA = mairl.normal_form([[3, 0], [5, 1]], [[3, 5], [0, 1]])
MUTUAL = np.array([[[1, 0], [0, 0]]] * 2)


def rounds(*counts):
    """A one-shot log with this many of each joint action."""
    pairs = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], counts, axis=0)
    return {"p0": pairs[:, 0], "p1": pairs[:, 1]}


@settings(max_examples=15)
@given(st.data(), st.integers(0, 2), st.booleans())
def test_least_slack_is_the_exact_one(data, size, is_bounded):
    problem = data.draw(cases.problems(bound=5, terminal=True, unavailable=True))
    game, bound = problem.game, 20 if is_bounded else None
    features = {f"f{k}": data.draw(cases.rewards(game)) for k in range(size)}
    log = simulate(game, problem.policy, episodes=100, steps=2, start="uniform", tremble=0.2)
    result = infer(log, problem, features=features, bound=bound)
    prior = (
        priors.features(features, offset=problem.reward) if size else priors.known(problem.reward)
    )
    rewards = mairl.feasible_set(game, result.policy, prior=prior, bound=bound)
    best = rewards.least_slack()
    assert not result.least_slack.is_lower_bound
    assert result.least_slack.value == pytest.approx(float(best.value), abs=1e-6)
    for name, (low, high) in result.least_slack.parameters.items():
        assert low is None or low <= best.parameters[name] + 1e-5
        assert high is None or high >= best.parameters[name] - 1e-5
    assert (result.slack_needed or 0) <= result.least_slack.value


def test_least_slack_by_algebra():
    # Both cooperate 1 time in 4: defecting gains 2/4 + 3/4, less a quarter of the bonus.
    log = rounds(10, 30, 30, 90)
    assert infer(log, DILEMMA).least_slack.value == pytest.approx(5 / 16)
    fit = infer(log, DILEMMA, features={"bonus": MUTUAL}).least_slack
    assert (fit.value, fit.parameters["bonus"]) == (0, pytest.approx((5, 5)))


def test_a_huge_penalty_does_not_drown_the_slack(grudge_file):
    game, _, reward = mairl.load(grudge_file, temptation=9)
    table = np.array(reward, float)
    table[:, 1, 0, 0] = -1e9  # for cooperating together in a feud, which never happens
    log = simulate(game, [[[1, 0], [0, 1]]] * 2, episodes=20, start="uniform")
    fit = infer(log, mairl.Problem(game, None, table)).least_slack
    assert fit.value == pytest.approx(9 - 111 / 13, abs=1e-4)


def test_an_unseen_state_makes_the_slack_a_lower_bound(grudge_file):
    problem = mairl.load(grudge_file, temptation=20)
    fit = infer(simulate(problem.game, problem.policy, episodes=9), problem, unknown=[]).least_slack
    # At worst a feud pays 0 until it ends, so it is worth 0.9 * 30/4 / (1 - 0.9 * 3/4).
    assert fit.is_lower_bound
    assert fit.value == pytest.approx(20 + 0.9 * 6.75 / 0.325 - 30, abs=1e-5)


def test_logit_by_algebra():
    result = infer(rounds(10, 30, 30, 90), DILEMMA)
    assert result.logit.precision == pytest.approx(math.log(3) / 1.25)
    assert result.logit.log_likelihood == pytest.approx(
        80 * math.log(1 / 4) + 240 * math.log(3 / 4)
    )
    assert result.logit.explained == pytest.approx(1)


def test_features_alone_fix_the_precision():
    result = infer(rounds(90, 30, 30, 10), DILEMMA.game, features={"bonus": MUTUAL})
    assert (result.logit.precision, result.logit.precision_interval) == (1, None)
    assert result.logit.parameters["bonus"] == pytest.approx(math.log(3) / 0.75)


def test_parameters_that_the_log_cannot_part_are_not_given():
    features = {"a": MUTUAL, "b": 2 * MUTUAL, "constant": np.ones_like(MUTUAL)}
    fit = infer(rounds(90, 30, 30, 10), DILEMMA.game, features=features).logit
    assert fit.parameters == {"a": None, "b": None, "constant": None}


@pytest.mark.parametrize("counts", [(0, 0, 0, 50), (50, 0, 0, 0), (0, 0, 0, 10**6)])
def test_faultless_play_has_no_logit_fit(counts):
    result = infer(rounds(*counts), DILEMMA)
    assert result.logit is None
    assert "without a miss" in result.no_logit


@pytest.mark.parametrize("known", [True, False])
def test_logit_recovers_a_quantal_response_equilibrium(known):
    arrays = games.standard(5, (2, 3))
    problem = mairl.Problem(*arrays.problem())
    feature = np.random.default_rng(1).integers(-3, 4, arrays.reward.shape)
    policy = logit(problem.game, arrays.reward + 1.5 * feature, temperature=4).policy
    log = simulate(problem.game, policy, episodes=20_000)
    fit = infer(log, problem, features={"x": feature}, delta=0.001, known_transitions=known).logit
    assert 0.24 < fit.precision_interval[0] < 0.25 < fit.precision_interval[1] < 0.26
    assert 1.3 < fit.intervals["x"][0] < 1.5 < fit.intervals["x"][1] < 1.7


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize("actions", [(2,), (2, 3), (2, 2, 2)])
def test_the_sandwich_is_the_delta_method(actions, known):
    """Each count's influence, against refitting with one distinct step a little commoner."""
    arrays = games.standard(3, actions, successors=2, seed=1)
    problem = mairl.Problem(*arrays.problem())
    feature = np.random.default_rng(0).integers(-3, 4, arrays.reward.shape)
    model = RewardModel.of(problem, None, {"x": feature}, None, None)
    tally = simulate(problem.game, problem.policy, episodes=3000).tally
    times = tally.times * 10**6
    sample = Sample.of(replace(tally, times=times), known, False, False)
    peak = Peak.of(sample.evidence, model)
    for step in range(0, len(tally), 7):
        more = times + 1000 * (np.arange(len(tally)) == step)
        changed = Sample.of(replace(tally, times=more), known, False, False)
        added = changed.repeats @ changed.units - sample.repeats @ sample.units
        moved = Peak.of(changed.evidence, model).beta - peak.beta
        assert moved == pytest.approx(added @ peak.influences(sample), rel=5e-3)


def subjects_log(copies, seed=0):
    """Twenty pairs who differ in how often they cooperate; every episode appears `copies` times."""
    rng, logs = np.random.default_rng(seed), []
    for pair in range(20):
        policy = [[[p, 1 - p]] for p in rng.uniform(0.05, 0.5, 2).round(2)]
        log = simulate(DILEMMA.game, policy, episodes=50, seed=int(rng.integers(10**6)))
        logs += [log.with_agents([f"a{pair}", f"b{pair}"])] * copies
    return Log.concatenate(logs)


def test_repeating_a_subjects_choices_adds_no_precision():
    once, often = subjects_log(1), subjects_log(25)
    clustered = [infer(log, DILEMMA, resamples=20) for log in (once, often)]
    assert clustered[0].logit.subjects == 40
    assert clustered[1].logit.precision_interval == pytest.approx(
        clustered[0].logit.precision_interval
    )
    assert clustered[1].least_slack.interval == pytest.approx(clustered[0].least_slack.interval)
    sandwiches = [infer(log, DILEMMA).logit.precision_interval for log in (once, often)]
    assert sandwiches[1] == pytest.approx(sandwiches[0])
    plain = [infer(replace(log, agents=None), DILEMMA).logit for log in (once, often)]
    widths = [np.ptp(fit.precision_interval) for fit in plain]
    assert widths[0] == pytest.approx(5 * widths[1])
    assert np.ptp(sandwiches[0]) > 1.5 * widths[0]


def test_bootstrap_agrees_with_the_binomial_and_with_an_executor():
    log = rounds(1000, 3000, 3000, 9000)
    options = {"features": {"bonus": MUTUAL}, "symmetric": True, "resamples": 120}
    fit = infer(log, DILEMMA, **options).least_slack
    # The bonus is 1 + 1/p, with p = 1/4 from 32,000 choices.
    error = 1.96 * 16 * math.sqrt(3 / 16 / 32_000)
    assert fit.intervals["bonus"] == pytest.approx((5 - error, 5 + error), abs=error / 3)
    with ThreadPoolExecutor(2) as pool:
        options["resamples"] = 30
        assert infer(log, DILEMMA, executor=pool, **options).least_slack == (
            infer(log, DILEMMA, **options).least_slack
        )


def test_a_log_of_both_views_counts_each_choice_once():
    problem = catalog.get("tit-for-tat")
    game = problem.game
    mirror = {state: "/".join(state.split("/")[::-1]) for state in game.states}
    log = simulate(game, problem.policy, episodes=200, tremble=0.3)
    swap = np.array([game.states.index(mirror[state]) for state in game.states])
    other = replace(
        log,
        states=swap[log.states],
        actions=log.actions[:, ::-1],
        next_states=swap[log.next_states],
    )
    options = {"unknown": "temptation", "symmetric": mirror}
    once = infer(log, problem, **options)
    twice = infer(Log.concatenate([log, other]), problem, both_views=True, **options)
    assert twice.estimate.counts.actions[0].sum() == 2 * len(log)
    assert twice.policy == once.policy
    assert twice.logit.precision_interval == pytest.approx(once.logit.precision_interval)
