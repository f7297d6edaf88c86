"""Claims on trial, in batches.

Each batch has a seed of its own, and a claim takes in its batches in order until one settles it, so
an executor changes no result. A long run starts with the claim's ordinary one, which refutes most
false claims, and shares the rest out evenly.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from itertools import chain, islice

from mairl.parallel import run_each
from mairl.progress import progress
from proofs_checks.arithmetic import fraction
from proofs_checks.batches import Batch, Record, try_batch
from proofs_checks.cases import Outcome
from proofs_checks.claims import Claim
from proofs_checks.results import Result
from proofs_checks.slips import dropped_statement
from proofs_checks.statements import NO_RATIO
from verify.arguments import positive, whole
from verify.errors import InputError, quoted

LEAST_SHARE = 0.02  # of the cases, that must meet the premise
BATCH = 2500  # cases, at most
_AT_ONCE = 48  # batches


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
    trial = Trial(claims, cases=cases, seed=seed, timeout=timeout)
    for _ in trial.run(executor):
        pass
    return trial.results


class Trial:
    """`try_claims` a step at a time. After an interrupt, `results` has the evidence so far."""

    def __init__(
        self,
        claims: Iterable[Claim],
        *,
        cases: int | None = None,
        seed: int = 0,
        timeout: float = 60,
    ) -> None:
        self._claims = list(claims)
        for each in self._claims:
            if not isinstance(each, Claim):
                raise InputError(
                    f"claims: expected functions marked with @claim, got {quoted(each)}"
                )
        seed, seconds = whole(seed, "seed", 0), positive(timeout, "timeout")
        cases = None if cases is None else whole(cases, "cases")
        self._dockets = {
            each: _Docket(each, cases or each.cases, seed, seconds) for each in self._claims
        }

    @property
    def results(self) -> list[Result]:
        """In the claims' order, and without those that have not begun."""
        dockets = (self._dockets[each] for each in self._claims)
        return [each.result() for each in dockets if each.has_begun]

    def run(self, executor: Executor | None = None) -> Iterator[Result]:
        """Do the work that is left, and yield each claim's result once it is final."""
        dockets = self._dockets.values()
        yield from (each.result() for each in dockets if not each.waiting)
        with progress(total=sum(each.wanted for each in dockets), unit=" cases") as bar:
            while batches := self._next_batches():
                with closing(run_each(try_batch, batches, executor)) as parts:
                    for batch, part in zip(batches, parts):
                        docket = self._dockets[batch.claim]
                        has_more = len(docket.waiting) > 1
                        docket.take_in(part)
                        bar.update(sum(each.done for each in dockets) - bar.n)
                        if not docket.waiting:
                            yield docket.result()
                            if has_more:  # which are not needed now
                                break

    def _next_batches(self) -> list[Batch]:
        dockets = self._dockets.values()
        firsts = [each.waiting[0] for each in dockets if not each.has_begun]
        return firsts or list(islice(chain(*(each.waiting for each in dockets)), _AT_ONCE))


class _Docket:
    """One claim's record so far, and the batches that are planned for it."""

    def __init__(self, claim: Claim, wanted: int, seed: int, seconds: float) -> None:
        self.claim, self.wanted, self.seed, self.rounds = claim, wanted, seed, 0
        self.record = Record(error=dropped_statement(claim.function))
        self.has_begun = bool(self.record.error)
        first = wanted if wanted <= BATCH else min(claim.cases, BATCH)
        self.waiting = [] if self.record.error else [Batch(claim, first, f"{seed}", seconds)]

    @property
    def done(self) -> int:
        return min(len(self.record.outcomes), self.wanted) if self.waiting else self.wanted

    def take_in(self, part: Record) -> None:
        """Add what the first of the waiting batches found."""
        before = len(self.record.outcomes)
        self.record.add(part)
        self.has_begun, tried = True, len(self.record.outcomes)
        has_run_dry = 4 * (tried - before) < self.waiting.pop(0).cases
        if part.found or part.error or has_run_dry:
            self.waiting = []
        elif not self.waiting and tried < self.wanted:
            self.waiting = self._next_round(tried)

    def _next_round(self, tried: int) -> list[Batch]:
        """Equal batches, in pairs. A small one would mostly repeat the simplest cases."""
        missing, small = min(self.wanted - tried, _AT_ONCE * BATCH), BATCH // 5
        count = 1 if missing <= small else 2 * -(-missing // (2 * BATCH))
        size = max(-(-missing // count), min(tried // 10, small))
        self.rounds += 1
        return [Batch(self.claim, size, f"{self.seed}.{self.rounds}.{k}") for k in range(count)]

    def result(self) -> Result:
        claim, record = self.claim, self.record
        outcomes: Sequence[Outcome] = list(record.outcomes.values())
        held = [each for each in outcomes if each.kind == "held"]
        undecided = [each for each in outcomes if each.kind == "undecided"]
        tightest = max((each.closeness[0] for each in held if each.closeness), default=NO_RATIO)
        error = "" if record.found else record.error
        if not (error or record.found or record.proofs) and len(held) <= LEAST_SHARE * len(
            outcomes
        ):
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
            remarks=dict(
                sorted(Counter(remark for each in held for remark in each.remarks).items())
            ),
            counterexample=record.found,
            proofs=() if record.found else tuple(record.proofs),
            unproved=() if record.found else tuple(record.unproved),
            every_reward=claim.every_reward,
            expected=claim.expect,
            error=error,
        )
