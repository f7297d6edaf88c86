"""Episodes as users hold them, and as the networks read them.

An episode is one agent's own observations and actions, a row per step. One integer per step is
discrete (a state's or an action's number); anything else is a vector of continuous numbers.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mairl.embeddings.checks import Floats, Integers
from verify.arguments import whole
from verify.errors import InputError, TooLarge, quoted

MOST_CATEGORIES = 100_000
_LARGEST = np.float64(1e30)  # the networks work in 32 bits
_LARGEST_TABLE = 50_000
_ROWS_AT_ONCE = 2048  # keeps the hidden layers in cache


class Episode(NamedTuple):
    observations: NDArray[Any]
    actions: NDArray[Any]


Episodes = Iterable[tuple[ArrayLike, ArrayLike]]


class Block(NamedTuple):
    """Some steps, and how often each occurs in each of some episodes."""

    observations: NDArray[Any]
    actions: NDArray[Any]
    episodes: slice
    counts: Any  # sparse, [episode, step]


@dataclass(frozen=True, eq=False)
class Steps:
    """Episodes laid end to end: episode e has the rows from starts[e] up to starts[e + 1]."""

    observations: NDArray[Any]
    actions: NDArray[Any]
    starts: Integers

    @classmethod
    def of(cls, episodes: Episodes, name: str = "episodes") -> Steps:
        if isinstance(episodes, str | Mapping) or not isinstance(episodes, Iterable):
            raise InputError(
                f"{name} must be a list of (observations, actions), not {quoted(episodes)}"
            )
        if not (listed := list(episodes)):
            raise InputError(f"{name} is empty")
        try:
            steps = cls._joined(listed)
        except (TypeError, ValueError):  # a fault to name, or shapes that differ harmlessly
            steps = cls._joined(_each_checked(listed, name))
        for what, values in zip(Episode._fields, (steps.observations, steps.actions)):
            if values.dtype.kind == "f" and not -_LARGEST < values.min() <= values.max() < _LARGEST:
                row, column = np.argwhere(~(np.abs(values) < _LARGEST))[0]
                k = steps.episode[row]
                raise InputError(
                    f"{name}[{k}]: {what} hold {values[row, column]} at step "
                    f"{row - steps.starts[k]}; numbers must be finite and under {_LARGEST:g}"
                )
        return steps

    @classmethod
    def _joined(cls, episodes: list[Any]) -> Steps:
        seen, done = zip(*episodes, strict=True)
        lengths = list(map(len, seen))
        if lengths != list(map(len, done)) or not all(lengths):
            raise ValueError
        observations, actions = (_rows(np.concatenate(parts), "") for parts in (seen, done))
        return cls(observations, actions, np.cumsum([0, *lengths]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def episodes(self) -> list[Episode]:
        spans = itertools.pairwise(self.starts.tolist())
        return [Episode(self.observations[a:b], self.actions[a:b]) for a, b in spans]

    def select(self, episodes: Integers) -> Steps:
        lengths = self.lengths[episodes]
        starts = np.append(0, np.cumsum(lengths))
        rows = np.repeat(self.starts[episodes] - starts[:-1], lengths) + np.arange(starts[-1])
        return Steps(self.observations[rows], self.actions[rows], starts)

    @property
    def is_tabular(self) -> bool:
        """Whether coded observations and actions are both discrete."""
        return self.observations.ndim == self.actions.ndim == 1

    def blocks(self, *, merged: bool = True) -> Iterator[Block]:
        """Coded steps, a few thousand at a time; `merged`, a small table's steps once each."""
        from scipy.sparse import csr_array

        def adding(columns: Integers, starts: Integers, width: int) -> Any:
            return csr_array(
                (np.ones(len(columns), np.float32), columns, starts), (len(starts) - 1, width)
            )

        if merged and self.is_tabular:
            shape = (int(self.observations.max()) + 1, int(self.actions.max()) + 1)
            if (size := shape[0] * shape[1]) <= min(len(self.actions), _LARGEST_TABLE):
                cells = self.observations * shape[1] + self.actions
                counts = adding(cells, self.starts.copy(), size)
                counts.sum_duplicates()
                seen, done = np.indices(shape).reshape(2, -1)
                yield Block(seen, done, slice(None), counts)
                return
        for low in range(0, len(self.actions), _ROWS_AT_ONCE):
            high = min(low + _ROWS_AT_ONCE, len(self.actions))
            first, last = np.searchsorted(self.starts, (low + 1, high))
            starts = self.starts[first - 1 : last + 1].clip(low, high) - low
            counts = adding(np.arange(high - low), starts, high - low)
            rows = slice(low, high)
            yield Block(self.observations[rows], self.actions[rows], slice(first - 1, last), counts)

    def followed_by(self, other: Steps) -> Steps:
        widths = [(s.observations.shape[1], s.actions.shape[1]) for s in (self, other)]
        if widths[0] != widths[1]:
            raise InputError(
                f"observations and actions have {widths[0]} numbers per step in one set of "
                f"episodes and {widths[1]} in the other"
            )
        return Steps(
            np.concatenate([self.observations, other.observations]),
            np.concatenate([self.actions, other.actions]),
            np.append(self.starts, self.starts[-1] + other.starts[1:]),
        )

    @property
    def lengths(self) -> Integers:
        return np.diff(self.starts)

    @property
    def episode(self) -> Integers:
        """The episode of each row."""
        return np.repeat(np.arange(len(self)), self.lengths)


