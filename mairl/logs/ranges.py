"""Confidence ranges for reward parameters, under the assumption that play is an equilibrium."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from mairl.logs.conditions import Conditions
from mairl.logs.laws import Evidence
from mairl.logs.log import Log, Tally
from mairl.logs.rewards import RewardModel
from mairl.logs.search import Search
from mairl.sampling.counts import Counts
from verify.arguments import Number, positive, probability
from verify.errors import InputError
from verify.game import Game
from verify.numbers import Exact, exact
from verify.problem import Problem

End = Fraction | None
_DIGITS = 7


@dataclass(frozen=True, eq=False)
class Ranges(Mapping[str, tuple[End, End]]):
    """Each parameter's `(low, high)`, with None for no bound.

    With probability at least 1 - delta they hold, all at once, every θ that makes the true policy
    an equilibrium to within `slack`. If `empty`, no θ does, and the mapping has no entries. A
    search that is not `complete` ran out of steps: its ranges hold, but could be narrower.
    `from_bound` says of each end whether the bound on rewards sets it, and not the log.
    """

    ends: dict[str, tuple[End, End]]
    empty: bool
    delta: float
    slack: float
    complete: bool
    from_bound: dict[str, tuple[bool, bool]]

    def __getitem__(self, name: str) -> tuple[End, End]:
        if self.empty:
            raise KeyError(f"{name}: no value makes this play an equilibrium; see `.empty`")
        return self.ends[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.ends)

    def __len__(self) -> int:
        return len(self.ends)

    def __repr__(self) -> str:
        parts = [f"{name}: {span(*ends)}" for name, ends in self.items()]
        return f"Ranges({'empty' if self.empty else '; '.join(parts)})"


def span(low: End | float, high: End | float, digits: int = _DIGITS) -> str:
    """An interval in words."""
    first, last = (end if end is None else f"{float(end) + 0:.{digits}g}" for end in (low, high))
    if first is None or last is None:
        return f"at least {first}" if first else f"at most {last}" if last else "any value"
    return first if first == last else f"{first} to {last}"


def confidence_ranges(
    counts: Log | Counts,
    problem: Problem | Game,
    *,
    unknown: str | Sequence[str] | None = None,
    features: Mapping[str, Any] | None = None,
    delta: Number = 0.05,
    bound: Number | None = None,
    slack: Number = 0,
    players: Any = None,
    known_transitions: bool = True,
) -> Ranges:
    """The ranges alone, from a log or from counts, such as a sampling run's. See `infer`."""
    model = RewardModel.of(problem, unknown, features, players, bound)
    seen = counts.counts if isinstance(counts, Log | Tally) else counts
    if not isinstance(seen, Counts) or seen.game.shape != model.game.shape:
        raise InputError(f"counts: expected a Log or Counts of shape {model.game.shape}")
    risk = probability(delta, "delta")
    evidence = Evidence.within(seen, model.game, risk, known_transitions)
    return find_ranges(evidence, model, risk, read_slack(slack))


def read_slack(slack: Number) -> float:
    return 0.0 if exact(slack, "slack") == 0 else positive(slack, "slack")


def find_ranges(evidence: Evidence, model: RewardModel, delta: float, slack: float) -> Ranges:
    conditions = Conditions(evidence, model, slack or None)
    search = Search(conditions.at, conditions.origin, conditions.slopes, model.limits)
    if (box := search.ends()) is None:
        return Ranges({}, True, delta, slack, True, {})
    box = model.opened(box, slack)
    ends = dict(zip(model.names, map(_rounded_out, *box)))
    is_given = np.isfinite(box) & np.isclose(box, search.allowed, rtol=1e-12, atol=0)
    from_bound = dict(zip(model.names, zip(*is_given.tolist())))
    return Ranges(ends, False, delta, slack, search.is_complete, from_bound)


def _rounded_out(low: float, high: float) -> tuple[End, End]:
    """Short decimals, with enough digits to show the range's width."""
    width, size = high - low, max(abs(low), abs(high))
    digits = max(_DIGITS, 3 + round(math.log10(size / width))) if 0 < width < size else _DIGITS

    def rounded(end: float, rounding: str) -> End:
        if math.isinf(end):
            return None
        # A bound of 10 is to give 10, so the float's last digits go first; margins cover them.
        return Exact(Context(min(digits, 14), rounding).plus(Decimal(f"{end:.14g}")))

    return rounded(low, ROUND_FLOOR), rounded(high, ROUND_CEILING)
