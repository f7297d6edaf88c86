"""The refuter and the ledger, at default settings and with no stored example.

The 24 altered claims are in `benchmarks/altered_claims.py`. Their peer is Hypothesis alone, on the
same strategies and claims, with 1,000 examples and `target` on the same measure of tightness.
A case is the exact gap and one-step gap of a standard game, compared; generation is not timed,
except in the row that says so. Times are CPU seconds, but for the command.
The cost of `--deep` is scaled up from at most 30 cases of each entry that the ledger does not
refute. Nothing needs installing.
"""

import json
import statistics
import subprocess
import sys
import time

import hypothesis
from hypothesis import strategies as st

import mairl
from benchmarks import games
from benchmarks.altered_claims import ALTERED
from benchmarks.harness import Row
from proofs_checks import at_most, claim
from proofs_checks.cases import as_arguments, judge
from proofs_checks.cli import DEEP_CASES
from proofs_checks.ledger import CLAIMS
from proofs_checks.search import search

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

    drawn = [mairl.Problem(*games.standard(3, seed=seed).problem()) for seed in range(200)]
    ours = best_time(lambda: [judge(stated, as_arguments([each])) for each in drawn])
    yield Row("one exact case, 3 states", 1000 * ours / len(drawn), "limit", 1, 1, unit="ms")
    ours = best_time(stated.run, repeats=1)
    theirs = best_time(lambda: hypothesis_refutes(stated), repeats=1)
    yield Row("1,000 cases of a true claim, with generation", ours, "Hypothesis alone", theirs)


def ledger():
    command = [sys.executable, "-m", "proofs_checks", "--no-save", "--json"]
    start = time.perf_counter()
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    job = f"python -m proofs_checks, all {len(CLAIMS)} claims"
    yield Row(job, time.perf_counter() - start, "limit", 60, 1)
    minutes = []
    for each in (CLAIMS[e["name"]] for e in report["claims"] if e["status"] != "refuted"):
        search(each, 1, "loads the libraries")
        evidence, seconds = timed(lambda each=each: search(each, min(each.cases, 30), "0"))
        minutes.append(seconds / len(evidence.outcomes) * DEEP_CASES / 60)
    yield Row("`--deep` on the median entry, estimated", statistics.median(minutes), unit="min")
    yield Row("`--deep` on the whole ledger, estimated", sum(minutes) / 60, unit="h")


def rows():
    yield from refutations()
    yield from altered()
    yield from cases()
    yield from ledger()
