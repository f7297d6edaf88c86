"""A quick search for a stationary equilibrium of a game with many states. It may fail.

A stage equilibrium jumps when its support changes, and the jump in value upsets the states that
lead there. Value iteration calms most states, but where the upsets come round in a loop, the
equilibrium lies part of the way through a jump, and iteration steps over it for ever.

Newton's method on all states at once can stop there, if it is kept from overshooting. So each state
has an inertia δ, and steps as if a change d of its policy cost δ·|d|²/2. The inertia follows the
state's regret and fades with it (pseudo-transient continuation). A state that is upset again and
again is given another stage equilibrium, at a random moment, so that no cycle lasts.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mairl.solvers.nash_equations import LOOSE, Conditions, nash_step, polish, scores_of
from mairl.solvers.stages import StageGames
from mairl.solvers.sweeps import solve_stages, sweep
from verify.deadline import Deadline
from verify.integers import Floats

# Regrets are in units of the largest reward.
MOST_INERTIA = 100.0  # per unit of regret
FADING = 0.8
SHARED_REGRET = 0.2  # the part of the worst state's that steadies all the others too
UPSET = 0.01
PATIENCE, FORGETTING = 6, 0.95  # steps of being upset, and what a calm step leaves of them


@dataclass(frozen=True)
class Pace:
    """Two players' stage equations are linear. More players' are curved, and need shorter steps."""

    tries: int  # stage equilibria to choose from
    keeping_steps: int  # of Newton's method, before a sweep gives up a stage equilibrium
    longest_step: float  # in any probability
    inertia: float  # per unit of regret
    lost: float  # the regret at which a restless state gives up its equilibrium


PAIR_PACE = Pace(tries=8, keeping_steps=1, longest_step=0.3, inertia=3.0, lost=0.05)
GROUP_PACE = Pace(tries=24, keeping_steps=6, longest_step=0.1, inertia=1.0, lost=0.02)


class Relaxation:
    """Value iteration in which a state whose value swings to and fro moves ever more slowly."""

    def __init__(
        self, game: StageGames, policy: Floats, rng: np.random.Generator, deadline: Deadline
    ) -> None:
        self.game, self.policy, self.rng, self.deadline = game, policy, rng, deadline
        self.pace = PAIR_PACE if game.actions.players == 2 else GROUP_PACE
        self.values = np.zeros(game.reward.shape[:2])
        self.pulls = np.zeros_like(self.values)
        self.rates = np.full(len(policy), 0.7)

    @np.errstate(all="ignore")
    def run(self, sweeps: int) -> None:
        """Sweep so many more times, or until the values are nearly still."""
        tries, steps = self.pace.tries, self.pace.keeping_steps
        for _ in range(sweeps):
            self.policy, worth = sweep(
                self.game, self.policy, self.values, self.rng, self.deadline, tries, steps=steps
            )
            self._move(worth - self.values)
            if np.abs(self.pulls).max() < UPSET:
                return

    def _move(self, change: Floats) -> None:
        # A constant added to a player's values changes no stage game, so it may leap to its limit.
        drift = change.mean(axis=0)
        pulls = change - drift
        swings = (np.vecdot(pulls, self.pulls) < 0) & (np.abs(pulls).max(axis=1) > 0.1)
        self.rates = np.clip(self.rates * np.where(swings, 0.4, 1.04), 0.01, 0.7)
        self.values += self.rates[:, None] * pulls + drift / (2 * (1 - self.game.discount))
        self.pulls = pulls


@np.errstate(all="ignore")
def settle(start: Relaxation, steps: int) -> Floats | None:
    """An equilibrium to float precision, or None if so many Newton steps do not reach one."""
    game, policy, values, pace = start.game, start.policy, start.values, start.pace
    actions, available, rng, deadline = game.actions, game.available, start.rng, start.deadline
    scores = scores_of(actions, game.payoffs(values), policy)
    inertia, unrest = np.zeros((2, len(policy)))
    for _ in range(steps):
        deadline.check()
        payoffs = game.payoffs(values)
        at = Conditions(actions, available, payoffs, scores)
        if not at.error(values) > LOOSE:
            return polish(game, scores, values)
        best = actions.best(at.averaged, available)[:, actions.owner]
        regrets = ((best - at.averaged) * (at.policy > 0)).max(axis=1)
        unrest = np.where(regrets > UPSET, unrest + 1, FORGETTING * unrest)
        lost = (unrest > PATIENCE) & (regrets > pace.lost * rng.lognormal(size=len(regrets)))
        if lost.any():
            scores[lost] = solve_stages(
                actions,
                available[lost],
                payoffs[lost],
                rng,
                deadline,
                pace.tries,
                near=values[lost],
            ).scores
            at = Conditions(actions, available, payoffs, scores)
            regrets[lost] = unrest[lost] = 0
        worst = regrets.max()
        least = pace.inertia * np.maximum(regrets, SHARED_REGRET * worst)
        inertia = np.clip(FADING * inertia, least, MOST_INERTIA * worst)
        score_step, value_step, policy_step = nash_step(game, at, values, inertia)
        share = pace.longest_step / max(np.abs(policy_step).max(), pace.longest_step)
        scores, values = scores + share * score_step, values + share * value_step
    return None
