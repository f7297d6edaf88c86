"""The episode encoder.

With mean pooling, f(e) is the mean over the steps of an MLP φ(o, a). With weighted pooling, each
coordinate k has its own weight on a step, learnt from the observation alone:

    f_k(e) = Σ_t w_k(o_t) φ_k(o_t, a_t) / Σ_t w_k(o_t)

A coordinate can then say what the agent does *in* some situation, however often its opponent
brought that situation about. A plain mean confounds the two.

Either way f is a ratio of two sums. Adding the sums of several episodes embeds them together, as
if they were one long episode.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from mairl.embeddings.episodes import Space, Steps
from mairl.embeddings.networks import (
    Array,
    Network,
    forward,
    last_hidden,
    namespace,
    new_network,
    output,
)

Networks = dict[str, Network]  # "encoder", "decoder" and, for weighted pooling, "weigher"

_LARGEST_LOG_WEIGHT = 4.0


def new_weigher(rng: np.random.Generator, observations: Space, hidden: int, size: int) -> Network:
    """Discrete observations are dealt out among the coordinates, and each starts by watching its
    own. From even weights, descent often fails to find a rare state among the common ones."""
    weigher = new_network(rng, (observations.size,), (hidden,), size)
    if observations.discrete:
        piles = np.arange(min(observations.size, hidden, size))
        weigher["input0"][:, piles] = np.arange(observations.size)[:, None] % len(piles) == piles
        watches = piles[:, None] == np.arange(size) % len(piles)
        weigher["output"][piles] = _LARGEST_LOG_WEIGHT * (2 * watches - 1)
    return weigher


def ratio(sums: Array) -> Array:
    """f from its sums, [..., numerator or denominator, coordinate]."""
    return sums[..., 0, :] / sums[..., 1, :]


def _sums(
    networks: Networks, observations: Array, actions: Array, total: Callable[[Array], Array]
) -> Array:
    encoder = networks["encoder"]
    hidden = last_hidden(encoder, observations, actions)
    xp = namespace(hidden)
    if "weigher" not in networks:  # the last layer is linear, so it can follow the mean
        steps = total(xp.ones_like(hidden[..., :1]))
        means = output(encoder, total(hidden) / steps)
        return xp.stack([means, xp.ones_like(means)], axis=-2) * steps[..., None]
    scores = forward(networks["weigher"], observations)
    weights = xp.exp(_LARGEST_LOG_WEIGHT * xp.tanh(scores / _LARGEST_LOG_WEIGHT))
    return xp.stack([total(weights * output(encoder, hidden)), total(weights)], axis=-2)


def padded_sums(networks: Networks, observations: Array, actions: Array, counts: Array) -> Array:
    """The sums of episodes in rows of equal length; a step counts `counts` times, padding 0."""
    return _sums(networks, observations, actions, lambda x: (x * counts[..., None]).sum(axis=-2))


def episode_sums(networks: Networks, steps: Steps) -> Array:
    """The sums of coded episodes of any lengths, in NumPy."""
    sums = np.zeros((len(steps), 2, len(networks["encoder"]["output_bias"])))
    for observations, actions, episodes, counts in steps.blocks():
        sums[episodes] += _sums(networks, observations, actions, counts.dot)
    return sums
