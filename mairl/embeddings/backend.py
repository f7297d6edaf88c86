"""The one door to JAX and optax. Only training needs them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

try:
    import jax
    import optax
except ImportError as error:
    raise ImportError(
        "training needs JAX and optax: pip install '.[embeddings]' in a clone", name=error.name
    ) from None

Loss = Callable[[Any, Any], Any]
_LARGEST_GRADIENT = 5.0
_ADAM = optax.chain(optax.clip_by_global_norm(_LARGEST_GRADIENT), optax.scale_by_adam())
_start = jax.jit(_ADAM.init)


@functools.cache
def compiled(function: Callable[..., Any], *fixed: Any) -> Callable[..., Any]:
    return jax.jit(functools.partial(function, *fixed))


@functools.cache
def _stepper(loss: Loss) -> Callable[..., Any]:
    def step(parameters: Any, state: Any, batch: Any, rate: float) -> tuple[Any, Any]:
        direction, state = _ADAM.update(jax.grad(loss)(parameters, batch), state)
        return jax.tree.map(lambda p, d: p - rate * d, parameters, direction), state

    return jax.jit(step)


def blended(old: Any, new: Any, share: float) -> Any:
    return jax.tree.map(lambda before, after: before + share * (after - before), old, new)


class Descent:
    """Adam on `loss(parameters, batch)`, compiled once for each loss and shape of batch."""

    def __init__(self, loss: Loss, parameters: Any) -> None:
        self._loss, self._parameters = loss, jax.device_put(parameters)
        self._state = _start(self._parameters)

    def step(self, batch: Any, rate: float) -> None:
        step = _stepper(self._loss)
        self._parameters, self._state = step(self._parameters, self._state, batch, rate)

    @property
    def parameters(self) -> Any:
        """The present parameters as NumPy arrays."""
        return jax.tree.map(np.asarray, self._parameters)
