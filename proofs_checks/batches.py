"""One batch of a claim's cases: search first, then prove where asked."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Rational
from typing import Any, NamedTuple

import numpy as np

from proofs_checks.cases import Outcome, ask_z3
from proofs_checks.claims import Claim, ClaimError, described
from proofs_checks.results import Counterexample, Proof
from proofs_checks.search import search
from verify.deadline import Deadline
from verify.errors import Undecided
from verify.game import Game
from verify.problem import Problem


class Batch(NamedTuple):
    claim: Claim
    cases: int
    seed: str
    proof_seconds: float | None = None  # None in all but the first batch


@dataclass
class Record:
    """What one batch found, or several together."""

    outcomes: dict[bytes, Outcome] = field(default_factory=dict)
    proofs: list[Proof] = field(default_factory=list)
    unproved: list[str] = field(default_factory=list)
    found: Counterexample | None = None
    error: str = ""

    def add(self, later: Record) -> None:
        self.outcomes |= later.outcomes
        self.proofs += later.proofs
        self.unproved += later.unproved
        self.found, self.error = later.found, later.error


def try_batch(batch: Batch) -> Record:
    claim, record = batch.claim, Record()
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


def _prove(claim: Claim, sample: Sequence[Any], seconds: float, record: Record) -> Outcome | None:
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
