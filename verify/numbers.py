"""Single numbers: the one rule that reads them exactly, and how they are printed.

Text is exact as written. A float of up to 15 significant digits is that decimal. A longer one is
a printed float: the fraction with denominator up to 10^6 that rounds to it, else its binary value.
"""

from __future__ import annotations

import math
import re
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np
from numpy.typing import NDArray

from verify.errors import InputError, TooLarge, quoted

MAX_EXPONENT = 10_000
MAX_DIGITS = 1_000_000
DECIMAL = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"

_NUMBER = re.compile(
    r"([-+]?)\s*(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?(?:[eE]([-+]?[0-9]+))?(?:\s*/\s*([0-9]+))?"
)
_LONG_BITS = 2000  # beyond this FLINT is faster, and Python may refuse to print
# By size in bytes: the digits that a float always keeps, and the largest denominator to guess.
_PRECISION = {8: (15, 10**6), 4: (6, 10**3), 2: (3, 10)}


class Exact(Fraction):
    """A Fraction that prints at any length, whatever Python's limit on digits."""

    __slots__ = ()

    @classmethod
    def ratio(cls, numerator: int, denominator: int) -> Exact:
        if denominator.bit_length() < _LONG_BITS:
            return cls(numerator, denominator)
        from flint import fmpq

        return from_flint(fmpq(numerator, denominator))

    def __str__(self) -> str:
        return to_text(self)

    def __format__(self, spec: str, /) -> str:
        if not spec or spec[-1] not in "eEfFgG%":
            return format(str(self), spec)
        return format(_decimal(self, 60), spec)  # Fractions take these only from Python 3.12

    def __repr__(self) -> str:
        return f"Fraction({integer_text(self.numerator)}, {integer_text(self.denominator)})"


def to_flint(number: Fraction | int) -> Any:
    from flint import fmpq

    return fmpq(number.numerator, number.denominator)


def from_flint(number: Any) -> Exact:
    result = Exact()
    # Already in lowest terms, and Python's gcd is quadratic.
    result._numerator = int(number.numerator)  # type: ignore[attr-defined]
    result._denominator = int(number.denominator)  # type: ignore[attr-defined]
    return result


def exact(value: object, where: str = "number") -> Fraction:
    """The rational that a user means by an int, Fraction, float, Decimal or text."""
    if isinstance(value, Fraction) and type(value.numerator) is type(value.denominator) is int:
        return value
    if isinstance(value, bool | np.bool_):
        raise InputError(f"{where}: expected a number, got {value}")
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, float | np.floating):
        if not math.isfinite(value):
            raise InputError(f"{where}: expected a finite number, got {value}")
        return Fraction(*float_ratio(value))
    if isinstance(value, str | Decimal):
        return _from_text(str(value), where)
    if type(value).__name__ in ("fmpq", "fmpz"):
        return from_flint(value)
    raise InputError(f"{where}: expected a number, got the {type(value).__name__} {quoted(value)}")


def float_ratio(value: Any) -> tuple[int, int]:
    """The numerator and denominator that a finite float stands for."""
    if getattr(value, "itemsize", 8) < 8:
        return narrow_ratio(float(value), float(widened_floats(np.array([value]))[0]))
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


def widened_floats(narrow: NDArray[Any]) -> NDArray[np.float64]:
    """What float32 or float16 numbers stand for, as float64: the rule, at their own precision."""
    digits, largest_denominator = _PRECISION[narrow.itemsize]
    given = narrow.ravel()
    wide = given.astype(np.float64)
    with np.errstate(all="ignore"):
        power = digits - 1 - np.floor(np.log10(np.abs(wide)))
        up, down = 10 ** np.maximum(power, 0), 10 ** np.maximum(-power, 0)
        decimals = np.rint(wide * up / down) * down / up
        is_decimal = decimals.astype(narrow.dtype) == given
        wide[is_decimal] = decimals[is_decimal]
        left = np.flatnonzero(~is_decimal & (given != 0))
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


