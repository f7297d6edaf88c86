"""Lemmas 1 to 4 of docs/guarantee.md, by enumeration and by simulation."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.special import rel_entr
from scipy.stats import binom, multinomial

from mairl.sampling import (
    extreme_mean,
    kl_radius,
    mean_error,
    probability_interval,
    variation_bound,
)
from mairl.sampling.radii import _gamma_tail
from verify.errors import InputError


@pytest.mark.parametrize("p", [0.5, 0.1, 0.002])
def test_the_exact_chance_of_ever_leaving_the_radius_is_below_the_risk(p):
    alive, risk = np.ones(1), 0.2
    for draws in range(1, 1500):
        alive = np.convolve(alive, [1 - p, p])
        q = np.arange(draws + 1) / draws
        radius = np.repeat(kl_radius(draws, [1, min(2, draws), 1], 2, risk), [1, draws - 1, 1])
        alive[rel_entr(q, p) + rel_entr(1 - q, 1 - p) > radius] = 0
    assert risk / 20 < 1 - alive.sum() <= risk


@pytest.mark.parametrize("law", [np.full(40, 1 / 40), 0.5 ** np.append(np.arange(1, 30), 29)])
def test_large_alphabets_stay_inside_the_radius_over_many_scales(law):
    rng, counts, failed = np.random.default_rng(0), 0, False
    for step in np.geomspace(1, 1e10, 60).astype(int):
        counts = counts + rng.multinomial(step, law, 300)
        draws = counts.sum(axis=1)
        divergence = rel_entr(counts / draws[:, None], law).sum(axis=1)
        radius = kl_radius(draws, (counts > 0).sum(axis=1), len(law), 0.1)
        failed |= divergence > radius
    assert failed.mean() <= 0.1
    assert (divergence / radius).max() > 0.25


@pytest.mark.parametrize("law", [(0.5, 0.5), (0.9, 0.1), (0.2, 0.3, 0.5)])
def test_the_moment_bound_by_enumeration(law):
    for draws, t in itertools.product([1, 5, 30], [0.3, 0.9]):
        every = itertools.product(range(draws + 1), repeat=len(law))
        counts = np.array([each for each in every if sum(each) == draws])
        divergence = rel_entr(counts / draws, law).sum(axis=1)
        moment = multinomial.pmf(counts, draws, law) @ np.exp(t * draws * divergence)
        assert 1 < moment <= (1 - t) ** (1 - len(law))


def test_the_identity_behind_the_moment_bound():
    a, b = Fraction(2, 7), Fraction(-5, 3)
    for n in range(8):
        left = sum(math.comb(n, x) * (a + x) ** x * (b + n - x) ** (n - x) for x in range(n + 1))
        assert left == sum(math.perm(n, n - j) * (a + b + n) ** j for j in range(n + 1))


def test_the_gamma_tail_errs_upwards_and_barely():
    shape, level = np.meshgrid([2.0, 7, 72, 1e5], [5.0, 30, 1e4])
    x = _gamma_tail(shape, level)
    excess = x - shape - shape * np.log(x / shape) - level
    assert (excess > -1e-9).all() and (excess < 0.01).all()


def test_radii_without_information():
    assert kl_radius([0, 1, 0], [0, 1, 0], [3, 3, 1], 0.1).tolist() == [np.inf, np.inf, 0]
    assert kl_radius(101, 1, 72, 0.1) == pytest.approx(math.log(20) / 100)
    with pytest.raises(InputError, match="distinct"):
        kl_radius(2, 3, 5, 0.1)
    with pytest.raises(InputError, match="risk"):
        kl_radius(2, 1, 5, 1.0)


def test_errors_follow_from_the_divergence():
    rng = np.random.default_rng(1)
    q = rng.dirichlet([0.3] * 4, 20_000) * (rng.random((20_000, 4)) < 0.7) + [1e-3, 0, 0, 0]
    q /= q.sum(axis=1, keepdims=True)
    share = 10 ** rng.uniform(-4, 0, (20_000, 1))
    p = (1 - share) * q + share * rng.dirichlet([0.3] * 4, 20_000)
    kappa, f = rel_entr(q, p).sum(axis=1) + 1e-15, rng.normal(size=q.shape)
    centred = f - (q * f).sum(axis=1, keepdims=True)
    error = mean_error(kappa, (q * centred**2).sum(axis=1), abs(centred).max(axis=1))
    sharp = extreme_mean(q, centred, kappa)
    assert ((p * centred).sum(axis=1) <= sharp + 1e-12).all()
    assert (sharp <= error + 1e-9).all()
    ratio = abs(p - q).sum(axis=1) / 2 / variation_bound(kappa, q.max(axis=1))
    assert 0.99 < ratio.max() <= 1 + 1e-6


def test_intervals_end_where_the_divergence_equals_the_radius():
    q, kappa = np.array([0.3, 0.5, 1e-6]), np.array([0.01, 1e-12, 1e-5])
    for end in probability_interval(q, kappa):
        divergence = rel_entr(q, end) + rel_entr(1 - q, 1 - end)
        assert divergence == pytest.approx(kappa, rel=1e-3)
    low, high = probability_interval([0, 1, 0.5, 0.5], [0.1, 0.1, 0, np.inf])
    assert low == pytest.approx([0, math.exp(-0.1), 0.5, 0])
    assert high == pytest.approx([1 - math.exp(-0.1), 1, 0.5, 1])
    assert binom.cdf(30, 100, probability_interval(0.3, kl_radius(100, 2, 2, 0.1))[1]) < 0.05
