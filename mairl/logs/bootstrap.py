"""Percentile intervals for both fits, from resampling the sample's units."""

from __future__ import annotations

from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from mairl.logs.logit import Logit, NoFit, Peak
from mairl.logs.rewards import RewardModel
from mairl.logs.sample import Sample
from mairl.logs.slack import LeastSlack, interval, least_slack_ends
from mairl.parallel import run_all
from verify.integers import Floats

_BATCH = 20  # resamples


def bootstrapped(
    least: LeastSlack,
    logit: Logit | None,
    sample: Sample,
    model: RewardModel,
    *,
    delta: float,
    resamples: int,
    seed: int,
    executor: Executor | None,
) -> tuple[LeastSlack, Logit | None]:
    """The fits with intervals of nominal level 1 - delta, each on its own."""
    if sample.n_subjects == 1:  # every draw would be the same
        return least, logit
    batches = [range(k, min(k + _BATCH, resamples)) for k in range(0, resamples, _BATCH)]
    work = partial(_refits, sample, model, seed, logit is not None)
    ends = np.concatenate(run_all(work, batches, executor, description="resamples"))
    lows = np.quantile(ends[:, :, 0], delta / 2, axis=0, method="lower")
    highs = np.quantile(ends[:, :, 1], 1 - delta / 2, axis=0, method="higher")
    first, *others = map(interval, lows[0], highs[0])
    least = replace(least, interval=first, intervals=dict(zip(model.names, others)))
    if logit is None:
        return least, None
    first, *others = map(interval, lows[1], highs[1])
    spread, intervals = logit.precision_interval and first, dict(zip(model.names, others))
    return least, replace(logit, precision_interval=spread, intervals=intervals, method="bootstrap")


def _refits(sample: Sample, model: RewardModel, seed: int, has_logit: bool, draws: range) -> Floats:
    """[draw, fit, low or high, 1 + k]. What a draw does not determine counts as any value."""
    ends = np.full((len(draws), 2, 2, len(model.names) + 1), np.inf) * [[-1], [1]]
    for (least, logit), draw in zip(ends, draws):
        evidence = sample.resampled(np.random.default_rng([seed, draw]))
        least[:] = least_slack_ends(evidence, model)[0]
        with suppress(NoFit):
            if has_logit:
                values = Peak.of(evidence, model).values
                logit[:] = np.where(np.isnan(values), logit, values)
    return ends
