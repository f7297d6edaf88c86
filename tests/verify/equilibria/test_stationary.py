"""Pure search and support enumeration, against enumeration by other means."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings

from proofs_checks import strategies as cases
from verify.equilibria.bimatrix import extreme_equilibria
from verify.equilibria.blocks import blocks_of
from verify.equilibria.pure import pure_candidates
from verify.equilibria.supports import SupportSearch
from verify.errors import TooLarge
from verify.game import Game
from verify.gap import certify
from verify.play import as_reward
from verify.rationals import Rationals


def random_game(seed, states, actions, *, spread=100, discount="9/10", forward=False):
    random = np.random.default_rng(seed)
    odds = np.triu(np.ones((states, states))) if forward else np.ones((states, states))
    rows = [random.multinomial(4, row / row.sum(), actions) for row in odds]
    game = Game(Rationals(np.array(rows), 4), discount)
    return game, as_reward(game, random.integers(spread, size=(len(actions), *game.shape)))


def pure_equilibria(game, reward, profiles):
    def tables(profile):
        return [np.eye(n, dtype=int)[list(own)] for n, own in zip(game.action_counts, profile)]

    profiles = (tuple(map(tuple, np.asarray(each).tolist())) for each in profiles)
    return sorted(each for each in profiles if certify(game, tables(each), reward).is_nash)


def every_profile(game):
    own = [itertools.product(*map(np.flatnonzero, mask)) for mask in game.available]
    return itertools.product(*own)


@settings(max_examples=25)
@given(
    cases.problems(reward="general", terminal=True, unavailable=True, max_states=2, max_actions=2)
)
def test_the_pure_search_misses_nothing(problem):
    game, _, reward = problem
    expected = pure_equilibria(game, reward, every_profile(game))
    assert pure_equilibria(game, reward, pure_candidates(game, reward)) == expected


CASES = {
    "ties": {"states": 3, "actions": (2, 2), "spread": 2},
    "blocks": {"states": 3, "actions": (2, 2), "spread": 3, "forward": True},
    "three players": {"states": 2, "actions": (2, 1, 2), "spread": 3},
    "one player": {"states": 3, "actions": (3,), "spread": 2},
    "no future": {"states": 2, "actions": (2, 3), "spread": 2, "discount": 0},
    "patient": {"states": 2, "actions": (2, 2), "discount": 1 - Fraction(1, 10**20)},
}


@pytest.mark.parametrize("case", CASES)
def test_both_searches_find_every_pure_equilibrium(case):
    game, reward = random_game(1, **CASES[case])
    expected = pure_equilibria(game, reward, every_profile(game))
    assert expected
    assert pure_equilibria(game, reward, pure_candidates(game, reward)) == expected
    by_supports = []
    for policy in SupportSearch(game, reward):
        chances = [np.array([[float(p) for p in row] for row in own]) for own in policy]
        assert certify(game, chances, reward).gap < 1e-12 / (1 - game.discount) ** 2
        if all((own.max(axis=1) == 1).all() for own in chances):
            by_supports.append(tuple(tuple(own.argmax(axis=1).tolist()) for own in chances))
    assert sorted(by_supports) == expected


def test_a_gain_far_below_float_precision_is_seen():
    game = Game(np.ones((1, 2, 1, 1)), "1/2")
    reward = as_reward(game, [[[1], [1 + Fraction(1, 10**40)]], [[0], [0]]])
    assert pure_equilibria(game, reward, pure_candidates(game, reward)) == [((1,), (0,))]


def test_a_long_game_without_cycles_is_solved_backwards():
    length = 300
    onward = np.eye(length, k=1, dtype=int)[:, None, None].repeat(2, 1).repeat(2, 2)
    game = Game(onward, "99/100", terminal=[length - 1])
    dilemma = np.array([[[3, 0], [5, 1]], [[3, 5], [0, 1]]])[:, None].repeat(length, 1)
    (actions,) = pure_candidates(game, as_reward(game, dilemma))
    assert blocks_of(game) == [[state] for state in reversed(range(length))]
    assert actions[:, :-1].all()


def test_a_hopeless_search_is_refused():
    with pytest.raises(TooLarge, match="'path'"):
        next(pure_candidates(*random_game(0, 40, (3, 3))))
    with pytest.raises(TooLarge, match="at most 100 states"):
        SupportSearch(*random_game(0, 101, (2, 2)))


@pytest.mark.parametrize("seed", range(4))
def test_supports_agree_with_vertices_on_two_players(seed):
    payoffs = np.random.default_rng(seed).integers(10**4, size=(2, 4, 4))
    game = Game.simultaneous([4, 4])
    search = SupportSearch(game, as_reward(game, payoffs))
    found = [tuple(tuple(p.rational for p in own[0]) for own in policy) for policy in search]
    assert sorted(found) == sorted(extreme_equilibria(*payoffs))


@pytest.mark.parametrize(
    ("states", "actions", "discount"),
    [(1, (2, 2, 2, 2), 0), (1, (3, 3, 2), 0), (2, (2, 2), "9/10")],
)
def test_generic_games_have_an_odd_number_of_equilibria(states, actions, discount):
    counts = [
        len(
            list(
                SupportSearch(*random_game(seed, states, actions, spread=10**4, discount=discount))
            )
        )
        for seed in range(4)
    ]
    assert all(count % 2 for count in counts)
    assert max(counts) > 1
