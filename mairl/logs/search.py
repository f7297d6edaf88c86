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
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from verify.integers import Floats, Integers

_TOLERANCE = 2e-3  # of a condition's own uncertainty
_FEW_ROWS = 40


@dataclass(frozen=True, eq=False)
class Optimum:
    """`value` is -inf if nothing is feasible. If it is +inf, `point` is a direction."""

    value: float
    point: Floats
    rows: Integers  # enough of the constraints to start a similar program from


def maximize(
    objective: Floats, limits: Floats, box: Floats, rows: Integers | None = None
) -> Optimum:
    """The exact optimum subject to `limits @ (1, x) <= 0` and `box[0] <= x <= box[1]`.

    Few of the rows matter, so they are brought in as they are violated.
    """
    if len(objective) == 1:
        return _on_a_line(objective[0], limits, *box[:, 0])
    from verify.lp import LinearProgram, Solver

    if len(limits) <= _FEW_ROWS:
        rows = np.arange(len(limits))
    elif rows is None:
        rows = np.union1d(limits.argmax(axis=0), limits[:, 1:].argmin(axis=0))
    while True:
        part = np.vstack([limits[rows], np.zeros(len(objective) + 1)])
        sides = {"row_upper": -part[:, 0], "lower": box[0], "upper": box[1]}
        solution = Solver(LinearProgram.of(part[:, 1:], **sides)).maximize(objective)
        if solution.status == "infeasible":
            return Optimum(-math.inf, box[0], rows)
        point = solution.point.floats
        excess = _excess(limits, np.append(1, point))
        if solution.value is None:
            point = solution.ray.scaled_floats()[0]
            excess = np.maximum(excess, _excess(limits, np.append(0, point)))
        tight, excess[rows] = rows[excess[rows] > -1e-9], 0
        worst = np.argsort(-excess)[: _FEW_ROWS // 4 + len(point)]
        if not (excess[worst] > 1e-14).any():
            value = math.inf if solution.value is None else float(solution.value)
            return Optimum(value, point, tight[:_FEW_ROWS])
        rows = np.union1d(rows, worst[excess[worst] > 1e-14])


def _excess(limits: Floats, point: Floats) -> Floats:
    return np.asarray(limits @ point / np.maximum(abs(limits) @ abs(point), 1e-300))


def _on_a_line(sign: float, limits: Floats, low: float, high: float) -> Optimum:
    constants, slopes = limits.T
    low = (-constants[slopes < 0] / slopes[slopes < 0]).max(initial=low)
    high = (-constants[slopes > 0] / slopes[slopes > 0]).min(initial=high)
    end, rows = high if sign > 0 else low, np.arange(0)
    if low > high or (constants[slopes == 0] > 0).any():
        return Optimum(-math.inf, np.zeros(1), rows)
    return Optimum(float(sign * end), np.array([end if math.isfinite(end) else sign]), rows)


@dataclass(eq=False)
class Search:
    """`evaluate` bounds the conditions at a point; `limits` are linear and known exactly."""

    evaluate: Callable[[Floats], tuple[Floats, Floats]]
    low_slopes: Floats
    high_slopes: Floats
    limits: Floats
    anchors: list[Floats]
    values: list[Floats]  # the conditions' lower bounds at each anchor
    is_complete: bool = True
    box: Floats = field(init=False)
    allowed: Floats = field(init=False)  # the box that the limits alone leave

    def __post_init__(self) -> None:
        self.box = np.repeat([[-np.inf], [np.inf]], self.low_slopes.shape[1], axis=1)

    def ends(self) -> Floats | None:
        """The least and greatest value of each coordinate, or None if every point is refuted."""
        size, self.allowed = self.box.shape[1], self.box
        if not size:
            return None if (self.values[0] > 0).any() else self.box
        targets = [(side, k, sign) for k in range(size) for side, sign in enumerate((-1, 1))]
        for side, k, sign in targets if len(self.limits) else ():
            if (best := maximize(sign * np.eye(size)[k], self.limits, self.box).value) == -math.inf:
                return None
            self._narrow(side, k, sign * best)
        self.allowed = self.box.copy()
        for _ in range(2):  # chords are closer on the box that the first round leaves
            self.is_complete = True
            for side, k, sign in targets:
                if (best := self.greatest(sign * np.eye(size)[k])[0]) == -math.inf:
                    return None
                self._narrow(side, k, sign * best)
            if self.is_complete:
                break
        return self.box

    def _narrow(self, side: int, k: int, end: float) -> None:
        """Move one end in, short of where rounding might have put it."""
        outward = end + (2 * side - 1) * 1e-15 * abs(end) if math.isfinite(end) else end
        self.box[side, k] = np.clip(outward, *self.box[:, k])

    def greatest(self, objective: Floats) -> tuple[float, Floats]:
        """An upper bound on the objective, and a point that attains it if the search ends."""
        size, order = len(objective), count(0, -1)  # among equals, the newest box goes first
        boxes: list[tuple[float, int, Floats, Integers | None]]
        boxes, anchors_left = [(-math.inf, next(order), self.box, None)], 6 + 2 * size
        point = self.anchors[0]
        for _ in range(30 + 15 * size):
            if not boxes:
                break
            above, _, box, rows = heapq.heappop(boxes)
            best = maximize(objective, self._relaxed(box), box, rows)
            bound, point = min(best.value, -above), best.point
            if bound == -math.inf:
                continue
            if boxes and bound < -boxes[0][0]:
                parts = [box]
            elif not (parts := self._split(box, best)):
                if best.value == math.inf or not anchors_left or not self._refutes(point):
                    return bound, point
                parts, anchors_left = [box], anchors_left - 1
            for part in parts:
                heapq.heappush(boxes, (-bound, next(order), part, best.rows))
        self.is_complete &= not boxes
        return -boxes[0][0] if boxes else -math.inf, point

    def _refutes(self, point: Floats) -> bool:
        low, high = self.evaluate(point)
        if is_refuted := bool((low > _TOLERANCE * (high - low)).any()):
            self.anchors.append(point)
            self.values.append(low)
        return is_refuted

    def _relaxed(self, box: Floats) -> Floats:
        parts, doubt = [self.limits], self.high_slopes - self.low_slopes
        for anchor, values in zip(self.anchors, self.values):
            weights, sags = _chords(box, anchor)
            slopes = self.high_slopes - weights * doubt
            is_open = np.isinf(sags)
            constants = values - slopes @ anchor - doubt @ np.where(is_open, 0, sags)
            rows = np.column_stack([constants, slopes])
            rows[doubt[:, is_open].any(axis=1)] = 0
            parts.append(rows)
        return np.concatenate(parts)

    def _split(self, box: Floats, best: Optimum) -> list[Floats]:
        """The box in two, at the kink whose chord lets the best point in, if there is one."""
        doubt, worst, place = self.high_slopes - self.low_slopes, 0.0, None
        if best.value == math.inf:
            is_open = np.isinf(box).all(axis=0) & doubt.any(axis=0)
            place = next(((k, self.anchors[-1][k]) for k in np.flatnonzero(is_open)), None)
        for anchor, values in zip(self.anchors, self.values) if best.value < math.inf else ():
            away = best.point - anchor
            cuts = values + self.high_slopes @ away - doubt @ np.maximum(away, 0)
            weights, sags = _chords(box, anchor)
            losses = np.where(sags > 0, sags + weights * away - np.maximum(away, 0), 0)
            excess = cuts - _TOLERANCE * (doubt @ abs(away)) - 1e-12 * abs(values)
            if len(cuts) and excess.max() > worst:
                blame = doubt[excess.argmax()] * np.minimum(losses, 1e200)
                if blame.max() > 0:
                    worst, place = excess.max(), (blame.argmax(), anchor[blame.argmax()])
        if place is None:
            return []
        halves = [box.copy(), box.copy()]
        halves[0][1, place[0]] = halves[1][0, place[0]] = place[1]
        return halves


def _chords(box: Floats, anchor: Floats) -> tuple[Floats, Floats]:
    """Weights w and sags c with max(d, 0) <= c + w d for d = x - anchor, all over the box."""
    below, above = np.maximum(anchor - box[0], 0), np.maximum(box[1] - anchor, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        weights = np.where(np.isinf(above), 1, np.nan_to_num(above / (above + below)))
        return weights, 1 / (1 / above + 1 / below)
