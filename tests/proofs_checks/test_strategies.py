"""The strategies keep their promises, as judged by the exact certifier."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

import mairl
from proofs_checks import strategies as cases
from verify.errors import InputError

EVERYTHING = {"terminal": True, "unavailable": True, "start": True}
quick = settings(max_examples=60)


@quick
@given(cases.problems(reward="feasible", bound=1, **EVERYTHING))
def test_feasible_rewards_have_no_gap(problem):
    assert mairl.certify(*problem).gap == 0
    assert abs(problem.reward).max() <= 1


@quick
@given(cases.problems(reward="infeasible", **EVERYTHING))
def test_infeasible_rewards_have_a_gap(problem):
    assert mairl.certify(*problem).gap > 0


@quick
@given(cases.games(actions=(2, 3), **EVERYTHING), st.data())
def test_rewards_for_joint_policies(game, data):
    policy = data.draw(cases.joint_policies(game))
    good = data.draw(cases.feasible_rewards(game, policy))
    bad = data.draw(cases.infeasible_rewards(game, policy))
    assert mairl.certify(game, policy, good, concept="correlated").gap == 0
    assert mairl.certify(game, policy, bad, concept="coarse").gap > 0


@quick
@given(cases.games(**EVERYTHING), st.data())
def test_kinds(game, data):
    for own in data.draw(cases.policies(game, kind="pure")):
        assert ((own.signs > 0).sum(axis=1) == 1).all()
    for own, available in zip(data.draw(cases.policies(game, kind="mixed")), game.available):
        assert np.array_equal(own.signs > 0, available)
    for own in data.draw(cases.policies(game, kind="uniform")):
        assert all(len(set(row) - {0}) == 1 for row in own.tolist())
    assert not data.draw(cases.rewards(game, kind="zero-sum")).sum(0).signs.any()


@quick
@given(cases.problem_pairs(vary=["policy"], estimate_reward="feasible", **EVERYTHING))
def test_pairs_vary_only_what_was_asked(pair):
    assert pair.true.game == pair.estimate.game
    assert mairl.certify(*pair.estimate).gap == 0


@quick
@given(cases.problems(reward="general", **EVERYTHING), st.data())
def test_counts_show_only_what_can_happen(problem, data):
    seen = data.draw(cases.counts(problem.game, problem.policy))
    assert not seen.transitions.toarray()[problem.game.transitions.dense().signs == 0].any()
    for tallies, own in zip(seen.actions, problem.policy):
        assert not tallies[own.signs == 0].any()
    assert seen.estimated_game().shape == problem.game.shape


def test_degenerate_cases_are_common():
    seen = Counter()

    @settings(max_examples=300)
    @given(cases.problem_pairs(**EVERYTHING))
    def tally(pair):
        game, policy, _ = pair.true
        traits = {
            f"{game.n_players} players": True,
            f"{game.n_states} states": True,
            "unequal action counts": len(set(game.action_counts)) > 1,
            "a single action": 1 in game.action_counts,
            "no discounting": game.discount == 0,
            "terminal": game.terminal.any(),
            "unavailable": not all(mask[~game.terminal].all() for mask in game.available),
            "pure": all(own.max(1).min() == 1 for own in policy),
            "mixed": any(own.max(1).min() < 1 for own in policy),
            "same transitions": game == pair.estimate.game,
            "other transitions": game != pair.estimate.game,
            "other support": any(
                (own.signs != other.signs).any() for own, other in zip(policy, pair.estimate.policy)
            ),
        }
        seen.update(trait for trait, present in traits.items() if present)

    tally()
    assert len(seen) == 16
    assert min(seen.values()) >= 15, seen


def test_a_case_shrinks_to_one_for_paper():
    problem = find(cases.problems(), lambda problem: not mairl.certify(*problem).is_nash)
    assert problem.game.n_states <= 2 and problem.game.action_counts == (2,)
    assert set(problem.reward.ravel().tolist()) <= {Fraction(-1), Fraction(0), Fraction(1)}


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: cases.games(states=0), "states: expected a whole number"),
        (lambda: cases.games(players=3, actions=(2, 2)), "a count per player"),
        (lambda: cases.games(min_states=4), "max_states: expected a whole number from 4"),
        (lambda: cases.games(discount=1), "discount: must be"),
        (lambda: cases.problems(reward="feasable"), "did you mean 'feasible'"),
        (lambda: cases.problems(state=2), "state: not an option"),
        (lambda: cases.problems(reward="infeasible", actions=1), "no reward is infeasible"),
        (lambda: cases.problem_pairs(vary=["discount"]), "vary: unknown"),
    ],
)
def test_bad_options_are_named(build, message):
    with pytest.raises(InputError, match=message):
        build()
