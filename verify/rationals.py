"""Exact arrays of rationals on plain NumPy integers.

An entry is numerator / (denominator * divisor). The denominator is one integer for the whole
array and may be huge, as a linear system's is. Divisors are per entry and optional: they keep
rows with unrelated denominators, such as count ratios, from inflating each other.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from verify import integers
from verify.integers import Floats, Integers, product
from verify.numbers import Exact, binary_exponent, exact, to_float, to_text

Rearrangement = Callable[[NDArray[Any]], NDArray[Any]]
_INT64_OR_OBJECT = (np.dtype(np.int64), np.dtype(object))


class Rationals:
    """An immutable array of rationals, with NumPy's indexing and broadcasting."""

    __array_ufunc__ = None  # `ndarray * Rationals` must come here, not decay to objects
    numerators: Integers
    denominator: int
    divisors: Integers | None

    def __init__(
        self, numerators: Integers, denominator: int = 1, divisors: Integers | None = None
    ) -> None:
        """Denominator and divisors are positive. The arrays are shared, not copied."""
        if numerators.dtype not in _INT64_OR_OBJECT:
            numerators = integers.narrowed(numerators)
        if divisors is not None and divisors.dtype not in _INT64_OR_OBJECT:
            divisors = integers.narrowed(divisors)
        if divisors is not None and divisors.shape != numerators.shape:
            divisors = np.broadcast_to(divisors, numerators.shape)
        self.numerators, self.denominator, self.divisors = numerators, int(denominator), divisors
        self.shape: tuple[int, ...] = numerators.shape

    @staticmethod
    def of(values: object, where: str = "numbers") -> Rationals:
        """Read an array or nested lists of any kind of number."""
        if isinstance(values, Rationals):
            return values
        from verify.reading import read_array

        return read_array(values, where)[0]

    @staticmethod
    def zeros(shape: int | tuple[int, ...]) -> Rationals:
        return Rationals(np.zeros(shape, dtype=np.int64))

    @staticmethod
    def from_ratios(numerators: Sequence[int], denominators: Sequence[int]) -> Rationals:
        """A vector, over one denominator unless that is much longer than the entries' own."""
        tops, bottoms = np.array(numerators, dtype=object), np.array(denominators, dtype=object)
        distinct = set(denominators)
        room = max(distinct, default=1).bit_length() + 64
        common = 1
        for denominator in distinct:
            common = math.lcm(common, denominator)
            if common.bit_length() > room:
                return Rationals(integers.narrowed(tops), 1, integers.narrowed(bottoms))
        return Rationals(integers.narrowed(tops * (common // bottoms)), common)

    @staticmethod
    def from_fractions(numbers: Sequence[Fraction | int]) -> Rationals:
        tops = [int(number.numerator) for number in numbers]
        return Rationals.from_ratios(tops, [int(number.denominator) for number in numbers])

    @staticmethod
    def concatenate(parts: Sequence[Rationals], axis: int = 0) -> Rationals:
        common = math.lcm(*(part.denominator for part in parts))
        tops = [product(part.numerators, common // part.denominator) for part in parts]
        if all(part.divisors is None for part in parts):
            return Rationals(np.concatenate(tops, axis), common)
        divisors = np.concatenate([part._divisors_or_ones for part in parts], axis)
        return Rationals(np.concatenate(tops, axis), common, divisors)

    @staticmethod
    def stack(parts: Sequence[Rationals]) -> Rationals:
        return Rationals.concatenate([part[None] for part in parts])

    # Shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        """A part of the array; a single entry is a Fraction."""
        part = self.rearranged(lambda array: np.asarray(array[index], dtype=array.dtype))
        return part if part.shape else part.item()

    def rearranged(self, move: Rearrangement) -> Rationals:
        """Apply a NumPy function that only moves, repeats or drops entries."""
        divisors = None if self.divisors is None else move(self.divisors)
        return Rationals(move(self.numerators), self.denominator, divisors)

    def reshape(self, *shape: Any) -> Rationals:
        return self.rearranged(lambda array: array.reshape(*shape))

    def transpose(self, *axes: Any) -> Rationals:
        return self.rearranged(lambda array: array.transpose(*axes))

    def ravel(self) -> Rationals:
        return self.reshape(-1)

    def where(self, keep: NDArray[Any], otherwise: Integers | int = 0) -> Rationals:
        """The entries where `keep` holds, and the integers `otherwise` elsewhere."""
        kept = Rationals(np.where(keep, self.numerators, 0), self.denominator, self.divisors)
        return kept + Rationals(np.where(keep, 0, otherwise)) if np.any(otherwise) else kept

    # Other views of the same numbers

    @property
    def denominators(self) -> Any:
        """What each numerator stands over: one integer for all, or an array."""
        if self.divisors is None:
            return self.denominator
        return product(self.divisors, self.denominator)

    def item(self) -> Exact:
        divisor = 1 if self.divisors is None else self.divisors.item()
        return Exact.ratio(self.numerators.item(), self.denominator * divisor)

    @cached_property
    def floats(self) -> Floats:
        """Each entry to a relative error of 4 * 2^-53, unless it is out of the floats' range."""
        bottoms = self.denominators
        if self.numerators.dtype != object and integers.magnitude(bottoms) < integers.LIMIT:
            return frozen(np.asarray(self.numerators / bottoms, dtype=np.float64))
        return frozen(np.asarray(self._each(to_float), dtype=np.float64))

    def scaled_floats(self) -> tuple[Floats, int]:
        """Floats f, none above 1 in size, and e with self ≈ f * 2^e, at any magnitude."""
        if type(self) is Rationals and self.divisors is None and self.numerators.dtype != object:
            top = integers.magnitude(self.numerators)
            exponent = binary_exponent(Fraction(top, self.denominator))
            exponent -= 2 * top < Fraction(2) ** exponent * self.denominator
            return self.numerators * float(Fraction(2) ** -exponent / self.denominator), exponent
        largest = max(self.floats.max(initial=0), -self.floats.min(initial=0))
        if 1e-250 < largest < 1e250:
            exponent = math.frexp(largest)[1]
            return self.floats * 2.0**-exponent, exponent
        exponent = binary_exponent(abs(self).max()) if self.signs.any() else 0
        return (self * Fraction(2) ** -exponent).floats, exponent

    @property
    def signs(self) -> NDArray[np.int8]:
        return np.asarray(np.sign(self.numerators), dtype=np.int8)

    def fractions(self) -> NDArray[Any]:
        return self._each(Exact.ratio)

    def texts(self) -> NDArray[Any]:
        """Each entry as `p/q` in lowest terms."""
        return self._each(lambda top, bottom: to_text(Exact.ratio(top, bottom)))

    def distinct(self) -> tuple[list[Exact], Integers]:
        """The different entries, and the position of each entry among them."""
        if self.divisors is None and self.numerators.dtype != object:
            tops, codes = np.unique(self.numerators, return_inverse=True)
            return Rationals(tops, self.denominator).tolist(), codes.reshape(self.shape)
        entries = self.fractions().ravel().tolist()
        keys = [entry.as_integer_ratio() for entry in entries]  # Fractions are slow to hash
        by_key = dict(zip(keys, entries))
        codes = integers.positions({key: code for code, key in enumerate(by_key)}, keys)
        return list(by_key.values()), codes.reshape(self.shape)

    def tolist(self) -> Any:
        return self.fractions().tolist()

    def common(self) -> tuple[Integers, int]:
        """Integers, and the one denominator that they share."""
        if self.divisors is None:
            return integers.narrowed(self.numerators), self.denominator
        divisors = np.where(self.numerators == 0, 1, self.divisors).astype(object)
        multiple = math.lcm(*set(divisors.ravel().tolist()))
        tops = product(self.numerators, np.asarray(multiple // divisors))
        return integers.narrowed(tops), self.denominator * multiple

    def over_segments(self, indptr: Integers) -> tuple[Integers, Integers | None]:
        """The numerators over one divisor per slice of the first axis, and those divisors."""
        if self.divisors is None:
            return self.numerators, None
        multiples, factors = integers.segment_lcm(self.divisors, indptr)
        return product(self.numerators, factors), multiples

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if dtype is None or np.dtype(dtype) == object:
            return self.fractions()
        return self.floats.astype(dtype)

    def __repr__(self) -> str:
        if self.size > 200:
            return f"Rationals(shape={self.shape})"
        entries = np.array2string(
            self.texts(), separator=", ", prefix="Rationals(", formatter={"all": str}
        )
        return f"Rationals({entries})"

    @property
    def _divisors_or_ones(self) -> Integers:
        return np.ones(self.shape, dtype=np.int64) if self.divisors is None else self.divisors

    def _each(self, convert: Callable[[int, int], Any]) -> NDArray[Any]:
        tops, bottom = self.numerators.ravel(), self.denominator
        if self.divisors is not None:
            entries = list(map(convert, tops.tolist(), self.denominators.ravel().tolist()))
        elif tops.dtype == object or tops.size < 200:
            entries = [convert(top, bottom) for top in tops.tolist()]
        else:  # large tables repeat a few values
            distinct, codes = np.unique(tops, return_inverse=True)
            converted = [convert(top, bottom) for top in distinct.tolist()]
            return np.fromiter(converted, dtype=object)[codes].reshape(self.shape)
        return np.fromiter(entries, dtype=object, count=len(entries)).reshape(self.shape)

    # Arithmetic

    def __neg__(self) -> Rationals:
        return Rationals(product(self.numerators, -1), self.denominator, self.divisors)

    def __abs__(self) -> Rationals:
        return self * Rationals(self.signs)

    def __mul__(self, factor: object) -> Rationals:
        if isinstance(factor, int | Fraction):
            tops = product(self.numerators, int(factor.numerator))
            return Rationals(tops, self.denominator * int(factor.denominator), self.divisors)
        other = Rationals.of(factor)
        divisors = other.divisors if self.divisors is None else self.divisors
        if self.divisors is not None and other.divisors is not None:
            divisors = product(self.divisors, other.divisors)
        tops = product(self.numerators, other.numerators)
        return Rationals(tops, self.denominator * other.denominator, divisors)

    def __truediv__(self, divisor: object) -> Rationals:
        return self * (1 / exact(divisor))

    def __add__(self, term: object) -> Rationals:
        other = Rationals.of(term)
        common = math.lcm(self.denominator, other.denominator)
        left = product(self.numerators, common // self.denominator)
        right = product(other.numerators, common // other.denominator)
        if self.divisors is None and other.divisors is None:
            return Rationals(integers.total(left, right), common)
        mine, theirs = integers.cofactors(self._divisors_or_ones, other._divisors_or_ones)
        tops = integers.total(product(left, mine), product(right, theirs))
        return Rationals(tops, common, product(self._divisors_or_ones, mine))

    def __sub__(self, term: object) -> Rationals:
        return self + -Rationals.of(term)

    def __rsub__(self, term: object) -> Rationals:
        return -self + term

    __radd__, __rmul__ = __add__, __mul__

    def __eq__(self, other: object) -> bool:
        """Whether the whole arrays are equal, as for lists."""
        if not isinstance(other, Rationals | np.ndarray | list | tuple):
            return NotImplemented
        that = Rationals.of(other)
        return self.shape == that.shape and not (self - that).signs.any()

    def segment_sums(self, indptr: Integers) -> Rationals:
        """The sum of each slice `self[indptr[k]:indptr[k + 1]]`."""
        tops, divisors = self.over_segments(indptr)
        if tops.dtype != object:
            tops = integers.widened(tops, np.diff(indptr))
        sums = integers.segment_reduce(np.add, tops, indptr, 0)
        return Rationals(sums, self.denominator, divisors)

    def sum(self, axis: int | tuple[int, ...] | None = None) -> Any:
        if isinstance(axis, tuple):
            total = self
            for each in sorted((each % self.ndim for each in axis), reverse=True):
                total = total.sum(each)
            return total
        return self._reduced(lambda tops, at: integers.widened(tops, tops.shape[at]).sum(at), axis)

    def max(self, axis: int | None = None) -> Any:
        if axis is None and self.divisors is not None:
            return self.ravel()[self.argmax()]
        return self._reduced(lambda tops, at: tops.max(at), axis)

    def min(self, axis: int | None = None) -> Any:
        return -(-self).max(axis)

    def argmax(self, axis: int | None = None) -> Any:
        if axis is not None:
            return self._aligned(axis)[0].argmax(axis)
        if self.divisors is None:
            return int(self.numerators.argmax())
        # Comparing pairs avoids the common multiple of every divisor.
        return int(Rationals(self.numerators, 1, self.divisors).fractions().argmax())

    def _aligned(self, axis: int) -> tuple[Integers, Integers | None]:
        if self.divisors is None:
            return self.numerators, None
        leading = self.rearranged(lambda array: np.moveaxis(array, axis, 0))
        tops, divisors = leading.over_segments(np.array([0, len(leading)]))
        assert divisors is not None
        return np.moveaxis(tops, 0, axis), divisors.reshape(divisors.shape[1:])

    def _reduced(self, reduce: Callable[[Integers, int], Any], axis: int | None) -> Any:
        if axis is None:
            return self.ravel()._reduced(reduce, 0)
        tops, divisors = self._aligned(axis)
        if self.ndim > 1:
            return Rationals(reduce(tops, axis), self.denominator, divisors)
        divisor = 1 if divisors is None else divisors.item()
        return Exact.ratio(int(reduce(tops, axis)), self.denominator * divisor)


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array
