"""Draws the groups of episodes that the losses compare."""

from __future__ import annotations

import numpy as np

from mairl.embeddings.checks import Integers
from mairl.embeddings.episodes import Steps
from mairl.embeddings.losses import Batch


class Sampler:
    """Batches from the `chosen` episodes, in which every agent is equally likely.

    A tabular episode's repeated steps are stored once, with their count, so at any length it
    costs at most states x actions rows. An episode with more than `width` rows gives a stratified
    sample of them.
    """

    def __init__(self, steps: Steps, agents: Integers, chosen: Integers, width: int) -> None:
        steps, agents = steps.select(chosen), agents[chosen]
        episode = steps.episode
        rows, counts = np.arange(len(episode)), np.ones(len(episode), np.int64)
        if steps.is_tabular:
            columns = (episode, steps.observations, steps.actions)
            keys = np.ravel_multi_index(columns, [column.max() + 1 for column in columns])
            _, rows, counts = np.unique(keys, return_index=True, return_counts=True)
        self._steps, self._rows, self._counts = steps, rows, counts.astype(np.float32)
        self._lengths = np.bincount(episode[rows])
        self._starts = np.cumsum(self._lengths) - self._lengths
        self._width = min(width, int(self._lengths.max()))
        self._episodes = np.argsort(agents, kind="stable")
        _, self._first, self._sizes = np.unique(
            agents[self._episodes], return_index=True, return_counts=True
        )

    def draw(self, groups: int, members: int, rng: np.random.Generator) -> Batch:
        agents = np.resize(rng.permutation(len(self._sizes)), groups)
        sizes, member = self._sizes[agents], np.arange(members)[:, None]
        picks: Integers = np.zeros((members, groups), dtype=int)
        for k in range(members):  # without replacement: step over the earlier picks
            picks[k] = rng.integers(np.maximum(sizes - k, 1))
            for earlier in np.sort(picks[:k], axis=0):
                picks[k] += picks[k] >= earlier
        episodes = self._episodes[self._first[agents] + picks % sizes]

        lengths, slots = self._lengths[episodes][..., None], np.arange(self._width)
        low, high = slots * lengths // self._width, (slots + 1) * lengths // self._width
        spread = low + (rng.random(low.shape) * (high - low)).astype(int)
        is_long = lengths > self._width
        places = self._starts[episodes][..., None] + np.where(is_long, spread, slots % lengths)
        counts = self._counts[places] * np.where(is_long, high - low, slots < lengths)
        rows = self._rows[places]
        return Batch(
            self._steps.observations[rows],
            self._steps.actions[rows],
            counts.astype(np.float32),
            agents.astype(np.int32),
            (member < sizes).astype(np.float32),
        )
