import pytest

import mairl

TARGET = ("--epsilon", "0.5", "--delta", "1/20")


def test_the_command_matches_the_library(cli, grudge_file):
    problem = mairl.load(grudge_file)
    model = mairl.Simulator(problem.game, problem.policy)
    run = mairl.adaptive_sampling(model, epsilon=0.5, delta=0.05, bound=5, seed=2)
    done = cli("sample", grudge_file, *TARGET, "--bound", 5, "--seed", 2, "--json")
    assert (done.code, done.json["samples"], done.json["reached"]) == (0, run.samples, True)
    assert done.json["policy"]["row"] == {"trust": "cooperate", "feud": "defect"}


def test_a_spent_budget_is_undecided_and_can_be_resumed(cli, grudge_file, tmp_path):
    saved, estimate = tmp_path / "run.json", tmp_path / "estimate.toml"
    short = cli("sample", grudge_file, *TARGET, "--budget", "1e3", "--save", saved)
    assert short.code == 3 and "1,000 samples" in short.out and "not reached" in short.out
    assert "own reward reaches 5" in short.out
    assert cli("sample", grudge_file, *TARGET, "--resume", saved, "-o", estimate).code == 0
    problem = mairl.load(estimate)
    assert problem.game.transitions.dense().floats[7] == pytest.approx([0.25, 0.75], abs=0.02)
    assert "unsampled rows are self-loops" in problem.title
    assert problem.parameters == {"temptation": 5}
    assert problem.at(temptation=9).reward == mairl.load(grudge_file, temptation=9).reward


def test_the_plan_foretells_each_rule(cli, grudge_file):
    plan = cli("sample", grudge_file, *TARGET, "--plan", "--json").json
    for key, words in [("uniform", ("--method", "uniform")), ("printed", ("--rule", "printed"))]:
        assert cli("sample", grudge_file, *TARGET, *words, "--json").json["samples"] == plan[key]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--epsilon", "0"), "epsilon: must be above 0"),
        (("--delta", "5"), "delta: must lie"),
        (("--pi-min", "0.1"), "only --rule printed"),
        (("--rule", "printed", "--method", "adaptive"), "uniformly"),
        (("--plan", "--budget", "9"), "leave out --budget"),
        (("--set", "patience=0.99999999"), "at most 0.999999"),
    ],
)
def test_bad_options(cli, grudge_file, words, message):
    done = cli("sample", grudge_file, *TARGET, *words)
    assert done.code == 2 and message in done.err


def test_the_input_is_never_overwritten(cli, grudge_file, tmp_path):
    copy = tmp_path / "game.toml"
    copy.write_bytes(grudge_file.read_bytes())
    assert cli("sample", copy, *TARGET, "--save", copy).code == 2
    assert copy.read_bytes() == grudge_file.read_bytes()
