import subprocess
import sys

import pytest

import mairl
from benchmarks import games
from mairl.cli import COMMANDS


def test_a_yes_and_a_no(cli, grudge_file):
    yes = cli("certify", grudge_file, "--json")
    assert (yes.code, yes.json["is_nash"], yes.json["gap"], yes.json["deviation"]) == (
        0,
        True,
        "0",
        None,
    )
    assert yes.json["values"]["row"] == {"trust": "30", "feud": "310/13"}
    no = cli("certify", grudge_file, "--set", "temptation=9", "--json")
    assert (no.code, no.json["gap"]) == (1, "60/49")
    assert [no.json["deviation"][key] for key in ("player", "state", "action")] == [
        "row",
        "trust",
        "defect",
    ]
    assert cli("certify", grudge_file, "--set", "temptation=9", "--epsilon", "1.3").code == 0


def test_certify_then_check(cli, grudge_file, tmp_path):
    proof = tmp_path / "proof.json"
    cli("certify", grudge_file, "--set", "temptation=9", "--certificate", proof)
    checked = cli("check", proof, "--json")
    assert (checked.code, checked.json["valid"], checked.json["gap"]) == (0, True, "60/49")
    assert cli("check", proof, "--game", grudge_file).code == 1
    assert cli("check", proof, "--game", grudge_file, "--set", "temptation=9").code == 0
    proof.write_text(proof.read_text().replace("60/49", "0"))
    assert cli("check", proof, "--json").json["valid"] is False
    assert (cli("check", proof).code, cli("check", grudge_file).code) == (1, 2)


def test_another_policy(cli, grudge_file, tmp_path):
    (path := tmp_path / "meek.toml").write_text(
        '[policy]\nrow."*" = "cooperate"\ncol."*" = "cooperate"'
    )
    assert cli("certify", grudge_file, "--policy", path, "--json").json["gap"] == "20"  # 2 a round
    assert cli("certify", grudge_file, "--policy", "uniform").code == 1


def test_an_enclosure_may_leave_it_undecided(cli, tmp_path):
    mairl.save(
        mairl.Problem(*games.with_ties(games.standard(300)).problem()),
        path := tmp_path / "ties.npz",
    )
    assert cli("certify", path, "--width", "1e-9").code == 3
    assert cli("certify", path, "--width", "1e-9", "--epsilon", "1e-9").code == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--set", "temptaton=9"], "did you mean 'temptation'"),
        (["--set", "temptation"], "NAME=VALUE"),
        (["--set", "patience=1"], "discount"),
        (["--epsilon", "much"], "epsilon: 'much'"),
        (["--policy", "absent.toml"], "absent.toml: cannot read it"),
        (["--certificate", "absent/proof.json"], "cannot write it"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(cli, grudge_file, words, message):
    outcome = cli("certify", grudge_file, *words)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err


def test_the_input_is_never_overwritten(cli, tmp_path):
    mairl.save(mairl.catalog.grudge(), path := tmp_path / "game.json")
    assert cli("certify", path, "--certificate", path).code == 2
    assert mairl.load(path) == mairl.catalog.grudge()


def test_a_crash_is_no_answer(cli, grudge_file, monkeypatch):
    monkeypatch.setattr("mairl.cli.certify.certify", None)
    assert cli("certify", grudge_file).code not in (0, 1, 2, 3)


def test_examples_and_conversions_load_again(cli, grudge_file, tmp_path):
    assert "grudge" in cli("example").out
    assert mairl.loads(cli("example", "grudge").out) == mairl.load(grudge_file)
    assert cli("convert", grudge_file, tmp_path / "grudge.npz").code == 0
    assert mairl.load(tmp_path / "grudge.npz") == mairl.load(grudge_file)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(cli, command):
    outcome = cli(command, "--help")
    assert outcome.code == 0 and "--json" in outcome.out


def test_a_small_game_loads_no_heavy_library(grudge_file):
    command = [sys.executable, "-X", "importtime", "-m", "mairl", "certify", grudge_file]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"scipy", "sympy", "z3", "pulp", "matplotlib", "polars", "jax", "tqdm"}


def test_another_verify_is_named(tmp_path):
    (tmp_path / "verify.py").touch()
    done = subprocess.run(
        [sys.executable, "-c", "import mairl"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "needs its own package `verify`" in done.stderr
