import json
from fractions import Fraction

import numpy as np
import pytest
import sympy

import mairl


@pytest.fixture
def game_file(tmp_path):
    def write(*payoffs):
        mairl.save(mairl.normal_form(*payoffs), tmp_path / "game.json")
        return tmp_path / "game.json"

    return write


def test_each_policy_in_the_json_is_a_policy_file(cli, grudge_file, tmp_path):
    outcome = cli("solve", grudge_file, "--json")
    assert (outcome.code, outcome.json["complete"], len(outcome.json["equilibria"])) == (0, True, 3)
    assert outcome.json["not_independently_checked"] == ["completeness"]
    for each in outcome.json["equilibria"]:
        (tmp_path / "policy.json").write_text(json.dumps({"policy": each["policy"]}))
        assert each["gap"] == "0"
        assert cli("certify", grudge_file, "--policy", tmp_path / "policy.json").code == 0


def test_a_parameter_changes_the_answer(cli, grudge_file):
    (only,) = cli("solve", grudge_file, "--set", "temptation=9", "--json").json["equilibria"]
    assert only["policy"]["row"] == {"trust": "defect", "feud": "defect"}


def test_saving_an_expert_and_the_proofs(cli, grudge_file, tmp_path):
    expert, proofs, question = tmp_path / "expert.toml", tmp_path / "proofs", tmp_path / "q.smt2"
    options = ["-o", expert, "--pick", 3, "--certificates", proofs, "--smtlib", question]
    assert cli("solve", grudge_file, *options).code == 0
    assert mairl.load(expert).policy[0][0, 0] == Fraction(7, 9)
    assert cli("check", proofs / "equilibrium-3.json", "--game", expert).code == 0
    assert question.read_text().endswith("(check-sat)\n")


def test_algebraic_numbers_are_sympy_text(cli, game_file):
    first = np.array([[[1, -1], [-1, -1]], [[0, 0], [0, 0]]])
    path = game_file(*(np.moveaxis(first, 0, player) for player in range(3)))
    mixed = cli("solve", path, "--json").json["equilibria"][-1]
    assert mixed["algebraic"]["p0"]["a0"] == str(sympy.sqrt(2) / 2)
    assert "a0 0.707107 (sqrt(2)/2)" in cli("solve", path).out


def test_exit_codes_tell_none_from_undecided(cli, game_file):
    path = game_file([[1, 0], [0, 1]], [[0, 1], [1, 0]])
    assert cli("solve", path, "--timeout", "none").code == 0
    assert cli("solve", path, "--method", "pure").code == 1
    late = cli("solve", path, "--timeout", 0)
    assert late.code == 3
    assert "time limit" in late.out


def test_a_correlated_equilibrium_for_one_player(cli, game_file):
    path = game_file([[6, 2], [7, 0]], [[6, 7], [2, 0]])
    outcome = cli("solve", path, "--concept", "correlated", "--maximize", "p0", "--json")
    assert outcome.json["equilibria"][0]["payoffs"] == {"p0": "7", "p1": "2"}


def test_a_long_list_is_cut_short_for_people(cli, game_file):
    text = cli("solve", game_file(np.eye(7, dtype=int), np.eye(7, dtype=int))).out
    assert text.startswith("127 extreme equilibria, and no others")
    assert "... and 27 more" in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "suports"], "did you mean 'supports'"),
        (["--timeout", "soon"], "'soon'"),
        (["--pick", 9, "-o", "never.toml"], "--pick: expected 1 to 3"),
    ],
)
def test_bad_options(cli, grudge_file, options, message):
    outcome = cli("solve", grudge_file, *options)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_the_input_is_never_overwritten(cli, game_file):
    path = game_file([[1]], [[1]])
    assert cli("solve", path, "-o", path).code == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "expert.txt"], "must end in .toml, .json or .npz, not '.txt'"),
        (["-o", "expert.nfg"], "to hold a policy"),
        (["-o", "nowhere/expert.toml"], "there is no folder 'nowhere'"),
        (["--smtlib", "."], "it is a folder"),
        (["--smtlib", "q.smt2", "--concept", "coarse"], "drop --concept"),
        (["--certificates", "taken"], "a file has that name"),
        (["--pick", 2], "give that too"),
        (["--pick", 0, "-o", "expert.toml"], "count from 1"),
    ],
)
def test_outputs_are_checked_before_the_search(
    cli, grudge_file, tmp_path, monkeypatch, options, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").touch()
    monkeypatch.setattr("mairl.cli.solve.equilibria", lambda *_, **__: pytest.fail("it searched"))
    outcome = cli("solve", grudge_file, *options)
    assert outcome.code == 2 and message in outcome.err
