"""Dimensions, corners, inclusion and the convex maxima, against formulas and brute force."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

import mairl
from benchmarks.suites.feasible import job
from mairl.feasible import feasible_set, priors
from proofs_checks import strategies as cases

END, IMPATIENT_END = Fraction(111, 13), Fraction(23, 5)


@pytest.fixture(scope="module")
def grudge(grudge_file):
    return mairl.load(grudge_file)


@pytest.fixture(scope="module")
def patient(grudge):
    return feasible_set(grudge, unknown="temptation")


@pytest.fixture(scope="module")
def impatient(grudge):
    return feasible_set(grudge.at(patience="1/2"), unknown="temptation")


def choice(count, **options):
    """One player, once, takes the first action: its reward is the largest."""
    return feasible_set(mairl.Game.simultaneous([count]), [[1] + [0] * (count - 1)], **options)


@given(cases.problems(), st.sampled_from([None, 1]))
@settings(max_examples=20)
def test_nash_dimensions_follow_the_formulas(problem, bound):
    game, policy, _ = problem
    rewards = feasible_set(game, policy, bound=bound)
    ties = sum(np.count_nonzero(own.signs) - game.n_states for own in policy)
    assert rewards.dimension == game.n_players * game.n_states * game.n_joint - ties
    hidden = rewards.unidentifiable()
    expected = sum(game.n_states * (game.n_joint - count + 1) for count in game.action_counts)
    assert hidden.dimension == len(hidden.basis) == expected
    for direction in hidden.basis[::5]:
        assert not any(own.signs.any() for own in rewards.advantages(direction.reward))


@given(cases.problems(players=2, joint=True))
@settings(max_examples=20)
def test_correlated_play_hides_less(problem):
    game, policy, _ = problem
    ranks = [np.linalg.matrix_rank(table) for table in policy.table.floats]
    size = game.n_states * game.n_joint
    expected = {
        "correlated": sum(size - sum(ranks) * (count - 1) for count in game.action_counts),
        "coarse": sum(
            size - sum(count - (rank == 1) for rank in ranks) for count in game.action_counts
        ),
    }
    for concept, dimension in expected.items():
        assert feasible_set(game, policy, concept=concept).unidentifiable().dimension == dimension


def test_dimension_sees_equalities_that_no_one_wrote(patient):
    assert patient.dimension == 1
    assert patient.given(priors.linear("temptation", low=END)).dimension == 0
    assert patient.given(priors.linear("temptation", low=9)).dimension == -1
    assert choice(3, prior=priors.ball(1, of="reward")).dimension == 3
    assert choice(3, prior=priors.ball(0, of="reward")).dimension == 0


def test_corners_by_hand():
    triangle = choice(2, bound=1).vertices()
    assert triangle.vertices == ((-1, -1), (1, -1), (1, 1))
    assert triangle.facets == (((-1, 1), 0), ((0, -1), 1), ((1, 0), 1))
    assert (0, 0) in triangle and (0, "1/1000") not in triangle
    half = Fraction(1, 2)
    kite = choice(2, prior=priors.ball(1, of="reward")).vertices()
    assert kite.vertices == ((-half, -half), (0, -1), (1, 0), (half, half))
    plane = choice(2).vertices()
    assert plane.lines == ((1, 1),) and plane.facets == (((-1, 1), 0),)
    segment = choice(2, bound=1, prior=priors.state_only()).vertices()
    assert (segment.vertices, len(segment.equations)) == (((-1, -1), (1, 1)), 1)
    assert choice(2, bound=1, prior=priors.known([[2, None]])).vertices().is_empty


def test_a_pyramid_has_its_corners_and_facets():
    pyramid = choice(5, bound=1).vertices()
    assert set(pyramid.vertices) == {
        (-1,) * 5,
        *((1, *v) for v in itertools.product((-1, 1), repeat=4)),
    }
    assert len(pyramid.facets) == 9


@pytest.mark.parametrize("count", [2, 3])
def test_a_projection_is_the_hull_of_the_projected_corners(count):
    arrays, _ = job(2, actions=(2, 2))
    rewards = feasible_set(arrays.game(), arrays.policy, bound=1, prior=priors.common_payoff())
    targets = np.random.default_rng(count).integers(-3, 4, (count, *arrays.reward.shape))
    points = np.array(rewards.vertices().vertices, dtype=float) @ targets.reshape(count, -1).T
    shadow = np.array(rewards.project(list(targets)).vertices, dtype=float)
    assert len(shadow) == len(ConvexHull(points).vertices)
    assert ConvexHull(shadow).volume == pytest.approx(ConvexHull(points).volume)


def test_too_many_corners_are_refused():
    arrays, _ = job(10)
    with pytest.raises(mairl.TooLarge, match="project it"):
        feasible_set(arrays.game(), arrays.policy, bound=1).vertices()


def test_a_second_environment_shrinks_the_set(patient, impatient):
    both = (patient & impatient).ranges()
    assert both["temptation"] == (None, IMPATIENT_END)
    assert mairl.check(both.certificate).claim["ranges"] == {"temptation": [None, "23/5"]}


def test_games_of_other_shapes_can_share_parameters(patient):
    table = {"temptation": [[1, 0]]}
    single = choice(2, prior=priors.features(table, offset=[[0, 2]]))
    both = patient.intersection(single, on="parameters")
    assert both.range("temptation") == (2, END)
    assert mairl.check(both.ranges().certificate).valid
    for inner, holds in ((both, True), (patient, False)):
        answer = inner.issubset(single, on="parameters")
        assert answer.holds == mairl.check(answer.certificate).claim["holds"] == holds
    with pytest.raises(mairl.InputError, match="differ in shape"):
        patient & single


def test_inclusion_gives_a_proof_or_a_witness(patient, impatient):
    assert impatient <= patient
    assert IMPATIENT_END < patient.issubset(impatient).witness.parameters["temptation"] <= END
    empty = patient.given(priors.linear("temptation", low=9))
    assert mairl.check(empty.issubset(impatient).certificate).claim["empty"]


@given(
    cases.problem_pairs(vary=("transitions", "policy"), max_players=2, unavailable=True),
    st.sampled_from([None, 1]),
)
@settings(max_examples=20)
def test_inclusion_agrees_with_z3(pair, bound):
    inner, outer = (feasible_set(each, bound=bound) for each in (pair.true, pair.estimate))
    answer = inner.issubset(outer)
    assert answer.holds == mairl.check(answer.certificate).claim["holds"]
    assert answer.holds != bool((inner & ~outer).find())
    if not answer.holds:
        assert answer.witness in inner and answer.witness not in outer


@given(cases.problem_pairs(vary=("transitions", "policy"), players=1, states=2, max_actions=2))
@settings(max_examples=20)
def test_the_worst_gap_is_that_of_the_worst_corner(pair):
    rewards, (game, policy, _) = feasible_set(pair.true, bound=1), pair.estimate
    corners = (np.reshape(v, pair.true.reward.shape) for v in rewards.vertices().vertices)
    expected = max(mairl.certify(game, policy, reward).gap for reward in corners)
    worst = rewards.worst_gap(policy, game=game)
    assert worst.value == expected == mairl.certify(game, policy, worst.reward).gap
    bracket = rewards.worst_gap(policy, game=game, effort=0)
    assert bracket.low <= expected <= bracket.high


def test_the_worst_gap_over_parameters(grudge, patient):
    other = grudge.at(patience="1/2", temptation=END)
    assert patient.worst_gap(grudge.policy, game=other.game).value == mairl.certify(*other).gap
    assert patient.worst_gap("uniform").value == math.inf
    assert feasible_set(grudge).worst_gap("uniform").value == math.inf


@pytest.mark.parametrize(("norm", "factor"), [("inf", 1), (1, 2), (2, 2)])
def test_hausdorff_splits_over_unrelated_players(norm, factor):
    """Each of two players is the one-player case, with a reward that ignores the other."""
    game = mairl.Game.simultaneous([2, 2])
    first, second = (feasible_set(game, [own] * 2, bound=1) for own in ([1, 0], [0, 1]))
    alone = choice(2, bound=1).hausdorff(
        feasible_set(mairl.Game.simultaneous([2]), [[0, 1]], bound=1), norm=norm
    )
    assert first.hausdorff(second, norm=norm) == factor * alone


def test_hausdorff_distance(grudge, patient, impatient):
    assert patient.hausdorff(impatient) == END - IMPATIENT_END
    assert patient.hausdorff(impatient, norm=1) == 4 * (END - IMPATIENT_END)
    assert patient.hausdorff(patient.given(priors.linear("temptation", low=0))) == math.inf
    second = feasible_set(mairl.Game.simultaneous([2]), [[0, 1]], bound=1)
    distances = [choice(2, bound=1).hausdorff(second, norm=norm) for norm in ("inf", 1, 2)]
    assert distances == [1, 2, 2]
