"""Draws the groups of episodes that the losses compare."""

from __future__ import annotations

import numpy as np

from mairl.embeddings.checks import Integers
from mairl.embeddings.episodes import Steps
from mairl.embeddings.losses import Batch


class Sampler:
    """Batches from the `chosen` episodes, in which every agent is equally likely.

    A step repeated within an episode is stored once, with its count, so a tabular episode of any
    length costs at most states x actions rows. An episode with more than `width` distinct steps
    gives a stratified sample of them.
    """

    def __init__(self, steps: Steps, agents: Integers, chosen: Integers, width: int) -> None:
        episode = steps.episode
        table = np.column_stack([episode, steps.observations, steps.actions]).astype(
            np.float64, "C"
        )
        keys = table.view(np.dtype((np.void, table.strides[0]))).ravel()
        _, rows, counts = np.unique(keys, return_index=True, return_counts=True)
        order = np.argsort(rows)
        self._steps, self._rows = steps, rows[order]
        self._counts = counts[order].astype(np.float32)
        self._lengths = np.bincount(episode[self._rows])
        self._starts = np.cumsum(self._lengths) - self._lengths
        self._width = min(width, int(self._lengths.max()))
        self._episodes = chosen[np.argsort(agents[chosen], kind="stable")]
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
