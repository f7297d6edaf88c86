"""Games whose policy is an exact equilibrium at known values of some reward parameters."""

from fractions import Fraction
from typing import Any

import numpy as np

import mairl
from benchmarks import games


def planted(
    states: int, unknowns: int, *, discount: Fraction = Fraction(9, 10), seed: int = 0
) -> tuple[Any, dict[str, Any]]:
    """The standard game with random features, fully mixed and in equilibrium when all are 0.

    Each player's payoffs average to 0 over the other's policy, whatever it does itself.
    """
    arrays = games.standard(states, discount=discount, seed=seed)
    first, second = (np.rint(12 * own).astype(int) for own in arrays.policy)
    reward = 12 * arrays.reward
    reward[0] -= np.einsum("sab,sb->sa", arrays.reward[0], second)[:, :, None]
    reward[1] -= np.einsum("sab,sa->sb", arrays.reward[1], first)[:, None]
    rng = np.random.default_rng(seed + 1)
    features = {f"x{k}": rng.integers(-9, 10, reward.shape) for k in range(unknowns)}
    return mairl.Problem(arrays.game(), arrays.policy, mairl.Rationals(reward, 12)), features
