"""Tables of small numbers, from which every other strategy is built.

Each entry is an index into a short list of values, simplest first, whose repeats make zeros and
ties common. Hypothesis shrinks best with a draw for each entry. The search, which reads cases from
bytes, sets `in_words` to draw a table as one word: the same bytes give the same table, faster.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy

from proofs_checks.strategies import transcript
from proofs_checks.strategies.transcript import STATES, Axis
from verify.arguments import whole
from verify.errors import unknown_name
from verify.integers import Integers, Mask
from verify.rationals import Rationals

Option = TypeVar("Option")

# With lengths that are powers of 2, one byte is one entry when the search mutates bytes.
WEIGHTS = (0, 1, 2, 3, 0, 1, 2, 0, 1, 0, 1, 3, 4, 5, 9, 99)
PAYOFFS = (0, 1, -1, 2, -2, 0, 1, -1, 0, 1, -1, 3, -3, 0, 5, -7)

in_words = ContextVar("in_words", default=False)


@cache
def _indices(count: int) -> SearchStrategy[int]:
    return st.integers(0, count - 1)


@cache
def _words(length: int, letters: int) -> SearchStrategy[str]:
    alphabet = st.characters(max_codepoint=letters - 1)
    return st.text(alphabet, min_size=length, max_size=length)


def pick(draw: DrawFn, options: Sequence[Option], **purpose: Any) -> Option:
    """One of the options; it shrinks towards the first. `purpose` is for the transcript."""
    if len(options) == 1:
        return options[0]
    index = draw(_indices(len(options)))
    transcript.note(index, len(options), **purpose)
    return options[index]


def table(draw: DrawFn, shape: tuple[int, ...], values: Sequence[int], **purpose: Any) -> Integers:
    if in_words.get():
        drawn = list(map(ord, draw(_words(math.prod(shape), len(values)))))
    else:
        drawn = [draw(_indices(len(values))) for _ in range(math.prod(shape))]
    indices = np.array(drawn, dtype=np.int64).reshape(shape)
    transcript.note(indices, len(values), **purpose)
    return np.array(values, dtype=np.int64)[indices]


def game_axes(n_players: int) -> tuple[Axis, ...]:
    """What the axes of a table [s, a1, ..., an] run over."""
    return (STATES, *range(n_players))


def weights(
    draw: DrawFn,
    allowed: Mask,
    kinds: Sequence[str],
    axes: tuple[Axis, ...] = (),
    shape: tuple[int, ...] | None = None,
) -> Integers:
    """Whole weights on the allowed entries of the last axis, with no row all zero.

    The kind is "pure" (one entry a row), "mixed" (every allowed entry), "uniform" (equal on some
    entries) or "any". It is drawn last, so that changing it leaves the other draws in place.
    If the last axis joins several, `shape` is the one that `axes` describes.
    """
    if allowed.shape[-1] == 1:
        return np.ones(allowed.shape, dtype=np.int64)
    purpose = {"axes": axes, "is_law": shape is None}
    drawn = table(draw, shape or allowed.shape, WEIGHTS, **purpose).reshape(allowed.shape)
    kind = pick(draw, kinds, **purpose)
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


def distributions(outcomes: int, *, kind: str = "any") -> SearchStrategy[Rationals]:
    """Probability vectors: "any", "pure", "mixed" (no zero) or "uniform" (on a subset)."""
    allowed, kinds = np.ones(whole(outcomes, "outcomes"), dtype=bool), kinds_of(kind)
    return _distributions(allowed, kinds)


@st.composite
def _distributions(draw: DrawFn, allowed: Mask, kinds: Sequence[str]) -> Rationals:
    return normalised(weights(draw, allowed, kinds))
