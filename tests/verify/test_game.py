import pickle
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import mairl
from mairl import Game, InputError, JointPolicy, certify

STAY = [[[1, 0], [1, 0]], [[0, 1], [0, 1]]]  # two absorbing states, one player, two actions
EVEN = [[["1/2", "1/2"]] * 2]
ZERO = np.zeros((1, 2, 2))


def test_dense_and_sparse_input_make_one_game():
    dense = np.random.default_rng(0).multinomial(10, [1 / 3] * 3, size=(3, 2, 4)) / 10
    game = Game(dense, 0.9)
    assert game.action_counts == (2, 4)
    assert game.transitions.dense() == dense.reshape(-1, 3)
    for layout in (sparse.csr_array, sparse.csc_matrix, sparse.coo_array):
        assert Game(layout(dense.reshape(-1, 3)), "9/10", actions=(2, 4)) == game
    assert Game(dense.tolist(), 0.9) == Game(dense.astype(np.float32), 0.9) == game
    assert pickle.loads(pickle.dumps(game)) == game != game.replace(discount=0.8)


def test_a_game_cannot_change():
    dense = np.array(STAY, dtype=float)
    game = Game(dense, 0.5)
    dense[:] = 7
    assert game.transitions.dense() == np.reshape(STAY, (4, 2))
    with pytest.raises(AttributeError, match="replace"):
        game.discount = 0


@pytest.mark.parametrize("states", [3, 40])  # read at once, and deferred
def test_rows_of_floats_are_closed_on_their_largest_entry(states):
    row = [0.3333333333, 0.3333333332, 0.3333333333] + [0.0] * (states - 3)
    game = Game(np.tile(row, (states, 8, 1)), 0.5)
    assert (
        game.transitions.dense()[0, 0]
        == 1 - game.transitions.dense()[0, 1:].sum()
        == Fraction("0.3333333335")
    )
    np.testing.assert_allclose(game.transitions.floats.sum(axis=1), 1, rtol=1e-15)
    verdict = certify(game, "uniform", np.zeros((1, states, 8)))
    assert "transitions" in verdict.notes[0] and "closed" in repr(verdict)
    assert not certify(
        Game(np.full((states, 8, states), 1 / states), 0.5), "uniform", np.zeros((1, states, 8))
    ).notes


def test_text_is_never_closed():
    with pytest.raises(InputError, match=r"state 's1'.*sum to 1 - 1e-10"):
        Game([[[0.5, 0.5]], [["0.3333333333", "0.6666666666"]]], 0.5)


def test_unplayable_rows_are_ignored():
    junk = [[[0, 1], [7, 7]], [[0, 0], [0, 0]]]
    game = Game(junk, 0.5, states=["go", "end"], terminal=["end"], available={"go": {0: [0]}})
    verdict = certify(game, [[[1, 0], [0, 0]]], [[[3, 99], [99, 99]]])
    assert verdict.is_nash and verdict.values == [[3, 0]]
    with pytest.raises(InputError, match="state 'go', action 'a1': not available"):
        certify(game, EVEN, ZERO)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Game(STAY, 1), "discount.*below 1, got 1"),
        (lambda: Game(STAY, -0.1), "discount.*-1/10"),
        (lambda: Game(STAY, float("nan")), "discount.*nan"),
        (lambda: Game([[[0.5, 0.4]], [[0, 1]]], 0), "state 's0'.*sum to 9/10.*add 0.1"),
        (lambda: Game(np.full((30, 2, 30), 0.03), 0), "state 's0'.*sum to 9/10"),
        (lambda: Game([[[1.5, -0.5]], [[0, 1]]], 0), "state 's0'.*-1/2.*negative"),
        (lambda: Game([[[1, 0]], [[0, np.nan]]], 0), r"transitions\[1, 0, 1\].*nan"),
        (lambda: Game([[[1, 0]], [[1]]], 0), "differ in length"),
        (lambda: Game(np.ones((2, 2, 3)), 0), r"got \(2, 2, 3\)"),
        (lambda: Game(sparse.eye_array(2), 0), "need actions="),
        (lambda: Game(sparse.eye_array(2), 0, actions=(2,)), "need 4 rows of 2, got 2"),
        (lambda: Game(STAY, 0, states=["a", "a"]), "'a' appears twice"),
        (lambda: Game(STAY, 0, states=["calm", "storm"], start="clam"), "did you mean 'calm'"),
        (lambda: Game(STAY, 0, start=[1, 1]), "start.*sum to 2"),
        (
            lambda: Game(STAY, 0, available=[[[True, True], [False, False]]]),
            "no action in state 's1'",
        ),
        (lambda: certify(Game(STAY, 0), EVEN * 2, ZERO), "each of 1 players, got 2"),
        (lambda: certify(Game(STAY, 0), [[[1, 0], [1, 1]]], ZERO), "'p0', state 's1'.*sum to 2"),
        (
            lambda: certify(Game(STAY, 0), EVEN, np.zeros((1, 2, 3))),
            r"\(1, 2, 2\).*got \(1, 2, 3\)",
        ),
        (lambda: certify(Game(STAY, 0), EVEN, None), "reward: none was given"),
        (lambda: certify(EVEN, Game(STAY, 0), ZERO), "order game, policy, reward"),
        (lambda: certify(Game(STAY, 0), EVEN, ZERO, from_start=True), "has no start"),
        (lambda: certify(Game(STAY, 0), EVEN, ZERO, epsilon=-1), "epsilon.*-1"),
        (lambda: certify(Game(STAY, 0), EVEN, ZERO, width=0), "width"),
        (lambda: certify(Game(STAY, 0), EVEN, ZERO, concept="corelated"), "did you mean"),
        (
            lambda: certify(
                Game.simultaneous([2, 2]), JointPolicy(np.eye(2) / 2), np.zeros((2, 2, 2))
            ),
            "is correlated",
        ),
        (lambda: mairl.normal_form([[1, 2]]), "an axis per player"),
    ],
)
def test_bad_input_names_its_place(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_person_can_read_the_repr():
    assert repr(mairl.catalog.grudge()).splitlines()[:3] == [
        "Markov game, 2 players, 2 states, discount 9/10 (0.9)",
        "  states: trust, feud",
        "  start: trust",
    ]


def test_states_named_by_integers_are_found_by_those_names():
    game = Game(STAY, 0.5, states=[1, 2], start=1, terminal=[2])
    assert (game.start, game.terminal.tolist()) == ([1, 0], [False, True])
    assert Game(STAY, 0.5, states=["1", "2"], start=1).start == [0, 1]


def test_flat_and_many_dimensional_input():
    game = Game(STAY, 0.5)
    assert Game(np.reshape(STAY, (4, 2)), 0.5, actions=[2]) == game
    assert Game(sparse.coo_array(np.array(STAY)), 0.5) == game
    with pytest.raises(InputError, match="masked"):
        Game(np.ma.masked_equal(STAY, 0), 0.5)


def test_repeated_sparse_entries_add_up_exactly():
    entries = sparse.coo_array(([0.7, 0.1, 1, 0.2], ([0, 0, 1, 0], [1, 0, 1, 0])))
    assert Game(entries, 0.9, actions=[1]).transitions.dense() == [["3/10", "7/10"], [0, 1]]


@pytest.mark.parametrize("size", [2, 3])
def test_a_mask_of_integers_is_not_taken_for_positions(size):
    with pytest.raises(InputError, match="True or False"):
        Game(np.eye(size)[:, None], 0.5, terminal=np.arange(size) // (size - 1))
