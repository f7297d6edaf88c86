"""Discounted sums in floats, by each of their methods, against dense algebra and exact values."""

from fractions import Fraction

import numpy as np
import pytest

import mairl
from benchmarks import games
from mairl.sampling import occupancy
from mairl.sampling.choices import Deviating, Following
from mairl.sampling.resolvent import Resolvent
from verify.bellman import Deviations, action_values
from verify.float_mdp import FloatPlay
from verify.play import as_policy
from verify.rationals import Rationals

PATIENT = Fraction(9999, 10000)
LARGE = {
    "mixes fast": lambda: games.standard(250, (2, 2), discount=PATIENT),
    "mixes slowly": lambda: games.chain(250, discount=PATIENT),
    "impatient": lambda: games.chain(250, discount=Fraction(1, 2)),
}


@pytest.mark.parametrize("name", LARGE)
def test_visits_and_solves_agree_with_dense_algebra(name):
    arrays = LARGE[name]()
    joint = np.einsum("sa,sb->sab", *arrays.policy)
    table = arrays.transitions.toarray().reshape(*joint.shape, -1)
    inverse = np.linalg.inv(
        np.eye(250) - float(arrays.discount) * np.einsum("sab,sabt->st", joint, table)
    )
    found = occupancy(arrays.game(), arrays.policy, start=7)
    assert found == pytest.approx(inverse[7, :, None, None] * joint, rel=1e-8, abs=1e-11)
    game = arrays.game()
    chain = Resolvent(FloatPlay(game, as_policy(game, arrays.policy)).chain.matrix)
    right = np.random.default_rng(0).random((250, 2))
    assert chain.solve(right) == pytest.approx(inverse @ right)
    assert chain.transposed.solve(right) == pytest.approx(inverse.T @ right)


@pytest.mark.parametrize("accuracy", [1e-8, 0.3])
@pytest.mark.parametrize("make", [games.standard, games.chain])
def test_totals_are_above_the_exact_ones_and_near(make, accuracy):
    arrays = make(20, discount=Fraction(99, 100))
    game, costs = arrays.game(), Rationals(abs(arrays.reward[0]))
    policy = as_policy(game, arrays.policy)
    play, exact = FloatPlay(game, policy), Deviations(game, policy, 1)
    best = action_values(game, costs, exact.best_response(costs)[1])
    followed = mairl.certify(game, policy, Rationals.stack([costs] * 2)).values[0]
    for view, truth in [
        (Deviating(play, 1), exact.option_values(best).floats[:, 0].T),
        (Following(play), followed.floats),
    ]:
        excess = view.totals(view.average(costs.floats.ravel()), accuracy) - truth
        assert excess.min() > -1e-10 and excess.max() < 9 * accuracy + 1e-10
