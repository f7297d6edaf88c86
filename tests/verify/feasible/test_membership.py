"""Membership against `certify`, the three forms, and the priors' definitions."""

import itertools
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mairl
from mairl import InputError
from mairl.feasible import feasible_set, priors
from proofs_checks import strategies as cases

ANY_GAME = {"terminal": True, "unavailable": True}
PENNIES = [[[1, -1], [-1, 1]], [[-1, 1], [1, -1]]]


@pytest.fixture(scope="module")
def grudge(grudge_file):
    return mairl.load(grudge_file)


@pytest.mark.parametrize("concept", ["nash", "correlated", "coarse"])
@given(data=st.data())
@settings(max_examples=25)
def test_membership_agrees_with_certify_and_is_certified(concept, data):
    game, policy, reward = data.draw(cases.problems(joint=concept != "nash", **ANY_GAME))
    answer = feasible_set(game, policy, concept=concept).membership(reward)
    assert answer.holds == mairl.certify(game, policy, reward, concept=concept).is_nash
    assert bool(answer.violations) != answer.holds
    assert mairl.check(answer.certificate).claim["empty"] != answer.holds


@given(cases.problems(**ANY_GAME))
@settings(max_examples=30)
def test_the_three_forms_agree(problem):
    game, policy, reward = problem
    rewards, is_nash = feasible_set(game, policy), mairl.certify(*problem).is_nash
    for player, advantages in enumerate(rewards.advantages(reward)):
        losses = np.dot(rewards.matrix(player).fractions(), reward[player].fractions().ravel())
        assert (
            list(-losses) == advantages[game.available[player] & ~game.terminal[:, None]].tolist()
        )
    assert all(own.max() <= 0 for own in rewards.advantages(reward)) == is_nash
    if is_nash:
        parts = rewards.decompose(reward)
        assert rewards.compose(parts.potential, parts.penalties, parts.free) == reward
    else:
        with pytest.raises(InputError, match="no explicit form"):
            rewards.decompose(reward)


@given(cases.problems(reward="general", **ANY_GAME), st.integers(0, 99))
@settings(max_examples=25)
def test_any_parts_compose_to_an_equilibrium(problem, seed):
    (game, policy, free), rng = problem, np.random.default_rng(seed)
    potential = rng.integers(-3, 4, (game.n_players, game.n_states))
    penalties = [rng.integers(0, 3, own.shape) for own in policy]
    reward = feasible_set(game, policy).compose(potential, penalties, free)
    verdict = mairl.certify(game, policy, reward)
    assert verdict.is_nash
    assert verdict.values == potential * ~game.terminal


def test_pennies_needs_the_free_part():
    parts = feasible_set(mairl.Game.simultaneous([2, 2]), "uniform").decompose(PENNIES)
    assert parts.free.reshape(2, 2, 2) == PENNIES
    assert not (parts.shaping.signs.any() or parts.penalty.signs.any())


@pytest.mark.parametrize("concept", ["nash", "correlated", "coarse"])
@given(data=st.data())
@settings(max_examples=15)
def test_slack_bounds_the_one_step_gap(concept, data):
    game, policy, reward = data.draw(cases.problems(joint=concept != "nash", **ANY_GAME))
    verdict = mairl.certify(game, policy, reward, concept=concept)
    best = feasible_set(game, policy, concept=concept, prior=priors.known(reward)).least_slack()
    assert mairl.check(best.certificate).valid
    assert best.value == verdict.one_step_gap or concept == "correlated"
    assert verdict.one_step_gap <= best.value
    assert verdict.gap <= best.value / (1 - game.discount)
    assert reward in feasible_set(game, policy, concept=concept, slack=best.value)
    if best.value:
        assert reward not in feasible_set(
            game, policy, concept=concept, slack=best.value * Fraction(99, 100)
        )


def test_slack_can_differ_by_condition_and_drop_some(grudge):
    def upper_end(row, col):
        slack = [[[0, row], [0, 0]], [[0, col], [0, 0]]]
        return feasible_set(grudge, unknown="temptation", slack=slack).range("temptation").high

    assert upper_end(1, 2) == upper_end(None, 1) == Fraction(111, 13) + 1
    assert upper_end(None, np.inf) is None


def test_a_violation_is_named(grudge):
    rewards = feasible_set(grudge.game, grudge.policy, players=["col"])
    (broken,) = rewards.membership(grudge.at(temptation=9).reward).violations
    assert (broken.player, broken.state, broken.action) == ("col", "trust", "defect")
    assert broken.amount == 9 - Fraction(111, 13)


def test_a_reward_outside_the_features_is_refused_with_the_entries(grudge):
    reward = grudge.reward.fractions()
    reward[0, 0, 1, 0] = 4
    answer = feasible_set(grudge, unknown="temptation").membership(reward)
    assert not answer
    assert "R[row](trust; defect, cooperate) = temptation" in repr(answer)


