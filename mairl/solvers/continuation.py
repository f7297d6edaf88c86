"""Predictor-corrector continuation of many curves F(x, λ) = 0 at once.

A point is (x, λ), with λ last. Each curve is followed by arclength, so it may turn back in λ. A
step goes along the tangent, then Newton's method returns to the curve at right angles to it. Every
round gives each curve one Newton iteration, so no curve waits for another.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from verify.deadline import Deadline
from verify.integers import Floats, Mask

LONGEST_STEP = 1.5
SHORTEST_STEP = 1e-9
WANTED_CORRECTION = 0.15
LARGEST_CORRECTION = 0.5
ON_THE_CURVE = 2e-2
MOST_ITERATIONS = 5
LEAST_COSINE = 0.6


@dataclass(frozen=True)
class Linearisation:
    """What a batch of curves looks like near a batch of points."""

    correction: Floats  # -F_x⁻¹ F, then 0 for λ
    tangent: Floats  # -F_x⁻¹ F_λ, then 1 for λ
    orientation: Floats  # the sign of det F_x, or 0 to keep straight on
    measure: Callable[[Floats], Floats]  # a linear map to units in which 1 is a long way


Curves: TypeAlias = Callable[[Floats, NDArray[np.intp]], Linearisation]


class Tracker:
    """Follows curves from known points. `curves(points, which)` linearises the numbered ones."""

    def __init__(
        self, curves: Curves, start: Floats, deadline: Deadline, *, ceiling: float = np.inf
    ) -> None:
        """No step aims at a λ above `ceiling`."""
        self.ceiling = ceiling
        self.curves = curves
        self.deadline = deadline
        self.points = start.copy()
        self.lost = np.zeros(len(start), dtype=bool)
        self.rounds = 0
        first = curves(start, np.arange(len(start)))
        self._directions = first.tangent / _length(first.measure(first.tangent))[:, None]
        self._steps = np.full(len(start), 0.5)
        self._trials = self._predictions(np.arange(len(start)))
        self._iterations = np.zeros(len(start), dtype=int)
        self._first_corrections = np.zeros(len(start))

    def advance(self, level: float, *, wanted: Mask | None = None, rounds: int) -> Mask:
        """Go on until λ >= level, for at most `rounds` rounds. Returns which curves are there."""
        for _ in range(rounds):
            moving = (self.points[:, -1] < level) & ~self.lost
            which = np.flatnonzero(moving if wanted is None else moving & wanted)
            if not len(which):
                break
            self.deadline.check()
            with np.errstate(all="ignore"):
                self._iterate(which)
            self.rounds += 1
        return (self.points[:, -1] >= level) & ~self.lost

    def _predictions(self, which: NDArray[np.intp]) -> Floats:
        points, directions = self.points[which], self._directions[which]
        room = (self.ceiling - points[:, -1]) / np.maximum(directions[:, -1], 1e-30)
        return points + np.minimum(self._steps[which], np.abs(room))[:, None] * directions

    def _iterate(self, which: NDArray[np.intp]) -> None:
        local = self.curves(self._trials[which], which)
        heading = local.measure(self._directions[which])
        tangent = local.measure(local.tangent)
        correction = local.measure(local.correction)
        overlap = np.vecdot(heading, tangent)
        slide = (np.vecdot(heading, correction) / overlap)[:, None]
        trials = self._trials[which] + local.correction - slide * local.tangent
        size = _length(correction - slide * tangent)

        steps, iterations = self._steps[which], self._iterations[which] + 1
        first = np.where(iterations == 1, size, self._first_corrections[which])
        orientation = np.where(local.orientation == 0, np.sign(overlap), local.orientation)
        cosine = overlap / np.sqrt(np.vecdot(heading, heading) * np.vecdot(tangent, tangent))
        close = size <= ON_THE_CURVE * np.minimum(steps, 1)
        # A sharp turn, or a determinant that disagrees with it, betrays a jump to another arc.
        accepted = close & (orientation * cosine >= LEAST_COSINE) & (trials[:, -1] > 0)
        hopeful = (size <= np.minimum(first, LARGEST_CORRECTION * steps)) & (
            iterations < MOST_ITERATIONS
        )
        rejected = ~accepted & (close | ~hopeful)

        growth = np.clip(WANTED_CORRECTION * np.minimum(steps, 1) / (first + 1e-300), 0.6, 2.0)
        steps = np.where(accepted, np.minimum(steps * growth, LONGEST_STEP), steps)
        steps = np.where(rejected, 0.4 * steps, steps)
        self.points[which[accepted]] = trials[accepted]
        directions = local.tangent * (orientation / _length(tangent))[:, None]
        self._directions[which[accepted]] = directions[accepted]
        afresh = accepted | rejected
        self._steps[which] = steps
        self._trials[which] = np.where(afresh[:, None], self._predictions(which), trials)
        self._iterations[which] = np.where(afresh, 0, iterations)
        self._first_corrections[which] = first
        self.lost[which] = ~(steps >= SHORTEST_STEP)


def _length(vectors: Floats) -> Floats:
    return np.asarray(np.abs(vectors).max(axis=1))
