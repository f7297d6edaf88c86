"""Claims on trial: search first, then prove where asked.

The work comes in batches, each with a seed of its own, so an executor changes no result.
"""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from numbers import Rational
from typing import Any, NamedTuple

import numpy as np

from mairl.parallel import run_all
from proofs_checks.arithmetic import fraction
from proofs_checks.cases import Outcome, ask_z3
from proofs_checks.claims import Claim, ClaimError, described
from proofs_checks.results import Counterexample, Proof, Result
from proofs_checks.search import search
from proofs_checks.slips import dropped_statement
from proofs_checks.statements import NO_RATIO
from verify.arguments import whole
from verify.deadline import Deadline
from verify.errors import InputError, Undecided, quoted
from verify.game import Game
from verify.numbers import exact
from verify.problem import Problem

LEAST_SHARE = 0.02  # of the cases, that must meet the premise
_BATCH, _BATCHES_PER_ROUND = 2500, 16


class _Batch(NamedTuple):
    claim: Claim
    cases: int
    seed: str
    proof_seconds: float | None  # None in all but the first batch


@dataclass
class _Record:
    outcomes: dict[bytes, Outcome] = field(default_factory=dict)
    proofs: list[Proof] = field(default_factory=list)
    unproved: list[str] = field(default_factory=list)
    found: Counterexample | None = None
    error: str = ""


def try_claims(
    claims: Iterable[Claim],
    *,
    cases: int | None = None,
    seed: int = 0,
    timeout: float = 60,
    executor: Executor | None = None,
) -> list[Result]:
    """A result for each claim. `cases` replaces each claim's own number of distinct cases.

    `timeout` is in seconds, for each proof. A claim that cannot be tried has the status "error".
    """
    claims = list(claims)
    for each in claims:
        if not isinstance(each, Claim):
            raise InputError(f"claims: expected functions marked with @claim, got {quoted(each)}")
    if exact(timeout, "timeout") <= 0:
        raise InputError(f"timeout: must be above 0, got {quoted(timeout)}")
    seed, seconds = whole(seed, "seed", 0), float(exact(timeout))
    wanted = {each: each.cases if cases is None else whole(cases, "cases") for each in claims}
    records = {each: _Record(error=dropped_statement(each.function)) for each in claims}
    sound = [each for each, record in records.items() if not record.error]
    batches = [_Batch(each, min(wanted[each], _BATCH), f"{seed}", seconds) for each in sound]
    round_number = 0
    while batches:
        before = {batch.claim: len(records[batch.claim].outcomes) for batch in batches}
        asked: Counter[Claim] = Counter()
        for batch, part in zip(batches, run_all(_run, batches, executor, description="claims")):
            record = records[batch.claim]
            record.outcomes |= part.outcomes
            record.proofs += part.proofs
            record.unproved += part.unproved
            record.found, record.error = record.found or part.found, record.error or part.error
            asked[batch.claim] += batch.cases
        batches, round_number = [], round_number + 1
        for each, earlier in before.items():
            record, tried = records[each], len(records[each].outcomes)
            has_run_dry = 4 * (tried - earlier) < asked[each]
            if not (record.found or record.error or has_run_dry):
                batches += _further(each, wanted[each] - tried, f"{seed}.{round_number}", tried)
    return [_result(each, records[each]) for each in claims]


