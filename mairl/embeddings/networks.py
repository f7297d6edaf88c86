"""Multilayer perceptrons and action distributions.

Every function here takes NumPy or JAX arrays alike, so the code that is differentiated in
training is the code that runs afterwards, when JAX is not needed.

A network is a flat dictionary of arrays. Its first layer has one matrix per input, which equals
one matrix on the concatenated inputs; an integer input picks a row, which equals one-hot coding.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

Array = Any  # of NumPy or of JAX
Network = dict[str, Array]

# Without a floor, imitating a deterministic agent has no optimum.
_LEAST_LOG_DEVIATION = -4.0


def namespace(*arrays: Array) -> Any:
    """`jax.numpy` if any of the arrays belongs to JAX, else `numpy`."""
    for array in arrays:
        if not isinstance(array, np.ndarray | np.generic | list | tuple):
            return array.__array_namespace__()
    return np


def new_network(
    rng: np.random.Generator,
    inputs: Sequence[int],
    hidden: Sequence[int],
    outputs: int,
    *,
    output_scale: float = 1.0,
) -> Network:
    def weights(rows: int, columns: int, variance: float) -> Array:
        return rng.normal(0, math.sqrt(variance), (rows, columns)).astype(np.float32)

    first = 1 / min(sum(inputs), 32)  # a wide input is usually one-hot, with few entries active
    network = {f"input{k}": weights(size, hidden[0], first) for k, size in enumerate(inputs)}
    for k, size in enumerate(hidden):
        network[f"bias{k}"] = np.zeros(size, np.float32)
        if k:
            network[f"layer{k}"] = weights(hidden[k - 1], size, 2 / hidden[k - 1])
    network["output"] = weights(hidden[-1], outputs, output_scale**2 / hidden[-1])
    network["output_bias"] = np.zeros(outputs, np.float32)
    return network


def _product(x: Array, weights: Array) -> Array:
    if x.dtype.kind == "i":
        return weights[x]
    flat = x.reshape(-1, x.shape[-1]) @ weights  # one matrix product, not a stack of small ones
    return flat.reshape(*x.shape[:-1], weights.shape[-1])


def last_hidden(network: Network, *inputs: Array) -> Array:
    """The last ReLU layer. The inputs broadcast against each other."""
    xp = namespace(network["bias0"], *inputs)
    h = network["bias0"]
    for k, x in enumerate(inputs):
        h = h + _product(x, network[f"input{k}"])
    h, k = xp.maximum(h, 0), 1
    while f"layer{k}" in network:
        h = xp.maximum(_product(h, network[f"layer{k}"]) + network[f"bias{k}"], 0)
        k += 1
    return h


def output(network: Network, hidden: Array) -> Array:
    return _product(hidden, network["output"]) + network["output_bias"]


def forward(network: Network, *inputs: Array) -> Array:
    return output(network, last_hidden(network, *inputs))


def log_softmax(logits: Array) -> Array:
    xp = namespace(logits)
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - xp.log(xp.exp(shifted).sum(axis=-1, keepdims=True))


def sigmoid(x: Array) -> Array:
    return (1 + namespace(x).tanh(x / 2)) / 2


def _log_deviation(policy: Network) -> Array:
    return namespace(policy["log_deviation"]).maximum(policy["log_deviation"], _LEAST_LOG_DEVIATION)


def log_probability(policy: Network, outputs: Array, actions: Array) -> Array:
    """log π(a): a Gaussian about `outputs` if the network has a deviation, else their softmax."""
    if "log_deviation" not in policy:
        chosen = actions[..., None] == np.arange(outputs.shape[-1])
        return (log_softmax(outputs) * chosen).sum(axis=-1)
    log_deviation = _log_deviation(policy)
    errors = (actions - outputs) * namespace(log_deviation).exp(-log_deviation)
    return (-(errors**2) / 2 - log_deviation - math.log(2 * math.pi) / 2).sum(axis=-1)


def entropy(policy: Network, outputs: Array) -> Array:
    if "log_deviation" in policy:
        return (_log_deviation(policy) + math.log(2 * math.pi * math.e) / 2).sum()
    logs = log_softmax(outputs)
    return -(namespace(logs).exp(logs) * logs).sum(axis=-1)


def draw(policy: Network, outputs: Array, rng: np.random.Generator) -> Array:
    if "log_deviation" not in policy:
        return np.argmax(outputs + rng.gumbel(size=outputs.shape), axis=-1)
    noise = rng.standard_normal(outputs.shape, dtype=np.float32)
    return outputs + np.exp(_log_deviation(policy)) * noise
