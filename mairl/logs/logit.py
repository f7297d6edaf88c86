"""The logit fit: π_i(b|s) ∝ exp(λ Q_i(s, b; θ)), where Q is taken at the log's frequencies.

Q is affine in θ, so this is a conditional logit in β = (λ, λθ), whose likelihood is concave (the
two-step estimator of Hotz and Miller). The covariance is a sandwich over the sample's units. A
count moves the score directly, and through the frequencies inside Q; the second way is found by
one adjoint solve. An interval for θ = β_k / λ is Fieller's.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from mairl.logs.laws import Evidence, averaging
from mairl.logs.rewards import RewardModel
from mairl.logs.sample import Sample
from mairl.logs.slack import Interval, interval
from mairl.sampling.resolvent import Resolvent
from verify import integers
from verify.integers import Floats

_MOST_UNSEEN = 0.01  # of an action's discounted future
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Logit:
    """A parameter that the log does not identify is None. Each interval has level 1 - delta.

    If the known rewards do not set a scale, `precision` is fixed at 1 and has no interval.
    `explained` runs from 0, for a likelihood that uniform play has, to 1 for the frequencies' own.
    """

    precision: float
    precision_interval: Interval | None
    parameters: dict[str, float | None]
    intervals: dict[str, Interval]
    log_likelihood: float
    explained: float
    subjects: int  # 0 if choices are taken as independent
    left_out: int  # choices whose worth rests on what the log never shows
    method: str = "sandwich"  # or "bootstrap"


class NoFit(Exception):
    """The likelihood has no maximum; the message says why."""


class _Seat:
    """One player's choices, and what each action is worth under each table, [b, table, s]."""

    def __init__(self, evidence: Evidence, tables: Floats, player: int) -> None:
        game, self.player, self.rows = evidence.game, player, evidence.rows(player)
        self.evidence, self.discount = evidence, float(game.discount)
        self.own, self.others = evidence.choices[player], evidence.others(player)
        self.moves = evidence.moves.arranged(self.rows)
        index = np.arange(self.rows.size).reshape(-1, game.n_states)
        weights = (self.others.chances[:, None] * self.own.chances).reshape(index.shape)
        self.chain = Resolvent(
            self.discount * averaging(weights, index, index.size) @ self.moves.chances
        )
        unseen = np.isinf(self.own.radii + self.others.radii) * (1 - self.discount)
        unseen = unseen + self.discount * np.isinf(self.moves.radii)
        table = np.concatenate([np.moveaxis(tables[:, self.rows], 0, 2), unseen[:, :, None]], 2)
        values = self.chain.solve(self.own.mean(self.others.mean(table)).T).T
        q = table + self.discount * self.moves.mean(values)
        worth = self.others.mean(q)
        self.values, self.q, self.worth = values[:-1], q[:, :, :-1], worth[:, :-1]
        self.usable = self.own.allowed & (worth[:, -1] <= _MOST_UNSEEN)
        self.counts = evidence.actions[player].T * self.usable
        self.left_out = int(evidence.actions[player].sum() - self.counts.sum())
        self.visits = self.counts.sum(axis=0)
        self.usable |= self.visits == 0
        commonest = np.take_along_axis(self.worth, self.counts.argmax(axis=0)[None, None], 0)
        self.design = self.worth - commonest

    def at(self, beta: Floats) -> tuple[float, Floats, Floats]:
        """The log-likelihood, the chances, and the design centred on its mean under those."""
        utility = np.where(self.usable, np.einsum("bms,m->bs", self.design, beta), -np.inf)
        utility -= utility.max(axis=0)
        logs = utility - np.log(np.exp(utility).sum(axis=0))
        chances, is_seen = np.exp(logs), self.counts > 0
        centred = self.design - np.einsum("bs,bms->ms", chances, self.design)
        return float(self.counts[is_seen] @ logs[is_seen]), chances, centred

    def influences(self, beta: Floats, sample: Sample) -> Floats:
        """What one more count in each cell adds to this player's score, [cell, table]."""
        _, chances, centred = self.at(beta)
        size, expected = len(beta), self.visits * chances
        # The score changes by Σ residual · d(worth) - Σ expected · centred · d(β · worth).
        residuals = np.broadcast_to((self.counts - expected)[:, None], centred.shape)
        weights = np.concatenate([residuals, -expected[:, None] * centred], axis=1)
        mixing = np.vstack([np.eye(size), np.tile(beta, (size, 1))])
        q, worth, values = mixing @ self.q, mixing @ self.worth, mixing @ self.values
        flows = (self.others.chances[:, None, None] * weights).swapaxes(2, 3).reshape(-1, 2 * size)
        visits = self.chain.transposed.solve(self.discount * (self.moves.chances.T @ flows)).T
        weights = weights + visits * self.own.chances[:, None]
        own = visits * (worth - self.own.mean(worth)) * self.own.chances[:, None]
        through = np.einsum("bms,kbms->kms", weights, q)
        through = (through - self.others.mean(through)) * self.others.chances[:, None]
        parts, tables = [], self.evidence.actions
        others = [player for player in range(len(tables)) if player != self.player]
        through = through.reshape(*(tables[player].shape[1] for player in others), 2 * size, -1)
        for player, counts in enumerate(tables):
            rest = tuple(axis for axis, other in enumerate(others) if other != player)
            total = own if player == self.player else through.sum(axis=rest)
            each = (total[:, :size] + total[:, size:]) / np.maximum(counts.T, 1)[:, None]
            each += centred * self.usable[:, None] if player == self.player else 0
            parts.append(each.transpose(2, 0, 1).reshape(-1, size))
        moved = self._transition_influences(weights, values, sample)
        return np.concatenate([*parts, moved[:, :size] + moved[:, size:]])

    def _transition_influences(self, weights: Floats, values: Floats, sample: Sample) -> Floats:
        seen = sample.counts.transitions
        if sample.known_transitions:
            return np.zeros((seen.nnz, len(values)))
        flows = np.empty((self.rows.size, len(values)))
        flows[self.rows] = (self.others.chances[:, None, None] * weights).swapaxes(2, 3)
        flows *= self.discount / np.maximum(sample.counts.row_draws, 1)[:, None]
        means = integers.spread(self.evidence.moves.chances @ values.T, seen.indptr)
        return np.asarray(integers.spread(flows, seen.indptr) * (values.T[seen.indices] - means))


