"""The ledger's statuses, and counterexamples that were worked out on paper."""

import json
import re
from fractions import Fraction
from pathlib import Path

import pytest
from gmpy2 import mpq

import mairl
from proofs_checks import Model, all_of
from proofs_checks.cli import main
from proofs_checks.ledger import CLAIMS
from proofs_checks.ledger.concentration import UniformChain

STATUSES = {
    "refuted": """
        lemma-c.2 lemma-4.2 definition-4.2 theorem-4.1 theorem-4.1-sign theorem-4.1-scaling
        lemma-e.1-under-p lemma-4.3 assumption-5.1 theorem-5.1 theorem-d.1 theorem-5.1-support
        theorem-d.2 definition-4.3 corollary-d.1 algorithm-1 theorem-5.2 program-f.2
    """,
    "proved": """
        lemma-4.1 theorem-c.1 lemma-c.2-repaired lemma-4.2-if definition-4.2-repaired lemma-e.1
        lemma-4.3-repaired
    """,
    "survived": """
        definition-4.1 lemma-4.2-repaired theorem-4.1-repaired theorem-4.1-scaling-repaired
        lemma-4.3-gap-repaired assumption-5.1-repaired lemma-e.2 theorem-5.1-repaired
        theorem-5.1-repaired-large theorem-5.1-values-repaired definition-d.2 theorem-d.2-repaired
        definition-4.3-repaired corollary-d.1-repaired algorithm-1-repaired theorem-5.2-repaired
        program-f.2-cloning program-f.2-repaired
    """,
}
PAGE = Path(__file__).parents[2] / "docs" / "ledger.md"


def lasting_lines(page):
    """The statements and statuses. The cases drawn may change with the version of Hypothesis."""
    return re.findall(r"^[#>|].*|^\*\*\w+", page.read_text(encoding="utf-8"), flags=re.MULTILINE)


def test_no_status_has_changed(tmp_path, capsys):
    code = main(["--json", "--save", str(tmp_path), "--page", str(tmp_path / "page.md")])
    results = {each["name"]: each for each in json.loads(capsys.readouterr().out)["claims"]}
    expected = {name: status for status, names in STATUSES.items() for name in names.split()}
    assert {name: each["error"] or each["status"] for name, each in results.items()} == expected
    assert code == 0
    for name in ("lemma-4.2", "theorem-4.1", "lemma-4.3"):
        game = mairl.load(results[name]["files"][0]).game
        assert game.n_states <= 2 and game.n_players <= 2 and max(game.action_counts) <= 2
    assert lasting_lines(tmp_path / "page.md") == lasting_lines(PAGE), "regenerate docs/ledger.md"


def test_a_repair_goes_by_each_number_of_its_result():
    for name, printed in CLAIMS.items():
        if repair := CLAIMS.get(f"{name}-repaired"):
            assert {f"{other}-repaired" for other in printed.also} <= set(repair.also)


def pennies(second=("1/2", "1/2")):
    payoffs = [[1, -1], [-1, 1]], [[-1, 1], [1, -1]]
    return Model.of(mairl.normal_form(*payoffs, policy=[["1/2", "1/2"], second]))


def alone(reward):
    return Model.of(mairl.normal_form([reward], policy="uniform"))


TENTH = mpq(1, 10)


@pytest.mark.parametrize(
    ("name", "arguments", "sides"),
    [
        ("theorem-4.1", [pennies(), pennies(["4/7", "3/7"])], (Fraction(1, 7), 0)),
        ("theorem-d.2", [pennies(), pennies(["4/7", "3/7"]), TENTH], (Fraction(1, 7), 0)),
        ("lemma-4.3", [alone(0), alone(1)], (0, -2)),
        ("corollary-d.1", [pennies(), TENTH, TENTH], (Fraction(4010263, 4194304), TENTH)),
        ("theorem-5.1", [UniformChain(48, 13), TENTH], (0, 1 - TENTH)),
        ("theorem-d.1", [UniformChain(260, 75), TENTH], (0, 1 - TENTH)),
    ],
)
def test_counterexamples_from_paper(name, arguments, sides):
    failure = all_of(CLAIMS[name].function(*arguments)).failure()
    assert (Fraction(failure.left), Fraction(failure.right)) == sides


def test_pennies_has_not_the_form_of_lemma_4_2():
    assert not all_of(CLAIMS["lemma-4.2"].function(pennies()))
    assert all_of(CLAIMS["lemma-4.2-repaired"].function(pennies(), 0))
