"""Checks of the arguments that several modules share."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from verify.arguments import at_least_zero, positive, whole
from verify.errors import InputError, quoted
from verify.numbers import for_people

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]


def generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(whole(seed, "seed", 0))


def numbered(ids: Iterable[Hashable], count: int, name: str) -> tuple[list[Hashable], Integers]:
    """The distinct ids in order of appearance, and each entry's place among them."""
    places: dict[Hashable, int] = {}
    try:
        given = ids.tolist() if isinstance(ids, np.ndarray) else list(ids)
        codes = [places.setdefault(one, len(places)) for one in given]
    except TypeError:
        raise InputError(f"{name} must be a list of names or numbers, not {quoted(ids)}") from None
    if len(codes) != count:
        raise InputError(f"{name} has {len(codes)} entries, but {count} are needed")
    if any(one != one for one in places):
        raise InputError(f"{name} has a missing entry (nan)")
    return list(places), np.array(codes, dtype=np.int64)


def matrix(rows: object, name: str) -> Floats:
    """Finite numbers, a row per episode."""
    try:
        array = np.asarray(rows, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers in rows of equal length") from None
    if array.ndim != 2 or not array.size:
        raise InputError(f"{name} must have a row per episode, but its shape is {array.shape}")
    if not np.isfinite(array).all():
        row = int(np.argmin(np.isfinite(array).all(axis=1)))
        raise InputError(f"{name}: row {row} holds a number that is not finite")
    return array


def share(value: object, name: str) -> float:
    if (number := at_least_zero(value, name)) > 1:
        raise InputError(f"{name}: must be at most 1, got {for_people(number)}")
    return float(number)


def require(value: object, kind: Any, name: str) -> None:
    if not isinstance(value, kind):
        article = "an" if kind.__name__[0] in "AEIOU" else "a"
        raise InputError(f"{name} must be {article} {kind.__name__}, not {quoted(value)}")


def listed(values: Any, name: str) -> tuple[Any, ...]:
    """The entries of a list, tuple, array or iterator."""
    if isinstance(values, str) or not np.iterable(values):
        raise InputError(f"{name} must be a list, not {quoted(values)}")
    return tuple(values.tolist() if isinstance(values, np.ndarray) and values.ndim == 1 else values)


def settle(options: Any, *, counts: str, widths: str, positives: str) -> None:
    """Checks the named fields of a frozen dataclass, and stores them as plain numbers."""
    values: dict[str, Any] = {
        name: whole(getattr(options, name), name, 1) for name in counts.split()
    }
    values |= {name: positive(getattr(options, name), name) for name in positives.split()}
    for name in widths.split():
        layers = getattr(options, name)
        if not isinstance(layers, list | tuple) or not layers:
            raise InputError(f"{name} must list the widths of its layers, not {quoted(layers)}")
        values[name] = tuple(whole(width, f"each width in {name}", 1) for width in layers)
    for name, value in values.items():
        object.__setattr__(options, name, value)