@dataclass(frozen=True, eq=False)
class Peak:
    """The greatest likelihood. `basis` spans the directions of β that it depends on."""

    seats: list[_Seat]
    beta: Floats
    basis: Floats
    values: Floats  # (λ, θ), with NaN for what is not identified

    @staticmethod
    def of(evidence: Evidence, model: RewardModel) -> Peak:
        seats = [_Seat(evidence, model.tables[player], player) for player in model.players]
        n_choices, beta = sum(seat.visits.sum() for seat in seats), np.zeros(len(model.names) + 1)
        information = _likelihood(seats, beta)[2] / max(n_choices, 1)
        spreads = np.sqrt(np.diag(information))
        sizes = abs(model.tables).max(axis=(0, 2)) / float(1 - model.game.discount)
        scales = np.divide(1, spreads, out=0 * beta, where=spreads > _NEGLIGIBLE * sizes)
        basis, is_identified = _directions(scales[:, None] * information * scales)
        if not is_identified[0]:  # the known rewards set no scale
            beta[0], scales[0] = 1, 0
            basis, is_identified = _directions(scales[:, None] * information * scales)
        if not basis.size:
            raise NoFit("the log has no choice between actions whose worth it shows to differ")
        basis *= scales[:, None]
        beta -= basis @ (basis.T @ information @ beta)  # start from even chances
        beta = _maximize(seats, beta, basis)
        values = np.full(len(beta), np.nan)
        if abs(beta[0]) > _NEGLIGIBLE * scales[0]:
            values[is_identified] = beta[is_identified] / beta[0]
        values[0] = beta[0] if is_identified[0] else np.nan
        return Peak(seats, beta, basis, values)

    def influences(self, sample: Sample) -> Floats:
        """What one more count in each cell adds to β."""
        information, basis = _likelihood(self.seats, self.beta)[2], self.basis
        inverse = basis @ np.linalg.solve(basis.T @ information @ basis, basis.T)
        return np.asarray(sum(seat.influences(self.beta, sample) for seat in self.seats) @ inverse)


