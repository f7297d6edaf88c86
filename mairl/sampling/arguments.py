"""Checks on the numeric arguments of sampling functions."""

from __future__ import annotations

from fractions import Fraction

from verify.errors import InputError
from verify.numbers import exact, for_people

Number = int | float | str | Fraction

# Sample counts go with the square of bound / epsilon, which must stay a float.
_SMALLEST, _LARGEST = Fraction(1, 10**50), Fraction(10**50)


def positive(value: Number, name: str) -> float:
    number = exact(value, name)
    if number <= 0:
        raise InputError(f"{name} must be positive, not {for_people(number)}")
    if not _SMALLEST <= number <= _LARGEST:
        raise InputError(f"{name} must lie between 1e-50 and 1e50, not {for_people(number)}")
    return float(number)


def probability(value: Number, name: str) -> float:
    number = exact(value, name)
    if not 0 < number < 1 or float(number) == 1:
        raise InputError(f"{name} must lie strictly between 0 and 1, not {for_people(number)}")
    return positive(number, name)


def whole(value: Number, name: str, least: int) -> int:
    number = exact(value, name)
    if number.denominator != 1 or number < least:
        raise InputError(
            f"{name} must be a whole number, at least {least}, not {for_people(number)}"
        )
    return int(number)
