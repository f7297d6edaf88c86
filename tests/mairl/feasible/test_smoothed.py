"""Softmax play, found by plain iteration, must have its reward in the set."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

import mairl
from benchmarks import games
from mairl.feasible import feasible_set, priors

TEMPERATURE = 8


def softmax_play(arrays, concept):
    shape, moves = arrays.reward.shape, float(arrays.discount) * arrays.transitions
    values, (left, right) = np.zeros(shape[:2]), arrays.policy
    for _ in range(400):
        q = arrays.reward + (moves @ values.T).T.reshape(shape)
        own = [np.einsum("sab,sb->sa", q[0], right), np.einsum("sab,sa->sb", q[1], left)]
        left, right = (softmax(each / TEMPERATURE, axis=1) for each in own)
        if concept == "entropy":
            values = np.array([TEMPERATURE * logsumexp(each / TEMPERATURE, axis=1) for each in own])
        else:
            values = np.array([(own[0] * left).sum(1), (own[1] * right).sum(1)])
    return [left, right]


@pytest.mark.parametrize(("concept", "other"), [("entropy", "logit"), ("logit", "entropy")])
def test_the_true_reward_is_recovered(concept, other):
    arrays = games.standard(3, (2, 3), successors=2, discount=Fraction(4, 5))
    game, policy = arrays.game(), softmax_play(arrays, concept)
    rewards = feasible_set(game, policy, concept=concept, temperature=TEMPERATURE)
    assert arrays.reward in rewards
    assert arrays.reward not in feasible_set(game, policy, concept=other, temperature=TEMPERATURE)
    scale = rewards.given(priors.features({"scale": arrays.reward})).range("scale")
    assert list(map(float, scale)) == pytest.approx([1, 1], abs=1e-7)
    with pytest.raises(mairl.InputError, match="no certificate"):
        _ = scale.certificate


def test_an_action_that_is_never_played_is_named(grudge_file):
    with pytest.raises(mairl.InputError, match="'row' never plays 'defect' in state 'trust'"):
        feasible_set(mairl.load(grudge_file), concept="logit", temperature=1)


def test_rounded_answers_print_as_decimals():
    """At temperature 1, odds of 2 to 1 mean a difference of ln 2 = 0.69314718."""
    game = mairl.Game.simultaneous([2])
    rewards = feasible_set(game, [["2/3", "1/3"]], concept="logit", temperature=1)
    text = repr(rewards.range({(0, (0,)): 1, (0, (1,)): -1}))
    assert text.startswith("0.6931471") and "/" not in text and "digits" not in text
