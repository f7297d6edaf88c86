"""The kinds of agent among discrete episodes.

Each agent is of one kind, and each kind plays one policy π_k(a | s). With n_i(s, a) the counts of
agent i and w_k the share of kind k, the likelihood is

    Π_i Σ_k w_k Π_{s,a} π_k(a | s)^n_i(s,a)

Expectation-maximisation, or k-means on embeddings, proposes partitions of the agents. The one
kept has the highest probability after integrating w and π out under Dirichlet(1/2) priors, which
also decides how many kinds there are, and charges nothing for states that a kind never visits.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import gammaln, logsumexp, xlogy

from mairl.embeddings.checks import Floats, Integers, generator, numbered, require
from mairl.embeddings.clustering import kmeans
from mairl.embeddings.episodes import Episodes, Space, Steps, coded
from mairl.embeddings.groups import sums_by
from mairl.embeddings.model import Model
from mairl.embeddings.networks import log_softmax
from verify.arguments import whole
from verify.errors import InputError

MOST_KINDS = 12  # that are tried, unless their number is given
_PRIOR, _RESTARTS, _MOST_ROUNDS, _TOLERANCE = 0.5, 8, 200, 1e-3
_PULLS = (2, 10, 50, 250)  # of an agent's forecast towards its kind's policy, in observations


@dataclass(frozen=True, eq=False)
class Kinds:
    """A partition of agents. Kinds are numbered from 0, the largest first."""

    agents: tuple[Hashable, ...] = field(repr=False)
    labels: Integers = field(repr=False)
    certainty: Floats = field(repr=False)  # the posterior chance of each label, were the fit right
    counts: Integers = field(repr=False)  # [kind, state, action]
    sizes: tuple[int, ...]
    scores: dict[int, float] = field(repr=False)  # log probability, by the number of kinds

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def policies(self) -> Floats:
        """Each kind's action frequencies, [kind, state, action]; nan in a state never visited."""
        visits = self.counts.sum(axis=2, keepdims=True)
        return self.counts / np.where(visits, visits, np.nan)

    def members(self, kind: int, *, certainty: float = 0.0) -> list[Hashable]:
        chosen = (self.labels == kind) & (self.certainty >= certainty)
        return [self.agents[k] for k in np.flatnonzero(chosen)]


class Tallies:
    """Each agent's counts, as a sparse matrix [agent, (state, action)]."""

    def __init__(
        self, agents: Integers, states: Integers, actions: Integers, shape: tuple[int, int, int]
    ) -> None:
        self.n_agents, self.shape = shape[0], shape[1:]
        self.visited, states = np.unique(states, return_inverse=True)
        self.matrix = sparse.csr_array(
            (np.ones(len(agents)), (agents, states * shape[2] + actions)),
            shape=(shape[0], len(self.visited) * shape[2]),
        )
        self._transposed = self.matrix.T

    def pooled(self, weights: Floats) -> Floats:
        """[kind, visited state, action], from each agent's weight in each kind."""
        return (self._transposed @ weights).T.reshape(weights.shape[1], -1, self.shape[1])

    def log_likelihoods(self, weights: Floats) -> Floats:
        """[agent, kind], under the smoothed policies that `weights` give."""
        counts = self.pooled(weights) + _PRIOR
        logs = np.log(counts / counts.sum(axis=2, keepdims=True))
        return self.matrix @ logs.reshape(len(logs), -1).T

    def posterior(self, weights: Floats) -> Floats:
        shares = np.log(weights.sum(axis=0) + _PRIOR)
        return np.exp(log_softmax(self.log_likelihoods(weights) + shares))

    def score(self, labels: Integers) -> float:
        """The log probability of the counts and the partition."""
        sizes = np.bincount(labels)
        namings = gammaln(len(sizes) + 1)
        return _log_marginal(self.pooled(_one_hot(labels))) + _log_marginal(sizes) + namings

    def saturated(self) -> Floats:
        """Each agent's log-likelihood under its own frequencies."""
        entries = self.matrix.tocoo()
        rows = entries.row.astype(np.int64) * len(self.visited) + entries.col // self.shape[1]
        visit = np.unique(rows, return_inverse=True)[1]
        terms = xlogy(entries.data, entries.data / np.bincount(visit, entries.data)[visit])
        return np.bincount(entries.row, terms, self.n_agents).astype(np.float64)


def _log_marginal(counts: Any, prior: Any = _PRIOR) -> float:
    """Of sequences with these counts along the last axis, under a Dirichlet prior."""
    prior = np.broadcast_to(prior, counts.shape)
    cells, total = (gammaln(counts + prior) - gammaln(prior)).sum(), prior.sum(axis=-1)
    return float(cells - (gammaln(counts.sum(axis=-1) + total) - gammaln(total)).sum())


