"""Episodes as users hold them, and as the networks read them.

An episode is one agent's own observations and actions, a row per step. One integer per step is
discrete (a state's or an action's number); anything else is a vector of continuous numbers.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mairl.embeddings.checks import Floats, Integers
from verify.arguments import whole
from verify.errors import InputError, TooLarge, quoted

MOST_CATEGORIES = 100_000


class Episode(NamedTuple):
    observations: NDArray[Any]
    actions: NDArray[Any]


Episodes = Iterable[tuple[ArrayLike, ArrayLike]]


@dataclass(frozen=True, eq=False)
class Steps:
    """Episodes laid end to end: episode e has the rows from starts[e] up to starts[e + 1]."""

    observations: NDArray[Any]
    actions: NDArray[Any]
    starts: Integers

    @classmethod
    def of(cls, episodes: Episodes, name: str = "episodes") -> Steps:
        if isinstance(episodes, str) or not isinstance(episodes, Iterable):
            raise InputError(f"{name} must be a list of (observations, actions), not {episodes!r}")
        pairs = [_checked(episode, f"{name}[{k}]") for k, episode in enumerate(episodes)]
        if not pairs:
            raise InputError(f"{name} is empty")
        starts = np.cumsum([0, *(len(pair.actions) for pair in pairs)])
        observations = _joined([p.observations for p in pairs], starts, name, "observations")
        return cls(
            observations, _joined([p.actions for p in pairs], starts, name, "actions"), starts
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def episodes(self) -> list[Episode]:
        cuts = self.starts[1:-1]
        return list(map(Episode, np.split(self.observations, cuts), np.split(self.actions, cuts)))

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


def _checked(episode: Any, where: str) -> Episode:
    try:
        observations, actions = episode
    except (TypeError, ValueError):
        raise InputError(f"{where} must be a pair (observations, actions)") from None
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
    if array.dtype.kind not in "biuf":
        raise InputError(f"{where} must be numbers, not {quoted(array.ravel().tolist()[0])}")
    return array.reshape(len(array), -1)


def _joined(parts: list[NDArray[Any]], starts: Integers, name: str, what: str) -> NDArray[Any]:
    for k, part in enumerate(parts):
        if part.shape[1] != parts[0].shape[1]:
            raise InputError(
                f"{name}[{k}]: {what} have {part.shape[1]} numbers per step, "
                f"but those of {name}[0] have {parts[0].shape[1]}"
            )
    joined = np.concatenate(parts)
    finite = np.isfinite(joined).all(axis=1)
    if not finite.all():
        row = int(np.argmin(finite))
        k = int(np.searchsorted(starts, row, side="right")) - 1
        value = joined[row][~np.isfinite(joined[row])][0]
        raise InputError(f"{name}[{k}]: {what} hold {value} at step {row - starts[k]}")
    return joined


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
        if self.centre is not None:
            return ((values - self.centre) / self.scale).astype(np.float32)
        numbers = values[:, 0]
        strange = (numbers < 0) | (numbers >= self.size) | (numbers % 1 != 0)
        if strange.any():
            raise InputError(
                f"the {self.name} include {numbers[strange][0]}, but the model knows those "
                f"numbered 0 to {self.size - 1}; tell `fit` how many there are with n_{self.name}"
            )
        return numbers.astype(np.int32)


def coded(steps: Steps, observations: Space, actions: Space) -> Steps:
    return Steps(observations.coded(steps.observations), actions.coded(steps.actions), steps.starts)
