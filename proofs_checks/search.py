"""The search for a counterexample: draw, steer towards the tightest case, and shrink.

Hypothesis can read any strategy's draws from a string of bytes. Random strings give fresh cases,
and changing a few bytes gives a neighbour. The search keeps the tightest case of each size and
climbs from those: tiny games often attain a bound trivially, and must not crowd out the others.
Hypothesis's own generator has the last part of the budget, since it is better at the edges of wide
ranges, and its shrinker has the last word.
"""

from __future__ import annotations

import itertools
import math
import threading
import warnings
from collections.abc import Callable, Sequence
from random import Random
from typing import Any, NamedTuple

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st
from hypothesis.database import InMemoryExampleDatabase
from hypothesis.errors import Unsatisfiable

from proofs_checks import chance
from proofs_checks.cases import Outcome, as_arguments, evaluate, fingerprint, judge
from proofs_checks.claims import Claim, ClaimError
from proofs_checks.statements import NO_RATIO
from proofs_checks.strategies import tables, transcript

_LENGTH = 8192  # as many bytes as Hypothesis lets one case read
_HEAD = 6  # the first draws, which tend to settle the sizes
_PATIENCE = 150  # draws without a new case, after which there are taken to be none left
_SMALLER_TRIES = 30
_FLAT = (NO_RATIO, -math.inf)  # the score of a case that gives nothing to steer by
_ANY, _SPARSE, _LOW, _BITS = (
    bytes(map(style, range(256)))
    for style in (lambda k: k, lambda k: k * (k < 128), lambda k: k % 3, lambda k: k % 2)
)


class _Refuted(Exception):
    """Tells Hypothesis that a case is worth shrinking."""


class Evidence(NamedTuple):
    """The outcome of each distinct case before any failure, one case, and the smallest failure."""

    outcomes: dict[bytes, Outcome]
    sample: Sequence[Any]
    refutation: Outcome | None = None


def search(claim: Claim, cases: int, seed: str, *, steer: bool = True) -> Evidence:
    """Try up to this many distinct cases."""
    with warnings.catch_warnings():
        if threading.active_count() > 1:  # Hypothesis takes another thread's draws for a strategy's
            warnings.filterwarnings("ignore", "Do not use the `random` module")
        return _Search(claim, seed).run(cases, steer)


