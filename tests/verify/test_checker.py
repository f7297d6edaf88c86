"""The checker accepts only what is true, as judged by brute force on the certificate's own data."""

import ast
import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mairl
from benchmarks import games
from tests.forgery import altered, holds, originals
from verify import checker

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def proof():
    return mairl.certify(*mairl.catalog.grudge().at(temptation=9)).certificate


def test_every_altered_certificate_is_rejected_or_still_true():
    draw, certificates, verdicts = random.Random(0), originals(), []
    for _ in range(2500):
        forged = altered(draw.choice(certificates), draw)
        try:
            checker.check(forged)
        except (checker.FalseProof, checker.Unreadable) as error:
            verdicts.append(type(error))
        else:
            assert holds(forged), forged
            verdicts.append(None)
    assert min(map(verdicts.count, (checker.FalseProof, checker.Unreadable, None))) > 50


def test_the_judge_of_forgeries_can_fail(proof):
    assert holds(proof)
    proof["claim"]["gap"] = "61/49"
    assert not holds(proof)


@pytest.mark.parametrize(
    ("path", "value", "reason"),
    [
        (("claim", "gap"), "0", "do not prove"),
        (("claim", "start_gap"), "1", "do not prove"),
        (("claim", "is_nash"), True, "does not follow"),
        (("game", "discount"), "1", "discount"),
        (("game", "transitions", 1, 0), [[0, "5/4"], [1, "-1/4"]], "distributions"),
        (("policy", "product", 0, 0), ["1/2", "0"], "distribution"),
    ],
)
def test_false_proofs_say_why(proof, path, value, reason):
    block = proof
    for key in path[:-1]:
        block = block[key]
    block[path[-1]] = value
    result = mairl.check(proof)
    assert not result and reason in result.reason


def test_a_certificate_about_another_problem(proof):
    problem = mairl.catalog.grudge().at(temptation=9)
    assert mairl.check(proof, problem) and mairl.check(mairl.certify(*problem), problem)
    assert (
        "reward, which differs for 'row' in state 'trust'"
        in mairl.check(proof, problem.at(temptation=8)).reason
    )
    assert (
        "game, which differs in its discount" in mairl.check(proof, problem.at(patience=0.8)).reason
    )
    assert "policy" in mairl.check(proof, problem.replace(policy="uniform")).reason


def test_the_checker_stands_alone(proof, tmp_path):
    script = shutil.copy(checker.__file__, tmp_path)
    imports = [
        n
        for n in ast.walk(ast.parse(Path(script).read_text("utf-8")))
        if isinstance(n, ast.Import | ast.ImportFrom)
    ]
    modules = {getattr(node, "module", None) or node.names[0].name for node in imports}
    assert {name.split(".")[0] for name in modules} <= sys.stdlib_module_names

    def status(content):
        (tmp_path / "proof.json").write_text(content)
        return subprocess.run(
            [sys.executable, "-I", "-S", script, tmp_path / "proof.json"], capture_output=True
        ).returncode

    long = mairl.certify(*games.with_unrounded_floats(games.standard(46)).problem()).certificate
    assert len(long["claim"]["gap"]) > 2 * 4300
    assert status(json.dumps(proof)) == status(json.dumps(long)) == 0
    assert status(json.dumps(proof).replace("60/49", "61/49")) == 1
    assert status(json.dumps(proof)[:-5]) == status("[" * 100_000) == 2
    assert status(json.dumps(proof).replace('"claim"', '"claim": 1, "claim"')) == 2


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("certificate-*.json")), ids=lambda path: path.name
)
def test_stored_certificates_still_check(path):
    assert mairl.check(path)
