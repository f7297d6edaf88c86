"""Features of an episode that need no training, against which embeddings are judged."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mairl.embeddings.checks import Floats, Integers, generator
from mairl.embeddings.clustering import kmeans
from mairl.embeddings.episodes import Episodes, Space, Steps, coded
from mairl.embeddings.groups import squared_distances, sums_by
from mairl.embeddings.identification import Scorer
from mairl.embeddings.networks import Array
from verify.arguments import whole

_STEPS_FOR_CELLS = 5000
_PSEUDO_COUNT = 0.5


@dataclass(frozen=True, eq=False)
class Baselines:
    """Continuous observations and actions are counted by their nearest k-means centre."""

    observations: Space
    actions: Space
    centres: tuple[Floats | None, Floats | None]

    @classmethod
    def fitted(
        cls, episodes: Episodes, *, cells: int = 16, action_cells: int = 6, seed: int = 0
    ) -> Baselines:
        raw = Steps.of(episodes)
        observations = Space.fitted("observations", raw.observations)
        actions = Space.fitted("actions", raw.actions)
        steps = coded(raw, observations, actions)
        rows = generator(seed).permutation(len(steps.actions))[:_STEPS_FOR_CELLS]

        def centres(values: Array, count: int) -> Floats | None:
            if values.ndim == 1:
                return None
            return kmeans(values[rows], min(count, len(rows)), restarts=1, seed=seed)[0]

        return cls(
            observations,
            actions,
            (
                centres(steps.observations, whole(cells, "cells", 1)),
                centres(steps.actions, whole(action_cells, "action_cells", 1)),
            ),
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """How many states and actions are counted."""
        spaces = (self.observations, self.actions)
        return tuple(s.size if c is None else len(c) for s, c in zip(spaces, self.centres))

    def mean_features(self, episodes: Episodes) -> Floats:
        """The mean observation and the mean action: one-hot if discrete, else standardised."""
        steps = coded(Steps.of(episodes), self.observations, self.actions)
        totals = [
            _tally(steps, values, space.size) if space.discrete else sums_by(values, steps.episode)
            for space, values in (
                (self.observations, steps.observations),
                (self.actions, steps.actions),
            )
        ]
        return np.hstack(totals) / steps.lengths[:, None]

    def counts(self, episodes: Episodes) -> Floats:
        """How often each action was taken in each state, flattened to a row per episode."""
        steps = coded(Steps.of(episodes), self.observations, self.actions)
        states, actions = (
            values if centres is None else squared_distances(values, centres).argmin(axis=1)
            for values, centres in zip((steps.observations, steps.actions), self.centres)
        )
        return _tally(steps, states * self.shape[1] + actions, self.shape[0] * self.shape[1])

    def frequencies(self, episodes: Episodes) -> Floats:
        """The counts as smoothed frequencies within each state."""
        return self._smoothed(self.counts(episodes))

    def scorer(self, episodes: Episodes) -> Scorer:
        """Identifies by the likelihood of a query under each agent's smoothed frequencies."""
        counts = self.counts(episodes)

        def score(enrolled: Integers, agents: Integers, queries: Integers) -> Floats:
            return counts[queries] @ np.log(self._smoothed(sums_by(counts[enrolled], agents))).T

        return Scorer(score, len(counts))

    def _smoothed(self, counts: Floats) -> Floats:
        table = counts.reshape(-1, *self.shape) + _PSEUDO_COUNT
        return (table / table.sum(axis=2, keepdims=True)).reshape(counts.shape)


def _tally(steps: Steps, values: Integers, size: int) -> Floats:
    counts = np.bincount(steps.episode * size + values, minlength=len(steps) * size)
    return counts.reshape(len(steps), size).astype(np.float64)
