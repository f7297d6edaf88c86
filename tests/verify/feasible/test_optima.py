"""Optima against SciPy's floats, algebra, and the checker; also where floats cannot follow."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog, nnls

import mairl
from benchmarks import games
from benchmarks.suites.feasible import job
from mairl.feasible import feasible_set, priors
from proofs_checks import strategies as cases
from verify.feasible import nearest

ANY_GAME = {"terminal": True, "unavailable": True}
TINY = Fraction(1, 10**12)
STRUCTURES = [
    priors.zero_sum(),
    priors.common_payoff(),
    priors.state_only(),
    priors.own_action_only(),
]


@pytest.fixture(scope="module")
def grudge(grudge_file):
    return mairl.load(grudge_file)


def losses(arrays, player):
    """The matrix form of a two-player game, in floats, from the formula."""
    n, (left, right) = len(arrays.policy[0]), arrays.policy
    moves = float(arrays.discount) * arrays.transitions.toarray()

    def averaging(left, right):
        return np.einsum("st,sa,sb->stab", np.eye(n), left, right).reshape(n, -1)

    obey = averaging(left, right)
    q = np.linalg.inv(np.eye(len(moves)) - moves @ obey)
    always = (np.tile(row, (n, 1)) for row in np.eye(arrays.actions[player]))
    swaps = (averaging(left, own) if player else averaging(own, right) for own in always)
    return np.vstack([(obey - swap) @ q for swap in swaps])


def proven(best):
    assert mairl.check(best.certificate).valid
    return best.value


@pytest.mark.parametrize(("states", "slack"), [(5, 0), (12, 0.25), (40, 0)])
def test_optimum_agrees_with_floats(states, slack):
    arrays, weights = job(states)
    expected = 0
    for player, own in enumerate(weights):
        matrix = losses(arrays, player)
        expected -= linprog(-own.ravel(), -matrix, np.full(len(matrix), slack), bounds=(-1, 1)).fun
    best = feasible_set(arrays.game(), arrays.policy, bound=1, slack=slack).maximize(weights)
    assert float(proven(best)) == pytest.approx(expected, rel=1e-6)
    assert (best.reward * weights).sum() == best.value


@given(data=st.data(), joint=st.booleans(), bound=st.sampled_from([None, 1]))
@settings(max_examples=50)
def test_any_mix_of_priors_gives_certified_answers(data, joint, bound):
    game, policy, weights = data.draw(cases.problems(joint=joint, reward="general", **ANY_GAME))
    known = data.draw(st.lists(st.sampled_from(STRUCTURES), max_size=2))
    other = data.draw(cases.rewards(game))
    extras = [
        priors.linear(other, low=1),
        priors.features([weights, other]),
        priors.ball(3, of="reward"),
    ]
    known += data.draw(st.lists(st.sampled_from(extras), max_size=2))
    concept = data.draw(st.sampled_from(["correlated", "coarse"])) if joint else "nash"
    rewards = feasible_set(game, policy, bound=bound, prior=known, concept=concept)
    best = rewards.maximize(weights)
    proven(best)
    if best.status == "infeasible":
        assert mairl.check(rewards.conflict().certificate).claim["empty"]
    else:
        assert mairl.certify(game, policy, best.reward, concept=concept).is_nash
        assert best.reward in rewards


@pytest.mark.parametrize("discount", [1 - TINY, 1 - TINY**3])
@pytest.mark.parametrize("successors", [1, 3], ids=["several recurrent classes", "one class"])
def test_a_discount_next_to_one(discount, successors):
    arrays, weights = job(9, successors=successors, discount=discount)
    policy = games.with_pure_policy(arrays).policy
    best = feasible_set(arrays.game(), policy, bound=1).maximize(weights)
    assert proven(best) > 0
    assert mairl.certify(arrays.game(), policy, best.reward).is_nash


def test_nearly_dependent_equations():
    """Zero-sum ties the players' values, in each recurrent class only to within 1 - γ."""
    arrays, weights = job(16, seed=2, successors=1, discount=1 - TINY)
    policy = games.with_pure_policy(arrays).policy
    assert proven(feasible_set(arrays.game(), policy, bound=1, prior="zero-sum").maximize(weights))


@pytest.mark.parametrize("patience", [Fraction(9, 10), 1 - TINY, TINY])
def test_the_grudge_threshold_follows_the_algebra(grudge, patience):
    """Defecting gains t - 3 and then loses 2 a round, in a feud that lasts 4 rounds on average."""
    rewards = feasible_set(grudge.at(patience=patience), unknown="temptation")
    end = 3 + 2 * patience / (1 - patience * Fraction(3, 4))
    assert rewards.range("temptation") == (None, end)
    assert not rewards.given(priors.linear("temptation", low=end)).is_empty
    assert rewards.given(priors.linear("temptation", low=end + TINY)).is_empty


@pytest.mark.parametrize("scale", [10**30, Fraction(1, 10**30), 10**400], ids=range(3))
def test_the_optimum_scales_with_the_bound(scale):
    arrays, weights = job(6)
    unit, scaled = (
        feasible_set(arrays.game(), arrays.policy, bound=b).maximize(weights) for b in (1, scale)
    )
    assert proven(scaled) == unit.value * scale


def test_weights_that_differ_by_a_trace_pick_the_right_corner():
    rewards = feasible_set(mairl.Game.simultaneous([2]), [[1, 0]], bound=1)
    for weight, expected in ((1 + TINY, TINY), (1 - TINY, TINY), (1, 0)):
        assert proven(rewards.maximize([[-1, weight]])) == expected


