"""The exact gap against its definition, and the laws that it must obey."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import mairl
from benchmarks import games
from mairl import Game, JointPolicy, certify
from proofs_checks import strategies as cases
from tests.brute_force import BruteForce
from verify import gap, mixtures
from verify.rationals import Rationals

ANY = {"terminal": True, "unavailable": True, "start": True}
PROBLEMS = cases.problems(**ANY)
JOINT = cases.problems(joint=True, max_states=2, **ANY)
WITH_CONCEPT = st.tuples(PROBLEMS, st.just("nash")) | st.tuples(
    JOINT, st.sampled_from(["correlated", "coarse"])
)


@pytest.fixture(params=["small", "dense", "sparse"])
def method(request, monkeypatch):
    """Send games small enough for brute force down the paths of larger ones too."""
    if request.param != "small":
        monkeypatch.setattr(gap, "_TINY_STATES", 0)
        monkeypatch.setattr(gap, "_SETTLED_STATES", 0)
    if request.param == "sparse":
        monkeypatch.setattr(mixtures, "_DENSE_STATES", 0)


def test_against_every_deterministic_deviation(method):
    @given(WITH_CONCEPT, st.booleans(), st.sampled_from([Fraction(1, 10**6), Fraction(1, 10**30)]))
    @settings(max_examples=40)
    def check(case, from_start, width):
        problem, concept = case
        oracle, start = BruteForce(*problem), problem.game.start.tolist()
        gains = oracle.gains(concept)
        verdict = certify(*problem, concept=concept, from_start=from_start)
        assert verdict.perfect_gap == max(map(max, gains))
        assert verdict.start_gap == max(np.dot(start, own) for own in gains)
        assert verdict.gap == (verdict.start_gap if from_start else verdict.perfect_gap)
        assert verdict.is_nash == (verdict.gap == 0) == (verdict.deviation is None)
        assert verdict.values == [oracle.values(k) for k in range(problem.game.n_players)]
        assert (
            verdict.one_step_gap
            <= verdict.perfect_gap
            <= verdict.one_step_gap / (1 - problem.game.discount)
        )
        enclosed = certify(*problem, concept=concept, from_start=from_start, width=width)
        low, high = enclosed.bounds
        assert low <= verdict.gap <= high <= low + width
        for result in (verdict, enclosed):
            assert mairl.check(result.certificate, problem)
            if deviation := result.deviation:
                real = oracle.gains_of(deviation)
                origin = problem.game.states.index(deviation.state)
                assert deviation.gain <= (np.dot(start, real) if from_start else real[origin])
        estimate = mairl.nash_gap(*problem, concept=concept, from_start=from_start)
        assert estimate == pytest.approx(float(verdict.gap), rel=1e-8, abs=1e-7)

    check()


@given(cases.problems(), st.randoms(use_true_random=False))
@settings(max_examples=40)
def test_relabelling_changes_nothing(problem, random):
    game, policy, reward = problem
    states, *actions = (random.sample(range(n), n) for n in game.shape)
    players = random.sample(range(game.n_players), game.n_players)
    axes = [0, *(k + 1 for k in players)]
    moves = game.transitions.dense().reshape(*game.shape, -1)[np.ix_(states, *actions, states)]
    relabelled = certify(
        Game(moves.transpose(*axes, len(axes)), game.discount),
        [policy[k][np.ix_(states, actions[k])] for k in players],
        [reward[k][np.ix_(states, *actions)].transpose(axes) for k in players],
    )
    assert relabelled.gap == certify(*problem).gap


@given(
    cases.problems(unavailable=True),
    st.fractions("1/1000", 1000),
    st.randoms(use_true_random=False),
)
@settings(max_examples=40)
def test_scaling_scales_the_gap_and_shaping_leaves_it(problem, factor, random):
    game, policy, reward = problem
    shaped = []
    for own in reward:
        potential = Rationals.of([random.randint(-9, 9) for _ in game.states])
        ahead = (game.transitions @ potential).reshape(game.shape) * game.discount
        shaped.append(own * factor + ahead - potential.reshape(-1, *[1] * game.n_players))
    assert certify(game, policy, shaped).gap == factor * certify(*problem).gap


@given(cases.problems())
@settings(max_examples=25)
def test_the_concepts_agree_on_independent_play(problem):
    assert len({certify(*problem, concept=each).gap for each in ("nash", "ce", "cce")}) == 1


def test_the_grudge_game():
    problem = mairl.catalog.grudge()
    assert certify(*problem).is_nash
    assert certify(*problem.at(temptation="111/13"))
    assert not certify(*problem.at(temptation="111/13 + 1e-40"))
    assert certify(*problem.at(patience="4/7")) and not certify(*problem.at(patience="4/7 - 1e-40"))
    verdict = certify(*problem.at(temptation=9))
    assert (verdict.gap, verdict.one_step_gap) == (Fraction(60, 49), Fraction(6, 13))
    assert str(verdict.deviation) == "row gains 60/49 by playing defect in state trust"
    assert certify(*problem.at(temptation=9), epsilon="60/49")
    assert not certify(*problem.at(temptation=9), epsilon=1.2244897)


def test_nash_from_the_start_need_not_be_perfect():
    game = Game(np.eye(2)[:, None].repeat(2, 1), "1/2", states=["here", "there"], start="here")
    verdict = certify(game, [[[1, 0], [1, 0]]], [[[1, 0], [0, 1]]], from_start=True)
    assert (verdict.is_nash, verdict.gap, verdict.perfect_gap) == (True, 0, 2)
    assert "gap over all states: 2" in repr(verdict)


def test_chicken_has_a_correlated_equilibrium():
    chicken = mairl.normal_form(
        [[0, 7], [2, 6]], [[0, 2], [7, 6]], actions={"a": ["dare", "yield"], "b": ["dare", "yield"]}
    )
    lights = JointPolicy([[0, "1/3"], ["1/3", "1/3"]])
    assert certify(chicken.game, lights, chicken.reward, concept="correlated").values == [[5], [5]]
    verdict = certify(
        chicken.game, JointPolicy([[0, "1/8"], ["1/8", "3/4"]]), chicken.reward, concept="ce"
    )
    assert (verdict.gap, verdict.deviation.action) == (Fraction(1, 2), {"yield": "dare"})


LARGER = {
    "standard": games.standard(40),
    "pure": games.with_pure_policy(games.standard(120, seed=1)),
    "floats": games.with_unrounded_floats(games.standard(26, (2, 3))),
    "ties": games.with_ties(games.standard(120, discount=Fraction(999, 1000))),
    "four players": games.standard(12, (2, 3, 2, 2)),
    "chain": games.chain(200, discount=Fraction(9999, 10000)),
    "grid": games.grid(11),
    "patient": games.standard(30, discount=1 - Fraction(1, 10**12)),
    "many classes": games.with_pure_policy(
        games.standard(110, (2, 2), successors=1, discount=1 - Fraction(1, 10**11))
    ),
    "beyond floats": games.with_pure_policy(
        games.standard(30, (2, 2), successors=1, discount=1 - Fraction(1, 10**30))
    ),
}


@pytest.mark.parametrize("name", LARGER)
def test_larger_games_by_three_routes(name):
    problem = LARGER[name].problem()
    verdict, enclosed = certify(*problem), certify(*problem, width=1e-9, epsilon=1e-6)
    assert mairl.check(verdict.certificate) and mairl.check(enclosed.certificate)
    assert (verdict.gap == 0) == (name == "ties") == enclosed.is_nash
    assert (
        enclosed.bounds[0]
        <= verdict.gap
        <= enclosed.bounds[1]
        <= enclosed.bounds[0] + Fraction(1, 10**9)
    )
    assert mairl.nash_gap(*problem) == pytest.approx(float(verdict.gap), rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("scale", "shift"), [(1e-300, 0), (1e300, 0), (1, -100), (1, 10**14), (0, 7)]
)
def test_the_float_gap_at_any_scale(scale, shift):
    game, policy, reward = games.standard(30).problem()
    expected = scale * float(certify(game, policy, reward).gap)
    assert mairl.nash_gap(game, policy, reward * scale + shift) == pytest.approx(
        expected, rel=1e-9, abs=0
    )


@pytest.mark.parametrize("penalty", [-1e6, -1e12, -1e30])
def test_huge_penalties_do_not_drown_the_float_gap(penalty):
    game, policy, reward = games.with_pure_policy(games.standard(30)).problem()
    shunned = (policy[0] == 0) & (np.arange(4) % 2 == 0)
    reward = np.stack([np.where(shunned[:, :, None], penalty, reward[0]), 0 * reward[1]])
    expected = float(certify(game, policy, reward).gap)
    assert mairl.nash_gap(game, policy, reward) == pytest.approx(expected, rel=1e-9)


def test_rewards_beyond_floats():
    game, policy, reward = games.standard(30).problem()
    assert (
        certify(game, policy, reward.astype(object) * 10**400).gap
        == 10**400 * certify(game, policy, reward).gap
    )


def test_players_whose_gaps_differ_too_little_for_floats():
    game, policy, reward = games.standard(30, (3, 3)).problem()
    moves = game.transitions.dense().reshape(30, 3, 3, 30)
    mirrored = Game((moves + moves.transpose(0, 2, 1, 3)) / 2, game.discount)
    own, more = Rationals(reward[0]), 1 + Fraction(1, 10**30)
    verdict = certify(mirrored, [policy[0]] * 2, [own, own.transpose(0, 2, 1) * more])
    assert verdict.deviation.player == "p1"
    assert verdict.gap == more * certify(mirrored, [policy[0]] * 2, [own, own * 0]).gap


def test_threads_give_the_same_enclosure(monkeypatch):
    problem = games.standard(7000).problem()
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    alone = certify(*problem, width=1e-9).bounds
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert certify(*problem, width=1e-9).bounds == alone


def test_a_game_too_large_is_pointed_to_width():
    problem = games.with_ties(games.standard(7000)).problem()
    with pytest.raises(mairl.TooLarge, match=r"7,000 states.*width"):
        certify(*problem)
    verdict = certify(*problem, width=1e-9)
    assert verdict.is_nash is verdict.gap is None
    with pytest.raises(mairl.Undecided):
        bool(verdict)
    assert certify(*problem, width=1e-9, epsilon=1e-9)


def test_a_large_game_with_short_values_is_still_exact():
    size = 50_000
    falls = sparse.csr_array(
        (np.ones(2 * size), np.repeat(np.arange(size) // 2, 2), np.arange(2 * size + 1))
    )
    falls.resize(2 * size, size)
    reward = np.tile([0, 1], (1, size, 1))
    assert certify(Game(falls, 0.9, actions=[2]), "uniform", reward).gap == 5


def test_many_rewards_share_one_certifier():
    game, policy, _ = games.standard(30).problem()
    certifier = mairl.Certifier(game, policy)
    for seed in range(3):
        reward = games.standard(30, seed=seed).reward
        verdict = pickle.loads(pickle.dumps(certifier.certify(reward)))
        assert verdict.gap == certify(game, policy, reward).gap


def test_a_problem_stands_for_all_three_arguments():
    problem = mairl.catalog.grudge().at(temptation=9)
    assert mairl.certify(problem).gap == Fraction(60, 49)
    assert mairl.nash_gap(problem) == pytest.approx(60 / 49)
    with pytest.raises(mairl.InputError, match="policy: none was given"):
        mairl.certify(problem.game)
    with pytest.raises(mairl.InputError, match="with patience = 2: discount"):
        problem.at(patience=2)


@pytest.mark.parametrize("spread", [1, Fraction(1, 10**30), 0])
def test_correlated_gap_with_many_recommendations(spread):
    rng, available = np.random.default_rng(0), np.arange(30) % 7 != 3
    counts = rng.integers(3, size=(30, 2)) * available[:, None]
    joint = counts * Fraction(1, int(counts.sum()))
    payoff = 1 + rng.integers(-9, 9, size=(30, 2)).astype(object) * spread - 5 * available[:, None]
    game = mairl.Game(np.ones((1, 30, 2, 1)), 0.5, available=[[available], [[True, True]]])
    verdict = mairl.certify(
        game, mairl.JointPolicy(joint), [payoff, 0 * payoff], concept="correlated"
    )
    regrets = (max((payoff[available] - own) @ told) for own, told in zip(payoff, joint))
    assert verdict.gap == 2 * sum(regrets)
    assert mairl.check(verdict)
