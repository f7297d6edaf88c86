"""The checker derives the rows itself, so no change to a certificate makes it prove a falsehood."""

import copy
import json
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest

import mairl
from mairl.feasible import feasible_set, priors
from tests import set_forgery
from verify import checker


@pytest.fixture(scope="module")
def grudge(grudge_file):
    return mairl.load(grudge_file)


@pytest.fixture(scope="module")
def certificates(grudge):
    patient = feasible_set(grudge, unknown="temptation")
    impatient = feasible_set(grudge.at(patience="1/2"), unknown="temptation")
    return {
        "ranges": patient.ranges().certificate,
        "empty": patient.given(priors.linear("temptation", low=9)).conflict().certificate,
        "nearest": feasible_set(grudge).nearest(grudge.at(temptation=9).reward, norm=2).certificate,
        "inside": impatient.issubset(patient).certificate,
        "outside": patient.issubset(impatient).certificate,
    }


def paths(node, path=()):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield (*path, key)
            yield from paths(node[key], (*path, key))


def at(node, path):
    for key in path:
        node = node[key]
    return node


def altered(certificate, path, value):
    certificate = copy.deepcopy(certificate)
    at(certificate, path[:-1])[path[-1]] = value
    return certificate


def verdict(certificate):
    try:
        return checker.check(certificate)
    except (checker.FalseProof, checker.Unreadable) as error:
        return type(error)


