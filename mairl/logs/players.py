"""Which columns hold actions, when no game and no option says so.

A column that cannot be a player's is left out. One that may or may not be is an error, since a
player too many or too few changes every transition.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from itertools import chain

import polars as pl

from mairl.logs.sheets import MISSING, Sheet, heading, holds_names
from verify.errors import InputError, TooLarge, quoted

MAX_ACTIONS = 1000  # per player, where no game lists them
ORDERING = r"t|time|time_?step|round|period|turn|tick|trial"
_BOOKKEEPING = re.compile(
    r"(.*_)?(rewards?|payoffs?|pay|points|scores?|profits?|earnings|utility|id)\d*(_.*)?"
    rf"|{ORDERING}|unnamed.*|index|idx|timestamp|date|datetime|session|treatment|condition|seed"
    r"|done|terminated|truncated|notes?|comments?|remarks?|"
)
_MOMENT = r"^(\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4}|\d\d?:\d\d:\d\d)"
_SEAT = re.compile(r"act|player|agent|choice|move|strategy")
_GOES_ON = "goes on"  # the row is in the same episode as the last
_ROWS = 20 * MAX_ACTIONS  # only these are looked at
_EVIDENCE = 12  # rows that must fit a pattern before it counts


def guess_players(
    sheet: Sheet,
    taken: Collection[str],
    episode: list[str],
    state: str | None,
    next_state: str | None,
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
    goes_on = pl.all_horizontal(bool(episode), *(pl.col(k) == pl.col(k).shift() for k in episode))
    query = sheet.cells.head(_ROWS).select(
        cells.replace([*MISSING, ""], None), goes_on.alias(_GOES_ON)
    )
    top = sheet.collect(query)
    top = top.filter(pl.col(keys[0]).ne_missing(sheet.header[int(keys[0])]))
    keys = [key for key in keys if top[key].count()] or keys
    keys = [key for key in keys if not _is_clock(top[key].drop_nulls())] or keys
    for key in (key for key in keys if top[key].n_unique() > 2 * MAX_ACTIONS):
        raise too_many(sheet, sheet.header[int(key)], top[key].n_unique())
    is_framed = state and next_state and all(int(state) < int(k) < int(next_state) for k in keys)
    play = top.select(*keys, *filter(None, [state]))
    are_seats = bool(is_framed) or _are_alike([sheet.header[int(key)] for key in keys])
    doubts = _doubts(play, keys, state, bool(is_framed)), _outsiders(top, keys, state, are_seats)
    for key, cause in chain(*doubts):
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


def _are_alike(titles: list[str]) -> bool:
    """Whether the titles all speak of actions, or differ in a number alone."""
    words = [*map(heading, titles)]
    return all(map(_SEAT.search, words)) or len({re.sub(r"\d+", "", word) for word in words}) == 1


def _outsiders(
    top: pl.DataFrame, keys: list[str], state: str | None, are_seats: bool
) -> Iterator[tuple[str, str]]:
    """Columns that have no value in common with most, each with the sign that it is no player's."""
    values = {key: set(top[key].drop_nulls().str.to_lowercase()) for key in keys}
    peers = {key: [k for k in keys if k == key or values[k] & values[key]] for key in keys}
    outsiders = [key for key in reversed(keys) if len(peers[key]) < len(keys)]
    for key in outsiders:
        if top[key].count() < max(top[other].count() for other in keys):
            yield key, "it is blank in rows where others are filled"
        if _is_fixed_by_episode(top, key, state):
            yield key, "it changes between episodes and never within one"
    if outsiders and len(keys) > 2 and not are_seats:
        key = min(outsiders, key=lambda key: len(peers[key]))
        shown = ", ".join(map(quoted, sorted(values[key])[:3]))
        yield key, f"its values, such as {shown}, are not those of the other columns"


def _is_fixed_by_episode(top: pl.DataFrame, key: str, state: str | None) -> bool:
    """Whether a column always keeps its value within an episode, and the state does not tell it."""
    place = pl.col(state) if state else pl.lit("").alias("state")
    later = (
        top.select(place, key, _GOES_ON, before=pl.col(key).shift()).filter(_GOES_ON).drop_nulls()
    )
    common = later.group_by(later.columns[:2]).len().filter(pl.col("len") >= _EVIDENCE / 2)
    return bool((later[key] == later["before"]).all() and common.to_series().is_duplicated().any())


def _is_decided(rows: pl.DataFrame, key: str, state: str | None) -> bool:
    """Whether a column varies within a state, and yet the rest of the row always tells it."""
    varies = pl.col(key).n_unique() > 1
    rows = rows.filter(varies.over(state) if state else varies)
    return rows.n_unique() == rows.drop(key).n_unique() <= len(rows) - _EVIDENCE


def _counts_rows(numbers: pl.Series) -> bool:
    """Whether each number is one more than the last, or starts again from the least."""
    return bool(((numbers.diff() == 1) | (numbers == numbers.min())).all())
