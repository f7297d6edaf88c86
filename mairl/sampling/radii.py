"""Confidence radii for a finite distribution, valid at all times, and what they imply.

After N draws from p that show k of m possible outcomes, with frequencies q,

    KL(q || p) <= kappa(N, k, m, risk)

holds for every N at once with probability at least 1 - risk. Hence it also holds at any N that
an adaptive schedule picks. docs/guarantee.md has the proofs (lemmas 1 to 4).
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from verify.errors import InputError

Floats = NDArray[np.float64]

# Counts are int64, so this many epochs of this growth cover every N.
_EPOCH_GROWTH = 1.02
_EPOCHS = math.ceil(63 * math.log(2) / math.log(_EPOCH_GROWTH))
_EPOCH_SHARE = 0.1  # of the risk; the mixture bound gets the rest


def kl_radius(draws: ArrayLike, distinct: ArrayLike, outcomes: ArrayLike, risk: float) -> Floats:
    """Return kappa: infinite where the data say nothing, 0 where only one outcome is possible."""
    n, k, m = np.broadcast_arrays(*(np.asarray(x, float) for x in (draws, distinct, outcomes)))
    if not 0 < risk < 1:
        raise InputError(f"risk must lie strictly between 0 and 1, not {risk!r}")
    if np.any((k < np.minimum(n, 1)) | (k > np.minimum(n, m))):
        raise InputError("distinct must lie between 1 and the lesser of draws and outcomes")
    return Radius(k, m, risk)(n)


class Radius:
    """Kappa as a function of the draws, for laws that show no new outcome meanwhile."""

    def __init__(self, distinct: ArrayLike, outcomes: ArrayLike, risk: float) -> None:
        from scipy.special import gammaln

        k = self._distinct = np.maximum(np.asarray(distinct, float), 1)
        m = np.maximum(np.asarray(outcomes, float), k)
        per_size = np.log(k * (k + 1)) - math.log(risk)
        per_support = per_size + gammaln(m + 1) - gammaln(k + 1) - gammaln(m - k + 1)
        by_epochs = _EPOCH_GROWTH * _gamma_tail(k, per_support + math.log(_EPOCHS / _EPOCH_SHARE))
        self._mixture = per_support - math.log1p(-_EPOCH_SHARE) + gammaln(0.5) - gammaln(k / 2)
        self._most, self.is_unknown = np.where(k == 1, per_size, by_epochs), m > 1

    def level(self, draws: Floats) -> Floats:
        """Beta, the numerator of the radius."""
        k = self._distinct
        return np.minimum(self._mixture + (k - 1) / 2 * np.log(draws + k / 2), self._most)

    def __call__(self, draws: Floats) -> Floats:
        effective = draws - (self._distinct == 1)  # one repeated outcome: the first draw names it
        with np.errstate(divide="ignore"):
            return np.where(self.is_unknown, self.level(draws) / np.maximum(effective, 0), 0.0)


def _gamma_tail(shape: Floats, level: Floats) -> Floats:
    """Return an x > shape with x - shape - shape ln(x / shape) >= level, nearly the least."""
    x = shape + np.sqrt(2 * shape * level) + level
    for _ in range(2):  # Newton steps on a convex increasing function stay above its root
        x = x - (x - shape - shape * np.log(x / shape) - level) / (1 - shape / x)
    return x


def mean_error(kappa: ArrayLike, variance: ArrayLike, reach: ArrayLike) -> Floats:
    """Bound |(p - q) f| for any f with this variance under q and |f - q f| <= reach."""
    radius = np.minimum(np.asarray(kappa, float), 1.0)  # from 1 on, `reach` itself is the bound
    far = np.asarray(reach, float)
    return np.minimum(np.sqrt(2 * radius * np.asarray(variance, float)) + radius * far, far)


def indicator_variance(largest: ArrayLike) -> Floats:
    """Bound the variance of any event under frequencies whose greatest is `largest`."""
    likely = np.clip(np.asarray(largest, float), 0.5, 1.0)
    return likely * (1 - likely)


def variation_bound(kappa: ArrayLike, largest: ArrayLike) -> Floats:
    """Bound the total variation between p and frequencies whose greatest is `largest`."""
    pinsker = np.sqrt(np.asarray(kappa, float) / 2)
    return np.minimum(pinsker, mean_error(kappa, indicator_variance(largest), 1.0))


def extreme_mean(frequencies: ArrayLike, values: ArrayLike, kappa: ArrayLike) -> Floats:
    """Return the greatest mean of `values` (last axis) over all p with KL(q || p) <= kappa.

    By duality it is the least of nu - exp(E_q ln(nu - f) - kappa) over nu > max f. Every nu gives
    an upper bound, so an inexact search errs on the safe side.
    """
    q, f, radii = np.broadcast_arrays(
        np.asarray(frequencies, float),
        np.asarray(values, float),
        np.asarray(kappa, float)[..., None],
    )
    # NumPy sums fastest with the outcomes on the first axis.
    q, f = (np.ascontiguousarray(np.moveaxis(table, -1, 0)) for table in (q, f))
    radius, mean, most = radii[..., 0], (q * f).sum(0), f.max(0)
    scale = most - f.min(0)
    centred = (f - mean) / np.where(scale > 0, scale, 1.0)
    top = np.maximum(centred.max(0), 0.0)
    middle, step = np.full(mean.shape, -3.0), 15.5  # of ln(nu - top), from -34 to 28
    for _ in range(40):
        nu = top + np.exp(middle)
        ratio = centred / nu
        exponent = (q * np.log1p(-ratio)).sum(0) - radius
        too_small = exponent + np.log1p((q * ratio / (1 - ratio)).sum(0)) > 0
        middle, step = middle + step * (2 * too_small - 1), step / 2
    gain = np.where(radius > 0, np.maximum(-nu * np.expm1(exponent), 0.0), 0.0)
    return np.where(np.isinf(radius), most, np.minimum(mean + scale * gain, most))


def probability_interval(frequency: ArrayLike, kappa: ArrayLike) -> tuple[Floats, Floats]:
    """Return the least and greatest true probability of an event seen with this frequency."""
    seen = np.asarray(frequency, float)
    law = np.stack([seen, 1 - seen], axis=-1)
    low = np.where(seen > 0, np.abs(extreme_mean(law, [-1.0, 0.0], kappa)), 0.0)
    return low, extreme_mean(law, [1.0, 0.0], kappa)
