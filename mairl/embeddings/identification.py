"""Whose episode is this? Identification from features, and the features to beat.

An agent is enrolled from a few episodes, and a query goes to the agent with the nearest mean.
Distances are taken after whitening by the covariance of features *within* an agent, so that
directions in which one agent's episodes differ among themselves count for little.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from mairl.embeddings.checks import Floats, Integers, generator, matrix, numbered, share
from mairl.embeddings.groups import in_parts, means_by, members, squared_distances
from verify.arguments import whole
from verify.errors import InputError, quoted


@dataclass(frozen=True)
class Scorer:
    """Takes enrolled episodes, their agents and queries, all by number, and scores each query
    for each agent."""

    score: Callable[[Integers, Integers, Integers], Floats]
    episodes: int


def whitening(features: Floats, agents: Iterable[Hashable], *, shrinkage: float = 0.05) -> Floats:
    """The symmetric matrix that makes the spread within an agent the same in all directions.

    The covariance is first moved by `shrinkage` towards a multiple of the identity.
    """
    rows = matrix(features, "features")
    _, codes = numbered(agents, len(rows), "agents")
    shrinkage = share(shrinkage, "shrinkage")
    residuals = rows - means_by(rows, codes)[codes]
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(rows))
    floor = max(shrinkage * variances.mean(), 1e-4 * rows.var(axis=0).mean()) or 1.0
    return (axes / np.sqrt((1 - shrinkage) * variances.clip(0) + floor)) @ axes.T


def _nearest_mean(features: Floats) -> Scorer:
    rows = matrix(features, "features")

    def score(enrolled: Integers, agents: Integers, queries: Integers) -> Floats:
        return -squared_distances(rows[queries], means_by(rows[enrolled], agents))

    return Scorer(score, len(rows))


def leave_one_out_error(rows: Floats, codes: Integers) -> float:
    """The share of episodes nearer to another agent's mean than to that of its agent's others."""
    _, codes, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    means = means_by(rows, codes)

    def credit(some: Integers) -> Floats:
        distances, size = squared_distances(rows[some], means), sizes[codes[some]]
        distances[np.arange(len(some)), codes[some]] *= (size / (size - 1)) ** 2
        return _credit(-distances, codes[some])

    return _error(credit, np.flatnonzero(sizes[codes] > 1))


def _error(credit: Callable[[Integers], Floats], queries: Integers) -> float:
    return float(1 - np.concatenate(list(map(credit, in_parts(queries)))).mean())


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
    scorer = features if isinstance(features, Scorer) else _nearest_mean(features)
    count = scorer.episodes
    names, codes = numbered(agents, count, "agents")
    _, against = numbered(range(count) if opponents is None else opponents, count, "opponents")
    shots, rng = whole(shots, "shots", 1), generator(seed)
    if len(names) < 2:
        raise InputError(
            f"identification needs two agents, but all episodes are by {quoted(names[0])}"
        )
    pairings, pairing = np.unique(codes * count + against, return_inverse=True)
    variety, own = np.bincount(pairings // count), members(codes)
    for code in np.flatnonzero(variety <= shots)[:1]:
        what = "episodes" if opponents is None else "opponents"
        raise InputError(
            f"agent {quoted(names[code])} has {variety[code]} {what}; "
            f"shots={shots} needs {shots + 1}"
        )

    def one_round() -> float:
        shuffled = np.concatenate(list(map(rng.permutation, own)))
        firsts = shuffled[np.sort(np.unique(pairing[shuffled], return_index=True)[1])]
        enrolled = firsts[(np.cumsum(variety) - variety)[:, None] + np.arange(shots)].ravel()
        return _error(
            lambda some: _credit(scorer.score(enrolled, codes[enrolled], some), codes[some]),
            np.flatnonzero(~np.isin(pairing, pairing[enrolled])),
        )

    return float(np.mean([one_round() for _ in range(whole(rounds, "rounds", 1))]))
