"""A call that takes a game starts from the plain arrays, so building the game is counted. The
floors find only the values of the policy itself, with the matrix ready-made for FLINT; a gap also
needs every player's best response.
"""

import json
from fractions import Fraction
from math import isqrt

import numpy as np

import mairl
from benchmarks.survey import Floor, job
from benchmarks.survey.floors import EXACT_VALUES, FLOAT_VALUES, joint_policy

TITLE = "Certifying"
EXACT, LARGE = (3, 15, 150), (30, 3000, 30_000)
AVERAGING = (
    "The floor's matrix is ready-made. With few states and many actions, players or successors,"
    " averaging the tables and comparing every action cost more than solving."
)
BEST_RESPONSES = (
    "Each player's best response takes several evaluations like the floor's one, and the game is"
    " checked first."
)


def _copy_and_sum(arrays):
    tables = [arrays.transitions, *arrays.policy]
    return lambda: ([each.copy().sum(axis=1) for each in tables], arrays.reward.copy())


@job(
    "`Game` and `Problem`",
    covers="mairl.Game mairl.Problem mairl.Rationals",
    sizes=LARGE,
    floor=Floor("copying the arrays and summing their rows", _copy_and_sum),
    reason="Each entry is also checked to be finite and not negative, and fractions are summed"
    " exactly.",
)
def building(arrays):
    return lambda: mairl.Problem(*arrays.problem())


@job("`certify`", covers="mairl.certify", sizes=EXACT, floor=EXACT_VALUES, reason=AVERAGING)
def certify(arrays):
    return lambda: mairl.certify(*arrays.problem()).gap


@job(
    "`certify`, correlated",
    covers="mairl.JointPolicy",
    sizes=EXACT,
    floor=EXACT_VALUES,
    reason=f"{AVERAGING} Every recommendation is also compared with every action, in floats.",
)
def correlated(arrays):
    def call():
        game, _, reward = arrays.problem()
        return mairl.certify(game, mairl.JointPolicy(joint), reward, concept="correlated").gap

    joint = joint_policy(arrays.fractions()[1]).reshape(arrays.reward.shape[1:])
    joint = mairl.Rationals.of(joint)
    return call


@job("`certify`, coarse", covers="mairl.certify", sizes=EXACT, floor=EXACT_VALUES, reason=AVERAGING)
def coarse(arrays):
    return lambda: mairl.certify(*arrays.problem(), concept="coarse").gap


@job(
    "`certify(width=1e-9)`",
    covers="mairl.certify",
    sizes=LARGE,
    floor=FLOAT_VALUES,
    reason=f"{BEST_RESPONSES} Where rounding could exceed the width, as with γ = 0.9999 or 1,000"
    " actions, the residuals are worked out exactly, which takes ten times as long.",
)
def enclose(arrays):
    return lambda: mairl.certify(*arrays.problem(), width=1e-9).bounds


@job("`nash_gap`", covers="mairl.nash_gap", sizes=LARGE, floor=FLOAT_VALUES, reason=BEST_RESPONSES)
def nash_gap(arrays):
    return lambda: mairl.nash_gap(*arrays.problem())


@job(
    "a verdict's text, `values` and `one_step_gap`",
    covers="mairl.Verdict mairl.Deviation",
    sizes=EXACT,
    floor=EXACT_VALUES,
    reason=AVERAGING,
)
def details(arrays):
    verdict = mairl.certify(*arrays.problem())
    return lambda: (repr(verdict), verdict.values, verdict.one_step_gap)


def _json_of_certificate(arrays):
    certificate = mairl.certify(*arrays.problem(), width=1e-9).certificate
    return lambda: json.dumps(certificate)


@job(
    "an enclosure's `certificate`",
    covers="mairl.Verdict",
    sizes=(10, 300, 3000),
    floor=Floor("`json.dumps` of it", _json_of_certificate),
    reason="Each distinct number is read exactly, put in lowest terms and printed.",
)
def certificate(arrays):
    verdict = mairl.certify(*arrays.problem(), width=1e-9)
    return lambda: verdict.certificate


@job(
    "`check`",
    covers="mairl.check mairl.Check",
    sizes=EXACT,
    floor=Floor("certifying", certify.prepare),
    reason="The checker is plain Python, and checks every player where `certify` solves for one.",
)
def check(arrays):
    proof = mairl.certify(*arrays.problem()).certificate
    return lambda: mairl.check(proof)


def _rewards(arrays):
    game, policy, reward = mairl.Problem(*arrays.problem())
    return game, policy, [reward * scale for scale in range(1, 9)]


def _one_by_one(arrays):
    game, policy, rewards = _rewards(arrays)
    return lambda: [mairl.certify(game, policy, reward) for reward in rewards]


@job(
    "`certify_all`, 8 rewards",
    covers="mairl.certify_all mairl.Certifier mairl.parallel.run_all",
    sizes=(2, 5, 50),
    floor=Floor("`certify` on each", _one_by_one),
)
def certify_all(arrays):
    arguments = _rewards(arrays)
    return lambda: mairl.certify_all(*arguments)


@job(
    "`sweep`, 8 settings",
    covers="mairl.sweep",
    sizes=(2, 5, 50),
    floor=Floor("`certify` on 8 ready tables", _one_by_one),
)
def sweep(arrays):
    problem = arrays.parametric()
    return lambda: mairl.sweep(problem, {"bonus": range(8)})


def _payoffs(*counts, kind=int):
    rng, shape = np.random.default_rng(0), (len(counts), *counts)
    if kind is Fraction:
        return rng.integers(10**10, size=shape).astype(object) * Fraction(1, 10**9 + 7)
    return rng.integers(1000, size=shape) if kind is int else rng.random(shape)


ONE_SHOT = {
    "square": lambda size: _payoffs(isqrt(size), isqrt(size)),
    "5 players": lambda size: _payoffs(*[max(2, round((size / 3) ** 0.25))] * 4, 3),
    "1,000 actions": lambda size: _payoffs(1000, max(1, size // 1000)),
    "floats": lambda size: _payoffs(isqrt(size), isqrt(size), kind=float),
    "large denominators": lambda size: _payoffs(isqrt(size), isqrt(size), kind=Fraction),
}


def _python_sums(payoffs):
    entries = payoffs.ravel().tolist()
    return lambda: sum(map(Fraction, entries))


@job(
    "`normal_form` and `certify`",
    covers="mairl.normal_form",
    sizes=(4, 4000, 40_000),
    unit="joint actions",
    shapes=ONE_SHOT,
    floor=Floor("summing the payoffs as Fractions", _python_sums),
)
def one_shot(payoffs):
    return lambda: mairl.certify(*mairl.normal_form(*payoffs, policy="uniform")).gap
