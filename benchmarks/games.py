"""Seeded games to time, as the plain arrays that every contestant starts from."""

import json
from dataclasses import dataclass
from fractions import Fraction
from math import prod
from typing import Any

import numpy as np
from scipy.sparse import csr_array

import mairl
from verify.sparse import SparseRows


@dataclass(frozen=True)
class Arrays:
    transitions: Any  # SciPy CSR of floats; a row is the ravel of (s, a1, ..., an)
    discount: Fraction
    policy: list[Any]  # floats [s, a] per player
    reward: Any  # [player, s, a1, ..., an]
    exact: tuple[Any, list[Any], Any] | None = None  # the same tables, if floats cannot hold them

    @property
    def actions(self) -> tuple[int, ...]:
        return self.reward.shape[2:]

    def game(self) -> Any:
        transitions = self.transitions if self.exact is None else self.exact[0]
        return mairl.Game(transitions, self.discount, actions=self.actions)

    def problem(self) -> tuple[Any, list[Any], Any]:
        """The arguments of `certify`."""
        return self.game(), *((self.policy, self.reward) if self.exact is None else self.exact[1:])

    def fractions(self) -> tuple[Any, list[Any], Any]:
        """The stored transition entries, the policy and the reward, as arrays of Fractions."""
        game, policy, reward = mairl.Problem(*self.problem())
        chances = game.transitions.data.fractions()
        return chances, [own.fractions() for own in policy], reward.fractions()

    def parametric(self) -> Any:
        """The problem with two parameters: `patience` is the discount, and `bonus`, now 0, is paid
        to each player for its likeliest action.
        """
        data = json.loads(mairl.dumps(mairl.Problem(*self.problem()), "json"))
        states, names = data["states"], [data["actions"][player] for player in data["players"]]
        chances, _, reward = self.fractions()
        indptr, indices = self.transitions.indptr, self.transitions.indices
        favourites = [own.argmax(axis=1) for own in self.policy]
        data["rules"] = [
            {
                "state": states[s],
                "actions": [own[a] for own, a in zip(names, joint)],
                "next": {
                    states[indices[k]]: str(chances[k]) for k in range(*indptr[row : row + 2])
                },
                "reward": [
                    f"{reward[i, s, *joint]}{' + bonus' * int(a == favourites[i][s])}"
                    for i, a in enumerate(joint)
                ],
            }
            for row, (s, *joint) in enumerate(np.ndindex(reward.shape[1:]))
        ]
        data |= {"discount": "patience", "parameters": {"patience": str(self.discount), "bonus": 0}}
        return mairl.loads(json.dumps(data), "json")


def shares(rng: np.random.Generator, rows: int, count: int, total: int) -> Any:
    """Rows of `count` positive multiples of 1/total that sum to 1."""
    return (1 + rng.multinomial(total - count, [1 / count] * count, size=rows)) / total


