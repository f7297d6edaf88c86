import json
from pathlib import Path

import pytest

import mairl
from proofs_checks.cli import main

CLAIMS = """
from proofs_checks import at_most, claim

@claim
def too_good(m):
    print("thinking")
    return at_most(m.V, m.Rmax)

@claim(cases=20)
def true_bound(m):
    return at_most(m.V, m.H * m.Rmax)
"""


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("mine.py").write_text(CLAIMS, encoding="utf-8")
    return lambda *words: (main(words), *capsys.readouterr())


def test_a_file_of_claims(run):
    code, out, _ = run("mine.py", "--json")
    refuted, survived = json.loads(out)["claims"]
    assert (code, refuted["status"], survived["status"]) == (1, "refuted", "survived")
    values = mairl.certify(*mairl.load(refuted["files"][0])).values
    assert str(values.max()) == refuted["counterexample"]["left"]
    assert run("mine.py", "true_bound")[0] == 0


def test_processes_give_the_same_answer(run):
    assert run("mine.py", "--jobs", "2")[:2] == run("mine.py")[:2]


def test_a_long_run_reports_as_it_goes_and_an_interrupt_loses_nothing(run):
    stops = "    if next(calls) > 25:\n        raise KeyboardInterrupt\n    return at_most(m.V, m.H"
    text = "calls = iter(range(99))" + CLAIMS.replace("    return at_most(m.V, m.H", stops)
    Path("long.py").write_text(text, encoding="utf-8")
    code, out, err = run("long.py", "--deep", "--json")
    refuted, unfinished = json.loads(out)["claims"]
    assert code == 130 and json.loads(out)["interrupted"] and "too-good  refuted" in err
    assert Path(refuted["files"][0]).exists() and unfinished["cases"] == 20


def test_one_entry_of_the_ledger_by_its_other_name(run):
    code, out, _ = run("Lemma C.4", "--no-save")
    assert code == 0 and out.startswith("lemma-4.3: refuted")
    assert not Path("counterexamples").exists()


def test_a_claim_that_exits_is_an_error_and_the_others_still_run(run):
    Path("exits.py").write_text(CLAIMS.replace('print("thinking")', "raise SystemExit(0)"))
    code, out, _ = run("exits.py")
    assert code == 2 and "too-good: error" in out and "true-bound: survived" in out


def test_proofs_are_exported(run):
    assert run("lemma-4.1", "--cases", "5", "--smtlib", "proofs")[0] == 0
    assert "(check-sat)" in Path("proofs/lemma-4.1.1.smt2").read_text()


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        ("", ["lemma-42"], "did you mean 'lemma-4.2'"),
        ("", ["mine"], "for the file, write mine.py"),
        ("", ["missing.py"], "missing.py: no such file"),
        ("x = 1", ["bad.py"], "no function marked with @claim"),
        ("\ndef f(:", ["bad.py"], "bad.py, line 2"),
        ("\n\n1 / 0", ["bad.py"], "bad.py, line 3: ZeroDivisionError"),
        (CLAIMS.replace("cases=20", "name='too-good'"), ["bad.py"], "two claims are named"),
        (CLAIMS.replace("true_bound", "too_good"), ["bad.py"], "two claims are named"),
        ("", ["mine.py", "--cases", "0"], "cases: expected a whole number"),
        ("", ["mine.py", "--timeout", "soon"], "timeout: 'soon' is not a number"),
        ("", ["lemma-4.3", "--save", "mine.py"], "cannot be made a folder"),
    ],
)
def test_bad_input(run, text, words, message):
    Path("bad.py").write_text(text, encoding="utf-8")
    code, _, err = run(*words)
    assert code == 2 and message in err