def is_symmetric(r):
    seats = range(len(r))
    return all(
        np.array_equal(r[order[i]].transpose(0, *(1 + k for k in order)), r[i])
        for order in itertools.permutations(seats)
        for i in seats
    )


def own_first(r, i):
    return np.moveaxis(r[i], 1 + i, 1).reshape(2, 2, -1)


@pytest.mark.parametrize("players", [2, 3])
@pytest.mark.parametrize(
    ("prior", "holds", "dimensions"),
    [
        (priors.zero_sum(), lambda r: not r.sum(0).any(), (8, 32)),
        (priors.common_payoff(), lambda r: (r == r[0]).all(), (8, 16)),
        (
            priors.state_only(),
            lambda r: all(len(set(t.flat)) == 1 for own in r for t in own),
            (4, 6),
        ),
        (priors.symmetric(), is_symmetric, (8, 12)),
        (
            priors.own_action_only(),
            lambda r: all(
                (own_first(r, i) == own_first(r, i)[..., :1]).all() for i in range(len(r))
            ),
            (8, 12),
        ),
    ],
    ids=["zero-sum", "common payoff", "state-only", "symmetric", "own-action-only"],
)
def test_structural_priors_mean_what_they_say(players, prior, holds, dimensions):
    game = mairl.Game(np.full((2, *[2] * players, 2), 0.5), 0.5)
    rewards = feasible_set(game, "uniform", bound=1, slack=10, prior=prior)
    weights = np.random.default_rng(0).integers(-9, 10, (players, *game.shape))
    best = rewards.maximize(weights)
    assert holds(best.reward.fractions())
    assert mairl.check(best.certificate).valid
    assert rewards.dimension == dimensions[players - 2]


def test_symmetry_can_mirror_states():
    game = mairl.Game(np.full((2, 2, 2, 2), 0.5), 0.5, states=["ahead", "behind"])
    known = [priors.symmetric(states={"ahead": "behind"}), priors.known({(0, "ahead", (0, 1)): 7})]
    rewards = feasible_set(game, "uniform", prior=known)
    assert rewards.range((1, "behind", (1, 0))) == (7, 7)
    assert rewards.range((1, "ahead", (1, 0))) == (None, None)
    assert mairl.check(rewards.range((1, "behind", (1, 0))).certificate).valid


def test_targets_and_priors_can_be_spelled_in_several_ways(grudge):
    rewards = feasible_set(grudge, unknown="temptation", prior="symmetric")
    weights = np.zeros(grudge.reward.shape, dtype=int)
    weights[0, 0, 1, 0] = 1
    entry = ("row", "trust", ["defect", "cooperate"])
    targets = ["temptation", entry, (0, 0, 1, 0), weights, {"col": weights[1], "row": weights[0]}]
    assert {own.high for own in rewards.ranges(targets).values()} == {Fraction(111, 13)}
    assert [len(rewards.ranges(one)) for one in ("temptation", entry, ("temptation",))] == [1] * 3


def test_changing_an_array_afterwards_changes_nothing(grudge):
    high, weights = np.ones((2, *grudge.reward.shape))
    found = feasible_set(grudge, prior=priors.bounds(0, high)).range(weights)
    high[:], weights[:] = 5, 7
    assert found.high == found.highest.value == 16
    assert mairl.check(found.certificate).valid


def test_sets_and_answers_can_go_to_other_processes(grudge):
    rewards = feasible_set(grudge, unknown="temptation")
    best = pickle.loads(pickle.dumps(rewards.maximize("temptation")))
    assert pickle.loads(pickle.dumps(rewards)).maximize("temptation").value == best.value
    assert mairl.check(best.certificate).valid


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bound": -1}, "bound: must be at least 0, got -1"),
        ({"slack": "-1/2"}, "slack: must be at least 0, got -1/2"),
        ({"slack": [0]}, "one table a player"),
        ({"concept": "nahs"}, "did you mean 'nash'"),
        ({"players": ["rwo"]}, "did you mean 'row'"),
        ({"players": []}, "the list is empty"),
        ({"unknown": "temptaton"}, "did you mean 'temptation'"),
        ({"unknown": "patience"}, "'patience' is in the discount"),
        ({"prior": priors.zero_sum}, r"call it"),
        ({"prior": priors.bounds(2, 1)}, "the lower limit 2 is above the upper limit 1"),
        ({"prior": priors.known([1, 2])}, r"known: expected shape \(2, 2, 2, 2\)"),
        ({"prior": priors.known({("row", "trust"): 1})}, r"expected \(player, state"),
        ({"prior": priors.features({"a": [1, 2]})}, "feature 'a': expected shape"),
        ({"prior": priors.ball(1)}, "no parameters"),
        ({"temperature": 1}, "belongs to the concepts"),
    ],
)
def test_bad_input_is_named(grudge, options, message):
    with pytest.raises(InputError, match=message):
        feasible_set(grudge, **options)