def standard(
    states: int,
    actions: tuple[int, ...] = (4, 4),
    *,
    successors: int = 3,
    discount: Fraction = Fraction(9, 10),
    seed: int = 0,
) -> Arrays:
    """Random successors in tenths, small integer rewards, full-support policies in twelfths."""
    rng, rows = np.random.default_rng(seed), states * prod(actions)
    successors = min(successors, states)
    draws = np.sort(rng.integers(states - successors + 1, size=(rows, successors)), axis=1)
    chances = shares(rng, rows, successors, 10 * -(-successors // 10))
    return _assemble(rng, draws + np.arange(successors), chances, states, actions, discount)


def chain(states: int, *, discount: Fraction = Fraction(9, 10), seed: int = 0) -> Arrays:
    """A long corridor: every joint action drifts left or right by its own odds."""
    rng = np.random.default_rng(seed)
    here = np.repeat(np.arange(states), 4)
    targets = np.stack([np.maximum(here - 1, 0), np.minimum(here + 1, states - 1)], axis=1)
    return _assemble(rng, targets, shares(rng, len(here), 2, 10), states, (2, 2), discount)


def grid(side: int, *, discount: Fraction = Fraction(9, 10), seed: int = 0) -> Arrays:
    """A token on a torus, pushed by one of the two players at random."""
    rng, states = np.random.default_rng(seed), side * side
    y, x = np.divmod(np.arange(states), side)
    steps = [(0, 1), (1, 0), (0, -1), (-1, 0)]
    moved = np.stack([(y + dy) % side * side + (x + dx) % side for dy, dx in steps], axis=1)
    targets = np.stack(np.broadcast_arrays(moved[:, :, None], moved[:, None]), -1).reshape(-1, 2)
    return _assemble(rng, targets, np.full(targets.shape, 0.5), states, (4, 4), discount)


def with_pure_policy(arrays: Arrays) -> Arrays:
    policy = [np.eye(own.shape[1])[own.argmax(axis=1)] for own in arrays.policy]
    return Arrays(arrays.transitions, arrays.discount, policy, arrays.reward)


def with_unrounded_floats(arrays: Arrays, seed: int = 0) -> Arrays:
    """The same structure, with numbers as a random generator leaves them."""
    rng, transitions = np.random.default_rng(seed), arrays.transitions.copy()
    transitions.data = rng.random(transitions.nnz)
    transitions.data /= np.repeat(transitions.sum(axis=1), np.diff(transitions.indptr))
    policy = [rng.dirichlet(np.ones(own.shape[1]), len(own)) for own in arrays.policy]
    return Arrays(transitions, arrays.discount, policy, rng.normal(size=arrays.reward.shape))


def with_ties(arrays: Arrays, seed: int = 0) -> Arrays:
    """A reward of pure shaping, under which every policy is an equilibrium."""
    rng, shape = np.random.default_rng(seed), arrays.reward.shape
    potentials = rng.integers(-9, 10, size=shape[:2])
    ahead = float(arrays.discount) * (arrays.transitions @ potentials.T).T.reshape(shape)
    reward = potentials.reshape(*shape[:2], *[1] * len(arrays.actions)) - ahead
    return Arrays(arrays.transitions, arrays.discount, arrays.policy, reward.round(9))


def with_strict_equilibrium(arrays: Arrays) -> Arrays:
    """A pure policy whose own actions earn a bonus that no deviation can make up for."""
    pure, reward = with_pure_policy(arrays), arrays.reward.copy()
    for player, own in enumerate(pure.policy):
        others = [1 + other for other in range(len(reward)) if other != player]
        reward[player] += int(20 / (1 - arrays.discount)) * np.expand_dims(own, others).astype(int)
    return Arrays(arrays.transitions, arrays.discount, pure.policy, reward)


def with_large_denominators(arrays: Arrays, seed: int = 0) -> Arrays:
    """Ratios of counts of about a billion, as sampling gives: each row has its own denominator."""
    rng, moves = np.random.default_rng(seed), arrays.transitions.copy()
    counts = rng.integers(1, 10**9, moves.nnz)
    totals = np.repeat(np.add.reduceat(counts, moves.indptr[:-1]), np.diff(moves.indptr))
    moves.data = counts / totals
    rows = SparseRows(
        moves.indptr, moves.indices, mairl.Rationals(counts, 1, totals), moves.shape[1]
    )
    draws = [rng.integers(1, 10**9, own.shape) for own in arrays.policy]
    policy = [mairl.Rationals(own, 1, own.sum(axis=1, keepdims=True)) for own in draws]
    reward = mairl.Rationals(rng.integers(-(10**10), 10**10, arrays.reward.shape), 10**9 + 7)
    floats = [own.floats for own in policy]
    return Arrays(moves, arrays.discount, floats, reward.floats, (rows, policy, reward))


def _assemble(
    rng: np.random.Generator,
    targets: Any,
    chances: Any,
    states: int,
    actions: tuple[int, ...],
    discount: Fraction,
) -> Arrays:
    indptr = np.arange(0, targets.size + 1, targets.shape[1], dtype=np.int32)
    transitions = csr_array(
        (chances.ravel(), targets.ravel().astype(np.int32), indptr), shape=(len(targets), states)
    )
    transitions.sum_duplicates()
    policy = [shares(rng, states, count, 12 * -(-count // 12)) for count in actions]
    reward = rng.integers(-9, 10, size=(len(actions), states, *actions))
    return Arrays(transitions, discount, policy, reward)