def narrow_ratio(binary: float, widened: float) -> tuple[int, int]:
    """The exact number behind one of `widened_floats`' results."""
    if widened == binary:
        return binary.as_integer_ratio()
    digits, largest_denominator = _PRECISION[4]
    decimal = Decimal(f"{widened:.{digits}g}")
    if math.isclose(decimal, widened, rel_tol=1e-15):  # powers of ten are inexact beyond 10^22
        return decimal.as_integer_ratio()
    return Fraction(widened).limit_denominator(largest_denominator).as_integer_ratio()


def significant_digits(decimal: str) -> int:
    return len(decimal.lower().partition("e")[0].replace(".", "").strip("+-0"))


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def _from_text(text: str, where: str) -> Fraction:
    if len(text) > MAX_DIGITS:
        raise TooLarge(f"{where}: {quoted(text)} is longer than {MAX_DIGITS:,} characters")
    match = _NUMBER.fullmatch(text.strip().replace("−", "-"))
    if not match:
        raise InputError(f"{where}: {quoted(text)} is not a number; write it like 3, 0.25 or 1/3")
    sign, whole, decimals, exponent, divisor = match.groups("")
    if len(exponent) > 12 or abs(int(exponent or 0)) > MAX_EXPONENT:
        raise TooLarge(f"{where}: the exponent of {quoted(text)} is beyond ±{MAX_EXPONENT:,}")
    numerator, denominator = _integer(whole + decimals), _integer(divisor or "1")
    if denominator == 0:
        raise InputError(f"{where}: {quoted(text)} divides by zero")
    shift = int(exponent or 0) - len(decimals)
    numerator *= -1 if sign == "-" else 1
    return Exact.ratio(numerator * 10 ** max(shift, 0), denominator * 10 ** max(-shift, 0))


def _integer(digits: str) -> int:
    if len(digits) < _LONG_BITS // 4:
        return int(digits)
    from flint import fmpz

    return int(fmpz(digits))


def integer_text(number: int) -> str:
    if number.bit_length() < _LONG_BITS:
        return str(number)
    from flint import fmpz

    return str(fmpz(number))


def to_text(number: Fraction | int) -> str:
    """The number in full, as `p/q` or `p`."""
    numerator = integer_text(number.numerator)
    return f"{numerator}/{integer_text(number.denominator)}".removesuffix("/1")


def to_decimal(number: Fraction | int, digits: int = 6) -> str:
    """The number rounded to a few significant digits, at any magnitude."""
    if number == 0 or abs(binary_exponent(number)) < 1000:
        return f"{float(number):.{digits}g}"
    return f"{_decimal(number, digits + 5):.{digits}g}"


def _decimal(number: Fraction | int, digits: int) -> Decimal:
    context = Context(prec=digits, Emax=MAX_EMAX, Emin=MIN_EMIN)
    top, bottom = (Decimal(integer_text(part)) for part in number.as_integer_ratio())
    return context.divide(top, bottom)


def for_people(number: Fraction | int) -> str:
    """A short fraction with its decimal beside it; a long one as the decimal and its length."""
    text = to_text(number)
    if len(text) > 30:
        return f"about {to_decimal(number, 10)} ({sum(map(str.isdigit, text)):,} digits in full)"
    return text if number.denominator == 1 else f"{text} ({to_decimal(number)})"


def binary_exponent(number: Fraction | int) -> int:
    """An e with 2^(e-2) < |number| < 2^e, for a number that is not 0."""
    return number.numerator.bit_length() - number.denominator.bit_length() + 1


def to_float(numerator: int, denominator: int = 1) -> float:
    """The nearest float, which is infinite beyond the floats' range."""
    try:
        return numerator / denominator
    except OverflowError:
        return math.inf if numerator > 0 else -math.inf