def test_the_standalone_checker_accepts_the_ranges(certificates, tmp_path):
    (tmp_path / "proof.json").write_text(json.dumps(certificates["ranges"]))
    words = [sys.executable, "-I", "-S", checker.__file__, tmp_path / "proof.json"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert '"temptation": [null, "111/13"]' in done.stdout


@pytest.mark.parametrize("name", ["ranges", "empty", "nearest", "inside", "outside"])
def test_malformed_parts_are_unreadable_and_crash_nothing(certificates, name):
    certificate, junk = certificates[name], [None, -1, "x", [], {}, [[]], True, 1.5]
    assert isinstance(verdict(certificate), dict)
    own = [path for path in paths(certificate) if not {"game", "policy"} & set(path[:-1])]
    outcomes = [verdict(altered(certificate, path, junk[k % 8])) for k, path in enumerate(own)]
    assert outcomes.count(checker.Unreadable) > 0.8 * len(own)


def test_a_changed_proof_never_proves_another_value(certificates):
    certificate, rejected = certificates["ranges"], 0
    for path in paths(certificate["claims"], ("claims",)):
        text = at(certificate, path)
        if isinstance(text, str) and checker.NUMBER.fullmatch(text) and "question" not in path:
            outcome = verdict(altered(certificate, path, str(Fraction(text) + 1)))
            rejected += not isinstance(outcome, dict)
            assert not isinstance(outcome, dict) or outcome["ranges"] == {
                "temptation": [None, "111/13"]
            }
    assert rejected > 30


EXPERT = ("scopes", 0, "experts", 0)


@pytest.mark.parametrize(
    ("name", "path", "value"),
    [
        ("ranges", (*EXPERT, "game", "discount"), "4/5"),
        ("ranges", (*EXPERT, "policy", "product", 0, 1), ["1/2", "1/2"]),
        ("ranges", (*EXPERT, "slack"), ["1", "1"]),
        ("ranges", ("claims", 0, "question", "kind"), "maximum"),
        ("ranges", ("claims", 1, "multipliers"), []),
        ("empty", ("scopes", 0, "priors", 1, "low"), "111/13"),
        ("empty", ("claims", 0, "multipliers"), []),
        ("nearest", ("claims", 0, "value"), "0"),
        ("nearest", ("claims", 0, "multipliers"), []),
        ("inside", ("outer", "experts", 0, "game", "discount"), "1/10"),
        ("outside", ("outer", "experts", 0, "slack"), ["100", "100"]),
    ],
)
def test_a_proof_does_not_carry_over_to_another_claim(certificates, name, path, value):
    assert verdict(altered(certificates[name], path, value)) is checker.FalseProof


def test_check_ties_a_certificate_to_its_file(certificates, grudge, grudge_file):
    proof = certificates["ranges"]
    assert "the maximum of temptation is 111/13" in repr(
        mairl.check(proof, grudge.at(temptation=7))
    )
    assert "game" in mairl.check(proof, grudge.at(patience="1/2")).reason
    assert "policy" in mairl.check(proof, grudge.replace(policy="uniform")).reason
    richer = mairl.loads(grudge_file.read_text().replace("[3, 3]", "[4, 4]"))
    assert "reward" in mairl.check(proof, richer).reason


def test_a_nearest_reward_with_long_denominators_is_accepted(grudge):
    rewards = feasible_set(grudge.at(patience=1 - Fraction(1, 3**200)))
    best = rewards.nearest(grudge.at(temptation=20).reward, norm=2)
    assert any(group["over"] != "1" for group in best.certificate["claims"][0]["point"])
    assert mairl.check(best.certificate).valid
    assert set_forgery.holds(best.certificate)


def test_the_fuzzers_judge_tells_true_claims_from_false(certificates):
    assert all(map(set_forgery.holds, certificates.values()))
    for name, path, value in [
        ("ranges", ("claims", 1, "value"), "8"),
        ("ranges", ("claims", 1, "value"), "9"),
        ("ranges", ("claims", 0, "question", "kind"), "maximum"),
        ("empty", ("scopes", 0, "priors", 1, "low"), "111/13"),
        ("nearest", ("claims", 0, "value"), "0"),
        ("inside", ("holds",), False),
        ("outside", ("holds",), True),
    ]:
        assert not set_forgery.holds(altered(certificates[name], path, value))


def test_a_parameter_of_the_file_must_enter_the_reward_as_it_does_there(grudge, certificates):
    """Otherwise any range could be proven for its name."""
    namesake = [priors.new_parameters(["temptation"]), priors.linear("temptation", high=100)]
    proof = feasible_set(grudge, prior=namesake).ranges().certificate
    assert mairl.check(proof).claim["ranges"] == {"temptation": [None, "100"]}
    assert "reward" in mairl.check(proof, grudge).reason
    beside = feasible_set(grudge, unknown="temptation", prior=priors.new_parameters(["patience"]))
    assert not mairl.check(beside.ranges().certificate, grudge)
    spaced = json.loads(json.dumps(certificates["ranges"]).replace('"tempt', '" tempt'))
    assert mairl.check(spaced) and not mairl.check(spaced, grudge)


def test_check_marks_what_the_file_does_not_vouch_for(grudge, certificates):
    assert mairl.check(certificates["ranges"], grudge).claim["assumed"] == []
    prior = priors.linear({"temptation": 2}, low=1)
    loose = feasible_set(grudge, unknown="temptation", slack=3, players="row", prior=prior)
    result = mairl.check(loose.ranges().certificate, grudge)
    assert result.claim["assumed"] == [
        "the other players need not be best responding there",
        "a slack of up to 3 there",
        "2*temptation >= 1",
    ]
    assert repr(result).count("[not from the game file]") == 3


def test_check_names_the_target_and_the_outer_set(grudge, certificates):
    best = feasible_set(grudge, bound=2).maximize({("col", "feud", (0, 1)): -3})
    words = repr(mairl.check(best.certificate))
    assert "the maximum of -3*R[col](feud; cooperate, defect) is 6" in words
    inner, outer = repr(mairl.check(certificates["inside"])).split("\n  meets all")
    assert "discount 1/2" in inner and "discount 9/10" in outer


def test_a_name_cannot_add_a_line_to_the_verdict(certificates):
    proof = altered(certificates["ranges"], (*EXPERT, "game", "players", 0), "a\nValid\ud800")
    assert repr(mairl.check(proof)).encode().count(b"\nValid") == 0


def test_an_outer_prior_cannot_use_columns_that_nothing_settles(grudge):
    patient = feasible_set(grudge, unknown="temptation")
    outer = patient.given(priors.linear("temptation", high=0))
    proof = patient.issubset(outer, on="parameters").certificate
    terms = ("outer", "priors", 1, "terms", 0, "entries")
    assert verdict(altered(proof, terms, {"17": "1"})) is checker.Unreadable


def test_check_wants_a_problem(certificates, grudge):
    with pytest.raises(mairl.InputError, match="expected a Problem, got a Game"):
        mairl.check(certificates["ranges"], grudge.game)


@pytest.mark.parametrize(
    ("name", "proven"),
    [
        ("optimum", [("maximum", "optimum", "111/13")]),
        ("ray", [("minimum", "ray", None)]),
        ("farkas", [("member", "farkas", None)]),
        ("inside", True),
        ("outside", False),
    ],
)
def test_released_certificates_prove_what_they_did(name, proven):
    claim = mairl.check(Path(__file__).parents[2] / "stored" / f"certificate-1-{name}.json").claim
    answers = [(a["question"], a["proof"], a["value"]) for a in claim.get("answers", [])]
    assert claim.get("holds", answers) == proven
