"""Checks on arguments, so that every function words them alike."""

from fractions import Fraction

from verify.errors import InputError, TooLarge
from verify.numbers import exact, for_people

Number = int | float | str | Fraction

# Sample counts go with the square of bound / epsilon, which must stay a float.
_SMALLEST, _LARGEST = Fraction(1, 10**50), Fraction(10**50)


def whole(value: object, name: str, least: int = 1) -> int:
    number = exact(value, name)
    if number.denominator != 1 or number < least:
        raise InputError(f"{name}: expected a whole number from {least}, got {for_people(number)}")
    return int(number)


def above_zero(value: object, name: str) -> Fraction:
    if (number := exact(value, name)) <= 0:
        raise InputError(f"{name}: must be above 0, got {for_people(number)}")
    return number


def at_least_zero(value: object, name: str) -> Fraction:
    if (number := exact(value, name)) < 0:
        raise InputError(f"{name}: must be at least 0, got {for_people(number)}")
    return number


def positive(value: object, name: str) -> float:
    """A number above 0, for use in floats."""
    if not _SMALLEST <= (number := above_zero(value, name)) <= _LARGEST:
        raise TooLarge(f"{name}: must lie between 1e-50 and 1e50, got {for_people(number)}")
    return float(number)


def probability(value: object, name: str) -> float:
    number = exact(value, name)
    if not 0 < number < 1 or float(number) == 1:
        raise InputError(f"{name}: must lie strictly between 0 and 1, got {for_people(number)}")
    return positive(number, name)


def require_start(start: object, from_start: bool) -> None:
    if from_start and start is None:
        raise InputError("from_start: the game has no start; give it one, or leave this out")
