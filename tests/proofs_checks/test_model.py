"""The model against the certifier, which shares none of its arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings

import mairl
from proofs_checks import Model, array, rationals
from proofs_checks import strategies as cases
from verify.errors import InputError

EVERYTHING = {"terminal": True, "unavailable": True, "start": True}


@settings(max_examples=80)
@given(cases.problems(**EVERYTHING))
def test_gaps_and_values(problem):
    m, verdict = Model.of(problem), mairl.certify(*problem)
    assert m.gap == array(verdict.gap)
    assert m.start_gap == array(verdict.start_gap)
    assert m.one_step_gap == array(verdict.one_step_gap)
    assert rationals(m.V) == verdict.values
    assert m.is_equilibrium == verdict.is_nash
    assert m.replace(R=m.R).problem == problem


@settings(max_examples=40)
@given(cases.problems(joint=True, **EVERYTHING))
def test_the_gap_of_a_joint_policy_is_the_coarse_gap(problem):
    assert Model.of(problem).gap == array(mairl.certify(*problem, concept="coarse").gap)


@settings(max_examples=30)
@given(cases.problems(max_states=2, **EVERYTHING))
def test_best_values_and_occupancy(problem):
    m = Model.of(problem)
    for i in m.players:
        assert (np.max([d.V[i] for d in m.pure_deviations(i)], axis=0) == m.W[i]).all()
        assert ((m.occupancy * m.R[i]).reshape(m.S, -1).sum(1) == m.V[i]).all()


@settings(max_examples=3)
@given(cases.problems(states=11, actions=(2, 1), discount="9/10", **EVERYTHING))
def test_many_states(problem):
    m, verdict = Model.of(problem), mairl.certify(*problem)
    assert (m.gap, m.one_step_gap) == (verdict.gap, verdict.one_step_gap)
    assert (m.Q[0] == m.R[0] + m.gamma * m.P @ m.V[0]).all()


@settings(max_examples=40)
@given(cases.problems(**EVERYTHING))
def test_a_changed_model_keeps_to_what_can_be_played(problem):
    m = Model.of(problem)
    anyhow = [np.where(m.layout.terminal[:, None], 1, own) for own in m.pi]
    changed = m.replace(R=m.R + 1, P=array([Fraction(1, m.S)] * m.S), pi=anyhow)
    verdict = mairl.certify(*changed.problem)
    assert rationals(changed.V) == verdict.values and changed.gap == verdict.gap


def test_a_constant_reward_matters_where_play_can_end():
    """Staying pays 1 for ever, which is worth 2 at a discount of 1/2. Quitting pays 1 once."""
    game = mairl.Game([[[0, 1], [1, 0]], [[0, 1], [0, 1]]], "1/2", terminal=[1])
    m = Model.of(mairl.Problem(game, [[[1, 0], [1, 0]]], np.zeros((1, 2, 2))))
    assert (m.gap, m.replace(R=1).gap) == (0, 1)


def test_an_unavailable_action_cannot_be_played():
    game = mairl.Game([[[1], [1]]], 0, available=[[[True, False]]])
    with pytest.raises(ArithmeticError, match="player 0 gives a chance to an unavailable"):
        Model.of(mairl.Problem(game, "uniform", [[[0, 0]]])).deviate(0, [[0, 1]])


def test_the_model_game(grudge_file):
    assert Model.of(mairl.load(grudge_file, temptation=9)).gap == Fraction(60, 49)


def test_replace_refuses_what_is_no_model(grudge_file):
    m = Model.of(mairl.load(grudge_file))
    with pytest.raises(ArithmeticError, match="pi: each row"):
        m.deviate(0, 2 * m.pi[0])
    with pytest.raises(ArithmeticError, match="gamma"):
        m.replace(gamma=1)
    with pytest.raises(InputError, match="is a float"):
        m.replace(R=m.R * 0.5)
