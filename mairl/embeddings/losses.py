"""The losses of Grover et al. (2018).

Take distinct episodes e+ and e* of one agent and an episode e- of another, and let p = f(e+),
r = f(e*), n = f(e-).

    imitation        L = -mean over (o, a) in e+ of log π(a | o, r)
    identification   d = (1 + exp(|r - n| - |r - p|))^-2
    hybrid           L + λ d

A batch holds groups of episodes, each by one agent. Each episode serves as e+, the rest of its
group together as e*, and every episode of another agent as e-. That averages many triplets for
the price of embedding each episode once. With groups of two, e* is one episode, as published.
"""

from __future__ import annotations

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
    return namespace(x, y).sqrt(((x - y) ** 2).sum(axis=-1) + _SMOOTHING)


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


def _identification(batch: Batch, own: Array, references: Array, usable: Array) -> Array:
    losses = triplet_loss(references[:, :, None, None], own[:, :, None, None], own)
    strangers = (batch.agents[:, None, None] != batch.agents) * batch.present
    return _mean(losses, usable[:, :, None, None] * strangers)


def both_losses(networks: Networks, batch: Batch) -> tuple[Array, Array]:
    """The batch's mean imitation loss and mean identification loss."""
    own, references, usable = _embedded(networks, batch)
    imitation = _mean(imitation_loss(networks["decoder"], *batch[:3], references), usable)
    return imitation, _identification(batch, own, references, usable)


def weighted_loss(networks: Networks, job: tuple[Batch, float]) -> Array:
    """L + λ d. With λ as data, one compilation serves imitation and every hybrid."""
    batch, weight = job
    imitation, identification = both_losses(networks, batch)
    return imitation + weight * identification


def identification_loss(networks: Networks, job: tuple[Batch, float]) -> Array:
    batch, _ = job
    return _identification(batch, *_embedded(networks, batch))
