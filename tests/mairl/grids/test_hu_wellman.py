"""The values published by Hu and Wellman (JMLR 4, 2003), computed from the games themselves."""

from fractions import Fraction

import numpy as np
import pytest
import sympy

import mairl
from mairl.catalog.grids import WORLDS
from verify.bellman import action_values

LEFT, RIGHT, UP = 0, 1, 2
OPENINGS = [(RIGHT, LEFT), (RIGHT, UP), (UP, LEFT), (UP, UP)]


def opening_q_values(world, policy):
    """Both agents' Q-values of the four openings, and the policy's gap."""
    verdict, start = mairl.certify(world.game, policy, world.reward), world.state(0, 2)
    q = [action_values(world.game, world.reward[k], verdict.values[k]) for k in range(2)]
    return [own[start, *joint] for joint in OPENINGS for own in q], verdict.gap


def assert_printed(values, printed):
    """The paper rounds intermediate values, so it may be off by one in its last digit."""
    for value, text in zip(values, printed.split(), strict=True):
        assert abs(value - Fraction(text)) <= Fraction(1, 10 ** len(text.partition(".")[2]))


@pytest.fixture(scope="module")
def race():
    """Game 2's policy for each equilibrium of its start state, with the expert's play after it."""
    world, problem = WORLDS["hu-wellman-2"], mairl.catalog.hu_wellman_2()
    game, start = world.game, world.state(0, 2)
    later = mairl.certify(*problem).values.where(np.arange(game.n_states) != start)
    returns = game.transitions.dense().reshape(*game.shape, -1)[start, ..., start]
    transitions, reward = np.zeros((2, 4, 4, 2), object), np.zeros((2, 2, 4, 4), object)
    transitions[0] = np.stack([returns.fractions(), (1 - returns).fractions()], axis=-1)
    for k in range(2):
        reward[k, 0] = action_values(game, world.reward[k], later[k])[start].fractions()
    available = [own[[start, start]] for own in game.available]
    opening = mairl.Game(transitions, game.discount, terminal=[1], available=available)
    found = mairl.equilibria(opening, reward)
    assert found.complete and len(found) == 3
    policies = {}
    for each in found:
        tables = [own.fractions() for own in problem.policy]
        for table, own in zip(tables, each.policy):
            table[start] = own[0].fractions()
        kind = "mixed" if each.algebraic else "right, up" if tables[0][start, RIGHT] else "up, left"
        policies[kind] = tables, each
    return policies


@pytest.mark.parametrize(("number", "states", "tuples"), [(1, 57, 424), (2, 56, 382)])
def test_sizes(number, states, tuples):
    game = WORLDS[f"hu-wellman-{number}"].game
    assert (np.count_nonzero(~game.terminal), game.playable.sum()) == (states, tuples)


def test_game_1():
    values, gap = opening_q_values(WORLDS["hu-wellman-1"], mairl.catalog.hu_wellman_1().policy)
    assert gap == 0
    assert values == [Fraction("95.059601")] * 2 + [Fraction("97.0299")] * 6
    assert_printed(values, "95.1 95.1 97.0 97.0 97.0 97.0 97.0 97.0")


def test_game_2_pure(race):
    values, gap = opening_q_values(WORLDS["hu-wellman-2"], race["up, left"][0])
    unrounded = "47.51495 96.0299 98.01 49.005 49.005 98.01 61.1337375 73.262475"
    assert gap == 0 and values == list(map(Fraction, unrounded.split()))
    assert_printed(values, "47 96 98 49 49 98 61 73")

    values, gap = opening_q_values(WORLDS["hu-wellman-2"], race["right, up"][0])
    assert gap == 0
    assert_printed(values, "96 47 98 49 49 98 73 61")


def test_game_2_mixed(race):
    policy, equilibrium = race["mixed"]
    middle, p = equilibrium.algebraic[0][0][RIGHT], sympy.Symbol("p")
    assert sympy.minimal_polynomial(middle, p) == 980199 * p**2 + 69304 * p - 989901
    assert float(middle) == pytest.approx(0.9702064, abs=1e-7)
    assert float(equilibrium.values[0, 0]) == pytest.approx(49.36904, abs=1e-5)

    values, gap = opening_q_values(WORLDS["hu-wellman-2"], policy)
    assert 0 < gap <= 1e-9
    assert_printed(values, "47.87 47.87 98 49 49 98 61.2 61.2")
    assert_printed(values, "47.87535 47.87535 98.01 49.005 49.005 98.01 61.22384 61.22384")
