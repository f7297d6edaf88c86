"""Each quick method against a plain one: algebra, FLINT, or a certified LP over all the rows."""

from fractions import Fraction

import numpy as np
import pytest
from flint import fmpz_mat

import mairl
from benchmarks import games
from benchmarks.shapes import SHAPES
from mairl import priors
from verify.lp import LinearProgram, Solver
from verify.lp.square import _unit_pivots, solve_square
from verify.lp.standard import Triplets


@pytest.mark.parametrize("length", [3, 5, 6, 12])
def test_the_dimension_of_a_one_way_corridor(length):
    """Only the first state's two rewards are unknown, and the play shows which is larger."""
    moves = np.zeros((length, 2, length), dtype=int)
    moves[np.arange(length), :, np.minimum(np.arange(length) + 1, length - 1)] = 1
    known = [[[None, None]] + [[0, 0]] * (length - 1)]
    rewards = mairl.feasible_set(
        mairl.Game(moves, "1/2"), [[[1, 0]] * length], prior=priors.known(known)
    )
    (both,) = (each.reward[0] for each in rewards.unidentifiable().basis)
    assert rewards.dimension == 2 and rewards.unidentifiable().dimension == 1
    assert both[0, 0] == both[0, 1] != 0 and not both[1:].signs.any()


@pytest.mark.parametrize("seed", range(40))
def test_the_hidden_weights_are_those_that_move_no_advantage(seed):
    """With sparse features, each equation in turn fixes one more unknown."""
    rng = np.random.default_rng(seed)
    game = mairl.Game(np.eye(4, dtype=int)[rng.integers(4, size=(4, 3))], "1/2")
    policy = [np.eye(3, dtype=int)[rng.integers(3, size=4)]]
    tables = rng.integers(-2, 3, (4, 1, 4, 3)) * (rng.random((4, 1, 4, 3)) < 0.3)
    moved = [mairl.feasible_set(game, policy).advantages(each)[0].floats.ravel() for each in tables]
    hidden = mairl.feasible_set(game, policy, prior=priors.features(list(tables))).unidentifiable()
    assert hidden.dimension == len(hidden.basis) == 4 - np.linalg.matrix_rank(moved)


@pytest.mark.parametrize("low", [-1, 1])
def test_the_dimension_of_a_long_chain(low):
    """Each player has 4 entries in a state, and being indifferent between 2 actions fixes one."""
    game, policy, _ = games.chain(25).problem()
    assert mairl.feasible_set(game, policy, prior=priors.bounds(low, 2)).dimension == 2 * 25 * 3


@pytest.mark.parametrize("shape", ["standard", "large denominators", "pure equilibrium"])
@pytest.mark.parametrize("concept", ["nash", "correlated"])
def test_ranges_of_parameters_are_the_certified_ones(shape, concept):
    game, policy, reward = SHAPES[shape](2).problem()
    tables = np.random.default_rng(0).integers(-3, 4, (2, *reward.shape))
    known = [priors.features([*tables, 0 * tables[0]], offset=reward)]
    for more in ([], [priors.ball(2), priors.bounds(-300, 300)]):
        rewards = mairl.feasible_set(game, policy, prior=known + more, slack=20, concept=concept)
        ranges = rewards.ranges([*rewards.parameters, (1, 0, (2, 3))])
        assert not ranges.empty and mairl.check(ranges.certificate)
        for own in ranges.values():
            assert own == (own.lowest.value, own.highest.value)


@pytest.mark.parametrize("shape", ["chain", "floats", "pure equilibrium", "γ = 0.9999"])
@pytest.mark.parametrize("norm", [2, "inf"])
def test_nearest_rewards_are_certified(shape, norm):
    arrays = SHAPES[shape](3)
    game, policy, _ = arrays.problem()
    centre = np.random.default_rng(0).integers(-9, 10, arrays.reward.shape)
    best = mairl.feasible_set(game, policy, bound=7).nearest(centre, norm=norm)
    assert best.value > 0 and mairl.check(best.certificate)


@pytest.mark.parametrize("transposed", [False, True])
def test_unit_pivots_are_eliminated_exactly(transposed):
    rng, dense = np.random.default_rng(0), np.zeros((60, 60), dtype=object)
    dense[np.arange(40), np.arange(40)] = rng.choice([-1, 1], 40).tolist()
    dense[40 + np.arange(40) // 2, np.arange(40)] = rng.integers(2, 9, 40).tolist()
    dense[:40, -1], dense[40:, 40:] = 3, rng.integers(-(2**40), 2**40, (20, 20)).tolist()
    dense, right = dense.T if transposed else dense, rng.integers(-9, 9, 60).astype(object)
    matrix = Triplets(*np.nonzero(dense), dense[np.nonzero(dense)], dense.shape)
    assert len(_unit_pivots(matrix)) == 40 and fmpz_mat(dense.tolist()).det() != 0
    x, denominator = solve_square(matrix, right)
    assert denominator > 0 and (dense @ x == right * denominator).all()


def test_a_long_conflict_is_irreducible():
    game, policy, reward = games.standard(4).problem()
    conflict = mairl.feasible_set(game, policy, prior=priors.known(reward)).conflict()
    assert len(conflict.conditions) > 40 and conflict.is_irreducible
    known = conflict.rows - conflict.system.starts[-2]
    blamed = np.isin(np.arange(reward.size), known).reshape(reward.shape)
    for entry in np.argwhere(blamed)[::16]:
        rest = np.where(blamed, reward, None)
        rest[tuple(entry)] = None
        slack = [np.full(own.shape, None) for own in policy]
        for each in (each for each in conflict.conditions if each.kind == "advantage"):
            player = game.players.index(each.player)
            slack[player][
                game.states.index(each.state), game.actions[player].index(each.action)
            ] = 0
        assert not mairl.feasible_set(game, policy, prior=priors.known(rest), slack=slack).is_empty


@pytest.mark.parametrize("scale", [1, 10**30])
def test_a_ceiling_that_stops_early_is_still_a_bound(scale):
    rng = np.random.default_rng(0)
    matrix, cost = rng.integers(-5, 6, (40, 60)), rng.integers(-5, 6, 60)
    program = LinearProgram.of(matrix, row_upper=0, lower=-scale, upper=scale)
    best = Solver(program).maximize(cost).value
    early = Solver(program).ceiling(cost, enough=best * Fraction(21, 20))
    assert best * Fraction(1001, 1000) < early <= best * Fraction(21, 20)
    assert Solver(program).ceiling(cost, enough=best / 2) >= best


@pytest.mark.parametrize("terminal", [[], [2]])
def test_the_worst_gap_is_within_the_span_of_the_rewards(terminal):
    """With 1 <= R <= 3, a value is from 1 (one step, then the end) or else 10, up to 30."""
    arrays = games.standard(3, (2, 2))
    game, pure = arrays.game().replace(terminal=terminal), games.with_pure_policy(arrays).policy
    rewards = mairl.feasible_set(game, arrays.policy, prior=priors.bounds(1, 3))
    bracket, worst = rewards.worst_gap(pure, effort=0), rewards.worst_gap(pure).value
    assert bracket.low <= worst <= bracket.high <= (29 if terminal else 20)
    assert mairl.certify(game, pure, bracket.reward).gap == bracket.low
