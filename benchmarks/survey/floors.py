"""Floors that several areas share. Each starts from the plain arrays, and uses none of mairl."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from scipy.sparse import csr_array, identity
from scipy.sparse.linalg import bicgstab

from benchmarks.games import Arrays
from benchmarks.survey import Floor


def joint_policy(policy: list[Any]) -> Any:
    """The chance of each joint action, [s, joint action]."""
    return reduce(lambda a, b: (a[:, :, None] * b[:, None]).reshape(len(a), -1), policy)


def averaged(arrays: Arrays) -> tuple[Any, Any]:
    """The policy's state-to-state matrix, and its rewards [s, player]."""
    states = arrays.transitions.shape[1]
    joint = joint_policy(arrays.policy)
    weights = csr_array(
        (joint.ravel(), np.arange(joint.size), np.arange(states + 1) * joint.shape[1])
    )
    return weights @ arrays.transitions, weights @ arrays.reward.reshape(len(arrays.policy), -1).T


def _float_values(arrays: Arrays) -> Callable[[], object]:
    def solve() -> object:
        moves, rewards = averaged(arrays)
        matrix = identity(len(rewards), format="csr") - float(arrays.discount) * moves
        return [bicgstab(matrix, own, rtol=1e-10)[0] for own in rewards.T]

    return solve


def _exact_values(arrays: Arrays) -> Callable[[], object]:
    import flint

    chances, policy, reward = arrays.fractions()
    states, players = arrays.transitions.shape[1], len(policy)
    joint = joint_policy(policy)
    right = (reward.reshape(players, states, -1) * joint).sum(axis=2).T
    rows = np.repeat(np.arange(joint.size), np.diff(arrays.transitions.indptr))
    matrix = np.identity(states, dtype=object)
    place = rows // joint.shape[1], arrays.transitions.indices
    np.subtract.at(matrix, place, arrays.discount * joint.ravel()[rows] * chances)
    left, right = (
        flint.fmpq_mat(*table.shape, [flint.fmpq(x.numerator, x.denominator) for x in table.flat])
        for table in (matrix, right)
    )
    return lambda: left.solve(right, algorithm="dixon")


FLOAT_VALUES = Floor("the policy's values by SciPy", _float_values)
EXACT_VALUES = Floor("the policy's values by FLINT", _exact_values)
