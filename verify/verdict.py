"""What `certify` answers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from verify import bellman
from verify.bellman import OBEY
from verify.distributions import was_closed
from verify.errors import Undecided
from verify.integers import Integers
from verify.numbers import Exact, binary_exponent, for_people, to_decimal
from verify.play import JointPolicy
from verify.rationals import Rationals
from verify.witness import Interval, Witness

if TYPE_CHECKING:
    from verify.gap import Case

_TITLES = {
    "nash": "Nash equilibrium",
    "correlated": "correlated equilibrium",
    "coarse": "coarse correlated equilibrium",
}


def overall(witnesses: Iterable[Witness]) -> tuple[Interval, Interval | None]:
    """Bounds on the largest gap of any player, over all states and from the start."""
    gaps, start_gaps = zip(*((each.gap, each.start_gap) for each in witnesses))

    def largest(intervals: tuple[Interval, ...]) -> Interval:
        return max(low for low, _ in intervals), max(high for _, high in intervals)

    return largest(gaps), None if start_gaps[0] is None else largest(start_gaps)


@dataclass(frozen=True)
class Deviation:
    """A way for one player to gain: `action` in `state`, then `strategy` wherever it applies.

    Under a correlated policy an action is a table from the recommendation to what to play.
    `gain` is counted from `state`, or from the start if the verdict is; with `width`, it is a
    proven lower bound.
    """

    player: str
    state: str
    action: str | dict[str, str]
    gain: Fraction
    strategy: dict[str, Any] = field(repr=False)

    def __str__(self) -> str:
        return self.describe(self.state)

    def describe(self, state: str | None) -> str:
        move = self.action
        if isinstance(move, dict):
            move = " and ".join(f"{played} when told {told}" for told, played in move.items())
        place = "" if state is None else f" in state {state}"
        others = len(self.strategy) - 1
        more = f", and deviating in {others:,} more state{'s' * (others > 1)}" * (others > 0)
        gain = for_people(self.gain).partition(" (")[0]
        return f"{self.player} gains {gain} by playing {move}{place}{more}"


class Verdict:
    """Whether a policy is an equilibrium, by how much it misses, and the proof.

    Every number is exact. With `width`, a gap may be known only by its bounds, and is then None.
    """

    def __init__(self, case: Case, epsilon: Fraction, from_start: bool) -> None:
        self._case, self._epsilon, self._from_start = case, Exact(epsilon), bool(from_start)
        self._witnesses = [case.witnesses[player] for player in range(case.game.n_players)]
        self._perfect, self._start = overall(self._witnesses)

    @property
    def is_nash(self) -> bool | None:
        """Whether the gap is at most `epsilon`; None if an enclosure leaves that open."""
        low, high = self.bounds
        return True if high <= self.epsilon else False if low > self.epsilon else None

    @property
    def gap(self) -> Fraction | None:
        """The gap that the verdict is about: `perfect_gap`, or `start_gap` with `from_start`."""
        return _point(self.bounds)

    @property
    def bounds(self) -> Interval:
        return (self.start_bounds if self.from_start else None) or self.perfect_bounds

    @property
    def perfect_gap(self) -> Fraction | None:
        """The largest gain from any state."""
        return _point(self.perfect_bounds)

    @cached_property
    def perfect_bounds(self) -> Interval:
        return _exact(self._perfect)

    @property
    def start_gap(self) -> Fraction | None:
        """The largest expected gain from the game's start, if it has one."""
        return self.start_bounds and _point(self.start_bounds)

    @cached_property
    def start_bounds(self) -> Interval | None:
        return self._start and _exact(self._start)

    @property
    def epsilon(self) -> Fraction:
        return self._epsilon

    @property
    def from_start(self) -> bool:
        return self._from_start

    @property
    def concept(self) -> str:
        return self._case.certifier.concept

    @cached_property
    def values(self) -> Rationals:
        """`values[player][state]` under the policy. Always exact, so costly on a large game."""
        return Rationals.stack([self._case.values(k) for k in range(self._case.game.n_players)])

    @cached_property
    def one_step_gap(self) -> Fraction:
        """The largest gain from deviating in one state, once. Exact, like `values`."""
        case, gains = self._case, []
        for player, deviations in enumerate(case.certifier.deviations):
            q = bellman.action_values(case.game, case.reward[player], case.values(player))
            gains.append((deviations.greedy(q)[1] - case.values(player)).max())
        return max(gains)

    @cached_property
    def deviation(self) -> Deviation | None:
        """On a "no", the deviation that gains the most."""
        if self.is_nash is not False:
            return None
        game = self._case.game
        gains = [((w.start_gap if self.from_start else None) or w.gap)[0] for w in self._witnesses]
        player = gains.index(max(gains))
        witness, actions = self._witnesses[player], game.actions[player]
        origins = np.array([witness.state])
        if self.from_start and game.start is not None:
            origins = np.flatnonzero(game.start.signs)
        deviations = bellman.Deviations(game, self._case.certifier.policy, player, self.concept)
        told = np.asarray(deviations.support().any(axis=2))

        def move(state: int, picks: list[int]) -> str | dict[str, str]:
            if self.concept != "correlated":
                return actions[picks[0]]
            swaps = ((g, b) for g, b in enumerate(picks) if g != b and told[state, g])
            return {actions[g]: actions[b] for g, b in swaps}

        reached = self._reached(origins, deviations.played(witness.plan))
        departures = reached[witness.plan[reached, 0] != OBEY]
        rows = zip(departures.tolist(), witness.plan[departures].tolist())
        strategy = {game.states[state]: move(state, picks) for state, picks in rows}
        state, action = next(iter(strategy.items()))
        return Deviation(game.players[player], state, action, self.bounds[0], strategy)

    def _reached(self, origins: Integers, played: Any) -> Integers:
        """The states that play can reach, nearest first."""
        game = self._case.game
        seen, layers = np.zeros(game.n_states, dtype=bool), [origins]
        while len(layers[-1]) and game.discount != 0:
            seen[layers[-1]] = True
            states, joint = np.nonzero(played[layers[-1]])
            rows = layers[-1][states] * game.n_joint + joint
            following = game.transitions.indices[game.transitions.entries_of(rows)[0]]
            layers.append(np.unique(following[~seen[following]]))
        return np.concatenate(layers)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What was done to the input to make it exact."""
        policy = self._case.certifier.policy
        tables = [policy.table] if isinstance(policy, JointPolicy) else policy
        parts = self._case.game.closed_parts + ["policy"] * any(map(was_closed, tables))
        return tuple(
            f"{part}: rows of floats that nearly sum to 1 were closed on their largest entry"
            for part in parts
        )

    @cached_property
    def certificate(self) -> dict[str, Any]:
        """The proof, as JSON data that `mairl.check` and the standalone checker accept."""
        from verify.certificates import gap_certificate

        case = self._case
        return gap_certificate(case.game, case.certifier.policy, case.reward, self, self._witnesses)

    def __bool__(self) -> bool:
        if self.is_nash is None:
            raise Undecided(f"the gap is {worded(self.bounds)}; pass a larger epsilon to decide")
        return self.is_nash

    def __repr__(self) -> str:
        game = self._case.game
        lines = [
            ("gap" if game.n_states == 1 else "gap over all states", worded(self.perfect_bounds))
        ]
        if self.start_bounds is not None and game.n_states > 1:
            lines.append(("gap from the start", worded(self.start_bounds)))
        if self.deviation is not None:
            state = None if game.n_states == 1 else self.deviation.state
            lines.append(("deviation", self.deviation.describe(state)))
        lines += [("note", note) for note in self.notes]
        answer = headline(self.is_nash, self.concept, self.from_start, self.epsilon)
        return "\n".join([answer, *(f"  {label}: {text}" for label, text in lines)])


def headline(is_nash: bool | None, concept: str, from_start: bool, epsilon: Fraction) -> str:
    subject = f"a {_TITLES[concept]}" + " from the start" * from_start
    if epsilon:
        subject = f"within {to_decimal(epsilon)} of {subject}"
    if is_nash is None:
        return f"Undecided: the policy may be {subject}; an epsilon above the gap settles it."
    return f"Yes: the policy is {subject}." if is_nash else f"No: the policy is not {subject}."


def _point(interval: Interval) -> Fraction | None:
    return interval[0] if interval[0] == interval[1] else None


def _exact(interval: Interval) -> Interval:
    return Exact(interval[0]), Exact(interval[1])


def worded(interval: Interval) -> str:
    low, high = interval
    if low == high:
        return for_people(low)
    # Enough digits to tell the ends apart, each rounded outwards.
    digits = min(15, 2 + max(1, (binary_exponent(high) - binary_exponent(high - low)) * 3 // 10))
    outwards = Fraction(1, 10 ** (digits - 1))
    return (
        f"between {to_decimal(low * (1 - outwards), digits)}"
        f" and {to_decimal(high * (1 + outwards), digits)}"
    )
