"""The feasible set's floors: what a script on SciPy and HiGHS does in floats, proving nothing.

Each starts from the plain arrays. A player's unknowns are its reward R and its values V, and its
rows are the advantages, which are 0 on the support and at most 0 elsewhere. Players are solved
apart unless the question links them.
"""

from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import highspy
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from benchmarks.games import Arrays

INF = np.inf


class Rows(NamedTuple):
    on_reward: Any
    on_values: Any
    played: Any

    @property
    def matrix(self) -> Any:
        return sparse.hstack([self.on_reward, self.on_values], format="csr")

    @property
    def lower(self) -> Any:
        return np.where(self.played, 0, -INF)

    def box(self, bound: float = 1) -> Any:
        return np.repeat([bound, INF], [self.on_reward.shape[1], self.on_values.shape[1]])


def rows(arrays: Arrays) -> list[Rows]:
    found, places = [], np.indices(arrays.reward.shape[1:]).reshape(len(arrays.policy) + 1, -1)
    for player, own in enumerate(arrays.policy):
        tables = (np.ones_like(own) if k == player else p for k, p in enumerate(arrays.policy))
        others = reduce(lambda a, b: (a[:, :, None] * b[:, None]).reshape(len(own), -1), tables)
        used = np.flatnonzero(others)
        row = places[0] * own.shape[1] + places[1 + player]
        mean = sparse.csr_array((others.flat[used], (row[used], used)), (own.size, others.size))
        here = sparse.eye_array(len(own), format="csr")[np.arange(own.size) // own.shape[1]]
        on_values = float(arrays.discount) * (mean @ arrays.transitions) - here
        found.append(Rows(mean, on_values, own.ravel() > 0))
    return found


def together(parts: list[Rows]) -> Rows:
    on_reward, on_values, played = zip(*parts)
    return Rows(*(sparse.block_diag(m, "csr") for m in (on_reward, on_values)), np.hstack(played))


class Model:
    """lower <= matrix @ x <= upper and low <= x <= high. Later objectives start warm."""

    def __init__(self, matrix: Any, lower: Any, upper: Any, low: Any, high: Any) -> None:
        matrix, (m, self.n) = sparse.csr_array(matrix), matrix.shape
        self.highs = highspy.Highs()
        method = "ipm" if m > 350 else "simplex"  # the quickest settings that we found
        for option in {"output_flag": False, "presolve": "off", "solver": method}.items():
            self.highs.setOptionValue(*option)
        self.highs.addVars(self.n, np.zeros(self.n) + low, np.zeros(self.n) + high)
        limits = np.zeros(m) + lower, np.zeros(m) + upper
        self.highs.addRows(m, *limits, matrix.nnz, matrix.indptr, matrix.indices, matrix.data)

    def maximize(self, weights: Any, first: int = 0) -> Any:
        """The best point for these weights on the columns from `first`."""
        cost = np.zeros(self.n)
        cost[first:][: np.size(weights)] = np.ravel(weights)
        self.highs.changeColsCost(self.n, np.arange(self.n), -cost)
        self.highs.run()
        self.highs.setOptionValue("solver", "simplex")
        return self.highs.getSolution().col_value


def bounded(own: Rows) -> Model:
    return Model(own.matrix, own.lower, 0, -own.box(), own.box())


def optimum(arrays: Arrays, weights: Any) -> object:
    return [bounded(own).maximize(w) for own, w in zip(rows(arrays), weights)]


def zero_sum_optimum(arrays: Arrays, weights: Any) -> object:
    """The last player's reward is minus the sum of the others'."""
    both, count, size = together(rows(arrays)), len(weights) - 1, weights[0].size
    rest = sparse.kron(np.vstack([np.eye(count), -np.ones(count)]), sparse.eye_array(size), "csr")
    own = both._replace(on_reward=both.on_reward @ rest)
    model = bounded(own)
    if count > 1:
        last = rest[count * size :]
        ends = np.ones(size)
        model.highs.addRows(size, -ends, ends, last.nnz, last.indptr, last.indices, last.data)
    return model.maximize(weights.ravel() @ rest)


def with_common_term(own: Rows, marked: Any, sign: int) -> Any:
    return sparse.hstack([own.matrix, sparse.csr_array(sign * marked[:, None].astype(float))])


def margin(arrays: Arrays) -> object:
    own = together(rows(arrays))
    box = np.append(own.box(), INF)
    model = Model(with_common_term(own, ~own.played, 1), own.lower, 0, -box, box)
    return model.maximize([1], len(box) - 1)


def value_rows(arrays: Arrays, parts: list[Rows]) -> Rows:
    """The advantages' averages under the policy, which are 0."""
    means = [
        sparse.csr_array((p.ravel(), np.arange(p.size), np.arange(len(p) + 1) * p.shape[1]))
        for p in arrays.policy
    ]
    played = np.ones(len(arrays.policy[0]), dtype=bool)
    return together([Rows(m @ r.on_reward, m @ r.on_values, played) for m, r in zip(means, parts)])


def with_slack(arrays: Arrays) -> Rows:
    """The value rows, marked as equations, and then all the advantages."""
    parts = rows(arrays)
    first, second = value_rows(arrays, parts), together(parts)
    stacked = (sparse.vstack(pair, format="csr") for pair in zip(first[:2], second[:2]))
    return Rows(*stacked, np.append(first.played, second.played & False))


def least_slack(arrays: Arrays) -> object:
    own = with_slack(arrays)
    known = own.on_reward @ arrays.reward.ravel()
    matrix = with_common_term(own._replace(on_reward=own.on_reward[:, :0]), ~own.played, -1)
    model = Model(matrix, own.lower - known, -known, -INF, INF)
    return model.maximize([-1], model.n - 1)


def over_features(arrays: Arrays, tables: Any, directions: Any) -> object:
    """With a slack of 1."""
    own = with_slack(arrays)
    own = own._replace(
        on_reward=sparse.csr_array(own.on_reward @ tables.reshape(len(tables), -1).T)
    )
    model = Model(own.matrix, own.lower, 1.0 * ~own.played, -INF, INF)
    return [model.maximize(direction) for direction in directions]


def nearest_1(arrays: Arrays) -> object:
    """The change of reward is p - q, with p, q >= 0."""
    found = []
    for own, centre in zip(rows(arrays), arrays.reward):
        known, counts = own.on_reward @ centre.ravel(), [2 * centre.size, len(centre)]
        matrix = sparse.hstack([own.on_reward, -own.on_reward, own.on_values])
        model = Model(matrix, own.lower - known, -known, np.repeat([0, -INF], counts), INF)
        found.append(model.maximize(-np.ones(counts[0])))
    return found


def nearest_inf(arrays: Arrays) -> object:
    """The largest s up to 1,000 such that s times the reward is within 1 of a member."""
    found = []
    for own, centre in zip(rows(arrays), arrays.reward):
        box = np.append(own.box(), 1e3)
        model = Model(
            with_common_term(own, own.on_reward @ centre.ravel(), 1), own.lower, 0, -box, box
        )
        found.append(model.maximize([1], len(box) - 1))
    return found


def projection(arrays: Arrays) -> object:
    """The nearest reward at which the support's advantages are 0."""
    found = []
    for own, centre in zip(rows(arrays), arrays.reward):
        on_reward, on_values = own.on_reward[own.played], own.on_values[own.played]
        matrix = sparse.block_array([[on_reward @ on_reward.T, on_values], [on_values.T, None]])
        right = np.append(on_reward @ centre.ravel(), np.zeros(len(centre)))
        found.append(splu(matrix.tocsc()).solve(right))
    return found


def each_advantage(arrays: Arrays, other: Arrays) -> object:
    """The most that each advantage of the other play can be over the bounded set."""
    found = []
    for player, (own, theirs) in enumerate(zip(rows(arrays), rows(other))):
        values = value_rows(replace(other, policy=[other.policy[player]]), [theirs])
        blocks = [[own.on_reward, own.on_values, None], [values.on_reward, None, values.on_values]]
        box = np.append(own.box(), np.full(len(values.played), INF))
        model = Model(sparse.block_array(blocks), np.append(own.lower, values.lower), 0, -box, box)
        objectives = sparse.hstack([theirs.on_reward, 0 * own.on_values, theirs.on_values], "csr")
        found += [model.maximize(row.toarray()) for row in objectives]
    return found
