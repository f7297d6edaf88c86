import pytest
import sympy

import mairl


@pytest.fixture
def saved(tmp_path):
    def save(name):
        mairl.save(mairl.catalog.get(name), tmp_path / "game.toml")
        return tmp_path / "game.toml"

    return save


def interval(low, high, closed):
    return {
        "low": low,
        "high": high,
        "low_closed": closed[0] == "[",
        "high_closed": closed[1] == "]",
    }


def test_the_model_file(cli, shared):
    done = cli("conditions", shared / "games" / "grudge.toml", "--unknown", "patience")
    assert done.code == 0 and "[4/7, 1)" in done.out.splitlines()[0]


def test_intervals(cli, grudge_file):
    def intervals(*words):
        return cli("conditions", grudge_file, "--json", "--unknown", *words).json["intervals"]

    assert intervals("patience") == [interval("4/7", "1", "[)")]
    assert intervals("temptation") == [interval("-oo", "111/13", "(]")]
    assert intervals("temptation", "--set", "patience=1/2") == [interval("-oo", "23/5", "(]")]
    assert intervals("patience", "--policy", "uniform") == []


def test_formulas_are_sympy_text(cli, saved):
    data = cli("conditions", saved("big-match"), "--unknown", "risk", "patience", "--json").json
    risk, patience = sympy.symbols("risk patience")
    assert list(map(sympy.sympify, data["conditions"])) == [
        sympy.Eq(risk, (1 - patience) / (2 - patience))
    ]
    assert sympy.sympify(data["values"]["caller"]["won"]) == 1 / (1 - patience)
    assert data["empty"] is False and "intervals" not in data


def test_both_answers_are_told(cli, saved):
    words = ("conditions", saved("tit-for-tat"), "--unknown", "patience")
    assert "not a Nash equilibrium for any patience" in cli(*words).out
    assert "From the start only, it is one exactly when patience is in [2/3, 1)" in cli(*words).out
    assert "In every state, it is never one." in cli(*words, "--from-start").out
    data = cli(*words, "--json").json
    assert data["empty"] and data["start_intervals"] == [interval("2/3", "1", "[)")]


def test_implies_sets_the_exit_status(cli, grudge_file, tmp_path):
    words = ("conditions", grudge_file, "--unknown", "patience,temptation", "--implies")
    assert cli(*words, "temptation < 11", "--smtlib", tmp_path / "q.smt2").code == 0
    assert "(check-sat)" in (tmp_path / "q.smt2").read_text()
    failed = cli(*words, "temptation < 10", "--json")
    point = failed.json["implies"]["counterexample"]
    assert failed.code == 1 and mairl.certify(*mairl.load(grudge_file, **point))
    assert sympy.Rational(point["temptation"]) >= 10


@pytest.mark.parametrize(
    ("format", "opening"),
    [("text", "Is the"), ("markdown", "# Is"), ("latex", r"\documentclass"), ("html", "<!DOCTYPE")],
)
def test_formats(cli, grudge_file, format, opening):
    done = cli("explain", grudge_file, "--format", format)
    assert done.code == 0 and done.out.startswith(opening)
    assert cli("explain", grudge_file, "--format", format, "--json").json["document"] == done.out


def test_explain_to_a_file(cli, grudge_file, tmp_path):
    assert cli("explain", grudge_file, "--range", "temptation", "-o", tmp_path / "a.md").code == 0
    assert "temptation <= 111/13\n```" in (tmp_path / "a.md").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["conditions", "--unknown", "patiens"], "did you mean"),
        (["conditions", "--unknown", "patience", "--timeout", "soon"], "not a number"),
        (["explain", "--bound", "1"], "belongs to --range"),
        (["explain", "--range", "patience"], "non-linearly"),
        (["explain", "--range", "temptation", "--from-start"], "cannot go with"),
    ],
)
def test_bad_input(cli, grudge_file, words, message):
    done = cli(words[0], grudge_file, *words[1:])
    assert done.code == 2 and message in done.err and not done.out


def test_an_empty_set_is_a_no(cli, grudge_file, saved):
    words = ("conditions", saved("tit-for-tat"), "--unknown", "patience")
    assert (cli(*words).code, cli(*words, "--from-start").code) == (1, 0)
    words = ("conditions", grudge_file, "--unknown", "patience", "temptation", "--assume")
    assert (cli(*words, "temptation > 11").code, cli(*words, "temptation > 10").code) == (1, 0)


@pytest.mark.parametrize("timeout", ["none", "1e400"])
def test_conditions_without_a_time_limit(cli, grudge_file, timeout):
    assert cli("conditions", grudge_file, "--unknown", "patience", "--timeout", timeout).code == 0


def test_a_difference_takes_in_the_minus_sign(cli, grudge_file):
    gains = cli("conditions", grudge_file, "--unknown", "temptation", "--json").json["advantages"]
    assert "(13*temptation - 111)/13" in [each["gain"] for each in gains]


def test_the_headline_mentions_assumptions(cli, grudge_file):
    done = cli("conditions", grudge_file, "--unknown", "patience", "--assume", "patience < 1/2")
    assert done.out.startswith("Under the assumptions, the policy is not a Nash equilibrium")
