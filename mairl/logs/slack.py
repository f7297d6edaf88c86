"""The least slack: min over θ of the most that one deviation in one visited state gains.

It is taken at the log's frequencies. Where the log is silent, it takes the play and the
transitions that are kindest to each condition, and so is a lower bound.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from mairl.logs.conditions import Conditions
from mairl.logs.laws import Evidence
from mairl.logs.rewards import RewardModel
from mairl.logs.sample import Sample
from mairl.logs.search import Search
from verify.errors import InputError
from verify.integers import Floats

Interval = tuple[float | None, float | None]
Bounds = tuple[Floats, Floats]
_BLUR = 1000  # margins; a range of θ that changes the conditions by less is a point
_UNSETTLED = 1e-8  # of a reward; what value iteration may leave


@dataclass(frozen=True)
class LeastSlack:
    """`parameters` are the least and the greatest value of each at which the slack is least.

    `interval` and `intervals` come from the bootstrap, if one was asked for.
    """

    value: float
    parameters: dict[str, Interval]
    is_lower_bound: bool
    interval: Interval | None = None
    intervals: dict[str, Interval] | None = None


def interval(low: float, high: float) -> Interval:
    return (
        float(low) if math.isfinite(low) else None,
        float(high) if math.isfinite(high) else None,
    )


def least_slack(sample: Sample, model: RewardModel) -> LeastSlack:
    box, is_lower_bound = least_slack_ends(sample.evidence, model)
    parameters = dict(zip(model.names, map(interval, *box[:, 1:])))
    return LeastSlack(float(box[0, 0]), parameters, is_lower_bound)


def slack_needed(evidence: Evidence, model: RewardModel) -> float:
    """A lower bound on the least slack of every model that the evidence allows."""
    conditions = Conditions(evidence, model, 0.0)
    return _minimum(conditions, conditions.origin, conditions.slopes)[0]


def _minimum(conditions: Conditions, origin: Bounds, slopes: Bounds) -> tuple[float, Floats]:
    """The least t >= 0 with g(θ) - t <= 0, and a θ for it."""

    def evaluate(point: Floats) -> tuple[Floats, Floats]:
        least, most = conditions.at(point[1:])
        return least - point[0], most - point[0]

    low, high = (np.insert(side, 0, -1, axis=1) for side in slopes)
    search = Search(evaluate, origin, (low, high), np.insert(conditions.model.limits, 1, 0, axis=1))
    search.box[0, 0] = 0
    best, point = search.greatest(-search.axes[0])
    if best == -math.inf:
        raise InputError("bound: no value of the unknown parameters keeps every reward within it")
    return max(0.0, -best), point[1:]


def least_slack_ends(evidence: Evidence, model: RewardModel) -> tuple[Floats, bool]:
    """The ends [2, 1 + k] of the least slack and of its θ, and whether anything unseen matters."""
    conditions = Conditions(evidence, model, 0.0)
    low, high = map(np.column_stack, zip(conditions.origin, conditions.slopes))
    margins, middle = conditions.margins, (low + high) / 2
    is_sure = high - low <= margins * (4 + _UNSETTLED / conditions.rounding)
    radii = [evidence.moves.radii, *(choice.radii for choice in evidence.choices)]
    if not any(each.any() for each in radii):
        is_sure[:] = True
    low, high = (np.where(is_sure, middle, side) for side in (low, high))
    # A slope of 0 that rounding has widened would let a far parameter excuse any condition.
    low, high = (np.where(abs(side) <= 2 * margins, 0, side) for side in (low, high))
    slopes = low[:, 1:], high[:, 1:]
    least, point = _minimum(conditions, (low[:, 0], high[:, 0]), slopes)
    noise = (margins @ abs(np.append(1, point))).max(initial=0)
    conditions.slack = least + noise
    origin = low[:, 0] - conditions.slack, high[:, 0] - conditions.slack
    box = Search(conditions.at, origin, slopes, model.limits).ends()
    box = np.tile(point, (2, 1)) if box is None else model.opened(box, least)
    with np.errstate(invalid="ignore"):
        effects = (box[1] - box[0]) * abs(slopes[0]).max(axis=0, initial=0)
    box = np.where((effects <= _BLUR * noise) & slopes[0].any(axis=0), point, box)
    return np.insert(box, 0, least * (least > noise), axis=1), not is_sure.all()
