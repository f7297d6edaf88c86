"""`mairl simulate`, `mairl infer` and the laboratory example, as a user runs them."""

import importlib
import json
from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import binomtest

import mairl
from mairl import InputError
from mairl.logs import estimate, infer, simulate

END = Fraction(111, 13)


@pytest.fixture
def logged(cli, grudge_file, tmp_path):
    def write(*options):
        assert cli("simulate", grudge_file, "-o", tmp_path / "log.csv", *options).code == 0
        return tmp_path / "log.csv"

    return write


def test_a_million_visits_pin_down_the_temptation(cli, grudge_file, logged):
    path = logged("--episodes", 2_000_000, "--steps", 1, "--start", "uniform")
    for options, excess in (([], 0.001), (["--estimate-transitions"], 0.1)):
        answer = cli("infer", path, "--game", grudge_file, "--bound", 10, "--json", *options).json
        low, high = map(Fraction, answer["ranges"]["temptation"])
        assert low == -10
        assert END <= high < END + excess
    assert answer["policy"]["row"]["feud"] == {"cooperate": "0", "defect": "1"}
    assert answer["unseen_deviations"] == 4


def test_a_state_never_seen_is_reported_and_not_guessed(cli, grudge_file, logged):
    words = ["infer", logged("--episodes", 200), "--game", grudge_file, "--unknown", "temptation"]
    assert "'feud' was never seen" in cli(*words).out
    answer = cli(*words, "--json").json
    assert (answer["unvisited"], answer["policy"]["row"]["feud"]) == (["feud"], None)
    assert answer["intervals"]["row"]["feud"]["defect"] == [0, 1]
    assert answer["ranges"]["temptation"][0] is None
    assert Fraction(answer["ranges"]["temptation"][1]) >= END
    problem = mairl.load(grudge_file)
    with pytest.raises(InputError, match="feud"):
        mairl.certify(problem.game, infer(words[1], problem).policy, problem.reward)


def test_noisy_play_needs_slack(cli, grudge_file, logged, tmp_path):
    words = ["infer", logged("--episodes", 20_000, "--tremble", 0.1), "--game", grudge_file]
    answer = cli(*words, "--json").json
    assert (answer["empty"], answer["ranges"]) == (True, {})
    noisy = [[["19/20", "1/20"], ["1/20", "19/20"]]] * 2
    problem = mairl.load(grudge_file).replace(policy=noisy)
    true = mairl.feasible_set(problem, unknown=["temptation"]).least_slack()
    assert 0.8 * true.value < answer["slack_needed"] <= true.value
    assert "needs a slack of at least" in cli(*words).out
    low, high = map(Fraction, cli(*words, "--slack", 0.06, "--json").json["ranges"]["temptation"])
    exact = mairl.feasible_set(problem, unknown=["temptation"], slack=0.06).range("temptation")
    assert exact.low - 0.5 < low <= exact.low < exact.high <= high < exact.high + 0.5
    # The policy is written as a game file has it.
    (tmp_path / "policy.json").write_text(json.dumps({"policy": answer["policy"]}))
    assert cli("certify", grudge_file, "--policy", tmp_path / "policy.json").code == 1


def test_without_a_game(cli, logged):
    answer = cli("infer", logged("--episodes", 50, "--start", "feud"), "--json").json
    assert answer["ranges"] == {}
    assert answer["policy"]["col"]["trust"] == {"cooperate": "1", "defect": "0"}


def test_estimates_are_count_ratios_inside_wider_than_usual_intervals():
    log = {"state": ["s"] * 90, "me": ["a"] * 30 + ["b"] * 60, "next_state": ["s", "t", "t"] * 30}
    result = estimate(log)
    assert result.policy[0].tolist() == [[Fraction(1, 3), Fraction(2, 3)], [0, 0]]
    assert (
        result.transitions.dense().tolist() == [[Fraction(1, 3), Fraction(2, 3)]] * 2 + [[0, 0]] * 2
    )
    assert (result.unvisited, result.visits.tolist()) == (("t",), [90, 0])
    low, high = estimate(log, result.game).intervals[0][0, 0]
    usual, (lower, higher) = binomtest(30, 90).proportion_ci(), result.intervals[0][0, 0]
    assert 0.1 < low < usual.low < usual.high < high < 0.6
    assert 0.05 < lower < low < high < higher < 0.7  # without a game, there may be other actions


