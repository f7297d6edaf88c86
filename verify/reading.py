"""Users' arrays and nested lists, read as exact arrays by the rules of `verify.numbers`."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from verify import integers
from verify.errors import InputError, quoted
from verify.float_rule import float_ratios, widened_floats
from verify.integers import Floats, Integers
from verify.numbers import exact
from verify.rationals import Rationals, Rearrangement, frozen

# How far from 1 a row may sum if it holds a float of this type.
TOLERANCE: dict[type, float] = {float: 1e-9, np.float64: 1e-9, np.float32: 1e-6, np.float16: 1e-3}
Tolerances = Floats | float  # one per entry, or one for all; 0 for exact numbers
Namer = Callable[[tuple[int, ...]], str]


class Deferred(Rationals):
    """Numbers given as floats. Their exact reading waits until something needs it."""

    def __init__(self, given: NDArray[Any], floats: Floats | None = None) -> None:
        self.shape, self.given = given.shape, frozen(given)
        if floats is None:
            floats = given if given.itemsize == 8 else widened_floats(given)
        self.floats = frozen(floats)

    @property
    def tolerance(self) -> float:
        return TOLERANCE[self.given.dtype.type]

    @cached_property
    def settled(self) -> Rationals:
        return _from_floats(self.given)

    @property
    def numerators(self) -> Integers:  # type: ignore[override]
        return self.settled.numerators

    @property
    def denominator(self) -> int:  # type: ignore[override]
        return self.settled.denominator

    @property
    def divisors(self) -> Integers | None:  # type: ignore[override]
        return self.settled.divisors

    @property
    def signs(self) -> NDArray[np.int8]:
        return (self.floats > 0).view(np.int8) - (self.floats < 0).view(np.int8)

    def rearranged(self, move: Rearrangement) -> Rationals:
        if "settled" in vars(self):
            return self.settled.rearranged(move)
        return Deferred(move(self.given), None if self.floats is self.given else move(self.floats))

    def where(self, keep: NDArray[Any], otherwise: Integers | int = 0) -> Rationals:
        return Deferred(np.where(keep, self.given, otherwise).astype(self.given.dtype, copy=False))


def read_array(
    values: object, where: str, name: Namer | None = None
) -> tuple[Rationals, Tolerances]:
    """An exact copy of `values`, and the tolerance that each entry's type earns it.

    `name` words the place of an entry for an error; by default it is `where[i, j]`.
    """
    if isinstance(values, Rationals):
        return values, 0.0
    if isinstance(values, list | tuple) and _holds_arrays(values):
        return _stacked(values, where)
    if type(values).__name__ == "MaskedArray" and np.ma.is_masked(values):
        raise InputError(f"{where}: some entries are masked; fill them first")
    place = name or (lambda index: f"{where}{list(index) or ''}")
    try:
        typed = hasattr(values, "__array__")
        array = np.asarray(values) if typed else np.array(values, dtype=object)
    except ValueError as error:
        raise InputError(f"{where}: its rows differ in length or nest too deeply") from error
    if array.dtype.kind in "iu":
        return Rationals(frozen(integers.narrowed(array.copy()))), 0.0
    if array.dtype.kind == "f":
        return _read_floats(array, place)
    return _read_objects(array.astype(object, copy=False), place)


def _holds_arrays(values: list[Any] | tuple[Any, ...]) -> bool:
    """Whether there are arrays inside, which would lose their type in an array of objects."""
    for _ in range(32):
        if not values or not hasattr(values[0], "__len__"):
            return False
        if any(isinstance(item, np.ndarray | Rationals) for item in values):
            return True
        if not isinstance(values := values[0], list | tuple):
            return False
    return False


def _stacked(items: list[Any] | tuple[Any, ...], where: str) -> tuple[Rationals, Tolerances]:
    parts, tolerances = zip(*(read_array(item, f"{where}[{k}]") for k, item in enumerate(items)))
    shape = parts[0].shape
    for position, part in enumerate(parts):
        if part.shape != shape:
            raise InputError(
                f"{where}[{position}] has shape {part.shape}, but {where}[0] has shape {shape}"
            )
    if all(type(part) is Deferred and part.given.dtype == parts[0].given.dtype for part in parts):
        return Deferred(np.stack([part.given for part in parts])), parts[0].tolerance
    if not any(np.any(each) for each in tolerances):
        return Rationals.stack(parts), 0.0
    return Rationals.stack(parts), np.stack([np.broadcast_to(each, shape) for each in tolerances])


def read_floats(array: NDArray[Any], where: str) -> Rationals:
    """As `read_array`, for floats that nothing else holds, and so need no copy."""
    return _read_floats(array, lambda index: f"{where}{list(index)}", copy=False)[0]


def _read_floats(
    array: NDArray[Any], place: Namer, copy: bool = True
) -> tuple[Rationals, Tolerances]:
    finite = np.isfinite(array)
    if not finite.all():
        index = _index(int(finite.argmin()), array.shape)
        exact(array[index], place(index))  # raises
    kind = array.dtype.type if array.itemsize < 8 else np.float64
    return Deferred(array.astype(kind, order="C", copy=copy)), TOLERANCE[kind]


def _read_objects(array: NDArray[Any], place: Namer) -> tuple[Rationals, Tolerances]:
    entries = array.ravel().tolist()
    kinds = set(map(type, entries))
    if kinds <= {int}:
        return Rationals(frozen(integers.narrowed(array.copy()))), 0.0
    if kinds <= {float, np.float64}:
        return _read_floats(array.astype(np.float64), place)
    tolerances: Tolerances = 0.0
    if not kinds.isdisjoint(TOLERANCE):
        tolerances = np.reshape([TOLERANCE.get(type(each), 0.0) for each in entries], array.shape)
    if not all(kind is int or issubclass(kind, Fraction) for kind in kinds):
        entries = _each_exact(entries, lambda position: place(_index(position, array.shape)))
    return Rationals.from_fractions(entries).reshape(array.shape), tolerances


def _each_exact(entries: list[Any], place: Callable[[int], str]) -> list[Fraction]:
    seen: dict[tuple[type, Any], Fraction] = {}
    numbers = []
    for position, entry in enumerate(entries):
        if isinstance(entry, list | tuple | np.ndarray | Rationals):
            raise InputError(f"{place(position)}: the rows differ in length at {quoted(entry)}")
        key = (type(entry), entry if isinstance(entry, str | int | float) else id(entry))
        if key not in seen:
            try:
                seen[key] = exact(entry)
            except InputError:
                exact(entry, place(position))  # wording the place is slow, so it waits till now
        numbers.append(seen[key])
    return numbers


def _from_floats(array: NDArray[Any]) -> Rationals:
    if array.itemsize == 8 and array.size > 16:
        largest, sample = np.abs(array).max(), array.flat[:64]
        for scale in (1, 10, 100, 10**4, 10**6, 10**9):
            if largest < 1e15 / scale and (np.rint(sample * scale) / scale == sample).all():
                scaled = np.rint(array * scale)
                if (scaled / scale == array).all():  # every entry is a short decimal
                    return Rationals(scaled.astype(np.int64), scale)
    distinct, codes = np.unique(array.ravel(), return_inverse=True)
    ratios = float_ratios(distinct)
    numbers = Rationals.from_ratios([top for top, _ in ratios], [bottom for _, bottom in ratios])
    return numbers[codes].reshape(array.shape)


def _index(position: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(position, shape)))
