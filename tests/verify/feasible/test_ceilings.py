"""Cheap bounds are never below the exact optimum, and change no verdict."""

from fractions import Fraction

import numpy as np
import pytest

import mairl
from benchmarks import games
from verify.feasible import ceilings
from verify.lp import LinearProgram, Solver
from verify.lp.highs import Proposer
from verify.lp.standard import Scaled


def programs(scale):
    rng = np.random.default_rng(0)
    for _ in range(15):
        matrix = rng.integers(-5, 6, (6, 4)).tolist()
        limits = {"row_lower": [None, -scale] * 3, "row_upper": [scale, None, 0] * 2}
        program = LinearProgram.of(matrix, **limits, lower=-2 * scale, upper=scale)
        cost = [Fraction(int(top), 7) for top in rng.integers(-5, 6, 4)]
        yield Solver(program).ceiling(cost), Solver(program).maximize(cost).value


@pytest.mark.parametrize("scale", [1, 10**30, Fraction(1, 10**30)])
def test_a_ceiling_is_just_above_the_maximum(scale):
    assert all(0 <= most - best <= scale * Fraction(1, 10**9) for most, best in programs(scale))


def test_a_ceiling_holds_whatever_the_floats_say(monkeypatch):
    rng = np.random.default_rng(1)

    def nonsense(self, cost, deadline, enough):
        return Scaled(rng.integers(-3, 4, self._program.n_rows).astype(object), 8)

    monkeypatch.setattr(Proposer, "duals", nonsense)
    assert all(most >= best for most, best in programs(1))


def test_an_unbounded_objective_has_no_ceiling():
    assert Solver(LinearProgram.of([[1, -1]], row_upper=1, lower=0)).ceiling([1, 0]) is None


@pytest.fixture(scope="module")
def play():
    game, policy, _ = games.with_pure_policy(games.standard(3, (2, 2))).problem()
    return game, policy, game.replace(discount="4/5")


@pytest.mark.parametrize("bound", [1, 10**30])
def test_ceilings_change_no_answer(play, bound, monkeypatch):
    game, policy, other = play

    def answers():
        inner = mairl.feasible_set(game, policy, bound=bound)
        slacks = [Fraction(bound, 10**k) for k in (0, 1, 2, 20)]
        outers = [mairl.feasible_set(other, policy, slack=slack) for slack in slacks]
        bracket = inner.worst_gap(policy, game=other, effort=0)
        worst = inner.worst_gap(policy, game=other).value
        assert bracket.low <= worst <= bracket.high
        return [inner <= outer for outer in outers], worst, bracket.high

    *exact, high = answers()
    monkeypatch.setattr(ceilings, "_LEAST_ROWS", 0)
    *cheap, cheap_high = answers()
    assert cheap == exact and set(exact[0]) == {True, False}
    assert 0 <= cheap_high - high < Fraction(bound, 10**8)


def test_the_same_play_is_compared_by_its_slack(play):
    game, policy, _ = play

    def within(slack, **options):
        return mairl.feasible_set(game, policy, bound=1, slack=slack, **options)

    assert mairl.check(within("1/10").issubset(within("1/5")).certificate).claim["holds"]
    assert not within("1/5") <= within("1/10")
    assert not within(None, players=[0]) <= within(0)
    assert not within([[[None, None]] * 3] * 2) <= within(0)
    assert within(0).worst_gap(policy).value == 0 < within("1/10").worst_gap(policy).value
