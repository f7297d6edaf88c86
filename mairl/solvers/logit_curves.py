"""The curves of logit equilibria, as the precision λ grows from 0.

With π = softmax(z) and a prior score b, the equations are

    z = b + λ·Q̄(π, V)        V = π·Q̄(π, V) + τ·entropy(π)

At λ = 0 there is one solution. For almost every b it starts a smooth curve that reaches every λ,
and for τ = 0 its limit is a stationary Nash equilibrium.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mairl.solvers.continuation import Linearisation
from mairl.solvers.jacobian import NearIdentity, inverted, newton_step, value_slopes
from mairl.solvers.stages import Actions, StageGames
from verify.integers import Floats, Mask

FACTORED_PRECISION = 1e5  # beyond it, the factored inverse cancels too many digits


class _Response:
    """The score equations of a batch of stage games, and their derivatives."""

    def __init__(
        self, actions: Actions, available: Mask, payoffs: Floats, scores: Floats, precision: Floats
    ) -> None:
        self.actions, self.available = actions, available
        self.policy = policy = actions.softmax(scores, available)
        self.slopes: Sequence[Floats]  # Q̄'s derivative in π, as factors
        self.inverses: Floats | NearIdentity
        if actions.is_lopsided and precision.max() <= FACTORED_PRECISION:  # Woodbury's identity
            self.averaged, *self.slopes = actions.factored(payoffs, policy)
            left, pull = self.slopes[0], precision[..., None] * self.soften(self.slopes[1])
            core = np.eye(left.shape[-1]) - pull @ left
            self.inverses = NearIdentity(left, inverted(core) @ pull)
        else:
            self.averaged, *self.slopes = actions.interactions(payoffs, policy)
            core = actions.identity - precision[..., None] * self.soften(self.slopes[0])
            self.inverses = inverted(core)
        self.core = core  # it has the determinant of the derivative in z
        self.shortfall = actions.best(scores, available)[:, actions.owner] - scores
        self.units = np.where(available, 1 / (2 + np.abs(self.shortfall)), 0.0)

    def soften(self, rows: Floats) -> Floats:
        """Derivatives in the policy, [S, k, m], as derivatives in the scores."""
        shares = self.policy[:, None] * self.actions.membership
        return rows * self.policy[:, None] - (rows @ shares.swapaxes(1, 2).copy()) @ shares

    def centred(self, scores: Floats) -> Floats:
        """Less each player's mean, a shift that changes no policy."""
        return scores - self.actions.total(self.policy * scores)[:, self.actions.owner]

    def measure(self, change: Floats) -> Floats:
        """A change of scores, relative to how far each action lags. A shift counts for nothing."""
        return self.centred(change) * self.units


@dataclass(frozen=True)
class StageCurves:
    """One curve for each of a batch of one-shot games. A point is (z, λ)."""

    actions: Actions
    available: Mask
    payoffs: Floats
    prior: Floats

    def start(self) -> Floats:
        """The points at λ = 0."""
        return np.column_stack([self.prior, np.zeros(len(self.prior))])

    def __call__(self, points: Floats, which: NDArray[np.intp]) -> Linearisation:
        """Linearise the numbered curves at `points`."""
        scores, precision = points[:, :-1], points[:, -1:]
        at = _Response(self.actions, self.available[which], self.payoffs[which], scores, precision)
        residual = self.prior[which] + precision * at.averaged - scores
        steps = np.zeros((*points.shape, 2))
        steps[:, :-1] = at.inverses @ np.stack([residual, at.averaged], axis=-1)
        steps[:, -1, 1] = 1

        def measure(change: Floats) -> Floats:
            return np.hstack([at.measure(change[:, :-1]), change[:, -1:] / (1 + abs(precision))])

        orientation = np.linalg.slogdet(at.core).sign
        return Linearisation(steps[..., 0], steps[..., 1], orientation, measure)


@dataclass(frozen=True)
class MarkovCurve:
    """The one curve of a whole Markov game. A point is (z, V, λ), flattened.

    The prior is scaled by 1 - fading·λ. Unless `oriented`, the curve goes straight through the
    bifurcations that symmetric games have.
    """

    game: StageGames
    prior: Floats
    entropy_weight: float = 0.0
    fading: float = 0.0
    oriented: bool = True

    def start(self) -> Floats:
        """The point at λ = 0, where the equations are linear in V."""
        values = np.zeros(self.game.reward.shape[:2])
        point = np.concatenate([self.prior.ravel(), values.ravel(), [0.0]])[None]
        return point + self(point).correction

    def unpack(self, point: Floats) -> tuple[Floats, Floats, float]:
        """The scores, the values and the precision."""
        size = self.prior.size
        scores, values = point[0, :size], point[0, size:-1]
        return scores.reshape(self.prior.shape), values.reshape(len(self.prior), -1), point[0, -1]

    def __call__(self, point: Floats, which: NDArray[np.intp] | None = None) -> Linearisation:
        """Linearise the curve at `point`."""
        game, actions = self.game, self.game.actions
        scores, values, precision = self.unpack(point)
        at = _Response(actions, game.available, game.payoffs(values), scores, point[:, -1:])
        earned = at.averaged
        if self.entropy_weight:
            earned = earned - self.entropy_weight * np.log(np.maximum(at.policy, 1e-300))
        residual = (1 - self.fading * precision) * self.prior + precision * at.averaged - scores
        residual = at.centred(residual)
        value_right = np.zeros((*values.shape, 2))
        value_right[..., 0] = actions.total(at.policy * earned) - values
        score_steps, value_steps, sign = newton_step(
            game,
            at.policy,
            at.inverses,
            at.soften(value_slopes(game, at.policy, earned, *at.slopes)),
            precision,
            np.stack([residual, at.averaged - self.fading * self.prior], axis=-1),
            value_right,
        )
        steps = np.vstack([score_steps.reshape(-1, 2), value_steps.reshape(-1, 2), [0.0, 1.0]])

        def measure(change: Floats) -> Floats:
            moved, _, sharpened = self.unpack(change)
            return np.append(at.measure(moved), sharpened / (1 + abs(precision)))[None]

        orientation = sign * np.linalg.slogdet(at.core).sign.prod() if self.oriented else 0.0
        return Linearisation(steps[None, :, 0], steps[None, :, 1], np.array([orientation]), measure)
