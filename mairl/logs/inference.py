"""From a log to everything that it says about the rewards."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

from mairl.logs import wording
from mairl.logs.bootstrap import bootstrapped
from mairl.logs.columns import Columns
from mairl.logs.estimates import Estimate
from mairl.logs.laws import Evidence
from mairl.logs.logit import Logit, NoFit, fit_logit
from mairl.logs.ranges import Ranges, find_ranges, read_slack
from mairl.logs.reader import as_game, read_tally
from mairl.logs.rewards import RewardModel
from mairl.logs.sample import Sample, Symmetry
from mairl.logs.slack import LeastSlack, least_slack, slack_needed
from verify.arguments import Number, positive, probability, whole
from verify.errors import InputError
from verify.game import Game
from verify.problem import Problem
from verify.rationals import Rationals


@dataclass(frozen=True, eq=False, repr=False)
class Inference:
    """`ranges` and `estimate.intervals` hold together with probability 1 - delta.

    If the ranges are empty, `slack_needed` is a slack that the true policy needs at least, on the
    same event. The fits are None where there is no reward to fit; `no_logit` may say why else.
    """

    estimate: Estimate
    ranges: Ranges
    slack_needed: float | None = None
    least_slack: LeastSlack | None = None
    logit: Logit | None = None
    no_logit: str | None = None

    @property
    def policy(self) -> tuple[Rationals, ...]:
        return self.estimate.policy

    @property
    def unvisited(self) -> tuple[str, ...]:
        return self.estimate.unvisited

    @property
    def notes(self) -> tuple[str, ...]:
        return self.estimate.notes

    def to_dict(self) -> dict[str, Any]:
        """What `mairl infer --json` prints, with Fractions for its "p/q" strings."""
        return wording.inference_data(self)

    def __repr__(self) -> str:
        return wording.inference_text(self)


def infer(
    log: Any,
    problem: Problem | Game | None = None,
    *,
    unknown: str | Sequence[str] | None = None,
    features: Mapping[str, Any] | None = None,
    bound: Number | None = None,
    delta: Number = 0.05,
    slack: Number = 0,
    players: Any = None,
    known_transitions: bool = True,
    columns: Columns | None = None,
    symmetric: Symmetry = False,
    both_views: bool = False,
    resamples: Number = 0,
    seed: Number = 0,
    executor: Executor | None = None,
) -> Inference:
    """Estimate the policy in a log, and the reward parameters that explain it.

    `log` is a path, a data frame or a `Log`, read as by `read_log`. `unknown` names parameters of
    the problem (default: all that only the reward uses); `features` adds `{name: reward table}`.
    The ranges assume that no reward is above `bound` in size, and that none of the `players` gains
    more than `slack` by one deviation. The problem's own policy is not used.

    `symmetric` pools the seats: True, or `{state: its mirror image}`. `both_views` says that each
    round is listed once for each seat, with that seat first. `resamples` bootstrap draws give both
    fits percentile intervals. Intervals of fits are clustered by agent if the log has agent ids.
    """
    game, risk, allowed = as_game(problem), probability(delta, "delta"), read_slack(slack)
    draws, seed = whole(resamples, "resamples", 0), whole(seed, "seed", 0)
    model = None
    if problem is None and (unknown or features or players):
        raise InputError("reward parameters need a game that says where they enter: pass --game")
    if problem is not None and (
        unknown or features or getattr(problem, "reward", None) is not None
    ):
        model = RewardModel.of(problem, unknown, features, players, bound)
    elif bound is not None:
        positive(bound, "bound")
    is_known = known_transitions and game is not None
    tally = read_tally(log, game, columns, known_transitions=is_known)
    sample = Sample.of(tally, is_known, symmetric, both_views)
    estimate = Estimate(tally, sample, risk)
    if model is None:
        return Inference(estimate, Ranges({}, False, risk, allowed, True, {}))
    evidence = Evidence.within(sample.counts, model.game, risk, is_known)
    ranges, least = find_ranges(evidence, model, risk, allowed), least_slack(sample, model)
    needed = slack_needed(evidence, model) if ranges.empty else None
    try:
        logit, no_logit = fit_logit(sample, model, risk), None
    except NoFit as reason:
        logit, no_logit = None, str(reason)
    if draws:
        least, logit = bootstrapped(
            least, logit, sample, model, delta=risk, resamples=draws, seed=seed, executor=executor
        )
    return Inference(estimate, ranges, needed, least, logit, no_logit)
