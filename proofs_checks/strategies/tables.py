"""Tables of small numbers, from which every other strategy is built.

Each entry is an index into a short list of values, simplest first, whose repeats make zeros and
ties common. A table is drawn as one word with a letter per entry: Hypothesis still shrinks entry by
entry, and one draw costs far less than many.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from functools import cache
from typing import TypeVar

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy

from verify.errors import InputError, quoted, unknown_name
from verify.integers import Integers, Mask
from verify.names import is_whole
from verify.rationals import Rationals

Option = TypeVar("Option")

# With lengths that are powers of 2, one byte is one entry when the search mutates bytes.
WEIGHTS = (0, 1, 2, 3, 0, 1, 2, 0, 1, 0, 1, 3, 4, 5, 9, 99)
PAYOFFS = (0, 1, -1, 2, -2, 0, 1, -1, 0, 1, -1, 3, -3, 0, 5, -7)
_FIRST = 0xE000  # private-use letters, which match no string that Hypothesis finds in source files


@cache
def _indices(count: int) -> SearchStrategy[int]:
    return st.integers(0, count - 1)


@cache
def _words(length: int, letters: int) -> SearchStrategy[str]:
    alphabet = st.characters(min_codepoint=_FIRST, max_codepoint=_FIRST + letters - 1)
    return st.text(alphabet, min_size=length, max_size=length)


def pick(draw: DrawFn, options: Sequence[Option]) -> Option:
    """One of the options; it shrinks towards the first."""
    return options[draw(_indices(len(options))) if len(options) > 1 else 0]


def table(draw: DrawFn, shape: tuple[int, ...], values: Sequence[int]) -> Integers:
    entries = [
        values[ord(letter) - _FIRST] for letter in draw(_words(math.prod(shape), len(values)))
    ]
    return np.array(entries, dtype=np.int64).reshape(shape)


def weights(draw: DrawFn, allowed: Mask, kinds: Sequence[str]) -> Integers:
    """Whole weights on the allowed entries of the last axis, with no row all zero.

    The kind is "pure" (one entry a row), "mixed" (every allowed entry), "uniform" (equal on some
    entries) or "any". It is drawn last, so that changing it leaves the other draws in place.
    """
    if allowed.shape[-1] == 1:
        return np.ones(allowed.shape, dtype=np.int64)
    drawn, kind = table(draw, allowed.shape, WEIGHTS), pick(draw, kinds)
    heaviest = np.where(allowed, drawn, -1).argmax(-1)[..., None] == np.arange(allowed.shape[-1])
    if kind == "pure":
        return heaviest.astype(np.int64)
    if kind == "uniform":
        drawn = np.minimum(drawn, 1)
    return np.maximum(drawn, 1 if kind == "mixed" else heaviest) * allowed


def normalised(rows: Integers) -> Rationals:
    """Each row of the last axis over its sum."""
    sums = rows.sum(-1, keepdims=True)
    common = math.lcm(*set(sums.ravel().tolist()))
    return (
        Rationals(rows * (common // sums), common) if common < 2**20 else Rationals(rows, 1, sums)
    )


def kinds_of(
    kind: str, known: Sequence[str] = ("pure", "any", "uniform", "mixed")
) -> Sequence[str]:
    """The kinds of weights that the user's word allows."""
    require_one_of(kind, known, "kind")
    return (*known, "any") if kind == "any" else (kind,)


def require_one_of(word: object, known: Collection[str], where: str) -> None:
    if not isinstance(word, str) or word not in known:
        raise unknown_name("kind", word, known, where)


def whole(value: object, name: str, least: int = 1) -> int:
    if not is_whole(value) or (number := int(value)) < least:  # type: ignore[call-overload]
        raise InputError(f"{name}: expected a whole number from {least} up, got {quoted(value)}")
    return number


def distributions(outcomes: int, *, kind: str = "any") -> SearchStrategy[Rationals]:
    """Probability vectors: "any", "pure", "mixed" (no zero) or "uniform" (on a subset)."""
    allowed, kinds = np.ones(whole(outcomes, "outcomes"), dtype=bool), kinds_of(kind)
    return _distributions(allowed, kinds)


@st.composite
def _distributions(draw: DrawFn, allowed: Mask, kinds: Sequence[str]) -> Rationals:
    return normalised(weights(draw, allowed, kinds))
