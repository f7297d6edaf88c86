"""Discounted sums along a Markov chain, in floats: (I - M)^-1, where M = γP."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from verify import factor
from verify.float_mdp import Chain
from verify.integers import Floats
from verify.mixtures import FloatGame

_DENSE_STATES = 200  # up to here, the inverse is cheaper than choosing a method
_PATIENCE = 60  # steps of the chain that are cheaper than a solve


class Resolvent:
    """`matrix` is M, sparse or not. Its rows may sum to less than γ."""

    def __init__(self, matrix: Any) -> None:
        self._matrix, self._size = matrix, matrix.shape[0]

    @cached_property
    def inverse(self) -> Floats:
        is_dense = isinstance(self._matrix, np.ndarray)
        system = -self._matrix if is_dense else (-self._matrix).toarray()
        system[np.diag_indices(self._size)] += 1
        return np.asarray(np.linalg.inv(system), float)

    @cached_property
    def transposed(self) -> Resolvent:
        return Resolvent(self._matrix.T)

    def solve(self, right: Floats) -> Floats:
        """`right` is a vector, or a column per system."""
        if self._size <= _DENSE_STATES or "inverse" in vars(self):
            return self.inverse @ right
        return self._solver(right)

    @cached_property
    def _solver(self) -> factor.Solver:
        from scipy.sparse import eye_array

        system = (eye_array(self._size) - self._matrix).tocsr()
        if factor.is_cheap_to_eliminate(system):
            return factor.sparse_solver(system)
        return lambda right: np.apply_along_axis(_krylov, 0, right, system)


def _krylov(right: Floats, system: Any) -> Floats:
    from scipy.sparse.linalg import bicgstab

    scale = np.abs(right).max() or 1.0
    x, failed = bicgstab(system, right / scale, rtol=1e-12, maxiter=300)
    return factor.sparse_solver(system)(right) if failed else np.asarray(x * scale)


def state_visits(model: FloatGame, joint: Floats, start: Floats, tolerance: float) -> Floats:
    """The discounted visits of each state under `joint[s, ...]`, to within this share of their sum.

    Steps of a chain never grow, so once the state's law has all but stopped moving, or the
    discount has made it count for little, it stands for all later ones.
    """
    if not model.is_dense:
        discount, backward = model.discount, model.transitions.T
        law, total, weight = start, start.copy(), discount
        by_state, allowed = joint.reshape(len(start), -1), tolerance * (1 - discount) * start.sum()
        for _ in range(_PATIENCE):
            before, law = law, backward @ (by_state * law[:, None]).ravel()
            if weight * np.abs(law - before).sum() <= allowed:
                return np.asarray(total + weight / (1 - discount) * law)
            total += weight * law
            weight *= discount
    return np.maximum(Resolvent(Chain(model, joint).matrix.T).solve(start), 0.0)
