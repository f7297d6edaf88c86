"""Newton steps for equilibrium equations, by block elimination.

The unknowns are scores z [S, m], which give the policy π(z), and values V [S, n]. Both the logit
and the Nash equations have the form

    f(z) - λ·Q̄(π, V) = 0        V - π·Q̄(π, V) - bonus(π) = 0

with Q̄ each action's payoff against the others. Scores of different states meet only through V, so
they are eliminated state by state, and what is left is one system of n·S equations with the
sparsity of the transitions.
"""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from functools import reduce

import numpy as np

from mairl.solvers.stages import StageGames
from verify.factor import sparse_solver
from verify.integers import Floats

DENSE_LIMIT = 300  # unknown values, up to which one dense factorisation is the quickest
FILL_LIMIT = 2500  # and up to which a sparse one is bearable even if it fills in
KRYLOV_STEPS = 400
STEP_ACCURACY = 1e-7  # what a Newton step misses, the next one makes up


def solve_blocks(blocks: Floats, right: Floats) -> Floats:
    """Solve a stack of small systems; a singular one gives NaN and spares the rest."""
    try:
        return np.asarray(np.linalg.solve(blocks, right))
    except np.linalg.LinAlgError:
        solution = np.full(right.shape, np.nan)
        regular = np.linalg.slogdet(blocks).sign != 0
        with contextlib.suppress(np.linalg.LinAlgError):
            solution[regular] = np.linalg.solve(blocks[regular], right[regular])
        return solution


def inverted(blocks: Floats) -> Floats:
    return solve_blocks(blocks, np.broadcast_to(np.eye(blocks.shape[-1]), blocks.shape))


@dataclass(frozen=True)
class NearIdentity:
    """A stack of matrices I + left·right, which multiply by `@` and are never formed."""

    left: Floats
    right: Floats
    __array_ufunc__ = None  # so that an array leaves `array @ self` to this class

    def __matmul__(self, columns: Floats) -> Floats:
        return columns + self.left @ (self.right @ columns)

    def __rmatmul__(self, rows: Floats) -> Floats:
        return rows + (rows @ self.left) @ self.right


def value_slopes(game: StageGames, policy: Floats, averaged: Floats, *slopes: Floats) -> Floats:
    """The derivative of each player's π·Q̄ in the whole policy, [S, n, m], from Q̄'s as factors."""
    actions = game.actions
    through_others = reduce(np.matmul, slopes[1:], actions.total(policy[..., None] * slopes[0]))
    return through_others + averaged[:, None] * actions.membership


def newton_step(
    game: StageGames,
    policy: Floats,
    inverses: Floats | NearIdentity,
    gradients: Floats,
    weight: float,
    score_right: Floats,
    value_right: Floats,
) -> tuple[Floats, Floats, float]:
    """Solve the linearised equations for k right-hand sides, [S, m, k] and [S, n, k].

    `inverses` [S, m, m] inverts the derivative of the score equations in z, `gradients` [S, n, m]
    is that of π·Q̄ + bonus, and `weight` is λ. Returns the steps in z and V, and the sign of the
    determinant of the system in V (0 where it is not known).
    """
    actions = game.actions
    states, players = len(policy), actions.players
    responses = gradients @ inverses
    own_policy = policy[:, None] * actions.membership
    influence = own_policy + weight * responses
    others = actions.others(policy)
    weights = np.empty((states, *actions.counts, players, players))
    for j in range(players):
        spread = actions.along(influence, j, players) * others[:, j, None]
        weights[..., j] = np.moveaxis(spread, 1, -1)
    right = (value_right + responses @ score_right).reshape(states * players, -1)
    value_step, sign = solve_values(game, weights, right, accuracy=STEP_ACCURACY)

    ahead = (game.moves @ value_step.reshape(states, -1)).reshape(*weights.shape[:-1], -1)
    pushes = np.empty_like(score_right)
    for j, block in enumerate(actions.blocks):
        rivals = tuple(k + 1 for k in range(players) if k != j)
        pushes[:, block] = (ahead[..., j, :] * others[:, j, ..., None]).sum(axis=rivals)
    return inverses @ (score_right + weight * pushes), value_step.reshape(value_right.shape), sign


def solve_values(
    game: StageGames, weights: Floats, right: Floats, *, accuracy: float = 1e-11
) -> tuple[Floats, float]:
    """Solve x(s) - Σ_a weights(s, a)·γP(s, a)x = right(s); `weights` is [S, A1..An, n, n].

    `accuracy` is the relative residual at which an iterative solver may stop.
    """
    from scipy.linalg.lapack import dgesv

    states, players = len(weights), weights.shape[-1]
    sources, targets, gather = game.links
    entries = (gather @ weights.reshape(-1, players**2)).reshape(-1, players, players)
    size = states * players
    if not (np.isfinite(entries).all() and np.isfinite(right).all()):
        return np.full(right.shape, np.nan), 0.0
    if size > DENSE_LIMIT:
        return _solve_sparse(game, entries, right, accuracy), 0.0
    matrix = np.zeros((size, size))
    matrix.reshape(states, players, states, players)[sources, :, targets, :] = -entries
    matrix.flat[:: size + 1] += 1
    factors, pivots, solution, singular = dgesv(matrix, right)
    if singular:
        return np.full(right.shape, np.nan), 0.0
    flips = np.count_nonzero(pivots != np.arange(size)) + np.count_nonzero(factors.diagonal() < 0)
    return solution, -1.0 if flips % 2 else 1.0


def _solve_sparse(game: StageGames, entries: Floats, right: Floats, accuracy: float) -> Floats:
    """Krylov steps are quick where states mix; where they do not, elimination has little fill."""
    from scipy.sparse import bsr_array, eye_array
    from scipy.sparse.linalg import LinearOperator, bicgstab

    sources, targets, _ = game.links
    size, used = len(right), np.flatnonzero(np.einsum("kij,kij->k", entries, entries))
    row_starts = np.searchsorted(sources[used], np.arange(len(game.reward) + 1))
    flows = bsr_array((entries[used], targets[used], row_starts), shape=(size, size)).tocsr()
    if not game.is_narrow:
        matrix = LinearOperator(flows.shape, lambda x: x - flows @ x, dtype=float)
        scales = np.maximum(np.abs(right).max(axis=0), 1e-300)
        runs = [
            bicgstab(matrix, b, rtol=accuracy, maxiter=KRYLOV_STEPS) for b in (right / scales).T
        ]
        if size > FILL_LIMIT or not any(failed for _, failed in runs):
            return np.asarray(np.column_stack([solution for solution, _ in runs]) * scales)
    try:
        return sparse_solver(eye_array(size, format="csr") - flows)(right)
    except np.linalg.LinAlgError:
        return np.full(right.shape, np.nan)