class _Search:
    def __init__(self, claim: Claim, seed: str) -> None:
        self.claim, self.random = claim, Random(seed)
        self.seed = self.random.getrandbits(32)
        self.database = InMemoryExampleDatabase()
        self.outcomes: dict[bytes, Outcome] = {}
        self.before_failure: dict[bytes, Outcome] | None = None
        self.tightest: dict[int, tuple[Any, bytes]] = {}  # by size
        self.sample: Sequence[Any] = ()
        self.latest = Outcome("unmet")
        self.failures_raise = False
        self.fuzz = self._test().hypothesis.fuzz_one_input

    def read(self, candidate: bytes) -> bytes | None:
        """Judge the case that these bytes give. Return those that it used, if they gave one."""
        token = tables.in_words.set(True)
        try:
            return self.fuzz(candidate)
        finally:
            tables.in_words.reset(token)

    def run(self, cases: int, steer: bool) -> Evidence:
        if (failing := self._explore(cases - cases // 10, steer)) is None:
            left = cases - len(self.outcomes)
            if left and self._fails(self._test(Phase.generate, Phase.shrink, cases=left)):
                return self._refuted()
            if (failing := self._explore(cases, steer)) is None:  # to make up for repeats
                return Evidence(self.outcomes, self.sample)
        failing = self._smaller(failing)
        self._fails(lambda: self.fuzz(failing))  # which puts it in the database
        if not self._fails(self._test(Phase.reuse, Phase.shrink)):
            raise ClaimError("a case failed once and then held; a claim must draw nothing itself")
        return self._refuted()

    def _refuted(self) -> Evidence:
        return Evidence(self.before_failure or {}, self.sample, self._confirmed(self.latest))

    def _test(self, *phases: Phase, cases: int = 1) -> Any:
        @hypothesis.settings(
            max_examples=cases,
            phases=phases,
            database=self.database,
            derandomize=False,
            deadline=None,
            verbosity=Verbosity.quiet,
            report_multiple_bugs=False,
            print_blob=False,
            suppress_health_check=list(HealthCheck),
        )
        @hypothesis.seed(self.seed)
        @hypothesis.given(st.tuples(*self.claim.strategies))
        def test(drawn: tuple[Any, ...]) -> None:
            self.sample = as_arguments(drawn)
            self.latest = self._judged(self.sample)
            if self.failures_raise and self.latest.kind == "failed":
                raise _Refuted

        return test

    def _judged(self, arguments: Sequence[Any]) -> Outcome:
        key = fingerprint(arguments) or self.random.randbytes(12)
        if key not in self.outcomes:
            outcome = judge(self.claim, arguments, self.seed)
            if outcome.kind == "failed" and self.before_failure is None:
                self.before_failure = dict(self.outcomes)
            self.outcomes[key] = outcome
        return self.outcomes[key]

    def _fails(self, test: Callable[[], object]) -> bool:
        self.failures_raise = True
        try:
            test()
        except _Refuted:
            return True
        except Unsatisfiable:
            pass
        finally:
            self.failures_raise = False
        return False

    def _explore(self, cases: int, steer: bool) -> bytes | None:
        """The bytes of a failing case, if one turns up."""
        stale, met = 0, 0
        while (count := len(self.outcomes)) < cases and stale < _PATIENCE:
            if count > cases // 4 + 20 and not self.tightest:
                break  # random bytes do not suit this strategy
            bases = [used for _, used in self.tightest.values()]
            has_slope = any(score != _FLAT for score, _ in self.tightest.values())
            may_climb = steer and bases and count > cases // 5 and (has_slope or 2 * met < count)
            if may_climb and self.random.random() < 0.7:
                candidate = self._neighbour(self.random.choice(bases))
            else:
                is_early = count < min(30, cases // 8) and stale < 10
                candidate = self._fresh(small=is_early or self.random.random() < 0.15)
            if (failing := self._step(candidate)) is not None:
                return failing
            is_new = len(self.outcomes) > count
            stale, met = 0 if is_new else stale + 1, met + (is_new and self.latest.kind == "held")
        return None

    def _step(self, candidate: bytes) -> bytes | None:
        """Try one case: return the bytes that it read if it fails, and keep them if it is tight."""
        used = self.read(candidate)
        if used is not None and self.latest.kind == "held":
            size, score = round(3 * math.log2(len(used) + 1)), self.latest.closeness or _FLAT
            if size not in self.tightest or score >= self.tightest[size][0]:
                self.tightest[size] = score, used
        return used if self.latest.kind == "failed" else None

    def _fresh(self, *, small: bool) -> bytes:
        head = self.random.randbytes(_HEAD).translate(_BITS if small else _ANY)
        style = self.random.choice((_ANY, _ANY, _SPARSE, _LOW))
        return head + self.random.randbytes(_LENGTH).translate(style)

    def _neighbour(self, used: bytes) -> bytes:
        changed = bytearray(used)
        for _ in range(self.random.choice((1, 1, 2, 3)) if used else 0):
            place = self.random.randrange(len(used))
            step = (used[place] + self.random.choice((-1, 1))) % 256
            other = self.random.randrange(256)
            changed[place] = self.random.choice((step, other, other, self.random.choice(used)))
        return bytes(changed) + self.random.randbytes(_LENGTH)

    def _smaller(self, failing: bytes) -> bytes:
        """A failure in a smaller game: a part of this one, or else a new one.

        The harder the first failure was to find, the longer this looks for a new one.
        """
        patience = _SMALLER_TRIES + 3 * len(self.outcomes)
        while True:
            with transcript.recording() as entries:
                self.read(failing)
            parts = (each + bytes(_HEAD) for each in transcript.smaller_cases(failing, entries))
            others = map(self._shorter, [len(failing)] * min(patience, 6 * len(failing)))
            found = filter(None, map(self._step, itertools.chain(parts, others)))
            if (
                smaller := next((each for each in found if len(each) < len(failing)), None)
            ) is None:
                return failing
            failing = smaller

    def _shorter(self, length: int) -> bytes:
        bases = [used for _, used in self.tightest.values() if len(used) < length]
        if bases and self.random.random() < 0.5:
            return self._neighbour(self.random.choice(bases))[: length - 1]
        return self._fresh(small=True)[: length - 1]

    def _confirmed(self, outcome: Outcome) -> Outcome:
        """A simulated failure stands only on fresh draws, since the search chose it on the old."""
        if not outcome.risk:
            return outcome
        again = evaluate(self.claim, outcome.arguments, chance.Simulation(self.seed + 1, effort=9))
        if again.kind != "failed":
            raise ClaimError("a simulation refuted the claim and a fresh one did not; raise `runs`")
        return again