def log_evidence_of_differences(earlier: Integers, later: Integers, states: Integers) -> float:
    """log E, where E reaches 1/δ with chance at most δ if all the agents play one policy.

    Each row of the counts is one agent at one of `states`. E is the probability of the `later`
    counts when each agent has its own policy, forecast from the `earlier` ones, over their
    likelihood under the single policy that fits them best. It is bounded by a likelihood-ratio
    martingale, so Ville's inequality applies however the states came about.
    """
    if not later.any():
        return 0.0
    common, pooled = sums_by(earlier, states) + _PRIOR, sums_by(later, states)
    common /= common.sum(axis=1, keepdims=True)
    best = xlogy(pooled, pooled / np.maximum(pooled.sum(axis=1, keepdims=True), 1)).sum()
    forecasts = [_log_marginal(later, earlier + pull * common[states]) for pull in _PULLS]
    return float(logsumexp(forecasts) - np.log(len(_PULLS)) - best)


def _one_hot(labels: Integers) -> Floats:
    return np.eye(labels.max() + 1)[labels]


def _fitted(tallies: Tallies, count: int, rng: np.random.Generator) -> Iterator[Integers]:
    """Partitions from EM. Each start picks agents that the earlier picks explain badly."""
    ceiling = tallies.saturated()
    for _ in range(_RESTARTS if count > 1 else 1):
        weights: Floats = np.zeros((tallies.n_agents, count))
        misfit = np.ones(tallies.n_agents)
        for kind in range(count):
            weights[rng.choice(len(misfit), p=misfit / misfit.sum()), kind] = 1
            best = tallies.log_likelihoods(weights[:, : kind + 1]).max(axis=1)
            misfit = (ceiling - best) ** 2 + 1e-9
        for _ in range(_MOST_ROUNDS):
            weights, before = tallies.posterior(weights), weights
            if np.abs(weights - before).max() < _TOLERANCE:
                break
        yield weights.argmax(axis=1)


def largest_first(labels: Integers) -> Integers:
    _, first, codes, sizes = np.unique(
        labels, return_index=True, return_inverse=True, return_counts=True
    )
    return np.argsort(np.lexsort((first, -sizes)))[codes]


def partition(
    tallies: Tallies,
    names: Iterable[Hashable],
    *,
    kinds: int | None,
    embeddings: Floats | None,
    seed: int,
) -> Kinds:
    """The most probable partition found. `embeddings`, if given, has a row per agent."""
    rng = generator(seed)
    best: dict[int, tuple[float, Integers]] = {}
    if kinds is not None and (kinds := whole(kinds, "kinds", 1)) > tallies.n_agents:
        raise InputError(f"kinds is {kinds}, but there are only {tallies.n_agents} agents to sort")
    tried = range(1, min(MOST_KINDS, tallies.n_agents) + 1) if kinds is None else [kinds]
    for count in tried:
        if embeddings is None:
            proposals = _fitted(tallies, count, rng)
        else:
            proposals = iter([kmeans(embeddings, count, seed=seed)[1]])
        for labels in map(largest_first, proposals):
            found = (tallies.score(labels), labels)
            number = int(labels.max()) + 1  # a kind may end up empty
            best[number] = max(best.get(number, found), found, key=lambda pair: pair[0])
        leader = max(best, key=lambda number: best[number][0]) if kinds is None else max(best)
        if count >= leader + 3:
            break
    labels = best[leader][1]
    weights = _one_hot(labels)
    counts = np.zeros((leader, *tallies.shape), dtype=np.int64)
    counts[:, tallies.visited] = tallies.pooled(weights)
    certainty = tallies.posterior(weights)[np.arange(len(labels)), labels]
    scores = {number: float(best[number][0]) for number in sorted(best)}
    return Kinds(
        tuple(names), labels, certainty, counts, tuple(np.bincount(labels).tolist()), scores
    )


def find_kinds(
    episodes: Episodes,
    agents: Iterable[Hashable],
    *,
    kinds: int | None = None,
    model: Model | None = None,
    n_observations: int | None = None,
    n_actions: int | None = None,
    seed: int = 0,
) -> Kinds:
    """Sort agents into kinds from their episodes of numbered states and actions.

    `kinds` fixes their number, though fewer come back if the agents are too much alike.
    With a `model`, agents are grouped by their embeddings; without one, JAX is not needed.
    """
    raw = Steps.of(episodes)
    names, codes = numbered(agents, len(raw), "agents")
    states = Space.fitted("observations", raw.observations, categories=n_observations)
    actions = Space.fitted("actions", raw.actions, categories=n_actions)
    for space in (states, actions):
        if not space.discrete:
            raise InputError(
                f"kinds have tabular policies: give the {space.name} as integers from 0"
            )
    steps = coded(raw, states, actions)
    shape = (len(names), states.size, actions.size)
    tallies = Tallies(codes[steps.episode], steps.observations, steps.actions, shape)
    embeddings = None
    if model is not None:
        require(model, Model, "model")
        embeddings = np.stack(list(model.embed_agents(raw.episodes(), codes).values()))
    return partition(tallies, names, kinds=kinds, embeddings=embeddings, seed=seed)
