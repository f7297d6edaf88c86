from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings

import mairl
from mairl.sampling import (
    behaviour_cloning,
    imitation_gap,
    occupancy,
    propagate_error,
    simulation_bound,
)
from proofs_checks import strategies as cases
from verify.errors import InputError
from verify.game import Game

MATCH = np.array([[1, -1], [-1, 1]])
PENNIES = Game.simultaneous([2, 2])
HALF = ["1/2", "1/2"]


LAYOUTS = {"terminal": True, "unavailable": True, "start": True}


@settings(max_examples=40)
@given(cases.problem_pairs(vary=("transitions", "policy"), reward="feasible", bound=1, **LAYOUTS))
def test_a_propagated_reward_is_feasible_and_within_its_bound(pair):
    (game, policy, reward), other = pair.true, (pair.estimate.game, pair.estimate.policy)
    free, kept = (propagate_error(game, policy, reward, *other, bound=b) for b in (None, 1))
    for moved in (free, kept):
        assert mairl.certify(*other, moved.reward).is_nash
        assert ((moved.bound - abs(moved.reward - reward)).signs >= 0).all()
    assert abs(kept.reward).max() <= 1 and kept.distance <= 2 * free.distance
    assert propagate_error(game, policy, reward, game, policy).bound.max() == 0


def test_pennies_moves_by_a_seventh():
    moved = propagate_error(PENNIES, "uniform", [MATCH, -MATCH], PENNIES, [HALF, ["4/7", "3/7"]])
    assert moved.distance == moved.bound.max() == Fraction(1, 7)
    with pytest.raises(InputError, match="not feasible; 'p0' gains 1/7"):
        propagate_error(PENNIES, [HALF, ["4/7", "3/7"]], [MATCH, -MATCH], PENNIES, "uniform")


@settings(max_examples=30)
@given(cases.problem_pairs(vary=("transitions", "reward"), **LAYOUTS))
def test_the_simulation_bounds_and_occupancies_agree_with_certified_values(pair):
    (game, policy, reward), (other, _, changed) = pair.true, pair.estimate
    result = simulation_bound(game, policy, reward, other, changed)
    here, there = mairl.certify(game, policy, reward), mairl.certify(other, policy, changed)
    change = np.array(there.values.tolist()) - np.array(here.values.tolist())
    assert result.value_change.tolist() == change.tolist()
    assert ((result.value_bound - abs(result.value_change)).signs >= 0).all()
    assert here.gap == result.gap <= result.gap_bound
    assert simulation_bound(game, policy, reward, game, reward).gap_bound == here.gap
    value = (occupancy(game, policy, start=0) * reward[0].floats).sum()
    assert value == pytest.approx(float(here.values[0][0]), abs=1e-9)
    assert imitation_gap(game, policy, reward) == pytest.approx(float(here.gap), abs=1e-6)


def test_occupancy_of_a_leak():
    game = Game([[HALF], [[0, 1]]], "0.5", start=0)
    assert occupancy(game, "uniform")[:, 0] == pytest.approx([4 / 3, 2 / 3])
    with pytest.raises(InputError, match="start"):
        occupancy(game.replace(start=None), "uniform")


def test_cloning_names_the_states_it_never_saw():
    game = Game(np.full((2, 2, 2, 2), 0.5), 0.5, states=["in", "out"], actions=[["c", "d"]] * 2)
    clone = behaviour_cloning(game, [("in", ("c", "d")), ("in", ("c", "c")), (0, (1, 1))])
    assert clone.policy[0][0] == ["2/3", "1/3"] and clone.unvisited == ("out",)
    with pytest.raises(InputError, match="step 0: expected"):
        behaviour_cloning(game, [("in", ("c",))])
