"""Single numbers: reading them exactly, and printing them. Floats go by `verify.float_rule`."""

from __future__ import annotations

import math
import re
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np

from verify.errors import InputError, TooLarge, quoted
from verify.float_rule import float_ratio

MAX_EXPONENT = 10_000
MAX_DIGITS = 1_000_000
DECIMAL = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"

_NUMBER = re.compile(
    r"([-+]?)\s*(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?(?:[eE]([-+]?[0-9]+))?(?:\s*/\s*([0-9]+))?"
)
_PLAIN = re.compile(r"(-?[0-9]{1,400})(?:/([1-9][0-9]{0,400}))?")  # as programs write numbers
_LONG_BITS = 2000  # beyond this FLINT is faster, and Python may refuse to print


class Exact(Fraction):
    """A Fraction that prints at any length, whatever Python's limit on digits."""

    __slots__ = ()

    @classmethod
    def ratio(cls, numerator: int, denominator: int) -> Exact:
        if denominator > 0 and denominator.bit_length() < _LONG_BITS:
            shared = math.gcd(numerator, denominator)
            return _in_lowest_terms(numerator // shared, denominator // shared)
        if denominator == 0:
            raise ZeroDivisionError(f"Fraction({integer_text(numerator)}, 0)")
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
    return _in_lowest_terms(int(number.numerator), int(number.denominator))


def _in_lowest_terms(numerator: int, denominator: int) -> Exact:
    """Skips Fraction's constructor, which is slow, and whose gcd is quadratic."""
    result = object.__new__(Exact)
    result._numerator, result._denominator = numerator, denominator  # type: ignore[attr-defined]
    return result


def exact(value: object, where: str = "number") -> Fraction:
    """The rational that a user means by an int, Fraction, float, Decimal or text."""
    if type(value) is int:
        return _in_lowest_terms(value, 1)
    if isinstance(value, str | Decimal):
        return _from_text(str(value), where)
    if isinstance(value, Fraction) and type(value.numerator) is type(value.denominator) is int:
        return value
    if isinstance(value, bool | np.bool_):
        raise InputError(f"{where}: expected a number, got {value}")
    if isinstance(value, float | np.floating):
        if not math.isfinite(value):
            raise InputError(f"{where}: expected a finite number, got {value}")
        return _in_lowest_terms(*float_ratio(value))
    if isinstance(value, Rational):
        return Exact.ratio(int(value.numerator), int(value.denominator))
    if type(value).__name__ in ("fmpq", "fmpz"):
        return from_flint(value)
    raise InputError(f"{where}: expected a number, got the {type(value).__name__} {quoted(value)}")


def is_number(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text) or _NUMBER.fullmatch(text))


def _from_text(text: str, where: str) -> Fraction:
    if plain := _PLAIN.fullmatch(text):
        return Exact.ratio(int(plain[1]), int(plain[2] or 1))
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
    top, bottom = number.numerator, number.denominator
    return integer_text(top) if bottom == 1 else f"{integer_text(top)}/{integer_text(bottom)}"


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
