import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import mairl
from mairl import InputError

PAYOFFS = 'NFG 1 R "two by three" { "Ann" "Bo" } { 2 3 }\n\n1 -1 2 -2 3 -3 4 -4\n1/2 0.5 0 0\n'
OUTCOMES = """NFG 1 R "two by three" { "Ann" "Bo" }
{ { "1" "2" } { "1" "2" "3" } }
"a comment with a } and a \\" in it"
{ { "last" 1/2, .5 } { "" 1, -1 } { "" 2,-2 } { "" 3 -3 } { "" 4, -4 } }
2 3 4 5 1 0
"""


def test_the_first_players_action_changes_fastest():
    problem = mairl.loads(PAYOFFS, "nfg")
    assert problem.reward[0, 0] == [[1, 3, "1/2"], [2, 4, 0]]
    assert problem == mairl.loads(OUTCOMES, "nfg")


@pytest.mark.parametrize("outcomes", [False, True])
def test_round_trip(outcomes):
    problem = mairl.normal_form(*np.random.default_rng(0).integers(2, size=(3, 2, 3, 4)) / 3)
    assert mairl.loads(mairl.dumps(problem, "nfg", outcomes=outcomes), "nfg") == problem


@pytest.mark.parametrize("form", ["payoffs", "outcomes"])
def test_stored_files_still_open(form):
    stored = mairl.load(Path(__file__).parents[1] / "stored" / f"format-1-{form}.nfg")
    assert stored == mairl.loads(PAYOFFS, "nfg") and stored.title == "two by three"


def test_what_the_format_cannot_hold_is_not_dropped_silently():
    with pytest.raises(InputError, match="one-shot"):
        mairl.dumps(mairl.catalog.grudge(), "nfg")
    with pytest.warns(UserWarning, match="no place for a policy"):
        mairl.dumps(mairl.loads(PAYOFFS, "nfg").replace(policy="uniform"), "nfg")


def test_empty_and_repeated_labels():
    text = 'NFG 1 R "" { "" "" } { { "a" "a" } { "" } } 1 2 3 4'
    game = mairl.loads(text, "nfg").game
    assert (game.players, game.actions) == (("Player 1", "Player 2"), (("a", "a (2)"), ("1",)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PAYOFFS.replace(" 0 0", " 0"), "expected 12 payoffs .* found 11: too few"),
        (PAYOFFS + "7", "line 5: .* found 13: too many, from '7' on"),
        (PAYOFFS.replace("-3", "x"), "line 3: payoff: 'x' is not a number"),
        (PAYOFFS.replace("-3", "1e999999999"), "line 3: .*exponent"),
        (PAYOFFS.replace("2 3 }", "2 }"), "2 players need"),
        (PAYOFFS.replace("2 3 }", "9999999 9999999 }"), "more than"),
        (PAYOFFS.replace("NFG 1", "EFG 2"), "expected 'NFG', got 'EFG'"),
        (
            OUTCOMES.replace("5 1 0", "6 1 0"),
            "line 5: expected an outcome number from 0 to 5, got '6'",
        ),
        (OUTCOMES.replace("3 -3", "3"), "line 4: an outcome needs 2 payoffs"),
        (OUTCOMES[:30], "line 1: expected text in double quotes"),
    ],
)
def test_bad_files(text, message):
    with pytest.raises(InputError, match=message):
        mairl.loads(text, "nfg")


def test_gambits_own_games(shared):
    expected = json.loads((shared / "nfg" / "expected.json").read_text())
    problems = {path.name: mairl.load(path) for path in (shared / "nfg").glob("*.nfg")}
    for problem in problems.values():
        assert mairl.loads(mairl.dumps(problem, "nfg"), "nfg") == problem
    for name, known in expected.items():
        game, _, reward = problems[name]
        assert list(game.action_counts) == known["shape"]
        assert mairl.certify(game, "uniform", reward).gap == Fraction(known["uniform_max_regret"])
