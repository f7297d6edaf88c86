"""The quick test of one-shot equilibria, against `certify`."""

from hypothesis import given, settings

import mairl
from proofs_checks import strategies as cases
from verify.equilibria.one_shot import OneShot
from verify.rationals import Rationals


@settings(max_examples=150)
@given(cases.problems(reward="general", max_states=1, unavailable=True))
def test_it_agrees_with_certify(problem):
    game, policy, reward = problem.game.replace(discount=0), problem.policy, problem.reward
    verdict = mairl.certify(game, policy, reward)
    expected = verdict.values[:, 0].tolist() if verdict.is_nash else None
    assert OneShot(game, reward).payoffs_if_stable(policy) == expected


def test_what_is_no_distribution_fails_even_where_all_actions_tie():
    game, _, reward = mairl.normal_form([[1, 1]] * 2, [[2, 2]] * 2)
    judge, even = OneShot(game, reward), Rationals.of([["1/2", "1/2"]])
    assert judge.payoffs_if_stable([even, even]) == [1, 2]
    for row in ([2, -1], [1, 1], [0, 0]):
        assert judge.payoffs_if_stable([even, Rationals.of([row])]) is None


def test_the_verdict_of_a_listed_equilibrium_is_made_on_demand():
    game, _, reward = mairl.normal_form([[3, 0], [0, 2]], [["2/7", 0], [0, 3]])
    for each in mairl.equilibria(game, reward):
        assert each.verdict.gap == each.gap == 0 and each.values == each.verdict.values
        assert mairl.check(each.certificate).valid
