"""Which columns hold actions, when no game and no option says so.

A column that cannot be a player's is left out. One that may or may not be is an error, since a
player too many or too few changes every transition.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

import polars as pl

from mairl.logs.sheets import Sheet, heading, holds_names
from verify.errors import InputError, TooLarge, quoted

MAX_ACTIONS = 1000  # per player, where no game lists them
ORDERING = r"t|time|time_?step|round|period|turn|tick|trial"
_BOOKKEEPING = re.compile(
    r"(.*_)?(rewards?|payoffs?|pay|points|scores?|profits?|earnings|utility|id)\d*(_.*)?"
    rf"|{ORDERING}|unnamed.*|index|idx|timestamp|date|datetime|session|treatment|condition|seed"
    r"|done|terminated|truncated|notes?|comments?|remarks?|"
)
_MOMENT = r"^(\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4}|\d\d?:\d\d:\d\d)"
_ROWS = 20 * MAX_ACTIONS  # only these are looked at
_EVIDENCE = 12  # rows that must fit a pattern before it counts


def guess_players(
    sheet: Sheet, taken: Collection[str], state: str | None, next_state: str | None
) -> list[str]:
    """The keys of the players' columns, among those not `taken` for another role."""
    types = sheet.cells.collect_schema()
    keys = [
        key
        for key, title in ((str(k), title) for k, title in enumerate(sheet.header))
        if key not in taken and holds_names(types[key])
        if not _BOOKKEEPING.fullmatch(heading(title))
    ]
    if not keys:
        return []
    cells = pl.col(*keys, *filter(None, [state])).cast(pl.String).str.strip_chars()
    top = sheet.collect(sheet.cells.head(_ROWS).select(cells.replace("", None)))
    top = top.filter(pl.col(keys[0]).ne_missing(sheet.header[int(keys[0])]))
    keys = [key for key in keys if not _is_clock(top[key].drop_nulls())] or keys
    top = top.select(*keys, *filter(None, [state]))
    for key in (key for key in keys if top[key].n_unique() > 2 * MAX_ACTIONS):
        raise too_many(sheet, sheet.header[int(key)], top[key].n_unique())
    is_framed = state and next_state and all(int(state) < int(k) < int(next_state) for k in keys)
    for key, cause in _doubts(top, keys, state, bool(is_framed)):
        titles = ",".join(sheet.header[int(other)] for other in keys if other != key)
        raise InputError(
            f"{sheet.name}: column {quoted(sheet.header[int(key)])} may not be a player's: {cause}."
            f" Name the players' columns, as in --column {quoted('actions=' + titles)}"
            " (in Python, columns=), or pass --game"
        )
    return keys


def too_many(sheet: Sheet, title: str, count: int) -> InputError:
    return (TooLarge if count else InputError)(
        f"{sheet.name}: column {quoted(title)} has {count:,} different values, and a player's takes"
        f" 1 to {MAX_ACTIONS:,}; name the players' columns with --column actions=NAME,NAME,"
        " or pass --game"
    )


def _numbers(cells: pl.Series) -> pl.Series | None:
    numbers = cells.drop_nulls().str.replace(",", ".").cast(pl.Float64, strict=False)
    return numbers if len(numbers) and not numbers.has_nulls() else None


def _is_clock(cells: pl.Series) -> bool:
    """Dates, times of day, or numbers that rise in every row."""
    numbers = _numbers(cells)
    if numbers is None:
        return bool(len(cells) and cells.str.contains(_MOMENT).all())
    return len(numbers) >= _EVIDENCE and bool((numbers.diff() > 0).all())


def _doubts(
    top: pl.DataFrame, keys: list[str], state: str | None, is_framed: bool
) -> Iterator[tuple[str, str]]:
    """Columns of numbers that look like measurements, each with the sign of it.

    Columns that are framed by the state and the next state stand where `simulate` puts actions.
    """
    numeric = {key: each for key in reversed(keys) if (each := _numbers(top[key])) is not None}
    for key, numbers in numeric.items() if len(keys) > 1 else ():
        distinct = numbers.n_unique()
        if distinct >= max(_EVIDENCE, len(numbers) / 2) and (numbers != numbers.round()).any():
            yield key, "it holds decimals that seldom repeat"
        if distinct > 2 and len(numbers) >= _EVIDENCE and not is_framed and _counts_rows(numbers):
            yield key, "it counts up from row to row"
        if _is_decided(top.drop_nulls(keys), key, state):
            yield key, "the other columns decide its value, as they would a payoff"
    for key in numeric if len(keys) - len(numeric) >= 2 and not is_framed else ():
        yield key, "it holds numbers, and the players' hold words"


def _is_decided(rows: pl.DataFrame, key: str, state: str | None) -> bool:
    """Whether a column varies within a state, and yet the rest of the row always tells it."""
    varies = pl.col(key).n_unique() > 1
    rows = rows.filter(varies.over(state) if state else varies)
    return rows.n_unique() == rows.drop(key).n_unique() <= len(rows) - _EVIDENCE


def _counts_rows(numbers: pl.Series) -> bool:
    """Whether each number is one more than the last, or starts again from the least."""
    return bool(((numbers.diff() == 1) | (numbers == numbers.min())).all())
