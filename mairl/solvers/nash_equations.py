"""Newton's method on the equilibrium conditions themselves.

Let π(z) be the policy nearest to the scores z. Then π is a stationary Nash equilibrium exactly when

    z = π + Q̄(π, V)        V = π·Q̄(π, V)

for some z and V. The projection is piecewise linear, so each step also chooses the supports. A
slight damping makes a step well defined where equilibria are not isolated, as on grids with ties.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mairl.solvers.jacobian import inverted, newton_step, solve_blocks, value_slopes
from mairl.solvers.stages import Actions, StageGames
from verify.integers import Floats, Mask

DAMPING = 1e-9
LOOSE = 1e-9
PATIENCE = 3
STAGE_STEP = 0.5  # the longest, in any probability
ROUNDING = 64 * float(np.finfo(float).eps)


class Conditions:
    """The score equations of a batch of stage games, and their derivatives."""

    def __init__(self, actions: Actions, available: Mask, payoffs: Floats, scores: Floats) -> None:
        self.actions = actions
        self.policy = actions.project(scores, available)
        self.averaged, self.slopes = actions.interactions(payoffs, self.policy)
        self.residual = self.policy + self.averaged - scores
        self.values = actions.total(self.policy * self.averaged)
        self.regrets = (actions.best(self.averaged, available) - self.values).max(axis=1)

    def error(self, values: Floats) -> float:
        """How far this play and these values are from an equilibrium, relative to their size."""
        worst = np.maximum(self.regrets.max(), np.abs(self.values - values).max())
        return float(worst / max(1, np.abs(values).max()))

    def derivatives(self) -> tuple[Floats, Floats]:
        """The derivatives in z of the projection and of the score equations."""
        actions = self.actions
        support = (self.policy > 0).astype(float)
        shares = support / actions.total(support)[:, actions.owner]
        projection = support[..., None] * (actions.identity - shares[:, None] * actions.same_owner)
        return projection, actions.identity - (1 - DAMPING) * projection - self.slopes @ projection


def scores_near(actions: Actions, payoffs: Floats, policy: Floats) -> Floats:
    """Scores of a policy with full support, which leave out the actions that lag far behind."""
    return policy + actions.averaged(payoffs, policy)


def scores_of(actions: Actions, payoffs: Floats, policy: Floats) -> Floats:
    """Scores that give exactly `policy`, and solve the equations if it is an equilibrium."""
    averaged = actions.averaged(payoffs, policy)
    values = actions.total(policy * averaged)[:, actions.owner]
    return np.where(policy > 0, policy + values, np.minimum(averaged, values - DAMPING))


@dataclass(frozen=True)
class StagePlay:
    """Play in a batch of stage games."""

    scores: Floats
    values: Floats
    solved: Mask


def settle_stages(
    actions: Actions,
    available: Mask,
    payoffs: Floats,
    scores: Floats,
    *,
    steps: int,
    tolerance: float = LOOSE,
) -> StagePlay:
    """Newton's method in each stage game on its own, with the values held fixed."""
    scores = scores.copy()
    values = np.empty(payoffs.shape[:2])
    solved = np.zeros(len(scores), dtype=bool)
    tolerance *= max(1.0, np.abs(payoffs).max())
    which = np.arange(len(scores))
    for left in reversed(range(steps + 1)):
        at = Conditions(actions, available[which], payoffs[which], scores[which])
        values[which] = at.values
        done = at.regrets <= tolerance
        solved[which] = done
        if done.all() or not left:
            break
        which = which[~done]
        scores[which] += _stage_steps(at, ~done)
    return StagePlay(scores, values, solved)


def _stage_steps(at: Conditions, wanted: Mask) -> Floats:
    """With three players or more a full step mostly overshoots, so regret holds it back."""
    projection, blocks = (each[wanted] for each in at.derivatives())
    is_curved = at.actions.players > 2
    if is_curved:
        blocks += at.regrets[wanted, None, None] * projection
    steps = solve_blocks(blocks, at.residual[wanted, :, None])
    steps[~np.isfinite(steps)] = 0
    if is_curved:
        steps /= np.maximum(np.abs(projection @ steps).max(axis=1, keepdims=True) / STAGE_STEP, 1)
    return steps[..., 0]


def nash_step(
    game: StageGames, at: Conditions, values: Floats, inertia: Floats | float = 0.0
) -> tuple[Floats, Floats, Floats]:
    """One Newton step for all states together: in the scores, the values and the policy."""
    projection, blocks = at.derivatives()
    score_step, value_step, _ = newton_step(
        game,
        at.policy,
        inverted(blocks + np.reshape(inertia, (-1, 1, 1)) * projection),
        value_slopes(game, at.policy, at.averaged, at.slopes) @ projection,
        1.0,
        at.residual[..., None],
        (at.values - values)[..., None],
    )
    return score_step[..., 0], value_step[..., 0], (projection @ score_step)[..., 0]


def polish(game: StageGames, scores: Floats, values: Floats) -> Floats | None:
    """An equilibrium to float precision, or None if a few steps in a row fail to near one."""
    best, misses = np.inf, 0
    while misses < PATIENCE and np.isfinite(scores).all() and np.isfinite(values).all():
        at = Conditions(game.actions, game.available, game.payoffs(values), scores)
        if (error := at.error(values)) <= ROUNDING:
            return at.policy
        best, misses = (error, 0) if error < best / 2 else (best, misses + 1)
        score_step, value_step, _ = nash_step(game, at, values)
        scores, values = scores + score_step, values + value_step
    return None
