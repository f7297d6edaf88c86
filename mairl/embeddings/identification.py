"""Whose episode is this? Identification from features, and the features to beat.

An agent is enrolled from a few episodes, and a query goes to the agent with the nearest mean.
Distances are taken after whitening by the covariance of features *within* an agent, so that
directions in which one agent's episodes differ among themselves count for little.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable

import numpy as np

from mairl.embeddings.checks import Floats, Integers, generator, matrix, numbered
from verify.arguments import whole
from verify.errors import InputError

# (enrolled episodes, their agents, query episodes), all by number -> a score per query and agent
Scorer = Callable[[Integers, Integers, Integers], Floats]


def sums_by(rows: Floats | Integers, codes: Integers) -> Floats:
    totals = np.zeros((codes.max() + 1, *rows.shape[1:]))
    np.add.at(totals, codes, rows)
    return totals


def means_by(rows: Floats, codes: Integers) -> Floats:
    return sums_by(rows, codes) / np.maximum(np.bincount(codes), 1)[:, None]


def squared_distances(rows: Floats, centres: Floats) -> Floats:
    rows, centres = rows - centres.mean(axis=0), centres - centres.mean(axis=0)
    squares = (rows**2).sum(axis=1)[:, None] - 2 * rows @ centres.T + (centres**2).sum(axis=1)
    return np.maximum(squares, 0)


def whitening(features: Floats, agents: Iterable[Hashable], *, shrinkage: float = 0.05) -> Floats:
    """The symmetric matrix that makes the spread within an agent the same in all directions.

    The covariance is first moved by `shrinkage` towards a multiple of the identity.
    """
    rows = matrix(features, "features")
    _, codes = numbered(agents, len(rows), "agents")
    residuals = rows - means_by(rows, codes)[codes]
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(rows))
    floor = max(shrinkage * variances.mean(), 1e-4 * rows.var(axis=0).mean()) or 1.0
    return (axes / np.sqrt((1 - shrinkage) * variances.clip(0) + floor)) @ axes.T


def _nearest_mean(rows: Floats) -> Scorer:
    def score(enrolled: Integers, agents: Integers, queries: Integers) -> Floats:
        return -squared_distances(rows[queries], means_by(rows[enrolled], agents))

    return score


def leave_one_out_error(rows: Floats, codes: Integers) -> float:
    """The share of episodes nearer to another agent's mean than to that of its agent's others."""
    _, codes, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    distances = squared_distances(rows, means_by(rows, codes))
    own, size = (np.arange(len(rows)), codes), sizes[codes]
    distances[own] *= (size / np.maximum(size - 1, 1)) ** 2
    return float(1 - _credit(-distances, codes)[size > 1].mean())


def _credit(scores: Floats, truth: Integers) -> Floats:
    """1 for a right answer; a tie among k agents that includes the right one earns 1/k."""
    best = scores == scores.max(axis=1, keepdims=True)
    return best[np.arange(len(truth)), truth] / best.sum(axis=1)


def identification_error(
    features: Floats | Scorer,
    agents: Iterable[Hashable],
    *,
    opponents: Iterable[Hashable] | None = None,
    shots: int = 5,
    rounds: int = 20,
    seed: int = 0,
) -> float:
    """The share of single episodes given to the wrong agent, over `rounds` random enrolments.

    `features` has a row per episode, or is the `scorer` of a model or of the baselines.
    Each agent is enrolled from `shots` episodes. With `opponents`, these are against different
    opponents, and no query is against one of them: recognising the opponent earns nothing.
    """
    if callable(features):
        agents = list(agents)
        scorer, count = features, len(agents)
    else:
        rows = matrix(features, "features")
        scorer, count = _nearest_mean(rows), len(rows)
    names, codes = numbered(agents, count, "agents")
    _, groups = numbered(range(count) if opponents is None else opponents, count, "opponents")
    shots, rng = whole(shots, "shots", 1), generator(seed)
    if len(names) < 2:
        raise InputError(f"identification needs two agents, but all episodes are by {names[0]!r}")
    errors = []
    for _ in range(whole(rounds, "rounds", 1)):
        enrolled: list[int] = []
        asked = np.ones(count, dtype=bool)
        for code, name in enumerate(names):
            own = rng.permutation(np.flatnonzero(codes == code))
            firsts = np.sort(np.unique(groups[own], return_index=True)[1])
            if len(firsts) <= shots:
                what = "episodes" if opponents is None else "opponents"
                raise InputError(
                    f"agent {name!r} has {len(firsts)} {what}; shots={shots} needs {shots + 1}"
                )
            enrolled.extend(own[firsts[:shots]])
            asked[own] = ~np.isin(groups[own], groups[own[firsts[:shots]]])
        scores = scorer(np.array(enrolled), codes[enrolled], np.flatnonzero(asked))
        errors.append(1 - _credit(scores, codes[asked]).mean())
    return float(np.mean(errors))
