"""Without a game, the reader finds the players or says why not, and the intervals still hold."""

import numpy as np
import polars as pl
import pytest

import mairl
from mairl import InputError
from mairl.logs import read_log
from mairl.sampling import behaviour_cloning

ROWS = 60
RNG = np.random.default_rng(0)
ANN, BOB, CAT = RNG.integers(2, size=(3, ROWS))
WHEN = {"episode": np.arange(ROWS) // 5, "state": RNG.choice(["x", "y"], ROWS)}
NUMBERS = WHEN | {"ann": ANN, "bob": BOB}
WORDS = WHEN | {"ann": np.array(["c", "d"])[ANN], "bob": np.array(["c", "d"])[BOB]}


@pytest.mark.parametrize("play", [NUMBERS, WORDS], ids=["numbers", "words"])
@pytest.mark.parametrize(
    "extra",
    [
        {"n": np.arange(ROWS)},
        {"clock": 1.7e9 + 0.25 * np.arange(ROWS)},
        {"when": ["2024-03-01 12:00"] * ROWS},
        {"when": [f"12:00:{k:02}" for k in range(ROWS)]},
        {"payoff1": ANN + BOB},
        {"seen": [[1, 2]] * ROWS},
    ],
    ids=lambda extra: next(iter(extra)),
)
def test_what_cannot_be_a_player_is_left_out(play, extra):
    seen = mairl.estimate(pl.DataFrame(extra | play))
    assert seen.game.players == ("ann", "bob")
    assert f"not read: {next(iter(extra))!r}" in seen.notes[-1]


@pytest.mark.parametrize("play", [NUMBERS, WORDS], ids=["numbers", "words"])
@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (3 - 3 * BOB + ANN, "as they would a payoff"),
        (RNG.random(ROWS), "decimals that seldom repeat"),
        (np.arange(ROWS) % 5, "counts up"),
    ],
)
def test_what_may_be_no_player_is_refused(play, values, cause):
    frame = play | {"u": values}
    with pytest.raises(InputError, match=f"column 'u' may not .*{cause}.*actions=ann,bob"):
        mairl.estimate(frame)
    assert mairl.estimate(frame, columns={"actions": ["ann", "bob", "u"]}).game.n_players == 3


BY_EPISODE = np.array(["north", "south"])[WHEN["episode"] % 2]


@pytest.mark.parametrize(
    ("play", "values", "cause"),
    [
        (WORDS, BY_EPISODE, "between episodes and never within one"),
        (WORDS | {"bob": None}, BY_EPISODE, "between episodes and never within one"),
        (WORDS, ["late"] + [None] * (ROWS - 1), "blank in rows where others are filled"),
        (WORDS, RNG.choice(["sun", "rain"], ROWS), "'rain', 'sun', are not those of the other"),
        (NUMBERS, ["north"] * ROWS, "'north', are not those of the other"),
    ],
)
@pytest.mark.parametrize("is_first", [True, False])
def test_a_column_of_other_words_is_refused(play, values, cause, is_first):
    frame = {"lab": values} | play if is_first else play | {"lab": values}
    with pytest.raises(InputError, match=f"column 'lab' may not .*{cause}.*actions=ann"):
        mairl.estimate(frame)


def test_players_with_words_of_their_own():
    own = [
        np.array(pair)[draws]
        for pair, draws in zip((["l", "r"], ["u", "d"], ["i", "o"]), (ANN, BOB, CAT))
    ]
    for names, end in [
        (("ann", "bob"), {}),
        (("ann", "bob", "cat"), {"next_state": WHEN["state"]}),
        (("p1", "p2", "p3"), {}),
        (("ann_action", "bob_action", "cat_action"), {}),
    ]:
        assert mairl.estimate(WHEN | dict(zip(names, own)) | end).game.players == names
    loyal = WORDS | {"bob": np.array(["c", "d"])[WHEN["episode"] % 2]}
    assert mairl.estimate(loyal).game.players == ("ann", "bob")


def test_a_third_player_with_numbers_for_actions():
    for frame in (NUMBERS | {"cat": CAT}, WORDS | {"cat": CAT, "next_state": WHEN["state"]}):
        assert mairl.estimate(frame).game.players == ("ann", "bob", "cat")
    with pytest.raises(InputError, match="'cat' may not be a player's: it holds numbers"):
        mairl.estimate(WORDS | {"cat": CAT})


def test_a_few_rows_that_happen_to_agree_make_no_payoff():
    own = [0] * 50 + [0, 1]
    frame = {"episode": range(52), "state": ["x"] * 50 + ["y"] * 2, "ann": own, "bob": own}
    assert mairl.estimate(frame).game.players == ("ann", "bob")


def test_intervals_allow_for_an_action_that_was_never_seen():
    """An action of chance 0.97 fills a log of 50 steps in 22% of runs."""
    frame = {"episode": range(50), "me": ["usual"] * 50}
    log = read_log(frame)
    for source in (frame, log, log.select(range(50)), type(log).concatenate([log])):
        low, high = mairl.estimate(source).intervals[0][0, 0]
        assert 0.85 < low < 0.05 ** (1 / 50)
        assert high == 1


def test_cloning_a_log():
    log = read_log(WORDS)
    in_x = WHEN["state"] == "x"
    assert behaviour_cloning(log.game, log).policy[0].floats[0, 1] == ANN[in_x].mean()


@pytest.mark.parametrize("twin", ["x.", "\uff58"])
def test_names_that_look_alike_are_not_taken_for_two(twin):
    with pytest.raises(InputError, match=f"'x' and '{twin}' may be one name"):
        mairl.estimate(WORDS | {"state": [twin, *WHEN["state"][1:]]})


def test_a_single_state_always_follows_itself():
    frame = {"episode": [1, 1, 2], "me": ["a", "b", "b"]}
    for source in (frame, read_log(frame)):
        assert mairl.estimate(source).counts.transitions.toarray().tolist() == [[1], [2]]
