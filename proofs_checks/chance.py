"""The probability of an event in the counts of independent draws.

Few outcomes are enumerated, which is exact. Otherwise the event is simulated, and the result is a
Clopper-Pearson interval that misses the truth with probability at most `ERROR_RATE`.
"""

from __future__ import annotations

import itertools
import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np

from proofs_checks import terms
from proofs_checks.arithmetic import ONE, ZERO, array
from proofs_checks.enclosures import Enclosure
from proofs_checks.statements import all_of
from verify.arguments import whole
from verify.errors import InputError, TooLarge, Undecided

ERROR_RATE = 1e-9
MAX_ENUMERATED = 20_000
MAX_PATH_STATES = 2_000_000
Tally = tuple[int, ...]


@dataclass
class Simulation:
    """The simulations of one case: their seed, a factor on their size, and their total risk."""

    seed: int = 0
    effort: int = 1
    risk: float = 0.0


current: ContextVar[Simulation | None] = ContextVar("simulation", default=None)


class Draws:
    """`count` independent draws from the probability vector `law`."""

    def __init__(self, law: Any, count: int) -> None:
        if terms.active.get() is not None:
            raise Undecided("a claim about probabilities cannot be given to z3")
        self.law, self.count = array(law), whole(count, "count", 0)
        if self.law.ndim != 1 or (self.law < 0).any() or self.law.sum() != 1:
            raise InputError(f"law: expected chances that sum to 1, got {list(map(str, self.law))}")
        self.support = np.flatnonzero(self.law > 0).tolist()

    @property
    def n_tallies(self) -> int:
        return math.comb(self.count + len(self.support) - 1, self.count)

    def tallies(self) -> Iterator[tuple[Tally, Any]]:
        """Each possible count of the outcomes, with its chance."""
        slots = self.count + len(self.support) - 1
        for bars in itertools.combinations(range(slots), len(self.support) - 1):
            tally, chance, left = [0] * len(self.law), ONE, self.count
            for outcome, start, end in zip(self.support, (-1, *bars), (*bars, slots)):
                seen = tally[outcome] = end - start - 1
                if seen:
                    chance *= math.comb(left, seen) * self.law[outcome] ** seen
                    left -= seen
            yield tuple(tally), chance


def probability(event: Callable[..., Any], *draws: Draws, runs: int = 4000) -> Any:
    """The chance of `event`, which is given a vector of counts for each of the `draws`.

    >>> print(probability(lambda coin: coin[0] >= 2, Draws([ONE / 2, ONE / 2], 3)))
    1/2
    """
    if math.prod(each.n_tallies for each in draws) > MAX_ENUMERATED:
        return _estimate(event, draws, whole(runs, "runs"))
    total = ZERO
    options = [[(array(tally), chance) for tally, chance in each.tallies()] for each in draws]
    for combination in itertools.product(*options):
        if all_of(event(*(counts for counts, _ in combination))):
            total += math.prod(chance for _, chance in combination)
    return total


def _estimate(event: Callable[..., Any], draws: tuple[Draws, ...], runs: int) -> Enclosure:
    from scipy.special import betaincinv

    simulation = current.get() or Simulation()
    simulation.risk += ERROR_RATE
    runs *= simulation.effort
    laws = zlib.crc32(repr([(each.law.tolist(), each.count) for each in draws]).encode())
    generator = np.random.default_rng([simulation.seed, laws])
    columns = [generator.multinomial(each.count, each.law.astype(float), runs) for each in draws]
    outcomes = Counter(zip(*(map(tuple, column.tolist()) for column in columns)))
    hits = sum(times for tallies, times in outcomes.items() if all_of(event(*map(array, tallies))))
    low = betaincinv(hits, runs - hits + 1, ERROR_RATE / 2) if hits else 0.0
    high = 1 - betaincinv(runs - hits, hits + 1, ERROR_RATE / 2) if hits < runs else 1.0
    return Enclosure.between(float(low), float(high))


def probability_ever(event: Callable[[Any], Any], draws: Draws) -> Any:
    """The exact chance that the counts so far meet `event` after at least one of the draws."""
    if math.comb(draws.count + len(draws.support), draws.count) > MAX_PATH_STATES:
        raise TooLarge(f"draws: their paths pass through more than {MAX_PATH_STATES:,} counts")
    alive: dict[Tally, Any] = {(0,) * len(draws.law): ONE}
    for _ in range(draws.count):
        reached: dict[Tally, Any] = defaultdict(int)
        for (tally, chance), k in itertools.product(alive.items(), draws.support):
            reached[*tally[:k], tally[k] + 1, *tally[k + 1 :]] += chance * draws.law[k]
        alive = {tally: p for tally, p in reached.items() if not all_of(event(array(tally)))}
    return ONE - sum(alive.values())
