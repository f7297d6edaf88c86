"""Path following, Shapley iteration and logit play, judged by `certify` or by other algorithms."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.optimize import brentq, linprog
from scipy.special import entr, softmax

import mairl
from benchmarks import games
from mairl.grids import GridWorld
from mairl.solvers import jacobian, sweeps
from mairl.solvers.logit import logit
from mairl.solvers.logit_curves import MarkovCurve
from mairl.solvers.path import follow, stationary_candidates
from mairl.solvers.rounding import rational_policy
from mairl.solvers.shapley import shapley
from mairl.solvers.stages import Actions, StageGames
from mairl.solvers.sweeps import _by_pivoting
from proofs_checks import strategies as cases
from verify.deadline import NEVER, Deadline, OutOfTime


def opposed(reward):
    return np.stack([reward[0], -reward[0]])


def dense(game):
    return game.transitions.floats.toarray().reshape(*game.shape, -1)


@pytest.mark.parametrize("dense_limit", [0, 1000])
@pytest.mark.parametrize("actions", [(3,), (2, 3), (2, 3, 2), (2, 60, 3), (60,)])
def test_the_tangent_is_the_derivative_of_the_curve(actions, dense_limit, monkeypatch):
    monkeypatch.setattr(jacobian, "DENSE_LIMIT", dense_limit)
    arrays = games.standard(4, actions)
    model = StageGames.of(arrays.game(), arrays.reward).in_units()
    prior = np.random.default_rng(0).normal(size=model.available.shape)
    curve = MarkovCurve(model, prior, entropy_weight=0.3, fading=0.2)

    def solution(precision):
        point = curve.start()
        point[0, -1] = precision
        for _ in range(8):
            point = point + curve(point).correction
        return point

    slope = (solution(0.7001) - solution(0.6999)) / 0.0002
    at = curve(solution(0.7))
    assert at.measure(at.tangent) == pytest.approx(at.measure(slope), abs=1e-5)
    assert curve.unpack(at.tangent)[1] == pytest.approx(curve.unpack(slope)[1], abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_the_curve_alone_reaches_an_equilibrium(seed):
    arrays = games.standard(10, seed=seed)
    model = StageGames.of(arrays.game(), arrays.reward).in_units()
    prior = np.random.default_rng(seed).normal(size=model.available.shape)
    policy = model.actions.split(follow(model, prior, NEVER, rounds=1000))
    assert mairl.nash_gap(arrays.game(), policy, arrays.reward) < 1e-10


@pytest.mark.parametrize(
    "arrays",
    [
        games.standard(160),
        games.standard(10, (2, 3, 2)),
        games.standard(20, discount=Fraction(999, 1000)),
        games.standard(20, successors=1, discount=Fraction(99, 100)),
        games.standard(1, (4, 4, 4, 4), discount=Fraction(0)),
        games.with_unrounded_floats(games.standard(12)),
        games.with_ties(games.standard(20)),
        games.chain(400),
        games.grid(7),
        games.standard(3, (150, 3)),
    ],
)
def test_path_following_proves_a_tiny_gap(arrays):
    [found] = mairl.equilibria(arrays.game(), arrays.reward, method="path")
    assert found.gap <= 1e-9
    assert mairl.check(found.certificate).valid


@settings(max_examples=50)
@given(cases.problems(reward="general", max_states=4, terminal=True, unavailable=True))
def test_path_following_on_small_games_full_of_ties(problem):
    [found] = mairl.equilibria(problem.game, problem.reward, method="path")
    assert mairl.certify(problem.game, found.policy, problem.reward).gap <= 1e-9


@pytest.mark.parametrize("spread", [2, 1000])
def test_pivoting_in_a_batch_ends_at_equilibria(spread):
    rng = np.random.default_rng(spread)
    payoffs, available = (
        rng.integers(spread, size=(300, 2, 3, 5)) / spread,
        rng.random((300, 8)) < 0.8,
    )
    available[:, [1, 4]] = True
    policy = _by_pivoting(Actions([3, 5]), available, payoffs, rng)
    x, y = policy[:, :3], policy[:, 3:]
    worth = np.einsum("sab,sb->sa", payoffs[:, 0], y), np.einsum("sab,sa->sb", payoffs[:, 1], x)
    assert not policy[~available].any() and policy.min() == 0
    for mix, own, is_open in zip((x, y), worth, np.split(available, [3], axis=1)):
        assert mix.sum(axis=1) == pytest.approx(1)
        assert np.vecdot(mix, own) == pytest.approx(np.where(is_open, own, -1).max(axis=1))


@pytest.mark.parametrize("method", ["path", "shapley"])
def test_many_actions_are_opened_a_few_at_a_time(method):
    """Some actions are closed, and the last state ends play."""
    arrays, rng = games.standard(4, (200, 3)), np.random.default_rng(0)
    available = [rng.random((4, 200)) < 0.7, np.ones((4, 3), bool)]
    game, reward = arrays.game().replace(available=available, terminal=[3]), opposed(arrays.reward)
    found = mairl.equilibria(game, reward, method=method)
    assert mairl.certify(game, found[0].policy, reward).gap <= 1e-9
    values = np.array([float(low) for low, _ in found.value])
    stages = reward[0] + 0.9 * dense(game) @ values
    solved = [matrix_value(stages[s, available[0][s]]) for s in range(3)]
    assert [*solved, 0] == pytest.approx(values, abs=1e-7)


def test_units_do_not_change_the_answer():
    arrays = games.standard(12)
    scaled = [arrays.reward[0] * 10**15, arrays.reward[1] * Fraction(1, 10**12)]
    [plain] = mairl.equilibria(arrays.game(), arrays.reward, method="path")
    [other] = mairl.equilibria(arrays.game(), scaled, method="path")
    assert other.gap <= 1e-9
    assert np.asarray(other.policy[0], float) == pytest.approx(plain.policy[0].floats, abs=1e-9)


def test_a_passed_deadline_stops_the_search():
    arrays = games.standard(20)
    with pytest.raises(OutOfTime):
        next(stationary_candidates(arrays.game(), arrays.reward, deadline=Deadline(0)))


def matrix_value(payoff):
    rows, columns = payoff.shape
    return -linprog(
        [0] * rows + [-1],
        np.column_stack([-payoff.T, np.ones(columns)]),
        np.zeros(columns),
        [[1] * rows + [0]],
        [1],
        bounds=[(0, None)] * rows + [(None, None)],
    ).fun


@pytest.mark.parametrize("discount", ["9/10", "9999/10000"])
def test_shapley_values_are_a_fixed_point_of_linear_programs(discount):
    arrays = games.standard(15, (3, 4), discount=Fraction(discount))
    game, reward = arrays.game(), opposed(arrays.reward)
    saddle = shapley(game, reward)
    stages = reward[0] + float(game.discount) * dense(game) @ saddle.values
    assert list(map(matrix_value, stages)) == pytest.approx(saddle.values, abs=1e-7)
    assert saddle.sweeps < 15
    for (low, high), value in zip(mairl.equilibria(game, reward).value, saddle.values):
        assert 0 <= high - low <= 2e-9 and float(low) == pytest.approx(value, abs=1e-6)


def test_shapley_on_the_big_match():
    problem = mairl.catalog.big_match(patience="99/100")
    found = mairl.equilibria(problem.game, problem.reward, method="shapley")
    assert found[0].exact and found.value[0] == (50, 50)


def test_shapley_on_a_grid_of_ties():
    world = GridWorld(4, 3, [0, 3], [11, 8], slips={"*": 0.1}, collisions="meet-or-swap")
    lead = world.reward[0] - world.reward[1]
    found = mairl.equilibria(world.game, [lead, -lead], method="shapley")
    low, high = found.value[world.state(0, 3)]
    assert low <= 0 <= high <= low + 2e-9  # the start is symmetric


@settings(max_examples=40)
@given(cases.problems(reward="zero-sum", players=2, terminal=True, unavailable=True))
def test_shapley_on_small_games(problem):
    policy = shapley(problem.game, problem.reward).policy
    assert mairl.nash_gap(problem.game, policy, problem.reward) < 1e-9


def test_shapley_refuses_other_games():
    arrays = games.standard(2)
    with pytest.raises(mairl.InputError, match="sum to 0"):
        shapley(arrays.game(), arrays.reward)


@pytest.mark.parametrize("entropy", [False, True])
@pytest.mark.parametrize(
    ("temperature", "actions"),
    [(50, (2, 3)), (1, (2, 3)), (0.05, (2, 3)), (1, (2, 300)), (1e-7, (3, 3))],
)
def test_soft_equilibria_meet_their_definition(temperature, actions, entropy):
    arrays = games.standard(6, actions)
    game, reward = arrays.game(), arrays.reward
    soft = logit(game, reward, temperature=temperature, entropy=entropy)
    joint = np.einsum("sa,sb->sab", *soft.policy)
    flow = np.eye(6) - 0.9 * np.einsum("sab,sabt->st", joint, dense(game))
    for player, averaging in enumerate(["sab,sb->sa", "sab,sa->sb"]):
        own, other = soft.policy[player], soft.policy[1 - player]
        earned = (joint * reward[player]).sum((1, 2)) + entropy * temperature * entr(own).sum(1)
        values = np.linalg.solve(flow, earned)
        q = np.einsum(averaging, reward[player] + 0.9 * dense(game) @ values, other)
        assert soft.values[player] == pytest.approx(values)
        assert own == pytest.approx(softmax(q / temperature, axis=1), abs=1e-11 / temperature)


@pytest.mark.parametrize("actions", [(4, 4, 4), (2,) * 5])
def test_stage_games_of_many_players_are_solved_without_curves(actions, monkeypatch):
    monkeypatch.delattr(sweeps, "_by_curves")
    random, layout = np.random.default_rng(0), Actions(actions)
    payoffs = random.uniform(-1, 1, (10, len(actions), *actions))
    available = np.ones((10, sum(actions)), bool)
    play = sweeps.solve_stages(layout, available, payoffs, random, NEVER, 24)
    policies = layout.project(play.scores, available)
    assert (np.count_nonzero(policies, axis=1) > len(actions)).any()
    for table, policy in zip(payoffs, policies):
        mixes = rational_policy(layout.split(policy[None]))
        assert mairl.nash_gap(mairl.Game.simultaneous(actions), mixes, table[:, None]) < 1e-8


def test_logit_play_selects_the_risk_dominant_side():
    hunt = np.array([[4, 0], [3, 3]])
    soft = logit(mairl.Game.simultaneous([2, 2]), [hunt, hunt.T], temperature=0.2)
    stag = brentq(lambda p: p - 1 / (1 + np.exp((3 - 4 * p) / 0.2)), 0, 0.5, xtol=1e-18)
    assert soft.policy[0][0, 0] == pytest.approx(stag, rel=1e-6)


@pytest.mark.parametrize("temperature", [0.5, 0.01])
def test_logit_play_stays_symmetric_at_and_past_a_bifurcation(temperature):
    soft = logit(mairl.Game.simultaneous([2, 2]), [np.eye(2)] * 2, temperature=temperature)
    assert np.ravel(soft.policy) == pytest.approx([0.5] * 4)


@settings(max_examples=30)
@given(cases.problems(reward="general", terminal=True, unavailable=True))
def test_logit_play_on_small_games(problem):
    soft = logit(problem.game, problem.reward, temperature=0.3, entropy=True, deadline=Deadline(60))
    assert soft.residual < 1e-8
    assert not any(own[~mask].any() for own, mask in zip(soft.policy, problem.game.available))


@pytest.mark.parametrize("temperature", [0, -1, "warm", 1e-30])
def test_bad_temperatures(temperature):
    with pytest.raises(mairl.InputError, match="temperature"):
        logit(mairl.Game.simultaneous([2, 2]), [np.eye(2)] * 2, temperature=temperature)
