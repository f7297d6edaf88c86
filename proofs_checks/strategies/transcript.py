"""What each draw of a case was for, so that a state, action or player can be taken out of it.

Shrinking one draw at a time cannot do that: a smaller size shifts every later draw. Taking it out
of the draws, and not out of the finished game, keeps the case within its strategy, so a reward that
was built to be feasible is still feasible.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

import numpy as np

from verify.integers import Integers

STATES, PLAYERS = "states", "players"
Axis = str | int  # one of the above, or the player whose actions the axis runs over


@dataclass(frozen=True)
class Entry:
    """A table of indices into `n_options` values, or a single index that goes with such a table."""

    indices: Integers
    n_options: int
    axes: tuple[Axis, ...] = ()
    is_law: bool = False  # then it is not drawn if the last axis has one entry
    size_of: Axis | None = None


_entries: ContextVar[list[Entry] | None] = ContextVar("transcript", default=None)


@contextmanager
def recording() -> Iterator[list[Entry]]:
    token = _entries.set(entries := list[Entry]())
    try:
        yield entries
    finally:
        _entries.reset(token)


def note(indices: object, n_options: int, **purpose: object) -> None:
    if (entries := _entries.get()) is not None:
        entries.append(Entry(np.asarray(indices), n_options, **purpose))  # type: ignore[arg-type]


def smaller_cases(used: bytes, entries: list[Entry]) -> Iterator[bytes]:
    """The bytes that were read, with each player, state or action taken out in turn."""
    if not entries or (place := _located(used, entries)) is None:
        return
    sizes = {axis: size for e in entries for axis, size in zip(e.axes, e.indices.shape)}
    for axis in dict.fromkeys(e.size_of for e in entries if e.size_of is not None and e.indices):
        for position in reversed(range(sizes.get(axis, 0))):
            for action in range(sizes.get(position, 1)) if axis == PLAYERS else [None]:
                kept = (_without(e, axis, position, sizes[axis] - 1) for e in entries)
                if action is not None:
                    kept = (e and _without_player(e, position, action) for e in kept)
                middle = b"".join(e.indices.astype(np.uint8).tobytes() for e in kept if e)
                yield used[: place[0]] + middle + used[place[1] :]


def _without(entry: Entry, axis: Axis, position: int, left: int) -> Entry | None:
    if entry.is_law and entry.axes[-1:] == (axis,) and left == 1:
        return None
    indices = np.asarray(entry.indices - (entry.size_of == axis and entry.indices > 0))
    for dimension, label in enumerate(entry.axes[: indices.ndim]):
        if label == axis and position < indices.shape[dimension]:
            indices = np.delete(indices, position, dimension)
    return replace(entry, indices=indices)


def _without_player(entry: Entry, player: int, action: int) -> Entry | None:
    """The entry when this player, who always takes this action, is left out."""
    if [axis for axis in entry.axes if isinstance(axis, int)] == [player]:
        return None
    if player not in entry.axes[: entry.indices.ndim]:
        return entry
    return replace(entry, indices=entry.indices.take(action, entry.axes.index(player), mode="clip"))


def _located(used: bytes, entries: list[Entry]) -> tuple[int, int] | None:
    """Where these draws lie among the bytes. Each is the low bits of the next byte in its range."""
    draws = [(index, e.n_options) for e in entries for index in e.indices.ravel().tolist()]
    for start in range(len(used) - len(draws) + 1):
        end = start
        for index, n_options in draws:
            modulus = 1 << (n_options - 1).bit_length()
            while start < end < len(used) and used[end] % modulus >= n_options:
                end += 1
            if end == len(used) or used[end] % modulus != index:
                break
            end += 1
        else:
            return start, end
    return None
