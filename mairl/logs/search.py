"""How far a parameter can go before the conditions refute it.

The θ that are not refuted need not form a convex set, since each cut has a kink at its anchor. On
a box, chords across the kinks relax the cuts to a linear program. Branch and bound splits boxes
at the kinks, and anchors a new cut wherever the best point lands. The best open box always bounds
the answer, so a search that is cut short is loose, never wrong.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, product

import numpy as np

from mairl.logs.programs import Optimum, maximize
from verify.integers import Floats, Integers

_TOLERANCE = 0.02  # of a condition's own uncertainty
_ROUNDS = 4
_SIGNS = (-1, 1)


@dataclass(frozen=True, eq=False)
class Cut:
    """The conditions' bounds at an anchor."""

    anchor: Floats
    low: Floats
    high: Floats


class Search:
    """`evaluate` bounds the conditions at a point; `limits` are linear and known exactly."""

    def __init__(
        self,
        evaluate: Callable[[Floats], tuple[Floats, Floats]],
        origin: tuple[Floats, Floats],
        slopes: tuple[Floats, Floats],
        limits: Floats,
    ) -> None:
        self.evaluate, self.limits, self.size = evaluate, limits, slopes[0].shape[1]
        self.high_slopes, self.doubt = slopes[1], slopes[1] - slopes[0]
        self.cuts, self.axes = [Cut(np.zeros(self.size), *origin)], np.eye(self.size)
        self.box = np.repeat([[-np.inf], [np.inf]], self.size, axis=1)
        self.allowed = self.box  # what the limits alone leave
        self.is_complete = True

    def ends(self) -> Floats | None:
        """The least and greatest value of each coordinate, or None if every point is refuted."""
        if not self.size:
            return None if (self.cuts[0].low > 0).any() else self.box
        if not self._narrow(lambda aim: maximize(aim, self.limits, self.box).value):
            return None
        self.allowed = self.box.copy()
        if self.size > 1 and self.doubt.any():
            self._confine()
            for _ in range(2 * _ROUNDS):  # chords come closer as the box shrinks
                before, rows = self.box.copy(), self._relaxed(self.box)
                if not self._narrow(lambda aim: maximize(aim, rows, self.box).value):  # noqa: B023
                    return None
                if not self._has_shrunk(before):
                    break
        for _ in range(_ROUNDS):
            before, self.is_complete = self.box.copy(), True
            if not self._narrow(lambda aim: self.greatest(aim)[0]):
                return None
            if self.is_complete or not self._has_shrunk(before):
                break
        return self.box

    def _narrow(self, bound: Callable[[Floats], float]) -> bool:
        """Move each end in, short of where rounding might have put it. False if nothing is left."""
        for k, (side, sign) in product(range(self.size), enumerate(_SIGNS)):
            if (best := bound(sign * self.axes[k])) == -math.inf:
                return False
            self.box[side, k] = np.clip(sign * (best + 1e-15 * abs(best)), *self.box[:, k])
        return True

    def _has_shrunk(self, before: Floats) -> bool:
        is_new = np.isinf(before) & np.isfinite(self.box)
        return bool(
            is_new.any() or (np.diff(self.box, axis=0) < 0.9 * np.diff(before, axis=0)).any()
        )

    def _confine(self) -> None:
        """Anchor a cut at the likeliest centre, and try for a finite box without branching.

        In fixed units, some coordinate is the furthest from the anchor, at a distance t. That
        makes 2k cones, in each of which t is linear and max(d, 0) <= (t + d) / 2.
        """
        first, middles = self.cuts[0], self.high_slopes - self.doubt / 2
        rows = np.column_stack([(first.low + first.high) / 2, middles, -np.ones(len(middles))])
        box = np.column_stack([self.box, [0, np.inf]])
        centre = maximize(-np.eye(self.size + 1)[-1], rows, box).point[:-1]
        self.cuts.append(cut := Cut(centre, *self.evaluate(centre)))
        scales = abs(middles).mean(axis=0) + self.doubt.mean(axis=0)
        if not scales.all():
            return
        furthest, moved = 0.0, self.box - centre
        for k, sign in product(range(self.size), _SIGNS):
            distance = sign * scales[k] * self.axes[k]
            cuts = middles - np.outer(self.doubt @ (1 / scales) / 2, distance)
            cone = np.vstack([self.axes * scales, -self.axes * scales]) - distance
            rows = np.vstack([np.column_stack([cut.low, cuts]), np.insert(cone, 0, 0, axis=1)])
            furthest = max(furthest, maximize(distance, rows, moved).value)
            if furthest == math.inf:
                return
        radii = furthest / scales * (1 + 1e-9) + 1e-12 * abs(centre)
        self.box = np.clip([centre - radii, centre + radii], *self.box)

    def greatest(self, objective: Floats) -> tuple[float, Floats]:
        """An upper bound on the objective, and a point that attains it if the search ends."""
        order, point, cuts_left = count(0, -1), self.cuts[0].anchor, 4  # the newest box goes first
        boxes: list[tuple[float, int, Floats, Integers | None]]
        boxes = [(-math.inf, next(order), self.box, None)]
        for _ in range(20 + 6 * min(self.size, 5)):
            if not boxes:
                break
            above, _, box, rows = heapq.heappop(boxes)
            best = maximize(objective, self._relaxed(box), box, rows)
            if (bound := min(best.value, -above)) == -math.inf:
                continue
            point = best.point
            if boxes and bound < -boxes[0][0]:
                parts = [box]
            elif not (parts := self._split(box, best)):
                if best.value == math.inf or not cuts_left or not self._refutes(point):
                    return bound, point
                parts, cuts_left = [box], cuts_left - 1
            for part in parts:
                heapq.heappush(boxes, (-bound, next(order), part, best.rows))
        self.is_complete &= not boxes
        return -boxes[0][0] if boxes else -math.inf, point

    def _refutes(self, point: Floats) -> bool:
        if not self.doubt.any() and (self.cuts[0].low == self.cuts[0].high).all():
            return False
        low, high = self.evaluate(point)
        # With one unknown a cut costs no branching, so the end is worth pinning down.
        if is_refuted := bool((low > _TOLERANCE / 10 ** (self.size == 1) * (high - low)).any()):
            self.cuts.append(Cut(point, low, high))
        return is_refuted

    def _relaxed(self, box: Floats) -> Floats:
        parts = [self.limits]
        for cut in self.cuts:
            weights, sags = _chords(box, cut.anchor)
            slopes, is_open = self.high_slopes - weights * self.doubt, np.isinf(sags)
            constants = cut.low - slopes @ cut.anchor - self.doubt @ np.where(is_open, 0, sags)
            parts.append(np.column_stack([constants, slopes]))
            if is_open.any():
                parts[-1][self.doubt[:, is_open].any(axis=1)] = 0
        return np.concatenate(parts)

    def _split(self, box: Floats, best: Optimum) -> list[Floats]:
        """The box in two, at the kink whose chord lets the best point in, if there is one."""
        doubt, worst, place = self.doubt, 0.0, None
        if best.value == math.inf:
            is_open = np.isinf(box).all(axis=0) & doubt.any(axis=0)
            place = next(((k, self.cuts[-1].anchor[k]) for k in np.flatnonzero(is_open)), None)
        for cut in self.cuts if best.value < math.inf and len(doubt) else ():
            away = best.point - cut.anchor
            values = cut.low + self.high_slopes @ away - doubt @ np.maximum(away, 0)
            excess = values - _TOLERANCE * (cut.high - cut.low) - 1e-12 * abs(cut.low)
            if excess.max() > worst:
                weights, sags = _chords(box, cut.anchor)
                losses = np.where(sags > 0, sags + weights * away - np.maximum(away, 0), 0)
                blame = doubt[excess.argmax()] * np.minimum(losses, 1e200)
                if blame.max() > 0:
                    worst, place = excess.max(), (blame.argmax(), cut.anchor[blame.argmax()])
        if place is None:
            return []
        halves = [box.copy(), box.copy()]
        halves[0][1, place[0]] = halves[1][0, place[0]] = place[1]
        return halves


def _chords(box: Floats, anchor: Floats) -> tuple[Floats, Floats]:
    """Weights w and sags c with max(d, 0) <= c + w d for d = x - anchor, all over the box."""
    below, above = np.maximum(anchor - box[0], 0), np.maximum(box[1] - anchor, 0)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        weights = np.where(np.isinf(above), 1, np.nan_to_num(above / (above + below)))
        return weights, 1 / (1 / above + 1 / below)
