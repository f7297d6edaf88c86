"""The losses of Grover et al. (2018).

Take distinct episodes e+ and e* of one agent and an episode e- of another, and let p = f(e+),
r = f(e*), n = f(e-).

    imitation        L = -mean over (o, a) in e+ of log π(a | o, r)
    identification   d = (1 + exp(|r - n| - |r - p|))^-2
    hybrid           L + λ d

A batch holds groups of episodes, each by one agent. Each episode serves as e+, the rest of its
group together as e*, and every episode of another agent as e-. That averages many triplets for
the price of embedding each episode once. With groups of two, e* is one episode, as published.

Most triplets soon become easy, and d then has little gradient. The softmax contrast replaces it by

    log(1 + Σ over all e- of exp(|r - p| - |r - n|))

in which the nearest strangers count most (Sohn, 2016).
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mairl.embeddings.encoder import Networks, padded_sums, ratio
from mairl.embeddings.networks import Array, Network, forward, log_probability, namespace, sigmoid

_SMOOTHING = 1e-12  # the norm has no gradient at 0


class Batch(NamedTuple):
    """Padded episodes, [member of a group, group, step, ...]."""

    observations: Array
    actions: Array
    counts: Array  # of each step; 0 for padding
    agents: Array  # [group]
    present: Array  # [member, group]; 0 where an agent has too few episodes to fill its group


def _distance(x: Array, y: Array) -> Array:
    xp = namespace(x, y)
    return xp.sqrt(((xp.asarray(x) - xp.asarray(y)) ** 2).sum(axis=-1) + _SMOOTHING)


def triplet_loss(reference: Array, positive: Array, negative: Array) -> Array:
    """d for embeddings along the last axis; the other axes broadcast."""
    return sigmoid(_distance(reference, positive) - _distance(reference, negative)) ** 2


def imitation_loss(
    decoder: Network, observations: Array, actions: Array, counts: Array, embeddings: Array
) -> Array:
    """L for each padded episode, given the embedding on which to condition the decoder."""
    outputs = forward(decoder, observations, embeddings[..., None, :])
    logs = log_probability(decoder, outputs, actions)
    return -(logs * counts).sum(axis=-1) / counts.sum(axis=-1)


def _mean(values: Array, weights: Array) -> Array:
    weights = namespace(values).broadcast_to(weights, values.shape)
    return (values * weights).sum() / namespace(values).maximum(weights.sum(), 1)


def _embedded(networks: Networks, batch: Batch) -> tuple[Array, Array, Array]:
    """Each episode's p and r, and whether it has an r: a lone episode serves only as e-."""
    sums = padded_sums(networks, *batch[:3])
    xp, itself = namespace(sums), np.eye(len(sums), dtype=np.float32)[..., None]
    partners = (1 - itself) * batch.present  # [member, other member, group]
    partnered = xp.minimum(partners.sum(axis=1), 1)
    others = xp.einsum("mog,ogsk->mgsk", partners + itself * (1 - partnered), sums)
    return ratio(sums), ratio(others), partnered * batch.present


def _identification(
    contrast: str, batch: Batch, own: Array, references: Array, usable: Array
) -> Array:
    anchors, positives = references[:, :, None, None], own[:, :, None, None]
    strangers = (batch.agents[:, None, None] != batch.agents) * batch.present
    if contrast == "triplet":
        return _mean(triplet_loss(anchors, positives, own), usable[:, :, None, None] * strangers)
    xp = namespace(own)
    leads = (_distance(anchors, positives) - _distance(anchors, own)) * strangers
    most = xp.maximum(leads.max(axis=(2, 3)), 0)  # taken out, so that nothing overflows
    terms = (xp.exp(leads - most[:, :, None, None]) * strangers).sum(axis=(2, 3))
    return _mean(most + xp.log(xp.exp(-most) + terms), usable)


@dataclass(frozen=True)
class Losses:
    """The losses under one contrast. Equal values share their compiled code."""

    contrast: str = "triplet"
    imitates: bool = True

    def both(self, networks: Networks, batch: Batch) -> tuple[Array, Array]:
        """The batch's mean imitation loss and mean identification loss."""
        own, references, usable = _embedded(networks, batch)
        imitation = _mean(imitation_loss(networks["decoder"], *batch[:3], references), usable)
        return imitation, _identification(self.contrast, batch, own, references, usable)

    def total(self, imitation: Array, identification: Array, weight: float) -> Array:
        return imitation + weight * identification if self.imitates else identification

    def __call__(self, networks: Networks, job: tuple[Batch, float]) -> Array:
        """With λ as data, one compilation serves imitation and every hybrid."""
        batch, weight = job
        return self.total(*self.both(networks, batch), weight)