def _each_checked(episodes: list[Any], name: str) -> list[Episode]:
    pairs = [_checked(episode, f"{name}[{k}]") for k, episode in enumerate(episodes)]
    for k, pair in enumerate(pairs):
        for what, rows, first in zip(Episode._fields, pair, pairs[0]):
            if rows.shape[1] != first.shape[1]:
                raise InputError(
                    f"{name}[{k}]: {what} have {rows.shape[1]} numbers per step, "
                    f"but those of {name}[0] have {first.shape[1]}"
                )
    return pairs


def _checked(episode: Any, where: str) -> Episode:
    try:
        observations, actions = episode
    except (TypeError, ValueError):
        raise InputError(
            f"{where} must be a pair (observations, actions); put even one episode in a list"
        ) from None
    pair = Episode(
        _rows(observations, f"{where}: observations"), _rows(actions, f"{where}: actions")
    )
    if len(pair.observations) != len(pair.actions):
        raise InputError(
            f"{where} has {len(pair.observations)} observations and {len(pair.actions)} actions; "
            "give one of each per step, leaving out any final observation"
        )
    return pair


def _rows(values: ArrayLike, where: str) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{where} differ in length from step to step") from None
    if array.ndim == 0:
        raise InputError(f"{where} must have a row per step, not {quoted(values)}")
    if not array.size:
        raise InputError(f"{where} are empty; an episode needs at least one step")
    if array.dtype.kind == "O":  # as from a data frame with columns of several types
        with suppress(ValueError):
            array = np.array(array.tolist())
    if array.dtype.kind not in "biuf":
        raise InputError(f"{where} must be numbers, not {quoted(array.ravel().tolist()[0])}")
    return array.reshape(len(array), -1)


@dataclass(frozen=True, eq=False)
class Space:
    """How observations or actions are fed to a network: by number, or centred and scaled."""

    name: str
    size: int
    centre: Floats | None = None
    scale: Floats | None = None

    @classmethod
    def fitted(cls, name: str, values: NDArray[Any], *, categories: int | None = None) -> Space:
        if categories is not None:
            size = whole(categories, f"the number of {name}", 1)
        elif values.shape[1] == 1 and values.dtype.kind != "f" and values.min() >= 0:
            size = int(values.max()) + 1
        else:
            centre = values.mean(axis=0, dtype=np.float64)
            deviation = values.std(axis=0, dtype=np.float64)
            varies = deviation > 1e-12 * np.abs(centre)
            return cls(name, values.shape[1], centre, np.where(varies, deviation, 1.0))
        if size > MOST_CATEGORIES:
            raise TooLarge(
                f"the {name} are numbered up to {size - 1}, past the limit of {MOST_CATEGORIES}; "
                "renumber them from 0, or give floats if they are quantities"
            )
        return cls(name, size)

    @classmethod
    def vector(cls, name: str, size: int) -> Space:
        """Continuous numbers that are taken as they come."""
        return cls(name, size, np.zeros(size), np.ones(size))

    @property
    def discrete(self) -> bool:
        return self.centre is None

    def zeros(self, *shape: int) -> NDArray[Any]:
        """Room for coded values."""
        if self.discrete:
            return np.zeros(shape, np.int32)
        return np.zeros((*shape, self.size), np.float32)

    def coded(self, values: NDArray[Any]) -> NDArray[Any]:
        """Rows of values as int32[rows] or float32[rows, size]."""
        width = 1 if self.discrete else self.size
        if values.shape[1] != width:
            raise InputError(
                f"the {self.name} have {values.shape[1]} numbers per step; the model takes {width}"
            )
        if self.centre is not None and self.scale is not None:
            centred = values - self.centre
            return np.divide(centred, self.scale, out=np.empty(values.shape, np.float32))
        numbers = values[:, 0]
        strange = (numbers < 0) | (numbers >= self.size)
        if numbers.dtype.kind == "f":
            strange |= numbers % 1 != 0
        if strange.any():
            raise InputError(
                f"the {self.name} include {numbers[strange][0]}, but the model knows those "
                f"numbered 0 to {self.size - 1}; tell `fit` how many there are with n_{self.name}"
            )
        return numbers.astype(np.int32)


def coded(steps: Steps, observations: Space, actions: Space) -> Steps:
    return Steps(observations.coded(steps.observations), actions.coded(steps.actions), steps.starts)