def test_a_log_that_contradicts_the_game(grudge_file, tmp_path):
    problem = mairl.load(grudge_file)
    path = tmp_path / "log.csv"
    path.write_text("episode,state,row,col\n1,trust,defect,defect\n1,trust,defect,defect\n")
    with pytest.raises(
        InputError, match=r"line 2: .*never leads to 'trust'.*--estimate-transitions"
    ):
        infer(path, problem)
    assert infer(path, problem, known_transitions=False).estimate.steps == 2
    moves = np.array(problem.game.transitions.dense(), float).reshape(2, 2, 2, 2)
    moves[1] = 0.5
    other = problem.game.replace(transitions=moves)
    for game, fits in ((problem.game, True), (other, False)):
        notes = infer(simulate(game, problem.policy, episodes=500, start="feud"), problem).notes
        assert any("do not fit the game's transitions" in note for note in notes) != fits


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--unknown", "temptaton"], "did you mean 'temptation'"),
        (["--unknown", "patience"], "is in the discount"),
        (["--bound", 2], "2 is too small, as the reward of 'row'"),
        (["--bound", "-1"], "bound: must be above 0"),
        (["--delta", 1], "strictly between 0 and 1"),
        (["--slack", "much"], "slack"),
        (["--players", "rwo"], "unknown player 'rwo'"),
        (["--column", "state"], "expected ROLE=NAME"),
        (["--symmetric", "trust=fued"], "did you mean 'feud'"),
        (["--both-views"], "needs a symmetric game"),
        (["--set", "patience=0.9999999999"], "discount"),
    ],
)
def test_bad_options(cli, grudge_file, logged, options, message):
    outcome = cli("infer", logged("--episodes", 3), "--game", grudge_file, *options)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_unknowns_need_a_game_and_simulate_spares_its_input(cli, grudge_file, logged, tmp_path):
    assert "pass --game" in cli("infer", logged("--episodes", 3), "--unknown", "x").err
    copy = tmp_path / "game.toml"
    copy.write_bytes(grudge_file.read_bytes())
    assert cli("simulate", copy, "--episodes", 1, "-o", copy).code == 2
    assert copy.read_bytes() == grudge_file.read_bytes()


# Cooperation / choices in all, in the first period, and after cc, cd, dc and dd.
COUNTED = {
    "D5R32": "67/832 22/364 10/10 6/31 18/31 11/396",
    "D5R40": "260/1234 134/612 27/32 26/93 39/93 34/404",
    "D5R48": "557/1388 302/658 172/172 55/125 20/125 8/308",
    "D75R32": "384/1580 94/330 177/184 43/122 48/122 22/822",
    "D75R40": "644/928 174/264 409/418 22/54 26/54 13/138",
    "D75R48": "1313/1396 367/376 907/922 14/34 20/34 5/30",
}


@pytest.mark.parametrize("treatment", COUNTED)
def test_the_laboratory_example(shared, treatment):
    example = importlib.import_module("examples.repeated_dilemma")
    rounds = example.read_rounds(shared / "data" / "DF2011.csv").filter(treatment=treatment)
    problem = example.problem_of(treatment)
    result = example.analyse(rounds, problem, 0)
    assert example.count_cells(result) == COUNTED[treatment].split()
    assert result.logit.subjects == rounds["id"].n_unique()
    exact = mairl.feasible_set(
        problem.replace(policy=result.policy), unknown=["bonus"]
    ).least_slack()
    assert result.least_slack.value == pytest.approx(float(exact.value))
    assert result.least_slack.parameters["bonus"][0] == pytest.approx(
        float(exact.parameters["bonus"])
    )
    assert "uninformative" in example.range_cells(result, problem)[1]