def fit_logit(sample: Sample, model: RewardModel, delta: float) -> Logit:
    peak = Peak.of(sample.evidence, model)
    seats, beta, is_known = peak.seats, peak.beta, ~np.isnan(peak.values)
    covariance = sample.covariance(peak.influences(sample))
    limit = _quantile(delta, sample.n_subjects)
    error = limit * math.sqrt(covariance[0, 0] or 1e-300)
    likelihood, uniform = (_likelihood(seats, each)[0] for each in (beta, 0 * beta))
    best, places = sum(map(_own_likelihood, seats)), list(enumerate(model.names, 1))
    return Logit(
        float(beta[0]),
        interval(beta[0] - error, beta[0] + error) if is_known[0] else None,
        {name: float(peak.values[k]) if is_known[k] else None for k, name in places},
        {
            name: _fieller(beta, covariance, k, limit) if is_known[k] else (None, None)
            for k, name in places
        },
        likelihood,
        (likelihood - uniform) / (best - uniform) if best > uniform + _NEGLIGIBLE else 1.0,
        sample.n_subjects,
        sum(seat.left_out for seat in seats),
    )


def _own_likelihood(seat: _Seat) -> float:
    return float(
        (seat.counts * np.log(np.maximum(seat.counts, 1) / np.maximum(seat.visits, 1))).sum()
    )


def _likelihood(seats: list[_Seat], beta: Floats) -> tuple[float, Floats, Floats]:
    """The log-likelihood, its gradient and its negated Hessian."""
    total, score, information = 0.0, np.zeros(len(beta)), np.zeros((len(beta), len(beta)))
    for seat in seats:
        likelihood, chances, centred = seat.at(beta)
        total += likelihood
        score += np.einsum("bs,bms->m", seat.counts, centred)
        information += np.einsum("bms,bns->mn", (seat.visits * chances)[:, None] * centred, centred)
    return total, score, information


def _directions(correlations: Floats) -> tuple[Floats, Any]:
    """A whitened basis of the directions that change a chance, and the coordinates they fix."""
    strengths, vectors = np.linalg.eigh(correlations)
    kept = strengths > _NEGLIGIBLE
    return vectors[:, kept] / np.sqrt(strengths[kept]), (vectors[:, ~kept] ** 2).sum(axis=1) < 1e-6


def _maximize(seats: list[_Seat], beta: Floats, basis: Floats) -> Floats:
    """Newton's method. If some β predicts choices without a miss, the information drains away."""
    for _ in range(200):
        likelihood, score, information = _likelihood(seats, beta)
        curvature = basis.T @ information @ basis
        strengths = np.linalg.eigvalsh(curvature)
        if strengths[0] < max(1e-8, 1e-14 * strengths[-1]):
            break
        step = np.linalg.solve(curvature, basis.T @ score)
        if abs(step).max() < 1e-8:
            return beta + basis @ step
        least = likelihood - 1e-12 * abs(likelihood)
        while sum(seat.at(beta + basis @ step)[0] for seat in seats) < least:
            step /= 2
        beta = beta + basis @ step
    raise NoFit("some parameters predict choices without a miss, so no finite precision fits best")


def _quantile(delta: float, subjects: int) -> float:
    if not subjects:
        return -NormalDist().inv_cdf(delta / 2)
    from scipy.special import stdtrit

    return -float(stdtrit(subjects - 1, delta / 2)) if subjects > 1 else math.inf


def _fieller(beta: Floats, covariance: Floats, k: int, limit: float) -> Interval:
    """The θ at which β_k - θ λ is within `limit` standard errors of 0."""
    if math.isinf(limit):
        return None, None
    form = np.outer(beta, beta) - limit**2 * covariance
    if form[0, 0] <= 0:
        return None, None
    root = math.sqrt(max(form[0, k] ** 2 - form[0, 0] * form[k, k], 0))
    return float((form[0, k] - root) / form[0, 0]), float((form[0, k] + root) / form[0, 0])
