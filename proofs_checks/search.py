"""The search for a counterexample: draw, steer towards the tightest case, and shrink.

Hypothesis can read any strategy's draws from a string of bytes. Random strings give fresh cases,
and changing a few bytes gives a neighbour. The search keeps the tightest case of each size and
climbs from those: tiny games often attain a bound trivially, and must not crowd out the others.
Hypothesis's own generator has the last part of the budget, since it is better at the edges of wide
ranges, and its shrinker has the last word.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st
from hypothesis.database import InMemoryExampleDatabase
from hypothesis.errors import Unsatisfiable

from proofs_checks import chance
from proofs_checks.cases import Outcome, as_arguments, evaluate, fingerprint, judge
from proofs_checks.claims import Claim, ClaimError
from proofs_checks.statements import NO_RATIO

_LENGTH = 8192  # as many bytes as Hypothesis lets one case read
_HEAD = 6  # the first draws, which tend to settle the sizes
_PATIENCE = 150  # draws without a new case, after which there are taken to be none left
_SMALLER_TRIES = 60
_ANY, _SPARSE, _LOW, _BITS = (
    bytes(map(style, range(256)))
    for style in (lambda k: k, lambda k: k * (k < 128), lambda k: k % 3, lambda k: k % 2)
)


class _Refuted(Exception):
    """Tells Hypothesis that a case is worth shrinking."""


@dataclass
class Evidence:
    """The outcome of each distinct case, and the smallest failure."""

    outcomes: dict[bytes, Outcome] = field(default_factory=dict)
    refutation: Outcome | None = None

    def add(self, other: Evidence) -> None:
        self.outcomes |= other.outcomes
        self.refutation = self.refutation or other.refutation


def search(claim: Claim, cases: int, seed: str, *, steer: bool = True) -> Evidence:
    """Try up to this many distinct cases."""
    return _Search(claim, seed).run(cases, steer)


class _Search:
    def __init__(self, claim: Claim, seed: str) -> None:
        self.claim, self.random = claim, Random(seed)
        self.seed = self.random.getrandbits(32)
        self.database = InMemoryExampleDatabase()
        self.outcomes: dict[bytes, Outcome] = {}
        self.tightest: dict[int, tuple[Any, bytes]] = {}  # by size
        self.latest = Outcome("unmet")
        self.failures_raise = False
        self.read = self._test().hypothesis.fuzz_one_input

    def run(self, cases: int, steer: bool) -> Evidence:
        if (failing := self._explore(cases - cases // 10, steer)) is None:
            left = cases - len(self.outcomes)
            if left and self._fails(self._test(Phase.generate, Phase.shrink, cases=left)):
                return self._refuted()
            if (failing := self._explore(cases, steer)) is None:  # to make up for repeats
                return Evidence(self.outcomes)
        failing = self._smaller(failing)
        self._fails(lambda: self.read(failing))  # which puts it in the database
        if not self._fails(self._test(Phase.reuse, Phase.shrink)):
            raise ClaimError("a case failed once and then held; a claim must draw nothing itself")
        return self._refuted()

    def _refuted(self) -> Evidence:
        return Evidence(self.outcomes, self._confirmed(self.latest))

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
            self.latest = self._judged(as_arguments(drawn))
            if self.failures_raise and self.latest.kind == "failed":
                raise _Refuted

        return test

    def _judged(self, arguments: list[Any]) -> Outcome:
        key = fingerprint(arguments) or self.random.randbytes(12)
        if key not in self.outcomes:
            self.outcomes[key] = judge(self.claim, arguments, self.seed)
        return self.outcomes[key]

    def _fails(self, test: Callable[[], None]) -> bool:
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
        best, stale, met, has_slope = self.tightest, 0, 0, False
        while (count := len(self.outcomes)) < cases and stale < _PATIENCE:
            if count > cases // 4 + 20 and not best:
                break  # random bytes do not suit this strategy
            early = count < min(30, cases // 8) and stale < 10
            climbs = steer and best and count > cases // 5 and (has_slope or 2 * met < count)
            if climbs and self.random.random() < 0.7:
                used = self.read(self._neighbour(self.random.choice(list(best.values()))[1]))
            else:
                used = self.read(self._fresh(small=early or self.random.random() < 0.15))
            is_new = len(self.outcomes) > count
            stale = 0 if is_new else stale + 1
            if used is not None and self.latest.kind == "failed":
                return bytes(used)
            if used is not None and self.latest.kind == "held":
                met, size = met + is_new, round(2 * math.log2(len(used) + 1))
                score = self.latest.closeness or (NO_RATIO, 0)
                has_slope |= self.latest.closeness is not None
                if size not in best or score >= best[size][0]:
                    best[size] = score, used
        return None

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
        """A failure in a smaller game, which changing one draw at a time would seldom find."""
        for attempt in range(_SMALLER_TRIES * (1 + len(failing) // 25)):
            candidate = bytearray(failing if attempt % 2 else self._fresh(small=True))
            if attempt % 2 and len(failing) > _HEAD:
                candidate[self.random.randrange(_HEAD)] = self.random.randrange(2)
                start, end = sorted(self.random.choices(range(_HEAD, len(failing)), k=2))
                del candidate[start : (start + end) // 2]
            used = self.read(bytes(candidate[: max(0, len(failing) - 1)]))
            if used is not None and self.latest.kind == "failed" and len(used) < len(failing):
                failing = bytes(used)
        return failing

    def _confirmed(self, outcome: Outcome) -> Outcome:
        """A simulated failure stands only on fresh draws, since the search chose it on the old."""
        if not outcome.risk:
            return outcome
        again = evaluate(self.claim, outcome.arguments, chance.Simulation(self.seed + 1, effort=9))
        if again.kind != "failed":
            raise ClaimError("a simulation refuted the claim and a fresh one did not; raise `runs`")
        return again