def test_many_ranges_equal_each_on_its_own():
    arrays, _ = job(3, actions=(3, 2))
    known = [
        priors.known({(0, 0, (0, 0)): -1, (1, 1, (2, 1)): 1}),
        priors.zero_sum(),
        priors.own_action_only(),
    ]

    def rewards():
        return feasible_set(arrays.game(), arrays.policy, bound=1, prior=known)

    together = rewards().ranges()
    assert mairl.check(together.certificate).valid
    for entry in list(together)[::7]:
        assert together[entry] == (rewards().minimize(entry).value, rewards().maximize(entry).value)


def test_trivial_ranges_are_explained(grudge):
    assert "A constant reward" in feasible_set(grudge.game, grudge.policy, bound=1).ranges().advice
    assert feasible_set(grudge, unknown="temptation").ranges().advice == ""
    both = np.zeros(grudge.reward.shape, dtype=int)
    both[0, 0, 1, 1] = 1  # needs two deviations at once
    unseen = feasible_set(grudge, prior=priors.features({"x": both}, offset=grudge.reward))
    assert "No single player's deviation" in unseen.range("x").advice
    lone = np.roll(both, 1, axis=3)
    pair = feasible_set(grudge, prior=priors.features({"x": lone, "y": lone}, offset=grudge.reward))
    assert "Other unknowns" in pair.ranges().advice
    assert pair.range({"x": 1, "y": 1}) == (None, Fraction(111, 13) - 5)


def test_a_conflict_names_only_what_it_needs(grudge):
    known = [
        priors.linear("temptation", low=9, name="a study"),
        priors.linear("temptation", high=20),
    ]
    conflict = feasible_set(grudge, unknown="temptation", prior=known, bound=50).conflict()
    assert [condition.kind for condition in conflict.conditions] == ["advantage", "a study"]
    assert conflict.is_irreducible
    assert "playing defect, so temptation <= 111/13" in repr(conflict)


def test_priors_can_conflict_with_each_other(grudge):
    entry = ("row", "feud", ("defect", "defect"))
    conflict = feasible_set(grudge, bound=1, prior=priors.known({entry: 2})).conflict()
    assert sorted(condition.kind for condition in conflict.conditions) == ["bounds", "known"]
    assert "since" in repr(feasible_set(grudge, unknown="temptation", prior="zero-sum").conflict())
    zero = np.zeros(grudge.reward.shape, dtype=int)
    clash = [priors.features([zero], offset=zero + level) for level in (0, 1)]
    assert len(feasible_set(grudge, prior=clash).conflict().conditions) == 2


def test_margins(grudge):
    """Under a bound alone the margin is twice the bound; the grudge's feud caps it at 1 - 0."""
    assert proven(feasible_set(grudge, bound=3).max_margin()) == 6
    assert feasible_set(grudge).max_margin().status == "unbounded"
    rewards = feasible_set(grudge, unknown="temptation", prior=priors.ball(2))
    assert proven(rewards.max_margin()) == 1
    assert proven(rewards.max_margin(total=True)) == 2 * (1 + Fraction(111, 13) + 2)
    with pytest.raises(mairl.InputError, match="uses every action"):
        feasible_set(grudge, "uniform").max_margin()


@pytest.mark.parametrize(("norm", "expected"), [(1, 3), ("inf", Fraction(3, 2)), (2, 6)])
def test_nearest_by_hand(norm, expected):
    """To make the first of (0, 3, 3) best: raise it by 3, meet halfway, or meet at the mean."""
    best = feasible_set(mairl.Game.simultaneous([3]), [[1, 0, 0]]).nearest([[0, 3, 3]], norm=norm)
    assert proven(best) == expected


def test_nearest_in_two_norm_agrees_with_floats():
    arrays, _ = job(6)
    expected = 0
    for player, own in enumerate(arrays.reward):  # the distance to a cone is the polar projection
        polar = -losses(arrays, player).T
        polar[np.abs(polar) < 1e-12] = 0
        expected += np.sum((polar @ nnls(polar, own.ravel().astype(float))[0]) ** 2)
    best = feasible_set(arrays.game(), arrays.policy).nearest(arrays.reward, norm=2)
    assert float(proven(best)) == pytest.approx(expected, rel=1e-6)


@given(cases.problems(max_players=2, **ANY_GAME), st.sampled_from([None, 1]))
@settings(max_examples=15)
def test_nearest_is_certified_even_with_no_float_guess(problem, bound):
    game, policy, reward = problem
    rewards = feasible_set(game, policy, bound=bound)
    one, two, most = (proven(rewards.nearest(reward, norm=norm)) for norm in (1, 2, "inf"))
    assert most**2 <= two <= one**2
    assert (one == 0) == (reward in rewards)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nearest._Faces, "guess", lambda _: None)
        assert proven(rewards.nearest(reward, norm=2)) == two


@pytest.mark.parametrize("bound", [None, 1])
def test_samples_are_distinct_members_fixed_by_the_seed(grudge, bound):
    rewards = feasible_set(grudge, bound=bound)
    members = rewards.sample(5, seed=3)
    assert all(mairl.certify(grudge.game, grudge.policy, each.reward).is_nash for each in members)
    assert all(each in rewards for each in members)
    rewards.max_margin(total=True)
    assert members == rewards.sample(5, seed=3) != rewards.sample(5, seed=4)
    assert len({repr(each) for each in members}) == 5


def test_advice_does_not_call_constants_harmless_where_play_can_end():
    """Staying earns 1/(1-γ) times a constant, and leaving earns it once."""
    game = mairl.Game([[[1, 0], [0, 1]], [[0, 1], [0, 1]]], "1/2", terminal=[1])
    rewards = feasible_set(game, [[[1, 0], [1, 0]]], bound=1)
    assert [[[-1, -1], [0, 0]]] not in rewards and rewards.any_member() in rewards
    assert "A reward of 0 makes" in rewards.range((0, 0, (1,))).advice
