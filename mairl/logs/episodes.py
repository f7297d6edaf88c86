"""Which episode each row of a log belongs to, and the order of play within it.

Episodes come as runs of rows with the same id, and only one id of each run is looked at.
"""

from __future__ import annotations

import numpy as np
import polars as pl

from mairl.logs.sheets import MISSING, Places
from verify.errors import quoted
from verify.integers import Integers, Mask


def tidied(cells: pl.Expr) -> pl.Expr:
    return cells.cast(pl.String).str.strip_chars().str.strip_suffix(".0").replace("", None)


def whole_numbers(key: str, kind: pl.DataType) -> pl.Expr:
    """The column as integers, with null for any cell that is not plainly one."""
    cells = pl.col(key)
    if kind.is_float():
        return pl.when(cells == cells.round()).then(cells.cast(pl.Int64, strict=False))
    return (cells if kind.is_integer() else cells.cast(pl.String)).cast(pl.Int64, strict=False)


def number_episodes(ids: pl.DataFrame, places: Places) -> tuple[Integers, pl.Series]:
    """The episode of each of these rows, numbered by first appearance, and the episodes' names."""
    codes = np.arange(len(ids), dtype=np.int32)
    if ids.width == 1:
        numbers = ids.select(whole_numbers(ids.columns[0], ids.dtypes[0])).to_series()
        if not numbers.has_nulls() and (np.diff(numbers.to_numpy()) > 0).all():
            return codes, numbers if ids.dtypes[0].is_numeric() else ids.to_series()
    joined = pl.concat_str(tidied(pl.all()), separator=", ").str.normalize("NFKC")
    text = ids.select(joined).to_series()
    is_absent = text.is_in(MISSING) | text.str.contains(r"^#[A-Z/0]+[!?]$")
    places.refuse(
        is_absent.fill_null(True).to_numpy(),
        lambda row: (
            f"the episode is {quoted(text[row]) if text[row] else 'blank'};"
            " give its id on every row"
        ),
    )
    names = text.unique(maintain_order=True)
    if len(names) < len(text):
        codes = text.replace_strict(names, codes[: len(names)]).to_numpy()
    return codes, names


def read_steps(cells: pl.Series, places: Places) -> Integers:
    numbers = cells.to_frame().select(whole_numbers(cells.name, cells.dtype)).to_series()
    if numbers.has_nulls():
        text = cells.to_frame().select(tidied(pl.all())).to_series()
        numbers = text.str.replace(r"[.,]0{1,2}$", "").cast(pl.Int64, strict=False)
        places.refuse(
            numbers.is_null().to_numpy(),
            lambda row: f"the step must be a whole number, got {quoted(text[row] or '')}",
        )
    return numbers.to_numpy()


def order_of_play(
    episodes: Integers, steps: Integers | None, places: Places
) -> tuple[Integers | None, Mask, int]:
    """The rows in order (None if they are), which of those lead on to the next, and the gaps."""
    changes = np.diff(episodes)
    if steps is None:
        if (changes >= 0).all():
            return None, changes == 0, 0
        order = np.argsort(episodes, kind="stable")
        return order, np.diff(episodes[order]) == 0, 0
    goes_on, strides, moved = changes == 0, np.diff(steps), None
    if (changes < 0).any() or (goes_on & (strides <= 0)).any():
        moved = np.lexsort((steps, episodes))
        goes_on, strides = np.diff(episodes[moved]) == 0, np.diff(steps[moved])
        is_repeat = np.zeros(len(steps), dtype=bool)
        is_repeat[moved[1:]] = goes_on & (strides == 0)
        places.refuse(
            is_repeat,
            lambda row: (
                f"its episode already has a step {steps[row]}; if episodes share an id, name"
                " all the columns that tell them apart, as in --column episode=session,episode"
            ),
        )
    return moved, goes_on & (strides == 1), int((goes_on & (strides > 1)).sum())