def _further(claim: Claim, missing: int, seed: str, tried: int) -> list[_Batch]:
    """Batches for the cases still missing. A small one would mostly repeat the simplest cases."""
    sizes = [min(_BATCH, missing - start) for start in range(0, missing, _BATCH)]
    least = min(tried // 10, _BATCH // 5)
    return [
        _Batch(claim, max(size, least), f"{seed}.{k}", None)
        for k, size in enumerate(sizes[:_BATCHES_PER_ROUND])
    ]


def _run(batch: _Batch) -> _Record:
    claim, record = batch.claim, _Record()
    try:
        evidence = search(claim, batch.cases, batch.seed)
        refutation = evidence.refutation
        if refutation is None and batch.proof_seconds is not None and evidence.sample:
            refutation = _prove(claim, evidence.sample, batch.proof_seconds, record)
        record.found = None if refutation is None else _counterexample(claim, refutation)
        record.outcomes = evidence.outcomes
    except ClaimError as error:
        record.error = str(error)
    except (Exception, SystemExit) as error:
        record.error = f"drawing a case, {described(error, claim.function.__code__.co_filename)}"
    return record


def _prove(claim: Claim, sample: Sequence[Any], seconds: float, record: _Record) -> Outcome | None:
    """Record each proof; return a failure if z3 finds one."""
    for shape in claim.prove:
        deadline = Deadline(seconds)
        try:
            with deadline.minding_interrupts():
                finding = ask_z3(claim, shape.like(sample), deadline)
        except Undecided as error:
            record.unproved.append(f"{shape}: {error}")
            continue
        if isinstance(finding, Outcome):
            return finding
        if not finding.premise_possible:
            raise ClaimError(f"no game of {shape} meets the premise, so a proof would be empty")
        record.proofs.append(Proof(str(shape), finding.questions))
    return None


def _counterexample(claim: Claim, outcome: Outcome) -> Counterexample:
    assert outcome.failure is not None
    given = inspect.signature(claim.function).bind(*outcome.arguments).arguments
    problems, values = {}, {}
    for name, value in _named(given):
        if (problem := _problem_in(value)) is not None:
            problems[name] = problem
        else:
            values[name] = _text(value)
    return Counterexample(problems, values, outcome.failure, outcome.risk, outcome.by_z3)


def _problem_in(value: Any) -> Problem | None:
    problem = Problem(value) if isinstance(value, Game) else getattr(value, "problem", None)
    return problem if isinstance(problem, Problem) else None


def _named(given: dict[str, Any]) -> Iterable[tuple[str, Any]]:
    """Each argument; a plain tuple that holds games is taken apart, and a named one also listed."""
    for name, value in given.items():
        if type(value) in (tuple, list) and any(map(_problem_in, value)):
            yield from ((f"{name}{k}", part) for k, part in enumerate(value))
        else:
            yield from value._asdict().items() if hasattr(value, "_asdict") else ()
            if hasattr(value, "problem") or not hasattr(value, "_asdict"):
                yield name, value


def _text(value: Any) -> str:
    if isinstance(value, np.ndarray) or type(value) in (tuple, list):
        return f"[{', '.join(map(_text, value))}]"
    return str(value) if isinstance(value, Rational) else repr(value)


def _result(claim: Claim, record: _Record) -> Result:
    outcomes: Sequence[Outcome] = list(record.outcomes.values())
    held = [each for each in outcomes if each.kind == "held"]
    undecided = [each for each in outcomes if each.kind == "undecided"]
    tightest = max((each.closeness[0] for each in held if each.closeness), default=NO_RATIO)
    error = "" if record.found else record.error
    if not (error or record.found or record.proofs) and len(held) <= LEAST_SHARE * len(outcomes):
        error = f"only {len(held)} of {len(outcomes):,} cases met the premise"
        if undecided:
            error += f" and were decided; in {len(undecided):,}, {undecided[0].remarks[0]}"
        else:
            error += " and compared something; draw cases that meet it, as"
            error += ' problems(reward="feasible") does for m.is_equilibrium'
    status = "proved" if record.proofs else "survived"
    return Result(
        claim.name,
        claim.statement,
        "refuted" if record.found else "error" if error else status,
        cases=len(outcomes) + bool(record.found),
        met=len(held) + bool(record.found),
        undecided=len(undecided),
        tightness=None if tightest == NO_RATIO or record.found else fraction(tightest),
        remarks=dict(sorted(Counter(remark for each in held for remark in each.remarks).items())),
        counterexample=record.found,
        proofs=() if record.found else tuple(record.proofs),
        unproved=() if record.found else tuple(record.unproved),
        every_reward=claim.every_reward,
        expected=claim.expect,
        error=error,
    )
