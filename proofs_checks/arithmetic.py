"""The numbers that claims compute with: GMP rationals in NumPy arrays of objects.

Such arrays also hold enclosures and terms, and each function here takes all three.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from numbers import Rational
from typing import Any

import gmpy2
import numpy as np
from flint import fmpq, fmpq_mat
from gmpy2 import mpq
from numpy.typing import NDArray

from proofs_checks import terms
from proofs_checks.enclosures import Enclosure
from proofs_checks.terms import Term
from verify.errors import InputError, Undecided, quoted
from verify.numbers import Exact
from verify.rationals import Rationals

Table = NDArray[Any]
ZERO, ONE = mpq(0), mpq(1)
_FEW_STATES = 10  # up to which elimination here beats converting to FLINT
_READY = frozenset({type(ONE), Term, Enclosure})


def number(value: Any) -> Any:
    """One number, ready to compute with. A float is refused, since it may have been rounded."""
    if type(value) in _READY:
        return value
    if isinstance(value, Rational):
        return mpq(int(value.numerator), int(value.denominator))
    if isinstance(value, np.bool_):
        return mpq(int(value))
    if isinstance(value, float | np.floating | gmpy2.mpfr):
        raise InputError(
            f"{value} is a float, so it may have been rounded; write Fraction(1, 2) for 0.5 or 1/2,"
            " and use the sqrt, log and exp of proofs_checks"
        )
    raise InputError(f"expected a number or an array of numbers, got {quoted(value)}")


def array(values: Any) -> Table:
    """An array of numbers ready to compute with, from lists, arrays or `Rationals`."""
    if isinstance(values, Rationals):
        tops, bottom = values.common()
        numerators = tops.ravel().tolist()
        distinct = {top: mpq(top, bottom) for top in set(numerators)}
        return _shaped(list(map(distinct.__getitem__, numerators)), values.shape)
    table = np.asarray(values, dtype=object)
    entries = table.ravel().tolist()
    if _READY.issuperset(map(type, entries)):
        return table
    return _shaped(list(map(number, entries)), table.shape)


def _shaped(entries: list[Any], shape: tuple[int, ...]) -> Table:
    return np.fromiter(entries, dtype=object, count=len(entries)).reshape(shape)


def fraction(value: Any) -> Fraction:
    """A rational as the rest of the toolkit takes it."""
    return Exact(int(value.numerator), int(value.denominator))


def rationals(table: Any) -> Rationals:
    """An array as the rest of the toolkit takes it."""
    entries = array(table).ravel().tolist()
    if not {Term, Enclosure}.isdisjoint(map(type, entries)):
        raise Undecided("the claim passes symbols or enclosures to a function that needs rationals")
    tops, bottoms = [int(x.numerator) for x in entries], [int(x.denominator) for x in entries]
    return Rationals.from_ratios(tops, bottoms).reshape(np.shape(table))


def largest(values: Any, axis: int | None = None) -> Any:
    """The maximum of an array, or of any collection of numbers and arrays.

    In a proof it is one new variable, where `max` would split the proof at every comparison.
    """
    if axis is None and not isinstance(values, np.ndarray):
        values = np.concatenate([array(part).ravel() for part in values])
    table, algebra = np.asarray(values, dtype=object), terms.active.get()
    if algebra is None:
        return table.max(axis)
    rows = table.reshape(-1) if axis is None else np.moveaxis(table, axis, -1)
    maxima = [algebra.maximum(row) for row in rows.reshape(-1, rows.shape[-1])]
    return _shaped(maxima, rows.shape[:-1])[()]


def smallest(values: Any, axis: int | None = None) -> Any:
    if axis is None and not isinstance(values, np.ndarray):
        return -largest([-array(part) for part in values])
    return -largest(-array(values), axis)


def span(values: Any, axis: int | None = None) -> Any:
    """The largest less the smallest."""
    return largest(values, axis) - smallest(values, axis)


def _entrywise(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def applied(values: Any) -> Any:
        table = array(values)
        return _shaped([function(entry) for entry in table.flat], table.shape)[()]

    applied.__name__, applied.__doc__ = function.__name__, function.__doc__
    return applied


@_entrywise
def sqrt(value: Any) -> Any:
    """The square root: exact where it is rational, and otherwise enclosed."""
    if isinstance(value, Term):
        return value.algebra.root(value)
    if value < 0:
        raise ArithmeticError(f"the root of {value}")
    if not isinstance(value, Enclosure):
        top, bottom = value.numerator, value.denominator
        if gmpy2.is_square(top) and gmpy2.is_square(bottom):
            return mpq(gmpy2.isqrt(top), gmpy2.isqrt(bottom))
    return Enclosure.apply("sqrt", value)


@_entrywise
def log(value: Any) -> Any:
    """The natural logarithm, enclosed."""
    if _concrete(value, "a logarithm") <= 0:
        raise ArithmeticError(f"the logarithm of {value}")
    return Enclosure.apply("log", value)


@_entrywise
def exp(value: Any) -> Any:
    """The exponential, enclosed."""
    return Enclosure.apply("exp", _concrete(value, "an exponential"))


def _concrete(value: Any, name: str) -> Any:
    if isinstance(value, Term):
        raise Undecided(f"z3 cannot reason about {name}")
    return value


def common_denominator(values: Table) -> Any:
    """A factor that makes many rationals whole, so that sums of them need no reducing; else 1."""
    if len(values) <= _FEW_STATES or any(type(entry) is not mpq for entry in values):
        return 1
    return gmpy2.lcm(*(entry.denominator for entry in values))


def ahead(moves: Table, values: Table) -> Table:
    """moves @ values, where a large table is mostly zeros."""
    if len(values) <= _FEW_STATES or terms.active.get() is not None:
        return moves @ values
    *rows, targets = places = moves.nonzero()
    totals, common = np.full(moves.shape[:-1], ZERO), common_denominator(values)
    np.add.at(totals, tuple(rows), moves[places] * (values * common)[targets])
    return totals / common


def resolvent(discount: Any, chain: Table, right: Table) -> Table:
    """(I - discount * chain)⁻¹ right, for a stochastic matrix and a discount in [0, 1).

    The matrix is diagonally dominant, so elimination needs no swaps and each pivot is positive.
    """
    size = len(chain)
    sides = right.reshape(size, -1).tolist()
    rows = [left + side for left, side in zip((chain * -discount).tolist(), sides)]
    for k, row in enumerate(rows):
        row[k] += 1
    if size > _FEW_STATES and all(type(entry) is mpq for row in rows for entry in row):
        return _solved_by_flint(rows).reshape(right.shape)
    for k in range(size):
        pivot = rows[k][k]
        scale = pivot.reciprocal(known_positive=True) if isinstance(pivot, Term) else 1 / pivot
        tail = rows[k][k + 1 :] = [entry * scale for entry in rows[k][k + 1 :]]
        for row in rows[:k] + rows[k + 1 :]:
            factor = row[k]
            row[k + 1 :] = [entry - factor * above for entry, above in zip(row[k + 1 :], tail)]
    return _shaped([entry for row in rows for entry in row[size:]], right.shape)


def _solved_by_flint(rows: list[list[Any]]) -> Table:
    """The solution of the square system with these augmented rows, flat."""
    size = len(rows)
    exact = [[fmpq(int(x.numerator), int(x.denominator)) if x else 0 for x in row] for row in rows]
    left, right = fmpq_mat([row[:size] for row in exact]), fmpq_mat([row[size:] for row in exact])
    entries = [mpq(int(x.p), int(x.q)) for x in left.solve(right).entries()]
    return _shaped(entries, (len(entries),))
