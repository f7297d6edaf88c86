"""Integer arrays that never overflow: int64 while a result is sure to fit, else Python ints."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import repeat
from operator import floordiv
from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[Any]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

LIMIT = 2**62
_LONG, _HUGE = 2**1000, 2**3000
_BLOCK = 2**14  # entries of a temporary array that stays in the cache
_SMALL = 48  # for this few entries Python ints cost less than checking a bound


def magnitude(array: Integers | int) -> int:
    if isinstance(array, int):
        return abs(array)
    return max(int(array.max()), -int(array.min())) if array.size else 0


def narrowed(array: Integers) -> Integers:
    """The same integers, as int64 if they all fit."""
    if array.dtype == np.int64:
        return array
    return array.astype(np.int64 if magnitude(array) < LIMIT else object, copy=False)


def widened(array: Integers, factor: Integers | int) -> Integers:
    """The same integers, in a type that has room to multiply them by `factor`."""
    if array.dtype == object:
        return array
    may_fit = array.size > _SMALL and (isinstance(factor, int) or factor.dtype != object)
    if may_fit and max(magnitude(array), 1) * magnitude(factor) < LIMIT:
        return array
    return array.astype(object)


def product(left: Integers, right: Integers | int) -> Integers:
    if isinstance(right, int):
        if right == 1:
            return left
    elif right.size > left.size:
        left, right = right, left
    left = widened(left, right)
    if left.dtype == object and _looks_huge(left) and _looks_huge(right):
        from gmpy2 import mpz  # multiplies such numbers ten times as fast

        return np.asarray(np.frompyfunc(lambda a, b: int(mpz(a) * b), 2, 1)(left, right), object)
    return np.asarray(left * right, dtype=left.dtype)


def _looks_huge(array: Integers | int) -> bool:
    sample = array if isinstance(array, int) else array.size and array.item(array.size // 2)
    return not -_HUGE < sample < _HUGE


def total(left: Integers, right: Integers) -> Integers:
    left, right = widened(left, 2), widened(right, 2)
    return np.asarray(left + right, dtype=np.result_type(left, right))


def cofactors(left: Integers, right: Integers) -> tuple[Integers, Integers]:
    """What turns each of two arrays of divisors into their least common multiple."""
    if max(magnitude(left), magnitude(right)) < _LONG:
        shared, kind = np.gcd(left, right), np.result_type(left, right)
        return np.asarray(right // shared, kind), np.asarray(left // shared, kind)

    @cache  # long divisors are few and repeat, and their gcd is slow
    def of_pair(first: int, second: int) -> tuple[int, int]:
        shared = math.gcd(first, second)
        return second // shared, first // shared

    both = np.frompyfunc(of_pair, 2, 2)(left, right)
    return np.asarray(both[0], object), np.asarray(both[1], object)


def segment_reduce(operation: np.ufunc, array: NDArray[Any], indptr: Integers, empty: int) -> Any:
    """`operation` over each slice `array[indptr[k]:indptr[k + 1]]`, empty ones included."""
    starts = indptr[:-1]
    filled = starts < indptr[1:]
    if filled.all():
        return operation.reduceat(array, starts)
    result = np.full((len(starts), *array.shape[1:]), empty, dtype=array.dtype)
    result[filled] = operation.reduceat(array, starts[filled])
    return result


def segment_lcm(array: Integers, indptr: Integers) -> tuple[Integers, Integers | int]:
    """Each segment's least common multiple, and what turns each entry into it."""
    multiples = segment_reduce(np.maximum, array, indptr, 1)
    if np.array_equal(largest := spread(multiples, indptr), array):
        return multiples, 1
    if magnitude(multiples) >= _LONG:
        multiples = segment_reduce(np.frompyfunc(cache(math.lcm), 2, 1), array, indptr, 1)
        return multiples, np.frompyfunc(cache(floordiv), 2, 1)(spread(multiples, indptr), array)
    if (largest % array).any():
        multiples = narrowed(segment_reduce(np.lcm, array.astype(object), indptr, 1))
    return multiples, spread(multiples, indptr) // array


def spread(per_segment: NDArray[Any], indptr: Integers) -> NDArray[Any]:
    """Each segment's value, repeated for its entries."""
    return per_segment.repeat(indptr[1:] - indptr[:-1], axis=0)


def positions(table: Mapping[Any, int], keys: Sequence[Any]) -> Integers:
    """Each key's entry in the table, or -1."""
    try:
        return np.fromiter(map(table.get, keys, repeat(-1)), np.int64, len(keys))
    except TypeError:
        return positions(table, [None if isinstance(key, list | dict) else key for key in keys])


def longest(indptr: Integers) -> int:
    """The length of the longest segment."""
    blocks = range(0, len(indptr) - 1, _BLOCK)
    return max((int(np.diff(indptr[k : k + _BLOCK + 1]).max()) for k in blocks), default=0)


def offsets(lengths: NDArray[Any]) -> Integers:
    """The `indptr` of segments with these lengths."""
    indptr = np.zeros(len(lengths) + 1, dtype=np.int64)
    lengths.cumsum(out=indptr[1:])
    return indptr
