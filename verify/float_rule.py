"""The rational that a float stands for.

A float of up to 15 significant digits is that decimal. A longer one is a printed float: the
fraction with denominator up to 10^6 that rounds to it, else its binary value. Narrower floats
follow the same rule at their own precision.
"""

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from verify.integers import Floats, Mask

Ratio = tuple[int, int]

# By size in bytes: the digits that a float always keeps, and the largest denominator to guess.
_PRECISION = {8: (15, 10**6), 4: (6, 10**3), 2: (3, 10)}
_POWERS_OF_TEN = np.array([float(10**power) for power in range(64)])
_FEW = 40  # floats, for which whole-array operations do not pay


def float_ratio(value: Any) -> Ratio:
    """The numerator and denominator that a finite float stands for."""
    if getattr(value, "itemsize", 8) < 8:
        return float_ratios(np.array([value]))[0]
    value = float(value)
    if significant_digits(shortest := repr(value)) <= _PRECISION[8][0]:
        return Decimal(shortest).as_integer_ratio()
    # Walk the convergents of the continued fraction; the first that rounds back is the simplest.
    binary = top, bottom = value.as_integer_ratio()
    p, q, earlier_p, earlier_q = 1, 0, 0, 1
    while bottom:
        whole, remainder = divmod(top, bottom)
        top, bottom = bottom, remainder
        p, q, earlier_p, earlier_q = whole * p + earlier_p, whole * q + earlier_q, p, q
        if q > _PRECISION[8][1]:
            break
        if p / q == value:
            return p, q
    return binary


def float_ratios(vector: NDArray[Any]) -> list[Ratio]:
    """`float_ratio` of each entry."""
    values = vector.tolist()
    if vector.itemsize < 8:
        return list(map(_narrow_ratio, values, widened_floats(vector).tolist()))
    if len(values) < _FEW:
        return list(map(float_ratio, values))
    return [
        value.as_integer_ratio() if binary else float_ratio(value)
        for value, binary in zip(values, _surely_binary(vector).tolist())
    ]


@np.errstate(all="ignore")
def widened_floats(narrow: NDArray[Any]) -> Floats:
    """What float32 or float16 numbers stand for, as float64."""
    given, largest_denominator = narrow.ravel(), _PRECISION[narrow.itemsize][1]
    decimals = _nearest_decimals(given)
    is_decimal = decimals.astype(narrow.dtype) == given
    wide = np.where(is_decimal, decimals, given)
    left = np.flatnonzero(~is_decimal)
    rest, q, earlier_q = np.abs(wide[left]), np.ones(len(left)), np.zeros(len(left))
    while len(left):  # q runs through the denominators of each one's convergents
        fractions = np.rint(wide[left] * q) / q
        fits = fractions.astype(narrow.dtype) == given[left]
        wide[left[fits]] = fractions[fits]
        rest = 1 / (rest - np.floor(rest))
        q, earlier_q = np.floor(rest) * q + earlier_q, q
        more = ~fits & (q <= largest_denominator)
        left, rest, q, earlier_q = left[more], rest[more], q[more], earlier_q[more]
    return wide.reshape(narrow.shape)


def significant_digits(decimal: str) -> int:
    return len(decimal.lower().partition("e")[0].replace(".", "").strip("+-0"))


@np.errstate(all="ignore")
def _surely_binary(floats: Floats) -> Mask:
    """Where neither a short decimal nor a fraction fits, so that the slow rule can be skipped."""
    sizes = np.abs(floats)
    # In this range every power of ten and numerator below is exact, and so are floats' remainders.
    is_binary = (sizes > 1e-8) & (sizes < 1e9) & (_nearest_decimals(floats) != floats)
    left = np.flatnonzero(is_binary)
    q, earlier_q = np.ones(len(left)), np.zeros(len(left))
    top, bottom = q, sizes[left] % 1
    while len(left):
        is_binary[left] = differs = np.rint(sizes[left] * q) / q != sizes[left]
        whole, remainder = np.divmod(top, bottom)
        following = whole * q + earlier_q
        more = differs & (following <= _PRECISION[8][1])
        left, top, bottom, q, earlier_q = (
            each[more] for each in (left, bottom, remainder, following, q)
        )
    return is_binary


def _nearest_decimals(given: NDArray[Any]) -> Floats:
    """Each entry rounded to the digits that its type always keeps."""
    digits, wide = _PRECISION[given.itemsize][0], given.astype(np.float64)
    sizes = np.where(wide == 0, 1, np.abs(wide))
    power = digits - 1 - np.floor(np.log10(sizes)).astype(np.int64)
    power += sizes * 10.0**power < 10 ** (digits - 1)  # the logarithm was rounded up
    up, down = (_POWERS_OF_TEN.take(sign * power, mode="clip") for sign in (1, -1))
    return np.rint(wide * up / down) * down / up


def _narrow_ratio(binary: float, widened: float) -> Ratio:
    """The exact number behind one of `widened_floats`' results."""
    if widened == binary:
        return binary.as_integer_ratio()
    digits, largest_denominator = _PRECISION[4]
    decimal = Decimal(f"{widened:.{digits}g}")
    if math.isclose(decimal, widened, rel_tol=1e-15):  # powers of ten are inexact beyond 10^22
        return decimal.as_integer_ratio()
    return Fraction(widened).limit_denominator(largest_denominator).as_integer_ratio()
