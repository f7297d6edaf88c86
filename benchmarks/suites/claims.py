"""The refuter and the ledger, at default settings and with no stored example.

The 24 altered claims are in `benchmarks/altered_claims.py`. Their peer is Hypothesis alone, on the
same strategies and claims, with 1,000 examples and `target` on the same measure of tightness.
A case is the exact gap and one-step gap of a standard game, compared; generation is not timed,
except in the row that says so. Times are CPU seconds, but for the two commands.
Nothing needs installing.

Claims compute on dense tables of exact numbers, which suits the small games that they are for and
is slower than `certify` on larger ones.
"""

import sys
import time
from fractions import Fraction

import hypothesis
from hypothesis import strategies as st

import mairl
from benchmarks import games
from benchmarks.altered_claims import ALTERED
from benchmarks.harness import Row, command_time
from proofs_checks import Draws, Shape, at_most, claim, probability
from proofs_checks.cases import as_arguments, judge
from proofs_checks.ledger import CLAIMS
from proofs_checks.strategies import problems

TITLE = "Claims on trial"
SEEDS = range(10)


def gap_bound(m):
    return at_most(m.gap, m.H * m.one_step_gap)


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def best_time(work, repeats=3):
    return min(timed(work)[1] for _ in range(repeats))


def is_small(result):
    games = [each.game for each in result.counterexample.problems.values()]
    return all(g.n_states <= 2 and g.n_players <= 2 and max(g.action_counts) <= 2 for g in games)


def refutations():
    for name in ("lemma-4.2", "theorem-4.1", "lemma-4.3"):
        runs = [timed(lambda seed=seed, name=name: CLAIMS[name].run(seed=seed)) for seed in SEEDS]
        good = sum(result.status == "refuted" and is_small(result) for result, _ in runs)
        slowest = max(seconds for _, seconds in runs)
        yield Row(f"refute {name}, slowest of 10 seeds", slowest, "limit", 10, 1)
        job = f"{name}: seeds with no counterexample within 2 states and 2x2 actions"
        yield Row(job, len(runs) - good, "limit", 0, 1, unit="seeds")


def hypothesis_refutes(stated, cases=1000):
    @hypothesis.settings(
        max_examples=cases,
        deadline=None,
        phases=[hypothesis.Phase[name] for name in ("generate", "target", "shrink")],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(st.tuples(*stated.strategies))
    def test(drawn):
        outcome = judge(stated, as_arguments(drawn))
        assert outcome.kind != "failed"
        if outcome.closeness:
            hypothesis.target(float(outcome.closeness[0]))

    try:
        hypothesis.seed(0)(test)()
    except AssertionError:
        return True
    return False


def altered():
    missed, ours = timed(lambda: sum(each.run().status != "refuted" for each in ALTERED))
    also_missed, theirs = timed(lambda: sum(not hypothesis_refutes(each) for each in ALTERED))
    job, note = f"{len(ALTERED)} altered claims", f"Hypothesis alone missed {also_missed}"
    yield Row(f"{job}: not refuted", missed, "limit", 1, 1, unit="claims", note=note)
    yield Row(f"{job}: refute and shrink", ours, "Hypothesis alone", theirs)


def cases():
    stated = claim(gap_bound)

    def by_certify(problem):
        verdict = mairl.certify(*problem)
        return verdict.gap <= verdict.one_step_gap / (1 - problem.game.discount)

    for states, count in ((3, 200), (30, 2)):
        drawn = [
            mairl.Problem(*games.standard(states, seed=seed).problem()) for seed in range(count)
        ]
        ours = best_time(lambda d=drawn: [judge(stated, as_arguments([each])) for each in d])
        theirs = best_time(lambda d=drawn: list(map(by_certify, d)))
        job = f"one exact case, {states} states"
        if states == 3:
            yield Row(job, 1000 * ours / count, "limit", 1, 1, unit="ms")
        yield Row(job, 1000 * ours / count, "mairl.certify", 1000 * theirs / count, unit="ms")
    ours = best_time(stated.run, repeats=1)
    theirs = best_time(lambda: hypothesis_refutes(stated), repeats=1)
    yield Row("1,000 cases of a true claim, with generation", ours, "Hypothesis alone", theirs)


def solvers():
    for shape in (Shape((2, 2)), Shape((3, 3))):
        stated = claim(cases=1, prove=shape)(gap_bound)
        result, seconds = timed(stated.run)
        yield Row(f"prove the gap bound for {shape}", seconds, note=result.status)
    stated = claim(problems(states=3, actions=(2, 2)), cases=50, every_reward=True)(gap_bound)
    yield Row("the gap bound for every reward of 50 three-state games", timed(stated.run)[1])
    for draws in (14, 140):
        coins = [Draws([Fraction(1, 2)] * 2, draws)] * 2
        seconds = best_time(lambda c=coins: probability(lambda x, y: x[0] > y[0], *c))
        yield Row(f"an exact probability over {(draws + 1) ** 2:,} outcomes", seconds)


def rows():
    yield from refutations()
    yield from altered()
    yield from cases()
    yield from solvers()
    command = [sys.executable, "-m", "proofs_checks", "--no-save"]
    yield Row("python -m proofs_checks lemma-4.3", command_time([*command, "lemma-4.3"]))
    job = f"python -m proofs_checks, all {len(CLAIMS)} claims"
    yield Row(job, command_time(command, repeats=1), "limit", 60, 1)
